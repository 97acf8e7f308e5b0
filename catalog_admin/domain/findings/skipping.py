"""Skips that are about to lose a cycle, and those that have."""

from collections.abc import Iterator, Sequence

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source, flag_source_words, never_finished
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.changes.plan import can_clear
from catalog_admin.domain.changes.requests import ClearFlags
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Severity
from catalog_admin.domain.findings.words import (
    contradictions_of,
    load_words,
    naming,
    run_exhibit,
    sentences,
    time_ago,
)
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.skips import Skip, loss_by_skipping
from catalog_admin.domain.start import Start
from catalog_admin.domain.wording import count, listing, moment, span


def stale_flags(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each failed or aborted batch run whose flags will cost a load."""
    catalog = analysis.catalog

    def origin(status: PackageStatus) -> Execution:
        flag = _flag(status)
        return catalog.top_run(flag) if never_finished(flag) else flag_source(catalog, flag)

    stale = (
        status
        for status in analysis.usage.working
        if can_clear(status.latest) and _will_lose(analysis, status)
    )
    for source, flagged in grouped(stale, origin).items():
        yield _stale_flags(analysis, source, flagged)


def _flag(status: PackageStatus) -> Execution:
    assert status.flag is not None
    return status.flag


def _will_lose(analysis: Analysis, status: PackageStatus) -> bool:
    patience = analysis.preferences.thresholds.flag_hours
    if patience and status.flag_age_hours is not None and status.flag_age_hours <= patience:
        return False
    if expected := analysis.outlook.packages.get(status.package.id):
        return expected.silent
    loaded = status.last_load.last_time if status.last_load else None
    hours = patience or analysis.preferences.restart_window_hours
    loss = loss_by_skipping(_flag(status), status.at, loaded, None, hours)
    return status.next_start == Start.SKIP and loss is not None


def _stale_flags(analysis: Analysis, source: Execution, flagged: Sequence[PackageStatus]) -> Finding:
    catalog, ids = analysis.catalog, [status.package.id for status in flagged]
    batch, who = analysis.catalog.package_of(source), naming(status.package for status in flagged)
    starts = [expected.at for id in ids if (expected := analysis.outlook.packages.get(id))]
    due = hours_between(catalog.now, min(starts, default=None))
    unfinished = any(never_finished(_flag(status)) for status in flagged)
    contradictions = contradictions_of(analysis, [status.package for status in flagged])
    if due is None:
        summary = f"{who} will skip {'its' if len(ids) == 1 else 'their'} next start and report success."
    else:
        of = "its next run" if ids == [batch.id] else f"the next run of {batch.name}"
        summary = f"{who} will skip {of}, due {f'in {span(due)}' if due * 60 >= 1 else 'now'}."

    severity = Severity.WARNING if contradictions else Severity.CRITICAL
    if due is None and batch.id in analysis.outlook.packages:
        severity = Severity.INFO  # The batch keeps its schedule, and no longer starts these.

    deadline = analysis.outlook.deadline_of(batch.id)
    if unfinished or source.status != Status.FAILED:
        advice = "Clear the flags, so that the next start loads."
    elif deadline and deadline.run == source and due is not None:
        advice = f"{deadline.words} If no rerun is coming, clear the flags."
    else:
        advice = f"Clear the flags, unless the next start of {batch.name} is meant to finish the failed run."
    return Finding(
        Kind.STALE_FLAG,
        severity,
        summary,
        _flag_cause(analysis, source, flagged),
        sentences(
            "A start that meets a skip flag loads nothing and reports success, so nothing will warn you.",
            "The flagged run never finished, so the skip steps over work that was not done."
            if unfinished
            else "",
            *contradictions,
        ),
        advice,
        [_flag_exhibit(analysis, status) for status in flagged],
        source,
        fix=Fix(f"Clear {count(len(ids), 'flag')}", ClearFlags(tuple(ids))),
    )


def _flag_cause(analysis: Analysis, source: Execution, flagged: Sequence[PackageStatus]) -> str:
    name, since = analysis.catalog.package_of(source).name, time_ago(analysis, source.last_time)
    if any(never_finished(_flag(status)) for status in flagged):
        return (
            f"Run {source.id} of {name} left work unfinished {since}, and it was flagged as if it were done."
        )
    if source.status != Status.FAILED:
        return f"Run {source.id} of {name} left a skip flag {since}."
    if analysis.catalog.latest(source.package_id) == source:
        return f"{name} failed {since} and was not rerun."
    return f"{name} failed {since}, and no later run has used up the flags that it left."


def _flag_exhibit(analysis: Analysis, status: PackageStatus) -> Exhibit:
    age = "Flagged" if status.flag_age_hours is None else f"Flag {span(status.flag_age_hours)} old"
    left = hours_between(status.at, status.flag_expires_at)
    expiry = "never expires" if left is None else f"expires in {span(max(left, 0))}"
    return run_exhibit(analysis, _flag(status), f"{age}; {load_words(analysis, status.last_load)}; {expiry}")


def silent_skips(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch with recent silent skips."""
    catalog = analysis.catalog
    news = [skip for skip in analysis.history.skips if skip.silent and analysis.is_news(skip.start.run.start)]
    for skips in grouped(news, lambda skip: catalog.top_run(skip.start.run).package_id).values():
        yield _silent_skips(analysis, skips[::-1])


def _silent_skips(analysis: Analysis, skips: Sequence[Skip]) -> Finding:
    """Return the finding for one batch's silent skips, which are given newest first."""
    catalog, newest = analysis.catalog, skips[0].start.run
    tops = list(dict.fromkeys(catalog.top_run(skip.start.run) for skip in skips))
    packages = [analysis.catalog.package_of(skip.start.run) for skip in skips]
    batch = analysis.catalog.package_of(tops[0])
    behind = {skip.start.run.package_id for skip in skips if not _loaded_since(analysis, skip.start.run)}
    sources = list(dict.fromkeys(flag_source_words(catalog, skip.start.flag) for skip in skips))
    when = f" at {moment(tops[0].start)}" if tops[0].start else ""
    runs = f"run {tops[0].id}{when}" if len(tops) == 1 else f"{len(tops):,} runs, the last{when}"
    if behind:
        state = f"{naming(catalog.packages[id] for id in behind)} {'has' if len(behind) == 1 else 'have'} not"
        advice = f"Run {batch.name} again if the data cannot wait. Then check any dated snapshots for a gap."
    else:
        state = "It has" if len(set(packages)) == 1 else "All have"
        advice = "Check any dated snapshots for a gap. An expiry inside the window prevents most such skips."

    of = "" if set(packages) == {batch} else f" of {batch.name}"
    return Finding(
        Kind.SILENT_SKIP,
        Severity.CRITICAL if behind else Severity.WARNING,
        f"{naming(packages)}{of} reported success without loading, {time_ago(analysis, newest.start)}.",
        f"In {runs}, {count(len(skips), 'start')} met a flag from {listing(sources, 2)}. "
        f"{state} loaded since.",
        "An incremental load catches up on its next real run. A dated snapshot is left with a gap.",
        advice,
        [skip_exhibit(analysis, skip) for skip in skips],
        tops[0],
    )


def skip_exhibit(analysis: Analysis, skip: Skip) -> Exhibit:
    hours, run = skip.hours_since_load, skip.start.run
    gap = "with no earlier load" if hours is None else f"{span(hours)} after its last load"
    since = "has loaded since" if _loaded_since(analysis, run) else "has not loaded since"
    return run_exhibit(analysis, run, f"Skipped {gap}; {since}")


def _loaded_since(analysis: Analysis, run: Execution) -> bool:
    load = analysis.history.last_load(run.package_id)
    return load is not None and load.id > run.id


CHECKS = (stale_flags, silent_skips)
