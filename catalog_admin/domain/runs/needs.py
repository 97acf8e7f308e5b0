"""Which rows the rules need, so that reading part of a large catalog gives the answers of the whole."""

from collections.abc import Iterable

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package, Status
from catalog_admin.domain.catalog.run_lists import seconds_of
from catalog_admin.domain.runs.flagged import OVERHEAD_SECONDS, may_have_flagged, starts_after_flags
from catalog_admin.domain.runs.judging import SSIS_OVERHEAD_SECONDS
from catalog_admin.domain.runs.loads import INSTANT_SECONDS, quick_seconds

_ALWAYS_QUICK_RUNS = 400  # After so many, a package is simply quick, and was not switched off.


def row_count_ids(catalog: Catalog, package_ids: Iterable[int] | None = None) -> set[int]:
    """Return the runs whose counts or marks can change a verdict: the oddly quick, and those at a flag."""
    ids: set[int] = set()
    for package_id in catalog.packages if package_ids is None else package_ids:
        runs = catalog.runs_of(package_id)
        took = seconds_of(runs)
        most = quick_seconds(filter(None, took)) if catalog.packages[package_id].enabled else OVERHEAD_SECONDS
        ids.update(
            [runs[at].id for at, seconds in enumerate(took) if seconds is not None and seconds <= most]
        )
        ids.update(row.id for pair in starts_after_flags(catalog, package_id) for row in pair)
    return ids


class LoadSearch:
    """Goes back through one package's rows until they hold its last real load, whatever older rows hold."""

    def __init__(self, package: Package) -> None:
        self.found = False
        self._enabled, self._quick_runs = package.enabled, 0

    def look_at(self, before: Execution, run: Execution) -> None:
        """Take in the next older run, with the one before it."""
        if run.status != Status.SUCCESS or may_have_flagged(before):
            return
        if (run.seconds or 0) >= (INSTANT_SECONDS if self._enabled else OVERHEAD_SECONDS):
            self.found = True
        elif self._enabled or (run.seconds or 0) >= SSIS_OVERHEAD_SECONDS:
            self._quick_runs += 1
            self.found = self.found or self._quick_runs >= _ALWAYS_QUICK_RUNS


def may_be_executing(run: Execution) -> bool:
    """Whether the run is executing, or would be again if a manual close were undone."""
    closed = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    return run.status == Status.EXECUTING or (closed and (run.seconds or 0) > SSIS_OVERHEAD_SECONDS)
