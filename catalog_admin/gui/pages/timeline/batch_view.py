"""What the views of a whole batch share: an answer, fields that check their input, and a chart."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QSplitter, QVBoxLayout, QWidget

from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.text import Label
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.timeline import RunView

T = TypeVar("T")

_LEAST_LINES = 10


class _Split(QSplitter):
    def sizeHint(self) -> QSize:
        """A plot asks for far more height than it needs, which would make the view scroll."""
        return self.minimumSize()


class BatchView(QWidget):
    answered = Signal(str)  # for the page's headline

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.note = Label(role="note")
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(0, 0, 0, 0)

    def show_view(self, view: RunView) -> None:
        """Work the answer out for this run's batch."""
        raise NotImplementedError

    def add_split(self, orientation: Qt.Orientation, shares: dict[QWidget, int]) -> None:
        """Add these parts, each with its percentage of the room, and the note under them."""
        split = _Split(orientation, childrenCollapsible=False, handleWidth=8)
        split.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        split.setMinimumHeight(_LEAST_LINES * self.fontMetrics().height())
        for part in shares:
            split.addWidget(part)
        split.setSizes([100 * share for share in shares.values()])
        self.body.addWidget(split, 1)
        self.body.addWidget(self.note)


class CheckedField(QLineEdit, Generic[T]):
    """A short field, with a `problem` for its owner to place beside it."""

    def __init__(self, read: Callable[[str], T], widest: str) -> None:
        super().__init__()
        self._read = read
        self.problem = Label()
        self.problem.hide()
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 20)

    def checked(self) -> T | None:
        """Return the value, or else say what is wrong and return None."""
        try:
            value = self._read(self.text())
        except ValueError as error:
            self.complain(str(error))
            return None
        self.complain("")
        return value

    def complain(self, text: str) -> None:
        self.problem.say(text, Tone.BAD)
        self.setAccessibleDescription(text)


def dashed(tone: Tone, width: int = 1) -> Any:
    return pg.mkPen(colour(tone), width=width, style=Qt.PenStyle.DashLine)
