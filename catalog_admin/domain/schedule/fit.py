"""Choosing the schedule that a batch keeps, and finding since when it has kept it."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from catalog_admin.domain.schedule.day_guesses import FEWEST_STARTS
from catalog_admin.domain.schedule.guesses import Started, guesses, surprise
from catalog_admin.domain.schedule.pattern import DAY, WEEK, Schedule

_PUNCTUAL_MINUTES = 10
_LONGEST_PAUSE = 3  # A longer gap is one pause, and counts as this many missed times.
_LEAST_KEPT = 0.7
_LEAST_EXPLAINED = 0.4  # of the starts that cannot be reruns
_LEAST_SURPRISE = 11
CHANGE_MARGIN = 3.5  # in starts: how much better a new schedule must explain the latest ones
_MOST_STARTS = 4096  # to guess from
_SHORTEST_SAMPLE = 30 * DAY  # however many starts that is, so that a day off shows four times
_NEAR_TIE = 1.03


@dataclass(frozen=True)
class Fit:
    """How well a schedule matches a batch's starts."""

    schedule: Schedule
    starts: Sequence[Started]
    leeway: float | None = None  # the minutes within which a start is punctual; by default from these starts

    @cached_property
    def punctual_minutes(self) -> float:
        """Return how many minutes from its time a start can be and still be punctual.

        It is wide where starts always vary, but not where only some are off, as after a clock change, nor
        where each is much like the one before, as when the time was moved.
        """
        if self.leeway:
            return self.leeway
        delays = [late for _, late in self.hits.values()]
        if (wide := 3.5 * _smallish(delays)) > _PUNCTUAL_MINUTES:
            wide = min(wide, 10 * _smallish([b - a for a, b in pairwise(delays)]))
        return max(_PUNCTUAL_MINUTES, wide)

    @cached_property
    def hits(self) -> dict[int, tuple[int, float]]:
        """Return, by slot, the index of the start that matches it and how many minutes late that was."""
        schedule, reach = self.schedule, self.schedule.reach
        hits: dict[int, tuple[int, float]] = {}
        for index, start in enumerate(self.starts):
            slot = schedule.slot(start.minutes + reach)
            late = start.minutes - schedule.minutes_of(slot)
            if abs(late) <= reach and (slot not in hits or self._replaces(start, late, *hits[slot])):
                hits[slot] = index, late
        return hits

    @cached_property
    def kept(self) -> dict[int, int]:
        """Return, by slot, the index of the start that the scheduler made.

        A start after a failure that is well earlier than any other has been is a late rerun, and the
        scheduled start is still to come.
        """
        sure = [late for index, late in self.hits.values() if not self.starts[index].after_failure]
        earliest = min(*sure, 0) - self.punctual_minutes if sure else -math.inf
        return {slot: index for slot, (index, late) in self.hits.items() if late >= earliest}

    @cached_property
    def _missed(self) -> list[int]:
        """Return, for each start, how many scheduled times were missed between it and the next."""
        known = {index: slot for slot, (index, late) in self.hits.items() if late >= 0}
        slots = [
            known[index] if index in known else self.schedule.slot(start.minutes)
            for index, start in enumerate(self.starts)
        ]
        missed = [0] * len(slots)
        for index, (own, following) in enumerate(pairwise(slots)):
            if following == own + 1:  # as nearly always
                missed[index] = int(following not in self.hits)
            elif following > own:
                between = range(own + 1, following + 1)[: _LONGEST_PAUSE + 2]
                missed[index] = min(sum(slot not in self.hits for slot in between), _LONGEST_PAUSE)
        return missed

    @cached_property
    def scores(self) -> list[float]:
        """Return, at index n, a score for the last n starts: +1 if punctual, -1 for each missed time."""
        earned = [-float(missed) for missed in self._missed]
        for index, late in self.hits.values():
            earned[index] += 1 if abs(late) <= self.punctual_minutes else 0.3
        return list(accumulate(reversed(earned), initial=0.0))

    @property
    def believable(self) -> bool:
        """Whether the schedule matches enough starts, and too closely to be chance."""
        hits, slots = len(self.hits), len(self.hits) + sum(self._missed)
        first_tries = sum(not start.after_failure for start in self.starts)
        fewest = FEWEST_STARTS + 1 if self.schedule.interval < 3 * WEEK else FEWEST_STARTS
        if hits < max(fewest, _LEAST_KEPT * slots, _LEAST_EXPLAINED * first_tries):
            return False
        # In a long run of failures, any start but a prompt retry can hit a time by chance.
        failing = ((a, b) for a, b in pairwise(self.starts) if a.after_failure and b.after_failure)
        tries = first_tries + sum(b.minutes - a.minutes > self.spread for a, b in failing)
        rate = max(tries, hits) / (self.starts[-1].minutes - self.starts[0].minutes)
        return surprise(hits, slots, self.spread, rate) >= _LEAST_SURPRISE + self.schedule.complexity

    def without_crowded_past(self) -> "Fit":
        """Return the fit without the earliest starts, if the schedule explains few of those."""
        gains = [0 if start.after_failure else -1 for start in self.starts]
        for index, _ in self.hits.values():
            gains[index] = 1
        before = list(accumulate(gains[:-1], initial=0))
        return Fit(self.schedule, self.starts[before.index(min(before)) :])

    def first_kept(self, earliest: int) -> int:
        """Return the index of the first start from `earliest` on that clearly belongs to this schedule."""
        clear = (
            index
            for index, late in self.hits.values()
            if index >= earliest
            and (abs(late) <= self.punctual_minutes or not self.starts[index].after_failure)
        )
        return min(clear, default=earliest)

    @cached_property
    def spread(self) -> float:
        """Return the width, in minutes, of the range that holds the middle 80% of the starts' delays."""
        late = sorted(minutes for _, minutes in self.hits.values())
        return late[-1 - len(late) // 10] - late[len(late) // 10] if late else 0

    def _replaces(self, start: Started, late: float, holder: int, holder_late: float) -> bool:
        """Whether `start` takes the slot from `holder`: it is nearer, and is not just a prompt rerun."""
        off, holder_off = abs(late), abs(holder_late)
        rerun = start.after_failure and not self.starts[holder].after_failure
        return off < holder_off and (not rerun or off < min(holder_off / 10, 2))


def _smallish(minutes: Sequence[float]) -> float:
    """Return the size that two in five of these differences are under."""
    return sorted(map(abs, minutes))[int(0.4 * len(minutes))] if minutes else 0


def latest_fit(starts: Sequence[Started]) -> Fit | None:
    """Return the schedule that the latest starts follow, or None.

    It guesses from ever fewer of the latest starts. A later guess must explain them clearly better.
    """
    best: Fit | None = None  # against all the starts
    era: Fit | None = None  # against those that it accounts for
    for size in _sample_sizes(starts):
        if best and size - best.scores[size] <= CHANGE_MARGIN:
            break
        guess = _best_guess(starts[-size:])
        if guess is None or (best and guess.schedule == best.schedule):
            continue
        schedule = guess.schedule
        fit = guess if size == len(starts) else Fit(schedule, starts, guess.punctual_minutes)
        leads = [a - b for a, b in zip(fit.scores, best.scores, strict=True)] if best else fit.scores
        length = max(range(len(era.starts if era else starts) + 1), key=lambda n: (round(leads[n], 6), n))
        first = fit.first_kept(len(starts) - length)
        margin = CHANGE_MARGIN + max(schedule.complexity - best.schedule.complexity, 0) if best else 0
        if leads[length] > margin:
            trial = Fit(schedule, starts[first:]) if first else fit
            if trial.believable or (trial := trial.without_crowded_past()).believable:
                best, era = fit, trial
    return None if best and era and _is_abandoned(best, era) else era


def _is_abandoned(best: Fit, era: Fit) -> bool:
    """Whether so many of the latest starts ignore the schedule that it no longer applies."""
    last_hit = max(index for index, _ in era.hits.values())
    ignored = sum(not start.after_failure for start in era.starts[last_hit + 1 :])
    return ignored > 4 and min(best.scores[: len(era.starts)]) < -2 * CHANGE_MARGIN


def _sample_sizes(starts: Sequence[Started]) -> Iterator[int]:
    recent = len(starts) - bisect_left(starts, (starts[-1].minutes - _SHORTEST_SAMPLE,)) if starts else 0
    size = min(len(starts), max(_MOST_STARTS, recent))
    while size >= FEWEST_STARTS:
        yield size
        size = size * 3 // 5


def _best_guess(starts: Sequence[Started]) -> Fit | None:
    best, best_score, tried = None, 0.0, []
    for schedule in guesses(starts):
        fit = Fit(schedule, starts)
        # No score is above the number of hits.
        if schedule in tried or len(fit.hits) - schedule.complexity <= _NEAR_TIE * best_score:
            continue
        tried.append(schedule)
        looseness = len(fit.hits) * math.log(max(fit.spread / _PUNCTUAL_MINUTES, 1)) / 10
        score = fit.scores[-1] - looseness - schedule.complexity
        # The simplest kinds and the roundest times come first, and keep their place in a near tie.
        if score > _NEAR_TIE * best_score and fit.believable:
            best, best_score = fit, score
        if _NEAR_TIE * best_score >= len(starts) - 0.5:
            break
    return best
