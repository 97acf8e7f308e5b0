"""The tabs beside the chart: the critical path, what was slow, and a comparison with another run."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from catalog_admin.domain.history.words import duration_words
from catalog_admin.domain.precedence import words
from catalog_admin.domain.precedence.compare import Comparison, Pace
from catalog_admin.domain.precedence.timeline import Bar
from catalog_admin.domain.wording import duration
from catalog_admin.gui.pages.timeline.runs import RunList
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Grouping
from catalog_admin.gui.widgets.text import Label, caption, row, stacked
from catalog_admin.gui.workspace import Focus
from catalog_admin.service.columns.column import Column
from catalog_admin.service.columns.tones import Tone, tone_of
from catalog_admin.service.timeline import RunView

T = TypeVar("T")


class AnswerPanel(QWidget, Generic[T]):
    """A sentence, and a list whose rows lead to bars."""

    picked = Signal(object)  # a bar

    def __init__(self, name: str, columns: list[Column[T]], bar_of: Callable[[T], Bar | None]) -> None:
        super().__init__()
        self.sentence = Label()
        self.sentence.setMinimumWidth(1)  # One long name must not widen the panel.
        self.table = DataTable[T](name, columns, id)
        self.table.setMinimumHeight(self.table.sizeHint().height())
        self._bar_of = bar_of
        self.body = stacked(self.sentence, self.table, grow=self.table, margins=6)
        self.setLayout(self.body)
        self.table.chosen.connect(self._pick)

    def say(self, sentence: str, rows: list[T], grouping: Grouping[T] | None = None) -> None:
        self.sentence.setText(sentence)
        self.table.clearSelection()
        self.table.set_rows(rows, grouping)

    def follow(self, bar: Bar | None) -> None:
        """Selects the row of the chart's bar, if it has one."""
        current = self.table.current()
        if bar and current is not None and self._bar_of(current) is bar:
            return
        self.blockSignals(True)
        if rows := [id(value) for value in self.table.rows.matching if bar and self._bar_of(value) is bar]:
            self.table.reveal(rows[:1])
        else:
            self.table.clearSelection()
        self.blockSignals(False)

    def focus_of(self, value: T) -> Focus:
        bar = self._bar_of(value)
        return Focus(bar.package.id, bar.id) if bar else Focus()

    def _pick(self) -> None:
        if (current := self.table.current()) is not None and (bar := self._bar_of(current)):
            self.picked.emit(bar)


class Answers(QTabWidget):
    picked = Signal(object)  # a bar
    compare_with = Signal(object)  # an execution ID

    def __init__(self) -> None:
        super().__init__()
        self._view: RunView
        self._bars: dict[int, Bar] = {}  # by package
        self.tail = AnswerPanel[Bar]("Critical path", self._spine_columns(), lambda bar: bar)
        self.order = AnswerPanel[words.ComparisonLine]("Changes", self._change_columns(), self._changed_bar)
        self.slow = AnswerPanel[Pace]("Slow packages", self._slow_columns(), lambda pace: pace.bar)
        self.other_run = RunList()
        self.other_run.chosen.connect(self.compare_with)
        self.other_run.setMinimumWidth(1)
        self.order.body.insertLayout(
            0, row(caption("&With", self.other_run), self.other_run, grow=self.other_run)
        )
        self.panels: list[AnswerPanel[Any]] = [self.tail, self.slow, self.order]
        self.setAccessibleName("About this run")
        for answer, title in zip(self.panels, ("Critical path", "Slow", "Compare"), strict=True):
            self.addTab(answer, title)
            answer.picked.connect(self.picked)

    def follow(self, bar: Bar | None) -> None:
        self.panels[self.currentIndex()].follow(bar)

    def show_view(self, view: RunView) -> None:
        self._view, timeline = view, view.timeline
        self._bars = {bar.package.id: bar for bar in timeline.bars.values()}
        self.tail.say(words.tail_words(timeline), timeline.unfolded_spine)
        self.order.say("Comparing…", [])
        self.slow.say(words.slow_words(view.batch_runs.catalog, timeline, view.slow), list(view.slow))

    def show_comparison(self, comparison: Comparison | None) -> None:
        view = self._view
        self.other_run.setEnabled(comparison is not None)
        if comparison is None:
            self.other_run.clear()
            self.order.say("This is the batch's only run: there is too little history to compare.", [])
            return
        others = [past for past in view.runs if past.run.id != view.timeline.run.id]
        self.other_run.show_runs(others, comparison.other.run.id)
        text = words.comparison_words(comparison)
        if not view.batch_runs.is_full(comparison.other.run):
            text += " The other run is not a full run, so it is poor evidence."
        grouping = Grouping[words.ComparisonLine](
            lambda change: change.kind, lambda members: f"{len(members):,}"
        )
        self.order.say(text, words.changes(view.batch_runs.catalog, comparison), grouping)

    def _changed_bar(self, change: words.ComparisonLine) -> Bar | None:
        return self._bars.get(change.package_id)

    def _name(self, package_id: int | None) -> str:
        return words.name_of(self._view.batch_runs.catalog, package_id, "(opener)")

    def _spine_columns(self) -> list[Column[Bar]]:
        def name(bar: Bar) -> str:
            return ("" if bar.run.parent_id == self._view.timeline.run.id else "    ") + bar.package.name

        def share(bar: Bar) -> str:
            found = self._view.timeline.share(bar)
            return "" if found is None else f"{found:.0%}" if found >= 0.0095 or not found else f"{found:.1%}"

        return [
            Column("Critical path", name, lambda bar: bar.start, lambda bar: tone_of(bar.result)),
            Column(
                "Took",
                lambda b: duration_words(self._view.batch_runs.history, b.run),
                lambda b: b.run.seconds,
                right=True,
            ),
            Column("Share", share, lambda bar: self._view.timeline.share(bar), right=True, minor=True),
            Column(
                "Same predecessor",
                lambda bar: bar.steadiness.brief,
                lambda bar: bar.steadiness.share,
                tip=lambda bar: words.link_words(self._view.batch_runs.catalog, bar),
                right=True,
                minor=True,
            ),
        ]

    def _change_columns(self) -> list[Column[words.ComparisonLine]]:
        return [
            Column("Package", lambda change: self._name(change.package_id)),
            Column("Other run → this run", lambda change: " → ".join(filter(None, (change.was, change.now)))),
            Column("Other run", lambda change: change.was, hidden=True),
            Column("This run", lambda change: change.now, hidden=True),
            Column("Change", lambda change: change.kind, hidden=True),
        ]

    def _slow_columns(self) -> list[Column[Pace]]:
        return [
            Column("Package", lambda pace: pace.bar.package.name),
            Column(
                "Over usual",
                lambda pace: f"+{duration(pace.extra_seconds)}",
                lambda pace: pace.extra_seconds,
                lambda pace: Tone.WARNING if pace.is_notable else None,
                lambda pace: words.took_words(self._view.batch_runs, pace.bar),
                right=True,
            ),
            Column("Just before it", lambda pace: self._name(pace.bar.before_package_id), minor=True),
        ]
