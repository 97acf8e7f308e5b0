"""A tab for each catalog, with its health, to switch with one click."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QMenuBar, QTabBar

from catalog_admin.gui.shell.catalogs import Catalogs, place_of
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.text import literal, tooltip
from catalog_admin.service.alerts.targets import name_of
from catalog_admin.service.opening import Target


class CatalogTabs(QTabBar):
    """The current tab is always the catalog that is shown: a click only asks for another."""

    wanted = Signal(object)  # a target, or None for All catalogs

    def __init__(self, catalogs: Catalogs, bar: QMenuBar) -> None:
        super().__init__(bar, drawBase=False, expanding=False, usesScrollButtons=True)
        self.setAccessibleName("Catalogs")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._catalogs, self._bar = catalogs, bar
        self._targets: list[Target | None] = [None]
        self.addTab("All catalogs")
        catalogs.changed.connect(self._show_catalogs)

    def want_next(self) -> None:
        self.wanted.emit(self._targets[(self.currentIndex() + 1) % len(self._targets)])

    def fit(self) -> None:
        """Take the room that the menus leave."""
        menus = sum(
            self.fontMetrics().horizontalAdvance(each.iconText()) + 18 for each in self._bar.actions()
        )
        self.setMaximumWidth(max(self.window().width() - menus - 20, 120))
        self.setTabText(0, "All catalogs")
        if super().sizeHint().width() > self.maximumWidth():
            self.setTabText(0, "All")
        self._bar.setCornerWidget(self)  # which lays the bar out again

    def sizeHint(self) -> QSize:
        """The menu bar gives way to this size, whatever the maximum."""
        return super().sizeHint().boundedTo(self.maximumSize())

    def _show_catalogs(self) -> None:
        targets = self._catalogs.tabs
        self._targets = [None, *targets]
        while self.count() > len(self._targets):
            self.removeTab(self.count() - 1)
        for at, target in enumerate(targets, 1):
            if at == self.count():
                self.addTab("")
            health = self._catalogs.health(target)
            self.setTabText(at, literal(name_of(target)) + (f" ({health.brief})" if health.brief else ""))
            self.setTabTextColor(at, colour(health.tone if health.needs_attention else "text"))
            lines = name_of(target), place_of(target), health.state, health.incident
            self.setTabToolTip(at, tooltip("\n".join(filter(None, lines))))
        self.setCurrentIndex(self._targets.index(self._catalogs.shown))
        self.fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = self.tabAt(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and at >= 0 and (at == 0 or at != self.currentIndex()):
            self.wanted.emit(self._targets[at])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
