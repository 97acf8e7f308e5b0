"""Saving a snapshot, and the capture script."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QComboBox, QLayout, QWidget

from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.gui.dialogs.changes.script import SqlView
from catalog_admin.gui.dialogs.connect import DBMS_NAMES
from catalog_admin.gui.widgets.notice import Dialog, WorkingDialog
from catalog_admin.gui.widgets.saving import ask_open_path, ask_save_path, save_as
from catalog_admin.gui.widgets.text import Label, button, caption, choice_box, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service import files
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.user_data.profiles import Dbms

FILE_FILTER = (
    f"Snapshots, captures and exports (*{files.SNAPSHOT_SUFFIX} *.zip *.csv *.tsv *.txt *.rpt *.xlsx *.json)"
    ";;All files (*)"
)

_PERIODS = {7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days", 365: "Last year", None: "Whole history"}
_CODE_PAGES = {
    "cp1252": "Western European (Windows-1252)",
    "cp850": "Western European, console (850)",
    "cp437": "United States, console (437)",
    "cp1250": "Central European (Windows-1250)",
    "cp852": "Central European, console (852)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp866": "Cyrillic, console (866)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (874)",
    "cp932": "Japanese (932)",
    "gbk": "Simplified Chinese (936)",
    "cp949": "Korean (949)",
    "cp950": "Traditional Chinese (950)",
}
ERROR_TEXT = "Include &error messages, which can hold business data"
_PRIVATE_VALUES = "Include private &values: marks that are not dates, and unknown settings"


def ask_earlier_file(parent: QWidget, chosen: Callable[[Path], object]) -> None:
    ask_open_path(parent, "Choose an earlier capture, snapshot or export", chosen, FILE_FILTER)


def code_page_box(current: str) -> QComboBox:
    """Return a choice of the code pages that Windows tools write. Each item's data is its encoding."""
    return choice_box(_CODE_PAGES | {current: _CODE_PAGES.get(current, current)}, current)


class SnapshotDialog(WorkingDialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, "Save a snapshot")
        self._workspace = workspace
        self.period = choice_box(_PERIODS, None)
        self.error_text = QCheckBox(ERROR_TEXT)
        self.private_values = QCheckBox(_PRIVATE_VALUES)
        self.redact = QCheckBox("&Redact: replace names and free text with stand-ins")
        self.practice = QCheckBox("Make it a pr&actice copy, which accepts changes")
        intro = Label(f"One file with the state of {workspace.session.name}, which opens with no connection.")
        intro.setFixedWidth(76 * self.fontMetrics().averageCharWidth())
        self.notice.setFixedWidth(intro.width())
        self.body.addWidget(intro)
        self.body.addLayout(row(caption("&Period:", self.period), self.period, None))
        note = Label("Whatever the period, each package keeps its latest runs.", "note")
        self._choices = (self.error_text, self.private_values, self.redact, self.practice)
        for widget in (note, *self._choices):
            self.body.addWidget(widget)
        self.add_progress()
        self.save_button = button("&Save as…", self._ask, primary=True)
        self.add_close(self.save_button)
        self.save_button.setDefault(True)
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.redact.toggled.connect(self._enable)
        self.tasks.busy_changed.connect(self._enable)

    def save_to(self, path: Path) -> None:
        session, practice = self._workspace.session, self.practice.isChecked()
        contents = files.Contents(
            self.period.currentData(),
            self.error_text.isChecked(),
            self.redact.isChecked(),
            self.private_values.isChecked(),
        )
        self.notice.hide()
        self.tasks.run(
            self,
            "Saving the snapshot",
            lambda work: files.save_snapshot(session, path, contents, work, practice),
            lambda copied: self.notice.say(files.saved_words(path, copied, contents, practice), Tone.GOOD),
            self._failed,
        )

    def _ask(self) -> None:
        name = "Catalog" if self.redact.isChecked() else self._workspace.file_stem
        stamp = f"{self._workspace.analysis.catalog.now:%Y-%m-%d %H%M}"
        kind = " practice" if self.practice.isChecked() else ""
        ask_save_path(self, f"{name} {stamp}{kind}{files.SNAPSHOT_SUFFIX}", "Snapshot", self.save_to)

    def _enable(self) -> None:
        for widget in (self.period, *self._choices, self.save_button):
            widget.setEnabled(not self.tasks.busy)
        if self.redact.isChecked():
            for box in (self.error_text, self.private_values):
                box.setChecked(False)
                box.setEnabled(False)

    def _failed(self, error: AdminError) -> None:
        if isinstance(error, Cancelled):
            self.notice.say("Stopped. Nothing was saved.")
        else:
            self.notice.say_error(error)


class CaptureScriptDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Capture script")
        self.dbms = choice_box(DBMS_NAMES)
        self.period = choice_box(_PERIODS, files.CAPTURE_DAYS)
        self.error_text = QCheckBox(ERROR_TEXT)
        self.private_values = QCheckBox(_PRIVATE_VALUES)
        self.script = SqlView("Script")
        self.body.addWidget(
            Label(
                "For a catalog that you may not connect to. Send this script to its DBA, who runs it in "
                "SSMS, sqlcmd or psql and saves the one result. It only reads. "
                "Then open the file that comes back."
            )
        )
        server = caption("Se&rver:", self.dbms)
        self.body.addLayout(row(server, self.dbms, caption("&Period:", self.period), self.period, None))
        self.body.addWidget(self.error_text)
        self.body.addWidget(self.private_values)
        self.body.addWidget(self.script)
        self.copy_button = button("C&opy", self._copy)
        self.add_close(self.copy_button, save := button("&Save as…", self._save, primary=True))
        save.setDefault(True)
        self.dbms.currentIndexChanged.connect(self._show_script)
        self.period.currentIndexChanged.connect(self._show_script)
        self.error_text.toggled.connect(self._show_script)
        self.private_values.toggled.connect(self._show_script)
        self._show_script()
        self.resize(820, 430)

    def _show_script(self) -> None:
        included = (self.error_text.isChecked(), self.private_values.isChecked())
        dbms = Dbms(self.dbms.currentData())
        self.script.setPlainText(files.capture_script(self.period.currentData(), *included, dbms))
        self.copy_button.setText("C&opy")

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.script.toPlainText())
        self.copy_button.setText("C&opied")

    def _save(self) -> None:
        script = self.script.toPlainText().replace("\n", "\r\n")
        save_as(self, "capture.sql", "SQL script", lambda: script.encode("ascii"))
