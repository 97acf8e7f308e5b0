"""The five figures, for one batch or for all: where each comes from, and typing another."""

from collections.abc import Callable
from dataclasses import replace
from html import escape

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QLabel,
    QLineEdit,
    QWidget,
)

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.expiry.advice import Advice, BatchLimits, Choices, Origin, calculate
from catalog_admin.domain.expiry.limits import FLOOR_INPUTS, INPUT_WORDS, Input, hours_words, parse_hours
from catalog_admin.domain.wording import duration
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.screen_fit import Scroller
from catalog_admin.gui.widgets.text import Label, NameList, breakable, caption, holder, row, set_tone, stacked
from catalog_admin.service.columns.tones import Tone

_WIDEST_CHARACTERS = 58

# Plain text, or the text of a link with what it does.
Part = str | tuple[str, Callable[[], object]]


class Field(QWidget):
    def __init__(self, name: Input) -> None:
        super().__init__()
        self.edit = QLineEdit(placeholderText="hours")
        self.edit.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.edit.setFixedWidth(14 * self.fontMetrics().averageCharWidth())
        self.edit.setToolTip("Hours, such as 4, 1.5, 1:30 or 90m. Empty it to go back to history.")
        self.note = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.note.setProperty("role", "note")
        self.note.setAccessibleName(f"Source of {INPUT_WORDS[name].lower()}")
        self.note.linkActivated.connect(lambda number: self._actions[number]())
        self.problem = Label()
        self.error: ValueError | None = None  # why the typed text is not a number of hours
        self._actions: dict[str, Callable[[], object]] = {}
        top = row(caption(INPUT_WORDS[name], self.edit), None, self.edit)
        self.setLayout(stacked(top, self.note, self.problem, margins=0, spacing=0))

    def explain(self, parts: list[Part], tone: Tone | None) -> None:
        self._actions = {str(n): part[1] for n, part in enumerate(parts) if not isinstance(part, str)}
        html = (
            escape(breakable(part))
            if isinstance(part, str)
            else f'<a href="{n}">{escape(breakable(part[0]))}</a>'
            for n, part in enumerate(parts)
        )
        self.note.setText(" · ".join(html))
        flags = Qt.TextInteractionFlag
        by_keyboard = flags.LinksAccessibleByKeyboard if self._actions else flags.NoTextInteraction
        self.note.setTextInteractionFlags(flags.LinksAccessibleByMouse | by_keyboard)
        set_tone(self.note, tone)

    def object_to(self, problem: str, tone: Tone) -> None:
        self.problem.say(problem, tone)
        self.note.setVisible(not (problem and tone == Tone.BAD))
        self.edit.setAccessibleDescription(problem)
        edge, focus = (tone, tone) if problem else ("disabled", Tone.INFO)
        self.edit.setStyleSheet(
            f"QLineEdit {{ border: 1px solid {colour(edge).name()}; border-radius: 3px; padding: 2px; }}"
            f"QLineEdit:focus {{ border-color: {colour(focus).name()}; }}"
        )


class FiguresPanel(Scroller):
    edited = Signal(Choices)  # at every keystroke
    batch_changed = Signal()
    run_wanted = Signal(Execution)

    def __init__(self) -> None:
        super().__init__("Figures")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMaximumWidth(_WIDEST_CHARACTERS * self.fontMetrics().averageCharWidth())
        self._advice, self._choices = calculate({}), Choices()
        self._typing: dict[Input, float | None] = {}  # the fields being edited, with what was typed before
        self.batch = NameList()
        self.leave_out = QCheckBox("&Leave this batch out")
        self.leave_out.setToolTip("It then sets no floor or ceiling. The value still applies to it.")
        self.fields = {name: Field(name) for name in Input}
        self.floor, self.ceiling = Label(role="heading"), Label(role="heading")
        self.hint = Label(role="note")
        top = row(caption("Fi&gures for", self.batch), self.batch, grow=self.batch)
        fields, split = list(self.fields.values()), len(FLOOR_INPUTS)
        cards = _card(self.floor, *fields[:split]), _card(self.ceiling, *fields[split:])
        self.setWidget(content := holder(stacked(top, self.leave_out, self.hint, *cards, None)))
        self.setMinimumWidth(content.minimumSizeHint().width() + self.verticalScrollBar().sizeHint().width())
        for name, field in self.fields.items():
            field.edit.textEdited.connect(lambda text, name=name: self._type(name, text))
            field.edit.editingFinished.connect(self._finish_typing)
        self.batch.currentIndexChanged.connect(self._change_batch)
        self.leave_out.clicked.connect(self._leave_batch_out)

    @property
    def batch_id(self) -> int | None:
        id = self.batch.currentData()
        return None if id is None else int(id)

    @property
    def mistyped(self) -> bool:
        return any(field.error is not None for field in self.fields.values())

    def choose(self, batch_id: int | None) -> None:
        self.batch.setCurrentIndex(max(self.batch.findData(batch_id), 0))

    def show_advice(self, catalog: Catalog, advice: Advice, choices: Choices) -> None:
        self._advice, self._choices = advice, choices
        self._list_batches()
        batch = advice.batch(self.batch_id)
        self.leave_out.setVisible(batch is not None)
        self.leave_out.setChecked(batch is not None and not batch.counts)
        self.leave_out.setEnabled(not (batch and batch.stopped))
        self.hint.say(self._hint(batch))
        floor, ceiling = batch or advice.floor_batch, batch or advice.ceiling_batch
        self.floor.setText(f"Floor{_of(floor)}: the sum of")
        self.ceiling.setText(f"Ceiling{_of(ceiling)}: the first, less the others")
        wrong, doubts = choices.mistakes(self.batch_id), advice.doubts(self.batch_id)
        for name, field in self.fields.items():
            source = floor if name in FLOOR_INPUTS else ceiling
            figure = source.figures[name]
            if name not in self._typing:
                field.edit.setText("" if figure.hours is None else hours_words(figure.hours))
            unsure = figure.origin in (Origin.ASSUMED, Origin.UNKNOWN) and source.package
            field.explain(self._source_of(catalog, name, source), Tone.WARNING if unsure else None)
            problem = wrong.get(name, "") if field.error is None else str(field.error)
            field.object_to(problem or doubts.get(name, ""), Tone.BAD if problem else Tone.WARNING)

    def show_first_empty(self) -> None:
        if empty := [field for field in self.fields.values() if not field.edit.text()]:
            self.ensureWidgetVisible(empty[0], 0, 0)

    def let_go(self) -> None:
        self._advice = calculate({})

    def _hint(self, batch: BatchLimits | None) -> str:
        if batch:
            return "It has stopped, so it sets none. Type its interval to count it." if batch.stopped else ""
        if self._advice.batches:
            return "A figure typed here applies to every batch."
        return "No batch ran in this period, so there is nothing to measure."

    def _list_batches(self) -> None:
        wanted = [("All batches", None), *((batch.name, batch.id) for batch in self._advice.batches)]
        if wanted != [(self.batch.itemText(n), self.batch.itemData(n)) for n in range(self.batch.count())]:
            chosen = self.batch_id
            with QSignalBlocker(self.batch):
                self.batch.clear()
                for name, id in wanted:
                    self.batch.addItem(name, id)
                self.choose(chosen)

    def _source_of(self, catalog: Catalog, name: Input, source: BatchLimits) -> list[Part]:
        figure, choices = source.figures[name], self._choices
        if name in choices.typed.get(self.batch_id, {}):
            undo = "use history" if source.package else "clear"
            return ["Typed", (undo, lambda: self._clear(name))]
        if figure.origin == Origin.TYPED:
            return [f"Typed for {source.name if self.batch_id is None else 'all batches'}"]
        parts: list[Part] = [figure.note] if figure.note else []
        if run := figure.run:
            when = f", {run.start.date()}" if run.start else ""
            without = replace(choices, left_out_runs=choices.left_out_runs | {(name, run.id)})
            parts = [
                (
                    f"{catalog.packages[run.package_id].name}{when}",
                    lambda: self.run_wanted.emit(run),
                ),
            ]
            if name in (Input.BATCH_RUNTIME, Input.PACKAGE_RUNTIME) and run.seconds is not None:
                parts.append(duration(run.seconds).replace(" ", "\xa0"))  # The field is in hours.
            parts.append(("ignore\N{NO-BREAK SPACE}run", lambda: self.edited.emit(without)))
        batches = [source] if self.batch_id is not None else self._advice.batches
        if left_out := {(name, id) for batch in batches for id in batch.figures[name].left_out}:
            restored = replace(choices, left_out_runs=choices.left_out_runs - left_out)
            parts.append(
                (f"restore {len(left_out)} ignored".replace(" ", "\xa0"), lambda: self.edited.emit(restored))
            )
        return parts

    def _type(self, name: Input, text: str) -> None:
        field = self.fields[name]
        before = self._typing.setdefault(name, self._choices.typed.get(self.batch_id, {}).get(name))
        try:
            hours, field.error = parse_hours(text) if text.strip() else None, None
        except ValueError as mistake:
            hours, field.error = before, mistake  # "12x" must not leave its "12" behind.
        self.edited.emit(self._choices.with_typed(self.batch_id, name, hours))

    def _clear(self, name: Input) -> None:
        self._type(name, "")
        self._finish_typing()

    def _finish_typing(self) -> None:
        if finished := [name for name in self._typing if self.fields[name].error is None]:
            for name in finished:
                del self._typing[name]
            self.edited.emit(self._choices)

    def drop_typing(self) -> None:
        self._typing.clear()
        for field in self.fields.values():
            field.error = None

    def _change_batch(self) -> None:
        self._finish_typing()
        self.drop_typing()
        self.batch_changed.emit()

    def _leave_batch_out(self, left_out: bool) -> None:
        if self.batch_id is not None:
            others = self._choices.left_out_batches - {self.batch_id}
            self.edited.emit(
                replace(self._choices, left_out_batches=others | {self.batch_id} if left_out else others)
            )


def _of(batch: BatchLimits) -> str:
    return f" of {batch.name}" if batch.package else ""


def _card(*parts: QWidget) -> QFrame:
    card = QFrame()
    card.setObjectName("card")
    card.setLayout(stacked(*parts))
    return card
