"""The one verdict on a run, which every page, command, finding and report shows."""

from enum import StrEnum

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.runs.flagged import FlaggedStart, Outcome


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


_BY_OUTCOME = {Outcome.SKIPPED: Result.SKIPPED, Outcome.UNKNOWN: Result.UNKNOWN}
_BY_STATUS = {Status.FAILED: Result.FAILED, Status.ABORTED: Result.ABORTED, Status.SKIPPED: Result.IDLE}


def result_of(run: Execution, *, stuck: bool, flagged: FlaggedStart | None, loaded: bool) -> Result:
    """Return how a run turned out. Whether a skip was silent is for the ledger to say."""
    if stuck:
        return Result.STUCK
    if flagged and flagged.outcome in _BY_OUTCOME and run.status != Status.ABORTED:
        return _BY_OUTCOME[flagged.outcome]
    if run.is_open:
        return Result.RUNNING
    if run.status == Status.SUCCESS:
        return Result.SUCCESS if loaded else Result.IDLE
    return _BY_STATUS.get(run.status, Result.UNKNOWN)
