"""The schedules that a batch has followed in turn.

A sparse schedule fits the days of a denser one too, with starts to spare, and a dense one fits those of a
sparser one, with times missed. So both are searched for a schedule of their own, lest a loss be learned as
normal, or one be invented.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import median

from catalog_admin.domain.schedule.day_guesses import FEWEST_STARTS
from catalog_admin.domain.schedule.fit import CHANGE_MARGIN, Fit, latest_fit
from catalog_admin.domain.schedule.guesses import Started, surprise
from catalog_admin.domain.schedule.pattern import DAY, WEEK

_MOST_ERAS = 12
_MOST_STRETCHES = 3  # to search in one era, the fullest first
_SHORTEST_STRETCH = 6 * DAY  # Spare starts must have come in two weeks.
_SHORTEST_KEPT = 12 * DAY  # from a denser schedule's first start to the first that it missed
_FEWEST_KEPT = 10  # starts, of a schedule that the latest ones do not bear out
_LEAST_SURPRISE = 12
_STEPS_IN_A_SPREAD = 4
_BY_CHANCE = 0.125  # missed or spare starts for each that was kept. A day in seven is more.
_LEAST_KEPT = 0.7  # of the times that only the denser schedule has


def successive_fits(starts: Sequence[Started]) -> list[tuple[int, Fit]]:
    """Return each schedule that the batch has followed, oldest first, with the index of its first start."""
    found: list[tuple[int, Fit]] = []
    fit = latest_fit(starts) or _thinning(starts)
    while fit and len(found) < _MOST_ERAS:
        earlier, end = _sparser_past(fit, starts) or (None, len(starts) - len(fit.starts))
        if earlier:
            fit = Fit(fit.schedule, starts[end:])
        if split := _denser_past(fit, starts):
            denser, end = split
            fit, earlier = Fit(fit.schedule, starts[end:]), _with_its_past(denser, starts[:end])
        found.append((end, fit))
        starts = starts[:end]
        fit = earlier or latest_fit(starts)
    return found[::-1]


def _thinning(starts: Sequence[Started]) -> Fit | None:
    """Return the schedule that was kept until the last few starts, which are too few to show another."""
    gaps = [b.minutes - a.minutes for a, b in pairwise(starts)]
    usual = median(gaps) if gaps else 0
    thin = len(list(takewhile(lambda gap: gap > 1.5 * usual, reversed(gaps))))
    fit = latest_fit(starts[:-thin]) if thin else None
    if fit is None:
        return None
    first = len(starts) - thin - len(fit.starts)
    earlier = latest_fit(starts[:first])  # It may have been kept at another time of day until lately.
    kept = [earlier, fit] if earlier and earlier.schedule.rate == fit.schedule.rate else [fit]
    is_long = starts[-thin].minutes - kept[0].starts[0].minutes >= _SHORTEST_KEPT
    is_habit = is_long and sum(len(each.hits) for each in kept) >= _FEWEST_KEPT
    return Fit(fit.schedule, starts[first:]) if is_habit else None


def _sparser_past(fit: Fit, starts: Sequence[Started]) -> tuple[Fit, int] | None:
    """Return the sparser schedule that the fit's first starts kept, and the index of the start after them."""
    slots = sorted(fit.hits)
    lacking = [slot - slots[0] - (1 + _BY_CHANCE) * hits for hits, slot in enumerate(slots)]
    if (most := max(lacking)) < 1:
        return None
    end = len(starts) - len(fit.starts) + fit.hits[slots[lacking.index(most)]][0]
    earlier = latest_fit(starts[: end + 1])
    if earlier is None or earlier.schedule == fit.schedule or len(starts) - end <= FEWEST_STARTS:
        return None
    shared = earlier.starts[-(end + 1 - len(starts) + len(fit.starts)) :]
    sparse, dense = (Fit(f.schedule, shared, fit.punctual_minutes).scores[-1] for f in (earlier, fit))
    if sparse - dense <= CHANGE_MARGIN + max(earlier.schedule.complexity - fit.schedule.complexity, 0):
        return None
    return Fit(earlier.schedule, earlier.starts[:-1]), end


def _with_its_past(denser: Fit, starts: Sequence[Started]) -> Fit:
    """Return the fit of a schedule that was found among the latest starts, from as early as it was kept."""
    whole = latest_fit(starts)
    if whole and len(whole.starts) >= len(denser.starts):
        rival = Fit(whole.schedule, denser.starts, denser.punctual_minutes)
        if rival.scores[-1] >= denser.scores[-1]:
            return whole
    return denser


def _denser_past(fit: Fit, starts: Sequence[Started]) -> tuple[Fit, int] | None:
    """Return the latest denser schedule among the fit's starts, and the index of the start after its last."""
    if not (spare := _spare(fit)):
        return None
    last_hit = fit.starts[max(index for index, _ in fit.hits.values())].minutes
    stretches = [found for found in _stretches(fit, spare) if found[-1] < last_hit]
    for stretch in sorted(sorted(stretches, key=len)[-_MOST_STRETCHES:], reverse=True):
        first = bisect_left(starts, (stretch[0] - 3 * WEEK,))
        sample = starts[first : bisect_left(starts, (stretch[-1],)) + 1]
        rate = (len(spare) - len(stretch) + 1) / (fit.starts[-1].minutes - fit.starts[0].minutes)
        fits = successive_fits(sample)
        for at, (begins, denser) in reversed(list(enumerate(fits))):
            end = first + begins + len(denser.starts)
            moved = [each for _, each in fits[:at][-1:] if each.schedule.rate == denser.schedule.rate]
            if end > len(starts) - len(fit.starts) and _was_kept(denser, fit, rate, moved):
                return denser, end
    return None


def _spare(fit: Fit) -> list[float]:
    """Return the starts that are no rerun, and neither kept a scheduled time nor were just late for one."""
    if len(fit.hits) == len(fit.starts):
        return []
    schedule, kept = fit.schedule, {index for index, _ in fit.hits.values()}
    found = []
    for index, (minutes, after_failure) in enumerate(fit.starts):
        if index not in kept and not after_failure:
            nearest = schedule.slot(minutes + schedule.interval / 2)
            if nearest in fit.hits or minutes - schedule.minutes_of(nearest) > schedule.interval / 2:
                found.append(minutes)
    return found


def _stretches(fit: Fit, spare: Sequence[float]) -> Iterator[list[float]]:
    """Yield each long series of spare starts that recur at their times of day, and are not just a few."""
    schedule = fit.schedule
    longest_wait = max(WEEK, 1 / schedule.rate) + DAY
    width, starts = max(fit.spread, 2), [start.minutes for start in fit.starts]
    # Where the time of day has moved, a start still comes at that of the day before.
    daily = (b for a, b in pairwise(starts) if abs(b - a - DAY) <= min(width, schedule.reach))
    left = sorted({*_recurring(spare, width, longest_wait), *set(spare).intersection(daily)})
    slots = [schedule.slot(minutes) for minutes in left]
    first = 0
    while first < len(left):
        last, most = first, 0.0
        for at in range(first + 1, len(left)):
            excess = at - first - _BY_CHANCE * (slots[at] - slots[first])
            if (
                excess < 0
                or left[at] - left[at - 1] > longest_wait
                or left[at] - left[last] > 2 * longest_wait
            ):
                break
            if excess > most:
                last, most = at, excess
        if left[last] - left[first] >= _SHORTEST_STRETCH:
            yield left[first : last + 1]
        first = last + 1


def _recurring(starts: Sequence[float], width: float, longest_wait: float) -> list[float]:
    """Return the starts that have another at about their time of day, on a day not far off."""
    latest: dict[int, float] = {}  # by the part of the day
    found = set()
    for minutes in starts:
        for phase in minutes - width, minutes, minutes + width:
            before = latest.get(int(phase % DAY // width))
            if before is not None and DAY / 2 < minutes - before <= longest_wait:
                found |= {before, minutes}
        latest[int(minutes % DAY // width)] = minutes
    return sorted(found)


def _was_kept(denser: Fit, sparser: Fit, rate: float, moved: Sequence[Fit]) -> bool:
    """Whether the times that only `denser` has were kept, for too long and too closely to be chance.

    `moved` holds the schedule before it, if that had as many starts at other times.
    """
    schedule, other = denser.schedule, sparser.schedule

    def is_added(slot: int) -> bool:
        return not other.has_time_near(schedule.minutes_of(slot), schedule.reach)

    first, last = min(denser.hits), max(denser.hits)
    added = [slot for slot in range(first, last + 1) if is_added(slot)]
    kept = [slot for slot in added if slot in denser.hits]
    if len(kept) < max(2, _LEAST_KEPT * len(added)):
        return False
    given_up = next(filter(is_added, range(last + 1, last + 2 + last - first)), last + 1)
    # A time that was moved once widens the spread, but not the steps from one start to the next.
    steps = [abs(b - a) for (_, a), (_, b) in pairwise(denser.hits.values())]
    width = min(denser.spread, _STEPS_IN_A_SPREAD * median(steps))
    earlier = sum(each.starts[-1].minutes - each.starts[0].minutes for each in moved)
    return (
        earlier + schedule.minutes_of(given_up) - schedule.minutes_of(first) >= _SHORTEST_KEPT
        and earlier + schedule.minutes_of(kept[-1]) - schedule.minutes_of(kept[0]) >= _SHORTEST_STRETCH
        and surprise(len(kept) + 1, len(added) + 1, width, rate) >= _LEAST_SURPRISE
    )
