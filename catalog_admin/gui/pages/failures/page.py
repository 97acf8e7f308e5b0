"""Why did it fail, has it before, and what will a rerun do?"""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit, QScrollArea, QSplitter, QStackedWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.failures.causes import FailedRun, FailureCause
from catalog_admin.domain.failures.reliability import BatchRecord
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.rerun import show_rerun_plan
from catalog_admin.gui.menus import give_common_menu
from catalog_admin.gui.pages.failures.cause import CauseDetail
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import button, caption, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.failures import BATCH_RECORD_COLUMNS, CAUSE_COLUMNS
from catalog_admin.service.failures import LONGEST_SEARCH, FailureReport, failure_report

_PERIODS = {7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days", 365: "Last year", None: "Whole history"}
_TYPING_PAUSE_MS = 500  # Each search reads the error table.


class FailuresPage(Page):
    key = "failures"
    help_topic = "failed-batch"
    title = "Failures"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.report: FailureReport | None = None
        self._wanted_id: int | None = None  # a link that waits for the rows
        self.headline.setText("Reading the failures…")
        self.problem = Notice()
        self.search = QLineEdit(placeholderText="Search errors", clearButtonEnabled=True)
        self.search.setObjectName("search")
        self.search.setAccessibleName("Search the errors")
        self.search.setMaxLength(LONGEST_SEARCH)
        self.search.setMaximumWidth(260)
        self.views = Chips("View", {"causes": "Causes", "batches": "Batches"})
        self.period = QComboBox()
        for days, title in _PERIODS.items():
            self.period.addItem(title, days)
        self.period.setCurrentText(_PERIODS[90])
        self.causes = DataTable[FailureCause]("Causes", CAUSE_COLUMNS, lambda cause: cause.id)
        self.batches = DataTable[BatchRecord](
            "Success rates",
            BATCH_RECORD_COLUMNS,
            lambda record: record.batch.id,
            "No batch ran in this period.",
        )
        self.detail = CauseDetail(workspace)
        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setFrameShape(QFrame.Shape.NoFrame)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroller.setWidget(self.detail)
        split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        split.addWidget(self.causes)
        split.addWidget(self._scroller)
        split.setSizes([5000, 5000])
        self._stack = QStackedWidget()
        self._stack.addWidget(split)
        self._stack.addWidget(self.batches)
        self.plan = button("Rerun p&lan…", self._plan)
        self.body.addLayout(
            row(self.search, self.views, None, self.plan, caption("&Period", self.period), self.period)
        )
        self.body.addWidget(self.problem)
        self.body.addWidget(self._stack, 1)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self.search.textChanged.connect(lambda: self._pause.start())
        for signal in (self._pause.timeout, self.search.returnPressed, self.period.currentIndexChanged):
            signal.connect(self._ask)
        self.views.changed.connect(self._show_view)
        give_common_menu(self.batches, self.workspace, lambda record: Focus(record.batch.id))
        self.causes.chosen.connect(self._show_cause)
        self.causes.opened.connect(lambda: self.detail.explain.click())
        self.batches.chosen.connect(self._show_view)
        self.batches.opened.connect(self._plan)
        self._show_view()
        self._show_cause()

    def show_analysis(self, analysis: Analysis) -> None:
        self._ask()

    def reveal(self, focus: Focus) -> None:
        self.views.choose("batches" if focus.topic == "batches" else "causes")
        if focus.execution_id is not None:
            self._wanted_id = focus.execution_id
            self.search.clear()
            self._ask()

    def _ask(self) -> None:
        self._pause.stop()
        job = partial(failure_report, self.workspace.session, self.period.currentData(), self.search.text())
        self.workspace.run(self, "Finding the failures", job, self._show, self._fail, key="failures")

    def _fail(self, error: AdminError) -> None:
        self.report, self.causes.empty = None, ""
        self.headline.setText("The failures have not been read.")
        self.problem.say_error(error, ("Try again", self._ask))
        self.causes.set_rows(())
        self.batches.set_rows(())
        self._show_cause()

    def _show(self, report: FailureReport) -> None:
        self.report = report
        self.problem.hide()
        self.headline.setText(report.summary)
        self.causes.empty = "None in this period." + (" Try a longer one." if report.days else "")
        self.causes.set_rows(report.causes)
        self.batches.set_rows(report.batches)
        linked = _failures_around(report, self._wanted_id)
        if self._wanted_id is not None and not linked and report.days:
            self.period.setCurrentText(_PERIODS[None])  # which asks again
            return
        self._wanted_id = None
        if linked or (report.failures and not self.causes.current()):
            self.causes.reveal([linked[0].root.cause_id if linked else report.causes[0].id])
        self._show_cause()
        if linked:
            self.detail.runs.reveal([linked[0].run.id])

    def _show_cause(self) -> None:
        cause, report = self.causes.current(), self.report
        self._scroller.setVisible(bool(cause and report))
        if cause and report:
            times = [report.catalog.now, *(failure.time for failure in report.failures if failure.time)]
            self.detail.show_cause(cause, min(times), max(times))

    def _show_view(self) -> None:
        by_batch = self.views.chosen == "batches"
        self._stack.setCurrentIndex(1 if by_batch else 0)
        self.search.setEnabled(not by_batch)
        self.plan.setVisible(by_batch)
        self.plan.setEnabled(self.batches.current() is not None)

    def _plan(self) -> None:
        if record := self.batches.current():
            show_rerun_plan(self.workspace, self, record.batch.id)


def _failures_around(report: FailureReport, run_id: int | None) -> list[FailedRun]:
    """Return the failures of the batch run that this run is part of."""
    catalog = report.catalog
    if run_id is None or (run := catalog.by_id.get(run_id)) is None:
        return []
    return [failure for failure in report.failures if catalog.top_run(failure.run) == catalog.top_run(run)]
