"""Runs as NumPy columns. A rule screens the columns, and takes objects only of the runs that it examines.

The same run can come as two objects, so compare runs with `==`, never with `is`.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status

Column = NDArray[Any]
NO_PARENT = -1
NO_TIME = np.datetime64("NaT", "us")
_SECOND = np.timedelta64(1_000_000, "us")
_OBJECTS_KEPT = 5_000  # of the runs last looked at, since several rules examine the same ones


class Columns(NamedTuple):
    """The fields of `Execution`. Text is UTF-8, and a missing time is NaT, which fails every comparison."""

    ids: Column
    parent_ids: Column
    package_ids: Column
    statuses: Column
    next_loads: Column
    starts: Column
    ends: Column
    external_ids: Column


def run_maker(columns: Columns) -> Callable[[int], Execution]:
    """Return a function that gives the run at a place in the columns."""
    id, parent_id, package_id, status, next_load, start, end, external_id = (each.item for each in columns)
    shared = cache(int)  # One object for a package's ID serves all its runs.

    @lru_cache(_OBJECTS_KEPT)
    def run_at(at: int) -> Execution:
        parent = parent_id(at)
        return Execution(
            id(at),
            None if parent == NO_PARENT else parent,
            shared(package_id(at)),
            status(at).decode(),
            next_load(at).decode(),
            start(at),
            end(at),
            external_id(at).decode() or None,
        )

    return run_at


class Runs(Sequence[Execution]):
    """Some of a table's runs, such as one package's, at four bytes each."""

    __slots__ = ("_columns", "_places", "_run_at")

    def __init__(self, columns: Columns, run_at: Callable[[int], Execution], places: Sequence[int]) -> None:
        self._columns, self._run_at, self._places = columns, run_at, places

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, index: int) -> Execution: ...
    @overload
    def __getitem__(self, index: slice) -> "Runs": ...
    def __getitem__(self, index: int | slice) -> "Execution | Runs":
        if isinstance(index, slice):
            return Runs(self._columns, self._run_at, self._places[index])
        return self._run_at(self._places[index])

    def __iter__(self) -> Iterator[Execution]:
        return map(self._run_at, self._places)

    def __reversed__(self) -> Iterator[Execution]:
        return map(self._run_at, self._places[::-1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def where(self, chosen: Column) -> "Runs":
        """Return the runs that a mask chooses, or those at some places."""
        if chosen.dtype == bool and chosen.all():
            return self
        if isinstance(self._places, range) and self._places == range(len(self)):  # to save memory
            places = chosen.nonzero()[0] if chosen.dtype == bool else chosen
            return Runs(self._columns, self._run_at, places.astype(np.int32).data)
        return Runs(self._columns, self._run_at, self.places[chosen].data)

    def followed_by(self, *later: "Runs") -> "Runs":
        places = np.concatenate([runs.places for runs in (self, *later)])
        return Runs(self._columns, self._run_at, places.data)

    def before(self, id: int) -> "Runs":
        return self[: self.count_below(id)]

    def after(self, id: int) -> "Runs":
        return self[self.count_below(id + 1) :]

    def count_below(self, id: int) -> int:
        """Return how many have a lower ID, and so the place of that run. They must be by rising ID."""
        return bisect_left(self._places, id, key=self._columns.ids.data.__getitem__)

    def count_before(self, time: datetime) -> int:
        """Return how many started before a time. They must be by their start."""
        start = self._columns.starts.item
        return bisect_left(self._places, time, key=lambda at: start(at) or datetime.min)

    def are_in(self, ids: Collection[int]) -> Column:
        """Return which have one of these IDs."""
        if not ids:
            return np.zeros(len(self), bool)
        return np.fromiter(map(ids.__contains__, self.ids.data), bool, len(self))

    def take(self, column: Column) -> Column:
        """Return these runs' values of a column that is as long as their table."""
        places = self._places
        if isinstance(places, range) and places.step == 1:
            return column[places.start : places.stop]
        return column[self.places]

    @property
    def places(self) -> Column:
        """Where they are in their table."""
        places = self._places
        if isinstance(places, range):
            return np.arange(places.start, places.stop, places.step, dtype=np.int32)
        return np.asarray(places)

    @property
    def columns(self) -> Columns:
        return Columns(*map(self.take, self._columns))

    @property
    def ids(self) -> Column:
        return self.take(self._columns.ids)

    @property
    def parent_ids(self) -> Column:
        return self.take(self._columns.parent_ids)

    @property
    def package_ids(self) -> Column:
        return self.take(self._columns.package_ids)

    @property
    def starts(self) -> Column:
        return self.take(self._columns.starts)

    @property
    def ends(self) -> Column:
        return self.take(self._columns.ends)

    @property
    def external_ids(self) -> Column:
        return self.take(self._columns.external_ids)

    @property
    def seconds(self) -> Column:
        """How long each took, or NaN."""
        return np.asarray((self.ends - self.starts) / _SECOND)

    def have_status(self, status: str) -> Column:
        return np.asarray(self.take(self._columns.statuses) == status.encode())

    @property
    def succeeded(self) -> Column:
        return np.asarray(self.have_status(Status.SUCCESS) & ~np.isnat(self.ends))

    @property
    def are_plain_successes(self) -> Column:
        """Which have ended as a success, and leave nothing for the next start."""
        return np.asarray(self.succeeded & (self.take(self._columns.next_loads) == NextLoad.PROCESS.encode()))
