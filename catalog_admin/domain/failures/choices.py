"""Rerun, clear the flags or leave it: what each would cost, and which to choose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.catalog.rows import Package, Status
from catalog_admin.domain.failures.attempts import RerunResult, rerun_result
from catalog_admin.domain.forecast.deadlines import Deadline
from catalog_admin.domain.forecast.rerun import Estimator, RerunAction, RerunPlan, plan_rerun
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.schedule.dues import DueFrom
from catalog_admin.domain.schedule.rhythm import SHORTEST_CYCLE
from catalog_admin.domain.start import StartAction


class Remedy(StrEnum):
    RERUN = "rerun"
    CLEAR_AND_RERUN = "clear_and_rerun"
    CLEAR = "clear"  # and wait for the next scheduled start
    LEAVE = "leave"
    # These are recommended where none of the choices above is safe yet.
    WAIT = "wait"
    CLOSE_FIRST = "close_first"
    ENABLE_FIRST = "enable_first"
    RUN_MISSING = "run_missing"
    CANNOT_TELL = "cannot_tell"


@dataclass(frozen=True)
class RerunChoice:
    remedy: Remedy
    starts_at: datetime | None  # None: nothing is known to start it
    twice: Sequence[Package]
    missing: Sequence[Package]  # still not loaded after that start
    clears: Sequence[int] = ()  # the packages whose flags it clears
    delayed: Sequence[Package] = ()  # not loaded until the next scheduled start


@dataclass(frozen=True)
class RerunAdvice:
    analysis: Analysis
    ledger: BatchLedger  # as of the start
    plan: RerunPlan
    deadline: Deadline | None
    choices: Sequence[RerunChoice]
    recommended: Remedy
    result: RerunResult | None  # of a rerun that has been made


def advise_rerun(analysis: Analysis, batch: Package, at: datetime, estimate: Estimator) -> RerunAdvice:
    """Return what a start of a batch at a time would do, if nothing runs until then, and what to do."""
    # What is running now is not taken for stuck later, unless only `at` says what the time is.
    is_running = analysis.catalog.now_from != NowFrom.LAST_RECORD and analysis.status_of(batch.id).running
    then = analysis.at(at) if at > analysis.catalog.now and not is_running else analysis
    history, ledger = then.history, then.ledger.batches[batch.id]
    plan = plan_rerun(history, batch, at, estimate)
    choices = [_choice(Remedy.RERUN, plan)]
    if harmful := _clearable(then, [start.decided_by for start in plan.missing]):
        choices.append(
            _choice(Remedy.CLEAR_AND_RERUN, plan_rerun(history, batch, at, estimate, harmful), harmful)
        )
    choices += [replace(choice, delayed=plan.owed) for choice in _waiting_choices(then, plan, estimate)]
    recommended = _first_step(then, ledger, plan) or _recommend(then, plan, choices)
    if recommended == Remedy.RUN_MISSING and (flagged := _clearable(then, plan.owed)):
        choices.insert(0, RerunChoice(recommended, at, [], [], flagged))
    # No start of the batch loads these, so they bear on no choice between its starts.
    left = [*plan.beyond_reach, *(start.package for start in plan.switched_off)]
    choices = [
        each if each.remedy == Remedy.RUN_MISSING else replace(each, missing=[*each.missing, *left])
        for each in choices
    ]
    deadline = then.outlook.deadline_of(batch.id)
    return RerunAdvice(analysis, ledger, plan, deadline, choices, recommended, rerun_result(ledger))


def _choice(remedy: Remedy, plan: RerunPlan, clears: Sequence[int] = ()) -> RerunChoice:
    return RerunChoice(
        remedy, plan.at, plan.that(RerunAction.REPEAT), [s.package for s in plan.missing], clears
    )


def _clearable(analysis: Analysis, packages: Sequence[Package]) -> list[int]:
    statuses = (analysis.status_of(package.id) for package in dict.fromkeys(packages))
    return [s.package.id for s in statuses if s.flag and s.unfinished is None and s.package.enabled]


def _waiting_choices(analysis: Analysis, plan: RerunPlan, estimate: Estimator) -> list[RerunChoice]:
    """Return the choices that leave the loading to the next scheduled start."""
    timetable = analysis.schedules.of(plan.batch.id)
    next_start = next(timetable.starts_after(max(plan.at, analysis.catalog.now)), timetable.likely_start)
    if next_start is None or next_start <= plan.at:
        return [RerunChoice(Remedy.LEAVE, None, [], [p for p in plan.owed if p not in plan.beyond_reach])]
    then = plan_rerun(analysis.history, plan.batch, next_start, estimate)
    choices = [_choice(Remedy.LEAVE, then)]
    if flagged := _clearable(analysis, [start.decided_by for start in then.missing]):
        inside = _clearable(analysis, [start.package for start in then.missing])
        flagged = list(dict.fromkeys([*flagged, *inside]))
        cleared = plan_rerun(analysis.history, plan.batch, next_start, estimate, flagged)
        choices.insert(0, _choice(Remedy.CLEAR, cleared, flagged))
    return choices


def _first_step(analysis: Analysis, ledger: BatchLedger, plan: RerunPlan) -> Remedy | None:
    """Return what has to happen before any choice is safe, if anything does."""
    packages = {plan.batch, *(start.package for start in plan.starts), *(s.decided_by for s in plan.starts)}
    statuses = [analysis.status_of(package.id) for package in packages if package.enabled]
    if any(s.running or (s.unfinished and analysis.catalog.is_alive(s.unfinished)) for s in statuses):
        return Remedy.WAIT
    if any(
        status.stuck and status.next_start in (StartAction.ABORT, StartAction.FAIL, StartAction.SKIP)
        for status in statuses
    ):
        return Remedy.CLOSE_FIRST
    if _is_in_doubt(analysis, ledger, plan):
        return Remedy.CANNOT_TELL
    if plan.cycle and plan.owed:
        number = ledger.number_of(plan.cycle)
        if ledger.lacks_input(number) or (not plan.cycle.attempts and ledger.is_awaited(number)):
            return Remedy.WAIT
    unsafe = {*analysis.preferences.unsafe_ids, *analysis.preferences.backfill.dated_loads}
    return Remedy.CANNOT_TELL if any(p.id in unsafe for p in plan.lacking(LoadState.STALE)) else None


def _is_in_doubt(analysis: Analysis, ledger: BatchLedger, plan: RerunPlan) -> bool:
    """Whether the catalog cannot tell what the cycle still owes."""
    tried = ledger.timetable.last_tried
    return bool(
        plan.batch.id in analysis.schedules.successions
        or plan.lacking(LoadState.UNKNOWN)
        or likely_renames(ledger, plan)
        or may_have_been_a_rerun(ledger, plan)
        or (tried and tried.doubt and (tried is plan.cycle or tried.is_in_doubt(tried.doubt)))
    )


def likely_renames(ledger: BatchLedger, plan: RerunPlan) -> dict[Package, Package]:
    """Return what may have replaced each package that is owed, although the batch no longer starts it."""
    gone = (member for member in ledger.members if member.package in plan.beyond_reach)
    return {m.package: new for m in gone if m.package in plan.owed and (new := ledger.ledger.stand_in_for(m))}


def may_have_been_a_rerun(ledger: BatchLedger, plan: RerunPlan) -> bool:
    """Whether only the restart window says that the start which skipped was no rerun."""
    if plan.cycle is None or plan.cycle.origin != DueFrom.NOTHING or not plan.lacking(LoadState.SKIPPED):
        return False
    number = ledger.number_of(plan.cycle)
    return number > 0 and any(run.status == Status.FAILED for run in ledger.cycles[number - 1].attempts[-1:])


def _recommend(analysis: Analysis, plan: RerunPlan, choices: Sequence[RerunChoice]) -> Remedy:
    """Return the soonest choice that loads everything once. One that loads twice is never recommended."""
    safe = [choice for choice in choices if not choice.twice and not choice.missing]
    if not plan.owed:
        if any(choice.remedy == Remedy.CLEAR for choice in safe):
            return Remedy.CLEAR
        return Remedy.ENABLE_FIRST if plan.switched_off else Remedy.LEAVE
    # Where the batch has been seen to ignore flags, a rerun may repeat what the rule says will skip.
    skipping = (analysis.catalog.latest(package.id) for package in plan.that(RerunAction.SKIP))
    if plan.owed == list(plan.beyond_reach) or any(
        run and analysis.history.ignores_flags(run) for run in skipping
    ):
        return Remedy.RUN_MISSING
    return _soonest(plan, safe)


def _soonest(plan: RerunPlan, safe: Sequence[RerunChoice]) -> Remedy:
    # Waiting gives this cycle's loads up, which is right only if the next start is about as soon.
    at_once = [choice for choice in safe if choice.starts_at == plan.at]
    waiting = [choice for choice in safe if choice.starts_at not in (None, plan.at)]
    is_soon = any(choice.starts_at and choice.starts_at - plan.at < SHORTEST_CYCLE for choice in waiting)
    is_restart = is_soon and plan.cycle is not None and plan.cycle.is_frequent
    if waiting and (meets_next_start(plan, waiting[0]) or (is_restart and not at_once)):
        return waiting[0].remedy
    return at_once[0].remedy if at_once else Remedy.RUN_MISSING


def meets_next_start(plan: RerunPlan, waiting: RerunChoice) -> bool:
    """Whether a start as planned would still be running at the scheduled one, which it would make abort."""
    seconds = (waiting.starts_at - plan.at).total_seconds() if waiting.starts_at else 0
    return 0 < seconds < (plan.expected_seconds or 0)
