"""The answer to "Is anything wrong?", for the Overview, `check` and the report."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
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
