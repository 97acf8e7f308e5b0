"""Opening a file or folder as a catalog. Its content decides what kind it is."""

import codecs
from collections.abc import Mapping
from pathlib import Path

from catalog_admin.db.files.imports.containers import in_folder, in_zip, is_document, on_disk
from catalog_admin.db.files.imports.delivery import Delivery
from catalog_admin.db.files.imports.faults import shown, unreadable
from catalog_admin.db.files.imports.refusals import WHAT_OPENS, not_a_catalog
from catalog_admin.db.files.imports.text import RowsFile, TextFile
from catalog_admin.db.files.local import LocalSource
from catalog_admin.db.files.snapshot import SQLITE_HEADER, Snapshot, open_snapshot
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.work import Work


def open_path(path: Path, work: Work, encoding: str | None = None) -> Snapshot | tuple[LocalSource, Path]:
    """Open a snapshot, or import anything else and return it with the path that was read.

    For one table's export, that path is its folder. `encoding` is for text that is not Unicode.
    """
    code_page = _codec_name(encoding) if encoding else None
    work.step(f"Opening {path.name}")
    try:
        path = path.resolve()
        if path.is_dir():
            return _import_folder(Delivery(path.name or str(path), work), path, {}, code_page), path
        if not path.is_file():
            problem = "is not a file or folder" if path.exists() else "does not exist"
            raise AdminError(f'"{path}" {problem}.', WHAT_OPENS)
        file = on_disk(path, work, code_page)
        if file.start.startswith(SQLITE_HEADER):
            snapshot = open_snapshot(path, work)
            snapshot.source.protect([path])
            return snapshot
        if file.start.startswith((b"PK\3\4", b"PK\5\6")):
            with in_zip(path, work, code_page) as members:
                if members is not None:
                    delivery = Delivery(path.name, work)
                    delivery.add(members)
                    return _protected(delivery.load(), [path]), path
        return _import_file(path, file, code_page)
    except OSError as failure:
        raise unreadable(str(path), failure) from None


def _import_file(path: Path, file: TextFile, code_page: str | None) -> tuple[LocalSource, Path]:
    """Import a file by itself if it holds a whole catalog, and otherwise with the others in its folder."""
    delivery = Delivery(path.name, file.work, file)
    delivery.add([file])
    if delivery.is_whole:
        return _protected(delivery.load(), [path]), path
    if not delivery.results:
        has_parts = any(isinstance(part, RowsFile) for part in delivery.others)
        first = next((part for part in delivery.others if part.head), file) if has_parts else file
        raise delivery.refusal() or not_a_catalog(first)
    folder = path.parent
    delivery.name = folder.name or str(folder)
    return _import_folder(delivery, folder, {path: file}, code_page), folder


def _import_folder(
    delivery: Delivery, folder: Path, added: Mapping[Path, TextFile], code_page: str | None
) -> LocalSource:
    files = {path: on_disk(path, delivery.work, code_page) for path in in_folder(folder) if path not in added}
    delivery.add(list(files.values()))
    # A workbook or JSON file with no table in it may be this program's own output, to be written again.
    kept = [path for path, file in files.items() if not is_document(path.name) or delivery.holds(file)]
    return _protected(delivery.load(), [*added, *kept])


def _protected(source: LocalSource, paths: list[Path]) -> LocalSource:
    source.protect(paths)
    return source


def _codec_name(encoding: str) -> str:
    try:
        b"a".decode(encoding, "replace")  # which refuses the codecs that give no text
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise UsageError(
            f"{shown(encoding)} is not a known encoding.", "Give a code page such as cp1250, cp850 or cp932."
        ) from None
