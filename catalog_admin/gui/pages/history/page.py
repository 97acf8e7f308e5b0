"""Which nights were not whole, why, and what did it cost?"""

from collections.abc import Hashable, Sequence
from datetime import date, datetime
from functools import partial
from operator import attrgetter
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QLineEdit, QStackedWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.period.review import Review, Share
from catalog_admin.domain.period.review_words import limits_words, review_headline
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.report import save_service_report
from catalog_admin.gui.pages.history.details import ShareDetails
from catalog_admin.gui.pages.history.period import PeriodChoice
from catalog_admin.gui.pages.history.strips import Strips
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.chips import Chips, chip
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, splitter
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns import history as columns
from catalog_admin.service.columns.failures import BATCH_RECORD_COLUMNS
from catalog_admin.service.failures import LONGEST_SEARCH
from catalog_admin.service.history import Description, describe, matching, read_review
from catalog_admin.work import Work

_VIEWS = {"nights": "By night", "packages": "By package", "causes": "By cause", "batches": "By batch"}
_FILTERED = ("nights", "packages")  # the views that can also list what went well
_FEW_ROWS, _FEW_LOADS = 50, 10_000  # beyond which a worker gathers the details
_TYPING_PAUSE_MS = 400  # A search of the causes reads the error table.
_CHARACTERS_FOR_BOTH = 160  # of width, below which the details open in place of the list
_LINES_PER_STRIP = 7  # of the page's height


class HistoryPage(Page):
    key = "history"
    help_topic = "missing-data"
    title = "History"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.review: Review | None = None
        self.notes = Label(role="note")
        self._link: Focus | None = None  # that waits for the review
        self._keys: list[Hashable] | None = None  # of the rows to select once they are there
        self._is_reading = self._is_open = self._is_long = False
        self.views, self.only_trouble = Chips("View", _VIEWS), chip("&Only trouble")
        self.only_trouble.setChecked(True)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True, maxLength=LONGEST_SEARCH)
        self.search.setObjectName("search")
        self.search.setAccessibleName("Search the names, dates and errors")
        self.search.setMaximumWidth(20 * self.fontMetrics().averageCharWidth())
        self.period, self.problem, self.strips = PeriodChoice(), Notice(), Strips()
        key = attrgetter("key")
        self.tables: dict[str, DataTable[Any]] = {
            "nights": DataTable("Nights", columns.NIGHT_COLUMNS, key),
            "packages": DataTable("Losses by package", columns.PACKAGE_SHARE_COLUMNS, key),
            "causes": DataTable("Losses by cause", columns.CAUSE_SHARE_COLUMNS, key),
            "batches": DataTable("Success rates", BATCH_RECORD_COLUMNS, attrgetter("batch.id")),
        }
        self.details, self._stack = ShareDetails(workspace), QStackedWidget()
        self._details_area = scrolling(self.details)
        self.whole = button("&Whole period", self._show_whole)
        self.opener = button("&Details", partial(self._open, True))
        self.back = button("&Back to the list", partial(self._open, False))
        self._lay_out()
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self.search.textChanged.connect(lambda: self._pause.start())
        for signal in (self._pause.timeout, self.search.returnPressed, self.only_trouble.toggled):
            signal.connect(self._fill)
        self.views.changed.connect(self._change_view)
        self.period.changed.connect(self._ask)
        self.strips.picked.connect(self._pick)
        down = QShortcut(Qt.Key.Key_Down, self.search, lambda: self.table.focus_rows())
        down.setContext(Qt.ShortcutContext.WidgetShortcut)
        escape = QShortcut(QKeySequence.StandardKey.Cancel, self.details, partial(self._open, False))
        escape.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)

    def _lay_out(self) -> None:
        for table in self.tables.values():
            self._stack.addWidget(table)
            table.chosen.connect(self._show_details)
            table.opened.connect(lambda: self._open(True))
            table.menu_wanted.connect(self.details.fill_menu)
        self.details.heading.addWidget(self.whole, 0, Qt.AlignmentFlag.AlignTop)
        self.details.heading.addWidget(self.back, 0, Qt.AlignmentFlag.AlignTop)
        self.heading.addWidget(self.period)
        self.heading.addWidget(button("&Report…", self._report))
        self.body.addWidget(self.problem)
        self.body.addWidget(self.strips)
        self.body.addLayout(flow(self.views, None, self.only_trouble, self.search, self.opener))
        self.body.addWidget(splitter({self._stack: 60, self._details_area: 40}), 1)
        self.body.addWidget(self.notes)

    @property
    def table(self) -> DataTable[Any]:
        return self.tables[self.views.chosen]

    def show_analysis(self, analysis: Analysis) -> None:
        self._ask(again=True)

    def reveal(self, focus: Focus) -> None:
        self._link = focus
        if self.review and not self._is_reading:
            self._follow(self.review)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(self._is_open)
        self._show_strips()

    def _ask(self, again: bool = False) -> None:
        """Read the chosen period, unless it is the one in view."""
        session = self.workspace.session
        try:
            dates = self.period.dates(self.workspace.analysis.catalog.now)
        except AdminError as error:
            self.problem.say_error(error)
            return
        self.problem.hide()
        if self.review and self.review.dates == dates and not (again or self._is_reading):
            return

        def job(work: Work) -> tuple[Review, str, str]:
            review = read_review(session, dates, work)
            return review, review_headline(review), limits_words(review)

        if self._is_long:  # Two copies of a huge history are never held.
            self.let_go()
        self._is_reading = True
        self.workspace.run(self, "Reading the history", job, self._show, self._fail, key="history")

    def let_go(self) -> bool:
        if self.review:
            self._clear("Reading the history…")
        return True

    def _clear(self, headline: str) -> None:
        self._keys = self._keys or [getattr(row, "key", None) for row in self.table.selected()] or None
        self.review = None
        self.notes.say("")
        self.headline.setText(headline)
        for table in self.tables.values():
            table.empty = ""
            table.set_rows(())
        self._show_strips()

    def _fail(self, error: AdminError) -> None:
        self._is_reading = False
        self._clear("This period has not been read.")
        self.problem.say_error(error, ("Try again", self._ask))

    def _show(self, found: tuple[Review, str, str]) -> None:
        is_first, self._is_reading = self.review is None, False
        self.review, headline, notes = found
        self.notes.say(notes)
        self._is_long = self.review.analysis.catalog is not self.workspace.analysis.catalog
        self.headline.setText(headline)
        self.period.show_dates(self.review.dates)
        for other in set(self.tables.values()) - {self.table}:
            other.set_rows(())
        if self._link:
            self._follow(self.review)
        else:
            self._fill(from_top=is_first)

    def _change_view(self) -> None:
        self._stack.setCurrentWidget(self.table)
        self._arrange(False)
        self._fill(from_top=True)

    def _fill(self, *_: object, from_top: bool = False) -> None:
        """List the rows of the chosen view. `from_top` selects the first, unless others are wanted."""
        self._pause.stop()
        if (review := self.review) is None:
            return
        table, text = self.table, self.search.text().strip()
        only_trouble = self.only_trouble.isChecked() and self.views.chosen in _FILTERED
        rows: Sequence[Any] = getattr(review, self.views.chosen)
        if only_trouble:
            rows = review.troubled if self.views.chosen == "nights" else [r for r in rows if r.is_trouble]

        def show(found: Sequence[Any]) -> None:
            if review is not self.review or table is not self.table or text != self.search.text().strip():
                return
            what = "trouble" if review.nights and (only_trouble or self.views.chosen == "causes") else "load"
            table.empty = (
                f'No {what} matches "{text}".' if text else f"No {what} is on record in this period."
            )
            with QSignalBlocker(table):  # The details are filled once.
                table.set_rows(found)
                if self._keys is not None:
                    table.reveal(self._keys)
                elif found and (from_top or text) and not table.current():
                    table.selectRow(0)
            self._keys = None
            self._show_strips()
            self._show_details()

        if not text:
            show(rows)
            return
        job = partial(matching, self.workspace.session, review, rows, table.rows.columns, text)
        self.workspace.run(self, "Searching", job, show, self.problem.say_error, key="search")

    def _show_strips(self) -> None:
        """Show the batches, or only those whose names are searched for."""
        text, batches = self.search.text().strip().casefold(), list(self.review.strips if self.review else ())
        named = [batch for batch in batches if text in batch.name.casefold()]
        most = max(self.height() // (_LINES_PER_STRIP * self.fontMetrics().height()), 2)
        self.strips.show_batches(self.review, named or batches, most)

    def _show_details(self) -> None:
        review, rows = self.review, self.table.selected()
        self.whole.setVisible(bool(rows))

        def show(told: Description) -> None:
            if review is self.review and rows == self.table.selected():
                self.details.show_part(review if told.title else None, told)
                self.strips.light(told.days)

        is_few = self.views.chosen in _FILTERED and 0 < len(rows) <= _FEW_ROWS
        is_quick = review and (is_few or len(review.nights) + len(review.whole.loads) < _FEW_LOADS)
        show(describe(review, rows) if review and is_quick else Description(Share()))
        if review and not is_quick:
            self.workspace.run(self, "Listing", lambda _: describe(review, rows), show, key="details")

    def _show_whole(self) -> None:
        self.table.clearSelection()
        self._open(True)

    def _open(self, is_open: bool) -> None:
        self._arrange(is_open)
        self.details.focus_rows() if is_open else self.table.setFocus()

    def _arrange(self, is_open: bool) -> None:
        """Put the details beside the list, or on a narrow page in its place once they are opened."""
        is_narrow = self.width() < _CHARACTERS_FOR_BOTH * self.fontMetrics().averageCharWidth()
        self._is_open, is_covered = is_open, is_narrow and is_open
        for part in (self._stack, self.strips, self.views, self.search):
            part.setVisible(not is_covered)
        self.only_trouble.setVisible(not is_covered and self.views.chosen in _FILTERED)
        self._details_area.setVisible(is_covered or not is_narrow)
        self.opener.setVisible(is_narrow and not is_covered)
        self.back.setVisible(is_covered)

    def _pick(self, batches: list[Package], first: date, last: date) -> None:
        """Select the nights of a bar, or only the troubled ones if it has any."""
        ids = {batch.id for batch in batches}
        nights = [
            night
            for night in (self.review.nights if self.review else ())
            if night.line.batch.id in ids and first <= night.line.cycle.start.date() <= last
        ]
        if nights:
            self._select("nights", [night for night in nights if night.is_trouble] or nights)
            self.table.setFocus()

    def _select(self, view: str, shares: Sequence[Share], search: str = "") -> None:
        self.search.setText(search)
        if not all(share.is_trouble for share in shares):
            self.only_trouble.setChecked(False)
        self.views.choose(view)
        self._keys = [share.key for share in shares] or None
        self._fill(from_top=True)

    def _follow(self, review: Review) -> None:
        """Show what the waiting link names, after widening the period if that is needed."""
        focus, analysis = self._link or Focus(), review.analysis
        run = analysis.catalog.by_id.get(focus.execution_id) if focus.execution_id else None
        time = focus.night or _time_of(analysis, run)
        if self._widen_for(review, focus, time):
            return
        self._link = None
        view, shares, name = _linked(review, focus, run, time)
        if name and all(night.line.batch.name != name for night in review.troubled):
            self.only_trouble.setChecked(False)
        self._select(view, shares, name)
        self.details.reveal(focus)
        self._open(bool(time) or focus.topic == "package")

    def _widen_for(self, review: Review, focus: Focus, time: datetime | None) -> bool:
        """Choose a period that holds what a link names. Return whether it has to be read."""
        catalog, dated = review.analysis.catalog, review.analysis.preferences.backfill.dated_loads
        day = dated.get(focus.package_id or 0) if focus.topic == "package" else time.date() if time else None
        is_unread = bool(focus.execution_id and focus.execution_id not in catalog.by_id)
        is_outside = not review.has_day(day) if day else is_unread
        return is_outside and self.period.reach(day, catalog.now.date()) and self._is_reading

    def _report(self) -> None:
        save_service_report(self.workspace, self, self.review.dates if self.review else None)


def _time_of(analysis: Analysis, run: Execution | None) -> datetime | None:
    """Return when a run's cycle was due, or else when it started."""
    return (analysis.ledger.cycle_of(run) or run).start if run else None


def _linked(
    review: Review, focus: Focus, run: Execution | None, time: datetime | None
) -> tuple[str, Sequence[Share], str]:
    """Return the view, the rows and the search that show what a link names."""
    catalog, ledger = review.analysis.catalog, review.analysis.ledger
    place = ledger.place_of(run) if run else None
    batch = place[0] if place else ledger.batch_of(focus.package_id) if focus.package_id else None
    if focus.topic == "causes":
        return "causes", [each for each in review.causes if run and catalog.top_run(run) in each.runs], ""
    if time and focus.topic != "package" and (night := review.night_at(batch, time)):
        return "nights", [night], ""
    if own := [each for each in review.packages if each.package.id == focus.package_id]:
        return "packages", own, ""
    return "nights", [], batch.package.name if batch else ""
