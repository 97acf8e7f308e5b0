"""The volumes of a catalog's loads: which were thin, which too large, and which days were holidays."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from catalog_admin.domain.catalog.rows import Execution, Mark, Status
from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.feed import judge
from catalog_admin.domain.volumes.holidays import find_holiday_loads, find_lulls, is_widely_kept
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.passed_over import passed_over
from catalog_admin.domain.volumes.series import Series, Volume
from catalog_admin.domain.volumes.unmoved import still_lies_before


class _Judged(NamedTuple):
    """Only a package with a load outside its band keeps its series, which takes 3 kB or more."""

    series: Mapping[int, Series]
    outside: Mapping[Series, Mapping[int, Volume]]
    is_lull: Callable[[date], bool]
    on_holidays: Collection[int]  # the runs that a holiday explains
    without_healthy_counts: Collection[int]  # packages


class Volumes:
    """Each answer is worked out once, when first asked for."""

    def __init__(
        self,
        starts: Starts,
        readings: Readings,
        stated: Mapping[int, StatedRows],
        accepted: Mapping[int, Sequence[datetime]],
        days_off: Collection[date] = (),
    ) -> None:
        self.days_off = days_off
        self._starts, self.readings, self.stated, self._accepted = starts, readings, stated, accepted
        self._spells = dict[int, tuple[Column, Mapping[int, Sequence[Volume]]]]()

    def odd_of(self, package_id: int) -> Mapping[int, Volume]:
        """Return a package's loads outside their bands, by run and oldest first."""
        return self._odd.get(package_id, {})

    def odd(self, run: Execution) -> Volume | None:
        return self.odd_of(run.package_id).get(run.id)

    def thin_among(self, loads: Sequence[Execution], others: Sequence[Execution]) -> Volume | None:
        """Return the thin one of a cycle's loads, unless another of them brought the rows.

        Another start of the cycle that took the mark past its rows comes first, since it is the cause.
        """
        thin = next((found for run in loads if (found := self.odd(run)) and found.is_thin), None)
        if thin and thin.band and len(loads) > 1:
            rows = sum(self.rows_of(run, thin.object_name) for run in loads if run.id >= thin.run.id)
            thin = None if rows >= thin.band.low else thin
        return next(filter(None, map(self.odd, others)), thin)

    def rows_of(self, run: Execution, object_name: str = "") -> int:
        """Return the rows that a run moved of one object or, with no name, of all."""
        if object_name:
            return self.readings.objects.of_run(run.id).get(object_name, 0)
        return self.readings.rows.get(run.id, 0)

    def of_package(self, package_id: int) -> list[Volume]:
        """Return the volume of each real load, oldest first."""
        series, odd = self._series(package_id), self.odd_of(package_id)
        is_lull = self._judged.is_lull
        volumes = series.volumes(*judge([series.feeds(of_all=True)[""]], is_lull)) if series else ()
        held = self._starts.catalog.by_id
        known = {each.run.id: each for each in volumes if each.run.id in held} | dict(odd)
        loads = self._starts.real_loads(package_id)
        plain = {run.id: Volume(run, run.start, None, False) for run in loads if run.start}
        return [volume for _, volume in sorted((plain | known).items())]

    def last_sound_id(self, package_id: int) -> int:
        """Return a package's last load that moved rows and was not thin, or 0."""
        return int(self._spells_of(package_id)[0].max(initial=0))

    def spell_of(self, thin: Execution) -> Sequence[Volume]:
        """Return the thin loads that no sound one parts from this one. The first may not be held."""
        sound_ids, spells = self._spells_of(thin.package_id)
        return spells[int(sound_ids.searchsorted(thin.id))]

    def _spells_of(self, package_id: int) -> tuple[Column, Mapping[int, Sequence[Volume]]]:
        """Return the IDs of a package's sound loads, and its thin ones by the number of sound ones before."""
        if package_id not in self._spells:
            series, odd = self._series(package_id), self.odd_of(package_id)
            self._spells[package_id] = (
                series.spells({**self._outside(series), **odd})
                if series
                else (np.empty(0, int), {0: [*odd.values()]})
            )
        return self._spells[package_id]

    def is_of_full_load(self, thin: Volume) -> bool:
        """Whether a full load has replaced a thin one, by the user's word or by its counts and marks.

        A steady incremental feed has such counts too, so they count only where other packages have marks.
        """
        series = self._series(thin.run.package_id)
        if thin.broke_off or not (series and series.is_back(thin, self._outside(series))):
            return False
        if self.stated.get(thin.run.package_id, StatedRows()).is_full_load:
            return True
        is_known = self._starts.catalog.packages_with_marks and self.may_be_of_full_load(thin)
        return bool(is_known) and series.looks_full(thin.object_name, self._outside(series))

    def may_be_of_full_load(self, thin: Volume) -> bool:
        """Whether a thin load's package has neither a mark nor light days, which no whole table has."""
        id = thin.run.package_id
        if thin.broke_off or id in self._starts.catalog.packages_with_marks:
            return False
        return not self._judged.series[id].light_days

    def has_kept_marks(self, thin: Volume) -> bool:
        """Whether an empty load left its marks where they were, so that the next load reads from there."""
        if thin.rows or thin.broke_off or thin.object_name or thin.set_aside or thin.unwritten:
            return False
        if thin.run.id < self.last_sound_id(thin.run.package_id):
            return thin.run.id in self.readings.unmoved
        marks = self._marks.get(thin.run.package_id, ())
        return bool(marks) and all(still_lies_before(mark, thin.run) for mark in marks)

    def was_quiet_day(self, thin: Volume) -> bool:
        """Whether a thin load's mark, a holiday or the loads since show that too much was expected of it."""
        if not (thin.band and thin.band.is_learned):
            return False
        series = self._judged.series[thin.run.package_id]
        if (has_passed := series.has_passed_rows(thin)) is not None:
            return not has_passed
        if not thin.rows:  # The source was closed.
            return (
                self.has_kept_marks(thin) and bool(series.days_of_rest) and is_widely_kept(thin.start.date())
            )
        return series.was_quiet(thin, self._outside(series))

    def lacks_healthy_counts(self, package_id: int) -> bool:
        return package_id in self._judged.without_healthy_counts

    @property
    def holidays(self) -> frozenset[date]:
        return frozenset(
            load.start.date() for own in self._odd.values() for load in own.values() if load.is_holiday
        )

    @cached_property
    def _odd(self) -> Mapping[int, Mapping[int, Volume]]:
        def excused(load: Volume) -> Volume:
            return replace(load, is_holiday=True) if load.run.id in judged.on_holidays else load

        held, judged = self._starts.catalog.by_id, self._judged
        found = {
            id: {run: excused(load) for run, load in judged.outside[series].items() if run in held}
            for id, series in judged.series.items()
        }
        for load in passed_over(self._starts, self.readings.rows):
            own = found.get(load.run.package_id, {}) | {load.run.id: load}
            found[load.run.package_id] = dict(sorted(own.items()))
        return found

    def _outside(self, series: Series) -> Mapping[int, Volume]:
        return self._judged.outside.get(series, {})

    @cached_property
    def _judged(self) -> _Judged:
        """Judging all packages at once costs little more than one."""
        catalog = self._starts.catalog
        every = {id: series for id in catalog.packages if (series := self._new_series(id))}
        is_lull = find_lulls(every.values(), catalog.unread.period_from_id).__contains__
        asked = {series: series.feeds() for series in every.values()}
        bands = iter(judge([feeds for own in asked.values() for feeds in own.values()], is_lull))
        outside = {series: series.odd({name: next(bands) for name in own}) for series, own in asked.items()}
        return _Judged(
            {id: series for id, series in every.items() if outside[series]},
            {series: odd for series, odd in outside.items() if odd},
            is_lull,
            find_holiday_loads(outside, self.days_off),
            {id for id, series in every.items() if series.lacks_healthy_counts},
        )

    @cached_property
    def _marks(self) -> Mapping[int | None, Sequence[Mark]]:
        return grouped(self._starts.catalog.marks, attrgetter("package_id"))

    def _series(self, package_id: int) -> Series | None:
        return self._judged.series.get(package_id) or self._new_series(package_id)

    def _new_series(self, id: int) -> Series | None:
        """A batch moves no rows of its own."""
        catalog, read = self._starts.catalog, self.readings
        if not read.rows or id in catalog.batch_ids or id not in catalog.packages:
            return None
        failed = (run for run in catalog.unusual_runs_of(id) if run.status == Status.FAILED)
        have_moved = [run for run in failed if read.rows.get(run.id) or catalog.has_moved_mark(run)]
        return Series(self._starts, id, read, self.stated.get(id), self._accepted.get(id, ()), have_moved)
