"""The made-up estates whose cycles once got a wrong answer. Their right results are model-labelled."""

import json

import pytest

MORNING = "2026-06-10T08:00"
QUIET = {
    "chain-early": MORNING,
    "moved-earlier": "2026-06-04T08:00",
    "next-day-rerun": "2026-06-04T12:00",
    "office-last-fails": "2026-06-09T08:10",
    "one-off-failed": MORNING,
    "quick-package-one-slow-run": None,
}
# The time, and a finding that must be among those that are no note.
ALARMS = {
    "business-day-missed": ("2026-06-25T08:00", "missed_schedule"),
    "chain-early-skip": (MORNING, "silent_skip"),
    "chain-stale-downstream": ("2026-06-10T12:00", "stale_input"),
    "chain-stops": ("2026-06-10T12:00", "missed_schedule"),
    "disabled-batch": (MORNING, "no_recent_load"),
    "event-batch-stops": (MORNING, "no_recent_load"),
    "go-live-hang": (MORNING, "stuck_run"),
    "idle-habit": (MORNING, "no_recent_load"),
    "long-disabled-large": (MORNING, "no_recent_load"),
    "missed-then-ran": ("2026-06-08T08:00", "missed_schedule"),
    "moved-then-skipped": ("2026-06-03T08:00", "silent_skip"),
    "nth-working-day": ("2026-03-06T12:00", "missed_schedule"),
    "schedule-erodes": (None, "missed_schedule"),
    "some-days-every-n-weeks": ("2026-03-07T12:00", "missed_schedule"),
    "three-nights-stop": (MORNING, "no_recent_load"),
    "twin-goes-live": (MORNING, "missed_schedule"),
    "unscheduled-feed-stops": ("2026-03-30T09:00", "no_recent_load"),
    "vanished-package": (MORNING, "lost_load"),
}
NOT_RAISED = {
    "chain-early-fails-rerun": ("2026-06-10T09:00", "silent_skip"),
    "chain-late": ("2026-06-10T03:30", "missed_schedule"),
    "young-late-rerun": ("2026-06-10T18:00", "silent_skip"),
}
PLANS = {
    "chain-early-fails": ("Mart", MORNING, "rerun"),
    "chain-early-fails-rerun": ("Mart", "2026-06-10T09:00", "leave"),
    "chain-halts-step-rerun": ("Vault", "2026-06-10T12:00", "rerun"),
    "go-live-hang": ("Nightly", MORNING, "close_first"),
    "missed-night-plan": ("Nightly", MORNING, "rerun"),
    "moved-and-fails": ("Nightly", "2026-06-04T08:00", "rerun"),
    "next-day-rerun": ("MonthEnd", "2026-06-04T12:00", "leave"),
    "young-late-rerun": ("Nightly", "2026-06-10T18:00", "leave"),
}
GAPS = {
    "chain-stops": ("2026-06-06", "not_started"),
    "long-disabled-large": ("2026-06-06", "idle"),
    "schedule-erodes": ("2026-05-16", "not_started"),
    "vanished-package": ("2026-06-07", "dropped"),
}


@pytest.fixture
def case(cli, shared):
    def run(name, *words, at=None):
        folder = shared / "cases" / "cycles" / name
        folder = next(folder.glob("*.zip"), folder)
        return cli(*words, *(("--at", at) if at else ()), "--file", folder, "--format", "json").json

    return run


def alarms(answer):
    return [finding for finding in answer["findings"] if finding["severity"] != "info"]


def package(answer, name):
    return next(each for each in answer["packages"] if each["package"] == name)


@pytest.mark.parametrize("name", QUIET)
def test_nothing_is_wrong(case, name):
    assert [finding["summary"] for finding in alarms(case(name, "check", at=QUIET[name]))] == []


@pytest.mark.parametrize("name", ALARMS)
def test_the_harm_is_reported(case, name):
    at, kind = ALARMS[name]
    assert kind in {finding["kind"] for finding in alarms(case(name, "check", at=at))}


@pytest.mark.parametrize("name", NOT_RAISED)
def test_the_false_alarm_is_not_raised(case, name):
    at, kind = NOT_RAISED[name]
    assert kind not in {finding["kind"] for finding in alarms(case(name, "check", at=at))}


@pytest.mark.parametrize("name", ["fixed-by-rename", "renamed-all"])
def test_other_names_in_the_same_slot_raise_one_question(case, name):
    (finding,) = alarms(case(name, "check", at=MORNING))
    assert (finding["severity"], finding["summary"][:4]) == ("warning", "Did ")


@pytest.mark.parametrize("name", PLANS)
def test_the_plan(case, name):
    batch, at, recommended = PLANS[name]
    plan = case(name, "rerun-plan", "--batch", batch, at=at)
    assert plan["recommended"] == recommended
    if recommended == "leave":
        assert "load" not in {each["will"] for each in plan["packages"]}


@pytest.mark.parametrize("name", GAPS)
def test_the_gap_is_listed(case, name):
    found = case(name, "gaps")
    own = [gap for gap in found["gaps"] + found["open"] if gap["package"] == "SNAP_Stock"]
    assert GAPS[name] in {(gap["cycle"][:10], gap["cause"]) for gap in own}


@pytest.mark.parametrize(
    "name", ["chain-early-gaps", "nested-sub-rerun", "next-day-rerun", "purge-keeps-failures"]
)
def test_no_gap_is_invented(case, name):
    found = case(name, "gaps")
    assert found["gaps"] + found["open"] == []
    assert {cycle["outcome"] for cycle in found["cycles"]} == {"complete"}


def test_what_status_and_batch_say(case):
    assert package(case("databricks-restart", "status"), "Load_01")["next_start"] == "retry"
    assert package(case("go-live-hang", "status"), "STG_Order")["stuck"]
    assert package(case("long-disabled-large", "status"), "SNAP_Stock")["hours_since_load"] > 3000
    assert (
        time := case("start-time-moved-twice", "batch", "Feed")["next_start_at"][11:16]
    ) >= "23:55" or time <= "00:35"
    assert case("chain-early", "batch", "Vault")["follows"] == "Extract"


def test_a_go_live_load_sets_no_floor_and_the_advice_says_so(case):
    found = case("go-live-window", "window")
    assert 9 <= found["recommended"] <= 22
    assert "several times longer" in json.dumps(found)


def test_an_export_says_what_it_cannot_show(case):
    assert any("after its last record" in note for note in case("export-stop", "check")["notes"])


def test_no_advice_names_a_batch_that_has_been_replaced(case):
    found = alarms(case("redeploy-repeats", "check", at="2026-06-10T11:00"))
    assert [finding["kind"] for finding in found] == ["repeated_load"]


@pytest.mark.parametrize("name", ["article-4-direction", "green-belt", "historic-england"])
def test_a_real_year_has_its_missed_nights_and_no_invented_gap(cli, shared, name):
    folder = shared / "catalogs" / "nightly-2023"
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))[name]
    found = cli("gaps", "--from", "2023-01-01", "--file", folder / name, "--format", "json").json
    missed = [cycle["cycle"][:10] for cycle in found["cycles"] if cycle["outcome"] == "missed"]
    assert missed == truth["nights_with_no_run"]
    for each in truth["loaded_in_every_run"]:
        assert [
            gap["cycle"][:10] for gap in found["gaps"] + found["open"] if gap["package"] == each
        ] == missed


def test_a_name_that_changed_only_its_quoting_raises_no_question(cli, shared):
    found = cli("check", "--file", shared / "catalogs" / "vendor-2020", "--format", "json").json
    (question,) = [each["summary"] for each in found["findings"] if each["summary"].startswith("Did ")]
    assert "replace LOAD_BFX_DM_Address" in question
