"""The unfilled gaps of dated loads, including those older than the rows that were read."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.backfill import Backfill, Examined
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage, GapState, MissingLoad
from catalog_admin.domain.ledger.cells import LoadState

_DAY = timedelta(days=1)
_LONGEST_SHIFT = timedelta(minutes=2)  # between the start stored with a gap and that stored with its tick


@dataclass(frozen=True)
class UnfilledGap:
    cycle: datetime
    cause: LoadState
    run: Execution | None = None


@dataclass(frozen=True)
class DatedLoadState:
    package: Package
    unfilled: list[UnfilledGap]
    unexamined: DateRange | None  # days that it owes, which are neither read now nor remembered


def dated_load_states(analysis: Analysis) -> list[DatedLoadState]:
    """Return what each dated load still lacks."""
    backfill, catalog = analysis.preferences.backfill, analysis.catalog
    if not backfill.dated_loads:
        return []
    read_from, found, states = _first_whole_day(analysis), _dated_load_coverage(analysis), []
    for id, since in backfill.dated_loads.items():
        if id not in catalog.packages:
            continue
        seen = backfill.examined.get(id, Examined(since))
        ticks = [tick.cycle for tick in backfill.ticks if tick.package_id == id]
        remembered = [
            UnfilledGap(cycle, LoadState(cause) if cause in list(LoadState) else LoadState.UNKNOWN)
            for cycle, cause in sorted(seen.gaps.items())
            if cycle.date() < read_from and all(abs(tick - cycle) > _LONGEST_SHIFT for tick in ticks)
        ]
        present = [
            UnfilledGap(gap.cell.cycle.start, gap.cell.state, gap.cell.run or gap.cell.batch_run)
            for gap in _owed(found, id, max(since, read_from))
            if gap.recovery == GapState.TO_BACKFILL
        ]
        unexamined = DateRange(seen.until, read_from - _DAY) if seen.until < read_from else None
        states.append(DatedLoadState(catalog.packages[id], remembered + present, unexamined))
    return states


def with_gaps_remembered(backfill: Backfill, analysis: Analysis) -> Backfill:
    """Return `backfill` with the dated loads' gaps as this analysis shows them.

    Days count as examined only as far as they follow those examined before without a break.
    """
    if not backfill.dated_loads:
        return backfill
    analysis = analysis.preferring(backfill=backfill)
    read_from, found = _first_whole_day(analysis), _dated_load_coverage(analysis)
    examined = {}
    for id, since in backfill.dated_loads.items():
        seen = backfill.examined.get(id, Examined(since))
        gaps = {cycle: cause for cycle, cause in seen.gaps.items() if cycle.date() < read_from}
        owed = _owed(found, id, max(since, read_from))
        for gap in owed:
            if gap.recovery != GapState.OPEN:
                gaps[gap.tick.cycle if gap.tick else gap.cell.cycle.start] = str(gap.cell.state)
        undecided = [gap.cell.cycle.start.date() for gap in owed if gap.recovery == GapState.OPEN]
        until = max(seen.until, min([analysis.catalog.now.date() - _DAY, *undecided]))
        if analysis.catalog.now.date() >= seen.until:  # An older copy of the catalog knows less.
            seen = Examined(until if seen.until >= read_from else seen.until, gaps)
        examined[id] = seen
    return replace(backfill, examined=examined)


def _first_whole_day(analysis: Analysis) -> date:
    held = analysis.catalog.held_from
    return held.date() + _DAY if held else date.min


def _dated_load_coverage(analysis: Analysis) -> Coverage:
    dated_loads, today = analysis.preferences.backfill.dated_loads, analysis.catalog.now.date()
    return Coverage(analysis, DateRange(min(today, *dated_loads.values()), today), dated_loads.keys())


def _owed(coverage: Coverage, package_id: int, since: date) -> list[MissingLoad]:
    return [
        gap
        for gap in coverage.missing
        if gap.cell.package.id == package_id and gap.cell.cycle.start.date() >= since
    ]
