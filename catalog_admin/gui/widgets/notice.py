"""Telling the user something: a banner in place, an error in a dialog, progress with Cancel."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QCursor, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QInputDialog,
    QLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QStyle,
    QVBoxLayout,
    QWidget,
)

from catalog_admin.errors import AdminError
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.screen_fit import needed_height, room_for, scroll_first_items
from catalog_admin.gui.widgets.text import Label, button, row, set_tone, stacked
from catalog_admin.paths import APP_NAME
from catalog_admin.service.columns.tones import Tone

Action = tuple[str, Callable[[], object]]


class Notice(QFrame):
    """A tinted banner with an optional action and details. Hidden until it has something to say.

    It never moves a button from under the pointer. A dialog shifts to keep the button in place. On a page,
    a floating copy speaks until the pointer has left the button.
    """

    def __init__(self, *, moves_buttons: bool = True) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._moves_buttons = moves_buttons
        self._held_for: QWidget | None = None  # the button under the pointer
        self._floating: Notice | None = None
        self._postponed: Callable[[], None] = self.hide
        self._said: tuple[object, ...] = ()
        self.title = Label(role="heading")
        self.message = Label()
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setAccessibleName("Details")
        self.details.setFixedHeight(6 * self.fontMetrics().height())
        self.details_button = button("Details", lambda: self.details.setVisible(self.details.isHidden()))
        self.action_button = button("", lambda: self._action())
        self._action: Callable[[], object] = self.hide
        words = stacked(self.title, self.message, spacing=2)
        line = row(words, self.action_button, self.details_button, grow=words)
        self.setLayout(stacked(line, self.details, margins=(12, 6, 8, 6)))
        self.hide()

    def say(
        self,
        text: str,
        tone: Tone = Tone.INFO,
        title: str = "",
        details: str = "",
        action: Action | None = None,
    ) -> None:
        said = text, tone, title, details, action
        if said == self._said and (text or title):  # Saying it again must not make it float.
            return
        if not (text or title):
            self.hide()
        self._said = said
        if not self._hold_still():
            self._fill(*said)
            return
        self._postponed = partial(self._fill, *said)
        if text or title:
            self._float()._fill(*said)
            self._place_floating()

    def say_error(self, error: AdminError, action: Action | None = None) -> None:
        self.say(error.remedy, Tone.BAD, error.title, error.details, action)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Show an `AdminError` that ends the block."""
        try:
            yield
        except AdminError as error:
            self.say_error(error)

    def hide(self) -> None:
        if not self.isHidden():
            self._hold_still()
        self._postponed, self._said = self.hide, ()
        if self._floating:
            self._floating.setVisible(False)
        self.setVisible(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Leave, QEvent.Type.Hide):
            watched.removeEventFilter(self)
            QTimer.singleShot(0, self, self._release)
        return False

    def _hold_still(self) -> bool:
        """Keep a button under the pointer in place. Return whether the banner must wait to change."""
        parent, pointed = self.parentWidget(), QApplication.widgetAt(QCursor.pos())
        if self._held_for:
            return True
        if not (
            self._moves_buttons and parent and isinstance(pointed, QAbstractButton) and pointed.underMouse()
        ):
            return False
        if not parent.isAncestorOf(pointed) or self.isAncestorOf(pointed):
            return False
        if isinstance(dialog := self.window(), Dialog):
            dialog.keep_in_place(pointed)
            return False
        self._held_for = pointed
        pointed.installEventFilter(self)
        self._keep_room(not self.isHidden())
        self.setVisible(False)
        return True

    def _keep_room(self, keep: bool) -> None:
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(keep)
        self.setSizePolicy(policy)

    def _float(self) -> "Notice":
        if self._floating is None:
            self._floating = Notice()
            self._floating.setParent(self.parentWidget())
            self._floating.setProperty("floating", True)
            self._floating.move(0, self.window().height())  # Shown under the pointer, it would end the wait.
        return self._floating

    def _place_floating(self) -> None:
        """Put the copy at the edge of the page that is further from the button."""
        parent, floating = self.parentWidget(), self._float()
        if not (parent and self._held_for):
            return
        height = floating.heightForWidth(parent.width())
        is_high = self._held_for.mapTo(parent, QPoint()).y() < parent.height() // 2
        floating.setGeometry(0, parent.height() - height if is_high else 0, parent.width(), height)
        floating.raise_()

    def _release(self) -> None:
        self._held_for = None
        self._keep_room(False)
        if self._floating:
            self._floating.deleteLater()
            self._floating = None
        self._postponed()

    def _fill(self, text: str, tone: Tone, title: str, details: str, action: Action | None) -> None:
        set_tone(self, tone)
        self.title.say(title)
        self.message.say(text)
        self.details.setPlainText(details)
        self.details.hide()
        self.details_button.setVisible(bool(details))
        self.action_button.setVisible(action is not None)
        if action:
            self.action_button.setText(action[0])
            self._action = action[1]
        self.setVisible(bool(text or title))


class Dialog(QDialog):
    """Shown with `open`, never `exec`, and deleted when it closes. On a small screen it scrolls."""

    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.body = QVBoxLayout(self)
        self._scrolls = False

    def setVisible(self, visible: bool) -> None:
        if visible and self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            self.resize(self.size().boundedTo(room_for(self)))  # Placed too tall, it loses its title bar.
        super().setVisible(visible)
        if visible:
            self._fit_screen()

    def keep_in_place(self, pointed: QWidget) -> None:
        """Once the layout has changed, shift so that this widget is where it is now."""
        before = pointed.mapToGlobal(QPoint())

        def shift() -> None:
            self._fit_screen()
            self.move(self.pos() + before - pointed.mapToGlobal(QPoint()))
            self._stay_on_screen()

        QTimer.singleShot(0, pointed, shift)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.isVisible() and not event.spontaneous():
            QTimer.singleShot(0, self, self._fit_screen)

    def _fit_screen(self) -> None:
        self.body.activate()
        room = room_for(self)
        size = self.size().expandedTo(QSize(0, needed_height(self.body, min(self.width(), room.width()))))
        if not self._scrolls and needed_height(self.body, min(size.width(), room.width())) > room.height():
            self._scroll_the_form()
            size += QSize(self.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent) + 4, 0)
        if size.boundedTo(room) != self.size() and not self.isMaximized():
            self.resize(size.boundedTo(room))
            self._stay_on_screen()

    def _scroll_the_form(self) -> None:
        """Let everything scroll except the buttons and the messages just above them."""
        self._scrolls, number, focus = True, self.body.count() - 1, self.focusWidget()
        while (item := self.body.itemAt(number - 1)) and isinstance(item.widget(), Notice | BusyStrip):
            number -= 1
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetMinAndMaxSize)
        area = scroll_first_items(self.body, number)
        area.show()
        self.body.activate()
        if focus:
            focus.setFocus()

    def _stay_on_screen(self) -> None:
        screen, frame = self.screen().availableGeometry(), self.frameGeometry()
        left = max(min(frame.left(), screen.right() + 1 - frame.width()), screen.left())
        self.move(left, max(min(frame.top(), screen.bottom() + 1 - frame.height()), screen.top()))

    def add_close(self, *actions: QAbstractButton) -> QDialogButtonBox:
        """End with these buttons and Close."""
        self.body.addWidget(buttons := QDialogButtonBox(QDialogButtonBox.StandardButton.Close))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        for action in actions:
            buttons.addButton(action, QDialogButtonBox.ButtonRole.ActionRole)
        return buttons

    def add_save(self, save: Callable[[], object], *others: QWidget, text: str = "Save") -> QPushButton:
        """End with the others on the left, and on the right the button that Enter presses, and Cancel."""
        (confirm := button(text, save, primary=True)).setDefault(True)
        self.body.addLayout(row(*others, None, confirm, button("Cancel", self.reject)))
        return confirm


class WorkingDialog(Dialog):
    """It has tasks of its own, which end with it, and a notice for their failures."""

    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent, title)
        self.tasks, self.notice = Tasks(self), Notice()
        self.finished.connect(self.tasks.abandon)

    def add_progress(self) -> None:
        self.body.addWidget(self.notice)
        self.body.addWidget(BusyStrip(self.tasks))

    def work(
        self, text: str, job: Callable[[], object], done: Callable[[], object], key: str | None = None
    ) -> None:
        self.notice.hide()
        self.tasks.run(self, text, lambda _: job(), lambda _: done(), self.notice.say_error, key)


class ErrorDialog(Dialog):
    def __init__(self, parent: QWidget | None, error: AdminError) -> None:
        super().__init__(parent, APP_NAME)
        self.notice = Notice()
        self.notice.setFixedWidth(80 * self.fontMetrics().averageCharWidth())
        self.body.addWidget(self.notice)
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.notice.say_error(error)
        self.add_close()


def show_error(parent: QWidget, error: AdminError) -> None:
    ErrorDialog(parent, error).open()


def input_dialog(parent: QWidget, title: str, question: str) -> QInputDialog:
    """Return a dialog that asks for one value, and is deleted when it closes."""
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLabelText(question)
    return dialog


class BusyStrip(QWidget):
    """What the tasks are doing, and the way to stop them. Hidden while there are none."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.text = Label(wrap=False)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedSize(160, 10)
        self.cancel_button = button("Stop", tasks.cancel)
        layout = row(self.bar, self.text, self.cancel_button, None)
        layout.setContentsMargins(6, 0, 6, 0)
        self.setLayout(layout)
        tasks.progress.connect(self._show_progress)
        tasks.busy_changed.connect(self.setVisible)
        self.hide()

    def _show_progress(self, text: str, fraction: float | None) -> None:
        self.text.setText(f"{text}…")
        self.bar.setMaximum(0 if fraction is None else 100)
        self.bar.setValue(round(100 * (fraction or 0)))
