"""Loads that were lost while their batch went on. Each is a finding until its package has loaded again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source_words
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.loads import is_overdue
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import (
    load_words,
    naming,
    reload_advice,
    run_exhibit,
    sentences,
    time_ago,
)
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.result import Result
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.runs.judging import what_would_settle
from catalog_admin.domain.wording import count, listing, moment, span

_WITHOUT_A_LOAD = (Result.IDLE, Result.UNKNOWN, Result.ABORTED, Result.FAILED)
_CATCHING_UP = "An incremental load catches up on its next real run. A dated snapshot is left with a gap."


def silent_skips(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch with silent skips that are recent, or not yet made up for."""
    for skips in _by_batch(analysis, lambda skip: skip.silent):
        yield _silent_skips(analysis, skips)


def possible_skips(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch with starts that may have skipped silently."""
    for skips in _by_batch(analysis, lambda skip: skip.possible):
        newest = skips[0].start.run
        top, behind = analysis.catalog.top_run(newest), _behind(analysis, skips)
        yield Finding(
            Kind.POSSIBLE_SKIP,
            Severity.WARNING,
            f"{_subject(analysis, [skip.start.run for skip in skips])} may have reported success without "
            f"loading, {_when(analysis, newest)}.",
            _flags_met_words(analysis, skips, behind),
            f"The catalog cannot tell whether a load was lost. {skips[0].start.evidence}.",
            f"{what_would_settle(analysis.catalog, newest)} Find out before a rerun, which could load twice.",
            [skip_exhibit(analysis, skip) for skip in skips],
            top,
        )


def _when(analysis: Analysis, run: Execution) -> str:
    return time_ago(analysis, likely_start(analysis.catalog, run))


def _by_batch(analysis: Analysis, wanted: Callable[[Skip], bool]) -> Iterable[list[Skip]]:
    """Return the skips to report, by batch and the newest first."""
    found = [
        skip
        for skip in reversed(analysis.history.skips)
        if wanted(skip)
        and (
            analysis.is_news(likely_start(analysis.catalog, skip.start.run))
            or _is_still_owed(analysis, skip.start.run)
        )
    ]
    return grouped(found, lambda skip: analysis.catalog.top_run(skip.start.run).package_id).values()


def _is_still_owed(analysis: Analysis, run: Execution) -> bool:
    status = analysis.status_of(run.package_id)
    switched_off = not status.package.enabled or analysis.usage.is_stated_retired(status)
    return not switched_off and not analysis.history.has_made_up_for(run)


def _behind(analysis: Analysis, skips: Sequence[Skip]) -> list[Package]:
    runs = (skip.start.run for skip in skips if not analysis.history.has_made_up_for(skip.start.run))
    return list(dict.fromkeys(map(analysis.catalog.package_of, runs)))


def _advice(analysis: Analysis, packages: Sequence[Package], top: Execution) -> str:
    gone = [p.name for p in packages if analysis.usage.has_left_its_batch(analysis.status_of(p.id))]
    return sentences(
        reload_advice(analysis, packages, top),
        f"The batch no longer starts {listing(gone)}. If that is meant, disable what it dropped."
        if gone
        else "",
    )


def _subject(analysis: Analysis, runs: Sequence[Execution]) -> str:
    packages = list(map(analysis.catalog.package_of, runs))
    batch = analysis.catalog.package_of(analysis.catalog.top_run(runs[0]))
    return naming(packages) + ("" if set(packages) == {batch} else f" of {batch.name}")


def _silent_skips(analysis: Analysis, skips: Sequence[Skip]) -> Finding:
    runs, behind = [skip.start.run for skip in skips], _behind(analysis, skips)
    top = analysis.catalog.top_run(runs[0])
    advice = "Check any dated snapshots for a gap. An expiry inside the window prevents most such skips."
    if behind:
        advice = f"{_advice(analysis, behind, top)} Then check any dated snapshots for a gap."
    return Finding(
        Kind.SILENT_SKIP,
        Severity.CRITICAL if any(_is_still_owed(analysis, run) for run in runs) else Severity.WARNING,
        f"{_subject(analysis, runs)} reported success without loading, {_when(analysis, runs[0])}.",
        _flags_met_words(analysis, skips, behind),
        _CATCHING_UP,
        advice,
        [skip_exhibit(analysis, skip) for skip in skips],
        top,
    )


def _flags_met_words(analysis: Analysis, skips: Sequence[Skip], behind: Sequence[Package]) -> str:
    catalog = analysis.catalog
    tops = list(dict.fromkeys(catalog.top_run(skip.start.run) for skip in skips))
    sources = list(dict.fromkeys(flag_source_words(catalog, skip.start.flag) for skip in skips))
    when = f" at {moment(tops[0].start)}" if tops[0].start else ""
    runs = f"run {tops[0].id}{when}" if len(tops) == 1 else f"{len(tops):,} runs, the last{when}"
    if behind:
        state = f"{naming(behind)} {'has' if len(behind) == 1 else 'have'} not"
    else:
        state = "It has" if len({skip.start.run.package_id for skip in skips}) == 1 else "All have"
    return (
        f"In {runs}, {count(len(skips), 'start')} had a skip flag from {listing(sources, 2)}. {state} "
        "loaded since."
    )


def skip_exhibit(analysis: Analysis, skip: Skip) -> Exhibit:
    hours, run = skip.hours_since_load, skip.start.run
    gap = "with no earlier load" if hours is None else f"{span(hours)} after its last load"
    since = "has loaded since" if analysis.history.has_made_up_for(run) else "has not loaded since"
    return run_exhibit(analysis, run, f"{'Skipped' if skip.skipped else 'May have skipped'} {gap}; {since}")


@dataclass(frozen=True)
class _Lost:
    status: PackageStatus
    run: Execution  # its own start, or the batch run that did not reach it
    cause: str
    severity: Severity
    is_certain: bool = True


def lost_loads(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch that has gone on, though a package was aborted, idle or not reached."""
    found = (lost for status in analysis.usage.working if (lost := _lost_load(analysis, status)))
    for batch, losses in grouped(found, lambda lost: lost.status.batch or lost.status.package).items():
        losses.sort(key=lambda lost: (lost.severity != Severity.CRITICAL, not lost.is_certain, -lost.run.id))
        first, packages = losses[0], [lost.status.package for lost in losses]
        top, last_run = analysis.catalog.top_run(first.run), analysis.catalog.runs_of(batch.id)[-1:]
        under_way = any(map(analysis.history.is_live, last_run))
        green = " The batch reported success." if top.succeeded and top != first.run else ""
        of = "" if packages == [batch] else f" of {batch.name}"
        when = _when(analysis, first.run)
        advice = _advice(analysis, packages, last_run[0] if last_run else top)
        if first.is_certain:
            summary = f"lost a load {when}, and {'has' if len(losses) == 1 else 'have'} not loaded since"
        else:
            summary = f"may have lost a load {when}, with no sure load since"
            advice = (
                f"The log of run {first.run.id} in {first.status.engine} shows whether it loaded. "
                f"Find out before a rerun, which could load twice. {advice}"
            )
        yield Finding(
            Kind.LOST_LOAD,
            first.severity,
            f"{naming(packages)}{of} {summary}.",
            f"{first.status.package.name} {first.cause}.{green}",
            _CATCHING_UP,
            f"{batch.name} is running now. Wait for it." if under_way else advice,
            [
                Exhibit(
                    lost.status.package,
                    lost.run,
                    f"It {lost.cause}; {load_words(analysis, lost.status.last_load)}",
                )
                for lost in losses
            ],
            first.run,
        )


def _lost_load(analysis: Analysis, status: PackageStatus) -> _Lost | None:
    """Return a load that the package still owes, unless its batch's own last run is the finding."""
    history, batch = analysis.history, status.batch or status.package
    last_run = analysis.catalog.latest(batch.id)
    if last_run is None or history.result(last_run) in (Result.FAILED, Result.ABORTED, Result.STUCK):
        return None
    if analysis.usage.has_left_its_batch(status) and not history.starts_since_load(status.package.id):
        return None
    lost = _lost_start(analysis, status, last_run) or _not_reached(analysis, status, last_run)
    lost = lost or _not_started(analysis, status, last_run)
    if lost and status.package.id not in analysis.catalog.batch_ids and is_overdue(analysis, status):
        return None  # That has a finding of its own.
    if lost is None or not history.is_live(last_run) or lost.run.id > last_run.id:
        return lost
    # A rerun is the cure at work. The next scheduled run only catches up, after a cycle without a load.
    is_rerun = analysis.schedules.of(batch.id).is_rerun(last_run)
    is_cure = is_rerun and not analysis.catalog.top_run(lost.run).succeeded
    return None if is_cure else replace(lost, severity=Severity.WARNING)


def _lost_start(analysis: Analysis, status: PackageStatus, last_run: Execution) -> _Lost | None:
    """Return the last start that surely cost a load, or else the first that may have."""
    history, catalog = analysis.history, analysis.catalog
    doubt = None
    for run in reversed(history.starts_since_load(status.package.id)):
        result, top = history.result(run), catalog.top_run(run)
        if result not in _WITHOUT_A_LOAD or not _cost_a_load(analysis, status, top):
            continue
        if result == Result.IDLE:
            if not history.is_usually_idle(run) and not history.has_made_up_for(run):
                cause = f"ended at once in run {run.id}, as it does when disabled or with nothing to load"
                doubt = _Lost(status, run, cause, Severity.WARNING, is_certain=False)
        elif result == Result.UNKNOWN:
            if not history.flagged_start(run):  # That would be a possible skip.
                cause = f"has a status in run {run.id} that does not say how it went"
                doubt = _Lost(status, run, cause, Severity.WARNING, is_certain=False)
        elif run.parent_id is None and run == status.latest:
            return None  # That is a failed batch, and reported as one.
        elif catalog.has_children(run):
            continue  # Its packages speak for it.
        elif result == Result.ABORTED:
            return _Lost(status, run, f"was aborted in run {run.id}", Severity.CRITICAL)
        elif top != last_run or top.is_open:
            return _Lost(
                status,
                run,
                f"failed in run {run.id}",
                Severity.WARNING if top == last_run else Severity.CRITICAL,
            )
    return doubt


def _not_reached(analysis: Analysis, status: PackageStatus, last_run: Execution) -> _Lost | None:
    """Return the batch run that broke off before the package, if the runs since have not started it."""
    if status.batch in (None, status.package) or status.package.id in analysis.catalog.batch_ids:
        return None
    assert status.latest is not None
    history, latest_id = analysis.history, status.latest.id
    later = list(
        takewhile(lambda run: run.id > latest_id, reversed(analysis.schedules.of(last_run.package_id).runs))
    )
    own_days = analysis.outlook.part_time.get(status.package.id)
    if own_days is None:
        broken = [run for run in later[1:2] if history.is_live(later[0]) and not run.succeeded]
        if broken and _cost_a_load(analysis, status, broken[0]):
            return _Lost(status, broken[0], f"was not reached by run {broken[0].id}", Severity.WARNING)
        return None
    reach = timedelta(minutes=own_days.schedule.reach if own_days.schedule else 0)
    for due in own_days.missed:
        then = [run for run in later if run.start and abs(run.start - due) <= reach]
        gone_on = [run for run in later if run.start and run.start > due + reach]
        if gone_on and not any(map(history.is_real_load, then)):
            cause = f"was not reached by run {then[0].id}" if then else f"was not started on {due.date()}"
            return _Lost(status, (then or gone_on)[-1], cause, Severity.CRITICAL)
    return None


def _not_started(analysis: Analysis, status: PackageStatus, last_run: Execution) -> _Lost | None:
    """Return the batch's present run, if it follows a missed start and has yet to load the package."""
    timetable, id = analysis.schedules.of(last_run.package_id), status.package.id
    schedule, began = timetable.schedule_of(last_run), likely_start(analysis.catalog, last_run)
    if not (schedule and began and status.loaded_at and analysis.history.is_live(last_run)):
        return None
    if (
        id in analysis.catalog.batch_ids
        or id in analysis.outlook.part_time
        or id not in analysis.outlook.packages
    ):
        return None
    due = timetable.cycle_start(began - timedelta(minutes=2 * schedule.reach))
    before = analysis.catalog.previous(last_run)
    if due and status.loaded_at < due and before and (likely_start(analysis.catalog, before) or due) < due:
        return _Lost(status, last_run, f"was not started at {moment(due)}", Severity.WARNING)
    return None


def _cost_a_load(analysis: Analysis, status: PackageStatus, top: Execution) -> bool:
    """Whether the package had not already loaded for the cycle of this batch run."""
    due = analysis.schedules.cycle_start(top) or likely_start(analysis.catalog, top)
    return status.loaded_at is None or due is None or status.loaded_at < due


CHECKS = (silent_skips, lost_loads, possible_skips)
