"""Everything that the Timeline page shows about one batch run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.history.words import result_name
from catalog_admin.domain.precedence.batch_runs import BatchRuns
from catalog_admin.domain.precedence.compare import Comparison, Pace, compare, over_usual
from catalog_admin.domain.precedence.stored import StoredOrder, stored_order
from catalog_admin.domain.precedence.timeline import Timeline, build_timeline
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.timing.progress import RunProgress, progress_of
from catalog_admin.domain.timing.workload import has_true_duration
from catalog_admin.service.failures import cause_lines
from catalog_admin.service.session import Session
from catalog_admin.work import Work


@dataclass(frozen=True, slots=True)
class PastRun:
    run: Execution
    result: RunResult
    result_name: str
    seconds: float | None  # None where there is no end, or the clock is suspect


@dataclass(frozen=True, eq=False)
class RunView:
    analysis: Analysis
    batch_runs: BatchRuns
    timeline: Timeline
    runs: Sequence[PastRun]  # of the same batch, oldest first
    earlier_run: Execution | None  # opening it lists the runs before these
    stored: StoredOrder
    full_run: Execution | None
    slow: Sequence[Pace]
    progress: RunProgress | None  # of a run that is live
    causes: Mapping[int, str]  # the root cause of each failed run in it


def open_run(session: Session, batch_id: int | None, run_id: int | None, work: Work) -> RunView | None:
    """Return that run, or else the opening run of that batch or of the largest. None if none has run."""
    wanted = [] if run_id is None else [run_id]
    analysis = session.about_runs(wanted, work)
    catalog = analysis.catalog
    batches = {batch.id: batch for batch in catalog.top_batches}
    run = next((catalog.top_run(catalog.by_id[id]) for id in wanted if id in catalog.by_id), None)
    if run is None or run.package_id not in batches or not catalog.is_whole(run):
        batch = batches[batch_id] if batch_id in batches else analysis.batch_runs.main_batch()
        if batch is None:
            return None
        analysis = session.about_batch(batch.id, work, wanted)
        if not analysis.batch_runs.runs(batch.id):
            return None
        run = analysis.batch_runs.opening_run(batch.id)
    batch_runs, history = analysis.batch_runs, analysis.history
    timeline = build_timeline(batch_runs, run)
    return RunView(
        analysis=analysis,
        batch_runs=batch_runs,
        timeline=timeline,
        runs=[
            PastRun(
                past,
                history.overall_result(past),
                result_name(history, past),
                past.seconds if has_true_duration(analysis, past) else None,
            )
            for past in batch_runs.runs(run.package_id)
        ],
        earlier_run=batch_runs.run_before(run.package_id, run.id),
        stored=stored_order(batch_runs, run.package_id),
        full_run=batch_runs.last_full_run(run),
        slow=over_usual(timeline),
        progress=progress_of(analysis, run) if history.is_live(run) else None,
        causes=_causes(session, analysis, run, work),
    )


def _causes(session: Session, analysis: Analysis, run: Execution, work: Work) -> dict[int, str]:
    return cause_lines(session, analysis.catalog, (run, *analysis.catalog.descendants(run)), work)


def compared_with(view: RunView, other_id: int | None = None) -> Comparison | None:
    """Compare the run with another: by default the last full run, or failing that the nearest."""
    run = view.timeline.run
    others = {past.run.id: past.run for past in view.runs if past.run.id != run.id}
    nearest = min(
        others.values(), key=lambda other: (other.id > run.id, abs(other.id - run.id)), default=None
    )
    other = (None if other_id is None else others.get(other_id)) or view.full_run or nearest
    return compare(view.timeline, build_timeline(view.batch_runs, other)) if other else None
