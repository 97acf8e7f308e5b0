"""The selected package: why its next start will do what it does, and its runs, volumes and marks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit, QSplitter, QTabWidget, QWidget

from catalog_admin.domain.catalog.rows import Execution, Feature, LoggedError, RowCount
from catalog_admin.domain.failures.messages import hexadecimal
from catalog_admin.domain.forecast.words import reasons
from catalog_admin.domain.history.words import duration_words, result_words
from catalog_admin.domain.runs.contradictions import contradiction_words
from catalog_admin.domain.wording import count, next_load_words
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.pages.packages.durations import DurationPlot
from catalog_admin.gui.pages.packages.marks import MarksView
from catalog_admin.gui.pages.packages.volumes import VolumesView
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, holder, splitter, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, number_column, time_column
from catalog_admin.service.columns.packages import PackageRow, run_tone
from catalog_admin.service.columns.volumes import rows_column
from catalog_admin.service.volumes import RunRows, rows_of_runs
from catalog_admin.work import Work

T = TypeVar("T")

RECENT_RUNS = 100  # whose errors and row counts are read
_LONGEST_ERROR = 10_000  # characters


class PackageDetails(QSplitter):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._line: PackageRow | None = None
        self._runs: Sequence[Execution] = ()
        self._rows = RunRows({}, {})
        self._rows_read_for: Sequence[Execution] = ()
        self.title = Label(role="heading")
        self.forecast = Label(role="heading")
        self.why = Label()
        self.runs = DataTable[Execution](
            "Recent runs", self._run_columns(), lambda run: run.id, "It has never run."
        )
        self.durations = DurationPlot()
        self.errors = QPlainTextEdit(readOnly=True)
        self.errors.setAccessibleName("Errors")
        self.counts = DataTable[RowCount]("Row counts", _COUNT_COLUMNS, lambda count: count)
        self.volumes = VolumesView(workspace)
        self.marks = MarksView(workspace, of_all=False)
        self._runs_tab = splitter({self.runs: 58, self.durations: 42})
        self._runs_tab.setContentsMargins(6, 6, 6, 6)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("About the package")
        self.tabs.addTab(self._runs_tab, "Runs")
        self.tabs.addTab(self.volumes, "Volumes")
        self.tabs.addTab(self.marks, "Marks")
        self.tabs.addTab(self.errors, "Errors")
        self.tabs.addTab(self.counts, "Row counts")
        self._run_buttons = (
            button("&Explain the run", self.explain),
            button("Ti&meline", self._show_timeline),
        )
        self.addWidget(self._story())
        self.addWidget(self.tabs)
        self.setChildrenCollapsible(False)
        self.setSizes([2800, 7200])
        # These tables have no index to use, so stepping through the list must not query at every step.
        self._pause = QTimer(self, singleShot=True, interval=150)
        self._pause.timeout.connect(self._read_tab)
        self.tabs.currentChanged.connect(self._read_tab)
        self.runs.opened.connect(self.explain)
        give_common_menu(self.runs, workspace, lambda run: Focus(run.package_id, run.id))

    def show_line(self, line: PackageRow, when: str, deadline: str) -> None:
        before, self._line = self._line, line
        analysis, status = line.analysis, line.status
        package = status.package
        self.title.setText(f"{package.full_name}  ({status.engine})")
        self.forecast.say(f"{when}: {line.next_start.lower()}", line.tone)
        said = [
            " ".join(reasons(analysis.catalog, status)),
            line.expected.sentence if line.expected else "",
            deadline,
            contradiction_words([found])
            if (found := analysis.history.contradiction_of(status.latest))
            else "",
            "It is unsafe to repeat." if package.id in analysis.preferences.unsafe_ids else "",
        ]
        self.why.setText("\n\n".join(filter(None, said)))
        if before and before.analysis is analysis and before.status.package == package:
            return
        self._runs = analysis.catalog.runs_of(package.id)
        self.runs.set_rows(self._runs[::-1])
        self.durations.show_runs(analysis, self._runs)
        for each in self._run_buttons:
            each.setEnabled(bool(self._runs))
        if not before or before.status.package.id != package.id:
            self.runs.selectRow(0)
            self.errors.clear()
            self.counts.set_rows([])
            self.volumes.choose(package.id)
            self.marks.choose(package.id)
            if status.failed and self.tabs.currentWidget() is self._runs_tab:
                self.tabs.setCurrentWidget(self.errors)
        self._pause.start()

    def reveal(self, topic: str, run_id: int | None) -> None:
        """Bring forward the tab and the run that a link asks for."""
        if tab := {"volumes": self.volumes, "marks": self.marks}.get(topic):
            self.tabs.setCurrentWidget(tab)
        elif self.tabs.currentWidget() is not self.errors:
            self.tabs.setCurrentWidget(self._runs_tab)
        if run_id is not None:
            self.runs.reveal([run_id])
            self.volumes.reveal(run_id)

    @property
    def run(self) -> Execution | None:
        """The run that the buttons and the menu are about: the selected one, or else the latest."""
        if self.volumes.isVisible() and (volume := self.volumes.loads.current()):
            return volume.run
        return self.runs.current() or (self._runs[-1] if self._runs else None)

    def explain(self) -> None:
        if run := self.run:
            show_explanation(self._workspace, self, run.id)

    def _story(self) -> QWidget:
        words = scrolling(holder(stacked(self.title, self.forecast, self.why, None)), "Why")
        words.setViewportMargins(0, 0, 6, 0)
        return holder(stacked(words, flow(*self._run_buttons)))

    def _run_columns(self) -> list[Column[Execution]]:
        workspace = self._workspace
        return [
            number_column("Run", lambda run: run.id),
            time_column("Started", lambda run: run.start),
            Column(
                "Status",
                lambda run: result_words(workspace.analysis.history, run),
                result=lambda run: workspace.analysis.history.overall_result(run),
                tone=lambda run: run_tone(workspace.analysis, run),
            ),
            Column("Next load", lambda run: next_load_words(run.next_load), hidden=True),
            Column(
                "Duration",
                lambda run: duration_words(workspace.analysis.history, run),
                lambda run: run.seconds,
                right=True,
                minor=True,
            ),
            rows_column("Rows", lambda run: self._rows.moved.get(run.id), minor=True),
            rows_column("Set aside", lambda run: self._rows.set_aside.get(run.id), hidden=True),
        ]

    def _read_rows(self) -> None:
        workspace, runs = self._workspace, self._runs

        def show(found: RunRows) -> None:
            if runs is self._runs:
                self._rows, self._rows_read_for = found, runs
                self.runs.set_rows(runs[::-1])

        if runs and runs != self._rows_read_for:
            job = partial(rows_of_runs, workspace.session, workspace.analysis.catalog, runs)
            workspace.run(self, "Reading volumes", job, show, key="rows")

    def _show_timeline(self) -> None:
        if run := self.run:
            self._workspace.go("timeline", Focus(run.package_id, run.id))

    def _read_tab(self) -> None:
        readers = self._read_rows, self.volumes.read, self.marks.read, self._read_errors, self._read_counts
        readers[self.tabs.currentIndex()]()

    def _read_errors(self) -> None:
        def show(errors: list[LoggedError]) -> None:
            errors.sort(key=lambda error: -error.execution_id)
            self.errors.setPlainText("\n\n".join(map(_error_text, errors)))

        none = f"No errors in the last {count(min(len(self._runs), RECENT_RUNS), 'run')}."
        read = self._workspace.session.errors
        self._read_logged(Feature.ERRORS, read, show, self.errors.setPlaceholderText, none)

    def _read_counts(self) -> None:
        def show(counts: list[RowCount]) -> None:
            self.counts.set_rows(sorted(counts, key=lambda each: -each.execution_id))

        def say(text: str) -> None:
            self.counts.empty = text
            self.counts.viewport().update()

        none = "None for these runs. Old counts are trimmed, so this proves nothing."
        self._read_logged(Feature.ROW_COUNTS, self._workspace.session.row_counts, show, say, none)

    def _read_logged(
        self,
        table: Feature,
        read: Callable[[list[int], Work], list[T]],
        show: Callable[[list[T]], None],
        say: Callable[[str], None],
        none: str,
    ) -> None:
        """Read what the recent runs logged to a table. `say` sets the text that stands while nothing does."""
        runs, workspace = self._runs, self._workspace

        def done(found: list[T]) -> None:
            if runs is self._runs:
                is_there = table in workspace.analysis.catalog.features
                say(none if is_there else f"This catalog has no {table} table.")
                show(found)

        say("Reading…")
        job = partial(read, [run.id for run in runs[-RECENT_RUNS:]])
        workspace.run(self, f"Reading {table}", job, done, lambda error: say(str(error)), key=table)


def _error_text(error: LoggedError) -> str:
    code = hexadecimal(error.code) or error.code or "none"
    return f"Run {error.execution_id}, code {code}:\n{error.text.strip()[:_LONGEST_ERROR]}"


_COUNT_COLUMNS: list[Column[RowCount]] = [
    number_column("Run", lambda each: each.execution_id),
    Column("Kind", lambda each: each.kind),
    rows_column("Rows", lambda each: each.rows),
    Column("Object", lambda each: each.object_name),
]
