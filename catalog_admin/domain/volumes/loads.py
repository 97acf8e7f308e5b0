"""The volumes of a catalog's loads: which were thin, which too large, and which days were holidays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.holidays import find_holidays, find_lulls, is_excused_by_a_holiday
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.series import Series, Volume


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
                    if is_excused_by_a_holiday(series, load) and load.start.date() in self.holidays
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
        rows = sum(self.rows_of(run, thin.object_name) for run in loads if run.id >= thin.run.id)
        return None if rows >= thin.band.low else thin

    def rows_of(self, run: Execution, object_name: str = "") -> int:
        """Return the rows that a run moved of one object or, with no name, of all."""
        if object_name:
            return self.readings.objects.of_run(run.id).get(object_name, 0)
        return self.readings.rows.get(run.id, 0)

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
        return find_holidays(self._series.values())

    @cached_property
    def _lulls(self) -> frozenset[date]:
        return find_lulls(self._series.values())

    @cached_property
    def _series(self) -> Mapping[int, Series]:
        """A batch moves no rows of its own."""
        catalog, read = self._starts.catalog, self.readings
        ids, first = (
            catalog.packages.keys() - catalog.batch_ids if read.rows else (),
            min(read.rows, default=0),
        )
        return {
            id: Series(
                self._starts,
                id,
                read,
                first,
                self.stated.get(id),
                self._accepted.get(id, ()),
                lambda day: day in self._lulls,
            )
            for id in ids
        }
