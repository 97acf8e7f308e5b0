"""Keeping the buttons and the focus in view on a small screen."""

from PySide6.QtCore import QMargins, QSize, Qt
from PySide6.QtWidgets import QApplication, QBoxLayout, QFrame, QLayout, QScrollArea, QVBoxLayout, QWidget

_FRAME = QMargins(4, 32, 4, 4)  # the title bar and borders, which are unknown until a window is shown


def room_for(window: QWidget) -> QSize:
    """Return the largest size that a window can have on its screen."""
    return window.screen().availableSize().shrunkBy(_FRAME)


class Scroller(QScrollArea):
    """A frameless area that scrolls where room is short, and never hides the focus.

    One that `has_text` which Tab cannot otherwise reach takes the focus itself, and the arrows scroll it.
    """

    def __init__(self, name: str = "", *, has_text: bool = False) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setObjectName("readable" if has_text else "")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if has_text else Qt.FocusPolicy.NoFocus)
        if isinstance(application := QApplication.instance(), QApplication):
            application.focusChanged.connect(self._follow_focus)

    def _follow_focus(self, before: QWidget | None, focused: QWidget | None) -> None:
        """Qt does this only for a Tab that began inside the area."""
        if before and focused and self.isAncestorOf(focused) and is_out_of_view(focused):
            self.ensureWidgetVisible(focused, 0, 0)


def scrolling(content: QWidget, name: str = "") -> Scroller:
    """Return an area that scrolls the content. With a name, it takes the focus."""
    area = Scroller(name, has_text=bool(name))
    area.setWidget(content)
    return area


def is_out_of_view(widget: QWidget) -> bool:
    """Whether a widget lies wholly beyond the edge of one that holds it."""
    box, parent = widget.rect(), widget.parentWidget()
    while parent and not widget.isWindow():
        box = box.translated(widget.pos()) & parent.rect()
        widget, parent = parent, parent.parentWidget()
    return box.isEmpty()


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
