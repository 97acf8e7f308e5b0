"""Adding one old run to what is held of a large catalog, with only the rows that its story needs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import func

from catalog_admin.db import tables
from catalog_admin.db.read.earlier import AT_TOP_LEVEL, read_tails, with_older
from catalog_admin.db.read.executions import ExecutionTable, among
from catalog_admin.db.read.reader import with_stand_ins, with_traces
from catalog_admin.db.read.whole_runs import read_whole_runs
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_lookup import RunName
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.precedence.batch_runs import STEADINESS_RUNS
from catalog_admin.domain.runs.tails import Tail
from catalog_admin.work import Work

RUNS_BEFORE = STEADINESS_RUNS + 5  # of its batch: enough to tell what was usual then
_MOST_STARTS = 1_000  # of its batch, for the schedule that it kept then
_LARGEST_ID = 2**63 - 1
_LATE_CHILD = timedelta(days=1)  # how long after its batch's last recorded time a child can start

_C = tables.execution.c


def read_old_run(source: Source, catalog: Catalog, name: RunName, work: Work) -> Catalog:
    """Return the catalog with the named run whole, beside its batch's runs just before and after it."""
    with source.connect(work) as connection:
        table, below = ExecutionTable(connection, source.layout, work), catalog.unread.period_from_id
        if (run := name.find_in(catalog) or _find(table, name, below)) is None:
            return catalog
        top = table.with_ancestors(RunTable.of([run]))[0]
        of_batch = _C.PackageID == top.package_id
        tops = [*table.matching(table.lowest_id, top.id, of_batch, RUNS_BEFORE), top, *_next(table, top)]
        ended = max(filter(None, (each.last_time for each in tops)), default=None)
        last = (
            table.first_id_from(ended + min(_LATE_CHILD, datetime.max - ended))
            if ended
            else catalog.highest_id
        )
        whole = read_whole_runs(table, tops, RunTable.of(()), max(last, tops[-1].id) + 1).with_rows(tops)

        # A package can also run outside this batch, and its rows must be unbroken to show which flag it met.
        tails = {id: Tail() for id in whole.by_package}
        unbroken = RunTable.of(table.matching(tops[0].id, whole[-1].id + 1, among(_C.PackageID, tails)))
        unbroken = unbroken.with_rows(_next(table, run))
        rows = unbroken.with_rows(read_tails(table, tails, catalog.packages, tops[0].id))
        joined = [*unbroken.ids.tolist(), *(id for tail in tails.values() for id in tail.joined_ids)]
        starts = table.matching(table.lowest_id, below, AT_TOP_LEVEL & of_batch, _MOST_STARTS)
        new = with_stand_ins(with_older(table, catalog, rows, joined, whole, starts))
        unread = replace(new.unread, surrounded_runs=new.unread.surrounded_runs.union(whole.ids.tolist()))
        return with_traces(connection, source.layout, replace(new, unread=unread), catalog)


def _next(table: ExecutionTable, run: Execution) -> RunTable:
    """Return the next run of the same package, if there is one."""
    return table.where(_C.ExecutionID > run.id, _C.PackageID == run.package_id, most=1)


def _find(table: ExecutionTable, name: RunName, below: int) -> Execution | None:
    found: Sequence[Execution] = []
    if name.number is not None and abs(name.number) <= _LARGEST_ID:
        found = table.with_ids([name.number])
    elif name.guids and table.layout.has(_C.ExternalExecutionID):
        spellings = [form.format(guid) for guid in name.guids[:10] for form in ("{}", "{{{}}}")]
        found = table.matching(table.lowest_id, below, func.lower(_C.ExternalExecutionID).in_(spellings), 1)
    return found[0] if found else None
