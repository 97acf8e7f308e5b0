"""Histories that the seeded sweep does not make: overlaps, manual runs, upgrades, long pauses, bad rows."""

from dataclasses import replace
from datetime import datetime

import pytest

from catalog_admin.domain.catalog.rows import Feature, Package
from catalog_admin.domain.catalog.settings import EXPIRY, Setting, Settings
from catalog_admin.domain.forecast.rerun import would_load_again
from catalog_admin.domain.history.history import History
from catalog_admin.work import Work
from tests.db.read.support import session_on, shrunk
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, PRODUCT, Estate, findings_of, kinds, night
from tests.support import at, catalog_of, row

NEVER = {EXPIRY: "0"}
PIPELINES = [Package(id, "DW", f"P{id}", is_adf=True) for id in (1, 2, 3)]


def alarms(catalog):
    return [kind for kind in kinds(findings_of(catalog)) if not kind.startswith("info")]


def nightly(seconds):
    """One package with no batch, which takes these seconds on successive nights."""
    rows = [row(day + 1, 1, start=night(day), seconds=took) for day, took in enumerate(seconds)]
    return catalog_of(*rows, settings=NEVER, now=at(night(len(rows) - 1, 9)))


def repeats(catalog):
    return {package.id for package in would_load_again(History(catalog), catalog.packages[NIGHTLY])}


@pytest.mark.parametrize(
    ("overhead", "severity"),
    [(0.1, "critical"), (8, "warning"), (60, "warning")],
)
@pytest.mark.parametrize("nights", [7, 35])
def test_weeks_of_disabled_starts_are_neither_loads_nor_a_habit(overhead, severity, nights):
    catalog = nightly([600] * 20 + [overhead] * nights)
    assert sorted(alarms(catalog)) == sorted([f"{severity} no_recent_load", "warning lost_load"])
    assert History(catalog).durations.usual_seconds(1) == 600


def test_a_package_that_may_only_have_become_quick_is_a_doubt_that_row_counts_settle():
    catalog = nightly([900] * 20 + [3] * 10)
    doubt, overdue = findings_of(catalog)
    assert (doubt.severity, doubt.run.id) == ("warning", 30)
    assert (overdue.severity, overdue.kind) == ("warning", "no_recent_load")
    assert "may have lost" in doubt.summary
    assert doubt.advice.startswith("The log of run 30")
    assert alarms(replace(catalog, counted=frozenset(range(21, 31)))) == []


def test_a_quick_package_beside_it_shows_that_a_faster_load_is_more_than_overhead():
    rows = []
    for day in range(30):
        top = 3 * day + 1
        rows += [
            row(top, 1, start=night(day), seconds=1000),
            row(top + 1, 2, start=night(day), seconds=2, parent=top),
            row(top + 2, 3, start=night(day), seconds=900 if day < 20 else 30, parent=top),
        ]
    assert alarms(catalog_of(*rows, settings=NEVER)) == []


@pytest.mark.parametrize("days", [93, 100, 107, 121])
def test_a_load_with_work_only_on_the_first_of_the_month_is_no_alarm_in_between(days):
    assert alarms(nightly(3600 if at(night(day)).day == 1 else 0.2 for day in range(days))) == []


def test_such_a_load_that_is_idle_on_the_first_is_reported():
    seconds = [3600 if at(night(day)).day == 1 and day < 100 else 0.2 for day in range(126)]
    assert alarms(nightly(seconds)) == ["warning lost_load"]


@pytest.mark.parametrize("status", ["X", ""])
def test_a_status_that_is_not_known_is_never_all_well(status):
    catalog = Estate().nights(20).catalog(night(19, 9))
    assert alarms(catalog.with_rows([replace(catalog.latest(ORDER), status=status)])) == ["warning lost_load"]


def test_a_weekly_batch_of_the_same_packages_does_not_replace_a_nightly_one_that_stopped():
    estate = Estate()
    play = estate.simulation
    for day in range(42):
        if day < 36:
            estate.run(night(day))
        if day % 7 == 6:
            top = play.start(OTHER, at(night(day, 12)))
            for package in (CUSTOMER, PRODUCT, ORDER):
                play.finish(play.start(package, at(night(day, 12)), top), at(night(day, 12), 600))
            play.finish(top, at(night(day, 12), 600))
    assert "warning missed_schedule" in alarms(estate.catalog(night(41, 15)))  # All has just loaded.
    assert "critical missed_schedule" in alarms(estate.catalog(night(42, 9)))


@pytest.mark.parametrize(("day", "reported"), [(285, True), (345, False)])
def test_a_monthly_batch_is_reported_for_three_cycles_from_its_first_missed_start(day, reported):
    estate = Estate().nights(day for day in range(184) if at(night(day)).day == 1)
    catalog = estate.nights(range(day - 10, day), batch=OTHER).catalog(night(day - 1, 9))
    assert ("critical missed_schedule" in alarms(catalog)) == reported


@pytest.mark.parametrize(("hours", "expected"), [(3, []), (60, ["warning lost_load"])])
def test_only_a_prompt_rerun_excuses_a_failure_while_it_runs(hours, expected):
    estate = Estate(1).run(1).run(50, fail=PRODUCT).run(50 + hours, kill=CUSTOMER)
    assert [kind for kind in alarms(estate.catalog(50.1 + hours)) if "expiry" not in kind] == expected


def test_a_rerun_after_a_refused_start_would_repeat_the_run_that_it_overlapped():
    estate, hour = Estate().nights(20), night(20)
    play = estate.simulation
    top = play.start(NIGHTLY, at(hour))
    for package in (CUSTOMER, PRODUCT):
        play.finish(play.start(package, at(hour), top), at(hour, 600))
    play.start(NIGHTLY, at(hour, 700))
    play.finish(play.start(ORDER, at(hour, 800), top), at(hour, 1400))
    play.finish(top, at(hour, 1400))
    assert repeats(estate.catalog(hour + 8)) == {CUSTOMER, PRODUCT, ORDER}


def test_a_rerun_would_repeat_what_was_loaded_by_hand_since_the_failure():
    estate = Estate().nights(20).run(night(20), fail=PRODUCT)
    assert repeats(estate.catalog(night(20, 5))) == set()
    for package in (PRODUCT, ORDER):
        estate.simulation.finish(estate.simulation.start(package, at(night(20, 6))), at(night(20, 6), 600))
    assert repeats(estate.catalog(night(20, 9))) == {PRODUCT, ORDER}


def test_flags_protect_nothing_in_a_batch_that_is_recorded_to_ignore_them():
    catalog = Estate().nights(20).run(night(20), fail=ORDER).catalog(night(20, 9))
    flag, ran = catalog.runs_of(CUSTOMER)[5:7]
    catalog = replace(catalog.with_rows([replace(flag, next_load="C")]), counted=frozenset({ran.id}))
    assert repeats(catalog) == {CUSTOMER, PRODUCT}


def test_a_batch_that_has_skipped_since_no_longer_counts_as_ignoring_flags():
    codes = {3: "S/C", 8: "S/C", 9: "C/P", 14: "S/C"}
    rows = [row(day + 1, 1, codes.get(day, "S/P"), night(day), 30) for day in range(16)]
    history = History(catalog_of(*rows, packages=PIPELINES, settings=NEVER, counted=frozenset({5})))
    assert [start.outcome for start in history.flagged_starts] == ["ran", "skipped", "skipped"]


def test_an_upgrade_does_not_turn_earlier_data_factory_loads_into_skips(vendor):
    catalog = vendor.catalog
    settings = Settings((*catalog.settings.rows, Setting("BimlFlex", EXPIRY, "16", 999, catalog.now)))
    upgraded = replace(catalog, settings=settings, features=catalog.features | {Feature.ACTIVITY})
    before, after = ([s.outcome for s in History(each).flagged_starts] for each in (catalog, upgraded))
    assert after == before


def test_the_start_rule_applies_only_from_an_upgrade():
    rows = [row(day + 1, 1, "S/C" if day in (3, 8, 14) else "S/P", night(day), 30) for day in range(16)]
    catalog = catalog_of(*rows, packages=PIPELINES, counted=frozenset({5}))
    settings = Settings((Setting("BimlFlex", EXPIRY, "0", 1, at(night(12))),))
    history = History(replace(catalog, settings=settings))
    assert [start.outcome for start in history.flagged_starts] == ["ran", "ran", "skipped"]


@pytest.mark.parametrize(("seconds", "expected"), [(15, ["warning possible_skip"]), (32, [])])
def test_an_undated_expiry_does_not_explain_a_start_that_was_quicker_than_any_load(seconds, expected):
    rows = [row(day + 1, 1, "S/C" if day == 14 else "S/P", night(day), 32) for day in range(15)]
    last = row(16, 1, start=night(15), seconds=seconds)
    catalog = catalog_of(*rows, last, packages=PIPELINES, settings={EXPIRY: "16"}, features=frozenset())
    assert alarms(catalog) == expected


STORIES = {
    "well": lambda estate: estate.run(night(12)).catalog(night(12, 9)),
    "rerun": lambda estate: estate.run(night(12), fail=ORDER).run(night(12, 6)).catalog(night(12, 9)),
    "silent skip": lambda estate: estate.run(night(12), fail=ORDER).run(night(13)).catalog(night(13, 9)),
    "killed": lambda estate: estate.run(night(12), kill=PRODUCT).catalog(night(12, 9)),
    "live": lambda estate: estate.run(night(12), kill=PRODUCT).catalog(night(12, 1.25)),
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("time", [None, datetime.min, datetime(2026, 1, 1), datetime.max])
def test_a_missing_or_absurd_time_on_any_recent_row_changes_no_finding_about_loads(story, time):
    def about_loads(catalog):
        return [f.kind for f in findings_of(catalog) if f.kind != "clock_trouble" and f.severity != "info"]

    catalog = STORIES[story](Estate().nights(12))
    expected = about_loads(catalog)
    for run in catalog.executions[-8:]:
        for spoilt in (replace(run, start=time), replace(run, start=time, end=run.end and time)):
            assert about_loads(catalog.with_rows([spoilt])) == expected, spoilt


def test_months_of_disabled_starts_are_as_critical_in_a_catalog_that_is_read_in_part():
    with shrunk():
        part = session_on(nightly([600] * 20 + [0.1] * 120)).read(Work()).catalog
    assert len(part.executions) < 140
    assert alarms(part) == ["critical no_recent_load", "warning lost_load"]


@pytest.mark.parametrize(("hours_later", "expected"), [(0.2, []), (24, ["critical failed_batch"])])
def test_a_refused_start_needs_a_rerun_only_if_it_was_another_cycles(hours_later, expected):
    rows = [row(day + 1, 1, start=night(day), seconds=3600) for day in range(20)]
    refused = night(20) + hours_later
    rows += [
        row(21, 1, start=night(20), seconds=3600 * (hours_later + 0.8)),
        row(22, 1, "A/P", start=refused, seconds=0),
    ]
    found = alarms(catalog_of(*rows, settings=NEVER, now=at(refused + 3)))
    assert [kind for kind in found if "slow" not in kind] == expected


def test_flag_advice_warns_of_a_package_that_was_loaded_by_hand():
    estate = Estate().nights(20).run(night(20), fail=PRODUCT)
    play = estate.simulation
    play.finish(play.start(PRODUCT, at(night(20, 3))), at(night(20, 3.2)))
    (flags,) = (finding for finding in estate.findings(night(20, 9)) if finding.kind == "stale_flag")
    assert "A full rerun would load Product twice" in flags.advice
    assert "Run only what is missing" in flags.advice


@pytest.mark.parametrize(("hours_later", "is_reported"), [(0.2, False), (24, True)])
def test_with_no_schedule_a_refused_start_is_judged_by_the_restart_window(hours_later, is_reported):
    rows = [row(id, 1, start=hour, seconds=3600) for id, hour in enumerate([0, 31, 90, 107], 1)]
    rows += [
        row(5, 1, start=150, seconds=3600 * (hours_later + 1)),
        row(6, 1, "A/P", start=150 + hours_later, seconds=0),
    ]
    found = alarms(catalog_of(*rows, settings=NEVER, now=at(154 + hours_later)))
    assert found == (["critical failed_batch"] if is_reported else [])
