"""Whether the loads that followed a reload, or thin loads, brought the rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from math import sqrt
from operator import attrgetter

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.catching_up import (
    FEWEST_ROWS,
    LOST_SHARE,
    Verdict,
    Yardstick,
    bad_movers,
    came_late,
    caught_up,
    cycles_served,
    loads_soon_after,
)
from catalog_admin.domain.ledger.cells import CAUSES, Cell, LoadState
from catalog_admin.domain.ledger.ledger import Ledger
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.ledger.set_back import MadeReload, Reloading, RowsOwed
from catalog_admin.domain.volumes.series import Volume

LACKING = CAUSES | {LoadState.THIN}  # what a reload can make up for

_ID = attrgetter("id")
_LEAST_REREAD = 0.5  # of the rows that were loaded before. A row that changed twice is read only once.
_MOST_REREAD = 1.5
_COUNTED_BEFORE = 7  # loads
_UNKNOWN_LOSS = 1  # in place of the smallest loss, where the counts cannot say what is missing
_NOT_SHORT = (Verdict.RECOVERED, Verdict.CANNOT_TELL)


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

    def __init__(self, ledger: Ledger, reloads: Sequence[MadeReload]) -> None:
        """`reloads` has the oldest first."""
        self._ledger, self._late = ledger, dict[int, dict[int, Verdict]]()
        self._reloads = [each for each in reloads if each.was_made and ledger.members_of(each.aim.package_id)]
        self._by_hand = {each.after_id + 1: each for each in self._reloads if each.entry is None}

    @cached_property
    def by_package(self) -> Mapping[int, Sequence[Proof]]:
        """Oldest first. One that was made by hand counts only if it reaches a missing or thin load."""
        found = {id: list(own) for id, own in self._journalled.items()}
        for reload in self._by_hand.values():
            member = self._ledger.members_of(reload.aim.package_id)[-1]
            known = (proof.reload.after_id for proof in found.get(member.package.id, ()))
            if _loads_until(member, reload.after_id) in (_loads_until(member, id) for id in known):
                continue
            if aim := self._aim_of(member, reload):
                found.setdefault(member.package.id, []).append(_prove(member, replace(reload, aim=aim)))
        return {id: sorted(own, key=lambda proof: proof.reload.after_id) for id, own in found.items()}

    @cached_property
    def _journalled(self) -> Mapping[int, Sequence[Proof]]:
        """A reload that another replaced before any load is left out."""
        found: dict[tuple[int, int], Proof] = {}
        for reload in (each for each in self._reloads if each.entry is not None):
            member = self._ledger.members_of(reload.aim.package_id)[-1]
            found[member.package.id, _loads_until(member, reload.after_id)] = _prove(member, reload)
        return {id: [found[key] for key in keys] for id, keys in grouped(found, lambda key: key[0]).items()}

    def _aim_of(self, member: Member, reload: MadeReload) -> Reloading | None:
        """Return what a plan would have set out to reload, for marks that were set back by hand."""
        runs = [run for run in runs_from(member, reload.aim.since) if run.id <= reload.after_id]
        served = cycles_served(member, runs[0]) if runs else range(-1, 0)
        cycle = member.batch.cycles[served[0]] if served[0] >= 0 else None
        aim = replace(reload.aim, since=min(reload.aim.since, cycle.start)) if cycle else reload.aim
        lacking = (cell for cell in member.cells() if cell.state in LACKING)
        if not (runs and any(_covers(member, replace(reload, aim=aim), cell) for cell in lacking)):
            return None
        bad = bad_movers(member, (move for each in reload.rewinds for move in each.moves))
        return replace(aim, rows=self.rows_owed(member, runs, bad, reload.overshoot))

    def of_cell(self, cell: Cell) -> Proof | None:
        """Return the reload that recovered a cycle's load, or else the last that set out to."""
        if not self.by_package:
            return None
        member = self._ledger.member_of(cell)
        found = [
            proof
            for proof in self.by_package.get(member.package.id, ())
            if _covers(member, proof.reload, cell)
        ]
        return next((p for p in found if p.verdict == Verdict.RECOVERED), found[-1] if found else None)

    def has_recovered(self, cell: Cell) -> bool:
        return (proof := self.of_cell(cell)) is not None and proof.verdict == Verdict.RECOVERED

    def of_load(self, run: Execution) -> Proof | None:
        """Return the reload that a load served, if the journal has it and it read from the mark it set."""
        own = self._journalled.get(run.package_id, ())
        return next((p for p in own if run in p.loads and p.verdict != Verdict.DID_NOT_REACH_BACK), None)

    def lateness(self, thin: Execution) -> Verdict:
        """Return whether a thin load's rows were only late. The extra rows of a reload do not show that."""
        if thin.package_id not in self._late:
            found = self._late[thin.package_id] = {}
            for member in self._ledger.members_of(thin.package_id):
                cells = [cell for cell in member.cells() if cell.state == LoadState.THIN]
                for spell in grouped(enumerate(cells), lambda each: each[1].number - each[0]).values():
                    loads = [odd for _, c in spell if c.run and (odd := self._ledger.volumes.odd(c.run))]
                    if not any(map(self._is_reread, loads_soon_after(member, loads[-1].run))):
                        found |= dict.fromkeys((load.run.id for load in loads), came_late(member, loads))
        return self._late[thin.package_id].get(thin.id, Verdict.MOVED_TOO_LITTLE)

    def was_made_up(self, thin: Sequence[Volume]) -> bool:
        """Whether the rows of these thin loads were probably only late."""
        return all(self.lateness(load.run) != Verdict.MOVED_TOO_LITTLE for load in thin)

    def _is_reread(self, load: Execution) -> bool:
        return load.id in self._by_hand or self.of_load(load) is not None

    def rows_owed(
        self, member: Member, runs: Sequence[Execution], bad: Sequence[Execution], overshoot: float | None
    ) -> tuple[RowsOwed, ...]:
        """Return what it takes to read again all of a package's runs from one on.

        Thin loads passed over rows, and so did the `bad` runs. `overshoot` is the share of the load before
        that is read again too, or None if that is not known.
        """
        volumes = self._ledger.volumes
        first, end = bisect_left(member.loads, runs[0].id, key=_ID), _loads_until(member, runs[-1].id)
        earlier, loads = member.loads[max(first - _COUNTED_BEFORE, 0) : first], member.loads[first:end]
        if not any(load.id in volumes.readings.rows for load in (*earlier, *loads)):
            return ()
        plain = [load for load in loads if not self._is_reread(load)]
        thin = {load: odd for load in plain if (odd := volumes.odd(load)) and odd.is_thin}
        verdicts = self._verdicts_on(member, plain, thin)
        verdicts |= {run: Verdict.MOVED_TOO_LITTLE for run in bad if runs[0].id <= run.id <= runs[-1].id}
        short = {run for run, verdict in verdicts.items() if verdict == Verdict.MOVED_TOO_LITTLE}
        # Where the counts cannot say what is missing or how much is read again, they can prove nothing.
        is_vague = overshoot is None or Verdict.CANNOT_TELL in verdicts.values()

        def owed_of(name: str) -> RowsOwed:
            stick = Yardstick(member, runs[0], name)
            own = {run for run in short if run not in thin or thin[run].object_name == name}
            dues, least = _dues_and_least_loss(member, stick, own, thin)
            missing = max(sum(dues) - stick.moved(own.intersection(plain)), 0)
            again = stick.moved(plain) + (overshoot or 0) * stick.moved(earlier[-1:])
            # An earlier reload brought only the new rows for the first time.
            again += sum(_new_rows(member, [load], stick)[1] for load in set(loads) - set(plain))
            figures = again, missing, max(dues, default=0), _UNKNOWN_LOSS if is_vague else least
            return RowsOwed(name, *map(round, figures))

        return tuple(map(owed_of, dict.fromkeys(["", *(thin[r].object_name for r in thin if r in short)])))

    def _verdicts_on(
        self, member: Member, loads: Sequence[Execution], thin: Iterable[Execution]
    ) -> dict[Execution, Verdict]:
        """Return whether the rows came, of each load that followed a gap, fell on a holiday or was thin."""
        odd = self._ledger.volumes.odd
        found = {load: caught_up(member, load) for load in loads if len(cycles_served(member, load)) > 1}
        found |= {load: Verdict.CANNOT_TELL for load in loads if (volume := odd(load)) and volume.is_holiday}
        return found | {load: self.lateness(load) for load in thin}

    def accounts_for(self, run: Execution, rows: int, most_new: float) -> bool:
        """Whether a reload explains that a load moved so many rows."""
        proof = self.of_load(run)
        owed = proof.reload.aim.rows[:1] if proof else ()
        return any(rows <= _MOST_REREAD * (each.again + each.missing) + most_new for each in owed)


def runs_from(member: Member, time: datetime) -> list[Execution]:
    catalog, found = member.batch.starts.catalog, list[Execution]()
    for runs in (catalog.runs_of(package.id) for package in member.line):
        found += runs[bisect_left(runs, time, key=lambda run: likely_start(catalog, run) or time) :]
    return found


def _dues_and_least_loss(
    member: Member, stick: Yardstick, short: Collection[Execution], thin: Mapping[Execution, Volume]
) -> tuple[list[float], float]:
    """Return the rows due in each cycle that these runs served, and the least that one of them lacks."""
    own = {member.batch.places.number_of(run): load for run, load in thin.items() if run in short}
    numbers = {number for run in short for number in cycles_served(member, run)}
    dues = {n: stick.due_of(own[n]) if n in own else stick.usual(n) for n in numbers}
    lacks = [dues[number] - (load.rows or 0) for number, load in own.items()]
    least = min([*lacks, *(LOST_SHARE * rows for rows in dues.values() if rows)], default=0)
    return list(dues.values()), least


def _loads_until(member: Member, run_id: int) -> int:
    return bisect_right(member.loads, run_id, key=_ID)


def _covers(member: Member, reload: MadeReload, cell: Cell) -> bool:
    following = member.batch.cycles[cell.number + 1 : cell.number + 2]
    if following and following[0].begins <= reload.aim.since:
        return False
    return cell.run.id <= reload.after_id if cell.run else cell.cycle.begins <= reload.at


def _prove(member: Member, reload: MadeReload) -> Proof:
    if not (loads := member.loads[_loads_until(member, reload.after_id) :]):
        return Proof(reload, Verdict.WAITING)
    open_id = member.last.id if member.batch.starts.is_live(member.last) else 0
    ends = [reload.loads_taken(rewind, loads, open_id) for rewind in reload.rewinds]
    if Verdict.DID_NOT_REACH_BACK in ends:
        return Proof(reload, Verdict.DID_NOT_REACH_BACK, loads[:1])
    if Verdict.WAITING in ends:  # A mark that had jumped ahead never gets back there, so the rows may decide.
        has_missing = any(owed.missing for owed in reload.aim.rows)
        first = _by_rows(member, reload, loads[:1]) if has_missing else None
        return first if first and first.verdict in _NOT_SHORT else Proof(reload, Verdict.WAITING, loads)
    loads = loads[: max((end for end in ends if isinstance(end, int)), default=1)]
    if not reload.aim.rows:
        is_shown = ends and Verdict.CANNOT_TELL not in ends
        return Proof(reload, Verdict.RECOVERED if is_shown else Verdict.CANNOT_TELL, loads)
    return _by_rows(member, reload, loads)


def _by_rows(member: Member, reload: MadeReload, loads: Sequence[Execution]) -> Proof:
    """Return the worst verdict of the total and the thin objects. One that is open, the next load settles."""
    following = loads_soon_after(member, loads[-1])[:1]
    found = []
    for owed in (*reload.aim.rows, *_shares_of_objects(member, reload)):
        proof = _tally(member, reload, loads, owed)
        if proof.verdict == Verdict.WAITING and following:
            proof = _tally(member, reload, [*loads, *following], owed)
            verdict = Verdict.CANNOT_TELL if proof.verdict == Verdict.WAITING else proof.verdict
            proof = replace(proof, verdict=verdict, loads=loads)
        # An object that was not thin by itself needs no proof of its own, but it can disprove.
        if owed in reload.aim.rows or proof.verdict == Verdict.MOVED_TOO_LITTLE:
            found.append(proof)
    return min(found, key=lambda proof: list(Verdict).index(proof.verdict))


def _shares_of_objects(member: Member, reload: MadeReload) -> Iterator[RowsOwed]:
    """Yield each object's share of what the package owes, since a small one can be lost in the total."""
    volumes, total = member.batch.ledger.volumes, reload.aim.rows[0]
    first = next(iter(runs_from(member, reload.aim.since)), member.last)
    earlier = member.loads.before(first.id)[-_COUNTED_BEFORE:]
    plain = member.loads.after(first.id - 1).before(reload.after_id + 1)
    names = {name for load in earlier for name in volumes.readings.objects.of_run(load.id)}

    def share(loads: Sequence[Execution], name: str) -> float:
        return sum(volumes.rows_of(load, name) for load in loads) / (sum(map(volumes.rows_of, loads)) or 1)

    for name in sorted(names - {owed.object_name for owed in reload.aim.rows}) if len(names) > 1 else ():
        usual = (round(share(earlier, name) * rows) for rows in (total.missing, total.usual, total.least))
        if (owed := RowsOwed(name, round(share(plain, name) * total.again), *usual)).missing >= FEWEST_ROWS:
            yield owed


def _tally(member: Member, reload: MadeReload, loads: Sequence[Execution], owed: RowsOwed) -> Proof:
    stick = Yardstick(member, (runs_from(member, reload.aim.since) or loads)[0], owed.object_name)
    rows, (least_new, most_new) = stick.moved(loads), _new_rows(member, loads, stick)
    if len(cycles_served(member, loads[0])) == 1 and not least_new and reload.found_nothing_new(loads[-1]):
        most_new = 0
    old, most = owed.again + owed.missing, min(owed.missing, owed.usual)
    least = owed.least or most
    # Estimates of several cycles partly cancel each other's errors.
    estimates = (
        sqrt(owed.usual * max(owed.missing, owed.usual)),
        most_new / sqrt(len(cycles_served(member, loads[0]))),
    )
    verdicts = {
        stick.weigh(old + new - rows, (least, most or least), estimates) for new in (least_new, most_new)
    }
    if not least:  # Those days looked whole.
        verdicts = {Verdict.MOVED_TOO_LITTLE if rows < _LEAST_REREAD * owed.again else Verdict.RECOVERED}
    if least == _UNKNOWN_LOSS:
        verdicts = {Verdict.CANNOT_TELL if each == Verdict.RECOVERED else each for each in verdicts}
    is_open = len(verdicts) > 1 or (Verdict.CANNOT_TELL in verdicts and most_new - least_new > least / 2)
    return Proof(reload, Verdict.WAITING if is_open else verdicts.pop(), loads, rows, round(old + most_new))


def _new_rows(member: Member, loads: Sequence[Execution], stick: Yardstick) -> tuple[float, float]:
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
    whole = sum(map(stick.usual, numbers[1:]))
    early = stick.come_since_due(loads[-1]) - stick.come_since_due(before)
    return max(whole + min(early, 0), 0), max(whole + max(early, 0), 0)
