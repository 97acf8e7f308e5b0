"""From a history to a value, and the proof of that value."""

from dataclasses import replace
from datetime import datetime
from random import Random

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.expiry.advice import Choices, Origin
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.expiry.replay import axis_end, candidates
from catalog_admin.domain.expiry.unsafe import risk_words
from catalog_admin.domain.preferences import Preferences
from tests.histories import (
    FIRST_DAY,
    Attempt,
    Batch,
    each,
    failed_twice,
    hours,
    live,
    planned,
    times,
    weekday,
)
from tests.support import catalog_of, row

WHOLE = Choices(days=None)
SHORT = {"wait": (2.2, 2.8), "package_hours": (0.1, 0.2, 0.1)}
MIXTURES = {
    "daily": [(times(60, 1), {"late": 0.7})],
    "weekdays": [(times(80, 20, when=weekday), {})],
    "three a day": [(times(30, 6, 13, 22), SHORT)],
    "every 8 h": [(each(8, 30), SHORT)],
    "weekly": [(times(300, 3, when=lambda day: day.weekday() == 6), {})],
    "monthly": [(times(760, 3, when=lambda day: day.day == 1), {})],
    "moved": [(times(40, 1) + times(70, 5, first=40), {})],
    "daylight saving": [(times(40, 2) + times(70, 1, first=40), {})],
    "mixture": [
        (times(90, 1), {}),
        (times(90, 4, when=weekday), {"package_hours": (2, 0.5, 0.5)}),
        (times(90, 9, when=lambda day: day.weekday() == 5), {}),
    ],
}


def advise(analysis, choices=None):
    return (analysis.preferring(expiry=choices) if choices else analysis).advice


def replay_of(analysis, choices=None):
    return (analysis.preferring(expiry=choices) if choices else analysis).replay


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", MIXTURES)
def test_living_through_it_again_at_the_recommended_value_does_no_harm(kind, seed):
    batches = [
        planned(f"B{number}", slots, seed, missed=0.04, failing=0.3, manual=0.05, **more)
        for number, (slots, more) in enumerate(MIXTURES[kind])
    ]
    recorded = live(*batches)
    reading = Analysis(recorded.catalog)
    window, replay = advise(reading, WHOLE).limits, replay_of(reading, WHOLE)
    assert sum(skip.silent for skip in reading.history.skips) == recorded.silent_skips > 0

    def harm(value):
        lived, replayed = live(*batches, expiry=value), replay.at(value)
        return (lived.silent_skips, lived.repeated_loads), (
            len(replayed.silent_skips),
            len(replayed.repeated_loads),
        )

    assert harm(window.recommended) == ((0, 0), (0, 0))
    assert harm(window.values[0])[0] == harm(window.values[-1])[0] == (0, 0)
    lived, replayed = harm(1)
    assert lived == replayed
    assert lived[0] == 0 < lived[1]
    lived, replayed = harm(round(1.6 * window.ceiling))
    assert lived[0] > 0 == lived[1]
    assert replayed[0] > 0 == replayed[1]


def test_the_replay_works_from_a_history_in_which_flags_expired():
    batch = planned("B", times(60, 1), failing=0.3)
    replay = replay_of(Analysis(live(batch, expiry=1).catalog))
    assert len(replay.at(0).silent_skips) == live(batch).silent_skips > 0
    assert len(replay.at(1).repeated_loads) == live(batch, expiry=1).repeated_loads > 0
    assert replay.at(0).words.startswith("At 0 (never), there would have been ")


def test_a_rerun_that_fails_again_still_skips_at_the_recommended_value():
    batch, _ = failed_twice()
    batch.attempts += map(Attempt, times(40, 1, first=31))
    reading = Analysis(live(batch).catalog)
    advice = advise(reading)
    replayed = replay_of(reading).at(advice.limits.recommended)
    assert len(replayed.silent_skips) == live(batch, expiry=advice.limits.recommended).silent_skips == 2
    assert "all 2 silent skips of the last 90 days would still have happened" in replayed.words
    assert any("No value is a guarantee" in sentence for sentence in advice.explanation)


def nightly(**more):
    """The article's batch: 4 h long, a 2 h package, starts that move by 1 h, and one rerun after 8 h."""
    attempts = [Attempt(at + hours(n == 10), fails=n == 20) for n, at in enumerate(times(40, 1))]
    attempts.append(Attempt(attempts[20].at + hours(12), scheduled=False))
    return Batch("Nightly", attempts, (1, 2, 1), **more)


def test_the_articles_figures_are_measured_and_lead_to_their_runs():
    advice = advise(Analysis(live(nightly()).catalog))
    (batch,) = advice.batches
    assert list(batch.hours.values()) == pytest.approx([4, 8, 24, 2, 1])
    assert (advice.limits.recommended, advice.limits.comfortable) == (16, (14, 18))
    assert batch.figures[Input.RERUN_DELAY].run.start == FIRST_DAY + hours(20 * 24 + 13)
    assert batch.figures[Input.PACKAGE_RUNTIME].run.package_id == 102
    assert batch.figures[Input.DRIFT].run.start == FIRST_DAY + hours(10 * 24 + 2)


def test_a_run_can_be_left_out_and_the_period_chosen():
    reading = Analysis(live(nightly()).catalog)
    rerun = advise(reading).batches[0].figures[Input.RERUN_DELAY].run
    for choices in Choices(left_out_runs=frozenset({(Input.RERUN_DELAY, rerun.id)})), Choices(days=10):
        wait = advise(reading, choices).batches[0].figures[Input.RERUN_DELAY]
        assert (wait.hours, wait.origin, wait.note) == (8, Origin.ASSUMED, "Assumed: no rerun was seen")
    assert advise(reading, Choices(days=10)).limits.ceiling == 22


def test_a_figure_typed_for_a_batch_beats_one_typed_for_all():
    reading = Analysis(live(nightly(), planned("Other", times(40, 9))).catalog)
    choices = Choices().with_typed(None, Input.RERUN_DELAY, 2).with_typed(200, Input.RERUN_DELAY, 10)
    advice = advise(reading, choices)
    assert [batch.limits.floor for batch in advice.batches] == [6, 11.75]
    assert (advice.floor_batch.name, advice.ceiling_batch.name) == ("Other", "Nightly")


def test_skips_unfinished_runs_and_suspect_durations_are_not_measured():
    catalog = catalog_of(
        *(row(1, 1, seconds=3600), row(2, 2, seconds=1800, parent=1)),
        *(row(3, 1, start=30, seconds=-60), row(4, 2, start=30, seconds=-60, parent=3)),
        *(row(5, 1, "A/P", 40, 90_000), row(6, 2, "C/P", 40, 80_000, parent=5)),
        *(row(7, 1, "E/C", 70, None), row(8, 2, "E/C", 70, None, parent=7)),
    )
    (batch,) = advise(Analysis(catalog)).batches
    assert (batch.hours[Input.BATCH_RUNTIME], batch.hours[Input.PACKAGE_RUNTIME]) == (1, 0.5)


@pytest.mark.parametrize(("hour", "drift"), [(2, 1), (6, 0)])
def test_daylight_saving_is_drift_but_a_new_time_is_not(hour, drift):
    batch = Batch("B", list(map(Attempt, times(30, 1) + times(60, hour, first=30))))
    assert advise(Analysis(live(batch).catalog)).batches[0].hours[Input.DRIFT] == drift


def test_an_hourly_batch_leaves_no_room_until_it_is_left_out():
    hourly = planned("Hourly", each(1, 40)[-100:], package_hours=(0.1, 0.1))
    reading = Analysis(live(nightly(), hourly).catalog)
    advice = advise(reading)
    assert (advice.limits.recommended, advice.ceiling_batch.name, advice.rerun_deadline) == (
        0,
        "Hourly",
        None,
    )
    assert "leave the setting at 0" in advice.ways_out[0]
    assert (
        advice.ways_out[1]
        == "Or leave Hourly out, use 16 h, and rerun the other batches' failures within 12 h."
    )
    assert (advice.accepts(0), advice.accepts(16)) == (True, False)
    without = advise(reading, Choices(left_out_batches=frozenset({200})))
    assert without.limits.recommended == 16
    assert "Left out: Hourly" in without.caveats[0]


def test_a_batch_that_has_stopped_sets_no_limit():
    advice = advise(Analysis(live(nightly(), planned("Old", each(1, 4), package_hours=(0.1,))).catalog))
    assert (advice.limits.recommended, advice.batch(200).stopped) == (16, True)


def test_with_no_schedule_it_asks(vendor):
    advice = advise(vendor)
    assert (advice.limits.recommended, advice.missing, advice.accepts(16)) == (None, [Input.INTERVAL], None)
    assert advise(vendor, Choices().with_typed(None, Input.INTERVAL, 24)).limits.recommended == 15


def test_replaying_the_real_catalogs_own_setting_gives_its_own_silent_skips(vendor):
    replayed = replay_of(vendor).at(0)
    assert [start.run.id for start in replayed.silent_skips] == [
        s.start.run.id for s in vendor.history.skips if s.silent
    ]
    assert not replayed.repeated_loads


def test_an_empty_catalog_is_a_plain_calculator():
    reading = Analysis(catalog_of())
    assert advise(reading).headline == "Give the five figures to get a value."
    assert "no silent skip" in replay_of(reading).at(16).words


@pytest.mark.parametrize("current", [0, 48, 87_600])
def test_the_candidates_are_few_and_hold_the_recommendation(current):
    monthly = planned("B", times(400, 3, when=lambda day: day.day == 1))
    advice = advise(Analysis(live(monthly).catalog))
    values = candidates(advice, current)
    assert advice.limits.recommended in values
    assert advice.limits.ceiling < values[-1] == axis_end(advice, current) < 1500
    assert len(values) < 70


def test_unsafe_packages_are_named_only_where_a_value_puts_them_at_risk():
    catalog = live(nightly()).catalog
    reading = Analysis(catalog, Preferences(unsafe_ids=frozenset([101, 102, 999])))
    assert reading.risks_at(16) == reading.risks_at(0) == Analysis(catalog).risks_at(1) == []
    assert risk_words(reading.risks_at(10)) == (
        "Unsafe to repeat, and at risk: Nightly_1 would have loaded twice in 1 restart; "
        "Nightly_2 is in a batch whose floor is 12 h."
    )


def test_a_waiting_flag_that_the_value_expires_is_a_risk():
    batch, more = failed_twice()
    catalog = live(batch, **more).catalog
    reading = Analysis(replace(catalog, now=catalog.now + hours(4)), Preferences(unsafe_ids=frozenset([101])))
    assert "a rerun now would load it again" in reading.risks_at(12)[0].reason
    later = Analysis(catalog, Preferences(unsafe_ids=frozenset([101])))
    assert "a rerun after 2026-02-04 22:00 would" in later.risks_at(12)[0].reason
    assert reading.risks_at(16) == []


@pytest.mark.parametrize("seed", range(40))
def test_spoilt_rows_still_give_an_answer(seed):
    random = Random(seed)
    catalog = live(planned("B", times(12, 1, 13), seed, failing=0.3), expiry=seed % 3 * 8).catalog
    junk = {
        "start": [None, datetime.min, datetime.max, FIRST_DAY],
        "end": [None, datetime.min, datetime.max],
        "parent_id": [None, 1, 50, 9999],
        "status": ["", "E", "A", "R", "C", "?"],
        "next_load": ["", "C", "R"],
        "package_id": [100, 101],
    }
    runs = list(catalog.executions)
    for index in random.sample(range(len(runs)), 15) + [-1, -2, -3, -4][: seed % 5]:
        name = random.choice(list(junk))
        runs[index] = replace(runs[index], **{name: random.choice(junk[name])})
    reading = Analysis(replace(catalog, executions=runs), Preferences(unsafe_ids=frozenset([101, 102])))
    advice = advise(reading, WHOLE)
    assert all(hours >= 0 for batch in advice.batches for hours in batch.hours.values())
    assert all(expected.at >= catalog.now for expected in reading.outlook.packages.values())
    assert all([advice.headline, *advice.explanation, replay_of(reading).at(16).words])
    assert {risk.package.id for risk in reading.risks_at(1)} <= {101, 102}
    assert len(candidates(advice, 16)) < 70


def test_taking_the_way_out_makes_its_value_fit():
    reading = Analysis(live(nightly()).catalog)
    (batch,) = advise(reading).batches
    late = Choices(typed={None: {Input.RERUN_DELAY: 30}, batch.id: {Input.RERUN_DELAY: 40}})
    way = advise(reading, late).way_out
    assert way.headline.startswith("Rerun every failure within")
    after = advise(reading, late.taking(way))
    assert (after.limits.recommended, after.way_out) == (way.hours, None)
