"""A row of buttons of which one is down: quick filters and view switches."""

from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.text import tooltip
from catalog_admin.service.glossary import meaning


def chip(text: str) -> QToolButton:
    made = QToolButton()
    made.setObjectName("chip")
    made.setText(text)
    made.setToolTip(tooltip(meaning(text)))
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
        self.choose(next(iter(titles)))
        group.buttonToggled.connect(lambda _chip, down: self.changed.emit(self.chosen) if down else None)
        self.setLayout(flow(*self.buttons.values(), spacing=4))

    @property
    def chosen(self) -> str:
        return next(key for key, each in self.buttons.items() if each.isChecked())

    def choose(self, key: str) -> None:
        self.buttons[key].setChecked(True)

    def set_counts(self, counts: Mapping[str, int]) -> None:
        for key, number in counts.items():
            self.buttons[key].setText(f"{self._titles[key]}  {number:,}")
