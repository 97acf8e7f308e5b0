"""The strip under every table: how many rows it shows, and its Export button."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from catalog_admin.domain.wording import count
from catalog_admin.gui.widgets.text import Label, ToolButton, row
from catalog_admin.service.columns.tones import Tone


class TableFooter(QWidget):
    def __init__(self, table: QWidget, export: Callable[[], None]) -> None:
        super().__init__(table)
        self.setObjectName("footer")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.rows = Label(role="note", wrap=False)
        self.export = ToolButton("Export…", "export", "Save these rows, with every column, as a CSV file")
        self.export.setAccessibleName(f"Export {table.accessibleName()}")
        self.export.clicked.connect(export)
        layout = row(self.rows, None, self.export)
        layout.setContentsMargins(6, 1, 1, 0)
        self.setLayout(layout)
        self.show_count(0, 0)
        self._table = table
        table.setStyleSheet(f"QTableView {{ padding-bottom: {self.sizeHint().height()}px; }}")

    def place(self) -> None:
        """Move to the bottom edge of the table, whenever that is resized."""
        height = self.sizeHint().height()
        self.setGeometry(1, self._table.height() - height - 1, self._table.width() - 2, height)

    def show_count(self, matching: int, total: int) -> None:
        if matching < total:
            self.rows.say(f"Filtered: {matching:,} of {total:,}", Tone.WARNING)
        else:
            self.rows.say(count(total, "row"))
        self.export.setEnabled(matching > 0)
