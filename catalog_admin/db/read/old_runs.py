"""Adding one old run to what is held of a large catalog, with only the rows that its story needs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter

from sqlalchemy import func

from catalog_admin.db import tables
from catalog_admin.db.read.earlier import read_earlier
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among, in_chunks
from catalog_admin.db.read.reader import with_stand_ins, with_traces
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_lookup import RunName
from catalog_admin.domain.precedence.batch_runs import STEADINESS_RUNS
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
        run = name.find_in(catalog) or _find(table, name, catalog.gaps.period_from_id)
        if run is None:
            return catalog
        top = min([run, *table.ancestors([run])], key=attrgetter("id"))
        of_batch = _C.PackageID == top.package_id
        tops = [
            *table.latest_matching(top.id, of_batch, RUNS_BEFORE),
            top,
            *table.next_matching(top.id, of_batch),
        ]
        members = _with_descendants(table, tops, catalog.executions[-1].id)
        first, last = tops[0].id, max(member.id for member in members)
        catalog = with_stand_ins(catalog.with_rows(members))
        packages = {member.package_id: catalog.package_of(member) for member in members}

        # A package can also run outside this batch, and its rows must be unbroken to show which flag it met.
        unbroken = table.matching(first, last, among(_C.PackageID, packages))
        unbroken += table.next_matching(run.id, _C.PackageID == run.package_id)
        earlier = read_earlier(table, packages, first, executing=False)
        parents = table.ancestors(unbroken, catalog.by_id, earlier.rows)
        starts = table.latest_matching(
            catalog.gaps.period_from_id, table.at_top_level & of_batch, _MOST_STARTS
        )

        joined = {row.id for row in unbroken} | earlier.rows.keys() - earlier.after_gap
        new = {id for id in (*earlier.rows, *(row.id for row in parents)) if id not in catalog.by_id}
        gaps = replace(
            catalog.gaps,
            whole_runs=catalog.gaps.whole_runs.union(member.id for member in members),
            surrounded_runs=catalog.gaps.surrounded_runs.union(member.id for member in members),
            after_gap=(catalog.gaps.after_gap | new) - joined,
            older_top_runs=[*catalog.gaps.older_top_runs, *starts],
        )
        catalog = with_stand_ins(
            replace(catalog.with_rows([*unbroken, *earlier.rows.values(), *parents]), gaps=gaps)
        )
        return with_traces(connection, source.layout, catalog, packages)


def _find(table: ExecutionTable, name: RunName, below: int) -> Execution | None:
    found = []
    if name.number is not None and abs(name.number) <= _LARGEST_ID:
        found = table.with_ids([name.number])
    elif name.guids and table.layout.has(_C.ExternalExecutionID):
        spellings = [form.format(guid) for guid in name.guids[:10] for form in ("{}", "{{{}}}")]
        found = table.latest_matching(below, func.lower(_C.ExternalExecutionID).in_(spellings), 1)
    return found[0] if found else None


def _with_descendants(table: ExecutionTable, tops: Sequence[Execution], highest_id: int) -> list[Execution]:
    """Return these runs with all that they started, which lies in a narrow range of IDs."""
    ended = max(filter(None, (top.last_time for top in tops)), default=None)
    last = table.first_id_from(ended + min(_LATE_CHILD, datetime.max - ended)) if ended else highest_id
    members, level = {top.id: top for top in tops}, tops
    while level:
        conditions = [
            among(_C.ParentExecutionID, ids) for ids in in_chunks((run.id for run in level), MOST_NAMED)
        ]
        found = (
            run for each in conditions for run in table.matching(tops[0].id, max(last, tops[-1].id), each)
        )
        level = [run for run in found if run.id not in members]
        members |= {run.id: run for run in level}
    return list(members.values())
