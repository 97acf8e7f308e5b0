"""The floor and the ceiling, with the value to set between them."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QWidget

from catalog_admin.domain.expiry.advice import BatchLimits, Origin
from catalog_admin.domain.expiry.limits import FLOOR_INPUTS, INPUT_WORDS, Input, hours_words
from catalog_admin.domain.wording import figure, listing
from catalog_admin.gui.widgets.text import Label, stacked


class LimitCard(QFrame):
    def __init__(self, name: str, harm: str) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(name)
        self._name, self._harm = name, harm
        self.figure, self.words = Label(name, "headline"), Label(harm, "note")
        self.words.setMinimumWidth(1)  # One long name must not widen the window.
        self.setLayout(stacked(self.figure, self.words, None, spacing=2))

    def show_limit(self, batch: BatchLimits, hours: float | None, inputs: list[Input]) -> None:
        self.figure.setText(f"{self._name}: {'unknown' if hours is None else f'{figure(hours)} h'}")
        assumed = [
            f"{INPUT_WORDS[name].lower()} of {hours_words(batch.hours[name])}"
            for name in inputs
            if batch.figures[name].origin == Origin.ASSUMED
        ]
        source = f" Set by {batch.name}{f', assuming a {listing(assumed)}' if assumed else ''}."
        self.words.setText(self._harm + (source if batch.package and hours is not None else ""))


class LimitsRow(QHBoxLayout):
    def __init__(self, between: QWidget) -> None:
        super().__init__()
        self.floor = LimitCard("Floor", "Below it, a rerun can load twice.")
        self.ceiling = LimitCard("Ceiling", "At or above it, a scheduled run can skip.")
        self.addWidget(self.floor, 1)
        self.addWidget(between)
        self.addWidget(self.ceiling, 1)

    def show_limits(self, floor: BatchLimits, ceiling: BatchLimits) -> None:
        self.floor.show_limit(floor, floor.limits.floor, list(FLOOR_INPUTS))
        self.ceiling.show_limit(ceiling, ceiling.limits.ceiling, [n for n in Input if n not in FLOOR_INPUTS])
