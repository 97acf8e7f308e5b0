"""Stating the least and the most rows to expect of a package, and whether it is a full load."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.gui.widgets.text import button, row

_LEARNED, _LARGEST = -1, 2**31 - 1


class RowLimits(QWidget):
    stated = Signal(object)  # StatedRows

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[int, StatedRows] | None = None
        self.least, self.most = _box("Least"), _box("Most")
        self.full_load, self.save = QCheckBox("Full load"), button("Save", self._save)
        self.full_load.setToolTip("Each load replaces the rows before it, and so makes up for a thin one.")
        self.setLayout(layout := row(self.least, self.most, self.full_load, self.save, None))
        layout.setContentsMargins(0, 0, 0, 0)

    def show_stated(self, package_id: int, stated: StatedRows) -> None:
        if self._shown != (package_id, stated):  # A refresh leaves what is being typed.
            self._shown = package_id, stated
            for box, rows in ((self.least, stated.least), (self.most, stated.most)):
                box.setValue(_LEARNED if rows is None else min(rows, _LARGEST))
            self.full_load.setChecked(stated.is_full_load)

    def _save(self) -> None:
        self.stated.emit(StatedRows(_value(self.least), _value(self.most), self.full_load.isChecked()))


def _box(word: str) -> QSpinBox:
    box = QSpinBox(minimum=_LEARNED, maximum=_LARGEST, prefix=f"{word}: ")
    box.setValue(_LEARNED)
    box.setSpecialValueText(f"{word}: learned")
    box.setAccessibleName(f"{word} rows of a load")
    box.setToolTip(f"The {word.lower()} rows to expect of each load. Step below 0 to have it learned.")
    box.setMinimumWidth(90)
    return box


def _value(box: QSpinBox) -> int | None:
    return None if box.value() == _LEARNED else box.value()
