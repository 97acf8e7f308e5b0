"""Opening a file or folder as a catalog. Its content decides what kind it is."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from catalog_admin.db.files.imports import export
from catalog_admin.db.files.imports.capture import is_capture, load_capture
from catalog_admin.db.files.imports.table import ADD_HEADERS
from catalog_admin.db.files.imports.text import EXTRACT, UNREADABLE, TextFile, shown, unreadable
from catalog_admin.db.files.local import CopyInfo, LocalSource, loading, sqlite_engine
from catalog_admin.db.files.snapshot import SQLITE_MARK, Snapshot, open_snapshot
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

MAX_BYTES = 16 * 1024**3  # of text, after any expansion
MAX_FILES = 5_000
MAX_EXPANSION = 200  # Real exports shrink about tenfold.
ANY_EXPANSION_BYTES = 64 * 1024**2

_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".rpt", ".dat", ".psv", ".tab", ".out", ".bcp"}
_WHAT_OPENS = (
    "Choose a snapshot, the saved result of the capture script, or a folder or zip of table exports."
)
_NO_EXCEL = (
    "Excel cuts times short. Save the results as CSV straight from the query tool, or use the capture script."
)


def open_path(path: Path, work: Work) -> Snapshot | tuple[LocalSource, Path]:
    """Open a snapshot, or import anything else and return it with the path that was read.

    For one table's export, that path is its folder.
    """
    work.step(f"Opening {path.name}")
    try:
        path = path.resolve()
        if path.is_dir():
            return _import_files(path, _in_folder(path), work)
        if not path.is_file():
            problem = "is not a file or folder" if path.exists() else "does not exist"
            raise AdminError(f'"{path}" {problem}.', _WHAT_OPENS)
        file = _on_disk(path, work)
        if file.start.startswith(SQLITE_MARK):
            snapshot = open_snapshot(path, work)
            snapshot.source.protect([path])
            return snapshot
        if file.start.startswith((b"PK\3\4", b"PK\5\6")):
            with _in_zip(path, work) as files:
                source = _import(path.name, files, work)
        elif is_capture(file):
            source = _import_capture(file, work)
        elif export.table_of(file) is None:
            raise _not_a_catalog(file)
        else:
            beside = [other for other in _in_folder(path.parent) if other.name != path.name]
            return _import_files(path.parent, [path, *beside], work)
    except OSError as failure:
        raise unreadable(str(path), failure) from None
    source.protect([path])
    return source, path


def _import_files(folder: Path, paths: Sequence[Path], work: Work) -> tuple[LocalSource, Path]:
    source = _import(folder.name or str(folder), [_on_disk(path, work) for path in paths], work)
    source.protect(paths)
    return source, folder


def _import(name: str, files: Sequence[TextFile], work: Work) -> LocalSource:
    chosen = export.choose_files(name, files)
    if not chosen:
        return _import_capture(_only_capture(name, files), work)
    _check_size(name, sum(file.size for file in chosen.values()))
    engine = sqlite_engine(None)
    with loading(engine, work) as loader, ExitStack() as open_files:
        for file in chosen.values():
            open_files.enter_context(closing(file))
        doubts = export.load_export(loader, chosen)
    return LocalSource(engine, name, origin=CopyInfo(None, tuple(doubts)))


def _import_capture(file: TextFile, work: Work) -> LocalSource:
    _check_size(file.name, file.size)
    engine = sqlite_engine(None)
    with loading(engine, work) as loader, closing(file):
        capture = load_capture(loader, file)
    return LocalSource(engine, file.name, lambda: (capture.now, NowFrom.CAPTURE), capture.origin)


def _only_capture(name: str, files: Sequence[TextFile]) -> TextFile:
    captures = [file for file in files if is_capture(file)]
    if len(captures) > 1:
        names = listing([file.name for file in captures])
        raise AdminError(f'"{name}" holds several captures: {names}.', "Open one of them by itself.")
    if not captures:
        raise AdminError(
            f'"{name}" holds no export of a BimlCatalog.',
            "It needs Execution.csv, Package.csv and Configurations.csv, each with a header, or the result "
            "of the capture script. A snapshot is opened by itself, not in a folder or zip.",
        )
    return captures[0]


def _on_disk(path: Path, work: Work) -> TextFile:
    return TextFile(path.name, path.stat().st_size, lambda: path.open("rb"), work)


def _in_folder(folder: Path) -> list[Path]:
    """The folder's text files, or those of its only subfolder, as "Extract All" leaves them."""
    entries = sorted(islice(folder.iterdir(), MAX_FILES + 1))
    _check_count(folder.name, len(entries))
    entries = [entry for entry in entries if not _is_hidden(entry.name)]
    if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink():
        return _in_folder(entries[0])
    return [entry for entry in entries if _may_be_text(entry.name) and entry.is_file()]


@contextmanager
def _in_zip(path: Path, work: Work) -> Iterator[list[TextFile]]:
    """Yield a zip's text files without extracting them. None reads as more than its stated size."""
    try:
        archive = zipfile.ZipFile(path)
    except UNREADABLE as failure:
        raise unreadable(path.name, failure) from None
    with archive:
        _check_count(path.name, len(archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            raise AdminError(f'"{path.name}" is an Excel workbook.', _NO_EXCEL)
        named = [(member.filename.replace("\\", "/"), member) for member in archive.infolist()]
        members = [(name, member) for name, member in named if not name.endswith("/") and _may_be_text(name)]
        if any(member.flag_bits & 1 for _, member in members):
            raise AdminError(f'"{path.name}" needs a password.', EXTRACT)
        expanded = sum(member.file_size for _, member in members)
        _check_size(path.name, expanded)
        if expanded > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * path.stat().st_size):
            raise AdminError(
                f'"{path.name}" would expand to {expanded / 1024**2:,.0f} MB, over the limit of '
                f"{MAX_EXPANSION} times its size.",
                "If you trust it, extract it and open the folder.",
            )
        yield [
            TextFile(name, member.file_size, partial(archive.open, member), work) for name, member in members
        ]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) and name not in (".", "..")


def _may_be_text(name: str) -> bool:
    path = PurePosixPath(name)
    is_text = path.suffix.lower() in _TEXT_SUFFIXES or export.named_table(f"{path.name}.csv") is not None
    return is_text and not any(map(_is_hidden, path.parts))


def _check_count(name: str, files: int) -> None:
    if files > MAX_FILES:
        raise AdminError(
            f'"{name}" holds more than the limit of {MAX_FILES:,} files.',
            "Put the exports in a folder of their own.",
        )


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise AdminError(
            f'"{name}" has {size / 1024**3:,.1f} GB of text, over the limit of {MAX_BYTES // 1024**3} GB.',
            "Use the capture script or a snapshot, with a limited period.",
        )


def _not_a_catalog(file: TextFile) -> AdminError:
    lines = [line.strip() for line in file.head() if line.strip()]
    if file.name.lower().endswith(".bimlsnap"):
        return AdminError(f'"{file.name}" is a damaged snapshot.', "It is left as it is. Copy it again.")
    if file.start.startswith(b"\xd0\xcf\x11\xe0"):
        return AdminError(f'"{file.name}" is an Office document, such as an Excel workbook.', _NO_EXCEL)
    if file.start.startswith((b"7z\xbc\xaf", b"Rar!", b"\x1f\x8b")):
        return AdminError(f'"{file.name}" is an archive, but not a zip.', EXTRACT)
    if any("Catalog Admin capture script" in line for line in lines[:3]):
        return AdminError(
            f'"{file.name}" is the capture script itself.', "Run it on the server, and open its saved result."
        )
    if errors := [at for at, line in enumerate(lines[:-1]) if line.startswith("Msg ")]:
        return AdminError(
            f'"{file.name}" holds an error from the server, and no result: {shown(lines[errors[0] + 1])}',
            "Run the script again in the BimlCatalog database, with a login that may read its tables.",
        )
    if lines and lines[0][:1].isdigit():
        return AdminError(f'"{file.name}" has no header that tells which table it is.', ADD_HEADERS)
    return AdminError(f'"{file.name}" {"is not a catalog" if lines else "is empty"}.', _WHAT_OPENS)
