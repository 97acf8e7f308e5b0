from dataclasses import replace

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.service.places import MOST_PLACES, PlaceKind, find_places
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, Estate, night
from tests.support import at

GUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.fixture(scope="module")
def analysis():
    catalog = Estate().nights(9).run(night(9), fail=ORDER).run(night(9, 4), OTHER).catalog(night(9, 9))
    first, *rest = catalog.executions
    return Analysis(replace(catalog, executions=(replace(first, external_id=GUID), *rest)))


def found(analysis, text):
    return [(place.kind, place.package_id) for place in find_places(analysis, text)]


def test_part_of_a_name_in_any_case_finds_packages_and_batches(analysis):
    assert found(analysis, "  CUST ") == [(PlaceKind.PACKAGE, CUSTOMER)]
    assert found(analysis, "dw night") == [(PlaceKind.BATCH, NIGHTLY)]
    assert found(analysis, "er")[0] == (PlaceKind.BATCH, OTHER)


@pytest.mark.parametrize("text", ["1", "run 1", "#1", GUID.upper(), f"https://adf.example/runs/{GUID}?x=1"])
def test_a_run_is_found_by_any_of_its_names(analysis, text):
    place = find_places(analysis, text)[0]
    assert (place.kind, place.run_name) == (PlaceKind.RUN, "1")


def test_a_run_that_was_not_read_can_still_be_looked_for(analysis):
    assert [place.words for place in find_places(analysis, "9999")] == ["Look for run 9999"]
    assert [place.words for place in find_places(analysis, "0")] == ["Look for run 0"]


@pytest.mark.parametrize(
    "form", ["today", "%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%d 01:00:07.123", "%d %b", "%d %B %Y"]
)
def test_a_date_finds_its_batch_runs(analysis, form):
    places = find_places(analysis, at(night(9)).strftime(form))
    assert [place.package_id for place in places] == [NIGHTLY, OTHER]
    assert "Failed" in places[0].words


def test_a_name_with_a_date_finds_that_run_of_the_package(analysis):
    (place,) = find_places(analysis, "customer yesterday")
    assert int(place.run_name) == analysis.catalog.runs_of(CUSTOMER)[8].id


def test_a_rerun_that_skipped_rightly_reads_as_a_success():
    estate = Estate().nights(12).run(night(12), fail=ORDER).run(night(12, 4))
    places = find_places(Analysis(estate.catalog(night(12, 9))), "today")
    assert [place.words.split("  ·  ")[2] for place in places] == ["Failed", "Successful rerun"]


def test_a_frequent_batch_hides_no_other():
    estate = Estate()
    for quarter in range(80):
        estate.run(quarter / 4, minutes=1)
    places = find_places(Analysis(estate.run(21, OTHER).catalog(23)), "today")
    assert (len(places), places[0].kind, places[2].package_id) == (MOST_PLACES, PlaceKind.NIGHT, OTHER)


@pytest.mark.parametrize(
    "text", ["", " ", "2026-13-45", "31 feb", "0000-01-01", "1 jan 0000", "07/10/2026", "("]
)
def test_nonsense_finds_nothing(analysis, text):
    assert find_places(analysis, text) == []


@pytest.mark.parametrize("text", ["yesterday", "nightly yesterday", "customer yesterday"])
def test_a_night_that_never_started_is_found(text):
    (place,) = find_places(Analysis(Estate().nights([*range(12), 13]).catalog(night(13, 9))), text)
    assert (place.kind, place.package_id, place.night) == (PlaceKind.NIGHT, NIGHTLY, at(night(12)))
    assert place.words.endswith("Never started")


def test_a_past_day_with_nothing_read_can_still_be_looked_for(analysis):
    assert [place.words for place in find_places(analysis, "2020-02-03")] == [
        "Look for 2020-02-03 in the history"
    ]
    assert find_places(analysis, "2999-02-03") == find_places(analysis, "nobody 2020-02-03") == []
