"""The periods in which a batch followed one schedule, inferred or stated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from math import inf
from statistics import median_low

from catalog_admin.domain.schedule.day_guesses import LEAST_KEPT
from catalog_admin.domain.schedule.dues import Attempt
from catalog_admin.domain.schedule.fit import Fit
from catalog_admin.domain.schedule.guesses import Started
from catalog_admin.domain.schedule.pattern import Schedule, Shifts, to_minutes
from catalog_admin.domain.schedule.succession import successive_fits

_SAME_TIME = 5  # minutes


@dataclass(frozen=True)
class Era:
    """A period in which a batch followed one schedule."""

    since: datetime
    schedule: Schedule
    first_slot: int
    starts: dict[int, Attempt]  # by slot: the start that kept it
    set_at: float = -inf  # in minutes, where it is known when the schedule was changed

    @property
    def last(self) -> Attempt:
        return self.starts[max(self.starts)]


def inferred_eras(starts: Sequence[Attempt], shifts: Shifts) -> list[Era]:
    """Return the schedules that the starts show, oldest first."""
    ordered, started = _on_schedulers_clock(starts, shifts)
    eras = [_era(fit, ordered[first:], shifts) for first, fit in successive_fits(started)]
    return [*eras[:1], *(_after_reruns(era, before) for before, era in pairwise(eras))]


def _after_reruns(era: Era, before: Era) -> Era:
    """Return an era without a first start that reran the old schedule's last, and only happens to fit."""
    first, last = era.starts[era.first_slot], before.last
    is_soon = first.minutes - last.minutes < min(e.schedule.interval for e in (era, before)) / 3
    if not (first.after_failure and is_soon and len(era.starts) > 1):
        return era
    kept = {slot: start for slot, start in era.starts.items() if start != first}
    return Era(kept[min(kept)].time, era.schedule, min(kept), kept)


def inherited_era(schedule: Schedule, owner: str, tries: Sequence[Attempt]) -> Era | None:
    """Return the era of another batch's schedule, moved to the time of these starts, if most keep it."""
    delay = round(median_low(schedule.lateness(start.time) for start in tries))
    moved = f", but {abs(delay)} min {'later' if delay > 0 else 'earlier'}" if abs(delay) > _SAME_TIME else ""
    schedule = replace(schedule, words=f"As in {owner}{moved}: {schedule.words}")
    shifts = schedule.shifts.less(-delay)
    ordered, started = _on_schedulers_clock(tries, shifts)
    fit = Fit(schedule.shifted(Shifts()), started)
    return _era(fit, ordered, shifts) if len(fit.kept) >= LEAST_KEPT * len(tries) else None


def with_stated(
    inferred: Sequence[Era], schedule: Schedule, starts: Sequence[Attempt], shifts: Shifts, since: datetime
) -> list[Era]:
    """Return the eras with a stated schedule as the last. Until a start keeps it, it applies from `since`.

    It takes the place of the latest inferred one if the two agree. If not, the schedule has changed, and the
    past is still read by the old one.
    """
    earlier = list(inferred)
    if earlier and _agrees(earlier[-1], _matched(schedule, _from(starts, earlier[-1].since), shifts)):
        replaced = earlier.pop()
        own = _from(starts, replaced.since) if earlier else starts
    else:
        last = earlier[-1].last.time if earlier else datetime.min
        own = [start for start in starts if start.time > last]
    if era := _matched(schedule, own, shifts):
        return [*earlier, era]
    schedule = schedule.shifted(shifts)
    return [*earlier, Era(since, schedule, schedule.slot(to_minutes(since)) + 1, {})]


def with_era_from(
    inferred: Sequence[Era], schedule: Schedule, starts: Sequence[Attempt], since: float, set_at: float
) -> list[Era]:
    """Return the eras with a known schedule from a given time, or from the first start if later."""
    since = max(since, starts[0].minutes - schedule.reach) if starts else since
    first_slot, own = schedule.slot_from(since), [s for s in starts if s.minutes >= since]
    ordered, started = _on_schedulers_clock(own, schedule.shifts)
    fit = Fit(schedule.shifted(Shifts()), started)
    kept = {slot: ordered[index] for slot, index in fit.kept.items() if slot >= first_slot}
    era = Era(
        min([schedule.time_of(first_slot), *(s.time for s in kept.values())]),
        schedule,
        first_slot,
        kept,
        set_at,
    )
    earlier = (
        replace(each, starts={slot: s for slot, s in each.starts.items() if s.minutes < since})
        for each in inferred
    )
    return [*(each for each in earlier if each.starts), era]


def _from(starts: Sequence[Attempt], time: datetime) -> list[Attempt]:
    return [start for start in starts if start.time >= time]


def _agrees(inferred: Era, stated: Era | None) -> bool:
    """Whether the stated schedule explains most of the era's starts, or they keep most of its times."""
    if stated is None:
        return False
    own = {start.run.id for start in inferred.starts.values()}
    schedule = stated.schedule
    slots = schedule.slot(inferred.last.minutes) - schedule.slot(to_minutes(inferred.since))
    shared = sum(start.run.id in own for start in stated.starts.values())
    return shared > 0 and shared >= LEAST_KEPT * min(len(own), slots)


def _matched(schedule: Schedule, starts: Sequence[Attempt], shifts: Shifts) -> Era | None:
    """Return the era of a stated schedule, or None if no start keeps it.

    Where summer time moves the starts, the stated times can be those of either season.
    """
    found = []
    for base in sorted(set(shifts.ahead), key=abs):
        ordered, started = _on_schedulers_clock(starts, shifts.less(base))
        fit = Fit(schedule, started)
        if fit.kept:
            closeness = sum(schedule.reach + 1 - abs(late) for _, late in fit.hits.values())
            found.append((closeness, _era(fit, ordered, shifts.less(base))))
    return max(found, key=lambda entry: entry[0])[1] if found else None


def _on_schedulers_clock(starts: Sequence[Attempt], shifts: Shifts) -> tuple[list[Attempt], list[Started]]:
    ordered = sorted(starts, key=lambda start: start.minutes - shifts.at(start.minutes))
    return ordered, [Started(s.minutes - shifts.at(s.minutes), s.after_failure) for s in ordered]


def _era(fit: Fit, starts: Sequence[Attempt], shifts: Shifts) -> Era:
    kept = {slot: starts[index] for slot, index in fit.kept.items()}
    return Era(kept[min(kept)].time, fit.schedule.shifted(shifts), min(kept), kept)
