"""Bringing a `Catalog` up to date without reading it again.

New IDs are not enough: rows end late, flags are set and cleared on old rows, IDs commit out of order, rows
are deleted and databases restored. So the newest rows are read again, every held row that is not a plain
success is compared, and the server counts and adds up the IDs of the rest. Whatever does not fit needs
a fresh read.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among, in_chunks
from catalog_admin.db.read.reader import read_counted, with_small_tables
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.history.needs import row_count_ids
from catalog_admin.work import Work

OVERLAP_ROWS = 200  # of the newest, which are read again whole

_C = tables.execution.c
_ID = attrgetter("id")
_IDENTITY = attrgetter("id", "parent_id", "package_id", "start")
_MAY_CHANGE = (
    (func.coalesce(_C.ExecutionStatus, "") != Status.SUCCESS)
    | (func.coalesce(_C.NextLoadStatus, "") != NextLoad.PROCESS)
    | _C.EndTime.is_(None)
)

Tally = tuple[int, int]  # how many IDs, and their sum


def _is_plain_success(run: Execution) -> bool:
    return run.status == Status.SUCCESS and run.next_load == NextLoad.PROCESS and run.end is not None


def _tally(ids: Iterable[int], before: Tally = (0, 0)) -> Tally:
    listed = list(ids)
    return before[0] + len(listed), before[1] + sum(listed)


def _tally_on_server(connection: Connection, key: ColumnElement[Any], *where: ColumnElement[bool]) -> Tally:
    number, total = connection.execute(select(func.count(), func.sum(key)).where(*where)).one()
    return number, total or 0


@dataclass(frozen=True)
class Baseline:
    """A catalog, with the counts that the next refresh checks it against."""

    catalog: Catalog
    boundary: int  # rows from this ID on are read again whole
    rows: Tally  # of the period, below the boundary
    counts: Tally | None  # the row counts below the boundary, once known
    watched: frozenset[int]  # the rows below the boundary that are no plain success
    earlier: Sequence[
        tuple[ColumnElement[bool], Tally]
    ]  # conditions that name the plain successes before the period

    @classmethod
    def of(cls, catalog: Catalog) -> "Baseline":
        from_id = catalog.gaps.period_from_id
        boundary = _boundary(catalog, from_id)
        below = [run for run in catalog.executions if run.id < boundary]
        watched = frozenset(map(_ID, filterfalse(_is_plain_success, below)))
        chunks = in_chunks(
            (run.id for run in below if run.id < from_id and run.id not in watched), MOST_NAMED
        )
        earlier = [(among(_C.ExecutionID, ids) & ~_MAY_CHANGE, _tally(ids)) for ids in chunks]
        return cls(
            catalog, boundary, _tally(run.id for run in below if run.id >= from_id), None, watched, earlier
        )


def _boundary(catalog: Catalog, lowest: int) -> int:
    newest = catalog.executions[-OVERLAP_ROWS:]
    return max(newest[0].id, lowest) if newest else lowest


def refresh(source: Source, old: Baseline, work: Work) -> Baseline | None:
    """Return the catalog as it is now, or None if only a fresh read can be trusted."""
    work.step("Looking for changes")
    layout, before = source.detect(work), old.catalog
    if not before.executions or layout.features != before.features:
        return None
    with source.connect(work) as connection:
        reread = _reread(ExecutionTable(connection, layout, work), old)
        if reread is None:
            return None
        changed = [run for run in reread if run != before.by_id.get(run.id)]
        catalog = with_small_tables(source, connection, before.with_rows(changed))
        if _needs_other_earlier_rows(before, catalog, changed):
            return None
        boundary = _boundary(catalog, old.boundary)
        counted, counts = _counted(connection, layout, old, catalog, changed, boundary)
    below = [run for run in reread if run.id < boundary]
    rows = _tally((run.id for run in below if run.id >= old.boundary), old.rows)
    watched = frozenset(map(_ID, filterfalse(_is_plain_success, below)))
    return Baseline(replace(catalog, counted=counted), boundary, rows, counts, watched, old.earlier)


def _needs_other_earlier_rows(old: Catalog, new: Catalog, changed: Sequence[Execution]) -> bool:
    """Whether the rows before the period must be chosen again, which depends on what they hold."""
    from_id = old.gaps.period_from_id
    switched = any(
        package.enabled != old.packages.get(id, package).enabled for id, package in new.packages.items()
    )
    return bool(from_id) and (switched or any(run.id < from_id for run in changed))


def _reread(table: ExecutionTable, old: Baseline) -> list[Execution] | None:
    """Return the watched rows and all from the boundary on, by rising ID. None if a count differs."""
    catalog, held = old.catalog, old.catalog.executions
    if table.lowest_id != catalog.gaps.lowest_id or table.highest_id < held[-1].id:
        return None
    newest = table.between(old.boundary, table.highest_id)
    overlap = held[bisect_left(held, old.boundary, key=_ID) :]
    if not set(map(_IDENTITY, overlap)) <= set(map(_IDENTITY, newest)):
        return None
    period = _C.ExecutionID.between(catalog.gaps.period_from_id or table.lowest_id, old.boundary - 1)
    for part, tally in ((period, old.rows), *old.earlier):
        if _tally_on_server(table.connection, _C.ExecutionID, part) != tally:
            return None
    found = table.where(period, _MAY_CHANGE)
    found += table.with_ids(old.watched.difference(map(_ID, found)))
    known = filter(None, map(catalog.by_id.get, old.watched.union(map(_ID, found))))
    if set(map(_IDENTITY, found)) != set(map(_IDENTITY, known)):
        return None
    return sorted(found, key=_ID) + newest


def _counted(
    connection: Connection,
    layout: Layout,
    old: Baseline,
    catalog: Catalog,
    changed: Sequence[Execution],
    boundary: int,
) -> tuple[frozenset[int], Tally]:
    """Return the runs with row counts, asking below the boundary only where something has changed."""
    if not layout.has(tables.row_count):
        return frozenset(), (0, 0)
    key = tables.row_count.c.ExecutionID
    tally = _tally_on_server(connection, key, key < old.boundary)
    newest = connection.scalars(select(key).where(key >= old.boundary)).all()
    stale = {run.package_id for run in changed if run.id < old.boundary}
    needed = row_count_ids(catalog, stale if tally == old.counts else None)
    asked = [id for id in needed if id < old.boundary]
    kept = old.catalog.counted.difference(asked)
    counted = read_counted(connection, layout, asked).union(newest, (id for id in kept if id < old.boundary))
    return counted, _tally((id for id in newest if id < boundary), tally)
