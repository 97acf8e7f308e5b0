"""Packages that load too rarely, too slowly or not at all."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.changes.requests import Enable
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Severity
from catalog_admin.domain.findings.words import load_words, naming, run_exhibit, sentences
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.result import Result
from catalog_admin.domain.history.words import result_words
from catalog_admin.domain.runs.loads import INSTANT_SECONDS
from catalog_admin.domain.wording import count, duration, figure, span

_CHANCES = 2  # One start without a load is a failure or a skip, and is reported as that.
_OVERDUE_HOURS = 48
_SLOWER_BY_SECONDS = 300
_LOADS_NEEDED, _LOADS_COMPARED, _LOADS_SEARCHED = 5, 20, 100
_PRECEDENTS, _ALIKE = 2, 2 / 3


def overdue_loads(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch with packages that have gone too long without a load."""
    leaves = (
        status for status in analysis.usage.working if status.package.id not in analysis.catalog.batch_ids
    )
    overdue = (status for status in leaves if is_overdue(analysis, status))
    for batch, found in grouped(overdue, lambda status: status.batch or status.package).items():
        yield _overdue(analysis, batch, found)


def is_overdue(analysis: Analysis, status: PackageStatus) -> bool:
    hours = _hours_without_load(analysis, status)
    if analysis.preferences.thresholds.load_hours is not None:
        return hours > analysis.preferences.thresholds.load_hours
    return hours > _OVERDUE_HOURS and not status.running and _chances(analysis, status) >= _CHANCES


def _hours_without_load(analysis: Analysis, status: PackageStatus) -> float:
    first = analysis.catalog.runs_of(status.package.id)[0]
    return analysis.catalog.hours_since(status.loaded_at or analysis.history.time_of(first))


def _chances(analysis: Analysis, status: PackageStatus) -> int:
    """Count the chances surely lost since its last real load: its own starts, or failed runs of its batch."""
    history, id = analysis.history, status.package.id
    work = history.last_work(id)
    since_id = work.id if work else -1

    def is_lost(run: Execution) -> bool:
        result = history.result(run)
        if result == Result.IDLE:  # A slower one may be a load with nothing to do.
            return (run.seconds or 0) < INSTANT_SECONDS
        return result not in (Result.RUNNING, Result.SKIPPED, Result.UNKNOWN)

    own = sum(is_lost(run) for run in history.starts_since_load(id) if run.id > since_id)
    if status.batch is None or id not in analysis.outlook.packages or id in analysis.outlook.part_time:
        return own
    ended = (run for run in reversed(analysis.catalog.runs_of(status.batch.id)) if not history.is_live(run))
    broken = takewhile(lambda run: run.id > since_id and run.status != Status.SUCCESS, ended)
    return max(own, sum(1 for _ in broken))


def _overdue(analysis: Analysis, batch: Package, found: Sequence[PackageStatus]) -> Finding:
    found = sorted(found, key=lambda status: -_hours_without_load(analysis, status))
    shortest, one = span(_hours_without_load(analysis, found[-1])), len(found) == 1
    of = "" if found[0].package == batch else f" of {batch.name}"
    limit = analysis.preferences.thresholds.load_hours

    def exhibit(status: PackageStatus) -> Exhibit:
        assert status.latest is not None
        result = result_words(analysis.history, status.latest)
        return run_exhibit(
            analysis, status.latest, f"Last run {result}; {load_words(analysis, status.last_load)}"
        )

    return Finding(
        Kind.NO_RECENT_LOAD,
        Severity.CRITICAL,
        f"{naming(s.package for s in found)}{of} {'has' if one else 'have'} had no real load for {shortest}"
        f"{'' if one else ' or more'}.",
        f"The limit is {span(limit)}."
        if limit
        else "Start after start has failed, skipped, done no work or not been reached.",
        "The data is older than the latest runs make it look.",
        "Find out what stopped its last run. Then run what is missing.",
        list(map(exhibit, found)),
        found[0].latest,
    )


def disabled_packages(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the disabled packages, except those off for long enough to be retired."""

    def last_worked(status: PackageStatus) -> Execution:
        runs = analysis.catalog.runs_of(status.package.id)
        return runs[-1] if status.failed else status.last_load or runs[0]

    off = [status for status in analysis.usage.in_use if not status.package.enabled]
    found = [status for status in off if not analysis.usage.is_long_ago(last_worked(status).last_time)]
    if not found:
        return
    failed = [status.package for status in found if status.failed]
    who = naming(status.package for status in found)

    def exhibit(status: PackageStatus) -> Exhibit:
        text = load_words(analysis, status.last_load)
        return Exhibit(
            status.package, status.latest, f"Disabled{' after a failure' if status.failed else ''}; {text}"
        )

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
        f"{figure(analysis.preferences.thresholds.retired_days)} days after its last load.",
        list(map(exhibit, found)),
        fix=Fix(f"Enable {count(len(found), 'package')}", Enable(tuple(s.package.id for s in found))),
    )


def slow_packages(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the packages that suddenly became slow. Their batches are not named."""
    leaves = (
        status for status in analysis.usage.working if status.package.id not in analysis.catalog.batch_ids
    )
    slow = [slowdown for status in leaves if (slowdown := _slowdown(analysis, status.package.id))]
    if not slow:
        return
    slow.sort(key=lambda found: found[2] - found[1])
    worst, seconds, before = slow[0]
    times = f"{analysis.catalog.package_of(worst).name} took {duration(seconds)}, up from {duration(before)}."
    yield Finding(
        Kind.SLOW_PACKAGE,
        Severity.WARNING,
        times if len(slow) == 1 else f"{count(len(slow), 'package')} suddenly became much slower.",
        f"{times} That is {figure(seconds / max(before, 1))} times as long, which is rare for it.",
        "It holds up whatever follows it, and a longer batch narrows the window for the expiry.",
        "See what ran before it and beside it, and whether it loaded more rows.",
        [
            run_exhibit(analysis, run, f"Took {duration(now)}, up from {duration(was)}")
            for run, now, was in slow
        ],
        worst,
    )


def _slowdown(analysis: Analysis, package_id: int) -> tuple[Execution, float, float] | None:
    """Return the latest load, its seconds and the earlier usual seconds, if it is suddenly much slower."""
    history, factor = analysis.history, analysis.preferences.thresholds.slow_factor
    loads = history.real_loads(package_id)
    if not loads or (loads[-1].seconds or 0) < _SLOWER_BY_SECONDS or history.durations.is_suspect(loads[-1]):
        return None
    timed = [
        (r, r.seconds)
        for r in loads[-_LOADS_SEARCHED:]
        if r.seconds is not None and not history.durations.is_suspect(r)
    ]
    latest, seconds = timed[-1]
    streak = list(takewhile(lambda load: load[1] >= seconds * _ALIKE, reversed(timed)))
    earlier = [took for _, took in timed[: -len(streak)]]
    if len(earlier) < _LOADS_NEEDED or not analysis.is_news(streak[-1][0].start):
        return None
    before = median(earlier[-_LOADS_COMPARED:])
    # A full load every Sunday, or a heavy month end, has happened before.
    habitual = sum(took >= seconds * _ALIKE for took in earlier) >= _PRECEDENTS
    much = seconds > before * factor and seconds - before >= _SLOWER_BY_SECONDS
    return (latest, seconds, before) if much and not habitual else None


CHECKS = (overdue_loads, disabled_packages, slow_packages)
