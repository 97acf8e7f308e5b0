"""Which of a batch's cycles a run counts for."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_lists import parent_ids_of
from catalog_admin.domain.schedule.cycles import Cycle

NO_CYCLE = -1


class Places(dict[int | None, int | None]):
    """By the ID of a run, the number of the cycle whose attempt it is or is part of, or else None."""

    def __init__(self, catalog: Catalog, cycles: Sequence[Cycle]) -> None:
        super().__init__((run.id, number) for number, cycle in enumerate(cycles) for run in cycle.attempts)
        self._catalog, self._cycles = catalog, cycles
        self._bounds = [cycle.begins for cycle in cycles]

    def __missing__(self, id: int | None) -> int | None:
        run = None if id is None else self._catalog.by_id.get(id)
        self[id] = self.get(self._catalog.top_run(run).id) if run else None
        return self[id]

    def number_at(self, time: datetime | None) -> int:
        number = NO_CYCLE if time is None else bisect_right(self._bounds, time) - 1
        return number if time and number >= 0 and time < self._cycles[number].end else NO_CYCLE

    def own_number(self, run: Execution) -> int | None:
        """Return the cycle of a run that is an attempt or part of one."""
        return self.get(run.id) if run.parent_id is None else self[run.parent_id]

    def number_of(self, run: Execution) -> int:
        """Return the cycle of a run. One that this batch did not start counts for that in which it falls."""
        number = self.own_number(run)
        return self.number_at(likely_start(self._catalog, run)) if number is None else number

    def numbers_of(self, runs: Sequence[Execution]) -> tuple[list[int], set[int]]:
        """Return `number_of` for each of one package's runs, and the cycles with one from outside."""
        numbers: list[Any] = list(map(self.__getitem__, parent_ids_of(runs)))
        outside = set()
        for at in [at for at, number in enumerate(numbers) if number is None] if None in numbers else ():
            numbers[at] = self.number_of(runs[at])
            if self.own_number(runs[at]) is None:
                outside.add(numbers[at])
        return numbers, outside

    def own_numbers(self, runs: Sequence[Execution]) -> set[int]:
        """Return the cycles whose attempts hold any of one package's runs."""
        parents = set(parent_ids_of(runs))
        numbers = set(map(self.__getitem__, parents))
        if None in parents:
            numbers.update(self.get(run.id) for run in runs if run.parent_id is None)
        return {number for number in numbers if number is not None}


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
