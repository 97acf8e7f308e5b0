"""A batch's attempts, chained into cycles: which start was the one that was due, and which were reruns."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import inf

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.schedule.dues import Attempt, Due, DueFrom
from catalog_admin.domain.schedule.pattern import DAY, WEEK, from_minutes
from catalog_admin.domain.schedule.rhythm import SHORTEST_CYCLE

A_HICCUP = timedelta(hours=1)  # of a frequent batch, which its next starts make good

# In minutes.
_A_MOMENT = 1e-5
_ON_THE_DOT = 3
_SAME_TIME = 10
_GRACE = 5
_MOST_DELAY = 120  # A start that came later than this teaches no patience.
_MOST_LEEWAY_AFTER_FAILURE = 30
_A_WEEKEND = 3 * DAY  # by which a monthly start moves with the working days
_FAR_TOO_EARLY = 1.5 * DAY  # for a weekly start, which may have been moved by a day
_SHORTEST_CYCLE = SHORTEST_CYCLE / timedelta(minutes=1)
_DUES_MEASURED = 100


@dataclass(slots=True, eq=False)
class Cycle:
    """The attempts that serve one due time. It is built up here, and never changed afterwards."""

    start: datetime  # when it was due
    end: datetime  # when the next is due, or the restart window closes
    origin: DueFrom
    is_frequent: bool  # so that its next start is its restart
    expected: datetime  # of its first attempt: later or earlier than `start` in a chain, or after a move
    late_at: datetime  # with no attempt by then, it was missed
    begins: datetime  # Whatever starts from then on counts for it.
    started: datetime | None = None
    attempts: list[Execution] = field(default_factory=list)
    doubt: Execution | None = None  # an attempt that may belong to the next cycle, or if the first, the last
    is_skipped_hour: bool = False  # It was due in an hour that summer time may have skipped.
    has_restarted: bool = False  # A later start that was due has served as its restart.

    def is_in_doubt(self, attempt: Execution) -> bool:
        """Whether an attempt may turn out to be the start of the next cycle."""
        return self.doubt is not None and self.doubt not in self.attempts[:1] and attempt.id >= self.doubt.id


def broke_off(run: Execution) -> bool:
    """Whether a top-level run failed, was aborted, or has not ended."""
    return run.is_open or run.status not in (Status.SUCCESS, Status.SKIPPED)


class Matcher:
    """Matches attempts to due times: in order, each once, the nearest first."""

    def __init__(
        self,
        attempts: Sequence[Attempt],
        dues: Sequence[Due],
        now: float,
        is_stated: bool,
        by_hand: Collection[int] = (),
    ) -> None:
        """`by_hand` holds the runs that a person is known to have started."""
        self._by_hand = by_hand
        self._attempts, self._dues, self._now, self._is_stated = attempts, dues, now, is_stated
        self._starts = [attempt.minutes for attempt in attempts]
        last = bisect_left(dues, self._starts[-1] + _GRACE if attempts else now, key=lambda due: due.minutes)
        measured = (
            at for at in range(max(last - _DUES_MEASURED, 0), last) if dues[at].origin == DueFrom.SCHEDULE
        )
        self._delays = [
            min((self._starts[n] - dues[at].minutes for n in near), key=abs)
            for at in measured
            if (near := self._near(at, 0))
        ]
        spread = sorted(map(abs, self._delays))
        self._leeway = max(_ON_THE_DOT, 2 * spread[(len(spread) - 1) * 3 // 4] if spread else 0)

    def cycles(self, window: float, delay_of: Callable[[float], float]) -> list[Cycle]:
        """Return a cycle for each due time, also those to come.

        `window` is the restart window. `delay_of` gives the minutes by which a clock change may delay one.
        """
        cycles: list[Cycle] = []
        taken, delay, moved = 0, None, 0.0  # the attempts given out; the last delay; one that has recurred
        for at, due in enumerate(self._dues):
            first = self._first_attempt(at, taken, delay)
            late_at = due.minutes
            if first is None or self._starts[first] < due.minutes - _ON_THE_DOT:
                late_at += max(moved, 0) + self._grace(due, min(self._gaps(at)))
                late_at += delay_of(due.minutes) if _feels_clock_change(cycles) else 0
            if first is not None and self._now < late_at and self._is_unsettled(first, due, delay):
                if cycles[-1].attempts or taken < first:
                    self._doubt_if_rerun(cycles[-1], self._attempts[first])
                first = None
            opens = max(bisect_left(self._starts, due.minutes), taken) if first is None else first
            if cycles:
                self._give(cycles[-1], taken, opens)
            cycles.append(self._empty_cycle(at, cycles[-1] if cycles else None, moved, late_at))
            taken = opens
            if first is not None:
                was, delay = delay, self._starts[first] - due.minutes
                moved = delay if _recurs(delay, was) and abs(delay) > max(self._leeway, _SAME_TIME) else 0
                self._doubt_if_far_too_early(cycles, self._attempts[first], delay, was)
                self._give(cycles[-1], first, taken := first + 1)
        if cycles:
            self._give(cycles[-1], taken, len(self._attempts))
            _close_windows(cycles, timedelta(minutes=window))
        return cycles

    def _empty_cycle(self, at: int, previous: Cycle | None, moved: float, late_at: float) -> Cycle:
        due, (before, after) = self._dues[at], self._gaps(at)
        start = from_minutes(due.minutes)
        if previous and previous.end == start:
            start = previous.end  # to share the object
        return Cycle(
            start,
            from_minutes(due.minutes + after),
            due.origin,
            is_frequent=min(before, after) < _SHORTEST_CYCLE and not due.origin.is_a_start,
            expected=from_minutes(due.minutes + moved) if moved else start,
            late_at=start if late_at == due.minutes else from_minutes(late_at),
            begins=start,
        )

    def _gaps(self, at: int) -> tuple[float, float]:
        """Return the minutes since the due time before this one, and until the next."""
        dues = self._dues
        before = dues[at].minutes - dues[at - 1].minutes if at else None
        after = dues[at + 1].minutes - dues[at].minutes if at + 1 < len(dues) else before or DAY
        return before or after, after

    def _near(self, at: int, taken: int) -> range:
        """Return the attempts that can begin a cycle: from the last third before it until its own."""
        minutes, (before, after) = self._dues[at].minutes, self._gaps(at)
        first = bisect_left(self._starts, minutes - before / 3, taken)
        if self._by_hand and at and self._dues[at].origin == DueFrom.SCHEDULE:  # It was no early start.
            early = range(first, bisect_left(self._starts, minutes, first))
            first = max((n + 1 for n in early if self._attempts[n].run.id in self._by_hand), default=first)
        return range(first, bisect_left(self._starts, minutes + after * 2 / 3, first))

    def _first_attempt(self, at: int, taken: int, delay: float | None) -> int | None:
        near, attempts, due = self._near(at, taken), self._attempts, self._dues[at].minutes
        if self._dues[at].origin.is_a_start:
            return bisect_left(self._starts, due, taken)
        if len(near) < 2:
            return near[0] if near else None

        def is_at_new_time(n: int) -> bool:
            """Whether it is as far off as the last start was, so that the schedule has just been moved."""
            off = attempts[n].minutes - due
            return abs(off) > max(self._leeway, _SAME_TIME) and _recurs(off, delay)

        def distance(n: int) -> tuple[bool, float]:
            off = attempts[n].minutes - due
            is_off = abs(off) > self._leeway or (attempts[n].after_failure and off < -_ON_THE_DOT)
            return is_off and not is_at_new_time(n), abs(off)

        nearest = first = min(near, key=distance)
        # A rerun can be nearer than the start that failed, unless only the scheduler is so punctual.
        while attempts[first].after_failure and first - 1 in near:
            first -= 1
        if attempts[first].after_failure and attempts[first].minutes < due - self._leeway:
            return nearest
        is_schedulers = abs(attempts[nearest].minutes - due) <= self._leeway <= _MOST_LEEWAY_AFTER_FAILURE
        is_schedulers = is_schedulers or is_at_new_time(nearest)
        is_usual = abs(off := attempts[first].minutes - due) <= self._leeway or _recurs(off, delay)
        return nearest if is_schedulers and not is_usual else first

    def _grace(self, due: Due, interval: float) -> float:
        """Return how late a start may be: a little later than any has been, where there is a schedule."""
        if due.origin != DueFrom.SCHEDULE:
            return interval / 3 if due.origin == DueFrom.USUAL_GAP else 0
        most = min(interval / 4, _MOST_DELAY)
        latest = max((delay for delay in self._delays if 0 < delay <= most), default=0)
        return min(max(latest + _GRACE, self._leeway), interval / 3)

    def _is_unsettled(self, first: int, due: Due, delay: float | None) -> bool:
        """Whether an attempt is so early that the start which is due may still come."""
        attempt = self._attempts[first]
        leeway = min(self._leeway, _MOST_LEEWAY_AFTER_FAILURE) if attempt.after_failure else self._leeway
        if not attempt.after_failure and due.minutes - self._starts[first - 1] > 3 * WEEK:
            leeway = max(leeway, _A_WEEKEND)
        if due.origin == DueFrom.USUAL_GAP:
            leeway = _MOST_LEEWAY_AFTER_FAILURE if attempt.after_failure else inf
        off = attempt.minutes - due.minutes
        return (
            first > 0
            and due is not self._dues[0]
            and self._starts[-1] < due.minutes
            and off < -leeway
            and not _recurs(off, delay)
        )

    def _doubt_if_rerun(self, cycle: Cycle, attempt: Attempt) -> None:
        """Note a later attempt, beside a failure, that may turn out to be the next start come early."""
        if not self._is_stated and (attempt.after_failure or broke_off(attempt.run)):
            cycle.doubt = attempt.run

    def _doubt_if_far_too_early(
        self, cycles: list[Cycle], first: Attempt, delay: float, was: float | None
    ) -> None:
        """Note a first attempt that may have been an extra run or a rerun, until the next is as early."""
        if len(cycles) < 2 or cycles[-1].origin != DueFrom.SCHEDULE:
            return
        gap = (cycles[-1].start - cycles[-2].start) / timedelta(minutes=1)
        far = _FAR_TOO_EARLY if gap > WEEK - DAY else _SHORTEST_CYCLE
        if delay < -max(_A_WEEKEND if gap > 3 * WEEK else far, self._leeway):
            if was is not None and was < -far:
                cycles[-2].doubt = None
            else:
                cycles[-1].doubt = first.run

    def _give(self, cycle: Cycle, first: int, until: int) -> None:
        if first < until:
            if cycle.started is None:
                cycle.started = from_minutes(self._starts[first])
                cycle.begins = min(cycle.start, from_minutes(self._starts[first] - _A_MOMENT))
            cycle.attempts += [attempt.run for attempt in self._attempts[first:until]]


def _feels_clock_change(earlier: Sequence[Cycle]) -> bool:
    """Whether a clock change can excuse a late start. After a missed one, only in a frequent batch."""
    return not earlier or bool(earlier[-1].attempts) or earlier[-1].is_frequent


def _recurs(delay: float, before: float | None) -> bool:
    return before is not None and abs(delay - before) <= _SAME_TIME


def _close_windows(cycles: Sequence[Cycle], window: timedelta) -> None:
    """End a cycle with the restart window, where nothing says when the next is due."""
    for cycle in cycles:
        is_last = cycle is cycles[-1]
        if cycle.attempts and (
            cycle.origin == DueFrom.NOTHING or (is_last and cycle.origin == DueFrom.START)
        ):
            ended = max(cycle.start, cycle.attempts[0].end or cycle.start)
            closes = ended + min(window, datetime.max - ended)
            cycle.end = closes if is_last else min(closes, cycle.end)


def is_restart(cycle: Cycle, following: Cycle, window: timedelta) -> bool:
    """Whether the start that is due for the following cycle only finishes this one, in a frequent batch.

    The next start does. Later ones do so only within the hour, since what they skip grows older each time.
    """
    if not (following.is_frequent and cycle.attempts and broke_off(cycle.attempts[-1])):
        return False
    reach = min(window, A_HICCUP) if cycle.has_restarted else window
    return len(cycle.attempts) == 1 or following.start - cycle.start <= reach


def with_restarts_joined(cycles: Iterable[Cycle], window: timedelta) -> Iterator[Cycle]:
    """Yield the cycles, joining to a frequent one its restarts and the due times that it outran."""
    current, is_first = None, True
    for cycle in cycles:
        if current and (
            is_restart(current, cycle, window) if cycle.attempts else _outruns(current, cycle, is_first)
        ):
            current.attempts += cycle.attempts
            current.has_restarted |= bool(cycle.attempts)
            current.end, current.doubt = cycle.end, cycle.doubt
            continue
        if current:
            yield current
            is_first = False
        current = cycle
    if current:
        yield current


def _outruns(cycle: Cycle, following: Cycle, is_go_live: bool) -> bool:
    """Whether a frequent batch's run, or a first load, was still under way when the next start was due."""
    end = cycle.attempts[-1].end if cycle.attempts else None
    if end is None or end <= following.start:
        return False
    return is_go_live or (following.is_frequent and end < cycle.start + SHORTEST_CYCLE)
