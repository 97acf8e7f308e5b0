"""Telling the user something: a banner in place, an error in a dialog, progress with Cancel."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFrame,
    QLayout,
    QPlainTextEdit,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from catalog_admin.errors import AdminError
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.text import Label, button, row, set_tone
from catalog_admin.paths import APP_NAME
from catalog_admin.service.columns.tones import Tone

Action = tuple[str, Callable[[], object]]


class Notice(QFrame):
    """A tinted banner with an optional action and details. Hidden until it has something to say."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.title = Label(role="heading")
        self.message = Label()
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setAccessibleName("Details")
        self.details.setFixedHeight(6 * self.fontMetrics().height())
        self.details_button = button("Details", lambda: self.details.setVisible(self.details.isHidden()))
        self.action_button = button("", lambda: self._action())
        self._action: Callable[[], object] = self.hide
        words = QVBoxLayout()
        words.setSpacing(2)
        words.addWidget(self.title)
        words.addWidget(self.message)
        line = row(words, self.action_button, self.details_button)
        line.setStretch(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 6, 8, 6)
        layout.addLayout(line)
        layout.addWidget(self.details)
        self.hide()

    def say(
        self,
        text: str,
        tone: Tone = Tone.INFO,
        title: str = "",
        details: str = "",
        action: Action | None = None,
    ) -> None:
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

    def say_error(self, error: AdminError, action: Action | None = None) -> None:
        self.say(error.remedy, Tone.BAD, error.title, error.details, action)


class Dialog(QDialog):
    """Shown with `open`, never `exec`, and deleted when it closes."""

    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.body = QVBoxLayout(self)

    def add_buttons(self, which: QDialogButtonBox.StandardButton) -> QDialogButtonBox:
        buttons = QDialogButtonBox(which)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.body.addWidget(buttons)
        return buttons


class ErrorDialog(Dialog):
    def __init__(self, parent: QWidget | None, error: AdminError) -> None:
        super().__init__(parent, APP_NAME)
        self.notice = Notice()
        self.notice.setFixedWidth(80 * self.fontMetrics().averageCharWidth())
        self.body.addWidget(self.notice)
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.notice.say_error(error)
        self.add_buttons(QDialogButtonBox.StandardButton.Close)


def show_error(parent: QWidget, error: AdminError) -> None:
    ErrorDialog(parent, error).open()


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
