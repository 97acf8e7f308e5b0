"""What a finding tells the DBA to do, and what the rerun plan does, loads everything once."""

from dataclasses import replace
from itertools import product

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.failures.attempts import rerun_result
from catalog_admin.domain.failures.words import caution_words, recommendation_words, result_words
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.volumes.needs import Readings
from tests.domain.failures.test_rerun import advise
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, PRODUCT, Estate, findings_of, night
from tests.support import at

PLAIN_START = ("Do not do both", "Run Nightly again", "Run Nightly now", "Then rerun it")


def start(estate, hour, batch, *packages, fail=None, slow=None):
    """Run a batch with any packages, which goes on after a failure. The `slow` one takes three hours."""
    play, time = estate.simulation, at(hour)
    top = play.start(batch, time)
    for package in packages:
        child = play.start(package, time, top)
        time += at(0, (3 * 3600 if package == slow else 600) if play.works(child) else 1) - at()
        (play.fail if package == fail else play.finish)(child, time)
    (play.fail if fail else play.finish)(top, time)
    return estate


def disable(estate, id):
    estate.simulation.packages[id] = replace(estate.simulation.packages[id], enabled=False)
    return estate


def test_no_finding_advises_a_plain_start_that_would_leave_a_load_out():
    left_out = 0
    for fates in product([None, "missed", PRODUCT, ORDER], repeat=3):
        estate = Estate().nights(14)
        for day, fate in enumerate(fates, 14):
            if fate != "missed":
                estate.run(night(day), fail=fate)
        advice = " ".join(finding.advice for finding in estate.findings(night(16, 9)))
        play = estate.run(night(16, 9)).simulation
        today = (run for run in play.rows.values() if run.start > at(night(16, 0)) and run.succeeded)
        if {CUSTOMER, PRODUCT, ORDER} - {run.package_id for run in today if play.works(run.id)}:
            left_out += 1
            assert "on work that is not done" in advice, fates
            assert not any(words in advice for words in PLAIN_START), fates
    assert left_out > 10


def test_after_two_failed_nights_the_flags_are_cleared_before_the_rerun():
    estate = Estate().nights(14).nights([14, 15], fail=ORDER)
    incident = triage(Analysis(estate.catalog(night(15, 9)))).incidents[0]
    assert incident.advice.startswith(
        "Fix the error. Clear 2 flags on work that is not done (Customer and Product), then rerun Nightly"
    )


@pytest.mark.parametrize("expiry", [0, 16])
def test_a_rerun_is_due_before_another_batch_uses_up_a_flag(expiry):
    estate = Estate(expiry)
    for day in range(14):
        start(estate.run(night(day)), night(day, 14), OTHER, CUSTOMER, OTHER + 1)
    analysis = Analysis(estate.run(night(14), fail=ORDER).catalog(night(14, 9)))
    deadline = analysis.outlook.deadline_of(NIGHTLY)
    assert abs((deadline.rerun_by - at(night(14, 14))).total_seconds()) < 120
    assert "Customer will skip in another batch" in deadline.words


def slow_one_first(expiry=0, other_at=None):
    """Order takes three hours, and fails on day 14. Another batch may load Customer too."""
    estate = Estate(expiry)
    for day in range(15):
        start(estate, night(day), NIGHTLY, ORDER, CUSTOMER, PRODUCT, slow=ORDER, fail=ORDER * (day == 14))
        if other_at and day < 14:
            start(estate, night(day, other_at), OTHER, CUSTOMER, OTHER + 1)
    return estate


@pytest.mark.parametrize(("expiry", "other_at"), [(0, None), (10, None), (16, None), (20, None), (0, 14)])
def test_a_rerun_at_its_deadline_loads_everything_once_and_ends_in_time(expiry, other_at):
    estate = slow_one_first(expiry, other_at)
    by = Analysis(estate.catalog(night(14, 6))).outlook.deadline_of(NIGHTLY).rerun_by
    hour = (by - at()).total_seconds() / 3600
    assert advise(estate.catalog(hour), NIGHTLY).recommended == "rerun"
    play = start(estate, hour, NIGHTLY, ORDER, CUSTOMER, PRODUCT, slow=ORDER).simulation
    top, *children = list(play.rows.values())[-4:]
    assert [run.package_id for run in children if play.works(run.id)] == [ORDER]
    assert top.end < at(night(14, other_at) if other_at else night(15))


@pytest.mark.parametrize(
    ("expiry", "other_at", "hour", "words"),
    [
        (0, None, 23, "Do not rerun Nightly. Clear 2 flags"),
        (8, None, 10, "Run only what is missing: Order. A full rerun would load Customer and Product twice."),
        (0, 9, 8, "Run only what is missing: Order. A full rerun would load Customer twice."),
    ],
)
def test_past_the_deadline_a_finding_says_what_the_plan_does(expiry, other_at, hour, words):
    catalog = slow_one_first(expiry, other_at).catalog(night(14, hour))
    assert recommendation_words(advise(catalog, NIGHTLY)).startswith(words)
    assert triage(Analysis(catalog)).incidents[0].advice.startswith(f"Fix the error. {words}")


@pytest.mark.parametrize(("hour", "warnings"), [(20, 0), (23.5, 1)])
def test_a_rerun_that_will_run_into_the_next_start_is_a_warning(hour, warnings):
    estate = slow_one_first()
    play, time = estate.simulation, at(night(14, hour))
    play.start(ORDER, time, play.start(NIGHTLY, time))
    found = [each for each in estate.findings(night(14, hour + 0.3)) if each.kind == "late_finish"]
    assert ["hold it in your scheduler" in each.advice for each in found] == [True] * warnings


@pytest.mark.parametrize(("batch", "fail"), [(NIGHTLY, ORDER), (OTHER, OTHER + 3)])
def test_a_rerun_in_a_chain_ends_with_its_followers_before_the_chain_starts_again(batch, fail):
    def run_chain(hour, first=NIGHTLY, fail=None):
        """Return the hour at which it ends. The durations vary, so no clock explains the starts."""
        for id in range(first, (batch if fail else OTHER) + 1, OTHER - NIGHTLY):
            last = estate.run(hour, id, fail).catalog(hour).latest(id)
            hour = (last.end - at()).total_seconds() / 3600
        return hour

    estate = Estate()
    for day in range(21):
        run_chain(night(day), fail=fail if day == 20 else None)
    by = Analysis(estate.catalog(night(20, 9))).outlook.deadline_of(batch).rerun_by
    assert night(20, 24.5) < run_chain((by - at()).total_seconds() / 3600, batch) < night(21)


@pytest.mark.parametrize(("hours_early", "warnings"), [(0.17, 0), (2, 1)])
def test_a_start_that_is_a_little_early_is_not_in_its_own_way(hours_early, warnings):
    estate = Estate().nights(20, minutes=60)
    play, hour = estate.simulation, night(20) - hours_early
    play.start(CUSTOMER, at(hour), play.start(NIGHTLY, at(hour)))
    assert sum(each.kind == "late_finish" for each in estate.findings(hour + 0.01)) == warnings


def test_a_plan_warns_before_it_clears_a_flag_that_another_rerun_needs():
    advice = advise(slow_one_first(other_at=14).catalog(night(14, 6)), OTHER)
    assert advice.recommended == "clear"
    assert any(
        words.startswith("If Nightly is to be rerun, do that first") for words in caution_words(advice)
    )


def test_missing_packages_are_named_in_their_usual_order():
    catalog = Estate(2).nights(14).run(night(14), fail=PRODUCT).catalog(night(14, 9))
    assert "in this order: Product and Order." in recommendation_words(advise(catalog, NIGHTLY))


def test_the_loads_of_another_batch_are_not_named_as_repeated_rows():
    estate = Estate()
    for day in range(38):
        estate.run(night(day))
        if day % 7 == 6:
            start(estate, night(day, 20), OTHER, CUSTOMER, OTHER + 1, fail=OTHER + 1 if day == 34 else None)
        if day == 35:  # The night has used up the flag.
            start(estate, night(day, 9), OTHER, CUSTOMER, OTHER + 1)
    catalog = estate.catalog(night(37, 9))
    (again,) = (run for run in catalog.runs_of(CUSTOMER) if run.start == at(night(35, 9)))
    (finding,) = (each for each in findings_of(catalog) if each.kind == "repeated_load")
    assert f"have FlexRowAuditId {again.id}." in finding.advice
    assert finding.run.id == again.parent_id


def test_a_package_that_may_have_been_renamed_is_not_run_under_its_old_name():
    estate = Estate().nights(14).run(night(14), fail=ORDER)
    estate.simulation.packages[14] = Package(14, "DW", "Order_v2")
    start(estate, night(14, 8), NIGHTLY, CUSTOMER, PRODUCT, 14)
    start(estate, night(15), NIGHTLY, CUSTOMER, PRODUCT, 14)
    advice = advise(estate.catalog(night(15, 9)), NIGHTLY)
    assert advice.recommended == "cannot_tell"
    assert recommendation_words(advice).startswith("Order_v2 may have replaced Order.")


def test_a_disabled_package_counts_as_missing_after_a_rerun():
    estate = disable(Estate().nights(14).run(night(14), fail=PRODUCT), PRODUCT)
    advice = advise(estate.catalog(night(14, 8)), NIGHTLY)
    assert (advice.recommended, [each.id for each in advice.choices[0].missing]) == ("rerun", [PRODUCT])
    assert "Product is disabled, so a missing load stays missing." in caution_words(advice)
    advice = advise(estate.run(night(14, 8)).catalog(night(14, 10)), NIGHTLY)
    assert advice.recommended == "enable_first"
    assert result_words(advice.result).endswith("Still not loaded: Product.")


def test_a_rerun_that_moved_no_rows_proves_nothing():
    catalog = Estate().nights(14).run(night(14), fail=ORDER).run(night(14, 8)).catalog(night(14, 10))
    rows = {run.id: 9_000 + run.id for run in catalog.runs_of(ORDER)[:-2]} | {catalog.latest(ORDER).id: 0}
    result = rerun_result(Analysis(catalog, readings=Readings(rows)).ledger.batches[NIGHTLY])
    assert result_words(result).endswith("Moved too few rows: Order.")
    assert not result.exactly_once


def test_a_load_that_came_since_is_not_listed_as_one_that_can_still_load():
    estate = Estate()
    for day in range(14):
        start(estate.run(night(day)), night(day, 4), OTHER, CUSTOMER, OTHER + 1)
    catalog = start(estate, night(14, 4), OTHER, CUSTOMER, OTHER + 1).catalog(night(14, 9))
    gaps = Coverage(Analysis(catalog), DateRange(catalog.now.date(), catalog.now.date())).missing
    assert {gap.cell.package.id: gap.recovery for gap in gaps} == {
        CUSTOMER: "loaded_since",
        PRODUCT: "open",
        ORDER: "open",
    }
