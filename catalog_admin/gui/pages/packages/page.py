"""What will each package do next?"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QMenu, QPushButton, QSplitter

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.settings import expiry_words
from catalog_admin.domain.forecast.now import START_WORDS, URGENCY, PackageStatus, statuses
from catalog_admin.domain.forecast.outlook import Outlook
from catalog_admin.domain.forecast.words import summary
from catalog_admin.domain.start import Start
from catalog_admin.domain.wording import count, moment
from catalog_admin.gui.menus import add_common_actions
from catalog_admin.gui.pages.packages.details import PackageDetails
from catalog_admin.gui.pages.packages.what_if import WhatIf
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.chips import Chips, chip
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Grouping
from catalog_admin.gui.widgets.text import Label, caption
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.packages import PACKAGE_COLUMNS, PackageRow, unused_titles
from catalog_admin.service.columns.tones import Tone

_FILTERS: dict[str, tuple[str, Callable[[PackageStatus], bool]]] = {
    "all": ("All", lambda status: True),
    "flagged": ("Flagged", lambda status: status.flag is not None),
    "failed": ("Failed", lambda status: status.failed),
    "running": ("Running or stuck", lambda status: status.unfinished is not None),
    "disabled": ("Disabled", lambda status: not status.package.enabled),
}
_DEADLINES_SHOWN = 2
_LEAST_LINES = 11  # for the list, and for the details. In a smaller window they scroll.
_LET_GO_MS = 300


@dataclass(frozen=True)
class _Forecast:
    headline: str
    outlook: Outlook | None
    lines: dict[str, list[PackageRow]]  # by filter, the most urgent first
    unused: set[str]  # the titles of columns with nothing to show


def _forecast(analysis: Analysis, what_if: tuple[datetime, int] | None) -> _Forecast:
    found, ahead, prefix = analysis.statuses, analysis.outlook, ""
    if what_if:
        found = statuses(analysis.history, *what_if)
        ahead = analysis.outlook_under(what_if[1])
        prefix = f"Suppose it is {moment(what_if[0])} and {expiry_words(what_if[1])}. "
    lines = [PackageRow(analysis, status, ahead.packages.get(status.package.id)) for status in found]
    lines.sort(key=lambda line: (URGENCY[line.status.next_start], line.status.package.name.casefold()))
    return _Forecast(
        prefix + summary(analysis.catalog, found, None if what_if else ahead),
        ahead,
        {key: [line for line in lines if test(line.status)] for key, (_, test) in _FILTERS.items()},
        unused_titles(lines),
    )


def _project(line: PackageRow) -> str:
    return line.status.package.project or "In no project"


def _describe(members: list[PackageRow]) -> str:
    starts = Counter(
        line.expected.then if line.expected else line.start for line in members if not line.status.running
    )
    notable = [start for start in (Start.SKIP, Start.ABORT, Start.RETRY) if starts[start]]
    said = [f"{starts[start]:,} {START_WORDS[start].lower()}" for start in notable]
    return "   ·   ".join([count(len(members), "package"), *said])


def _describe_batch(members: list[PackageRow]) -> str:
    if (batch := members[0].status.batch) is None:
        return _describe(members)
    return f"{_describe(members)}   ·   {members[0].analysis.schedules.of(batch.id).words}"


class PackagesPage(Page):
    key = "packages"
    help_topic = "failed-batch#what-each-package-will-do"
    title = "Packages"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._forecast = _Forecast("", None, {key: [] for key in _FILTERS}, set())
        self._focus: Focus | None = None  # a link that waits for the rows
        self.deadlines = Notice()
        self.table = DataTable[PackageRow]("Packages", PACKAGE_COLUMNS, attrgetter("package_id"))
        self.table.rows.search_text = attrgetter("search_text")
        self.filters = Chips("Quick filters", {key: title for key, (title, _) in _FILTERS.items()})
        self.group = QComboBox()
        self.group.addItem("Batch", Grouping(attrgetter("batch_name"), _describe_batch))
        self.group.addItem("Project", Grouping(_project, _describe))
        self.group.addItem("Nothing", None)
        self.what_if = WhatIf()
        self.what_if_button = chip("&What if…")
        self.actions_button = QPushButton("&Actions")
        self.actions_button.setMenu(QMenu(self.actions_button))
        self.caveat = Label(role="note")
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.table.setMinimumHeight(_LEAST_LINES * self.fontMetrics().height())
        self._splitter.addWidget(self.table)
        search = self.table.search_box("Search packages")
        grouping = caption("&Group by", self.group), self.group
        self.body.addWidget(self.deadlines)
        self.body.addLayout(
            flow(search, self.filters, None, *grouping, self.what_if_button, self.actions_button)
        )
        self.body.addWidget(self.what_if)
        self.body.addWidget(scrolling(self._splitter), 1)
        self.body.addWidget(self.caveat)
        self.filters.changed.connect(self._fill)
        self.group.currentIndexChanged.connect(self._fill)
        self.what_if_button.toggled.connect(self._toggle_what_if)
        self.what_if.changed.connect(self._work_out)
        self.table.chosen.connect(self._show_details)
        self.table.opened.connect(lambda: self.details.explain())
        self.table.menu_wanted.connect(self._add_actions)
        self.actions_button.menu().aboutToShow.connect(self._fill_actions)

    @cached_property
    def details(self) -> PackageDetails:
        """Built on the first choice of a package, so that the list comes sooner."""
        details = PackageDetails(self.workspace)
        details.setMinimumHeight(_LEAST_LINES * self.fontMetrics().height())
        self._splitter.addWidget(details)
        self._splitter.setSizes([320, 220])
        details.hide()
        return details

    def show_analysis(self, analysis: Analysis) -> None:
        self.caveat.say(
            " ".join([analysis.catalog.settings.expiry_sentence, *analysis.contradictions.values()])
        )
        self._work_out()

    def reveal(self, focus: Focus) -> None:
        self._focus = focus
        self.what_if_button.setChecked(False)
        self._work_out()

    def _toggle_what_if(self, on: bool) -> None:
        self.what_if.reset(self.workspace.analysis.catalog)
        self.what_if.setVisible(on)
        self._work_out()

    def _work_out(self) -> None:
        analysis = self.workspace.analysis
        what_if = (self.what_if.at, self.what_if.expiry.value()) if self.what_if_button.isChecked() else None
        self.workspace.run(
            self,
            "Working out the forecast",
            lambda _: _forecast(analysis, what_if),
            self._show,
            key="forecast",
        )

    def _show(self, forecast: _Forecast) -> None:
        # Freeing a large catalog takes as long as showing the next, so the last one goes a little later.
        QTimer.singleShot(_LET_GO_MS, self, [self._forecast].clear)
        self._forecast = forecast
        self.headline.setText(forecast.headline)
        self.filters.set_counts({key: len(lines) for key, lines in forecast.lines.items()})
        self._show_deadlines(forecast.outlook)
        focus, self._focus = self._focus, None
        if focus:
            self.filters.choose(focus.topic if focus.topic in _FILTERS else "all")
        self.table.leave_out(forecast.unused)
        self._fill()
        if focus and focus.package_id is not None:
            self.table.reveal([focus.package_id])
            if focus.execution_id is not None:
                self.details.runs.reveal([focus.execution_id])

    def _show_deadlines(self, ahead: Outlook | None) -> None:
        pressing = [d for d in ahead.deadlines if d.next_start or d.rerun_by] if ahead else []
        pressing.sort(key=lambda deadline: (not deadline.silent_ids, deadline.rerun_by or datetime.max))
        said = [deadline.words for deadline in pressing[:_DEADLINES_SHOWN]]
        if len(pressing) > _DEADLINES_SHOWN:
            said.append(f"{count(len(pressing) - _DEADLINES_SHOWN, 'more failed run')} left flags too.")
        warning, silent = (ahead.warning, bool(ahead.silent_ids)) if ahead else ("", False)
        action = ("Choose an expiry", lambda: self.workspace.go("expiry")) if silent else None
        self.deadlines.say(" ".join(said) or warning, Tone.BAD if silent else Tone.INFO, action=action)

    def _fill(self) -> None:
        self.table.empty = "No package matches this filter." if self._forecast.lines["all"] else ""
        self.table.set_rows(self._forecast.lines[self.filters.chosen], self.group.currentData())

    def _show_details(self) -> None:
        line = self.table.current()
        if line is None and self._splitter.count() == 1:
            return
        opening = line is not None and self.details.isHidden()
        self.details.setVisible(line is not None)
        if line:
            ahead = self._forecast.outlook
            deadline = ahead and ahead.deadline_of(line.status.package.id)
            self.details.show_line(line, deadline.words if deadline else "")
        if opening:
            self._splitter.refresh()
            self.table.scrollTo(self.table.currentIndex())

    def _fill_actions(self) -> None:
        menu = self.actions_button.menu()
        menu.clear()
        self._add_actions(menu)
        if menu.isEmpty():
            menu.addAction("Select packages first").setEnabled(False)

    def _add_actions(self, menu: QMenu) -> None:
        ids = [line.status.package.id for line in self.table.selected()]
        run = self.details.runs.current() if len(ids) == 1 else None
        add_common_actions(menu, self.workspace, self, ids, run.id if run else None)
