"""Packages that load too rarely, too slowly or not at all."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import takewhile
from statistics import median

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.changes.requests import Enable
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import accepting, expectation, lost_in
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Severity
from catalog_admin.domain.findings.words import (
    AS_EXPECTED,
    load_words,
    naming,
    of_batch,
    run_exhibit,
    sentences,
)
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.words import result_words
from catalog_admin.domain.ledger.cells import CAUSES
from catalog_admin.domain.ledger.overdue import Overdue, overdue
from catalog_admin.domain.wording import count, duration, figure, span

_HOUR = timedelta(hours=1)
_SLOWER_BY_SECONDS = 300
_LOADS_NEEDED, _LOADS_COMPARED, _LOADS_SEARCHED = 5, 20, 100
_PRECEDENTS, _ALIKE = 2, 2 / 3


def overdue_loads(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch with packages that have gone too long without a load."""
    ledger, most_hours = analysis.ledger, analysis.preferences.thresholds.load_hours
    each = (ledger.members_of(status.package.id) for status in analysis.usage.in_use)
    late = (found for members in each if members and (found := overdue(members, most_hours)))
    # Where a package may have been renamed, that question is its finding for as long as it is open.
    unasked = (found for found in late if ledger.stand_in_for(found.member) is None)
    for batch, own in grouped(unasked, lambda found: found.member.batch.package).items():
        yield _overdue(analysis, batch, sorted(own, key=lambda found: (not found.is_critical, -found.waited)))


def _overdue(analysis: Analysis, batch: Package, found: Sequence[Overdue]) -> Finding:
    shortest, one = span(min(each.waited for each in found) / _HOUR), len(found) == 1
    packages, limit = [each.member.package for each in found], span(found[0].limit / _HOUR)

    def exhibit(each: Overdue) -> Exhibit:
        latest, loads = analysis.catalog.runs_of(each.member.package.id)[-1], each.member.loads
        said = f"Last run {result_words(analysis.history, latest)}"
        return run_exhibit(analysis, latest, f"{said}; {load_words(analysis, loads[-1] if loads else None)}")

    return Finding(
        Kind.NO_RECENT_LOAD,
        Severity.CRITICAL if found[0].is_critical else Severity.WARNING,
        f"{of_batch(packages, batch)} {'has' if one else 'have'} had no real load for {shortest}"
        f"{'' if one else ' or more'}.",
        f"The limit is {limit}."
        if analysis.preferences.thresholds.load_hours
        else f"By the gaps between its earlier loads, {packages[0].name} is overdue after {limit}.",
        "The data is older than the latest runs make it look.",
        f"{batch.name} is running now. Wait for it."
        if analysis.history.is_running(batch.id)
        else f"Find out what stopped it, and then run what is missing. {AS_EXPECTED}",
        list(map(exhibit, found)),
        analysis.catalog.latest(packages[0].id),
        subject_id=batch.id,
        is_missing_now=True,
        as_expected=[expectation(analysis, Kind.NO_RECENT_LOAD, each.member, CAUSES, True) for each in found],
    )


def disabled_packages(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the disabled packages. It is a warning once that has cost a load."""
    found = [status for status in analysis.usage.in_use if not status.package.enabled]
    if not found:
        return
    failed = [status.package for status in found if status.failed]
    who = naming(status.package for status in found)
    idle = (status.latest for status in found if status.latest and analysis.history.is_idle(status.latest))
    losses = [lost for run in idle for lost in lost_in(analysis, run)]

    def exhibit(status: PackageStatus) -> Exhibit:
        text = load_words(analysis, status.last_load)
        return Exhibit(
            status.package, status.latest, f"Disabled{' after a failure' if status.failed else ''}; {text}"
        )

    yield Finding(
        Kind.DISABLED_PACKAGE,
        Severity.WARNING if failed or losses else Severity.INFO,
        f"{who} {'is' if len(found) == 1 else 'are'} disabled.",
        f"IsEnabled is 0 for {who}. The catalog does not record who set it, or when.",
        sentences(
            "A disabled package loads nothing and reports success.",
            f"The last run of {naming(failed)} failed, and one disabled start loses the retry."
            if failed
            else "",
        ),
        f"Enable what was only meant to pause. {AS_EXPECTED + ' ' if losses else ''}"
        "Whatever stays off counts as retired "
        f"{figure(analysis.preferences.thresholds.retired_days)} days after its last load.",
        list(map(exhibit, found)),
        fix=Fix(f"Enable {count(len(found), 'package')}", Enable(tuple(s.package.id for s in found))),
        is_missing_now=any(lost.is_missing_now for lost in losses),
        as_expected=accepting(analysis, Kind.DISABLED_PACKAGE, losses, stops=True),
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
        Severity.INFO,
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
