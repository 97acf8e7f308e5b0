"""Missing and thin loads that are no longer news, but whose rows nothing shows to be back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.dates import DateRange, date_range
from catalog_admin.domain.coverage.gaps import Coverage, GapState, MissingLoad, ThinLoad, is_fresh
from catalog_admin.domain.coverage.words import MAY_LACK_NOTHING, STATE_WORDS, doubt_about_reload
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import REMEMBERED_DAYS, Lost, expectation, is_hiccup, is_recent
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.reloads import is_reported
from catalog_admin.domain.findings.volumes import thin_finding
from catalog_admin.domain.findings.words import AS_EXPECTED, naming
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import DOUBTFUL, Cell, LoadState
from catalog_admin.domain.volumes.holidays import is_widely_kept
from catalog_admin.domain.volumes.words import MARK_STAYED, MAY_BE_FULL
from catalog_admin.domain.wording import count, listing, moment

_DAY = timedelta(days=1)
_NEAR_HOLIDAYS = "A public holiday fell on or just before each of those days in many countries."
_SEVERITIES = {
    GapState.TO_RELOAD: Severity.WARNING,
    GapState.NOT_RECOVERED: Severity.WARNING,
    GapState.TO_BACKFILL: Severity.WARNING,
    GapState.LOADED_SINCE: Severity.INFO,
}
# How the summary ends, why it matters, and what to do.
_MISSING_WORDS = {
    Severity.WARNING: (
        "and no later load has brought the rows",
        "The mark has passed those rows, so no scheduled load will read them.",
        "Reload those days, or tick them off if the target is whole.",
    ),
    Severity.INFO: (
        "with no proof that a later load filled the gap",
        "A full load is whole again, and an incremental one probably is. A dated load is not.",
        "Check the target, and then tick those days off or reload them.",
    ),
}
_THIN_WORDS = {
    Severity.WARNING: (
        "and no later load has brought the rows",
        "If the source has more rows for those days, the warehouse lacks them.",
        "Compare the target with the source for those days. Reload them if it lacks rows, or else tick "
        f"them off. {AS_EXPECTED}",
    ),
    Severity.INFO: (
        "but perhaps no rows are missing",
        MAY_LACK_NOTHING,
        "Check the target, and then tick those days off or reload them.",
    ),
}
_DOUBT_ENDINGS = {
    MARK_STAYED: "and no later load has brought the rows",
    MAY_BE_FULL: "and the catalog cannot tell whether a later load replaced the rows",
}


def old_gaps(analysis: Analysis) -> Iterator[Finding]:
    """Yield warnings for the older losses whose rows did not come, and notes for those in doubt."""
    now = analysis.catalog.now
    coverage = Coverage(
        analysis, date_range(now, (now - min(timedelta(REMEMBERED_DAYS), now - now.min)).date())
    )
    # A dated load's missing days have a finding of their own.
    missing = [
        gap
        for gap in coverage.missing
        if not (gap.recovery == GapState.TO_BACKFILL or is_recent(analysis, gap.cell.cycle))
    ]
    thin = [each.gap for each in _whole_spells(coverage) if not is_fresh(analysis, each.cell)]
    unsettled = (gap for gap in (*missing, *thin) if _is_unsettled(analysis, gap))
    for (is_thin, severity, doubt), own in grouped(unsettled, partial(_told_alike, analysis)).items():
        cells = [gap.cell for gap in own]
        found = (
            _thin_finding(analysis, severity, doubt, cells) if is_thin else _missing_finding(severity, cells)
        )
        yield replace(found, days={cell.cycle.start.date() for cell in cells})


def _told_alike(analysis: Analysis, gap: MissingLoad) -> tuple[bool, Severity, str]:
    doubt = doubt_about_reload(analysis, gap.cell) if gap.recovery == GapState.TO_RELOAD else ""
    return gap.cell.state == LoadState.THIN, _SEVERITIES[gap.recovery], doubt


def _whole_spells(coverage: Coverage) -> Sequence[ThinLoad]:
    """Return the thin loads, with the earlier ones of any spell that began before the first day."""
    spell_of, dates = coverage.analysis.volumes.spell_of, coverage.dates
    firsts = {spell_of(each.volume.run)[0] for each in coverage.thin}
    if not (earlier := [load for load in firsts if load.start.date() < dates.first]):
        return coverage.thin
    before = DateRange(min(load.start for load in earlier).date() - _DAY, dates.first - _DAY)
    older = Coverage(coverage.analysis, before, {load.run.package_id for load in earlier}).thin
    return [*(each for each in older if spell_of(each.volume.run)[0] in firsts), *coverage.thin]


def _is_unsettled(analysis: Analysis, gap: MissingLoad) -> bool:
    cell, ledger = gap.cell, analysis.ledger
    if gap.recovery not in _SEVERITIES or cell.state in DOUBTFUL:
        return False
    if ledger.retirement.is_retired(cell.package.id) or (gap.proof and is_reported(analysis, gap.proof)):
        return False
    member = ledger.member_of(cell)
    is_minor = gap.recovery == GapState.LOADED_SINCE and is_hiccup(Lost(member, cell, is_missing_now=False))
    return member.is_regular and not (is_minor or member.expectation_of(cell))


def _missing_finding(severity: Severity, cells: Sequence[Cell]) -> Finding:
    ending, matters, advice = _MISSING_WORDS[severity]
    days = list(dict.fromkeys(str(cell.cycle.start.date()) for cell in cells))
    return Finding(
        Kind.OLD_GAP,
        severity,
        f"{naming(cell.package for cell in cells)} lost {count(len(cells), 'earlier load')}, {ending}.",
        f"No load is on record for {listing(days, 5)}.",
        matters,
        advice,
        [
            Exhibit(cell.package, cell.run, f"{moment(cell.cycle.start)}: {STATE_WORDS[cell.state]}")
            for cell in reversed(cells)
        ],
    )


def _thin_finding(analysis: Analysis, severity: Severity, doubt: str, cells: Sequence[Cell]) -> Finding:
    """Return the finding for thin loads. Calling it expected accepts no later one, and sets no new level."""
    ending, matters, advice = _THIN_WORDS[severity]
    if doubt:
        ending, advice = _DOUBT_ENDINGS[doubt], f"{doubt} {AS_EXPECTED}"
    if all(is_widely_kept(cell.cycle.start.date()) for cell in cells):
        advice = f"{_NEAR_HOLIDAYS} {advice}"
    loads = (load for cell in cells if cell.run and (load := analysis.volumes.odd(cell.run)))
    by_package = grouped(loads, lambda load: load.run.package_id)
    found = thin_finding(analysis, by_package, severity, matters, advice, ending)
    lasts = {analysis.ledger.member_of(cell): cell.cycle.start for cell in cells}
    accepted = [
        replace(expectation(analysis, Kind.OLD_GAP, member, [LoadState.THIN]), until=last)
        for member, last in lasts.items()
    ]
    return replace(found, kind=Kind.OLD_GAP, as_expected=accepted)


CHECKS = (old_gaps,)
