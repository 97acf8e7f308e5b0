"""Reading the catalog that is shown again without being asked."""

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from catalog_admin.domain.alerts.standing import CatalogStanding
from catalog_admin.domain.catalog.settings import whole_number
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.workspace import Workspace


class AutoRefresh(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace: Workspace | None = None
        self.timeout.connect(self._refresh_if_idle)
        self.set_minutes(recall("auto_refresh", "0"))

    def set_minutes(self, minutes: str) -> None:
        remember("auto_refresh", minutes)
        self.stop()
        if 0 < (every := whole_number(minutes) or 0) <= 60:
            self.start(every * 60_000)

    def catch_up_with(self, found: CatalogStanding) -> None:
        """Refresh if a round of watching found the catalog in another state than is shown."""
        if shown := self.workspace and self.workspace.standing:
            before, now = ({k: t.extent for k, t in each.troubles.items()} for each in (shown, found))
            if before != now:
                self._refresh_if_idle()

    def _refresh_if_idle(self) -> None:
        workspace = self.workspace
        if workspace and workspace.is_live and not (workspace.tasks.busy or QApplication.activeModalWidget()):
            workspace.refresh()
