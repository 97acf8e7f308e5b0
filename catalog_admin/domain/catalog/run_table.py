"""The one table of a catalog's runs, by rising ID, with its indexes."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from catalog_admin.domain.catalog.conversion import columns_of
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.runs import NO_PARENT, Column, Columns, Runs, run_maker
from catalog_admin.domain.groups import grouped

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

    def __init__(self, columns: Columns, size: int | None = None) -> None:
        """Beyond `size` the columns are spare room, which the first table made from this one takes over."""
        self._room, columns = [columns], Columns(*(column[:size] for column in columns))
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
        return cls(Columns(*whole), size)

    def with_rows(self, rows: Iterable[Execution]) -> "RunTable":
        """Return a table in which each row is added, or replaces the one with its ID.

        A column that only grows at its end is shared, so that a refresh does not copy a long history.
        """
        new: Runs = RunTable.of(rows)
        if not new:
            return self
        new = new[::-1].where(np.unique(new.ids[::-1], return_index=True)[1])  # The last of an ID counts.
        places = np.searchsorted(self.ids, new.ids)
        are_held = np.searchsorted(self.ids, new.ids, "right") > places
        added, moved = places[~are_held], (places + np.cumsum(~are_held))[are_held]
        room = None
        if (added == len(self)).all():
            with suppress(IndexError):  # Only one thread can take it.
                room = self._room.pop()

        def merged(old: Column, more: Column, roomy: Column) -> Column:
            kind = np.result_type(old, more)
            # As bytes, since a missing time is not equal to itself.
            if room and old[places[are_held]].astype(kind).tobytes() == more[are_held].astype(kind).tobytes():
                return _extended(roomy, len(self), more[~are_held])
            column = np.insert(old.astype(kind, copy=False), added, more[~are_held])
            column[moved] = more[are_held]
            return column

        columns = map(merged, self.columns, new.columns, room or self.columns)
        return RunTable(Columns(*columns), len(self) + len(added))

    @cached_property
    def by_id(self) -> Mapping[int, Execution]:
        return _ById(self.ids.data, self._run_at)

    @cached_property
    def unusual(self) -> Sequence[Execution]:
        return [run for part in self.in_parts() for run in part.where(~part.are_plain_successes)]

    @cached_property
    def by_package(self) -> Mapping[int, Runs]:
        return {id: runs[part] for runs, parts in self.package_groups for id, part in parts.items()}

    @cached_property
    def package_groups(self) -> Sequence[PackageGroup]:
        """All the runs by package, in groups that are small enough to screen with little memory."""
        # They are sorted part by part, since one sort of all would take 20 bytes for each run.
        found = [np.unique(part.package_ids, return_counts=True) for part in self.in_parts()]
        ids, counts = map(np.concatenate, zip(*found, strict=True))
        ids, at = np.unique(ids, return_inverse=True)
        bounds = np.append(0, np.bincount(at, counts).cumsum()).astype(int)
        order, free = np.empty(len(self), np.int32), bounds[:-1].copy()
        for part, (own, counts) in zip(self.in_parts(), found, strict=True):
            at = ids.searchsorted(own)
            free[at] += counts
            targets = np.repeat(free[at] - counts.cumsum(), counts) + np.arange(len(part))
            order[targets] = part.places[np.argsort(part.package_ids, kind="stable")]
        spans, groups = zip(ids.tolist(), bounds[:-1].tolist(), bounds[1:].tolist(), strict=True), []
        for same in grouped(spans, lambda span: span[1] // _GROUP_RUNS).values():
            top, bottom = same[0][1], same[-1][2]
            parts = {id: slice(first - top, last - top) for id, first, last in same}
            groups.append(PackageGroup(Runs(self._columns, self._run_at, order[top:bottom].data), parts))
        return groups

    def naming_parent(self, id: int) -> Runs:
        """Return the runs that name this ID as their parent."""
        ids, firsts, lasts = self._families
        if (at := bisect_left(ids, id)) == len(ids) or ids[at] != id:
            return self[:0]
        span = self[firsts[at] : lasts[at] + 1]
        return span.where(span.parent_ids == id)

    @cached_property
    def named_parents(self) -> frozenset[int]:
        """The IDs that some run names as its parent, whether they are held or not."""
        return frozenset(self._families[0]) - {NO_PARENT}

    def tops_of(self, runs: Runs) -> Runs:
        """Return the outermost run that each of these is part of, which may be itself."""
        places = runs.places
        return Runs(self._columns, self._run_at, (places - self._back_to_top[places]).data)

    def in_parts(self) -> Iterator[Runs]:
        """Yield all the runs, in parts that are small enough to screen with little memory."""
        return (self[at : at + _GROUP_RUNS] for at in range(0, len(self) or 1, _GROUP_RUNS))

    @cached_property
    def _back_to_top(self) -> Column:
        """How many places each run lies after its outermost one, in the narrowest type."""
        back = np.zeros(len(self), np.int32)
        for part in self.in_parts():
            own, parent_ids = part.places, part.parent_ids
            above = np.minimum(self.ids.searchsorted(parent_ids.astype(self.ids.dtype)), own)
            # A parent's ID is lower, so damaged links cannot loop.
            tops = np.where((self.ids[above] == parent_ids) & (parent_ids != NO_PARENT), above, own)
            while not np.array_equal(back[own], own - tops):
                back[own] = own - tops
                tops -= back[tops]
        return back.astype(np.min_scalar_type(-1 - int(back.max(initial=0))))

    @cached_property
    def _families(self) -> Sequence[Sequence[int]]:
        """The IDs that are named as parents, in order, and the places of each one's first and last child."""
        found = [_extents(part.parent_ids, part.places, part.places) for part in self.in_parts()]
        return [column.data for column in _extents(*map(np.concatenate, zip(*found, strict=True)))]


def _extents(keys: Column, firsts: Column, lasts: Column) -> tuple[Column, Column, Column]:
    """Return each key once, in order, with its earliest of `firsts` and its latest of `lasts`."""
    order = np.argsort(keys, kind="stable")
    keys, at, counts = np.unique(keys[order], return_index=True, return_counts=True)
    return keys, firsts[order[at]], lasts[order[at + counts - 1]]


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
