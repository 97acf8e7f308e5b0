"""Which findings are one incident. Today's cards, every count and each acknowledgement go by this."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import sentences
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.wording import count, listing


@dataclass(frozen=True)
class Incident:
    """A cause with all that followed from it."""

    parts: Sequence[Finding]  # the cause first
    effects: str  # what the other parts add to it
    advice: str
    due: datetime | None  # after which it does more harm

    @property
    def lead(self) -> Finding:
        return self.parts[0]

    @property
    def key(self) -> tuple[object, ...]:
        """What identifies it from one refresh to the next."""
        return *self.lead.key, self.lead.subject_id

    @property
    def severity(self) -> Severity:
        return min(self.parts, key=lambda part: part.rank).severity

    @property
    def alerting(self) -> list[Finding]:
        """The parts that are more than notes."""
        return [part for part in self.parts if part.severity != Severity.INFO]

    @property
    def causes(self) -> list[Finding]:
        return _causes(self.parts)

    @property
    def first_step(self) -> str:
        """The first sentence of the advice, with a sign if there is more to it."""
        first, _, rest = self.advice.partition(". ")
        return f"{first}…" if rest else first

    @property
    def evidence(self) -> list[Exhibit]:
        return [exhibit for part in self.parts for exhibit in part.evidence]


@dataclass(frozen=True)
class IncidentTally:
    """The numbers of incidents that need attention."""

    critical: int = 0
    warnings: int = 0

    def __add__(self, other: "IncidentTally") -> "IncidentTally":
        return IncidentTally(self.critical + other.critical, self.warnings + other.warnings)

    @property
    def total(self) -> int:
        return self.critical + self.warnings

    @property
    def parts(self) -> list[str]:
        """Such as "2 critical" and "1 warning", the worse first."""
        critical = [f"{self.critical:,} critical"] if self.critical else []
        return critical + ([count(self.warnings, "warning")] if self.warnings else [])

    @property
    def words(self) -> str:
        return ", ".join(self.parts)


def tally_of(incidents: Iterable[Incident]) -> IncidentTally:
    numbers = Counter(incident.severity for incident in incidents)
    return IncidentTally(numbers[Severity.CRITICAL], numbers[Severity.WARNING])


def incidents_of(analysis: Analysis, findings: Sequence[Finding]) -> list[Incident]:
    """Group ranked findings into incidents, each in the place of its worst.

    A run that broke off takes in its stale flags, the skips that they caused, the loads that it lost and
    the batches that wait for it. A stuck run takes in the starts that it holds up. Any incident takes in
    the overdue loads that it explains.
    """
    by_cause = grouped(findings, lambda finding: _cause_of(analysis, finding) or id(finding))
    groups = [sorted(parts, key=_cause_first) for parts in by_cause.values()]
    for overdue in [parts for parts in groups if parts[0].kind == Kind.NO_RECENT_LOAD]:
        if cause := next((parts for parts in groups if _explains(parts, overdue[0])), None):
            cause.append(overdue.pop())
    failures = {parts[0].subject_id: parts for parts in groups if parts and _is_unmended_failure(parts[0])}
    for waiting in filter(None, groups):
        if (leader_id := _awaited_batch(analysis, waiting[0])) and leader_id in failures:
            failures[leader_id] += waiting
            waiting.clear()
    places = {id(finding): at for at, finding in enumerate(findings)}
    ranked = sorted(filter(None, groups), key=lambda parts: min(places[id(part)] for part in parts))
    return [_incident(analysis, parts) for parts in ranked]


def _cause_of(analysis: Analysis, finding: Finding) -> tuple[str, int] | None:
    """Return what befell the run that a finding comes from, and its ID, if it did not succeed."""
    run, catalog = finding.run, analysis.catalog
    if run is None:
        return None
    if finding.kind == Kind.STUCK_RUN or (finding.kind == Kind.MISSED_SCHEDULE and run.is_open):
        return "stuck", catalog.top_run(run).id
    if finding.kind in (Kind.FAILED_BATCH, Kind.STALE_FLAG):
        return "failed", run.id
    if finding.kind == Kind.LOST_LOAD:
        return None if (top := catalog.top_run(run)).succeeded else ("failed", top.id)
    newest = finding.evidence[0].run if finding.kind == Kind.SILENT_SKIP else None
    start = analysis.history.flagged_start(newest) if newest else None
    return ("failed", flag_source(catalog, start.flag).id) if start else None


def _is_unmended_failure(finding: Finding) -> bool:
    return finding.kind == Kind.FAILED_BATCH and finding.is_missing_now


def _awaited_batch(analysis: Analysis, finding: Finding) -> int | None:
    """Return the batch that a batch follows, if it lacked that one's loads in every cycle since it ran."""
    if finding.kind != Kind.MISSED_SCHEDULE or not finding.is_missing_now:
        return None
    batch = analysis.ledger.batches.get(finding.subject_id or 0)
    if not (batch and batch.leader and batch.timetable.runs):
        return None
    place = analysis.ledger.place_of(batch.timetable.runs[-1])
    since = range(place[1] + 1, len(batch.cycles)) if place else ()
    return batch.leader.package.id if since and all(map(batch.lacks_input, since)) else None


def _cause_first(part: Finding) -> tuple[bool, bool]:
    return part.severity == Severity.INFO, part.kind not in (Kind.FAILED_BATCH, Kind.STUCK_RUN)


def _explains(parts: Sequence[Finding], overdue: Finding) -> bool:
    """Whether findings about the same batch say why each of the overdue packages is missing its data."""
    causes = [part for part in parts if part.is_missing_now and part.kind != overdue.kind]
    covered = {id for part in causes for id in (*part.package_ids, *(e.package_id for e in part.as_expected))}
    is_same_batch = bool(causes) and parts[0].subject_id in (None, overdue.subject_id)
    return is_same_batch and covered.issuperset(overdue.package_ids)


def _causes(parts: Sequence[Finding]) -> list[Finding]:
    """Return the parts without the overdue loads that only follow from them."""
    return [parts[0], *(part for part in parts[1:] if part.kind != Kind.NO_RECENT_LOAD)]


def _incident(analysis: Analysis, parts: Sequence[Finding]) -> Incident:
    """Word the parts so that nothing is said twice, and only one of them advises on a rerun."""
    kinds = {part.kind for part in parts}
    waiting = [part for part in parts[1:] if _awaited_batch(analysis, part)]
    advice = [part.advice for part in _causes(parts) if part not in waiting]
    effects = [part.summary for part in parts[1:]]
    if flags := next((p for p in parts if p.kind == Kind.STALE_FLAG and Kind.FAILED_BATCH in kinds), None):
        advice = ["Fix the error.", flags.advice]
        deadline = analysis.outlook.deadline_of(flags.run.package_id) if flags.run else None
        if deadline and deadline.silent_ids and deadline.words in flags.advice and flags is not parts[0]:
            effects.remove(flags.summary)
    if waiting:
        names = listing([analysis.catalog.packages[part.subject_id or 0].name for part in waiting])
        advice.append(f"After a rerun, check that {names} ran too.")
    due = min((time for part in parts for time in _harmful_times(analysis, part)), default=None)
    return Incident(parts, sentences(*effects), sentences(*advice), due)


def _harmful_times(analysis: Analysis, finding: Finding) -> list[datetime]:
    """Return the coming starts that a finding will spoil, and the end of the time for a safe rerun."""
    times, outlook = list[datetime | None](), analysis.outlook
    if finding.kind in (Kind.STALE_FLAG, Kind.STUCK_RUN):
        starts = filter(None, map(outlook.packages.get, finding.package_ids))
        times += [start.at for start in starts if start.is_spoilt]
    if finding.kind == Kind.JOB_DISABLED:
        times += [analysis.schedules.of(id).next_start for id in finding.package_ids]
    if finding.kind == Kind.FAILED_BATCH and finding.run and finding.is_missing_now:
        deadline = outlook.deadline_of(finding.run.package_id)
        times.append(deadline.rerun_by if deadline and deadline.run == finding.run else None)
    return list(filter(None, times))
