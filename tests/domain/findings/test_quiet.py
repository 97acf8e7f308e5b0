"""False alarms cost trust: healthy catalogs show nothing, and what is retired stops nagging."""

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.preferences import Preferences
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, PRODUCT, Estate, findings_of, kinds, night
from tests.support import at, catalog_of, row


def played(starts, **how):
    estate = Estate()
    for hour in starts:
        estate.run(hour, **how)
    return estate


_MONTHS = [0, 30, 61, 92, 122, 153, 183, 214, 245, 273]
# The starts, and when the next one is due.
_HEALTHY = {
    "nightly": ([night(day) for day in range(30)], night(30)),
    "weekdays, over a weekend": ([night(day) for day in range(33) if day % 7 < 5], night(35)),
    "twice a day": (list(range(6, 486, 12)), 486),
    "hourly": (list(range(200)), 200),
    "hourly in office hours": (
        [night(d, h) for d in range(12) if d % 7 < 5 for h in range(8, 18)],
        night(14, 8),
    ),
    "weekly": ([night(7 * week) for week in range(12)], night(84)),
    "monthly": ([night(day) for day in _MONTHS], night(304)),
    "by hand": ([3, 9.4, 51.2, 130.7, 134.1, 290.5, 400.9, 411.3, 590.2], 800),
    "new": ([1], 100),
}


@pytest.mark.parametrize("name", _HEALTHY)
def test_a_healthy_catalog_has_no_finding_at_any_time_before_its_next_start(name):
    starts, due = _HEALTHY[name]
    estate = played(starts)
    for hour in (starts[-1] + 0.7, (starts[-1] + 0.7 + due) / 2, due, due + 0.4):
        assert kinds(estate.findings(hour)) == []


@pytest.mark.parametrize("adf", [False, True])
@pytest.mark.parametrize("expiry_hours", [0, 16])
def test_a_failure_that_was_rerun_in_time_leaves_nothing(adf, expiry_hours):
    estate = Estate(expiry_hours, adf).nights(20).run(night(20), fail=ORDER).run(night(20, 7))
    assert kinds(estate.findings(night(20, 9))) == []


@pytest.mark.parametrize("package", [CUSTOMER, ORDER])
def test_a_batch_or_its_rerun_under_way_is_no_finding(package):
    running = Estate().nights(20).run(night(20), kill=package)
    assert kinds(running.findings(night(20, 1.5))) == []
    rerunning = Estate().nights(20).run(night(20), fail=ORDER).run(night(20, 7), kill=package)
    assert kinds(rerunning.findings(night(20, 7.2))) == []


def test_on_an_hourly_batch_the_next_run_is_the_restart():
    estate = played(range(100)).run(100, fail=ORDER)
    assert kinds(estate.findings(100.8)) == ["warning failed_batch"]
    assert kinds(estate.run(101).findings(101.8)) == []


def test_a_package_that_runs_long_and_only_on_sundays_is_neither_slow_nor_overdue():
    estate = Estate()
    for day in range(35):
        sunday = day % 7 == 6
        estate.run(night(day), slow={CUSTOMER: 90 if sunday else 10}, without=() if sunday else [ORDER])
        assert day < 20 or kinds(estate.findings(night(day, 9))) == []


def test_steady_growth_and_quick_packages_are_not_sudden():
    estate = Estate()
    for day in range(90):
        estate.run(night(day), slow={CUSTOMER: 2 * 1.04**day, ORDER: 0.2 if day < 89 else 3})
    assert kinds(estate.findings(night(89, 9))) == ["info slowing_package"]


def test_an_empty_catalog_says_so():
    found = triage(Analysis(Estate().catalog(0)))
    assert (found.findings, found.headline) == ([], "No load has logged to this catalog yet.")


@pytest.mark.parametrize("ending", [{}, {"fail": ORDER}, {"kill": ORDER}])
def test_a_stopped_batch_is_a_finding_for_90_days_and_then_a_note(ending):
    estate = Estate().nights(20).run(night(20), **ending)
    for day in range(20, 109):
        estate.run(night(day, 5), batch=OTHER)
    assert "critical missed_schedule" in kinds(estate.findings(night(108, 9)))
    stated = Preferences().with_stated(NIGHTLY, retired_at=at(night(30)))
    assert {f.severity for f in triage(Analysis(estate.catalog(night(108, 9)), stated)).findings} <= {"info"}
    for day in range(109, 113):
        estate.run(night(day, 5), batch=OTHER)
    found = triage(Analysis(estate.catalog(night(112, 9))))
    assert kinds(found.findings) == ["info retired_batch"]
    assert "Left out as retired: 4 packages" in found.scope


def test_a_package_that_left_its_batch_is_missing_and_its_flag_only_a_note():
    estate = Estate(16).nights(20).run(night(20), fail=ORDER).nights(range(21, 24), without=[CUSTOMER])
    assert kinds(findings_of(estate.catalog(night(23, 9), RestartFlagExpiryHours="0"))) == [
        "critical lost_load",
        "critical no_recent_load",
        "info stale_flag",
    ]
    estate.nights(range(24, 120), without=[CUSTOMER])
    assert kinds(findings_of(estate.catalog(night(119, 9), RestartFlagExpiryHours="0"))) == [
        "info retired_batch"
    ]


def test_a_package_disabled_for_good_stops_nagging_though_its_batch_still_starts_it():
    estate = Estate().nights(10)
    estate.simulation.set_enabled(ORDER, False)
    assert kinds(estate.nights(range(10, 20)).findings(night(19, 9))) == [
        "critical no_recent_load",
        "warning disabled_package",
    ]
    assert kinds(estate.nights(range(20, 105)).findings(night(104, 9))) == ["info retired_batch"]


def test_an_old_failure_with_no_schedule_is_left_out_once_other_work_has_gone_on_for_long():
    catalog = catalog_of(
        row(1, 1, "F/R"), row(2, 2, start=night(95)), settings={"RestartFlagExpiryHours": "0"}
    )
    assert kinds(findings_of(catalog)) == ["info retired_batch"]
    assert kinds(findings_of(catalog, retired_days=100)) == ["info failed_batch"]


def test_a_batch_moved_into_another_has_missed_nothing():
    estate = Estate().nights(20)
    play = estate.simulation
    for day in range(20, 23):
        inner = play.start(NIGHTLY, at(night(day)), top := play.start(OTHER, at(night(day))))
        for package in (CUSTOMER, PRODUCT, ORDER):
            play.finish(play.start(package, at(night(day)), inner), at(night(day), 600))
        for run in inner, top:
            play.finish(run, at(night(day), 600))
        assert kinds(estate.findings(night(day, 9))) == []
        assert kinds(estate.findings(night(day + 1, 9))) == ["critical missed_schedule"]


def test_a_catalog_does_not_turn_healthy_by_falling_silent():
    assert kinds(Estate().nights(20).findings(night(400))) == [
        "critical missed_schedule",
        "critical no_recent_load",
    ]


def test_the_real_catalog_has_packages_that_stopped_and_is_too_old(vendor):
    """It is a development server, whose packages were renamed and left behind."""
    found = triage(vendor)
    assert set(kinds(found.findings)) == {
        "critical lost_load",
        "critical no_recent_load",
        "warning lost_load",
        "warning no_recent_load",
        "warning repeated_load",
        "info old_gap",
        "info old_catalog",
    }
    assert {e.run.id for e in found.findings[-1].evidence} == {10166, 10167, 10169, 10195, 10196, 10198}
    assert "12 older silent skips" in found.scope


def test_asking_about_the_past_does_not_blame_the_clock():
    reading = Analysis(Estate().nights(20).catalog(night(19, 9)))
    assert kinds(triage(reading.at(at(night(19, 0)))).findings) == []
