"""What reported success without loading?"""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.history.skips import Skip, SkipKind
from catalog_admin.domain.history.words import skips_summary
from catalog_admin.domain.runs.flagged import Outcome
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.menus import give_common_menu
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Grouping
from catalog_admin.gui.widgets.text import Label, caption
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.skips import SKIP_COLUMNS, SkipRow
from catalog_admin.work import Work

_PERIODS = {7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days", None: "Whole history"}
_FILTERS: dict[str, tuple[str, Callable[[Skip], bool]]] = {
    "all": ("All", lambda skip: True),
    "silent": ("Silent skips", lambda skip: skip.silent),
    "unknown": ("Possible skips", lambda skip: skip.possible),
    "restart": ("Restart skips", lambda skip: skip.kind == SkipKind.RESTART),
    "expired": ("Logged expiries", lambda skip: skip.start.outcome == Outcome.EXPIRED),
    "ran": ("Ran anyway", lambda skip: skip.start.outcome == Outcome.RAN),
}


@dataclass(frozen=True)
class _Listing:
    """A period's rows. A long history has tens of thousands, so a worker puts them in order."""

    summary: str = "This period has not been read."
    rows: Mapping[str, Sequence[SkipRow]] = field(default_factory=lambda: dict.fromkeys(_FILTERS, ()))
    group_names: Mapping[int, str] = field(default_factory=dict)  # by execution ID


class SkipsPage(Page):
    key = "skips"
    help_topic = "missing-data#why-it-skipped"
    title = "Skips"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._listing = _Listing()
        self._wanted_id: int | None = None  # a link that waits for the rows
        self.problem = Notice()
        self.table = DataTable[SkipRow]("Skips", SKIP_COLUMNS, lambda line: line.run.id)
        self.filters = Chips("Outcome", {key: title for key, (title, _) in _FILTERS.items()})
        self.period = QComboBox()
        for days, title in _PERIODS.items():
            self.period.addItem(title, days)
        self._choose_period(90)
        self.restart_window = QDoubleSpinBox(suffix=" h", decimals=1, minimum=0.1, maximum=8760)
        self.restart_window.setKeyboardTracking(False)
        self.restart_window.setValue(workspace.analysis.preferences.restart_window_hours)
        self.restart_window.setToolTip(
            "Where no schedule is known, a skip is silent if the last real load is older than this."
        )
        self.missing = Label(role="note")
        self.story = Notice()
        self.body.addLayout(
            flow(
                *(self.table.search_box(), None),
                *(caption("&Period", self.period), self.period),
                *(caption("&Restart window", self.restart_window), self.restart_window),
            )
        )
        self.body.addWidget(self.filters)
        self.body.addWidget(self.problem)
        self.body.addWidget(self.table, 1)
        self.body.addWidget(self.story)
        self.body.addWidget(self.missing)
        self.filters.changed.connect(self._fill)
        self.period.currentIndexChanged.connect(self._ask)
        self.restart_window.valueChanged.connect(
            lambda hours: workspace.change_preferences(partial(replace, restart_window_hours=hours))
        )
        self.table.chosen.connect(self._tell_story)
        self.table.opened.connect(self._explain)
        give_common_menu(self.table, workspace, lambda line: Focus(line.package.id, line.run.id))

    def show_analysis(self, analysis: Analysis) -> None:
        self.missing.say(_missing_evidence(analysis.catalog))
        self._ask()

    def reveal(self, focus: Focus) -> None:
        self.filters.choose(focus.topic if focus.topic in _FILTERS else "all")
        self._wanted_id = focus.execution_id
        self._ask()

    def _choose_period(self, days: int | None) -> None:
        self.period.setCurrentIndex(list(_PERIODS).index(days))

    def _ask(self) -> None:
        session, days = self.workspace.session, self.period.currentData()

        def job(work: Work) -> _Listing:
            return _listing(session.over(days, work), days)

        self.workspace.run(self, "Finding the skips", job, partial(self._show, days), self._fail, key="skips")

    def _fail(self, error: AdminError) -> None:
        self._listing = _Listing()
        self.problem.say_error(error, ("Try again", self._ask))
        self._fill()
        self.table.empty = ""

    def _show(self, days: float | None, listing: _Listing) -> None:
        self._listing = listing
        self.problem.hide()
        self.table.empty = "None in this period." + (" Try a longer one." if days else "")
        self._fill()
        if self._wanted_id is None:
            return
        if days and self._wanted_id not in listing.group_names:
            self._choose_period(None)
        else:
            self.table.reveal([self._wanted_id])
            self._wanted_id = None

    def _fill(self) -> None:
        listing = self._listing
        self.headline.setText(listing.summary)
        self.filters.set_counts({key: len(rows) for key, rows in listing.rows.items()})
        grouping = Grouping[SkipRow](
            lambda line: listing.group_names[line.run.id], lambda members: count(len(members), "start")
        )
        self.table.set_rows(listing.rows[self.filters.chosen], grouping)

    def _tell_story(self) -> None:
        if (line := self.table.current()) is None:
            self.story.hide()
            return
        title = f"{line.skip.kind}: {line.package.name}, run {line.run.id}"
        text = f"It had a skip flag from {line.flag_from}. {line.skip.reason}. {line.evidence}."
        self.story.say(text, line.tone, title, action=("Explain", lambda: self._explain(line)))

    def _explain(self, line: SkipRow) -> None:
        show_explanation(self.workspace, self, line.run.id)


def _listing(analysis: Analysis, days: float | None) -> _Listing:
    skips = analysis.history.recent_skips(days)
    skips.sort(key=lambda skip: (not skip.silent, -skip.start.run.id))
    rows = [SkipRow(analysis.catalog, skip) for skip in skips]
    return _Listing(
        skips_summary(skips, days),
        {key: [line for line in rows if test(line.skip)] for key, (_, test) in _FILTERS.items()},
        {line.run.id: sys.intern(_group_name(line)) for line in rows},
    )


def _group_name(line: SkipRow) -> str:
    top = line.catalog.top_run(line.run)
    when = f" of {moment(top.start)}" if top.start else ""
    return f"{line.skip.kind}:  {line.catalog.packages[top.package_id].name}, run {top.id}{when}"


def _missing_evidence(catalog: Catalog) -> str:
    notes = {
        Feature.ACTIVITY: "There is no ExecutionActivity table, so no expiry is on record.",
        Feature.ROW_COUNTS: "There is no RowCount table, so outcomes rest on durations alone.",
    }
    return " ".join(note for feature, note in notes.items() if feature not in catalog.features)
