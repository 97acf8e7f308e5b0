"""One finding in full, or what was checked where there is none."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QPushButton, QVBoxLayout

from catalog_admin.domain.alerts.muting import Acknowledgement, mute_of
from catalog_admin.domain.alerts.standing import trouble_key
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.findings.reloads import lost_days
from catalog_admin.domain.findings.words import naming
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.muting import AcknowledgeDialog, AsExpectedDialog, SilenceDialog
from catalog_admin.gui.dialogs.reload import ReloadDialog
from catalog_admin.gui.dialogs.rerun import show_rerun_plan
from catalog_admin.gui.pages.today.evidence import EvidenceTable, focus_on
from catalog_admin.gui.pages.today.findings import SEVERITY_TONES
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.text import Label, button, literal, set_primary
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.expecting import taking_back
from catalog_admin.service.failures import lead_of
from catalog_admin.service.user_data import mutes

_WITH_A_CAUSE = (Kind.STALE_FLAG, Kind.FAILED_BATCH)
_OWED_A_RUN = (Kind.MISSED_SCHEDULE, Kind.STALE_INPUT, Kind.LOST_LOAD, Kind.SILENT_SKIP, Kind.NO_RECENT_LOAD)
_WITH_LOST_DAYS = (*_OWED_A_RUN[:-1], Kind.LOW_VOLUME, Kind.UNFILLED_GAP, Kind.RELOAD)


class FindingDetail(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("The chosen finding")
        self._workspace = workspace
        self.finding: Finding | None = None
        self.happened, self.matters, self.advice = Label(), Label(), Label()
        self.title = Label(role="heading", wrap=False)
        self.fix = button("", self._fix, primary=True)
        self.explain = button("", self._explain)
        self.plan = button("Rerun &plan…", self._plan, primary=True)
        self.reload = button("Reload these days…", self._reload)
        self.cause = Label(role="heading")
        self.link = button("", self._follow)
        self.muted = Label(role="note")
        self.acknowledge = button("", self._acknowledge)
        self.as_expected = button("", self._state_as_expected)
        self.silence = button("Silence…", self._silence)
        self.evidence = EvidenceTable(workspace)
        self.evidence.setMinimumHeight(9 * self.fontMetrics().height())
        words = QGridLayout()
        words.setHorizontalSpacing(14)
        words.setVerticalSpacing(8)
        words.setColumnStretch(1, 1)
        parts = {"What happened": self.happened, "Why it matters": self.matters, "What to do": self.advice}
        for number, (title, text) in enumerate(parts.items()):
            text.setMinimumWidth(30 * self.fontMetrics().averageCharWidth())
            text.setAlignment(Qt.AlignmentFlag.AlignTop)
            words.addWidget(Label(title, "note", wrap=False), number, 0, Qt.AlignmentFlag.AlignTop)
            words.addWidget(text, number, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 12, 14, 12)
        layout.setSpacing(10)
        layout.addLayout(flow(self.title, None, self.as_expected, self.acknowledge, self.silence))
        layout.addWidget(self.muted)
        layout.addWidget(self.cause)
        layout.addLayout(words)
        layout.addLayout(flow(self.plan, self.fix, self.reload, self.explain, self.link, None))
        layout.addWidget(self.evidence, 1)
        layout.addStretch()
        workspace.standing_changed.connect(self._show_mute)

    def show_finding(self, finding: Finding) -> None:
        is_other = self.finding is None or self.finding.key != finding.key
        self.finding = finding
        self.title.say(finding.kind.words, SEVERITY_TONES[finding.severity])
        self.happened.setText(finding.happened)
        self.matters.setText(finding.matters)
        self.advice.setText(finding.advice)
        _offer(self.fix, f"{literal(finding.fix.label)}…" if finding.fix else "")
        _offer(self.explain, f"E&xplain run {finding.run.id}" if finding.run else "")
        _offer(self.link, f"Sho&w {finding.link.words}")
        _offer(self.as_expected, _as_expected_words(finding))
        has_plan = finding.kind in _WITH_A_CAUSE or (finding.kind in _OWED_A_RUN and finding.is_missing_now)
        self.plan.setVisible(finding.run is not None and has_plan)
        self.reload.setVisible(
            finding.kind in _WITH_LOST_DAYS and finding.severity != Severity.INFO and not has_plan
        )
        # Clearing the flags and then rerunning loads twice, so the plan comes before the fix.
        set_primary(self.fix, self.plan.isHidden())
        self._read_cause(finding, is_other)
        self.evidence.show_evidence(finding.evidence, is_other)
        self._show_mute()

    def _read_cause(self, finding: Finding, is_other: bool) -> None:
        """Fetch the root cause, which is no part of a finding because it can hold customer data."""
        run, session, catalog = finding.run, self._workspace.session, self._workspace.analysis.catalog
        if is_other:
            self.cause.say("")
        if run is None or finding.kind not in (*_WITH_A_CAUSE, Kind.STUCK_RUN):
            return

        def show(text: str) -> None:
            if self.finding is finding:
                self.cause.say(text)

        self._workspace.run(
            self,
            "Reading the error",
            partial(lead_of, session, catalog, run),
            show,
            lambda error: show(f"The error could not be read. {error.title}"),
            key="cause",
        )

    def _plan(self) -> None:
        if self.finding and self.finding.subject_id is not None:
            show_rerun_plan(self._workspace, self, self.finding.subject_id)

    def _reload(self) -> None:
        if finding := self.finding:
            ReloadDialog(
                self._workspace, self, finding.package_ids, lost_days(self._workspace.analysis, finding)
            ).open()

    def _to_acknowledge(self) -> Finding | None:
        """Return the first part of the finding that still alerts, or else the finding itself."""
        standing, muted = self._workspace.standing, self._workspace.muted
        parts = (self.finding, *self.finding.folded) if self.finding and standing else ()
        alerting = (
            p for p in parts if standing and trouble_key(p) in standing.troubles and not mute_of(p, muted)
        )
        return next(alerting, self.finding)

    def _show_mute(self) -> None:
        finding, standing = self.finding, self._workspace.standing
        mute = finding and mute_of(finding, self._workspace.muted)
        can_alert = bool(finding and standing and trouble_key(finding) in standing.troubles)
        self.muted.say(mute.words if mute else "")
        if (part := self._to_acknowledge()) and part is not finding:
            self.acknowledge.setText(f"Acknowledge {part.kind.words.lower()} too…")
        else:
            self.acknowledge.setText("Alert again" if isinstance(mute, Acknowledgement) else "Acknowledge…")
        for action in (self.acknowledge, self.silence):
            action.setVisible(can_alert)

    def _acknowledge(self) -> None:
        workspace = self._workspace
        if self.finding is None or workspace.standing is None:
            return
        key = trouble_key(self._to_acknowledge() or self.finding)
        if not isinstance(workspace.muted.get(key), Acknowledgement):
            AcknowledgeDialog(workspace, self, workspace.standing, key).open()
            return
        try:
            for each in (key, *workspace.standing.troubles[key].outage):
                mutes.withdraw(workspace.session.identity, each)
        except AdminError as error:
            workspace.failed.emit(error)
        workspace.reload_mutes()

    def _state_as_expected(self) -> None:
        if self.finding and self.finding.kind == Kind.AS_EXPECTED:
            self._take_back(self.finding.as_expected)
        elif self.finding:
            AsExpectedDialog(self._workspace, self, self.finding).open()

    def _take_back(self, expected: Sequence[Expectation]) -> None:
        """Take back the only statement, or ask which. One note lists them all."""
        workspace, packages = self._workspace, self._workspace.analysis.catalog.packages
        statements = grouped(expected, lambda each: (each.at, each.kind, each.note))
        if len(statements) == 1:
            workspace.change_preferences(taking_back(expected))
            return
        menu = QMenu(self.as_expected)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for (at, _, _), own in statements.items():
            words = f"{naming(packages[each.package_id] for each in own)}, stated at {moment(at)}"
            menu.addAction(literal(words), partial(workspace.change_preferences, taking_back(own)))
        menu.popup(self.as_expected.mapToGlobal(self.as_expected.rect().bottomLeft()))

    def _silence(self) -> None:
        if self.finding and self._workspace.standing:
            SilenceDialog(self._workspace, self, self._workspace.standing, self.finding.subject_id).open()

    def focus_first_button(self) -> None:
        next(
            b for b in (self.plan, self.fix, self.reload, self.explain, self.link) if b.isVisibleTo(self)
        ).setFocus()

    def _fix(self) -> None:
        if self.finding and self.finding.fix:
            propose(self._workspace, self, self.finding.fix.request)

    def _explain(self) -> None:
        if self.finding and self.finding.run:
            show_explanation(self._workspace, self, self.finding.run.id)

    def _follow(self) -> None:
        if finding := self.finding:
            page, topic = finding.link.page, finding.link.topic
            if page == "settings" or not finding.evidence:
                self._workspace.go(page, Focus(topic=finding.setting))
            else:
                self._workspace.go(page, focus_on(finding.evidence[0], topic))


def _as_expected_words(finding: Finding) -> str:
    if finding.kind == Kind.AS_EXPECTED:
        return "Take it back"
    return "As expected…" if finding.as_expected and finding.severity != Severity.INFO else ""


def _offer(action: QPushButton, text: str) -> None:
    action.setText(text)
    action.setVisible(bool(text))


class AllClear(QFrame):
    """Says what was looked for, so that the lack of findings can be trusted."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title = Label(role="heading")
        self.blind_spots = Label()
        self._checks = Label(f"Looked for: {', '.join(kind.words.lower() for kind in Kind)}.", "note")
        layout = QVBoxLayout(self)
        for part in (self.title, self.blind_spots, self._checks):
            layout.addWidget(part)

    def show_checks(self, has_runs: bool, blind_spots: Sequence[str]) -> None:
        self.blind_spots.say("\n".join(blind_spots))
        self._checks.setVisible(has_runs)
        if has_runs:
            self.title.say("No check found anything", Tone.GOOD)
        else:
            self.title.say("Run a load, then press F5 to read the catalog again.", Tone.MUTED)
