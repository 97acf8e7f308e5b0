"""Which unread rows a check needs, to judge the volumes of a frequent batch's latest loads."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.outline.selection import Children, latest_loads_begin, parents_in
from catalog_admin.domain.volumes.expected import may_be_thin
from catalog_admin.domain.volumes.needs import LATEST_RUNS, LOOK_BACK


@dataclass(frozen=True)
class VolumeRuns:
    """The IDs of the batch runs whose packages' volumes matter, in batches that have unread runs."""

    judged: set[int]
    compared: set[int]  # the judged ones, and those at the same time of day on earlier days


def volume_runs_in(catalog: Catalog, children: Mapping[int, Children], unread: frozenset[int]) -> VolumeRuns:
    """Return the batch runs that hold the loads to judge, and the loads to compare them with."""
    found = VolumeRuns(set(), set())
    for runs in catalog.top_runs.values():
        if unread.isdisjoint(run.id for run in runs):
            continue
        first = latest_loads_begin(runs)
        for run in runs:
            if run.start and run.start >= first:
                found.judged.update(parent.id for parent in parents_in(catalog, run, children))
        for run in _at_same_time_of_day(runs, first, children):
            found.compared.update(parent.id for parent in parents_in(catalog, run, children))
    found.compared.update(found.judged)
    return found


def possibly_thin(judged: Iterable[Execution], rows: Mapping[int, int], most: Mapping[int, int]) -> set[int]:
    """Return the packages of which one of these runs may be thin.

    `rows` is by run. `most` is by package, and no compared load of that package moved more.
    """
    return {
        run.package_id for run in judged if may_be_thin(rows.get(run.id, 0), [most.get(run.package_id, 0)])
    }


def _at_same_time_of_day(
    runs: Sequence[Execution], first: datetime, children: Mapping[int, Children]
) -> Iterator[Execution]:
    """Yield the runs of earlier days that began between the time of `first` and that of the latest end."""
    timed = sorted((run.start, at) for at, run in enumerate(runs) if run.start)
    ends = (children[run.id].last_end for run in runs[-LATEST_RUNS:] if run.id in children)
    last = max(filter(None, (timed[-1][0], *ends)))
    for days in range(1, min(LOOK_BACK.days + 1, (first - datetime.min).days) + 1):
        begin = bisect_left(timed, (first - timedelta(days),))
        end = bisect_right(timed, (last - timedelta(days), len(runs)))
        yield from (runs[at] for _, at in timed[max(begin - 2, 0) : end + 1])
