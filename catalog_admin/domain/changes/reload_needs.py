"""What each chosen package needs of a reload: from which cycle on, and whether it is owed a run."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import pairwise
from operator import attrgetter

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove, Package, Status
from catalog_admin.domain.changes.reload_steps import MAY_HOLD_ROWS, followers_of
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.coverage.gaps import SETTLED, Coverage, Recovery, is_ticked_off
from catalog_admin.domain.coverage.rows import CoverageRow
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.catching_up import fell_short
from catalog_admin.domain.ledger.cells import CAUSES, CellState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.ledger.reloads import LACKING
from catalog_admin.domain.volumes.mark_values import is_before, is_in_future
from catalog_admin.domain.volumes.marks import moves_from
from catalog_admin.errors import AdminError


@dataclass
class Need:
    """What one package needs in the period."""

    member: Member
    first_bad: int | None = None  # the cycle of the first load whose rows must be read again
    doubts_every_load: bool = False  # on the user's word
    is_owed: bool = False  # It has not loaded since a cycle that it lost.
    may_hold_rows: bool = False  # of that cycle all the same, and must not load them twice
    lost_days: list[datetime] = field(default_factory=list)  # the cycles that nothing has made up for
    has_faults: bool = False  # whether made up for or not

    def reaches(self, run: Execution) -> bool:
        return self.first_bad is not None and self.first_bad <= self.member.batch.places.number_of(run)

    @property
    def urgency(self) -> tuple[datetime, bool, bool]:
        """Of a package's needs in several batches, the lowest counts."""
        first = datetime.max if self.first_bad is None else self.member.batch.cycles[self.first_bad].begins
        return first, not self.is_owed, not self.lost_days


def history_needed(coverage: Coverage) -> tuple[list[Mark], set[int], int]:
    """Return the marks whose moves a plan needs, the packages that move them, and the first run to read."""
    rows, catalog = _rows_concerned(coverage), coverage.analysis.catalog
    ids = {package.id for row in rows for package in row.member.line}
    marks = [mark for mark in catalog.marks if mark.package_id in ids]
    owners = {mark.package_id for mark in marks}
    firsts = (
        run
        for row in rows
        if any(package.id in owners for package in row.member.line)
        for run in runs_from(row.member, row.cycles.cycles[row.cycles.numbers[0]].begins)[:1]
    )
    return marks, ids, min((run.id for run in firsts), default=catalog.highest_id)


def runs_from(member: Member, time: datetime) -> list[Execution]:
    catalog, found = member.batch.starts.catalog, list[Execution]()
    for runs in (catalog.runs_of(package.id) for package in member.line):
        found += runs[bisect_left(runs, time, key=lambda run: likely_start(catalog, run) or time) :]
    return found


def _rows_concerned(coverage: Coverage) -> list[CoverageRow]:
    """Return the chosen packages' rows, and those of packages that then ran on stale input."""
    chosen = {row.member for row in coverage.rows}
    broken = {
        row.member.batch for row in coverage.rows if any(c.state in CAUSES for c in row.notable.values())
    }
    later = {m.package.id for batch in followers_of(broken) for m in batch.members if m not in chosen}
    others = Coverage(coverage.analysis, coverage.dates, later).rows if later else []
    stale = (row for row in others if any(c.state == CellState.STALE for c in row.notable.values()))
    return [*coverage.rows, *stale]


class Needs:
    def __init__(self, coverage: Coverage, request: Reload, moves: Mapping[int, Sequence[MarkMove]]) -> None:
        self.coverage, self.moves, self.analysis = coverage, moves, coverage.analysis
        self.catalog, stated = self.analysis.catalog, self.analysis.preferences
        self._unsafe_ids = {*stated.unsafe_ids, *stated.backfill.dated_loads}
        self.marks = grouped(self.catalog.marks, lambda mark: mark.package_id)
        rows = _rows_concerned(coverage)
        if strays := request.values.keys() - {m.id for row in rows for m in self.labels_of(row.member)}:
            raise AdminError(
                f"Mark {min(strays)} is not one of these packages'.", "The marks command lists them."
            )
        needs = list(map(self._need, rows))
        self.looks_whole = not any(need.has_faults for need in needs)
        for need, row in zip(needs, coverage.rows, strict=False):
            first, marks = row.cycles.numbers[0], self.labels_of(row.member)
            is_named = need.first_bad is None and any(mark.id in request.values for mark in marks)
            if self.looks_whole or is_named or request.every_load:
                need.first_bad, need.doubts_every_load = min(first, need.first_bad or first), True
        by_package = grouped(needs, lambda need: need.member.package.id)
        self.all = [min(own, key=lambda need: need.urgency) for own in by_package.values()]

    @property
    def holidays(self) -> list[date]:
        """The days whose light loads were taken for a holiday's, and so are not read again."""
        return sorted(
            {
                load.start.date()
                for need in self.all
                if self.labels_of(need.member)
                for load in self.analysis.volumes.odd_of(need.member.package.id).values()
                if load.is_holiday and load.start in self.coverage.dates and not need.reaches(load.run)
            }
        )

    def _need(self, row: CoverageRow) -> Need:
        member, need, places = row.member, Need(row.member), row.member.batch.places
        is_unsafe = member.package.id in self._unsafe_ids
        bad = []
        for cell in (cell for cell in row.notable.values() if cell.state in LACKING):
            need.has_faults, recovery = True, self.coverage.missing_load(cell).recovery
            if recovery in SETTLED:
                continue
            need.lost_days += [cell.cycle.start] * (recovery != Recovery.OPEN)
            if cell.state == CellState.THIN:
                bad.append(cell.number)
            elif load := member.next_load(cell):
                bad += [cell.number] if self.labels_of(member) and fell_short(member, load) else []
            else:
                need.is_owed = True
                need.may_hold_rows |= is_unsafe and cell.state in MAY_HOLD_ROWS
        for number in map(places.number_of, self.bad_movers(member)):
            if number in row.cycles.cycles and (own := member.cell(number)):
                need.has_faults = True
                is_settled = self.coverage.missing_load(own).recovery in SETTLED - {Recovery.CAUGHT_UP}
                bad += [] if is_settled else [number]
        for mark in self.labels_of(member):  # Every load since then has passed over its rows.
            setter = self.catalog.by_id.get(mark.execution_id or 0)
            if setter and is_in_future(mark.value, self.catalog.now) and places.number_of(setter) >= 0:
                need.has_faults = True
                bad.append(places.number_of(setter))
        # An earlier reload in the cycle of a thin load can hide that from the ledger.
        proofs = self.analysis.proofs.by_package.get(member.package.id, ())
        tried = [places.number_at(proof.reload.aim.since) for proof in proofs]
        need.has_faults |= any(number in row.cycles.cycles for number in tried)
        if proofs and proofs[-1].has_failed and tried[-1] in row.cycles.cycles and not bad:
            bad += [] if is_ticked_off(self.analysis, proofs[-1]) else tried[-1:]
        need.first_bad = min(bad, default=None)
        return need

    def bad_movers(self, member: Member) -> list[Execution]:
        """Return the runs that moved a mark but failed, were killed, or read stale input."""
        if not (marks := self.labels_of(member)):
            return []
        runs = [run for package in member.line for run in self.catalog.unusual_runs_of(package.id)]
        bad = [run for run in runs if run.status != Status.SUCCESS and not self.analysis.history.is_live(run)]
        for number in member.batch.unusual_numbers if member.batch.leader else ():
            bad += [load for load in member.loads_in(number) if member.batch.is_stale(number, load)]
        moves = (move for mark in marks if bad for move in moves_from(mark, self.moves.get(mark.id, ()), 0))
        movers = {move.execution_id for move in moves if move.previous_value not in (None, move.value)}
        return [run for run in bad if run.id in movers]

    def short_runs(self, need: Need, first_id: int) -> list[Execution]:
        """Return the runs from an ID on that passed over rows, besides the thin loads."""
        member, odd = need.member, self.analysis.volumes.odd

        def is_short(load: Execution) -> bool:
            is_light = need.doubts_every_load and (volume := odd(load)) is not None and volume.is_holiday
            return (is_light or fell_short(member, load)) and not self.analysis.proofs.of_load(load)

        loads = member.loads[bisect_left(member.loads, first_id, key=attrgetter("id")) :]
        return [*(run for run in self.bad_movers(member) if run.id >= first_id), *filter(is_short, loads)]

    def rereads(self, values: Mapping[Mark, str | None], loads: Sequence[Execution]) -> list[Execution]:
        """Return the loads that found every mark set back by hand, to these values or further."""
        found = [load for load in loads if not self.analysis.proofs.of_load(load)] if values else []
        for mark, value in values.items():
            moves = moves_from(mark, self.moves.get(mark.id, ()), 0)
            ids = {
                move.execution_id
                for before, move in pairwise(moves)
                if is_before(mark, move.previous_value, before.value)
                and (move.previous_value == value or is_before(mark, move.previous_value, value))
            }
            found = [load for load in found if load.id in ids]
        return found

    @property
    def bad_before(self) -> list[Package]:
        """The packages whose thin loads began before the first day that was asked for."""
        cells = (row.cell(row.cycles.numbers[0] - 1) for row in self.coverage.rows)
        thin = (cell for cell in cells if cell and cell.state == CellState.THIN)
        return [c.package for c in thin if self.coverage.missing_load(c).recovery == Recovery.TO_RELOAD]

    def labels_of(self, member: Member) -> list[Mark]:
        return [mark for package in member.line for mark in self.marks.get(package.id, ())]
