"""The sheets of an Excel workbook, as rows of text."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from catalog_admin.db.files.imports.faults import UNREADABLE, too_large
from catalog_admin.db.files.imports.text import RowsFile, TextFile, quoted_lines
from catalog_admin.errors import AdminError

MAX_WORKBOOK_BYTES = 100 * 1024**2
MAX_UNPACKED_BYTES = 500 * 1024**2
MAX_CELLS = 20_000_000  # in all sheets, from A1 to the last cell of each
SAVE_AS_XLSX = "Open it in Excel and save it as an .xlsx workbook with no password."

_EXACT_BELOW = 1e15  # Excel keeps 15 digits.
_COLUMNS = re.compile(rb""" r=["']([A-Za-z]{1,7})\d""")
_ROWS = re.compile(rb""" r=["'][A-Za-z]{0,7}(\d{1,10})""")


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def sheets_of(file: TextFile) -> list[RowsFile]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    if file.size > MAX_WORKBOOK_BYTES:
        raise too_large(file.name, _megabytes(file.size), f"{_megabytes(MAX_WORKBOOK_BYTES)} for a workbook")
    with file.opened() as raw:
        content = raw.read()
    try:
        _check_limits(file, content)
    except UNREADABLE as failure:
        raise _damaged(file, failure) from None
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            return [_as_text(file, book.get_sheet_by_name(name)) for name in names]
    except (AdminError, KeyboardInterrupt):
        raise
    except BaseException as failure:  # A panic in the library's Rust code is no `Exception`.
        raise _damaged(file, failure) from None


def _check_limits(file: TextFile, content: bytes) -> None:
    """Measure the sheets before they are read. The library allocates every cell up to the last one."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise too_large(file.name, f"{_megabytes(unpacked)} unpacked", _megabytes(MAX_UNPACKED_BYTES))
        cells = 0
        for member in archive.infolist():
            width, height, tail = 0, 0, b""
            with archive.open(member) as part:
                while block := part.read(1024**2):
                    file.work.step(f"Checking {file.name}")
                    if "sheets/" in member.filename.lower():
                        block, tail = tail + block, block[-32:]
                        width = max([width, *map(_column_number, set(_COLUMNS.findall(block)))])
                        height = max([height, *map(int, set(_ROWS.findall(block)))])
                    if cells + width * height > MAX_CELLS:
                        raise AdminError(
                            f'"{file.name}" is over the limit of {MAX_CELLS:,} cells.',
                            "Delete any stray cells far from the tables, or save the tables as CSV.",
                        )
            cells += width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _as_text(file: TextFile, sheet: Any) -> RowsFile:
    file.work.step(f"Reading {file.name}")
    rows = _texts(file, sheet.to_python())
    # Text that was pasted in stands in one column, with its own separators.
    lines = [f"{row[0]}\n" for row in rows] if sheet.width == 1 else list(quoted_lines(rows))
    return RowsFile(file, sheet.name, lines, sheet.start[0] + 1 if sheet.start else 1)


def _texts(file: TextFile, rows: Sequence[Sequence[Any]]) -> Iterator[list[str]]:
    cut = {at for at in range(len(rows[0]) if rows else 0) if _has_lost_seconds(row[at] for row in rows)}
    size = 0
    for row in rows:
        texts = [_text(cell, at in cut) for at, cell in enumerate(row)]
        if (size := size + sum(map(len, texts))) > MAX_UNPACKED_BYTES:
            raise too_large(file.name, "more text", _megabytes(MAX_UNPACKED_BYTES))
        file.work.check()
        yield texts


def _has_lost_seconds(cells: Iterable[Any]) -> bool:
    """Whether a column has several times, and all on the minute, as after a detour through CSV."""
    times = set()
    for cell in cells:
        if isinstance(cell, datetime) and (cell.second or cell.microsecond):
            return False
        if isinstance(cell, date):
            times.add(cell)
    return len(times) >= 10


def _text(cell: Any, has_lost_seconds: bool) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_BELOW:
        return str(int(cell))
    if isinstance(cell, float) and abs(cell) >= _EXACT_BELOW:
        return f"{cell:E}"
    if isinstance(cell, date):  # Midnight comes as a date.
        time = cell if isinstance(cell, datetime) else datetime(cell.year, cell.month, cell.day)
        return time.isoformat(" ", "minutes" if has_lost_seconds else "auto")
    return str(cell)


def _megabytes(size: int) -> str:
    return f"{size / 1024**2:,.0f} MB"


def _damaged(file: TextFile, failure: BaseException) -> AdminError:
    return AdminError(
        f'"{file.name}" is a damaged Excel workbook.', "Copy it again, or let Excel repair it.", str(failure)
    )
