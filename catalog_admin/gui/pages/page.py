"""What every page has."""

from typing import ClassVar

from PySide6.QtWidgets import QVBoxLayout, QWidget

from catalog_admin.gui.widgets.text import Label
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.reading import Reading


class Page(QWidget):
    """Built when first shown. It opens with a sentence that answers its question."""

    key: ClassVar[str]  # for links; also the name of its page in the manual
    title: ClassVar[str]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.setAccessibleName(self.title)
        self.headline = Label(role="headline")
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(14, 12, 14, 8)
        self.body.setSpacing(8)
        self.body.addWidget(self.headline)
        self._shown: Reading | None = None

    def catch_up(self) -> None:
        if self._shown is not self.workspace.reading:
            self._shown = self.workspace.reading
            self.show_reading(self._shown)

    def show_reading(self, reading: Reading) -> None:
        """Called for each new reading once the page is in view. Keeps selection, scroll and zoom."""
        raise NotImplementedError

    def reveal(self, focus: Focus) -> None:
        """Follows a link from another page, after `show_reading`."""
