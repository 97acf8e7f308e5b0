"""What befell the chosen nights, package or cause, and what can be done about it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFrame, QMenu, QTabWidget

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.coverage.gaps import SETTLED, GapState, MissingLoad
from catalog_admin.domain.coverage.words import cell_story, coverage_notes, recovery_story
from catalog_admin.domain.findings.model import Finding
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import Cell
from catalog_admin.domain.period.review import Review, Share
from catalog_admin.domain.wording import count
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.muting import AsExpectedDialog
from catalog_admin.gui.dialogs.reload import ReloadDialog, days_of
from catalog_admin.gui.dialogs.rerun import show_rerun_plan
from catalog_admin.gui.dialogs.row_menu import add_common_actions
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.notice import input_dialog, show_error
from catalog_admin.gui.widgets.saving import ask_save_path
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, menu_button, row, set_primary, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.coverage import GAP_COLUMNS, REPEAT_COLUMNS
from catalog_admin.service.columns.history import RUN_ROW_COLUMNS, RunRow
from catalog_admin.service.columns.skips import SKIP_COLUMNS, SkipRow
from catalog_admin.service.coverage import save_gap_list, ticking_off
from catalog_admin.service.history import Description

_LONGEST_STORY = 420  # characters. Explain has an error in full.
_TO_RELOAD = (GapState.TO_RELOAD, GapState.NOT_RECOVERED)
_NOT_TO_RELOAD = SETTLED | {GapState.OPEN, GapState.AWAITS_RELOAD}


class ShareDetails(QFrame):
    """The buttons act on the rows that are selected here, or else on all of them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("card")
        self._workspace, self._told = workspace, Description(Share())
        self._review: Review | None = None
        self.title, self.story, self.row_story = Label(role="heading"), Label(), Label(role="note")
        self.loads = DataTable[MissingLoad]("Missing loads", GAP_COLUMNS, lambda gap: _key(gap.cell))
        self.repeats = DataTable[Cell]("Repeated loads", REPEAT_COLUMNS, _key)
        self.runs = DataTable[RunRow]("Attempts", RUN_ROW_COLUMNS, lambda each: each.run.id)
        self.skips = DataTable[SkipRow]("Skips", SKIP_COLUMNS, lambda each: each.run.id)
        self._tables: dict[str, DataTable[Any]] = {
            "Gaps": self.loads,
            "Twice": self.repeats,
            "Runs": self.runs,
            "Skips": self.skips,
        }
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Details")
        for title, table in self._tables.items():
            self.tabs.addTab(table, title)
            table.chosen.connect(self._offer)
            table.opened.connect(self._explain)
            table.menu_wanted.connect(self.fill_menu)
        self.tabs.currentChanged.connect(self._offer)
        self.plan, self.reload = button("Rerun pla&n…", self._plan), button("Re&load…", self._reload)
        self.explain, self.timeline = button("E&xplain", self._explain), button("Timeline", self._draw)
        self.tick = button("Tic&k off…", lambda: self._tick_off(self._to_tick()))
        more = menu_button("&More", self.fill_menu)
        self.heading = row(self.title, grow=self.title)
        actions = flow(self.plan, self.reload, self.tick, self.explain, self.timeline, more, None)
        self.setLayout(stacked(self.heading, self.story, actions, self.tabs, self.row_story, grow=self.tabs))

    def show_part(self, review: Review | None, told: Description) -> None:
        share, is_other, self._review = told.share, told.title != self._told.title, None
        self.title.setText(_short(told.title))
        self.story.say(_short(told.story))
        rows: list[Sequence[Any]] = [share.loads, share.repeats, told.runs, told.skips]
        self._told = told
        self._leave_out_columns()
        shown = [at for at, own in enumerate(rows) if own] or [2]
        for at, (name, table) in enumerate(self._tables.items()):
            if is_other:
                table.clearSelection()
            table.set_rows(rows[at])
            self.tabs.setTabText(at, f"{name}  {len(rows[at]):,}")
            self.tabs.setTabVisible(at, at in shown)
        if is_other or self.tabs.currentIndex() not in shown:
            self.tabs.setCurrentIndex(shown[0])
        self._review = review
        self._offer()

    def reveal(self, focus: Focus) -> None:
        """Go to the skips or the repeated loads if a link asks for them, and select what it names."""
        table = {"skips": self.skips, "repeated": self.repeats}.get(focus.topic)
        if isinstance(table, DataTable) and table.rows.values:
            self.tabs.setCurrentWidget(table)
        self.skips.reveal([focus.execution_id])
        self.runs.reveal([focus.execution_id])
        self.loads.reveal(
            _key(g.cell) for g in self._told.share.loads if g.cell.package.id == focus.package_id
        )

    def _leave_out_columns(self) -> None:
        """Hide what every row has alike, and what a row's story tells."""
        cells = self._told.share.cells
        is_one_night = all(cell.cycle is cells[0].cycle for cell in cells)
        is_one_package = not is_one_night and all(cell.package is cells[0].package for cell in cells)
        is_dated = is_one_night and len(cells) > 1  # A single load may be a package's, with no date above it.
        left_out = {"Batch", "Next load", "Note", "Cycle" * is_dated, "Package" * is_one_package}
        self.repeats.leave_out(left_out)
        self.loads.leave_out(left_out)
        self.skips.leave_out({"Run", "Flag age", "Since real load", "Evidence"})

    def focus_rows(self) -> None:
        self.tabs.currentWidget().setFocus()

    def fill_menu(self, menu: QMenu) -> None:
        if (review := self._review) is None:
            return
        workspace, run, chosen = self._workspace, self._run(), self._selected()
        cells, whole_id = self._cells(), None if chosen else self._told.package_id
        ids = [cell.package.id for cell in cells if chosen] or [whole_id or (run.package_id if run else 0)]
        days = [cell.cycle.start.date() for cell in cells] or days_of(
            review.analysis, [run.id if run else None]
        )
        add_common_actions(menu, workspace, self, ids, run.id if run else None, review.dates.first, days)
        menu.addSeparator()
        self._add_statements(menu)
        menu.addAction("Save the backfill &list…", partial(self._save, review)).setEnabled(bool(self._gaps()))
        menu.addAction("Restart &window…", self._ask_restart_window)

    def _to_tick(self) -> Sequence[MissingLoad]:
        """Return the loads to tick off. Those of a whole period, open or settled must be selected."""
        if self._selected():
            return self._gaps()
        is_part = self._review and self._told.share is not self._review.whole
        return [gap for gap in self._gaps() if is_part and gap.recovery not in _NOT_TO_RELOAD]

    def _add_statements(self, menu: QMenu) -> None:
        workspace, gaps, wanting = self._workspace, self._gaps(), self._to_tick()
        menu.addAction("Tic&k off as backfilled…", partial(self._tick_off, wanting)).setEnabled(bool(wanting))
        if any(gap.tick for gap in gaps):
            menu.addAction(
                "Take the tick &back", lambda: workspace.change_preferences(ticking_off(gaps, None))
            )
        for finding in self._findings_of(self._cells()):
            menu.addAction(f"As expected: {finding.kind.words}…", partial(self._state_as_expected, finding))

    def _findings_of(self, cells: Sequence[Cell]) -> list[Finding]:
        """Return Today's findings that, once stated as expected, would accept one of these loads."""
        standing, own = self._workspace.standing, grouped(cells, lambda cell: cell.package.id)
        incidents = standing.found.incidents if standing else ()
        return [
            part
            for incident in incidents
            for part in incident.causes
            if incident.alerting
            and any(
                said.accepts(cell.state, cell.cycle.start, None)
                for said in part.as_expected
                for cell in own.get(said.package_id, ())
            )
        ]

    def _state_as_expected(self, finding: Finding) -> None:
        AsExpectedDialog(self._workspace, self, finding).open()

    def _selected(self) -> list[Any]:
        return list(self._tables.values())[self.tabs.currentIndex()].selected()

    def _gaps(self) -> Sequence[MissingLoad]:
        chosen = self._selected()
        return (
            [each for each in chosen if isinstance(each, MissingLoad)] if chosen else self.loads.rows.matching
        )

    def _cells(self) -> list[Cell]:
        return [gap.cell for gap in self._gaps()] or [
            each for each in self._selected() if isinstance(each, Cell)
        ]

    def _run(self) -> Execution | None:
        """Return the run of the selected row, or else the first that failed, or any."""
        chosen = self._selected()[:1]
        if chosen and isinstance(chosen[0], RunRow | SkipRow):
            return chosen[0].run
        failed = (each.run for each in self.runs.rows.values if each.failure)
        if not chosen and (run := next(failed, None) or next(reversed(self._told.share.runs), None)):
            return run
        return next((cell.run or cell.batch_run for cell in self._cells()), None)

    def _offer(self) -> None:
        """Show the buttons that apply, and the story of the selected row."""
        if (review := self._review) is None:
            return
        states, run = {gap.recovery for gap in self._gaps()}, self._run()
        can_load = GapState.OPEN in states
        self.plan.setVisible(can_load)
        self.reload.setVisible(bool(states - _NOT_TO_RELOAD))
        set_primary(self.plan, can_load)
        set_primary(self.reload, not can_load and not states.isdisjoint(_TO_RELOAD))
        self.tick.setVisible(any(gap.recovery not in _NOT_TO_RELOAD for gap in self._to_tick()))
        self.explain.setVisible(run is not None)
        self.timeline.setVisible(run is not None)
        self.row_story.say(_short(_story_of(review, next(iter(self._selected()), None))))

    def _plan(self) -> None:
        batch = next(gap.cell.batch for gap in self._gaps() if gap.recovery == GapState.OPEN)
        show_rerun_plan(self._workspace, self, batch.id)

    def _reload(self) -> None:
        """Offer all the days of the same incident: a second reload would read the later ones twice."""
        cells = [gap.cell for gap in self._gaps() if gap.recovery not in _NOT_TO_RELOAD]
        ids = {cell.package.id for cell in cells}
        others = (
            gap for each in self._told.share.incidents for gap in each.shortfalls if not self._selected()
        )
        cells += [gap.cell for gap in others if gap.cell.package.id in ids and gap.recovery in _TO_RELOAD]
        ReloadDialog(self._workspace, self, ids, {cell.cycle.start.date() for cell in cells}).open()

    def _explain(self) -> None:
        if run := self._run():
            show_explanation(self._workspace, self, run.id)

    def _draw(self) -> None:
        if run := self._run():
            self._workspace.go("timeline", Focus(run.package_id, run.id))

    def _tick_off(self, gaps: Sequence[MissingLoad]) -> None:
        what = count(len(gaps), "load")
        dialog = input_dialog(
            self, "Tick off as backfilled", f"A note for {what}, such as who did it or a ticket:"
        )
        dialog.textValueSelected.connect(
            lambda note: self._workspace.change_preferences(ticking_off(gaps, note))
        )
        dialog.open()

    def _ask_restart_window(self) -> None:
        label = (
            "Where no schedule is known, a skip is silent\nif the last real load is older than so many hours:"
        )
        dialog = input_dialog(self, "Restart window", label)
        dialog.setDoubleRange(0.1, 8760)
        dialog.setDoubleValue(self._workspace.analysis.preferences.restart_window_hours)
        dialog.doubleValueSelected.connect(
            lambda hours: self._workspace.change_preferences(partial(replace, restart_window_hours=hours))
        )
        dialog.open()

    def _save(self, review: Review) -> None:
        workspace, gaps = self._workspace, list(self.loads.rows.matching)
        about = [
            f"{workspace.session.name}: cycles from {review.dates.first} to {review.dates.last}.",
            f"Times are {review.analysis.catalog.clock}.",
            *coverage_notes(review.record.days.coverage),
        ]

        def write(path: Path) -> None:
            workspace.run(
                self,
                "Saving",
                lambda _: save_gap_list(path, gaps, about),
                lambda _: None,
                partial(show_error, self),
            )

        ask_save_path(self, "Backfill.xlsx", "Excel workbook", write)


def _key(cell: Cell) -> tuple[int, object]:
    return cell.package.id, cell.cycle.start


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_STORY else f"{text[:_LONGEST_STORY]}…"


def _story_of(review: Review, chosen: object) -> str:
    match chosen:
        case MissingLoad(cell=cell):
            return f"{cell_story(review.analysis, cell)} {recovery_story(review.record.days.coverage, cell)}"
        case Cell():
            return cell_story(review.analysis, chosen)
        case SkipRow():
            return f"It had a skip flag from {chosen.flag_from}. {chosen.skip.reason}. {chosen.evidence}."
    return chosen.error if isinstance(chosen, RunRow) else ""
