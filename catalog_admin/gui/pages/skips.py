"""What reported success without loading?"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QMenu

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.flags import flag_source, flag_source_words
from catalog_admin.domain.catalog.rows import Feature, Package
from catalog_admin.domain.history.flagged import Outcome
from catalog_admin.domain.history.result import Result
from catalog_admin.domain.history.skips import Skip, SkipKind
from catalog_admin.domain.history.words import skips_summary
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.timeline.marks import LOOKS
from catalog_admin.gui.theme import Tone
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Column, Grouping, hours_column, number_column, time_column
from catalog_admin.gui.widgets.text import Label, caption, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.work import Work

_PERIODS = {"Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90, "Whole history": None}
_FILTERS: dict[str, tuple[str, Callable[[Skip], bool]]] = {
    "all": ("All", lambda skip: True),
    "silent": ("Silent skips", lambda skip: skip.silent),
    "restart": ("Restart skips", lambda skip: skip.kind == SkipKind.RESTART),
    "expired": ("Logged expiries", lambda skip: skip.start.outcome == Outcome.EXPIRED),
    "ran": ("Ran anyway", lambda skip: skip.start.outcome == Outcome.RAN),
}
_TONES = {
    SkipKind.SILENT: LOOKS[Result.SILENT].tone,
    SkipKind.RESTART: LOOKS[Result.SKIPPED].tone,
    SkipKind.STUCK: LOOKS[Result.STUCK].tone,
    SkipKind.EXPIRED: Tone.GOOD,
    SkipKind.RAN: Tone.INFO,
}


def _tone(skip: Skip) -> Tone:
    return _TONES[skip.kind]


class SkipsPage(Page):
    key = "skips"
    title = "Skips"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._catalog = workspace.reading.catalog  # the one that the rows are from
        self._skips: Sequence[Skip] = ()
        self._wanted_id: int | None = None  # a link that waits for the rows
        self.problem = Notice()
        self.table = DataTable[Skip]("Skips", self._columns(), lambda skip: skip.start.run.id)
        self.filters = Chips("Outcome", {key: title for key, (title, _) in _FILTERS.items()})
        self.period = QComboBox()
        self.period.addItems(list(_PERIODS))
        self.period.setCurrentText("Last 90 days")
        self.restart_window = QDoubleSpinBox(suffix=" h", decimals=1, minimum=0.1, maximum=8760)
        self.restart_window.setKeyboardTracking(False)
        self.restart_window.setValue(workspace.reading.preferences.restart_window_hours)
        self.restart_window.setToolTip(
            "Where no schedule is known, a skip is silent if the last real load is older than this."
        )
        self.missing = Label(role="note")
        self.story = Notice()
        self.body.addLayout(
            row(
                *(self.table.search_box(), self.filters, None),
                *(caption("&Period", self.period), self.period),
                *(caption("&Restart window", self.restart_window), self.restart_window),
            )
        )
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
        self.table.menu_wanted.connect(self._add_to_menu)

    def show_reading(self, reading: Analysis) -> None:
        self.missing.say(_missing_evidence(reading.catalog))
        self._ask()

    def reveal(self, focus: Focus) -> None:
        self.filters.choose(focus.topic if focus.topic in _FILTERS else "all")
        self._wanted_id = focus.execution_id
        self._ask()

    def _package(self, skip: Skip) -> Package:
        return self._catalog.packages[skip.start.run.package_id]

    def _columns(self) -> list[Column[Skip]]:
        return [
            Column("Package", lambda skip: self._package(skip).name),
            Column("Project", lambda skip: self._package(skip).project, hidden=True),
            Column("Outcome", lambda skip: skip.kind, tone=_tone, tip=lambda skip: skip.reason),
            time_column("Started", lambda skip: skip.start.run.start),
            number_column("Run", lambda skip: skip.start.run.id),
            hours_column("Flag age", lambda skip: skip.start.flag_age_hours),
            hours_column("Since real load", lambda skip: skip.hours_since_load, missing="none"),
            Column(
                "Flag from",
                lambda skip: f"run {flag_source(self._catalog, skip.start.flag).id}",
                full=lambda skip: flag_source_words(self._catalog, skip.start.flag),
            ),
            Column("Reason", lambda skip: skip.reason, hidden=True),
            Column("Evidence", self._evidence),
        ]

    def _evidence(self, skip: Skip) -> str:
        logged = self._catalog.expiries.get(skip.start.run.id)
        return f"Recorded: {logged.text}" if logged else skip.start.evidence_words

    def _ask(self) -> None:
        session, days = self.workspace.session, _PERIODS[self.period.currentText()]

        def job(work: Work) -> tuple[Catalog, list[Skip]]:
            analysis = session.over(days, work)
            return analysis.catalog, analysis.history.recent_skips(days)

        self.workspace.run(self, "Finding the skips", job, lambda found: self._show(days, *found), self._fail)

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
            self.period.setCurrentText("Whole history")
        else:
            self.table.reveal([self._wanted_id])
            self._wanted_id = None

    def _fill(self) -> None:
        skips = self._skips
        self.filters.set_counts({key: sum(map(test, skips)) for key, (_, test) in _FILTERS.items()})
        shown = list(filter(_FILTERS[self.filters.chosen][1], skips))
        shown.sort(key=lambda skip: (not skip.silent, -skip.start.run.id))
        self.table.set_rows(shown, Grouping(self._group, lambda members: count(len(members), "start")))

    def _group(self, skip: Skip) -> str:
        top = self._catalog.top_run(skip.start.run)
        when = f" of {moment(top.start)}" if top.start else ""
        return f"{skip.kind}:  {self._catalog.packages[top.package_id].name}, run {top.id}{when}"

    def _tell_story(self) -> None:
        if (skip := self.table.current()) is None:
            self.story.hide()
            return
        title = f"{skip.kind}: {self._package(skip).name}, run {skip.start.run.id}"
        source = flag_source_words(self._catalog, skip.start.flag)
        text = f"It met the flag from {source}. {skip.reason}. {self._evidence(skip)}."
        self.story.say(text, _tone(skip), title, action=("Explain", lambda: self._explain(skip)))

    def _explain(self, skip: Skip) -> None:
        show_explanation(self.workspace, self, skip.start.run.id)

    def _add_to_menu(self, menu: QMenu) -> None:
        if skip := self.table.current():
            focus = Focus(skip.start.run.package_id, skip.start.run.id)
            menu.addAction("E&xplain", lambda: self._explain(skip))
            menu.addAction("Show the &package", lambda: self.workspace.go("packages", focus))
            menu.addAction("Show on the &timeline", lambda: self.workspace.go("timeline", focus))


def _missing_evidence(catalog: Catalog) -> str:
    notes = {
        Feature.ACTIVITY: "There is no ExecutionActivity table, so no expiry is on record.",
        Feature.ROW_COUNTS: "There is no RowCount table, so outcomes rest on durations alone.",
    }
    return " ".join(note for feature, note in notes.items() if feature not in catalog.features)
