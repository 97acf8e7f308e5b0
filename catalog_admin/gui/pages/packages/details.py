"""The selected package: why its next start will do what it does, and its recent runs."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import (
    QFrame,
    QPlainTextEdit,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from catalog_admin.domain.catalog.rows import Execution, Feature, LoggedError, RowCount
from catalog_admin.domain.forecast.words import reasons
from catalog_admin.domain.history.words import duration_words, result_words
from catalog_admin.domain.runs.contradictions import contradiction_words
from catalog_admin.domain.wording import next_load_words
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.menus import give_common_menu
from catalog_admin.gui.pages.packages.durations import DurationPlot
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, number_column, time_column
from catalog_admin.service.columns.packages import PackageRow, run_tone
from catalog_admin.service.columns.tones import START_TONES
from catalog_admin.service.columns.volumes import rows_column
from catalog_admin.service.volumes import RunRows, rows_of_runs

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
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("About the recent runs")
        self.tabs.addTab(self.durations, "Durations")
        self.tabs.addTab(self.errors, "Errors")
        self.tabs.addTab(self.counts, "Row counts")
        self._run_buttons = (
            button("&Explain the run", self.explain),
            button("On the ti&meline", self._show_timeline),
        )
        for part in (self._story(), self.runs, self.tabs):
            self.addWidget(part)
        self.setChildrenCollapsible(False)
        self.setSizes([360, 490, 350])
        # Neither table has an index to use, so stepping through the list must not query at every step.
        self._pause = QTimer(self, singleShot=True, interval=150)
        self._pause.timeout.connect(self._read_tab)
        self._pause.timeout.connect(self._read_rows)
        self.tabs.currentChanged.connect(self._read_tab)
        self.runs.opened.connect(self.explain)
        give_common_menu(self.runs, workspace, lambda run: Focus(run.package_id, run.id))

    def show_line(self, line: PackageRow, deadline: str) -> None:
        before, self._line = self._line, line
        analysis, status = line.analysis, line.status
        package = status.package
        self.title.setText(f"{package.full_name}  ({status.engine})")
        self.forecast.say(line.next_start, START_TONES.get(status.next_start))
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
            if status.failed:
                self.tabs.setCurrentWidget(self.errors)
        self._pause.start()

    def explain(self) -> None:
        if self._runs:
            show_explanation(self._workspace, self, (self.runs.current() or self._runs[-1]).id)

    def _story(self) -> QWidget:
        words = QWidget()
        layout = QVBoxLayout(words)
        layout.setContentsMargins(0, 0, 6, 0)
        for label in (self.title, self.forecast, self.why):
            layout.addWidget(label)
        layout.addStretch()
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setAccessibleName("Why")
        scroll.setWidget(words)
        story = QWidget()
        layout = QVBoxLayout(story)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(scroll)
        layout.addLayout(row(*self._run_buttons, None))
        return story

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
            ),
            rows_column("Rows", lambda run: self._rows.moved.get(run.id)),
            rows_column("Set aside", lambda run: self._rows.set_aside.get(run.id), hidden=True),
        ]

    def _read_rows(self) -> None:
        workspace, runs = self._workspace, self._runs

        def show(found: RunRows) -> None:
            if runs is self._runs:
                self._rows, self._rows_read_for = found, runs
                self.runs.set_rows(runs[::-1])
                self.runs.fit_columns()

        if runs and runs != self._rows_read_for:
            job = partial(rows_of_runs, workspace.session, workspace.analysis.catalog, runs)
            workspace.run(self, "Reading volumes", job, show, key="rows")

    def _show_timeline(self) -> None:
        run = self.runs.current() or self._runs[-1]
        self._workspace.go("timeline", Focus(run.package_id, run.id))

    def _read_tab(self) -> None:
        workspace, tab, ids = (
            self._workspace,
            self.tabs.currentWidget(),
            [run.id for run in self._runs[-RECENT_RUNS:]],
        )
        session, features = workspace.session, workspace.analysis.catalog.features

        def show_errors(errors: list[LoggedError]) -> None:
            if ids == [run.id for run in self._runs[-RECENT_RUNS:]]:
                absent = "This catalog has no ExecutionError table."
                self.errors.setPlaceholderText(
                    f"No errors in the last {len(ids)} runs." if Feature.ERRORS in features else absent
                )
                errors.sort(key=lambda error: -error.execution_id)
                self.errors.setPlainText("\n\n".join(map(_error_text, errors)))

        def show_counts(counts: list[RowCount]) -> None:
            if ids == [run.id for run in self._runs[-RECENT_RUNS:]]:
                none = "None for these runs. Old counts are trimmed, so this proves nothing."
                self.counts.empty = (
                    none if Feature.ROW_COUNTS in features else "This catalog has no RowCount table."
                )
                self.counts.set_rows(sorted(counts, key=lambda count: -count.execution_id))

        def failed(error: AdminError) -> None:
            self.errors.setPlaceholderText(str(error))
            self.counts.empty = str(error)
            self.counts.viewport().update()

        self.errors.setPlaceholderText("Reading…")
        self.counts.empty = "Reading…"
        if tab is self.errors:
            workspace.run(
                self,
                "Reading errors",
                lambda work: session.errors(ids, work),
                show_errors,
                failed,
                key="errors",
            )
        elif tab is self.counts:
            workspace.run(
                self,
                "Reading row counts",
                lambda work: session.row_counts(ids, work),
                show_counts,
                failed,
                key="counts",
            )


def _error_text(error: LoggedError) -> str:
    return f"Run {error.execution_id}, code {error.code or 'none'}:\n{error.text.strip()[:_LONGEST_ERROR]}"


_COUNT_COLUMNS: list[Column[RowCount]] = [
    number_column("Run", lambda count: count.execution_id),
    Column("Kind", lambda count: count.kind),
    Column(
        "Rows",
        lambda count: "" if count.rows is None else f"{count.rows:,}",
        lambda count: count.rows,
        right=True,
    ),
    Column("Object", lambda count: count.object_name),
]
