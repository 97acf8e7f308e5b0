"""Bringing a `Catalog` up to date without reading it again.

New IDs are not enough: rows end late, flags are set and cleared on old rows, IDs commit out of order, rows
are deleted and databases restored. So the newest rows are read again, and the server adds up the IDs and
codes of the rest. Whatever does not fit needs a full read. While nothing has changed, no table is scanned
more than once, and a few hundred rows are fetched.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, literal_column, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import (
    MOST_NAMED,
    NO_PLAIN_SUCCESS,
    PRIME,
    ExecutionTable,
    among,
    in_chunks,
    number,
    reduced,
)
from catalog_admin.db.read.fingerprints import Fingerprints, read_fingerprints
from catalog_admin.db.read.reader import with_small_tables, with_traces
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.runs.needs import needs_older_rows
from catalog_admin.work import Work

OVERLAP_ROWS = 100  # of the newest, and of the newest that are no plain success, which are read again whole

_C = tables.execution.c
_ID = attrgetter("id")
_IDENTITY = attrgetter("id", "parent_id", "package_id", "start")
# A row's state is the sum of three numbers, and is 0 for a plain success.
_STATUSES, _OTHER_STATUS = {"S": 0, "E": 1, "F": 2, "C": 3, "A": 4, "R": 5, "D": 6}, 7
_NEXT_LOADS, _OTHER_NEXT_LOAD = {"P": 0, "C": 8, "R": 16, "D": 24}, 32
_NO_END = 40


class Tally(NamedTuple):
    rows: int = 0
    id_sum: int = 0

    def plus(self, ids: Iterable[int]) -> "Tally":
        rows, id_sum = self
        for id in ids:
            rows, id_sum = rows + 1, id_sum + id
        return Tally(rows, id_sum)


def _state_sum(runs: Iterable[Execution]) -> int:
    """Add up the runs' states, each weighted by its ID, so that two changes do not cancel out."""
    return sum(
        ((run.id % PRIME) ** 2 % PRIME + 1)
        * (
            _STATUSES.get(run.status, _OTHER_STATUS)
            + _NEXT_LOADS.get(run.next_load, _OTHER_NEXT_LOAD)
            + (0 if run.end else _NO_END)
        )
        for run in runs
    )


def _on_server(connection: Connection, part: ColumnElement[bool]) -> tuple[Tally, int]:
    """Return the tally and the `_state_sum` of a part of the table, from one scan."""

    def coded(column: ColumnElement[Any], codes: Mapping[str, int], other: int) -> ColumnElement[int]:
        whens = ((func.upper(column) == literal_column(f"'{code}'"), number(n)) for code, n in codes.items())
        return case(*whens, else_=number(other))

    id = reduced(_C.ExecutionID)
    state = (
        coded(_C.ExecutionStatus, _STATUSES, _OTHER_STATUS)
        + coded(_C.NextLoadStatus, _NEXT_LOADS, _OTHER_NEXT_LOAD)
        + case((_C.EndTime.is_(None), number(_NO_END)), else_=number(0))
    )
    weighted = case((NO_PLAIN_SUCCESS, (id * id % number(PRIME) + number(1)) * state), else_=number(0))
    query = select(func.count(), func.sum(_C.ExecutionID), func.sum(weighted)).where(part)
    rows, id_sum, state_sum = (value or 0 for value in connection.execute(query).one())
    return Tally(rows, id_sum), state_sum


@dataclass(frozen=True)
class Baseline:
    """A catalog, with the sums that the next refresh checks it against."""

    catalog: Catalog
    fingerprints: Fingerprints  # from before it was read
    boundary: int  # rows from this ID on are read again whole
    period: Tally  # of the period's rows below the boundary
    earlier: Sequence[tuple[ColumnElement[bool], Tally, int]]  # the rows before the period, by name

    @classmethod
    def of(cls, catalog: Catalog, fingerprints: Fingerprints) -> "Baseline":
        from_id = catalog.gaps.period_from_id
        boundary = _boundary(catalog, from_id)
        earlier = [
            (among(_C.ExecutionID, ids), Tally().plus(ids), _state_sum(map(catalog.by_id.__getitem__, ids)))
            for ids in in_chunks(takewhile(lambda id: id < from_id, catalog.by_id), MOST_NAMED)
        ]
        period = Tally().plus(id for id in catalog.by_id if from_id <= id < boundary)
        return cls(catalog, fingerprints, boundary, period, earlier)


def _boundary(catalog: Catalog, lowest: int) -> int:
    newest = catalog.executions[-OVERLAP_ROWS:]
    return max(newest[0].id, lowest) if newest else lowest


def refresh(source: Source, old: Baseline, work: Work) -> Baseline | None:
    """Return the catalog as it is now, or None if only a full read can be trusted."""
    work.step("Looking for changes")
    layout, before = source.detect(work), old.catalog
    if not before.executions or layout.features != before.features:
        return None
    with source.connect(work) as connection:
        fingerprints = read_fingerprints(connection, layout)
        reread = _reread(ExecutionTable(connection, layout, work), old)
        if reread is None:
            return None
        changed = [run for run in reread if run != before.by_id.get(run.id)]
        unchanged = {table for table in fingerprints if fingerprints[table] == old.fingerprints.get(table)}
        if changed:  # A mark carries the time of the run that set it.
            unchanged.discard(tables.mark)
        catalog = with_small_tables(source, connection, before.with_rows(changed), unchanged)
        if _needs_other_earlier_rows(before, catalog, changed):
            return None
        if changed or len(unchanged) < len(fingerprints):
            catalog = with_traces(connection, layout, catalog)
    boundary = _boundary(catalog, old.boundary)
    period = old.period.plus(run.id for run in reread if old.boundary <= run.id < boundary)
    return Baseline(catalog, fingerprints, boundary, period, old.earlier)


def _needs_other_earlier_rows(old: Catalog, new: Catalog, changed: Sequence[Execution]) -> bool:
    """Whether the rows before the period must be chosen again, which depends on what they hold."""
    from_id = old.gaps.period_from_id
    switched = any(
        package.enabled != old.packages.get(id, package).enabled for id, package in new.packages.items()
    )
    if not from_id or switched or any(run.id < from_id for run in changed):
        return bool(from_id)
    return any(needs_older_rows(old, new, id) for id in {run.package_id for run in changed})


def _reread(table: ExecutionTable, old: Baseline) -> list[Execution] | None:
    """Return the rows that may have changed, and all from the boundary on. None if a sum does not fit."""
    catalog, held, from_id = old.catalog, old.catalog.executions, old.catalog.gaps.period_from_id
    if table.lowest_id != catalog.gaps.lowest_id or table.highest_id < catalog.highest_id:
        return None
    newest = table.between(old.boundary, table.highest_id)
    overlap = held[bisect_left(held, old.boundary, key=_ID) :]
    if not set(map(_IDENTITY, overlap)) <= set(map(_IDENTITY, newest)):
        return None
    period = _C.ExecutionID.between(from_id or table.lowest_id, old.boundary - 1)
    tally, state_sum = _on_server(table.connection, period)
    if tally != old.period or any(
        _on_server(table.connection, part) != tuple(sums) for part, *sums in old.earlier
    ):
        return None
    unusual = [run for run in catalog.unusual_runs if run.id < old.boundary]
    if state_sum == _state_sum(run for run in unusual if run.id >= from_id):
        ids = {run.id for run in unusual[-OVERLAP_ROWS:]}
        found = table.with_ids(ids)
    else:
        found = table.where(period, NO_PLAIN_SUCCESS)
        ids = {run.id for run in unusual}
        found += table.with_ids(ids.difference(map(_ID, found)))
    known = filter(None, map(catalog.by_id.get, ids.union(map(_ID, found))))
    if set(map(_IDENTITY, found)) != set(map(_IDENTITY, known)):
        return None
    return [*found, *newest]
