"""Runs that failed, never ended or never began."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.changes.requests import CloseRuns
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Severity
from catalog_admin.domain.findings.words import (
    contradictions_of,
    load_words,
    naming,
    repeat_words,
    run_exhibit,
    sentences,
    time_ago,
)
from catalog_admin.domain.forecast.now import START_WORDS, PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.words import duration_words, result_words
from catalog_admin.domain.runs.flagged import was_refused
from catalog_admin.domain.schedule.timetable import CYCLE_HOURS
from catalog_admin.domain.start import Start
from catalog_admin.domain.wording import count, duration, figure, listing, moment, span, status_words

_FAILURES_IN_A_ROW = 3  # before a failure is critical
_STARTS_SHOWN = 5
_HARM_OF_A_STUCK_RUN = {
    Start.ABORT: "While a run is marked as executing, the next start aborts and loads nothing. A package "
    "that it aborts then skips once more, so a killed run can cost two cycles.",
    Start.FAIL: (
        "While a run is marked as executing, the next start fails, since the retry limit is no number."
    ),
    Start.SKIP: "An unfinished retry or skip leaves a skip flag, so the next start steps over the very load "
    "that is missing.",
}


def failures(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each top-level run whose failure still stands."""
    catalog = analysis.catalog
    failed = [status.latest for status in analysis.usage.working if status.failed and status.latest]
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
    return Finding(
        Kind.FAILED_BATCH,
        Severity.CRITICAL if in_a_row >= _FAILURES_IN_A_ROW else Severity.WARNING,
        summary,
        f"Run {top.id} {'failed' if top in failed else 'met a failure'}{where}{when}.",
        f"What failed, and whatever was to follow it, stays unloaded {_until(analysis, top)}.",
        sentences("Fix the error.", _rerun_advice(analysis, top)),
        [_ending(analysis, run) for run in sorted(failed, key=lambda run: run.id in parents)],
        top,
    )


def aborts(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch whose last start was refused, or was killed and then closed."""
    for status in analysis.usage.working:
        run, name = status.latest, status.package.name
        if run and run.parent_id is None and run.status == Status.ABORTED:
            refused = was_refused(analysis.catalog, run)
            if refused and _was_an_extra_start(analysis, status, run):
                continue
            yield Finding(
                Kind.FAILED_BATCH,
                Severity.WARNING,
                f"{name} was aborted {time_ago(analysis, run.last_time)}, with no rerun since.",
                f"Run {run.id} was refused while an earlier run was executing."
                if refused
                else f"Run {run.id} never finished, and was closed.",
                f"What it did not finish stays unloaded {_until(analysis, run)}.",
                _rerun_advice(analysis, run),
                [_ending(analysis, run)],
                run,
            )


def _was_an_extra_start(analysis: Analysis, status: PackageStatus, refused: Execution) -> bool:
    """Whether the run that stood in its way belongs to the same cycle, and has since loaded."""
    load = status.last_load
    if not (load and status.loaded_at and refused.start and status.loaded_at > refused.start):
        return False
    if cycle_start := analysis.schedules.cycle_start(refused):
        return analysis.schedules.cycle_start(load) == cycle_start
    apart = hours_between(likely_start(analysis.catalog, load), refused.start)
    return apart is not None and apart <= analysis.preferences.restart_window_hours


def _rerun_advice(analysis: Analysis, top: Execution) -> str:
    """Return how to finish a batch run that broke off, without loading anything twice."""
    if repeats := repeat_words(analysis, top):
        return f"{repeats} Run only what is missing, or wait for its next start."
    deadline = analysis.outlook.deadline_of(top.package_id)
    return deadline.words if deadline and deadline.run == top else "Then rerun it from your scheduler."


def _until(analysis: Analysis, top: Execution) -> str:
    next_start = analysis.schedules.of(top.package_id).next_start
    return f"until its next start, expected at {moment(next_start)}" if next_start else "until it is rerun"


def _ending(analysis: Analysis, run: Execution) -> Exhibit:
    took = "" if run.seconds is None else f" after {duration_words(analysis.history, run)}"
    load = analysis.history.last_load(run.package_id)
    return run_exhibit(analysis, run, f"{status_words(run.status)}{took}; {load_words(analysis, load)}")


def stuck_runs(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each top-level run with something stuck in it."""
    stuck = (status for status in analysis.usage.working if status.stuck)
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

    def exhibit(status: PackageStatus) -> Exhibit:
        run, usual = (
            _open_run(status),
            analysis.history.durations.usual_seconds(status.package.id, _open_run(status).start),
        )
        usually = "" if usual is None else f", usually {duration(usual)}"
        hours = analysis.catalog.hours_since(likely_start(analysis.catalog, run))
        text = f"{status_words(run.status)} for {span(hours)}{usually}"
        return run_exhibit(analysis, run, f"{text}; {START_WORDS[status.next_start].lower()}")

    # A batch that is not yet stuck itself may be alive, so only what is stuck is closed.
    return Finding(
        Kind.STUCK_RUN,
        Severity.CRITICAL if harms and not ignored else Severity.WARNING,
        f"A {noun} of {name} has been open for {waited}, and was probably killed.",
        sentences(
            f"Run {first.id} started {time_ago(analysis, began)} and "
            + ("never ended." if first.is_open else "is still marked as executing, despite its end time."),
            f"Also open: {listing(others)}." if others else "",
            "That is far longer than it has needed lately, but the catalog cannot tell a live run from a "
            "dead one.",
        ),
        sentences(
            *harms or ["Its load never finished, though the next start will go ahead."], *contradictions
        ),
        f"Make sure in {analysis.catalog.package_of(top).engine_of(top)} that it is no longer running. "
        "Then close it, so that the next start loads.",
        list(map(exhibit, found)),
        first,
        fix=Fix(f"Close {count(len(runs), 'run')}", CloseRuns(tuple(run.id for run in runs))),
    )


def missed_schedules(analysis: Analysis) -> Iterator[Finding]:
    for status in analysis.usage.working:
        # One that now runs inside another batch has moved, and one that is running holds up its next start.
        if status.latest is None or status.latest.parent_id is not None or status.running:
            continue
        timetable, name = analysis.schedules.of(status.package.id), status.package.name
        missed = [
            t
            for t in timetable.missed
            if analysis.catalog.hours_since(t) * 60 > analysis.preferences.thresholds.late_minutes
        ]
        if not missed or timetable.schedule is None:
            continue
        lasting = len(missed) > 1 and analysis.catalog.hours_since(missed[0]) >= CYCLE_HOURS
        since = "its start at" if len(missed) == 1 else "every start since"
        yield Finding(
            Kind.MISSED_SCHEDULE,
            Severity.CRITICAL if lasting else Severity.WARNING,
            f"{name} missed {since} {moment(missed[0])}.",
            f"It last started {time_ago(analysis, status.latest.start)}. "
            f"Its schedule, as {'stated' if timetable.is_stated else 'its history shows it'}: "
            f"{timetable.schedule.words}.",
            "A start that never happens logs nothing and fails nothing, while the data grows old.",
            "Check the job or trigger that starts it. If it was stopped on purpose, state that it is "
            "retired, or that this was a day off.",
            [
                run_exhibit(analysis, run, result_words(analysis.history, run))
                for run in timetable.runs[: -_STARTS_SHOWN - 1 : -1]
            ],
            status.latest,
        )


def retired_batches(analysis: Analysis) -> Iterator[Finding]:
    """Yield one note for all that counts as retired, but stopped its schedule or ended badly."""

    def ending(status: PackageStatus) -> str | None:
        assert status.latest is not None
        if status.flag or status.stuck or status.latest.status in (Status.FAILED, Status.ABORTED):
            return (
                "Last run "
                f"{result_words(analysis.history, status.latest)}{', flagged' if status.flag else ''}"
            )
        stopped = status.latest.parent_id is None and analysis.schedules.of(status.package.id).missed
        return (
            "Its schedule stopped" if stopped and not analysis.usage.was_replaced(status.package.id) else None
        )

    found = [(status, text) for status in analysis.usage.retired if (text := ending(status))]
    if found:
        batches = list(dict.fromkeys(status.batch or status.package for status, _ in found))
        yield Finding(
            Kind.RETIRED_BATCH,
            Severity.INFO,
            f"{listing([batch.name for batch in batches], 2)} {'counts' if len(batches) == 1 else 'count'} "
            "as retired, in whole or in part, but did not end cleanly.",
            f"These have not started for {figure(analysis.preferences.thresholds.retired_days)} days and "
            "three cycles, or are stated to be retired.",
            "No check looks at them. If one starts again, it meets whatever it left.",
            "Nothing, if they are no longer needed. Otherwise state the schedule, and the checks apply "
            "again.",
            [Exhibit(status.package, status.latest, text) for status, text in found],
        )


CHECKS = (failures, aborts, stuck_runs, missed_schedules, retired_batches)
