"""Loading the saved result of the capture script.

Each line is `CAP3|n/total|Kind|field|...|~`. A record that is long, or has a character that some tool would
quote or re-encode, comes instead as UTF-16 in hexadecimal, on lines of `CAP3|n/total|#piece/pieces|hex|~`.
Decoded, that has character 31 between its fields, and a `~` of its own at the end.
From PostgreSQL, the pieces are UTF-8 after a `U`, a `PostgreSQL` record follows the heading, and each
`Column` record also has the stored names of its table and column.
The digit is the format. Earlier formats have fewer tables and columns.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports import values
from catalog_admin.db.files.imports.faults import NOT_FROM_A_CATALOG, SERVER_ERROR, Damage, Fault, shown
from catalog_admin.db.files.imports.table import insert
from catalog_admin.db.files.imports.text import TextFile
from catalog_admin.db.files.imports.times import usual_time
from catalog_admin.db.files.local import CopyInfo, Loader
from catalog_admin.db.schema import Layout, Spelling
from catalog_admin.db.server.postgresql.names import archive_words
from catalog_admin.db.traits import Private, WallTime, traits_of
from catalog_admin.domain.catalog.settings import USE_UTC, Setting, Settings
from catalog_admin.domain.catalog.times import wall_time
from catalog_admin.domain.wording import TEXT_LEFT_OUT
from catalog_admin.errors import AdminError

FORMAT = 3
RUN_AGAIN = "Run the capture script again, save all of its result, and hand the file over without editing it."

_TAG = re.compile(r'[\s",;\ufeff]*CAP(\d{1,4})\|\d')
_LINE = re.compile(
    rf'[\s",;\ufeff]*CAP([1-{FORMAT}])\|(\d{{1,12}})/(\d{{1,12}})\|([ -}}]*)\|~[\s",;]*', re.ASCII
)
_PIECE = re.compile(r"#(\d{1,3})/(\d{1,3})\|((?:[0-9A-F]{4})+|U(?:[0-9A-F]{2})+)")
_FIELD_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Capture:
    now: datetime
    origin: CopyInfo


def is_capture(file: TextFile) -> bool:
    return any(_TAG.match(line) for line in file.head)


def load_capture(loader: Loader, file: TextFile) -> Capture:
    reader = _Reader(loader, file)
    try:
        return reader.load()
    except Fault as fault:
        raise file.damage(reader.line, Fault(fault.cause, RUN_AGAIN)) from None


class _Reader:
    def __init__(self, loader: Loader, file: TextFile) -> None:
        self.line = 0
        self._format = 0  # that of the first line
        self._loader, self._file = loader, file
        self._columns: defaultdict[str, set[str]] = defaultdict(set)
        self._settings: list[Setting] = []
        self._loaded: set[str] = set()
        self._zone, self._archive = "", ""  # PostgreSQL's only
        self._stored: dict[str, str] = {}  # its own names of the tables and columns

    def load(self) -> Capture:
        records = self._records()
        heading = next(records)
        if heading[0] != "Capture" or len(heading) != 6:
            raise Fault("the first record is not the capture's heading")
        local, utc, since = (_moment(field) for field in heading[1:4])
        if local is None or utc is None:
            raise Fault("the time of capture is missing")
        for kind, group in groupby(records, key=lambda record: record[0]):
            self._take(kind, group, with_text=heading[4] == "1")
        for table in tables.DECLARED:
            if table.name not in self._loaded and self._layout.has(table):
                self._loader.create(table, self._present(table))
        now = utc if Settings(tuple(self._settings)).is_on(USE_UTC) else local
        doubts = (archive_words(self._archive),) if self._archive else ()
        return Capture(now, CopyInfo(heading[5], doubts, since, spelling=self._spelling()))

    def _take(self, kind: str, records: Iterator[list[str]], with_text: bool) -> None:
        """Read the records of one kind. Those that describe the catalog come before any table's."""
        if kind == "PostgreSQL" and not self._loaded:
            _, self._zone, self._archive, *_ = *next(records), "", ""
        elif kind == "Column" and not self._loaded:
            for record in records:
                self._note_column(record)
        elif (
            table := next((t for t in tables.IN_FILES if t.name == kind), None)
        ) is not None and kind not in self._loaded:
            self._loaded.add(kind)
            if table in tables.ELSEWHERE:  # It is captured with all its columns, or not at all.
                self._columns[kind.lower()] = {name.lower() for name in self._fields(table)}
            if self._layout.has(table):
                self._load_table(table, records, with_text)
        else:
            raise Fault(f"a record of the kind {shown(kind)} does not belong here")

    def _note_column(self, record: list[str]) -> None:
        if len(record) == 5:
            self._stored |= {record[1].lower(): record[2], f"{record[1]}.{record[4]}".lower(): record[3]}
        self._columns[record[1].lower() if record[1:] else ""].add(record[-1].lower())

    def _spelling(self) -> Spelling | None:
        try:
            return Spelling(self._stored, self._zone) if self._zone else None
        except ValueError:
            raise Fault("a table or column has an impossible name") from None

    @property
    def _layout(self) -> Layout:
        return Layout(None, self._columns)

    def _fields(self, table: Table) -> list[str]:
        """Return the fields of a table's records, in this capture's format."""
        names = tables.IN_FILES[table].captured
        return [name for name in names if traits_of(table.c[name]).captured_since <= self._format]

    def _present(self, table: Table) -> list[str]:
        return [name for name in self._fields(table) if self._layout.has(table.c[name])]

    def _load_table(self, table: Table, records: Iterator[list[str]], with_text: bool) -> None:
        order, names = self._fields(table), self._present(table)
        parsers = {name: _parser(table, name, with_text) for name in names}
        parse = values.row_parser(table, [(order.index(name) + 1, name, parsers[name]) for name in names])

        def rows() -> Iterator[Sequence[Any]]:
            for record in records:
                if len(record) <= len(order):
                    raise Fault("the record has too few fields")
                record[len(order) :] = [_FIELD_SEPARATOR.join(record[len(order) :])]
                if table is tables.configuration:
                    self._settings.append(Setting(record[2], record[3], record[5][1:]))
                yield parse(record)

        self._loader.create(table, names)
        try:
            insert(self._loader, table, names, rows(), self._file, lambda: self.line)
        except Damage as damage:
            if damage.remedy != NOT_FROM_A_CATALOG:
                damage.remedy = RUN_AGAIN
            raise

    def _records(self) -> Iterator[list[str]]:
        """Yield each record's fields, and raise unless all records are there, whole and in order."""
        done = total = 0
        pieces: list[str] = []
        for number, stated_total, body in self._lines():
            total = total or stated_total
            if number != done + 1 or stated_total != total or number > total:
                due = f"record {done + 1:,} of {total:,} was due" if done < total else "the capture had ended"
                raise Fault(f"record {number:,} of {stated_total:,} stands where {due}")
            if not pieces and not body.startswith("#"):
                done += 1
                yield body.split("|")
                continue
            piece = _PIECE.fullmatch(body)
            if not piece or int(piece[1]) != len(pieces) + 1:
                raise Fault(f"a part of record {number:,} is missing or damaged")
            pieces.append(piece[3])
            if piece[1] == piece[2]:
                done += 1
                yield _decoded("".join(pieces))
                pieces = []
        if done < total or not total:
            raise Fault(f"the file is cut off: it ends after {done:,} of {total:,} records")

    def _lines(self) -> Iterator[tuple[int, int, str]]:
        """Yield each line's record number, total and body, skipping a tool's headers and messages."""
        for self.line, text in enumerate(self._file.lines(), 1):  # noqa: B020
            if (match := _LINE.fullmatch(text)) and self._format in (0, int(match[1])):
                self._format = int(match[1])
                yield int(match[2]), int(match[3]), match[4]
            elif (tag := _TAG.match(text)) and int(tag[1]) > FORMAT:
                raise AdminError(
                    f'"{self._file.name}" comes from the capture script of a newer Catalog Admin.',
                    "Upgrade this copy. The file is left as it is.",
                )
            elif tag:
                raise Fault("the line is cut off or has been changed")
            elif error := SERVER_ERROR.match(text):
                raise Fault(f"the server reported an error, {error[0]}")


def _decoded(digits: str) -> list[str]:
    text = bytes.fromhex(digits.replace("U", "")).decode("utf-8" if "U" in digits else "utf-16-le", "replace")
    if not text.endswith("~"):
        raise Fault("the record is cut off")
    return text[:-1].split(_FIELD_SEPARATOR)


def _parser(table: Table, name: str, with_text: bool) -> values.Parser:
    column = table.c[name]
    if traits_of(column).keeps_empty:  # "=" and the value, or nothing for NULL
        return lambda field: values.within_limit(column, field[1:]) if field else None
    if traits_of(column).private == Private.MESSAGE and not with_text:
        return lambda _: TEXT_LEFT_OUT
    if values.is_free_text(column):
        return lambda field: values.within_limit(column, field) or None
    if isinstance(column.type, WallTime):  # The server wrote it, so no tool has moved it.
        return lambda field: usual_time(field) or values.time(field, lambda: None)
    return values.parser_for(column, lambda: None, values.Noticed())


def _moment(field: str) -> datetime | None:
    try:
        text = values.time(field, lambda: None)
    except Fault as fault:
        raise Fault(f"{shown(field)} {fault.cause}") from None
    return wall_time(text) if text else None
