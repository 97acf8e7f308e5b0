"""Missing and repeated loads: the calendar and the backfill list."""

from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QInputDialog,
    QLineEdit,
    QMenu,
    QPushButton,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from catalog_admin.domain.coverage.gaps import Coverage, MissingLoad, Recovery
from catalog_admin.domain.coverage.rows import CoverageRow
from catalog_admin.domain.coverage.words import (
    RECOVERY_WORDS,
    STATE_WORDS,
    cell_story,
    coverage_notes,
    coverage_summary,
    recovery_story,
)
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import RANKS, Cell, CellState
from catalog_admin.domain.ledger.reloads import LACKING
from catalog_admin.domain.schedule.plain import parse_date
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.batch import edit_batch
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.rerun import show_rerun_plan
from catalog_admin.gui.menus import add_common_actions
from catalog_admin.gui.pages.coverage.grid import CalendarView
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.notice import show_error
from catalog_admin.gui.widgets.saving import ask_save_path
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, NameList, button, caption, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service import coverage as covering
from catalog_admin.service.columns.coverage import GAP_COLUMNS, RECOVERED_SIGN, STATE_SIGNS, urgent_first
from catalog_admin.service.columns.tones import Tone
from catalog_admin.work import Work

_FILTERS: dict[str, Callable[[CoverageRow], bool]] = {
    "all": lambda line: True,
    "problems": lambda line: any(cell.state != CellState.PENDING for cell in line.notable.values()),
    "repeated": lambda line: any(cell.state == CellState.REPEATED for cell in line.notable.values()),
}
_LEGEND = "   ".join(
    f"{STATE_SIGNS[s]} {STATE_WORDS[s]}".replace(" ", "\N{NO-BREAK SPACE}") for s in CellState
)
_RECOVERED = f"   {RECOVERED_SIGN}\N{NO-BREAK SPACE}{RECOVERY_WORDS[Recovery.RELOADED]}"
_ROLLED_UP = "batches"
_LINES_FOR_BOTH = 28  # of height, below which a cell's story takes the place of the legend


class LoadsView(QWidget):
    answered = Signal(str)  # the headline

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._coverage: Coverage | None = None
        self._gaps: list[MissingLoad] = []
        self._wants_first_gap = False  # for a link that waits for the list
        self._wanted_batch_id: int | None = None  # by a link that came before the first answer
        self.first, self.last = QLineEdit(placeholderText="90 days"), QLineEdit(placeholderText="Today")
        self.date_problem, self.story, self.notes = Label(), Label(), Label(role="note")
        self.legend = Label(_LEGEND, "note")
        self.batch = NameList(minimumContentsLength=12)
        self.batch.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.views = Chips("View", {"calendar": "Calendar", "list": "Backfill list"})
        self.filters = Chips("Filter", {"all": "All", "problems": "Problems", "repeated": "Repeated"})
        self.grid = CalendarView(self._export_calendar)
        self.model = self.grid.cells
        self.table = DataTable[MissingLoad](
            "Backfill list", GAP_COLUMNS, lambda gap: (gap.cell.package.id, gap.cell.cycle.start), "No gaps."
        )
        self.search = self.table.search_box()
        self._stack = QStackedWidget()
        self._stack.addWidget(self.grid)
        self._stack.addWidget(self.table)
        self._schedule = button("State a sc&hedule…", self._state_schedule)
        actions, save = QPushButton("&Actions"), QPushButton("&Save list")
        actions.setMenu(menu := QMenu(actions))
        save.setMenu(QMenu(save))
        save.menu().addAction("As a &workbook…", partial(self._save, "Backfill.xlsx", "Excel workbook"))
        save.menu().addAction("As &CSV…", partial(self._save, "Backfill.csv", "CSV file"))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        dates = row(caption("F&rom", self.first), self.first, caption("Unti&l", self.last), self.last)
        layout.addLayout(row(dates, caption("Sho&w", self.batch), self.batch, None, self.views))
        layout.addWidget(self.date_problem)
        layout.addLayout(tools := row(self.search, self.filters, None, actions, save))
        tools.setStretch(0, 2)  # A link types a package's whole name.
        layout.addWidget(self._stack, 1)
        layout.addWidget(self.legend)
        layout.addWidget(self.story)
        layout.addLayout(notes := row(self.notes, self._schedule))
        notes.setStretch(0, 1)
        self._schedule.hide()
        for field in (self.first, self.last):
            field.setMaximumWidth(self.fontMetrics().horizontalAdvance("2026-12-25") + 24)
            field.editingFinished.connect(self.ask)
        for signal in (
            self.views.changed,
            self.filters.changed,
            self.batch.activated,
            self.search.textChanged,
        ):
            signal.connect(self._fill)
        self.grid.selectionModel().currentChanged.connect(self._tell_story)
        self.table.chosen.connect(self._tell_story)
        self.grid.activated.connect(self._explain)
        self.table.opened.connect(self._explain)
        self.table.menu_wanted.connect(self._fill_actions)
        self.grid.customContextMenuRequested.connect(
            lambda at: menu.popup(self.grid.viewport().mapToGlobal(at))
        )
        menu.aboutToShow.connect(partial(self._fill_actions, menu))

    def reveal(self, focus: Focus) -> None:
        self.filters.choose(focus.topic if focus.topic in _FILTERS else "all")
        catalog = self._workspace.analysis.catalog
        package = None if focus.package_id is None else catalog.packages.get(focus.package_id)
        self._wanted_batch_id = package.id if package and package.id in catalog.batch_ids else None
        self.batch.setCurrentIndex(max(self.batch.findData(self._wanted_batch_id), 0))
        self.search.setText(package.name if package and self._wanted_batch_id is None else "")
        self._fill()
        dated_loads = self._workspace.analysis.preferences.backfill.dated_loads
        self.views.choose("list" if focus.topic == "problems" else "calendar")
        if focus.topic == "problems" and dated_loads:
            self.first.setText(str(min(dated_loads.values())))
            self.last.clear()
            self._wants_first_gap = True
            self.ask()

    def ask(self) -> None:
        """Read the dates that are typed, or say what is wrong with them."""
        session = self._workspace.session
        try:
            first, last = _day_in(self.first), _day_in(self.last)
        except AdminError as error:
            self._refuse(error)
            return

        def job(work: Work) -> tuple[Coverage, str, list[MissingLoad]]:
            coverage = covering.read_coverage(session, first, last, work)
            return coverage, coverage_summary(coverage), urgent_first(coverage.missing)

        self._workspace.run(self, "Finding the gaps", job, self._show, self._refuse, key="coverage")

    def _refuse(self, error: AdminError) -> None:
        self.date_problem.say(f"{error.title} {error.remedy}", Tone.BAD)

    def _show(self, found: tuple[Coverage, str, list[MissingLoad]]) -> None:
        coverage, summary, self._gaps = found
        before = self._coverage
        chosen = self.batch.currentData() if before else self._wanted_batch_id
        self._coverage = coverage
        self.answered.emit(summary)
        self.legend.setText(_LEGEND + _RECOVERED * any(line.recovered for line in coverage.rows))
        self.date_problem.say("")
        self.first.setPlaceholderText(str(coverage.dates.first))
        self.last.setPlaceholderText(str(coverage.dates.last))
        self.notes.say(" ".join(coverage_notes(coverage)))
        self.batch.clear()
        self.batch.addItem("All packages", None)
        self.batch.addItem("Batches", _ROLLED_UP)
        for batch in dict.fromkeys(line.cycles.batch for line in coverage.rows):
            self.batch.addItem(batch.name, batch.id)
        self.batch.setCurrentIndex(max(self.batch.findData(chosen), 0))
        bars = self.grid.horizontalScrollBar(), self.grid.verticalScrollBar()
        scrolled = [bar.value() for bar in bars]
        self._fill()
        if before and before.dates == coverage.dates:
            for bar, value in zip(bars, scrolled, strict=True):
                bar.setValue(value)
        if self._wants_first_gap and self.isVisible():
            self.table.focus_rows()
        self._wants_first_gap = False

    def _fill(self) -> None:
        if self._coverage is None:
            return
        chosen, wanted = self.batch.currentData(), self.search.text().strip().casefold()
        one_batch = isinstance(chosen, int)
        rows = [line for line in self._coverage.rows if not one_batch or line.cycles.batch.id == chosen]
        self._schedule.setVisible(one_batch and not all(line.cycles.timetable.has_due_times for line in rows))
        rows = [line for line in rows if wanted in line.package.name.casefold()]
        rows = sorted(filter(_FILTERS[self.filters.chosen], rows), key=_latest_problem, reverse=True)
        if chosen == _ROLLED_UP:
            batches = grouped(rows, lambda line: line.cycles.batch)
            self.grid.show_lines([(batch.name, lines) for batch, lines in batches.items()], by_cycle=False)
        else:
            self.grid.show_lines([(line.package.name, [line]) for line in rows], by_cycle=one_batch)
        self.table.set_rows([g for g in self._gaps if not one_batch or g.cell.batch.id == chosen])
        self._stack.setCurrentWidget(self.table if self.views.chosen == "list" else self.grid)
        self.filters.setEnabled(self.views.chosen == "calendar")
        self._tell_story()

    def _selected(self) -> list[Cell]:
        if self.views.chosen == "list":
            return [gap.cell for gap in self.table.selected()]
        return [cell] if (cell := self.model.cell(self.grid.currentIndex())) else []

    def _tell_story(self) -> None:
        cells, is_short = self._selected(), self.height() < _LINES_FOR_BOTH * self.fontMetrics().height()
        self.legend.setVisible(self.views.chosen == "calendar" and not (cells and is_short))
        if not (self._coverage and cells):
            self.story.say("")
            return
        cell = cells[0]
        after = recovery_story(self._coverage, cell) if cell.state in LACKING else ""
        story = cell_story(self._coverage.analysis, cell)
        self.story.say(f"{cell.package.name}, {moment(cell.cycle.start)}: {story} {after}")

    def _explain(self) -> None:
        if (cells := self._selected()) and (run := cells[0].run or cells[0].batch_run):
            show_explanation(self._workspace, self, run.id)

    def _state_schedule(self) -> None:
        edit_batch(self._workspace, self, self.batch.currentData())

    def _fill_actions(self, menu: QMenu) -> None:
        menu.clear()
        coverage, cells, change = self._coverage, self._selected(), self._workspace.change_preferences
        if not (coverage and cells):
            menu.addAction("Select a cell or a gap first").setEnabled(False)
            return
        gaps = [coverage.missing_load(cell) for cell in cells if cell.state in LACKING]
        ids, run = [cell.package.id for cell in cells], cells[0].run or cells[0].batch_run
        days = [cell.cycle.start.date() for cell in cells]
        add_common_actions(
            menu, self._workspace, self, ids, run.id if run else None, coverage.dates.first, days
        )
        menu.addSeparator()
        if can_load := [gap.cell.batch.id for gap in gaps if gap.recovery == Recovery.OPEN]:
            menu.addAction("&Rerun plan…", partial(show_rerun_plan, self._workspace, self, can_load[0]))
        menu.addAction("Tic&k off as backfilled…", partial(self._tick_off, gaps)).setEnabled(bool(gaps))
        if any(gap.tick for gap in gaps):
            menu.addAction("Take the tick &back", lambda: change(covering.ticking_off(gaps, None)))

    def _tick_off(self, gaps: list[MissingLoad]) -> None:
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Tick off as backfilled")
        dialog.setLabelText("Note, such as who did it or a ticket:")
        dialog.textValueSelected.connect(
            lambda note: self._workspace.change_preferences(covering.ticking_off(gaps, note))
        )
        dialog.resize(60 * self.fontMetrics().averageCharWidth(), dialog.sizeHint().height())
        dialog.open()

    def _save(self, suggested: str, kind: str) -> None:
        if (coverage := self._coverage) is None:
            return
        gaps, dates = list(self.table.rows.matching), coverage.dates
        about = [
            f"{self._workspace.session.name}: cycles from {dates.first} to {dates.last}.",
            f"Times are {coverage.analysis.catalog.clock}.",
            *coverage_notes(coverage),
        ]
        self._write(suggested, kind, lambda path: covering.save_gap_list(path, gaps, about))

    def _export_calendar(self) -> None:
        self._write("Calendar.csv", "CSV file", partial(covering.save_calendar, grid=self.model.grid))

    def _write(self, suggested: str, kind: str, save: Callable[[Path], None]) -> None:
        """Ask for a file's name, and save it off the GUI thread."""

        def write(path: Path) -> None:
            self._workspace.run(
                self, "Saving", lambda _: save(path), lambda _: None, partial(show_error, self)
            )

        ask_save_path(self, suggested, kind, write)


def _latest_problem(line: CoverageRow) -> tuple[datetime, int]:
    """Return a key by which the rows with the latest and worst problem come first, in reverse order."""
    problems = (cell for cell in line.notable.values() if cell.state != CellState.PENDING)
    return max(((cell.cycle.start, -RANKS[cell.state]) for cell in problems), default=(datetime.min, 0))


def _day_in(field: QLineEdit) -> date | None:
    return parse_date(field.text()) if field.text().strip() else None
