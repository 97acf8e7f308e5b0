from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Feature, Package
from catalog_admin.domain.changes.requests import ClearFlags, CloseRuns, Enable, SetSettings
from catalog_admin.domain.demo.stated import stated_for
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.triage import triage
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, PRODUCT, Estate, findings_of, kinds, night
from tests.support import at, catalog_of, row

NEVER = {"RestartFlagExpiryHours": "0"}


def only(findings, kind):
    (found,) = [finding for finding in findings if finding.kind == kind]
    return found


def failed_last_night(expiry_hours=0):
    return Estate(expiry_hours).nights(20).run(night(20), fail=ORDER)


def test_the_demo_is_ranked_by_harm(demo):
    found = triage(Analysis(demo.catalog, stated_for(demo.catalog)))
    assert kinds(found.findings) == [
        *("critical failed_batch", "critical stuck_run", "critical lost_load"),
        *("critical no_recent_load", "critical no_recent_load", "critical stale_flag"),
        *("warning silent_skip", "warning lost_load", "warning unfilled_gap", "warning late_finish"),
        "warning expiry_outside_window",
        "info old_gap",
        *("info slow_package", "info slowing_package", "info disabled_package", "info as_expected"),
    ]
    assert found.headline == (
        "Nightly_DW failed 18.1 h ago, with no rerun since. "
        "31 packages will skip the next run of Nightly_DW, due in 5 h."
    )
    assert all(f.happened and f.matters and f.advice and f.evidence for f in found.findings)
    assert {batch.package.name: batch.result for batch in found.batches}["Weekly_Marts"] == "Stuck"


def test_stale_flags_are_one_finding_for_each_failed_batch_run():
    estate = Estate().nights(20).nights(20, batch=OTHER).run(night(20), fail=ORDER)
    findings = estate.run(night(20), OTHER, fail=OTHER + 2).findings(night(20, 20))
    stale = [finding for finding in findings if finding.kind == Kind.STALE_FLAG]
    assert [finding.package_ids for finding in stale] == [[CUSTOMER, PRODUCT], [OTHER + 1]]
    assert stale[0].fix.request == ClearFlags((CUSTOMER, PRODUCT))
    assert stale[1].summary == "Ledger will skip the next run of Other, due in 5 h."


def test_flags_that_expire_before_the_next_start_are_not_stale():
    findings = failed_last_night(16).findings(night(20, 9))
    assert kinds(findings) == ["critical failed_batch"]
    assert "Rerun Nightly before 17:" in findings[0].advice
    assert " failed in Order at " in findings[0].happened


def test_flag_hours_gives_time_for_a_rerun():
    assert "critical stale_flag" not in kinds(failed_last_night().findings(night(20, 5), flag_hours=6))
    assert "critical stale_flag" in kinds(failed_last_night().findings(night(20, 8), flag_hours=6))


def test_with_no_schedule_flags_are_stale_after_the_restart_window():
    estate = Estate().run(1, fail=ORDER)
    assert kinds(estate.findings(12)) == ["warning failed_batch"]
    assert kinds(estate.findings(14)) == ["critical stale_flag", "warning failed_batch"]
    assert "critical stale_flag" in kinds(estate.findings(6, flag_hours=4))


def test_a_flag_renewed_by_a_failed_restart_shows_the_age_of_the_data():
    estate = failed_last_night(16).run(night(20, 10), fail=ORDER)
    stale = only(estate.findings(night(20, 11)), Kind.STALE_FLAG)
    assert stale.evidence[0].text.startswith("Flag 60 min old; last real load 9.9 h ago")


def test_only_a_recorded_contradiction_in_the_same_batch_softens_the_alarm():
    rows = row(1, 1, "S/C"), row(2, 1, "S/C", start=5), row(3, 2, "S/C", start=5)
    packages = [Package(id, "DW", f"Copy{id}", is_adf=True) for id in (1, 2)]
    catalog = catalog_of(*rows, packages=packages, now=at(30), settings=NEVER)
    assert kinds(findings_of(catalog)) == ["critical stale_flag"] * 2
    other, soft = findings_of(replace(catalog, counted=frozenset({2})))
    assert (kinds([other, soft]), soft.package_ids) == (["critical stale_flag", "warning stale_flag"], [1])
    assert "Copy1 has not always followed the start rule: 1 flagged start ran anyway" in soft.matters


def test_a_silent_skip_is_critical_until_the_next_load_and_news_for_a_week():
    estate = failed_last_night().run(night(21))
    skipped = only(estate.findings(night(21, 9)), Kind.SILENT_SKIP)
    assert (skipped.severity, skipped.package_ids) == ("critical", [CUSTOMER, PRODUCT])
    assert only(estate.run(night(22)).findings(night(22, 9)), Kind.SILENT_SKIP).severity == "warning"
    estate.nights(range(23, 29))
    assert kinds(estate.findings(night(28, 9))) == ["info old_gap", "info expiry_outside_window"]
    assert "warning silent_skip" in kinds(estate.findings(night(28, 9), days=10))


def test_a_killed_run_is_followed_through_both_cycles_that_it_costs():
    estate = Estate().nights(20).run(night(20), kill=ORDER)
    stuck = only(estate.findings(night(20, 9)), Kind.STUCK_RUN)
    assert (stuck.severity, stuck.package_ids) == ("critical", [NIGHTLY, ORDER])
    assert stuck.fix.request == CloseRuns((81, 84))
    findings = estate.run(night(21)).findings(night(21, 9))
    assert only(findings, Kind.FAILED_BATCH).summary.startswith("Nightly was aborted 8 h ago")
    stale = only(findings, Kind.STALE_FLAG)
    assert (stale.severity, stale.package_ids) == ("critical", [ORDER])
    assert "never finished" in stale.matters


def test_a_killed_retry_is_one_finding_that_closes_it():
    findings = failed_last_night().run(night(20, 7), kill=ORDER).findings(night(20, 15))
    assert kinds(findings) == ["critical stuck_run", "critical no_recent_load"]
    assert findings[0].summary.startswith("A retry of Nightly has been open for 8 h")
    assert "steps over the very load" in findings[0].matters


def test_a_stuck_child_does_not_close_a_batch_that_may_be_alive():
    estate = Estate().nights(20, slow={ORDER: 120}).run(night(20), kill=CUSTOMER)
    assert only(estate.findings(night(20, 3)), Kind.STUCK_RUN).fix.request == CloseRuns((82,))


def test_a_batch_that_keeps_failing_starves_what_comes_after():
    findings = Estate(16).nights(20).nights(range(20, 23), fail=PRODUCT).findings(night(22, 9))
    assert kinds(findings) == ["critical failed_batch", "critical no_recent_load"]
    assert findings[1].package_ids == [PRODUCT, ORDER]
    assert findings[0].summary.startswith("Nightly has failed 3 times in a row")


def test_a_package_that_keeps_doing_nothing_is_overdue():
    estate = Estate().nights(20).nights(range(20, 22), slow={ORDER: 0.01})
    overdue, _ = estate.findings(night(21, 9))
    assert overdue.summary == "Order of Nightly has had no real load for 55.5 h."


def test_load_hours_holds_every_package_to_a_limit():
    estate = Estate().run(1)
    assert kinds(estate.findings(30, load_hours=36)) == []
    assert only(estate.findings(40, load_hours=36), Kind.NO_RECENT_LOAD).package_ids == [11, 12, 13]


def test_a_child_that_failed_in_a_batch_that_went_on_is_reported():
    (finding,) = findings_of(catalog_of(row(1, 1), row(2, 2, "F/R", parent=1), now=at(3), settings=NEVER))
    assert finding.summary == "P2 of P1 failed 3 h ago, with no rerun since."


def test_a_missed_start_warns_and_is_critical_an_hour_after_its_usual_end():
    estate = Estate().nights(20)
    (missed,) = estate.findings(night(20, 2))
    assert (missed.severity, missed.summary) == ("warning", "Nightly missed its start at 2026-06-21 01:00.")
    assert kinds(estate.findings(night(20, 2), late_minutes=90)) == []
    assert kinds(estate.findings(night(20, 3))) == ["critical missed_schedule"]
    assert kinds(estate.findings(night(21, 2))) == ["critical missed_schedule", "critical no_recent_load"]
    estate.simulation.set_enabled(NIGHTLY, False)  # Being disabled by hand excuses nothing.
    assert kinds(estate.findings(night(20, 3))) == ["critical missed_schedule", "info disabled_package"]


def test_disabling_a_failed_package_warns_of_the_lost_retry():
    estate = failed_last_night(16)
    estate.simulation.set_enabled(ORDER, False)
    disabled = only(estate.findings(night(20, 9)), Kind.DISABLED_PACKAGE)
    assert (disabled.severity, disabled.fix.request) == ("warning", Enable((ORDER,)))


def test_a_slowdown_is_news_until_it_is_the_new_normal():
    estate = Estate().nights(20).run(night(20), slow={PRODUCT: 60})
    (slow,) = estate.findings(night(20, 9))
    assert (slow.kind, slow.package_ids) == (Kind.SLOW_PACKAGE, [PRODUCT])
    assert kinds(estate.findings(night(20, 9), slow_factor=10)) == []
    for day in range(21, 30):
        found = kinds(estate.run(night(day), slow={PRODUCT: 60}).findings(night(day, 9)))
        assert found == (["info slow_package"] if day < 27 else [])


@pytest.mark.parametrize(
    ("value", "found"),
    [
        *((value, "warning invalid_setting") for value in ("16.5", "16h", "1_6", "57600000")),
        *((value, "warning expiry_outside_window") for value in ("2", "24", "48")),
        (None, "info old_catalog"),
    ],
)
def test_a_wrong_expiry_offers_the_recommended_value(value, found):
    findings = findings_of(Estate().nights(20).catalog(night(19, 9), RestartFlagExpiryHours=value))
    assert kinds(findings) == [found]
    wanted = SetSettings({"RestartFlagExpiryHours": "16"}) if value else None
    assert (findings[0].fix and findings[0].fix.request) == wanted


@pytest.mark.parametrize("value", ["0", "-1", "", " 16 "])
def test_never_and_a_fitting_expiry_are_no_finding(value):
    assert findings_of(Estate().nights(20).catalog(night(19, 9), RestartFlagExpiryHours=value)) == []


def test_where_no_expiry_fits_there_is_a_note_and_no_button():
    estate = Estate(16)
    for hour in range(100):
        estate.run(hour)
    (finding,) = estate.findings(99.9)
    assert (finding.severity, finding.kind, finding.fix) == ("info", Kind.EXPIRY_OUTSIDE_WINDOW, None)


def test_a_retry_limit_that_makes_starts_fail_is_critical():
    catalog = Estate().run(1).catalog(2, PackageRetryLimit="three", RowCountRetentionPeriod="x")
    assert kinds(findings_of(catalog)) == ["critical invalid_setting"]


def test_clock_trouble():
    assert kinds(Estate().run(11).findings(2)) == ["warning clock_trouble"]
    assert kinds(Estate().run(2).findings(2)) == ["info clock_trouble"]
    backwards = catalog_of(row(1, 1, seconds=-3000), now=at(5), settings=NEVER)
    assert kinds(findings_of(backwards)) == ["info clock_trouble"]
    assert kinds(findings_of(replace(backwards, now=at(night(8))))) == []
    two_clocks = catalog_of(
        row(1, 1, seconds=36_000),
        now=at(1),
        settings=NEVER | {"UseGETUTCDATE": "Y"},
        features=frozenset(Feature) - {Feature.PACKAGE_TYPE},
    )
    assert [f.summary for f in findings_of(two_clocks)] == [
        "Start times and end times are on different clocks."
    ]


_times = st.none() | st.integers(0, 200).map(at)
_codes = st.sampled_from(["E", "S", "F", "C", "A", "R", "P", ""])
_rows = st.tuples(st.none() | st.integers(1, 9), st.integers(1, 4), _codes, _codes, _times, _times)


@given(st.lists(_rows, max_size=25), st.booleans())
def test_damaged_rows_give_whole_findings(values, enabled):
    rows = [Execution(id, *rest) for id, rest in enumerate(values, 1)]
    catalog = catalog_of(*rows, packages=[Package(1, "DW", "One", enabled=enabled)], now=at(150))
    findings = findings_of(catalog)
    assert len({finding.key for finding in findings}) == len(findings)
    for finding in findings:
        texts = [finding.summary, finding.happened, finding.matters, *(e.text for e in finding.evidence)]
        assert all(text and "None" not in text for text in texts)
