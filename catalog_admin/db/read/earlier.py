"""The rows before the period that the latest state depends on.

A copy of a limited period keeps those of `read_tails`, and the capture script restates that in T-SQL.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
from sqlalchemy import ColumnElement, or_, true

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among, joined_back
from catalog_admin.db.read.logs import Logs
from catalog_admin.db.read.stretches import find_longer_loads
from catalog_admin.db.read.whole_runs import read_whole_runs
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.runs.needs import may_be_executing
from catalog_admin.domain.runs.tails import RHYTHM_LOADS, Doubt, Tail, doubts_about, loads_lacking, take_page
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
    lacking, packages = loads_lacking(period.executions, period.packages), period.packages
    tails = {
        id: Tail(max(lacking[id], 1)) if id in lacking else Tail(RHYTHM_LOADS, retired_below=first)
        for id in packages
    }
    rows = read_tails(table, tails, packages, below, executing=True)
    doubts = _doubts(table, period, rows, tails, first)
    for id, back_to in find_longer_loads(table, doubts, first, below).items():
        tails[id].back_to = back_to
    rows = rows.with_rows(read_tails(table, tails, packages, below))
    starts, last_tops = _top_runs(table, period, first)
    whole = read_whole_runs(table, last_tops, rows, below)
    return with_older(
        table, period, rows, (id for tail in tails.values() for id in tail.joined_ids), whole, starts
    )


def with_older(
    table: ExecutionTable,
    catalog: Catalog,
    rows: Runs,
    joined: Iterable[int],
    whole: RunTable,
    starts: Iterable[Execution],
) -> Catalog:
    """Return the catalog with these rows, `whole` runs, their ancestors, and the `starts` of schedules.

    A row that is not `joined` may follow one of its package that is not held.
    """
    runs, old = table.with_ancestors(catalog.executions.with_rows(whole.with_rows(rows))), catalog.unread
    added = np.setdiff1d(runs.before(old.period_from_id).ids, catalog.executions.ids, assume_unique=True)
    unread = replace(
        old,
        whole_runs=old.whole_runs.union(whole.ids.tolist()),
        after_unread=old.after_unread.union(added.tolist()).difference(joined),
        older_top_runs=[*old.older_top_runs, *starts],
    )
    return replace(catalog, executions=runs, unread=unread)


def read_tails(
    table: ExecutionTable,
    tails: Mapping[int, Tail],
    packages: Mapping[int, Package],
    below: int,
    executing: bool = False,
) -> RunTable:
    """Fill the tails in one pass back from an ID. Return their new rows, and any that may be `executing`."""

    def wanted() -> ColumnElement[bool] | None:
        ids = [id for id, tail in tails.items() if not tail.is_enough]
        matches = [_C.PackageID.between(min(ids), max(ids)) & among(_C.PackageID, ids)] if ids else []
        matches += [_UNFINISHED] if executing else []
        return true() if len(ids) > MOST_NAMED else or_(*matches) if matches else None

    def kept(page: Runs) -> Runs:
        unusual = page.where(~page.are_plain_successes) if executing else ()
        return page.where(
            take_page(tails, page, packages)
            | page.are_in({run.id for run in unusual if may_be_executing(run)})
        )

    return joined_back(
        list(map(kept, table.scan_back(table.lowest_id, below, wanted, max(len(tails), FEWEST_MATCHES))))
    )


def _doubts(
    table: ExecutionTable, period: Catalog, rows: Runs, tails: Mapping[int, Tail], first: int
) -> dict[int, Doubt]:
    """Return the doubts about the packages that have older runs, and whose quick ones left no trace."""
    cut = {id: tail.ids for id, tail in tails.items() if tail.is_enough and tail.ids[0] >= first}
    held = period.executions.with_rows(rows.where(np.isin(rows.ids, list(chain(*cut.values())))))
    doubts = {id: doubt for id, doubt in doubts_about(held) if id in cut}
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
        for run in reversed(page):
            starts[run.package_id] += 1
            older += [run] if starts[run.package_id] <= SCHEDULE_STARTS else []
            last += [run] if starts[run.package_id] <= RHYTHM_LOADS else []
    return older, last
