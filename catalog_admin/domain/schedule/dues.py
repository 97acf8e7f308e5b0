"""When a batch that keeps no schedule was due, by its usual gap. Times are in minutes."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import count, pairwise
from operator import attrgetter
from statistics import median, median_low
from typing import NamedTuple

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.schedule.pattern import DAY, from_minutes, to_minutes
from catalog_admin.domain.schedule.rhythm import (
    ENOUGH_GAPS,
    FEWEST_LOADS,
    FORTNIGHT,
    LONG_WEEKEND,
    UsualGap,
    longest_rest,
)

END_OF_TIME = to_minutes(datetime(9999, 1, 1))
RETIRING_CYCLES = 3
MOST_IN_A_PAUSE = 5_000  # due times that are listed at each end of a longer pause
_FREAK_PAUSE = 3  # times any other
_SAME_GAP = 0.01
MINUTES_OF = attrgetter("minutes")
_MINUTE = timedelta(minutes=1)


class Attempt(NamedTuple):
    minutes: float
    run: Execution
    after_failure: bool

    @property
    def time(self) -> datetime:
        start = self.run.start
        return start if start and to_minutes(start) == self.minutes else from_minutes(self.minutes)


class DueFrom(Enum):
    """What a due time rests on."""

    SCHEDULE = auto()
    LEADER = auto()  # the end of the batch before it in a chain
    USUAL_GAP = auto()
    SILENCE = auto()  # a pause far beyond any other
    START = auto()  # the start itself, about a usual gap after the one before
    NOTHING = auto()  # Nothing was due. The start began a chain, which the restart window ends.

    @property
    def is_a_start(self) -> bool:
        return self in (DueFrom.START, DueFrom.NOTHING)


class Due(NamedTuple):
    minutes: float
    origin: DueFrom = DueFrom.SCHEDULE


def likely_reruns(attempts: Sequence[Attempt]) -> set[float]:
    """Return the starts that follow a failure well within the usual gap."""
    after_failures = [(a.minutes, b.minutes) for a, b in pairwise(attempts) if b.after_failure]
    if not after_failures:
        return set()
    usual = median([b.minutes - a.minutes for a, b in pairwise(attempts) if not b.after_failure] or [0])
    return {start for failed, start in after_failures if start - failed < usual * 2 / 3}


class _Gap(NamedTuple):
    start: float
    minutes: float
    is_clean: bool = True  # No failure came in it.


def usual_gap(attempts: Sequence[Attempt], later_gap: float) -> UsualGap:
    """Return the usual gap. One across a failure counts where it is like the others, as after a rerun.

    `later_gap` is that of the schedule which followed, or 0. It tells an extra run among a very few.
    """
    firsts = [(at, attempt.minutes) for at, attempt in enumerate(attempts) if not attempt.after_failure]
    gaps = [_Gap(a, b - a, later == at + 1) for (at, a), (later, b) in pairwise(firsts)]
    usual = median_low([gap.minutes for gap in gaps if gap.is_clean] or [0])
    if 2 * _count_alike(gaps, usual) >= len(gaps):
        gaps = _without_extra_runs(gaps, usual)
    elif 2 * _count_alike(gaps, later_gap) >= len(whole := _without_extra_runs(gaps, later_gap)):
        gaps, usual = whole, later_gap
    alike = ((start, gap) for start, gap, is_clean in gaps if is_clean or abs(gap - usual) <= usual / 8)
    return UsualGap([(from_minutes(start), gap * _MINUTE) for start, gap in alike])


def _count_alike(gaps: Sequence[_Gap], usual: float) -> int:
    return sum(abs(gap.minutes - usual) <= usual * _SAME_GAP for gap in gaps)


def _without_extra_runs(gaps: Sequence[_Gap], usual: float) -> list[_Gap]:
    """Return the gaps, joining each two into which an extra run has split a usual one."""
    gaps = list(gaps)
    for at in reversed(range(1, len(gaps))):
        if abs((whole := gaps[at - 1].minutes + gaps[at].minutes) - usual) <= usual * _SAME_GAP:
            gaps[at - 1 : at + 1] = [_Gap(gaps[at - 1].start, whole)]
    return gaps


def guessed_dues(attempts: Sequence[Attempt], until: float, window: float, later_gap: float = 0) -> list[Due]:
    """Return the due times of attempts that keep no schedule, up to a time.

    `later_gap` is that of the schedule which begins then. With none, the time is now, and a steady batch has
    a due time after it too.
    """
    if not attempts:
        return []
    usual, window = usual_gap(attempts, later_gap), max(window, later_gap * 2 / 3)
    dues = list(_by_gap(attempts, usual, until) if usual.is_steady else _by_window(attempts, window, usual))
    if later_gap:
        last = attempts[-1].minutes
        margin = usual.typical / _MINUTE / 2
        return [due for due in dues if due.minutes <= last or due.minutes < until - margin]
    return dues if usual.is_established else sorted([*dues, *_silences(dues, until)], key=lambda due: due[0])


def _by_gap(attempts: Sequence[Attempt], usual: UsualGap, now: float) -> Iterator[Due]:
    """Yield the starts that come about a usual gap after the one before, and the times at which none came."""
    starts, missed = [attempt.minutes for attempt in attempts], 0
    reach = usual.typical / _MINUTE / 3
    for due in starts[: 1 + _began_with_go_live(attempts, usual)]:
        yield Due(due, DueFrom.START)
    while (due := (began := due) + usual.after(from_minutes(due)) / _MINUTE) < END_OF_TIME:
        first, last = bisect_left(starts, due - reach), bisect_left(starts, due + reach)
        early = range(0) if usual.is_exact or missed else range(bisect_left(starts, began + reach), first)
        if event := next((starts[at] for at in early if not attempts[at].after_failure), None):
            yield Due(due := event, DueFrom.START)
            continue
        if now < due + reach and not any(start >= due for start in starts[first:last]):
            yield Due(due, DueFrom.USUAL_GAP)  # A nearer start may still come.
            return
        is_missed = missed <= MOST_IN_A_PAUSE and _is_a_miss(starts, first, usual)
        if first < last or (first < len(starts) and not is_missed):
            due, missed = _nearest_start(attempts[first : max(last, first + 1)], due), 0
            yield Due(due, DueFrom.START)
        elif is_missed:
            missed += 1
            yield Due(due, DueFrom.USUAL_GAP)
        else:
            return


def _began_with_go_live(attempts: Sequence[Attempt], usual: UsualGap) -> bool:
    """Whether the usual gaps count from the second start, which came soon after the first."""
    gaps = [(b.minutes - a.minutes) / (usual.typical / _MINUTE) for a, b in pairwise(attempts[:3])]
    return len(gaps) == 2 and not attempts[1].after_failure and gaps[0] < 2 / 3 and abs(gaps[1] - 1) <= 1 / 8


def _is_a_miss(starts: Sequence[float], following: int, usual: UsualGap) -> bool:
    """Whether the pause before a start holds missed ones. A young batch's must be too long for a weekend."""
    pause = starts[following] - starts[following - 1] if following < len(starts) else 0
    return usual.is_established or (len(starts) > FEWEST_LOADS and pause > LONG_WEEKEND / _MINUTE)


def _nearest_start(near: Sequence[Attempt], due: float) -> float:
    """Return the start nearest to a due time or, if that is a rerun, the one that failed."""
    at = min(range(len(near)), key=lambda at: abs(near[at].minutes - due))
    while near[at].after_failure and not near[0].after_failure:
        at -= 1
    return near[at].minutes


def unscheduled_dues(attempts: Sequence[Attempt], window: float) -> list[Due]:
    """Return the due times of attempts for which it is stated that nothing was due."""
    return list(_by_window(attempts, window, UsualGap([])))


def _by_window(attempts: Sequence[Attempt], window: float, usual: UsualGap) -> Iterator[Due]:
    """Yield every start but the reruns of a failure: within the restart window, or sooner than any other."""
    closes = -END_OF_TIME
    for attempt in attempts:
        if not (attempt.after_failure and attempt.minutes <= closes):
            took = 0 if attempt.run.succeeded else max(attempt.run.seconds or 0, 0) / 60
            closes = attempt.minutes + max(min(took, DAY) + window, usual.shortest / _MINUTE)
            yield Due(attempt.minutes, DueFrom.NOTHING)


def _silences(dues: Sequence[Due], now: float) -> Iterator[Due]:
    """Yield a due time for each usual gap, but at most one a day, of a pause that is far beyond the rest."""
    starts = [due.minutes for due in dues if due.origin.is_a_start]
    rest = longest_rest(list(map(from_minutes, starts)), from_minutes(now))
    if rest is None:
        return
    since_go_live = starts[1:] if len(starts) > FEWEST_LOADS + 1 else starts
    gaps = sorted((b - a, a) for a, b in pairwise(since_go_live))
    step, pauses = max(median(gap for gap, _ in gaps), DAY), []
    if now - starts[-1] > rest.limit / _MINUTE and dues[-1].minutes <= starts[-1]:
        pauses.append((starts[-1], now + step / 2, min(step, rest.limit / _MINUTE)))
    longest, since = gaps[-1]
    weekend, is_long_known = LONG_WEEKEND / _MINUTE, starts[-1] - starts[0] - longest >= FORTNIGHT / _MINUTE
    days_before = len({start // DAY for start in starts if start <= since})
    is_freak = days_before > FEWEST_LOADS and gaps[-2][0] <= min(longest / _FREAK_PAUSE, weekend)
    if is_freak and (longest > weekend or (is_long_known and len(gaps) > ENOUGH_GAPS)):
        pauses.append((since, since + longest, step))
    for since, until, first in pauses:
        for number in count():
            due = since + first + number * step
            if due > until - step / 2 or number > MOST_IN_A_PAUSE:
                break
            yield Due(due, DueFrom.SILENCE)
