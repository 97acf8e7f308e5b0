"""One package's loads, split into the feeds that are judged: by object, and by time of day."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby
from math import atan2, inf, tau
from statistics import correlation, median

import numpy as np

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.catalog.volumes import ByRun
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.volumes.counters import numbers_passed
from catalog_admin.domain.volumes.expected import FEWEST_LOADS, THIN_SHARE, Band, StatedRows, with_stated
from catalog_admin.domain.volumes.feed import Feeds, weekdays
from catalog_admin.domain.volumes.hindsight import are_of_whole_table, is_quiet_day
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.shortfalls import left_out

_DAY = 86_400
_SHORTEST_SLOT = 300  # seconds
_EARLY_SHARE = 0.5  # of the usual wait. A load that comes sooner finds little that is new.
_SAME_ATTEMPT = timedelta(hours=18)
_RANKED_LOADS, _IN_STEP = 12, 0.8  # the correlation of the ranks of so many waits and rows
_FEW_PASSED = 0.02  # of the usual rows, as numbers that a source left unused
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
    broke_off: bool = False  # It is no real load, but it moved its mark.

    @property
    def is_thin(self) -> bool:
        is_low = self.band is not None and (self.rows or 0) < self.band.low
        return is_low and not (self.is_holiday or self.is_in_doubt)

    @property
    def is_in_doubt(self) -> bool:
        """Whether it was light on a day of the week that no other load shows the usual rows of."""
        return self.band is not None and self.band.is_guess and (self.rows or 0) < self.band.low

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
        stated: StatedRows | None,
        accepted: Sequence[datetime],
        failures: Sequence[Execution],
    ) -> None:
        """`failures` has its runs that failed after moving rows or a mark."""
        self._history, self._id, self._readings = starts, package_id, readings
        stated = stated if stated and (stated.least, stated.most) != (None, None) else None
        self._stated, self._accepted = stated, accepted
        loads = starts.real_loads(package_id)
        if earlier := readings.earlier.get(package_id):
            loads = RunTable.of(earlier).with_rows(loads)
        ids, times = loads.ids, loads.starts
        rows = readings.rows.at(ids, -1)
        is_kept = (
            ids >= readings.rows.ids[0]
            if stated and rows.max(initial=-1) < 0
            else np.logical_or.accumulate(rows >= 0)
        )
        is_kept &= ~np.isnat(times)
        self.runs, self._ids = loads.where(is_kept), ids[is_kept]
        self.starts, self.rows = times[is_kept], np.maximum(rows[is_kept], 0)
        self._waits = np.diff(self.starts) / np.timedelta64(1, "s")
        self._usual_wait = (
            np.sort(self._waits).item((len(self._waits) - 1) // 2) if len(self._waits) else _DAY
        )
        # Without a rhythm, as when it is run by hand, no load is extra and no time of day is its own.
        on_time = np.count_nonzero(np.abs(self._waits - self._usual_wait) <= self._usual_wait / 4)
        self._has_rhythm = 4 * on_time >= len(self._waits)
        # A regular load is neither extra, nor follows one of the failures.
        self._is_regular = np.ones(len(self.runs), bool)
        self._is_regular[1:] = self._waits >= _EARLY_SHARE * self._usual_wait * self._has_rhythm
        for run in failures:
            at = self.runs.count_below(run.id)
            if run.start and at < len(self.runs) and self.starts.item(at) - run.start < _SAME_ATTEMPT:
                self._is_regular[at] = False

    def feeds(self, *, of_all: bool = False) -> dict[str, Feeds]:
        """Return what is to be judged: all its rows under no name, and those of each of several objects."""
        places, slots = np.flatnonzero(self._is_regular), self._slot_of_each
        places = places[np.argsort(slots[places], kind="stable")]

        def part(own: Column, rows: Column, of_all: bool) -> Feeds:
            lengths = np.bincount(slots[own])
            return Feeds(own, self.starts[own], rows[own], lengths[lengths > 0], self._accepted, of_all)

        return {"": part(places, self.rows, of_all or self._stated is not None)} | {
            name: part(places[(owing.start <= places) & (places < owing.stop)], rows, False)
            for name, rows, owing in self._owed_objects()
        }

    def odd(self, bands: Mapping[str, Mapping[int, Band]]) -> dict[int, Volume]:
        """Return the loads outside the bands that their `feeds` got, by run and oldest first."""
        found = self._outside("", bands[""])
        for name in filter(None, bands):
            thin = {at: each for at, each in self._outside(name, bands[name]).items() if each.is_thin}
            found = found | thin | {at: each for at, each in found.items() if each.is_thin}
        found |= self._left_out()
        return {found[at].run.id: found[at] for at in sorted(found)}

    def volumes(self, bands: Mapping[int, Band]) -> list[Volume]:
        """Return every load, with its band if it lies inside."""
        bands = self._adjusted("", bands)
        found = (self._volume(at, bands.get(at)) for at in range(len(self.runs)))
        return [replace(each, band=None) if each.is_thin or each.is_high else each for each in found]

    def is_back(self, thin: Volume, odd_ids: Collection[int]) -> bool:
        """Whether the sound loads since a thin one have the rows that it lacks."""
        since = self._rows_of(thin.object_name)[self._are_sound(odd_ids) & (self._ids > thin.run.id)]
        return bool(thin.band and len(since) and np.median(since) >= thin.band.low)

    def looks_full(self, object_name: str, odd_ids: Collection[int]) -> bool:
        """Whether its sound loads have the counts of a whole table."""
        return are_of_whole_table(
            self._rows_of(object_name)[self._are_sound(odd_ids)], max(self._slots // 2, 1)
        )

    def has_passed_rows(self, load: Volume) -> bool | None:
        """Whether a load passed over rows, or None if its mark does not count them."""
        if load.object_name or not (load.band and self._readings.rises):
            return None
        at = self.runs.count_below(load.run.id)
        passed = numbers_passed(self.rows, self._readings.rises.at(self._ids), at)
        return None if passed is None else passed > _FEW_PASSED * load.band.usual

    def was_quiet(self, thin: Volume, odd_ids: Collection[int]) -> bool:
        """Whether a thin load fits the sound ones around it, of its object and its time of day."""
        rows, at = self._rows_of(thin.object_name), self.runs.count_below(thin.run.id)
        own = self._are_sound(odd_ids) & (rows > 0) & (self._slot_of_each == self._slot_of_each[at])
        return is_quiet_day(self.starts[own], rows[own], self.starts[at : at + 1], thin.rows or 0)

    def spells(self, odd: Mapping[int, Volume]) -> tuple[Column, Mapping[int, Sequence[Volume]]]:
        """Return the IDs of its sound loads with rows, and the thin ones by the number of those before."""
        thin = [id for id in sorted(odd) if odd[id].is_thin]
        ids = np.setdiff1d(self._ids[self.rows > 0], thin)
        return ids, grouped(map(odd.__getitem__, thin), lambda load: int(ids.searchsorted(load.run.id)))

    def _are_sound(self, odd_ids: Collection[int]) -> Column:
        return np.asarray(self._is_regular & ~np.isin(self._ids, list(odd_ids)))

    @cached_property
    def light_days(self) -> Mapping[int, float]:
        """The days of the week on which it moves far less, with their share of an ordinary day."""
        dates, date_of = np.unique(self.starts.astype("datetime64[D]"), return_inverse=True)
        days: dict[int, list[float]] = {}
        for day, rows in zip(weekdays(dates).tolist(), np.bincount(date_of, self.rows).tolist(), strict=True):
            days.setdefault(day, []).append(rows)
        figures = {day: median(own) for day, own in days.items()}
        usual = median(figures.values()) if figures else 0
        return {day: rows / usual for day, rows in figures.items() if rows < THIN_SHARE * usual}

    @cached_property
    def days_of_rest(self) -> frozenset[int]:
        """The days of the week on which it moves far less, or else the one or two on which it never runs."""
        idle = frozenset(range(7)).difference(weekdays(self.starts).tolist())
        return frozenset(self.light_days) or (idle if len(idle) <= 2 else frozenset())

    @property
    def lacks_healthy_counts(self) -> bool:
        """Whether its last loads show no rows, and too few counts are left to tell that this is wrong."""
        if self._stated or np.count_nonzero(self.rows) >= FEWEST_LOADS:
            return False
        loads = self._history.real_loads(self._id)[-FEWEST_LOADS:]
        return len(loads) == FEWEST_LOADS and not self._readings.rows.at(loads.ids).any()

    def _left_out(self) -> dict[int, Volume]:
        """Return the loads that set aside, or did not write, an unusual share of what they read."""
        if not (self._readings.set_aside or self._readings.unwritten):
            return {}
        aside, lost = (each.at(self._ids) for each in (self._readings.set_aside, self._readings.unwritten))
        accepted = (
            int(self.starts.searchsorted(np.datetime64(self._accepted[-1]), "right")) if self._accepted else 0
        )
        found = {at: self._volume(at, band) for at, band in left_out(self.rows + aside, aside, accepted)}
        for at, band in left_out(self.rows, lost, accepted) if (lost != self.rows).any() else ():
            unwritten = int(lost[at])
            found[at] = replace(
                self._volume(at, band), rows=int(self.rows[at]) - unwritten, unwritten=unwritten
            )
        return found

    def _outside(self, name: str, bands: Mapping[int, Band]) -> dict[int, Volume]:
        rows = self._rows_of(name)
        bands = {at: band for at, band in self._adjusted(name, bands).items() if not band.holds(rows[at])}
        found = {at: self._volume(at, band, name) for at, band in bands.items()}
        by_habit = self._habitual_dips(found) if self._slots > 1 and (name or not self._stated) else ()
        return {at: each for at, each in found.items() if at not in by_habit}

    def _habitual_dips(self, odd: Mapping[int, Volume]) -> set[int]:
        """Return a frequent package's short dips, if they have long come at all hours."""
        thin = sorted(at for at, each in odd.items() if each.is_thin)
        spells = [[at for _, at in own] for _, own in groupby(enumerate(thin), lambda e: e[1] - e[0])]
        short = [spell for spell in spells if len(spell) <= 2]
        times = [odd[spell[0]].start for spell in short]
        is_scattered = len({t.date() for t in times}) >= _HABIT_DAYS and len({t.hour for t in times}) > 3
        is_habit = is_scattered and short[0][0] < len(self.runs) / 3  # Dips that began lately are a fault.
        return {at for spell in short for at in spell} if is_habit else set()

    def _adjusted(self, name: str, bands: Mapping[int, Band]) -> dict[int, Band]:
        """Return the bands after what extra loads took, and with the limits that the user stated."""
        rows = self._rows_of(name)
        found = {
            at: self._after_short_wait(self._after_extra(band, at, rows), at) for at, band in bands.items()
        }
        if name or not self._stated:
            return found
        return {
            at: with_stated(found.get(at), self._stated) for at in np.flatnonzero(self._is_regular).tolist()
        }

    def _after_extra(self, band: Band, at: int, rows: Column) -> Band:
        """Return a band that allows for the rows which an extra or late load just before took."""
        if not (at and band.usual and self._has_rhythm and 0 <= self._waits.item(at - 1) < self._usual_wait):
            return band
        extra = rows.item(at - 1)
        if self._is_regular[at - 1]:
            week = max(round(7 * _DAY / self._usual_wait), 1)
            extra -= median(rows[at - 1 :: -week][1:5].tolist() or [extra])
        taken = min(max(extra, 0) / band.usual, 1 - self._waits.item(at - 1) / self._usual_wait)
        return replace(band, low=band.low * (1 - taken))

    def _after_short_wait(self, band: Band, at: int) -> Band:
        """Return a band that allows for an early load, in a feed on events whose rows grow with the wait."""
        wait = self._waits.item(at - 1) if at and not self._has_rhythm else inf
        if not (0 <= wait < self._usual_wait and self._grows_with_wait):
            return band
        low = band.low * wait / self._usual_wait
        return replace(band, low=low if low >= 1 else 0)

    @cached_property
    def _grows_with_wait(self) -> bool:
        waits, rows = (np.sort(each).searchsorted(each) for each in (self._waits, self.rows[1:]))
        can_rank = len(waits) >= _RANKED_LOADS and waits.any() and rows.any()
        return bool(can_rank and correlation(waits.tolist(), rows.tolist()) > _IN_STEP)

    def _volume(self, at: int, band: Band | None, name: str = "") -> Volume:
        run, counted = self.runs[at], self._objects[name] if name else self._readings.rows
        rows, aside = counted.get(run.id), self._readings.set_aside.get(run.id, 0)
        return Volume(run, self.starts.item(at), rows or 0, rows is not None, band, name, aside)

    def _rows_of(self, name: str) -> Column:
        return self._objects[name].at(self._ids) if name else self.rows

    @cached_property
    def _objects(self) -> Mapping[str, ByRun]:
        return self._readings.objects.among(self._ids)

    def _owed_objects(self) -> Iterator[tuple[str, Column, range]]:
        """Yield each of several objects, with its rows and the loads that owe them."""
        seen = {name: self._ids.searchsorted(own.ids).tolist() for name, own in self._objects.items()}
        firsts = {places[0] for places in seen.values()}
        for name, places in seen.items():
            if name and len(places) >= FEWEST_LOADS:
                after = places[-1] + 1  # If another name begins there, it was renamed.
                yield (
                    name,
                    self._rows_of(name),
                    range(places[0], after if after in firsts else len(self.runs)),
                )

    @cached_property
    def _slots(self) -> int:
        """How many times of day have a feed of their own, since nights differ from noons."""
        is_frequent = len(self.runs) > 1.5 * len(set(self.starts.astype("datetime64[D]").view(int).data))
        slots = max(round(_DAY / max(self._usual_wait, _SHORTEST_SLOT)), 2)
        return slots if is_frequent and self._has_rhythm else 1

    @cached_property
    def _slot_of_each(self) -> Column:
        if self._slots == 1:
            return np.zeros(len(self.runs), np.int16)
        turns = self.starts.astype("datetime64[s]").astype(int) % _DAY * self._slots / _DAY
        angles = tau * turns[-200:]
        middle = atan2(np.sin(angles).sum(), np.cos(angles).sum()) / tau
        return np.asarray(np.rint(turns - middle).astype(np.int16) % self._slots)
