"""What reported success without loading?"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.history.flagged import Outcome
from catalog_admin.domain.history.skips import Skip, SkipKind
from catalog_admin.domain.history.words import skips_summary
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


class SkipsPage(Page):
    key = "skips"
    title = "Skips"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._catalog = workspace.analysis.catalog  # the one that the rows are from
        self._skips: Sequence[Skip] = ()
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

        def job(work: Work) -> tuple[Catalog, list[Skip]]:
            analysis = session.over(days, work)
            return analysis.catalog, analysis.history.recent_skips(days)

        self.workspace.run(
            self, "Finding the skips", job, lambda found: self._show(days, *found), self._fail, key="skips"
        )

    def _fail(self, error: AdminError) -> None:
        self.headline.setText("This period has not been read.")
        self.problem.say_error(error, ("Try again", self._ask))
        self._skips = ()
        self._fill()
        self.table.empty = ""

    def _show(self, days: float | None, catalog: Catalog, skips: Sequence[Skip]) -> None:
        self._catalog, self._skips = catalog, skips
        self.problem.hide()
        self.headline.setText(skips_summary(skips, days))
        self.table.empty = "None in this period." + (" Try a longer one." if days else "")
        self._fill()
        if self._wanted_id is None:
            return
        if days and all(skip.start.run.id != self._wanted_id for skip in skips):
            self._choose_period(None)
        else:
            self.table.reveal([self._wanted_id])
            self._wanted_id = None

    def _fill(self) -> None:
        skips = self._skips
        self.filters.set_counts({key: sum(map(test, skips)) for key, (_, test) in _FILTERS.items()})
        shown = list(filter(_FILTERS[self.filters.chosen][1], skips))
        shown.sort(key=lambda skip: (not skip.silent, -skip.start.run.id))
        rows = [SkipRow(self._catalog, skip) for skip in shown]
        self.table.set_rows(rows, Grouping(_group, lambda members: count(len(members), "start")))

    def _tell_story(self) -> None:
        if (line := self.table.current()) is None:
            self.story.hide()
            return
        title = f"{line.skip.kind}: {line.package.name}, run {line.run.id}"
        text = f"It had a skip flag from {line.flag_from}. {line.skip.reason}. {line.evidence}."
        self.story.say(text, line.tone, title, action=("Explain", lambda: self._explain(line)))

    def _explain(self, line: SkipRow) -> None:
        show_explanation(self.workspace, self, line.run.id)


def _group(line: SkipRow) -> str:
    top = line.catalog.top_run(line.run)
    when = f" of {moment(top.start)}" if top.start else ""
    return f"{line.skip.kind}:  {line.catalog.packages[top.package_id].name}, run {top.id}{when}"


def _missing_evidence(catalog: Catalog) -> str:
    notes = {
        Feature.ACTIVITY: "There is no ExecutionActivity table, so no expiry is on record.",
        Feature.ROW_COUNTS: "There is no RowCount table, so outcomes rest on durations alone.",
    }
    return " ".join(note for feature, note in notes.items() if feature not in catalog.features)
