"""How often each batch is complete, and how it recovers from failures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.history.history import History
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import CycleOutcome


@dataclass(frozen=True)
class BatchRecord:
    """The ended runs and cycles of a batch, or of a package that runs on its own."""

    batch: Package
    runs: int
    failed: int
    cycles: int  # that have ended
    complete: int  # of those, in time or late
    recovery_hours: Sequence[float]  # from the first of some failures until a cycle was complete again
    is_failing: bool

    @property
    def success_rate(self) -> float:
        return self.complete / self.cycles if self.cycles else 0

    @property
    def usual_recovery_hours(self) -> float | None:
        return median(self.recovery_hours) if self.recovery_hours else None

    @property
    def longest_recovery_hours(self) -> float | None:
        return max(self.recovery_hours, default=None)


def batch_records(history: History, counts: Callable[[datetime | None], bool]) -> list[BatchRecord]:
    """Return the record of each batch over the times that `counts` accepts, the least successful first."""
    found = (_record(history, batch, counts) for batch in history.ledger.batches.values())
    wanted = (r for r in found if r.failed or (r.cycles and r.batch.id in history.catalog.batch_ids))
    return sorted(wanted, key=lambda record: (record.success_rate, record.batch.name))


def _record(history: History, batch: BatchLedger, counts: Callable[[datetime | None], bool]) -> BatchRecord:
    runs, outcomes, recoveries = list[Execution](), [], []
    down: Execution | None = None
    for number in sorted(batch.recorded):
        cycle = batch.cycles[number]
        is_due = counts(cycle.start)
        ended = [run for run in cycle.attempts if not run.is_open and (is_due or counts(run.last_time))]
        runs += ended
        outcome = batch.outcome(number) if ended or is_due else None
        if outcome is None:
            continue
        outcomes += [outcome] * is_due
        completed = batch.loaded_at(number) if outcome.is_whole or batch.is_only_thin(number) else None
        down = down or _first_failure(ended, completed)
        if down and completed:
            recoveries.append(max(hours_between(history.time_of(down), completed) or 0, 0))
            down = None
    return BatchRecord(
        batch.package,
        len(runs),
        sum(run.status == Status.FAILED for run in runs),
        sum(outcome != CycleOutcome.OPEN for outcome in outcomes),
        sum(outcome.is_whole for outcome in outcomes),
        recoveries,
        down is not None,
    )


def _first_failure(runs: Sequence[Execution], completed: datetime | None) -> Execution | None:
    """Return a cycle's first failed attempt, unless that began after the cycle was complete."""
    failed = (run for run in runs if run.status == Status.FAILED)
    return next((run for run in failed if not (completed and run.start and run.start > completed)), None)
