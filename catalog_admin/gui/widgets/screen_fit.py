"""Keeping a dialog on a small screen, with its buttons in view."""

from PySide6.QtCore import QMargins, QSize, Qt
from PySide6.QtWidgets import QBoxLayout, QFrame, QLayout, QScrollArea, QVBoxLayout, QWidget

_FRAME = QMargins(4, 32, 4, 4)  # the title bar and borders, which are unknown until a window is shown


def room_for(window: QWidget) -> QSize:
    """Return the largest size that a window can have on its screen."""
    return window.screen().availableSize().shrunkBy(_FRAME)


def scrolling(content: QWidget) -> QScrollArea:
    """Return a frameless area that scrolls the content where room is short."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def needed_height(layout: QLayout, width: int) -> int:
    """Return the least height at which a layout clips nothing."""
    return max(layout.totalMinimumSize().height(), layout.totalMinimumHeightForWidth(width))


def scroll_first_items(layout: QBoxLayout, number: int) -> QScrollArea:
    """Move the first items of a layout into an area that scrolls, and return it."""
    content = QWidget()
    inner = QVBoxLayout(content)
    inner.setContentsMargins(0, 0, 4, 0)
    area = scrolling(content)
    layout.insertWidget(number, area, 1)
    for _ in range(number):
        stretch, item = layout.stretch(0), layout.takeAt(0)
        assert item is not None
        if widget := item.widget():
            inner.addWidget(widget, stretch, item.alignment())
        elif nested := item.layout():
            inner.addLayout(nested, stretch)
        else:
            inner.addStretch(stretch)
    return area
