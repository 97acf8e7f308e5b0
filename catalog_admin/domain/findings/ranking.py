"""All the checks, and their findings in order of harm."""

from collections import Counter
from collections.abc import Sequence

from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.expiry.advice import Advice
from catalog_admin.domain.findings import configuration, loads, runs, skipping
from catalog_admin.domain.findings.batches import BatchState
from catalog_admin.domain.findings.model import Finding, Kind, Severity
from catalog_admin.domain.findings.survey import Survey
from catalog_admin.domain.wording import count, listing

_NOUNS = {Severity.CRITICAL: "critical finding", Severity.WARNING: "warning", Severity.INFO: "note"}


def find_all(survey: Survey, advice: Advice, *, what_if: bool = False) -> list[Finding]:
    """With `what_if`, "now" is made up, and says nothing about the clock."""
    found = [
        *skipping.stale_flags(survey),
        *skipping.silent_skips(survey),
        *runs.failures(survey),
        *runs.aborts(survey),
        *runs.stuck_runs(survey),
        *runs.missed_schedules(survey),
        *loads.overdue_loads(survey),
        *loads.disabled_packages(survey),
        *loads.slow_packages(survey),
        *configuration.invalid_settings(survey, advice),
        *configuration.expiry(survey, advice),
        *configuration.wrong_durations(survey),
        *(() if what_if else configuration.times_ahead(survey)),
    ]
    return sorted(found, key=lambda finding: finding.rank)


def headline(survey: Survey, findings: Sequence[Finding]) -> str:
    """The answer to "Is anything wrong?"."""
    if findings and findings[0].severity != Severity.INFO:
        worst = findings[0]
        return f"{worst.summary} {worst.happened}" if worst.kind == Kind.STALE_FLAG else worst.summary
    return (
        "Nothing needs attention now." if survey.catalog.by_id else "No load has logged to this catalog yet."
    )


def tally_words(findings: Sequence[Finding]) -> str:
    numbers = Counter(finding.severity for finding in findings)
    return listing([count(numbers[s], noun) for s, noun in _NOUNS.items() if numbers[s]]) or "No findings"


def scope_words(survey: Survey) -> str:
    """What was looked at, and what was left out."""
    if not survey.catalog.by_id:
        return ""
    said = f"Checked {count(len(survey.in_use), 'package')} in use."
    if survey.catalog.now_from != NowFrom.LAST_RECORD:
        said += f" The last activity was {survey.ago(survey.last_activity)}."
    silent = [skip.start.run.start for skip in survey.skips if skip.silent and skip.start.run.start]
    if silent and not survey.is_recent(max(silent)):
        said += f" Skips lists {count(len(silent), 'older silent skip')}, the last {survey.ago(max(silent))}."
    if survey.retired:
        said += f" Left out as retired: {count(len(survey.retired), 'package')}."
    if troubled := [s.package.name for s in survey.retired if s.flag or s.failed or s.stuck]:
        said = f"{said[:-1]}, of which {listing(troubled, 1)} did not end cleanly."
    return said


def blind_spots(survey: Survey, batches: Sequence[BatchState]) -> list[str]:
    """What no check could have seen."""
    said = []
    if loose := [b.package.name for b in batches if survey.schedules.of(b.package.id).schedule is None]:
        said.append(f"No schedule is known for {listing(loose)}, so a missed start there goes unnoticed.")
    if survey.catalog.now_from == NowFrom.LAST_RECORD and survey.catalog.by_id:
        said.append(
            "This file does not say when it was made, so a stop after its last record goes unnoticed."
        )
    return said
