"""Marks that count rows, such as an identity. How far one rose shows whether a light load passed over any."""

from collections.abc import Iterable, Mapping

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Mark, MarkMove
from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.expected import FEWEST_LOADS, FEWEST_ROWS
from catalog_admin.domain.volumes.mark_values import MarkKind, position

_UNUSED, _MOST_LOADS = 0.02, 0.8  # So many loads leave no more than that share of the numbers unused.


def possible_counters(catalog: Catalog, rows: Mapping[int, int]) -> list[Mark]:
    """Return each package's only mark, if it last rose by the rows of its run."""
    only = (own[0] for own in grouped(catalog.marks, lambda mark: mark.package_id).values() if len(own) == 1)
    moved = ((mark, rows.get(mark.execution_id or 0, 0)) for mark in only)
    return [mark for mark, n in moved if n >= FEWEST_ROWS and abs(_rise(mark) - n) <= _UNUSED * n]


def rises_of(moves: Iterable[MarkMove]) -> dict[int, int]:
    """Return how far each run raised its mark."""
    by_run = grouped(moves, lambda move: move.execution_id or 0)
    return {id: sum(map(_rise, own)) for id, own in by_run.items()}


def _rise(move: Mark | MarkMove) -> int:
    before, after = (position(text, MarkKind.INTEGER) for text in (move.previous_value, move.value))
    return 0 if before is None or after is None else int(after - before)


def numbers_passed(rows: Column, rises: Column, at: int) -> float | None:
    """Return how many numbers a package's load passed without a row, or None if its mark does not tell.

    A load with no move on record left the mark alone, if the history covers the loads on both sides.
    """
    moved = np.flatnonzero(rows)
    fits = np.abs(rises - rows) <= _UNUSED * rows
    if len(moved) < FEWEST_LOADS or fits[moved].mean() < _MOST_LOADS:
        return None
    if rises[at]:
        return 0 if fits[at] else abs(float(rises[at] - rows[at]))
    beside = [*moved[moved < at][-1:], *moved[moved > at][:1]]
    return 0 if not rows[at] and len(beside) == 2 and fits[beside].all() else None
