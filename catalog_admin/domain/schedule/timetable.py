"""One batch's starts against its schedule: its cycles, the starts that it missed, and when the next is."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import count as count_from
from itertools import dropwhile, pairwise, takewhile
from operator import attrgetter

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between, is_within
from catalog_admin.domain.schedule.agents_eras import AgentPlan, with_agents
from catalog_admin.domain.schedule.chains import Following, shared_cycles
from catalog_admin.domain.schedule.cycles import Cycle, Matcher, broke_off, is_restart, with_restarts_joined
from catalog_admin.domain.schedule.dues import (
    END_OF_TIME,
    Attempt,
    DueFrom,
    Period,
    guessed_dues,
    owed_periods,
    scheduled_dues,
    unscheduled_dues,
)
from catalog_admin.domain.schedule.eras import BatchStart, inferred_eras, with_era_from, with_stated
from catalog_admin.domain.schedule.hasty import without_hasty_era
from catalog_admin.domain.schedule.pattern import DAY, Schedule, Shifts, from_minutes, to_minutes
from catalog_admin.domain.schedule.stated import EVENTS, StatedBatch
from catalog_admin.domain.schedule.summer_time import HOUR, SummerTime
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError

SCHEDULE_DAYS = 800  # of top-level runs, from which a schedule is inferred
RETIRED_DAYS = 90.0
_ENOUGH_STARTS = 8
_MOST_MISSED = 100
_STOPPED_AFTER_MISSES, _STOPPED_AFTER_DAYS = 3, 14
_START = attrgetter("start")
_MINUTE = timedelta(minutes=1)


def attempts_of(
    runs: Sequence[Execution], now: datetime, start_of: Callable[[Execution], datetime | None] = _START
) -> list[Attempt]:
    """Return the top-level runs that have a sound start, in order of time."""
    found = (
        Attempt(to_minutes(start), run, before is not None and _follows_trouble(run, before))
        for before, run in pairwise([None, *runs])
        if run and (start := start_of(run)) and start - now <= timedelta(days=1)
    )
    return sorted(found, key=attrgetter("minutes"))


def _follows_trouble(run: Execution, before: Execution) -> bool:
    """Whether the run before broke off, or was still under way and so had this one refused."""
    is_refused = run.status == Status.ABORTED and bool(run.start and before.end and run.start < before.end)
    return broke_off(before) or is_refused


class Timetable:
    """One batch's attempts, matched to its stated schedule, its leader in a chain, its job or its past."""

    def __init__(
        self,
        attempts: Sequence[Attempt],
        now: datetime,
        restart_window_hours: float,
        stated: StatedBatch | None = None,
        *,
        name: str = "",
        is_utc: bool = False,
        accepted: Sequence[datetime] = (),
        retired_days: float = RETIRED_DAYS,
        find_leader: Callable[[], "tuple[Timetable, Following] | None"] = lambda: None,
        agent_plan: AgentPlan | None = None,
    ) -> None:
        """`accepted` holds the times at which the user said that missed starts were as expected."""
        self.attempts, self.stated, self.name = attempts, stated or StatedBatch(), name
        self.runs = sorted((attempt.run for attempt in attempts), key=attrgetter("id"))
        self.is_replaced = False  # by a batch that has taken its place
        self._now, self._window = now, timedelta(hours=min(restart_window_hours, 24 * SCHEDULE_DAYS))
        self._accepted, self._retired_days, self._find_leader = accepted, retired_days, find_leader
        sound = [BatchStart(_time_of(a), a.run.id, a.after_failure) for a in attempts]
        self._last_start = sound[-1].time if sound else None
        self._starts = [start for start in sound if is_within(start.time, now, SCHEDULE_DAYS)]
        self._summer_time = SummerTime([to_minutes(start.time) for start in self._starts], now, is_utc)
        shifts = self._summer_time.shifts
        shifts = shifts.less(shifts.at(to_minutes(now)))  # so that the words give today's times
        self.eras = self._inferred = without_hasty_era(inferred_eras(self._starts, shifts), self._starts)
        try:
            schedule, self._is_damaged = self.stated.schedule(), False
        except AdminError:  # The stored file was edited by hand.
            schedule, self._is_damaged = None, True
        self.agent_plan, self.is_stated, self._has_agents_eras = agent_plan, schedule is not None, False
        self._until = END_OF_TIME  # of its schedule
        if schedule:
            first, self._until = self.stated.span
            if self.stated.first_date:
                self.eras = with_era_from(
                    self._inferred, schedule.shifted(shifts), self._starts, first, first
                )
            else:
                since = self._last_start or self.stated.scheduled_at or now
                self.eras = with_stated(self._inferred, schedule, self._starts, shifts, since)
        elif self.stated.on_event:
            self.eras, self.is_stated, self._until = [], True, -END_OF_TIME
        elif agent_plan and (eras := with_agents(self._inferred, agent_plan, self._starts, attempts)):
            self.eras, self._has_agents_eras = eras, True
            self._until = to_minutes(agent_plan.until) if agent_plan.until else END_OF_TIME

    @property
    def is_given(self) -> bool:
        """Whether its schedule is known from the user or from Agent, and so is no guess."""
        return self.is_stated or self._has_agents_eras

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
    def schedule(self) -> Schedule | None:
        """Return the current schedule, if there is one."""
        return self.eras[-1].schedule if self.eras else None

    @property
    def owed_schedule(self) -> Schedule | None:
        """Return the schedule whose starts are owed now. It is an older one if the current one is sparser."""
        now = to_minutes(self._now)
        return next((p.era.schedule for p in reversed(self._periods) if p.first <= now), self.schedule)

    @property
    def leader(self) -> "Timetable | None":
        """Return the timetable of the batch that this one follows in a chain."""
        return self._link[0] if self._link else None

    @property
    def has_due_times(self) -> bool:
        """Whether a start that does not come is known to be missed."""
        return (self.schedule is not None and to_minutes(self._now) < self._until) or self.leader is not None

    @property
    def words(self) -> str:
        """Return the schedule in words, labelled if the user or Agent gave it."""
        if self.is_retired:
            return "Retired (stated)"
        if self.is_stated:
            words = self.schedule.words if self.schedule else EVENTS.get(self.stated.on_event, "On an event")
            return f"{self.stated.dated_words(words)} (stated)"
        if self.leader:
            return f"After {self.leader.name}" + (" (Agent)" if self.is_agents else "")
        if self.is_agents and (plan := self.agent_plan):
            label = "Agent, on its own clock" if any(plan.schedule.shifts.ahead) else "Agent"
            first = None if plan.recurs else self.eras[-1].since.date()
            dates = StatedBatch(first_date=first, last_date=plan.until and (plan.until - _MINUTE).date())
            return f"{dates.dated_words(plan.schedule.words)} ({label})"
        if self._is_damaged:
            return f"{self.inferred_words} (the stated schedule is not valid)"
        return self.inferred_words

    @property
    def inferred_words(self) -> str:
        """Return what the history alone shows."""
        if not self._inferred:
            starts = count(len(self._starts), "start")
            if len(self._starts) < _ENOUGH_STARTS:
                return f"Too little history to tell a schedule ({starts})"
            return f"No pattern in its {starts}"
        era = self._inferred[-1]
        if self.stopped:
            return f"{era.schedule.words}, until {self._starts[-1].time.date()}"
        return era.schedule.words + (f", since {era.since.date()}" if len(self._inferred) > 1 else "")

    @property
    def missed_words(self) -> str:
        """Return how many starts were missed and since when, or nothing."""
        if not self.missed:
            return ""
        starts = count(len(self.missed), "start") + (" or more" if len(self.missed) == _MOST_MISSED else "")
        return f"{starts}, from {moment(self.missed[0])}"

    @property
    def retirement_words(self) -> str:
        """Return what became of the statement that it is retired, or nothing if there is none."""
        if self.stated.retired_at is None:
            return ""
        stated = f"Stated on {self.stated.retired_at.date()}"
        return stated if self.is_retired else f"{stated}, but it has started since and is checked again"

    @cached_property
    def past(self) -> Sequence[Cycle]:
        """The cycles that have begun, oldest first. A batch that is retired has none after its last start."""
        last = max((at for at, cycle in enumerate(self._all) if cycle.attempts), default=-1)
        if not (self.is_retired or self.is_replaced):
            due = bisect_right(self._all, self._now, key=_START) - 1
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
        """Return the due times that have passed since the last start."""
        return [cycle.start for cycle in self._passed if not cycle.is_skipped_hour][:_MOST_MISSED]

    @property
    def lost_to_clock_change(self) -> list[datetime]:
        """Return the times since the last start that are not `missed` only because clocks changed then."""
        return [cycle.start for cycle in self._passed if cycle.is_skipped_hour]

    @property
    def is_retired(self) -> bool:
        """Whether the user has stated that it is retired, and it has not started since."""
        since = self.stated.retired_at
        return since is not None and not (self._last_start and self._last_start > since)

    @property
    def retiring_time(self) -> datetime:
        """Return the `retired_at` that retires it now, also where its last start is ahead of the clock."""
        return max(self._now, self._last_start or self._now)

    @property
    def stopped(self) -> bool:
        """Whether an inferred schedule was given up so long ago that no further start is expected."""
        if self.is_given or len(self.missed) < _STOPPED_AFTER_MISSES:
            return False
        return self._now - self.missed[0] > timedelta(days=_STOPPED_AFTER_DAYS)

    @cached_property
    def _link(self) -> "tuple[Timetable, Following] | None":
        return self._find_leader()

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
    def _periods(self) -> Sequence[Period]:
        periods = owed_periods(
            self.eras, self.is_stated, list(map(to_minutes, self._accepted)), self._retired_days
        )
        stated_at = self.stated.scheduled_at
        if not (self.is_stated and stated_at and periods):
            return periods
        # The old schedule is owed until the user replaced it, or for as long as it went on starting.
        starts = (
            attempt.minutes + HOUR for attempt in self.attempts if attempt.minutes < periods[-1].first - HOUR
        )
        until = max(to_minutes(stated_at), self.stated.span[0], *starts)
        return [*(period._replace(until=until) for period in periods[:-1]), periods[-1]]

    def _own_cycles(self, attempts: Sequence[Attempt], now: float) -> list[Cycle]:
        starts, window = [attempt.minutes for attempt in attempts], self._window / timedelta(minutes=1)
        if self._until == -END_OF_TIME:
            return Matcher(attempts, unscheduled_dues(attempts, window), now, True).cycles(
                window, self._delay_of
            )
        # What a stated schedule has not yet started was due by no schedule.
        first = to_minutes(self.eras[0].since) + (0 if self.eras[0].starts else 0.001) if self.eras else None
        loose = attempts if first is None else attempts[: bisect_left(starts, first - 1e-6)]
        to_rerun = max(window, self.eras[0].schedule.interval * 2 / 3 if self.eras else 0)
        guessed = guessed_dues(loose, now if first is None else min(first, now), first is None, to_rerun)
        days_off = self.stated.days_off
        dues = [due for due in guessed if due.origin.is_a_start or not _is_off(due.minutes, days_off)]
        after = dues[-1].minutes if dues else -END_OF_TIME
        scheduled = scheduled_dues(self._periods, starts, min(now, self._until), days_off)
        dues += (due for due in scheduled if after < due.minutes < self._until)
        later = dropwhile(attrgetter("after_failure"), attempts[bisect_left(starts, self._until) :])
        dues += (due for due in unscheduled_dues(list(later), window) if due.minutes > after)
        by_hand = self.agent_plan.made_by_hand(attempts) if self.agent_plan and self._has_agents_eras else ()
        cycles = Matcher(attempts, dues, now, self.is_given, by_hand).cycles(window, self._delay_of)
        return list(with_restarts_joined(filter(self._is_owed, cycles), self._window))

    def _delay_of(self, due: float) -> float:
        """Return the hour by which a clock change since the last start may delay this one, or else 0."""
        last = self.attempts[-1].minutes if self.attempts else due
        is_near = last < due and abs(to_minutes(self._now) - due) < DAY
        return HOUR if is_near and self._summer_time.may_delay(last, due) else 0

    def _is_owed(self, cycle: Cycle) -> bool:
        """Note a start that summer time may have dropped. All but a frequent batch still lack that load."""
        if cycle.attempts or cycle.origin != DueFrom.SCHEDULE or self.schedule is None:
            return True
        cycle.is_skipped_hour = self._summer_time.may_drop(to_minutes(cycle.start), self.schedule.interval)
        return not (cycle.is_skipped_hour and cycle.is_frequent)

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
    def _passed(self) -> list[Cycle]:
        """The cycles since the last start that a schedule or a chain has missed."""
        past = reversed(self.past[: self._coming])
        since = list(takewhile(lambda cycle: not cycle.attempts, past))
        return [cycle for cycle in reversed(since) if cycle.origin in (DueFrom.SCHEDULE, DueFrom.LEADER)]

    @cached_property
    def _scheduled(self) -> dict[int, Schedule]:
        found: dict[int, Schedule] = {}
        for era in self.eras:
            shifts = era.schedule.shifts
            seasons = {ahead: era.schedule.shifted(Shifts((), (ahead,))) for ahead in set(shifts.ahead)}
            found |= {s.run_id: seasons[shifts.at(to_minutes(s.time))] for s in era.starts.values()}
        for cycle in self.past:  # A start near a due time can still be a rerun.
            for run in () if cycle.is_frequent or len(cycle.attempts) < 2 else cycle.attempts[1:]:
                found.pop(run.id, None)
        return found


def _time_of(attempt: Attempt) -> datetime:
    start = attempt.run.start
    return start if start and to_minutes(start) == attempt.minutes else from_minutes(attempt.minutes)


def _is_off(minutes: float, days_off: Collection[date]) -> bool:
    return from_minutes(minutes).date() in days_off
