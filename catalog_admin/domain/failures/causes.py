"""Failed runs, each with one root cause, grouped by that cause."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.failures.messages import ErrorMessage
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.history import History


@dataclass(frozen=True)
class RootCause:
    package: Package  # where the failure began
    run: Execution  # of that package
    message: ErrorMessage | None  # None if nothing was logged

    @property
    def sentence(self) -> str:
        return self.message.sentence if self.message else ""

    @property
    def words(self) -> str:
        """The package, the sentence and the code."""
        if self.message is None:
            return f"{self.package.name} logged no error."
        code = f" (code {self.message.code_words})" if self.message.code_words else ""
        origin = ", according to SSISDB" if self.message.is_from_ssisdb else ""
        return f"{self.package.name}{origin}: {self.message.words}{code}"

    @property
    def cause_id(self) -> str:
        """What failures with the same cause share. With no text, only one package's can be alike."""
        unknown = f"{self.package.id} {self.message.code if self.message else None}"
        known = self.message.fingerprint if self.message else ""
        return sha256((known or unknown).encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class FailedRun:
    run: Execution  # at top level
    batch: Package
    root: RootCause
    time: datetime | None
    loads_lost: int
    has_cycle: bool  # without one, its cost is not known
    cured: bool | None  # whether the package loaded at its next attempt; None if it has had none


@dataclass(frozen=True)
class FailureCause:
    id: str
    failures: Sequence[FailedRun]  # oldest first

    @property
    def latest(self) -> FailedRun:
        return self.failures[-1]

    @property
    def has_text(self) -> bool:
        return bool(self.latest.root.sentence)

    @property
    def summary(self) -> str:
        root = self.latest.root
        missing = "Error text not available" if root.message else "No error logged"
        return root.sentence or f"{missing} for {root.package.name}"

    @property
    def packages(self) -> list[Package]:
        return list(dict.fromkeys(failure.root.package for failure in self.failures))

    @property
    def times(self) -> list[datetime]:
        return sorted(failure.time for failure in self.failures if failure.time)

    @property
    def first_seen(self) -> datetime | None:
        return min(self.times, default=None)

    @property
    def last_seen(self) -> datetime | None:
        return max(self.times, default=None)

    @property
    def loads_lost(self) -> int:
        return sum(failure.loads_lost for failure in self.failures)

    @property
    def is_cost_known(self) -> bool:
        return all(failure.has_cycle for failure in self.failures)

    @property
    def retried(self) -> int:
        return sum(failure.cured is not None for failure in self.failures)

    @property
    def cured(self) -> int:
        return sum(bool(failure.cured) for failure in self.failures)


def failed_inside(catalog: Catalog, run: Execution) -> list[Execution]:
    """Return the failed runs below this one that have no failed child: where the failure began."""
    failed = [inner for inner in catalog.descendants(run) if inner.status == Status.FAILED]
    parents = {inner.parent_id for inner in failed}
    return [inner for inner in failed if inner.id not in parents]


def failed_top_runs(catalog: Catalog, days: float | None) -> list[Execution]:
    """Return the top-level runs that failed in the last `days`, oldest first."""
    failed = (run for run in catalog.unusual_runs if run.status == Status.FAILED and not catalog.parent(run))
    return [run for run in failed if is_within(run.last_time, catalog.now, days)]


def root_cause(catalog: Catalog, run: Execution, first: ErrorMessage | None) -> RootCause:
    """Return a run's root cause, given the first error that it or a descendant logged.

    SSIS may log a package's error on its batch first, so the package that failed first is the one named.
    """
    logger = catalog.by_id.get(first.execution_id, run) if first else run
    inner = failed_inside(catalog, logger)
    origin = min(inner, key=lambda row: (row.end or datetime.max, row.id), default=logger)
    return RootCause(catalog.package_of(origin), origin, first)


def failed_run(history: History, run: Execution, root: RootCause, loads_lost: int) -> FailedRun:
    catalog = history.catalog
    members, place = history.ledger.members_of(root.package.id), history.ledger.place_of(run)
    if members:
        attempt = members[-1].next_try(root.run)
        cured = None if attempt is None else attempt.status != Status.FAILED
    else:  # The batch itself failed.
        later = catalog.runs_of(root.package.id).after(root.run.id)
        tried = (each for each in later if each.status == Status.FAILED or history.is_real_load(each))
        cured = next((each.status != Status.FAILED for each in tried), None)
    has_cycle = place is not None
    return FailedRun(run, catalog.package_of(run), root, history.time_of(run), loads_lost, has_cycle, cured)


def causes_of(failures: Iterable[FailedRun]) -> list[FailureCause]:
    """Group failures by cause: those with text first, then the commonest, then the latest."""
    groups: Mapping[str, Sequence[FailedRun]] = grouped(failures, lambda failure: failure.root.cause_id)
    causes = [FailureCause(id, members) for id, members in groups.items()]
    return sorted(causes, key=lambda cause: (not cause.has_text, -len(cause.failures), -cause.latest.run.id))
