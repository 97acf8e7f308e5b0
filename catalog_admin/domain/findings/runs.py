"""Runs that failed, or never ended."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.ssisdb import MAY_HAVE_LOADED
from catalog_admin.domain.changes.requests import CloseRuns
from catalog_admin.domain.failures.starting import OUTSIDE_ITS_JOB, where_to_start
from catalog_admin.domain.failures.words import recommendation_words
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import Lost, accepting, lost_in
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Severity
from catalog_admin.domain.findings.words import (
    contradictions_of,
    load_words,
    naming,
    plan_unless_plain,
    repeat_words,
    run_exhibit,
    sentences,
    time_ago,
)
from catalog_admin.domain.forecast.now import START_WORDS, PackageStatus
from catalog_admin.domain.forecast.rerun import served_by_hand
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.words import duration_words
from catalog_admin.domain.runs.flagged import was_refused
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.wording import count, duration, listing, moment, span, status_words

_FAILURES_IN_A_ROW = 3  # before a failure is critical
_NOTHING_MISSING = "The cycle that it ran in lacks no load for it."
_HARM_OF_A_STUCK_RUN = {
    StartAction.ABORT: "While a run is recorded as executing, the next start aborts and loads nothing. "
    "A package that it aborts then skips once more, so a killed run can cost two cycles.",
    StartAction.FAIL: (
        "While a run is recorded as executing, the next start fails, since the retry limit is no number."
    ),
    StartAction.SKIP: "An unfinished retry or skip leaves a skip flag, so the next start steps over "
    "the very load that is missing.",
}


def _watched(analysis: Analysis, is_wanted: Callable[[PackageStatus], bool]) -> Iterator[PackageStatus]:
    """Yield the wanted packages in use. One that is switched off counts while its last run lacks a load."""
    working = {status.package.id for status in analysis.usage.working}
    for status in filter(is_wanted, analysis.usage.in_use):
        if status.package.id in working or (
            status.latest and any(lost.is_missing_now for lost in lost_in(analysis, status.latest))
        ):
            yield status


def failures(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each top-level run whose failure still stands."""
    catalog = analysis.catalog
    failed = [status.latest for status in _watched(analysis, lambda status: status.failed) if status.latest]
    for top, runs in grouped(failed, catalog.top_run).items():
        # A later run of the batch takes the story over.
        if catalog.latest(top.package_id) == top and not top.is_open:
            yield _failure(analysis, top, runs)


def _failure(analysis: Analysis, top: Execution, failed: Sequence[Execution]) -> Finding:
    catalog, batch = analysis.catalog, analysis.catalog.package_of(top)
    parents = {run.parent_id for run in failed}
    culprits = [analysis.catalog.package_of(run) for run in failed if run.id not in parents and run != top]
    earlier = reversed(catalog.runs_of(batch.id))
    in_a_row = sum(1 for _ in takewhile(lambda run: run.status == Status.FAILED, earlier))
    subject = batch.name if top.status == Status.FAILED else f"{naming(culprits)} of {batch.name}"
    since = time_ago(analysis, analysis.history.time_of(top))
    if in_a_row > 1:
        summary = f"{subject} has failed {in_a_row:,} times in a row, last {since}."
    else:
        summary = f"{subject} failed {since}, with no rerun since."
    where = f" in {listing([package.name for package in culprits])}" if culprits else ""
    when = f" at {moment(top.last_time)}" if top.last_time else ""
    losses = lost_in(analysis, top)
    return Finding(
        Kind.FAILED_BATCH,
        _severity(analysis, top, losses, in_a_row),
        summary,
        f"Run {top.id} {'failed' if top in failed else 'met a failure'}{where}{when}.",
        f"What failed, and whatever was to follow it, stays unloaded {_until(analysis, top)}."
        if losses
        else _NOTHING_MISSING,
        sentences("Fix the error.", _rerun_advice(analysis, top, losses)),
        [_ending(analysis, run) for run in sorted(failed, key=lambda run: run.id in parents)],
        top,
        is_missing_now=any(lost.is_missing_now for lost in losses),
        as_expected=accepting(analysis, Kind.FAILED_BATCH, losses),
    )


def _severity(analysis: Analysis, top: Execution, losses: Sequence[Lost], in_a_row: int = 1) -> Severity:
    """Return how bad a run that broke off is, by the data that is missing for it."""
    place, is_recent = analysis.ledger.place_of(top), analysis.is_news(analysis.history.time_of(top))
    if top.package_id not in analysis.schedules.successions:
        if any(lost.is_critical for lost in losses):
            return Severity.CRITICAL
        if in_a_row >= _FAILURES_IN_A_ROW and is_recent and (losses or place is None):
            return Severity.CRITICAL
    if any(lost.is_missing_now and lost.member.is_regular for lost in losses):
        return Severity.WARNING
    cells = analysis.ledger.cells_of(top)
    was_extra = all(cell.loads and cell.loads[0].id < top.id for cell in cells)
    return Severity.WARNING if is_recent and (losses or was_extra) else Severity.INFO


def aborts(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch whose last start was refused, or was killed and then closed."""
    for status in _watched(analysis, lambda each: bool(each.latest and each.latest.status == Status.ABORTED)):
        run, name = status.latest, status.package.name
        if run and run.parent_id is None:
            refused, losses = was_refused(analysis.catalog, run), lost_in(analysis, run)
            if refused and not losses and analysis.ledger.cells_of(run):
                continue  # It was an extra start, and the run that stood in its way has loaded.
            yield Finding(
                Kind.FAILED_BATCH,
                _severity(analysis, run, losses),
                f"{name} was aborted {time_ago(analysis, run.last_time)}, with no rerun since.",
                f"Run {run.id} was refused while an earlier run was executing."
                if refused
                else f"Run {run.id} never finished, and was closed.",
                f"What it did not finish stays unloaded {_until(analysis, run)}."
                if losses
                else _NOTHING_MISSING,
                _rerun_advice(analysis, run, losses),
                [_ending(analysis, run)],
                run,
                is_missing_now=any(lost.is_missing_now for lost in losses),
                as_expected=accepting(analysis, Kind.FAILED_BATCH, losses),
            )


def _rerun_advice(analysis: Analysis, top: Execution, losses: Sequence[Lost]) -> str:
    """Return how to finish a batch run that broke off, without loading anything twice."""
    if top.package_id in analysis.schedules.successions:
        return "Another batch may have replaced it. Look at the job that starts it before any rerun."
    if not losses and analysis.ledger.cells_of(top):
        return "No rerun is needed."
    if losses and (batch := losses[0].member.batch).leader and batch.lacks_input(losses[0].cell.number):
        return f"Finish {batch.leader.package.name} first, which it follows."
    if not (package := analysis.catalog.package_of(top)).enabled:
        return f"Enable {package.name}, unless the pause is meant. Then look at its rerun plan."
    if advice := plan_unless_plain(analysis, package):
        return recommendation_words(advice)
    if repeats := repeat_words(analysis, top):
        return f"{repeats} Run only what is missing."
    deadline = analysis.outlook.deadline_of(top.package_id)
    ledger = analysis.ledger.batches.get(top.package_id)
    cycle = served_by_hand(ledger, analysis.catalog.now) if ledger else None
    where = where_to_start(analysis, package, cycle)
    if deadline and deadline.run == top:
        return sentences(deadline.words, f"Start it {where}." * (where == OUTSIDE_ITS_JOB))
    return f"Then rerun it {where}."


def _until(analysis: Analysis, top: Execution) -> str:
    if not analysis.catalog.package_of(top).enabled:
        return "while its batch is disabled"
    next_start = analysis.schedules.of(top.package_id).next_start
    return f"until its next start, expected at {moment(next_start)}" if next_start else "until it is rerun"


def _ending(analysis: Analysis, run: Execution) -> Exhibit:
    took = "" if run.seconds is None else f" after {duration_words(analysis.history, run)}"
    load = analysis.history.last_load(run.package_id)
    return run_exhibit(analysis, run, f"{status_words(run.status)}{took}; {load_words(analysis, load)}")


def stuck_runs(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each top-level run with something stuck in it."""
    stuck = _watched(analysis, lambda status: status.stuck)
    for top, found in grouped(stuck, lambda status: analysis.catalog.top_run(_open_run(status))).items():
        yield _stuck(analysis, top, sorted(found, key=lambda status: _open_run(status).id))


def _open_run(status: PackageStatus) -> Execution:
    assert status.unfinished is not None
    return status.unfinished


def _stuck(analysis: Analysis, top: Execution, found: Sequence[PackageStatus]) -> Finding:
    runs = [_open_run(status) for status in found]
    first, name = runs[0], found[0].package.name
    began = likely_start(analysis.catalog, first)
    noun = "retry" if first.is_retrying else "skip" if first.status == Status.SKIPPED else "run"
    waited = span(analysis.catalog.hours_since(began))
    others = [status.package.name for status in found[1:]]
    starts = {status.next_start for status in found}
    contradictions = contradictions_of(analysis, runs)
    ignored = all(
        (known := analysis.history.contradiction_of(run)) and known.ignored_open_runs for run in runs
    )
    harms = [words for start, words in _HARM_OF_A_STUCK_RUN.items() if start in starts]
    goes_on = "" if StartAction.DISABLED in starts else ", though the next start will go ahead"
    losses = lost_in(analysis, top)
    is_critical = (harms and not ignored) or any(lost.is_critical for lost in losses)
    verdict, grounds, advice = _life_words(analysis, runs)
    is_alive = any(map(analysis.catalog.is_alive, runs))
    # A batch that is not yet stuck itself may be alive, so only what is stuck is closed.
    close = Fix(f"Close {count(len(runs), 'run')}", CloseRuns(tuple(run.id for run in runs)))
    return Finding(
        Kind.STUCK_RUN,
        Severity.CRITICAL if is_critical else Severity.WARNING,
        f"A {noun} of {name} has been open for {waited}, {verdict}.",
        sentences(
            f"Run {first.id} started {time_ago(analysis, began)} and "
            + ("never ended." if first.is_open else "is still recorded as executing, despite its end time."),
            f"Also open: {listing(others)}." if others else "",
            grounds,
        ),
        sentences(*harms or [f"Its load never finished{goes_on}."], *contradictions),
        advice,
        [_stuck_exhibit(analysis, status) for status in found],
        first,
        fix=None if is_alive else close,
        is_missing_now=any(lost.is_missing_now for lost in losses),
    )


def _stuck_exhibit(analysis: Analysis, status: PackageStatus) -> Exhibit:
    run = _open_run(status)
    usual = analysis.history.durations.usual_seconds(status.package.id, run.start)
    usually = "" if usual is None else f", usually {duration(usual)}"
    hours = analysis.catalog.hours_since(likely_start(analysis.catalog, run))
    text = f"{status_words(run.status)} for {span(hours)}{usually}"
    return run_exhibit(analysis, run, f"{text}; {START_WORDS[status.next_start].lower()}")


def _life_words(analysis: Analysis, runs: Sequence[Execution]) -> tuple[str, str, str]:
    """Return whether stuck runs are alive, on what grounds, and what to do."""
    catalog, first, close = analysis.catalog, runs[0], "close it, so that the next start loads."
    if alive := next((catalog.ssisdb[run.id] for run in runs if catalog.is_alive(run)), None):
        return (
            f"and SSISDB shows it as {alive.state}",
            f"That is far longer than it has needed lately. {alive.words}",
            "Do not close or rerun it while it runs, which could load twice. Look for what holds it up. "
            f"If it hangs, stop execution {alive.id} in SSISDB first. If the SSIS server has crashed, "
            "that status can be stale: make sure that the process is gone, and then close the run.",
        )
    if all(map(catalog.is_dead, runs)):
        dead = catalog.ssisdb[first.id]
        advice = f"{MAY_HAVE_LOADED} Then {close}" if dead.has_ended_well else close.capitalize()
        return (
            f"but is dead: SSISDB shows it as {dead.state}",
            f"{dead.words} Nothing will end the run now.",
            advice,
        )
    began, top = likely_start(catalog, first), catalog.top_run(first)
    freak = analysis.history.durations.freak_left_out(first.package_id, began) if began else None
    grounds = sentences(
        "That is far longer than it has needed lately, but the catalog cannot tell a live run from a "
        "dead one.",
        f"Run {freak.id}, which took {duration(freak.seconds or 0)}, is left out as a freak."
        if freak
        else "",
    )
    engine = catalog.package_of(top).engine_of(top)
    return (
        "and was probably killed",
        grounds,
        f"Make sure in {engine} that it is no longer running. Then {close}",
    )


CHECKS = (failures, aborts, stuck_runs)
