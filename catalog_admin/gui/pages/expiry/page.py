"""Which value should I set?"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QComboBox, QFrame, QSpinBox, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.settings import EXPIRY, EXPIRY_CAP_HOURS, expiry_mistake
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.domain.expiry.advice import Choices, Standing, advise, calculate
from catalog_admin.domain.expiry.measures import Measures, measure
from catalog_admin.domain.expiry.replay import Replay, Replayed, axis_end, candidates
from catalog_admin.domain.expiry.unsafe import risk_words, risks
from catalog_admin.domain.history.words import period_words
from catalog_admin.domain.preferences import Preferences
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.pages.expiry.charts import ReplayChart, WindowsChart, replay_legend
from catalog_admin.gui.pages.expiry.figures import FiguresPanel
from catalog_admin.gui.pages.expiry.limits import LimitsRow
from catalog_admin.gui.pages.expiry.lists import ReplayDialog, UnsafeDialog
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.chips import chip
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.text import Label, button, caption, holder, literal, row, set_primary, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.user_data.preferences import changing
from catalog_admin.work import Work

_PERIODS = (30, 90, 180, 365, None)
_OBJECTIONS = {
    Standing.NEVER_EXPIRES: "After a failure that is not rerun, the next run skips.",
    Standing.TOO_LONG: "That is too long: a scheduled run can skip silently.",
    Standing.TOO_SHORT: "That is too short: a rerun can load twice.",
}


@dataclass(frozen=True)
class _Measured:
    """The slow part, which no typed figure changes."""

    analysis: Analysis
    measures: Sequence[Measures]
    replay: Replay
    is_long: bool


class ExpiryPage(Page):
    key = "expiry"
    help_topic = "expiry"
    title = "Expiry"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.choices = self._saved = workspace.analysis.preferences.expiry
        self.advice = calculate({})
        self._measured: _Measured | None = None
        self._has_measured = False
        self._wanted_batch: int | None = None
        self._followed: int | None = None  # the recommendation that the value last took
        self.standing = Notice()
        self.period = QComboBox()
        self._show_period()
        self.value = QSpinBox(suffix=" h", maximum=EXPIRY_CAP_HOURS)
        self.value.setSpecialValueText("0 (never)")
        self.value.setValue(workspace.analysis.catalog.settings.expiry_hours)
        self.use = button("&Use this value…", self._propose, primary=True)
        self.value_note = Label(wrap=False)
        self.windows, self.curve = WindowsChart(), ReplayChart()
        self.ways_out, self.replayed, self.at_risk = Label(), Label(role="heading"), Label()
        self.small_print = Label(role="note")
        self.list_button = button("Li&st them…", self._list_starts)
        self.unsafe_button = button("", lambda: UnsafeDialog(workspace, self).open())
        self.way_out_button = button("", self._take_way_out, primary=True)
        self.figures = FiguresPanel()
        self.save = button("S&ave figures", self._save)
        self.discard = button("&Discard", lambda: self._take(self._saved))
        self.unsaved = Label("Findings and alerts go by the saved figures.", role="note")
        self.figures_button = chip("Ad&just the figures")
        self._side = QWidget()
        self._lay_out()
        self._show_unsaved()
        for part in self.ways_out, self.at_risk, self.way_out_button, self._side:
            part.hide()
        self.period.currentIndexChanged.connect(self._change_period)
        self.value.valueChanged.connect(self._show_value)
        self.figures_button.toggled.connect(self._draw_windows)
        self.windows.picked.connect(self._show_figures)
        self.curve.picked.connect(self.value.setValue)
        self.figures.edited.connect(self._edit)
        self.figures.batch_changed.connect(self._show_advice)
        self.figures.run_wanted.connect(self._show_run)

    def _lay_out(self) -> None:
        choice = QFrame()
        choice.setObjectName("card")
        choice.setLayout(
            stacked(row(caption("Valu&e", self.value), self.value, self.use), self.value_note, None)
        )
        self.limits = LimitsRow(choice)
        proof = row(self.replayed, self.list_button, grow=self.replayed)
        replay = proof, self.at_risk, self.curve, replay_legend(), self.small_print
        left = stacked(self.ways_out, self.windows, *replay, spacing=6)
        left.setStretchFactor(self.windows, 3)
        left.setStretchFactor(self.curve, 2)
        top = flow(caption("&Period", self.period), self.period, None, self.unsafe_button)
        right = top, self.figures, self.unsaved, row(None, self.save, self.discard)
        self._side.setLayout(stacked(*right, grow=self.figures, margins=0, spacing=6))
        self._side.setMaximumWidth(self.figures.maximumWidth())
        columns = row(scrolling(holder(left), "Charts"), self._side)
        columns.setStretch(0, 5)
        columns.setStretch(1, 3)
        columns.setSpacing(14)
        self.heading.addWidget(self.way_out_button)
        self.heading.addWidget(self.figures_button)
        self.body.addWidget(self.standing)
        self.body.addLayout(self.limits)
        self.body.addLayout(columns, 1)

    def typed(self) -> Any:
        return super().typed(), None if self.choices == self._saved else self.choices

    def restore(self, typed: Any) -> None:
        inputs, unsaved = typed
        if unsaved:
            self._take(unsaved)
        super().restore(inputs)

    def show_analysis(self, latest: Analysis) -> None:
        if self.choices == self._saved:
            self.choices = latest.preferences.expiry
        elif self._saved != latest.preferences.expiry:  # Someone else has saved meanwhile.
            with suppress(AdminError):  # Saving names a figure that cannot be stored.
                self.choices = self._unsaved_change()(latest.preferences).expiry
        self._saved = latest.preferences.expiry
        if self._measured and self._measured.is_long:  # Two copies of a huge history are never held.
            self.let_go()
        self._measure()

    def let_go(self) -> bool:
        self._measured, self.advice = None, calculate({})
        self.figures.let_go()
        return True

    def _measure(self) -> None:
        self._show_period()
        session, choices, value = self.workspace.session, self.choices, self.value.value()
        if self._measured is None:
            self.headline.setText("Measuring the batches…")
            self.use.setEnabled(False)

        def gather(work: Work) -> _Measured:
            analysis = session.over(choices.days, work)
            measures, replay = measure(analysis.history, choices.days), Replay(analysis.history, choices.days)
            for hours in {value, advise(analysis.catalog, measures, choices).limits.recommended or value}:
                replay.at(hours)  # It keeps its results, and the page is about to ask for one of these.
            return _Measured(analysis, measures, replay, analysis is not session.latest(work))

        self.workspace.run(
            self, "Measuring the batches", gather, self._show_measured, self._show_failure, key="measure"
        )

    def reveal(self, focus: Focus) -> None:
        if self._measured is None:
            self._wanted_batch = focus.package_id
        self.figures.choose(focus.package_id)

    def _show_figures(self, batch_id: int | None) -> None:
        self.figures_button.setChecked(True)
        self.figures.choose(batch_id)

    def _show_failure(self, error: AdminError) -> None:
        self.headline.setText("The batches have not been measured.")
        self.standing.say_error(error, ("Try again", self._measure))

    def _show_measured(self, measured: _Measured) -> None:
        is_first, self._has_measured, self._measured = not self._has_measured, True, measured
        self._show_advice()
        if is_first and self.advice.limits.recommended is None:  # The answer waits for a figure.
            self.figures_button.setChecked(True)
            QTimer.singleShot(0, self, self.figures.show_first_empty)  # once laid out
        if self._wanted_batch is not None:
            self.figures.choose(self._wanted_batch)
            self._wanted_batch = None

    def _edit(self, choices: Choices) -> None:
        self.choices = choices
        self._show_advice()

    def _take(self, choices: Choices) -> None:
        self.figures.drop_typing()
        self._edit(choices)
        self._measure()

    def _save(self) -> None:
        self.value.setFocus()  # Saving disables the button.
        self.workspace.change_preferences(self._unsaved_change())

    def _unsaved_change(self) -> Callable[[Preferences], Preferences]:
        return changing(Preferences(expiry=self._saved), Preferences(expiry=self.choices))

    def _show_unsaved(self) -> None:
        is_unsaved = self.choices != self._saved
        self.unsaved.setVisible(is_unsaved)
        self.figures_button.setEnabled(not (is_unsaved or self._mistaken))  # Save stays in view.
        with QSignalBlocker(self.figures_button):  # The chart is drawn next.
            self.figures_button.setChecked(is_unsaved or self.figures_button.isChecked())
        self.save.setEnabled(is_unsaved and not self._mistaken)
        self.discard.setEnabled(is_unsaved or self._mistaken)

    def _show_period(self) -> None:
        periods = list(dict.fromkeys((*_PERIODS, self._saved.days, self.choices.days)))
        with QSignalBlocker(self.period):
            if periods != [self.period.itemData(at) for at in range(self.period.count())]:
                self.period.clear()
                for days in periods:
                    self.period.addItem(period_words(days).removeprefix("the ").capitalize(), days)
            self.period.setCurrentIndex(periods.index(self.choices.days))

    def _change_period(self) -> None:
        self.choices = replace(self.choices, days=self.period.currentData())
        self._measure()

    @property
    def _mistaken(self) -> bool:
        return self.figures.mistyped or not self.choices.make_sense

    def _show_advice(self) -> None:
        if self._measured is None:
            return
        catalog = self._measured.analysis.catalog
        advice = self.advice = advise(catalog, self._measured.measures, self.choices)
        current = catalog.settings.expiry_hours
        self.figures.show_advice(catalog, advice, self.choices)
        self._show_answer()
        self._show_unsaved()
        self.limits.show_limits(advice.floor_batch, advice.ceiling_batch)
        self.small_print.say(" ".join(advice.caveats))
        self._draw_windows()
        self._show_standing(self._measured.analysis)
        self._draw_curve(self._measured.replay, current)
        if advice.limits.recommended not in (None, self._followed):
            with QSignalBlocker(self.value):
                self.value.setValue(advice.limits.recommended or 0)
        self._followed = advice.limits.recommended
        self._show_value()

    def _draw_windows(self) -> None:
        self._side.setVisible(is_adjusting := self.figures_button.isChecked())
        if self._measured:
            current = self._measured.analysis.catalog.settings.expiry_hours
            end, chosen = axis_end(self.advice, current), self.figures.batch_id
            self.windows.show_advice(self.advice, end, current, chosen, every=is_adjusting)

    def _show_answer(self) -> None:
        way = None if self._mistaken else self.advice.way_out
        self.way_out_button.setVisible(way is not None)
        set_primary(self.use, way is None)
        if way:
            self.headline.setText(way.headline)
            self.way_out_button.setText(literal(way.action))
            self.ways_out.say(way.alternative)
        else:
            self.headline.setText(self._mistake_words() if self._mistaken else self.advice.headline)
            self.ways_out.say("\n".join(self.advice.ways_out))

    def _take_way_out(self) -> None:
        if way := self.advice.way_out:
            self._edit(self.choices.taking(way))
            self.value.setFocus()

    def _mistake_words(self) -> str:
        if self.figures.mistyped or self.choices.mistakes(self.figures.batch_id):
            return "Correct the figure in red to get a value."
        batch = next((b.name for b in self.advice.batches if self.choices.mistakes(b.id)), "All batches")
        return f"Correct the figures typed for {batch} to get a value."

    def _show_standing(self, analysis: Analysis) -> None:
        settings = analysis.catalog.settings
        fits = self.advice.accepts(settings.expiry_hours)
        if not settings.supports_expiry:
            self.standing.say(f"{settings.expiry_sentence} You can still work out a value for afterwards.")
        elif mistake := expiry_mistake(settings.value(EXPIRY)):
            self.standing.say(f"The current value is a mistake. {mistake}", Tone.BAD)
        elif fits is False:
            objection = _OBJECTIONS[self.advice.standing(settings.expiry_hours)]
            self.standing.say(f"{settings.expiry_sentence} {objection}", Tone.WARNING)
        elif fits and not self.advice.way_out:
            self.standing.say(f"{settings.expiry_sentence} That needs no change.", Tone.GOOD)
        else:
            self.standing.say(settings.expiry_sentence)

    def _draw_curve(self, replay: Replay, current: int) -> None:
        values, end = [0, *candidates(self.advice, current)], axis_end(self.advice, current)

        def play(work: Work) -> list[Replayed]:
            return [replay.at(hours) for hours in values if not work.cancelled]

        self.workspace.run(
            self, "Replaying", play, lambda points: self.curve.show_curve(points, end, current), key="replay"
        )

    def _show_value(self) -> None:
        if self._measured is None:
            return
        analysis, hours = self._measured.analysis, self.value.value()
        replayed, unsafe = self._measured.replay.at(hours), analysis.preferences.unsafe_ids
        self.windows.point_at(hours)
        self.curve.point_at(hours)
        self.replayed.setText(replayed.words)
        self.list_button.setEnabled(bool(replayed.silent_skips or replayed.repeated_loads))
        self.at_risk.say(risk_words(risks(analysis.history, self.advice, replayed, unsafe), most=4), Tone.BAD)
        self.unsafe_button.setText(f"U&nsafe to repeat{f' ({len(unsafe):,})' if unsafe else ''}…")
        settings = analysis.catalog.settings
        is_set = settings.value(EXPIRY) == str(hours)
        self.use.setEnabled(settings.supports_expiry and not is_set and not self._mistaken)
        self.value_note.say(*self._value_words(hours, is_set))

    def _value_words(self, hours: int, is_set: bool) -> tuple[str, Tone]:
        if is_set:
            return "This is the current value.", Tone.MUTED
        fits = self.advice.accepts(hours)
        if fits is None or self._mistaken:
            return "", Tone.MUTED
        if self.advice.way_out and hours == 0:
            return "Flags never expire.", Tone.MUTED
        if hours == self.advice.limits.recommended:
            return "Recommended.", Tone.GOOD
        return ("Inside the range.", Tone.GOOD) if fits else ("Outside the range.", Tone.WARNING)

    def _list_starts(self) -> None:
        if self._measured:
            ReplayDialog(self.workspace, self, self._measured.replay.at(self.value.value())).open()

    def _show_run(self, run: Execution) -> None:
        self.workspace.go("timeline", Focus(run.package_id, run.id))

    def _propose(self) -> None:
        self.value.setFocus()  # The change disables the button.
        propose(self.workspace, self, SetSettings({EXPIRY: str(self.value.value())}))
