"""Loads that a batch's runs did not deliver: lost, dropped, or made on stale input."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.words import cell_story
from catalog_admin.domain.failures.words import recommendation_words
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import Lost, accepting, latest_of_each, standing_losses
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import (
    AS_EXPECTED,
    CATCHING_UP,
    load_words,
    naming,
    of_batch,
    plan_unless_plain,
    reload_advice,
    sentences,
    time_ago,
)
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import DOUBTFUL, LoadState
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.schedule.cycles import broke_off
from catalog_admin.domain.wording import count, listing, moment

_RELOAD = "Plan a reload of those days. It shows which marks to set back, and what to backfill by hand."
_BY_A_BREAK = (LoadState.FAILED, LoadState.ABORTED, LoadState.NOT_REACHED)


def lost_loads(analysis: Analysis) -> Iterator[Finding]:
    """Yield each batch's findings for the losses that no failure, skip or disabled package speaks for."""
    for batch in analysis.ledger.batches.values():
        losses = [lost for lost in standing_losses(analysis, batch) if not _is_told(analysis, lost)]
        stand_ins = {
            member: analysis.ledger.stand_in_for(member) for member in {lost.member for lost in losses}
        }
        kinds = defaultdict[tuple[bool, bool], list[Lost]](list)  # by whether it is renamed, and stale
        for each in losses:
            kinds[bool(stand_ins[each.member]), each.cell.state == LoadState.STALE].append(each)
        if stale := kinds.get((False, True)):
            yield _stale(analysis, batch, stale)
        if lost := kinds.get((False, False)):
            yield _lost(analysis, batch, lost)
        if (renamed := kinds.get((True, False))) and batch.package.id not in analysis.schedules.successions:
            new = dict.fromkeys(filter(None, (stand_ins[lost.member] for lost in renamed)))
            yield _renamed(analysis, batch, renamed, list(new))


def _is_told(analysis: Analysis, lost: Lost) -> bool:
    """Whether another kind of finding reports a loss, or a rerun is under way to make it good."""
    history, cell = analysis.history, lost.cell
    run, member = cell.run or cell.batch_run, lost.member
    if run is None:  # The batch missed that start. Its later cycles speak for a package that they owe.
        return member.state(len(member.batch.cycles) - 1) is not None
    if cell.state != LoadState.STALE and history.own_result(run) == RunResult.SKIPPED:
        return True
    if cell.state == LoadState.UNKNOWN and history.flagged_start(run):
        return True
    if history.is_idle(run) and not analysis.catalog.package_of(run).enabled:
        return True
    tried = member.batch.timetable.last_tried
    if cell.state not in _BY_A_BREAK or tried is None:
        return False
    if history.is_live(last := tried.attempts[-1]):
        return cell.cycle is tried and analysis.catalog.top_run(run) != last
    if broke_off(last):
        return cell.cycle is tried or member.lacks(member.batch.number_of(tried))
    return cell.state == LoadState.FAILED and analysis.catalog.top_run(run) == last


def _evidence(analysis: Analysis, losses: Sequence[Lost]) -> list[Exhibit]:
    found = []
    for lost, times in latest_of_each(losses):
        cell, load = lost.cell, lost.member.loads[-1] if lost.member.loads else None
        which = (
            f"{count(times, 'cycle')}, the last {moment(cell.cycle.start)}"
            if times > 1
            else moment(cell.cycle.start)
        )
        text = f"{which}: {cell_story(analysis, cell).rstrip('.')}; {load_words(analysis, load)}"
        found.append(Exhibit(cell.package, cell.run or cell.batch_run, text))
    return found


def _lost(analysis: Analysis, batch: BatchLedger, losses: Sequence[Lost]) -> Finding:
    latest = [lost for lost, _ in latest_of_each(losses)]
    first, name = latest[0].cell, batch.package.name
    behind = [lost.cell.package for lost in latest if lost.is_missing_now]
    drops = [lost for lost in latest if lost.is_missing_now and lost.cell.state == LoadState.DROPPED]
    dropped, run = [lost.cell.package for lost in drops], first.run or first.batch_run
    is_under_way = analysis.history.is_running(batch.package.id) and not dropped
    top = analysis.catalog.top_run(run) if run else None
    return Finding(
        Kind.LOST_LOAD,
        Severity.CRITICAL if latest[0].is_critical and not is_under_way else Severity.WARNING,
        _dropped_summary(losses, dropped, name) if dropped else _summary(analysis, latest, behind),
        sentences(
            f"{first.package.name}: {cell_story(analysis, first)}",
            "The batch reported success."
            if top and top.succeeded and top.package_id != first.package.id
            else "",
        ),
        CATCHING_UP,
        f"{name} is running now. Wait for it."
        if is_under_way and behind
        else _advice(analysis, latest, behind, dropped),
        _evidence(analysis, losses),
        run or latest[0].member.last,
        subject_id=batch.package.id,
        is_missing_now=bool(behind),
        as_expected=accepting(analysis, Kind.LOST_LOAD, losses),
    )


def _dropped_summary(losses: Sequence[Lost], dropped: Sequence[Package], batch_name: str) -> str:
    since = next(lost for lost in losses if lost.cell.package == dropped[0] and lost.is_missing_now)
    return f"{batch_name} has not started {naming(dropped)} since {since.cell.cycle.start.date()}."


def _summary(analysis: Analysis, latest: Sequence[Lost], behind: Sequence[Package]) -> str:
    first, packages = latest[0].cell, behind or [lost.cell.package for lost in latest]
    when = time_ago(analysis, analysis.history.time_of(first.run or first.batch_run) or first.cycle.start)
    who, has = of_batch(packages, first.batch), "has" if len(packages) == 1 else "have"
    if first.state in DOUBTFUL:
        return f"{who} may have lost a load {when}{', with no sure load since' if behind else ''}."
    if behind:
        return f"{who} lost a load {when}, and {has} not loaded since."
    return f"{who} lost the load of {moment(first.cycle.start)}, and {has} loaded since."


def _advice(
    analysis: Analysis, latest: Sequence[Lost], behind: Sequence[Package], dropped: Sequence[Package]
) -> str:
    first = latest[0].cell
    if dropped:
        names = listing([package.name for package in dropped])
        return f"Put {names} back into {first.batch.name}, and run what is missing. {AS_EXPECTED}"
    if not behind:
        return f"{_RELOAD} {AS_EXPECTED}"
    if first.state in DOUBTFUL and first.run:
        return sentences(
            f"The log of run {first.run.id} in {first.package.engine_of(first.run)} shows whether it loaded.",
            "Find out before a rerun, which could load twice.",
            reload_advice(analysis, behind, first.batch) if first.state == LoadState.IDLE else "",
        )
    return reload_advice(analysis, behind, first.batch)


def _renamed(
    analysis: Analysis, batch: BatchLedger, losses: Sequence[Lost], new: Sequence[Package]
) -> Finding:
    old = listing(list(dict.fromkeys(lost.member.package.name for lost in losses)))
    names = listing([package.name for package in new])
    return Finding(
        Kind.LOST_LOAD,
        Severity.WARNING,
        f"Did {names} replace {old} in {batch.package.name}?",
        f"{batch.package.name} stopped starting {old} just as it began to start {names}.",
        "If that was no rename, a load has been missing from every run since.",
        f"Look at the last deployment of {batch.package.name}. {AS_EXPECTED}",
        _evidence(analysis, losses),
        losses[-1].cell.batch_run,
        subject_id=batch.package.id,
        as_expected=accepting(analysis, Kind.LOST_LOAD, losses, stops=True),
    )


def _stale(analysis: Analysis, batch: BatchLedger, losses: Sequence[Lost]) -> Finding:
    first, name = latest_of_each(losses)[0][0], batch.package.name
    leader = batch.leader.package.name if batch.leader else "the batch before it"
    advice = f"{_RELOAD} {AS_EXPECTED}"
    if first.is_missing_now:
        wait = f"Finish {leader} first. Then run" if batch.lacks_input(first.cell.number) else "Run"
        planned = plan_unless_plain(analysis, batch.package)
        step = recommendation_words(planned) if planned else f"{wait} {name} again."
        advice = f"{step} A load that only appends adds its rows a second time."
    return Finding(
        Kind.STALE_INPUT,
        Severity.CRITICAL if first.is_critical else Severity.WARNING,
        f"{name} ran on stale input {time_ago(analysis, analysis.history.time_of(first.cell.run))}"
        + (", and not since." if first.is_missing_now else ", and has loaded since."),
        f"It nearly always starts as {leader} ends. In the cycle of {moment(first.cell.cycle.start)}, it ran "
        f"before the loads of {leader} were complete.",
        "It reported success, but what it built lacks the data of that cycle.",
        advice,
        _evidence(analysis, losses),
        analysis.catalog.top_run(first.cell.run) if first.cell.run else None,
        subject_id=batch.package.id,
        is_missing_now=first.is_missing_now,
        as_expected=accepting(analysis, Kind.STALE_INPUT, losses),
    )


CHECKS = (lost_loads,)
