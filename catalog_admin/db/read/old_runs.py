"""Adding one old run to what is held of a large catalog, with only the rows that its story needs."""

from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter

from sqlalchemy import func

from catalog_admin.db import tables
from catalog_admin.db.read.earlier import AT_TOP_LEVEL, read_earlier
from catalog_admin.db.read.executions import ExecutionTable, among
from catalog_admin.db.read.reader import with_stand_ins, with_traces
from catalog_admin.db.read.whole_runs import read_whole_runs
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_lookup import RunName
from catalog_admin.domain.precedence.batch_runs import STEADINESS_RUNS
from catalog_admin.domain.runs.needs import Tail
from catalog_admin.work import Work

RUNS_BEFORE = STEADINESS_RUNS + 5  # of its batch: enough to tell what was usual then
_MOST_STARTS = 1_000  # of its batch, for the schedule that it kept then
_LARGEST_ID = 2**63 - 1
_LATE_CHILD = timedelta(days=1)  # how long after its batch's last recorded time a child can start

_C = tables.execution.c


def read_old_run(source: Source, catalog: Catalog, name: RunName, work: Work) -> Catalog:
    """Return the catalog with the named run whole, beside its batch's runs just before and after it."""
    with source.connect(work) as connection:
        table = ExecutionTable(connection, source.layout, work)
        run = name.find_in(catalog) or _find(table, name, catalog.unread.period_from_id)
        if run is None:
            return catalog
        top = min([run, *table.ancestors([run])], key=attrgetter("id"))
        of_batch = _C.PackageID == top.package_id
        tops = [
            *table.latest_matching(top.id, of_batch, RUNS_BEFORE),
            top,
            *table.next_matching(top.id, of_batch),
        ]
        ended = max(filter(None, (each.last_time for each in tops)), default=None)
        last = (
            table.first_id_from(ended + min(_LATE_CHILD, datetime.max - ended))
            if ended
            else catalog.highest_id
        )
        members = {
            each.id: each for each in (*tops, *read_whole_runs(table, tops, {}, max(last, tops[-1].id) + 1))
        }
        new = with_stand_ins(catalog.with_rows(members.values()))
        tails = {each.package_id: Tail(new.package_of(each)) for each in members.values()}

        # A package can also run outside this batch, and its rows must be unbroken to show which flag it met.
        unbroken = table.matching(tops[0].id, max(members), among(_C.PackageID, tails))
        unbroken += table.next_matching(run.id, _C.PackageID == run.package_id)
        rows = read_earlier(table, tails, tops[0].id, executing=False)
        rows |= {each.id: each for each in table.ancestors(unbroken, new.by_id, rows)}
        joined = {each.id for each in unbroken}.union(*(tail.joined_ids for tail in tails.values()))
        starts = table.latest_matching(catalog.unread.period_from_id, AT_TOP_LEVEL & of_batch, _MOST_STARTS)
        unread = replace(
            catalog.unread,
            whole_runs=catalog.unread.whole_runs.union(members),
            surrounded_runs=catalog.unread.surrounded_runs.union(members),
            after_unread=catalog.unread.after_unread.union(id for id in rows if id not in new.by_id) - joined,
            older_top_runs=[*catalog.unread.older_top_runs, *starts],
        )
        new = with_stand_ins(replace(new.with_rows([*unbroken, *rows.values()]), unread=unread))
        return with_traces(connection, source.layout, new, catalog)


def _find(table: ExecutionTable, name: RunName, below: int) -> Execution | None:
    found = []
    if name.number is not None and abs(name.number) <= _LARGEST_ID:
        found = table.with_ids([name.number])
    elif name.guids and table.layout.has(_C.ExternalExecutionID):
        spellings = [form.format(guid) for guid in name.guids[:10] for form in ("{}", "{{{}}}")]
        found = table.latest_matching(below, func.lower(_C.ExternalExecutionID).in_(spellings), 1)
    return found[0] if found else None
