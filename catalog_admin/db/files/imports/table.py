"""Loading one table's export."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.faults import BadValue, Damage, Fault
from catalog_admin.db.files.imports.header import Header, plain_name
from catalog_admin.db.files.imports.records import BareRecords, PartlyQuoted, QuotedRecords, Records
from catalog_admin.db.files.imports.results import QueryResult
from catalog_admin.db.files.imports.text import TextFile
from catalog_admin.db.files.imports.times import DayFirst
from catalog_admin.db.files.imports.values import Noticed, parser_for, row_parser
from catalog_admin.db.files.local import Loader
from catalog_admin.db.traits import is_required
from catalog_admin.domain.wording import count, listing

ADD_HEADERS = (
    'In SSMS, turn on "Include column headers when copying or saving the results" under Tools > Options > '
    "Query Results > SQL Server > Results to Grid, open a new query window and export again. bcp writes no "
    "header, so add a first line with the names of the columns. The capture script needs no header."
)
# A catalog may lack these, but where it has them they decide what a start does.
_DECIDING = (tables.package.c.IsEnabled, tables.package.c.PackageType, tables.package.c.PackageRetryCount)


@dataclass(frozen=True)
class LoadedTable:
    rows: int
    notices: list[str]
    lost_columns: list[str]


def checked_header(result: QueryResult, table: Table) -> Header:
    file, header = result.file, result.header
    if header is None and "\0" in "".join(file.head)[:8]:
        raise file.damage(1, Fault("the text is damaged or cut off", "Copy the file again."))
    if header is None:
        cause = f"there is no header that names the columns of {table.fullname}"
        raise file.damage(1, Fault(cause if file.size else f"the file is empty, so {cause}", ADD_HEADERS))
    lacking = header.lacking(table)
    repeated = [c.name for c in table.c if header.names.count(plain_name(c.name)) > 1]
    if lacking or repeated:
        cause = f"lacks {listing(lacking, 7)}" if lacking else f"has {listing(repeated)} more than once"
        remedy = f"Export the result of SELECT * FROM {tables.quoted_name(table)}."
        raise file.damage(header.line, Fault(f"the header {cause}", remedy))
    if header.separator == " " and not header.spans:
        remedy = 'Export it again with a separator (sqlcmd: -s ",").'
        raise file.damage(header.line, Fault("only spaces separate the columns", remedy))
    return header


def load_table(
    loader: Loader, table: Table, result: QueryResult, header: Header, day_first: DayFirst
) -> LoadedTable:
    """Load an export. A column that no answer needs is left out if it has a bad value."""
    columns = {c.name: c for c in table.c if plain_name(c.name) in header.names}
    lost: dict[str, str] = {}
    while True:
        try:
            rows, noticed = _load_columns(loader, list(columns.values()), result, header, day_first)
        except Damage as damage:
            fault = damage.fault
            if not isinstance(fault, BadValue) or _is_needed(columns[fault.column]):
                raise
            del columns[fault.column]
            lost[fault.column] = f"{damage.place}: {fault.column} {fault.problem}. That column is left out."
        else:
            return LoadedTable(rows, [*lost.values(), *_notices(result, table, noticed)], list(lost))


def _is_needed(column: Column[Any]) -> bool:
    return is_required(column) or column.primary_key or any(column is other for other in _DECIDING)


def _load_columns(
    loader: Loader, columns: Sequence[Column[Any]], result: QueryResult, header: Header, day_first: DayFirst
) -> tuple[int, Noticed]:
    """Load these columns and count the rows. What is not valid CSV is read again as unquoted text."""
    table, names = columns[0].table, [c.name for c in columns]

    def load(records: Records) -> tuple[int, Noticed]:
        noticed = Noticed()
        parse = row_parser(
            table,
            [
                (header.names.index(plain_name(c.name)), c.name, parser_for(c, day_first, noticed))
                for c in columns
            ],
        )
        loader.create(table, names)
        return insert(loader, table, names, map(parse, records), result.file, lambda: records.line), noticed

    if header.spans:
        return load(BareRecords(result, header, table))
    try:
        return load(QuotedRecords(result, header))
    except Damage as as_quoted:
        if '"' in header.text or table is tables.execution:
            raise
        try:
            return load(BareRecords(result, header, table))
        except Damage as as_bare:
            is_partly_quoted = isinstance(as_bare.fault, PartlyQuoted)
            has_whole_row = isinstance(as_bare.fault, BadValue) and not isinstance(as_quoted.fault, BadValue)
            is_likelier = as_bare.line > as_quoted.line or (as_bare.line == as_quoted.line and has_whole_row)
            raise (as_bare if is_likelier and not is_partly_quoted else as_quoted) from None


def _notices(result: QueryResult, table: Table, noticed: Noticed) -> Iterator[str]:
    if noticed.moved_times:
        yield (
            f"{result.name} has {count(noticed.moved_times, 'time')} in another zone than the catalog's "
            "+00:00, as when a tool converts them. They were turned back."
        )
    for name, empty in noticed.empty_bits.items():
        if name not in noticed.bits_with_zero and _is_needed(table.c[name]):
            yield (
                f"{name} is empty in {count(empty, 'row')} of {result.name}, and never 0. Some tools write "
                "0 that way. It was read as NULL, so a disabled package may count as enabled."
            )


def insert(
    loader: Loader,
    table: Table,
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    file: TextFile,
    line: Callable[[], int],
) -> int:
    """Insert rows, and report a bad one as `Damage` at the line number that `line` returns."""
    try:
        return loader.insert(table, names, rows)
    except Fault as fault:
        raise file.damage(line(), fault) from None
    except sqlite3.IntegrityError:
        cause = f"this {names[0]} is also on an earlier line"
        raise file.damage(line(), Fault(cause, "Export the table once, into a new file.")) from None
