"""The findings for a reading."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.expiry.advice import Advice
from catalog_admin.domain.findings.batches import BatchState, batch_states
from catalog_admin.domain.findings.model import Finding, Kind, Thresholds
from catalog_admin.domain.findings.ranking import blind_spots, find_all, headline, scope_words
from catalog_admin.domain.findings.survey import Survey
from catalog_admin.domain.precedence.evidence import Evidence
from catalog_admin.service.expiry import advise
from catalog_admin.service.reading import Reading, analyse


@dataclass(frozen=True)
class Triage:
    now: datetime
    headline: str
    scope: str
    blind_spots: Sequence[str]
    findings: Sequence[Finding]
    batches: Sequence[BatchState]
    advice: Advice


def triage(
    reading: Reading,
    thresholds: Thresholds | None = None,
    at: datetime | None = None,
    ignored: Collection[Kind] = (),
) -> Triage:
    """`at` asks "what if". Slow on a large catalog, so never called on the GUI thread."""
    if at is not None:
        reading = analyse(reading.catalog.updated(now=at), reading.preferences, reading)
    survey = Survey(
        reading.history,
        reading.statuses,
        reading.skips,
        reading.schedules,
        reading.outlook,
        reading.contradictions,
        reading.restart_window_hours,
        thresholds or Thresholds(),
    )
    advice = advise(reading)
    findings = [f for f in find_all(survey, advice, what_if=at is not None) if f.kind not in ignored]
    batches = batch_states(survey, Evidence(reading.history, reading.skips))
    return Triage(
        reading.catalog.now,
        headline(survey, findings),
        scope_words(survey),
        blind_spots(survey, batches),
        findings,
        batches,
        advice,
    )
