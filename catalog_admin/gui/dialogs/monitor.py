"""Opening a run in Data Factory's monitor, and asking once which factory that is."""

from dataclasses import replace

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLineEdit, QWidget

from catalog_admin.domain.catalog.monitor import HOW_TO_COPY, checked_link, run_link
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import Label, button, caption, row
from catalog_admin.gui.workspace import Workspace


def open_in_monitor(workspace: Workspace, parent: QWidget, run: Execution) -> None:
    """Open the run's page in the browser, or first ask for a link if none is saved."""
    if not _open(workspace.analysis.preferences.monitor_link, run):
        MonitorLinkDialog(workspace, parent, run).open()


def _open(factory_link: str, run: Execution | None) -> bool:
    if link := run_link(factory_link, run):
        QDesktopServices.openUrl(QUrl(link))
    return link is not None


class MonitorLinkDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, run_to_open: Execution | None = None) -> None:
        super().__init__(parent, "Data Factory's monitor")
        self._workspace, self._run = workspace, run_to_open
        saved = workspace.analysis.preferences.monitor_link
        self.field = QLineEdit(saved, placeholderText="https://adf.azure.com/en/monitoring/pipelineruns/…")
        self.field.selectAll()
        self.problem = Notice()
        self.body.addWidget(Label(f"The catalog does not say which factory runs its loads. {HOW_TO_COPY}"))
        self.body.addLayout(row(caption("&Link", self.field), self.field))
        self.body.addWidget(self.problem)
        forget = [button("&Forget the link", lambda: self._keep(""))] if saved else []
        self.add_save(self._save, *forget, text="Save and open" if run_to_open else "Save")
        self.setMinimumWidth(85 * self.fontMetrics().averageCharWidth())

    def _save(self) -> None:
        try:
            self._keep(checked_link(self.field.text()))
        except AdminError as error:
            self.problem.say_error(error)
            self.adjustSize()

    def _keep(self, link: str) -> None:
        self._workspace.change_preferences(lambda kept: replace(kept, monitor_link=link))
        _open(link, self._run)
        self.accept()
