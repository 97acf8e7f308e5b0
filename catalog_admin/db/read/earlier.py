"""The rows before the period that the latest state depends on.

A copy of a limited period keeps those of `read_earlier`, and the capture script restates that in T-SQL.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlalchemy import ColumnElement, or_, true

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among
from catalog_admin.db.read.logs import Logs
from catalog_admin.db.read.stretches import find_longer_loads
from catalog_admin.db.read.whole_runs import read_whole_runs
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.runs.needs import RHYTHM_LOADS, Doubt, Tail, may_be_executing
from catalog_admin.domain.schedule.own_schedule import SCHEDULE_DAYS

SCHEDULE_STARTS = 60  # top-level runs that are enough to infer a package's schedule
FEWEST_MATCHES = 2_000  # that a statement may return before the finished packages drop out

_C = tables.execution.c
AT_TOP_LEVEL = _C.ParentExecutionID.is_(None) | (_C.ParentExecutionID == tables.TOP_LEVEL)
# The range is redundant, but rules out most rows at half the cost of the list.
_UNFINISHED = (_C.ExecutionStatus <= Status.EXECUTING) & _C.ExecutionStatus.in_(
    [Status.EXECUTING, Status.ABORTED]
)


def with_earlier(table: ExecutionTable, period: Catalog) -> Catalog:
    """Return a period with each package's last loads, each batch's last runs, and whatever is unfinished."""
    below, first = period.unread.period_from_id, table.first_id_within(SCHEDULE_DAYS)
    tails = {id: Tail.before(period, id, first) for id in period.packages}
    unfinished = _fill(table, tails, below, executing=True)
    for id, back_to in find_longer_loads(table, _doubts(table, period, tails, first), first, below).items():
        tails[id].back_to = back_to
    _fill(table, tails, below, executing=False)
    rows = _gathered(table, tails, unfinished)
    older_tops, last_tops = _top_runs(table, period, first)
    whole = read_whole_runs(table, last_tops, rows, below)
    rows |= {run.id: run for run in (*whole, *table.ancestors(period.orphans, period.by_id, rows))}
    unread = replace(
        period.unread,
        whole_runs=frozenset(run.id for run in whole),
        after_unread=frozenset(rows.keys() - {id for tail in tails.values() for id in tail.joined_ids}),
        older_top_runs=older_tops,
    )
    return replace(period.with_rows(rows.values()), unread=unread)


def read_earlier(
    table: ExecutionTable, tails: Mapping[int, Tail], below: int, executing: bool = True
) -> dict[int, Execution]:
    """Fill the tails below an ID, and return their rows, any that may be `executing`, and their parents."""
    return _gathered(table, tails, _fill(table, tails, below, executing))


def _fill(table: ExecutionTable, tails: Mapping[int, Tail], below: int, executing: bool) -> list[Execution]:
    """Fill the tails in one pass from new to old, and return the rows that may be `executing`."""

    def wanted() -> ColumnElement[bool] | None:
        ids = [id for id, tail in tails.items() if not tail.is_enough]
        matches = [_C.PackageID.between(min(ids), max(ids)) & among(_C.PackageID, ids)] if ids else []
        matches += [_UNFINISHED] if executing else []
        return true() if len(ids) > MOST_NAMED else or_(*matches) if matches else None

    found: list[Execution] = []
    for page in table.scan_back(table.lowest_id, below, wanted, max(len(tails), FEWEST_MATCHES)):
        found += filter(may_be_executing, page) if executing else ()
        for run in page:
            if run.package_id in tails:
                tails[run.package_id].add(run)
    return found


def _gathered(
    table: ExecutionTable, tails: Mapping[int, Tail], others: Iterable[Execution]
) -> dict[int, Execution]:
    rows = {run.id: run for runs in (others, *(tail.rows for tail in tails.values())) for run in runs}
    return rows | {run.id: run for run in table.ancestors(rows.values(), rows)}


def _doubts(
    table: ExecutionTable, period: Catalog, tails: Mapping[int, Tail], first: int
) -> dict[int, Doubt]:
    """Return the doubt about each package whose supposed loads may be the end of a long idle stretch."""
    held = period.with_rows(run for tail in tails.values() for run in tail.rows)
    cut = (id for id, tail in tails.items() if tail.is_enough and tail.rows[0].id >= first)
    doubts = {id: doubt for id in cut if (doubt := Doubt.about(held, id))}
    for log in (tables.row_count, tables.mark_move):
        traced = Logs().runs_in(table.connection, table.layout, log, {d.alike_id for d in doubts.values()})
        doubts = {id: doubt for id, doubt in doubts.items() if doubt.alike_id not in traced}
    return doubts


def _top_runs(table: ExecutionTable, period: Catalog, first: int) -> tuple[list[Execution], list[Execution]]:
    """Return the older top-level runs that schedules need, and those that are among a package's last few."""
    # One older start is always wanted: it is the timeline's way further back.
    starts = Counter({id: min(len(runs), SCHEDULE_STARTS - 1) for id, runs in period.top_runs.items()})

    def wanted() -> ColumnElement[bool]:
        enough = [id for id in starts if starts[id] >= SCHEDULE_STARTS][:MOST_NAMED]
        return AT_TOP_LEVEL & ~among(_C.PackageID, enough) if enough else AT_TOP_LEVEL

    older, last = list[Execution](), list[Execution]()
    for page in table.scan_back(first, period.unread.period_from_id, wanted):
        for run in page:
            starts[run.package_id] += 1
            older += [run] if starts[run.package_id] <= SCHEDULE_STARTS else []
            last += [run] if starts[run.package_id] <= RHYTHM_LOADS else []
    return older, last
