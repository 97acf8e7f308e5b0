"""Starts that were due, and never came."""

from collections.abc import Iterator, Sequence

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.failures.words import doubt_words, recommendation_words
from catalog_admin.domain.findings.jobs import stopped_links
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import Lost, as_lost, expectation, in_use, is_hiccup, is_recent
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.findings.words import (
    AS_EXPECTED,
    plan_unless_plain,
    run_exhibit,
    sentences,
    time_ago,
)
from catalog_admin.domain.forecast.rerun import would_load_again
from catalog_admin.domain.history.words import result_words
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import CAUSES, LoadState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.schedule.dues import DueFrom
from catalog_admin.domain.wording import count, listing, moment

_STARTS_SHOWN = 5
_FEW_HICCUPS, _SHARE_OF_HICCUPS = 2, 0.05  # of the recent cycles. More are a pattern.
_HARM = "A start that never happens logs nothing and fails nothing, while the data grows old."


def missed_schedules(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch that is missing a start, or missed one lately."""
    for batch in analysis.ledger.batches.values():
        members = [] if analysis.ledger.retirement.is_retired(batch.package.id) else in_use(analysis, batch)
        present, past = _missed(analysis, batch, members)
        if present and (found := analysis.schedules.successions.get(batch.package.id)):
            yield _replaced(analysis, batch, members, found.new_id)
        elif present and present[0].cell.cycle.origin != DueFrom.SILENCE:  # That is an overdue load.
            yield _missing(analysis, batch, members, present)
        elif past:
            yield _missed_lately(analysis, batch, members, past)
        elif members and (cycle := _started_far_too_early(batch, members[0])):
            summary = f"{batch.package.name} may have missed its start at {moment(cycle.start)}."
            advice = f"Find out before you run it, which could load twice. {AS_EXPECTED}"
            yield _finding(analysis, batch, members, summary, doubt_words(cycle, batch.package.name), advice)


def _started_far_too_early(batch: BatchLedger, member: Member) -> Cycle | None:
    """Return the last cycle if its only start may have been an extra run, and nobody has accepted that."""
    cycle = batch.timetable.last_tried
    if cycle is None or cycle.doubt != cycle.attempts[0]:
        return None
    if batch.starts.catalog.now - cycle.start <= batch.ledger.patience:
        return None
    return None if any(each.at >= cycle.start for each, _ in member.expectations) else cycle


def _missed(
    analysis: Analysis, batch: BatchLedger, members: Sequence[Member]
) -> tuple[list[Lost], list[Lost]]:
    """Return a loss for each missed cycle since the last start, and for each recent one before it."""
    present, past, has_started = list[Lost](), list[Lost](), False
    for number in reversed(range(len(batch.cycles)) if members else ()):
        cycle = batch.cycles[number]
        has_started = has_started or bool(cycle.attempts)
        if has_started and not is_recent(analysis, cycle):
            break
        if cycle.attempts:
            continue
        if lost := next(filter(None, (as_lost(analysis, m, m.cell(number)) for m in members)), None):
            (past if has_started else present).append(lost)
    recent = sum(is_recent(analysis, cycle) for cycle in batch.cycles) if past else 0
    if len(past) <= max(_FEW_HICCUPS, _SHARE_OF_HICCUPS * recent):
        past = [lost for lost in past if not is_hiccup(lost)]
    if present and (first := present[-1].cell.cycle).is_frequent:
        is_held_up = analysis.history.is_running(batch.package.id)
        if is_held_up or analysis.catalog.now - first.start <= analysis.ledger.patience:
            present = []
    return present[::-1], past[::-1]


def _missing(
    analysis: Analysis, batch: BatchLedger, members: Sequence[Member], missed: Sequence[Lost]
) -> Finding:
    name, first = batch.package.name, missed[0].cell
    since = "its start at" if len(missed) == 1 else "every start since"
    summary = f"{name} missed {since} {moment(first.cycle.start)}."
    lacking = [member.package for member in members if member.lacks(missed[-1].cell.number)]
    advice = f"Run {name} now, and check the job or trigger that starts it."
    if planned := plan_unless_plain(analysis, batch.package):
        advice = f"{recommendation_words(planned)} Check the job or trigger that starts it."
    elif would_load_again(analysis.history, batch.package):
        rest = (
            f"Run only {listing([package.name for package in lacking])}." if lacking else "Do not run it now."
        )
        advice = f"Some of its packages have loaded since in some other way. {rest} Check what starts it."
    if batch.leader:
        leader = batch.leader.package.name
        summary = f"{name} has not started after {leader} since {first.cycle.start.date()}."
        if len(missed) == 1:
            summary = f"{name} did not start after {leader} in the cycle of {moment(first.cycle.start)}."
        if batch.lacks_input(missed[-1].cell.number):
            advice = f"Finish {leader} first, and then run {name}."
    if batch.timetable.runs and batch.timetable.runs[-1].is_open:
        advice = (
            f"Its last run has not ended, which holds up the next. Do not start {name} while that is alive."
        )
    advice += " If it was stopped on purpose, state that it is retired, or that this was a day off."
    is_critical = bool(lacking) and batch.is_past_due(first.number)
    causes = (
        f'Its job "{each.job.name}" {each.fault}.' for each in stopped_links(analysis, batch.package.id)
    )
    happened = sentences(_schedule_words(analysis, batch), *_summer_time_words(missed), *causes)
    return _finding(
        analysis,
        batch,
        members,
        summary,
        happened,
        advice,
        is_critical=is_critical,
        is_missing_now=bool(lacking),
    )


def _missed_lately(
    analysis: Analysis, batch: BatchLedger, members: Sequence[Member], missed: Sequence[Lost]
) -> Finding:
    first, last = (moment(lost.cell.cycle.start) for lost in (missed[0], missed[-1]))
    which = (
        f"its start at {last}"
        if len(missed) == 1
        else f"{count(len(missed), 'start')} from {first} to {last}"
    )
    summary = f"{batch.package.name} missed {which}, and has run since."
    advice = f"Find out why from its job or trigger, and backfill any dated load. {AS_EXPECTED}"
    happened = sentences(_schedule_words(analysis, batch), *_summer_time_words(missed))
    return _finding(analysis, batch, members, summary, happened, advice)


def _summer_time_words(missed: Sequence[Lost]) -> list[str]:
    skipped = (lost.cell.cycle.start for lost in missed if lost.cell.cycle.is_skipped_hour)
    return [f"Summer time may have skipped the hour of {moment(due)}." for due in skipped]


def _replaced(analysis: Analysis, batch: BatchLedger, members: Sequence[Member], new_id: int) -> Finding:
    old, new = batch.package.name, analysis.catalog.packages[new_id].name
    happened = f"{old} stopped just as {new} began to start at its time, with packages of other names."
    advice = f"Look at the job that starts them before you run either. {AS_EXPECTED}"
    return _finding(analysis, batch, members, f"Did {new} replace {old}?", happened, advice, stops=True)


def _schedule_words(analysis: Analysis, batch: BatchLedger) -> str:
    timetable = batch.timetable
    last = f"It last started {time_ago(analysis, timetable.runs[-1].start)}." if timetable.runs else ""
    if batch.leader and not timetable.is_stated:
        how = "Its job starts it" if timetable.is_agents else "It nearly always starts"
        return sentences(last, f"{how} as {batch.leader.package.name} ends.")
    if timetable.schedule is None:
        return sentences(last, "It keeps no schedule that can be told, but its starts have been steady.")
    if (owed := timetable.owed_schedule) != timetable.schedule and owed:
        return sentences(
            last, f"Its schedule has become sparser. It was: {owed.words}. It is: {timetable.schedule.words}."
        )
    origin = {"stated": "stated", "agent": "Agent has it"}.get(timetable.origin, "its history shows it")
    return sentences(last, f"Its schedule, as {origin}: {timetable.schedule.words}.")


def _finding(
    analysis: Analysis,
    batch: BatchLedger,
    members: Sequence[Member],
    summary: str,
    happened: str,
    advice: str,
    *,
    is_critical: bool = False,
    is_missing_now: bool = False,
    stops: bool = False,
) -> Finding:
    runs, causes = batch.timetable.runs, CAUSES if stops else [LoadState.NOT_STARTED]
    return Finding(
        Kind.MISSED_SCHEDULE,
        Severity.CRITICAL if is_critical else Severity.WARNING,
        summary,
        happened,
        _HARM,
        advice,
        [
            run_exhibit(analysis, run, result_words(analysis.history, run))
            for run in runs[: -_STARTS_SHOWN - 1 : -1]
        ],
        runs[-1] if runs else None,
        subject_id=batch.package.id,
        is_missing_now=is_missing_now,
        as_expected=[expectation(analysis, Kind.MISSED_SCHEDULE, each, causes, stops) for each in members],
    )


CHECKS = (missed_schedules,)
