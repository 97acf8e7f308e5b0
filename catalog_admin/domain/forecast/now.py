"""Each package as it stands, and what its next start will do."""

from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import StartAction, decide, executing_rows, expires_at
from catalog_admin.domain.wording import moment

# The most urgent first.
START_WORDS = {
    StartAction.SKIP: "Will skip",
    StartAction.ABORT: "Will abort",
    StartAction.FAIL: "Will fail",
    StartAction.RETRY: "Will retry",
    StartAction.EXPIRED: "Will run (expired)",
    StartAction.DISABLED: "Disabled",
    StartAction.RUN: "Will run",
}
URGENCY = {start: rank for rank, start in enumerate(START_WORDS)}


@dataclass(frozen=True, slots=True)
class PackageStatus:
    package: Package
    batch: Package | None
    at: datetime
    latest: Execution | None
    next_start: StartAction
    flag: Execution | None
    flag_expires_at: datetime | None
    last_load: Execution | None
    loaded_at: datetime | None  # when that load ended
    unfinished: Execution | None  # the open or executing row that the next start will meet
    stuck: bool

    @property
    def flag_age_hours(self) -> float | None:
        return hours_between(self.flag.last_time if self.flag else None, self.at)

    @property
    def hours_since_load(self) -> float | None:
        return hours_between(self.loaded_at, self.at)

    @property
    def expiry_words(self) -> str:
        if self.flag is None:
            return ""
        return moment(self.flag_expires_at) if self.flag_expires_at else "Never"

    @property
    def engine(self) -> str:
        return self.package.engine_of(self.latest)

    @property
    def running(self) -> bool:
        """Whether its latest run is open and not stuck."""
        return self.latest is not None and self.latest.is_open and not self.stuck

    @property
    def failed(self) -> bool:
        return self.latest is not None and self.latest.status == Status.FAILED


def package_status(history: History, package: Package, at: datetime, expiry_hours: int) -> PackageStatus:
    catalog = history.catalog
    runs = catalog.deciding_runs_of(package.id)
    latest = runs[-1] if runs else None
    flag = latest if latest and latest.carries_flag else None
    executing = executing_rows(package, runs)
    unfinished = latest if latest and latest.is_open else executing[-1] if executing else None
    return PackageStatus(
        package=package,
        batch=catalog.batch_of(package.id),
        at=at,
        latest=latest,
        next_start=decide(package, runs, at, expiry_hours, catalog.settings.retry_limit),
        flag=flag,
        flag_expires_at=expires_at(flag, expiry_hours) if flag else None,
        last_load=(load := history.last_load(package.id)),
        loaded_at=history.time_of(load),
        unfinished=unfinished,
        stuck=unfinished is not None and history.durations.is_stuck(unfinished, at),
    )


def statuses(
    history: History, at: datetime | None = None, expiry_hours: int | None = None
) -> list[PackageStatus]:
    """Return the status of every package, by ID. `at` and `expiry_hours` ask "what if"."""
    catalog = history.catalog
    hours = catalog.settings.expiry_hours if expiry_hours is None else expiry_hours
    return [
        package_status(history, catalog.packages[id], at or catalog.now, hours)
        for id in sorted(catalog.packages)
    ]


def by_urgency(status: PackageStatus) -> tuple[int, str]:
    return URGENCY[status.next_start], status.package.full_name.casefold()
