"""What each start of a package did: load, skip, or nothing at all."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isnan
from statistics import median, median_low

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import DATA_FACTORY, Execution, Feature, Package, Status
from catalog_admin.domain.catalog.runs import Column, Runs
from catalog_admin.domain.runs.contradictions import (
    Contradiction,
    batch_and_engine,
    find_contradictions,
    ran_on_flag,
)
from catalog_admin.domain.runs.flagged import (
    OVERHEAD_SECONDS,
    FlaggedStart,
    FlagOutcome,
    flags_met,
    may_have_flagged,
    outlived_expiry,
    recorded_outcome,
    trace_of_work,
)
from catalog_admin.domain.runs.freaks import freak_among
from catalog_admin.domain.runs.judging import (
    FAR_SHORTER,
    SSIS_OVERHEAD_SECONDS,
    Circumstances,
    judge_start,
)
from catalog_admin.domain.runs.suspect import SuspectDurations

INSTANT_SECONDS = 1  # Nothing loads in less, where its loads are known to take far longer.
RECENT_LOADS = 20
_RARE = 8  # one run in so many
_FEWEST_LOADS = 2  # One long first load says nothing about the next.


@dataclass
class PackagePast:
    loads: Runs  # the real ones, oldest first
    flagged: dict[int, FlaggedStart] = field(default_factory=dict)  # by execution ID
    idle: set[int] = field(default_factory=set)  # execution IDs


def quick_seconds(durations: Column) -> float:
    """Return the longest that a start which did nothing can have taken, among a package's durations."""
    longest = float(np.fmax.reduce(durations, initial=0))
    return min(max(longest / FAR_SHORTER, INSTANT_SECONDS), OVERHEAD_SECONDS)


def _typical_seconds(took: Column, are_sure: Column) -> float | None:
    """Return how long a package's loads take, from those of its runs that surely took over a second.

    It is None where those are rare accidents of a package that is simply quick.
    """
    if not are_sure.any():
        return None
    typical = median(took[are_sure].tolist())
    has_three_in_a_row = (are_sure[:-2] & are_sure[1:-1] & are_sure[2:]).any()
    are_regular = _RARE * are_sure.sum() >= len(took) or has_three_in_a_row
    return (
        typical
        if typical >= 2 * SSIS_OVERHEAD_SECONDS or (are_regular and typical >= 2 * INSTANT_SECONDS)
        else None
    )


class _RecentLoads:
    """The durations of a package's latest loads, while its starts are gone through in order."""

    def __init__(self, seconds: Column, are_plain: Column) -> None:
        """`are_plain` has the loads that need no `add`."""
        self._seconds, self._taken = seconds, 0
        self._plain = np.flatnonzero(are_plain & ~np.isnan(seconds))
        self._recent: deque[float] = deque(maxlen=RECENT_LOADS)

    def before(self, at: int) -> Sequence[float]:
        if (until := bisect_left(self._plain.data, at, self._taken)) > self._taken:
            self._recent += self._seconds[
                self._plain[max(self._taken, until - RECENT_LOADS) : until]
            ].tolist()
            self._taken = until
        return self._recent

    def add(self, at: int) -> None:
        if not isnan(seconds := self._seconds.item(at)):
            self._recent.append(seconds)


class Pasts:
    """Goes through each package's runs in order, once, when first asked about it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.suspect = SuspectDurations(catalog)
        self._flags: dict[int, Mapping[int, Execution]] = {}
        self._pasts: dict[int, PackagePast] = {}

    def of(self, package_id: int) -> PackagePast:
        if package_id not in self._pasts:
            self._pasts[package_id] = self._work_out(self._catalog.packages[package_id])
        return self._pasts[package_id]

    @cached_property
    def contradictions(self) -> Mapping[tuple[int, str], Contradiction]:
        return find_contradictions(self._catalog, self._all_flags())

    @cached_property
    def flagged_ids(self) -> Sequence[int]:
        """The packages of which a start may have met a flag."""
        return sorted({run.package_id for run in self._catalog.unusual_runs if may_have_flagged(run)})

    def sound_seconds(self, run: Execution) -> float | None:
        """Return how long the run took, or None if the clock spoiled that or something else ended it."""
        return None if run.status == Status.ABORTED or run in self.suspect else run.seconds

    def sound_seconds_of(self, runs: Runs) -> Column:
        """Return the column of `sound_seconds`."""
        return np.where(runs.take(self._are_unsound), np.nan, runs.seconds)

    @cached_property
    def _are_unsound(self) -> Column:
        runs = self._catalog.executions
        return np.logical_or(runs.have_status(Status.ABORTED), self.suspect.among(runs))

    def _work_out(self, package: Package) -> PackagePast:
        """Take every success for a load, apart from the flagged and the quick, which are judged in turn."""
        runs, flags = self._catalog.runs_of(package.id), self.flags_of(package.id)
        took, are_loads = self.sound_seconds_of(runs), runs.have_status(Status.SUCCESS)
        are_flagged = np.zeros(len(runs), bool)
        are_flagged[[runs.count_below(id) for id in flags]] = True
        are_sure = are_loads & ~are_flagged & (took >= INSTANT_SECONDS)
        are_quick = are_loads & (took <= quick_seconds(took[are_sure]))
        if are_quick.any():
            are_quick[are_quick] = ~runs.where(are_quick).are_in(self._catalog.counted)
        are_examined = are_flagged | are_quick
        if not are_examined.any():
            return PackagePast(runs.where(are_loads))
        freak = freak_among(runs.where(runs.succeeded)) if np.count_nonzero(are_sure) == 1 else None
        typical = None if freak or not are_quick.any() else _typical_seconds(took, are_sure)
        last_work_id = inf if package.enabled else self._last_work_id(runs)
        samples = took.copy()
        if freak and package.enabled:
            samples[runs.count_below(freak.id)] = np.nan
        past, recent = PackagePast(runs), _RecentLoads(samples, are_loads & ~are_examined)
        for at in np.flatnonzero(are_examined).tolist():
            run, before = runs[at], recent.before(at)
            switched_off, flag = run.id > last_work_id, flags.get(run.id)
            if flag and not (switched_off and flag.id in past.idle):
                load_seconds = list(before) or took[at:][are_sure[at:]][:RECENT_LOADS].tolist()
                known = self._circumstances(run, flag, self.sound_seconds(run), load_seconds, switched_off)
                start = past.flagged[run.id] = judge_start(self._catalog, run, flag, known)
                are_loads[at] &= start.outcome in (FlagOutcome.RAN, FlagOutcome.EXPIRED)
            elif are_quick[at] and self._is_idle(run, before, typical, switched_off):
                past.idle.add(run.id)
                are_loads[at] = False
            if are_loads[at]:
                recent.add(at)
        past.loads = runs.where(are_loads)
        return past

    def _circumstances(
        self,
        run: Execution,
        flag: Execution,
        seconds: float | None,
        load_seconds: Sequence[float],
        switched_off: bool,
    ) -> Circumstances:
        return Circumstances(
            seconds,
            load_seconds,
            last_load_counted=flag.id in self._catalog.counted,
            ignores_flags=self._ignores_flags(run),
            obeys_flags=batch_and_engine(self._catalog, run) in self._obeying,
            may_be_disabled=switched_off,
        )

    def _is_idle(
        self, run: Execution, recent: Sequence[float], typical: float | None, switched_off: bool
    ) -> bool:
        """Whether a success left no trace and took only the overhead, where the loads take far longer."""
        seconds = run.seconds or 0
        if seconds > OVERHEAD_SECONDS or trace_of_work(self._catalog, run):
            return False
        if seconds < INSTANT_SECONDS:
            usual = median_low(recent) if recent else typical or 0
            return switched_off or usual >= max(FAR_SHORTER * seconds, INSTANT_SECONDS)
        if switched_off:
            return bool(recent) and median_low(recent) >= FAR_SHORTER * seconds
        return (
            len(recent) >= _FEWEST_LOADS
            and median_low(recent) >= FAR_SHORTER * seconds
            and seconds <= max(self._overhead_of(run), SSIS_OVERHEAD_SECONDS)
        )

    def _last_work_id(self, runs: Sequence[Execution]) -> int:
        """Return the ID of a disabled package's last run that cannot have been a disabled start."""
        last = self.sound_seconds(runs[-1]) or 0 if runs else 0
        overhead = min(max(INSTANT_SECONDS, 2 * last), OVERHEAD_SECONDS)

        def worked(run: Execution) -> bool:
            ended_otherwise = run.status not in (Status.SUCCESS, Status.SKIPPED)
            return ended_otherwise or (run.seconds or 0) > overhead or bool(trace_of_work(self._catalog, run))

        return next((run.id for run in reversed(runs) if worked(run)), 0)

    def _overhead_of(self, run: Execution) -> float:
        """Return the most that a start which does nothing takes in the run's batch, on its engine."""
        key = batch_and_engine(self._catalog, run)
        if key in self._skip_seconds:
            return 2 * self._skip_seconds[key]
        return OVERHEAD_SECONDS if key[1] == DATA_FACTORY else 2 * self._quickest_seconds.get(key, 0)

    @cached_property
    def _quickest_seconds(self) -> Mapping[tuple[int, str], float]:
        """By batch and engine, the quickest success, which cannot have taken less than the overhead."""
        found: dict[tuple[int, str], float] = {}
        for runs in self._catalog.executions.by_package.values():
            if timed := runs.where(runs.succeeded & (runs.seconds > 0)):
                quickest = timed[int(timed.seconds.argmin())]
                key = batch_and_engine(self._catalog, quickest)
                found[key] = min(quickest.seconds or 0, found.get(key, OVERHEAD_SECONDS))
        return found

    @cached_property
    def _skip_seconds(self) -> Mapping[tuple[int, str], float]:
        """By batch and engine, the median time of its skips."""
        catalog, skips = self._catalog, defaultdict(list)
        rule_applies = catalog.settings.supports_expiry
        for run, flag in self._all_flags():
            recorded = recorded_outcome(catalog, run, flag)
            by_rule = (
                rule_applies and not outlived_expiry(catalog, run, flag) and not self._ignores_flags(run)
            )
            if (recorded.outcome == FlagOutcome.SKIPPED if recorded else by_rule) and (
                seconds := self.sound_seconds(run)
            ):
                skips[batch_and_engine(catalog, run)].append(seconds)
        return {key: median(seconds) for key, seconds in skips.items()}

    @cached_property
    def _obeying(self) -> Mapping[tuple[int, str], int]:
        """By batch and engine, the ID of the last start that plainly skipped: as recorded, or by its time."""

        def plainly_skipped(run: Execution, flag: Execution) -> bool:
            if recorded := recorded_outcome(self._catalog, run, flag):
                return recorded.outcome == FlagOutcome.SKIPPED
            seconds, before = self.sound_seconds(run), self.sound_seconds(flag) or 0
            return seconds is not None and seconds <= OVERHEAD_SECONDS and seconds * FAR_SHORTER < before

        return {
            batch_and_engine(self._catalog, run): run.id
            for run, flag in sorted(self._all_flags(), key=lambda pair: pair[0].id)
            if plainly_skipped(run, flag)
        }

    def _ignores_flags(self, run: Execution) -> bool:
        """Whether recorded facts show that of the run's batch then, or of Data Factory before an upgrade."""
        settings, key = self._catalog.settings, batch_and_engine(self._catalog, run)
        is_before_expiry = not settings.expiry_held_at(run.start)
        ran = self._ran_before_expiry if is_before_expiry else self._ran_anyway
        if key in ran:  # Until it is rebuilt or upgraded, which shows in a later skip.
            return run.id < ran[key] or self._obeying.get(key, 0) < ran[key]
        may_be_older = is_before_expiry or not settings.supports_expiry
        whole_engine = key[1] == DATA_FACTORY and may_be_older and key not in self._obeying
        return whole_engine and any(engine == DATA_FACTORY for _, engine in ran)

    @cached_property
    def _ran_anyway(self) -> Mapping[tuple[int, str], int]:
        """By batch and engine, the ID of the last start that is recorded to have run on a live flag."""
        found = self.contradictions.items()
        return {key: max(run.id for run in each.ran_anyway) for key, each in found if each.ran_anyway}

    @cached_property
    def _ran_before_expiry(self) -> Mapping[tuple[int, str], int]:
        """As `_ran_anyway`, from before the expiry was last set, which may have been by an upgrade."""
        catalog = self._catalog
        return {
            batch_and_engine(catalog, run): run.id
            for run, flag in sorted(self._all_flags(), key=lambda pair: pair[0].id)
            if Feature.ACTIVITY in catalog.features
            and not catalog.settings.expiry_held_at(run.start)
            and ran_on_flag(catalog, run, flag)
        }

    def _all_flags(self) -> Iterator[tuple[Execution, Execution]]:
        """Return each start that had a flag, with that flag."""
        catalog = self._catalog
        flags = (pair for package_id in self.flagged_ids for pair in self.flags_of(package_id).items())
        return ((catalog.by_id[id], flag) for id, flag in flags)

    def flags_of(self, package_id: int) -> Mapping[int, Execution]:
        """Return the flag that each start of a package had, by the ID of the start."""
        if package_id not in self._flags:
            self._flags[package_id] = flags_met(self._catalog, self.suspect, package_id)
        return self._flags[package_id]
