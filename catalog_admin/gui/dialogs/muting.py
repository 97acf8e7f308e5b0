"""Acknowledging an incident, and silencing a batch or catalog."""

from collections.abc import Callable
from datetime import timedelta

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from catalog_admin.domain.alerts.muting import PLANNED_EFFECT, UNPLANNED_EFFECT
from catalog_admin.domain.alerts.standing import CatalogStanding
from catalog_admin.domain.findings.model import Finding
from catalog_admin.domain.wording import listing
from catalog_admin.gui.widgets.dates import time_field, time_in
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import Label, button, caption, choice_box, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.expecting import stating
from catalog_admin.service.user_data import mutes


class _MuteDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, title: str, explanation: str) -> None:
        super().__init__(parent, title)
        self._workspace = workspace
        self.note = QLineEdit(maxLength=mutes.LONGEST_NOTE, placeholderText="Why, for when you see it again")
        self.notice = Notice()
        self.form = QFormLayout()
        self.form.addRow(caption("&Note:", self.note), self.note)
        self.body.addWidget(Label(explanation))
        self.body.addLayout(self.form)
        self.body.addWidget(self.notice)
        self.setMinimumWidth(75 * self.fontMetrics().averageCharWidth())

    def add_actions(self, text: str, save: Callable[[], None], *others: QWidget) -> None:
        self.add_save(lambda: self.finish(save), *others, text=text)

    def finish(self, save: Callable[[], None]) -> None:
        with self.notice.catching():
            save()
            self._workspace.reload_mutes()
            self.accept()


class AcknowledgeDialog(_MuteDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, standing: CatalogStanding, key: str) -> None:
        summary, identity = standing.troubles[key].finding.summary, workspace.session.identity
        explanation = f"{summary}\n\nIt stays listed, and sends no alert or reminder unless it gets worse."
        super().__init__(workspace, parent, "Acknowledge an incident", explanation)
        self.add_actions("Acknowledge", lambda: mutes.acknowledge(identity, standing, key, self.note.text()))


class AsExpectedDialog(_MuteDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, finding: Finding) -> None:
        packages = workspace.analysis.catalog.packages
        names = listing(
            list(dict.fromkeys(packages[each.package_id].name for each in finding.as_expected)), 5
        )
        lasts = any(each.has_stopped for each in finding.as_expected)
        then = "Nothing more is owed until it loads again." if lasts else "Later cycles are judged from here."
        explanation = (
            f"{finding.summary}\n\nThis is how it is now for {names}. {then}\n\n"
            "The finding ends, also in alerts and the check command. You can take this back later."
        )
        super().__init__(workspace, parent, "Acknowledge as expected", explanation)
        self.add_actions(
            "It is as expected",
            lambda: workspace.change_preferences(stating(finding.as_expected, self.note.text())),
        )


class SilenceDialog(_MuteDialog):
    def __init__(
        self, workspace: Workspace, parent: QWidget, standing: CatalogStanding, batch_id: int | None = None
    ) -> None:
        explanation = f"Findings stay listed. {UNPLANNED_EFFECT}\n\n{PLANNED_EFFECT}"
        super().__init__(workspace, parent, "Silence alerts", explanation)
        self._standing, self._identity = standing, workspace.session.identity
        ids = {batch.package.id for batch in standing.found.batches} | {batch_id}
        named = sorted((workspace.analysis.catalog.packages[id].name, id) for id in ids if id is not None)
        self.scope = choice_box({None: "The whole catalog", **{id: name for name, id in named}}, batch_id)
        self.until = time_field("Until", mutes.local_now() + timedelta(hours=4))
        self.later = QCheckBox("For &maintenance, at")
        self.starts = time_field("Start of the silence", mutes.local_now() + timedelta(hours=1))
        self.starts.setEnabled(False)
        self.later.toggled.connect(self.starts.setEnabled)
        self.form.insertRow(0, caption("&What:", self.scope), self.scope)
        clock = row(self.until, Label("on this computer's clock", "note", wrap=False), None)
        self.form.insertRow(1, caption("&Until:", self.until), clock)
        self.form.insertRow(1, caption("Start:", self.later), row(self.later, self.starts, None))
        self._end = button("End the silence", lambda: self.finish(self._end_silence))
        self.add_actions("Silence", self._save, self._end)
        self.scope.currentIndexChanged.connect(self._show_current)
        self._show_current()

    def _show_current(self) -> None:
        silences = self._workspace.mutes.silences_of(self.scope.currentData(), mutes.local_now())
        self.notice.say("\n".join(silence.words for silence in silences))
        self._end.setVisible(bool(silences))

    def _save(self) -> None:
        until, starts = time_in(self.until), time_in(self.starts) if self.later.isChecked() else None
        mutes.silence(
            self._identity, self._standing, self.scope.currentData(), until, self.note.text(), starts
        )

    def _end_silence(self) -> None:
        mutes.end_silence(self._identity, self.scope.currentData())


def silence_catalog(workspace: Workspace, parent: QWidget) -> None:
    workspace.with_standing(lambda standing: SilenceDialog(workspace, parent, standing).open())
