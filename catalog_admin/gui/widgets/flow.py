"""A row that wraps onto further lines where the window is narrow."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtWidgets import QLabel, QLayout, QLayoutItem, QSizePolicy, QSpacerItem, QWidget

Items = list[QLayoutItem]


def flow(*parts: QWidget | None, spacing: int = 6) -> "FlowLayout":
    """Return the parts side by side, wrapping as needed. None stretches. A caption stays with its field."""
    layout = FlowLayout()
    layout.setSpacing(spacing)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        if part is None:
            layout.addItem(QSpacerItem(0, 0, QSizePolicy.Policy.Expanding))
        else:
            layout.addWidget(part)
    return layout


class FlowLayout(QLayout):
    def __init__(self) -> None:
        super().__init__()
        self._items: Items = []
        # Qt asks for these many times in one pass, and says when they are out of date.
        self._heights: dict[int, int] = {}  # by width
        self._hint: QSize | None = None

    def invalidate(self) -> None:
        self._heights, self._hint = {}, None
        super().invalidate()

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)
        self.invalidate()

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def expandingDirections(self) -> Qt.Orientation:
        return Qt.Orientation(0)

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            heights = [_height(line, width) for line in self._lines(width)]
            self._heights[width] = sum(heights) + self.spacing() * max(len(heights) - 1, 0)
        return self._heights[width]

    def sizeHint(self) -> QSize:
        if self._hint is None:
            width = self._width([item for group in self._groups() for item in group])
            self._hint = QSize(width, self.heightForWidth(width))
        return self._hint

    def minimumSize(self) -> QSize:
        widths = (sum(i.minimumSize().width() + self.spacing() for i in group) for group in self._groups())
        return QSize(max(widths, default=self.spacing()) - self.spacing(), self.sizeHint().height())

    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        top = rect.top() + max(rect.height() - self.heightForWidth(rect.width()), 0) // 2
        for line in self._lines(rect.width()):
            left, height = rect.left(), _height(line, rect.width())
            for item, width in zip(line, self._share(line, rect.width()), strict=True):
                item.setGeometry(QRect(left, top, width, height))
                left += width if item.spacerItem() else width + self.spacing()
            top += height + self.spacing()

    def _groups(self) -> list[Items]:
        """Return the items in view, in the runs that no line break may part."""
        groups: list[Items] = []
        for item in self._items:
            if item.isEmpty() and not item.spacerItem():
                continue
            before = groups[-1][-1].widget() if groups else None
            if groups and (item.spacerItem() or (isinstance(before, QLabel) and before.buddy())):
                groups[-1].append(item)
            else:
                groups.append([item])
        return groups

    def _lines(self, width: int) -> list[Items]:
        lines: list[Items] = []
        for group in self._groups():
            if lines and self._width(lines[-1] + group) <= width:
                lines[-1] += group
            else:
                lines.append(group)
        return lines

    def _width(self, line: Items) -> int:
        widths = [item.sizeHint().width() for item in line if not item.spacerItem()]
        return sum(widths) + self.spacing() * max(len(widths) - 1, 0)

    def _share(self, line: Items, room: int) -> list[int]:
        """Return each item's width. Spare room goes to the stretches, or else to the widgets that expand."""
        widths, spare = [item.sizeHint().width() for item in line], room - self._width(line)
        if spare < 0:
            widths[widths.index(max(widths))] += spare
            return widths
        takers = [at for at, item in enumerate(line) if item.spacerItem()] or [
            at for at, item in enumerate(line) if item.expandingDirections() & Qt.Orientation.Horizontal
        ]
        for at in takers:
            widths[at] = min(widths[at] + spare // len(takers), line[at].maximumSize().width())
        return widths


def _height(line: Items, room: int) -> int:
    return max(
        item.heightForWidth(min(item.sizeHint().width(), room))
        if item.hasHeightForWidth()
        else item.sizeHint().height()
        for item in line
    )
