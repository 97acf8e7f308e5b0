"""Losses that no band shows: rows that were read and did not arrive, and a monthly file that never came."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

import numpy as np

from catalog_admin.domain.catalog.runs import Column
from catalog_admin.domain.runs.durations import like_days
from catalog_admin.domain.volumes.expected import FEWEST_ROWS, Band
from catalog_admin.domain.volumes.padded import medians, most, sizes

_LEARNING_LOADS = 8  # A week must have shown what the package usually leaves out.
_LEAST_SHARE, _UNUSUAL = 0.2, 3  # of the rows read; times the largest share before
_PEAK = 4  # times the median load
_TWO_MONTHS = 60  # loads
_ONE_PEAK = timedelta(days=4)
_SHORTEST_MONTH, _LONGEST_MONTH = timedelta(days=26.5), timedelta(days=35.5)


def left_out(read: Column, lost: Column, accepted_before: int) -> Iterator[tuple[int, Band]]:
    """Yield the loads that lost a far larger share of the rows that they read than any before them.

    The loads up to the place `accepted_before` have been called expected.
    """
    if not (lost > _LEAST_SHARE * read).any():
        return
    largest, seen = 0.0, 0
    for at, (rows, missing) in enumerate(zip(read.tolist(), lost.tolist(), strict=True)):
        if rows < FEWEST_ROWS:
            continue
        limit = max(_LEAST_SHARE, _UNUSUAL * largest)
        if missing > limit * rows and seen >= _LEARNING_LOADS and at >= accepted_before:
            yield at, Band(rows * (1 - largest), rows * (1 - limit), None)
        else:
            largest, seen = max(largest, missing / rows), seen + 1


def missed_peaks(starts: Column, rows: Column) -> Iterator[tuple[int, int, Band]]:
    """Yield the feed and the load that should have brought a monthly peak or file which is now overdue."""
    usual, lengths = medians(rows, low=True), sizes(rows)
    least = np.maximum(_PEAK * usual, FEWEST_ROWS)
    for feed in np.flatnonzero((lengths >= _TWO_MONTHS) & (most(rows) > least)).tolist():
        times, moved = (each[feed, : lengths[feed]].tolist() for each in (starts, rows))
        yield from ((feed, *each) for each in _overdue(times, moved, usual.item(feed), least.item(feed)))


def _overdue(
    starts: Sequence[datetime], rows: Sequence[float], usual: float, least: float
) -> Iterator[tuple[int, Band]]:
    high = [at for at, moved in enumerate(rows) if moved > least]
    peaks = [high[0], *(b for a, b in pairwise(high) if starts[b] - starts[a] > _ONE_PEAK)]
    for at, (peak, following) in enumerate(pairwise([*peaks, len(rows) - 1])):
        gap = starts[following] - starts[peak]
        if gap < _SHORTEST_MONTH and following != len(rows) - 1:
            return
        # The clean-up leaves only two earlier files, but among other loads two peaks can be chance.
        if gap > _LONGEST_MONTH and at >= (3 if usual else 1):
            if rows[bisect_left(starts, starts[peak] + _LONGEST_MONTH)] <= least:
                earlier = peaks[: at + 1]
                yield _due(starts, earlier), Band(median(rows[each] for each in earlier), least + 1, None)
        elif gap > _LONGEST_MONTH:
            return


def _due(starts: Sequence[datetime], peaks: Sequence[int]) -> int:
    """Return the first load at the place in the month of an earlier peak. A reload must not begin later."""
    first, last = (
        bisect_left(starts, starts[peaks[-1]] + wait) for wait in (_SHORTEST_MONTH, _LONGEST_MONTH)
    )
    days = {starts[peak].date() for peak in peaks}
    alike = (at for at in range(first, last) if any(time.date() in days for time in like_days(starts[at])[0]))
    return next(alike, first)
