"""Reading `bfx.Execution`, which is never trimmed and has no index but its ID.

IDs rise with time, so every statement here asks for a range of IDs, and is short: the loads are logging to
the same table.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    func,
    literal_column,
    select,
)

from catalog_admin.db import tables
from catalog_admin.db.schema import Layout
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.work import Work

PAGE_ROWS = 5_000  # The window can be held up for as long as one page takes to fetch.
IDS_PER_STATEMENT = 1_000  # SQL Server takes at most 2,100 parameters.
MOST_NAMED = 4_000  # numbers that are written out in one statement
UNKNOWN_PACKAGE = -1  # Stands for a NULL PackageID.

_CODES = {letter.lower(): letter for letter in "ESFCARP"} | {None: ""}
_C = tables.execution.c


def in_chunks(ids: Iterable[int], size: int = IDS_PER_STATEMENT) -> Iterator[list[int]]:
    ordered = sorted(ids)
    for at in range(0, len(ordered), size):
        yield ordered[at : at + size]


def among(column: ColumnElement[Any], ids: Collection[int]) -> ColumnElement[bool]:
    """IN, with the numbers written out, so that the server plans for them."""
    return column.in_([literal_column(", ".join(map(str, sorted(ids))))])


@dataclass(frozen=True)
class ExecutionTable:
    connection: Connection
    layout: Layout
    work: Work
    known: Mapping[int, Execution] = field(default_factory=dict)  # reused where equal, to save memory

    def id_range(self) -> tuple[int, int] | None:
        first, last = (self.connection.scalar(select(end(_C.ExecutionID))) for end in (func.min, func.max))
        return None if first is None or last is None else (first, last)

    def has_more_than(self, rows: int) -> bool:
        """IDs jump by thousands when a server restarts, so their range is no guide."""
        some = select(_C.ExecutionID).limit(rows + 1).subquery()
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
        """The rows that `ids` gives for each row of the other table."""
        query = self._select().select_from(other.join(tables.execution, _C.ExecutionID.in_(ids)))
        return sorted(self._fetch(query.where(condition)), key=lambda run: run.id)

    def page(self, down_to: int, top: int, most: int, *conditions: ColumnElement[bool]) -> list[Execution]:
        """The newest first."""
        query = self._select().where(_C.ExecutionID.between(down_to, top), *conditions)
        return self._fetch(query.order_by(_C.ExecutionID.desc()).limit(most))

    def newest(self, down_to: int, last: int, most: int | None = None) -> list[Execution]:
        """The rows between two IDs, or the newest `most` of them, by rising ID."""
        found: list[Execution] = []
        top = last
        while size := PAGE_ROWS if most is None else min(PAGE_ROWS, most - len(found)):
            self.work.step("Reading executions", (last - top) / (last - down_to + 1))
            page = self.page(down_to, top, size)
            found += page
            if len(page) < size:
                break
            top = page[-1].id - 1
        return found[::-1]

    def latest_start(self) -> datetime | None:
        query = select(_C.StartTime).where(_C.StartTime.is_not(None)).order_by(_C.ExecutionID.desc())
        latest: datetime | None = self.connection.scalar(query.limit(1))
        return latest

    def first_id_from(self, time: datetime, first: int, last: int) -> int:
        """Bisects the IDs, since a condition on the time would scan the table."""
        query = select(_C.StartTime).where(_C.StartTime.is_not(None)).order_by(_C.ExecutionID).limit(1)
        while first < last:
            middle = (first + last) // 2
            start = self.connection.scalar(query.where(_C.ExecutionID >= middle))
            first, last = (middle + 1, last) if start and start < time else (first, middle)
        return first

    def _select(self) -> Select[Any]:
        return select(*self.layout.raw(tables.execution))

    def _fetch(self, query: Select[Any]) -> list[Execution]:
        rows = self.connection.execute(query).all()
        if not rows:
            return []
        ids, parents, packages, statuses, next_loads, starts, ends, externals = zip(*rows, strict=True)
        runs = map(
            Execution,
            ids,
            [None if id == tables.TOP_LEVEL else id for id in parents],
            [UNKNOWN_PACKAGE if id is None else id for id in packages],
            map(_CODES.get, statuses, statuses),
            map(_CODES.get, next_loads, next_loads),
            tables.wall_times(starts),
            tables.wall_times(ends),
            [str(id) if id else None for id in externals],
        )
        if not self.known:
            return list(runs)
        return [
            old if old and old == run else run
            for run, old in zip(runs, map(self.known.get, ids), strict=True)
        ]
