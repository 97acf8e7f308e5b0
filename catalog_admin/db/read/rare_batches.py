"""Completing the last runs of batches that ran only a few times in the period."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import ColumnElement, func, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import ExecutionTable, among
from catalog_admin.domain.catalog.rows import Execution

_C = tables.execution.c


def read_whole_runs(
    table: ExecutionTable, tops: Sequence[Execution], held: Mapping[int, Execution], below: int
) -> list[Execution]:
    """Return these top-level runs with their descendants below an ID, but for packages that are no batch.

    The server counts each run's children, which are fetched only if they are not all `held`.
    """
    children = dict(_child_counts(table, [top.id for top in tops], below))
    batch_ids = {top.package_id for top in tops if top.id in children}
    found = {top.id: top for top in tops if top.package_id in batch_ids}
    found |= {id: run for id, run in held.items() if run.parent_id in children}
    number_held = Counter(run.parent_id for run in found.values())
    lacking = [id for id, number in children.items() if number_held[id] < number]
    for ids, last in table.neighbours(lacking, below):
        found |= {run.id: run for run in table.matching(ids[0], last, among(_C.ParentExecutionID, ids))}
    return list(found.values())


def _child_counts(table: ExecutionTable, top_ids: Sequence[int], below: int) -> Iterator[tuple[int, int]]:
    """Yield the ID and the number of children of each of these runs, and of those inside, that has any."""

    def counts(in_range: ColumnElement[bool], parents: ColumnElement[bool]) -> dict[int, int]:
        query = select(_C.ParentExecutionID, func.count()).where(in_range, parents)
        return dict(table.connection.execute(query.group_by(_C.ParentExecutionID)).all())

    inner = tables.execution.alias().c
    for ids, last in table.neighbours(top_ids, below):
        in_range = _C.ExecutionID.between(ids[0], last)
        level = counts(in_range, among(_C.ParentExecutionID, ids))
        while level:
            yield from level.items()
            inside = inner.ExecutionID.between(ids[0], last) & among(inner.ParentExecutionID, level)
            level = counts(in_range, _C.ParentExecutionID.in_(select(inner.ExecutionID).where(inside)))
