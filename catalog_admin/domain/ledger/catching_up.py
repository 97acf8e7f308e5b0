"""Whether the rows that later loads moved are enough for what an incremental load had missed."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from operator import attrgetter
from statistics import median

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.ledger.cells import CAUSES
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.volumes.series import Volume

_ID = attrgetter("id")
_MINUTE, _SOON, _WEEK = timedelta(minutes=1), timedelta(hours=1), timedelta(weeks=1)
_WEEKS, _RECENT_CYCLES, _LOADS_TO_MAKE_UP = 5, 7, 3
_MADE_UP = 0.7  # of the missing rows
_MOST_MADE_UP = 1.5  # More than that is rows read again, after a mark was set back.
_CHANCE = 0.15  # of a usual load, which it can have extra on any day
_STEADY = 0.6  # of the most rows of like cycles
_FEWEST_ROWS = 100  # Fewer can be the same rows at the mark, read every time.
_LEAST_OF_LARGEST, _LEAST_OF_OTHERS = 0.5, 0.9  # of the cycles' rows, since one that changed twice comes once


def cycles_served(member: Member, run: Execution) -> range:
    """Return the cycles whose rows a run had to read: its own, and those just before that had no load."""
    number = member.batch.places.number_of(run)
    lost = takewhile(lambda each: member.state(each) in CAUSES, range(number - 1, -1, -1))
    return range(min(lost, default=number), number + 1)


def like_rows(member: Member, due: datetime, object_name: str = "") -> list[int]:
    """Return the rows of plain cycles at this time of the weeks before, or else of the last few."""
    batch, volumes = member.batch, member.batch.ledger.volumes

    def plain(numbers: Iterable[int]) -> list[int]:
        found = (member.loads_in(number) for number in dict.fromkeys(numbers) if number >= 0)
        return [
            volumes.rows_of(own[0], object_name)
            for own in found
            if own and not volumes.odd(own[0]) and len(cycles_served(member, own[0])) == 1
        ]

    weekly = plain(batch.places.number_at(due + _MINUTE - week * _WEEK) for week in range(1, _WEEKS + 1))
    last = bisect_left(batch.cycles, due, key=attrgetter("start"))
    return weekly if len(weekly) > 1 else plain(range(last - _RECENT_CYCLES, last))


def usual_rows(member: Member, due: datetime, object_name: str = "") -> float:
    return median(like_rows(member, due, object_name) or [0])


def fell_short(member: Member, load: Execution) -> bool:
    """Whether a steady feed's first load after lost cycles moved too few rows to have caught up."""
    served, readings = cycles_served(member, load), member.batch.ledger.volumes.readings
    if len(served) == 1 or load.id not in readings.rows:
        return False
    like = [like_rows(member, member.batch.cycles[number].start) for number in served]
    seen = {rows for own in like for rows in own}
    if (
        len(seen) < 2
        or max(seen) < _FEWEST_ROWS
        or not all(len(own) > 2 and min(own) >= _STEADY * max(own) for own in like)
    ):
        return False
    *others, largest = sorted(median(own) for own in like)
    rows = sum(readings.rows.get(each.id, 0) for each in member.loads_in(served[-1]))
    return rows < _LEAST_OF_LARGEST * largest + _LEAST_OF_OTHERS * sum(others)


def loads_soon_after(member: Member, run: Execution) -> Sequence[Execution]:
    after = bisect_right(member.loads, run.id, key=_ID)
    return member.loads[after : after + _LOADS_TO_MAKE_UP]


def _growth(member: Member, run: Execution, name: str) -> float:
    """Return how many times their usual rows the few loads before a run moved, and at least 1."""
    batch, at = member.batch, bisect_left(member.loads, run.id, key=_ID)
    before = ((load, batch.places.number_of(load)) for load in member.loads[:at][-_LOADS_TO_MAKE_UP:])
    usual = ((load, usual_rows(member, batch.cycles[number].start, name)) for load, number in before)
    return max(
        median([batch.ledger.volumes.rows_of(load, name) / rows for load, rows in usual if rows] or [1]), 1
    )


def was_only_late(member: Member, thin: Sequence[Volume]) -> bool:
    """Whether thin loads' rows came soon after them, besides those of any cycle that was lost meanwhile."""
    volumes, name, cycles = member.batch.ledger.volumes, thin[-1].object_name, member.batch.cycles
    if not (band := thin[-1].band) or any(load.unwritten for load in thin):
        return False  # Rows that a later load reads are not those that were read and never written.
    growth = _growth(member, thin[0].run, name)
    missing = sum(growth * load.band.usual - (load.rows or 0) for load in thin if load.band)

    def brings_them(run: Execution) -> bool:
        served = [
            number for number in cycles_served(member, run) if member.loads_in(number)[:1] in ([], [run])
        ]
        if not member.batch.timetable.has_due_times and run.start and run.start - thin[-1].start < _SOON:
            served = []  # Nothing was due, so it is a second try.
        due = growth * sum(usual_rows(member, cycles[number].start, name) or band.usual for number in served)
        extra = volumes.rows_of(run, name) - due
        return _CHANCE * due < _MADE_UP * missing <= extra <= _MOST_MADE_UP * missing + _CHANCE * due

    return any(map(brings_them, loads_soon_after(member, thin[-1].run)))
