"""Rerun, clear the flags or leave it: what each would cost, and which to choose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.failures.attempts import RerunResult, rerun_result
from catalog_admin.domain.failures.rerun import Estimator, RerunPlan, Will, plan_rerun
from catalog_admin.domain.forecast.deadlines import Deadline
from catalog_admin.domain.start import Start


class Remedy(StrEnum):
    RERUN = "rerun"
    CLEAR_AND_RERUN = "clear_and_rerun"
    CLEAR = "clear"  # and wait for the next scheduled start
    LEAVE = "leave"
    # These are recommended where none of the choices above is safe yet.
    WAIT = "wait"
    CLOSE_FIRST = "close_first"
    RUN_MISSING = "run_missing"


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
    plan: RerunPlan
    deadline: Deadline | None
    choices: Sequence[RerunChoice]
    recommended: Remedy
    result: RerunResult | None  # of a rerun that has been made


def advise_rerun(analysis: Analysis, batch: Package, at: datetime, estimate: Estimator) -> RerunAdvice:
    plan = plan_rerun(analysis, batch, at, estimate)
    choices = [_choice(Remedy.RERUN, plan)]
    if harmful := _clearable(analysis, [start.decided_by for start in plan.missing]):
        choices.append(
            _choice(Remedy.CLEAR_AND_RERUN, plan_rerun(analysis, batch, at, estimate, harmful), harmful)
        )
    choices += [replace(choice, delayed=plan.owed) for choice in _waiting_choices(analysis, plan, estimate)]
    deadline = analysis.outlook.deadline_of(batch.id)
    recommended = _recommend(analysis, plan, choices)
    return RerunAdvice(analysis, plan, deadline, choices, recommended, rerun_result(analysis, batch))


def _choice(remedy: Remedy, plan: RerunPlan, clears: Sequence[int] = ()) -> RerunChoice:
    return RerunChoice(remedy, plan.at, plan.that(Will.REPEAT), [s.package for s in plan.missing], clears)


def _clearable(analysis: Analysis, packages: Sequence[Package]) -> list[int]:
    statuses = (analysis.status_of(package.id) for package in dict.fromkeys(packages))
    return [s.package.id for s in statuses if s.flag and s.unfinished is None and s.package.enabled]


def _waiting_choices(analysis: Analysis, plan: RerunPlan, estimate: Estimator) -> list[RerunChoice]:
    """Return the choices that leave the loading to the next scheduled start."""
    timetable = analysis.schedules.of(plan.batch.id)
    next_start = next(timetable.starts_after(max(plan.at, analysis.catalog.now) - timedelta(seconds=1)), None)
    if next_start is None:
        return [RerunChoice(Remedy.LEAVE, None, [], plan.owed)]
    then = plan_rerun(analysis, plan.batch, next_start, estimate)
    choices = [_choice(Remedy.LEAVE, then)]
    if flagged := _clearable(analysis, [start.decided_by for start in then.missing]):
        inside = _clearable(analysis, [start.package for start in then.missing])
        flagged = list(dict.fromkeys([*flagged, *inside]))
        cleared = plan_rerun(analysis, plan.batch, next_start, estimate, flagged)
        choices.insert(0, _choice(Remedy.CLEAR, cleared, flagged))
    return choices


def _recommend(analysis: Analysis, plan: RerunPlan, choices: Sequence[RerunChoice]) -> Remedy:
    """Return the soonest choice that loads everything once. One that loads twice is never recommended."""
    packages = {plan.batch, *(start.package for start in plan.starts), *(s.decided_by for s in plan.starts)}
    statuses = [analysis.status_of(package.id) for package in packages if package.enabled]
    if any(status.running for status in statuses):
        return Remedy.WAIT
    if any(
        status.stuck and status.next_start in (Start.ABORT, Start.FAIL, Start.SKIP) for status in statuses
    ):
        return Remedy.CLOSE_FIRST
    safe = [choice.remedy for choice in choices if not choice.twice and not choice.missing]
    if not plan.owed or (analysis.history.is_full_run(plan.latest) and not plan.missing):
        return Remedy.CLEAR if Remedy.CLEAR in safe else Remedy.LEAVE
    # Where the batch has been seen to ignore flags, a rerun may repeat what the rule says will skip.
    skipping = (analysis.catalog.latest(package.id) for package in plan.that(Will.SKIP))
    if any(run and analysis.history.ignores_flags(run) for run in skipping):
        return Remedy.RUN_MISSING
    return safe[0] if safe else Remedy.RUN_MISSING
