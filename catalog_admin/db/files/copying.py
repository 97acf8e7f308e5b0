"""Copying a source's tables into a new database, a page at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any

from sqlalchemy import Column, Connection, Table, func, select

from catalog_admin.db import tables
from catalog_admin.db.files.local import Loader
from catalog_admin.db.files.redaction import Redactor
from catalog_admin.db.files.withholding import Withholder
from catalog_admin.db.read.earlier import read_tails
from catalog_admin.db.read.elsewhere import Rows, read_elsewhere, read_unread_loads
from catalog_admin.db.read.executions import ExecutionTable, among, first_id_since, in_chunks
from catalog_admin.db.read.reader import read_clock_and_settings
from catalog_admin.db.read.rows import read_packages, read_settings
from catalog_admin.db.source import Source
from catalog_admin.db.traits import Private, WallTime, holds_customer_data, traits_of
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.runs.tails import Tail
from catalog_admin.work import Work

PAGE_ROWS = 20_000
_KEY = tables.execution.c.ExecutionID
EARLIER_RUNS = 10  # of each package, kept from before a limited period


@dataclass(frozen=True)
class Contents:
    """What a snapshot is asked to hold."""

    days: float | None = None  # None for the whole history
    error_text: bool = False
    redact: bool = False
    private_values: bool = False  # of marks, and of settings that are not the vendor's

    @property
    def withheld(self) -> list[Private]:
        return [
            kind
            for kind in Private
            if not (self.error_text if kind == Private.MESSAGE else self.private_values)
        ]


@dataclass(frozen=True)
class Copied:
    now: datetime
    now_from: NowFrom
    since: datetime | None  # None if no execution was left out
    executions: int
    packages: int


def copy_catalog(source: Source, loader: Loader, contents: Contents, work: Work) -> Copied:
    source.detect(work)
    with source.connect(work) as connection:
        return _Copier(source, connection, loader, contents, work).copy()


class _Copier:
    def __init__(
        self, source: Source, connection: Connection, loader: Loader, contents: Contents, work: Work
    ) -> None:
        self._source, self._connection, self._loader = source, connection, loader
        self._contents, self._work = contents, work
        self._withholder = Withholder(contents.withheld)
        self._redactor = Redactor() if contents.redact else None
        self._first: int | None = connection.scalar(select(func.min(_KEY)))
        self._earlier: set[int] = set()  # kept, though below the first

    def copy(self) -> Copied:
        since = self._limit_period()
        executions = self._store(tables.execution, self._executions())
        # After the executions, so that none of them names a package that is missing or starts after "now".
        now, now_from = self._now()
        elsewhere = self._read_other_databases()  # at once, since Agent's clock is compared with "now"
        counts = {
            table: self._store(table, self._rows_of(table, limited=since is not None))
            for table in tables.IN_FILES
            if table is not tables.execution and self._source.layout.has(table)
        }
        for table, rows in elsewhere.items():
            self._store(table, (list(row.values()) for row in rows), list(table.c))
        return Copied(now, now_from, since, executions, counts[tables.package])

    def _read_other_databases(self) -> Rows:
        """Read what a server lets this login read there. In a file, those tables are like any other."""
        if self._source.layout.schema is None:
            return {}
        settings, with_text = read_settings(self._connection, self._source.layout), self._contents.error_text
        read = partial(
            read_elsewhere,
            self._source,
            settings=settings,
            work=self._work,
            with_text=with_text,
            first_id=self._first or 0,
        )
        others = (table for table in tables.ELSEWHERE if table not in tables.UNREAD.values())
        return {table: rows for table in others if (rows := read([table]).rows.get(table))} | {
            tables.UNREAD[loads.schema]: [{"ExecutionID": loads.last_id, "StartTime": loads.last_start}]
            for loads in read_unread_loads(self._source, self._work)
        }

    def _limit_period(self) -> datetime | None:
        if self._contents.days is None or self._first is None:
            return None
        self._work.step("Finding the start of the period")
        now = self._now()[0]
        since = now - timedelta(days=min(self._contents.days, (now - datetime(1900, 1, 1)).days))
        first = first_id_since(self._connection, since)
        if first <= self._first:
            return None
        table = ExecutionTable(self._connection, self._source.layout, self._work)
        packages = read_packages(self._connection, self._source.layout)
        tails = {id: Tail(fewest_rows=EARLIER_RUNS) for id in packages}
        earlier = table.with_ancestors(read_tails(table, tails, packages, first, executing=True))
        self._first, self._earlier = first, set(earlier.before(first).ids.tolist())
        return since

    def _now(self) -> tuple[datetime, NowFrom]:
        read = read_clock_and_settings(self._source, self._connection, self._work)
        return read.now, NowFrom.CAPTURE if read.now_from == NowFrom.SERVER else read.now_from

    def _columns(self, table: Table) -> list[Column[Any]]:
        return [column for column in table.c if self._source.layout.has(column)]

    def _executions(self) -> Iterator[Sequence[Any]]:
        query = select(*self._columns(tables.execution)).order_by(_KEY)
        for ids in in_chunks(self._earlier):
            yield from self._connection.execute(query.where(among(_KEY, ids))).all()
        at = first = self._first
        last = self._connection.scalar(select(func.max(_KEY)))
        while at is not None and first is not None and last is not None:
            self._work.step("Copying executions", min((at - first) / max(last - first, 1), 1))
            page = self._connection.execute(query.where(at <= _KEY).limit(PAGE_ROWS)).all()
            yield from page
            at = page[-1][0] + 1 if len(page) == PAGE_ROWS else None

    def _rows_of(self, table: Table, limited: bool) -> Iterator[Sequence[Any]]:
        """Stream a table in one statement. With no index by execution, paging would scan it each time."""
        declared, columns = tables.IN_FILES[table], self._columns(table)
        self._work.step(f"Copying {declared.words}")
        selected = map(self._withholder.selected, columns)
        query = select(*selected).select_from(table).order_by(*table.primary_key)
        for column in columns:
            if prefix := traits_of(column).prefix:
                query = query.where(column.like(f"{prefix}%"))
        result = self._connection.execute(query.execution_options(stream_results=True))
        rows: Iterator[Sequence[Any]] = chain.from_iterable(self._pages(result))
        if limited and declared.per_run:
            at = [column.name for column in columns].index(_KEY.name)
            rows = (row for row in rows if self._keeps(row[at]))
        yield from rows

    def _pages(self, result: Any) -> Iterator[Sequence[Sequence[Any]]]:
        with result:
            for page in result.partitions(500):
                self._work.check()
                yield page

    def _keeps(self, execution_id: int | None) -> bool:
        return execution_id is not None and (
            execution_id >= (self._first or 0) or execution_id in self._earlier
        )

    def _store(self, table: Table, rows: Iterable[Sequence[Any]], given: Sequence[Column[Any]] = ()) -> int:
        columns = list(given) or self._columns(table)
        times = [at for at, column in enumerate(columns) if isinstance(column.type, WallTime)]
        is_private = holds_customer_data(table)

        def stored(row: Sequence[Any]) -> list[Any]:
            values = list(row)
            for at in times:
                values[at] = values[at] and values[at].isoformat(" ", "microseconds")
            if is_private:
                values = self._withholder.withhold(columns, values)
            return self._redactor.redact(columns, values) if self._redactor else values

        names = [column.name for column in columns]
        self._loader.create(table, names)
        return self._loader.insert(table, names, map(stored, rows))
