"""The ledger of a catalog. Whatever asks whether something loaded in a cycle asks here."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

import numpy as np

from catalog_admin.domain.catalog.flags import never_finished
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.purges import purged_periods
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.runs import NO_PARENT
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import Cell
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.ledger.member import Ends, Member
from catalog_admin.domain.ledger.retirement import Retirement
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.schedule.dues import DueFrom
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS
from catalog_admin.domain.schedule.schedules import Schedules
from catalog_admin.domain.schedule.timetable import Timetable
from catalog_admin.domain.volumes.loads import Volumes


class WhySilent(Enum):
    """Why a skip is silent, or may be."""

    UNFINISHED_FLAG = auto()
    NEVER_LOADED = auto()
    CYCLE_MISSED = auto()
    LOAD_TOO_OLD = auto()
    MAY_BE_NEXT_CYCLE = auto()


class Ledger:
    """Each answer is worked out once, when first asked for."""

    def __init__(
        self,
        starts: Starts,
        schedules: Schedules,
        volumes: Volumes,
        expected: Sequence[Expectation] = (),
        dated_load_ids: Collection[int] = (),
    ) -> None:
        self.starts, self.schedules, self.expected = starts, schedules, expected
        self.dated_load_ids = dated_load_ids  # of the dated loads
        self._catalog, self.volumes = starts.catalog, volumes
        self.patience = timedelta(minutes=min(schedules.statements.late_minutes, 10**7))
        self.retirement = Retirement(self)

    @cached_property
    def purged(self) -> Sequence[tuple[datetime, datetime]]:
        return purged_periods(self._catalog)

    @cached_property
    def batches(self) -> Mapping[int, BatchLedger]:
        """The top-level packages that have cycles of their own, by ID and in order of name."""
        packages = (self._catalog.packages[id] for id in self.schedules.package_ids if self._has_cycles(id))
        return {p.id: BatchLedger(self, p) for p in sorted(packages, key=lambda p: (p.name.casefold(), p.id))}

    def batch_of(self, package_id: int) -> BatchLedger | None:
        """Return the batch that a package last ran in, apart from runs on its own. It can be itself."""
        host = self._hosts.get(package_id)
        return self.batches.get(self.schedules.latest_of(package_id) if host is None else host)

    def new_home_of(self, batch_id: int) -> BatchLedger | None:
        """Return the batch that the packages of this one have moved to, if they have."""
        members = self.batches[batch_id].members if batch_id in self.batches else ()
        return next((self.batch_of(m.package.id) for m in members if self.retirement.moved_at(m)), None)

    def members_of(self, package_id: int) -> Sequence[Member]:
        """Return a package's place in each batch that it has run in, the one that ran it last at the end."""
        return self._members.get(package_id, ())

    def is_due(self, package_id: int) -> bool:
        """Whether the latest cycle of some batch owed a load of a package."""
        return any(member.is_due for member in self.members_of(package_id) if member.package.id == package_id)

    def ends_in(self, batch_id: int) -> Mapping[int, Ends]:
        """Return where the runs in a batch begin and end, of each package that has run in it."""
        return self._ends.get(batch_id, {})

    def place_of(self, run: Execution) -> tuple[BatchLedger, int] | None:
        """Return the batch and the number of the cycle that a run counts for."""
        top = self._catalog.top_run(run)
        batch = self.batches.get(self.schedules.latest_of(top.package_id)) or self.batch_of(top.package_id)
        number = batch.places.number_of(top) if batch else -1
        return (batch, number) if batch and number >= 0 else None

    def cycle_of(self, run: Execution) -> Cycle | None:
        return place[0].cycles[place[1]] if (place := self.place_of(run)) else None

    def member_of(self, cell: Cell) -> Member:
        return next(each for each in self.members_of(cell.package.id) if each.batch.package == cell.batch)

    def cells_of(self, run: Execution) -> list[Cell]:
        """Return how a run's package, or for a batch all its packages, turned out in the run's cycle."""
        if (place := self.place_of(run)) is None:
            return []
        batch, number = place
        if run.package_id in self._catalog.batch_ids:
            ids = {*batch.ids_like(run.package_id)}
            members = [m for m in batch.members if run.parent_id is None or ids.intersection(m.parent_ids)]
        else:
            members = [member for member in self.members_of(run.package_id) if member.batch is batch]
        return [cell for member in members if (cell := member.cell(number))]

    def loss_by_skipping(
        self, flag: Execution, at: datetime | None, loaded: datetime | None, cycle: Cycle | None
    ) -> WhySilent | None:
        """Return why a skip at a time in a cycle is silent, or None if it is a restart doing its job.

        `loaded` is the end of the last real load. Where nothing was due, the restart window decides.
        """
        if never_finished(flag):
            return WhySilent.UNFINISHED_FLAG
        if loaded is None:
            return WhySilent.NEVER_LOADED
        if cycle and loaded >= cycle.begins:
            return None
        if cycle and cycle.origin != DueFrom.NOTHING:
            return WhySilent.CYCLE_MISSED
        is_old = (hours_between(loaded, at) or 0) > self.schedules.restart_window_hours
        return WhySilent.LOAD_TOO_OLD if is_old else None

    def would_lose(self, flag: Execution, run: Execution, loaded: datetime | None) -> bool:
        """Whether a recorded start would have lost a load by skipping, after a load that ended then."""
        at = likely_start(self._catalog, run)
        return self.loss_by_skipping(flag, at, loaded, self.cycle_of(run)) is not None

    @cached_property
    def part_time(self) -> Mapping[int, Timetable]:
        """The timetable of each package that is in only some cycles of its batch."""
        habits = ((id, members[-1].habit_at(self._catalog.now)) for id, members in self._members.items())
        return {id: habit.own_days for id, habit in habits if habit.own_days}

    def has_vanished(self, package_id: int) -> bool:
        """Whether the batch that last ran a package owes it, and has since run to its end without it."""
        return any(m.habit_at(self._catalog.now).has_vanished for m in self.members_of(package_id)[-1:])

    def stand_in_for(self, member: Member) -> Package | None:
        """Return what appeared under another name just as a package vanished, and so may be its successor."""
        batch, found = member.batch, self.schedules.successions.get(member.batch.package.id)
        if found:
            return self._catalog.packages[found.new_id]
        if not member.habit_at(self._catalog.now).has_vanished:
            return None
        last = batch.places.number_of(member.last)
        through = np.flatnonzero(batch.are_run_through(member.parent_ids[0])).tolist()
        lacking = next((number for number in through if number >= last), last)
        lacking += lacking == last and member.last.succeeded
        new = (m for m in batch.members if m.ends.first > member.ends.last and m.span.start <= lacking)
        return next((each.package for each in new), None)

    def _has_cycles(self, package_id: int) -> bool:
        """Whether a package's runs at top level are more than those by hand of another batch's package."""
        catalog, own = self._catalog, self._catalog.top_runs[package_id]
        if self.schedules.latest_of(package_id) != package_id:
            return False
        runs = catalog.runs_of(package_id)
        if not (inside := runs.where(catalog.have_parents(runs))):
            return True
        if package_id in self.schedules.statements.batches and self.schedules.of(package_id).is_stated:
            return True
        since = {run.start.date() for run in own if run.id > inside[-1].id and run.start}
        return len(since) >= FEWEST_LOADS or (
            len(own) >= FEWEST_LOADS and self.schedules.of(package_id).has_due_times
        )

    @cached_property
    def _ends(self) -> Mapping[int, Mapping[int, Ends]]:
        """By batch that has cycles, and by package."""
        table, found = self._catalog.executions, defaultdict[int, dict[int, Ends]](dict)
        for runs, _ in table.package_groups:
            # A run whose parent is not held has no batch.
            placed = runs.where(self._catalog.have_parents(runs) | (runs.parent_ids == NO_PARENT))
            ids, top_ids, places = placed.package_ids, table.tops_of(placed).package_ids, placed.places
            changes = np.flatnonzero((ids[1:] != ids[:-1]) | (top_ids[1:] != top_ids[:-1])) + 1
            for at, until in pairwise([0, *changes.tolist(), len(placed)] if placed else ()):
                if (host := self.schedules.latest_of(top_ids.item(at))) in self.batches:
                    own, id = found[host], ids.item(at)
                    own[id] = Ends(own[id].first if id in own else places.item(at), places.item(until - 1))
        return found

    @cached_property
    def _hosts(self) -> Mapping[int, int]:
        """By package, the batch that ran it last."""
        lasts = ((ends.last, id, host) for host, own in self._ends.items() for id, ends in own.items())
        return {id: host for _, id, host in sorted(lasts)}

    @cached_property
    def _members(self) -> Mapping[int, Sequence[Member]]:
        found = defaultdict(list)
        every = (member for batch in self.batches.values() for member in batch.members)
        for member in sorted(every, key=lambda member: member.ends.last):
            for package in member.line:
                found[package.id].append(member)
        return dict(found)
