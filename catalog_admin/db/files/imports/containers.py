"""The files in a folder or zip that may be exports, and the limits on them."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from catalog_admin.db.files.imports.faults import EXTRACT, UNREADABLE, unreadable
from catalog_admin.db.files.imports.results import named_table
from catalog_admin.db.files.imports.text import TextFile
from catalog_admin.db.files.imports.workbook import SAVE_AS_XLSX, is_workbook
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

MAX_BYTES = 16 * 1024**3  # of text, after any expansion
MAX_FILES = 5_000
MAX_EXPANSION = 200  # Real exports shrink about tenfold.
ANY_EXPANSION_BYTES = 64 * 1024**2

_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".rpt", ".dat", ".psv", ".tab", ".out", ".bcp"}
_DOCUMENT_SUFFIXES = {".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson"}


def on_disk(path: Path, work: Work, code_page: str | None) -> TextFile:
    return TextFile(path.name, path.stat().st_size, lambda: path.open("rb"), work, code_page)


def in_folder(folder: Path) -> list[Path]:
    """Return the folder's possible exports, or those of its only subfolder, as "Extract All" leaves them."""
    entries = sorted(islice(folder.iterdir(), MAX_FILES + 1))
    _check_count(folder.name, len(entries))
    entries = [entry for entry in entries if not _is_hidden(entry.name)]
    if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink():
        return in_folder(entries[0])
    return [entry for entry in entries if _may_be_export(entry.name) and entry.is_file()]


@contextmanager
def in_zip(path: Path, work: Work, code_page: str | None) -> Iterator[list[TextFile] | None]:
    """Yield a zip's possible exports without extracting them, or None if the zip is a workbook.

    No member reads as more than its stated size.
    """
    try:
        archive = zipfile.ZipFile(path)
    except UNREADABLE as failure:
        raise unreadable(path.name, failure) from None
    with archive:
        _check_count(path.name, len(archive.infolist()))
        if is_workbook(archive):
            yield None
            return
        if {"xl/workbook.bin", "content.xml"}.intersection(archive.namelist()):
            raise AdminError(f'"{path.name}" is a binary workbook or an OpenDocument file.', SAVE_AS_XLSX)
        named = [(member.filename.replace("\\", "/"), member) for member in archive.infolist()]
        members = [(name, m) for name, m in named if not name.endswith("/") and _may_be_export(name)]
        if any(member.flag_bits & 1 for _, member in members):
            raise AdminError(f'"{path.name}" needs a password.', EXTRACT)
        expanded = sum(member.file_size for _, member in members)
        check_size(path.name, expanded)
        if expanded > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * path.stat().st_size):
            raise AdminError(
                f'"{path.name}" would expand to {expanded / 1024**2:,.0f} MB, over the limit of '
                f"{MAX_EXPANSION} times its size.",
                "If you trust it, extract it and open the folder.",
            )
        yield [TextFile(name, m.file_size, partial(archive.open, m), work, code_page) for name, m in members]


def is_document(name: str) -> bool:
    """Whether a file is named like a workbook or JSON."""
    return PurePosixPath(name).suffix.lower() in _DOCUMENT_SUFFIXES


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise AdminError(
            f'"{name}" has {size / 1024**3:,.1f} GB of text, over the limit of {MAX_BYTES // 1024**3} GB.',
            "Use the capture script or a snapshot, with a limited period.",
        )


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) and name not in (".", "..")


def _may_be_export(name: str) -> bool:
    path = PurePosixPath(name)
    is_text = path.suffix.lower() in _TEXT_SUFFIXES or named_table(path.name) is not None
    return (is_text or is_document(name)) and not any(map(_is_hidden, path.parts))


def _check_count(name: str, files: int) -> None:
    if files > MAX_FILES:
        raise AdminError(
            f'"{name}" holds more than the limit of {MAX_FILES:,} files.',
            "Put the exports in a folder of their own.",
        )
