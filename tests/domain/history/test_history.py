from dataclasses import replace
from datetime import datetime

import pytest

from catalog_admin.domain.catalog.rows import Feature, Package
from catalog_admin.domain.forecast.now import statuses
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.words import duration_words, result_words
from catalog_admin.domain.schedule.schedules import Statements
from catalog_admin.errors import AdminError
from tests.support import at, catalog_of, row

FLAGGED = row(1, 1, "S/C", seconds=100)


@pytest.mark.parametrize(
    ("codes", "seconds", "counted", "outcome", "recorded"),
    [
        ("S/P", 1, False, "skipped", False),
        ("S/P", 24, False, "skipped", False),
        ("S/P", 100, False, "skipped", False),
        ("S/P", 400, False, "ran", False),
        ("S/P", 1, True, "ran", True),
        ("C/P", 90, False, "skipped", True),
        ("C/C", None, False, "skipped", True),
        ("F/R", 1, False, "ran", True),
        ("E/C", None, False, "ran", True),
    ],
)
def test_an_outcome_comes_from_evidence(codes, seconds, counted, outcome, recorded):
    rows = FLAGGED, row(2, 1, codes, 24, seconds)
    catalog = catalog_of(*rows, counted=frozenset([2] * counted), settings={"RestartFlagExpiryHours": "1"})
    (start,) = History(catalog).flagged_starts
    assert (start.outcome, start.recorded) == (outcome, recorded)


@pytest.mark.parametrize(("before", "then"), [("E/C", "S/P"), ("A/C", "A/P"), ("F/R", "S/P")])
def test_these_are_no_flagged_starts(before, then):
    assert History(catalog_of(row(1, 1, before), row(2, 1, then, 1, 0))).flagged_starts == []


@pytest.mark.parametrize(
    ("hours", "window", "silent"), [(12, 12, False), (12.1, 12, True), (12.1, 20, False)]
)
def test_the_restart_window_divides_silent_skips_from_restarts(hours, window, silent):
    history = History(catalog_of(row(1, 1, "S/C", -1, 3600), row(2, 1, "S/P", hours, 1)))
    assert [skip.silent for skip in History(history.catalog, Statements(window)).skips] == [silent]


def test_months_of_disabled_starts_are_not_loads():
    rows = [row(1, 1, seconds=300), *(row(id, 1, start=24 * id, seconds=0.5) for id in range(2, 40))]
    history = History(catalog_of(*rows, packages=[Package(1, "DW", "Old", enabled=False)]))
    assert (history.durations.usual_seconds(1), history.last_load(1).id) == (300, 1)
    assert result_words(history, rows[-1]) == "Idle or disabled (S)"


def test_disabling_a_quick_package_does_not_rewrite_its_past():
    rows = [row(1, 1, seconds=3), row(2, 1, "S/C", 24, 3), row(3, 1, start=25, seconds=0.05)]
    rows += [row(id, 1, start=24 * id, seconds=0.05) for id in range(4, 12)]
    history = History(catalog_of(*rows, packages=[Package(1, "DW", "Quick", enabled=False)]))
    assert (history.durations.usual_seconds(1), history.last_load(1).id) == (3, 2)
    assert [skip.silent for skip in history.skips] == [False]


def test_a_package_that_is_always_quick_does_load():
    history = History(catalog_of(row(1, 1, seconds=0), row(2, 1, start=1, seconds=0)))
    assert history.last_load(1).id == 2


@pytest.mark.parametrize(
    ("usual", "open_hours", "stuck"),
    [
        (60, 0.9, False),
        (60, 1.1, True),
        (3600, 2.9, False),
        (3600, 3.1, True),
        (None, 23, False),
        (None, 25, True),
    ],
)
def test_stuck_is_told_from_running(usual, open_hours, stuck):
    rows = [row(1, 1, start=-24, seconds=usual)] * (usual is not None) + [row(2, 1, "E/C", seconds=None)]
    assert statuses(History(catalog_of(*rows, now=at(open_hours))))[0].stuck == stuck


def test_durations_that_the_clock_spoiled_stay_out_of_statistics():
    spring = replace(row(3, 1), start=datetime(2027, 3, 28, 1, 55), end=datetime(2027, 3, 28, 3, 5))
    rows = row(1, 1, seconds=600), row(2, 1, start=24, seconds=-3000), spring
    history = History(catalog_of(*rows))
    assert [history.durations.is_suspect(run) for run in rows] == [False, True, True]
    assert (history.durations.usual_seconds(1), duration_words(history, rows[1])) == (
        600,
        "-50 min 00 s (suspect)",
    )
    assert history.is_real_load(rows[1])
    assert not History(catalog_of(*rows, settings={"UseGETUTCDATE": "Y"})).durations.is_suspect(spring)


@pytest.mark.parametrize(("offset_hours", "suspect"), [(0, False), (10, True), (-5, True)])
def test_a_2018_catalog_in_utc_ends_runs_on_another_clock(offset_hours, suspect):
    run = row(1, 1, seconds=60 + 3600 * offset_hours)
    catalog = catalog_of(run, settings={"UseGETUTCDATE": "Y"}, features=frozenset({Feature.ERRORS}))
    assert History(catalog).durations.is_suspect(run) == suspect


def test_rows_full_of_nulls_and_looping_parents_still_give_answers():
    blank = replace(row(2, 1, parent=2), status="", next_load="", start=None, end=None)
    history = History(catalog_of(replace(FLAGGED, parent_id=2), blank))
    assert statuses(history)[0].next_start == "run"
    assert [skip.start.flag_age_hours for skip in history.skips] == [None]


def test_names_are_found_in_any_case_and_ambiguity_lists_the_matches():
    catalog = catalog_of(packages=[Package(1, "A", "Load"), Package(2, "B", "load"), Package(3, "B", "x/y")])
    assert (catalog.find_package("b/LOAD").id, catalog.find_package("X/Y").id) == (2, 3)
    with pytest.raises(AdminError, match="A/Load, B/load"):
        catalog.find_package("LOAD")
    with pytest.raises(AdminError, match="Similar names: Load and load"):
        catalog.find_package("oa")


def test_every_package_can_be_named():
    twins = [Package(1, "DW", "Load"), Package(2, "DW", "LOAD", is_adf=True), Package(3, "DW", "Padded ")]
    catalog = catalog_of(packages=twins)
    with pytest.raises(AdminError) as refusal:
        catalog.find_package("dw/load")
    assert refusal.value.remedy == "Use one of: id:1 (DW/Load, SSIS), id:2 (DW/LOAD, Data Factory)."
    assert [catalog.find_package(name).id for name in ("ID:2", "padded", "DW/Padded ")] == [2, 3, 3]
