"""Completing old runs of a batch with all that they started."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from sqlalchemy import ColumnElement, func, select

from catalog_admin.db import tables
from catalog_admin.db.read import executions
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Runs

_C = tables.execution.c


def read_whole_runs(table: ExecutionTable, tops: Sequence[Execution], held: Runs, below: int) -> RunTable:
    """Return these runs with their descendants below an ID, but for packages that are no batch.

    The server counts each run's children, which are fetched only if they are not all `held`.
    """
    children = dict(_child_counts(table, [top.id for top in tops], below))
    batch_ids = {top.package_id for top in tops if top.id in children}
    found = RunTable.of(held.where(np.isin(held.parent_ids, list(children))))
    number_held = Counter(found.parent_ids.tolist())
    for ids, last in _neighbours((id for id in children if number_held[id] < children[id]), below):
        found = found.with_rows(table.matching(ids[0], last + 1, among(_C.ParentExecutionID, ids)))
    return found.with_rows(top for top in tops if top.package_id in batch_ids)


def _child_counts(table: ExecutionTable, top_ids: Sequence[int], below: int) -> Iterator[tuple[int, int]]:
    """Yield the ID and the number of children of each of these runs, and of those inside, that has any."""
    inner, parent = tables.execution.alias().c, _C.ParentExecutionID
    for ids, last in _neighbours(top_ids, below):
        table.work.step("Looking through older history")
        query = select(parent, func.count()).where(_C.ExecutionID.between(ids[0], last)).group_by(parent)
        query = query.where(parent < _C.ExecutionID)  # so that damaged links cannot loop
        parents: ColumnElement[bool] = among(parent, ids)
        while level := dict(table.connection.execute(query.where(parents)).all()):
            yield from level.items()
            inside = inner.ExecutionID.between(ids[0], last) & among(inner.ParentExecutionID, level)
            inside &= inner.ParentExecutionID < inner.ExecutionID
            parents = parent.in_(select(inner.ExecutionID).where(inside))


def _neighbours(ids: Iterable[int], below: int) -> Iterator[tuple[list[int], int]]:
    """Yield runs' IDs in rising groups for one scan each, with the highest ID that a child can have."""
    rest, width = sorted(ids), executions.WIDEST_SCAN
    while rest:
        size = min(bisect_left(rest, rest[0] + width), MOST_NAMED)
        yield rest[:size], min(rest[size - 1] + width, below - 1)
        rest = rest[size:]
