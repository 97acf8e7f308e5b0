"""A list of values as table rows. It sorts, filters and groups by itself, far faster than a proxy model."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QFont

from catalog_admin.domain.runs.result import RunResult
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.badges import badge_icon
from catalog_admin.gui.widgets.text import tooltip
from catalog_admin.service.columns.column import Column
from catalog_admin.service.glossary import meaning

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex

# Looked up once: Qt asks for every role of every cell, and enum access is slow.
_DISPLAY, _TOOLTIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole
_FOREGROUND, _BACKGROUND = Qt.ItemDataRole.ForegroundRole, Qt.ItemDataRole.BackgroundRole
_FONT, _ALIGNMENT = Qt.ItemDataRole.FontRole, Qt.ItemDataRole.TextAlignmentRole
_SIGN = Qt.ItemDataRole.DecorationRole
_ROLES = frozenset((_SIGN, _DISPLAY, _TOOLTIP, _FOREGROUND, _BACKGROUND, _FONT, _ALIGNMENT))
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ROOT = QModelIndex()
_RESULTS = {str(result): result for result in RunResult}
_LONGEST_CELL = 500  # characters
_CODE_TITLES = ("Next load", "Status")  # columns of terms that have no tone


@dataclass(frozen=True)
class Grouping(Generic[T]):
    name: Callable[[T], str]
    describe: Callable[[list[T]], str]  # follows the name in the group's own row


@dataclass(frozen=True)
class Group:
    name: str
    text: str


class TableModel(QAbstractTableModel, Generic[T]):
    def __init__(self, columns: Sequence[Column[T]], parent: QObject) -> None:
        super().__init__(parent)
        self.columns = columns
        self.values: Sequence[T] = ()
        self.search = ""
        self.search_text: Callable[[T], str] = lambda value: " ".join(c.text(value) for c in columns)
        self.grouping: Grouping[T] | None = None
        self.collapsed: set[str] = set()
        self.order: tuple[int, bool] | None = None  # column, and whether descending
        self.matching: list[T] = []  # in the order shown, also those in collapsed groups
        self.lines: list[T | Group] = []
        self._ordered: tuple[tuple[int, bool] | None, list[T]] | None = None
        self._bold = QFont()
        self._bold.setBold(True)

    def set_values(self, values: Sequence[T], grouping: Grouping[T] | None) -> None:
        self.values, self.grouping, self._ordered = values, grouping, None

    def arrange(self) -> None:
        """Call after changing any attribute."""
        self.beginResetModel()
        self.matching = self._searched(self._in_order())
        self.lines = list(self.matching)
        if self.grouping:
            groups: defaultdict[str, list[T]] = defaultdict(list)
            for value, name in zip(self.matching, map(self.grouping.name, self.matching), strict=True):
                groups[name].append(value)
            self.matching = list(chain(*groups.values()))
            self.lines = []
            for name, members in groups.items():
                closed = name in self.collapsed and not self.search
                text = f"{'▸' if closed else '▾'}  {name}   ·   {self.grouping.describe(members)}"
                self.lines += [Group(name, text), *([] if closed else members)]
        self.endResetModel()

    def _in_order(self) -> list[T]:
        """Kept, since every letter of a search arranges the rows again."""
        if self._ordered is None or self._ordered[0] != self.order:
            self._ordered = self.order, self._sorted(list(self.values))
        return self._ordered[1]

    def _searched(self, values: list[T]) -> list[T]:
        if not (words := self.search.casefold().split()):
            return values
        found = list(zip(values, map(str.casefold, map(self.search_text, values)), strict=True))
        for word in words:
            found = [pair for pair in found if word in pair[1]]
        return [value for value, _ in found]

    def _sorted(self, values: list[T]) -> list[T]:
        if self.order is None:
            return values
        column = self.columns[self.order[0]]
        keys: list[Any] = list(
            map(column.sort or (lambda value: column.text(value).casefold() or None), values)
        )
        known = [at for at, key in enumerate(keys) if key is not None]
        known.sort(key=keys.__getitem__, reverse=self.order[1])
        return [values[at] for at in known] + [v for v, key in zip(values, keys, strict=True) if key is None]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.lines)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _ALIGNMENT, _TOOLTIP) or orientation != Qt.Orientation.Horizontal:
            return None
        column = self.columns[section]
        if role == _TOOLTIP:
            return tooltip(meaning(column.term or column.title))
        return column.title if role == _DISPLAY else _RIGHT if column.right else _LEFT

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in _ROLES or not index.isValid():
            return None
        line, column = self.lines[index.row()], self.columns[index.column()]
        if isinstance(line, Group):
            looks = {
                _DISPLAY: "" if index.column() else line.text,
                _FONT: self._bold,
                _BACKGROUND: colour("panel"),
            }
            return looks.get(Qt.ItemDataRole(role))
        if role == _DISPLAY:
            return shorten(column.text(line))
        if role == _TOOLTIP:
            return tooltip(_tip(column, line))
        if role == _SIGN:
            return badge_icon(result) if (result := signed_result(column, line)) else None
        if role == _ALIGNMENT:
            return _RIGHT if column.right else _LEFT
        if role == _FOREGROUND and column.tone and (tone := column.tone(line)):
            return colour(tone)
        return None


def shorten(text: str) -> str:
    """Return a cell's text as one paragraph. Its tooltip and an export have the rest of a very long one."""
    return " ".join(text[:_LONGEST_CELL].splitlines()) + "…" * (len(text) > _LONGEST_CELL)


def signed_result(column: Column[T], value: T) -> RunResult | None:
    """Return the result whose sign a cell shows, if it shows one."""
    result = None
    if column.result:
        result = column.result(value)
    elif column.tone:
        result = _RESULTS.get(column.text(value))
    return None if result == RunResult.SUCCESS else result


def _tip(column: Column[T], value: T) -> str:
    """Return a cell's own tip, and then what the glossary says of its outcome or code."""
    own = (column.tip or column.full or column.text)(value)[:2000]
    if not (column.tone or column.title in _CODE_TITLES):
        return own
    explained = meaning(column.text(value)) or meaning(signed_result(column, value) or "")
    return "\n".join(filter(None, (own, explained)))
