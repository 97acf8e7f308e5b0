"""The rule that the days on which a batch started suggest."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.days import (
    ANY_DAY,
    EVERY_DAY,
    WEEKDAYS,
    CycleDays,
    DayOfMonth,
    Days,
    MonthDays,
    date_of,
    month_of,
    places_in_month,
)

FEWEST_STARTS = 3
LEAST_KEPT = 0.6  # the share of its times that a schedule must have kept
_PLAINLY_KEPT = 0.85  # With this share kept and explained, days of the week need no rival.
_LONGEST_PLAIN_CYCLE = 84  # days. Thirteen weeks is more likely a weekday of the quarter.
_MOST_PLACES = 2  # such as the first and the third Monday
_LEAST_MONTHLY = 0.7  # the share of the days that days of the month must explain
_FEWEST_UNUSUAL = 4  # There are so many ways to count a day of the month that three fit by chance.
_MOVED_WEEKENDS = ((0, 6), (4, 5))  # as UTC shows them far from Greenwich


class KeptDays(NamedTuple):
    days: Days
    kept: list[int]
    due: int

    @property
    def score(self) -> int:
        return 2 * len(self.kept) - self.due - self.days.is_unusual


def likeliest_days(started: Collection[int], span: range) -> KeptDays | None:
    """Return the rule that best explains these days of the span, or None. The simplest wins a tie."""
    if len(started) < FEWEST_STARTS:
        return None
    best = None
    for days in _rules(sorted(started), span):
        due = days.within(span)
        found = KeptDays(days, [day for day in due if day in started], len(due))
        is_regular = len(found.kept) >= max(FEWEST_STARTS, LEAST_KEPT * found.due)
        if is_regular and (best is None or found.score > best.score):
            best = found
            if days.length == 7 and len(found.kept) >= _PLAINLY_KEPT * max(found.due, len(started)):
                break
    return best


def _rules(started: Sequence[int], span: range) -> Iterator[Days]:
    yield _of_the_week(started, span)
    cycles = [*_every_few_days(started), *_every_few_weeks(started, span)]
    yield from (days for days in cycles if days.length <= _LONGEST_PLAIN_CYCLE)
    for later in 0, 1, -1:
        moved = _of_the_month([day - later for day in started], range(span.start - later, span.stop - later))
        yield from (replace(days, later=later) for days in moved if not later or _is_by_weekday(days))
    yield from (days for days in cycles if days.length > _LONGEST_PLAIN_CYCLE)


def _is_by_weekday(days: MonthDays) -> bool:
    return len(days.days) == 1 and days.days[0].counted != ANY_DAY


def _of_the_week(started: Sequence[int], span: range) -> CycleDays:
    hits, slots = Counter(day % 7 for day in started), _slots(span, 7)
    on = tuple(day for day in range(7) if hits[day] > 0.35 * slots[day])
    # A day counts as off only on evidence that a few missed days would not give.
    off = tuple(day for day in range(7) if day not in on)
    is_unclear = sum(slots[day] - 3 * hits[day] for day in off) < 4 or (len(off) < 5 and min(slots) < 3)
    if is_unclear and (off not in _MOVED_WEEKENDS or any(hits[day] or slots[day] < 2 for day in off)):
        return WEEKDAYS if all(day in off and slots[day] for day in (5, 6)) else EVERY_DAY
    return CycleDays(7, on)


def _slots(span: range, length: int) -> list[int]:
    """Return how often each day of a cycle falls in the span."""
    return [len(span[(offset - span.start) % length :: length]) for offset in range(length)]


def _every_few_days(started: Sequence[int]) -> Iterator[CycleDays]:
    gaps = _gaps(started)
    for length, _ in Counter(gaps).most_common(2):
        if _is_cycle(length, gaps):
            offset, _ = Counter(day % length for day in started).most_common(1)[0]
            yield CycleDays(length, (offset,))


def _is_cycle(length: int, gaps: Sequence[int]) -> bool:
    """Whether the gaps show a cycle of several days, not a daily or weekly one with missed starts."""
    if length in (1, 7) or len(gaps) < 3:
        return False
    are_multiples = all(gap % length == 0 for gap in gaps[-4:])
    if length > 21:  # No day or weekday of the month keeps the same gap four times running.
        return len(gaps) >= 4 and (are_multiples or _is_mostly(length, gaps))
    if len(gaps) < 5:
        return length > 7 and are_multiples
    return min(gaps) >= length or _is_mostly(length, gaps)


def _is_mostly(length: int, gaps: Sequence[int]) -> bool:
    """Whether so many gaps are this long that the others are starts by hand, or missed ones."""
    return gaps.count(length) >= max(5, 0.7 * len(gaps))


def _every_few_weeks(started: Sequence[int], span: range) -> Iterator[CycleDays]:
    gaps = Counter(gap for days in grouped(started, lambda day: day % 7).values() for gap in _gaps(days))
    for length, _ in gaps.most_common(1):
        hits, slots = Counter(day % length for day in started), _slots(span, length)
        on = sorted(day for day in hits if hits[day] >= max(FEWEST_STARTS, LEAST_KEPT * slots[day]))
        if length > 7 and len(on) > 1 and max(_gaps([*on, on[0] + length])) > length - 7:
            yield CycleDays(length, tuple(on))


def _of_the_month(started: Sequence[int], span: range) -> Iterator[MonthDays]:
    if len(span) < 56 or len(started) > len(span) / 2:
        return
    months = sorted({month_of(day) for day in started})
    # While every few days fits as well, the two soon part.
    may_be_cycle = len(set(_gaps(started))) == 1 and len({date_of(day).day for day in started}) > 1
    for step in sorted({1, *(gap for gap, _ in Counter(_gaps(months)).most_common(2))}):
        phase, _ = Counter(month % step for month in months).most_common(1)[0]
        if not (step == 1 and may_be_cycle) and (days := _places(started, span, step, phase)):
            yield MonthDays(days, step, phase)


def _places(started: Sequence[int], span: range, step: int, phase: int) -> tuple[DayOfMonth, ...]:
    """Return the fewest days of these months that explain most starts, if any do."""
    left, found = [day for day in started if month_of(day) % step == phase], []
    if len(left) < _LEAST_MONTHLY * len(started):
        return ()
    explained, fewest_due = 0, len(span) // (31 * step)
    while left:
        hits = Counter(chain.from_iterable(map(places_in_month, left)))
        kept = {
            place: 2 * count - due
            for place, count in hits.items()
            if count >= LEAST_KEPT * fewest_due / (2 if place.place > 28 else 1)  # a quick first test
            and count >= (_FEWEST_UNUSUAL if place.is_unusual else FEWEST_STARTS)
            and count >= LEAST_KEPT * (due := len(MonthDays((place,), step, phase).within(span)))
        }
        if not kept:
            break
        found.append(best := max(kept, key=kept.__getitem__))
        explained += hits[best]
        left = [day for day in left if best not in places_in_month(day)]
    if sum(place.counted != ANY_DAY for place in found) > _MOST_PLACES:
        return ()  # So many can be picked to fit any weekly schedule that has moved.
    in_order = sorted(found, key=lambda place: (len(place.words), place.words))
    return tuple(in_order) if explained >= _LEAST_MONTHLY * len(started) else ()


def _gaps(days: Sequence[int]) -> list[int]:
    return [b - a for a, b in pairwise(days)]
