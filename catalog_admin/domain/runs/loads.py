"""What each start of a package did: load, skip, or nothing at all."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isnan
from operator import itemgetter
from statistics import median, median_low

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import DATA_FACTORY, Execution, Feature, Status
from catalog_admin.domain.catalog.run_table import PackageGroup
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

    def of(self, package_id: int) -> PackagePast:
        return self._pasts.get(package_id) or PackagePast(self._catalog.executions[:0])

    @cached_property
    def contradictions(self) -> Mapping[tuple[int, str], Contradiction]:
        return find_contradictions(self._catalog, self._flagged)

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
        found = np.zeros(len(self._catalog.executions), bool)  # Pages that stay zero take no memory.
        for runs in self._catalog.executions.in_parts():
            found[runs.places[runs.have_status(Status.ABORTED) | self.suspect.among(runs)]] = True
        return found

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
        took, are_loads = self.sound_seconds_of(runs), runs.have_status(Status.SUCCESS)
        are_flagged = np.isin(runs.ids, [id for each in group.parts for id in self._flags.get(each, ())])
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
        runs, flags = self._catalog.runs_of(package_id), self._flags.get(package_id, {})
        last_work_id = inf if self._catalog.packages[package_id].enabled else self._last_work_id(runs)
        for at, is_quick in examined.items():
            run, before = runs[at], times.before(at)
            switched_off, flag, loaded = (
                run.id > last_work_id,
                flags.get(run.id),
                run.status == Status.SUCCESS,
            )
            if flag and not (switched_off and flag.id in past.idle):
                load_seconds = list(before) or times.sure_from(at)
                known = self._circumstances(run, flag, self.sound_seconds(run), load_seconds, switched_off)
                start = past.flagged[run.id] = judge_start(self._catalog, run, flag, known)
                loaded &= start.outcome in (FlagOutcome.RAN, FlagOutcome.EXPIRED)
            elif is_quick and self._is_idle(run, before, 0 if before else times.typical, switched_off):
                past.idle.add(run.id)
                loaded = False
            if loaded:
                times.add(at)
            else:
                yield at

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
        for run, flag in self._flagged:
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
            for run, flag in self._flagged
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
            for run, flag in self._flagged
            if Feature.ACTIVITY in catalog.features
            and not catalog.settings.expiry_held_at(run.start)
            and ran_on_flag(catalog, run, flag)
        }

    @cached_property
    def _flagged(self) -> Sequence[tuple[Execution, Execution]]:
        """Each start that met a flag, with that flag, by rising ID."""
        found = (pair for flags in self._flags.values() for pair in flags.items())
        return [(self._catalog.by_id[id], flag) for id, flag in sorted(found, key=itemgetter(0))]

    @cached_property
    def _flags(self) -> Mapping[int, Mapping[int, Execution]]:
        """By package, the flag that each of its starts met, by the ID of the start."""
        return {id: flags_met(self._catalog, self.suspect, id) for id in self.flagged_ids}
