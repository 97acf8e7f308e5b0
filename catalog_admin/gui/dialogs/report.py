"""Saving the report for a ticket."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialogButtonBox, QWidget

from catalog_admin.gui.widgets.notice import Dialog, Notice, show_error
from catalog_admin.gui.widgets.saving import ask_save_path
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.tones import Tone


def save_report(workspace: Workspace, parent: QWidget) -> None:
    session, analysis = workspace.session, workspace.analysis

    def write(path: Path) -> None:
        from catalog_admin.service.report import write_report  # The window need not wait for Jinja2.

        workspace.run(
            parent,
            "Writing the report",
            lambda work: write_report(session, path, work),
            lambda _: ReportSaved(parent, path).open(),
            lambda error: show_error(parent, error),
        )

    ask_save_path(
        parent, f"{session.database} {analysis.catalog.now:%Y-%m-%d %H%M}.html", "HTML report", write
    )


class ReportSaved(Dialog):
    def __init__(self, parent: QWidget, path: Path) -> None:
        super().__init__(parent, "Report")
        self.notice = Notice()
        self.body.addWidget(self.notice)
        self.notice.say(
            f"{path}\nIt holds names, times and settings, and no error text.",
            Tone.GOOD,
            "The report is saved.",
        )
        buttons = self.add_buttons(QDialogButtonBox.StandardButton.Close)
        buttons.addButton("&Open in the browser", QDialogButtonBox.ButtonRole.AcceptRole)
        self.accepted.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))))
        self.setMinimumWidth(70 * self.fontMetrics().averageCharWidth())
