"""A period's troubles, gathered by what caused them. Each lost, thin or repeated load is in one incident."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from catalog_admin.domain.catalog.flags import flag_source
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.changes.model import Change, Edit, Table
from catalog_admin.domain.coverage.gaps import SETTLED, Coverage, CycleLine, GapState, MissingLoad
from catalog_admin.domain.failures.causes import RootCause, root_cause
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import CAUSES, Cell, CycleOutcome, LoadState
from catalog_admin.domain.ledger.places import NO_CYCLE
from catalog_admin.domain.schedule.cycles import Cycle, broke_off
from catalog_admin.domain.schedule.dues import DueFrom

STILL_MISSING = frozenset(GapState) - SETTLED - {GapState.LOADED_SINCE}
_OWN_CAUSES = (LoadState.DROPPED, LoadState.IDLE, LoadState.THIN)  # whatever befell the batch
_FROM_A_LEADER = (LoadState.NOT_STARTED, LoadState.STALE)
_BREAKDOWNS = (LoadState.FAILED, LoadState.ABORTED)
_MOST_RETURNS = 3


class Lateness(StrEnum):
    LATE = "late"


Cause = LoadState | Lateness


@dataclass(frozen=True)
class MadeChange:
    """A change that the journal shows to have taken effect."""

    at: datetime  # on the catalog's clock
    who: str
    change: Change  # without any customer data
    reason: str


@dataclass(eq=False)
class PeriodIncident:
    """One cause, in one cycle of a batch or in several, with all that followed from it."""

    batch: Package
    cause: Cause
    began: datetime  # when the first such cycle was due, which can be before the period
    package_ids: frozenset[int]  # of that batch
    roots: list[RootCause] = field(default_factory=list)  # of the attempts that failed or were cut short
    cycles: list[CycleLine] = field(default_factory=list)  # that it touched in the period, in any batch
    missing: list[MissingLoad] = field(default_factory=list)
    thin: list[MissingLoad] = field(default_factory=list)
    repeats: list[Cell] = field(default_factory=list)
    lost_by_run: Counter[int] = field(default_factory=Counter)  # by a cycle's first attempt to break off
    is_estimate: bool = False  # It cannot be told how many starts were missed.

    @property
    def shortfalls(self) -> list[MissingLoad]:
        return [*self.missing, *self.thin]

    @property
    def cells(self) -> list[Cell]:
        return [*(each.cell for each in self.shortfalls), *self.repeats]

    @property
    def is_harmless(self) -> bool:
        """Whether a rerun made all its cycles complete in time, and loaded nothing twice."""
        return not self.cells and all(line.outcome == CycleOutcome.COMPLETE for line in self.cycles)

    @property
    def still_missing(self) -> int:
        return sum(each.recovery in STILL_MISSING for each in self.shortfalls)

    @property
    def ended(self) -> datetime | None:
        """When the last of its packages had loaded again, if all have."""
        times = [each.recovered_at or each.next_load_at for each in self.shortfalls]
        times = times or [line.completed_at for line in self.cycles]
        return max(filter(None, times)) if all(times) else None

    def is_touched_by(self, made: MadeChange) -> bool:
        """Whether a change was made while it lasted: to its packages, its batch's flags, or a setting.

        Setting a mark back counts later too, since that is how lost rows are fetched.
        """
        own = {*(root.package.id for root in self.roots), *(cell.package.id for cell in self.cells)}
        lasted = made.at <= (self.ended or max(line.cycle.end for line in self.cycles))

        def touches(edit: Edit) -> bool:
            if edit.package_id in own:
                return lasted or self.still_missing > 0 or (edit.table == Table.MARKS and bool(self.cells))
            is_flag = edit.table == Table.RUNS and edit.package_id in self.package_ids
            is_about_all = edit.table == Table.SETTINGS or edit.package_id == self.batch.id
            return lasted and (is_about_all or (is_flag and bool(self.roots)))

        return made.at >= self.began and any(map(touches, made.change.edits))


class _Origin(NamedTuple):
    """The cycle in which a trouble began."""

    batch: BatchLedger
    number: int
    cause: Cause

    @property
    def broken(self) -> Sequence[Execution]:
        """The attempts that broke off, if that was the cause."""
        return _broken_attempts(self.batch, self.number) if self.cause in _BREAKDOWNS else []


_Trouble = tuple[_Origin, CycleLine, Cell | None]


def incidents_of(coverage: Coverage, roots: Mapping[int, RootCause]) -> list[PeriodIncident]:
    """Return the incidents of some days, oldest first. `roots` are by the ID of a failed top-level run."""
    found = list[PeriodIncident]()
    troubles = grouped(_troubles(coverage), lambda trouble: trouble[0])
    lacking = (*coverage.missing, *(thin.gap for thin in coverage.thin))
    gaps = {(gap.cell.cycle, gap.cell.package.id): gap for gap in lacking}

    def likeness(origin: _Origin) -> object:
        first = _roots_of(origin, roots)[:1] if origin.cause == LoadState.FAILED else []
        return origin.batch, origin.cause, *((root.package.id, root.cause_id) for root in first)

    @cache
    def ids_in(batch: BatchLedger) -> frozenset[int]:
        return frozenset(id for member in batch.members for id in (member.package.id, *member.parent_ids))

    for alike in grouped(sorted(troubles, key=lambda origin: origin.number), likeness).values():
        for origins in _stretches(alike, troubles):
            batch, number, cause = origins[0]
            incident = PeriodIncident(batch.package, cause, batch.cycles[number].start, ids_in(batch))
            found.append(incident)
            incident.roots += (root for origin in origins for root in _roots_of(origin, roots))
            own = [trouble for origin in origins for trouble in troubles[origin]]
            incident.cycles += dict.fromkeys(line for _, line, _ in own)
            for origin, _, cell in own:
                if cell:
                    _add_cell(incident, origin, cell, gaps)
    return sorted(found, key=lambda incident: incident.began)


def _roots_of(origin: _Origin, known: Mapping[int, RootCause]) -> list[RootCause]:
    return [known.get(run.id) or root_cause(origin.batch.starts.catalog, run, None) for run in origin.broken]


def _add_cell(
    incident: PeriodIncident, origin: _Origin, cell: Cell, gaps: Mapping[tuple[Cycle, int], MissingLoad]
) -> None:
    incident.is_estimate |= cell.cycle.start in origin.batch.timetable.doubts.dues
    if cell.state in CAUSES:
        incident.missing.append(gaps[cell.cycle, cell.package.id])
        incident.lost_by_run.update(run.id for run in origin.broken[:1])
    elif cell.state == LoadState.THIN:
        incident.thin.append(gaps[cell.cycle, cell.package.id])
    elif cell.state == LoadState.REPEATED:
        incident.repeats.append(cell)


def _stretches(alike: list[_Origin], troubles: Mapping[_Origin, Sequence[_Trouble]]) -> list[list[_Origin]]:
    """Split like troubles where a cycle between them was spared. One that keeps coming back stays whole."""
    found, reach = list[list[_Origin]](), -2
    for origin in alike:
        if origin.number > reach + 1:
            found.append([])
        found[-1].append(origin)
        own = (line.cycle for _, line, _ in troubles[origin] if line.batch == origin.batch.package)
        reach = max(reach, origin.number, *map(origin.batch.number_of, own))
    return [alike] if len(found) > _MOST_RETURNS else found


def _troubles(coverage: Coverage) -> Iterator[_Trouble]:
    """Yield each cell that is amiss, and each cycle that broke off or was late, with where that began."""
    odd = [*(m.cell for m in coverage.missing), *(t.cell for t in coverage.thin), *coverage.repeats]
    cells = grouped(odd, lambda cell: cell.cycle)
    for line in coverage.cycles:
        batch = coverage.analysis.ledger.batches[line.batch.id]
        number = batch.number_of(line.cycle)
        if broken := _breakdown(batch, number):
            yield broken, line, None
        elif line.outcome == CycleOutcome.LATE:
            yield _in_leader(batch, number) or _Origin(batch, number, Lateness.LATE), line, None
        for cell in cells.get(line.cycle, ()):
            yield _origin_of(batch, cell), line, cell


def _origin_of(batch: BatchLedger, cell: Cell) -> _Origin:
    own, run = _Origin(batch, cell.number, cell.state), cell.run or cell.batch_run
    if cell.state in _OWN_CAUSES:
        return own
    if cell.state in _FROM_A_LEADER:
        return _in_leader(batch, cell.number) or _hung_before(batch, cell) or own
    flagged = batch.starts.flagged_start(run) if run else None
    if flagged and cell.state in (LoadState.SKIPPED, LoadState.NOT_REACHED, LoadState.UNKNOWN):
        place = batch.ledger.place_of(flag_source(batch.starts.catalog, flagged.flag))
        if source := place and _breakdown(*place):
            return source
    return _breakdown(batch, cell.number) or own


def _in_leader(batch: BatchLedger, number: int) -> _Origin | None:
    """Return what went wrong in the same cycle of the batch that this one follows, if anything did."""
    found, cycle = batch.leaders_cycle(number), batch.cycles[number]
    if batch.leader and cycle.origin == DueFrom.SILENCE:
        at = batch.leader.places.number_at(cycle.start)
        found = (batch.leader, at) if at in batch.leader.recorded else None
    if found is None:
        return None
    losses = (cell for cell in found[0].losses(found[1]) if cell.state not in _OWN_CAUSES)
    return _origin_of(found[0], lost) if (lost := next(losses, None)) else _breakdown(*found)


def _hung_before(batch: BatchLedger, cell: Cell) -> _Origin | None:
    """Return the run that never ended, in the batch or later in its chain, if it has not started since."""
    last = next((n for n in range(cell.number, -1, -1) if batch.cycles[n].attempts), None)
    return None if last is None else _hung_in(batch, last)


def _hung_in(batch: BatchLedger, number: int) -> _Origin | None:
    if any(run.is_open for run in batch.cycles[number].attempts[-1:]):
        return _breakdown(batch, number)
    followers = (each for each in batch.ledger.batches.values() if each.leader is batch)
    places = ((each, each.places.number_at(batch.cycles[number].start)) for each in followers)
    return next(filter(None, (_hung_in(*place) for place in places if place[1] != NO_CYCLE)), None)


def _breakdown(batch: BatchLedger, number: int) -> _Origin | None:
    if not (runs := _broken_attempts(batch, number)):
        return None
    return _Origin(batch, number, LoadState.FAILED if runs[0].status == Status.FAILED else LoadState.ABORTED)


def _broken_attempts(batch: BatchLedger, number: int) -> Sequence[Execution]:
    return [run for run in batch.cycles[number].attempts if broke_off(run) and not batch.starts.is_live(run)]
