"""A lost load is a finding until its package has loaded again, and what is not lost is none."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.absurd_times import last_recorded
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.changes.effects import effects
from catalog_admin.domain.changes.plan import plan
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.domain.explain import tell
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.forecast.words import summary
from catalog_admin.domain.history.history import History
from catalog_admin.domain.preferences import Preferences
from tests.estate import CUSTOMER, ORDER, OTHER, PRODUCT, Estate, findings_of, kinds, night
from tests.support import at, catalog_of, row

NEVER = {"RestartFlagExpiryHours": "0"}


def alarms(findings):
    return [kind for kind in kinds(findings) if not kind.startswith("info")]


def sundays_only(days, estate=None, **last_sunday):
    """Customer runs on Sundays alone. Day 6 is the first, and `last_sunday` applies to day 48."""
    estate = estate or Estate()
    for day in range(days):
        how = last_sunday if day == 48 else {} if day % 7 == 6 else {"without": [CUSTOMER]}
        estate.run(night(day), **how)
    return estate


def test_a_flag_on_a_package_that_runs_only_on_sundays_is_critical_all_week():
    analysis = Analysis(sundays_only(53, fail=ORDER).catalog(night(52, 9)))
    assert "critical stale_flag" in kinds(triage(analysis).findings)
    assert analysis.outlook.packages[CUSTOMER].at.date() == at(night(55)).date()


def test_a_sunday_load_that_failed_is_lost_though_the_batch_is_green_again():
    estate = sundays_only(51, fail=CUSTOMER)
    assert alarms(estate.findings(night(50, 9))) == ["critical lost_load"]
    assert (
        alarms(estate.nights(range(51, 55), without=[CUSTOMER]).run(night(55)).findings(night(55, 9))) == []
    )


def test_a_sunday_that_the_batch_missed_is_lost_for_that_package():
    estate = sundays_only(48).nights(range(49, 51), without=[CUSTOMER])
    lost, missed = (finding for finding in estate.findings(night(50, 9)) if finding.severity != "info")
    assert (lost.severity, lost.kind, lost.package_ids) == ("critical", "lost_load", [CUSTOMER])
    assert (missed.severity, missed.kind) == ("warning", "missed_schedule")


def test_a_silent_skip_stays_however_long_ago():
    estate = (
        Estate().run(night(0)).run(night(30), fail=ORDER).run(night(61)).nights(range(61, 200), batch=OTHER)
    )
    assert "critical silent_skip" in kinds(estate.findings(night(199, 9)))


def test_idle_starts_never_become_the_usual_time_and_are_no_alarm_where_they_are_the_habit():
    rows = [row(day + 1, 1, start=night(day), seconds=3600 if day % 7 == 6 else 0.2) for day in range(40)]
    analysis = Analysis(catalog_of(*rows, settings=NEVER))
    assert analysis.history.durations.usual_seconds(1) == 3600
    assert alarms(triage(analysis).findings) == []
    idle_sunday = [row(day + 1, 1, start=night(day), seconds=0.2) for day in range(40, 44)]
    assert alarms(findings_of(catalog_of(*rows, *idle_sunday, settings=NEVER))) == ["warning lost_load"]


def test_one_long_load_does_not_make_the_quick_ones_idle():
    rows = [row(day + 1, 1, start=night(day), seconds=7200 if day in (0, 9) else 20) for day in range(30)]
    history = History(catalog_of(*rows, packages=[Package(1, "DW", "Copy", is_adf=True)]))
    assert history.real_loads(1) == rows


def test_doubt_is_a_warning_that_says_what_would_settle_it_and_cites_no_unread_table():
    rows = [row(day + 1, 1, "S/C" if day == 8 else "S/P", night(day), 30) for day in range(10)]
    packages, settings = [Package(1, "DW", "Copy", is_adf=True)], {"PackageRetryLimit": "3"}
    catalog = catalog_of(*rows, packages=packages, settings=settings, features=frozenset())
    doubt = findings_of(catalog)[0]
    assert kinds([doubt]) == ["warning possible_skip"]
    assert "RowCount, which this source lacks" in doubt.advice
    assert "row counts" not in " ".join(line.text for line in tell(History(catalog), rows[-1]).lines)


def test_once_the_flags_are_cleared_no_finding_advises_a_rerun():
    catalog = Estate().nights(20).run(night(20), fail=ORDER).catalog(night(20, 9))
    cleared = catalog.with_rows(replace(flag, next_load="P") for flag in catalog.flags)
    (failed,) = (finding for finding in findings_of(cleared) if finding.kind == "failed_batch")
    assert "A full rerun would load Customer and Product twice" in failed.advice
    assert "rerun it" not in failed.advice


def test_a_healthy_running_batch_is_not_said_to_abort():
    analysis = Analysis(Estate().nights(20).run(night(20), kill=PRODUCT).catalog(night(20, 1.3)))
    assert summary(analysis.catalog, analysis.statuses, analysis.outlook).endswith("2 are running.")


@pytest.mark.parametrize(("hours", "warned"), [("16", True), ("48", False), ("0", False)])
def test_a_preview_speaks_of_the_next_scheduled_start_and_of_real_duplicates_only(hours, warned):
    catalog = Estate(72).nights(20).run(night(20), fail=ORDER).catalog(night(20, 20))
    found = effects(History(catalog), plan(catalog, SetSettings({"RestartFlagExpiryHours": hours})).change)
    assert {(start.before, start.after) for start in found.starts} == {
        ("skip", "expired" if warned else "skip")
    }
    assert any("twice" in warning for warning in found.warnings) == warned


def test_an_expiry_that_ends_a_flag_before_the_scheduled_start_shows_in_the_preview():
    catalog = Estate(72).nights(20).run(night(20), fail=ORDER).catalog(night(20, 5))
    found = effects(History(catalog), plan(catalog, SetSettings({"RestartFlagExpiryHours": "16"})).change)
    assert {(start.before, start.after) for start in found.starts} == {("skip", "expired")}


@pytest.mark.parametrize(
    ("limit", "start"),
    [(None, "abort"), ("", "run"), (" 9 ", "abort"), ("3", "run"), ("3.0", "fail"), ("9" * 12, "fail")],
)
def test_odd_retry_limits(limit, start):
    packages, settings = (
        [Package(1, "DW", "P", retry_count=2)],
        {} if limit is None else {"PackageRetryLimit": limit},
    )
    catalog = catalog_of(row(1, 1, "E/C", seconds=None), packages=packages, settings=settings)
    assert Analysis(catalog).statuses[0].next_start == start


@pytest.mark.parametrize("days", [-9000, -80, 80, 9000])
@pytest.mark.parametrize("field", ["start", "end"])
@pytest.mark.parametrize("place", [30, 31, -2])
def test_one_absurd_time_moves_nothing_and_is_reported(days, field, place):
    catalog = Estate(16).nights(20).catalog(night(19, 9))
    run = catalog.executions[place]
    spoilt = catalog.with_rows([replace(run, **{field: getattr(run, field) + timedelta(days=days)})])
    assert last_recorded(spoilt.executions) == last_recorded(catalog.executions)
    assert Analysis(spoilt).advice.limits.recommended == Analysis(catalog).advice.limits.recommended
    assert [finding.kind for finding in findings_of(spoilt)] == ["clock_trouble"]


def test_usual_and_stuck_follow_sundays_month_ends_and_lasting_change():
    def seconds(day):
        return 14_400 if day % 7 == 6 else 9000 if at(night(day + 1)).day == 1 else 600 if day < 50 else 1800

    rows = [row(day + 1, 1, start=night(day), seconds=seconds(day)) for day in range(91)]
    durations = History(catalog_of(*rows)).durations
    assert [durations.usual_seconds(1, at(night(day))) for day in (40, 91, 92, 97)] == [
        600,
        9000,
        1800,
        14_400,
    ]
    running = row(99, 1, "E/C", night(97), None)
    assert [durations.is_stuck(running, at(night(97, hour))) for hour in (6, 10)] == [False, True]


def test_a_nightly_start_in_the_hour_that_summer_time_skips_is_a_note_until_it_cannot_be_only_late():
    first = (datetime(2026, 3, 9, 2, 30) - at()) / timedelta(hours=1)
    rows = [row(day + 1, 1, start=first + 24 * day) for day in range(20)]
    child = row(100, 2, start=first + 24 * 19, parent=20)
    found = findings_of(catalog_of(*rows, child, now=datetime(2026, 3, 29, 4), settings=NEVER))
    assert kinds(found) == ["info clock_trouble"]
    assert "2026-03-29 02:30" in found[0].summary
    found = findings_of(catalog_of(*rows, child, now=datetime(2026, 3, 29, 9), settings=NEVER))
    assert kinds(found) == ["critical missed_schedule"]
    assert "Summer time may have skipped the hour of 2026-03-29 02:30." in found[0].happened


def test_a_load_that_often_finds_nothing_is_no_alarm():
    empty = {3, 8, 13, 19, 23, 27, 32, 37, 38, 39}
    rows = [row(day + 1, 1, start=night(day), seconds=2 if day in empty else 600) for day in range(40)]
    assert alarms(findings_of(catalog_of(*rows, settings=NEVER))) == []


def test_a_package_that_was_dropped_after_failing_has_a_way_out():
    estate = Estate().nights(20).run(night(20), fail=CUSTOMER).nights(range(21, 23), without=[CUSTOMER])
    lost = estate.findings(night(22, 9))[0]
    assert (lost.kind, "acknowledge it as expected" in lost.advice) == ("lost_load", True)
    stated = Preferences().with_expected(lost.as_expected)
    assert kinds(triage(Analysis(estate.catalog(night(22, 9)), stated)).findings) == ["info as_expected"]
