"""What failures cost, and how each batch recovers from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median

from catalog_admin.domain.catalog.flags import flag_source
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.times import hours_between, is_within
from catalog_admin.domain.history.history import History


@dataclass(frozen=True)
class BatchRecord:
    """The ended top-level runs of a batch, or of a package that runs on its own."""

    batch: Package
    runs: int
    succeeded: int
    failed: int
    recovery_hours: Sequence[float]  # from the first of some failures to the end of the next success
    is_failing: bool

    @property
    def success_rate(self) -> float:
        return self.succeeded / self.runs

    @property
    def usual_recovery_hours(self) -> float | None:
        return median(self.recovery_hours) if self.recovery_hours else None

    @property
    def longest_recovery_hours(self) -> float | None:
        return max(self.recovery_hours, default=None)


def batch_records(history: History, days: float | None) -> list[BatchRecord]:
    """Return the record of each batch over the last `days`, the least successful first."""
    catalog, records = history.catalog, []
    for package_id, every in catalog.top_runs.items():
        held = (run for run in every if run.id in catalog.by_id and not run.is_open)
        runs = [run for run in held if is_within(run.last_time, catalog.now, days)]
        failed = sum(run.status == Status.FAILED for run in runs)
        if not failed and not (runs and package_id in catalog.batch_ids):
            continue
        recoveries, down, succeeded = [], None, 0
        for run in runs:
            if run.status == Status.FAILED:
                down = down or run
            elif history.is_real_load(run):
                hours = hours_between(history.time_of(down), history.time_of(run))
                recoveries += [hours] if hours is not None and hours >= 0 else []
                down, succeeded = None, succeeded + 1
        batch = catalog.packages[package_id]
        is_failing = down is not None and not history.has_made_up_for(down)
        records.append(BatchRecord(batch, len(runs), succeeded, failed, recoveries, is_failing))
    return sorted(records, key=lambda record: (record.success_rate, record.batch.name))


def loads_lost(history: History, batch_ids: Iterable[int]) -> Counter[int]:
    """Count the loads that each failed top-level run cost, by its ID.

    They are the silent skips on its flags, and the packages that never loaded in a cycle that it ended.
    """
    catalog = history.catalog
    lost = Counter(flag_source(catalog, skip.start.flag).id for skip in history.skips if skip.silent)
    silent = {skip.start.run.id for skip in history.skips if skip.silent}
    for batch_id in batch_ids:
        runs = [run for run in catalog.top_runs.get(batch_id, ()) if run.id in catalog.by_id]
        present = history.schedules.of(batch_id).cycle_start(catalog.now)
        successes: list[Execution] = []
        for cycle, group in groupby(runs, history.schedules.cycle_start):
            attempts = list(group)
            if cycle and cycle != present and attempts[-1].status == Status.FAILED:
                rows = [row for run in attempts for row in _work_of(history, run)]
                # What was in both of the last two successes is due in every cycle.
                before = [{row.package_id for row in _work_of(history, run)} for run in successes[-2:]]
                due = set.intersection(*before) if before else set()
                due |= {row.package_id for row in rows if row.status == Status.FAILED}
                counted = {row.package_id for row in rows if row.id in silent or history.is_real_load(row)}
                lost[attempts[-1].id] += len(due - counted)
            successes += [run for run in attempts if run.succeeded]
    return lost


def _work_of(history: History, run: Execution) -> list[Execution]:
    catalog = history.catalog
    return [row for row in (run, *catalog.descendants(run)) if row.package_id not in catalog.batch_ids]
