"""Help > Diagnostics."""

import PySide6
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from catalog_admin.gui.widgets.notice import Dialog
from catalog_admin.gui.widgets.text import Label, button
from catalog_admin.service.about import describe


class DiagnosticsDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Diagnostics")
        report = describe(f"PySide6 {PySide6.__version__} ({QGuiApplication.platformName()})")
        self.text = QPlainTextEdit(report, readOnly=True)
        self.text.setAccessibleName("Versions, drivers and the log")
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.body.addWidget(
            Label("This holds no password. The log may name servers, logins and files.", "note")
        )
        self.body.addWidget(self.text)
        copy = button("&Copy", lambda: QGuiApplication.clipboard().setText(report))
        self.add_close(copy)
        self.resize(820, 480)
