"""The made-up histories that once got a wrong answer. Their right results are model-labelled."""

import pytest

AT = {
    "late-flag": "2027-01-07T00:00",
    "heavy-sunday": "2026-06-28T02:30",
    "slower-for-good": "2026-12-25T02:30",
    "lost-hour": "2026-03-29T03:30",
}
ALARMS = {
    "slow-skip": {"critical silent_skip", "warning lost_load"},
    "quick-expired": {"warning lost_load"},
    "switched-to-utc": {"warning possible_skip", "warning clock_trouble"},
    "late-flag": {"critical stale_flag", "critical failed_batch", "warning repeated_load"},
    "disabled-and-flagged": {"warning disabled_package", "warning lost_load"},
    "enabled-again": {"warning lost_load"},  # Two loads are too few for a rhythm.
    "aborted-in-green-batch": {"critical lost_load"},
    "monthly-skip": {"critical silent_skip"},
    "hung-16-days": {"critical stuck_run", "critical missed_schedule", "critical no_recent_load"},
    "quarterly": {"critical stale_flag", "critical failed_batch", "critical no_recent_load"},
    "renamed-batch": set(),
    "lost-hour": set(),
    "heavy-sunday": set(),
    "slower-for-good": set(),
    "future-end": {"critical stale_flag", "warning failed_batch", "warning clock_trouble"},
}


@pytest.fixture
def case(cli, shared):
    def run(name, *words):
        return cli(*words, "--file", shared / "cases" / "histories" / name, "--format", "json").json

    return run


@pytest.mark.parametrize("name", ALARMS)
def test_each_history_raises_its_alarms_and_no_other(case, name):
    found = case(name, "check", *(("--at", AT[name]) if name in AT else ()))["findings"]
    alarms = {f"{f['severity']} {f['kind']}" for f in found if f["severity"] != "info"}
    assert alarms - {"warning slowing_package", "warning incomplete_source"} == ALARMS[name]


def test_what_the_starts_did(case):
    assert [skip["outcome"] for skip in case("quick-expired", "skips", "--all")["skips"]] == ["expired"]
    assert case("late-flag", "skips", "--all")["skips"] == []
    assert round(case("enabled-again", "status")["packages"][1]["hours_since_load"]) == 96
    assert case("no-retry-limit", "status")["packages"][0]["next_start"] == "abort"
    assert case("future-end", "status")["now"].startswith("2026-06-07")


def test_closing_a_killed_retry_names_what_will_load_again(case):
    warnings = case("killed-retry", "close-run", 10, "--script")["warnings"]
    assert any("1 finished package again: Cust" in warning for warning in warnings)


def test_a_run_that_a_later_failure_closed_was_not_refused(cli, vendor_folder):
    closed, refused = (cli("explain", id, "--file", vendor_folder).out for id in (31057, 30574))
    assert "still open when run 31118 ended" in closed
    assert "(Data Factory" in closed
    assert "refused" not in closed
    assert "refused it because run 30571" in refused
