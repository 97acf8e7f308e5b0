"""Which runs' rows the checks look at. The checks look at no others, however much has been read."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import attrgetter

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove
from catalog_admin.domain.runs.durations import SAME_TIME

LOOK_BACK = timedelta(days=63, hours=12)  # from a load, for what to expect of it; it holds two month ends
MOST_DAYS = 14  # that are checked. With the look back, they lie within what is read of a large catalog.
LATEST_RUNS = 12  # that are checked of a package that runs several times a day
FEWEST_LOADS_PAST_MARK = 3  # that leave a mark where it was, before it can count as stopped
_FREQUENT_RUNS_A_DAY = 1.5
_START = attrgetter("start")


@dataclass(frozen=True)
class Readings:
    """What was read for the checks."""

    rows: Mapping[int, int] = field(default_factory=dict)  # by run; one with no count is left out
    moves: Mapping[int, Sequence[MarkMove]] = field(default_factory=dict)  # of `resting_marks`, oldest first


class RunSeries:
    """A package's ended runs in order of time."""

    def __init__(self, runs: Sequence[Execution], since: datetime = datetime.min) -> None:
        self.runs = sorted((run for run in runs if run.end and run.start and run.start >= since), key=_START)
        self.starts: list[datetime] = list(map(_START, self.runs))
        days = set(map(datetime.toordinal, self.starts))
        self.is_frequent = len(self.runs) > _FREQUENT_RUNS_A_DAY * len(days)

    def comparable(self, at: int) -> Sequence[int]:
        """Return the places of the earlier runs that show what to expect of one, oldest first.

        For a frequent package these are its runs at the same time of day, since nights differ from noons.
        """
        if not self.is_frequent:
            return range(bisect_left(self.starts, self.starts[at] - self._reach(at)), at)
        return self.at_same_time(range(at, at + 1))

    def at_same_time(self, places: range) -> list[int]:
        """Return the places of the runs nearest to these in time of day, for each earlier day in turn."""
        starts, found = self.starts, list[int | None]()
        reaches = [(starts[at], self._reach(at).days) for at in places]
        first, last = starts[places[0]], starts[places[-1]]
        for days in range(reaches[-1][1], 0, -1):
            back = timedelta(days)
            following = starts[bisect_left(starts, _before(first, back + SAME_TIME))]
            if following - last <= SAME_TIME - back:  # or else that day has no run near any of them
                found += [self._nearest(start - back) for start, reach in reaches if days <= reach]
        return [place for place in found if place is not None]

    def checked(self, since: datetime) -> range:
        """Return the places of the runs that the checks judge."""
        first = bisect_left(self.starts, since)
        return range(max(first, len(self.runs) - LATEST_RUNS) if self.is_frequent else first, len(self.runs))

    def _reach(self, at: int) -> timedelta:
        """Return how far back from a run there can be runs to compare it with."""
        start = self.starts[at]
        return min(LOOK_BACK, start - self.starts[0] + SAME_TIME, start - datetime.min)

    def _nearest(self, time: datetime) -> int | None:
        starts, at = self.starts, bisect_left(self.starts, time)
        if at == len(starts) or (at and time - starts[at - 1] <= starts[at] - time):
            at -= 1
        return at if abs(starts[at] - time) <= SAME_TIME else None


def checked_since(catalog: Catalog, days: float = MOST_DAYS) -> datetime:
    return _before(catalog.now, timedelta(min(days, MOST_DAYS)))


def recent_series(catalog: Catalog, package_id: int) -> RunSeries:
    """Return a package's runs of the checked days, and of the weeks that they are compared with."""
    return RunSeries(catalog.runs_of(package_id), _before(checked_since(catalog), LOOK_BACK))


def needed_runs(series: RunSeries, since: datetime) -> Sequence[Execution]:
    """Return the runs whose rows it takes to judge those since a time."""
    checked = series.checked(since)
    if not (checked and series.is_frequent):
        return series.runs if checked else ()
    return [series.runs[at] for at in sorted({*checked, *series.at_same_time(checked)})]


def volume_runs(catalog: Catalog) -> list[Execution]:
    """Return every run whose rows the checks need. A batch moves no rows of its own."""
    since = checked_since(catalog)
    each_series = (recent_series(catalog, id) for id in catalog.packages.keys() - catalog.batch_ids)
    return [run for series in each_series for run in needed_runs(series, since)]


def resting_marks(catalog: Catalog) -> list[Mark]:
    """Return the marks that may have stopped, the only ones whose history the checks need."""

    def is_resting(mark: Mark) -> bool:
        if mark.package_id is None or mark.execution_id is None:
            return False
        last = catalog.runs_of(mark.package_id)[-FEWEST_LOADS_PAST_MARK:]
        return bool(last) and (last[0].id > mark.execution_id or mark.value == mark.previous_value)

    return list(filter(is_resting, catalog.marks))


def _before(time: datetime, span: timedelta) -> datetime:
    return time - min(span, time - datetime.min)
