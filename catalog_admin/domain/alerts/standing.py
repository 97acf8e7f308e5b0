"""A catalog's findings as values that can be compared from one check to the next."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.findings.incidents import Incident
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.result import RunResult

if TYPE_CHECKING:
    from catalog_admin.domain.findings.triage import Triage

# A successful run of the batch ends these, so one that follows such a run is a new trouble.
_ENDED_BY_SUCCESS = (
    Kind.STALE_FLAG,
    Kind.STUCK_RUN,
    Kind.SILENT_SKIP,
    Kind.LOST_LOAD,
    Kind.POSSIBLE_SKIP,
    Kind.MISSED_SCHEDULE,
    Kind.FAILED_BATCH,
)


@dataclass(frozen=True)
class Extent:
    """How bad a trouble is."""

    severity: Severity
    package_ids: frozenset[int] = frozenset()
    after_success_id: int | None = None  # the batch's last success before it, 0 for none; None if no matter

    def is_worse_than(self, earlier: "Extent") -> bool:
        """Whether it has become critical, or has reached another package."""
        escalated = self.severity == Severity.CRITICAL and earlier.severity != Severity.CRITICAL
        return escalated or not self.package_ids <= earlier.package_ids

    def is_recurrence_of(self, earlier: "Extent") -> bool:
        """Whether the batch succeeded in between, even if no check saw that."""
        return (self.after_success_id or 0) > (earlier.after_success_id or 0)

    def is_as_severe_as(self, other: "Extent") -> bool:
        return self.severity in (Severity.CRITICAL, other.severity)

    def is_within(self, earlier: "Extent") -> bool:
        return not self.is_worse_than(earlier) and not self.is_recurrence_of(earlier)


@dataclass(frozen=True)
class Trouble:
    """The warnings and critical findings of one kind about one batch or setting."""

    findings: Sequence[Finding]  # worst first
    subject: str  # the name of the batch or setting, if there is one
    extent: Extent
    rerun_by: datetime | None
    outage: frozenset[str] = frozenset()  # the keys of the other troubles of its incident
    is_echo: bool = False  # It only says that loads are overdue, and those others say why.

    @property
    def key(self) -> str:
        return trouble_key(self.finding)

    @property
    def finding(self) -> Finding:
        return self.findings[0]

    @property
    def title(self) -> str:
        words = self.finding.kind.words
        return f"{words}: {self.subject}" if self.subject else words


@dataclass(frozen=True)
class CatalogStanding:
    catalog: Catalog = field(compare=False, repr=False)
    found: "Triage"
    clock: str
    troubles: Mapping[str, Trouble]  # by `trouble_key`, worst first
    running: Mapping[int, int]  # the ID of each running batch, with that of its last success or 0
    ignored: Collection[Kind] = ()
    highest_id: int = 0  # of the runs
    has_settings: bool = True
    # Each batch in use, with its name and those that it had before it was redeployed, in lower case.
    batch_names: Mapping[int, frozenset[str]] = field(default_factory=dict)

    @property
    def is_partial(self) -> bool:
        """Whether rows are known to be missing, so that a finding may only seem to be gone."""
        return any(finding.kind == Kind.INCOMPLETE_SOURCE for finding in self.found.findings)

    @property
    def severity(self) -> Severity:
        """The worst severity, where a note counts as nothing wrong."""
        return next((trouble.extent.severity for trouble in self.troubles.values()), Severity.INFO)

    @property
    def running_names(self) -> list[str]:
        return [batch.package.name for batch in self.found.batches if batch.package.id in self.running]

    @property
    def next_start(self) -> tuple[datetime, str] | None:
        """The earliest scheduled start, with the name of its batch."""
        return min(((b.next_start, b.package.name) for b in self.found.batches if b.next_start), default=None)


def trouble_key(finding: Finding) -> str:
    """Return what identifies a finding while its sentences and its run change."""
    return f"{finding.kind}/{finding.subject_id}/{finding.setting}"


def standing_of(analysis: Analysis, ignored: Collection[Kind] = ()) -> CatalogStanding:
    """Run every check, and group what deserves an alert."""
    from catalog_admin.domain.findings.triage import triage  # Slow to import, and most commands need none.

    found = triage(analysis, ignored)
    serious = [finding for finding in found.findings if finding.severity != Severity.INFO]
    troubles = {key: _trouble(analysis, same) for key, same in grouped(serious, trouble_key).items()}
    running = {
        batch.package.id: _last_success_id(analysis, batch.package.id, batch.last_run.id)
        for batch in found.batches
        if analysis.history.is_live(batch.last_run)
    }
    catalog, troubles = analysis.catalog, _with_outages(troubles, found.incidents)
    has_settings, names = bool(catalog.settings.rows), _batch_names(analysis)
    return CatalogStanding(
        catalog,
        found,
        str(catalog.clock),
        troubles,
        running,
        ignored,
        catalog.highest_id,
        has_settings,
        names,
    )


def _batch_names(analysis: Analysis) -> dict[int, frozenset[str]]:
    catalog, in_use = analysis.catalog, {status.package.id for status in analysis.usage.in_use}
    lines = {b.id: analysis.schedules.line_of(b.id) for b in catalog.top_batches if b.id in in_use}
    return {id: frozenset(catalog.packages[b].name.casefold() for b in line) for id, line in lines.items()}


def _with_outages(troubles: Mapping[str, Trouble], incidents: Sequence[Incident]) -> dict[str, Trouble]:
    """Return the troubles, each knowing the others of its incident."""
    joined = dict(troubles)
    alone = {trouble_key(part) for incident in incidents for part in incident.alerting[:1]}
    for incident in incidents:
        keys = set(map(trouble_key, incident.alerting))
        for key in keys:
            each = joined[key]
            is_echo = each.finding.kind == Kind.NO_RECENT_LOAD and key not in alone
            joined[key] = replace(each, outage=each.outage | (keys - {key}), is_echo=is_echo)
    return joined


def _trouble(analysis: Analysis, findings: Sequence[Finding]) -> Trouble:
    worst = findings[0]
    package_ids = frozenset(id for finding in findings for id in finding.package_ids)
    if worst.subject_id is None:
        return Trouble(findings, worst.setting, Extent(worst.severity, package_ids), None)
    after_success_id, deadline = None, analysis.outlook.deadline_of(worst.subject_id)
    if worst.kind in _ENDED_BY_SUCCESS:
        runs = [run for f in findings for run in (f.run, *(exhibit.run for exhibit in f.evidence)) if run]
        after_success_id = _last_success_id(analysis, worst.subject_id, max((r.id for r in runs), default=0))
    return Trouble(
        findings,
        analysis.catalog.packages[worst.subject_id].name,
        Extent(worst.severity, package_ids, after_success_id),
        deadline.rerun_by if deadline else None,
    )


def _last_success_id(analysis: Analysis, batch_id: int, up_to_id: int) -> int:
    """Return the ID of the batch's last success up to this run, or 0. A silent skip is no success."""
    for run in reversed(analysis.catalog.runs_of(batch_id)):
        if run.id <= up_to_id and analysis.history.overall_result(run) in (
            RunResult.SUCCESS,
            RunResult.SKIPPED,
        ):
            return run.id
    return 0
