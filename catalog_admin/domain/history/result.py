"""The one verdict on a run, which every page, command, finding and report shows."""

from enum import StrEnum

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.history.skips import Skip, SkipKind


class Result(StrEnum):
    """How a run turned out, including what its status code hides."""

    SUCCESS = "Success"
    FAILED = "Failed"
    RUNNING = "Running"
    STUCK = "Stuck"
    ABORTED = "Aborted"
    SKIPPED = "Restart skip"
    SILENT = "Silent skip"
    IDLE = "Idle or disabled"
    UNKNOWN = "Unknown"


_BY_SKIP = {
    SkipKind.SILENT: Result.SILENT,
    SkipKind.RESTART: Result.SKIPPED,
    SkipKind.POSSIBLE: Result.UNKNOWN,
    SkipKind.UNKNOWN: Result.UNKNOWN,
}
_BY_STATUS = {Status.FAILED: Result.FAILED, Status.ABORTED: Result.ABORTED, Status.SKIPPED: Result.IDLE}


def result_of(run: Execution, *, stuck: bool, skip: Skip | None, loaded: bool) -> Result:
    """Return how a run turned out. `skip` is its verdict as a flagged start, if it was one."""
    if stuck:
        return Result.STUCK
    if skip and skip.kind in _BY_SKIP and run.status != Status.ABORTED:
        return _BY_SKIP[skip.kind]
    if run.is_open:
        return Result.RUNNING
    if run.status == Status.SUCCESS:
        return Result.SUCCESS if loaded else Result.IDLE
    return _BY_STATUS.get(run.status, Result.UNKNOWN)
