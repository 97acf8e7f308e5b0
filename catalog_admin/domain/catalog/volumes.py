"""How many rows a run moved."""

from collections import Counter
from collections.abc import Iterable

from catalog_admin.domain.catalog.rows import RowCount
from catalog_admin.domain.groups import grouped

# What became of the rows that were read. These do not overlap each other, so they add up.
_OUTCOMES = frozenset({"insert", "update", "delete", "unaffected"})


def rows_moved(counts: Iterable[RowCount]) -> dict[int, int]:
    """Return the rows that each run moved, by execution ID.

    A run with no count is left out: it moved nothing, or its counts were cleaned up or never logged.
    """
    known = (count for count in counts if count.rows is not None and count.rows >= 0)
    return {id: _rows_of_run(own) for id, own in grouped(known, lambda count: count.execution_id).items()}


def _rows_of_run(counts: Iterable[RowCount]) -> int:
    """Return the largest total of one stage, since a row is counted when read and again when written."""
    stages: Counter[str] = Counter()
    for count in counts:
        kind = count.kind.strip().casefold()
        stages["outcome" if kind in _OUTCOMES else kind] += count.rows or 0
    return max(stages.values())
