"""What every page has."""

from collections.abc import Sequence
from typing import Any, ClassVar

from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from catalog_admin.domain.analysis import Analysis
from catalog_admin.gui.widgets.deferred import Deferred
from catalog_admin.gui.widgets.text import Label, row
from catalog_admin.gui.workspace import Focus, Workspace


class Page(QWidget):
    """Built when first shown. It opens with its title, and a sentence that answers its question."""

    key: ClassVar[str]  # for links
    help_topic: ClassVar[str]  # what F1 opens: a page of docs/, as `name` or `name#heading`
    title: ClassVar[str]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.setAccessibleName(self.title)
        self.headline = Label(role="headline")
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(10, 12, 10, 8)
        self.body.setSpacing(8)
        self.heading = row(Label(self.title, "page", wrap=False), self.headline)
        self.heading.setSpacing(10)
        self.heading.setStretch(1, 1)
        self.body.addLayout(self.heading)
        self._shown: Analysis | None = None
        workspace.reading.connect(self._save_memory)
        workspace.changed.connect(self._save_memory)

    def catch_up(self) -> None:
        if self._shown is not self.workspace.analysis:
            self._shown = self.workspace.analysis
            self.show_analysis(self._shown)

    def show_analysis(self, analysis: Analysis) -> None:
        """Called for each new analysis once the page is in view. Keeps selection, scroll and zoom."""
        raise NotImplementedError

    def let_go(self) -> bool:
        """Drop the analysis until the next `show_analysis`. False if the page can only take a new one."""
        return False

    def _save_memory(self) -> None:
        """Keep a hidden page from holding on to an outdated analysis of a large catalog."""
        if self.isHidden() and self.workspace.is_large:
            if self.let_go():
                self._shown = None
            else:
                self.catch_up()

    def reveal(self, focus: Focus) -> None:
        """Follows a link from another page, after `show_analysis`."""

    def typed(self) -> Any:
        """What the user has entered, for `restore` on the page that replaces this one in a new theme."""
        return [[widget.property(_value_name(widget)) for widget in group] for group in self._inputs()]

    def restore(self, typed: Any) -> None:
        """Enter again what `typed` returned. It is called once the page is filled."""
        for group, values in zip(self._inputs(), typed, strict=True):
            for widget, value in zip(group, values, strict=False):  # Some parts are built only when needed.
                widget.setProperty(_value_name(widget), value)

    def chosen(self) -> dict[str, str]:
        """Return what each list and set of tabs shows, by its accessible name, for `choose`."""
        tabs = {
            each.accessibleName(): each.tabText(each.currentIndex()) for each in self.findChildren(QTabWidget)
        }
        return tabs | {box.accessibleName(): box.currentText() for box in self.findChildren(QComboBox)}

    def choose(self, name: str, text: str) -> None:
        """Make one choice of `chosen` again as the user would, if it is still on offer."""
        for tabs in self.findChildren(QTabWidget):
            titles = [tabs.tabText(at) for at in range(tabs.count())]
            if tabs.accessibleName() == name and text in titles:
                tabs.setCurrentIndex(titles.index(text))
        for box in self.findChildren(QComboBox):
            if box.accessibleName() == name and (at := box.findText(text)) not in (-1, box.currentIndex()):
                box.setCurrentIndex(at)
                box.activated.emit(at)

    def _inputs(self) -> list[Sequence[QWidget]]:
        """Chips come first, because one may reset the fields that it shows."""
        for part in self.findChildren(Deferred):  # The fields are matched by their order.
            part.content()
        return [
            list(self.findChildren(QToolButton, "chip")),
            list(self.findChildren(QLineEdit, "search")),
            list(self.findChildren(QAbstractSpinBox)),
        ]


def _value_name(widget: QWidget) -> str:
    """The Qt property that holds what the user entered, such as "text" or "checked"."""
    return str(widget.metaObject().userProperty().name())
