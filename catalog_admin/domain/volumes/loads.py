"""The volumes of a catalog's loads: which were thin, which too large, and which days were holidays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from math import inf

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.series import Series, Volume

_FEWEST_FEEDS = 3  # that fall together on a holiday
_LIKE_WEEKEND = 2.5  # times a feed's weekend level, or as much less
_MOST_HOLIDAYS, _WITHIN_DAYS = 2, 4  # More of them together are an outage.


class Volumes:
    """Each answer is worked out once, when first asked for."""

    def __init__(
        self,
        starts: Starts,
        readings: Readings,
        stated: Mapping[int, StatedRows],
        accepted: Mapping[int, Sequence[datetime]],
    ) -> None:
        self._starts, self.readings, self.stated, self._accepted = starts, readings, stated, accepted
        self._odd: dict[int, Mapping[int, Volume]] = {}

    def odd_of(self, package_id: int) -> Mapping[int, Volume]:
        """Return a package's loads outside their bands, by run and oldest first."""
        if package_id not in self._odd:
            series = self._series.get(package_id)
            self._odd[package_id] = (
                {
                    id: replace(load, is_holiday=True)
                    if _is_like_weekend(series, load, inf) and load.start.date() in self.holidays
                    else load
                    for id, load in series.odd.items()
                }
                if series
                else {}
            )
        return self._odd[package_id]

    def odd(self, run: Execution) -> Volume | None:
        return self.odd_of(run.package_id).get(run.id)

    def thin_among(self, loads: Sequence[Execution]) -> Volume | None:
        """Return the thin one of a cycle's loads, unless another of them brought the rows."""
        thin = next((found for run in loads if (found := self.odd(run)) and found.is_thin), None)
        if thin is None or thin.band is None or len(loads) == 1:
            return thin
        later = (self.readings.rows.get(run.id, 0) for run in loads if run.id >= thin.run.id)
        is_whole = self.was_made_up([thin]) if thin.object_name else sum(later) >= thin.band.low
        return None if is_whole else thin

    def was_made_up(self, thin: Sequence[Volume]) -> bool:
        """Whether the rows that a package's thin loads lack came soon after them."""
        return self._series[thin[-1].run.package_id].was_made_up(thin)

    def of_package(self, package_id: int) -> list[Volume]:
        """Return the volume of each real load, oldest first."""
        series, odd = self._series.get(package_id), self.odd_of(package_id)
        known = {each.run.id: each for each in (series.volumes() if series else ())} | dict(odd)
        loads = self._starts.real_loads(package_id)
        return [known.get(run.id) or Volume(run, run.start, None, False) for run in loads if run.start]

    def lacks_healthy_counts(self, package_id: int) -> bool:
        return package_id in self._series and self._series[package_id].lacks_healthy_counts

    @cached_property
    def holidays(self) -> frozenset[date]:
        """The days on which most feeds with the same light days fell to their own level of those days."""
        fallen = Counter(
            (day, frozenset(series.light_days))
            for series in self._series.values()
            for day in {load.start.date() for load in series.odd.values() if _is_like_weekend(series, load)}
        )
        if not (many := {key: feeds for key, feeds in fallen.items() if feeds >= _FEWEST_FEEDS}):
            return frozenset()
        alike = Counter(frozenset(series.light_days) for series in self._series.values())
        found = [key for key, feeds in many.items() if 2 * feeds >= alike[key[1]]]
        return frozenset(
            day
            for day, week in found
            if sum(w == week and abs((d - day).days) <= _WITHIN_DAYS for d, w in found) <= _MOST_HOLIDAYS
        )

    @cached_property
    def _series(self) -> Mapping[int, Series]:
        """A batch moves no rows of its own."""
        catalog, read = self._starts.catalog, self.readings
        ids, first = (
            catalog.packages.keys() - catalog.batch_ids if read.rows else (),
            min(read.rows, default=0),
        )
        return {
            id: Series(self._starts, id, read, first, self.stated.get(id), self._accepted.get(id, ()))
            for id in ids
        }


def _is_like_weekend(series: Series, load: Volume, most: float = _LIKE_WEEKEND) -> bool:
    if not load.is_thin or load.band is None or load.set_aside > (load.rows or 0):
        return False
    share = (load.rows or 0) / load.band.usual
    levels = series.light_days.values()
    is_light_day = load.start.weekday() in series.light_days
    return (
        bool(levels)
        and not is_light_day
        and min(levels) / _LIKE_WEEKEND <= share
        and (most == inf or share <= max(levels) * most)
    )
