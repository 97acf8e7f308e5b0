"""The one table of a catalog's runs, by rising ID, with its indexes."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from catalog_admin.domain.catalog.conversion import columns_of
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.runs import NO_PARENT, Column, Columns, Runs, run_maker

_GROUP_RUNS = 50_000
_FIELDS = attrgetter("id", "parent_id", "package_id", "status", "next_load", "start", "end", "external_id")


class PackageGroup(NamedTuple):
    """The runs of some packages, one package after another. NumPy is slow on one package at a time."""

    runs: Runs
    parts: Mapping[int, slice]  # by package ID

    def highest(self, values: Column) -> Column:
        """Return for each run the highest of its package's values, leaving out NaN."""
        firsts = [part.start for part in self.parts.values()]
        return np.fmax.reduceat(values, firsts).repeat(np.diff([*firsts, len(values)]))


def _extended(column: Column, size: int, more: Column) -> Column:
    """Put values after the first `size` of a column, or of a roomier copy. Unused room takes no memory."""
    kind, needed = np.result_type(column, more), size + len(more)
    if needed > len(column) or kind != column.dtype:
        old, column = column, np.empty(2 * needed, kind)
        column[:size] = old[:size]
    column[size:needed] = more
    return column


class RunTable(Runs):
    """It never changes, so every copy of a catalog with the same runs shares it and its indexes."""

    def __init__(self, columns: Columns) -> None:
        super().__init__(columns, run_maker(columns), range(len(columns.ids)))

    @classmethod
    def of(cls, runs: Iterable[Execution]) -> "RunTable":
        if isinstance(runs, cls):
            return runs
        return cls(runs.columns if isinstance(runs, Runs) else columns_of(map(_FIELDS, runs)))

    @classmethod
    def joined(cls, pages: Iterable[Columns]) -> "RunTable":
        """Return the table of pages that follow each other. No page is kept."""
        whole, size = list(columns_of(())), 0
        for page in pages:
            for at, more in enumerate(page):
                whole[at] = _extended(whole[at], size, more)
            size += len(page.ids)
        return cls(Columns(*(column[:size] for column in whole)))

    def with_rows(self, rows: Iterable[Execution]) -> "RunTable":
        """Return a table in which each row is added, or replaces the one with its ID."""
        new: Runs = RunTable.of(rows)
        if not new:
            return self
        new = new[::-1].where(np.unique(new.ids[::-1], return_index=True)[1])  # The last of an ID counts.
        places = np.searchsorted(self.ids, new.ids)
        are_held = np.searchsorted(self.ids, new.ids, "right") > places

        def merged(old: Column, more: Column) -> Column:
            column = old.astype(np.result_type(old, more))
            column[places[are_held]] = more[are_held]
            return np.insert(column, places[~are_held], more[~are_held])

        return RunTable(Columns(*map(merged, self.columns, new.columns)))

    @cached_property
    def by_id(self) -> Mapping[int, Execution]:
        return _ById(self.ids.data, self._run_at)

    @cached_property
    def by_package(self) -> Mapping[int, Runs]:
        return {id: runs[part] for runs, parts in self.package_groups for id, part in parts.items()}

    @cached_property
    def package_groups(self) -> Sequence[PackageGroup]:
        """All the runs by package, in groups that are small enough to screen with little memory."""
        ordered = self.where(np.argsort(self.package_ids, kind="stable"))
        ids, groups = ordered.package_ids, []
        firsts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1])[: len(ids)]).tolist()
        for _, same in groupby(pairwise([*firsts, len(ids)]), lambda bounds: bounds[0] // _GROUP_RUNS):
            bounds = list(same)
            top = bounds[0][0]
            parts = {ids.item(first): slice(first - top, last - top) for first, last in bounds}
            groups.append(PackageGroup(ordered[top : bounds[-1][1]], parts))
        return groups

    def naming_parent(self, id: int) -> Runs:
        """Return the runs that name this ID as their parent."""
        order, parent_id = self._parent_order, self._columns.parent_ids.item
        first = bisect_left(order, id, key=parent_id)
        return Runs(self._columns, self._run_at, order[first : bisect_right(order, id, first, key=parent_id)])

    @cached_property
    def named_parents(self) -> frozenset[int]:
        """The IDs that some run names as its parent, whether they are held or not."""
        ids = self.parent_ids
        return frozenset(ids[np.append(True, np.diff(ids) != 0)[: len(ids)]].tolist()) - {NO_PARENT}

    @cached_property
    def top_places(self) -> Column:
        """The place of the outermost run that each is part of, which may be itself."""
        own = self.places
        above = np.searchsorted(self.ids, self.parent_ids).astype(np.int32)
        # A parent's ID is lower, so damaged links cannot loop.
        is_held = (above < own) & (self.ids[np.minimum(above, own)] == self.parent_ids)
        tops = np.where(is_held & (self.parent_ids != NO_PARENT), above, own)
        while not np.array_equal(higher := tops[tops], tops):
            tops = higher
        return tops

    def tops_of(self, runs: Runs) -> Runs:
        """Return the outermost run that each of these is part of."""
        return Runs(self._columns, self._run_at, runs.take(self.top_places).data)

    @cached_property
    def _parent_order(self) -> Sequence[int]:
        return np.argsort(self.parent_ids, kind="stable").astype(np.int32).data


class _ById(Mapping[int, Execution]):
    def __init__(self, ids: Sequence[int], run_at: Callable[[int], Execution]) -> None:
        self._ids, self._run_at = ids, run_at

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[int]:
        return iter(self._ids)

    def __getitem__(self, id: int) -> Execution:
        ids, size = self._ids, len(self._ids)
        if size and id is not None and ids[0] <= id <= ids[-1]:
            # Few IDs are missing, so a run lies near the place that it would have with none missing.
            at = bisect_left(ids, id, max(size - 1 - (ids[-1] - id), 0), min(id - ids[0], size - 1))
            if ids[at] == id:
                return self._run_at(at)
        raise KeyError(id)
