"""Loading one table's export."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.header import Header, find_header
from catalog_admin.db.files.imports.records import BareRecords, PartlyQuoted, QuotedRecords, Records
from catalog_admin.db.files.imports.text import Damage, Fault, TextFile
from catalog_admin.db.files.imports.values import DayFirst, parser_for, row_parser
from catalog_admin.db.files.local import Loader
from catalog_admin.domain.wording import listing

ADD_HEADERS = (
    'In SSMS, turn on "Include column headers when copying or saving the results" under Tools > Options > '
    "Query Results > SQL Server > Results to Grid, open a new query window and export again. bcp writes no "
    "header, so add a first line with the names of the columns. The capture script needs no header."
)


def checked_header(file: TextFile, table: Table) -> Header:
    header = find_header(file.head(), table)
    if header is None:
        cause = f"there is no header that names the columns of {table.fullname}"
        raise Damage(
            file.name, 1, Fault(cause if file.size else f"the file is empty, so {cause}", ADD_HEADERS)
        )
    lacking = [c.name for c in table.c if tables.is_required(c) and c.name.lower() not in header.names]
    repeated = [c.name for c in table.c if header.names.count(c.name.lower()) > 1]
    if lacking or repeated:
        cause = f"lacks {listing(lacking, 7)}" if lacking else f"has {listing(repeated)} more than once"
        fault = Fault(f"the header {cause}", f"Export the result of SELECT * FROM {_quoted(table)}.")
        raise Damage(file.name, header.line, fault)
    if header.separator == " " and not header.spans:
        fault = Fault(
            "only spaces separate the columns", 'Export it again with a separator (sqlcmd: -s ",").'
        )
        raise Damage(file.name, header.line, fault)
    return header


def load_table(loader: Loader, table: Table, file: TextFile, header: Header, day_first: DayFirst) -> int:
    """Load an export and count its rows. One that is not valid CSV is read again as unquoted text."""
    present = [c for c in table.c if c.name.lower() in header.names]
    names = [c.name for c in present]
    parse = row_parser(
        [(header.names.index(c.name.lower()), c.name, parser_for(c, day_first)) for c in present]
    )

    def load(records: Records) -> int:
        loader.create(table, names)
        return insert(loader, table, names, map(parse, records), file, lambda: records.line)

    if header.spans:
        return load(BareRecords(file, header, table))
    try:
        return load(QuotedRecords(file, header))
    except Damage as as_quoted:
        if '"' in header.text or table is tables.execution:
            raise
        try:
            return load(BareRecords(file, header, table))
        except Damage as as_bare:
            is_likelier = as_bare.line > as_quoted.line and not isinstance(as_bare.fault, PartlyQuoted)
            raise (as_bare if is_likelier else as_quoted) from None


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
        raise Damage(file.name, line(), fault) from None
    except sqlite3.IntegrityError:
        repeated = Fault(
            f"this {names[0]} is also on an earlier line", "Export the table once, into a new file."
        )
        raise Damage(file.name, line(), repeated) from None


def _quoted(table: Table) -> str:
    return f"{table.schema}.[{table.name}]"
