"""Packages that load too rarely, too slowly or not at all."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median

from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.changes.requests import Enable
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Kind, Severity
from catalog_admin.domain.findings.survey import Survey, naming, sentences
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.wording import count, duration, figure, span

_CHANCES = 2  # One start without a load is a failure or a skip, and is reported as that.
_OVERDUE_HOURS = 48
_SLOWER_BY_SECONDS = 300
_LOADS_NEEDED, _LOADS_COMPARED, _LOADS_SEARCHED = 5, 20, 100
_PRECEDENTS, _ALIKE = 2, 2 / 3


def overdue_loads(survey: Survey) -> Iterator[Finding]:
    """One finding for each batch."""
    leaves = (status for status in survey.working if status.package.id not in survey.catalog.batch_ids)
    overdue = (status for status in leaves if _is_overdue(survey, status))
    for batch, found in grouped(overdue, lambda status: status.batch or status.package).items():
        yield _overdue(survey, batch, found)


def _is_overdue(survey: Survey, status: PackageStatus) -> bool:
    hours = _hours_without_load(survey, status)
    if survey.thresholds.load_hours is not None:
        return hours > survey.thresholds.load_hours
    return (
        hours > _OVERDUE_HOURS and not survey.is_live(status.latest) and _chances(survey, status) >= _CHANCES
    )


def _hours_without_load(survey: Survey, status: PackageStatus) -> float:
    since = status.last_load or survey.catalog.runs_of(status.package.id)[0]
    return survey.hours_ago(since.last_time)


def _chances(survey: Survey, status: PackageStatus) -> int:
    """Since its last real load: its own starts, or the runs of its batch that broke off before it."""
    catalog, loaded = survey.catalog, status.last_load.id if status.last_load else -1

    def lost(package_id: int, only_failures: bool) -> int:
        ended = (run for run in reversed(catalog.runs_of(package_id)) if not survey.is_live(run))
        wasted = takewhile(
            lambda r: r.id > loaded and not (only_failures and r.status == Status.SUCCESS), ended
        )
        return sum(1 for _ in wasted)

    expected = status.batch is not None and status.package.id in survey.outlook.packages
    return max(
        lost(status.package.id, False), lost(status.batch.id, True) if status.batch and expected else 0
    )


def _overdue(survey: Survey, batch: Package, found: Sequence[PackageStatus]) -> Finding:
    found = sorted(found, key=lambda status: -_hours_without_load(survey, status))
    shortest, one = span(_hours_without_load(survey, found[-1])), len(found) == 1
    of = "" if found[0].package == batch else f" of {batch.name}"
    limit = survey.thresholds.load_hours

    def exhibit(status: PackageStatus) -> Exhibit:
        assert status.latest is not None
        result = survey.history.result_words(status.latest)
        return survey.exhibit(status.latest, f"Last run {result}; {survey.load_words(status.last_load)}")

    return Finding(
        Kind.NO_RECENT_LOAD,
        Severity.CRITICAL,
        f"{naming(s.package for s in found)}{of} {'has' if one else 'have'} had no real load for {shortest}"
        f"{'' if one else ' or more'}.",
        f"The limit is {span(limit)}."
        if limit
        else "Start after start has failed, skipped, done no work or not been reached.",
        "The data is older than the latest runs make it look.",
        f"Explain the last run to see what stops it. Then run {batch.name} again.",
        list(map(exhibit, found)),
        found[0].latest,
    )


def disabled_packages(survey: Survey) -> Iterator[Finding]:
    """A package that has been off for long is retired, though its batch may start it for ever."""

    def last_worked(status: PackageStatus) -> Execution:
        runs = survey.catalog.runs_of(status.package.id)
        return runs[-1] if status.failed else status.last_load or runs[0]

    off = [status for status in survey.in_use if not status.package.enabled]
    found = [status for status in off if not survey.is_long_ago(last_worked(status).last_time)]
    if not found:
        return
    failed = [status.package for status in found if status.failed]
    who = naming(status.package for status in found)

    def exhibit(status: PackageStatus) -> Exhibit:
        text = survey.load_words(status.last_load)
        return Exhibit(status.package, status.latest, f"Disabled{' after a failure' * status.failed}; {text}")

    yield Finding(
        Kind.DISABLED_PACKAGE,
        Severity.WARNING if failed else Severity.INFO,
        f"{who} {'is' if len(found) == 1 else 'are'} disabled.",
        f"IsEnabled is 0 for {who}. The catalog does not record who set it, or when.",
        sentences(
            "A disabled package loads nothing and reports success.",
            f"The last run of {naming(failed)} failed, and one disabled start loses the retry."
            if failed
            else "",
        ),
        "Enable what was only meant to pause. Whatever stays off counts as retired "
        f"{figure(survey.thresholds.retired_days)} days after its last load.",
        list(map(exhibit, found)),
        fix=Fix(f"Enable {count(len(found), 'package')}", Enable(tuple(s.package.id for s in found))),
    )


def slow_packages(survey: Survey) -> Iterator[Finding]:
    """A batch is slow because of what is in it, so only the packages are named."""
    leaves = (status for status in survey.working if status.package.id not in survey.catalog.batch_ids)
    slow = [slowdown for status in leaves if (slowdown := _slowdown(survey, status.package.id))]
    if not slow:
        return
    slow.sort(key=lambda found: found[2] - found[1])
    worst, seconds, before = slow[0]
    times = f"{survey.package_of(worst).name} took {duration(seconds)}, up from {duration(before)}."
    yield Finding(
        Kind.SLOW_PACKAGE,
        Severity.WARNING,
        times if len(slow) == 1 else f"{count(len(slow), 'package')} suddenly became much slower.",
        f"{times} That is {figure(seconds / max(before, 1))} times as long, which is rare for it.",
        "It holds up whatever follows it, and a longer batch narrows the window for the expiry.",
        "See on the timeline what ran before it and beside it. Explain shows whether it loaded more rows.",
        [survey.exhibit(run, f"Took {duration(now)}, up from {duration(was)}") for run, now, was in slow],
        worst,
    )


def _slowdown(survey: Survey, package_id: int) -> tuple[Execution, float, float] | None:
    """The latest load with its seconds and the earlier ones, if it is part of a new and large slowdown."""
    history, factor = survey.history, survey.thresholds.slow_factor
    loads = history.real_loads(package_id)
    if not loads or (loads[-1].seconds or 0) < _SLOWER_BY_SECONDS or history.is_suspect(loads[-1]):
        return None
    timed = [
        (r, r.seconds)
        for r in loads[-_LOADS_SEARCHED:]
        if r.seconds is not None and not history.is_suspect(r)
    ]
    latest, seconds = timed[-1]
    streak = list(takewhile(lambda load: load[1] >= seconds * _ALIKE, reversed(timed)))
    earlier = [took for _, took in timed[: -len(streak)]]
    if len(earlier) < _LOADS_NEEDED or not survey.is_recent(streak[-1][0].start):
        return None
    before = median(earlier[-_LOADS_COMPARED:])
    # A full load every Sunday, or a heavy month end, has happened before.
    habitual = sum(took >= seconds * _ALIKE for took in earlier) >= _PRECEDENTS
    much = seconds > before * factor and seconds - before >= _SLOWER_BY_SECONDS
    return (latest, seconds, before) if much and not habitual else None
