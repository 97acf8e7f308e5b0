"""Starts that reported success without loading, or may have."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source_words
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.failures.words import doubt_words
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import Lost, accepting, lost_in
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import (
    AS_EXPECTED,
    CATCHING_UP,
    naming,
    of_batch,
    reload_advice,
    run_exhibit,
    sentences,
    time_ago,
)
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.ledger.cells import CAUSES
from catalog_admin.domain.ledger.ledger import WhySilent
from catalog_admin.domain.runs.judging import what_would_settle
from catalog_admin.domain.wording import count, listing, moment, span


def silent_skips(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch with silent skips that are recent, or not yet made up for."""
    for skips in _by_batch(analysis, lambda skip: skip.silent):
        yield _silent_skips(analysis, skips)


def possible_skips(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch with starts that may have skipped silently."""
    for skips in _by_batch(analysis, lambda skip: skip.possible):
        newest = skips[0].start.run
        top, cycle = analysis.catalog.top_run(newest), skips[0].cycle
        happened = _flags_met_words(analysis, skips, _behind(analysis, skips))
        matters = f"The catalog cannot tell whether a load was lost. {skips[0].start.evidence}."
        advice = (
            f"{what_would_settle(analysis.catalog, newest)} Find out before a rerun, which could load twice."
        )
        if skips[0].loss == WhySilent.MAY_BE_NEXT_CYCLE and cycle:
            happened = doubt_words(cycle, analysis.catalog.package_of(top).name)
            matters = "In a rerun, these skips were right. In the next cycle's start, each lost a load."
            advice = f"Change nothing until {moment(cycle.end)} has passed."
        yield Finding(
            Kind.POSSIBLE_SKIP,
            Severity.WARNING,
            f"{_subject(analysis, [skip.start.run for skip in skips])} may have reported success without "
            f"loading, {_when(analysis, newest)}.",
            happened,
            matters,
            advice,
            [skip_exhibit(analysis, skip) for skip in skips],
            top,
            as_expected=accepting(analysis, Kind.POSSIBLE_SKIP, _losses(analysis, skips)),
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
            analysis.is_news(likely_start(analysis.catalog, skip.start.run)) or _is_still_owed(analysis, skip)
        )
        and not _is_settled(analysis, skip)
    ]
    latest_of = analysis.schedules.latest_of
    return grouped(
        found, lambda skip: latest_of(analysis.catalog.top_run(skip.start.run).package_id)
    ).values()


def _is_settled(analysis: Analysis, skip: Skip) -> bool:
    """Whether the user has ticked off what a skip cost, or has called that expected."""
    lacks = any(cell.state in CAUSES for cell in analysis.ledger.cells_of(skip.start.run))
    return lacks and not lost_in(analysis, skip.start.run)


def _losses(analysis: Analysis, skips: Sequence[Skip]) -> list[Lost]:
    return [lost for skip in reversed(skips) for lost in lost_in(analysis, skip.start.run)]


def _is_behind(analysis: Analysis, skip: Skip) -> bool:
    """Whether the load that a skip stepped over is still missing, with none since."""
    run = skip.start.run
    if analysis.history.has_made_up_for(run):
        return False
    return not analysis.ledger.cells_of(run) or any(lost.is_missing_now for lost in lost_in(analysis, run))


def _is_still_owed(analysis: Analysis, skip: Skip) -> bool:
    package = analysis.catalog.package_of(skip.start.run)
    is_off = not package.enabled or analysis.ledger.retirement.is_stated_retired(package.id)
    return _is_behind(analysis, skip) and not is_off


def _behind(analysis: Analysis, skips: Sequence[Skip]) -> list[Package]:
    runs = (skip.start.run for skip in skips if _is_behind(analysis, skip))
    return list(dict.fromkeys(map(analysis.catalog.package_of, runs)))


def _advice(analysis: Analysis, packages: Sequence[Package], top: Execution) -> str:
    gone = [package.name for package in packages if analysis.ledger.has_vanished(package.id)]
    batch = analysis.catalog.packages[analysis.schedules.latest_of(top.package_id)]
    return sentences(
        reload_advice(analysis, packages, batch),
        f"The batch no longer starts {listing(gone)}. {AS_EXPECTED}" if gone else "",
    )


def _subject(analysis: Analysis, runs: Sequence[Execution]) -> str:
    packages = list(map(analysis.catalog.package_of, runs))
    return of_batch(packages, analysis.catalog.package_of(analysis.catalog.top_run(runs[0])))


def _silent_skips(analysis: Analysis, skips: Sequence[Skip]) -> Finding:
    runs, behind = [skip.start.run for skip in skips], _behind(analysis, skips)
    top = analysis.catalog.top_run(runs[0])
    advice = "Check any dated loads for a gap. An expiry inside the window prevents most such skips."
    if behind:
        advice = f"{_advice(analysis, behind, top)} Then check any dated loads for a gap."
    losses, is_owed = _losses(analysis, skips), any(_is_still_owed(analysis, skip) for skip in skips)
    is_made_good = not losses and all(analysis.ledger.cells_of(run) for run in runs)
    if is_made_good:
        advice = "Nothing is missing, since the same cycle has a real load of each."
    return Finding(
        Kind.SILENT_SKIP,
        Severity.CRITICAL if is_owed else Severity.INFO if is_made_good else Severity.WARNING,
        f"{_subject(analysis, runs)} reported success without loading, {_when(analysis, runs[0])}.",
        _flags_met_words(analysis, skips, behind),
        CATCHING_UP,
        advice,
        [skip_exhibit(analysis, skip) for skip in skips],
        top,
        is_missing_now=is_owed,
        as_expected=accepting(analysis, Kind.SILENT_SKIP, losses),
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
    since = "has not loaded since" if _is_behind(analysis, skip) else "has loaded since"
    return run_exhibit(analysis, run, f"{'Skipped' if skip.skipped else 'May have skipped'} {gap}; {since}")


CHECKS = (silent_skips, possible_skips)
