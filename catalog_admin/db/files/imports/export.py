"""A set of table exports: which file is which table, and loading them all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import PurePosixPath

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.header import Header, find_header
from catalog_admin.db.files.imports.table import checked_header, load_table
from catalog_admin.db.files.imports.text import Damage, TextFile
from catalog_admin.db.files.imports.values import DayFirst, shows_day_first
from catalog_admin.db.files.local import Loader
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError

_NAME_FILLERS = {"bfx", "ssis", "admin", "dbo", "bimlcatalog", "export", "csv", "txt"}
_SUSPECT_COUNTS = {
    1_000: 'which is where "Select Top 1000 Rows" in SSMS stops',
    65_535: "which is where an old Excel sheet ends",
    1_048_575: "which is where an Excel sheet ends",
}


def table_of(file: TextFile) -> Table | None:
    """Tell which table a file exports: by its header if that is conclusive, otherwise by its name."""
    try:
        header = find_header(file.head())
    except AdminError:
        if any(_mentions(file.name, table) for table in tables.DECLARED):
            raise
        return None  # Some other file that happens to be there.
    return header.table if header and header.table is not None else named_table(file.name)


def choose_files(name: str, files: Sequence[TextFile]) -> dict[Table, TextFile]:
    """Choose the one export of each table. The result is empty if no file is an export."""
    found = {file: table_of(file) for file in files}
    chosen = {}
    for table in tables.DECLARED:
        fitting = [file for file in files if found[file] is table]
        # Another table or a view may have the same columns, so those named after this one come first.
        fitting = [file for file in fitting if _mentions(file.name, table)] or fitting
        if len(fitting) > 1:
            names = listing([file.name for file in fitting])
            raise AdminError(
                f'"{name}" has more than one export of {table.fullname}: {names}.',
                "Keep one export of each table together, and move the others away.",
            )
        if fitting:
            chosen[table] = fitting[0]
    missing = [table for table in tables.REQUIRED_TABLES if table not in chosen]
    if chosen and missing:
        raise AdminError(
            f'"{name}" has no export of {listing([table.fullname for table in missing])}.',
            f"Add {listing([f'{table.name}.csv' for table in missing])}, with a header line.",
        )
    return chosen


def load_export(loader: Loader, chosen: Mapping[Table, TextFile]) -> list[str]:
    """Load the chosen files, and return warnings about what they may have lost."""
    doubts = [
        f"{file.name} is empty, so {table.fullname} counts as absent."
        for table, file in chosen.items()
        if _is_empty_and_optional(table, file)
    ]
    files = {table: file for table, file in chosen.items() if not _is_empty_and_optional(table, file)}
    headers = {table: checked_header(file, table) for table, file in files.items()}
    dated = [files[table] for table in tables.REQUIRED_TABLES]
    for table in sorted(files, key=lambda table: files[table].size):  # so that most refusals come early
        file = files[table]
        # An optional table's own messages may quote dates in any order, so it is asked last.
        day_first = _day_first([file, *dated] if file in dated else [*dated, file])
        with _noting_if_optional(table):
            rows = load_table(loader, table, file, headers[table], day_first)
        doubts += file.doubts
        doubts += _signs_of_a_cut(table, file, headers[table], rows)
    return doubts + _dangling_ids(loader, files)


@contextmanager
def _noting_if_optional(table: Table) -> Iterator[None]:
    try:
        yield
    except Damage as damage:
        if table not in tables.REQUIRED_TABLES:
            damage.remedy += " This table is optional, so the rest opens without its file."
        raise


def _signs_of_a_cut(table: Table, file: TextFile, header: Header, rows: int) -> Iterator[str]:
    if why := _SUSPECT_COUNTS.get(rows):
        yield f"{file.name} has exactly {rows:,} rows, {why}. Later rows may be missing."
    if not rows and table in tables.REQUIRED_TABLES:
        yield f"{file.name} has a header but no rows."
    needs_last = any(tables.is_required(c) and c.name.lower() == header.names[-1] for c in table.c)
    if rows and needs_last and not file.last_line.endswith(("\n", "\r", '"')):
        yield f"{file.name} does not end with a line break, so its last value may be cut off."


def _dangling_ids(loader: Loader, files: Mapping[Table, TextFile]) -> list[str]:
    """Warn of IDs beyond the end of another file, the only sign that it was cut between two rows."""
    links = [(tables.execution, tables.package.c.PackageID)]
    per_run = [table for table in tables.optional_tables() if tables.DECLARED[table].per_run]
    links += [(table, tables.execution.c.ExecutionID) for table in per_run if table in files]
    return [
        f"{files[table].name} refers to {key.name} {named}, but {files[key.table].name} ends at {last}. "
        "That file may be cut off, or was exported earlier."
        for table, key in links
        if (last := loader.highest(key)) is not None
        and (named := loader.highest(table.c[key.name]) or 0) > last
    ]


def _is_empty_and_optional(table: Table, file: TextFile) -> bool:
    """Whether an optional table's file is empty, as PowerShell and bcp leave it when there are no rows."""
    return table not in tables.REQUIRED_TABLES and file.size < 16 and not "".join(file.head()).strip()


def _day_first(files: Sequence[TextFile]) -> DayFirst:
    """Return a function that finds the order of dates when first called, trying the files in turn."""
    orders = (shows_day_first(file.lines()) for file in dict.fromkeys(files))
    return cache(lambda: next((order for order in orders if order is not None), None))


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", PurePosixPath(name).stem.lower())


def _spellings(table: Table) -> set[str]:
    singular = table.name.lower().removesuffix("s")
    return {singular, f"{singular}s"}


def named_table(name: str) -> Table | None:
    word = "".join(word for word in _words(name) if word not in _NAME_FILLERS)
    return next((table for table in tables.DECLARED if word in _spellings(table)), None)


def _mentions(name: str, table: Table) -> bool:
    return named_table(name) is table or not _spellings(table).isdisjoint(_words(name))
