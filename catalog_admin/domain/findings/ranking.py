"""All the checks, and their findings in order of harm."""

from collections.abc import Sequence
from dataclasses import replace

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.findings import (
    configuration,
    coverage,
    jobs,
    loads,
    lost,
    missed,
    old_gaps,
    reloads,
    retired,
    runs,
    skipping,
    skips,
    sources,
    timing,
    volumes,
)
from catalog_admin.domain.findings.batches import BatchState
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.findings.words import sentences, time_ago
from catalog_admin.domain.wording import count, listing

_MODULES = (
    skipping,
    skips,
    lost,
    missed,
    jobs,
    coverage,
    old_gaps,
    reloads,
    runs,
    loads,
    retired,
    volumes,
    timing,
    sources,
    configuration,
)
_ABOUT_THE_CATALOG = (Kind.SLOW_PACKAGE, Kind.CLOCK_TROUBLE, Kind.RETIRED_BATCH)


def find_all(analysis: Analysis) -> list[Finding]:
    """Run every check, and return the findings with the most harmful first."""
    found = (finding for module in _MODULES for check in module.CHECKS for finding in check(analysis))
    whole = (_with_doubt(analysis, _with_subject(analysis, finding)) for finding in found)
    return sorted(whole, key=lambda finding: finding.rank)


def _with_doubt(analysis: Analysis, finding: Finding) -> Finding:
    """Add to a forecast of skips that it rests on an expiry which the file does not show."""
    if finding.kind != Kind.STALE_FLAG or not sources.lacks_settings(analysis.catalog):
        return finding
    doubt = "This file has no settings: if an expiry is set, the flags may expire before that start."
    return replace(finding, advice=sentences(doubt, finding.advice))


def _with_subject(analysis: Analysis, finding: Finding) -> Finding:
    if finding.run is None or finding.subject_id is not None or finding.kind in _ABOUT_THE_CATALOG:
        return finding
    batch_id = analysis.schedules.latest_of(analysis.catalog.top_run(finding.run).package_id)
    return replace(finding, subject_id=batch_id)


def headline(analysis: Analysis, findings: Sequence[Finding]) -> str:
    """Return the answer to "Is anything wrong?"."""
    if findings and findings[0].severity != Severity.INFO:
        worst = findings[0]
        if worst.kind == Kind.STALE_FLAG:
            return f"{worst.summary} {worst.happened}"
        flags = (f for f in findings if f.kind == Kind.STALE_FLAG and f.run == worst.run)
        return sentences(worst.summary, *(f.summary for f in flags if worst.kind == Kind.FAILED_BATCH))
    return (
        "Nothing needs attention now."
        if analysis.catalog.by_id
        else "No load has logged to this catalog yet."
    )


def scope_words(analysis: Analysis) -> str:
    """Return what was looked at, and what was left out."""
    if not analysis.catalog.by_id:
        return ""
    said = f"Checked {count(len(analysis.usage.in_use), 'package')} in use."
    if analysis.catalog.now_from != NowFrom.LAST_RECORD:
        said += f" The last activity was {time_ago(analysis, analysis.ledger.retirement.last_activity)}."
    silent = [skip.start.run.start for skip in analysis.history.skips if skip.silent and skip.start.run.start]
    if silent and not analysis.is_news(max(silent)):
        last = time_ago(analysis, max(silent))
        if analysis.catalog.for_report:  # It counts them itself, over a period of its own.
            said += f" The last silent skip was {last}."
        else:
            said += f" History lists {count(len(silent), 'older silent skip')}, the last {last}."
    if analysis.usage.retired:
        said += f" Left out as retired: {count(len(analysis.usage.retired), 'package')}."
    return said


def blind_spots(analysis: Analysis, batches: Sequence[BatchState]) -> list[str]:
    """Return what no check could have seen."""
    said = []
    if loose := [b.package.name for b in batches if not analysis.schedules.of(b.package.id).has_due_times]:
        said.append(f"No schedule is known for {listing(loose)}, so only a long silence there is noticed.")
    if analysis.catalog.now_from == NowFrom.LAST_RECORD and analysis.catalog.by_id:
        said.append(
            "This file does not say when it was made, so a stop after its last record goes unnoticed."
        )
    elif analysis.catalog.by_id and Feature.ROW_COUNTS not in analysis.catalog.features:
        said.append("No row counts can be read, so a load that moved no rows goes unnoticed.")
    volumes = analysis.history.volumes
    if empty := [s.package.name for s in analysis.usage.in_use if volumes.lacks_healthy_counts(s.package.id)]:
        said.append(
            f"The last loads of {listing(empty)} show no rows, and there are too few counts to compare them "
            "with: none were logged, or the clean-up has deleted them. State the least rows to expect."
        )
    return [*said, *jobs.what_agent_leaves_open(analysis), *sources.what_a_file_lacks(analysis.catalog)]
