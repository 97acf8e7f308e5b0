"""Playing a batch's packages through a number of parallel lanes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from heapq import heapify, heappop, heappush


def play(
    seconds: Sequence[float],
    after: Sequence[int],
    order: Sequence[int],
    lanes: int,
    running: Collection[int] = (),
) -> list[float]:
    """Return when each package ends. A free lane takes the first package in `order` that is ready.

    `after` has a bit for each lower-numbered package to wait for. The `running` ones hold a lane from the
    start, and those that are neither running nor in `order` have ended already.
    """
    ends = [0.0] * len(seconds)
    unfinished = sum(1 << at for at in (*order, *running))
    # A package watches one that it waits for, and looks again when that ends, so no pairs are ever listed.
    watchers: defaultdict[int, list[int]] = defaultdict(list)
    ready: list[int] = []
    busy = [(seconds[at], at) for at in running]
    heapify(busy)
    now = 0.0
    woken: Sequence[int] = range(len(order))
    while True:
        for place in woken:
            if awaited := (after[order[place]] & unfinished).bit_length():
                watchers[awaited - 1].append(place)
            else:
                heappush(ready, place)
        while ready and len(busy) < lanes and not (busy and busy[0][0] <= now):
            at = order[heappop(ready)]
            heappush(busy, (now + seconds[at], at))
        if not busy:
            return ends
        now, at = heappop(busy)
        ends[at] = now
        unfinished ^= 1 << at
        woken = watchers.pop(at, ())


def longest_chain(after: Sequence[int], ends: Sequence[float]) -> list[int]:
    """Return the packages that lead to the last end, each waiting for the one before it."""
    by_end = sorted(range(len(ends)), key=lambda at: (ends[at], at), reverse=True)
    chain = by_end[:1]
    for at in by_end[1:]:
        if after[chain[-1]] >> at & 1:
            chain.append(at)
    return chain[::-1]
