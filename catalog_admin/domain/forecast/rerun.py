"""What each package will do if its batch is started at a given time."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from math import inf

from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package
from catalog_admin.domain.history.history import History
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import CAUSES, HAS_RUN, Cell, LoadState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.schedule.cycles import Cycle, broke_off
from catalog_admin.domain.start import LOADING, StartAction, decide, expires_at

_MARGIN = 2  # A flag that expires within this many times the expected length may go either way.
_UNKNOWN_LENGTH = 3600.0  # seconds


class RerunAction(StrEnum):
    """The most harmful first. The values are the `will` of `rerun-plan`."""

    REPEAT = "repeat"
    ABORT = "abort"
    RETRY = "retry"
    LOAD = "load"
    SKIP = "skip"
    DISABLED = "disabled"


WORKING = (RerunAction.REPEAT, RerunAction.RETRY, RerunAction.LOAD)
_NOT_LOADING = {
    StartAction.SKIP: RerunAction.SKIP,
    StartAction.ABORT: RerunAction.ABORT,
    StartAction.FAIL: RerunAction.ABORT,
    StartAction.DISABLED: RerunAction.DISABLED,
}


@dataclass(frozen=True)
class RerunTimes:
    seconds: float | None
    starts: Mapping[int, float]  # by package, in seconds after the start of the batch


# Given the packages that will do their work.
Estimator = Callable[[Collection[int]], RerunTimes]


@dataclass(frozen=True)
class PlannedStart:
    package: Package
    will: RerunAction
    decided_by: Package  # itself, or a batch above it that will not start it
    reached: bool  # in the batch's latest run
    is_done: bool  # it has loaded for this cycle already
    is_owed: bool  # its cycle still lacks its load
    close_call: bool  # its flag expires about when it is due to start

    @property
    def stays_missing(self) -> bool:
        return self.is_owed and self.will not in WORKING


@dataclass(frozen=True)
class RerunPlan:
    batch: Package
    at: datetime
    latest: Execution
    starts: Sequence[PlannedStart]  # of the packages that are no batch, in their usual order
    expected_seconds: float | None
    cycle: Cycle | None = None  # that the start would serve, if it has begun
    cells: Sequence[Cell] = ()  # the loads that this cycle lacks
    beyond_reach: Sequence[Package] = ()  # They lack a load, but the start will not reach them.

    def that(self, *wills: RerunAction) -> list[Package]:
        return [start.package for start in self.starts if start.will in wills]

    @property
    def missing(self) -> list[PlannedStart]:
        """The starts that a flag or an unfinished run keeps from their missing load."""
        return [start for start in self.starts if start.stays_missing and start.will != RerunAction.DISABLED]

    @property
    def switched_off(self) -> list[PlannedStart]:
        """The starts that lack their load, and are disabled or in a disabled batch."""
        return [start for start in self.starts if start.stays_missing and start.will == RerunAction.DISABLED]

    def lacking(self, state: LoadState) -> list[Package]:
        return [cell.package for cell in self.cells if cell.state == state]

    @property
    def owed(self) -> list[Package]:
        """The enabled packages that a start owes a load, or else those that the batch no longer starts."""
        found = [
            start.package for start in self.starts if start.is_owed and start.will != RerunAction.DISABLED
        ]
        return found or list(self.beyond_reach)


def plan_rerun(
    history: History, batch: Package, at: datetime, estimate: Estimator, cleared: Collection[int] = ()
) -> RerunPlan:
    """Return the plan for a batch that has run before, supposing that the flags of `cleared` are gone."""
    planner = _Planner(history, batch, at, cleared)
    # A flag can expire while the rerun is on its way, so decide again at each package's own start.
    times = RerunTimes(None, {})
    for _ in range(2):
        times = estimate({start.package.id for start in planner.starts(times) if start.will in WORKING})
    cells = [] if planner.number is None else planner.ledger.losses(planner.number)
    return RerunPlan(
        batch,
        at,
        planner.latest,
        planner.starts(times),
        times.seconds,
        planner.cycle,
        cells,
        planner.beyond_reach,
    )


def would_load_again(history: History, batch: Package, cleared: Collection[int] = ()) -> list[Package]:
    """Return the packages that have loaded in the present cycle, and that a start now would load again."""
    if batch.id not in history.ledger.batches:
        return []

    def ignores_its_flag(start: PlannedStart) -> bool:
        flag = history.catalog.latest(start.decided_by.id)
        return start.will == RerunAction.SKIP and flag is not None and history.ignores_flags(flag)

    starts = _Planner(history, batch, history.catalog.now, cleared).starts(RerunTimes(None, {}))
    return [s.package for s in starts if s.will == RerunAction.REPEAT or (s.is_done and ignores_its_flag(s))]


def skip_would_lose(history: History, flag: Execution, at: datetime) -> bool:
    """Return whether a flagged package would lose a load by skipping, if its batch were started then."""
    batch = history.ledger.batches.get(history.catalog.top_run(flag).package_id)
    loaded = history.time_of(history.last_work(flag.package_id))
    cycle = served_by_hand(batch, at) if batch else None
    return history.ledger.loss_by_skipping(flag, at, loaded, cycle) is not None


class _Planner:
    def __init__(self, history: History, batch: Package, at: datetime, cleared: Collection[int]) -> None:
        self.catalog, self.at, self.cleared = history.catalog, at, cleared
        self.ledger = history.ledger.batches[batch.id]
        self.latest = self.catalog.runs_of(batch.id)[-1]
        coming = self.ledger.timetable.next_start
        self.is_scheduled = coming is not None and self.catalog.now < coming <= at
        served = self.ledger.timetable.next_cycle if self.is_scheduled else served_by_hand(self.ledger, at)
        self.due = served.start if served and served.end > at else at
        self.cycle = (
            served if served and self.ledger.cycles and served.start <= self.ledger.cycles[-1].start else None
        )
        self.number = self.ledger.number_of(self.cycle) if self.cycle else None
        self.reached = {row.package_id for row in (self.latest, *self.catalog.descendants(self.latest))}
        self.members = {m.package.id: m for m in self.ledger.members if self._will_reach(m)}
        self.parents: dict[int, int | None] = {batch.id: None}  # with parents first
        for member in sorted(self.members.values(), key=lambda member: member.last.id):
            path = [batch.id, *member.parent_ids[-2::-1], member.package.id]
            for parent_id, id in pairwise(path):
                self.parents.setdefault(id, parent_id)

    def starts(self, times: RerunTimes) -> list[PlannedStart]:
        seconds = _UNKNOWN_LENGTH if times.seconds is None else times.seconds
        found: dict[int, PlannedStart] = {}
        for id, parent_id in self.parents.items():
            package, above = self.catalog.packages[id], None if parent_id is None else found[parent_id]
            start = self._decide(package, times.starts.get(id, 0))
            (is_done, is_owed), decided_by = self._standing(id), package
            if above and above.will not in WORKING and package.enabled:
                will, decided_by = above.will, above.decided_by
            elif start not in LOADING:
                will = _NOT_LOADING[start]
            elif is_done and not self.is_scheduled:
                will = RerunAction.REPEAT
            else:
                will = RerunAction.RETRY if start == StartAction.RETRY else RerunAction.LOAD
            is_owed &= will != RerunAction.DISABLED or self.number is not None
            close_call = self._expires_within(id, _MARGIN * seconds) or bool(above and above.close_call)
            found[id] = PlannedStart(
                package, will, decided_by, id in self.reached, is_done, is_owed, close_call
            )
        own = (start for id, start in found.items() if id in self.members)
        return sorted(own, key=lambda start: (times.starts.get(start.package.id, inf), not start.reached))

    def _will_reach(self, member: Member) -> bool:
        """Whether the batch still starts a package, and does so in this cycle."""
        habit = member.habit_at(self.due)
        if self.number is not None and self.ledger.places.own_number(member.last) == self.number:
            return True
        if habit.has_vanished or self.ledger.ledger.retirement.moved_at(member):
            return False
        return habit.owes(self.due)

    def _standing(self, package_id: int) -> tuple[bool, bool]:
        """Return whether a package has loaded for the cycle, and whether the cycle lacks its load."""
        member = self.members.get(package_id)
        if member is None or self.number is None:
            return False, self.is_scheduled
        cell = member.cell(self.number)
        if cell is None:
            return bool(member.loads_in(self.number)), False
        is_done = cell.state in HAS_RUN or (cell.state in CAUSES and member.next_load(cell) is not None)
        return is_done, not is_done and (cell.state == LoadState.PENDING or member.is_loss(cell))

    @property
    def beyond_reach(self) -> list[Package]:
        """The enabled packages that still lack their last load, and that the start will not reach."""
        others = (m for m in self.ledger.members if m.package.id not in self.members and m.package.enabled)
        owing = (m for m in others if m.is_regular and any(m.lacks(cell.number) for cell in m.last_cells(1)))
        return [m.package for m in owing if not self.ledger.ledger.retirement.is_retired(m.package.id)]

    @cached_property
    def _redeployed_ids(self) -> Collection[int]:
        """The batches that this one replaced, if their packages got new IDs."""
        has_new_ids = any(len(member.line) > 1 for member in self.ledger.members)
        return self.ledger.ledger.schedules.line_of(self.latest.package_id)[:-1] if has_new_ids else ()

    def _decide(self, package: Package, after_seconds: float) -> StartAction:
        runs, settings = self.catalog.deciding_runs_of(package.id), self.catalog.settings
        if self.catalog.top_run(runs[-1]).package_id in self._redeployed_ids:
            return StartAction.RUN  # Since the redeploy, it has a new ID that has yet to run.
        time = self.at + min(timedelta(seconds=after_seconds), datetime.max - self.at)
        if package.id in self.cleared or (runs[-1].carries_flag and self._is_overtaken(package.id, time)):
            runs = [*runs[:-1], replace(runs[-1], next_load=NextLoad.PROCESS)]
        return decide(package, runs, time, settings.expiry_hours, settings.retry_limit)

    def _is_overtaken(self, package_id: int, reached: datetime) -> bool:
        """Whether another batch with this package starts before a rerun reaches it, and uses up its flag."""
        others = (m for m in self.ledger.ledger.members_of(package_id) if m.batch is not self.ledger)
        starts = (m.batch.timetable.likely_start for m in others if m.is_in_last_run)
        return not self.is_scheduled and any(start and self.at <= start < reached for start in starts)

    def _expires_within(self, package_id: int, seconds: float) -> bool:
        flag = self.catalog.latest(package_id)
        if flag is None or not flag.carries_flag or package_id in self.cleared:
            return False
        end = expires_at(flag, self.catalog.settings.expiry_hours)
        return end is not None and 0 <= (end - self.at).total_seconds() <= seconds


def served_by_hand(batch: BatchLedger, at: datetime) -> Cycle | None:
    """Return the cycle that a start by hand serves. A guess about when it ends never breaks a chain."""
    cycle, last = batch.timetable.cycle_at(at), batch.timetable.last_tried
    is_missed = cycle is not None and not cycle.attempts and not batch.is_awaited(batch.number_of(cycle))
    if not (batch.timetable.has_due_times or is_missed) and last and broke_off(last.attempts[-1]):
        return last
    if cycle is None and any(member.lacks(len(batch.cycles) - 1) for member in batch.members):
        return batch.cycles[-1]
    return cycle
