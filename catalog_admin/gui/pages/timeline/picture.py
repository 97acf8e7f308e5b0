"""What the chart shows: the bars as arrays, so that a frame costs only what is in view."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catalog_admin.domain.precedence.compare import stopped_short
from catalog_admin.domain.precedence.layout import lane_rows, package_rows
from catalog_admin.domain.precedence.timeline import Bar, Timeline
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.timing.progress import RunProgress

RESULTS = list(RunResult)
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Ghost:
    """A package as it ran in the other run, from that run's own start, or as it is expected to run."""

    row: int
    start: float
    end: float
    name: str = ""


def _shared_prefix(names: set[str]) -> str:
    """The leading words that every name has, and that a narrow bar can therefore spare."""
    columns = zip(*(name.split("_")[:-1] for name in names), strict=False)
    return "".join(f"{words[0]}_" for words in takewhile(lambda words: len(set(words)) == 1, columns))


def _array(items: Sequence[Bar | Ghost], field: str, kind: type) -> NDArray[Any]:
    return np.array([getattr(item, field) for item in items], dtype=kind)


class Picture:
    def __init__(
        self,
        timeline: Timeline,
        lanes: bool = False,
        folded: Collection[int] = (),
        other: Timeline | None = None,
        progress: RunProgress | None = None,
    ) -> None:
        self.timeline, self.lanes, self.folded, self.other = timeline, lanes, frozenset(folded), other
        self.progress = progress
        arrange = lane_rows if lanes else package_rows
        self.rows = arrange(timeline, self.folded)
        self.bars = [bar for row in self.rows for bar in row.bars]
        self.index = {bar.id: at for at, bar in enumerate(self.bars)}
        self.row = np.array([at for at, row in enumerate(self.rows) for _ in row.bars], dtype=int)
        self.start, self.end = _array(self.bars, "start", float), _array(self.bars, "end", float)
        self.on_spine, self.suspect = _array(self.bars, "on_spine", bool), _array(self.bars, "suspect", bool)
        self.result = np.array([RESULTS.index(bar.result) for bar in self.bars], dtype=int)
        self.before = np.array([self.index[b.before.id] if b.before else -1 for b in self.bars], dtype=int)
        self._prefix = _shared_prefix({bar.package.name for bar in self.bars})
        self.labels = [(row.label, row.depth) for row in self.rows]
        self.removed_rows: set[int] = set()
        ghosts = self._place_ghosts(other) if other else self._place_expected(progress) if progress else []
        self.ghost_row, self.ghost_names = _array(ghosts, "row", int), [ghost.name for ghost in ghosts]
        self.ghost_start, self.ghost_end = _array(ghosts, "start", float), _array(ghosts, "end", float)
        self.seconds = (
            max(timeline.seconds, other.seconds if other else 0, self.ghost_end.max(initial=0)) or 1
        )
        self.step_times, running = np.array(timeline.concurrency.steps or [(0, 0)], dtype=float).T
        self.worked_until = np.cumsum(np.append(0, running[:-1] * np.diff(self.step_times)))  # in seconds
        self.selected: Bar | None = None
        self.matches: list[Bar] | None = None
        self.chain: Mask = np.zeros(len(self.bars), dtype=bool)
        self.bright: Mask = ~self.chain

    def emphasise(self, selected: Bar | None, matches: list[Bar] | None) -> None:
        """What a search found stays bright, or else the selected bar's chain, or else everything."""
        self.selected, self.matches = selected, matches
        self.chain = self._mask(self.timeline.chain_through(selected) if selected else ())
        if matches is not None:
            self.bright = self._mask([bar.id for bar in matches])
        else:
            self.bright = self.chain if selected and not selected.is_batch else ~self._mask(())

    def shortened(self, name: str) -> str:
        """Return a name without the words that all begin with."""
        return name.replace(self._prefix, "…", 1) if self._prefix else name

    def row_of(self, bar: Bar) -> int:
        return int(self.row[self.index[bar.id]])

    def span_of(self, rows: range) -> tuple[float, float] | None:
        """The first and the last start among these rows."""
        starts = self.start[(self.row >= rows.start) & (self.row < rows.stop)]
        return (float(starts.min()), float(starts.max())) if len(starts) else None

    def bar_near(self, row: int, second: float) -> tuple[Bar, float] | None:
        """The nearest bar of a row, and how many seconds away it is."""
        if not 0 <= row < len(self.rows):
            return None
        distances = ((max(bar.start - second, second - bar.end, 0), bar) for bar in self.rows[row].bars)
        distance, bar = min(distances, key=lambda found: found[0])
        return bar, distance

    def _mask(self, ids: Collection[int]) -> Mask:
        mask = np.zeros(len(self.bars), dtype=bool)
        mask[[self.index[id] for id in ids if id in self.index]] = True
        return mask

    def _place_ghosts(self, other: Timeline) -> list[Ghost]:
        """Each on its package's row. A package that has gone gets a row at the end."""
        rows = {bar.package.id: self.row_of(bar) for bar in self.bars}
        present = {bar.package.id for bar in self.timeline.bars.values()}
        for bar in () if self.lanes else other.bars.values():
            if bar.package.id not in present and bar.package.id not in rows:
                rows[bar.package.id] = len(self.labels)
                self.labels.append((bar.package.name, 0))
                if not stopped_short(self.timeline, other, bar):
                    self.removed_rows.add(rows[bar.package.id])
        return [
            Ghost(rows[bar.package.id], bar.start, bar.end)
            for bar in other.bars.values()
            if bar.package.id in rows
        ]

    def _place_expected(self, progress: RunProgress) -> list[Ghost]:
        """The rest of each running bar, and what is to come: on a new row, or in a lane that will be free."""
        origin, ghosts = self.timeline.origin, []
        free_at = {at: row.bars[-1].end for at, row in enumerate(self.rows) if not row.bars[-1].is_batch}
        for step in (*progress.running, *sorted(progress.to_come, key=lambda step: step.start or origin)):
            if step.start is None or step.end is None or (step.run and step.run.id not in self.index):
                continue
            start, end = ((time - origin).total_seconds() for time in (step.start, step.end))
            if step.run:
                bar = self.timeline.bars[step.run.id]
                row, start = self.row_of(bar), bar.end
            else:
                free = (at for at, until in free_at.items() if until <= start + 1) if self.lanes else iter(())
                if (row := next(free, len(self.labels))) == len(self.labels):
                    self.labels.append(("To come" if self.lanes else step.package.name, 0))
            free_at[row] = end
            ghosts.append(Ghost(row, start, end, "" if step.run else step.package.name))
        return ghosts
