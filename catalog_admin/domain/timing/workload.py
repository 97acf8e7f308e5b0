"""A batch as work to be scheduled: its packages, the orders that have always held, and its lanes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from operator import attrgetter, or_
from typing import NamedTuple

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.precedence.batch_runs import STEADINESS_RUNS
from catalog_admin.domain.precedence.timeline import Concurrency

MOST_PACKAGES = 20_000  # The orders take a bit for each pair of packages.


class PlacedLoad(NamedTuple):
    """A package's run, in seconds after the start of its batch."""

    run: Execution
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class MeasuredRun:
    """A full run in which every time can be trusted."""

    run: Execution
    loads: Sequence[PlacedLoad]  # in the order of ending

    @property
    def package_ids(self) -> frozenset[int]:
        return frozenset(load.run.package_id for load in self.loads)


def leaf_runs(catalog: Catalog, run: Execution) -> list[Execution]:
    """Return the runs that do a run's work: those of packages that are no batch, which may be itself."""
    return [row for row in (run, *catalog.descendants(run)) if row.package_id not in catalog.batch_ids]


def has_true_duration(analysis: Analysis, run: Execution) -> bool:
    """Whether the run has a duration that no clock trouble has spoiled."""
    if run.seconds is None or run in analysis.catalog.absurd:
        return False
    return not analysis.history.durations.is_suspect(run)


def measured_runs(analysis: Analysis, batch_id: int, up_to_id: int) -> list[MeasuredRun]:
    """Return the batch's last full runs with sound times, up to an ID, newest first."""
    return list(islice(_measured_runs(analysis, batch_id, up_to_id), STEADINESS_RUNS))


def _measured_runs(analysis: Analysis, batch_id: int, up_to_id: int) -> Iterator[MeasuredRun]:
    absurd, durations = analysis.catalog.absurd, analysis.history.durations
    for run in reversed(analysis.catalog.runs_of(batch_id)):
        if run.id > up_to_id or not (run.start and analysis.history.is_full_run(run)):
            continue
        leaves, origin = leaf_runs(analysis.catalog, run), run.start
        if not 0 < len(leaves) <= MOST_PACKAGES or not has_true_duration(analysis, run):
            continue
        # A start that was refused has no end, and took no time.
        ended = [row for row in leaves if row.end or row.is_open]
        loads = [
            PlacedLoad(row, (row.start - origin).total_seconds(), (row.end - origin).total_seconds())
            for row in ended
            if row.start and row.end and row not in absurd and not durations.is_suspect(row)
        ]
        if loads and len(loads) == len(ended):
            yield MeasuredRun(run, sorted(loads, key=attrgetter("end", "start")))


class Workload:
    """The packages of one run, numbered in the order of ending. A set of them is a bit for each number."""

    def __init__(self, catalog: Catalog, model: MeasuredRun, evidence: Sequence[MeasuredRun]) -> None:
        self.catalog, self.run, self.loads, self.evidence = catalog, model.run, model.loads, evidence
        self.package_ids = [load.run.package_id for load in self.loads]
        self.seconds = [load.end - load.start for load in self.loads]
        ends = [load.end for load in self.loads]
        self._ended_before = [min(bisect_right(ends, load.start), at) for at, load in enumerate(self.loads)]
        # What the engine took to start each package, once the one before it had ended.
        self.waits = [
            max(load.start - (ends[ended - 1] if ended else 0), 0)
            for load, ended in zip(self.loads, self._ended_before, strict=True)
        ]
        self.closing_seconds = max((self.run.seconds or 0) - ends[-1], 0)
        self.start_order = sorted(
            range(len(ends)), key=lambda at: (self.loads[at].start, self.loads[at].run.id)
        )

    @cached_property
    def lanes(self) -> int:
        """The most packages that ran at once."""
        return max(Concurrency.of((load.start, load.end) for load in self.loads).peak, 1)

    @cached_property
    def held(self) -> list[int]:
        """For each package, those that had ended before it started in every run that had both."""
        held = [(1 << ended) - 1 for ended in self._ended_before]
        bits = {package_id: 1 << at for at, package_id in enumerate(self.package_ids)}
        number, everyone = {id: at for at, id in enumerate(self.package_ids)}, (1 << len(held)) - 1
        for other in self.evidence:
            if other.run.id == self.run.id:
                continue
            last = {load.run.package_id: load for load in other.loads}
            loads = [load for load in other.loads if last[load.run.package_id] is load]
            ends = [load.end for load in loads]
            ended = list(accumulate((bits.get(load.run.package_id, 0) for load in loads), or_, initial=0))
            absent = everyone ^ ended[-1]
            for load in loads:
                if (at := number.get(load.run.package_id)) is not None:
                    before = ended[bisect_right(ends, load.start)]
                    held[at] &= before | absent if absent else before
        return held

    @cached_property
    def declared(self) -> list[int]:
        """For each package, those of `held` that have a lower `ExecutionOrder` in a batch that has both."""
        inside: dict[Execution, int] = {}  # each run under the batch, with the packages that it stands for
        paths = [self.path(at) for at in range(len(self.loads))]
        for at, path in enumerate(paths):
            for row in path:
                inside[row] = inside.get(row, 0) | 1 << at

        def order(row: Execution) -> int | None:
            return self.catalog.package_of(row).declared_order

        lower: dict[int, int] = {}
        ordered = sorted((row for row in inside if order(row) is not None), key=lambda row: order(row) or 0)
        for siblings in grouped(ordered, lambda row: row.parent_id).values():
            earlier = 0
            for stage in grouped(siblings, order).values():
                lower |= dict.fromkeys((row.id for row in stage), earlier)
                for row in stage:
                    earlier |= inside[row]
        return [
            held & sum(lower.get(row.id, 0) for row in path)
            for held, path in zip(self.held, paths, strict=True)
        ]

    def path(self, at: int) -> list[Execution]:
        """Return a package's run, and those of the sub-batches that it ran in."""
        run = self.loads[at].run
        return [run, *(row for row in self.catalog.ancestors(run) if row.id > self.run.id)]
