"""Which rows the rules need, so that reading part of a large catalog gives the answers of the whole."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package, Status
from catalog_admin.domain.history.durations import INSTANT_SECONDS
from catalog_admin.domain.history.flagged import IDLE_SECONDS

_ALWAYS_INSTANT_RUNS = 400  # After so many, an enabled package is simply quick, and was not switched off.
_IDLE = timedelta(seconds=IDLE_SECONDS)


def row_count_ids(catalog: Catalog, package_ids: Iterable[int] | None = None) -> set[int]:
    """Return the only runs whose row counts can change an answer: the quick ones, and those after a flag."""
    ids = set()
    for runs in map(catalog.runs_of, catalog.packages if package_ids is None else package_ids):
        ids |= {run.id for run in runs if run.start and run.end and run.end - run.start < _IDLE}
        ids |= {run.id for before, run in pairwise(runs) if before.carries_flag}
    return ids


class LoadSearch:
    """Goes back through one package's rows until they hold its last real load, whatever older rows hold."""

    def __init__(self, package: Package) -> None:
        self.found = False
        self._enabled, self._instant_runs = package.enabled, 0

    def look_at(self, before: Execution, run: Execution) -> None:
        """Take in the next older run, with the one before it."""
        if run.status != Status.SUCCESS or before.carries_flag:
            return
        if (run.seconds or 0) >= (INSTANT_SECONDS if self._enabled else IDLE_SECONDS):
            self.found = True
        elif self._enabled:
            self._instant_runs += 1
            self.found = self.found or self._instant_runs >= _ALWAYS_INSTANT_RUNS


def may_be_executing(run: Execution) -> bool:
    """Whether the run is executing, or would be again if a manual close were undone."""
    closed = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    return run.status == Status.EXECUTING or (closed and (run.seconds or 0) > IDLE_SECONDS)
