"""Lost loads that are no longer news, but that nothing shows to be back."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.dates import date_range
from catalog_admin.domain.coverage.gaps import Coverage, GapState, MissingLoad
from catalog_admin.domain.coverage.words import STATE_WORDS
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import Lost, is_hiccup, is_recent
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import naming
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import DOUBTFUL
from catalog_admin.domain.wording import count, listing, moment

_REMEMBERED = timedelta(days=88)  # It is within what is read of a large catalog.
# The severity, how the summary ends, why it matters, and what to do.
_WORDS = {
    GapState.TO_RELOAD: (
        Severity.WARNING,
        "and no later load has brought the rows",
        "The mark has passed those rows, so no scheduled load will read them.",
        "Reload those days, or tick them off if the target is whole.",
    ),
    GapState.LOADED_SINCE: (
        Severity.INFO,
        "with no proof that a later load filled the gap",
        "A full load is whole again, and an incremental one probably is. A dated load is not.",
        "Check the target, and then tick those days off or reload them.",
    ),
}


def old_gaps(analysis: Analysis) -> Iterator[Finding]:
    """Yield a warning for the older losses whose rows did not come, and a note for those in doubt."""
    for state, losses in grouped(_unsettled(analysis), lambda each: each[0].recovery).items():
        yield _finding(analysis, state, [lost for _, lost in losses])


def _unsettled(analysis: Analysis) -> Iterator[tuple[MissingLoad, Lost]]:
    now, ledger = analysis.catalog.now, analysis.ledger
    first = now - min(_REMEMBERED, now - now.min)
    for gap in Coverage(analysis, date_range(now, first.date())).missing:
        cell = gap.cell
        is_open = gap.recovery in _WORDS and gap.proof is None and cell.state not in DOUBTFUL
        if is_open and not (is_recent(analysis, cell.cycle) or ledger.retirement.is_retired(cell.package.id)):
            lost = Lost(ledger.member_of(cell), cell, is_missing_now=False)
            if lost.member.is_regular and (gap.recovery == GapState.TO_RELOAD or not is_hiccup(lost)):
                yield gap, lost


def _finding(analysis: Analysis, state: GapState, losses: Sequence[Lost]) -> Finding:
    severity, ending, matters, advice = _WORDS[state]
    cells = [lost.cell for lost in losses]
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


def days_of(analysis: Analysis, finding: Finding) -> set[date]:
    """Return the days of the losses that one of these findings is about."""
    gaps = (gap for gap, _ in _unsettled(analysis) if _WORDS[gap.recovery][0] == finding.severity)
    return {gap.cell.cycle.start.date() for gap in gaps}


CHECKS = (old_gaps,)
