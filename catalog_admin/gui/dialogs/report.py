"""Saving the report for a ticket."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from catalog_admin.gui.dialogs.files import ERROR_TEXT, ask_earlier_file
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.notice import BusyStrip, Dialog, Notice
from catalog_admin.gui.widgets.saving import ask_save_path
from catalog_admin.gui.widgets.text import Label, button, caption, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.report import DEFAULT_TITLE, LONGEST_TITLE, ReportOptions, write_report


def save_report(workspace: Workspace, parent: QWidget) -> None:
    ReportDialog(workspace, parent).open()


class ReportDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, earlier: Path | None = None) -> None:
        super().__init__(parent, "Save a report")
        self._workspace, self._owner = workspace, parent
        self.tasks = Tasks(self)
        self.title = QLineEdit(placeholderText=DEFAULT_TITLE, maxLength=LONGEST_TITLE)
        self.ticket = QLineEdit(placeholderText="Optional", maxLength=LONGEST_TITLE)
        self.earlier = QLineEdit(str(earlier or ""), placeholderText="Optional: adds before and after")
        self.error_text = QCheckBox(ERROR_TEXT)
        self.notice = Notice()
        browse = button(
            "&Browse…", lambda: ask_earlier_file(self, lambda path: self.earlier.setText(str(path)))
        )
        form = QFormLayout()
        form.addRow(caption("&Title:", self.title), self.title)
        form.addRow(caption("Tic&ket:", self.ticket), self.ticket)
        form.addRow(caption("Earlier &file:", self.earlier), row(self.earlier, browse))
        self.body.addWidget(Label("One page that opens in any browser, for someone without this program."))
        self.body.addLayout(form)
        for widget in (self.error_text, self.notice, BusyStrip(self.tasks)):
            self.body.addWidget(widget)
        self.save_button = button("&Save as…", self._ask, primary=True)
        buttons = self.add_buttons(QDialogButtonBox.StandardButton.Close)
        buttons.addButton(self.save_button, QDialogButtonBox.ButtonRole.ActionRole)
        self.save_button.setDefault(True)
        self.setMinimumWidth(80 * self.fontMetrics().averageCharWidth())
        self.tasks.busy_changed.connect(self.save_button.setDisabled)
        self.finished.connect(self.tasks.abandon)

    def save_to(self, path: Path) -> None:
        session, earlier = self._workspace.session, self.earlier.text().strip().strip('"')
        options = ReportOptions(
            self.title.text(),
            self.ticket.text(),
            before=Path(earlier) if earlier else None,
            error_text=self.error_text.isChecked(),
        )

        def done(_found: object) -> None:
            self.accept()
            ReportSaved(self._owner, path, options.error_text).open()

        self.notice.hide()
        self.tasks.run(
            self,
            "Writing the report",
            lambda work: write_report(session, path, work, options),
            done,
            self.notice.say_error,
        )

    def _ask(self) -> None:
        name = self.ticket.text().strip() or Path(self._workspace.session.database).stem
        stamp = f"{self._workspace.analysis.catalog.now:%Y-%m-%d %H%M}"
        ask_save_path(self, f"{name} {stamp}.html", "HTML report", self.save_to)


class ReportSaved(Dialog):
    def __init__(self, parent: QWidget, path: Path, error_text: bool) -> None:
        super().__init__(parent, "Report")
        self.notice = Notice()
        self.body.addWidget(self.notice)
        errors = "error messages" if error_text else "no error text"
        self.notice.say(
            f"{path}\nIt holds names, times and settings, and {errors}.",
            Tone.GOOD,
            "The report is saved.",
        )
        buttons = self.add_buttons(QDialogButtonBox.StandardButton.Close)
        buttons.addButton("&Open in the browser", QDialogButtonBox.ButtonRole.AcceptRole)
        self.accepted.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))))
        self.setMinimumWidth(70 * self.fontMetrics().averageCharWidth())
