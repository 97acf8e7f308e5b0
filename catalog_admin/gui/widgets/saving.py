"""Asking for a file to open, and saving one under a name that the user chooses."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.notice import show_error
from catalog_admin.service.user_data.store import replacing

_CSV_TYPES = ("CSV file without customer data (*.csv)", "CSV file with customer data (*.csv)")


def ask_open_path(parent: QWidget, title: str, chosen: Callable[[Path], object], types: str = "") -> None:
    """Ask for a file of these types, or without them for a folder."""
    dialog = QFileDialog(parent, title, "", types)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile if types else QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.open()


def ask_save_path(
    parent: QWidget, suggested: str, kind: str, chosen: Callable[[Path], object], types: Sequence[str] = ()
) -> QFileDialog:
    """`suggested` is a file name with its extension, and `kind` the words for such files."""
    suffix = Path(suggested).suffix
    dialog = QFileDialog(parent, f"Save {kind}", "", ";;".join(types) or f"{kind} (*{suffix})")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile("".join("_" if letter in '\\/:*?"<>|' else letter for letter in suggested))
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.open()
    return dialog


def save_as(
    parent: QWidget, suggested: str, kind: str, content: Callable[[], bytes], types: Sequence[str] = ()
) -> QFileDialog:
    """For content that is quick to make."""

    def write(path: Path) -> None:
        try:
            with replacing(path) as draft:
                draft.write_bytes(content())
        except AdminError as error:
            show_error(parent, error)

    return ask_save_path(parent, suggested, kind, write, types)


def save_csv(parent: QWidget, name: str, text: Callable[[bool], str], has_private: bool) -> None:
    """`text` is told whether the user chose the type of file that includes customer data."""

    def content() -> bytes:  # The byte order mark is how Excel tells UTF-8.
        return text(dialog.selectedNameFilter() == _CSV_TYPES[1]).encode("utf-8-sig")

    dialog = save_as(parent, f"{name}.csv", "CSV file", content, _CSV_TYPES if has_private else ())
