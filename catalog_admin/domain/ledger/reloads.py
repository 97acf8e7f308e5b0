"""Reloads: marks that were set back on purpose, and whether the loads that followed brought the rows."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from math import sqrt
from operator import attrgetter

from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.catching_up import (
    cycles_served,
    loads_soon_after,
    usual_rows,
    was_only_late,
)
from catalog_admin.domain.ledger.cells import CAUSES, Cell, CellState
from catalog_admin.domain.ledger.ledger import Ledger
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.volumes.mark_values import is_before, is_in_future
from catalog_admin.domain.volumes.marks import moves_from
from catalog_admin.domain.volumes.series import Volume

LACKING = CAUSES | {CellState.THIN}  # what a reload can make up for

_MOST_SHORT = 0.6  # of one usual load, since new rows and missing ones are both estimates
_LEAST_REREAD = 0.5  # of the rows that were loaded before. A row that changed twice is read only once.
_MOST_REREAD = 1.5
_CHANCE = 0.3  # of the new rows. Fewer missing ones than that cannot be told from them.
_COUNTED_BEFORE = 7  # loads


@dataclass(frozen=True)
class RowsOwed:
    """What a reload has to move besides the new rows, of one object or, with no name, of all."""

    object_name: str
    again: int  # that were loaded before
    missing: int
    usual: int  # of one load


@dataclass(frozen=True)
class Reloading:
    """What a change set out to reload of one package. The journal keeps it."""

    package_id: int
    since: datetime  # when the first bad cycle started, or was due to
    rows: tuple[RowsOwed, ...] = ()  # the total first; none where no rows are counted


@dataclass(frozen=True)
class Rewind:
    """A mark that a reload set back."""

    mark: Mark  # as it is now
    old: str | None
    new: str
    moves: Sequence[MarkMove] = ()  # as its history has them, from the reload on


@dataclass(frozen=True)
class MadeReload:
    aim: Reloading
    entry: int  # of the journal
    at: datetime
    after_id: int  # the package's last run before it
    rewinds: Sequence[Rewind]
    is_script: bool = False  # that is not known to have been run


class Verdict(StrEnum):
    """The values are the `verdict` of `gaps`."""

    WAITING = "waiting"
    RECOVERED = "recovered"
    DID_NOT_REACH_BACK = "did_not_reach_back"
    MOVED_TOO_LITTLE = "moved_too_little"
    CANNOT_TELL = "cannot_tell"


_WORST_FIRST = (Verdict.MOVED_TOO_LITTLE, Verdict.CANNOT_TELL, Verdict.WAITING, Verdict.RECOVERED)


@dataclass(frozen=True)
class Proof:
    """What became of a reload."""

    reload: MadeReload
    verdict: Verdict
    loads: Sequence[Execution] = ()  # that read the period again; several, if each takes only a part
    rows: int | None = None  # that they moved
    wanted_rows: int | None = None

    @property
    def has_failed(self) -> bool:
        return self.verdict not in (Verdict.WAITING, Verdict.RECOVERED)


class Proofs:
    """Each answer is worked out once, when first asked for."""

    def __init__(self, ledger: Ledger, reloads: Iterable[MadeReload]) -> None:
        """`reloads` has the oldest first."""
        self._ledger, self._reloads = ledger, reloads

    @cached_property
    def by_package(self) -> Mapping[int, Sequence[Proof]]:
        """Oldest first. A reload that another replaced before any load is left out."""
        found: dict[tuple[int, int], Proof] = {}
        for reload in self._reloads:
            members = self._ledger.members_of(reload.aim.package_id)
            if members and (not reload.is_script or _shows_script_was_run(reload)):
                member = members[-1]
                done = bisect_right(member.loads, reload.after_id, key=attrgetter("id"))
                found[member.package.id, done] = _prove(member, reload, member.loads[done:])
        return {id: [found[key] for key in keys] for id, keys in grouped(found, lambda key: key[0]).items()}

    def of_cell(self, cell: Cell) -> Proof | None:
        """Return the reload that recovered a cycle's load, or else the last that set out to."""
        if not self.by_package:
            return None
        member = self._ledger.member_of(cell)
        found = [
            proof for proof in self.by_package.get(member.package.id, ()) if _covers(member, proof, cell)
        ]
        return next((p for p in found if p.verdict == Verdict.RECOVERED), found[-1] if found else None)

    def has_recovered(self, cell: Cell) -> bool:
        return (proof := self.of_cell(cell)) is not None and proof.verdict == Verdict.RECOVERED

    def of_load(self, run: Execution) -> Proof | None:
        """Return the reload that a load served, if it read from the mark that was set back."""
        own = self.by_package.get(run.package_id, ())
        return next((p for p in own if run in p.loads and p.verdict != Verdict.DID_NOT_REACH_BACK), None)

    def was_made_up(self, thin: Sequence[Volume]) -> bool:
        """Whether thin loads' rows were only late. The extra rows of a reload do not show that."""
        member = self._ledger.members_of(thin[-1].run.package_id)[-1]
        return not any(map(self.of_load, loads_soon_after(member, thin[-1].run))) and was_only_late(
            member, thin
        )

    def rows_owed(
        self,
        member: Member,
        loads: Sequence[Execution],
        bad: Sequence[Execution],
        by_hand: Collection[Execution] = (),
    ) -> tuple[RowsOwed, ...]:
        """Return the rows of a package's last `loads`, and those that its `bad` runs passed over.

        The loads in `by_hand` read from a mark that someone had set back outside a reload.
        """
        volumes, places = self._ledger.volumes, member.batch.places
        read, cycles = volumes.readings, member.batch.cycles
        if not any(load.id in read.rows for load in member.loads[-len(loads) - _COUNTED_BEFORE :]):
            return ()
        plain = [load for load in loads if not (load in by_hand or self.of_load(load))]
        thin = [odd for load in plain if (odd := volumes.odd(load)) and odd.is_thin]
        found = []
        for name in dict.fromkeys(["", *(each.object_name for each in thin)]):
            own = {v.run: v.band.usual for v in thin if v.object_name == name and v.band}
            short, due = {*own, *bad}, {places.number_of(run): rows for run, rows in own.items()}
            for number in {n for run in short for n in cycles_served(member, run)} - due.keys():
                due[number] = usual_rows(member, cycles[number].start, name)
            missing = sum(due.values()) - sum(volumes.rows_of(run, name) for run in short.intersection(plain))
            again = sum(volumes.rows_of(load, name) for load in plain)
            # An earlier reload brought only the new rows for the first time.
            again += sum(round(_new_rows(member, [load], name)[1]) for load in set(loads) - set(plain))
            found.append(RowsOwed(name, again, max(round(missing), 0), round(max(due.values(), default=0))))
        return tuple(found)

    def accounts_for(self, run: Execution, rows: int, most_new: float) -> bool:
        """Whether a reload explains that a load moved so many rows."""
        proof = self.of_load(run)
        owed = proof.reload.aim.rows[:1] if proof else ()
        return any(rows <= _MOST_REREAD * (each.again + each.missing) + most_new for each in owed)


def _covers(member: Member, proof: Proof, cell: Cell) -> bool:
    reload, following = proof.reload, member.batch.cycles[cell.number + 1 : cell.number + 2]
    if following and following[0].begins <= reload.aim.since:
        return False
    return cell.run.id <= reload.after_id if cell.run else cell.cycle.begins <= reload.at


def _moves_after(reload: MadeReload, rewind: Rewind) -> list[MarkMove]:
    return moves_from(rewind.mark, rewind.moves, reload.after_id + 1)


def _shows_script_was_run(reload: MadeReload) -> bool:
    return any(
        each.new in (each.mark.value, *(move.previous_value for move in _moves_after(reload, each)[:1]))
        for each in reload.rewinds
    )


def _prove(member: Member, reload: MadeReload, loads: Sequence[Execution]) -> Proof:
    if not loads:
        return Proof(reload, Verdict.WAITING)
    open_id = member.last.id if member.batch.starts.is_live(member.last) else 0
    ends = [_loads_taken(reload, rewind, loads, open_id) for rewind in reload.rewinds]
    if Verdict.DID_NOT_REACH_BACK in ends:
        return Proof(reload, Verdict.DID_NOT_REACH_BACK, loads[:1])
    if Verdict.WAITING in ends:  # A mark that had jumped ahead never gets back there, so the rows may decide.
        has_missing = any(owed.missing for owed in reload.aim.rows)
        first = _by_rows(member, reload, loads[:1]) if has_missing else None
        return (
            first if first and first.verdict == Verdict.RECOVERED else Proof(reload, Verdict.WAITING, loads)
        )
    loads = loads[: max((end for end in ends if isinstance(end, int)), default=1)]
    if not reload.aim.rows:
        is_shown = ends and Verdict.CANNOT_TELL not in ends
        return Proof(reload, Verdict.RECOVERED if is_shown else Verdict.CANNOT_TELL, loads)
    return _by_rows(member, reload, loads)


def has_brought(member: Member, aim: Reloading, load: Execution) -> bool:
    """Whether a load that is known to have reached back moved the rows too, as far as they are counted."""
    made = MadeReload(aim, 0, aim.since, load.id - 1, ())
    return not aim.rows or _by_rows(member, made, [load]).verdict != Verdict.MOVED_TOO_LITTLE


def _by_rows(member: Member, reload: MadeReload, loads: Sequence[Execution]) -> Proof:
    """Return the worst verdict of the total and the thin objects. One that is open, the next load settles."""
    following = loads_soon_after(member, loads[-1])[:1]
    found = []
    for owed in reload.aim.rows:
        proof = _tally(member, reload, loads, owed)
        if proof.verdict == Verdict.WAITING and following:
            proof = _tally(member, reload, [*loads, *following], owed)
            verdict = Verdict.CANNOT_TELL if proof.verdict == Verdict.WAITING else proof.verdict
            proof = replace(proof, verdict=verdict, loads=loads)
        found.append(proof)
    return min(found, key=lambda proof: _WORST_FIRST.index(proof.verdict))


def _tally(member: Member, reload: MadeReload, loads: Sequence[Execution], owed: RowsOwed) -> Proof:
    rows = sum(member.batch.ledger.volumes.rows_of(load, owed.object_name) for load in loads)
    least_new, most_new = _new_rows(member, loads, owed.object_name)
    old, short = owed.again + owed.missing, min(owed.missing / 2, _MOST_SHORT * owed.usual)
    chance = _CHANCE * least_new / sqrt(len(cycles_served(member, loads[0])))
    if not owed.missing:
        verdict = Verdict.MOVED_TOO_LITTLE if rows < _LEAST_REREAD * owed.again else Verdict.RECOVERED
    elif rows < old + least_new - max(short, chance):
        verdict = Verdict.MOVED_TOO_LITTLE
    elif owed.missing < chance:
        verdict = Verdict.CANNOT_TELL
    else:
        is_sure = rows >= old + most_new - short and owed.missing >= _CHANCE * (most_new - least_new)
        verdict = Verdict.RECOVERED if is_sure else Verdict.WAITING
    return Proof(reload, verdict, loads, rows, round(old + most_new))


def _loads_taken(
    reload: MadeReload, rewind: Rewind, loads: Sequence[Execution], open_id: int
) -> int | Verdict:
    """Return how many loads it took a mark to get from its new value back to its old one, or why not."""
    moves, mark, ids = _moves_after(reload, rewind), rewind.mark, [load.id for load in loads]
    if not moves:
        return Verdict.DID_NOT_REACH_BACK
    began = moves[0].previous_value
    if began != rewind.new and not is_before(mark, began, rewind.new):
        is_on_record = bool(rewind.moves) or (moves[0].execution_id or 0) <= ids[0]
        return Verdict.DID_NOT_REACH_BACK if is_on_record else Verdict.CANNOT_TELL
    for move in moves:
        taken = bisect_right(ids, move.execution_id or 0)
        if not taken or ids[taken - 1] != move.execution_id:
            # A run that has not ended may yet load. One that failed took the mark past rows that it lost.
            return Verdict.WAITING if move.execution_id == open_id else Verdict.DID_NOT_REACH_BACK
        if not is_before(mark, move.value, rewind.old) or is_in_future(rewind.old, reload.at):
            return taken
    return Verdict.WAITING if len(ids) == bisect_right(ids, moves[-1].execution_id or 0) else taken


def _new_rows(member: Member, loads: Sequence[Execution], object_name: str) -> tuple[float, float]:
    """Return about how many rows these loads would have moved without a reload, at least and at most.

    The two differ for a load between due times, since a source can fill once a cycle or all the time.
    """
    batch, first, catalog = member.batch, loads[0], member.batch.starts.catalog
    # What a broken run took the mark past is missing, and not new.
    broken = filter(
        catalog.has_moved_mark, reversed(batch.starts.starts_since_load(first.package_id, first.id))
    )
    before = next(broken, None) or batch.starts.last_load(first.package_id, first.id) or first
    numbers = range(max(batch.places.number_of(before), 0), batch.places.number_of(loads[-1]) + 1)
    if not numbers:
        return 0, 0

    def come_since_due(run: Execution, cycle: Cycle) -> float:
        top = catalog.top_run(run)  # However far down its batch, a load can be on time.
        waited = (top.start or cycle.start) - max(cycle.expected, cycle.start)
        share = min(max(waited / max(cycle.end - cycle.start, timedelta(minutes=1)), 0), 1)
        return share and share * usual_rows(member, cycle.end, object_name)

    whole = sum(usual_rows(member, batch.cycles[number].start, object_name) for number in numbers[1:])
    early = come_since_due(loads[-1], batch.cycles[numbers[-1]]) - come_since_due(
        before, batch.cycles[numbers[0]]
    )
    return max(whole + min(early, 0), 0), max(whole + max(early, 0), 0)
