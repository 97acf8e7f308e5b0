"""Labels, buttons and layouts. Qt guesses at HTML; here catalog text always stays text."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from html import escape
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QEnterEvent,
    QFontMetrics,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSplitter,
    QStyle,
    QStyleOptionComboBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from catalog_admin.service.columns.tones import Tone

Part = QWidget | QLayout | None

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)

_BREAK = "\N{ZERO WIDTH SPACE}"
_LONG_WORD = re.compile(r"\S{36,}")
# Ever smaller pieces of a text: words, parts of a name, its capitalised parts, and characters.
_PIECES = [re.compile(each) for each in (r"\s*\S+", r"[^_\\.]+[_\\.]*|.", r".[^A-Z]*", r".")]
_LONGEST_PIECE, _LONGEST_TITLE = 20, 60  # characters
_NARROWEST_LIST, _WIDEST_LIST = 20, 48


def breakable(text: str) -> str:
    """Qt wraps only between words, so one long name or path would widen the window past the screen."""
    return _LONG_WORD.sub(lambda word: _BREAK.join(wrapped(word[0], len, _LONGEST_PIECE)), text)


def wrapped(text: str, measure: Callable[[str], int], width: int) -> list[str]:
    """Return the lines in which a text fits a width. A name is broken only if no line can hold it."""
    lines = [""]

    def add(piece: str, depth: int) -> None:
        if depth < len(_PIECES) and measure(piece.lstrip()) > width:
            for smaller in _PIECES[depth].findall(piece):
                add(smaller, depth + 1)
        elif lines[-1] and measure(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece

    add(text, 0)
    return lines


def tooltip(text: str) -> str:
    return f'<p style="white-space: pre-wrap">{escape(breakable(text))}</p>' if text else ""


def literal(text: str) -> str:
    """For a button, tab or menu entry, where & would start a shortcut and nothing wraps."""
    if len(text) > _LONGEST_TITLE:
        text = f"{text[: _LONGEST_TITLE // 2]}…{text[-_LONGEST_TITLE // 2 :]}"
    return text.replace("&", "&&")


def set_tone(widget: QWidget, tone: Tone | None) -> None:
    widget.setProperty("tone", str(tone or ""))
    widget.style().polish(widget)


def set_primary(action: QPushButton, primary: bool) -> None:
    action.setProperty("primary", primary)
    action.style().polish(action)
    action.updateGeometry()


class Label(QLabel):
    """Plain text that can be selected. Roles: page, headline, heading, note, badge."""

    def __init__(self, text: str = "", role: str = "", *, wrap: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(wrap)
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(breakable(text) if self.wordWrap() else text)

    def text(self) -> str:
        return super().text().replace(_BREAK, "")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = popup_menu(self)
        menu.addAction("&Copy", self._copy)
        menu.popup(event.globalPos())

    def _copy(self) -> None:
        """Without the invisible breaks, which would spoil a name pasted into a query."""
        QGuiApplication.clipboard().setText(self.selectedText().replace(_BREAK, "") or self.text())

    def say(self, text: str, tone: Tone | None = None) -> None:
        """Takes no room while it has nothing to say."""
        self.setText(text)
        set_tone(self, tone)
        if not text or self.parentWidget():  # Showing a widget with no parent would open a window.
            self.setVisible(bool(text))


class ElidedLabel(Label):
    """One line, or where room is short two smaller ones. Only what they cannot hold is shortened."""

    def __init__(self, text: str, role: str) -> None:
        super().__init__(text, role, wrap=False)
        self.setMinimumWidth(12 * self.fontMetrics().averageCharWidth())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.sizeHint().width() <= self.width():
            super().paintEvent(event)
            return
        font = self.font()
        font.setPointSizeF(QGuiApplication.font().pointSizeF())
        metrics = QFontMetrics(font)
        first = wrapped(self.text(), metrics.horizontalAdvance, self.width())[0]
        rest = metrics.elidedText(
            self.text()[len(first) :].strip(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.setFont(font)
            painter.drawText(self.rect(), self.alignment(), f"{first}\n{rest}".strip())


class NameList(QComboBox):
    """A drop-down list. Where room is short it shortens the chosen name, but not in its tip or its list."""

    def __init__(self) -> None:
        super().__init__(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)

    def sizeHint(self) -> QSize:
        return self._within(super().sizeHint(), _WIDEST_LIST)

    def minimumSizeHint(self) -> QSize:
        return self._within(super().sizeHint(), _NARROWEST_LIST)

    def _within(self, size: QSize, characters: int) -> QSize:
        return size.boundedTo(QSize(characters * self.fontMetrics().averageCharWidth(), size.height()))

    def enterEvent(self, event: QEnterEvent) -> None:
        self.setToolTip(tooltip(self.currentText() * (self.shown_text() != self.currentText())))
        super().enterEvent(event)

    def showPopup(self) -> None:
        view = self.view()
        needed = view.sizeHintForColumn(0) + view.verticalScrollBar().sizeHint().width() + 4
        view.setMinimumWidth(min(needed, self.screen().availableSize().width() - 8))
        super().showPopup()

    def shown_text(self) -> str:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        field = QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(QStyle.ComplexControl.CC_ComboBox, option, field, self).width() - 2
        return self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideMiddle, room)

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        option.currentText = self.shown_text()
        with QPainter(self) as painter:
            self.style().drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option, painter, self)
            self.style().drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option, painter, self)


def choice_box(titles: Mapping[Any, str], chosen: object = None) -> QComboBox:
    """Return a drop-down list of these titles, whose keys are its data."""
    box = NameList()
    for key, title in titles.items():
        box.addItem(title, str(key) if isinstance(key, StrEnum) else key)
    box.setCurrentIndex(list(titles).index(chosen) if chosen in titles else 0)
    return box


class Button(QPushButton):
    """Enter presses it while it has the focus. Qt does that only for a dialog's default button."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not _press_on_enter(self, event):
            super().keyPressEvent(event)


class ToolButton(QToolButton):
    """A small button that Enter presses too. Its `look` is a name in the style sheet."""

    def __init__(self, text: str, look: str, tip: str) -> None:
        super().__init__()
        self.setText(text)
        self.setObjectName(look)
        self.setToolTip(tooltip(tip))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not _press_on_enter(self, event):
            super().keyPressEvent(event)


def _press_on_enter(focused: QAbstractButton, event: QKeyEvent) -> bool:
    """Return whether the key was Enter."""
    if event.key() in ENTER_KEYS and not event.isAutoRepeat():
        focused.click()
    return event.key() in ENTER_KEYS


def caption(text: str, field: QWidget) -> QLabel:
    """A field's label, with a shortcut where & stands. It also gives the field its accessible name."""
    label = QLabel(text)
    label.setBuddy(field)
    field.setAccessibleName(text.replace("&", "").rstrip(":"))
    return label


def button(text: str, clicked: Callable[[], object], *, primary: bool = False) -> QPushButton:
    made = Button(text)
    made.setProperty("primary", primary)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: clicked())
    return made


def menu_button(text: str, fill: Callable[[QMenu], object]) -> QPushButton:
    """Return a button whose menu is filled each time that it opens."""
    made = Button(text)
    made.setMenu(menu := QMenu(made))
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(lambda: fill(menu))
    return made


def row(*parts: Part, grow: Part = None) -> QHBoxLayout:
    """Return the parts side by side. None stretches, and `grow` takes the spare room."""
    _add_parts(layout := QHBoxLayout(), parts, grow)
    layout.setSpacing(6)
    return layout


def stacked(
    *parts: Part, grow: Part = None, margins: int | tuple[int, int, int, int] = -1, spacing: int = -1
) -> QVBoxLayout:
    """Return the parts one above another. Margins and spacing are the style's unless they are given."""
    _add_parts(layout := QVBoxLayout(), parts, grow)
    layout.setContentsMargins(*((margins,) * 4 if isinstance(margins, int) else margins))
    layout.setSpacing(spacing)
    return layout


def _add_parts(layout: QBoxLayout, parts: Sequence[Part], grow: Part) -> None:
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))


def holder(layout: QLayout) -> QWidget:
    """Return a widget that holds a layout, with no margin."""
    layout.setContentsMargins(0, 0, 0, 0)
    (made := QWidget()).setLayout(layout)
    return made


def splitter(shares: Mapping[QWidget, int], way: Qt.Orientation = Qt.Orientation.Horizontal) -> QSplitter:
    """Return these parts with handles between them, each with its percentage of the room."""
    made = QSplitter(way, childrenCollapsible=False, handleWidth=8)
    for part in shares:
        made.addWidget(part)
    made.setSizes([100 * share for share in shares.values()])
    return made


def popup_menu(owner: QWidget) -> QMenu:
    """Return a menu that is deleted when it closes."""
    menu = QMenu(owner)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu
