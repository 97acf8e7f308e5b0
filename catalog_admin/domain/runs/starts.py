"""What each start did, and each package's real loads."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.runs.contradictions import Contradiction, batch_and_engine
from catalog_admin.domain.runs.durations import Durations
from catalog_admin.domain.runs.flagged import FlaggedStart, FlagOutcome
from catalog_admin.domain.runs.habits import is_usually_idle
from catalog_admin.domain.runs.loads import Pasts
from catalog_admin.domain.runs.result import RunResult, result_of

_ID = attrgetter("id")


class Starts:
    """The answers that need no cycles. Each is worked out once, when first asked for."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.pasts = Pasts(catalog)
        self.durations = Durations(catalog, self.pasts)

    def own_result(self, run: Execution) -> RunResult:
        """Return how a run turned out by its own rows, which cannot tell a silent skip from a restart."""
        stuck = self.durations.is_stuck(run, self.catalog.now)
        return result_of(run, stuck=stuck, flagged=self.flagged_start(run), loaded=self.is_real_load(run))

    def is_live(self, run: Execution) -> bool:
        """Whether the run is open and not stuck."""
        return run.is_open and not self.durations.is_stuck(run, self.catalog.now)

    def is_real_load(self, run: Execution) -> bool:
        """Whether the run is a success that neither skipped nor was idle."""
        if run.status != Status.SUCCESS:
            return False
        past = self.pasts.of(run.package_id)
        if start := past.flagged.get(run.id):
            return start.outcome in (FlagOutcome.RAN, FlagOutcome.EXPIRED)
        return run.id not in past.idle

    def is_idle(self, run: Execution) -> bool:
        return self.own_result(run) == RunResult.IDLE

    def is_usually_idle(self, run: Execution) -> bool:
        """Whether being idle on such a day is the package's habit, so that it owes no load."""
        return is_usually_idle(self.catalog.runs_of(run.package_id), self.pasts.of(run.package_id), run)

    def real_loads(self, package_id: int) -> Runs:
        """Return a package's real loads, oldest first."""
        return self.pasts.of(package_id).loads

    def last_load(self, package_id: int, before_id: int | None = None) -> Execution | None:
        """Return a package's latest real load, or its latest before an execution ID."""
        return _last_before(self.real_loads(package_id), before_id)

    def starts_since_load(self, package_id: int, before_id: int | None = None) -> Sequence[Execution]:
        """Return the runs that follow `last_load`, up to an execution ID, oldest first."""
        runs, load = self.catalog.runs_of(package_id), self.last_load(package_id, before_id)
        first = runs.count_below(load.id + 1) if load else 0
        return runs[first : len(runs) if before_id is None else runs.count_below(before_id)]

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
        return self.pasts.flags.contradictions.get(batch_and_engine(self.catalog, run)) if run else None

    def ignores_flags(self, run: Execution) -> bool:
        """Whether this run's batch and engine have run on a flag, as recorded, and not skipped since."""
        return batch_and_engine(self.catalog, run) in self._ignoring

    @cached_property
    def _ignoring(self) -> set[tuple[int, str]]:
        contradictions = self.pasts.flags.contradictions.items()
        since = {key: max(map(_ID, found.ran_anyway)) for key, found in contradictions if found.ran_anyway}
        for start in self.flagged_starts if since else ():
            key = batch_and_engine(self.catalog, start.run)
            if start.outcome in (FlagOutcome.SKIPPED, FlagOutcome.UNKNOWN) and start.run.id > since.get(
                key, 0
            ):
                since.pop(key, None)
        return set(since)

    def flagged_start(self, run: Execution) -> FlaggedStart | None:
        return self.pasts.of(run.package_id).flagged.get(run.id)

    @cached_property
    def flagged_starts(self) -> Sequence[FlaggedStart]:
        """Every start that met a flag, by rising ID."""
        found = (start for id in self.pasts.flags.package_ids for start in self.pasts.of(id).flagged.values())
        return sorted(found, key=attrgetter("run.id"))


def _last_before(runs: Runs, before_id: int | None) -> Execution | None:
    index = len(runs) if before_id is None else runs.count_below(before_id)
    return runs[index - 1] if index else None
