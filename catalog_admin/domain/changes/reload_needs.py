"""What each chosen package needs of a reload: from which cycle on, and whether it is owed a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove, Package
from catalog_admin.domain.changes.reload_steps import MAY_HOLD_ROWS, followers_of
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.coverage.gaps import SETTLED, Coverage, GapState, is_ticked_off
from catalog_admin.domain.coverage.rows import CoverageRow
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.catching_up import bad_movers, is_light
from catalog_admin.domain.ledger.cells import CAUSES, LoadState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.ledger.reloads import LACKING, runs_from
from catalog_admin.domain.volumes.mark_values import is_in_future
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
    days_in_doubt: list[datetime] = field(default_factory=list)  # those that a later load may have filled
    light_loads: list[Execution] = field(default_factory=list)  # not thin, but just before a bad one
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


def _rows_concerned(coverage: Coverage) -> list[CoverageRow]:
    """Return the chosen packages' rows, and those of packages that then ran on stale input."""
    chosen = {row.member for row in coverage.rows}
    broken = {row.member.batch for row in coverage.rows if any(c.state in CAUSES for c in row.notable)}
    later = {m.package.id for batch in followers_of(broken) for m in batch.members if m not in chosen}
    others = Coverage(coverage.analysis, coverage.dates, later).rows if later else []
    stale = (row for row in others if any(c.state == LoadState.STALE for c in row.notable))
    return [*coverage.rows, *stale]


class Needs:
    def __init__(self, coverage: Coverage, request: Reload, moves: Mapping[int, Sequence[MarkMove]]) -> None:
        self.coverage, self.moves, self.analysis = coverage, moves, coverage.analysis
        self.catalog, stated = self.analysis.catalog, self.analysis.preferences
        self._unsafe_ids = {*stated.unsafe_ids, *stated.backfill.dated_loads}
        self.marks = grouped(self.catalog.marks, lambda mark: mark.package_id)
        rows = _rows_concerned(coverage)
        if strays := request.values.keys() - {m.id for row in rows for m in self.marks_of(row.member)}:
            raise AdminError(
                f"Mark {min(strays)} is not one of these packages'.", "The marks command lists them."
            )
        needs = list(map(self._need, rows))
        self.looks_whole = not any(need.has_faults for need in needs)
        for need, row in zip(needs, coverage.rows, strict=False):
            first, marks = row.cycles.numbers[0], self.marks_of(row.member)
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
                if self.marks_of(need.member)
                for load in self.analysis.volumes.odd_of(need.member.package.id).values()
                if load.is_holiday and load.start in self.coverage.dates and not need.reaches(load.run)
            }
        )

    def _need(self, row: CoverageRow) -> Need:
        need, counts = Need(row.member), self.analysis.volumes.readings.rows
        has_marks, bad = bool(self.marks_of(row.member)), []
        for cell in (cell for cell in row.notable if cell.state in LACKING):
            need.has_faults, recovery = True, self.coverage.missing_load(cell).recovery
            load, is_thin = row.member.next_load(cell), cell.state == LoadState.THIN
            if recovery == GapState.CAUGHT_UP and load and not is_thin and load.id not in counts:
                recovery = GapState.LOADED_SINCE  # Only its mark speaks for it.
            if recovery in SETTLED:
                continue
            need.lost_days += [cell.cycle.start] * (recovery != GapState.OPEN)
            if is_thin or (load and has_marks):
                bad.append(cell.number)
                need.days_in_doubt += [cell.cycle.start] * (recovery == GapState.LOADED_SINCE and has_marks)
            elif not load:
                need.is_owed = True
                need.may_hold_rows |= cell.package.id in self._unsafe_ids and cell.state in MAY_HOLD_ROWS
        others = list(self._passed_over(row))
        need.has_faults |= bool(others)
        need.first_bad = min([*bad, *(number for number, is_open in others if is_open)], default=None)
        return self._with_light_loads(need, row)

    def _with_light_loads(self, need: Need, row: CoverageRow) -> Need:
        """Reach back over the light loads that led up to the first bad one."""
        while need.first_bad is not None and need.first_bad - 1 in row.cycles.cycles:
            loads = need.member.loads_in(need.first_bad - 1)
            if need.member.state(need.first_bad - 1) != LoadState.LOADED or not is_light(need.member, loads):
                break
            need.first_bad -= 1
            need.light_loads += loads
        return need

    def _passed_over(self, row: CoverageRow) -> Iterator[tuple[int, bool]]:
        """Yield the cycles whose fault only the marks show, each with whether it still stands."""
        member, places = row.member, row.member.batch.places
        for number in map(places.number_of, self._bad_movers(member)):
            if number in row.cycles.cycles and (own := member.cell(number)):
                yield number, self.coverage.missing_load(own).recovery not in SETTLED - {GapState.CAUGHT_UP}
        for mark in self.marks_of(member):  # Every load since then has passed over its rows.
            setter = self.catalog.by_id.get(mark.execution_id or 0)
            if setter and is_in_future(mark.value, self.catalog.now) and places.number_of(setter) >= 0:
                yield places.number_of(setter), True
        # An earlier reload in the cycle of a thin load can hide that from the ledger.
        proofs = self.analysis.proofs.by_package.get(member.package.id, ())
        for proof in proofs:
            if (number := places.number_at(proof.reload.aim.since)) in row.cycles.cycles:
                yield (
                    number,
                    proof is proofs[-1] and proof.has_failed and not is_ticked_off(self.analysis, proof),
                )

    def short_runs(self, need: Need) -> list[Execution]:
        """Return the runs that passed over rows, though their counts do not say so."""
        light = (
            self.analysis.volumes.odd_of(need.member.package.id).values() if need.doubts_every_load else ()
        )
        return [
            *self._bad_movers(need.member),
            *need.light_loads,
            *(load.run for load in light if load.is_holiday),
        ]

    def _bad_movers(self, member: Member) -> list[Execution]:
        moves = (
            m for mark in self.marks_of(member) for m in moves_from(mark, self.moves.get(mark.id, ()), 0)
        )
        return bad_movers(member, moves)

    @property
    def whole_at_first(self) -> list[Package]:
        """The packages that are read again only from a later day than the first that was asked for."""
        first = self.coverage.dates.first
        bad = ((need.member, need.first_bad) for need in self.all if need.first_bad)
        return [member.package for member, at in bad if member.batch.cycles[at - 1].start.date() >= first]

    @property
    def bad_before(self) -> list[Package]:
        """The packages whose thin loads began before the first day that was asked for."""
        before = ((row.member, row.cycles.numbers[0] - 1) for row in self.coverage.rows)
        thin = filter(None, (each.cell(n) for each, n in before if each.state(n) == LoadState.THIN))
        return [c.package for c in thin if self.coverage.missing_load(c).recovery == GapState.TO_RELOAD]

    def marks_of(self, member: Member) -> list[Mark]:
        return [mark for package in member.line for mark in self.marks.get(package.id, ())]
