"""The answer to "Is anything wrong?", for Today, `check` and the report."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.batches import BatchState, batch_states
from catalog_admin.domain.findings.incidents import Incident, IncidentTally, incidents_of, tally_of
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Finding
from catalog_admin.domain.findings.ranking import blind_spots, find_all, headline, scope_words
from catalog_admin.domain.wording import count, listing


@dataclass(frozen=True)
class Triage:
    now: datetime
    headline: str
    scope: str
    blind_spots: Sequence[str]
    findings: Sequence[Finding]
    incidents: Sequence[Incident]  # the same findings, grouped. The notes come last.
    batches: Sequence[BatchState]

    @property
    def tally(self) -> IncidentTally:
        return tally_of(self.incidents)

    @property
    def answer(self) -> str:
        """The headline for where the incidents are listed beneath it."""
        tally = self.tally
        needs = f"{count(tally.total, 'incident')} {'needs' if tally.total == 1 else 'need'} attention"
        return f"{needs}: {tally.words}." if tally.total else self.headline

    @property
    def tally_words(self) -> str:
        """Such as "2 incidents (1 critical, 1 warning) and 1 note, from 4 findings"."""
        tally, notes = self.tally, len(self.incidents) - self.tally.total
        parts = [f"{count(tally.total, 'incident')} ({tally.words})"] if tally.total else []
        said = listing(parts + ([count(notes, "note")] if notes else [])) or "No findings"
        is_grouped = len(self.findings) > len(self.incidents)
        return f"{said}, from {count(len(self.findings), 'finding')}" if is_grouped else said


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
        incidents_of(analysis, findings),
        batches,
    )
