"""Asking which runs left a trace of work."""

from collections.abc import Set

from sqlalchemy import Connection, Table, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, PAGE_ROWS, among, in_chunks
from catalog_admin.db.schema import Layout

_MOST_SCANS = 3  # of one table for named runs. For more runs, a range of IDs is asked for.


def runs_with_traces(
    connection: Connection, layout: Layout, execution_ids: Set[int]
) -> tuple[frozenset[int], frozenset[int]]:
    """Return those of the runs that logged row counts, and those that moved a mark."""
    return (
        _runs_in(connection, layout, tables.row_count, execution_ids),
        _runs_in(connection, layout, tables.mark_move, execution_ids),
    )


def _runs_in(connection: Connection, layout: Layout, table: Table, execution_ids: Set[int]) -> frozenset[int]:
    """Return those of the runs that have rows in a table, in few statements, since each scans it."""
    if not layout.has(table) or not execution_ids:
        return frozenset()
    key, chunks = table.c.ExecutionID, list(in_chunks(execution_ids, MOST_NAMED))
    conditions = [among(key, ids) for ids in chunks[:_MOST_SCANS]]
    if len(chunks) > _MOST_SCANS:
        conditions = [conditions[0] | (key >= chunks[1][0])]
    queries = (select(key).where(each).distinct() for each in conditions)
    pages = (page for query in queries for page in connection.scalars(query).partitions(PAGE_ROWS))
    return frozenset(id for page in pages for id in page if id in execution_ids)
