"""Batches that will finish late, and packages that keep getting slower."""

from collections.abc import Iterator

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.loads import slow_packages
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.findings.words import run_exhibit, sentences
from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.deadline import FinishHistory, finish_history
from catalog_admin.domain.timing.progress import RunProgress, open_runs, progress_of
from catalog_admin.domain.timing.slowing import CREEP_DAYS, creep_of
from catalog_admin.domain.wording import count, listing, moment, rough

_HARM_OF_LATENESS = "Whoever reads the warehouse at the deadline gets old or partly loaded data."


def late_finishes(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each run that is or will be late, and one for the batches heading there."""
    with_deadline = {id for id, stated in analysis.preferences.batches.items() if stated.deadline is not None}
    batch_ids = [status.package.id for status in analysis.usage.working if status.package.id in with_deadline]
    for run in open_runs(analysis) if batch_ids else ():
        is_watched = run.package_id in batch_ids and analysis.history.is_live(run)
        if is_watched and (progress := progress_of(analysis, run)).is_late:
            yield _running_late(analysis, progress)
    histories = [finish_history(analysis, id) for id in batch_ids]
    if at_risk := [history for history in histories if history.is_at_risk]:
        yield _heading_late(analysis, at_risk)
    for history in histories:
        if history.finishes and not history.is_at_risk:
            yield from _ended_late(analysis, history)


def _running_late(analysis: Analysis, progress: RunProgress) -> Finding:
    assert progress.due is not None
    verb = "is still running after" if progress.now > progress.due else "is expected to miss"
    return Finding(
        Kind.LATE_FINISH,
        Severity.CRITICAL if progress.now > progress.due else Severity.WARNING,
        f"{progress.batch.name} {verb} its deadline of {progress.due:%H:%M}.",
        sentences(words.progress_words(progress), words.activity_words(progress)),
        _HARM_OF_LATENESS,
        "Tell those who wait for the data, and see what is holding it up. "
        "Do not start it again while it is running.",
        [run_exhibit(analysis, progress.run, words.done_words(progress))],
        progress.run,
    )


def _heading_late(analysis: Analysis, histories: list[FinishHistory]) -> Finding:
    first = histories[0]
    if len(histories) > 1:
        names = listing([history.batch.name for history in histories])
        summary = f"{names} miss their deadlines, or will within a month."
    elif first.is_usually_late:
        summary = f"{first.batch.name} keeps missing its deadline of {first.deadline:%H:%M}."
    else:
        summary = f"{first.batch.name} will miss its deadline of {first.deadline:%H:%M} within a month."
    return Finding(
        Kind.LATE_FINISH,
        Severity.WARNING,
        summary,
        words.finish_words(first),
        _HARM_OF_LATENESS,
        "See what got slower, and whether running more packages at once would help. Or start it earlier.",
        [run_exhibit(analysis, h.finishes[-1].run, words.finish_words(h)) for h in histories],
    )


def _ended_late(analysis: Analysis, history: FinishHistory) -> Iterator[Finding]:
    last = history.finishes[-1]
    if last.is_late and analysis.is_news(last.end):
        late = f"{rough(last.late_seconds or 0)} after its deadline of {history.deadline:%H:%M}"
        yield Finding(
            Kind.LATE_FINISH,
            Severity.WARNING,
            f"{history.batch.name} last finished {late}.",
            f"Run {last.run.id} ended at {moment(last.end)}. {words.finish_words(history)}",
            _HARM_OF_LATENESS,
            "See what held it up.",
            [run_exhibit(analysis, last.run, f"Ended {late}")],
            last.run,
        )


def overlapping_runs(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each run that is expected to be in the way of its batch's next start."""
    for batch in analysis.ledger.batches.values():
        cycle, start = batch.timetable.last_tried, batch.timetable.next_start
        if not (cycle and start) or cycle.is_frequent or not analysis.history.is_running(batch.package.id):
            continue
        *earlier, run = cycle.attempts
        if earlier and earlier[-1].succeeded and run.start and start - run.start <= analysis.ledger.patience:
            continue  # It is that start, a little early, or else it loads all that the start would.
        progress = progress_of(analysis, run)
        if progress.finish and analysis.catalog.now < start < progress.finish.expected:
            yield Finding(
                Kind.LATE_FINISH,
                Severity.WARNING,
                f"{batch.package.name} is expected to be still running at its next start, {moment(start)}.",
                sentences(words.progress_words(progress), words.activity_words(progress)),
                "A start beside an open run skips or aborts, and Agent makes none while its job is running.",
                "If that start is still to come, hold it in your scheduler until this run has ended.",
                [run_exhibit(analysis, progress.run, words.done_words(progress))],
                progress.run,
            )


def slowing_packages(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the packages that have crept up. It names no run, so it is news only once."""
    ids = (s.package.id for s in analysis.usage.working if s.package.id not in analysis.catalog.batch_ids)
    creeping = [growth for id in ids if (growth := creep_of(analysis, id))]
    sudden = {id for found in slow_packages(analysis) for id in found.package_ids} if creeping else set()
    creeping = sorted((g for g in creeping if g.package.id not in sudden), key=lambda g: -g.grown_seconds)
    if not creeping:
        return
    worst = f"{creeping[0].package.name} has crept {words.growth_words(creeping[0])}"
    yield Finding(
        Kind.SLOWING_PACKAGE,
        Severity.INFO,
        f"{worst}." if len(creeping) == 1 else f"{count(len(creeping), 'package')} keep getting slower.",
        f"{worst} within the last {CREEP_DAYS} days, a little at a time.",
        "No single night stands out, but the batch finishes later and the window for the expiry narrows.",
        "See what it has added to the batch, and whether its rows grew too. If they did not, look at its "
        "indexes, statistics and query plans.",
        [run_exhibit(analysis, g.last[-1], f"Crept {words.growth_words(g)}") for g in creeping],
    )


CHECKS = (late_finishes, overlapping_runs, slowing_packages)
