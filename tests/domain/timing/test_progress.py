"""The forecast of a running batch."""

from dataclasses import replace
from datetime import timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.progress import live_progress, open_runs, progress_of
from catalog_admin.domain.timing.rewind import as_of
from tests import engine
from tests.support import at, catalog_of, row
from tests.timelines import batch_run

CHAIN = ((2, 0, 600), (3, 600, 1200), (4, 1200, 1800), (5, 1800, 3000))


def usual(days, steps=lambda day: CHAIN):
    return [made for day in range(days) for made in batch_run(10 * day + 1, *steps(day), day=day)]


def tonight(before, day, seconds, *steps, **more):
    rows = *before, *batch_run(9000, *steps, day=day, codes="E/C")
    (found,) = live_progress(Analysis(catalog_of(*rows, now=at(24 * day + 1, seconds), **more)))
    return found


def length(found):
    return (found.finish.expected - found.run.start).total_seconds()


def test_from_40_percent_of_the_way_it_is_within_10_percent_on_9_nights_of_10():
    forecast, start_plus_usual, held = engine.scores(engine.generated_backtest(range(6)))
    assert forecast >= 0.9
    assert start_plus_usual < 0.7
    assert held >= 0.8


def test_on_the_real_catalog_it_beats_start_plus_usual_time(vendor):
    results = engine.real_backtest(vendor)
    forecast, start_plus_usual, _ = engine.scores(results)
    assert len(results) > 80
    assert forecast > start_plus_usual


def test_an_ordinary_night():
    found = tonight(usual(10), 10, 700, (2, 0, 600), (3, 600, None, "E/C"))
    assert (found.done, found.total, [step.package.id for step in found.to_come]) == (1, 4, [4, 5])
    assert length(found) == pytest.approx(3000, rel=0.03)
    assert found.finish.earliest < found.finish.expected < found.finish.latest
    assert found.to_come[1].start == at(241, 1800)


def test_a_package_far_over_its_time_still_ends_in_the_future():
    found = tonight(usual(10), 10, 3500, *CHAIN[:3], (5, 1800, None, "E/C"))
    assert found.now < found.finish.earliest <= found.finish.expected


def test_a_restart_allows_for_skips_and_does_not_take_them_for_speed():
    flagged = [(*step, "S/C") for step in CHAIN[:3]]
    failed = batch_run(500, *flagged, (5, 1800, 1900, "F/R"), day=10, codes="F/R")
    found = tonight([*usual(10), *failed], 10.2, 1, (2, 0, 0.1))
    assert [step.will_skip for step in found.to_come] == [True, True, False]
    assert (found.finish.pace, length(found)) == (1, pytest.approx(1200, rel=0.05))


def test_a_heavy_sunday_is_expected_and_is_no_slow_night():
    before = usual(34, lambda day: (*CHAIN[:3], (5, 1800, 9000)) if day % 7 == 6 else CHAIN)
    assert length(tonight(before, 34, 700, (2, 0, 600), (3, 600, None, "E/C"))) == pytest.approx(
        9000, rel=0.05
    )


def test_heavy_sundays_do_not_widen_a_mondays_range():
    before = usual(35, lambda day: (*CHAIN[:3], (5, 1800, 9000)) if day % 7 == 6 else CHAIN)
    finish = tonight(before, 35, 700, (2, 0, 600), (3, 600, None, "E/C")).finish
    assert finish.latest - finish.earliest < timedelta(minutes=10)


def test_a_disabled_package_takes_no_time():
    found = tonight(usual(10), 10, 5, (2, 0, None, "E/C"), packages=[Package(5, "DW", "Off", enabled=False)])
    assert length(found) == pytest.approx(1800, rel=0.05)


@pytest.mark.parametrize(("day", "total"), [(20, 5), (21, 4)])
def test_a_package_that_runs_only_on_sundays_is_expected_only_then(day, total):
    before = usual(day, lambda day: (*CHAIN, (6, 3000, 6000)) if day % 7 == 6 else CHAIN)
    assert tonight(before, day, 5, (2, 0, None, "E/C")).total == total


def test_after_a_failure_it_may_stop_at_once():
    found = tonight(usual(10), 10, 700, (2, 0, 600, "F/R"), (3, 600, None, "E/C"))
    assert found.finish.earliest == found.now
    assert "P2 failed, so the batch may stop early" in words.activity_words(found)


@pytest.mark.parametrize(("days", "total"), [(0, None), (2, 4)])
def test_with_too_little_history_it_says_so(days, total):
    found = tonight(usual(days), days, 700, (2, 0, 600), (3, 600, None, "E/C"))
    assert (found.done, found.total, found.finish) == (1, total, None)
    assert "too little history" in words.progress_words(found)


def test_a_killed_run_gets_no_forecast():
    analysis = Analysis(catalog_of(*usual(5), *batch_run(90, day=5, codes="E/C"), now=at(400)))
    (found,) = [progress_of(analysis, run) for run in open_runs(analysis)]
    assert (found.stuck, found.finish, live_progress(analysis)) == (True, None, [])


def test_a_package_on_its_own_has_a_forecast_too():
    rows = [row(day + 1, 1, start=24 * day, seconds=600) for day in range(9)]
    catalog = catalog_of(*rows, row(20, 1, "E/C", 240, None), now=at(240, 100))
    (found,) = live_progress(Analysis(catalog))
    assert (found.done, found.total, length(found)) == (0, 1, pytest.approx(600, rel=0.05))


def test_an_absurd_time_in_the_past_does_not_reach_the_forecast():
    before = usual(10)
    before[-1] = replace(before[-1], end=before[-1].end + timedelta(days=80))
    assert length(tonight(before, 10, 5, (2, 0, None, "E/C"))) == pytest.approx(3000, rel=0.05)


def test_sub_batches_count_as_their_packages(demo):
    analysis = Analysis(demo.catalog)
    for batch in demo.catalog.top_batches:
        run = next(iter(analysis.batch_runs.full_runs(batch.id, demo.catalog.executions[-1].id)))
        then = as_of(analysis, run.start + (run.end - run.start) / 2)
        found = progress_of(then, then.catalog.by_id[run.id])
        assert found.total == analysis.batch_runs.skipped_share(run)[1]
