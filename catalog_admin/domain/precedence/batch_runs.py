"""The runs of each batch, and how far their order can be trusted."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.history.history import History
from catalog_admin.domain.precedence.links import Links, derive, package_links

STEADINESS_RUNS = 20
STEADY_SHARE = 0.8
STEADY_AFTER_RUNS = 3


@dataclass(frozen=True, slots=True)
class Steadiness:
    """How often a package had the same predecessor in the recent full runs that it took part in."""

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


class BatchRuns:
    """Answers about a catalog's batch runs. Each run is worked out once, when first asked about."""

    def __init__(self, history: History) -> None:
        self.history, self.catalog = history, history.catalog
        self._links: dict[int, Links] = {}

    def main_batch(self) -> Package | None:
        """Return the batch with the most packages in a recent run."""

        def size(batch: Package) -> int:
            return max((len(self.catalog.children(run)) for run in self.runs(batch.id)[-5:]), default=0)

        return max(self.catalog.top_batches, key=size, default=None)

    def runs(self, batch_id: int) -> Sequence[Execution]:
        """Return a batch's top-level runs, oldest first. For a sub-batch, which has none, all its runs."""
        whole = list(filter(self.catalog.is_whole, self.catalog.runs_of(batch_id)))
        return [run for run in whole if self.catalog.parent(run) is None] or whole

    def run_before(self, batch_id: int, run_id: int) -> Execution | None:
        """Return the batch's latest top-level run before this one that `runs` does not list."""
        earlier = (run for run in reversed(self.catalog.top_runs.get(batch_id, ())) if run.id < run_id)
        unread = (run for run in earlier if not self.catalog.is_whole(run))
        return next((run for run in unread if run.id >= self.catalog.unread.copied_from_id), None)

    def latest_success(self, batch_id: int) -> Execution | None:
        return next((run for run in reversed(self.runs(batch_id)) if run.succeeded), None)

    def default_run(self, batch_id: int) -> Execution:
        return self.latest_success(batch_id) or self.runs(batch_id)[-1]

    def opening_run(self, batch_id: int) -> Execution:
        """Return the latest run if it is open or failed, or else the default run."""
        latest = self.runs(batch_id)[-1]
        return latest if latest.is_open or latest.status == Status.FAILED else self.default_run(batch_id)

    def links(self, run: Execution) -> Links:
        if run.id not in self._links:
            self._links[run.id] = derive(self.catalog.children(run))
        return self._links[run.id]

    def package_links(self, run: Execution) -> dict[int, int | None]:
        return package_links(self.catalog, self.links(run))

    def skipped_share(self, run: Execution) -> tuple[int, int]:
        """Return how many packages skipped and how many started. A sub-batch counts as its packages."""
        leaves = [row for row in self.catalog.descendants(run) if not self.catalog.has_children(row)]
        return sum(
            not self.catalog.has_children(skip.start.run) for skip in self.history.skips_inside(run)
        ), len(leaves)

    def is_full(self, run: Execution) -> bool:
        """Whether it is a full run that started packages."""
        return self.catalog.has_children(run) and self.history.is_full_run(run)

    def is_weak(self, run: Execution) -> bool:
        """Whether the run says little about the usual order."""
        skipped, started = self.skipped_share(run)
        return not started or skipped * 2 > started or not run.succeeded

    def full_runs(self, batch_id: int, up_to_id: int) -> Iterable[Execution]:
        """Yield the batch's full runs up to an ID, at any level, newest first."""
        runs = self.catalog.runs_of(batch_id)
        end = bisect_right(runs, up_to_id, key=lambda run: run.id)
        return (runs[at] for at in reversed(range(end)) if self.is_full(runs[at]))

    def last_full_run(self, run: Execution) -> Execution | None:
        """Return the latest full run before `run`, or else the first after it."""
        others = [other for other in self.runs(run.package_id) if other.id != run.id and self.is_full(other)]
        earlier = [other for other in others if other.id < run.id]
        return earlier[-1] if earlier else next(iter(others), None)

    def habits(self, run: Execution) -> Habits:
        """Return the predecessors seen in the batch's last full runs, up to and including `run`."""
        recent = islice(self.full_runs(run.package_id, run.id), STEADINESS_RUNS)
        return Habits(map(self.package_links, recent))
