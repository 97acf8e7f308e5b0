"""The one verdict on a run, which every page, command, finding and report shows."""

from enum import StrEnum

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.runs.flagged import FlaggedStart, FlagOutcome


class RunResult(StrEnum):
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


_BY_OUTCOME = {FlagOutcome.SKIPPED: RunResult.SKIPPED, FlagOutcome.UNKNOWN: RunResult.UNKNOWN}
_BY_STATUS = {
    Status.FAILED: RunResult.FAILED,
    Status.ABORTED: RunResult.ABORTED,
    Status.SKIPPED: RunResult.IDLE,
}


def result_of(run: Execution, *, stuck: bool, flagged: FlaggedStart | None, loaded: bool) -> RunResult:
    """Return how a run turned out. Whether a skip was silent is for the ledger to say."""
    if stuck:
        return RunResult.STUCK
    if flagged and flagged.outcome in _BY_OUTCOME and run.status != Status.ABORTED:
        return _BY_OUTCOME[flagged.outcome]
    if run.is_open:
        return RunResult.RUNNING
    if run.status == Status.SUCCESS:
        return RunResult.SUCCESS if loaded else RunResult.IDLE
    return _BY_STATUS.get(run.status, RunResult.UNKNOWN)
