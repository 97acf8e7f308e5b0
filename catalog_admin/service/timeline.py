"""Everything that the Timeline page shows about one batch run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.precedence.compare import Comparison, Pace, before_regeneration, compare, over_usual
from catalog_admin.domain.precedence.evidence import Evidence, Result
from catalog_admin.domain.precedence.stored import StoredOrder, stored_order
from catalog_admin.domain.precedence.timeline import Timeline, build_timeline
from catalog_admin.domain.precedence.words import weak_evidence
from catalog_admin.service.reading import Reading


@dataclass(frozen=True, slots=True)
class PastRun:
    run: Execution
    result: Result
    seconds: float | None  # None where there is no end, or the clock is suspect


@dataclass(frozen=True, eq=False)
class RunView:
    evidence: Evidence
    timeline: Timeline
    runs: Sequence[PastRun]  # of the same batch, oldest first
    stored: StoredOrder
    warning: str
    full_run: Execution | None
    slow: Sequence[Pace]


@dataclass(frozen=True, eq=False)
class Changes:
    comparison: Comparison | None  # None for a batch with one run
    before_regeneration: Execution | None


class Timelines:
    """For one reading. Slow on a large batch, so never called on the GUI thread."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.reading.history, self.reading.skips)

    def open(self, batch_id: int | None = None, run_id: int | None = None) -> RunView | None:
        """That run, or else that batch's default, or else the largest batch's. None if no batch has run."""
        evidence, catalog = self.evidence, self.reading.catalog
        batch_ids = {batch.id for batch in evidence.batches}
        run = None if run_id is None else catalog.by_id.get(run_id)
        run = run and catalog.top_run(run)
        if run is None or run.package_id not in batch_ids or not catalog.is_whole(run):
            batch = catalog.packages[batch_id] if batch_id in batch_ids else evidence.main_batch()
            if batch is None:
                return None
            run = evidence.default_run(batch.id)
        timeline = build_timeline(evidence, run)
        return RunView(
            evidence=evidence,
            timeline=timeline,
            runs=[self._past(other) for other in evidence.runs(run.package_id)],
            stored=stored_order(evidence, run.package_id),
            warning=weak_evidence(evidence, timeline),
            full_run=evidence.last_full_run(run),
            slow=over_usual(timeline),
        )

    def changes(self, view: RunView, other_id: int | None = None) -> Changes:
        """By default against the last full run, or failing that the nearest."""
        run = view.timeline.run
        others = {past.run.id: past.run for past in view.runs if past.run.id != run.id}
        nearest = min(
            others.values(), key=lambda other: (other.id > run.id, abs(other.id - run.id)), default=None
        )
        other = (None if other_id is None else others.get(other_id)) or view.full_run or nearest
        earlier = before_regeneration(self.evidence, run)
        return Changes(
            compare(view.timeline, build_timeline(self.evidence, other)) if other else None,
            earlier if earlier and earlier.id in others else None,
        )

    def slow_elsewhere(self, batch_id: int) -> Pace | None:
        """The package that lost most time in the latest success of any other batch."""
        runs = (
            self.evidence.latest_success(batch.id) for batch in self.evidence.batches if batch.id != batch_id
        )
        paces = (pace for run in runs if run for pace in over_usual(build_timeline(self.evidence, run)))
        return max((p for p in paces if p.is_notable), key=lambda pace: pace.extra_seconds, default=None)

    def _past(self, run: Execution) -> PastRun:
        seconds = None if self.reading.history.is_suspect(run) else run.seconds
        return PastRun(run, self.evidence.overall_result(run), seconds)
