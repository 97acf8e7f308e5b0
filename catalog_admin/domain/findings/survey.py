"""What every check looks at, and which packages are still in use."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.findings.model import Exhibit, Thresholds
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.forecast.scheduled import Outlook
from catalog_admin.domain.groups import grouped as grouped  # Released under this name too.
from catalog_admin.domain.history.loads import History
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.schedule.timetable import Schedules
from catalog_admin.domain.wording import ago, count


@dataclass(frozen=True, eq=False)
class Survey:
    history: History
    statuses: Sequence[PackageStatus]
    skips: Sequence[Skip]
    schedules: Schedules
    outlook: Outlook
    contradictions: Mapping[str, str]
    restart_window_hours: float
    thresholds: Thresholds

    @property
    def catalog(self) -> Catalog:
        return self.history.catalog

    @cached_property
    def last_activity(self) -> datetime:
        times = (status.latest.last_time for status in self.statuses if status.latest)
        return min(max(filter(None, times), default=self.catalog.now), self.catalog.now)

    @cached_property
    def in_use(self) -> list[PackageStatus]:
        return [status for status in self.statuses if status.latest and not self._is_retired(status)]

    @cached_property
    def retired(self) -> list[PackageStatus]:
        return [status for status in self.statuses if status.latest and self._is_retired(status)]

    @cached_property
    def working(self) -> list[PackageStatus]:
        """In use, and switched off neither themselves nor by their batch."""
        return [s for s in self.in_use if s.package.enabled and (s.batch is None or s.batch.enabled)]

    def has_stopped(self, package_id: int) -> bool:
        """Whether its schedule ended long ago. If nothing else has run since, that is an outage instead."""
        timetable = self.schedules.of(package_id)
        return timetable.retired and timetable.missed[0] < self.last_activity

    def is_long_ago(self, time: datetime | None) -> bool:
        """Counted back from the last activity, so that a catalog does not turn healthy by falling silent."""
        return (hours_between(time, self.last_activity) or 0) > self.thresholds.retired_days * 24

    def is_recent(self, time: datetime | None) -> bool:
        return time is not None and self.hours_ago(time) <= self.thresholds.days * 24

    def is_live(self, run: Execution | None) -> bool:
        return run is not None and run.is_open and not self.history.is_stuck(run, self.catalog.now)

    def hours_ago(self, time: datetime | None) -> float:
        return max(hours_between(time, self.catalog.now) or 0, 0)

    def ago(self, time: datetime | None) -> str:
        if time is None:
            return "at an unknown time"
        return ago(self.hours_ago(time))

    def package_of(self, run: Execution) -> Package:
        return self.catalog.packages[run.package_id]

    def exhibit(self, run: Execution, text: str) -> Exhibit:
        return Exhibit(self.package_of(run), run, text)

    def load_words(self, load: Execution | None) -> str:
        return f"last real load {self.ago(load.last_time)}" if load else "no real load on record"

    def doubt(self, packages: Iterable[Package]) -> str:
        """Where this catalog's own past goes against the start rule for all of these packages."""
        notes = {self.contradictions.get(package.engine, "") for package in packages}
        return "" if "" in notes else " ".join(sorted(notes))

    def _is_retired(self, status: PackageStatus) -> bool:
        assert status.latest is not None
        if status.package.id in self.outlook.packages:
            return False
        top = self.catalog.top_run(status.latest)
        return self.is_long_ago(status.latest.last_time) or self.has_stopped(top.package_id)


def naming(packages: Iterable[Package]) -> str:
    """One package by its name, and several by their number."""
    distinct = list({package.id: package for package in packages}.values())
    return distinct[0].name if len(distinct) == 1 else count(len(distinct), "package")


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
