"""Showing SQL, and handing a script out."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from catalog_admin.gui.widgets.notice import Dialog
from catalog_admin.gui.widgets.saving import save_as
from catalog_admin.gui.widgets.sql_colours import SqlHighlighter
from catalog_admin.gui.widgets.text import Label, button


class SqlView(QPlainTextEdit):
    def __init__(self, name: str, text: str = "") -> None:
        super().__init__(text, readOnly=True, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.highlighter = SqlHighlighter(self.document())


class ScriptDialog(Dialog):
    taken = Signal()  # the script was copied or saved

    def __init__(self, parent: QWidget, database: str, script: str, verb: str = "Change") -> None:
        super().__init__(parent, "Script")
        self.view = SqlView("Script", script)
        self.note = Label("Nothing has been changed. Copying or saving the script notes it in the journal.")
        self.body.addWidget(self.note)
        self.body.addWidget(self.view)

        def copy() -> None:
            QGuiApplication.clipboard().setText(script)
            self.note.setText("The script is on the clipboard. Nothing has been changed.")
            self.taken.emit()

        def content() -> bytes:
            self.taken.emit()
            # The byte order mark is how SSMS and sqlcmd tell UTF-8. On Windows, psql would stumble on it.
            return script.encode("ascii" if script.endswith("$change$;\n") else "utf-8-sig")

        def save() -> None:
            save_as(self, f"{verb} {database}.sql", "SQL script", content)

        self.add_close(button("C&opy", copy), button("&Save…", save))
        self.resize(parent.size())

    def add_note(self, sentence: str) -> None:
        self.note.setText(f"Nothing has been changed. {sentence}")
