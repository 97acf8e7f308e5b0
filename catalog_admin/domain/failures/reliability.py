"""What failures cost, and how each batch recovers from them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from catalog_admin.domain.catalog.flags import flag_source
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.history.history import History
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import CAUSES, CycleOutcome, LoadState

_BY_FAILURE = (LoadState.FAILED, LoadState.ABORTED, LoadState.NOT_REACHED)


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
        ended = [run for run in cycle.attempts if not run.is_open and counts(run.last_time)]
        runs += ended
        outcome = batch.outcome(number) if ended or counts(cycle.start) else None
        if outcome is None:
            continue
        outcomes.append(outcome)
        completed = batch.loaded_at(number) if outcome.is_whole or batch.is_only_thin(number) else None
        failed = (run for run in ended if run.status == Status.FAILED)
        down = down or next(
            (run for run in failed if not (completed and run.start and run.start > completed)), None
        )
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


def loads_lost(history: History, batch_ids: Iterable[int]) -> Counter[int]:
    """Count the loads that each failed top-level run cost, by its ID.

    They are the skips on its flags that left a cycle without a load, and all else that a past cycle lacks if
    that run ended it.
    """
    ledger, catalog, lost = history.ledger, history.catalog, Counter[int]()
    for skip in history.skips:
        if skip.silent and (cells := ledger.cells_of(skip.start.run)):
            own = (c for c in cells if c.state in CAUSES and skip.start.run in (c.run, c.batch_run))
            lost[flag_source(catalog, skip.start.flag).id] += sum(1 for _ in own)
    for batch in filter(None, map(ledger.batches.get, set(map(history.schedules.latest_of, batch_ids)))):
        for number, cycle in enumerate(batch.cycles):
            if cycle.attempts and cycle.attempts[-1].status == Status.FAILED and cycle.end <= catalog.now:
                lost[cycle.attempts[-1].id] += sum(cell.state in _BY_FAILURE for cell in batch.cells(number))
    return lost
