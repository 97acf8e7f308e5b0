"""The past of one catalog: what each start did, what really loaded, and how each run turned out."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.history.durations import Durations
from catalog_admin.domain.history.flagged import (
    IDLE_SHARE_OF_USUAL,
    FlaggedStart,
    Outcome,
    did_little,
    flags_met,
    judge_start,
)
from catalog_admin.domain.history.result import Result, result_of
from catalog_admin.domain.history.skips import RESTART_WINDOW_HOURS, Skip
from catalog_admin.domain.schedule.timetable import Schedules


class History:
    """Each answer is worked out once, when first asked for."""

    def __init__(self, catalog: Catalog, schedules: Schedules | None = None) -> None:
        self.catalog = catalog
        self.schedules = schedules or Schedules(catalog, RESTART_WINDOW_HOURS)
        self.durations = Durations(catalog)
        self._flagged: dict[int, Mapping[int, FlaggedStart]] = {}
        self._loads: dict[int, Sequence[Execution]] = {}

    def result(self, run: Execution) -> Result:
        """Return the verdict on a run."""
        stuck = self.durations.is_stuck(run, self.catalog.now)
        return result_of(run, stuck=stuck, skip=self._judge_skip(run), loaded=self.is_real_load(run))

    def overall_result(self, run: Execution) -> Result:
        """Return the verdict on a run, or for a successful batch that on the worst skip inside it."""
        result = self.result(run)
        if result == Result.SUCCESS and (inside := self.skips_inside(run)):
            return Result.SILENT if any(skip.silent for skip in inside) else Result.SKIPPED
        return result

    def is_live(self, run: Execution) -> bool:
        """Whether the run is open and not stuck."""
        return run.is_open and not self.durations.is_stuck(run, self.catalog.now)

    def is_full_run(self, run: Execution) -> bool:
        """Whether the run is fit to learn the usual order from: it loaded, and nothing in it skipped."""
        return self.catalog.is_whole(run) and run.succeeded and self.overall_result(run) == Result.SUCCESS

    def is_real_load(self, run: Execution) -> bool:
        """Whether the run is a success that neither skipped nor was idle."""
        if run.status != Status.SUCCESS:
            return False
        if start := self.flagged_start(run):
            return start.outcome != Outcome.SKIPPED
        if not did_little(self.catalog, run) or self.durations.is_suspect(run):
            return True
        usual = self.durations.usual_seconds(run.package_id)
        return usual is not None and (run.seconds or 0) >= usual * IDLE_SHARE_OF_USUAL

    def real_loads(self, package_id: int) -> Sequence[Execution]:
        """Return a package's real loads, oldest first."""
        if package_id not in self._loads:
            self._loads[package_id] = list(filter(self.is_real_load, self.catalog.runs_of(package_id)))
        return self._loads[package_id]

    def last_load(self, package_id: int, before_id: int | None = None) -> Execution | None:
        """Return a package's latest real load, or its latest before an execution ID."""
        runs = self.catalog.runs_of(package_id)
        run = _last_before(runs, before_id)
        return run if run and self.is_real_load(run) else _last_before(self.real_loads(package_id), before_id)

    def flagged_start(self, run: Execution) -> FlaggedStart | None:
        return self._flagged_starts_of(run.package_id).get(run.id)

    @cached_property
    def flagged_starts(self) -> Sequence[FlaggedStart]:
        """Every start that met a flag, by rising ID."""
        found = (start for id in self.catalog.packages for start in self._flagged_starts_of(id).values())
        return sorted(found, key=attrgetter("run.id"))

    def skip(self, run: Execution) -> Skip | None:
        """Return what a flagged start cost. None if it met no flag, or if its last load may not be held."""
        skip = self._judge_skip(run)
        unsure = skip and skip.silent and self.catalog.has_gap_between(skip.last_load, run)
        return None if unsure else skip

    @cached_property
    def skips(self) -> Sequence[Skip]:
        """The flagged starts whose cost is known, by rising ID."""
        return [skip for start in self.flagged_starts if (skip := self.skip(start.run))]

    def recent_skips(self, days: float | None) -> list[Skip]:
        """Return the `skips` of the last `days`, or all for None."""
        return [skip for skip in self.skips if is_within(skip.start.run.start, self.catalog.now, days)]

    def skips_inside(self, run: Execution) -> Sequence[Skip]:
        """Return the descendants of a batch run that skipped."""
        return self._skips_by_ancestor.get(run.id, ())

    @cached_property
    def _skips_by_ancestor(self) -> Mapping[int, Sequence[Skip]]:
        found = defaultdict(list)
        for skip in filter(attrgetter("skipped"), self.skips):
            for ancestor in self.catalog.ancestors(skip.start.run):
                found[ancestor.id].append(skip)
        return found

    def _judge_skip(self, run: Execution) -> Skip | None:
        if (start := self.flagged_start(run)) is None:
            return None
        return Skip(
            start,
            self.last_load(run.package_id, before_id=run.id),
            self.schedules.cycle_start(run),
            self.schedules.restart_window_hours,
            self.durations.is_stuck(run, self.catalog.now),
        )

    def _flagged_starts_of(self, package_id: int) -> Mapping[int, FlaggedStart]:
        if package_id not in self._flagged:
            catalog, durations = self.catalog, self.durations
            self._flagged[package_id] = {
                id: judge_start(
                    catalog,
                    catalog.by_id[id],
                    flag,
                    durations.usual_seconds(package_id),
                    durations.clock_is_sound,
                )
                for id, flag in flags_met(catalog, package_id).items()
            }
        return self._flagged[package_id]


def _last_before(runs: Sequence[Execution], before_id: int | None) -> Execution | None:
    index = len(runs) if before_id is None else bisect_left(runs, before_id, key=attrgetter("id"))
    return runs[index - 1] if index else None
