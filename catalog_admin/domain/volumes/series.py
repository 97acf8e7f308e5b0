"""One package's loads, split into the feeds that are judged: by object, and by time of day."""

from bisect import bisect_left, bisect_right
from cmath import phase, rect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import groupby, pairwise
from math import tau
from operator import add
from statistics import median, median_low

import numpy as np

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.volumes.expected import FEWEST_LOADS, THIN_SHARE, Band, StatedRows, with_stated
from catalog_admin.domain.volumes.feed import Feed, is_even
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.shortfalls import left_out

_DAY = 86_400
_SHORTEST_SLOT = 300  # seconds
_EARLY_SHARE = 0.5  # of the usual wait. A load that comes sooner finds little that is new.
_SAME_ATTEMPT = timedelta(hours=18)
_HABIT_DAYS = 5  # with a short dip, after which another is no news in a frequent package


@dataclass(frozen=True, slots=True)
class Volume:
    run: Execution
    start: datetime
    rows: int | None  # None if unknown
    is_counted: bool  # If not, its 0 rows are inferred: the clean-up deletes counts of zero.
    band: Band | None = None  # None if the load was not judged
    object_name: str = ""  # where the rows and the band are those of one object among several
    set_aside: int = 0
    unwritten: int = 0  # read, but counted nowhere after that, where this is why it is thin
    is_holiday: bool = False

    @property
    def is_thin(self) -> bool:
        return not self.is_holiday and self.band is not None and (self.rows or 0) < self.band.low

    @property
    def is_high(self) -> bool:
        return self.band is not None and self.band.high is not None and (self.rows or 0) > self.band.high


class Series:
    """A package's real loads, from its first count on. Before that, none was logged or is left."""

    def __init__(
        self,
        starts: Starts,
        package_id: int,
        readings: Readings,
        first_id: int,
        stated: StatedRows | None,
        accepted: Sequence[datetime],
        is_lull: Callable[[date], bool],
    ) -> None:
        """`first_id` is the catalog's first run with a count."""
        self._history, self._id, self._readings = starts, package_id, readings
        self._stated, self._accepted, self._is_lull = stated, accepted, is_lull
        loads, counted = starts.real_loads(package_id), readings.rows
        ids, times = loads.ids.tolist(), loads.starts.tolist()
        since = bisect_left(ids, first_id)
        first = next(
            (at for at in range(since, len(ids)) if ids[at] in counted), since if stated else len(ids)
        )
        places = [at for at in range(first, len(ids)) if times[at]]
        self.runs, self.starts = loads.where(np.array(places, int)), list(filter(None, times[first:]))
        self._ids = [ids[at] for at in places]
        self.rows = [counted.get(id, 0) for id in self._ids]

    @cached_property
    def odd(self) -> Mapping[int, Volume]:
        """The loads outside their bands, by run and oldest first."""
        found = self._outside("", self.rows, range(len(self.rows)))
        for name, rows, places in self._objects():
            thin = {at: each for at, each in self._outside(name, rows, places).items() if each.is_thin}
            found = found | thin | {at: each for at, each in found.items() if each.is_thin}
        found |= self._left_out()
        return {self.runs[at].id: found[at] for at in sorted(found)}

    def volumes(self) -> list[Volume]:
        """Return every load with its band."""
        bands = self._bands(self.rows, range(len(self.rows)), self._stated, of_all=True)
        found = (self._volume(at, self.rows[at], bands.get(at)) for at in range(len(self.runs)))
        plain = (replace(each, band=None) if each.is_thin or each.is_high else each for each in found)
        return [self.odd.get(each.run.id, each) for each in plain]

    @cached_property
    def light_days(self) -> Mapping[int, float]:
        """The days of the week on which it moves far less, with their share of an ordinary day."""
        totals = defaultdict[int, int](int)
        for day, rows in zip(map(datetime.toordinal, self.starts), self.rows, strict=True):
            totals[day] += rows
        days: dict[int, list[int]] = {}
        for day, rows in totals.items():
            days.setdefault((day - 1) % 7, []).append(rows)
        figures = {day: median(own) for day, own in days.items()}
        usual = median(figures.values()) if figures else 0
        return {day: rows / usual for day, rows in figures.items() if rows < THIN_SHARE * usual}

    @cached_property
    def days_of_rest(self) -> frozenset[int]:
        """The days of the week on which it moves far less, or else the one or two on which it never runs."""
        idle = frozenset(range(7)) - set(map(datetime.weekday, self.starts))
        return frozenset(self.light_days) or (idle if len(idle) <= 2 else frozenset())

    @property
    def lacks_healthy_counts(self) -> bool:
        """Whether its last loads show no rows, and too few counts are left to tell that this is wrong."""
        loads = self._history.real_loads(self._id)[-FEWEST_LOADS:]
        is_empty = len(loads) == FEWEST_LOADS and not any(self._readings.rows.get(run.id) for run in loads)
        return is_empty and not self._stated and sum(map(bool, self.rows)) < FEWEST_LOADS

    def _left_out(self) -> dict[int, Volume]:
        """Return the loads that set aside, or did not write, an unusual share of what they read."""
        found, ids = {}, self._ids
        accepted = bisect_right(self.starts, self._accepted[-1]) if self._accepted else 0
        if not self._readings.set_aside.keys().isdisjoint(ids):
            aside = [self._readings.set_aside.get(id, 0) for id in ids]
            for at, band in left_out(list(map(add, self.rows, aside)), aside, accepted):
                found[at] = self._volume(at, self.rows[at], band)
        if not self._readings.unwritten.keys().isdisjoint(ids):
            lost = [self._readings.unwritten.get(id, 0) for id in ids]
            for at, band in left_out(self.rows, lost, accepted) if lost != self.rows else ():
                found[at] = replace(self._volume(at, self.rows[at] - lost[at], band), unwritten=lost[at])
        return found

    def _outside(self, name: str, rows: Sequence[int], places: range) -> dict[int, Volume]:
        stated = None if name else self._stated
        if not stated and is_even(rows[places.start : places.stop]):
            return {}
        bands = self._bands(rows, places, stated, of_all=stated is not None)
        found = {at: self._volume(at, rows[at], b, name) for at, b in bands.items() if not b.holds(rows[at])}
        if self._slots > 1 and not stated:
            thin = sorted(at for at, each in found.items() if each.is_thin)
            spells = [[at for _, at in own] for _, own in groupby(enumerate(thin), lambda e: e[1] - e[0])]
            short = [spell for spell in spells if len(spell) <= 2]
            times = [self.starts[spell[0]] for spell in short]
            is_scattered = len({t.date() for t in times}) >= _HABIT_DAYS and len({t.hour for t in times}) > 3
            if is_scattered and short[0][0] < len(rows) / 3:  # Dips that began lately are a fault.
                by_habit = {at for spell in short for at in spell}
                return {at: each for at, each in found.items() if at not in by_habit}
        return found

    def _bands(
        self, rows: Sequence[int], places: range, stated: StatedRows | None, *, of_all: bool
    ) -> dict[int, Band]:
        found: dict[int, Band] = {}
        for whole in self._lanes:
            lane = whole[bisect_left(whole, places.start) : bisect_left(whole, places.stop)]
            own = [rows[at] for at in lane]
            if of_all or not is_even(own):
                feed = Feed([self.starts[at] for at in lane], own, self._accepted, self._is_lull)
                found |= {lane[at]: band for at, band in feed.bands(of_all=of_all).items()}
        found |= {
            at: self._after_extra(b, at, rows) for at, b in found.items() if at - 1 not in self._regular
        }
        return {at: with_stated(found.get(at), stated) for at in self._regular} if stated else found

    def _after_extra(self, band: Band, at: int, rows: Sequence[int]) -> Band:
        """Return a band that allows for the rows which an extra load just before, such as a reload, took."""
        if not (at and band.usual and self._has_rhythm and self._usual_wait):
            return band
        taken = min(rows[at - 1] / band.usual, max(1 - self._waits[at - 1] / self._usual_wait, 0))
        return replace(band, low=band.low * (1 - taken))

    def _volume(self, at: int, rows: int, band: Band | None, name: str = "") -> Volume:
        run, read = self.runs[at], self._readings
        is_counted = name in self._by_object(run) if name else run.id in read.rows
        return Volume(run, self.starts[at], rows, is_counted, band, name, read.set_aside.get(run.id, 0))

    def _by_object(self, run: Execution) -> Mapping[str, int]:
        found = self._readings.objects.get(run.id, {})
        return {found: self._readings.rows[run.id]} if isinstance(found, str) else found

    def _objects(self) -> Iterator[tuple[str, list[int], range]]:
        """Yield each of several objects, with its rows and the loads that owe them."""
        if dict not in set(map(type, map(self._readings.objects.get, self._ids))):
            return
        counts = list(map(self._by_object, self.runs))
        seen = grouped(((name, at) for at, own in enumerate(counts) for name in own), lambda each: each[0])
        firsts = {own[0][1] for own in seen.values()}
        for name, own in seen.items():
            if name and len(own) >= FEWEST_LOADS:
                after = own[-1][1] + 1  # If another name begins there, it was renamed.
                places = range(own[0][1], after if after in firsts else len(counts))
                yield name, [each.get(name, 0) for each in counts], places

    @cached_property
    def _waits(self) -> Sequence[float]:
        return [(later - before).total_seconds() for before, later in pairwise(self.starts)]

    @cached_property
    def _usual_wait(self) -> float:
        return median_low(self._waits or [_DAY])

    @cached_property
    def _has_rhythm(self) -> bool:
        """Without one, as when it is run by hand, no load is extra and no time of day is its own."""
        usual = self._usual_wait
        return 4 * sum(0.75 * usual <= wait <= 1.25 * usual for wait in self._waits) >= len(self._waits)

    @cached_property
    def _slots(self) -> int:
        """How many times of day have a feed of their own, since nights differ from noons."""
        is_frequent = len(self.runs) > 1.5 * len(set(map(datetime.toordinal, self.starts)))
        slots = max(round(_DAY / max(self._usual_wait, _SHORTEST_SLOT)), 2)
        return slots if is_frequent and self._has_rhythm else 1

    @cached_property
    def _regular(self) -> set[int]:
        """The loads that are neither extra, nor follow a run that failed after moving rows."""
        shortest = _EARLY_SHARE * self._usual_wait if self._has_rhythm else 0
        found = {at for at, wait in enumerate([shortest, *self._waits][: len(self.runs)]) if wait >= shortest}
        for run in self._history.catalog.unusual_runs_of(self._id):
            if run.status == Status.FAILED and run.start and self._readings.rows.get(run.id):
                at = bisect_left(self._ids, run.id)
                if at < len(self.runs) and self.starts[at] - run.start < _SAME_ATTEMPT:
                    found.discard(at)
        return found

    @cached_property
    def _lanes(self) -> Sequence[Sequence[int]]:
        places, slots = sorted(self._regular), self._slots
        if slots == 1:
            return [places]
        turns = [(t.hour * 3600 + t.minute * 60 + t.second) * slots / _DAY for t in self.starts]
        middle = phase(sum(rect(1, tau * turn) for turn in turns[-200:])) / tau
        return list(grouped(places, lambda at: round(turns[at] - middle) % slots).values())
