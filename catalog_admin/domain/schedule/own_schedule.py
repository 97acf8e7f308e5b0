"""Which schedule holds for a batch and when: the stated one, its job's, or what its past shows."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import dropwhile
from operator import attrgetter

from catalog_admin.domain.schedule.agents_eras import AgentPlan, with_agents
from catalog_admin.domain.schedule.cycles import Cycle, Matcher, with_restarts_joined
from catalog_admin.domain.schedule.dates import move_to_their_days
from catalog_admin.domain.schedule.dues import (
    END_OF_TIME,
    MINUTES_OF,
    Attempt,
    Due,
    DueFrom,
    guessed_dues,
    likely_reruns,
    unscheduled_dues,
)
from catalog_admin.domain.schedule.eras import Era, inferred_eras, with_era_from, with_stated
from catalog_admin.domain.schedule.hasty import without_hasty_era
from catalog_admin.domain.schedule.pattern import DAY, Schedule, from_minutes, to_minutes
from catalog_admin.domain.schedule.periods import Period, owed_periods, scheduled_dues
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.summer_time import HOUR, SummerTime
from catalog_admin.errors import AdminError

SCHEDULE_DAYS = 800  # of top-level runs, from which a schedule is inferred
RETIRED_DAYS = 90.0
_PUT_OFF = timedelta(hours=2)  # Some schedulers make up for a start in an hour that summer time skips.


class OwnSchedule:
    """A batch's eras, and the cycles that they give it if it follows no other batch."""

    def __init__(
        self,
        attempts: Sequence[Attempt],
        now: datetime,
        restart_window_hours: float,
        stated: StatedBatch | None = None,
        *,
        is_utc: bool = False,
        accepted: Sequence[datetime] = (),
        retired_days: float = RETIRED_DAYS,
        agent_plan: AgentPlan | None = None,
        inherited: Era | None = None,
    ) -> None:
        """`accepted` holds the times at which the user said that missed starts were as expected.

        `inherited` is the era that its packages bring along, for as long as its own starts show none.
        """
        self.attempts, self.stated, self.agent_plan = attempts, stated or StatedBatch(), agent_plan
        self.runs = sorted((attempt.run for attempt in attempts), key=attrgetter("id"))
        self._now, self._window = now, timedelta(hours=min(restart_window_hours, 24 * SCHEDULE_DAYS))
        self._accepted, self._retired_days = accepted, retired_days
        self._last_start = attempts[-1].time if attempts else None
        self.starts = starts = attempts[
            bisect_left(attempts, to_minutes(now) - SCHEDULE_DAYS * DAY, key=MINUTES_OF) :
        ]
        self._summer_time = SummerTime(
            [start.minutes for start in starts], now, is_utc, likely_reruns(starts)
        )
        shifts = self._summer_time.shifts
        shifts = shifts.less(shifts.at(to_minutes(now)))  # so that the words give today's times
        self.eras = self.inferred = without_hasty_era(inferred_eras(starts, shifts), starts)
        if inherited and not self.inferred:
            self.eras = [inherited]
        try:
            schedule, self.is_damaged = self.stated.schedule(), False
        except AdminError:  # The stored file was edited by hand.
            schedule, self.is_damaged = None, True
        self.is_stated, self._has_agents_eras = schedule is not None, False
        self._until = END_OF_TIME  # of its schedule
        if schedule:
            first, self._until = self.stated.span
            if self.stated.first_date:
                self.eras = with_era_from(self.inferred, schedule.shifted(shifts), starts, first, first)
            else:
                since = self._last_start or self.stated.scheduled_at or now
                self.eras = with_stated(self.inferred, schedule, starts, shifts, since)
        elif self.stated.on_event:
            self.eras, self.is_stated, self._until = [], True, -END_OF_TIME
        elif agent_plan and (eras := with_agents(self.inferred, agent_plan, starts)):
            self.eras, self._has_agents_eras = eras, True
            self._until = to_minutes(agent_plan.until) if agent_plan.until else END_OF_TIME

    @property
    def is_given(self) -> bool:
        """Whether its schedule is known from the user or from Agent, and so is no guess."""
        return self.is_stated or self._has_agents_eras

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
    def is_retired(self) -> bool:
        """Whether the user has stated that it is retired, and it has not started since."""
        since = self.stated.retired_at
        return since is not None and not (self._last_start and self._last_start > since)

    @property
    def retiring_time(self) -> datetime:
        """Return the `retired_at` that retires it now, also where its last start is ahead of the clock."""
        return max(self._now, self._last_start or self._now)

    def may_have_advanced(self, midnight: datetime) -> bool:
        """Whether summer time may have moved its starts an hour earlier, on the day that begins then."""
        return self._summer_time.may_advance(to_minutes(midnight), to_minutes(midnight) + DAY)

    @cached_property
    def _periods(self) -> Sequence[Period]:
        starts, accepted = list(map(MINUTES_OF, self.attempts)), list(map(to_minutes, self._accepted))
        periods = owed_periods(self.eras, starts, self.is_stated, accepted, self._retired_days)
        stated_at = self.stated.scheduled_at
        if not (self.is_stated and stated_at and periods):
            return periods
        # The old schedule is owed until the user replaced it, or for as long as it went on starting.
        earlier = (start + HOUR for start in starts if start < periods[-1].first - HOUR)
        until = max(to_minutes(stated_at), self.stated.span[0], *earlier)
        return [*(period._replace(until=until) for period in periods[:-1]), periods[-1]]

    def _own_cycles(self, attempts: Sequence[Attempt], now: float) -> list[Cycle]:
        window = self._window / timedelta(minutes=1)
        by_hand = self.agent_plan.made_by_hand(attempts) if self.agent_plan and self._has_agents_eras else ()
        matcher = Matcher(attempts, self._dues(attempts, now, window), now, self.is_given, by_hand)
        cycles = matcher.cycles(window, self._delay_of)
        cycles = list(with_restarts_joined(filter(self._is_owed, cycles), self._window))
        if not self.is_given:
            move_to_their_days(cycles, self._now)
        return cycles

    def _dues(self, attempts: Sequence[Attempt], now: float, window: float) -> list[Due]:
        """Return the due times before its first schedule, by its schedules, and after the last has ended."""
        if self._until == -END_OF_TIME:
            return unscheduled_dues(attempts, window)
        starts, days_off = [attempt.minutes for attempt in attempts], self.stated.days_off
        if self.eras:  # What a stated schedule has not yet started was due by no schedule.
            era = self.eras[0]
            first = to_minutes(era.since) + (0 if era.starts else 0.001)
            loose = attempts[: bisect_left(starts, first - 1e-6)]
            guessed = guessed_dues(loose, min(first, now), window, era.schedule.interval)
        else:
            guessed = guessed_dues(attempts, now, window)
        dues = [d for d in guessed if d.origin.is_a_start or from_minutes(d.minutes).date() not in days_off]
        after = dues[-1].minutes if dues else -END_OF_TIME
        scheduled = scheduled_dues(self._periods, starts, min(now, self._until), days_off)
        dues += (due for due in scheduled if after < due.minutes < self._until)
        later = dropwhile(attrgetter("after_failure"), attempts[bisect_left(starts, self._until) :])
        return dues + [due for due in unscheduled_dues(list(later), window) if due.minutes > after]

    def _delay_of(self, due: float) -> float:
        """Return the hour by which a clock change since the last start may delay this one, or else 0."""
        last = self.attempts[-1].minutes if self.attempts else due
        is_near = last < due and abs(to_minutes(self._now) - due) < DAY
        return HOUR if is_near and self._summer_time.may_delay(last, due) else 0

    def _is_owed(self, cycle: Cycle) -> bool:
        """Note a start that summer time may have dropped. All but a frequent batch still lack that load."""
        if cycle.attempts or cycle.origin != DueFrom.SCHEDULE or self.schedule is None:
            return True
        if self._summer_time.may_drop(to_minutes(cycle.start), self.schedule.interval):
            cycle.is_skipped_hour, cycle.late_at = True, max(cycle.late_at, cycle.start + _PUT_OFF)
        return not (cycle.is_skipped_hour and cycle.is_frequent)
