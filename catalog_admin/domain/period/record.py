"""All that a service report says of a period."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage, as_owed_then
from catalog_admin.domain.failures.causes import FailedRun, RootCause, failed_run
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import CycleOutcome
from catalog_admin.domain.period.dates import period_before
from catalog_admin.domain.period.days import Days
from catalog_admin.domain.period.incidents import MadeChange, PeriodIncident, incidents_of


class BatchFigures(NamedTuple):
    batch: Package
    outcomes: Counter[CycleOutcome]  # of its cycles
    owed: int
    loaded: int


class PeriodRecord:
    def __init__(
        self,
        analysis: Analysis,
        dates: DateRange,
        roots: Mapping[int, RootCause],
        changes: Sequence[MadeChange] = (),
    ) -> None:
        """`roots` are by the ID of a failed top-level run. `changes` are of any time, oldest first."""
        self._as_read, self.days = analysis, _days(analysis, dates)
        self.analysis, self.dates, self._changes = self.days.coverage.analysis, dates, changes
        self._roots, self.incidents = roots, incidents_of(self.days.coverage, roots)

    @cached_property
    def before(self) -> Days:
        """The period that this one is compared with."""
        return _days(self._as_read, period_before(self.dates))

    @property
    def loads_lost(self) -> int:
        return len(self.days.coverage.missing)

    @property
    def still_missing(self) -> int:
        return sum(incident.still_missing for incident in self.incidents)

    def failures(self, runs: Iterable[Execution]) -> list[FailedRun]:
        """Return some failed top-level runs, each with its root cause and what it cost in these days."""
        lost = Counter[int]()
        for incident in self.incidents:
            lost.update(incident.lost_by_run)
        return [failed_run(self.analysis.history, run, self._roots[run.id], lost[run.id]) for run in runs]

    @cached_property
    def batches(self) -> Sequence[BatchFigures]:
        """The figures of each batch's cycles that are no longer open, by name."""
        ended = (line for line in self.days.coverage.cycles if line.outcome != CycleOutcome.OPEN)
        found = (
            BatchFigures(
                batch,
                Counter(line.outcome for line in lines),
                sum(line.owed for line in lines),
                sum(line.loaded for line in lines),
            )
            for batch, lines in grouped(ended, lambda line: line.batch).items()
        )
        return sorted(found, key=lambda each: each.batch.name.casefold())

    @cached_property
    def incidents_by_day(self) -> Mapping[date, Sequence[PeriodIncident]]:
        found: dict[date, list[PeriodIncident]] = {}
        for incident in self.incidents:
            for day in {line.cycle.start.date() for line in incident.cycles}:
                found.setdefault(day, []).append(incident)
        return found

    def changes_for(self, incident: PeriodIncident) -> list[MadeChange]:
        return list(filter(incident.is_touched_by, self._changes))

    @property
    def changes(self) -> list[MadeChange]:
        """The changes that were made in the period."""
        return [made for made in self._changes if made.at in self.dates]


def _days(analysis: Analysis, dates: DateRange) -> Days:
    return Days(Coverage(as_owed_then(analysis, dates), dates))
