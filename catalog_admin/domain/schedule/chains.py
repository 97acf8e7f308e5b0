"""Batches that follow another, as the later steps of one job do."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import pairwise
from statistics import median, median_high

from catalog_admin.domain.catalog.rows import Status
from catalog_admin.domain.schedule.cycles import Cycle, broke_off
from catalog_admin.domain.schedule.dues import Attempt, DueFrom
from catalog_admin.domain.schedule.eras import Era
from catalog_admin.domain.schedule.pattern import DAY, Schedule, from_minutes, to_minutes

_STARTS_COMPARED, _FEWEST_STARTS = 20, 3
_BY_HAND = 2  # starts that may follow nothing, however few there are
_NEARLY_ALWAYS, _MOSTLY = 0.75, 0.6
_EARLIEST, _LATEST = -0.1, 10  # minutes after the end of the batch before
_GRACE = timedelta(minutes=_LATEST)


@dataclass(frozen=True)
class Following:
    leader_id: int
    since: float  # the first start that followed it, in minutes
    is_agents: bool = False  # They are two steps of one job.


class BatchEnds:
    """When each top-level run of every batch ended."""

    def __init__(self, attempts: Mapping[int, Sequence[Attempt]]) -> None:
        self._by_batch = {
            id: array("d", sorted(to_minutes(a.run.end) for a in own if a.run.end))
            for id, own in attempts.items()
        }
        self._successes = {id: [a.minutes for a in own if a.run.succeeded] for id, own in attempts.items()}
        every = sorted((end, id) for id, ends in self._by_batch.items() for end in ends)
        self._all, self._batch_ids = array("d", (end for end, _ in every)), [id for _, id in every]

    def link_of(
        self, batch_id: int, attempts: Sequence[Attempt], schedule: Schedule | None
    ) -> Following | None:
        """Return the batch within minutes of whose end this one nearly always begins, if there is one."""
        starts = [attempt.minutes for attempt in attempts if not attempt.after_failure]
        recent, lags = starts[-_STARTS_COMPARED:], defaultdict[int, dict[float, float]](dict)
        for start in recent:
            first = bisect_left(self._all, start - _LATEST)
            for at in range(first, bisect_left(self._all, start - _EARLIEST)):
                lags[self._batch_ids[at]][start] = start - self._all[at]
        found = [
            (median(own.values()), id)
            for id, own in lags.items()
            if id != batch_id
            and len(own) >= max(_FEWEST_STARTS, min(_NEARLY_ALWAYS * len(recent), len(recent) - _BY_HAND))
            and len(own) >= _MOSTLY * self._successes_between(id, recent[0], recent[-1])
            and not _keeps_the_clock(own, schedule)
        ]
        if not found:
            return None
        leader_id = min(found)[1]
        return Following(leader_id, self._first_following(starts, leader_id))

    def explains(self, link: Following, attempts: Sequence[Attempt], eras: Sequence[Era]) -> bool:
        """Whether a batch has had hardly a start but after this leader, and none by a schedule of its own."""
        follows = partial(self._follows, link.leader_id)
        starts = [a.minutes for a in attempts if not a.after_failure][-_STARTS_COMPARED:]
        kept = (s for era in eras[-1:] for s in era.starts.values() if not s.after_failure)
        own = sorted(start.minutes for start in kept)[-_STARTS_COMPARED:]
        strays = sum(not follows(start) for start in starts)
        return strays <= max(_BY_HAND, (1 - _NEARLY_ALWAYS) * len(starts)) and all(map(follows, own))

    def _follows(self, leader_id: int, start: float) -> bool:
        ends = self._by_batch[leader_id]
        return bisect_left(ends, start - _LATEST) < bisect_left(ends, start - _EARLIEST)

    def _successes_between(self, batch_id: int, first: float, last: float) -> int:
        starts = self._successes[batch_id]
        return bisect_right(starts, last) - bisect_left(starts, first)

    def _first_following(self, starts: Sequence[float], leader_id: int) -> float:
        """Return the start from which on the most of them follow the leader, less those that do not."""
        score, best = 0, (0, starts[-1])
        for start in reversed(starts):
            if (score := score + (1 if self._follows(leader_id, start) else -1)) >= best[0]:
                best = score, start
        return best[1]


def _keeps_the_clock(lags: Mapping[float, float], schedule: Schedule | None) -> bool:
    """Whether the clock explains the starts about as well as the other batch's ends do."""
    on_clock = [schedule.lateness(from_minutes(start)) if schedule else start % DAY for start in lags]
    return _spread(on_clock) <= 2 * _spread(list(lags.values())) + 0.01


def _spread(values: Sequence[float]) -> float:
    middle = median(values)
    return median(abs(value - middle) for value in values)


def _first_after(cycle: Cycle, attempts: Sequence[Attempt], at: int) -> int:
    """Return the place of the first attempt in a leader's cycle, even if the clock went back."""
    while at and cycle.attempts and attempts[at - 1].run.id > cycle.attempts[0].id:
        at -= 1
    return at


def _shared_cycle(leader: Cycle, own: Sequence[Attempt], offsets: Sequence[timedelta]) -> Cycle:
    """Return a leader's cycle as the follower's. `offsets` say how long after the leader it has started."""
    last = leader.attempts[-1] if leader.attempts else None
    ended = last.end if last else None
    is_through = last is not None and not broke_off(last)
    usual = median_high(offsets[-_STARTS_COMPARED:]) if offsets and not (is_through or own) else _GRACE
    expected = (leader.started or leader.expected) + usual
    if ended:  # A leader that breaks off late does not put its follower's time off.
        expected = ended if is_through or own else min(ended, expected)
    if last and ended and last.status == Status.ABORTED:  # Closing a run starts nothing.
        ended = last.start or ended
    is_silence = leader.origin == DueFrom.SILENCE and not leader.attempts
    return replace(
        leader,
        origin=DueFrom.SILENCE if is_silence else DueFrom.LEADER,
        expected=expected,
        late_at=ended + _GRACE if ended else leader.end if leader.attempts else leader.late_at,
        started=from_minutes(own[0].minutes) if own else None,
        attempts=[attempt.run for attempt in own],
        doubt=next((each.run for each in own if leader.is_in_doubt(each.run)), None),
    )


def shared_cycles(leaders: Sequence[Cycle], attempts: Sequence[Attempt], since: float) -> list[Cycle]:
    """Return the leader's cycles from a time on, each with the follower's attempts in place of its own."""
    bounds = [to_minutes(cycle.begins) for cycle in leaders]
    first, starts = max(bisect_right(bounds, since) - 1, 0), [attempt.minutes for attempt in attempts]
    edges = [
        _first_after(cycle, attempts, bisect_left(starts, at))
        for cycle, at in zip(leaders, bounds, strict=True)
    ]
    cycles, offsets = [], list[timedelta]()
    for leader, (begin, until) in list(zip(leaders, pairwise([*edges, len(starts)]), strict=True))[first:]:
        cycles.append(cycle := _shared_cycle(leader, attempts[begin:until], offsets))
        if cycle.started and leader.started:
            offsets.append(cycle.started - leader.started)
    return cycles
