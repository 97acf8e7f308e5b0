"""A finding, and the thresholds that decide what counts as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.changes.requests import Request


class Severity(StrEnum):
    """The worst first."""

    CRITICAL = "critical"  # data is missing, or will be
    WARNING = "warning"
    INFO = "info"  # worth knowing, and no reason to alert anyone


class Kind(StrEnum):
    """Within a severity, the most harmful first."""

    STALE_FLAG = "stale_flag"
    STUCK_RUN = "stuck_run"
    SILENT_SKIP = "silent_skip"
    MISSED_SCHEDULE = "missed_schedule"
    NO_RECENT_LOAD = "no_recent_load"
    FAILED_BATCH = "failed_batch"
    INVALID_SETTING = "invalid_setting"
    EXPIRY_OUTSIDE_WINDOW = "expiry_outside_window"
    CLOCK_TROUBLE = "clock_trouble"
    SLOW_PACKAGE = "slow_package"
    DISABLED_PACKAGE = "disabled_package"
    OLD_CATALOG = "old_catalog"


KIND_WORDS = {
    Kind.STALE_FLAG: "Stale flags",
    Kind.STUCK_RUN: "Stuck runs",
    Kind.SILENT_SKIP: "Silent skips",
    Kind.MISSED_SCHEDULE: "Missed schedules",
    Kind.NO_RECENT_LOAD: "Overdue loads",
    Kind.FAILED_BATCH: "Failures not rerun",
    Kind.INVALID_SETTING: "Invalid settings",
    Kind.EXPIRY_OUTSIDE_WINDOW: "Expiry window",
    Kind.CLOCK_TROUBLE: "Clock",
    Kind.SLOW_PACKAGE: "Slow packages",
    Kind.DISABLED_PACKAGE: "Disabled packages",
    Kind.OLD_CATALOG: "Catalog version",
}
SEVERITY_WORDS = {Severity.CRITICAL: "Critical", Severity.WARNING: "Warning", Severity.INFO: "Note"}


@dataclass(frozen=True)
class Thresholds:
    days: float = 7  # how long a silent skip, a slowdown or a wrong duration stays news
    flag_hours: float | None = None  # a younger flag is not reported
    late_minutes: float = 30
    load_hours: float | None = None  # by default each package is held to its own starts
    slow_factor: float = 3
    retired_days: float = 35  # above a month, so that a monthly load with no known schedule counts


@dataclass(frozen=True, slots=True)
class Exhibit:
    """One row of evidence."""

    package: Package
    run: Execution | None
    text: str


@dataclass(frozen=True)
class Fix:
    label: str
    request: Request


@dataclass(frozen=True)
class Finding:
    kind: Kind
    severity: Severity
    summary: str
    happened: str
    matters: str
    advice: str
    evidence: Sequence[Exhibit] = ()
    run: Execution | None = None  # the run at the heart of it
    setting: str = ""  # or the key of the setting
    fix: Fix | None = None

    @property
    def package_ids(self) -> list[int]:
        return sorted({exhibit.package.id for exhibit in self.evidence})

    @property
    def key(self) -> tuple[Kind, int | None, str]:
        """Tells the finding again after a refresh."""
        return self.kind, self.run.id if self.run else None, self.setting

    @property
    def rank(self) -> tuple[int, int, int]:
        return list(Severity).index(self.severity), list(Kind).index(self.kind), -len(self.evidence)
