"""A finding, with its evidence and its fix."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.changes.requests import Request
from catalog_admin.domain.findings.kinds import Kind, ReadOn
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.ledger.expected import Expectation


class Severity(StrEnum):
    """The worst first."""

    CRITICAL = "critical"  # data is missing and overdue, or the next start will lose it
    WARNING = "warning"
    INFO = "info"  # worth knowing, and no reason to alert anyone


SEVERITY_WORDS = {Severity.CRITICAL: "Critical", Severity.WARNING: "Warning", Severity.INFO: "Note"}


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
    subject_id: int | None = None  # the batch that it is about, which stays while its `run` may change
    is_missing_now: bool = False  # Data is missing, and no later load has followed.
    as_expected: Sequence[Expectation] = ()  # the statements that would end it, or for their note, that stand
    days: Set[date] = frozenset()  # of the cycles that it is about, where its evidence does not show them

    @property
    def package_ids(self) -> list[int]:
        return sorted({exhibit.package.id for exhibit in self.evidence})

    @property
    def link(self) -> ReadOn:
        """Where to read on. An abort has no error, so it leads where a stuck run does."""
        if self.kind == Kind.LOST_LOAD and any(LoadState.DROPPED in e.causes for e in self.as_expected):
            return Kind.STALE_INPUT.link  # No timeline has a package that was not started.
        is_abort = (
            self.kind == Kind.FAILED_BATCH and self.run is not None and self.run.status == Status.ABORTED
        )
        return Kind.STUCK_RUN.link if is_abort else self.kind.link

    @property
    def key(self) -> tuple[Kind, int | None, str, date | None]:
        """What identifies the finding from one refresh to the next."""
        return self.kind, self.run.id if self.run else None, self.setting, min(self.days, default=None)

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        severity, kind = list(Severity).index(self.severity), list(Kind).index(self.kind)
        return severity, not self.is_missing_now, kind, -len(self.evidence)
