"""How many rows runs moved, as columns. They are floats, since absurd counts would overflow whole numbers."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catalog_admin.domain.catalog.rows import RowCount

# What became of the rows that were read. These do not overlap each other, so they add up.
_OUTCOMES = frozenset({"insert", "update", "delete", "unaffected"})


class ByRun(Mapping[int, int]):
    """A number of rows for some runs, by rising ID."""

    def __init__(self, ids: NDArray[Any], rows: NDArray[Any]) -> None:
        self.ids, self.rows = ids, rows

    @classmethod
    def of(cls, rows: Mapping[int, int]) -> "ByRun":
        if isinstance(rows, cls):
            return rows
        ids = sorted(rows)
        return cls(np.array(ids, np.int64), np.array([rows[id] for id in ids], float))

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[int]:
        return iter(self.ids.data)

    def __getitem__(self, id: int) -> int:
        at = bisect_left(self.ids.data, id)
        if at == len(self.ids) or self.ids.item(at) != id:
            raise KeyError(id)
        return int(self.rows.item(at))

    def __or__(self, newer: "ByRun") -> "ByRun":
        return ByRun(*_merged((self.ids, self.rows), (newer.ids, newer.rows)))

    def at(self, ids: NDArray[Any], missing: float = 0) -> NDArray[Any]:
        """Return the rows of each of these runs."""
        if not len(self.ids):
            return np.full(len(ids), missing, float)
        places = np.minimum(self.ids.searchsorted(ids), len(self) - 1)
        return np.where(self.ids[places] == ids, self.rows[places], missing)

    def without_zeros(self) -> "ByRun":
        return ByRun(self.ids[self.rows != 0], self.rows[self.rows != 0])


@dataclass(frozen=True, eq=False)
class ByObject:
    """The rows of each object that a run counted, by rising ID of the run."""

    ids: NDArray[Any] = field(default_factory=lambda: np.empty(0, np.int64))
    names: NDArray[Any] = field(default_factory=lambda: np.empty(0, object))
    rows: NDArray[Any] = field(default_factory=lambda: np.empty(0))

    def __or__(self, newer: "ByObject") -> "ByObject":
        return ByObject(*_merged((self.ids, self.names, self.rows), (newer.ids, newer.names, newer.rows)))

    def of_run(self, id: int) -> dict[str, int]:
        own = range(bisect_left(self.ids.data, id), bisect_right(self.ids.data, id))
        return {self.names[at]: int(self.rows[at]) for at in own}

    def among(self, ids: NDArray[Any]) -> dict[str, ByRun]:
        """Return each object's rows in these runs, if one of them counted several."""
        if not self._with_several.at(ids).any():
            return {}
        firsts = self.ids.searchsorted(ids)
        sizes = self.ids.searchsorted(ids, "right") - firsts
        own = np.repeat(firsts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        places: dict[str, list[int]] = {}
        for at, name in zip(own.tolist(), self.names[own].tolist(), strict=True):
            places.setdefault(name, []).append(at)
        return {name: ByRun(self.ids[at], self.rows[at]) for name, at in places.items()}

    @cached_property
    def _with_several(self) -> ByRun:
        ids = self.ids[1:][np.diff(self.ids) == 0]
        return ByRun(ids, np.ones(len(ids)))


def _merged(older: Sequence[NDArray[Any]], newer: Sequence[NDArray[Any]]) -> Sequence[NDArray[Any]]:
    """Return both sets of columns as one, without the older rows of a run that has newer. IDs come first."""
    if not (len(older[0]) and len(newer[0])):
        return older if len(older[0]) else newer
    kept = ~np.isin(older[0], newer[0])
    order = np.argsort(np.concatenate([older[0][kept], newer[0]]), kind="stable")
    return [np.concatenate([old[kept], new])[order] for old, new in zip(older, newer, strict=True)]


class Labels(dict[str | None, int]):
    """Gives each text a number, in the order in which they come."""

    def __missing__(self, text: str | None) -> int:
        self[text] = len(self)
        return self[text]

    def numbers(self, texts: Sequence[str | None]) -> NDArray[Any]:
        return np.fromiter(map(self.__getitem__, texts), np.int32, len(texts))


class CountTable:
    """Gathers the logged counts, a page at a time, and adds them up."""

    def __init__(self, pages: Iterable[Sequence[Sequence[Any]]]) -> None:
        """Each row has a run's ID, its rows, their kind and their object."""
        self._kinds, self._names = Labels(), Labels()
        parts = [self._columns(*zip(*page, strict=True)) for page in pages if page]
        ids, self._rows, self._kind, self._name = map(
            np.concatenate, zip(self._columns(), *parts, strict=True)
        )
        self.ids, self._run = np.unique(ids, return_inverse=True)

    def _columns(
        self,
        ids: Sequence[int] = (),
        rows: Sequence[int] = (),
        kinds: Sequence[str | None] = (),
        names: Sequence[str | None] = (),
    ) -> Sequence[NDArray[Any]]:
        numbers = np.fromiter(ids, np.int64, len(ids)), np.fromiter(rows, float, len(ids))
        return *numbers, self._kinds.numbers(kinds), self._names.numbers(names)

    def totals(self) -> ByRun:
        """Return the plain sum of each run's counts."""
        return ByRun(self.ids, np.bincount(self._run, self._rows, len(self.ids)))

    def added_up(self, set_aside: ByRun) -> tuple[ByRun, ByRun, ByObject]:
        """Return the rows that arrived, those of them with no count of an outcome, and those of each object.

        Rows that were read and then set aside did not arrive.
        """
        written, most = self._stages(self._run, len(self.ids))
        arrived = np.maximum(written, most - set_aside.at(self.ids))
        names, same = np.unique(np.array([name or "" for name in self._names], object), return_inverse=True)
        pairs, pair = np.unique(self._run * len(names) + same[self._name], return_inverse=True)
        run, name = np.divmod(pairs, len(names))
        rows = np.where(np.bincount(run)[run] == 1, arrived[run], self._stages(pair, len(pairs))[1])
        unwritten = ByRun(self.ids, arrived - written).without_zeros()
        return ByRun(self.ids, arrived), unwritten, ByObject(self.ids[run], names[name], rows)

    def _stages(self, group: NDArray[Any], groups: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return each group's rows with an outcome, and its largest total of one stage.

        The stages are not added up, since a row is counted when read and again when written.
        """

        def total(stage: str) -> NDArray[Any]:
            is_own = np.array([each == stage for each in stages], bool)[self._kind]
            return np.bincount(group, self._rows * is_own, groups)

        kinds = [(kind or "").strip().casefold() for kind in self._kinds]
        stages = ["outcome" if kind in _OUTCOMES else kind for kind in kinds]
        most = written = total("outcome")
        for stage in set(stages) - {"outcome"}:
            most = np.maximum(most, total(stage))
        return written, most


def rows_moved(counts: Iterable[RowCount]) -> Mapping[int, int]:
    """Return the rows that each run moved, by execution ID.

    A run with no count is left out: it moved nothing, or its counts were cleaned up or never logged.
    """
    rows = [(c.execution_id, c.rows, c.kind, "") for c in counts if c.rows is not None and c.rows >= 0]
    return CountTable([rows]).added_up(ByRun.of({}))[0]
