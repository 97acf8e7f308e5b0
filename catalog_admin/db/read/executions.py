"""Reading `bfx.Execution`, which is never trimmed and has no index but its ID.

IDs rise with time, so every statement here asks for a range of IDs, and is short: the loads are logging to
the same table.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice
from statistics import median_low
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    case,
    func,
    literal_column,
    select,
)

from catalog_admin.db import tables
from catalog_admin.db.schema import Layout
from catalog_admin.db.traits import wall_times
from catalog_admin.domain.catalog.conversion import columns_of
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Columns
from catalog_admin.work import Work

PAGE_ROWS = 5_000  # The window can be held up for as long as one page takes to fetch.
IDS_PER_STATEMENT = 1_000  # SQL Server takes at most 2,100 parameters.
MOST_NAMED = 4_000  # numbers that are written out in one statement
WIDEST_SCAN = 500_000  # IDs that one statement may cover when it returns few of them

_C = tables.execution.c
_STARTS = select(_C.StartTime).where(_C.StartTime.is_not(None))


def number(value: int) -> ColumnElement[int]:
    """Return a number that is written into the statement, and so is no parameter."""
    return literal_column(str(value))


def in_chunks(ids: Iterable[int], size: int = IDS_PER_STATEMENT) -> Iterator[list[int]]:
    ordered = sorted(ids)
    for at in range(0, len(ordered), size):
        yield ordered[at : at + size]


def among(column: ColumnElement[Any], ids: Collection[int]) -> ColumnElement[bool]:
    """Return an IN condition with the numbers written out, so that the server plans for them."""
    return column.in_([literal_column(", ".join(map(str, sorted(ids))))])


def has_more_than(connection: Connection, query: Select[Any], rows: int) -> bool:
    """Whether a query has more rows than this. IDs can jump, so their range is no guide."""
    some = query.limit(rows + 1).subquery()
    return (connection.scalar(select(func.count()).select_from(some)) or 0) > rows


def highest_below(connection: Connection, key: ColumnElement[int], first: int, below: int) -> int | None:
    found: int | None = connection.scalar(select(func.max(key)).where(key.between(first, below - 1)))
    return found


def ranges_back(
    connection: Connection, key: ColumnElement[int], first: int, below: int, width: int = 0
) -> Iterator[tuple[int, int]]:
    """Yield the lowest and highest key of each scan from `below` down to `first`. They double in `width`."""
    while (top := highest_below(connection, key, first, below)) is not None:
        below, width = max(top - min(width or WIDEST_SCAN, WIDEST_SCAN) + 1, first), 2 * width
        yield below, top


class ExecutionTable:
    def __init__(self, connection: Connection, layout: Layout, work: Work) -> None:
        self.connection, self.layout, self.work = connection, layout, work
        self._query = select(*layout.raw(tables.execution, _C.ServerExecutionID))
        self.lowest_id: int = connection.scalar(select(func.min(_C.ExecutionID))) or 0
        self.highest_id: int = connection.scalar(select(func.max(_C.ExecutionID))) or 0

    def where(self, *conditions: ColumnElement[bool]) -> list[Execution]:
        return self._fetch(self._query.where(*conditions).order_by(_C.ExecutionID))

    def with_ids(self, ids: Iterable[int]) -> list[Execution]:
        return [
            run for chunk in in_chunks(ids, MOST_NAMED) for run in self.where(among(_C.ExecutionID, chunk))
        ]

    def page(self, down_to: int, top: int, most: int, *conditions: ColumnElement[bool]) -> list[Execution]:
        """Return up to `most` rows in a range of IDs, the newest first."""
        query = self._query.where(_C.ExecutionID.between(down_to, top), *conditions)
        return self._fetch(query.order_by(_C.ExecutionID.desc()).limit(most))

    def between(self, first: int, last: int) -> RunTable:
        """Return all the rows from one ID to another."""
        return RunTable.joined(self._pages(first, last))

    def _pages(self, first: int, last: int) -> Iterator[Columns]:
        lowest = first
        while lowest <= last:
            self.work.step("Reading executions", (lowest - first) / (last - first + 1))
            query = self._query.where(_C.ExecutionID.between(lowest, last))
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
        while (condition := wanted()) is not None:
            if (top := highest_below(self.connection, _C.ExecutionID, first, below)) is None:
                return
            self.work.step("Looking through older history", (start - top) / (start - first))
            below = max(top - width + 1, first)
            yield (page := self.page(below, top, most, condition))
            if len(page) == most:
                below = page[-1].id
            else:
                width = min(4 * width, WIDEST_SCAN)

    def matching(self, first: int, last: int, condition: ColumnElement[bool]) -> list[Execution]:
        """Return the rows from one ID to another that meet a condition, by rising ID."""
        return [run for page in self.scan_back(first, last + 1, lambda: condition) for run in page][::-1]

    def latest_matching(self, below: int, condition: ColumnElement[bool], most: int) -> list[Execution]:
        """Return the last rows below an ID that meet a condition, by rising ID."""
        pages = self.scan_back(self.lowest_id, below, lambda: condition, most)
        return list(islice(chain.from_iterable(pages), most))[::-1]

    def next_matching(self, above: int, condition: ColumnElement[bool]) -> list[Execution]:
        """Return the first row above an ID that meets a condition, if there is one."""
        query = self._query.where(_C.ExecutionID > above, condition)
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

    def first_id_within(self, days: float) -> int:
        """Return the ID at which the `days` before the latest start begin."""
        latest = self._median_start(_STARTS.order_by(_C.ExecutionID.desc()))
        if latest is None or days >= (latest - datetime.min).days:
            return self.lowest_id
        return self.first_id_from(latest - timedelta(days))

    def _median_start(self, query: Select[Any]) -> datetime | None:
        """Return the median of the first few starts, so that one absurd time cannot move it."""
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

    def _fetch(self, query: Select[Any]) -> list[Execution]:
        return list(RunTable(self._columns(query)))

    def _columns(self, query: Select[Any]) -> Columns:
        return columns_of(self.connection.execute(query).all(), wall_times)


def first_id_since(connection: Connection, since: datetime, most: int | None = None) -> int:
    """Return the ID at which a period starts: at its first run, or at the batch run that this belongs to.

    Only its first `most` rows are looked at, which in a limited copy saves a scan.
    """
    own_or_parent = case((_C.ParentExecutionID > 0, _C.ParentExecutionID), else_=_C.ExecutionID)
    rows = select(own_or_parent.label("Start")).where(_C.StartTime >= since)
    starts = (rows.order_by(_C.ExecutionID).limit(most) if most else rows).subquery()
    first = connection.scalar(select(func.min(starts.c.Start)))
    return first if first is not None else (connection.scalar(select(func.max(_C.ExecutionID))) or 0) + 1
