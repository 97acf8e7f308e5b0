"""How each day of a period turned out. A day is as good as the worst cycle that was due on it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import cached_property

from catalog_admin.domain.coverage.gaps import Coverage, CycleLine
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import CAUSES, CycleOutcome, LoadState

_SHORTEST_PURGE = timedelta(hours=1)  # An insert that was rolled back leaves a hole in the IDs too.
_HOUR, _WEEK = timedelta(hours=1), timedelta(days=7)


class DayOutcome(StrEnum):
    """The worst first. The values are the `outcome` of a service report's `days`."""

    INCOMPLETE = "incomplete"
    UNKNOWN = "unknown"  # The catalog cannot tell whether some start loaded.
    NOT_RECORDED = "not_recorded"
    OPEN = "open"
    LATE = "late"
    COMPLETE = "complete"
    NOT_DUE = "not_due"


_UNJUDGED = (DayOutcome.NOT_RECORDED, DayOutcome.OPEN, DayOutcome.NOT_DUE)


class Days:
    """The days of a coverage. A cycle belongs to the day on which it was due."""

    def __init__(self, coverage: Coverage) -> None:
        self.coverage, self.dates = coverage, coverage.dates
        self._ledger, self._catalog = coverage.analysis.ledger, coverage.analysis.catalog
        self.cycles = [line for line in coverage.cycles if line.cycle.start in self.dates]

    @cached_property
    def outcomes(self) -> Mapping[date, DayOutcome]:
        """Each day until today, leaving out the months before any record."""
        by_day = grouped(self.cycles, lambda line: line.cycle.start.date())
        first = max(self.dates.first, min([self.recorded_from, *by_day]).replace(day=1))
        last = min(self.dates.last, self._catalog.now.date())
        days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
        return {day: self._outcome(day, by_day.get(day, ())) for day in days}

    @cached_property
    def tally(self) -> Counter[DayOutcome]:
        earlier = (min(self.outcomes) - self.dates.first).days if self.outcomes else 0
        return Counter(self.outcomes.values()) + Counter({DayOutcome.NOT_RECORDED: earlier})

    @property
    def purged(self) -> list[date]:
        """The days that are not recorded, though earlier ones are."""
        unrecorded = (day for day, outcome in self.outcomes.items() if outcome == DayOutcome.NOT_RECORDED)
        return [day for day in unrecorded if day >= self.recorded_from]

    @property
    def judged(self) -> int:
        """How many days had a load due, and are neither still open nor without a record."""
        return sum(number for outcome, number in self.tally.items() if outcome not in _UNJUDGED)

    @property
    def complete(self) -> int:
        """How many days were complete, and met every deadline that is stated."""
        return self.tally[DayOutcome.COMPLETE]

    @cached_property
    def recorded_from(self) -> date:
        """The first day of which the source holds all. It may have been cut in the middle of one."""
        catalog = self._catalog
        starts = filter(None, map(catalog.absurd.start_of, catalog.executions))
        began = catalog.held_from or next(starts, catalog.now)
        had_more = catalog.held_from is not None or any(run.id > 1 for run in catalog.executions[:1])
        return began.date() + timedelta(days=had_more and self._begins_midway(began))

    @cached_property
    def counted_from(self) -> date | None:
        """The day of the oldest row count, if there is any. The catalog's clean-up deletes older ones."""
        counted = self.coverage.analysis.history.volumes.readings.rows
        oldest = self._catalog.by_id.get(min(counted, default=0))
        return oldest.start.date() if oldest and oldest.start else None

    @property
    def uncounted(self) -> int:
        """How many of the complete days are older than any row count, so that a thin load would not show."""
        since = self.counted_from or date.min
        return sum(day < since and own == DayOutcome.COMPLETE for day, own in self.outcomes.items())

    def _begins_midway(self, time: datetime) -> bool:
        """Whether rows that begin at this time may lack the day's first cycle, as the next days show it."""
        midnight, day = datetime.combine(time, datetime.min.time()), time.date()
        weeks = {
            batch: [batch.cycles[number].start for number in batch.numbers_between(midnight, time + _WEEK)]
            for batch in self._ledger.batches.values()
        }
        if any(
            dues and batch.is_regular and batch.timetable.doubts.is_on_events for batch, dues in weeks.items()
        ):
            return True
        own = min(
            (due.time() for dues in weeks.values() for due in dues if due.date() == day), default=time.time()
        )
        for batch, dues in weeks.items():  # What now starts before midnight may then have started after it.
            has_crossed = any(due.hour == 23 and (due + _HOUR).time() < own for due in dues)
            if has_crossed and batch.timetable.may_have_advanced(midnight):
                return True
        earlier = (
            Counter(map(datetime.date, dues))
            for dues in weeks.values()
            if any(due.time() < own for due in dues)
        )
        return any(max(by_day.values()) > by_day[day] for by_day in earlier)

    def _outcome(self, day: date, cycles: Sequence[CycleLine]) -> DayOutcome:
        found = set(map(self._cycle_outcome, cycles))
        found.update(outcome for outcome in DayOutcome if (day, outcome) in self._by_doubts)
        if day < self.recorded_from or day in self._cut_by_purges:
            found.add(DayOutcome.NOT_RECORDED)
        if day in self._still_due:
            found.add(DayOutcome.OPEN)
        return next((outcome for outcome in DayOutcome if outcome in found), DayOutcome.NOT_DUE)

    def _cycle_outcome(self, line: CycleLine) -> DayOutcome:
        if line.outcome not in (CycleOutcome.INCOMPLETE, CycleOutcome.MISSED):
            return DayOutcome(line.outcome)
        batch = self._ledger.batches[line.batch.id]
        wrong = batch.tally(batch.number_of(line.cycle)).keys() & {*CAUSES, LoadState.THIN}
        is_a_guess = not line.cycle.attempts and line.cycle.start.date() in batch.timetable.doubts.days
        return DayOutcome.UNKNOWN if is_a_guess or wrong == {LoadState.UNKNOWN} else DayOutcome.INCOMPLETE

    @cached_property
    def _by_doubts(self) -> set[tuple[date, DayOutcome]]:
        """What each day may have held besides its cycles, where due times are guesses."""
        found = set()
        for batch in self._ledger.batches.values():
            doubts, numbers = batch.timetable.doubts, range(len(batch.cycles))
            for day in doubts.days:
                at = bisect_right(batch.cycles, day, key=lambda cycle: cycle.start.date())
                if any(map(batch.outcome, numbers[max(at - 1, 0) : at + 1])):  # It has not retired.
                    found.add((day, DayOutcome.UNKNOWN))
            for cycle, run in doubts.events:
                outcome = batch.outcome(batch.number_of(cycle))
                if run.start and outcome and outcome != CycleOutcome.OPEN:
                    found.add(
                        (run.start.date(), DayOutcome.COMPLETE if outcome.is_whole else DayOutcome.INCOMPLETE)
                    )
        return found

    @cached_property
    def _still_due(self) -> set[date]:
        starts = (batch.timetable.next_start for batch in self._ledger.batches.values())
        return {start.date() for start in starts if start}

    @cached_property
    def _cut_by_purges(self) -> set[date]:
        """The days from which rows were deleted."""
        batches = self._ledger.batches.values()
        found = {batch.cycles[number].start.date() for batch in batches for number in batch.record.purged}
        youngest = max((batch.cycles[0].start.date() for batch in batches if batch.cycles), default=date.min)
        for since, until in self._ledger.purged:
            found.update(map(date.fromordinal, range(since.toordinal() + 1, until.toordinal())))
            if until - since > _SHORTEST_PURGE:
                # A batch that lost all its older rows has no cycles there to show it.
                found.update(day for day in (since.date(), until.date()) if day < youngest)
                found.update([until.date()] if self._begins_midway(until) else [])
        return found
