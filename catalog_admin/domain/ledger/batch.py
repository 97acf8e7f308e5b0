"""One batch's ledger: its cycles, the packages that each owed, and how each turned out."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property, partial
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import CAUSES, DOUBTFUL, HAS_RUN, Cell, CycleOutcome, LoadState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.ledger.owed import Habit
from catalog_admin.domain.ledger.places import Dues, Places, Record
from catalog_admin.domain.runs.flagged import was_refused
from catalog_admin.domain.schedule.cycles import Cycle, broke_off
from catalog_admin.domain.schedule.dues import Attempt, DueFrom
from catalog_admin.domain.schedule.pattern import to_minutes
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.timetable import Timetable

if TYPE_CHECKING:
    from catalog_admin.domain.ledger.ledger import Ledger

_HOUR = timedelta(hours=1)
_SAME_MOMENT = timedelta(seconds=10)
_HOLDS_UP_A_FOLLOWER = CAUSES - DOUBTFUL - {LoadState.DROPPED}


@cache
def _all_loaded(loads: int) -> Counter[LoadState]:
    """Return the tally of so many plain loads, which all such cycles share."""
    return +Counter({LoadState.LOADED: loads})


class BatchLedger:
    """A top-level package, with those that it replaced. A cycle's number is its place in `cycles`."""

    def __init__(self, ledger: "Ledger", package: Package) -> None:
        self.ledger, self.package, self.starts = ledger, package, ledger.starts
        self._catalog = ledger.starts.catalog
        self.timetable = ledger.schedules.of(package.id)
        self.cycles = self.timetable.past
        self.places = Places(self._catalog, self.cycles)
        self.record = Record(self._catalog, self.cycles, ledger.purged)
        self.recorded = self.record.numbers
        self._runs: dict[int, Mapping[int, Sequence[Execution]]] = {}
        self._through: dict[int, Column] = {}
        self._habits: dict[Hashable, Sequence[Habit]] = {}
        self._tallies: list[Counter[LoadState] | None] = [None] * len(self.cycles)
        self._loaded_at: list[datetime | None] = [None] * len(self.cycles)

    @cached_property
    def members(self) -> Sequence[Member]:
        """Its packages by name. Batches inside it load nothing themselves."""
        found = (Member(self, line) for line in self._lines if line[-1].id not in self._catalog.batch_ids)
        return sorted(found, key=lambda member: (member.package.name.casefold(), member.package.id))

    def ids_like(self, package_id: int) -> Collection[int]:
        """Return a package's ID with those of the same name that it replaced, or that replaced it."""
        return self._ids_like.get(package_id, (package_id,))

    @cached_property
    def leader(self) -> "BatchLedger | None":
        """The batch that it follows in a chain."""
        id = self.ledger.schedules.leader_of(self.package.id)
        return None if id is None else self.ledger.batches.get(id)

    @cached_property
    def is_regular(self) -> bool:
        """Whether it has loaded regularly, or is stated to. If not, nothing waits for its data."""
        if self.timetable.has_due_times or self.timetable.likely_start:
            return True
        return len({cycle.start.date() for cycle in self.cycles if cycle.attempts}) >= FEWEST_LOADS

    def numbers_between(self, first: datetime, last: datetime) -> Sequence[int]:
        """Return the recorded cycles that were due from one time to another."""
        key = attrgetter("start")
        numbers = range(bisect_left(self.cycles, first, key=key), bisect_right(self.cycles, last, key=key))
        return array("i", filter(self.recorded.__contains__, numbers))

    def number_of(self, cycle: Cycle) -> int:
        return bisect_left(self.cycles, cycle.start, key=attrgetter("start"))

    def cells(self, number: int) -> list[Cell]:
        """Return a cycle's cells that are no plain load."""
        return [cell for member in self._exceptional.get(number, ()) if (cell := member.odd_cell(number))]

    def losses(self, number: int) -> list[Cell]:
        """Return a cycle's missing loads, without those that the user has said are expected."""
        found = ((member, member.odd_cell(number)) for member in self._exceptional.get(number, ()))
        return [cell for member, cell in found if cell and member.is_loss(cell)]

    def tally(self, number: int) -> Counter[LoadState]:
        """Return how many of the loads that a cycle owed are in each state."""
        if number not in self.recorded:
            return _all_loaded(0)
        if (states := self._tallies[number]) is None:
            odd = self._exceptional.get(number, ())
            members = sum(count for span, count in self._spans.items() if number in span)
            states = _all_loaded(members - len(odd))
            if odd:
                states = Counter(filter(None, [member.state(number) for member in odd])) + states
            self._tallies[number] = states
        return states

    def outcome(self, number: int) -> CycleOutcome | None:
        """Return how a cycle turned out, or None if it is not recorded or nothing was owed or tried."""
        states, attempts = self.tally(number), self.cycles[number].attempts
        if number not in self.recorded or not (states or attempts):
            return None
        is_live = any(map(self.starts.is_live, attempts))
        if LoadState.PENDING in states or (is_live and (not states or CAUSES & states.keys())):
            return CycleOutcome.OPEN
        if states.keys() == {LoadState.NOT_STARTED}:
            return CycleOutcome.MISSED
        if CAUSES & states.keys() or LoadState.THIN in states or (not states and broke_off(attempts[-1])):
            return CycleOutcome.INCOMPLETE
        deadline = self.deadline(number)
        is_late = deadline is not None and (self.loaded_at(number) or deadline) > deadline
        return CycleOutcome.LATE if is_late else CycleOutcome.COMPLETE

    def is_only_thin(self, number: int) -> bool:
        """Whether every package owed has loaded, so that the cycle has finished, but one moved too little."""
        states = self.tally(number).keys()
        return LoadState.THIN in states and states <= HAS_RUN

    def completed_at(self, number: int) -> datetime | None:
        """Return when a cycle became complete, if it did."""
        outcome = self.outcome(number)
        return self.loaded_at(number) if outcome and outcome.is_whole else None

    def loaded_at(self, number: int) -> datetime | None:
        """Return when the last of the packages that loaded in a cycle had done so, with its batch run."""
        if self._loaded_at[number] is None:
            runs = self.cycles[number].attempts
            if len(runs) != 1 or broke_off(runs[0]) or number in self._exceptional:
                firsts = self._first_loads(number)
                tops = (
                    top for top in set(map(self._catalog.top_run, firsts)) if top.succeeded and top in runs
                )
                runs = [*firsts, *tops] or runs
            self._loaded_at[number] = max(filter(None, map(self.starts.time_of, runs)), default=None)
        return self._loaded_at[number]

    def deadline(self, number: int) -> datetime | None:
        """Return by when a cycle must be complete, if the user has stated that."""
        return self.timetable.stated.deadline_after(self.cycles[number].start)

    def is_awaited(self, number: int) -> bool:
        """Whether a cycle that has no attempt may still get one in time."""
        cycle, now = self.cycles[number], self._catalog.now
        if now >= cycle.end:
            return False
        if cycle.origin == DueFrom.LEADER and (found := self.leaders_cycle(number)):
            leader, at = found
            if not leader.cycles[at].attempts:
                return leader.is_awaited(at)
            if (last := leader.cycles[at].attempts[-1]).end is None:
                return self.starts.is_live(last)
            if last.status == Status.ABORTED and not was_refused(self._catalog, last):
                return False  # It was closed by hand, so its job is gone.
        return now <= max(cycle.late_at, max(cycle.expected, cycle.start) + self.ledger.patience)

    def is_past_due(self, number: int) -> bool:
        """Whether a cycle is past its deadline, or an hour past the time at which it is usually complete."""
        cycle, now = self.cycles[number], self._catalog.now
        began = cycle.started or max(cycle.expected, cycle.start)
        usual = timedelta(seconds=self.starts.durations.usual_seconds(self.package.id, began) or 0)
        return self.is_regular and (now - began > usual + _HOUR or now > (self.deadline(number) or now))

    def is_own(self, run: Execution) -> bool:
        """Whether a run is part of one of its attempts, or was started on its own."""
        if self.places.own_number(run) is not None:
            return True
        return (
            self.ledger.schedules.latest_of(self._catalog.top_run(run).package_id) not in self.ledger.batches
        )

    def is_stale(self, number: int, load: Execution) -> bool:
        """Whether a load began before those of the batch that it follows were complete."""
        if number not in self._input_ready:
            return False
        began, found = likely_start(self._catalog, load) or datetime.min, self.leaders_cycle(number)
        before = found[0].cycles[found[1]].attempts if found else ()
        if any(run.id < load.id and run.start and began < run.start - _SAME_MOMENT for run in before):
            began += _HOUR  # It was logged after a run that seems later, so the clock went back.
        return began < self._input_ready[number] - _SAME_MOMENT

    def lacks_input(self, number: int) -> bool:
        """Whether the batch that it follows has yet to complete its loads of this cycle."""
        if (found := self.leaders_cycle(number)) is None:
            return False
        leader, at = found
        return leader.outcome(at) == CycleOutcome.OPEN or leader.ready_at(at) == datetime.max

    def ready_at(self, number: int) -> datetime | None:
        """Return from when on a batch that follows this one read whole input, which may be never."""
        if any(cell.state in _HOLDS_UP_A_FOLLOWER for cell in self.losses(number)):
            return datetime.max
        return max(filter(None, map(self.starts.time_of, self._first_loads(number))), default=None)

    def _first_loads(self, number: int) -> list[Execution]:
        """Return each package's first load that counts for a cycle."""
        owed = (member for member in self.members if number in member.span and number in self.recorded)
        return [load for member in owed for load in member.fresh_loads_in(number)[:1]]

    @cached_property
    def unusual_numbers(self) -> Collection[int]:
        """The cycles in which one load of a package may not be enough."""
        return {*self._input_ready, *(n for n, cycle in enumerate(self.cycles) if not cycle.attempts)}

    def runs_in(self, number: int, batch_id: int) -> Sequence[Execution]:
        """Return the runs, in one cycle, of this batch or of a batch inside it."""
        if self.ledger.schedules.latest_of(batch_id) == self.package.id:
            return self.cycles[number].attempts
        if batch_id not in self._runs:
            runs = (run for id in self.ids_like(batch_id) for run in self._catalog.runs_of(id))
            self._runs[batch_id] = grouped(filter(self.is_own, runs), self.places.number_of)
        return self._runs[batch_id].get(number, ())

    def are_run_through(self, batch_id: int) -> Column:
        """Return in which cycles this batch, or one inside it, ran right to its end or was left out."""
        if batch_id not in self._through:
            catalog, last = self._catalog, self._catalog.latest(batch_id)
            parent = last and catalog.parent(last)
            self._through[batch_id] = np.zeros(len(self.cycles), bool)  # Damaged links cannot loop.
            found = self._through[batch_id].copy()
            is_inside = self.ledger.schedules.latest_of(batch_id) != self.package.id
            above = self.are_run_through(parent.package_id) if parent and is_inside else found
            for number in self.recorded:
                runs = [r for r in self.runs_in(number, batch_id) if self.places.own_number(r) is not None]
                found[number] = any(map(self._has_run_through, runs)) if runs else above[number]
            self._through[batch_id] = found
        return self._through[batch_id]

    def habits_of(
        self, is_present: Column, is_through: Column, relearned: tuple[datetime, ...]
    ) -> Sequence[Habit]:
        """Return the habit of the packages that some cycles started, and another from each `relearned`.

        `is_through` has the cycles that ran right through. Most of a batch's packages have one answer.
        """
        is_left_out = is_through & ~is_present & np.logical_or.accumulate(is_present)
        key = np.packbits([is_present, is_left_out]).tobytes(), relearned
        if key not in self._habits:
            period, dues = self.ledger.retirement.period, Dues(self.cycles, is_present)
            left_out = [self.cycles[number].start for number in np.flatnonzero(is_left_out).tolist()]
            habits = [Habit(dues, left_out, period, self._timetable_of)]
            for at in relearned:
                since = next((due for due in left_out if at - due <= period), at)
                later = dues[bisect_left(dues, since) :]
                absent = [due for due in left_out if later and due > later[0]]
                habits.append(Habit(later, absent, period, partial(self._timetable_of, accepted=at)))
            self._habits[key] = habits
        return self._habits[key]

    def _timetable_of(self, dues: Sequence[datetime], accepted: datetime | None = None) -> Timetable:
        cycles = (self.timetable.cycles(due, due)[0] for due in dues)
        return Timetable(
            [Attempt(to_minutes(cycle.start), cycle.attempts[0], False) for cycle in cycles],
            self._catalog.now,
            self.ledger.schedules.restart_window_hours,
            StatedBatch(days_off=self.timetable.stated.days_off),
            is_utc=self._catalog.settings.is_on(USE_UTC),
            accepted=[accepted] if accepted else [],
            retired_days=self.ledger.schedules.statements.retired_days,
        )

    def _has_run_through(self, run: Execution) -> bool:
        return run.id in self._catalog.by_id and self.starts.is_real_load(run)

    def leaders_cycle(self, number: int) -> "tuple[BatchLedger, int] | None":
        """Return the batch that it follows, with the number that this cycle has there."""
        cycle, leader = self.cycles[number], self.leader
        if leader is None or not (cycle.origin == DueFrom.LEADER or self.timetable.is_stated):
            return None
        at = leader.places.number_at(cycle.start if cycle.origin == DueFrom.LEADER else cycle.started)
        return (leader, at) if at in leader.recorded else None

    @cached_property
    def _input_ready(self) -> Mapping[int, datetime]:
        """For the cycles in which it may have run too soon, when the batch that it follows was ready."""
        found = {}
        for number in self.recorded if self.leader else ():
            if (started := self.cycles[number].started) and (leaders := self.leaders_cycle(number)):
                leader, at = leaders
                ended = max((run.end or datetime.max for run in leader.cycles[at].attempts), default=started)
                is_odd = at in leader._exceptional or started < ended - _SAME_MOMENT
                if is_odd and (ready := leader.ready_at(at)):
                    found[number] = ready
        return found

    @cached_property
    def _exceptional(self) -> Mapping[int, Sequence[Member]]:
        found = defaultdict(list)
        for member in self.members:
            for number in member.exceptions:
                found[number].append(member)
        return dict(found)

    @cached_property
    def _spans(self) -> Counter[range]:
        return Counter(member.span for member in self.members)

    @cached_property
    def _lines(self) -> Sequence[Sequence[Package]]:
        """Its packages, each after any of the same name that last ran here before it first did."""
        ends = self.ledger.ends_in(self.package.id)
        lines, by_name = list[list[Package]](), dict[str, list[Package]]()
        for id in sorted(ends, key=lambda id: ends[id].first):
            package = self._catalog.packages[id]
            line = by_name.get(name := package.bare_name)
            if line is None or self._catalog.runs_of(line[-1].id)[-1].id > self._catalog.runs_of(id)[0].id:
                lines.append(line := [])
                by_name[name] = line
            line.append(package)
        return lines

    @cached_property
    def _ids_like(self) -> Mapping[int, Collection[int]]:
        lines = ([package.id for package in line] for line in self._lines if len(line) > 1)
        return {id: ids for ids in lines for id in ids}
