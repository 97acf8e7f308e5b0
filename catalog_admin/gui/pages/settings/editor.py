"""The card in which one setting is explained and edited."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit, QWidget

from catalog_admin.domain.catalog.known_settings import Form, meaning_of, mistake, value_to_store
from catalog_admin.domain.catalog.settings import Setting
from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.text import Label, caption, row, stacked
from catalog_admin.service.columns.tones import Tone


class Editor(QFrame):
    edited = Signal(Setting, str)
    entered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self._setting = Setting("", "", None)
        self.name = Label(role="heading")
        self.meaning = Label()
        # Not a spin box, which would turn a typed 16.5 into 165 without a word.
        self.text = QLineEdit()
        self.switch = QComboBox()
        self.switch.addItem("On (Y)", "Y")
        self.switch.addItem("Off (N)", "N")
        self.switch.setAccessibleName("New value")
        self.caption = caption("&New value", self.text)
        self.allowed = Label(role="note", wrap=False)
        self.problem = Label()
        fields = row(self.caption, self.text, self.switch, self.allowed, None)
        self.setLayout(stacked(self.name, self.meaning, fields, self.problem))
        self.text.textEdited.connect(self._edit)
        self.text.returnPressed.connect(self.entered)
        self.switch.activated.connect(lambda: self._edit(self.switch.currentData()))

    @property
    def field(self) -> QWidget:
        return self.switch if meaning_of(self._setting).form == Form.SWITCH else self.text

    def show_setting(self, setting: Setting, typed: str | None, explanation: str) -> None:
        """`typed` is an edit that waits for its confirmation."""
        self._setting, meaning = setting, meaning_of(setting)
        editable, value = meaning.form != Form.FIXED, setting.value or "" if typed is None else typed
        self.name.setText(setting.key)
        self.meaning.setText(explanation)
        if self.text.text() != value:  # A refresh must not move the cursor.
            self.text.setText(value)
        self.text.setFixedWidth(
            self.fontMetrics().averageCharWidth() * (40 if meaning.form == Form.TEXT else 16)
        )
        self.switch.setCurrentIndex(self.switch.findData(value.rstrip().upper()))
        for field in (self.text, self.switch):
            field.setVisible(editable and field is self.field)
        self.caption.setBuddy(self.field)
        self.caption.setVisible(editable)
        self.allowed.say(f"It takes {meaning.allowed}." if editable and self.field is self.text else "")
        self._check(typed)

    def _edit(self, typed: str) -> None:
        self._check(typed)
        self.edited.emit(self._setting, typed)

    def _check(self, typed: str | None) -> None:
        self.problem.say(mistake(self._setting) or "", Tone.WARNING)
        if typed is not None and typed != (self._setting.value or ""):
            try:
                value_to_store(self._setting, typed)
                self.problem.say("")
            except AdminError as error:
                self.problem.say(str(error), Tone.BAD)
