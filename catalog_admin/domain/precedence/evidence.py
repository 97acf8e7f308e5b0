"""The runs of each batch, how they turned out, and how far their order can be trusted."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import islice

from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.history.loads import History, Outcome
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.precedence.links import (
    Links,
    children,
    derive,
    descendants,
    package_links,
    succeeded,
)

STEADINESS_RUNS = 20
STEADY_SHARE = 0.8
STEADY_AFTER_RUNS = 3


class Result(StrEnum):
    """How a run turned out, including what its status code hides."""

    SUCCESS = "Success"
    FAILED = "Failed"
    RUNNING = "Running"
    STUCK = "Stuck"
    ABORTED = "Aborted"
    SKIPPED = "Restart skip"
    SILENT = "Silent skip"
    IDLE = "Idle or disabled"
    UNKNOWN = "Unknown"


_BY_STATUS = {Status.FAILED: Result.FAILED, Status.ABORTED: Result.ABORTED, Status.SKIPPED: Result.IDLE}


@dataclass(frozen=True, slots=True)
class Steadiness:
    """How often a link held in the recent full runs that the package took part in."""

    held: int
    runs: int

    @property
    def share(self) -> float | None:
        return self.held / self.runs if self.runs > 1 else None

    @property
    def is_steady(self) -> bool:
        return self.runs >= STEADY_AFTER_RUNS and self.held >= STEADY_SHARE * self.runs

    @property
    def brief(self) -> str:
        return f"{self.held} of {self.runs}" if self.runs > 1 else ""

    @property
    def words(self) -> str:
        return f"in {self.held} of the last {self.runs} runs" if self.runs > 1 else "too little history"


class Habits:
    """The predecessors that each package had over some runs of its batch."""

    def __init__(self, runs: Iterable[dict[int, int | None]]) -> None:
        self._seen: defaultdict[int, list[int | None]] = defaultdict(list)
        for links in runs:
            for package_id, before in links.items():
                self._seen[package_id].append(before)

    def steadiness(self, package_id: int, before: int | None) -> Steadiness:
        seen = self._seen.get(package_id, [])
        return Steadiness(seen.count(before), len(seen))


class Evidence:
    """Answers about the batch runs of one reading. Each run is worked out once, when first asked about."""

    def __init__(self, history: History, skips: Iterable[Skip]) -> None:
        self.history, self.catalog = history, history.catalog
        self._skips = {skip.start.run.id: skip for skip in skips if skip.start.outcome == Outcome.SKIPPED}
        self._skips_under: defaultdict[int, Counter[Result]] = defaultdict(Counter)
        for skip in self._skips.values():
            for ancestor in self.catalog.ancestors(skip.start.run):
                self._skips_under[ancestor.id][Result.SILENT if skip.silent else Result.SKIPPED] += 1
        self._links: dict[int, Links] = {}

    @cached_property
    def batches(self) -> list[Package]:
        """Those that have run at top level, by name."""
        catalog = self.catalog
        found = [catalog.packages[id] for id in catalog.batch_ids if self._top_runs(id)]
        return sorted(found, key=lambda batch: (batch.name.casefold(), batch.id))

    def main_batch(self) -> Package | None:
        """The one with the most packages in a recent run."""

        def size(batch: Package) -> int:
            return max(len(self.catalog.children_of(run.id)) for run in self.runs(batch.id)[-5:])

        return max(self.batches, key=size, default=None)

    def runs(self, batch_id: int) -> Sequence[Execution]:
        """Its top-level runs, oldest first. For a sub-batch, which has none, all its runs."""
        return self._top_runs(batch_id) or self._whole_runs(batch_id)

    def latest_success(self, batch_id: int) -> Execution | None:
        return next(filter(succeeded, reversed(self.runs(batch_id))), None)

    def default_run(self, batch_id: int) -> Execution:
        return self.latest_success(batch_id) or self.runs(batch_id)[-1]

    def links(self, run: Execution) -> Links:
        if run.id not in self._links:
            self._links[run.id] = derive(children(self.catalog, run))
        return self._links[run.id]

    def package_links(self, run: Execution) -> dict[int, int | None]:
        return package_links(self.catalog, self.links(run))

    def result(self, run: Execution) -> Result:
        if skip := self._skips.get(run.id):
            return Result.SILENT if skip.silent else Result.SKIPPED
        if self.history.is_stuck(run, self.catalog.now):
            return Result.STUCK
        if run.is_open:
            return Result.RUNNING
        if run.status == Status.SUCCESS:
            return Result.SUCCESS if self.history.is_real_load(run) else Result.IDLE
        return _BY_STATUS.get(run.status, Result.UNKNOWN)

    def overall_result(self, run: Execution) -> Result:
        """A batch that reported success is no better than the skips inside it."""
        result = self.result(run)
        if result == Result.SUCCESS and (inside := self._skips_under.get(run.id)):
            return Result.SILENT if inside[Result.SILENT] else Result.SKIPPED
        return result

    def skipped_share(self, run: Execution) -> tuple[int, int]:
        """How many packages skipped, and how many started. A sub-batch counts as the packages in it."""
        leaves = [row for row in descendants(self.catalog, run) if not self.catalog.children_of(row.id)]
        return sum(row.id in self._skips for row in leaves), len(leaves)

    def is_full(self, run: Execution) -> bool:
        """It succeeded, started packages, and none of them skipped."""
        started = self.catalog.is_whole(run) and bool(self.catalog.children_of(run.id))
        return started and succeeded(run) and run.id not in self._skips_under

    def full_runs(self, batch_id: int, up_to_id: int) -> Iterable[Execution]:
        """Newest first, at any level."""
        runs = self.catalog.runs_of(batch_id)
        end = bisect_right(runs, up_to_id, key=lambda run: run.id)
        return (runs[at] for at in reversed(range(end)) if self.is_full(runs[at]))

    def last_full_run(self, run: Execution) -> Execution | None:
        """The latest before `run`, or failing that the first after it."""
        others = [other for other in self.runs(run.package_id) if other.id != run.id and self.is_full(other)]
        earlier = [other for other in others if other.id < run.id]
        return earlier[-1] if earlier else next(iter(others), None)

    def habits(self, run: Execution) -> Habits:
        """Over the last full runs of the same batch, up to and including `run`."""
        recent = islice(self.full_runs(run.package_id, run.id), STEADINESS_RUNS)
        return Habits(map(self.package_links, recent))

    def _top_runs(self, batch_id: int) -> list[Execution]:
        """A run whose parent was not read counts as one."""
        return [run for run in self._whole_runs(batch_id) if next(self.catalog.ancestors(run), None) is None]

    def _whole_runs(self, batch_id: int) -> list[Execution]:
        return list(filter(self.catalog.is_whole, self.catalog.runs_of(batch_id)))
