"""Which runs are asked about again: for their traces of work, and because they can still change."""

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.runs.flagged import OVERHEAD_SECONDS, may_have_flagged, starts_after_flags
from catalog_admin.domain.runs.judging import SSIS_OVERHEAD_SECONDS
from catalog_admin.domain.runs.loads import quick_seconds

TROUBLED_ROWS = 5_000  # that a refresh checks. A run can log another error, or succeed, after its first.
_BROKEN = (Status.FAILED, Status.ABORTED)  # One that moved a mark has left rows behind it.


def row_count_ids(catalog: Catalog) -> set[int]:
    """Return the runs whose counts or marks can change a verdict: the quick, the flagged and the broken."""
    ids = {run.id for run in catalog.unusual_runs if run.status in _BROKEN or may_have_flagged(run)}
    disabled = [id for id, package in catalog.packages.items() if not package.enabled]
    for group in catalog.executions.package_groups:
        took, are_disabled = group.runs.seconds, np.isin(group.runs.package_ids, disabled)
        most = np.where(are_disabled, OVERHEAD_SECONDS, quick_seconds(group.highest(took)))
        ids.update(group.runs.where(took <= most).ids.tolist())
        ids.update(run.id for id in group.parts for _, run in starts_after_flags(catalog, id))
    return ids


def ids_that_can_change(catalog: Catalog) -> set[int]:
    """Return the runs that a load, one of the vendor's procedures or a change of ours can still alter.

    They are each package's latest, those not finished for good, and the last that did not simply succeed.
    Beyond these, only the children of one of them change, and only with it.
    """
    unusual = catalog.unusual_runs
    ids = {runs[-1].id for runs in catalog.executions.by_package.values()}
    ids.update(run.id for run in unusual if not run.end or may_be_executing(run))
    return ids.union(run.id for run in unusual[-TROUBLED_ROWS:])


def may_be_executing(run: Execution) -> bool:
    """Whether the run is executing, or would be again if a manual close were undone."""
    closed = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    return run.status == Status.EXECUTING or (closed and (run.seconds or 0) > SSIS_OVERHEAD_SECONDS)
