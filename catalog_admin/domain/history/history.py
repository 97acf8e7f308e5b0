"""The past of one catalog: how each run turned out, and what each skip cost."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between, is_within
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.ledger.expected import Expectation, new_levels
from catalog_admin.domain.ledger.ledger import Ledger, WhySilent
from catalog_admin.domain.runs.flagged import FlaggedStart, FlagOutcome
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.schedule.schedules import Schedules, Statements
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.loads import Volumes
from catalog_admin.domain.volumes.needs import Readings

_WORST_INSIDE = (RunResult.SILENT, RunResult.STUCK, RunResult.ABORTED, RunResult.UNKNOWN, RunResult.SKIPPED)


class History(Starts):
    """The starts with their ledger, and so with what each skip cost."""

    def __init__(
        self,
        catalog: Catalog,
        statements: Statements | None = None,
        expected: Sequence[Expectation] = (),
        readings: Readings | None = None,
        rows: Mapping[int, StatedRows] | None = None,
        dated_load_ids: Collection[int] = (),
    ) -> None:
        super().__init__(catalog)
        self.schedules = Schedules(catalog, statements or Statements())
        # With no reference back to it from the volumes or the ledger, a history ends with its last use.
        starts = Starts(catalog)
        starts.pasts, starts.durations = self.pasts, self.durations
        days_off = {day for batch in self.schedules.statements.batches.values() for day in batch.days_off}
        self.volumes = Volumes(starts, readings or Readings(), rows or {}, new_levels(expected), days_off)
        self.ledger = Ledger(starts, self.schedules, self.volumes, expected, dated_load_ids)
        self._skips: dict[int, Skip] = {}

    def of(self, catalog: Catalog) -> "History":
        """Return the history of another state of the catalog, under the same statements."""
        return History(
            catalog,
            self.schedules.statements,
            self.ledger.expected,
            self.volumes.readings,
            self.volumes.stated,
            self.ledger.dated_load_ids,
        )

    def work_out(self) -> None:
        """Work out what a list of runs needs, so that a worker thread pays for it."""
        _ = self._worst_inside, self._skips_by_ancestor

    def result(self, run: Execution) -> RunResult:
        """Return the verdict on a run."""
        result = self.own_result(run)
        skip = self._judge_skip(run) if result == RunResult.SKIPPED else None
        return (
            result
            if skip is None or skip.loss is None
            else RunResult.SILENT
            if skip.certain
            else RunResult.UNKNOWN
        )

    def overall_result(self, run: Execution) -> RunResult:
        """Return the verdict on a run, or for a successful batch that on the worst start inside it."""
        result = self.result(run)
        if result != RunResult.SUCCESS:
            return result
        inside = self._worst_inside.get(run.id, ())
        return next((worst for worst in _WORST_INSIDE if worst in inside), result)

    def is_running(self, batch_id: int) -> bool:
        """Whether a batch's latest top-level run is live."""
        return any(map(self.is_live, self.schedules.of(batch_id).runs[-1:]))

    def is_full_run(self, run: Execution) -> bool:
        """Whether the run is fit to learn the usual order from: it loaded, and nothing in it skipped."""
        return self.catalog.is_whole(run) and run.succeeded and self.overall_result(run) == RunResult.SUCCESS

    def skip(self, run: Execution) -> Skip | None:
        """Return what a flagged start cost. None if it met no flag, or if its last load may not be held."""
        skip = self._judge_skip(run)
        unsure = skip and skip.loss and self.catalog.lacks_runs_between(skip.last_load, run)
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
    def _worst_inside(self) -> Mapping[int, set[RunResult]]:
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
            self._skips[start.run.id] = self._cost_of(start)
        return self._skips[run.id]

    def _cost_of(self, start: FlaggedStart) -> Skip:
        run, ledger = start.run, self.ledger
        at, load = likely_start(self.catalog, run), self.last_load(run.package_id, run.id)
        if load == start.flag:
            load = start.flag  # One object serves both, which saves memory over many skips.
        cycle = ledger.cycle_of(run)

        def loss_after(work: Execution | None) -> WhySilent | None:
            return ledger.loss_by_skipping(start.flag, at, self.time_of(work), cycle)

        may_have_skipped = start.outcome in (FlagOutcome.SKIPPED, FlagOutcome.UNKNOWN)
        loss = loss_after(self.last_work(run.package_id, run.id)) if may_have_skipped else None
        since = map(self.flagged_start, reversed(self.starts_since_load(run.package_id, run.id)))
        unknown = (
            next((s.run for s in since if s and s.outcome == FlagOutcome.UNKNOWN), None) if loss else None
        )
        certain = start.outcome == FlagOutcome.SKIPPED and (
            unknown is None or loss_after(unknown) is not None
        )
        if may_have_skipped and loss is None and cycle and cycle.is_in_doubt(self.catalog.top_run(run)):
            loss, certain = WhySilent.MAY_BE_NEXT_CYCLE, False
        stuck = run.status == Status.ABORTED or self.durations.is_stuck(run, self.catalog.now)
        hours = self.schedules.restart_window_hours
        return Skip(start, load, hours_between(self.time_of(load), at), cycle, hours, stuck, loss, certain)
