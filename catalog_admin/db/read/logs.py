"""Finding the newest rows of the tables that loads append to, which have no index by run.

Each is clustered on a serial number. A survey notes where each block of runs begins in that order, so that
a question about recent runs scans only the end of the table.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, null, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, PAGE_ROWS, among, has_more_than, in_chunks, number
from catalog_admin.db.schema import Layout

BLOCK_RUNS = 250
SMALL_ROWS = 5_000  # A table without a serial number is surveyed only up to this size.
_LATE_ROWS = 100  # by which a row's serial number can be lower than that of one committed before it
_LOWEST = -(2**63)  # at which the vendor has started some serial numbers
_MOST_SCANS = 3  # of one table for named runs. For more runs, a range of IDs is asked for.

_Blocks = Mapping[int, tuple[Any, ...]]  # the first serial number, the rows, and the sum of their runs' IDs


@dataclass(frozen=True)
class Logs:
    """A survey of those tables. Without one, a question about any run is a scan."""

    blocks: Mapping[Table, _Blocks] = field(default_factory=dict)

    def first_serial(self, table: Table, run_id: int) -> int | None:
        """Return a serial number below which no row belongs to this run or a later one, if one is known."""
        firsts = {block: sums[0] for block, sums in self.blocks.get(table, {}).items() if sums[0] is not None}
        if not firsts or run_id // BLOCK_RUNS <= min(firsts):
            return None
        later = (first for block, first in firsts.items() if block >= run_id // BLOCK_RUNS)
        return int(max(min(later, default=max(firsts.values())) - _LATE_ROWS, _LOWEST))

    def since(self, table: Table, run_id: int) -> ColumnElement[bool]:
        """Return the condition for the rows of this run and all later ones."""
        first, by_run = self.first_serial(table, run_id), table.c.ExecutionID >= number(run_id)
        return by_run if first is None else by_run & (tables.serial_of(table) >= number(first))

    def surveyed(self, connection: Connection, layout: Layout, run_id: int) -> "Logs":
        """Return the survey with the blocks from this run's on taken again."""
        found, first_block = {}, run_id // BLOCK_RUNS
        for table in filter(layout.has, tables.APPENDED):
            id, serial, has_serial = table.c.ExecutionID, tables.serial_of(table), layout.has_serial(table)
            if not has_serial and has_more_than(connection, select(id), SMALL_ROWS):
                continue
            older = {at: sums for at, sums in self.blocks.get(table, {}).items() if at < first_block}
            if has_serial and not older:  # An empty block before the first: rows to come lie beyond this.
                last = connection.scalar(select(func.max(serial)).select_from(table))
                older = {first_block - 1: (_LOWEST if last is None else last, 0, 0)}
            block, first = id.op("/")(number(BLOCK_RUNS)), func.min(serial) if has_serial else null()
            query = select(block, first, func.count(), func.sum(id % number(BLOCK_RUNS))).group_by(block)
            rows = connection.execute(query.where(self.since(table, first_block * BLOCK_RUNS)))
            found[table] = older | {row[0]: tuple(row[1:]) for row in rows}
        return Logs(found)

    def only_add_to(self, earlier: "Logs") -> bool:
        """Whether every block is as it was or has grown, and so no clean-up has been seen."""
        return all(
            (now := blocks.get(at, (None, 0))) == sums or now[1] > sums[1]
            for table, blocks in self.blocks.items()
            for at, sums in earlier.blocks.get(table, {}).items()
        )

    def runs_in(self, connection: Connection, layout: Layout, table: Table, ids: Set[int]) -> frozenset[int]:
        """Return those of the runs that have rows in a table, in few statements, since each is a scan."""
        if not layout.has(table) or not ids:
            return frozenset()
        key, chunks = table.c.ExecutionID, list(in_chunks(ids, MOST_NAMED))
        conditions = [among(key, chunk) & self.since(table, chunk[0]) for chunk in chunks[:_MOST_SCANS]]
        if len(chunks) > _MOST_SCANS:
            conditions = [among(key, chunks[0]) | (key >= chunks[1][0])]
        queries = (select(key).where(each).distinct() for each in conditions)
        pages = (page for query in queries for page in connection.scalars(query).partitions(PAGE_ROWS))
        return frozenset(filter(ids.__contains__, chain.from_iterable(pages)))
