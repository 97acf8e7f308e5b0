"""Which bar goes on which row: a row per package, or packed into parallel lanes."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from catalog_admin.domain.groups import grouped
from catalog_admin.domain.precedence.timeline import Bar, Timeline


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    depth: int  # 0 for the batch's own children
    bars: Sequence[Bar]


def package_rows(timeline: Timeline, folded: Container[int] = ()) -> list[Row]:
    """Return a row per package by start, each sub-batch followed by its children unless `folded`."""
    rows: list[Row] = []
    waiting = _by_package(timeline.top_bars, 0)[::-1]
    while waiting:
        rows.append(row := waiting.pop())
        if row.bars[0].package.id not in folded:
            inside = (child for bar in row.bars for child in timeline.children_of(bar.id))
            waiting += _by_package(inside, row.depth + 1)[::-1]
    return rows


def lane_rows(timeline: Timeline, folded: Container[int] = ()) -> list[Row]:
    """Return the batch's own lanes, then those of each sub-batch whose package is not `folded`."""
    rows: list[Row] = []
    groups = [("Lane", 0, timeline.top_bars)]
    for title, depth, bars in groups:
        rows += [Row(f"{title} {number}", depth, lane) for number, lane in enumerate(pack(bars), 1)]
        opened = (bar for bar in bars if bar.is_batch and bar.package.id not in folded)
        groups += [(bar.package.name, depth + 1, timeline.children_of(bar.id)) for bar in opened]
    return rows


def pack(siblings: Iterable[Bar]) -> list[list[Bar]]:
    """Return the bars in as few lanes as possible. A bar stays in its predecessor's lane if that is free."""
    lanes: list[list[Bar]] = []
    lane_of: dict[int, int] = {}
    busy: list[tuple[float, int]] = []
    free: set[int] = set()
    lowest: list[int] = []  # a heap of the free lanes, and of some that have been taken since
    for bar in siblings:
        while busy and busy[0][0] <= bar.start:
            free.add(released := heappop(busy)[1])
            heappush(lowest, released)
        lane = lane_of[bar.before.id] if bar.before else -1
        while lane not in free and lowest:
            lane = heappop(lowest)
        if lane not in free:
            lane = len(lanes)
            lanes.append([])
        free.discard(lane)
        lanes[lane].append(bar)
        lane_of[bar.id] = lane
        heappush(busy, (bar.end, lane))
    return lanes


def _by_package(bars: Iterable[Bar], depth: int) -> list[Row]:
    groups = grouped(bars, lambda bar: bar.package.id)
    return [Row(group[0].package.name, depth, group) for group in groups.values()]
