"""How many rows a run moved."""

from collections import defaultdict
from collections.abc import Iterable

from catalog_admin.domain.catalog.rows import RowCount

# What became of the rows that were read. These do not overlap each other, so they add up.
_OUTCOMES = frozenset({"insert", "update", "delete", "unaffected"})


def rows_moved(counts: Iterable[RowCount]) -> dict[int, int]:
    """Return the rows that each run moved, by execution ID.

    A run with no count is left out: it moved nothing, or its counts were cleaned up or never logged.
    """
    totals: defaultdict[tuple[int, str], int] = defaultdict(int)  # by run and stage
    for count in counts:
        if count.rows is not None and count.rows >= 0:
            kind = count.kind.strip().casefold()
            totals[count.execution_id, "outcome" if kind in _OUTCOMES else kind] += count.rows
    # The largest total of one stage counts, since a row is counted when read and again when written.
    moved: dict[int, int] = {}
    for (id, _), rows in totals.items():
        moved[id] = max(rows, moved.get(id, 0))
    return moved
