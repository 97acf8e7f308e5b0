"""One batch's starts against its schedule: its cycles, the starts that it missed, and when the next is."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count as count_from
from itertools import takewhile
from operator import attrgetter

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.schedule.chains import Following, shared_cycles
from catalog_admin.domain.schedule.cycles import Cycle, is_restart, with_restarts_joined
from catalog_admin.domain.schedule.dates import Doubts
from catalog_admin.domain.schedule.dues import END_OF_TIME, DueFrom
from catalog_admin.domain.schedule.own_schedule import OwnSchedule
from catalog_admin.domain.schedule.pattern import Schedule, Shifts, from_minutes, to_minutes
from catalog_admin.domain.schedule.periods import scheduled_dues
from catalog_admin.domain.schedule.words import MOST_MISSED, schedule_words

_STOPPED_AFTER_MISSES, _STOPPED_AFTER_DAYS = 3, 14
_START = attrgetter("start")


class Timetable(OwnSchedule):
    """One batch's attempts, matched to its own schedule or to its leader in a chain."""

    name = ""
    is_replaced = False  # by a batch that has taken its place
    find_leader: Callable[[], "tuple[Timetable, Following] | None"] | None = None

    @property
    def words(self) -> str:
        return schedule_words(self)

    @property
    def is_agents(self) -> bool:
        """Whether its schedule, or its place in a chain, is the one that Agent gives."""
        return not self.is_stated and (self._link[1].is_agents if self._link else self._has_agents_eras)

    @property
    def origin(self) -> str:
        if self.is_stated or self.is_agents:
            return "stated" if self.is_stated else "agent"
        return "inferred" if self.schedule else "unknown"

    @property
    def leader(self) -> "Timetable | None":
        """Return the timetable of the batch that this one follows in a chain."""
        return self._link[0] if self._link else None

    @property
    def has_due_times(self) -> bool:
        """Whether a start that does not come is known to be missed."""
        return (self.schedule is not None and to_minutes(self._now) < self._until) or self.leader is not None

    @cached_property
    def past(self) -> Sequence[Cycle]:
        """The cycles that have begun, oldest first. A batch that is retired has none after its last start."""
        last = max((at for at, cycle in enumerate(self._all) if cycle.attempts), default=-1)
        if not (self.is_retired or self.is_replaced):
            due = bisect_right(self._all, self._now, key=attrgetter("begins")) - 1
            is_a_guess = due >= self._coming and self._all[due].origin == DueFrom.USUAL_GAP
            last = max(last, due - is_a_guess)
        return self._all[: last + 1]

    def cycles(self, first: datetime, last: datetime) -> Sequence[Cycle]:
        """Return the `past` cycles that were due from one time to another."""
        return self.past[
            bisect_left(self.past, first, key=_START) : bisect_right(self.past, last, key=_START)
        ]

    @property
    def last_tried(self) -> Cycle | None:
        """Return the last cycle that has an attempt."""
        return next((cycle for cycle in reversed(self.past) if cycle.attempts), None)

    def cycle_of(self, attempt: Execution) -> Cycle | None:
        return self._by_attempt.get(attempt.id)

    def cycle_at(self, time: datetime) -> Cycle | None:
        """Return the cycle that a start by hand at this time counts for, if that has begun."""
        at = bisect_right(self.past, time, key=attrgetter("begins")) - 1
        return self.past[at] if at >= 0 and time < self.past[at].end else None

    @property
    def next_cycle(self) -> Cycle | None:
        """Return the cycle that the next start will serve. In a frequent batch, that can be the last one."""
        if self._coming == len(self._all):
            return None
        before, coming = self._all[self._coming - 1], self._all[self._coming]
        return before if self._coming and is_restart(before, coming, self._window) else coming

    def is_scheduled(self, run: Execution) -> bool:
        return run.id in self._scheduled

    def schedule_of(self, run: Execution) -> Schedule | None:
        """Return the schedule that started the run, if one did, with the times of that season."""
        return self._scheduled.get(run.id)

    def is_rerun(self, run: Execution) -> bool:
        return self.rerun_wait(run) is not None

    def rerun_wait(self, run: Execution) -> float | None:
        """Return the hours since the failure if someone started the run to finish its cycle, or else None."""
        cycle = self.cycle_of(run)
        if cycle is None or run.id == cycle.attempts[0].id or self.is_scheduled(run):
            return None
        failed = max((each for each in cycle.attempts if each.id < run.id), key=attrgetter("id"), default=run)
        wait = hours_between(failed.end, run.start)
        return wait if failed.status == Status.FAILED and wait is not None and wait >= 0 else None

    def starts_after(self, time: datetime) -> Iterator[datetime]:
        """Yield the starts still to come that are expected after `time`. Take only as many as you need."""
        coming, schedule = self._all[self._coming :], self.schedule
        if not coming or self.stopped or self.is_retired or self.is_replaced:
            return
        if self.leader and not self.is_stated:
            lag = coming[-1].expected - coming[-1].start
            yield from (cycle.expected for cycle in coming if cycle.expected > time)
            if coming[-1].start > self._now:
                after = max(coming[-1].start, time - min(lag, time - datetime.min)) + self._window / 3
                yield from (start + lag for start in self._head.starts_after(after))
        elif schedule:
            moved = coming[0].expected - coming[0].start
            since = max(to_minutes(time) - moved / timedelta(minutes=1), to_minutes(coming[0].start) - 0.001)
            first = schedule.minutes_of(self.eras[-1].first_slot)
            if since < min(first - 1, self.eras[-1].set_at):  # Until its first day, the one before holds.
                dues = scheduled_dues(
                    self._periods, [max(since, to_minutes(self._now))], first, self.stated.days_off
                )
                yield from (from_minutes(due.minutes) + moved for due in dues if since < due.minutes < first)
                since = first - 0.001
            for slot in count_from(schedule.slot(since) + 1):
                if schedule.minutes_of(slot) >= min(self._until, END_OF_TIME):
                    return
                if (start := schedule.time_of(slot)).date() not in self.stated.days_off:
                    yield start + moved

    @property
    def next_start(self) -> datetime | None:
        """Return when the next start is expected, if one is.

        A start that is due, and no later than some have been before, is expected now.
        """
        coming = next(self.starts_after(datetime.min), None)
        return coming and max(coming, self._now)

    @property
    def likely_start(self) -> datetime | None:
        """Return `next_start`, or for a steady batch with no schedule the end of its usual gap."""
        guesses = (c.expected for c in self._all[self._coming :] if c.origin == DueFrom.USUAL_GAP)
        guess = None if self.is_retired or self.is_replaced else next(guesses, None)
        return self.next_start or (guess and max(guess, self._now))

    @cached_property
    def missed(self) -> list[datetime]:
        """The due times that a schedule or a chain has missed since the last start."""
        since = list(takewhile(lambda cycle: not cycle.attempts, reversed(self.past[: self._coming])))
        return [c.start for c in reversed(since) if c.origin in (DueFrom.SCHEDULE, DueFrom.LEADER)][
            :MOST_MISSED
        ]

    @property
    def lost_to_clock_change(self) -> list[datetime]:
        """Return the due times that summer time has skipped, for as long as the start may only be late."""
        skipped = (cycle.start for cycle in self.past[self._coming :] if cycle.is_skipped_hour)
        return [due for due in skipped if self._now - due >= timedelta(hours=1)]

    @cached_property
    def doubts(self) -> Doubts:
        head = self._head
        return Doubts(self.past, self._now, self._summer_time.untried) if head is self else head.doubts

    @property
    def stopped(self) -> bool:
        """Whether an inferred schedule was given up so long ago that no further start is expected."""
        if self.is_given or len(self.missed) < _STOPPED_AFTER_MISSES:
            return False
        return self._now - self.missed[0] > timedelta(days=_STOPPED_AFTER_DAYS)

    @cached_property
    def _link(self) -> "tuple[Timetable, Following] | None":
        return self.find_leader() if self.find_leader else None

    @property
    def _head(self) -> "Timetable":
        """The first batch of its chain."""
        return self.leader._head if self.leader and not self.is_stated else self

    @cached_property
    def _all(self) -> Sequence[Cycle]:
        """The past cycles, and the next one or two if it is known when they are due."""
        if self._link is None or self.is_stated:
            return self._own_cycles(self.attempts, to_minutes(self._now))
        leader, since = self._link[0], self._link[1].since
        days_off = self.stated.days_off
        shared = list(with_restarts_joined(shared_cycles(leader._all, self.attempts, since), self._window))
        begins = to_minutes(shared[0].begins)
        earlier = self._own_cycles([attempt for attempt in self.attempts if attempt.minutes < begins], begins)
        return [
            *(cycle for cycle in earlier if cycle.attempts or cycle.end <= shared[0].start),
            *(cycle for cycle in shared if cycle.attempts or cycle.start.date() not in days_off),
        ]

    @cached_property
    def _by_attempt(self) -> dict[int, Cycle]:
        return {run.id: cycle for cycle in self.past for run in cycle.attempts}

    @cached_property
    def _coming(self) -> int:
        """The place of the first cycle that has no attempt, and may still get one in time."""
        at = len(self._all)
        while at and not self._all[at - 1].attempts and self._all[at - 1].late_at >= self._now:
            at -= 1
        return at

    @cached_property
    def _scheduled(self) -> dict[int, Schedule]:
        found: dict[int, Schedule] = {}
        for era in self.eras:
            shifts = era.schedule.shifts
            seasons = {ahead: era.schedule.shifted(Shifts((), (ahead,))) for ahead in set(shifts.ahead)}
            found |= {s.run.id: seasons[shifts.at(s.minutes)] for s in era.starts.values()}
        for cycle in self.past:  # A start near a due time can still be a rerun.
            for run in () if cycle.is_frequent or len(cycle.attempts) < 2 else cycle.attempts[1:]:
                found.pop(run.id, None)
        return found
