"""Saving a file under a name that the user chooses."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.notice import show_error
from catalog_admin.service.user_data.store import replacing


def ask_save_path(parent: QWidget, suggested: str, kind: str, chosen: Callable[[Path], object]) -> None:
    """`suggested` is a file name with its extension, and `kind` the words for such files."""
    suffix = Path(suggested).suffix
    dialog = QFileDialog(parent, f"Save {kind}", "", f"{kind} (*{suffix})")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile("".join("_" if letter in '\\/:*?"<>|' else letter for letter in suggested))
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.open()


def save_as(parent: QWidget, suggested: str, kind: str, content: Callable[[], bytes]) -> None:
    """For content that is quick to make."""

    def write(path: Path) -> None:
        try:
            with replacing(path) as draft:
                draft.write_bytes(content())
        except AdminError as error:
            show_error(parent, error)

    ask_save_path(parent, suggested, kind, write)
