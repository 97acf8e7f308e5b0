"""Which packages have become slower, and what that has cost their batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum
from itertools import pairwise
from math import log
from statistics import median

import numpy as np

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.precedence.timeline import build_timeline
from catalog_admin.domain.timing.lanes import play
from catalog_admin.domain.timing.trend import rise_score, steps_in
from catalog_admin.domain.timing.workload import Workload, measured_runs

CREEP_DAYS = 90
_COMPARED = 7  # loads at each end of a period: a week of nightly ones, so that a heavy day weighs alike
_LISTED_RATIO, _LISTED_SECONDS = 1.1, 1
_MOST_PLAYED = 30
_CREEP_RATIO, _CREEP_SECONDS, _CREEP_SCORE = 1.25, 120, 4
SHORTEST_CREEPING_SECONDS = _CREEP_SECONDS / 2  # of the latest load
_CREEP_LOADS, _CREEP_SPAN_DAYS = 12, 28
_PARTS, _RISES_NEEDED, _LEAST_RISE, _LARGEST_RISE = 5, 3, 0.08, 0.65


class GrowthCause(StrEnum):
    MORE_DATA = "More data"
    SLOWER_WORK = "Slower work"
    BOTH = "More data and slower work"
    NEW = "New package"
    UNKNOWN = "Unknown: no row counts"


@dataclass(frozen=True, slots=True)
class Growth:
    """A package's first loads of a period beside its last."""

    package: Package
    first: Sequence[Execution]
    last: Sequence[Execution]
    added_seconds: float | None = None  # to the batch; None where it was not worked out
    on_critical_path: bool = False
    rows_before: float | None = None
    rows_now: float | None = None
    is_new: bool = False  # to the batch, which did without it when the period began
    since: date | None = None  # when it was added, or became slower in one step

    @property
    def seconds_before(self) -> float:
        return 0 if self.is_new else median(run.seconds or 0 for run in self.first)

    @property
    def seconds_now(self) -> float:
        return median(run.seconds or 0 for run in self.last)

    @property
    def grown_seconds(self) -> float:
        return self.seconds_now - self.seconds_before

    @property
    def cause(self) -> GrowthCause:
        if self.is_new:
            return GrowthCause.NEW
        if not self.rows_before or not self.rows_now or not 0 < self.seconds_before < self.seconds_now:
            return GrowthCause.UNKNOWN
        explained = log(self.rows_now / self.rows_before) / log(self.seconds_now / self.seconds_before)
        if explained >= 2 / 3:
            return GrowthCause.MORE_DATA
        return GrowthCause.BOTH if explained >= 1 / 3 else GrowthCause.SLOWER_WORK

    def with_rows(self, moved: Mapping[int, int]) -> "Growth":
        """Return a copy with the median rows at each end, from the rows moved by execution ID."""

        def rows(runs: Sequence[Execution]) -> float | None:
            known = [moved[run.id] for run in runs if run.id in moved]
            return median(known) if known else None

        return replace(self, rows_before=None if self.is_new else rows(self.first), rows_now=rows(self.last))


def timed_loads(analysis: Analysis, package_id: int) -> Runs:
    """Return a package's real loads that have a true duration, oldest first."""
    loads = analysis.history.real_loads(package_id)
    return loads.where(~np.isnan(analysis.history.pasts.suspect.sound_seconds_of(loads)))


def growths(analysis: Analysis, batch_id: int, first_day: date, last_day: date) -> list[Growth] | None:
    """Return the batch's packages that became slower or were added, those that cost it most first.

    None if the period has too little history to tell.
    """
    catalog = analysis.catalog

    def in_period(run: Execution) -> bool:
        return run.start is not None and first_day <= run.start.date() <= last_day

    runs = [run for run in catalog.runs_of(batch_id) if in_period(run)]
    measured = measured_runs(analysis, batch_id, runs[-1].id) if len(runs) > 1 else []
    if not measured:
        return None
    workload = Workload(catalog, measured[0], measured)
    inside = set(catalog.inside(runs).ids.tolist())
    compared, timed = {}, {}
    full = next((run for run in runs if analysis.history.is_full_run(run)), runs[0])
    for id in dict.fromkeys(workload.package_ids):
        own = timed_loads(analysis, id)
        timed[id] = loads = own.where(own.are_in(inside))
        if loads and (added_on := _added_on(analysis, loads, full)):
            compared[id] = Growth(
                catalog.packages[id], loads[:1], loads[-_COMPARED:], is_new=True, since=added_on
            )
        elif len(loads) > 1:
            compared[id] = _growth(catalog.packages[id], loads)
    slower = [growth for growth in compared.values() if _grew(growth, _LISTED_RATIO, _LISTED_SECONDS)]
    slower.sort(key=lambda growth: -growth.grown_seconds)
    for at, growth in enumerate(slower[:_MOST_PLAYED]):
        slower[at] = replace(growth, since=growth.since or _stepped_on(growth, timed[growth.package.id]))
    added = _added_seconds(workload, compared, slower[:_MOST_PLAYED])
    critical = {bar.package.id for bar in build_timeline(analysis.batch_runs, workload.run).unfolded_spine}
    found = [
        replace(g, added_seconds=added.get(g.package.id), on_critical_path=g.package.id in critical)
        for g in slower
    ]
    return sorted(found, key=lambda growth: -(growth.added_seconds or 0)) if compared else None


def _added_on(analysis: Analysis, loads: Sequence[Execution], full: Execution) -> date | None:
    """Return the day on which a package joined its batch, if that was after a full run of the batch."""
    first = next((each.first for each in analysis.ledger.members_of(loads[0].package_id)[-1:]), None)
    if first is None or first.start is None or full.end is None or first.start <= full.end:
        return None
    # One that runs on Sundays only is not new on the first Sunday that the catalog holds.
    starts = [load.start for load in loads if load.start]
    longest = max((later - earlier for earlier, later in pairwise(starts)), default=timedelta())
    began = analysis.catalog.runs_of(full.package_id)[0].start or full.end
    return first.start.date() if first.start - began > longest else None


def _stepped_on(growth: Growth, loads: Runs) -> date | None:
    """Return the day on which a package made most of its growth in one step, if it did."""
    daily = _one_a_day(loads)
    steps = steps_in([run.seconds or 0 for run in daily.values()], growth.grown_seconds * _LARGEST_RISE)
    return list(daily)[max(steps, key=steps.__getitem__)] if steps else None


def _one_a_day(loads: Runs) -> dict[date, Execution]:
    """Return the load of median length of each day."""
    days = loads.starts.astype("datetime64[D]")
    dates, sizes = np.unique(days, return_counts=True)
    middles = np.lexsort((loads.seconds, days))[sizes.cumsum() - sizes + sizes // 2]
    return dict(zip(dates.tolist(), loads.where(middles), strict=True))


def _growth(package: Package, loads: Sequence[Execution]) -> Growth:
    size = min(_COMPARED, len(loads) // 2)
    return Growth(package, loads[:size], loads[-size:])


def _grew(growth: Growth, ratio: float, seconds: float) -> bool:
    return growth.seconds_now >= growth.seconds_before * ratio and growth.grown_seconds >= seconds


def _added_seconds(
    workload: Workload, everyone: Mapping[int, Growth], wanted: Sequence[Growth]
) -> dict[int, float]:
    """Return what each wanted package added to the batch.

    That is the mean of what undoing its growth alone would save now, and what its growth alone would have
    cost then. Either by itself would miss two packages that grew side by side, or count both in full.
    """
    ids = workload.package_ids
    pairs = [
        (everyone[id].seconds_before, everyone[id].seconds_now) if id in everyone else (took, took)
        for id, took in zip(ids, workload.seconds, strict=True)
    ]
    before, now = (
        [wait + pair[side] for wait, pair in zip(workload.waits, pairs, strict=True)] for side in (0, 1)
    )

    def length(seconds: Sequence[float], others: Sequence[float], swapped: int | None = None) -> float:
        mixed = [others[at] if id == swapped else seconds[at] for at, id in enumerate(ids)]
        return max(play(mixed, workload.held, workload.start_order, workload.lanes))

    whole = length(now, before) - length(before, now)
    return {
        id: min(
            max((whole - length(now, before, id) + length(before, now, id)) / 2, 0),
            everyone[id].grown_seconds,
        )
        for id in (growth.package.id for growth in wanted)
    }


def creep_of(analysis: Analysis, package_id: int) -> Growth | None:
    """Return a package's growth over the last 90 days, if it was gradual, lasting and beyond chance."""
    latest = analysis.history.last_load(package_id)
    if latest is None or (latest.seconds or 0) < SHORTEST_CREEPING_SECONDS:
        return None
    timed, since = (
        timed_loads(analysis, package_id),
        np.datetime64(analysis.catalog.now) - np.timedelta64(CREEP_DAYS, "D"),
    )
    by_day = _one_a_day(timed.where(timed.starts >= since))
    if len(by_day) < _CREEP_LOADS or (max(by_day) - min(by_day)).days < _CREEP_SPAN_DAYS:
        return None
    loads = list(by_day.values())
    growth, seconds = _growth(analysis.catalog.packages[package_id], loads), [r.seconds or 0 for r in loads]
    if not _grew(growth, _CREEP_RATIO, _CREEP_SECONDS):
        return None
    return growth if _is_gradual(seconds) and rise_score(seconds) >= _CREEP_SCORE else None


def _is_gradual(seconds: Sequence[float]) -> bool:
    """Whether the rise is spread over the period, rather than made in one step."""
    edges = [len(seconds) * part // _PARTS for part in range(_PARTS + 1)]
    levels = [median(seconds[first:end]) for first, end in pairwise(edges)]
    if (whole := levels[-1] - levels[0]) <= 0:
        return False
    rises = [(later - earlier) / whole for earlier, later in pairwise(levels)]
    return sum(rise >= _LEAST_RISE for rise in rises) >= _RISES_NEEDED and max(rises) <= _LARGEST_RISE
