"""Skips that are about to lose a cycle, and those that have."""

from collections.abc import Iterator, Sequence

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.changes.plan import can_clear
from catalog_admin.domain.changes.requests import ClearFlags
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Kind, Severity
from catalog_admin.domain.findings.survey import Survey, naming, sentences
from catalog_admin.domain.flags import flag_source, flag_source_words, never_finished
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.skips import Skip, lost_cycle, recent
from catalog_admin.domain.start import Start
from catalog_admin.domain.wording import count, listing, moment, span


def stale_flags(survey: Survey) -> Iterator[Finding]:
    """One finding for each failed or aborted batch run whose flags will cost a load."""
    catalog = survey.catalog

    def origin(status: PackageStatus) -> Execution:
        flag = _flag(status)
        return catalog.top_run(flag) if never_finished(flag) else flag_source(catalog, flag)

    stale = (status for status in survey.working if can_clear(status.latest) and _will_lose(survey, status))
    for source, flagged in grouped(stale, origin).items():
        yield _stale_flags(survey, source, flagged)


def _flag(status: PackageStatus) -> Execution:
    assert status.flag is not None
    return status.flag


def _will_lose(survey: Survey, status: PackageStatus) -> bool:
    patience = survey.thresholds.flag_hours
    if patience and status.flag_age_hours is not None and status.flag_age_hours <= patience:
        return False
    if expected := survey.outlook.packages.get(status.package.id):
        return expected.silent
    loaded = status.last_load.last_time if status.last_load else None
    lost = lost_cycle(status.at, loaded, None, patience or survey.restart_window_hours)
    return status.next_start == Start.SKIP and (never_finished(_flag(status)) or lost is not None)


def _stale_flags(survey: Survey, source: Execution, flagged: Sequence[PackageStatus]) -> Finding:
    catalog, ids = survey.catalog, [status.package.id for status in flagged]
    batch, who = survey.package_of(source), naming(status.package for status in flagged)
    starts = [expected.at for id in ids if (expected := survey.outlook.packages.get(id))]
    due = hours_between(catalog.now, min(starts, default=None))
    unfinished = any(never_finished(_flag(status)) for status in flagged)
    doubt = survey.doubt(status.package for status in flagged)
    if due is None:
        summary = f"{who} will skip {'its' if len(ids) == 1 else 'their'} next start and report success."
    else:
        of = "its next run" if ids == [batch.id] else f"the next run of {batch.name}"
        summary = f"{who} will skip {of}, due {f'in {span(due)}' if due * 60 >= 1 else 'now'}."

    severity = Severity.WARNING if doubt else Severity.CRITICAL
    if due is None and batch.id in survey.outlook.packages:
        severity = Severity.INFO  # The batch keeps its schedule, and no longer starts these.

    deadline = survey.outlook.deadline_of(batch.id)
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
        _flag_cause(survey, source, flagged),
        sentences(
            "A start that meets a skip flag loads nothing and reports success, so nothing will warn you.",
            "The flagged run never finished, so the skip steps over work that was not done." * unfinished,
            doubt,
        ),
        advice,
        [_flag_exhibit(survey, status) for status in flagged],
        source,
        fix=Fix(f"Clear {count(len(ids), 'flag')}", ClearFlags(tuple(ids))),
    )


def _flag_cause(survey: Survey, source: Execution, flagged: Sequence[PackageStatus]) -> str:
    name, ago = survey.package_of(source).name, survey.ago(source.last_time)
    if any(never_finished(_flag(status)) for status in flagged):
        return f"Run {source.id} of {name} left work unfinished {ago}, and it was flagged as if it were done."
    if source.status != Status.FAILED:
        return f"Run {source.id} of {name} left a skip flag {ago}."
    if survey.catalog.latest(source.package_id) == source:
        return f"{name} failed {ago} and was not rerun."
    return f"{name} failed {ago}, and no later run has used up the flags that it left."


def _flag_exhibit(survey: Survey, status: PackageStatus) -> Exhibit:
    age = "Flagged" if status.flag_age_hours is None else f"Flag {span(status.flag_age_hours)} old"
    left = hours_between(status.at, status.flag_expires_at)
    expiry = "never expires" if left is None else f"expires in {span(max(left, 0))}"
    return survey.exhibit(_flag(status), f"{age}; {survey.load_words(status.last_load)}; {expiry}")


def silent_skips(survey: Survey) -> Iterator[Finding]:
    """One finding for each batch."""
    catalog = survey.catalog
    silent = [skip for skip in survey.skips if skip.silent and skip.start.run.start]
    news = recent(silent, catalog.now, survey.thresholds.days)
    for skips in grouped(news, lambda skip: catalog.top_run(skip.start.run).package_id).values():
        yield _silent_skips(survey, skips[::-1])


def _silent_skips(survey: Survey, skips: Sequence[Skip]) -> Finding:
    """`skips` has the newest first."""
    catalog, newest = survey.catalog, skips[0].start.run
    tops = list(dict.fromkeys(catalog.top_run(skip.start.run) for skip in skips))
    packages = [survey.package_of(skip.start.run) for skip in skips]
    batch = survey.package_of(tops[0])
    behind = {skip.start.run.package_id for skip in skips if not _loaded_since(survey, skip.start.run)}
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
        f"{naming(packages)}{of} reported success without loading, {survey.ago(newest.start)}.",
        f"In {runs}, {count(len(skips), 'start')} met a flag from {listing(sources, 2)}. "
        f"{state} loaded since.",
        "An incremental load catches up on its next real run. A dated snapshot is left with a gap.",
        advice,
        [skip_exhibit(survey, skip) for skip in skips],
        tops[0],
    )


def skip_exhibit(survey: Survey, skip: Skip) -> Exhibit:
    hours, run = skip.hours_since_load, skip.start.run
    gap = "with no earlier load" if hours is None else f"{span(hours)} after its last load"
    since = "has loaded since" if _loaded_since(survey, run) else "has not loaded since"
    return survey.exhibit(run, f"Skipped {gap}; {since}")


def _loaded_since(survey: Survey, run: Execution) -> bool:
    load = survey.history.last_load(run.package_id)
    return load is not None and load.id > run.id
