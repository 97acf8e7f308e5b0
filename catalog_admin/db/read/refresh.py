"""Bringing a `Catalog` up to date without reading it again.

New IDs are not enough: rows end late, flags are set and cleared on old rows, IDs commit out of order, rows
are deleted and databases restored. So the newest rows are read again, every held row that is not a plain
success is compared, and the server counts and adds up the IDs of the rest. Whatever does not fit needs
a fresh read. While nothing has changed, no table is scanned more than once.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from operator import attrgetter

from sqlalchemy import ColumnElement, Connection, case, func, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among, in_chunks
from catalog_admin.db.read.reader import with_small_tables, with_traces
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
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


def _tallies_on_server(connection: Connection, part: ColumnElement[bool]) -> tuple[Tally, Tally]:
    """Tally, in one scan, the rows of a part of the table and those of them that are no plain success."""
    changeable = (func.sum(case((_MAY_CHANGE, value), else_=0)) for value in (1, _C.ExecutionID))
    row = connection.execute(select(func.count(), func.sum(_C.ExecutionID), *changeable).where(part)).one()
    rows, ids, changeable_rows, changeable_ids = (value or 0 for value in row)
    return (rows, ids), (changeable_rows, changeable_ids)


@dataclass(frozen=True)
class Baseline:
    """A catalog, with the counts that the next refresh checks it against."""

    catalog: Catalog
    boundary: int  # rows from this ID on are read again whole
    rows: Tally  # of the period, below the boundary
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
        return cls(catalog, boundary, _tally(run.id for run in below if run.id >= from_id), watched, earlier)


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
        catalog = with_traces(connection, layout, catalog)
    boundary = _boundary(catalog, old.boundary)
    below = [run for run in reread if run.id < boundary]
    rows = _tally((run.id for run in below if run.id >= old.boundary), old.rows)
    watched = frozenset(map(_ID, filterfalse(_is_plain_success, below)))
    return Baseline(catalog, boundary, rows, watched, old.earlier)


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
    rows, changeable = _tallies_on_server(table.connection, period)
    if rows != old.rows or any(
        _tallies_on_server(table.connection, part)[0] != tally for part, tally in old.earlier
    ):
        return None
    found = table.with_ids(old.watched)
    in_period = (run for run in found if run.id >= catalog.gaps.period_from_id)
    if changeable != _tally(map(_ID, filterfalse(_is_plain_success, in_period))):
        found += [run for run in table.where(period, _MAY_CHANGE) if run.id not in old.watched]
    known = filter(None, map(catalog.by_id.get, old.watched.union(map(_ID, found))))
    if set(map(_IDENTITY, found)) != set(map(_IDENTITY, known)):
        return None
    return sorted(found, key=_ID) + newest
