"""The answer to "Is anything wrong?", for the Overview, `check` and the report."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.batches import BatchState, batch_states
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Finding
from catalog_admin.domain.findings.ranking import blind_spots, find_all, headline, scope_words


@dataclass(frozen=True)
class Triage:
    now: datetime
    headline: str
    scope: str
    blind_spots: Sequence[str]
    findings: Sequence[Finding]
    batches: Sequence[BatchState]


def one_for_each_failure(findings: Sequence[Finding]) -> list[Finding]:
    """Return the findings with those about one failure joined, in the place of the worst.

    A failed run takes in its stale flags, and any finding takes in the overdue loads that it explains.
    """
    return _with_overdue_folded(_with_flags_joined(findings))


def _with_flags_joined(findings: Sequence[Finding]) -> list[Finding]:
    shown: list[Finding] = []
    places: dict[int, int] = {}  # by run
    for finding in findings:
        if finding.run is None or finding.kind not in (Kind.STALE_FLAG, Kind.FAILED_BATCH):
            shown.append(finding)
        elif (at := places.get(finding.run.id)) is None:
            places[finding.run.id] = len(shown)
            shown.append(finding)
        else:
            shown[at] = _joined(shown[at], finding)
    return shown


def _joined(worse: Finding, other: Finding) -> Finding:
    flags, failure = (worse, other) if worse.kind == Kind.STALE_FLAG else (other, worse)
    face, behind = (flags, failure) if flags.severity == worse.severity else (failure, flags)
    return replace(
        face,
        happened=f"{flags.happened} {failure.happened}",
        matters=f"{flags.matters} {failure.matters}",
        advice=f"Fix the error. {flags.advice}",
        evidence=[*flags.evidence, *failure.evidence],
        fix=flags.fix,
        folded=[*face.folded, behind],
    )


def _with_overdue_folded(findings: Sequence[Finding]) -> list[Finding]:
    shown = dict(enumerate(findings))  # by place
    for at, overdue in enumerate(findings):
        if overdue.kind != Kind.NO_RECENT_LOAD:
            continue
        if (place := next((n for n in sorted(shown) if _explains(shown[n], overdue)), None)) is not None:
            cause = shown.pop(place)
            del shown[at]
            shown[min(at, place)] = replace(
                cause,
                severity=(overdue if at < place else cause).severity,
                matters=f"{cause.matters} {overdue.summary}",
                folded=[*cause.folded, overdue],
            )
    return [shown[at] for at in sorted(shown)]


def _explains(cause: Finding, overdue: Finding) -> bool:
    """Whether a finding about the same batch says why each of the overdue packages is missing its data."""
    parts = [part for part in (cause, *cause.folded) if part.is_missing_now and part.kind != overdue.kind]
    covered = {id for part in parts for id in (*part.package_ids, *(e.package_id for e in part.as_expected))}
    return cause.subject_id in (None, overdue.subject_id) and covered.issuperset(overdue.package_ids)


def triage(analysis: Analysis, ignored: Collection[Kind] = ()) -> Triage:
    """Run every check. It is slow on a large catalog, so the window calls it on a worker thread."""
    findings = [finding for finding in find_all(analysis) if finding.kind not in ignored]
    batches = batch_states(analysis)
    return Triage(
        analysis.catalog.now,
        headline(analysis, findings),
        scope_words(analysis),
        blind_spots(analysis, batches),
        findings,
        batches,
    )
