"""One batch run as bars on a time axis. Positions are seconds after `Timeline.origin`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate, pairwise

from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.history import History
from catalog_admin.domain.precedence.batch_runs import BatchRuns, Steadiness
from catalog_admin.domain.precedence.links import spine
from catalog_admin.domain.runs.result import RunResult

_OPEN_END_SHARE = 0.03  # of the run: how far a bar with no known end reaches past the last recorded time


@dataclass(frozen=True, slots=True)
class Bar:
    run: Execution
    package: Package
    result: RunResult
    start: float
    end: float  # as drawn: never before the start, and also set where the run has no end
    before: Execution | None  # the predecessor, among the children of the same parent
    steadiness: Steadiness
    position: int  # in the order of starting, from 1, among the children of the same parent
    usual_seconds: float | None
    suspect: bool  # the duration is negative or inflated by the clock, or a time is absurd
    on_spine: bool
    is_batch: bool

    @property
    def id(self) -> int:
        return self.run.id

    @property
    def before_package_id(self) -> int | None:
        return self.before.package_id if self.before else None

    @property
    def wait_seconds(self) -> float | None:
        """Return the seconds from the predecessor's end to this start."""
        ended = self.before.end if self.before else None
        return (self.run.start - ended).total_seconds() if self.run.start and ended else None

    @property
    def has_true_length(self) -> bool:
        """Whether the bar is as long as the run took, or has taken so far."""
        return not self.suspect and (self.run.end is not None or self.result == RunResult.RUNNING)

    @property
    def worked_seconds(self) -> float | None:
        """Return the duration if the run really loaded and the clock did not distort it, or else None."""
        return self.run.seconds if self.result == RunResult.SUCCESS and not self.suspect else None


@dataclass(frozen=True)
class Concurrency:
    """How many packages ran at once. Each step holds from its time until the next."""

    steps: Sequence[tuple[float, int]]

    @classmethod
    def of(cls, spans: Iterable[tuple[float, float]]) -> "Concurrency":
        """Return the steps that these starts and ends make."""
        changes: Counter[float] = Counter()
        for start, end in spans:
            if end > start:
                changes[start] += 1
                changes[end] -= 1
        times = sorted(changes)
        return cls(list(zip(times, accumulate(changes[time] for time in times), strict=True)))

    @cached_property
    def peak(self) -> int:
        return max((number for _, number in self.steps), default=0)

    @cached_property
    def seconds_at(self) -> Mapping[int, float]:
        found: defaultdict[int, float] = defaultdict(float)
        for (start, number), (end, _) in pairwise(self.steps):
            found[number] += end - start
        return dict(found)

    @property
    def average(self) -> float:
        total = sum(self.seconds_at.values())
        return sum(number * seconds for number, seconds in self.seconds_at.items()) / total if total else 0


@dataclass(frozen=True, eq=False)
class Timeline:
    run: Execution
    batch: Package
    origin: datetime
    seconds: float  # covers every bar, also one that ends after its batch; may be 0
    bars: Mapping[int, Bar]  # by execution ID, sub-batches' children included; siblings in order of starting
    untimed: Sequence[Execution]  # children with no start time, which cannot be drawn

    def children_of(self, execution_id: int) -> Sequence[Bar]:
        return self._by_parent.get(execution_id, ())

    @property
    def top_bars(self) -> Sequence[Bar]:
        return self.children_of(self.run.id)

    @cached_property
    def spine(self) -> list[Bar]:
        """Return the critical path through the batch's own children, the earliest first."""
        return [bar for bar in self.top_bars if bar.on_spine]

    @cached_property
    def unfolded_spine(self) -> list[Bar]:
        """Return the critical path, with each sub-batch on it followed by its own."""
        return sorted(
            (bar for bar in self.bars.values() if bar.on_spine), key=lambda bar: (bar.start, bar.id)
        )

    @cached_property
    def leaves(self) -> list[Bar]:
        return [bar for bar in self.bars.values() if not bar.is_batch]

    def share(self, bar: Bar) -> float | None:
        """Return the bar's fraction of the whole run's time, if its length is known."""
        return (bar.end - bar.start) / self.seconds if self.seconds and bar.has_true_length else None

    def bar_of(self, package_id: int | None) -> Bar | None:
        return next((bar for bar in self.bars.values() if bar.package.id == package_id), None)

    def parent(self, bar: Bar) -> Bar | None:
        """Return the sub-batch that the bar ran in, if any."""
        return None if bar.run.parent_id is None else self.bars.get(bar.run.parent_id)

    def predecessor(self, bar: Bar) -> Bar | None:
        return self.bars[bar.before.id] if bar.before else None

    def successors(self, bar: Bar) -> list[Bar]:
        """Return the bars whose predecessor this is, the one on the critical path first."""
        siblings = self.children_of(bar.run.parent_id or 0)
        found = [other for other in siblings if other.before and other.before.id == bar.id]
        return sorted(found, key=lambda other: not other.on_spine)

    def chain_through(self, bar: Bar) -> set[int]:
        """Return the IDs of this bar, of all that led to it, and of all that it led to."""
        found = {bar.id}
        for other in self.children_of(bar.run.parent_id or 0):
            if other.before and other.before.id in found:
                found.add(other.id)
        step: Bar | None = bar
        while step:
            found.add(step.id)
            step = self.predecessor(step)
        return found

    @cached_property
    def concurrency(self) -> Concurrency:
        return Concurrency.of((bar.start, bar.end) for bar in self.leaves if not bar.suspect)

    @cached_property
    def _by_parent(self) -> Mapping[int | None, Sequence[Bar]]:
        return grouped(self.bars.values(), lambda bar: bar.run.parent_id)


class _Axis:
    """A run's time axis, in seconds from its earliest start."""

    def __init__(self, history: History, run: Execution, rows: Sequence[Execution]) -> None:
        self._now, self._absurd = history.catalog.now, (absurd := history.catalog.absurd)
        starts = (absurd.start_of(row) for row in (run, *rows))
        self.origin = min(filter(None, starts), default=absurd.last_time_of(run) or self._now)
        # An aborted batch's end is when it was closed, perhaps days later.
        end_is_reliable = run.status != Status.ABORTED and not history.durations.is_suspect(run)
        times = [absurd.last_time_of(run) if end_is_reliable else None]
        times += [time for row in rows for time in (absurd.start_of(row), absurd.last_time_of(row))]
        self.recorded = max(map(self._offset_of, times))

    def start_of(self, row: Execution) -> float:
        return self._offset_of(self._absurd.start_of(row))

    def end_of(self, row: Execution, result: RunResult) -> float:
        if row in self._absurd:  # Its length is unknown.
            return self.start_of(row)
        if row.end or result == RunResult.RUNNING:
            return max(self._offset_of(row.start), self._offset_of(row.end or self._now))
        # A run killed days ago must not stretch the axis to the present.
        return max(self.recorded * (1 + _OPEN_END_SHARE), 1)

    def _offset_of(self, time: datetime | None) -> float:
        return max((time - self.origin).total_seconds(), 0) if time else 0


def build_timeline(batch_runs: BatchRuns, run: Execution) -> Timeline:
    catalog, history = batch_runs.catalog, batch_runs.history
    rows, absurd = list(catalog.descendants(run)), catalog.absurd
    axis = _Axis(history, run, rows)
    bars: dict[int, Bar] = {}
    parents = [run]
    for parent in parents:
        links, habits = batch_runs.links(parent), batch_runs.habits(parent)
        parent_on_spine = parent == run or bars[parent.id].on_spine
        sound = (child for child in catalog.children(parent) if child not in absurd)
        on_spine = {step.id for step in spine(sound, links)} if parent_on_spine else set()
        for position, (id, before) in enumerate(links.items(), 1):
            row = catalog.by_id[id]
            result = batch_runs.history.result(row)
            bars[id] = Bar(
                run=row,
                package=catalog.packages[row.package_id],
                result=result,
                start=axis.start_of(row),
                end=axis.end_of(row, result),
                before=before,
                steadiness=habits.steadiness(row.package_id, before.package_id if before else None),
                position=position,
                usual_seconds=history.durations.usual_seconds(row.package_id, absurd.start_of(row)),
                suspect=row in absurd or history.durations.is_suspect(row),
                on_spine=id in on_spine,
                is_batch=catalog.has_children(row),
            )
            if bars[id].is_batch:
                parents.append(row)
    seconds = max([axis.recorded, *(bar.end for bar in bars.values())])
    untimed = [row for row in rows if row.id not in bars]
    return Timeline(run, catalog.packages[run.package_id], axis.origin, seconds, bars, untimed)
