"""What will each package do next?"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from operator import attrgetter

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QMenu, QSplitter

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.settings import expiry_words
from catalog_admin.domain.forecast.now import START_WORDS, URGENCY, PackageStatus, statuses
from catalog_admin.domain.forecast.outlook import Outlook
from catalog_admin.domain.forecast.words import summary
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.volumes.marks import MarkState, MarkStatus
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.domain.volumes.words import marks_words, volumes_words
from catalog_admin.domain.wording import count, moment
from catalog_admin.gui.dialogs.row_menu import add_common_actions
from catalog_admin.gui.pages.packages.details import PackageDetails
from catalog_admin.gui.pages.packages.later import LaterStart
from catalog_admin.gui.pages.packages.marks import MarksView
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.chips import Chips, chip
from catalog_admin.gui.widgets.dates import time_in
from catalog_admin.gui.widgets.deferred import Deferred
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Grouping
from catalog_admin.gui.widgets.text import Label, caption, holder, menu_button, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.packages import PACKAGE_COLUMNS, PackageRow, unused_titles
from catalog_admin.service.volumes import VOLUME_DAYS, thin_loads

_FILTERS: dict[str, tuple[str, Callable[[PackageStatus], bool]]] = {
    "all": ("All", lambda status: True),
    "flagged": ("Flagged", lambda status: status.flag is not None),
    "failed": ("Failed", lambda status: status.failed),
    "running": ("Running or stuck", lambda status: status.unfinished is not None),
    "disabled": ("Disabled", lambda status: not status.package.enabled),
}
_LIST_LINES, _DETAILS_LINES = 9, 17  # at the least. In a smaller window they scroll.
_LET_GO_MS = 300


@dataclass(frozen=True)
class _Forecast:
    headline: str
    outlook: Outlook | None
    lines: dict[str, list[PackageRow]]  # by filter, the most urgent first
    unused: set[str]  # the titles of columns with nothing to show
    due: frozenset[int] = frozenset()  # the packages that the latest cycle of their batch owed


def _forecast(analysis: Analysis, later: tuple[datetime, int] | None) -> _Forecast:
    found, ahead, prefix = analysis.statuses, analysis.outlook, ""
    if later:
        found = statuses(analysis.history, *later)
        ahead = analysis.outlook_under(later[1])
        prefix = f"If started at {moment(later[0])}, and {expiry_words(later[1])}: "
    lines = [PackageRow(analysis, status, ahead.packages.get(status.package.id)) for status in found]
    lines.sort(key=lambda line: (URGENCY[line.status.next_start], line.status.package.name.casefold()))
    return _Forecast(
        prefix + summary(analysis.catalog, found, None if later else ahead, brief=True),
        ahead,
        {key: [line for line in lines if test(line.status)] for key, (_, test) in _FILTERS.items()},
        unused_titles(lines),
        frozenset(filter(analysis.ledger.is_due, analysis.catalog.packages)),
    )


def _project(line: PackageRow) -> str:
    return line.status.package.project or "In no project"


def _describe(members: list[PackageRow], size: str) -> str:
    starts = Counter(
        line.expected.then if line.expected else line.start for line in members if not line.status.running
    )
    notable = [start for start in (StartAction.SKIP, StartAction.ABORT, StartAction.RETRY) if starts[start]]
    said = [f"{starts[start]:,} {START_WORDS[start].lower()}" for start in notable]
    return "   ·   ".join([size, *said])


def _size_words(members: list[PackageRow], due_ids: frozenset[int]) -> str:
    """Return "78 packages due, 2 not due, 1 batch". The first is what Today and History count a night by."""
    batches = sum(line.package_id in line.analysis.catalog.batch_ids for line in members)
    due = sum(line.package_id in due_ids for line in members)
    others = len(members) - due - batches
    parts = {
        f"{count(due, 'package')} due": due,
        f"{f'{others:,}' if due else count(others, 'package')} not due": others,
        count(batches, "batch", "batches"): batches,
    }
    return ", ".join(words for words, number in parts.items() if number)


def _describe_batch(members: list[PackageRow], size: str) -> str:
    if (batch := members[0].status.batch) is None:
        return _describe(members, size)
    return f"{_describe(members, size)}   ·   {members[0].analysis.schedules.of(batch.id).words}"


class PackagesPage(Page):
    key = "packages"
    help_topic = "failed-batch#what-each-package-will-do"
    title = "Packages"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._forecast = _Forecast("", None, {key: [] for key in _FILTERS}, set())
        self._thin: dict[int, list[Volume]] | None = None  # by package, once judged
        self._mark_statuses: Sequence[MarkStatus] = ()
        self._focus: Focus | None = None  # a link that waits for the rows
        self.table = DataTable[PackageRow]("Packages", PACKAGE_COLUMNS, attrgetter("package_id"))
        self.table.rows.search_text = attrgetter("search_text")
        titles = {key: title for key, (title, _) in _FILTERS.items()}
        self.filters = Chips("Quick filters", titles | {"volumes": "Thin loads", "marks": "Marks"})
        self.group = QComboBox()
        by_batch = Grouping(attrgetter("batch_name"), lambda rows: _describe_batch(rows, self._size_of(rows)))
        self.group.addItem("Batch", by_batch)
        self.group.addItem("Project", Grouping(_project, lambda rows: _describe(rows, self._size_of(rows))))
        self.group.addItem("Nothing", None)
        self.later = LaterStart(workspace.analysis.catalog.now)
        self.later_button = chip("Start &later…")
        self.actions_button = menu_button("&Actions", self._fill_actions)
        self.caveat = Label(role="note")
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.table.setMinimumHeight(_LIST_LINES * self.fontMetrics().height())
        self._splitter.addWidget(self.table)
        self._list = scrolling(self._splitter)
        self._marks = Deferred(partial(MarksView, workspace, of_all=True))
        self._marks.setMinimumHeight(2 * _LIST_LINES * self.fontMetrics().height())
        self._marks_area = scrolling(self._marks)
        self._marks_area.hide()
        search, grouping = self.table.search_box("Search packages"), caption("&Group by", self.group)
        tools = row(search, None, grouping, self.group, self.later_button, self.actions_button)
        self._list_controls = holder(tools)
        self.filters.line.addWidget(self._list_controls)
        self.body.addWidget(self.filters)
        self.body.addWidget(self.later)
        self.body.addWidget(self._list, 1)
        self.body.addWidget(self._marks_area, 1)
        self.body.addWidget(self.caveat)
        self.filters.changed.connect(self._switch_filter)
        self.group.currentIndexChanged.connect(self._fill)
        self.later_button.toggled.connect(self._toggle_later)
        self.later.changed.connect(self._work_out)
        self.table.chosen.connect(self._show_details)
        self.table.opened.connect(lambda: self.details.explain())
        self.table.menu_wanted.connect(self._add_actions)

    @cached_property
    def details(self) -> PackageDetails:
        """Built on the first choice of a package, so that the list comes sooner."""
        details = PackageDetails(self.workspace)
        details.setMinimumHeight(_DETAILS_LINES * self.fontMetrics().height())
        self._splitter.addWidget(details)
        self._splitter.setSizes([4800, 5200])
        details.hide()
        return details

    @property
    def marks(self) -> MarksView:
        return self._marks.content()

    def show_analysis(self, analysis: Analysis) -> None:
        self.caveat.say(
            " ".join([analysis.catalog.settings.expiry_sentence, *analysis.contradictions.values()])
        )
        self._work_out()
        self.workspace.run(
            self,
            "Judging the volumes",
            lambda _: (thin_loads(analysis), analysis.marks),
            self._count_volumes,
            key="thin",
            after_others=True,
        )

    def reveal(self, focus: Focus) -> None:
        self._focus = focus
        self.later_button.setChecked(False)
        self._work_out()

    def _toggle_later(self, on: bool) -> None:
        self.later.reset(self.workspace.analysis.catalog)
        self.later.setVisible(on)
        self._work_out()

    def _work_out(self) -> None:
        analysis = self.workspace.analysis
        later = (
            (time_in(self.later.time), self.later.expiry.value()) if self.later_button.isChecked() else None
        )
        self.workspace.run(
            self,
            "Working out the forecast",
            lambda _: _forecast(analysis, later),
            self._show,
            key="forecast",
        )

    def _show(self, forecast: _Forecast) -> None:
        # Freeing a large catalog takes as long as showing the next, so the last one goes a little later.
        QTimer.singleShot(_LET_GO_MS, self, [self._forecast].clear)
        self._forecast = forecast
        self.filters.set_counts({key: len(lines) for key, lines in forecast.lines.items()})
        self.table.leave_out(forecast.unused)
        self._fill()
        self._follow()

    def _follow(self) -> None:
        """Show a link's package, with the tab that it asks for, or else the list that it asks for."""
        focus = self._focus
        if focus is None or not self._forecast.headline or (focus.topic == "volumes" and self._thin is None):
            return
        self._focus, id = None, focus.package_id
        is_thin = focus.topic == "volumes" and id in (self._thin or ())
        is_listed = is_thin or focus.topic in (self.filters.buttons if id is None else _FILTERS)
        self.filters.choose(focus.topic if is_listed else "all")
        if id is not None:
            self.table.reveal([id])
        if id is not None and self.table.current():
            self.details.reveal(focus.topic, focus.execution_id)
            if focus.topic in ("volumes", "marks"):  # In a low window, the details lie below the edge.
                QTimer.singleShot(0, self, partial(self._list.ensureWidgetVisible, self.details, 0, 0))

    def _count_volumes(self, found: tuple[dict[int, list[Volume]], Sequence[MarkStatus]]) -> None:
        self._thin, marks = found
        self._mark_statuses = marks
        loads = sum(map(len, self._thin.values()))
        self.filters.set_counts({"volumes": loads, "marks": len(marks)})
        if loads > len(self._thin):
            within = count(len(self._thin), "package")
            self.filters.buttons["volumes"].setText(f"Thin loads  {loads:,} in {within}")
        if stuck := sum(mark.state != MarkState.NO_FAULT for mark in marks):
            self.filters.buttons["marks"].setText(f"Marks  {len(marks):,} ({stuck:,} stuck)")
        if self.filters.chosen not in _FILTERS:
            self._fill()
        self._follow()

    def _fill(self) -> None:
        chosen, analysis = self.filters.chosen, self.workspace.analysis
        self._marks_area.setVisible(chosen == "marks")
        for part in (self._list, self._list_controls):
            part.setVisible(chosen != "marks")
        self.later.setVisible(chosen != "marks" and self.later_button.isChecked())
        if chosen in _FILTERS:
            self.headline.setText(self._forecast.headline)
            self._list_packages(self._forecast.lines[chosen])
        elif self._thin is None:
            self.headline.setText("Judging the volumes…")
            self._list_packages([])
        elif chosen == "marks":
            self.headline.setText(marks_words(analysis.catalog, self._mark_statuses))
            self.marks.read()
        else:
            self.headline.setText(volumes_words(analysis.catalog, self._thin, VOLUME_DAYS))
            self._list_packages(
                [line for line in self._forecast.lines["all"] if line.package_id in self._thin]
            )

    def _size_of(self, members: list[PackageRow]) -> str:
        """A filter or a search lists only part of a group, which says nothing of how many are due."""
        is_part = self.filters.chosen != "all" or self.table.rows.search
        return f"{len(members):,} shown" if is_part else _size_words(members, self._forecast.due)

    def _list_packages(self, lines: list[PackageRow]) -> None:
        self.table.empty = "No package matches this filter." if self._forecast.lines["all"] else ""
        self.table.set_rows(lines, self.group.currentData())

    def _switch_filter(self, key: str) -> None:
        self._fill()
        if key == "volumes" and (lines := self.table.rows.matching):
            self.table.reveal([(self.table.current() or lines[0]).package_id])
            self.details.reveal(key, None)

    def _show_details(self) -> None:
        line = self.table.current()
        if line is None and self._splitter.count() == 1:
            return
        opening = line is not None and self.details.isHidden()
        self.details.setVisible(line is not None)
        if line:
            ahead = self._forecast.outlook
            deadline = ahead and ahead.deadline_of(line.status.package.id)
            when = "If started then" if self.later_button.isChecked() else "If started now"
            self.details.show_line(line, when, deadline.words if deadline else "")
        if opening:
            self._splitter.refresh()
            self.table.scrollTo(self.table.currentIndex())

    def _fill_actions(self, menu: QMenu) -> None:
        self._add_actions(menu)
        if menu.isEmpty():
            menu.addAction("Select packages first").setEnabled(False)

    def _add_actions(self, menu: QMenu) -> None:
        ids = [line.status.package.id for line in self.table.selected()]
        run = self.details.run if len(ids) == 1 else None
        days = self.details.volumes.days_to_reload() if run and self.details.volumes.isVisible() else ()
        add_common_actions(menu, self.workspace, self, ids, run.id if run else None, days=days)
