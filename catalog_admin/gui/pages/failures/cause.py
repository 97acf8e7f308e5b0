"""One cause in full: its text, when it struck, and its runs."""

from collections import Counter
from datetime import datetime, timedelta

import pyqtgraph as pg
from PySide6.QtWidgets import QMenu, QSizePolicy, QVBoxLayout, QWidget

from catalog_admin.domain.failures.causes import FailedRun, FailureCause
from catalog_admin.domain.failures.words import cure_words, names
from catalog_admin.domain.wording import count, moment
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.rerun import show_rerun_plan
from catalog_admin.gui.menus import add_common_actions
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.plot import CountAxis, make_plot, time_axis, to_axis
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.failures import FAILED_RUN_COLUMNS
from catalog_admin.service.columns.tones import Tone

_DAY = 86_400


class CauseDetail(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._cause: FailureCause | None = None
        self.title, self.facts = Label(role="heading"), Label()
        self.chart = make_plot("Failures per day", bottom=time_axis(), left=CountAxis("left"))
        self.chart.setMouseEnabled(False, False)
        self.chart.setLabel("left", "Per day")
        self.runs = DataTable[FailedRun]("Failed runs", FAILED_RUN_COLUMNS, lambda failure: failure.run.id)
        for part in (self.chart, self.runs):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            part.setMinimumHeight(6 * self.fontMetrics().height())
        self.explain, self.plan = button("", self._explain), button("&Rerun plan…", self._plan)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.addLayout(top := row(self.title, self.explain, self.plan))
        top.setStretch(0, 1)
        layout.addWidget(self.facts)
        layout.addLayout(below := row(self.runs, self.chart), 1)
        below.setStretch(0, 3)
        below.setStretch(1, 2)
        self.runs.chosen.connect(self._name_run)
        self.runs.opened.connect(self._explain)
        self.runs.menu_wanted.connect(self._add_to_menu)

    def show_cause(self, cause: FailureCause, first: datetime, last: datetime) -> None:
        """Show a cause, with a chart from `first` to `last`."""
        self._cause = cause
        self.title.setText(cause.summary)
        self.facts.setText(_facts(cause))
        self.runs.set_rows(cause.failures[::-1])
        self._name_run()
        days = Counter(time.replace(hour=12, minute=0, second=0, microsecond=0) for time in cause.times)
        self.chart.clear()
        if days:
            width, tone = max(0.8 * _DAY, (last - first) / timedelta(seconds=120)), colour(Tone.BAD)
            x, heights = list(map(to_axis, days)), list(days.values())
            self.chart.addItem(pg.BarGraphItem(x=x, height=heights, width=width, brush=tone, pen=tone))
            self.chart.setRange(
                xRange=(to_axis(first) - _DAY, to_axis(last) + _DAY), yRange=(0, max(heights))
            )

    def _failure(self) -> FailedRun | None:
        return self.runs.current() or (self._cause.latest if self._cause else None)

    def _name_run(self) -> None:
        if failure := self._failure():
            self.explain.setText(f"E&xplain run {failure.run.id}")

    def _explain(self) -> None:
        if failure := self._failure():
            show_explanation(self._workspace, self, failure.run.id)

    def _plan(self) -> None:
        if failure := self._failure():
            batch = self._workspace.analysis.catalog.batch_of(failure.batch.id) or failure.batch
            show_rerun_plan(self._workspace, self, batch.id)

    def _add_to_menu(self, menu: QMenu) -> None:
        if failure := self.runs.current():
            add_common_actions(menu, self._workspace, self, [failure.batch.id], failure.run.id)


def _facts(cause: FailureCause) -> str:
    message, first, last = cause.latest.root.message, cause.first_seen, cause.last_seen
    when = ""
    if first and last:
        when = f", at {moment(last)}" if first == last else f", from {moment(first)} to {moment(last)}"
    said = [f"{count(len(cause.failures), 'failure')} in {names(cause.packages)}{when}."]
    if message and message.code_words:
        said.append(f"Code {message.code_words}.")
    if cause.loads_lost:
        said.append(f"{count(cause.loads_lost, 'load')} lost.")
    if not cause.is_cost_known:
        said.append("With no scheduled cycle, only silent skips count as lost loads.")
    if not cause.has_text and len(cause.failures) > 1:
        said.append("With no text to compare, these may be different faults.")
    return " ".join([*said, cure_words(cause)])
