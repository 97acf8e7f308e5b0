"""Bringing a `Catalog` up to date without reading it again, or making the server scan it.

New IDs are not enough: rows end late, flags are set and cleared, IDs commit out of order, history is purged
and databases are restored. So the newest rows are read again, and the server adds up the codes of the others
that can still change, each found by its key. A part whose sum does not fit is read again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    String,
    Table,
    case,
    cast,
    func,
    or_,
    select,
)
from sqlalchemy import literal_column as literal

from catalog_admin.db import tables
from catalog_admin.db.collation import DefaultCollated
from catalog_admin.db.read.executions import ExecutionTable, among, in_chunks, number
from catalog_admin.db.read.logs import Logs
from catalog_admin.db.read.reader import with_expiries, with_small_tables, with_traces
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.runs.flagged import may_have_flagged
from catalog_admin.domain.runs.needs import ids_that_can_change
from catalog_admin.domain.runs.tails import needs_older_rows
from catalog_admin.work import Work

OVERLAP_ROWS = 100  # of the newest, and of the newest that are no plain success, which are read again whole
RECENT_ROWS = 1_000  # of the newest, in which any change is seen
SAMPLE_ROWS = 1_000  # spread over the others, to notice a purge
_HOLES = 50  # the newest jumps in the IDs, which a slow transaction may yet fill
_PRIME = 1_000_003  # IDs are reduced by this before they are squared, so that no sum can overflow.
_CODES = {code: at for at, code in enumerate("SPECFARD", 1)}

_C = tables.execution.c
_IDENTITY = attrgetter("id", "parent_id", "package_id", "start")


@dataclass(frozen=True)
class Baseline:
    """A catalog, with what the next refresh compares the other tables with."""

    catalog: Catalog
    checksums: Mapping[Table, Any]  # from before it was read, so that a change in between is seen
    logs: Logs


def read_checksums(connection: Connection, layout: Layout) -> Mapping[Table, Any]:
    """Return, for each of the small tables that are edited, numbers that change when its rows do."""
    found = {}
    for table in filter(layout.has, (tables.package, tables.mark)):
        values = [DefaultCollated(c) if isinstance(c.type, String) else c for c in table.c if layout.has(c)]
        text = func.CONCAT(*(part for value in values for part in (value, literal("'|'", String))))
        digest = cast(func.CHECKSUM(func.HASHBYTES(literal("'SHA2_256'"), text)), BigInteger)
        found[table] = connection.execute(select(func.count(), func.sum(digest)).select_from(table)).one()
    return found


def refresh(source: Source, old: Baseline, work: Work) -> Baseline | None:
    """Return the catalog as it is now, or None if only a full read can be trusted."""
    work.step("Looking for changes")
    layout, before = source.detect(work), old.catalog
    if not before.executions or layout.features != before.features:
        return None
    recent_id = max(before.executions[-RECENT_ROWS:][0].id, before.unread.period_from_id)
    with source.connect(work) as connection:
        checksums = read_checksums(connection, layout)
        changed = _changed_runs(ExecutionTable(connection, layout, work), before, recent_id)
        logs = old.logs.surveyed(connection, layout, recent_id)
        if changed is None or not logs.only_add_to(old.logs):
            return None
        unchanged = {table for table in checksums if checksums[table] == old.checksums.get(table)}
        if changed:  # A mark carries the time of the run that set it.
            unchanged.discard(tables.mark)
        catalog = with_small_tables(source, connection, before.with_rows(changed), unchanged)
        if needs_older_rows(before, catalog, changed):
            return None
        flagged = [run.id for run in changed if (flag := catalog.previous(run)) and may_have_flagged(flag)]
        if flagged or logs.blocks.get(tables.activity) != old.logs.blocks.get(tables.activity):
            since = logs.since(tables.activity, min([recent_id, *flagged]))
            catalog = with_expiries(connection, layout, catalog, since)
        if changed or logs != old.logs or tables.package not in unchanged:
            again = {*(run.id for run in changed), *before.executions[-RECENT_ROWS:].ids.tolist()}
            catalog = with_traces(connection, layout, catalog, before, again, logs)
    return Baseline(catalog, checksums, logs)


def _changed_runs(table: ExecutionTable, catalog: Catalog, recent_id: int) -> list[Execution] | None:
    """Return the rows that are new or have changed, or None if one is gone or has become another run."""
    runs, by_id = catalog.executions, catalog.by_id
    if table.lowest_id != catalog.unread.lowest_id or table.highest_id < catalog.highest_id:
        return None
    # The newest come first: a row that they show to be superseded is then checked one last time.
    newest_id = max(runs[-OVERLAP_ROWS:][0].id, recent_id)
    found = list(table.between(newest_id, table.highest_id))
    asked = [*runs[runs.count_below(newest_id) :], *catalog.unusual_runs[-OVERLAP_ROWS:]]
    found += table.with_ids(run.id for run in asked if run.id < newest_id)
    for part, held in _parts(catalog, recent_id, newest_id):
        if (table.connection.scalar(_sum_query().where(part)) or 0) != _sum_of(held):
            found += table.where(part)
            asked += held
    # A batch that ends sets or clears its children's flags.
    ended = [run for run in found if run.id < recent_id and run != by_id.get(run.id)]
    found += table.with_ids({child.id for run in ended for child in catalog.children(run)})
    if not set(map(_IDENTITY, asked)) <= set(map(_IDENTITY, found)):
        return None
    return [run for run in {run.id: run for run in found}.values() if run != by_id.get(run.id)]


def _parts(
    catalog: Catalog, recent_id: int, newest_id: int
) -> Iterator[tuple[ColumnElement[bool], Sequence[Execution]]]:
    """Yield the conditions for the rows to check below the newest, each with what is held of them."""
    runs, id = catalog.executions, _C.ExecutionID
    recent = runs.count_below(recent_id)
    yield id.between(recent_id, newest_id - 1), runs[recent : runs.count_below(newest_id)]
    sample = runs.ids[:: len(runs) // SAMPLE_ROWS + 1].tolist()
    for ids in in_chunks(each for each in ids_that_can_change(catalog).union(sample) if each < recent_id):
        yield among(id, ids), [catalog.by_id[each] for each in ids]
    period = runs.ids[runs.count_below(catalog.unread.period_from_id) : recent + 1]
    if holes := np.flatnonzero(np.diff(period) > 1)[-_HOLES:].tolist():
        yield or_(*(id.between(period.item(at) + 1, period.item(at + 1) - 1) for at in holes)), ()


def _sum_of(runs: Sequence[Execution]) -> int:
    """Add up the runs' states, each weighted by its ID, so that two changes do not cancel out."""
    return sum(
        ((run.id % _PRIME) ** 2 % _PRIME + 1)
        * (_CODES.get(run.status, 0) + 10 * _CODES.get(run.next_load, 0) + (100 if run.end else 200))
        for run in runs
    )


@cache
def _sum_query() -> Select[Any]:
    """Return the statement that gives `_sum_of` on the server."""

    def coded(column: ColumnElement[str]) -> ColumnElement[int]:
        whens = ((func.upper(column) == literal(f"'{code}'"), number(at)) for code, at in _CODES.items())
        return case(*whens, else_=number(0))

    id = cast(_C.ExecutionID, BigInteger) % number(_PRIME)
    end = case((_C.EndTime.is_(None), number(200)), else_=number(100))
    state = coded(_C.ExecutionStatus) + number(10) * coded(_C.NextLoadStatus) + end
    return select(func.sum((id * id % number(_PRIME) + number(1)) * state))
