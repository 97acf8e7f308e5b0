"""Is anything wrong, and what is running?"""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.model import Finding
from catalog_admin.domain.findings.recent_loads import RecentLoads, recent_loads
from catalog_admin.domain.findings.triage import Triage, one_for_each_failure, triage
from catalog_admin.domain.timing.progress import RunProgress, live_progress
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.explain import ask_and_explain
from catalog_admin.gui.dialogs.report import save_report
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.today.batches import BatchTable
from catalog_admin.gui.pages.today.cycles import CycleLegend
from catalog_admin.gui.pages.today.detail import AllClear, FindingDetail
from catalog_admin.gui.pages.today.figures import MorningFigures
from catalog_admin.gui.pages.today.findings import FindingList
from catalog_admin.gui.pages.today.running import RunningPanel
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.tones import Tone

_BATCHES_BESIDE_FINDINGS, _BATCHES_ALONE = 5, 20  # rows


class TodayPage(Page):
    key = "today"
    help_topic = "morning-check"
    title = "Today"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.headline.setText("Checking the catalog…")
        self.scope = Label(role="note")
        self.problem = Notice()
        self.running = RunningPanel(workspace)
        self.findings = FindingList()
        self.detail = FindingDetail(workspace)
        self.all_clear = AllClear()
        self.batches = BatchTable(workspace)
        self.legend = CycleLegend()
        self.figures = MorningFigures(workspace, self._show_findings, self._show_batch)
        self._found = QWidget()
        self._found.setLayout(pair := row(self.findings, self.detail))
        pair.setContentsMargins(0, 0, 0, 0)
        pair.setStretch(0, 1)
        pair.setStretch(1, 2)
        content = QWidget()
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroller.setWidget(content)
        foot = row(
            self.scope,
            button("Explain a r&un…", lambda: ask_and_explain(workspace, self)),
            button("Save &report…", lambda: save_report(workspace, self)),
        )
        foot.setStretch(0, 1)
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 0, 0, 0)
        for part in (self.figures, self.problem, self.running, self._found, self.legend, self.batches):
            column.addWidget(part, 1 if part is self._found else 0)
        column.addWidget(self.all_clear)
        column.addStretch()
        column.addLayout(foot)
        self.body.addWidget(self.scroller, 1)
        for waiting in (self._found, self.batches, self.all_clear):
            waiting.hide()
        self.findings.chosen.connect(self.detail.show_finding)
        self.findings.activated.connect(self._focus_first_button)

    def show_analysis(self, analysis: Analysis) -> None:
        self.workspace.run(
            self, "Checking the catalog", lambda _: triage(analysis), self._fill, self._fail, key="check"
        )
        self.workspace.run(
            self,
            "Working out the progress",
            lambda _: live_progress(analysis),
            self._show_running,
            key="progress",
            after_others=True,
        )

    def _fill(self, found: Triage) -> None:
        self.problem.hide()
        self.headline.setText(found.headline)
        shown = one_for_each_failure(found.findings)
        self.scope.setText(found.scope)
        self.figures.show_findings(shown, has_runs=bool(found.scope))
        self.figures.show_starts(found)
        self._list_findings(shown)
        self.all_clear.show_checks(bool(found.scope), found.blind_spots)
        self._found.setVisible(bool(found.findings))
        self.all_clear.setVisible(not found.findings)
        self.batches.set_batches(
            found.batches, _BATCHES_BESIDE_FINDINGS if found.findings else _BATCHES_ALONE
        )
        analysis = self.workspace.analysis  # The loads are counted last, so that no finding waits for them.
        self.workspace.run(
            self,
            "Counting the loads",
            lambda _: recent_loads(analysis),
            self._show_loads,
            self._fail_loads,
            "loads",
            after_others=True,
        )

    def _list_findings(self, findings: Sequence[Finding]) -> None:
        """If the chosen finding has gone, take the focus off its buttons, which now act on another."""
        focus, before = self.window().focusWidget(), self.detail.finding
        was_in_detail = focus is not None and self.detail.isAncestorOf(focus)
        self.findings.set_findings(findings)
        if was_in_detail and before and all(finding.key != before.key for finding in findings):
            (self.findings if findings else self.figures.findings).setFocus()

    def _show_loads(self, loads: RecentLoads) -> None:
        self.figures.show_loads(loads)
        self.batches.set_cycles(loads.cycles)
        shown = (loads.cycles.get(batch.package.id, ()) for batch in self.batches.rows.values)
        self.legend.explain({each.state for cycles in shown for each in cycles})

    def _show_running(self, found: Sequence[RunProgress]) -> None:
        self.figures.show_running(found)
        self.running.show_running(found)

    def _show_findings(self) -> None:
        self.scroller.ensureWidgetVisible(self._found if self.findings.shown else self.all_clear, 0, 0)
        if self.findings.shown:
            self.findings.setFocus()

    def _focus_first_button(self) -> None:
        self.detail.focus_first_button()
        self.scroller.ensureWidgetVisible(self.detail.focusWidget())

    def _show_batch(self, batch_id: int | None) -> None:
        self.scroller.ensureWidgetVisible(self.batches)
        self.batches.reveal([batch_id])
        self.batches.focus_rows()

    def _fail_loads(self, error: AdminError) -> None:
        self.figures.loads.say("Unknown", "The loads were not counted", Tone.MUTED)
        self.batches.set_cycles({})
        self.problem.say_error(error, ("Check again", lambda: self.show_analysis(self.workspace.analysis)))

    def _fail(self, error: AdminError) -> None:
        self.headline.setText("The catalog was not checked.")
        self.figures.findings.say("Unknown", "The checks did not finish", Tone.MUTED)
        self._fail_loads(error)
