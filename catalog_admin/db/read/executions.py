"""Reading `bfx.Execution`, which is never trimmed and has no index but its ID.

IDs rise with time, so every statement here asks for a range of IDs, and is short: the loads are logging to
the same table.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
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
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Columns, Runs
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


def joined_back(pages: Sequence[Runs]) -> RunTable:
    """Return the table of pages that came newest first."""
    return RunTable.joined(page.columns for page in reversed(pages))


class ExecutionTable:
    def __init__(self, connection: Connection, layout: Layout, work: Work) -> None:
        self.connection, self.layout, self.work = connection, layout, work
        self._query = select(*layout.raw(tables.execution, _C.ServerExecutionID))
        self.lowest_id: int = connection.scalar(select(func.min(_C.ExecutionID))) or 0
        self.highest_id: int = connection.scalar(select(func.max(_C.ExecutionID))) or 0

    def where(self, *conditions: ColumnElement[bool], most: int | None = None) -> RunTable:
        """Return the rows that meet some conditions, or only the first `most`, in one statement."""
        return RunTable(self._columns(self._query.where(*conditions).order_by(_C.ExecutionID).limit(most)))

    def with_ids(self, ids: Iterable[int]) -> RunTable:
        chunks = in_chunks(ids, MOST_NAMED)
        return RunTable.joined(self.where(among(_C.ExecutionID, chunk)).columns for chunk in chunks)

    def last(self, most: int, *conditions: ColumnElement[bool]) -> Runs:
        """Return the last `most` rows that meet some conditions, in one statement."""
        query = self._query.where(*conditions).order_by(_C.ExecutionID.desc()).limit(most)
        return RunTable(self._columns(query))[::-1]

    def between(self, first: int, last: int) -> RunTable:
        """Return all the rows from one ID to another."""
        return RunTable.joined(self._pages(first, last))

    def _pages(self, first: int, last: int) -> Iterator[Columns]:
        lowest = first
        while lowest <= last:
            self.work.step("Reading executions", (lowest - first) / (last - first + 1))
            yield (page := self.where(_C.ExecutionID.between(lowest, last), most=PAGE_ROWS).columns)
            if len(page.ids) < PAGE_ROWS:
                return
            lowest = page.ids.item(-1) + 1

    def scan_back(
        self, first: int, below: int, wanted: Callable[[], ColumnElement[bool] | None], most: int = 0
    ) -> Iterator[Runs]:
        """Yield pages of the matching rows from `below` down to `first`, the newest page first.

        `wanted` gives the condition for each page, so that it can narrow, or None to stop.
        """
        start, width, most = below, PAGE_ROWS, most or PAGE_ROWS
        while (condition := wanted()) is not None:
            if (top := highest_below(self.connection, _C.ExecutionID, first, below)) is None:
                return
            self.work.step("Looking through older history", (start - top) / (start - first))
            below = max(top - width + 1, first)
            yield (page := self.last(most, _C.ExecutionID.between(below, top), condition))
            if len(page) == most:
                below = page[0].id
            else:
                width = min(4 * width, WIDEST_SCAN)

    def matching(self, first: int, below: int, condition: ColumnElement[bool], most: int = 0) -> Runs:
        """Return the rows from `first` up to `below` that meet a condition, or only the last `most`."""
        pages: list[Runs] = []
        for page in self.scan_back(first, below, lambda: condition, most):
            pages.append(page)
            if 0 < most <= sum(map(len, pages)):
                break
        return joined_back(pages)[-most:]

    def with_ancestors(self, runs: RunTable) -> RunTable:
        """Return the runs with their parents, their parents and so on."""
        asked: set[int] = set()
        while ids := runs.named_parents.difference(asked, runs.ids.data):
            runs = runs.with_rows(self.with_ids(id for id in ids if 0 < id <= self.highest_id))
            asked |= ids
        return runs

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
