"""Bringing a `Catalog` up to date without reading it again.

New IDs are not enough: rows end late, flags are set and cleared on old rows, IDs commit out of order, rows
are deleted and databases restored. So the newest rows are read again, every held row that is not a plain
success is compared, and the server counts and adds up the IDs of the rest. Whatever does not fit needs
a fresh read.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among, in_chunks
from catalog_admin.db.read.reader import completed, read_counted, read_packages
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.history.loads import doubtful_ids, shows_a_load
from catalog_admin.work import Work

OVERLAP_ROWS = 200  # of the newest, which are read again whole

_C = tables.execution.c
_ID = attrgetter("id")
_IDENTITY = attrgetter("id", "parent_id", "package_id", "start")
_UNSETTLED = (
    (func.coalesce(_C.ExecutionStatus, "") != Status.SUCCESS)
    | (func.coalesce(_C.NextLoadStatus, "") != NextLoad.PROCESS)
    | _C.EndTime.is_(None)
)

Tally = tuple[int, int]  # how many IDs, and their sum


def _is_settled(run: Execution) -> bool:
    return run.status == Status.SUCCESS and run.next_load == NextLoad.PROCESS and run.end is not None


def _tally(ids: Iterable[int], before: Tally = (0, 0)) -> Tally:
    listed = list(ids)
    return before[0] + len(listed), before[1] + sum(listed)


def _tally_on_server(connection: Connection, key: ColumnElement[Any], *where: ColumnElement[bool]) -> Tally:
    number, total = connection.execute(select(func.count(), func.sum(key)).where(*where)).one()
    return number, total or 0


@dataclass(frozen=True)
class Baseline:
    """A catalog, with what the next refresh checks it by."""

    catalog: Catalog
    boundary: int  # rows from this ID on are read again whole
    rows: Tally  # of the period, below the boundary
    counts: Tally | None  # the row counts below the boundary, once known
    unsettled: frozenset[int]  # below the boundary
    earlier: Sequence[tuple[ColumnElement[bool], Tally]]  # conditions that name the settled earlier rows

    @classmethod
    def of(cls, catalog: Catalog) -> "Baseline":
        below = catalog.executions[:-OVERLAP_ROWS]
        boundary = catalog.executions[len(below)].id if catalog.executions else 0
        unsettled = frozenset(map(_ID, filterfalse(_is_settled, chain(catalog.earlier, below))))
        chunks = in_chunks((run.id for run in catalog.earlier if run.id not in unsettled), MOST_NAMED)
        earlier = [(among(_C.ExecutionID, ids) & ~_UNSETTLED, _tally(ids)) for ids in chunks]
        return cls(catalog, boundary, _tally(map(_ID, below)), None, unsettled, earlier)


def refresh(source: Source, old: Baseline, work: Work) -> Baseline | None:
    """None if only a fresh read can be trusted."""
    work.step("Looking for changes")
    layout, before = source.detect(work), old.catalog
    if not before.executions or layout.features != before.features:
        return None
    with source.connect(work) as connection:
        reread = _reread(ExecutionTable(connection, layout, work), old)
        if reread is None:
            return None
        changed = [run for run in reread if run != before.by_id.get(run.id)]
        if changed and before.is_earlier(changed[0]):
            return None  # Which earlier rows are needed depends on what they hold.
        packages = read_packages(connection, layout)
        catalog = completed(source, connection, before.updated(changed, packages=packages))
        if before.since and _needs_more(before, catalog, changed):
            return None
        boundary = max(old.boundary, catalog.executions[max(len(catalog.executions) - OVERLAP_ROWS, 0)].id)
        counted, counts = _counted(connection, layout, old, catalog, changed, boundary)
    below = [run for run in reread if run.id < boundary]
    rows = _tally((run.id for run in below if run.id >= old.boundary), old.rows)
    unsettled = frozenset(map(_ID, filterfalse(_is_settled, below)))
    return Baseline(catalog.updated(counted=counted), boundary, rows, counts, unsettled, old.earlier)


def _needs_more(old: Catalog, new: Catalog, changed: Iterable[Execution]) -> bool:
    """How far back a package is read depends on whether it is enabled, and on where it shows a load."""
    if old.packages != new.packages and any(
        package.enabled != old.packages.get(id, package).enabled for id, package in new.packages.items()
    ):
        return True
    packages = {new.packages[run.package_id] for run in changed}
    return any(shows_a_load(p, old.runs_of(p.id)) > shows_a_load(p, new.runs_of(p.id)) for p in packages)


def _reread(table: ExecutionTable, old: Baseline) -> list[Execution] | None:
    """By rising ID: the rows that are or were unsettled, and all from the boundary on."""
    catalog, held = old.catalog, old.catalog.executions
    first, last = table.id_range() or (None, 0)
    if first != catalog.first_id or last < held[-1].id:
        return None
    newest = table.newest(old.boundary, last)
    overlap = held[bisect_left(held, old.boundary, key=_ID) :]
    if not set(map(_IDENTITY, overlap)) <= set(map(_IDENTITY, newest)):
        return None
    period = _C.ExecutionID.between(held[0].id, old.boundary - 1)
    for part, tally in ((period, old.rows), *old.earlier):
        if _tally_on_server(table.connection, _C.ExecutionID, part) != tally:
            return None
    found = table.where(period, _UNSETTLED)
    found += table.with_ids(old.unsettled.difference(map(_ID, found)))
    known = filter(None, map(catalog.by_id.get, old.unsettled.union(map(_ID, found))))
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
    """Row counts below the boundary are asked about again only if they, or the rows there, have changed."""
    if not layout.has(tables.row_count):
        return frozenset(), (0, 0)
    key = tables.row_count.c.ExecutionID
    tally = _tally_on_server(connection, key, key < old.boundary)
    newest = connection.scalars(select(key).where(key >= old.boundary)).all()
    stale = {run.package_id for run in changed if run.id < old.boundary}
    doubtful = doubtful_ids(catalog, stale if tally == old.counts else None)
    asked = [id for id in doubtful if id < old.boundary]
    kept = old.catalog.counted.difference(asked)
    counted = read_counted(connection, layout, asked).union(newest, (id for id in kept if id < old.boundary))
    return counted, _tally((id for id in newest if id < boundary), tally)
