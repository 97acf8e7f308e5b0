"""Saving a report: for a ticket, or the service report of a period."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QCheckBox,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)

from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.period.dates import asked_period, period_name
from catalog_admin.domain.period.words import limit_notes
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.files import ERROR_TEXT, ask_earlier_file
from catalog_admin.gui.widgets.dates import date_field, day_in, qt_date
from catalog_admin.gui.widgets.notice import Dialog, Notice, WorkingDialog
from catalog_admin.gui.widgets.saving import ask_save_path
from catalog_admin.gui.widgets.text import Label, button, caption, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.period_report import write_period_report
from catalog_admin.service.report import write_report
from catalog_admin.service.report_page import LONGEST_TITLE, ReportOptions
from catalog_admin.work import Work


def save_service_report(workspace: Workspace, parent: QWidget, dates: DateRange | None = None) -> None:
    dialog = ReportDialog(workspace, parent)
    if dates:
        dialog.show_dates(dates)
    dialog.for_period.setChecked(True)
    dialog.for_period.setFocus()
    dialog.open()


class ReportDialog(WorkingDialog):
    def __init__(self, workspace: Workspace, parent: QWidget, earlier: Path | None = None) -> None:
        super().__init__(parent, "Save a report")
        self._workspace, self._owner = workspace, parent
        self.for_ticket = QRadioButton("Ticket &report: what is wrong now, with evidence and scripts")
        self.for_period = QRadioButton("Ser&vice report: how reliable the loads of a period were")
        month = asked_period(workspace.analysis.catalog.now, None, None)
        self.first, self.last = date_field(month.first), date_field(month.last)
        last_month = button("&Last month", lambda: self.show_dates(month))
        self.note = QPlainTextEdit(placeholderText="Optional: what you found, in your own words")
        self.note.setTabChangesFocus(True)
        self.note.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self.title = QLineEdit(placeholderText="Optional", maxLength=LONGEST_TITLE)
        self.ticket = QLineEdit(placeholderText="Optional", maxLength=LONGEST_TITLE)
        self.earlier = QLineEdit(str(earlier or ""), placeholderText="Optional: adds before and after")
        self.error_text = QCheckBox(ERROR_TEXT)
        browse = button(
            "&Browse…", lambda: ask_earlier_file(self, lambda path: self.earlier.setText(str(path)))
        )
        self._form = form = QFormLayout()
        self._period = row(self.first, caption("t&o", self.last), self.last, last_month, None)
        self._earlier = row(self.earlier, browse)
        form.addRow(caption("Fro&m:", self.first), self._period)
        form.addRow(caption("&Title:", self.title), self.title)
        form.addRow(caption("Tic&ket:", self.ticket), self.ticket)
        form.addRow(caption("Earlier &file:", self.earlier), self._earlier)
        form.addRow(caption("Co&nclusion:", self.note), self.note)
        self.body.addWidget(Label("One page that opens in any browser, for someone without this program."))
        self.body.addWidget(self.for_ticket)
        self.body.addWidget(self.for_period)
        self.body.addLayout(form)
        self.for_ticket.toggled.connect(self._show_fields)
        self.for_ticket.setChecked(True)
        self.body.addWidget(self.error_text)
        self.add_progress()
        self.save_button = button("&Save as…", self._ask, primary=True)
        self.add_close(self.save_button)
        self.save_button.setDefault(True)
        self.setMinimumWidth(80 * self.fontMetrics().averageCharWidth())
        self.tasks.busy_changed.connect(self.save_button.setDisabled)

    def show_dates(self, dates: DateRange) -> None:
        self.first.setDate(qt_date(dates.first))
        self.last.setDate(qt_date(dates.last))

    def save_to(self, path: Path) -> None:
        session, earlier = self._workspace.session, self.earlier.text().strip().strip('"')
        options = ReportOptions(
            self.title.text(),
            self.ticket.text(),
            before=Path(earlier) if earlier else None,
            error_text=self.error_text.isChecked(),
            note=self.note.toPlainText(),
        )
        days = (day_in(self.first), day_in(self.last)) if self.for_period.isChecked() else None

        def write(work: Work) -> list[str]:
            if days:
                return limit_notes(write_period_report(session, path, work, options, *days))
            write_report(session, path, work, options)
            return []

        def done(notes: list[str]) -> None:
            self.accept()
            ReportSaved(self._owner, path, options.error_text, notes).open()

        self.notice.hide()
        self.tasks.run(self, "Writing the report", write, done, self.notice.say_error)

    def _show_fields(self, for_ticket: bool) -> None:
        self._form.setRowVisible(self._period, not for_ticket)
        self._form.setRowVisible(self._earlier, for_ticket)

    def _ask(self) -> None:
        name = self.ticket.text().strip() or self._workspace.file_stem
        stamp = f"{self._workspace.analysis.catalog.now:%Y-%m-%d %H%M}"
        if self.for_period.isChecked():
            try:
                stamp = period_name(DateRange(day_in(self.first), day_in(self.last)))
            except AdminError as error:
                self.notice.say_error(error)
                return
        ask_save_path(self, f"{name} {stamp}.html", "HTML report", self.save_to)


class ReportSaved(Dialog):
    def __init__(self, parent: QWidget, path: Path, error_text: bool, notes: Sequence[str] = ()) -> None:
        super().__init__(parent, "Report")
        self.notice = Notice()
        self.body.addWidget(self.notice)
        errors = "error messages" if error_text else "no error text"
        self.notice.say(
            "\n".join([str(path), f"It holds names, times and settings, and {errors}.", *notes]),
            Tone.GOOD,
            "The report is saved.",
        )
        self.add_close().addButton("&Open in the browser", QDialogButtonBox.ButtonRole.AcceptRole)
        self.accepted.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))))
        self.setMinimumWidth(70 * self.fontMetrics().averageCharWidth())
