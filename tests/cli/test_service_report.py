"""The service report, and what leads the ticket report. `tests/truth/test_period.py` holds its figures."""

import re
from dataclasses import replace
from html import unescape

import pytest

from catalog_admin.db.read import reader
from catalog_admin.domain.catalog.rows import LoggedError
from tests.estate import ORDER, OTHER, Estate, night
from tests.support import at, write_export


def day(number):
    return str(at(night(number)).date())


def days(first, last):
    return "--from", day(first), "--to", day(last)


@pytest.fixture
def report(cli, tmp_path):
    """Runs `report` on a catalog, or on the options that name one. The result has the page's `text`."""

    def run(source, *options, errors=()):
        named = (
            source if isinstance(source, list) else ["--file", write_export(tmp_path / "e", source, errors)]
        )
        result = cli("report", *named, "--out", run.path, "--format", "json", *options)
        run.html = run.path.read_text(encoding="utf-8") if run.path.exists() else ""
        run.text = " ".join(unescape(re.sub(r"(?s)<style>.*</style>|<[^>]+>", " ", run.html)).split())
        return result

    run.path = tmp_path / "report.html"
    return run


def month():
    """Night 10 is rerun. Night 15 is not, so that its flags skip night 16. Night 25 never starts."""
    estate = Estate().nights(10).run(night(10), fail=ORDER).run(night(10, 7)).nights(range(11, 15))
    estate.run(night(15), fail=ORDER).nights(range(16, 25)).nights(range(26, 40))
    return estate.catalog(night(39, 9))


def outcomes(answer):
    return "".join(each["outcome"][0] for each in answer["days"])


def test_the_figures_and_incidents_of_a_period(report):
    answer = report(month(), *days(10, 29)).json
    assert (answer["complete"], answer["judged"], answer["loads_lost"], answer["still_missing"]) == (
        17,
        20,
        6,
        0,
    )
    assert outcomes(answer) == "ccccciiccccccccicccc"
    assert answer["before"] == {"from": day(-10), "to": day(9), "judged": 10, "complete": 10}
    assert [(i["cause"], i["loads_lost"]) for i in answer["incidents"]] == [
        ("failed", 0),
        ("failed", 3),
        ("not_started", 3),
    ]
    assert "17 of 20 nights complete 3 incomplete" in report.text, "With no deadline, nothing is on time."
    assert "Its restart flags then made 2 loads skip silently." in report.text


def test_a_skip_on_the_first_day_names_the_failure_before_the_period(report):
    (incident,) = report(month(), *days(16, 20)).json["incidents"]
    assert (incident["cause"], incident["cycle"][:10], incident["loads_lost"]) == ("failed", day(15), 2)


def test_last_month_agrees_with_gaps(report, cli):
    answer = report(["--demo"], "--month").json
    assert (answer["from"], answer["to"], answer["before"]["from"]) == (
        "2026-09-01",
        "2026-09-30",
        "2026-08-01",
    )
    gaps = cli("gaps", "--demo", "--from", answer["from"], "--to", answer["to"], "--format", "json").json
    spoilt = {cycle["cycle"][:10] for cycle in gaps["cycles"] if cycle["outcome"] != "complete"}
    assert (answer["complete"], answer["loads_lost"]) == (30 - len(spoilt), len(gaps["gaps"]))
    assert f"{30 - len(spoilt)} of 30 nights complete and on time" in report.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (days(20, 10), "Put the earlier date first"),
        (days(-40, -10), "The catalog has no record of"),
        (days(50, 60), "is still to come"),
        (("--month", "0001-01"), "The catalog has no record of January 1"),
        (("--month", "9999-12"), "is still to come"),
        (("--month", "June"), "is not a month"),
        (("--month", "--to", day(3)), "given twice"),
        (("--month", "--at", "2026-10-05T01:00"), "for the ticket report"),
        (("--month", "--note", "x" * 4001), "too long"),
    ],
)
def test_a_period_that_cannot_be_reported_is_refused(report, options, words):
    result = report(month(), *options)
    assert (result.code > 0, report.html) == (True, "")
    assert words in result.err


def test_days_that_were_purged_or_are_to_come_are_never_complete(report):
    catalog = Estate().nights(60).catalog(night(59, 9))
    kept = [run for run in catalog.executions if not at(night(10, 0)) < run.start < at(night(25, 0))]
    assert "were deleted from the catalog" in report(replace(catalog, executions=kept), *days(12, 20)).err
    answer = report(replace(catalog, executions=kept), *days(-3, 70)).json
    assert (answer["complete"], answer["judged"], answer["incidents"]) == (45, 45, [])
    assert outcomes(answer).lstrip("n") == "c" * 10 + "n" * 15 + "c" * 35
    for words in ("record begins on", f"from {day(10)} to {day(24)} were deleted", "is not over"):
        assert words in " ".join(answer["notes"])
        assert words in report.text


@pytest.mark.parametrize("first", [30, 100, 130, 170])
def test_a_large_catalog_that_is_read_in_part_gets_the_same_report(report, monkeypatch, first):
    estate = Estate()
    for number in range(200):
        estate.run(night(number), fail=ORDER if number % 17 == 0 else None)
    catalog = estate.catalog(night(199, 9))
    whole = report(catalog, *days(first, first + 19)).json
    monkeypatch.setattr(reader, "WHOLE_ROWS", 10)
    monkeypatch.setattr(reader, "FEWEST_ROWS", 10)
    assert report(catalog, *days(first, first + 19)).json == whole
    assert whole["judged"] == whole["before"]["judged"] == 20


def test_a_day_is_not_complete_while_more_is_due_or_when_its_beginning_is_cut_off(report):
    estate = Estate()
    for number in range(20):
        estate.run(night(number)).run(night(number, 14), batch=OTHER)
    catalog = estate.run(night(20)).catalog(night(20, 9))
    answer = report(replace(catalog, executions=catalog.executions[4:]), *days(0, 20)).json
    assert outcomes(answer) == "n" + "c" * 19 + "o"
    assert "19 of 19 days complete" in report.text


@pytest.mark.parametrize("today", [35, 130, 260])
@pytest.mark.parametrize("stops", ["batch", "package"])
def test_a_period_is_judged_by_what_was_owed_then_however_late_it_is_reported(
    report, cli, tmp_path, stops, today
):
    estate = Estate()
    for number in range(today + 1):
        estate.run(night(number), without={ORDER} if number >= 20 and stops == "package" else ())
        if number < 20 or stops == "package":
            estate.run(night(number, 3), batch=OTHER)
    catalog = estate.catalog(night(today, 9))
    answer = report(catalog, *days(10, 29)).json
    assert (outcomes(answer), answer["still_missing"]) == (
        "c" * 10 + "i" * 10,
        30 if stops == "batch" else 10,
    )
    listed = cli("gaps", "--file", tmp_path / "e", *days(10, 29), "--format", "json").json
    assert len(listed["gaps"]) == answer["still_missing"]
    if today == 260:
        assert report(catalog, *days(200, 219)).json["complete"] == 20, "By then it had retired."


@pytest.mark.parametrize("period", [(), days(10, 20)])
def test_error_text_is_given_only_when_asked_for_and_the_note_leads_as_text(report, period):
    catalog = Estate().nights(20).run(night(20), fail=ORDER).catalog(night(20, 9))
    errors = [LoggedError(84, "2627", "Duplicate customer 4711.")]
    report(catalog, *period, "--note", "<script>Ours</script>", errors=errors)
    assert "Order failed in run 84, error 2627." in report.text
    assert "4711" not in report.text
    assert "<script>" not in report.html
    assert report.text.index("<script>Ours") < report.text.index("Order failed in run")
    report(catalog, *period, "--error-text", errors=errors)
    assert "error 2627. Duplicate customer 4711." in report.text


def test_the_ticket_reports_scripts_come_last_and_folded(report):
    report(["--demo"])
    before, scripts = report.html.split('<h2 id="scripts">')
    assert "<pre" not in before
    assert scripts.count("<details><summary>") == scripts.count("<pre") > 0


def test_a_change_is_shown_with_the_incident_that_it_touched(report, cli):
    assert cli("clear-flags", "--demo", "--batch", "Nightly_DW", "--yes", "--reason", "INC-7").code == 0
    report(["--demo"], "--month", "2026-10")
    incidents, changes = report.text.split(" Changes ")
    assert incidents.count("Clear 31 flags") == 1
    assert "Clear 31 flags INC-7" in changes


@pytest.mark.parametrize(("is_dated_load", "state"), [(False, None), (True, "to_backfill")])
def test_a_paused_package_is_missing_from_all_answers_or_from_none(report, cli, is_dated_load, state):
    if is_dated_load:
        cli("dated-snapshot", "--demo", "EXP_LegacyFeed")
    gaps = cli("gaps", "--demo", "--from", "2026-09-29", "--to", "2026-10-01", "--format", "json").json
    assert [gap["state"] for gap in gaps["gaps"]] == [state] * 3 * is_dated_load
    own = [cycle["outcome"] for cycle in gaps["cycles"] if cycle["batch"] == "Nightly_DW"]
    assert own == ["incomplete" if is_dated_load else "complete"] * 3
    assert (
        report(["--demo"], "--from", "2026-09-29", "--to", "2026-10-01").json["loads_lost"]
        == 3 * is_dated_load
    )
