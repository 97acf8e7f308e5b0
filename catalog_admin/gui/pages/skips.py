"""What reported success without loading?"""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QMenu

from catalog_admin.domain.catalog.catalog import Catalog, Feature
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.flags import flag_source, flag_source_words
from catalog_admin.domain.history.loads import Outcome
from catalog_admin.domain.history.skips import Skip, recent, skips_summary
from catalog_admin.domain.wording import count, moment
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.theme import Tone
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Column, Grouping, hours_column, number_column, time_column
from catalog_admin.gui.widgets.text import Label, caption, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.reading import Reading

_PERIODS = {"Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90, "Whole history": None}
_FILTERS: dict[str, tuple[str, Callable[[Skip], bool]]] = {
    "all": ("All", lambda skip: True),
    "silent": ("Silent skips", lambda skip: skip.silent),
    "restart": ("Restart skips", lambda skip: skip.start.outcome == Outcome.SKIPPED and not skip.silent),
    "expired": ("Logged expiries", lambda skip: skip.start.outcome == Outcome.EXPIRED),
    "ran": ("Ran anyway", lambda skip: skip.start.outcome == Outcome.RAN),
}
_TONES = {Outcome.SKIPPED: Tone.MUTED, Outcome.EXPIRED: Tone.GOOD, Outcome.RAN: Tone.INFO}


def _tone(skip: Skip) -> Tone:
    return Tone.BAD if skip.silent else _TONES[skip.start.outcome]


class SkipsPage(Page):
    key = "skips"
    title = "Skips"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.table = DataTable[Skip]("Skips", self._columns(), lambda skip: skip.start.run.id)
        self.filters = Chips("Outcome", {key: title for key, (title, _) in _FILTERS.items()})
        self.period = QComboBox()
        self.period.addItems(list(_PERIODS))
        self.period.setCurrentText("Last 90 days")
        self.restart_window = QDoubleSpinBox(suffix=" h", decimals=1, minimum=0.1, maximum=8760)
        self.restart_window.setKeyboardTracking(False)
        self.restart_window.setValue(workspace.reading.restart_window_hours)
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
        self.body.addWidget(self.table, 1)
        self.body.addWidget(self.story)
        self.body.addWidget(self.missing)
        self.filters.changed.connect(self._fill)
        self.period.currentIndexChanged.connect(self._change_period)
        self.restart_window.valueChanged.connect(
            lambda hours: workspace.set_preferences(restart_window_hours=hours)
        )
        self.table.chosen.connect(self._tell_story)
        self.table.opened.connect(self._explain)
        self.table.menu_wanted.connect(self._add_to_menu)

    def show_reading(self, reading: Reading) -> None:
        self.missing.say(_missing_evidence(reading.catalog))
        self._fill()

    def reveal(self, focus: Focus) -> None:
        self.filters.choose(focus.topic if focus.topic in _FILTERS else "all")
        if focus.execution_id is not None:
            if all(skip.start.run.id != focus.execution_id for skip in self.table.rows.values):
                self.period.setCurrentText("Whole history")
            self.table.reveal([focus.execution_id])

    @property
    def _catalog(self) -> Catalog:
        return self.workspace.reading.catalog

    def _package(self, skip: Skip) -> Package:
        return self._catalog.packages[skip.start.run.package_id]

    def _columns(self) -> list[Column[Skip]]:
        return [
            Column("Package", lambda skip: self._package(skip).name),
            Column("Project", lambda skip: self._package(skip).project, hidden=True),
            Column("Outcome", lambda skip: skip.verdict, tone=_tone, tip=lambda skip: skip.reason),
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

    def _change_period(self) -> None:
        self.workspace.need_history(_PERIODS[self.period.currentText()])
        self._fill()

    def _fill(self) -> None:
        reading, days = self.workspace.reading, _PERIODS[self.period.currentText()]
        skips = recent(reading.skips, reading.catalog.now, days)
        self.headline.setText(skips_summary(skips, reading.catalog.days_read(days)))
        self.filters.set_counts({key: sum(map(test, skips)) for key, (_, test) in _FILTERS.items()})
        shown = list(filter(_FILTERS[self.filters.chosen][1], skips))
        shown.sort(key=lambda skip: (not skip.silent, -skip.start.run.id))
        self.table.empty = "None in this period." + (" Try a longer one." if days else "")
        self.table.set_rows(shown, Grouping(self._group, lambda members: count(len(members), "start")))

    def _group(self, skip: Skip) -> str:
        top = self._catalog.top_run(skip.start.run)
        when = f" of {moment(top.start)}" if top.start else ""
        return f"{skip.verdict}:  {self._catalog.packages[top.package_id].name}, run {top.id}{when}"

    def _tell_story(self) -> None:
        if (skip := self.table.current()) is None:
            self.story.hide()
            return
        title = f"{skip.verdict}: {self._package(skip).name}, run {skip.start.run.id}"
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
