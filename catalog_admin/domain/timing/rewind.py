"""The catalog as it stood at an earlier time, to see what a forecast would have said."""

from dataclasses import replace
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status


def as_of(analysis: Analysis, time: datetime) -> Analysis:
    """Return the answers at this time: later starts are taken back, and later ends are open again."""
    catalog = analysis.catalog
    if time >= catalog.now:
        return analysis.at(time)

    def as_it_was(run: Execution) -> Execution:
        if run.end is None or run.end <= time or run.id in catalog.absurd.ends:
            return run
        return replace(run, status=Status.EXECUTING, next_load=NextLoad.SKIP, end=None)

    rows = [as_it_was(run) for run in catalog.executions if (catalog.absurd.start_of(run) or time) <= time]
    older = [run for run in catalog.gaps.older_top_runs if run.start and run.start <= time]
    held = {run.id for run in rows}
    gaps = replace(catalog.gaps, older_top_runs=older, after_gap=catalog.gaps.after_gap & held)
    return replace(analysis, catalog=replace(catalog, now=time, executions=rows, gaps=gaps), supposed=True)
