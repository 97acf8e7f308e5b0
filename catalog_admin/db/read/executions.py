"""Reading `bfx.Execution`, which is never trimmed and has no index but its ID.

IDs rise with time, so every statement here asks for a range of IDs, and is short: the loads are logging to
the same table.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice
from statistics import median_low
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Table,
    case,
    cast,
    func,
    literal_column,
    select,
)

from catalog_admin.db import tables
from catalog_admin.db.schema import Layout
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.catalog.run_table import RunTable, texts, whole_numbers
from catalog_admin.domain.catalog.runs import Columns
from catalog_admin.work import Work

PAGE_ROWS = 5_000  # The window can be held up for as long as one page takes to fetch.
IDS_PER_STATEMENT = 1_000  # SQL Server takes at most 2,100 parameters.
MOST_NAMED = 4_000  # numbers that are written out in one statement
WIDEST_SCAN = 500_000  # IDs that one statement may cover when it returns few of them
PRIME = 1_000_003  # IDs are reduced by this before they are squared, so that no sum can overflow.

_CODES = {letter.lower(): letter for letter in "ESFCARDP"}
_C = tables.execution.c
_STARTS = select(_C.StartTime).where(_C.StartTime.is_not(None))
NO_PLAIN_SUCCESS = (
    (func.coalesce(_C.ExecutionStatus, "") != Status.SUCCESS)
    | (func.coalesce(_C.NextLoadStatus, "") != NextLoad.PROCESS)
    | _C.EndTime.is_(None)
)


def number(value: int) -> ColumnElement[int]:
    """Return a number that is written into the statement, and so is no parameter."""
    return literal_column(str(value))


def reduced(id: ColumnElement[Any]) -> ColumnElement[int]:
    """Return an ID made small enough to be squared and summed."""
    return cast(id, BigInteger) % number(PRIME)


def in_chunks(ids: Iterable[int], size: int = IDS_PER_STATEMENT) -> Iterator[list[int]]:
    ordered = sorted(ids)
    for at in range(0, len(ordered), size):
        yield ordered[at : at + size]


def among(column: ColumnElement[Any], ids: Collection[int]) -> ColumnElement[bool]:
    """Return an IN condition with the numbers written out, so that the server plans for them."""
    return column.in_([literal_column(", ".join(map(str, sorted(ids))))])


@dataclass(frozen=True)
class ExecutionTable:
    connection: Connection
    layout: Layout
    work: Work
    # Not `cached_property`: before Python 3.12 its one lock lets a stalled server block every catalog.
    _ends: dict[str, int] = field(default_factory=dict)

    @property
    def lowest_id(self) -> int:
        return self._end("lowest", func.min(_C.ExecutionID))

    @property
    def highest_id(self) -> int:
        return self._end("highest", func.max(_C.ExecutionID))

    @property
    def at_top_level(self) -> ColumnElement[bool]:
        """The condition for top-level runs. Without its OR, one of our own copies can use its index."""
        has_no_parent = _C.ParentExecutionID.is_(None)
        is_marked = _C.ParentExecutionID == tables.TOP_LEVEL
        if self.layout.indexed and not self._end("without parent", func.count(), has_no_parent):
            return is_marked
        return has_no_parent | is_marked

    def _end(self, name: str, value: ColumnElement[Any], *conditions: ColumnElement[bool]) -> int:
        if name not in self._ends:
            self._ends[name] = self.connection.scalar(select(value).where(*conditions)) or 0
        return self._ends[name]

    def has_more_than(self, rows: int, *conditions: ColumnElement[bool]) -> bool:
        """Whether more rows than this meet the conditions. IDs can jump, so their range is no guide."""
        some = select(_C.ExecutionID).where(*conditions).limit(rows + 1).subquery()
        return (self.connection.scalar(select(func.count()).select_from(some)) or 0) > rows

    def id_below(self, id: int) -> int | None:
        below: int | None = self.connection.scalar(
            select(func.max(_C.ExecutionID)).where(_C.ExecutionID < id)
        )
        return below

    def where(self, *conditions: ColumnElement[bool]) -> list[Execution]:
        return self._fetch(self._select().where(*conditions).order_by(_C.ExecutionID))

    def with_ids(self, ids: Iterable[int]) -> list[Execution]:
        return [
            run for chunk in in_chunks(ids, MOST_NAMED) for run in self.where(among(_C.ExecutionID, chunk))
        ]

    def joined(self, other: Table, ids: Select[Any], condition: ColumnElement[bool]) -> list[Execution]:
        """Return the rows that `ids` gives for each row of the other table."""
        query = self._select().select_from(other.join(tables.execution, _C.ExecutionID.in_(ids)))
        return sorted(self._fetch(query.where(condition)), key=lambda run: run.id)

    def page(self, down_to: int, top: int, most: int, *conditions: ColumnElement[bool]) -> list[Execution]:
        """Return up to `most` rows in a range of IDs, the newest first."""
        query = self._select().where(_C.ExecutionID.between(down_to, top), *conditions)
        return self._fetch(query.order_by(_C.ExecutionID.desc()).limit(most))

    def between(self, first: int, last: int) -> RunTable:
        """Return all the rows from one ID to another."""
        return RunTable.joined(self._pages(first, last))

    def _pages(self, first: int, last: int) -> Iterator[Columns]:
        lowest = first
        while lowest <= last:
            self.work.step("Reading executions", (lowest - first) / (last - first + 1))
            query = self._select().where(_C.ExecutionID.between(lowest, last))
            yield (page := self._columns(query.order_by(_C.ExecutionID).limit(PAGE_ROWS)))
            if len(page.ids) < PAGE_ROWS:
                return
            lowest = page.ids.item(-1) + 1

    def scan_back(
        self, first: int, below: int, wanted: Callable[[], ColumnElement[bool] | None], most: int = 0
    ) -> Iterator[list[Execution]]:
        """Yield pages of the matching rows from `below` down to `first`, newest first, without sorting.

        `wanted` gives the condition for each page, so that it can narrow, or None to stop.
        """
        start, width, most = below, PAGE_ROWS, most or PAGE_ROWS
        while (
            (condition := wanted()) is not None and (top := self.id_below(below)) is not None and top >= first
        ):
            self.work.step("Looking through older history", (start - top) / (start - first))
            below = max(top - width + 1, first)
            yield (page := self.page(below, top, most, condition))
            if len(page) == most:
                below = page[-1].id
            else:
                width = min(4 * width, WIDEST_SCAN)

    def ranges_back(self, first: int, below: int) -> Iterator[tuple[int, int]]:
        """Yield the lowest and highest ID of each scan that it takes to go from `below` down to `first`."""
        while (top := self.id_below(below)) is not None and top >= first:
            self.work.step("Looking through older history")
            below = max(top - WIDEST_SCAN + 1, first)
            yield below, top

    def neighbours(self, ids: Iterable[int], below: int) -> Iterator[tuple[list[int], int]]:
        """Yield runs' IDs in rising groups for one scan each, with the highest ID that a child can have."""
        rest = sorted(ids)
        while rest:
            self.work.step("Looking through older history")
            size = min(bisect_left(rest, rest[0] + WIDEST_SCAN), MOST_NAMED)
            yield rest[:size], min(rest[size - 1] + WIDEST_SCAN, below - 1)
            rest = rest[size:]

    def matching(self, first: int, last: int, condition: ColumnElement[bool]) -> list[Execution]:
        """Return the rows from one ID to another that meet a condition, by rising ID."""
        return [run for page in self.scan_back(first, last + 1, lambda: condition) for run in page][::-1]

    def latest_matching(self, below: int, condition: ColumnElement[bool], most: int) -> list[Execution]:
        """Return the last rows below an ID that meet a condition, by rising ID."""
        pages = self.scan_back(self.lowest_id, below, lambda: condition, most)
        return list(islice(chain.from_iterable(pages), most))[::-1]

    def next_matching(self, above: int, condition: ColumnElement[bool]) -> list[Execution]:
        """Return the first row above an ID that meets a condition, if there is one."""
        query = self._select().where(_C.ExecutionID > above, condition)
        return self._fetch(query.order_by(_C.ExecutionID).limit(1))

    def ancestors(self, runs: Iterable[Execution], *held: Container[int]) -> list[Execution]:
        """Return the parents of these runs, their parents and so on, except those that are `held`."""
        found: dict[int, Execution] = {}

        def is_missing(id: int) -> bool:
            return not any(id in ids for ids in (found, *held))

        while ids := [id for id in {run.parent_id for run in runs} if id and is_missing(id)]:
            runs = self.with_ids(ids)
            found |= {run.id: run for run in runs}
        return list(found.values())

    def latest_start(self) -> datetime | None:
        """Return about the latest start: the median of a few, so that one absurd time cannot move it."""
        return self._median_start(_STARTS.order_by(_C.ExecutionID.desc()))

    def _median_start(self, query: Select[Any]) -> datetime | None:
        starts: Sequence[datetime] = self.connection.scalars(query.limit(3)).all()
        return median_low(starts) if starts else None

    def first_id_from(self, time: datetime) -> int:
        """Return the ID at which the runs reach a time. It bisects, since a filter on time would scan."""
        first, last = self.lowest_id, self.highest_id
        while first < last:
            middle = (first + last) // 2
            start = self._median_start(_STARTS.where(_C.ExecutionID >= middle).order_by(_C.ExecutionID))
            first, last = (middle + 1, last) if start and start < time else (first, middle)
        return first

    def _select(self) -> Select[Any]:
        return select(*self.layout.raw(tables.execution, _C.ServerExecutionID))

    def _fetch(self, query: Select[Any]) -> list[Execution]:
        return list(RunTable(self._columns(query)))

    def _columns(self, query: Select[Any]) -> Columns:
        """Return a query's runs. A NULL parent or package becomes -1."""
        fields = list(zip(*self.connection.execute(query).all(), strict=True)) or [()] * len(Columns._fields)
        *ids, statuses, next_loads, starts, ends, externals = fields
        codes = (texts(each, lambda code: _CODES.get(code, code)) for each in (statuses, next_loads))
        times = map(tables.wall_times, (starts, ends))
        return Columns._make([*map(whole_numbers, ids), *codes, *times, texts(externals)])


def first_id_since(connection: Connection, since: datetime, most: int | None = None) -> int:
    """Return the ID at which a period starts: at its first run, or at the batch run that this belongs to.

    Only its first `most` rows are looked at, which in a limited copy saves a scan.
    """
    own_or_parent = case((_C.ParentExecutionID > 0, _C.ParentExecutionID), else_=_C.ExecutionID)
    rows = select(own_or_parent.label("Start")).where(_C.StartTime >= since)
    starts = (rows.order_by(_C.ExecutionID).limit(most) if most else rows).subquery()
    first = connection.scalar(select(func.min(starts.c.Start)))
    return first if first is not None else (connection.scalar(select(func.max(_C.ExecutionID))) or 0) + 1
