"""Reading how many rows runs moved or set aside.

Their tables have no index by run, so each statement is one scan, and there are as few statements as possible.
The counts are added up here, which spares the server a sort: a run seldom has two of one kind and object.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, null, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, PAGE_ROWS, among, in_chunks, number
from catalog_admin.db.read.logs import Logs
from catalog_admin.db.schema import Layout
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.volumes import CountTable
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.work import Work

_RUN = tables.execution.c
_Choice = tuple[ColumnElement[bool], Set[int] | None]  # of rows, with the runs to keep of them, if not all


def read_counts(
    connection: Connection,
    layout: Layout,
    catalog: Catalog,
    runs: Collection[Execution],
    work: Work,
    from_id: int | None,
    logs: Logs,
) -> Readings:
    """Return the counts of these runs, and of all from an ID on."""
    wanted = {run.id for run in runs}

    def choices(table: Table) -> Iterator[_Choice]:
        key = table.c.ExecutionID
        if from_id is not None:
            yield key >= from_id, None
        for condition in _conditions(key, catalog, runs):
            condition &= logs.since(table, min(wanted))
            yield condition if from_id is None else condition & (key < from_id), wanted

    return read_counts_where(connection, layout, work, choices)


def read_counts_where(
    connection: Connection, layout: Layout, work: Work, choices: Callable[[Table], Iterable[_Choice]]
) -> Readings:
    """Return the counts that some conditions choose of each table, with one statement for each."""

    def pages(table: Table, *labels: ColumnElement[Any]) -> Iterator[Sequence[Sequence[Any]]]:
        key, rows = table.c.ExecutionID, table.c.RowCount
        query = select(key, rows, *labels).where(rows >= number(0))
        for condition, kept in choices(table) if layout.has(table) and layout.has(rows) else ():
            for page in connection.execute(query.where(condition)).partitions(PAGE_ROWS):
                work.check()
                yield page if kept is None else [row for row in page if row[0] in kept]

    set_aside = CountTable(pages(tables.set_aside, null(), null())).totals().without_zeros()
    labels = layout.or_null(tables.row_count.c.CountType, tables.row_count.c.ObjectName)
    arrived, unwritten, objects = CountTable(pages(tables.row_count, *labels)).added_up(set_aside)
    return Readings(arrived, objects=objects, set_aside=set_aside, unwritten=unwritten)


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
        held = Counter(catalog.executions.after(first - 1).before(last + 1).package_ids.tolist())
        whole = {id for id in wanted if 2 * wanted[id] >= held[id]}
        others = held.keys() - whole
        if whole:
            packages = (
                among(_RUN.PackageID, whole) if len(whole) < len(others) else ~among(_RUN.PackageID, others)
            )
            in_range = select(_RUN.ExecutionID).where(_RUN.ExecutionID.between(first, last), packages)
            yield key.in_(in_range) if others else key.between(first, last)
        named = [run.id for run in runs if run.package_id not in whole]
    yield from (among(key, ids) for ids in in_chunks(named, MOST_NAMED))
