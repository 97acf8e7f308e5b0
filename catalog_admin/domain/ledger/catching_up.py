"""Whether the rows that later loads moved are enough for what an incremental load had missed."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import islice, takewhile
from math import hypot, sqrt
from operator import attrgetter
from statistics import median
from weakref import WeakKeyDictionary

from catalog_admin.domain.catalog.rows import Execution, MarkMove, Status
from catalog_admin.domain.ledger.cells import CAUSES
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.volumes.expected import FEWEST_LOADS
from catalog_admin.domain.volumes.series import Volume

LOST_SHARE = 0.8  # of a cycle's rows: the smallest loss that a proof has to rule out

_ID, _START = attrgetter("id"), attrgetter("start")
_MINUTE, _SOON, _WEEK = timedelta(minutes=1), timedelta(hours=1), timedelta(weeks=1)
_WEEKS, _RECENT_CYCLES, _SPREAD_CYCLES, _FEW_LOADS = 5, 7, 28, 3
_SPREADS, _UNKNOWN_SPREAD = 3.5, 0.2  # standard deviations that chance can reach, and one of a young feed
_LIKE_SIZE = 3  # times as many rows, or as few
_GROWN, _DRIFTING = 1.25, 1.1
_HEAVY, _LONGEST_SURGE = 2, 21  # standard deviations above the usual rows, and loads
_MADE_UP = 0.7  # of the missing rows
_MOST_MADE_UP = 1.5  # More than that is rows read again, after a mark was set back.
_LEAST_LATE = 0.15  # of a usual load, which it can have extra on any day
FEWEST_ROWS = 100  # Fewer can be the same rows at the mark, read every time.
_LEAST_OF_LARGEST, _LEAST_OF_OTHERS = 0.5, 0.9  # of the cycles' rows, since one that changed twice comes once
_PLAIN_ROWS = WeakKeyDictionary[Member, dict[str, dict[int, int | None]]]()  # by object and cycle


class Verdict(StrEnum):
    """Whether missing rows came, the worst first. The values are the `verdict` of `gaps`."""

    DID_NOT_REACH_BACK = "did_not_reach_back"
    MOVED_TOO_LITTLE = "moved_too_little"
    CANNOT_TELL = "cannot_tell"
    WAITING = "waiting"
    RECOVERED = "recovered"


class Yardstick:
    """What a package's cycles usually move, of one object or of all, as of one of its runs."""

    def __init__(self, member: Member, run: Execution, object_name: str = "") -> None:
        self._member, self._run, self._name, self._batch = member, run, object_name, member.batch
        self._plain = _PLAIN_ROWS.setdefault(member, {}).setdefault(object_name, {})

    def moved(self, runs: Iterable[Execution]) -> int:
        return sum(self._batch.ledger.volumes.rows_of(run, self._name) for run in runs)

    def usual(self, number: int) -> float:
        return self._growth * self._like(self._batch.cycles[number].start)

    def due_of(self, thin: Volume) -> float:
        """Return the rows that a thin load's own cycle should have had."""
        usual = self.usual(self._batch.places.number_of(thin.run))
        return thin.band.usual if thin.band and usual <= thin.band.low else usual

    def come_since_due(self, run: Execution) -> float:
        """Return how many of the next cycle's rows a late run can have taken, if the source fills all day."""
        if (number := self._batch.places.number_of(run)) < 0:
            return 0
        cycle, top = self._batch.cycles[number], self._batch.starts.catalog.top_run(run)
        waited = (top.start or cycle.start) - max(cycle.expected, cycle.start)
        share = min(max(waited / max(cycle.end - cycle.start, _MINUTE), 0), 1)
        return share and share * self._growth * self._like(cycle.end)

    def weigh(self, lacking: float, losses: Sequence[float], estimates: Iterable[float]) -> Verdict:
        """Return what it shows that loads moved `lacking` rows fewer than estimated.

        They have recovered the rows only if chance in the estimates could hide none of the `losses`.
        """
        chance, least = _SPREADS * hypot(*(self._spread_at(rows) * rows for rows in estimates)), min(losses)
        if lacking > max(chance, max(losses) / 2):
            return Verdict.MOVED_TOO_LITTLE
        is_near = -max(chance, least / 2) <= lacking <= min(least - chance, (1 - _MADE_UP) * least)
        return Verdict.RECOVERED if is_near and chance < least else Verdict.CANNOT_TELL

    @cached_property
    def spread(self) -> float:
        """How far the plain cycles before the run were from their usual rows, as a share."""
        shares = [share for share, _ in self._shares]
        return self._spread_of(shares) if len(shares) > FEWEST_LOADS else _UNKNOWN_SPREAD

    def _spread_at(self, rows: float) -> float:
        """Return the spread of the cycles of about this size, since light days vary more than full ones."""
        shares = [share for share, usual in self._shares if usual / _LIKE_SIZE <= rows <= usual * _LIKE_SIZE]
        own = self._spread_of(shares) if len(shares) > FEWEST_LOADS else self.spread
        return own if 2 * len(shares) >= _SPREAD_CYCLES else max(own, self.spread)

    def _spread_of(self, shares: Sequence[float]) -> float:
        return hypot(*(share / self._drift - 1 for share in shares)) / sqrt(len(shares) - 1)

    @cached_property
    def _shares(self) -> list[tuple[float, float]]:
        """The rows of each plain cycle before the run, as a share of its usual rows, and those."""
        last, cycles = self._batch.places.number_of(self._run), self._batch.cycles
        plain = ((self._plain_rows(number), number) for number in range(last - _SPREAD_CYCLES, last))
        pairs = (
            (rows, median(self._weekly(cycles[number].start) or [0]))
            for rows, number in plain
            if rows is not None
        )
        return [(rows / usual, usual) for rows, usual in pairs if usual]

    @cached_property
    def _drift(self) -> float:
        """How far a feed that grows steadily is ahead of the weeks before, or else 1."""
        middle = median(share for share, _ in self._shares) if len(self._shares) > FEWEST_LOADS else 1
        return middle if middle > _DRIFTING else 1

    @cached_property
    def _growth(self) -> float:
        """How many times their usual rows the last few loads all moved, if the feed has just grown."""
        loads, batch = self._member.loads, self._batch
        at = bisect_left(loads, self._run.id, key=_ID)
        shares = []
        for load in loads[max(at - _FEW_LOADS, 0) : at]:
            if usual := sum(self._like(batch.cycles[n].start) for n in cycles_served(self._member, load)):
                shares.append(self.moved([load]) / usual)
                if shares[-1] <= _GROWN * self._drift:
                    return self._drift
        return min(shares, default=self._drift)

    def _like(self, due: datetime) -> float:
        """Return the middle of the plain cycles at this time of other weeks, or else of the last few."""
        if weekly := self._weekly(due) or self._weekly(due, _WEEK):
            return median(weekly)
        last = bisect_left(self._batch.cycles, due, key=_START)
        return median(self._rows_in(range(last - _RECENT_CYCLES, last)) or [0])

    def _weekly(self, due: datetime, step: timedelta = -_WEEK) -> list[int]:
        times = (due + _MINUTE + week * step for week in range(1, _WEEKS + 1))
        past = (time for time in times if time <= self._batch.starts.catalog.now)
        return self._rows_in(set(map(self._batch.places.number_at, past)))

    def _rows_in(self, numbers: Iterable[int]) -> list[int]:
        return [rows for rows in map(self._plain_rows, numbers) if rows is not None]

    def _plain_rows(self, number: int) -> int | None:
        """Return the rows of a cycle's first load, unless they are odd or follow a lost cycle."""
        if number not in self._plain:
            loads = self._member.loads_in(number)[:1] if number >= 0 else []
            is_plain = loads and self._member.state(number - 1) not in CAUSES
            is_plain = is_plain and not self._batch.ledger.volumes.odd(loads[0])
            self._plain[number] = self.moved(loads) if is_plain else None
        return self._plain[number]


def cycles_served(member: Member, run: Execution) -> range:
    """Return the cycles whose rows a run had to read: its own, and those just before that had no load."""
    number = member.batch.places.number_of(run)
    lost = takewhile(lambda each: member.state(each) in CAUSES, range(number - 1, -1, -1))
    return range(min(lost, default=number), number + 1)


def loads_soon_after(member: Member, run: Execution) -> Sequence[Execution]:
    after = bisect_right(member.loads, run.id, key=_ID)
    return member.loads[after : after + _FEW_LOADS]


def caught_up(member: Member, load: Execution) -> Verdict:
    """Return whether the counts show that the first load after lost cycles brought their rows and its own."""
    stick, served = Yardstick(member, load), cycles_served(member, load)
    dues, rows = sorted(map(stick.usual, served)), stick.moved(member.loads_in(served[-1]))
    if dues[-1] < FEWEST_ROWS or not stick.spread:  # With the same rows every time, it is a full load.
        return Verdict.CANNOT_TELL
    verdict = stick.weigh(
        sum(dues) + stick.come_since_due(load) - rows, [LOST_SHARE * due for due in dues if due], dues
    )
    may_be_whole = rows >= _LEAST_OF_LARGEST * dues[-1] + _LEAST_OF_OTHERS * sum(dues[:-1])
    return Verdict.CANNOT_TELL if verdict == Verdict.MOVED_TOO_LITTLE and may_be_whole else verdict


def is_light(member: Member, loads: Sequence[Execution]) -> bool:
    """Whether a cycle's loads moved fewer rows than chance allows, though perhaps too many to be thin."""
    stick = Yardstick(member, loads[0])
    usual = stick.usual(member.batch.places.number_of(loads[0]))
    return usual >= FEWEST_ROWS and stick.moved(loads) < usual * (
        1 - max(_SPREADS * stick.spread, _LEAST_LATE)
    )


def came_late(member: Member, thin: Sequence[Volume]) -> Verdict:
    """Return whether thin loads' rows came soon after them. With CANNOT_TELL they probably did."""
    if any(load.unwritten for load in thin):  # Rows that a later load reads are not these.
        return Verdict.MOVED_TOO_LITTLE
    stick = Yardstick(member, thin[0].run, thin[-1].object_name)
    usual = list(map(stick.due_of, thin))
    lacks = [rows - (load.rows or 0) for rows, load in zip(usual, thin, strict=True)]
    missing, catalog = sum(lacks), member.batch.starts.catalog
    has_passed = any(not load.rows and catalog.has_moved_mark(load.run) for load in thin)
    for at, surge in _surges(member, stick, thin[-1], usual[-1]):
        dues = [due for _, own in surge for due in own]
        extra, slack = stick.moved(run for run, _ in surge) - sum(dues), _LEAST_LATE * sum(surge[0][1])
        # Where the next load was as usual, chance has had several tries.
        is_chance = at > 0 and extra <= _SPREADS * stick.spread * sum(dues)
        # Rows that a mark has passed do not trickle in, and a busy week can look like rows that do.
        is_slow = len(surge) > 1 and stick.moved([surge[0][0]]) - sum(surge[0][1]) < _MADE_UP * missing
        if is_chance or (is_slow and has_passed):
            continue
        if slack < _MADE_UP * missing <= extra <= _MOST_MADE_UP * missing + slack:
            verdict = stick.weigh(
                missing + stick.come_since_due(surge[-1][0]) - extra, lacks, [*usual, *dues]
            )
            return verdict if verdict == Verdict.RECOVERED and not is_slow else Verdict.CANNOT_TELL
    is_read_later = all(map(member.batch.ledger.volumes.has_kept_marks, thin))
    return _read_by_next(member, stick, thin[-1], usual) if is_read_later else Verdict.MOVED_TOO_LITTLE


def _read_by_next(member: Member, stick: Yardstick, last: Volume, missing: Sequence[float]) -> Verdict:
    """Return whether the next load from an unmoved mark can hold the rows, which the source may lack."""
    for _, ((run, dues), *_) in islice(_surges(member, stick, last, missing[-1]), 1):
        lacking = sum(missing) + sum(dues) - stick.moved([run])
        if dues and stick.weigh(lacking, [sum(missing)], [*missing, *dues]) != Verdict.MOVED_TOO_LITTLE:
            return Verdict.CANNOT_TELL
    return Verdict.MOVED_TOO_LITTLE


def _surges(
    member: Member, stick: Yardstick, thin: Volume, usual: float
) -> Iterator[tuple[int, list[tuple[Execution, list[float]]]]]:
    """Yield each of the first few loads after a thin one, by place, with the heavy loads that go on from it.

    A catch-up can take several loads, but it ends. Each comes with the usual rows of its cycles.
    """

    def with_dues(run: Execution) -> tuple[Execution, list[float]]:
        served = [n for n in cycles_served(member, run) if member.loads_in(n)[:1] in ([], [run])]
        if not member.batch.timetable.has_due_times and run.start and run.start - thin.start < _SOON:
            served = []  # Nothing was due, so it is a second try.
        return run, [stick.usual(number) or usual for number in served]

    def is_heavy(load: tuple[Execution, list[float]]) -> bool:
        run, dues = load
        return bool(dues) and stick.moved([run]) > sum(dues) * (1 + max(_LEAST_LATE, _HEAVY * stick.spread))

    later, at = member.loads.after(thin.run.id), 0
    while at < min(len(later), _FEW_LOADS):
        surge = [with_dues(later[at])]
        if is_heavy(surge[0]):
            surge += takewhile(is_heavy, map(with_dues, later[at + 1 : at + _LONGEST_SURGE]))
        yield at, surge
        at += len(surge)


def bad_movers(member: Member, moves: Iterable[MarkMove]) -> list[Execution]:
    """Return the runs that made any of these moves, but failed, were killed, or read stale input."""
    batch, starts = member.batch, member.batch.starts
    runs = (run for package in member.line for run in starts.catalog.unusual_runs_of(package.id))
    bad = [run for run in runs if run.status != Status.SUCCESS and not starts.is_live(run)]
    for number in batch.unusual_numbers if batch.leader else ():
        bad += [load for load in member.loads_in(number) if batch.is_stale(number, load)]
    movers = {m.execution_id for m in moves if m.previous_value not in (None, m.value)} if bad else ()
    return [run for run in bad if run.id in movers]
