"""Agent jobs that will not start their batch, found before a load is missed."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import in_use
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.findings.words import run_exhibit, sentences, time_ahead
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.words import result_words
from catalog_admin.domain.schedule.job_links import JobLink
from catalog_admin.domain.schedule.job_schedules import PUNCTUAL
from catalog_admin.domain.schedule.pattern import Schedule, from_minutes, to_minutes
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS
from catalog_admin.domain.schedule.timetable import Timetable
from catalog_admin.domain.wording import listing, moment


def stopped_jobs(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each job that a batch relies on, and that will not start it."""
    links = [link for batch_id in analysis.ledger.batches for link in stopped_links(analysis, batch_id)[:1]]
    for own in grouped(links, lambda link: (link.job.name, link.fault)).values():
        own = sorted(own, key=lambda link: link.step.id)
        yield _finding(analysis, own, own[0].fault, _next_due(analysis, own[0]))
    for batch_id in analysis.ledger.batches.keys() - {link.batch_id for link in links}:
        for link, schedule in list(_lapsed(analysis, batch_id))[:1]:
            due = schedule.time_of(schedule.slot(to_minutes(analysis.catalog.now)) + 1)
            yield _finding(
                analysis, [link], f'has lost its schedule "{schedule.words}"', due, " at all its times"
            )
        if link_of_leader := _lost_its_step(analysis, batch_id):
            due_next = analysis.schedules.of(batch_id).next_start
            yield _finding(analysis, [link_of_leader], "was changed, and has no step for it", due_next)


def _lost_its_step(analysis: Analysis, batch_id: int) -> JobLink | None:
    """Return the link of the batch that this one follows, if its job was just changed and cannot start it."""
    schedules, timetable = analysis.schedules, analysis.schedules.of(batch_id)
    leader_id = schedules.leader_of(batch_id) if analysis.jobs.all else None
    if leader_id is None or (link := schedules.jobs.main(leader_id)) is None or timetable.is_retired:
        return None
    if schedules.jobs.candidates(batch_id) or timetable.stated.job is not None:
        return None
    is_changed = link.times.on_catalog(link.job.changed_at) > timetable.attempts[-1].minutes
    is_plain = all(step.package for step in link.job.path_from(link.step.id))  # Any other step might.
    is_ssis = not analysis.catalog.packages[batch_id].is_adf
    return replace(link, batch_id=batch_id) if is_changed and is_plain and is_ssis else None


def _lapsed(analysis: Analysis, batch_id: int) -> Iterator[tuple[JobLink, Schedule]]:
    """Yield each schedule that the batch kept until it was disabled or ended, where the job has others."""
    timetable = analysis.schedules.of(batch_id)
    if (plan := timetable.agent_plan) is None or timetable.origin != "inferred" or timetable.is_retired:
        return
    kept = (start.minutes for start in timetable.eras[-1].starts.values())
    strays = sorted(start for start in kept if not plan.schedule.has_time_near(start, PUNCTUAL))
    for link in analysis.schedules.jobs.sure(batch_id) if strays and strays[-1] < plan.since else ():
        yield from ((link, each) for each in link.times.lapsed if each.has_time_near(strays[-1], PUNCTUAL))


def _finding(
    analysis: Analysis, links: list[JobLink], fault: str, due: datetime | None, when: str = ""
) -> Finding:
    link, timetables = links[0], [analysis.schedules.of(each.batch_id) for each in links]
    names = listing(list(dict.fromkeys(timetable.name for timetable in timetables)))
    changed = moment(from_minutes(link.times.on_catalog(link.job.changed_at)))
    return Finding(
        Kind.JOB_DISABLED,
        Severity.WARNING,
        f'Agent will not start {names}{when}: job "{link.job.name}" {fault}.',
        sentences(
            f"The job was last changed at {changed}.",
            f"The next start would have come {time_ahead(analysis, due)}." if due else "",
        ),
        "A job that does not start logs nothing and fails nothing, while the data grows old.",
        "Put it right in SQL Server Agent. If the batch was stopped on purpose, state that it is "
        "retired. If something else starts it, state that it has no job.",
        [
            run_exhibit(analysis, run, result_words(analysis.history, run))
            for timetable in timetables
            for run in timetable.runs[-1:]
        ],
        timetables[0].runs[-1],
        subject_id=link.batch_id,
    )


def stopped_links(analysis: Analysis, batch_id: int) -> list[JobLink]:
    """Return the steps that used to start a batch which is in use, where nothing has taken their place."""
    links, timetable = analysis.schedules.jobs.sure(batch_id), analysis.schedules.of(batch_id)
    stopped = [link for link in links if link.fault]
    if not stopped or timetable.is_retired or not in_use(analysis, analysis.ledger.batches[batch_id]):
        return []
    if len(stopped) < len(links) and (timetable.is_agents or links[0].after_id is not None):
        # A copy takes a job's place at once. One that runs another folder's package must first show that.
        folders = {link.step.folder for link in links if not link.fault}
        stopped = [link for link in stopped if link.step.folder not in folders]
    stopped += [starter for link in stopped for starter in _stopped_starters(analysis, link)]
    return [link for link in stopped if _was_relied_on(analysis, link, timetable)]


def _stopped_starters(analysis: Analysis, link: JobLink) -> list[JobLink]:
    """Return the steps of other jobs that start this link's job, if none of them will."""
    starters = analysis.schedules.jobs.starters(link)
    return starters if all(each.fault for each in starters) else []


def _was_relied_on(analysis: Analysis, link: JobLink, timetable: Timetable) -> bool:
    times, now = link.times, to_minutes(analysis.catalog.now)
    if times.schedule is None and not any(run.by_scheduler for run in link.job.runs[-1:]):
        return False  # It is started on demand.
    if (
        times.schedule and times.has_starts and link.is_reached
    ):  # It will start later, which for a new batch is no fault.
        coming = next(timetable.starts_after(analysis.catalog.now), None)
        first = times.schedule.minutes_of(times.schedule.slot(max(times.since, now) - 0.001) + 1)
        if timetable.is_agents or not coming or to_minutes(coming) + times.schedule.reach >= first:
            return False
    if not link.is_reached and not timetable.has_due_times and not timetable.likely_start:
        return False  # such as a step that runs only after a failure
    return not _has_carried_on(link, timetable, now)


def _has_carried_on(link: JobLink, timetable: Timetable, now: float) -> bool:
    """Whether something else has started the batch since the job stopped, and no start is lacking."""
    since = [cycle for cycle in timetable.past if to_minutes(cycle.start) > link.times.stopped_at]
    tried = [cycle for cycle in since if cycle.attempts]
    schedule = link.times.schedule
    if not tried or timetable.missed:
        return False
    if schedule is None:
        return len(tried) >= FEWEST_LOADS or timetable.is_scheduled(tried[-1].attempts[0])
    dues = [schedule.minutes_of(schedule.slot(now - PUNCTUAL) - back) for back in range(FEWEST_LOADS)]
    starts = (to_minutes(cycle.started) for cycle in tried if cycle.started)
    if dues[0] > link.times.stopped_at and any(abs(start - dues[0]) <= PUNCTUAL for start in starts):
        return True
    lately = [
        cycle for cycle in since if dues[-1] <= to_minutes(cycle.start) and cycle.end <= from_minutes(now)
    ]
    return len(tried) >= FEWEST_LOADS and dues[-1] > link.times.stopped_at and all(c.attempts for c in lately)


def _next_due(analysis: Analysis, link: JobLink) -> datetime | None:
    now, schedule = analysis.catalog.now, link.times.schedule
    if schedule is None or link.times.has_starts:
        return next(analysis.schedules.of(link.batch_id).starts_after(now), None)
    return schedule.time_of(schedule.slot(to_minutes(now)) + 1)


def what_agent_leaves_open(analysis: Analysis) -> list[str]:
    """Return sentences on the jobs that could not be read, matched, or held to their schedule."""
    schedules, said = analysis.schedules, []
    if problem := analysis.jobs.problem:
        stands = "Its jobs are taken to be as last read" if analysis.jobs.all else "Its jobs go unchecked"
        said.append(f"SQL Server Agent could not be read. {problem} {stands}.")
    for id, batch in analysis.ledger.batches.items() if analysis.jobs.all else ():
        name, timetable = batch.package.name, batch.timetable
        if timetable.is_retired or not in_use(analysis, batch):
            continue
        if unsure := schedules.jobs.to_ask(id):
            jobs = listing(list(dict.fromkeys(f'"{link.job.name}"' for link in unsure)))
            said.append(f"Which Agent job starts {name}? It may be {jobs}. State that for the batch.")
        elif (plan := timetable.agent_plan) and plan.recurs and timetable.origin == "inferred":
            said.append(
                f"Agent's schedule for {name} ({plan.schedule.words}) does not account for its starts, "
                "so it is held to its history."
            )
    return said


CHECKS = (stopped_jobs,)
