"""A tab for each catalog, to switch with one click."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QTabBar, QWidget

from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.text import literal, tooltip
from catalog_admin.service.alerts.targets import name_of
from catalog_admin.service.columns.catalogs import WatchStatus
from catalog_admin.service.opening import Target


class CatalogTabs(QTabBar):
    """The current tab is always the catalog that is shown: a click only asks for another."""

    wanted = Signal(object)  # a target, or None for All catalogs

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, drawBase=False, expanding=False, usesScrollButtons=True)
        self.setAccessibleName("Catalogs")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._targets: list[Target | None] = [None]
        self.addTab("All catalogs")

    def show_catalogs(self, catalogs: Sequence[tuple[Target, WatchStatus]], current: int) -> None:
        """`current` counts from 0 for All catalogs."""
        self._targets = [None, *(target for target, _ in catalogs)]
        while self.count() > len(self._targets):
            self.removeTab(self.count() - 1)
        for at, (target, status) in enumerate(catalogs, 1):
            if at == self.count():
                self.addTab("")
            state = f" ({status.state.lower()})" if status.needs_attention else ""
            self.setTabText(at, literal(name_of(target)) + state)
            self.setTabTextColor(at, colour(status.tone if state else "text"))
            self.setTabToolTip(at, tooltip(status.finding))
        self.setCurrentIndex(current)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = self.tabAt(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and at >= 0 and (at == 0 or at != self.currentIndex()):
            self.wanted.emit(self._targets[at])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
