"""What no longer owes loads: packages that were retired, replaced or moved, or have long stopped."""

from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.schedule.dues import RETIRING_CYCLES

if TYPE_CHECKING:
    from catalog_admin.domain.ledger.batch import BatchLedger
    from catalog_admin.domain.ledger.ledger import Ledger

_SPARSER = 1.5  # times the gaps of the batch that a package left
_LONGEST_DAYS = 36_500


class Retirement:
    def __init__(self, ledger: "Ledger") -> None:
        self._ledger, self._catalog, self._schedules = ledger, ledger.starts.catalog, ledger.schedules
        self.period = timedelta(days=min(ledger.schedules.statements.retired_days, _LONGEST_DAYS))
        self._retired: dict[int, bool] = {}

    @cached_property
    def last_activity(self) -> datetime:
        catalog = self._catalog
        times = (catalog.absurd.last_time_of(run) for id in catalog.packages if (run := catalog.latest(id)))
        return min(max(filter(None, times), default=catalog.now), catalog.now)

    def is_long_ago(self, time: datetime | None) -> bool:
        """Whether a time is beyond the retirement period.

        That counts back from the last activity, so that a catalog does not turn healthy by falling silent.
        """
        return time is not None and self.last_activity - time > self.period

    def is_retired(self, package_id: int) -> bool:
        """Whether no check should look at a package that has run."""
        if package_id not in self._retired:
            self._retired[package_id] = (
                self.is_stated_retired(package_id)
                or self.is_replaced(package_id)
                or self._has_long_stopped(self._catalog.packages[package_id])
            )
        return self._retired[package_id]

    def is_stated_retired(self, package_id: int) -> bool:
        """Whether the user has retired the batch that the package last ran in, and no other will start it."""
        batch = self._ledger.batch_of(package_id)
        if batch is None or not batch.timetable.is_retired:
            return False
        others = self._ledger.members_of(package_id)
        return not any(each.batch.timetable.next_start and each.is_in_last_run for each in others)

    def is_replaced(self, package_id: int) -> bool:
        """Whether a package of the same name has taken its place, or all that a batch ran has moved on."""
        ledger = self._ledger
        if self._schedules.latest_of(package_id) != package_id:  # unless it now runs inside its successor
            return not any(map(self._catalog.parent, self._catalog.runs_of(package_id)[-1:]))
        if batch := ledger.batches.get(package_id):
            rest = (m for m in batch.members if m.package.enabled and m.is_in_last_run)
            moved = map(self.moved_at, rest)
            return bool(next(moved, None)) and all(moved) and ledger.batch_of(package_id) is batch
        batch = ledger.batch_of(package_id)
        return batch is not None and list(batch.ids_like(package_id))[-1] != package_id

    def moved_at(self, member: Member) -> datetime | None:
        """Return when a package first ran in another batch, which has run it since in this one's place.

        A batch that ran it all along, or that starts far less often, replaces nothing.
        """
        others = (
            each for each in self._ledger.members_of(member.package.id) if each.ends.first > member.ends.last
        )
        moved = (each for each in others if _takes_over(each.batch, member.batch))
        return min(filter(None, (likely_start(self._catalog, each.first) for each in moved)), default=None)

    def end_of(self, member: Member) -> int:
        """Return the number of the first cycle of its batch that no longer owes a package."""
        batch, id = member.batch, member.package.id
        after_last, end = batch.places.number_of(member.last) + 1, len(batch.cycles)
        if moved := self.moved_at(member):
            return max(after_last, sum(cycle.end <= moved for cycle in batch.cycles))
        if not self._has_long_stopped(member.package, member):
            return end
        if not self._is_switched_off(member.package) or not member.loads:
            tried = max((n + 1 for n, cycle in enumerate(batch.cycles) if cycle.attempts), default=0)
            return tried if self._has_long_stopped(batch.package) and member.is_in_last_run else after_last
        retired = (
            self._ledger.starts.time_of(self._ledger.starts.last_load(id)) or datetime.min
        ) + self.period
        return min(sum(cycle.start <= retired for cycle in batch.cycles), after_last)

    def _is_held_up(self, package: Package, batch: "BatchLedger") -> bool:
        """Whether a batch that goes on starting still owes a package, and only fails to reach it."""
        now = self._catalog.now
        habits = [
            m.habit_at(now) for m in self._ledger.members_of(package.id) if m.batch is batch and m.parent_ids
        ]
        is_owed = any(habit.owes(now) and not habit.has_vanished for habit in habits)
        return is_owed and not self._has_long_stopped(batch.package)

    def _is_switched_off(self, package: Package) -> bool:
        batch = self._catalog.batch_of(package.id)
        return not package.enabled or (batch is not None and not batch.enabled)

    def _has_long_stopped(self, package: Package, member: Member | None = None) -> bool:
        """Whether it has not started, or if disabled not loaded, for the period and for three cycles."""
        catalog, starts = self._catalog, self._ledger.starts
        last: Execution | None = member.last if member else catalog.latest(package.id)
        if last and not package.enabled and starts.is_idle(last):
            last = starts.last_load(package.id) or catalog.runs_of(package.id)[0]
        if last is None or not self.is_long_ago(time := catalog.absurd.last_time_of(last)) or time is None:
            return False
        batch = member.batch if member else self._ledger.batch_of(package.id)
        if batch and package.enabled and catalog.top_run(last) in batch.timetable.runs[-1:]:
            if batch.timetable.next_start and (batch.timetable.is_given or not batch.timetable.missed):
                return False
            # A batch that stopped cleanly is a finding only from the first start that it missed.
            time = max([time, *batch.timetable.missed[:1]])
        elif batch and package.enabled and self._is_held_up(package, batch):
            return False
        earlier = catalog.unbroken_runs_of(package.id).before(last.id + 1)
        began = list(filter(None, map(catalog.absurd.start_of, earlier[-4:])))
        longest = max((b - a for a, b in pairwise(began)), default=timedelta())
        return self.is_long_ago(time) and self.last_activity - time > RETIRING_CYCLES * longest


def _takes_over(new: "BatchLedger", old: "BatchLedger") -> bool:
    """Whether a batch starts regularly, and about as often as another or more. One run by hand does not."""
    gap, was = _usual_gap(new), _usual_gap(old)
    return gap <= _SPARSER * was and (new.timetable.has_due_times or was <= _SPARSER * gap)


def _usual_gap(batch: "BatchLedger") -> timedelta:
    dues = [cycle.start for cycle in batch.cycles[-20:]]
    return median([(b - a).total_seconds() for a, b in pairwise(dues)] or [0]) * timedelta(seconds=1)
