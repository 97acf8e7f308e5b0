"""When Agent's schedule takes the place of the inferred one. It never owes less than the history shows."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf

from catalog_admin.domain.schedule.dues import MINUTES_OF, Attempt
from catalog_admin.domain.schedule.eras import Era, with_era_from
from catalog_admin.domain.schedule.pattern import DAY, Schedule, from_minutes, to_minutes
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS

_SLOTS_COMPARED, _STARTS_COMPARED = 30, 20
_MOSTLY = 0.6
_STRAYS, _STRAYS_WITHOUT_ERA = 0.03, 0.25  # of the starts, which Agent need not explain
_SAME_RATE = 0.01
_LATELY = 14 * DAY
_PROMPTLY = 15  # minutes. Agent never starts a job early, but two clocks can differ.


@dataclass(frozen=True)
class AgentPlan:
    """When the jobs of a batch start it."""

    schedule: Schedule
    since: float  # their last change, before which they say nothing
    until: datetime | None
    recurs: bool  # now. If not, it starts only once, or only from a later date.
    is_exact: bool  # Agent's clock is known, and no other step comes first.
    by_hand: frozenset[int]  # the runs that Agent records a user as having started

    def made_by_hand(self, attempts: Sequence[Attempt]) -> frozenset[int]:
        """Return the runs that were not the scheduler's, since Agent says so or they came too early."""
        since = attempts[bisect_left(attempts, self.since, key=MINUTES_OF) :] if self.is_exact else ()
        lateness = self.schedule.lateness
        return self.by_hand.union(a.run.id for a in since if lateness(from_minutes(a.minutes)) < -_PROMPTLY)


def keeps(
    schedule: Schedule,
    attempts: Sequence[Attempt],
    since: float,
    until: float,
    is_taken: Callable[[Attempt], bool],
    fewest: int = 1,
) -> bool | None:
    """Return whether the attempts mostly kept the last times of a period, or None if there are too few."""
    first = schedule.slot(max(since, attempts[0].minutes - schedule.reach)) + 1
    slots = range(first, schedule.slot(until + min(schedule.reach, 1)) + 1)[-_SLOTS_COMPARED:]
    serving = (_serving(schedule, schedule.minutes_of(slot), attempts) for slot in slots)
    kept = sum(attempt is not None and not is_taken(attempt) for attempt in serving)
    if kept >= max(fewest, _MOSTLY * len(slots)):
        return True
    return False if len(slots) >= FEWEST_LOADS and kept < _MOSTLY * len(slots) else None


def _serving(schedule: Schedule, due: float, attempts: Sequence[Attempt]) -> Attempt | None:
    """Return the attempt that began for this time, or was still running and so made Agent pass over it."""
    at = bisect_left(attempts, due - min(schedule.reach, _PROMPTLY), key=MINUTES_OF)
    if at < len(attempts) and attempts[at].minutes <= due + schedule.reach:
        return attempts[at]
    return attempts[at - 1] if at and to_minutes(attempts[at - 1].run.end or datetime.min) > due else None


def with_agents(inferred: Sequence[Era], plan: AgentPlan, starts: Sequence[Attempt]) -> list[Era] | None:
    """Return the eras with Agent's schedule as the last, or None if the history shows more than it does."""
    since = _takes_over_at(inferred, plan) if inferred else _begins_at(plan, starts)
    if since is None or not starts:
        return None
    by_hand, set_at = plan.made_by_hand(starts), since if since == plan.since else -inf
    return with_era_from(
        inferred, plan.schedule, [s for s in starts if s.run.id not in by_hand], since, set_at
    )


def _takes_over_at(inferred: Sequence[Era], plan: AgentPlan) -> float | None:
    schedule, last, since = plan.schedule, inferred[-1], plan.since
    habit = sorted(last.starts.values(), key=MINUTES_OF)
    is_prompt = abs(schedule.lateness(habit[-1].time)) <= _PROMPTLY
    if not plan.recurs or not (plan.is_exact or is_prompt):
        return None
    for era, following in zip(inferred, [*inferred[1:], None], strict=True):
        if not _explains(schedule, [s for s in era.starts.values() if s.minutes >= plan.since]):
            if following is None:  # Something else starts it too, or instead.
                return None
            since = to_minutes(following.since) - schedule.reach
    ratio = schedule.rate / last.schedule.rate
    if not _explains(schedule, habit):  # The job was moved, or has lost starts.
        return since if ratio > 1 - _SAME_RATE else None
    if abs(ratio - 1) < _SAME_RATE and all(abs(schedule.lateness(s.time)) <= _PROMPTLY for s in habit[:1]):
        return min(since, to_minutes(last.since) - _PROMPTLY)  # The edit left the schedule as it was.
    return since


def _begins_at(plan: AgentPlan, starts: Sequence[Attempt]) -> float | None:
    """Return from when on it holds for a batch with no inferred schedule, whose silences it must not hide."""
    schedule = plan.schedule
    tries = [s for s in starts if not s.after_failure and s.run.id not in plan.by_hand][-_STARTS_COMPARED:]
    strays = _strays(schedule, tries)
    if not tries or (len(tries) >= FEWEST_LOADS and strays > max(_STRAYS_WITHOUT_ERA * len(tries), 1)):
        return None
    if strays and len(tries) < FEWEST_LOADS:
        return plan.since if plan.is_exact else None
    first = schedule.slot(max(plan.since - _LATELY, starts[0].minutes)) + 1
    earlier = map(schedule.minutes_of, range(first, schedule.slot(plan.since) + 1))
    is_unbroken = not plan.recurs or all(_serving(schedule, due, starts) for due in earlier)
    return plan.since if is_unbroken and (plan.recurs or len(tries) < FEWEST_LOADS) else None


def _explains(schedule: Schedule, starts: Sequence[Attempt]) -> bool:
    tries = [start for start in starts if not start.after_failure]
    return all(
        _strays(schedule, own) <= _STRAYS * len(own) for own in (tries, tries[-3 * _STARTS_COMPARED :])
    )


def _strays(schedule: Schedule, starts: Sequence[Attempt]) -> int:
    """Count the starts that have none of the schedule's times to themselves."""
    near = (s for s in starts if -_PROMPTLY <= schedule.lateness(s.time) <= schedule.reach)
    return len(starts) - len({schedule.slot(s.minutes + schedule.reach) for s in near})
