"""Which of a batch's cycles a run counts for."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import overload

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
        pairs = sorted({run.id: n for n, cycle in enumerate(cycles) for run in cycle.attempts}.items())
        pairs.append((np.iinfo(np.int64).max, NO_CYCLE))  # so that every search ends on one
        self._attempt_ids, self._attempt_numbers = np.array(pairs, np.int64).T.copy()

    def number_at(self, time: datetime | None) -> int:
        number = NO_CYCLE if time is None else bisect_right(self._bounds, time) - 1
        return number if time and number >= 0 and time < self._cycles[number].end else NO_CYCLE

    def own_number(self, run: Execution) -> int | None:
        """Return the cycle of a run that is an attempt or part of one."""
        top = self._catalog.top_run(run)  # Of an older attempt, the packages can be held without it.
        at = bisect_left(self._attempt_ids.data, id := top.id if top.parent_id is None else top.parent_id)
        return self._attempt_numbers.item(at) if self._attempt_ids.item(at) == id else None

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

    def by_cycle(self, runs: Runs) -> "ByCycle":
        """Return the runs by their `number_of`."""
        numbers = self.own_numbers(runs)
        are_outside = numbers == NO_CYCLE
        outside = [self.number_at(likely_start(self._catalog, run)) for run in runs.where(are_outside)]
        numbers[are_outside] = outside
        return ByCycle(runs, numbers, tuple(set(outside)))


class ByCycle:
    """A package's runs by cycle. It keeps only where each streak of one run in each cycle begins."""

    __slots__ = ("_numbers", "_places", "_runs", "from_outside")

    def __init__(self, runs: Runs, numbers: Column, from_outside: Collection[int]) -> None:
        """`from_outside` has the cycles with a run that their batch did not start."""
        if (numbers[1:] < numbers[:-1]).any():  # Only a wrong clock does that.
            order = np.argsort(numbers, kind="stable")
            runs, numbers = runs.where(order), numbers[order]
        later = ((numbers[1:] - numbers[:-1] != 1).nonzero()[0] + 1).tolist()
        firsts = [0, *later] if runs else []
        self._runs, self.from_outside = runs, from_outside
        self._places, self._numbers = array("i", [*firsts, len(runs)]), array("i", map(numbers.item, firsts))

    def runs_in(self, number: int) -> Runs:
        return self._runs[self._count_before(number) : self._count_before(number + 1)]

    def without_just_one(self, span: range) -> Iterator[int]:
        """Yield the cycles of a span that have no run, and any cycles that have several."""
        after = span.start
        for at, number in enumerate(self._numbers):
            if at and number < after:
                yield number
            yield from range(max(after, span.start), min(number, span.stop))
            after = number + self._places[at + 1] - self._places[at]
        yield from range(max(after, span.start), span.stop)

    def _count_before(self, number: int) -> int:
        at, places = bisect_left(self._numbers, number), self._places
        return at and min(places[at - 1] + number - self._numbers[at - 1], places[at])


class Dues(Sequence[datetime]):
    """When some of a batch's cycles were due. Only the numbers of the other cycles take memory."""

    __slots__ = ("_cycles", "_skips")

    def __init__(self, cycles: Sequence[Cycle], chosen: Column) -> None:
        others = (~chosen).nonzero()[0]
        self._cycles = cycles
        self._skips = array("i", (others - np.arange(len(others))).tolist())  # the chosen before each other

    def __len__(self) -> int:
        return len(self._cycles) - len(self._skips)

    @overload
    def __getitem__(self, index: int) -> datetime: ...
    @overload
    def __getitem__(self, index: slice) -> list[datetime]: ...
    def __getitem__(self, index: int | slice) -> datetime | list[datetime]:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        return self._cycles[at + bisect_right(self._skips, at)].start


class Record:
    """Which of a batch's cycles the rows can speak for."""

    def __init__(
        self, catalog: Catalog, cycles: Sequence[Cycle], purged: Sequence[tuple[datetime, datetime]]
    ) -> None:
        self._catalog, self._cycles, self._purged = catalog, cycles, purged

    @cached_property
    def numbers(self) -> Collection[int]:
        held = range(self._first_held, len(self._cycles))
        return frozenset(held).difference(self.purged) if self.purged else held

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
