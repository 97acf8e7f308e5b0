"""The past of one catalog: what each start did, what really loaded, and how each run turned out."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between, is_within
from catalog_admin.domain.history.result import Result, result_of
from catalog_admin.domain.history.skips import RESTART_WINDOW_HOURS, Loss, Skip, loss_by_skipping
from catalog_admin.domain.runs.contradictions import Contradiction, batch_and_engine
from catalog_admin.domain.runs.durations import Durations
from catalog_admin.domain.runs.flagged import FlaggedStart, Outcome
from catalog_admin.domain.runs.habits import is_usually_idle
from catalog_admin.domain.runs.loads import Pasts
from catalog_admin.domain.schedule.timetable import Schedules

_ID = attrgetter("id")
_WORST_INSIDE = (Result.SILENT, Result.STUCK, Result.ABORTED, Result.UNKNOWN, Result.SKIPPED)


class History:
    """Each answer is worked out once, when first asked for."""

    def __init__(self, catalog: Catalog, schedules: Schedules | None = None) -> None:
        self.catalog = catalog
        self.schedules = schedules or Schedules(catalog, RESTART_WINDOW_HOURS)
        self.pasts = Pasts(catalog)
        self.durations = Durations(catalog, self.pasts)
        self._skips: dict[int, Skip] = {}

    def result(self, run: Execution) -> Result:
        """Return the verdict on a run."""
        stuck = self.durations.is_stuck(run, self.catalog.now)
        return result_of(run, stuck=stuck, skip=self._judge_skip(run), loaded=self.is_real_load(run))

    def overall_result(self, run: Execution) -> Result:
        """Return the verdict on a run, or for a successful batch that on the worst start inside it."""
        result = self.result(run)
        if result != Result.SUCCESS:
            return result
        inside = self._worst_inside.get(run.id, ())
        return next((worst for worst in _WORST_INSIDE if worst in inside), result)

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
        past = self.pasts.of(run.package_id)
        if start := past.flagged.get(run.id):
            return start.outcome in (Outcome.RAN, Outcome.EXPIRED)
        return run.id not in past.idle

    def is_usually_idle(self, run: Execution) -> bool:
        """Whether being idle on such a day is the package's habit, so that it owes no load."""
        return is_usually_idle(self.catalog.runs_of(run.package_id), self.pasts.of(run.package_id), run)

    def real_loads(self, package_id: int) -> Sequence[Execution]:
        """Return a package's real loads, oldest first."""
        return self.pasts.of(package_id).loads

    def last_load(self, package_id: int, before_id: int | None = None) -> Execution | None:
        """Return a package's latest real load, or its latest before an execution ID."""
        return _last_before(self.real_loads(package_id), before_id)

    def starts_since_load(self, package_id: int, before_id: int | None = None) -> Sequence[Execution]:
        """Return the runs that follow `last_load`, up to an execution ID, oldest first."""
        runs, load = self.catalog.runs_of(package_id), self.last_load(package_id, before_id)
        first = bisect_right(runs, load.id, key=_ID) if load else 0
        return runs[first : len(runs) if before_id is None else bisect_left(runs, before_id, key=_ID)]

    def last_work(self, package_id: int, before_id: int | None = None) -> Execution | None:
        """Return the latest run that did what is due on such a day: a load, or a usual idle start."""
        idle = self.pasts.of(package_id).idle
        since = reversed(self.starts_since_load(package_id, before_id)) if idle else ()
        usual = (run for run in since if run.id in idle and self.is_usually_idle(run))
        return next(usual, None) or self.last_load(package_id, before_id)

    def has_made_up_for(self, run: Execution) -> bool:
        """Whether the package has loaded since this run, or owed no load on that day."""
        find = self.last_work if self.is_usually_idle(run) else self.last_load
        return (later := find(run.package_id)) is not None and later.id > run.id

    def time_of(self, run: Execution | None) -> datetime | None:
        """Return when a run ended, or its start where the clock spoiled the end."""
        if run is None:
            return None
        spoiled = run not in self.catalog.absurd and run in self.pasts.suspect
        return (None if spoiled else self.catalog.absurd.last_time_of(run)) or likely_start(self.catalog, run)

    def contradiction_of(self, run: Execution | None) -> Contradiction | None:
        """Return what recorded facts show of this run's batch and engine against the start rule."""
        return self.pasts.contradictions.get(batch_and_engine(self.catalog, run)) if run else None

    def ignores_flags(self, run: Execution) -> bool:
        """Whether this run's batch and engine have run on a flag, as recorded, and not skipped since."""
        return batch_and_engine(self.catalog, run) in self._ignoring

    @cached_property
    def _ignoring(self) -> set[tuple[int, str]]:
        contradictions = self.pasts.contradictions.items()
        since = {key: max(map(_ID, found.ran_anyway)) for key, found in contradictions if found.ran_anyway}
        for start in self.flagged_starts if since else ():
            key = batch_and_engine(self.catalog, start.run)
            if start.outcome in (Outcome.SKIPPED, Outcome.UNKNOWN) and start.run.id > since.get(key, 0):
                since.pop(key, None)
        return set(since)

    def flagged_start(self, run: Execution) -> FlaggedStart | None:
        return self.pasts.of(run.package_id).flagged.get(run.id)

    @cached_property
    def flagged_starts(self) -> Sequence[FlaggedStart]:
        """Every start that met a flag, by rising ID."""
        found = (start for id in self.pasts.flagged_ids for start in self.pasts.of(id).flagged.values())
        return sorted(found, key=attrgetter("run.id"))

    def skip(self, run: Execution) -> Skip | None:
        """Return what a flagged start cost. None if it met no flag, or if its last load may not be held."""
        skip = self._judge_skip(run)
        unsure = skip and skip.loss and self.catalog.has_gap_between(skip.last_load, run)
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

    @cached_property
    def _worst_inside(self) -> Mapping[int, set[Result]]:
        """By batch run, the verdicts on those of its descendants that skipped, may have, or were aborted."""
        found = defaultdict(set)
        aborted = [run for run in self.catalog.unusual_runs if run.status == Status.ABORTED]
        for run in [*aborted, *(skip.start.run for skip in self.skips if skip.skipped or skip.possible)]:
            for ancestor in self.catalog.ancestors(run):
                found[ancestor.id].add(self.result(run))
        return found

    def _judge_skip(self, run: Execution) -> Skip | None:
        if (start := self.flagged_start(run)) is None:
            return None
        if run.id not in self._skips:
            self._skips[run.id] = self._cost_of(start)
        return self._skips[run.id]

    def _cost_of(self, start: FlaggedStart) -> Skip:
        run = start.run
        at, load = likely_start(self.catalog, run), self.last_load(run.package_id, run.id)
        cycle, hours = self.schedules.cycle_start(run), self.schedules.restart_window_hours

        def loss_after(work: Execution | None) -> Loss | None:
            return loss_by_skipping(start.flag, at, self.time_of(work), cycle, hours)

        may_have_skipped = start.outcome in (Outcome.SKIPPED, Outcome.UNKNOWN)
        loss = loss_after(self.last_work(run.package_id, run.id)) if may_have_skipped else None
        since = map(self.flagged_start, reversed(self.starts_since_load(run.package_id, run.id)))
        unknown = next((s.run for s in since if s and s.outcome == Outcome.UNKNOWN), None) if loss else None
        certain = start.outcome == Outcome.SKIPPED and (unknown is None or loss_after(unknown) is not None)
        stuck = run.status == Status.ABORTED or self.durations.is_stuck(run, self.catalog.now)
        return Skip(start, load, hours_between(self.time_of(load), at), cycle, hours, stuck, loss, certain)


def _last_before(runs: Sequence[Execution], before_id: int | None) -> Execution | None:
    index = len(runs) if before_id is None else bisect_left(runs, before_id, key=_ID)
    return runs[index - 1] if index else None
