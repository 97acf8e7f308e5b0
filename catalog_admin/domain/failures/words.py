"""Failures and rerun plans in words."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.catalog.ssisdb import MAY_HAVE_LOADED
from catalog_admin.domain.failures.attempts import RerunResult
from catalog_admin.domain.failures.causes import FailureCause
from catalog_admin.domain.failures.choices import (
    Remedy,
    RerunAdvice,
    RerunChoice,
    likely_renames,
    may_have_been_a_rerun,
    meets_next_start,
)
from catalog_admin.domain.failures.starting import where_to_start
from catalog_admin.domain.forecast.rerun import PlannedStart, RerunAction, RerunPlan
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.words import period_words
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.runs.contradictions import contradiction_words
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.wording import count, day_and_time, listing, moment, rough

_MOST_TO_RUN = 10  # packages that a sentence names
NO_ERROR_TABLE = "There is no ExecutionError table to give the error."
WILL_WORDS = {
    RerunAction.REPEAT: "Load twice",
    RerunAction.ABORT: "Abort",
    RerunAction.RETRY: "Retry",
    RerunAction.LOAD: "Load",
    RerunAction.SKIP: "Skip",
    RerunAction.DISABLED: "Stay disabled",
}


def names(packages: Sequence[Package]) -> str:
    return listing([package.name for package in packages])


def ssisdb_words(server_execution_id: int) -> str:
    return f"Its SSISDB execution ID is {server_execution_id}: catalog.executions shows whether it is alive."


def failures_summary(causes: Sequence[FailureCause], days: float | None, search: str) -> str:
    period = f"in {period_words(days)}"
    matching = f' with "{search}"' if search else ""
    if not causes:
        return f"No run failed{matching} {period}."
    said = f"{count(sum(len(cause.failures) for cause in causes), 'run')} failed{matching} {period}"
    known = sum(cause.has_text for cause in causes)
    said += f", from {count(known, 'known cause')}." if known else "."
    if unknown := sum(len(cause.failures) for cause in causes if not cause.has_text):
        said += f" There is no error text for {unknown:,} of the runs."
    return said


def cure_words(cause: FailureCause) -> str:
    """Return whether running again has cured it. A fix made in between leaves no trace in the catalog."""
    if not cause.retried:
        return "It has not been tried again since."
    if not cause.cured:
        return f"A rerun has never cured it: the next attempt failed too, {count(cause.retried, 'time')}."
    return (
        f"The next attempt loaded {cause.cured:,} of {count(cause.retried, 'time')}. "
        "The catalog does not show whether something was fixed first."
    )


def reason_words(start: PlannedStart) -> str:
    if start.decided_by != start.package:
        said = f"Its batch {start.decided_by.name} will not start it"
    else:
        said = {
            RerunAction.REPEAT: "It has loaded already, and no flag holds it back",
            RerunAction.ABORT: "An earlier run is still recorded as executing",
            RerunAction.RETRY: "Its last run failed",
            RerunAction.LOAD: "It has not loaded yet" if start.reached else "The last run did not reach it",
            RerunAction.SKIP: "It has loaded already" if start.is_done else "It has a skip flag",
            RerunAction.DISABLED: "It is disabled",
        }[start.will]
    if start.stays_missing:
        said += ", so its load stays missing"
    return f"{said}. Its flag expires about then" if start.close_call else said


def plan_words(advice: RerunAdvice) -> str:
    plan, now = advice.plan, advice.analysis.catalog.now
    when = "now" if plan.at == now else f"at {day_and_time(plan.at, now)}"
    parts = list[str]()
    for will, words in WILL_WORDS.items():
        if number := len(plan.that(will)):
            parts.append(f"{f'{number:,}' if parts else count(number, 'package')} will {words.lower()}")
    outcome = listing(parts, 6) or "no package will load"
    return f"If {plan.batch.name} starts {when}, {outcome}. {_length_words(plan)}"


def _length_words(plan: RerunPlan) -> str:
    if plan.expected_seconds is None:
        return "There is too little history to say how long it will take."
    return f"It should take about {rough(plan.expected_seconds)}."


def choice_title(choice: RerunChoice) -> str:
    flags = count(len(choice.clears), "flag")
    titles = {
        Remedy.RERUN: "Rerun",
        Remedy.CLEAR_AND_RERUN: f"Clear {flags}, then rerun",
        Remedy.CLEAR: f"Clear {flags}, and wait",
        Remedy.RUN_MISSING: f"Clear {flags}, then run what is missing",
    }
    return titles.get(choice.remedy, "Leave it")


def recommendation_words(advice: RerunAdvice) -> str:
    plan, name, now = advice.plan, advice.plan.batch.name, advice.analysis.catalog.now
    chosen = next((choice for choice in advice.choices if choice.remedy == advice.recommended), None)
    flags = count(len(chosen.clears), "flag") if chosen else ""
    then = (
        f"its start at {day_and_time(chosen.starts_at, now)}"
        if chosen and chosen.starts_at
        else "its next start"
    )
    sooner = (
        f" If the data cannot wait, run only {names(plan.owed)}."
        if plan.owed and plan.that(RerunAction.REPEAT)
        else ""
    )
    if advice.recommended == Remedy.CANNOT_TELL:
        return _doubt_words(advice)
    if advice.recommended == Remedy.WAIT:
        return _wait_words(advice)
    if plan.cycle and not plan.cycle.attempts:
        start = f"{name} missed its start of {moment(plan.cycle.start)}. Run it now"
    elif plan.lacking(LoadState.STALE) and advice.ledger.leader:
        start = f"{name} ran before {advice.ledger.leader.package.name} was complete. Run it again"
    else:
        start = f"{'Fix the error, then rerun' if plan.that(RerunAction.RETRY) else 'Rerun'} {name}"
    cleared = names([advice.analysis.catalog.packages[id] for id in chosen.clears]) if chosen else ""
    clear = f"Clear {flags} on work that is not done ({cleared})"
    first = f"{clear}. " if cleared else ""
    how = where_to_start(advice.analysis, plan.batch, plan.cycle)
    return {
        Remedy.RERUN: f"{start} {how}, and leave the flags alone.",
        Remedy.CLEAR_AND_RERUN: f"{clear}, then rerun {name} {how}.",
        Remedy.CLEAR: f"Do not rerun {name}. Clear {flags}, so that {then} loads everything.{sooner}",
        Remedy.LEAVE: f"Leave {name} until {then}.{sooner}",
        Remedy.CLOSE_FIRST: f"Close the stuck run of {name} first, then look at this plan again.",
        Remedy.ENABLE_FIRST: f"Enable {names(_disabled(plan))}, unless the pause is meant. Then look at this "
        "plan again.",
        Remedy.RUN_MISSING: f"{first}{_run_missing_words(plan)}",
    }[advice.recommended]


def _run_missing_words(plan: RerunPlan) -> str:
    order = ", in this order" if len(plan.owed) > 1 else ""
    owed, twice = (
        listing([package.name for package in plan.owed], _MOST_TO_RUN),
        plan.that(RerunAction.REPEAT),
    )
    harm = f"would load {names(twice)} twice" if twice else "is not safe"
    return f"Run only what is missing{order}: {owed}. A full rerun {harm}."


def _disabled(plan: RerunPlan) -> list[Package]:
    return list(dict.fromkeys(start.decided_by for start in plan.switched_off))


def _wait_words(advice: RerunAdvice) -> str:
    plan, ledger, name = advice.plan, advice.ledger, advice.plan.batch.name
    catalog = advice.analysis.catalog
    latest = [plan.latest, *(catalog.latest(start.package.id) for start in plan.starts)]
    if alive := next((catalog.ssisdb[run.id] for run in latest if run and catalog.is_alive(run)), None):
        return f"Wait: {name}, or a package of it, has not ended. {alive.words} If it hangs, stop it there."
    if plan.cycle and not any(map(ledger.starts.is_live, plan.cycle.attempts)):
        number = ledger.number_of(plan.cycle)
        if ledger.leader and ledger.lacks_input(number):
            leader = ledger.leader.package.name
            return f"Wait: {name} follows {leader}, whose loads are not complete. Finish {leader} first."
        if not plan.cycle.attempts and ledger.is_awaited(number):
            return f"Wait: {name} is due to start about now."
    return f"Wait: {name}, or a package of it, is still running."


def _doubt_words(advice: RerunAdvice) -> str:
    """Return what the catalog cannot tell, and what would settle it."""
    plan, ledger, name = advice.plan, advice.ledger, advice.plan.batch.name
    if found := ledger.ledger.schedules.successions.get(plan.batch.id):
        new = advice.analysis.catalog.packages[found.new_id].name
        return f"{new} may have replaced {name}. Look at the job that starts them before you run either."
    if renames := likely_renames(ledger, plan):
        return (
            f"{names(list(dict.fromkeys(renames.values())))} may have replaced {names(list(renames))}. Look "
            f"at the last deployment of {name} before you run anything, since that could load twice."
        )
    if unknown := plan.lacking(LoadState.UNKNOWN):
        return (
            f"The catalog cannot tell whether {names(unknown)} loaded in this cycle. The engine's log of "
            "that run shows it. Find out before a rerun, which could load twice."
        )
    if may_have_been_a_rerun(ledger, plan):
        return (
            f"{name} keeps no schedule, so the catalog cannot tell whether run {plan.latest.id} was a late "
            f"rerun or a new start. Whoever started it can. If it was new, run only {names(plan.owed)}."
        )
    if (tried := ledger.timetable.last_tried) and tried.doubt:
        return f"{doubt_words(tried, name)} Change nothing until then."
    return (
        f"{name} ran on stale input, but running it again would load {names(plan.lacking(LoadState.STALE))} "
        "twice, and not all of that is safe to repeat. Remove that load's rows first."
    )


def doubt_words(cycle: Cycle, name: str) -> str:
    """Return why the catalog cannot tell which cycle an attempt served, and what would settle it."""
    assert cycle.doubt is not None
    if not cycle.is_in_doubt(cycle.doubt):
        return (
            f"The catalog cannot tell whether run {cycle.doubt.id} of {name} was an extra run, or the start "
            f"of {moment(cycle.start)} come early. The history of the job that starts it settles that."
        )
    return (
        f"The catalog cannot tell whether run {cycle.doubt.id} of {name} was started by hand, or is the "
        f"start of {moment(cycle.end)} come early. Whether it starts again then settles that, as does "
        "stating its schedule."
    )


def caution_words(advice: RerunAdvice) -> list[str]:
    """Return the deadline, and whatever could make the plan wrong."""
    plan, history = advice.plan, advice.analysis.history
    rows = (history.catalog.latest(start.package.id) for start in plan.starts)
    contradictions = filter(None, map(history.contradiction_of, rows))
    return [
        *_time_cautions(advice),
        *_plan_cautions(plan, history),
        *_other_reruns(advice),
        *dict.fromkeys(contradiction_words([each]) for each in contradictions),
    ]


def _time_cautions(advice: RerunAdvice) -> Iterator[str]:
    plan, is_rerun = advice.plan, advice.recommended in (Remedy.RERUN, Remedy.CLEAR_AND_RERUN)
    if advice.deadline and (is_rerun or advice.deadline.rerun_by is None):
        yield advice.deadline.words
    if (scheduled := advice.choices[-1].starts_at) and meets_next_start(plan, advice.choices[-1]):
        when = day_and_time(scheduled, advice.analysis.catalog.now)
        yield f"The rerun would still be running at the scheduled start at {when}."
    due = advice.ledger.deadline(advice.ledger.number_of(plan.cycle)) if plan.cycle and plan.owed else None
    if due and due - plan.at < timedelta(seconds=plan.expected_seconds or 0):
        yield f"It would end after its deadline of {due:%H:%M}. Tell those who wait for the data."


def _other_reruns(advice: RerunAdvice) -> Iterator[str]:
    """Yield a warning for each other batch whose rerun needs flags that a choice here would clear."""
    catalog, cleared = advice.analysis.catalog, {id for choice in advice.choices for id in choice.clears}
    for other in advice.analysis.outlook.deadlines:
        shared = [catalog.packages[id] for id in other.package_ids if id in cleared]
        if shared and other.rerun_by and (batch := catalog.package_of(other.run)) != advice.plan.batch:
            yield (
                f"If {batch.name} is to be rerun, do that first and clear nothing: its failure flagged "
                f"{names(shared)}, which its rerun would load again."
            )


def _plan_cautions(plan: RerunPlan, history: History) -> Iterator[str]:
    if (shown := history.catalog.ssisdb.get(plan.latest.id)) and shown.has_ended_well:
        yield MAY_HAVE_LOADED
    if plan.beyond_reach:
        yield f"A start of the batch will not reach {names(plan.beyond_reach)}, whose last load is missing."
    own_days = [package for package in plan.owed if package.id in history.ledger.part_time]
    if own_days and plan.cycle and plan.cycle.start.date() != plan.at.date():
        yield f"The batch starts {names(own_days)} on some days only, and may leave that out today."
    if stale := plan.lacking(LoadState.STALE):
        yield f"{names(stale)} loaded once on stale input. A load that only appends adds its rows again."
    if not plan.batch.enabled:
        yield f"{plan.batch.name} is disabled, so a start loads nothing. Enable it first."
    elif off := _disabled(plan):
        yield f"{names(off)} {'is' if len(off) == 1 else 'are'} disabled, so a missing load stays missing."
    if close := [start.package for start in plan.starts if start.close_call]:
        yield f"Flags expire about when the rerun reaches {names(close)}, so each may skip or load."
    if plan.batch.id in history.catalog.batch_ids and not history.last_load(plan.batch.id):
        yield "The batch has no success on record, so it may have packages that are not listed."


def result_words(result: RerunResult) -> str:
    """Return whether everything has now loaded exactly once."""
    opening = f"Run {result.rerun.id} was a rerun of run {result.failed.id}."
    if result.exactly_once:
        return f"{opening} Everything has now loaded exactly once."
    kinds = (
        ("Still not loaded", result.missing),
        ("Loaded more than once", result.repeated),
        ("Moved too few rows", result.thin),
        ("The catalog cannot tell for", result.unknown),
    )
    return " ".join([opening, *(f"{title}: {names(packages)}." for title, packages in kinds if packages)])
