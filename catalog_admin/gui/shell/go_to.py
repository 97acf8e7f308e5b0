"""The search box that goes to any package, batch, run or date."""

from PySide6.QtCore import QModelIndex, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QCompleter, QLineEdit

from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.shell.icons import icon
from catalog_admin.gui.widgets.text import ENTER_KEYS, tooltip
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.places import LONGEST_SEARCH, Place, PlaceKind, find_places

_HELP = (
    "Go to a package or batch by part of its name, to a run by its ID or Data Factory run ID, or to the "
    'runs of a date: "yesterday", "7 Oct", "2026-10-07", "Customer yesterday". (Ctrl+K)'
)
_PROMPT = "Package, batch, run or date"
_ICON_AND_MARGINS = 40  # pixels
_NOTHING = "Nothing found. Try part of a name, a run ID, or a date as year-month-day."


class GoToBox(QLineEdit):
    left = Signal()  # a search has ended, so the keyboard is wanted elsewhere

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(maxLength=LONGEST_SEARCH)
        self.setAccessibleName("Go to a package, batch, run or date")
        self.setToolTip(tooltip(_HELP))
        self.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.setMinimumWidth(17 * self.fontMetrics().averageCharWidth())
        self.setMaximumWidth(44 * self.fontMetrics().averageCharWidth())
        self._workspace = workspace
        self.places: list[Place] = []
        self._lines = QStringListModel(self)
        self.choices = QCompleter(self._lines, self)
        self.choices.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.choices.setMaxVisibleItems(12)
        self.choices.setWidget(self)
        if popup := self.choices.popup():
            popup.setObjectName("choices")
        self.choices.activated[QModelIndex].connect(self._choose)  # type: ignore[index]
        self.textEdited.connect(lambda: self._search(then_go=False))

    def begin(self) -> None:
        self.setFocus()
        self.selectAll()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        has_room = self.fontMetrics().horizontalAdvance(_PROMPT) + _ICON_AND_MARGINS <= self.width()
        self.setPlaceholderText(_PROMPT if has_room else "Go to")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.choices.popup()
        if event.key() in ENTER_KEYS and popup and popup.isVisible() and popup.currentIndex().isValid():
            event.ignore()  # The list takes it.
        elif event.key() in ENTER_KEYS:
            self._search(then_go=True)
        elif event.key() == Qt.Key.Key_Down:
            self._search(then_go=False)
        elif event.key() == Qt.Key.Key_Escape:
            self._close()
        else:
            super().keyPressEvent(event)

    def _search(self, then_go: bool) -> None:
        """With `then_go`, go to the best match. Until the answer comes, no line of the old list is chosen."""
        analysis, text = self._workspace.analysis, self.text()
        if popup := self.choices.popup():
            popup.setCurrentIndex(QModelIndex())

        def done(places: list[Place]) -> None:
            if then_go and places:
                self._go(places[0])
            elif text == self.text():
                self._offer(places)

        self._workspace.run(self, "Searching", lambda _: find_places(analysis, text), done, key="search")

    def _offer(self, places: list[Place]) -> None:
        self.places = places
        lines = [place.words for place in places] or [_NOTHING]
        self._lines.setStringList(lines if self.text().strip() else [])
        box = self.rect()
        widest = max(map(self.fontMetrics().horizontalAdvance, lines)) + 36
        box.setWidth(min(max(widest, box.width()), self.window().width()))
        self.choices.complete(box)
        if places and (popup := self.choices.popup()):
            popup.setCurrentIndex(popup.model().index(0, 0))

    def _choose(self, index: QModelIndex) -> None:
        if self.places and index.isValid():
            self._go(self.places[index.row()])

    def _close(self) -> None:
        self.clear()
        if popup := self.choices.popup():
            popup.hide()
        self.left.emit()

    def _go(self, place: Place) -> None:
        self._close()
        if place.kind == PlaceKind.RUN:
            show_explanation(self._workspace, self.window(), place.run_name)
        elif place.kind == PlaceKind.NIGHT:
            self._workspace.go("history", Focus(place.package_id, night=place.night))
        elif place.kind == PlaceKind.PACKAGE:
            self._workspace.go("packages", Focus(place.package_id))
        else:
            run_id = int(place.run_name) if place.run_name else None
            self._workspace.go("timeline", Focus(place.package_id, run_id))
