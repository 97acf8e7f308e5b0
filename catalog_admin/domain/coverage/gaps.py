"""The coverage of a catalog over a range of dates, and its list of gaps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from operator import attrgetter

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.backfill import Tick
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.coverage.dates import DateRange, is_same_cycle
from catalog_admin.domain.coverage.rows import BatchCycles, CoverageRow
from catalog_admin.domain.ledger.catching_up import Verdict, caught_up
from catalog_admin.domain.ledger.cells import CAUSES, DELIVERED, Cell, CycleOutcome, LoadState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.ledger.reloads import LACKING, Proof
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.volumes.mark_values import is_in_future
from catalog_admin.domain.volumes.series import Volume


class GapState(StrEnum):
    """Whether a missing load has been made up for, and how."""

    OPEN = "open"  # its cycle has not ended, so a rerun can still load it
    TO_BACKFILL = "to_backfill"  # a dated load, which no later load fills
    NOT_LOADED_SINCE = "not_loaded_since"
    LOADED_SINCE = "loaded_since"  # The catalog cannot tell whether that brought the rows.
    CAUGHT_UP = "caught_up"  # It has loaded since, from its high-water mark.
    BACKFILLED = "backfilled"
    EXPECTED = "expected"  # as the user has said
    TO_RELOAD = "to_reload"  # Its mark has passed the cycle, but the rows did not come.
    AWAITS_RELOAD = "awaits_reload"  # Its marks are set back, and it has yet to load.
    RELOADED = "recovered"  # by a reload, as the marks and the rows show
    NOT_RECOVERED = "not_recovered"  # by the reload that set out to


SETTLED = frozenset({GapState.CAUGHT_UP, GapState.BACKFILLED, GapState.EXPECTED, GapState.RELOADED})
_BROKEN = (LoadState.FAILED, LoadState.ABORTED)
_BY_VERDICT = {
    Verdict.WAITING: GapState.AWAITS_RELOAD,
    Verdict.RECOVERED: GapState.RELOADED,
    Verdict.CANNOT_TELL: GapState.LOADED_SINCE,
}
_BY_COUNTS = {
    Verdict.RECOVERED: GapState.CAUGHT_UP,
    Verdict.CANNOT_TELL: GapState.LOADED_SINCE,
    Verdict.MOVED_TOO_LITTLE: GapState.TO_RELOAD,
}


@dataclass(frozen=True, slots=True)
class MissingLoad:
    cell: Cell
    next_load_at: datetime | None
    recovery: GapState
    tick: Tick | None
    proof: Proof | None = None  # of a reload that covers it

    @property
    def recovered_at(self) -> datetime | None:
        """When the load began that brought its rows, where the catalog shows one."""
        if self.proof and self.recovery == GapState.RELOADED:
            return self.proof.loads[-1].start
        return self.next_load_at if self.recovery == GapState.CAUGHT_UP else None


@dataclass(frozen=True, slots=True)
class ThinLoad:
    cell: Cell
    volume: Volume
    gap: MissingLoad


@dataclass(frozen=True, slots=True)
class CycleLine:
    """How one cycle of one batch turned out."""

    batch: Package
    cycle: Cycle
    outcome: CycleOutcome
    owed: int
    loaded: int
    completed_at: datetime | None


class Coverage:
    """A row for each package in each batch that it has run in. Batches themselves load nothing."""

    def __init__(
        self,
        analysis: Analysis,
        dates: DateRange,
        package_ids: Collection[int] | None = None,
        batch: Package | None = None,
    ) -> None:
        self.analysis, self.dates, self._caught_up = analysis, dates, dict[tuple[Member, int], Verdict]()
        ledger, self.rows, self.batches = analysis.ledger, list[CoverageRow](), list[BatchCycles]()
        batch_id = analysis.schedules.latest_of(batch.id) if batch else None
        for id, own in ledger.batches.items():
            wanted = [
                m for m in own.members if package_ids is None or any(p.id in package_ids for p in m.line)
            ]
            if wanted and batch_id in (None, id) and (cycles := BatchCycles(own, dates)).numbers:
                self.batches.append(cycles)
                self.rows += (CoverageRow(m, cycles) for m in wanted if any(map(m.state, cycles.numbers)))

    @property
    def unread_until(self) -> datetime | None:
        """Return when the rows begin, if the source leaves out the first days of the range."""
        held = self.analysis.catalog.held_from
        return held if held and held.date() > self.dates.first else None

    @cached_property
    def missing(self) -> Sequence[MissingLoad]:
        """Every cycle without a load, oldest first, including those that can still load."""
        return [self.missing_load(cell) for cell in self._cells_in(CAUSES)]

    @cached_property
    def past_gaps(self) -> Sequence[MissingLoad]:
        return [missing for missing in self.missing if missing.recovery != GapState.OPEN]

    @cached_property
    def repeats(self) -> Sequence[Cell]:
        return self._cells_in({LoadState.REPEATED})

    @cached_property
    def thin(self) -> Sequence[ThinLoad]:
        odd, cells = self.analysis.history.volumes.odd, self._cells_in({LoadState.THIN})
        return [ThinLoad(c, volume, self.missing_load(c)) for c in cells if c.run and (volume := odd(c.run))]

    @cached_property
    def reloads(self) -> Sequence[tuple[Package, Proof]]:
        """The reloads of these packages that reach into these days."""
        (first, last), proofs = self.dates.times, self.analysis.proofs.by_package
        packages = dict.fromkeys(row.package for row in self.rows)
        found = ((package, proof) for package in packages for proof in proofs.get(package.id, ()))
        return [
            (p, proof) for p, proof in found if proof.reload.aim.since <= last and first <= proof.reload.at
        ]

    @cached_property
    def cycles(self) -> Sequence[CycleLine]:
        """Each cycle of each batch, oldest first."""
        found = []
        for ledger, numbers in ((each.ledger, each.numbers) for each in self.batches):
            for number in numbers:
                if outcome := ledger.outcome(number):
                    states, ended = ledger.tally(number), ledger.completed_at(number)
                    loaded = sum(states[state] for state in DELIVERED)
                    found.append(
                        CycleLine(
                            ledger.package, ledger.cycles[number], outcome, states.total(), loaded, ended
                        )
                    )
        return sorted(found, key=attrgetter("cycle.start"))

    def missing_load(self, cell: Cell) -> MissingLoad:
        """Return a cell whose load is missing or thin, with how it was made up for."""
        next_load, tick = self.next_load(cell), tick_of(self.analysis, cell)
        next_at = next_load.start if next_load else None
        proof = self.analysis.proofs.of_cell(cell)
        return MissingLoad(cell, next_at, self._recovery(cell, next_load, tick, proof), tick, proof)

    def next_load(self, cell: Cell) -> Execution | None:
        """Return the package's first real load after a cell without one."""
        return self.analysis.ledger.member_of(cell).next_load(cell)

    def _recovery(
        self, cell: Cell, next_load: Execution | None, tick: Tick | None, proof: Proof | None
    ) -> GapState:
        if tick:
            return GapState.BACKFILLED
        expected = self.analysis.ledger.member_of(cell).expectation_of(cell)
        if proof and not (expected and proof.has_failed):
            return _BY_VERDICT.get(proof.verdict, GapState.NOT_RECOVERED)
        if cell.cycle.end > self.analysis.catalog.now and not expected and cell.state != LoadState.THIN:
            return GapState.LOADED_SINCE if next_load else GapState.OPEN
        if cell.package.id in self.analysis.preferences.backfill.dated_loads:
            return GapState.TO_BACKFILL  # An outage that was expected leaves its hole all the same.
        if expected:
            return GapState.EXPECTED
        if cell.state == LoadState.THIN and cell.run and (thin := self.analysis.volumes.odd(cell.run)):
            found = _BY_COUNTS[self.analysis.proofs.lateness(cell.run)]
            is_in_doubt = found == GapState.TO_RELOAD and self._may_lack_nothing(cell, thin)
            return GapState.LOADED_SINCE if is_in_doubt else found
        if not (next_load and cell.package.id in self._incremental):
            return GapState.LOADED_SINCE if next_load else GapState.NOT_LOADED_SINCE
        return self._catching_up(cell, next_load)

    def _may_lack_nothing(self, cell: Cell, thin: Volume) -> bool:
        """Whether a later full load has replaced a thin one, or it has turned out to be a quiet day's."""
        analysis, volumes = self.analysis, self.analysis.volumes
        if _lasts(analysis, cell):
            return False
        is_replaced = cell.package.id not in analysis.preferences.unsafe_ids and volumes.is_of_full_load(thin)
        return is_replaced or (not is_fresh(analysis, cell) and volumes.was_quiet_day(thin))

    def _catching_up(self, cell: Cell, load: Execution) -> GapState:
        """Return what the next load from a mark did for a lost cycle. With no count, its mark decides."""
        if cell.run and cell.state in _BROKEN and self.analysis.catalog.has_moved_mark(cell.run):
            return GapState.TO_RELOAD
        member, is_counted = (
            self.analysis.ledger.member_of(cell),
            load.id in self.analysis.volumes.readings.rows,
        )
        key = member, load.id
        if key not in self._caught_up:
            self._caught_up[key] = caught_up(member, load) if is_counted else Verdict.RECOVERED
        found = _BY_COUNTS[self._caught_up[key]]
        return (
            GapState.LOADED_SINCE if found == GapState.CAUGHT_UP and cell.state == LoadState.STALE else found
        )

    @cached_property
    def _incremental(self) -> frozenset[int]:
        """The packages that load from a high-water mark. One in the future would catch nothing up."""
        catalog = self.analysis.catalog
        return catalog.packages_with_marks - {
            mark.package_id for mark in catalog.marks if is_in_future(mark.value, catalog.now)
        }

    def _cells_in(self, states: Collection[LoadState]) -> list[Cell]:
        """Return the cells in these states, oldest first."""
        cells = (cell for row in self.rows for cell in row.notable if cell.state in states)
        return sorted(cells, key=attrgetter("cycle.start"))


def tick_of(analysis: Analysis, cell: Cell) -> Tick | None:
    """Return the user's word that a missing load was backfilled, if there is one."""
    ticks = analysis.preferences.backfill.ticks_by_package.get(cell.package.id, ())
    return next((tick for tick in ticks if is_same_cycle(tick.cycle, cell.cycle)), None)


def is_made_good(analysis: Analysis, cell: Cell) -> bool:
    """Whether a missing or thin load was ticked off, or a reload has recovered it."""
    return tick_of(analysis, cell) is not None or analysis.proofs.has_recovered(cell)


def is_fresh(analysis: Analysis, thin: Cell) -> bool:
    """Whether a thin load belongs to a spell that ended recently, or that no sound load has ended."""
    last = analysis.volumes.spell_of(thin.run)[-1].start if thin.run else None
    return analysis.is_news(last) or _lasts(analysis, thin)


def _lasts(analysis: Analysis, thin: Cell) -> bool:
    back = max(analysis.volumes.last_sound_id(each.id) for each in analysis.ledger.member_of(thin).line)
    return thin.run is not None and thin.run.id > back


def cells_of_reload(analysis: Analysis, proof: Proof) -> list[Cell]:
    """Return the missing and thin loads that a reload was for."""
    member = analysis.ledger.members_of(proof.reload.aim.package_id)[-1]
    bad = (cell for cell in member.cells() if cell.state in LACKING)
    return [cell for cell in bad if analysis.proofs.of_cell(cell) is proof]


def is_ticked_off(analysis: Analysis, proof: Proof) -> bool:
    """Whether the user has settled every bad load that a reload was for, and there was one."""
    member, cells = (
        analysis.ledger.members_of(proof.reload.aim.package_id)[-1],
        cells_of_reload(analysis, proof),
    )
    return bool(cells) and all(tick_of(analysis, cell) or member.expectation_of(cell) for cell in cells)


def as_owed_then(analysis: Analysis, dates: DateRange) -> Analysis:
    """Return an analysis in which nothing has retired by age that had not by the last of some days."""
    rules, limits = analysis.ledger.retirement, analysis.preferences.thresholds
    since = (rules.last_activity.date() - dates.last).days
    retired = filter(rules.is_retired, analysis.catalog.packages)
    if since <= 0 or all(rules.is_stated_retired(id) or rules.is_replaced(id) for id in retired):
        return analysis
    return analysis.preferring(thresholds=replace(limits, retired_days=limits.retired_days + since))
