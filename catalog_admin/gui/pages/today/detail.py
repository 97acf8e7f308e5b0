"""The inside of the open card: cause, deadline, next step, the buttons that take it, and the evidence."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QPushButton, QWidget

from catalog_admin.domain.alerts.muting import Acknowledgement, mute_of_incident
from catalog_admin.domain.alerts.standing import trouble_key
from catalog_admin.domain.findings.incidents import Incident
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.findings.reloads import awaits_reload, lost_days
from catalog_admin.domain.findings.words import naming, sentences, time_ahead
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.wording import day_and_time, moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.muting import AcknowledgeDialog, AsExpectedDialog, SilenceDialog
from catalog_admin.gui.dialogs.reload import RELOAD_WORDS, ReloadDialog
from catalog_admin.gui.dialogs.rerun import show_rerun_plan
from catalog_admin.gui.pages.today.evidence import EvidenceTable, focus_on
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.text import Label, button, literal, popup_menu, set_primary, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.expecting import taking_back
from catalog_admin.service.failures import lead_of
from catalog_admin.service.user_data import mutes

Choice = tuple[str, Callable[[], object]]  # its words, for where a button has several

_WITH_A_CAUSE = (Kind.STALE_FLAG, Kind.FAILED_BATCH)
_OWED_A_RUN = (Kind.MISSED_SCHEDULE, Kind.STALE_INPUT, Kind.LOST_LOAD, Kind.SILENT_SKIP, Kind.NO_RECENT_LOAD)
_WITH_LOST_DAYS = (*_OWED_A_RUN[:-1], Kind.LOW_VOLUME, Kind.UNFILLED_GAP, Kind.OLD_GAP, Kind.RELOAD)


def link_button(text: str, clicked: Callable[[], object]) -> QPushButton:
    """Return a button that looks like a link, for what is seldom the next step."""
    made = button(text, clicked)
    made.setObjectName("link")
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    return made


class IncidentDetail(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setAccessibleName("The open incident")
        self._workspace = workspace
        self.incident: Incident | None = None
        self._choices: dict[QPushButton, Sequence[Choice]] = {}
        self.cause, self.happened, self.effects = Label(), Label(), Label()
        self.deadline, self.advice = Label(role="heading"), Label()
        self.muted, self.matters = Label(role="note"), Label(role="note")
        self.plan, self.fix, self.reload, self.acknowledge = (self._action(button) for _ in range(4))
        self.unfold = link_button("", self._toggle_evidence)
        self.explain, self.link, self.as_expected, self.silence = (
            self._action(link_button) for _ in range(4)
        )
        self.evidence = EvidenceTable(workspace)
        self._is_unfolded = False
        self._form = QFormLayout(horizontalSpacing=12, verticalSpacing=5)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        texts = self.happened, self.cause, self.effects, self.deadline, self.advice
        for title, text in zip(("Cause", "", "Effect", "Deadline", "Next step"), texts, strict=True):
            text.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._form.addRow(name := Label(title, "note", wrap=False), text)
            name.setAlignment(Qt.AlignmentFlag.AlignTop)
        steps = flow(self.plan, self.fix, self.reload, self.acknowledge, None)
        links = flow(self.unfold, self.explain, self.link, self.as_expected, self.silence, None)
        parts = self._form, steps, self.muted, links, self.matters, self.evidence
        self.setLayout(stacked(*parts, margins=(0, 6, 0, 0), spacing=8))

    def show_incident(self, incident: Incident | None) -> None:
        before, self.incident = self.incident, incident
        self.setVisible(incident is not None)
        if incident is None:
            return
        is_other = before is None or before.key != incident.key
        if incident is not before:
            self._show_words(incident)
            self._read_error(incident, is_other)
            self.evidence.show_evidence(incident.evidence, is_other)
        self._is_unfolded &= not is_other
        self._offer_steps(incident)
        self._offer_links(incident.lead)
        self._offer_as_expected(incident)
        self._offer_mutes(incident)
        self._show_evidence()

    def focus_first_button(self) -> QPushButton:
        first = next(b for b in (self.plan, self.fix, self.reload, self.link) if b.isVisibleTo(self))
        first.setFocus()
        return first

    def _show_words(self, incident: Incident) -> None:
        analysis, due = self._workspace.analysis, incident.due
        when = f"{day_and_time(due, analysis.catalog.now)}, {time_ahead(analysis, due)}" if due else ""
        self._say(self.happened, incident.lead.happened)
        self._say(self.effects, incident.effects)
        self._say(self.deadline, when)
        self._say(self.advice, incident.advice)
        self.matters.setText(sentences(*dict.fromkeys(part.matters for part in incident.causes)))

    def _say(self, label: Label, text: str) -> None:
        label.setText(text)
        self._form.setRowVisible(label, bool(text))

    def _read_error(self, incident: Incident, is_other: bool) -> None:
        """Fetch the root cause, which is no part of a finding because it can hold customer data."""
        run, session, catalog = incident.lead.run, self._workspace.session, self._workspace.analysis.catalog
        if is_other:
            self._say(self.cause, "")
        if run is None or incident.lead.kind not in (*_WITH_A_CAUSE, Kind.STUCK_RUN):
            return

        def show(text: str) -> None:
            if self.incident is incident:
                self._say(self.cause, text)

        self._workspace.run(
            self,
            "Reading the error",
            partial(lead_of, session, catalog, run),
            show,
            lambda error: show(f"The error could not be read. {error.title}"),
            key="cause",
        )

    def _action(self, make: Callable[[str, Callable[[], object]], QPushButton]) -> QPushButton:
        made: QPushButton = make("", lambda: self._choose(made))
        return made

    def _offer(self, action: QPushButton, text: str, choices: Sequence[Choice]) -> None:
        self._choices[action] = choices
        action.setText(text)
        action.setVisible(bool(choices))

    def _choose(self, action: QPushButton) -> None:
        """Do a button's only choice, or ask which."""
        if len(choices := self._choices[action]) == 1:
            choices[0][1]()
            return
        menu = popup_menu(action)
        for words, do in choices:
            menu.addAction(literal(words), do)
        menu.popup(action.mapToGlobal(action.rect().bottomLeft()))

    def _offer_steps(self, incident: Incident) -> None:
        """Clearing the flags and then rerunning loads twice, so the plan comes before the fix."""
        workspace, parts, is_again = self._workspace, incident.causes, incident.lead.kind == Kind.RELOAD
        batch_ids = [part.subject_id for part in parts if _has_plan(part) and part.subject_id is not None]
        plans = [("", partial(show_rerun_plan, workspace, self, id)) for id in batch_ids[:1]]
        fixes = [(p.fix.label, partial(propose, workspace, self, p.fix.request)) for p in parts if p.fix]
        lost = [] if plans else list(filter(self._can_reload, parts))
        self._offer(self.plan, "Rerun &plan…", plans)
        self._offer(self.fix, f"{literal(fixes[0][0])}…" if fixes else "", fixes)
        self._offer(
            self.reload,
            "Re&load again…" if is_again else RELOAD_WORDS,
            [(p.kind.words, partial(self._reload, p)) for p in lost],
        )
        set_primary(self.plan, True)
        set_primary(self.fix, not plans)
        set_primary(self.reload, not (fixes or is_again))  # After a reload, the advice is to look first.

    def _can_reload(self, finding: Finding) -> bool:
        is_loss = finding.kind in _WITH_LOST_DAYS and finding.severity != Severity.INFO
        return is_loss and not awaits_reload(
            self._workspace.analysis, (each.run for each in finding.evidence)
        )

    def _reload(self, finding: Finding) -> None:
        days = lost_days(self._workspace.analysis, finding)
        ReloadDialog(self._workspace, self, finding.package_ids, days).open()

    def _offer_links(self, lead: Finding) -> None:
        workspace, link, run = self._workspace, lead.link, lead.run
        stories = [("", partial(show_explanation, workspace, self, run.id))] if run else []
        focus = focus_on(lead.evidence[0], link.topic) if lead.evidence else Focus(topic=link.topic)
        if link.page == "settings":
            focus = Focus(topic=lead.setting)
        self._offer(self.explain, f"E&xplain run {run.id}" if run else "", stories)
        self._offer(self.link, f"Sho&w {link.words}", [("", partial(workspace.go, link.page, focus))])

    def _offer_as_expected(self, incident: Incident) -> None:
        workspace, packages = self._workspace, self._workspace.analysis.catalog.packages
        if incident.lead.kind != Kind.AS_EXPECTED:
            parts = [part for part in incident.causes if part.as_expected and incident.alerting]
            choices = [(part.kind.words, partial(self._state_as_expected, part)) for part in parts]
            self._offer(self.as_expected, "As expected…", choices)
            return
        statements = grouped(incident.lead.as_expected, lambda each: (each.at, each.kind, each.note))
        choices = [
            (
                f"{naming(packages[each.package_id] for each in own)}, stated at {moment(at)}",
                partial(workspace.change_preferences, taking_back(own)),
            )
            for (at, _, _), own in statements.items()
        ]
        self._offer(self.as_expected, "Take it back", choices)

    def _state_as_expected(self, finding: Finding) -> None:
        AsExpectedDialog(self._workspace, self, finding).open()

    def _offer_mutes(self, incident: Incident) -> None:
        workspace, standing = self._workspace, self._workspace.standing
        mute = mute_of_incident(incident, workspace.muted)
        acknowledge, silence = list[Choice](), list[Choice]()
        is_acknowledged = isinstance(mute, Acknowledgement)
        if standing and incident.alerting:
            key, batch_id = trouble_key(incident.alerting[0]), incident.lead.subject_id
            acknowledge = [("", lambda: AcknowledgeDialog(workspace, self, standing, key).open())]
            silence = [("", lambda: SilenceDialog(workspace, self, standing, batch_id).open())]
            if is_acknowledged:
                acknowledge = [("", partial(self._alert_again, (key, *standing.troubles[key].outage)))]
        self.muted.say(mute.words if mute else "")
        self._offer(self.acknowledge, "Alert again" if is_acknowledged else "Acknowledge…", acknowledge)
        self._offer(self.silence, "Silence…", silence)

    def _alert_again(self, keys: Sequence[str]) -> None:
        try:
            for key in keys:
                mutes.withdraw(self._workspace.session.identity, key)
        except AdminError as error:
            self._workspace.failed.emit(error)
        self._workspace.reload_mutes()

    def _toggle_evidence(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self._show_evidence()

    def _show_evidence(self) -> None:
        self.unfold.setText("Hide the evi&dence" if self._is_unfolded else "Evi&dence")
        self.matters.setVisible(self._is_unfolded)
        self.evidence.setVisible(self._is_unfolded and bool(self.evidence.rows.values))


def _has_plan(finding: Finding) -> bool:
    is_owed = finding.kind in _OWED_A_RUN and finding.is_missing_now
    return finding.run is not None and (finding.kind in _WITH_A_CAUSE or is_owed)
