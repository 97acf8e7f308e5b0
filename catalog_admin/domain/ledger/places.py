"""Which of a batch's cycles a run counts for."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.runs import NO_PARENT, Column, Runs
from catalog_admin.domain.schedule.cycles import Cycle

NO_CYCLE = -1


class Places:
    def __init__(self, catalog: Catalog, cycles: Sequence[Cycle]) -> None:
        self._catalog, self._cycles = catalog, cycles
        self._bounds = [cycle.begins for cycle in cycles]
        self._by_attempt = {run.id: number for number, cycle in enumerate(cycles) for run in cycle.attempts}
        # The same as two columns, which end in an ID above all others.
        pairs = [*sorted(self._by_attempt.items()), (np.iinfo(np.int64).max, NO_CYCLE)]
        self._attempt_ids, self._attempt_numbers = np.array(pairs, np.int64).T.copy()

    def number_at(self, time: datetime | None) -> int:
        number = NO_CYCLE if time is None else bisect_right(self._bounds, time) - 1
        return number if time and number >= 0 and time < self._cycles[number].end else NO_CYCLE

    def own_number(self, run: Execution) -> int | None:
        """Return the cycle of a run that is an attempt or part of one."""
        top = self._catalog.top_run(run)  # Of an older attempt, the packages can be held without it.
        return self._by_attempt.get(top.id if top.parent_id is None else top.parent_id)

    def number_of(self, run: Execution) -> int:
        """Return the cycle of a run. One that this batch did not start counts for that in which it falls."""
        number = self.own_number(run)
        return self.number_at(likely_start(self._catalog, run)) if number is None else number

    def own_numbers(self, runs: Runs) -> Column:
        """Return the column of `own_number`, with `NO_CYCLE` for None."""
        held = self._catalog.executions.tops_of(runs)
        tops = np.where(held.parent_ids == NO_PARENT, held.ids, held.parent_ids)
        at = np.searchsorted(self._attempt_ids, tops)
        return np.where(self._attempt_ids[at] == tops, self._attempt_numbers[at], NO_CYCLE).astype(np.int32)

    def numbers_of(self, runs: Runs) -> tuple[Column, set[int]]:
        """Return the column of `number_of`, and the cycles with a run from outside."""
        numbers = self.own_numbers(runs)
        are_outside = numbers == NO_CYCLE
        outside = [self.number_at(likely_start(self._catalog, run)) for run in runs.where(are_outside)]
        numbers[are_outside] = outside
        return numbers, set(outside)


class Record:
    """Which of a batch's cycles the rows can speak for."""

    def __init__(
        self, catalog: Catalog, cycles: Sequence[Cycle], purged: Sequence[tuple[datetime, datetime]]
    ) -> None:
        self._catalog, self._cycles, self._purged = catalog, cycles, purged

    @cached_property
    def numbers(self) -> frozenset[int]:
        return frozenset(range(self._first_held, len(self._cycles))).difference(self.purged)

    @cached_property
    def purged(self) -> Collection[int]:
        """The cycles that lie in a hole in the IDs, unless the rows that went were other batches'."""
        found = set[int]()
        for since, until in self._purged:
            first = bisect_right(self._cycles, since, key=lambda cycle: cycle.end)
            found.update(range(first, bisect_left(self._cycles, until, key=lambda cycle: cycle.begins)))
        return {n for n in found if not (self._is_kept(n) or (self._is_kept(n - 1) and self._is_kept(n + 1)))}

    @property
    def _first_held(self) -> int:
        held, cycles = self._catalog.held_from, self._cycles
        if held is None:
            return 0
        first = bisect_left(cycles, held, key=lambda cycle: cycle.started or cycle.start)
        for number in reversed(range(first)):  # A rare batch's last runs are held, however old.
            if not all(map(self._catalog.is_whole, cycles[number].attempts)):
                break
            first = number if cycles[number].attempts else first
        return first

    def _is_kept(self, number: int) -> bool:
        """Whether a cycle still has a successful attempt, with its packages."""
        catalog = self._catalog
        return 0 <= number < len(self._cycles) and any(
            run.succeeded and (catalog.has_children(run) or run.package_id not in catalog.batch_ids)
            for run in self._cycles[number].attempts
        )
