"""The rows that each load of a package moved, against what was expected of it."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from statistics import median

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.history.history import History
from catalog_admin.domain.runs.result import Result
from catalog_admin.domain.volumes.expected import Band, Sample, expected_band, may_be_thin
from catalog_admin.domain.volumes.needs import RunSeries, checked_since, needed_runs, recent_series

_EARLY_SHARE = 0.5  # of the usual wait. A load that comes sooner finds little that is new.


@dataclass(frozen=True, slots=True)
class Volume:
    run: Execution
    start: datetime
    rows: int | None  # None if unknown
    is_counted: bool  # If not, its 0 rows are inferred: the clean-up deletes counts of zero.
    band: Band | None = None  # None if the load was not judged

    @property
    def is_thin(self) -> bool:
        return self.band is not None and self.rows is not None and self.rows < self.band.low


@dataclass(frozen=True)
class ThinLoads:
    """A package's thin loads of the checked days."""

    loads: Sequence[Volume]  # oldest first
    later: Sequence[Volume]  # the loads after the last of them

    @property
    def was_made_up(self) -> bool:
        """Whether a later load moved about as many extra rows as were missing."""
        usual = [load.band.usual for load in self.loads if load.band]
        missing = sum(usual) - sum(load.rows or 0 for load in self.loads)
        return any(load.band and (load.rows or 0) - load.band.usual >= 0.7 * missing for load in self.later)


class PackageVolumes:
    """The volumes of one package's runs. `rows` must cover the runs that are asked about, and their peers."""

    def __init__(self, history: History, series: RunSeries, rows: Mapping[int, int]) -> None:
        self._history, self._series, self._rows = history, series, rows
        runs = series.runs
        # Before its first count a package was not logging any, or they have been cleaned up.
        self._first_counted = next((at for at, run in enumerate(runs) if run.id in rows), len(runs))
        self._loads = [at for at, run in enumerate(runs) if history.is_real_load(run)]
        self._regular = self._without_early_loads()
        idle = history.pasts.of(runs[0].package_id).idle if runs else set()
        self._samples: dict[int, Sample] = {
            at: (series.starts[at], rows.get(run.id, 0))
            for at, run in enumerate(runs)
            if at >= self._first_counted and (at in self._regular or run.id in idle)
        }

    def of_loads(self, first: int = 0) -> list[Volume]:
        """Return the volume of each real load, from a place in the series on."""
        return [self._volume(at) for at in self._loads if at >= first]

    def thin_places(self, places: range) -> Iterator[int]:
        for at in places:
            earlier = (moved for _, moved in self._earlier(at))
            is_low = at in self._samples and may_be_thin(self._samples[at][1], earlier)
            if is_low and self._volume(at).is_thin:
                yield at

    def _volume(self, at: int) -> Volume:
        run, start = self._series.runs[at], self._series.starts[at]
        rows = self._rows.get(run.id, 0) if at >= self._first_counted else None
        is_judged = rows is not None and at in self._regular and not self._follows_partial_load(at)
        band = expected_band(start, rows or 0, self._earlier(at)) if is_judged else None
        return Volume(run, start, rows, run.id in self._rows, band)

    def _earlier(self, at: int) -> list[Sample]:
        return [self._samples[place] for place in self._series.comparable(at) if place in self._samples]

    def _without_early_loads(self) -> set[int]:
        starts = self._series.starts
        waits = {at: (starts[at] - starts[before]).total_seconds() for before, at in pairwise(self._loads)}
        shortest = _EARLY_SHARE * median(waits.values() or [0])
        return {at for at in self._loads if waits.get(at, shortest) >= shortest}

    def _follows_partial_load(self, at: int) -> bool:
        """Whether the run before failed after moving rows, which may have left this one little to do."""
        if not at or (before := self._series.runs[at - 1]).status == Status.SUCCESS:
            return False
        is_soon = (self._series.starts[at] - self._series.starts[at - 1]).total_seconds() < 18 * 3600
        return is_soon and self._history.result(before) == Result.FAILED and bool(self._rows.get(before.id))


def volumes_of(
    history: History, package_id: int, rows: Mapping[int, int], since: datetime, most: int
) -> list[Volume]:
    """Return the volumes of a package's real loads since a time, oldest first, from its last `most` runs."""
    series = RunSeries(history.catalog.runs_of(package_id))
    first = max(bisect_left(series.starts, since), len(series.runs) - most)
    return PackageVolumes(history, series, rows).of_loads(first)


def thin_loads(history: History, package_id: int, rows: Mapping[int, int], days: float) -> ThinLoads | None:
    """Return a package's thin loads of the last `days`, if it has any."""
    series, since = recent_series(history.catalog, package_id), checked_since(history.catalog, days)
    least = min((rows.get(series.runs[at].id, 0) for at in series.checked(since)), default=0)
    if not may_be_thin(least, [rows.get(run.id, 0) for run in series.runs]):
        return None
    needed = {run.id: rows[run.id] for run in needed_runs(series, since) if run.id in rows}
    if not needed:
        return None
    volumes = PackageVolumes(history, series, needed)
    if (first := next(volumes.thin_places(series.checked(since)), None)) is None:
        return None
    loads = volumes.of_loads(first)
    last = max(at for at, load in enumerate(loads) if load.is_thin)
    return ThinLoads([load for load in loads if load.is_thin], loads[last + 1 :])
