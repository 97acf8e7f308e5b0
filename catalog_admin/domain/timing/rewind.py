"""The catalog as it stood at an earlier time, to see what a forecast would have said."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import NextLoad, Status
from catalog_admin.domain.catalog.run_table import RunTable


def as_of(analysis: Analysis, time: datetime) -> Analysis:
    """Return the answers at this time: later starts are taken back, and later ends are open again."""
    catalog = analysis.catalog
    if time >= catalog.now:
        return analysis.at(time)

    runs, absurd, moment = catalog.executions, catalog.absurd, np.datetime64(time)
    runs_then = runs.where(~(absurd.starts_of(runs) > moment))
    still_open = runs_then.where(absurd.ends_of(runs_then) > moment)
    then = replace(catalog, now=time, executions=RunTable.of(runs_then)).with_rows(
        replace(run, status=Status.EXECUTING, next_load=NextLoad.SKIP, end=None) for run in still_open
    )
    older = [run for run in catalog.unread.older_top_runs if run.start and run.start <= time]
    after_unread = frozenset(id for id in catalog.unread.after_unread if id in then.by_id)
    unread = replace(catalog.unread, older_top_runs=older, after_unread=after_unread)
    return replace(analysis, catalog=replace(then, unread=unread, ssisdb={}), supposed=True)
