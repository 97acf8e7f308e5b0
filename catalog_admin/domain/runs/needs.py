"""Which rows the rules need, so that reading part of a large catalog gives the answers of the whole."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from operator import attrgetter

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package, Status
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.runs.flagged import OVERHEAD_SECONDS, may_have_flagged, starts_after_flags
from catalog_admin.domain.runs.judging import FAR_SHORTER, SSIS_OVERHEAD_SECONDS
from catalog_admin.domain.runs.loads import INSTANT_SECONDS, quick_seconds

RHYTHM_LOADS = 14  # of a package, and runs of a batch: a year of monthly ones, with the one before
_FIRST_RUNS = 3  # If the oldest that are held were loads, the later starts can be judged by them.
_USUAL_SHARE = 0.2  # of a week's starts. More long ones than this were usual then.
_WEEK_HOURS = 7 * 24
_BROKEN = (Status.FAILED, Status.ABORTED)  # One that moved a mark has left rows behind it.
_SECONDS = attrgetter("seconds")
_ALWAYS_QUICK_RUNS = 400  # After so many, a package is simply quick, and was not switched off.


def row_count_ids(catalog: Catalog, package_ids: Iterable[int] | None = None) -> set[int]:
    """Return the runs whose counts or marks can change a verdict: the quick, the flagged and the broken."""
    ids: set[int] = set()
    for package_id in catalog.packages if package_ids is None else package_ids:
        runs = catalog.runs_of(package_id)
        took = runs.seconds
        most = quick_seconds(took) if catalog.packages[package_id].enabled else OVERHEAD_SECONDS
        ids.update(runs.ids[took <= most].tolist())
        ids.update(row.id for pair in starts_after_flags(catalog, package_id) for row in pair)
        ids.update(run.id for run in catalog.unusual_runs_of(package_id) if run.status in _BROKEN)
    return ids


class LoadSearch:
    """Goes back through one package's rows until they hold a number of runs that look like real loads."""

    def __init__(self, package: Package, loads: int = 1) -> None:
        self.missing = loads
        self._enabled, self._quick_runs = package.enabled, 0

    def look_at(self, before: Execution, run: Execution) -> None:
        """Take in the next older run, with the one before it."""
        if not self.missing or run.status != Status.SUCCESS or may_have_flagged(before):
            return
        if (run.seconds or 0) >= (INSTANT_SECONDS if self._enabled else OVERHEAD_SECONDS):
            self.missing -= 1
        elif self._enabled or (run.seconds or 0) >= SSIS_OVERHEAD_SECONDS:
            self._quick_runs += 1
            self.missing = self.missing if self._quick_runs < _ALWAYS_QUICK_RUNS else 0


def loads_lacking(package: Package, runs: Sequence[Execution]) -> int:
    """Return how many loads it takes to show a package's rhythm, beyond those among its latest runs."""
    search = LoadSearch(package, RHYTHM_LOADS)
    for run, before in pairwise(reversed(runs)):
        search.look_at(before, run)
        if not search.missing:
            break
    return search.missing


def doubtful_load(earlier: Sequence[Execution], later: Sequence[Execution]) -> Execution | None:
    """Return the quickest run that `LoadSearch` took for a load, and that longer loads could show was idle.

    The two lists are a package's unbroken runs, oldest first, before the period and in it.
    """
    took = np.concatenate([RunTable.of(runs).seconds for runs in (earlier, later)])
    longest = np.sort(took[np.abs(took) > 0])[::-1][:RHYTHM_LOADS]
    has_enough = len(longest) == RHYTHM_LOADS and longest[-1] > quick_seconds(longest)
    loads = (
        run
        for before, run in pairwise(chain(earlier, later))
        if run.succeeded and (run.seconds or 0) >= INSTANT_SECONDS and not may_have_flagged(before)
    )
    quickest = min(islice(loads, _FIRST_RUNS if has_enough else None), key=_SECONDS, default=None)
    return quickest if quickest and (quickest.seconds or 0) <= OVERHEAD_SECONDS else None


@dataclass(frozen=True)
class Doubt:
    """What older runs would have to be like, to show that a package's quick ones were idle."""

    load_seconds: float  # at least
    fewest_in_a_week: int  # so that they are neither freaks nor a weekly heavy day

    @classmethod
    def about(cls, quick: Execution, earlier: Sequence[Execution], later: Sequence[Execution]) -> "Doubt":
        weeks = (hours_between(earlier[0].start, (later or earlier)[-1].start) or 0) / _WEEK_HOURS
        starts_a_week = (len(earlier) + len(later)) / max(weeks, 1)
        return cls(FAR_SHORTER * (quick.seconds or 0), int(starts_a_week * _USUAL_SHARE) + 1)


def latest_as_quick(runs: Sequence[Execution], quick: Execution) -> Execution:
    """Return the package's latest success of about that time. If it left a trace, that time is no sign."""
    seconds = quick.seconds or 0
    alike = (run for run in reversed(runs) if seconds / 2 <= (run.seconds or 0) <= 2 * seconds)
    return next((run for run in alike if run.succeeded), quick)


def needs_older_rows(old: Catalog, new: Catalog, package_id: int) -> bool:
    """Whether a change to a package's runs in the period calls for more of those before it."""

    def split(catalog: Catalog) -> tuple[Sequence[Execution], Sequence[Execution]]:
        runs = catalog.unbroken_runs_of(package_id)
        at = runs.count_below(catalog.gaps.period_from_id)
        return runs[:at], runs[at:]

    (earlier, before), (_, now) = split(old), split(new)
    if not earlier or earlier[0].id not in old.gaps.after_gap:  # All of its rows are held.
        return False
    package, was, doubt = (
        new.packages[package_id],
        doubtful_load(earlier, before),
        doubtful_load(earlier, now),
    )
    return (
        not before  # It may have passed for long retired.
        or loads_lacking(package, now) > loads_lacking(package, before)
        or (doubt is not None and (was is None or _SECONDS(doubt) < _SECONDS(was)))
    )


def may_be_executing(run: Execution) -> bool:
    """Whether the run is executing, or would be again if a manual close were undone."""
    closed = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    return run.status == Status.EXECUTING or (closed and (run.seconds or 0) > SSIS_OVERHEAD_SECONDS)
