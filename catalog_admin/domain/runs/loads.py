"""What each start of a package did: load, skip, or nothing at all."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isnan
from statistics import median, median_low

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.run_table import PackageGroup
from catalog_admin.domain.catalog.runs import Column, Runs
from catalog_admin.domain.runs.flag_habits import FlagHabits
from catalog_admin.domain.runs.flagged import (
    OVERHEAD_SECONDS,
    FlaggedStart,
    FlagOutcome,
    trace_of_work,
)
from catalog_admin.domain.runs.freaks import freak_among
from catalog_admin.domain.runs.judging import (
    FAR_SHORTER,
    SSIS_OVERHEAD_SECONDS,
    judge_start,
)
from catalog_admin.domain.runs.suspect import SuspectDurations

INSTANT_SECONDS = 1  # Nothing loads in less, where its loads are known to take far longer.
RECENT_LOADS = 20
_RARE = 8  # one run in so many
_FEWEST_LOADS = 2  # One long first load says nothing about the next.


@dataclass(slots=True)
class PackagePast:
    loads: Runs  # the real ones, oldest first
    flagged: dict[int, FlaggedStart] = field(default_factory=dict)  # by execution ID
    idle: set[int] = field(default_factory=set)  # execution IDs


def quick_seconds(longest: Column) -> Column:
    """Return the most that a start which did nothing can have taken, given its package's longest duration."""
    return np.fmin(np.fmax(longest / FAR_SHORTER, INSTANT_SECONDS), OVERHEAD_SECONDS)


class _LoadTimes:
    """The durations of a package's loads, while its starts are gone through in order."""

    def __init__(self, runs: Runs, took: Column, are_sure: Column, are_plain: Column, enabled: bool) -> None:
        """The sure loads met no flag and took over a second. The plain ones are timed, and need no `add`."""
        self._took, self._are_sure, self._taken = took, are_sure, 0
        self._samples, self._plain = took, are_plain.nonzero()[0]
        self._recent: deque[float] = deque(maxlen=RECENT_LOADS)
        self._freak = freak_among(runs.where(runs.succeeded)) if np.count_nonzero(are_sure) == 1 else None
        if self._freak and enabled:
            self._samples = np.where(runs.ids == self._freak.id, np.nan, took)
            self._plain = self._plain[self._plain != runs.count_below(self._freak.id)]

    def before(self, at: int) -> Sequence[float]:
        if (until := bisect_left(self._plain.data, at, self._taken)) > self._taken:
            self._recent += self._took[self._plain[max(self._taken, until - RECENT_LOADS) : until]].tolist()
            self._taken = until
        return self._recent

    def sure_from(self, at: int) -> list[float]:
        return list(self._took[at:][self._are_sure[at:]][:RECENT_LOADS].tolist())

    def add(self, at: int) -> None:
        if not isnan(seconds := self._samples.item(at)):
            self._recent.append(seconds)

    @cached_property
    def typical(self) -> float:
        """The median of the sure loads, or 0 if they are rare accidents of a package that is simply quick."""
        if self._freak:
            return 0
        sure = self._are_sure
        typical: float = median(self._took[sure].tolist() or [0])
        are_regular = _RARE * sure.sum() >= len(sure) or (sure[:-2] & sure[1:-1] & sure[2:]).any()
        return typical if typical >= 2 * (INSTANT_SECONDS if are_regular else SSIS_OVERHEAD_SECONDS) else 0


class Pasts:
    """Goes through each package's runs in order, once, when first asked."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.suspect = SuspectDurations(catalog)
        self.flags = FlagHabits(catalog, self.suspect)

    def of(self, package_id: int) -> PackagePast:
        return self._pasts.get(package_id) or PackagePast(self._catalog.executions[:0])

    @cached_property
    def _pasts(self) -> Mapping[int, PackagePast]:
        return {
            id: past
            for group in self._catalog.executions.package_groups
            for id, past in self._of_group(group)
        }

    def _of_group(self, group: PackageGroup) -> Iterator[tuple[int, PackagePast]]:
        """Take every success for a load, apart from the flagged and the quick, which are judged in turn."""
        runs = group.runs
        took, are_loads = self.suspect.sound_seconds_of(runs), runs.have_status(Status.SUCCESS)
        are_flagged = np.isin(runs.ids, [id for each in group.parts for id in self.flags.met.get(each, ())])
        are_sure = are_loads & ~are_flagged & (took >= INSTANT_SECONDS)
        are_quick = are_loads & (took <= quick_seconds(group.highest(np.where(are_sure, took, 0))))
        are_quick[are_quick] = ~runs.where(are_quick).are_in(self._catalog.counted)
        are_examined = are_flagged | are_quick
        are_plain = are_loads & ~are_examined & ~np.isnan(took)
        for id, part in group.parts.items():
            past = PackagePast(runs[part])
            if places := are_examined[part].nonzero()[0].tolist():
                enabled = self._catalog.packages[id].enabled
                times = _LoadTimes(past.loads, took[part], are_sure[part], are_plain[part], enabled)
                quick = dict(zip(places, are_quick[part][places].tolist(), strict=True))
                are_loads[part][list(self._not_loads(id, past, times, quick))] = False
            past.loads = past.loads.where(are_loads[part])
            yield id, past

    def _not_loads(
        self, package_id: int, past: PackagePast, times: _LoadTimes, examined: Mapping[int, bool]
    ) -> Iterator[int]:
        """Judge the runs at some places, of which some were quick, and yield those that did not load."""
        runs, flags = self._catalog.runs_of(package_id), self.flags.met.get(package_id, {})
        last_work_id = inf if self._catalog.packages[package_id].enabled else self._last_work_id(runs)
        for at, is_quick in examined.items():
            run, before = runs[at], times.before(at)
            switched_off, flag = run.id > last_work_id, flags.get(run.id)
            loaded = run.status == Status.SUCCESS
            if flag and not (switched_off and flag.id in past.idle):
                load_seconds = list(before) or times.sure_from(at)
                known = self.flags.circumstances(run, flag, load_seconds, switched_off)
                start = past.flagged[run.id] = judge_start(self._catalog, run, flag, known)
                loaded &= start.outcome in (FlagOutcome.RAN, FlagOutcome.EXPIRED)
            elif is_quick and self._is_idle(run, before, 0 if before else times.typical, switched_off):
                past.idle.add(run.id)
                loaded = False
            if loaded:
                times.add(at)
            else:
                yield at

    def _is_idle(self, run: Execution, recent: Sequence[float], typical: float, switched_off: bool) -> bool:
        """Whether a success left no trace and took only the overhead, where the loads take far longer."""
        seconds = run.seconds or 0
        if seconds > OVERHEAD_SECONDS or trace_of_work(self._catalog, run):
            return False
        if seconds < INSTANT_SECONDS:
            usual = median_low(recent) if recent else typical
            return switched_off or usual >= max(FAR_SHORTER * seconds, INSTANT_SECONDS)
        if switched_off:
            return bool(recent) and median_low(recent) >= FAR_SHORTER * seconds
        return (
            len(recent) >= _FEWEST_LOADS
            and median_low(recent) >= FAR_SHORTER * seconds
            and seconds <= max(self.flags.overhead_of(run), SSIS_OVERHEAD_SECONDS)
        )

    def _last_work_id(self, runs: Sequence[Execution]) -> int:
        """Return the ID of a disabled package's last run that cannot have been a disabled start."""
        last = self.suspect.sound_seconds(runs[-1]) or 0 if runs else 0
        overhead = min(max(INSTANT_SECONDS, 2 * last), OVERHEAD_SECONDS)

        def worked(run: Execution) -> bool:
            ended_otherwise = run.status not in (Status.SUCCESS, Status.SKIPPED)
            return ended_otherwise or (run.seconds or 0) > overhead or bool(trace_of_work(self._catalog, run))

        return next((run.id for run in reversed(runs) if worked(run)), 0)
