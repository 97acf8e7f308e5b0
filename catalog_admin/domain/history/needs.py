"""Which rows the rules need, so that reading part of a large catalog gives the answers of the whole."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package, Status
from catalog_admin.domain.history.flagged import IDLE_SECONDS

_IDLE = timedelta(seconds=IDLE_SECONDS)


def row_count_ids(catalog: Catalog, package_ids: Iterable[int] | None = None) -> set[int]:
    """Return the only runs whose row counts can change an answer: the quick ones, and those after a flag."""
    ids = set()
    for runs in map(catalog.runs_of, catalog.packages if package_ids is None else package_ids):
        ids |= {run.id for run in runs if run.start and run.end and run.end - run.start < _IDLE}
        ids |= {run.id for before, run in pairwise(runs) if before.carries_flag}
    return ids


def is_surely_a_load(package: Package, before: Execution, run: Execution) -> bool:
    """Whether `run`, which follows `before`, is a real load whatever the older rows hold."""
    worked = package.enabled or (run.seconds or 0) >= IDLE_SECONDS
    return run.status == Status.SUCCESS and not before.carries_flag and worked


def may_be_executing(run: Execution) -> bool:
    """Whether the run is executing, or would be again if a manual close were undone."""
    closed = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    return run.status == Status.EXECUTING or (closed and (run.seconds or 0) > IDLE_SECONDS)
