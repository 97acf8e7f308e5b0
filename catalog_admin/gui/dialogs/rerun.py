"""What a rerun of a batch will do, and whether to make one."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QTabWidget, QWidget

from catalog_admin.domain.changes.requests import ClearFlags
from catalog_admin.domain.failures import words
from catalog_admin.domain.failures.choices import RerunAdvice, RerunChoice
from catalog_admin.domain.failures.starting import step_to_start, way_to_start_words
from catalog_admin.domain.forecast.rerun import PlannedStart
from catalog_admin.domain.wording import count
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.changes.script import ScriptDialog
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.widgets.dates import time_field, time_in
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.failures import CHOICE_COLUMNS, PLANNED_START_COLUMNS, by_harm
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.failures import rerun_advice
from catalog_admin.service.start_script import hand_out_start, start_script


def show_rerun_plan(workspace: Workspace, parent: QWidget, batch_id: int) -> None:
    RerunDialog(workspace, parent, batch_id).open()


class RerunDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, batch_id: int) -> None:
        super().__init__(parent, "Rerun plan")
        self._workspace, self._batch_id = workspace, batch_id
        self.advice: RerunAdvice | None = None
        catalog = workspace.analysis.catalog
        self.headline = Label("Working out the plan…", "headline")
        self.problem, self.summary, self.outcome = Notice(), Label(), Label()
        self.cautions = Label(role="note")
        self.later = QCheckBox("Start it &later, at")
        self.time = time_field("Start time", catalog.now)
        self.time.setMinimumDateTime(self.time.dateTime())
        self.time.setKeyboardTracking(False)
        self.time.setEnabled(False)
        self.packages = DataTable[PlannedStart]("Rerun plan", PLANNED_START_COLUMNS, lambda s: s.package.id)
        verdict = replace(CHOICE_COLUMNS[0], title="Advice", text=self._verdict, tone=lambda _: Tone.GOOD)
        self.choices = DataTable[RerunChoice]("Rerun choices", [*CHOICE_COLUMNS, verdict], lambda c: c.remedy)
        comparison = QWidget()
        comparison.setLayout(stacked(self.choices, self.cautions, grow=self.choices))
        self.tabs = QTabWidget()
        self.tabs.addTab(comparison, "C&hoices")
        self.tabs.addTab(self.packages, "&Packages")
        for part in (self.headline, self.problem, self.outcome, self.summary):
            self.body.addWidget(part)
        self.body.addLayout(row(self.later, self.time, Label(catalog.clock, "note", wrap=False), None))
        self.body.addWidget(self.tabs, 1)
        self.clear, self.copy = button("", self._clear), button("&Copy", self._copy)
        self.start = button("&Script to start it…", self._show_script)
        self.add_close(self.clear, self.start, self.copy)
        self.clear.hide()
        self.start.hide()
        self.choices.chosen.connect(self._offer_clearing)
        self.choices.opened.connect(self._clear)
        give_common_menu(self.packages, workspace, lambda start: Focus(start.package.id))
        workspace.navigated.connect(self.accept)  # or else it would cover the page that was asked for
        self.later.toggled.connect(self.time.setEnabled)
        for signal in (self.later.toggled, self.time.dateTimeChanged, workspace.changed):
            signal.connect(self._ask)
        self.resize(self.screen().availableSize().boundedTo(QSize(840, 460)))
        self._ask()

    def _ask(self) -> None:
        at = time_in(self.time) if self.later.isChecked() else None
        job = partial(rerun_advice, self._workspace.session, self._batch_id, at)
        self._workspace.run(self, "Working out the plan", job, self._show, self._fail, key="plan")

    def _fail(self, error: AdminError) -> None:
        self.advice = None
        self.headline.say("There is no plan.")
        self.problem.say_error(error)
        for part in (self.summary, self.outcome, self.tabs, self.clear, self.start, self.copy):
            part.hide()

    def _show(self, advice: RerunAdvice) -> None:
        self.advice, result = advice, advice.result
        self.problem.hide()
        self.headline.say(words.recommendation_words(advice))
        self.summary.say(words.plan_words(advice))
        tone = Tone.GOOD if result and result.exactly_once else Tone.WARNING
        self.outcome.say(words.result_words(result) if result else "", tone)
        cautions = [*words.caution_words(advice), way_to_start_words(advice), "This program starts no loads."]
        self.cautions.say(" ".join(filter(None, cautions)))
        self.start.setVisible(step_to_start(advice) is not None)
        self.packages.set_rows(sorted(advice.plan.starts, key=by_harm))
        self.choices.set_rows(advice.choices)
        self.tabs.show()
        self.copy.show()

    def _verdict(self, choice: RerunChoice) -> str:
        return "Recommended" if self.advice and choice.remedy == self.advice.recommended else ""

    def _flags(self) -> list[int]:
        """Return the packages whose flags the selected choice clears, or else the recommended one."""
        choices = self.choices.selected()[:1] or filter(self._verdict, self.choices.rows.values)
        return [id for choice in choices for id in choice.clears] if self.advice else []

    def _offer_clearing(self) -> None:
        self.clear.setText(f"Clea&r {count(len(self._flags()), 'flag')}…")
        self.clear.setVisible(bool(self._flags()))

    def _clear(self) -> None:
        if flags := self._flags():
            propose(self._workspace, self, ClearFlags(flags))

    def _show_script(self) -> None:
        session = self._workspace.session
        if (advice := self.advice) and (script := start_script(session, advice)):
            shown = ScriptDialog(self, advice.plan.batch.name, script.text, verb="Start")
            shown.taken.connect(
                lambda: self._workspace.run(
                    shown,
                    "Writing the journal",
                    lambda _: hand_out_start(session, advice, script),
                    shown.add_note,
                )
            )
            shown.open()

    def _copy(self) -> None:
        if advice := self.advice:
            starts = sorted(advice.plan.starts, key=by_harm)
            lines = [
                *filter(None, (label.text() for label in (self.headline, self.outcome, self.summary))),
                *words.caution_words(advice),
                *("\t".join(column.text(start) for column in PLANNED_START_COLUMNS) for start in starts),
            ]
            QGuiApplication.clipboard().setText("\n".join(lines))
