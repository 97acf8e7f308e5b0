"""What follows a failure hides no loss and no repeat: restarts, a closed run, a late rerun, a pause."""

from dataclasses import replace
from datetime import timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import NextLoad, Package, Status
from catalog_admin.domain.demo.simulation import Simulation
from tests.domain.failures.test_rerun import advise
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, PRODUCT, Estate, findings_of, kinds, night
from tests.support import at


def alarms(findings):
    return [
        finding
        for finding in findings
        if finding.severity != "info" and finding.kind != "expiry_outside_window"
    ]


def failing(times, hours_apart):
    """Return a frequent batch that failed so often and then succeeded, with a time just after that."""
    estate = Estate()
    for start in range(100 + times + 1):
        estate.run(start * hours_apart, fail=ORDER if 100 <= start < 100 + times else None, minutes=2)
    return estate, (100 + times) * hours_apart + 0.2


@pytest.mark.parametrize(("times", "hours_apart"), [(2, 1), (3, 1), (11, 1), (12, 1), (2, 3), (5, 0.25)])
def test_a_chain_of_restarts_loses_the_loads_that_it_keeps_skipping(times, hours_apart):
    estate, now = failing(times, hours_apart)
    worst = estate.findings(now)[0]
    assert (kinds([worst]), set(worst.package_ids)) == (["critical silent_skip"], {CUSTOMER, PRODUCT})


@pytest.mark.parametrize(("times", "hours_apart"), [(1, 1), (1, 3), (3, 0.25)])
def test_one_restart_or_several_within_the_hour_lose_nothing(times, hours_apart):
    estate, now = failing(times, hours_apart)
    assert alarms(estate.findings(now)) == []


def test_a_failed_rerun_by_hand_leaves_the_next_start_its_restart():
    estate = Estate()
    for hour in range(0, 300, 3):
        estate.run(hour)
    assert alarms(estate.run(300, fail=ORDER).run(301, fail=ORDER).run(303).findings(304)) == []


def test_the_skips_after_a_failed_restart_are_foretold():
    estate = Estate()
    for hour in range(102):
        estate.run(hour, fail=ORDER if hour >= 100 else None)
    assert "critical stale_flag" in kinds(estate.findings(101.8))


def chain(days):
    """Other starts as Nightly ends."""
    estate = Estate()
    for day in range(days):
        estate.run(night(day), minutes=10 + day % 5 * 3)
        end = estate.catalog(night(day, 9)).latest(NIGHTLY).end
        estate.run((end - at()).total_seconds() / 3600, batch=OTHER)
    return estate


@pytest.mark.parametrize("ending", ["closed", "failed again"])
def test_a_leader_that_ends_badly_hours_late_does_not_make_its_follower_due_afresh(ending):
    estate, hour = chain(20), night(20, 8)
    play = estate.simulation
    if ending == "closed":
        estate.run(night(20), kill=ORDER)
        catalog = estate.catalog(hour)
        for run in catalog.latest(NIGHTLY), catalog.latest(ORDER):
            play._store(replace(run, status=Status.ABORTED, next_load=NextLoad.PROCESS, end=at(hour)))
    else:
        estate.run(night(20), fail=ORDER).run(hour - 0.25, fail=ORDER)
    play.finish(play.start(ORDER, at(hour, 30)), at(hour, 600))
    found = [each for each in estate.findings(hour + 0.25) if each.subject_id == OTHER]
    assert kinds(found) == ["critical missed_schedule"]


def test_a_rerun_that_may_be_an_early_start_may_have_loaded_twice():
    estate = Estate(expiry_hours=16).nights(20).run(night(20), fail=ORDER).run(night(20, 19))
    (doubt,) = alarms(estate.findings(night(20, 23)))
    assert (kinds([doubt]), set(doubt.package_ids)) == (["warning repeated_load"], {CUSTOMER, PRODUCT})
    assert "may have loaded 2 packages again" in doubt.summary
    assert "cannot tell" in doubt.happened
    (sure,) = alarms(estate.run(night(21)).findings(night(21, 9)))
    assert sure.summary.startswith("A rerun of Nightly loaded 2 packages again")


@pytest.mark.parametrize(("how", "kind"), [("fail", "failed_batch"), ("kill", "stuck_run")])
def test_disabling_a_batch_does_not_hide_the_run_that_broke_off(how, kind):
    estate = Estate().nights(20).run(night(20), **{how: PRODUCT})
    estate.simulation.set_enabled(NIGHTLY, False)
    worst = estate.findings(night(20, 9))[0]
    assert (kinds([worst]), worst.is_missing_now) == ([f"critical {kind}"], True)
    assert how == "kill" or "Enable Nightly" in worst.advice


def test_a_disabled_batch_whose_extra_run_failed_lacks_nothing():
    estate = Estate().nights(21).run(night(20, 6), fail=PRODUCT)
    estate.simulation.set_enabled(NIGHTLY, False)
    assert [each.kind for each in estate.findings(night(20, 9))] == ["disabled_package"]


def test_an_overdue_load_is_not_to_be_run_while_its_batch_is_running():
    def advice(estate):
        return [each.advice for each in estate.findings(night(21, 9.1)) if each.kind == "no_recent_load"]

    estate = Estate().nights(20).nights([20, 21], fail=CUSTOMER)
    assert "run what is missing" in advice(estate)[0]
    assert advice(estate.run(night(21, 9), kill=CUSTOMER)) == ["Nightly is running now. Wait for it."]


NIGHT, STAGE, MART, TWICE, STOCK = range(1, 6)
INSIDE = {NIGHT: [STAGE, MART], STAGE: [TWICE], MART: [STOCK, TWICE]}


class TwiceANight:
    """Twice loads in Stage and again in Mart. On the last night, Stock fails between the two, or as told."""

    def __init__(self, expiry_hours=0, fail=(MART, STOCK)):
        names = "Night", "Stage", "Mart", "Twice", "Stock"
        self.play = Simulation([Package(id, "DW", name) for id, name in enumerate(names, 1)], expiry_hours)
        for day in range(21):
            self.run(night(day), fail=fail if day == 20 else None)

    def run(self, hour, package=NIGHT, fail=None):
        self.time = at(hour)
        self._run(package, None, fail)
        return self

    def _run(self, package, parent, fail):
        run = self.play.start(package, self.time, parent)
        has_failed = fail == (parent and self.play.rows[parent].package_id, package)
        works = self.play.works(run)
        if works and package in INSIDE:
            has_failed = not all(self._run(child, run, fail) for child in INSIDE[package])
        self.time += timedelta(seconds=600 if works and package not in INSIDE else 0.5)
        (self.play.fail if has_failed else self.play.finish)(run, self.time)
        return not has_failed

    def repeats(self):
        findings = findings_of(self.play.catalog(at(night(20, 14))))
        return [each.package_ids for each in findings if each.kind == "repeated_load"]


def test_a_package_that_loads_twice_every_night_is_not_repeated_by_its_second_load():
    assert TwiceANight().run(night(20, 8)).repeats() == []


def test_its_second_load_is_owed_when_it_fails():
    estate = TwiceANight(fail=(MART, TWICE))
    catalog = estate.play.catalog(at(night(20, 7)))
    (failure,) = (each for each in findings_of(catalog) if each.kind == "failed_batch")
    assert (failure.severity, failure.is_missing_now) == ("critical", True)
    assert advise(catalog, NIGHT).recommended == "rerun"
    assert alarms(findings_of(estate.run(night(20, 8)).play.catalog(at(night(20, 14))))) == []


def test_a_third_load_of_it_is_a_repeat_and_only_that_one_is_named():
    estate = TwiceANight(expiry_hours=4).run(night(20, 8))
    assert [list(ids) for ids in estate.repeats()] == [[TWICE]]
    catalog = estate.play.catalog(at(night(20, 14)))
    (cell,) = Analysis(catalog).ledger.batches[NIGHT].cells(20)
    assert [catalog.parent(load).package_id for load in cell.loads] == [STAGE, STAGE]


def test_two_loads_of_it_in_the_same_place_are_a_repeat():
    estate = TwiceANight(expiry_hours=4).run(night(20, 8), fail=(MART, STOCK))
    assert [list(ids) for ids in estate.repeats()] == [[TWICE]]


def test_a_load_of_it_by_hand_after_both_is_a_repeat():
    estate = TwiceANight().run(night(20, 8)).run(night(20, 10), TWICE)
    assert [list(ids) for ids in estate.repeats()] == [[TWICE]]
