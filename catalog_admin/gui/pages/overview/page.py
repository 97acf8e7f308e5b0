"""Is anything wrong?"""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QSplitter, QStackedWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.ranking import tally_words
from catalog_admin.domain.findings.triage import Triage, one_for_each_failure, triage
from catalog_admin.domain.timing.progress import live_progress
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.explain import ask_and_explain
from catalog_admin.gui.dialogs.report import save_report
from catalog_admin.gui.pages.overview.batches import BatchTable
from catalog_admin.gui.pages.overview.detail import AllClear, FindingDetail
from catalog_admin.gui.pages.overview.findings import FindingList
from catalog_admin.gui.pages.overview.running import RunningPanel
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.gui.workspace import Workspace


class OverviewPage(Page):
    key = "overview"
    title = "Overview"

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
        self._found = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=8)
        self._found.addWidget(self.findings)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(self.detail)
        self._found.addWidget(scroller)
        self._found.setSizes([3400, 6600])
        self._middle = QStackedWidget()
        self._middle.setMinimumHeight(4 * self.fontMetrics().height())
        for part in (Label(), self._found, self.all_clear):
            self._middle.addWidget(part)
        line = row(
            self.scope,
            button("Explain a r&un…", lambda: ask_and_explain(workspace, self)),
            button("Save &report…", lambda: save_report(workspace, self)),
        )
        line.setStretch(0, 1)
        self.body.addLayout(line)
        self.body.addWidget(self.problem)
        self.body.addWidget(self.running)
        self.body.addWidget(self._middle, 1)
        self.body.addWidget(self.batches)
        self.batches.hide()
        self.findings.chosen.connect(self.detail.show_finding)
        self.findings.activated.connect(self.detail.focus_first_button)

    def show_analysis(self, analysis: Analysis) -> None:
        self.workspace.run(
            self, "Checking the catalog", lambda _: triage(analysis), self._fill, self._fail, key="check"
        )
        self.workspace.run(
            self,
            "Working out the progress",
            lambda _: live_progress(analysis),
            self.running.show_running,
            key="progress",
        )

    def _fill(self, found: Triage) -> None:
        self.problem.hide()
        self.headline.setText(found.headline)
        shown = one_for_each_failure(found.findings)
        self.scope.setText(f"{tally_words(shown)}. {found.scope}")
        self.findings.set_findings(shown)
        self.all_clear.show_checks(bool(found.scope), found.blind_spots)
        self._middle.setCurrentWidget(self._found if found.findings else self.all_clear)
        self.batches.set_batches(found.batches, most_rows=5 if len(found.findings) > 2 else 8)

    def _fail(self, error: AdminError) -> None:
        self.headline.setText("The catalog was not checked.")
        self.problem.say_error(error, ("Check again", lambda: self.show_analysis(self.workspace.analysis)))
