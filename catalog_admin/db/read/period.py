"""Which executions a copy keeps when its period is limited. The capture script follows the same rule.

Each package keeps an unbroken run of its latest rows, since a gap would put a flag before the wrong start.
The older rows that are kept as well carry no flag.
"""

from collections import Counter
from datetime import datetime

from sqlalchemy import Connection, case, func, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import ExecutionTable, among, in_chunks
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.history.loads import IDLE_SECONDS

EARLIER_RUNS = 10
TEXT_LEFT_OUT = "(text left out)"
_IDS_PER_STEP = 20_000

_C = tables.execution.c


def first_id(connection: Connection, since: datetime, most: int | None = None) -> int:
    """Where the period starts: at its first run, or at the batch run that this belongs to.

    Only its first `most` rows are looked at, which in a limited copy saves a scan.
    """
    own_or_parent = case((_C.ParentExecutionID > 0, _C.ParentExecutionID), else_=_C.ExecutionID)
    rows = select(own_or_parent.label("Start")).where(_C.StartTime >= since)
    starts = (rows.order_by(_C.ExecutionID).limit(most) if most else rows).subquery()
    first = connection.scalar(select(func.min(starts.c.Start)))
    return first if first is not None else (connection.scalar(select(func.max(_C.ExecutionID))) or 0) + 1


def earlier_ids(table: ExecutionTable, first: int) -> set[int]:
    """Goes back by ranges of IDs, the only cheap path, asking only about packages that still lack rows."""
    connection, work = table.connection, table.work
    wanting = set(connection.scalars(select(tables.package.c.PackageID)))
    lowest = connection.scalar(select(func.min(_C.ExecutionID))) or 0
    kept: set[int] = set()
    seen: Counter[int] = Counter()
    loaded: set[int] = set()
    below = first
    while (top := table.id_below(below)) is not None:
        work.step("Finding each package's latest runs", (first - top) / (first - lowest))
        below = max(top - _IDS_PER_STEP, lowest)
        in_range = _C.ExecutionID.between(below, top)
        kept.update(connection.scalars(select(_C.ExecutionID).where(in_range, _C.ExecutionStatus == "E")))
        for packages in in_chunks(wanting):
            for run in reversed(table.where(in_range, among(_C.PackageID, packages))):
                seen[run.package_id] += 1
                is_last_load = run.package_id not in loaded and _looks_like_a_load(run)
                if is_last_load:
                    loaded.add(run.package_id)
                if is_last_load or seen[run.package_id] <= EARLIER_RUNS:
                    kept.add(run.id)
        wanting = {package for package in wanting if seen[package] < EARLIER_RUNS or package not in loaded}
    return kept


def _looks_like_a_load(run: Execution) -> bool:
    succeeded = (run.status, run.next_load) == (Status.SUCCESS, NextLoad.PROCESS)
    return succeeded and (run.seconds or 0) >= IDLE_SECONDS
