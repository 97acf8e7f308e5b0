"""How to make the start that a rerun plan recommends."""

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.failures.choices import Remedy, RerunAdvice
from catalog_admin.domain.forecast.rerun import would_load_again
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.schedule.job_links import JobLink
from catalog_admin.domain.wording import count, listing

OUTSIDE_ITS_JOB = "outside its Agent job"
_STARTS = (Remedy.RERUN, Remedy.CLEAR_AND_RERUN)


def step_to_start(advice: RerunAdvice) -> JobLink | None:
    """Return the batch's step in its job, if a start is recommended and would load nothing twice."""
    link = advice.analysis.schedules.jobs.main(advice.plan.batch.id)
    return (
        link
        if link
        and advice.recommended in _STARTS
        and not _loaded_again(advice.analysis, advice.plan.batch, advice.plan.cycle)
        else None
    )


def where_to_start(analysis: Analysis, batch: Package, cycle: Cycle | None) -> str:
    """Return the words that end "rerun it", for a start that serves this cycle."""
    if analysis.schedules.jobs.main(batch.id) is None:
        return "from your scheduler"
    return OUTSIDE_ITS_JOB if _loaded_again(analysis, batch, cycle) else "with the start script"


def way_to_start_words(advice: RerunAdvice) -> str:
    """Return how to start it through Agent, or why not to. Nothing where that does not arise."""
    link = advice.analysis.schedules.jobs.main(advice.plan.batch.id)
    if link is None or advice.recommended not in _STARTS:
        return ""
    if again := _loaded_again(advice.analysis, advice.plan.batch, advice.plan.cycle):
        return f'Start it outside its job "{link.job.name}", which would load {listing(again)} again.'
    first = "First clear the flags. Then start" if advice.recommended == Remedy.CLEAR_AND_RERUN else "Start"
    later = [step.name for step in link.job.path_from(link.step.id)[1:]]
    rest = f" The job then goes on with {count(len(later), 'more step')}: {listing(later)}." if later else ""
    return f"{first} job {link.words}.{rest}"


def _loaded_again(analysis: Analysis, started: Package, cycle: Cycle | None) -> list[str]:
    """Return the batches of later steps that have run already, and need not or must not run again."""
    if (link := analysis.schedules.jobs.main(started.id)) is None:
        return []
    later, found = link.job.path_from(link.step.id)[1:], []
    unsafe_ids = {*analysis.preferences.unsafe_ids, *analysis.preferences.backfill.dated_loads}
    for id, batch in analysis.ledger.batches.items():
        if not any(each.job is link.job and each.step in later for each in analysis.schedules.jobs.sure(id)):
            continue
        has_run = cycle and any(run.start and run.start > cycle.begins for run in batch.timetable.runs[-1:])
        unsafe = any(member.package.id in unsafe_ids for member in batch.members)
        follows = started.id in (id, *analysis.schedules.leaders_of(id))
        repeats = not follows and would_load_again(analysis.history, batch.package)
        if has_run and (unsafe or repeats):
            found.append(batch.package.name)
    return found
