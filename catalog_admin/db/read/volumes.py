"""Reading how many rows runs moved or set aside.

The server adds the counts up. Their tables have no index by run, so each statement is one scan, and there
are as few statements as possible.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter

from sqlalchemy import BigInteger, ColumnElement, Connection, Table, cast, func, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, PAGE_ROWS, among, in_chunks, number
from catalog_admin.db.schema import Layout
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, RowCount
from catalog_admin.domain.catalog.volumes import rows_moved
from catalog_admin.work import Work

_RUN = tables.execution.c


def read_rows_moved(
    connection: Connection, layout: Layout, catalog: Catalog, runs: Collection[Execution], work: Work
) -> dict[int, int]:
    """Return the rows that each of these runs moved. One with no count is left out."""
    return rows_moved(_totals(connection, layout, tables.row_count, "CountType", catalog, runs, work))


def read_set_aside(
    connection: Connection, layout: Layout, catalog: Catalog, runs: Collection[Execution], work: Work
) -> dict[int, int]:
    """Return how many rows each of these runs set aside. One that set none aside is left out."""
    found: Counter[int] = Counter()
    for total in _totals(connection, layout, tables.set_aside, "AuditType", catalog, runs, work):
        found[total.execution_id] += total.rows or 0
    return dict(+found)


def _totals(
    connection: Connection,
    layout: Layout,
    table: Table,
    kind: str,
    catalog: Catalog,
    runs: Collection[Execution],
    work: Work,
) -> Iterator[RowCount]:
    """Yield each run's total of each kind of count."""
    key, rows = table.c.ExecutionID, table.c.RowCount
    if not (layout.has(table) and layout.has(rows)):
        return
    groups = [key, table.c[kind]] if layout.has(table.c[kind]) else [key]
    query = select(func.sum(cast(rows, BigInteger)), *groups).where(rows >= number(0)).group_by(*groups)
    wanted = {run.id for run in runs}
    for condition in _conditions(key, catalog, runs):
        for page in connection.execute(query.where(condition)).partitions(PAGE_ROWS):
            work.check()
            for total, id, *name in page:
                if id in wanted:
                    yield RowCount(id, "", (name[0] or "") if name else "", int(total))


def _conditions(
    key: ColumnElement[int], catalog: Catalog, runs: Collection[Execution]
) -> Iterator[ColumnElement[bool]]:
    """Yield conditions that cover the runs once each, and few others.

    Packages with most of their runs wanted are asked for by a range of IDs, and other runs by name.
    """
    named = [run.id for run in runs]
    if len(named) > MOST_NAMED:
        first, last = min(named), max(named)
        wanted = Counter(run.package_id for run in runs)
        held = {id: _number_between(catalog.runs_of(id), first, last) for id in catalog.packages}
        whole = {id for id in wanted if 2 * wanted[id] >= held[id]}
        others = {id for id in held if held[id]} - whole
        if whole:
            packages = (
                among(_RUN.PackageID, whole) if len(whole) < len(others) else ~among(_RUN.PackageID, others)
            )
            in_range = select(_RUN.ExecutionID).where(_RUN.ExecutionID.between(first, last), packages)
            yield key.in_(in_range) if others else key.between(first, last)
        named = [run.id for run in runs if run.package_id not in whole]
    yield from (among(key, ids) for ids in in_chunks(named, MOST_NAMED))


def _number_between(runs: Sequence[Execution], first_id: int, last_id: int) -> int:
    key = attrgetter("id")
    return bisect_right(runs, last_id, key=key) - bisect_left(runs, first_id, key=key)
