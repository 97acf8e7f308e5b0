"""How long a batch would take with other numbers of lanes, or with a faster package."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.timing.lanes import longest_chain, play
from catalog_admin.domain.timing.workload import Workload, measured_runs

_NEAR_ENOUGH = 1.02  # Lanes have stopped helping once the batch is this near to its shortest.
_CURVE_POINTS = 12


@dataclass(frozen=True, slots=True)
class LengthRange:
    lanes: int
    shortest_seconds: float  # keeping only the declared order
    longest_seconds: float  # keeping every order that has always held


@dataclass(frozen=True, slots=True)
class LaneLimit:
    """The point beyond which lanes stop helping."""

    lanes: int
    seconds: float
    chain: Sequence[Package]  # what sets it: packages that wait for each other
    longest: Package  # in that chain


def workload_of(analysis: Analysis, run: Execution) -> Workload | None:
    """Return the work of this run if it is a full one, or else of the last full run before or after it."""
    runs = measured_runs(analysis, run.package_id, run.id)
    runs = runs or measured_runs(analysis, run.package_id, analysis.catalog.executions[-1].id)
    return Workload(analysis.catalog, runs[0], runs) if runs else None


class Widening:
    """One run played again. `faster` gives the share of its time that a package saves, by package ID."""

    def __init__(self, workload: Workload, faster: Mapping[int, float] | None = None) -> None:
        self.workload = workload
        savings = [
            seconds * (faster or {}).get(id, 0)
            for id, seconds in zip(workload.package_ids, workload.seconds, strict=True)
        ]
        self._saved = sum(savings)
        self._today = [wait + took for wait, took in zip(workload.waits, workload.seconds, strict=True)]
        self._seconds = [took - saved for took, saved in zip(self._today, savings, strict=True)]
        self._longest_first = sorted(workload.start_order, key=lambda at: -self._seconds[at])

    @property
    def today_seconds(self) -> float:
        return self.workload.loads[-1].end + self.workload.closing_seconds

    @cached_property
    def replayed_seconds(self) -> float:
        """The length of the run when played with nothing changed, which shows how well the model fits."""
        work = self.workload
        return max(play(self._today, work.held, work.start_order, work.lanes)) + work.closing_seconds

    def at(self, lanes: int) -> LengthRange:
        """Return the batch's length with so many lanes.

        The engine's choice among ready packages is not recorded, so several choices are tried.
        """
        work = self.workload
        held = self._length(work.held, work.start_order, lanes)
        # What the replay cannot explain, such as a sub-batch's own limit, is taken to remain.
        lengths = [held * self.today_seconds / self.replayed_seconds if self.replayed_seconds else held]
        if lanes != work.lanes or self._saved:
            lengths += [
                held,
                self._length(work.declared, work.start_order, lanes),
                self._length(work.declared, self._longest_first, lanes),
            ]
        if lanes < work.lanes:  # The choice matters most when packages queue, so unlucky ones count too.
            lengths += [
                self._length(work.held, order[::-1], lanes)
                for order in (work.start_order, self._longest_first)
            ]
        # Without more lanes, whatever keeps today's order still keeps it.
        floor = self.today_seconds - self._saved if lanes <= work.lanes else 0
        return LengthRange(lanes, max(min(lengths), floor), max(*lengths, floor))

    def curve(self) -> list[LengthRange]:
        """Return the lengths from one lane to past the point where more stop helping."""
        today = self.workload.lanes
        most = max(min(self.declared_limit.lanes + 1, 4 * today + 4), self.held_limit.lanes + 1, today + 2)
        spread = {round(most ** (step / _CURVE_POINTS)) for step in range(_CURVE_POINTS + 1)}
        numbers = range(1, most + 1) if most <= 2 * _CURVE_POINTS else sorted(spread | {today})
        return [self.at(lanes) for lanes in numbers]

    @cached_property
    def held_limit(self) -> LaneLimit:
        return self._limit(self.workload.held, self.workload.start_order)

    @cached_property
    def declared_limit(self) -> LaneLimit:
        return self._limit(self.workload.declared, self._longest_first)

    def _length(self, after: Sequence[int], order: Sequence[int], lanes: int) -> float:
        return max(play(self._seconds, after, order, lanes)) + self.workload.closing_seconds

    def _limit(self, after: Sequence[int], order: Sequence[int]) -> LaneLimit:
        work, most = self.workload, len(self._seconds)
        ends = play(self._seconds, after, order, most)
        seconds = max(ends) + work.closing_seconds

        def is_enough(lanes: int) -> bool:
            return self._length(after, order, lanes) <= seconds * _NEAR_ENOUGH

        too_few = int(sum(self._seconds) / (seconds * _NEAR_ENOUGH)) if seconds else 0
        step = 1
        while not is_enough(too_few + step):
            too_few, step = too_few + step, step * 4
        lanes = too_few + 1 + bisect_left(range(too_few + 1, too_few + step), True, key=is_enough)
        chain = longest_chain(after, ends)
        packages = {at: work.catalog.packages[work.package_ids[at]] for at in chain}
        return LaneLimit(
            lanes, seconds, [*packages.values()], packages[max(chain, key=self._seconds.__getitem__)]
        )
