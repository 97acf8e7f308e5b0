"""A row of buttons of which one is down: quick filters and view switches."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.text import ToolButton
from catalog_admin.service.glossary import meaning


def chip(text: str) -> QToolButton:
    made = ToolButton(text, "chip", meaning(text))
    made.setCheckable(True)
    return made


class Chips(QWidget):
    changed = Signal(str)

    def __init__(self, name: str, titles: Mapping[str, str]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._titles = titles
        self.buttons = {key: chip(title) for key, title in titles.items()}
        group = QButtonGroup(self)
        for each in self.buttons.values():
            group.addButton(each)
        group.buttonToggled.connect(self._toggled)
        self.choose(next(iter(titles)))
        self.line = flow(*self.buttons.values(), spacing=4)  # which others may join
        self.setLayout(self.line)

    @property
    def chosen(self) -> str:
        return next(key for key, each in self.buttons.items() if each.isChecked())

    def choose(self, key: str) -> None:
        self.buttons[key].setChecked(True)

    def _toggled(self, _chip: QToolButton, is_down: bool) -> None:
        """Tab stops at the button that is down, and the arrows lead on from there."""
        if is_down:
            for each in self.buttons.values():
                each.setFocusPolicy(Qt.FocusPolicy.TabFocus if each.isChecked() else Qt.FocusPolicy.NoFocus)
            self.changed.emit(self.chosen)

    def set_counts(self, counts: Mapping[str, int]) -> None:
        for key, number in counts.items():
            self.buttons[key].setText(f"{self._titles[key]}  {number:,}")
