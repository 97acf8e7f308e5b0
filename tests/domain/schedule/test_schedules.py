from datetime import datetime
from random import Random

import pytest

from catalog_admin.domain.analysis import Analysis
from tests.domain.schedule.support import timetable
from tests.histories import FIRST_DAY, Attempt, Batch, each, hours, live, planned, times, weekday
from tests.support import catalog_of, row


def on(*weekdays):
    return lambda day: day.weekday() in weekdays


# By the words that must be recovered: the planned starts, and the interval.
KINDS = {
    "Every 7 min": (each(7 / 60, 2), 7 / 60),
    "Every 15 min": (each(0.25, 4), 0.25),
    "Every hour": (each(1, 14), 1),
    "Every 5 h": (each(5, 40), 5),
    "Every 2 days at 03:00": (times(90, 3)[::2], 48),
    "Every 28 days at 03:00": (times(700, 3)[::28], 672),
    "Daily at 01:00": (times(90, 1), 24),
    "Daily at 00:00": (times(90, 0), 24),
    "Daily at 06:00, 12:00 and 22:00": (times(60, 6, 12, 22), 6),
    "Weekdays at 19:30": (times(90, 19.5, when=weekday), 24),
    "Weekdays every hour from 08:00 to 18:00": (times(28, *range(8, 19), when=weekday), 1),
    "Weekdays at 01:00; Saturdays at 09:00": (
        sorted(times(120, 1, when=weekday) + times(120, 9, when=on(5))),
        24,
    ),
    "Mon, Wed, Fri at 03:00": (times(90, 3, when=on(0, 2, 4)), 48),
    "Sundays at 03:00": (times(180, 3, when=on(6)), 168),
    "Monthly on day 1 at 03:00": (times(700, 3, when=lambda day: day.day == 1), 672),
    "Monthly on the last day at 22:00": (times(700, 22, when=lambda d: (d + hours(24)).day == 1), 672),
    "Monthly on the second Tuesday at 03:00": (
        times(700, 3, when=lambda d: on(1)(d) and 7 < d.day < 15),
        672,
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("words", KINDS)
def test_each_kind_is_recovered_through_misses_reruns_and_manual_runs(words, seed):
    slots, interval = KINDS[words]
    wait = (0.1 * min(interval, 24), 0.35 * min(interval, 24))
    noise = {"missed": 0.06, "failing": 0.1, "manual": 0.06, "wait": wait, "package_hours": (0.001,)}
    attempts = planned("B", slots, seed, late=0.01, **noise).attempts
    found = timetable(attempts)
    assert (found.words, found.schedule.interval_hours) == (words, pytest.approx(interval))
    pairs = list(zip(found.runs, attempts, strict=True))
    assert all(found.is_scheduled(run) for run, attempt in pairs if attempt.scheduled and interval > 1)
    assert all(found.is_rerun(run) for run, attempt in pairs if attempt.rerun)
    assert sum(found.is_scheduled(run) != attempt.scheduled for run, attempt in pairs) <= len(pairs) / 25


def test_five_starts_tell_every_four_weeks_from_a_weekday_of_the_month():
    for words in ("Every 28 days at 03:00", "Monthly on the second Tuesday at 03:00"):
        slots = KINDS[words][0]
        assert {timetable(slots[at : at + 5]).words for at in range(len(slots) - 5)} == {words}


@pytest.mark.parametrize("seed", range(5))
def test_starts_that_wander_by_an_hour_are_one_schedule(seed):
    found = timetable(planned("B", times(90, 1), seed, late=1).attempts)
    assert (len(found.eras), found.schedule.interval_hours) == (1, 24)
    assert all(map(found.is_scheduled, found.runs))


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (times(80, 1), times(90, 5, first=80), "Daily at 05:00"),
        (times(80, 1, 13), times(90, 1, first=80), "Daily at 01:00"),
        (times(80, 1), times(90, 1, 9, first=80), "Daily at 01:00 and 09:00"),
        (each(1, 30), times(50, 1, first=30), "Daily at 01:00"),
        (times(30, 1), times(32, *range(24), first=30), "Every hour"),
        (times(60, 1), times(102, 1, when=on(0), first=60), "Mondays at 01:00"),
    ],
)
def test_a_schedule_that_changed(before, after, words):
    found = timetable(before + after)
    assert found.schedule.words == words
    assert abs(found.eras[-1].since - after[0]) <= hours(7 * 24)
    assert all(map(found.is_scheduled, found.runs))


@pytest.mark.parametrize("days_since", [1, 3, 10, 45])
@pytest.mark.parametrize("shift", [-1, 1])
def test_daylight_saving_on_a_utc_clock(days_since, shift):
    starts = times(45, 2) + times(45 + days_since, 2 + shift, first=45)
    found = timetable(starts, starts[-1] + hours(3))  # By then, no start at the old time is to come.
    assert found.schedule.interval_hours == 24
    assert all(map(found.is_scheduled, found.runs))
    if days_since >= 10:
        assert found.next_start.hour == 2 + shift


def test_the_repeated_and_the_skipped_hour_of_a_local_clock():
    starts = each(1, 10)
    found = timetable([*starts[:50], *starts[51:150], starts[149], *starts[150:]])
    assert (found.words, len(found.eras)) == ("Every hour", 1)


def test_a_habit_of_rerunning_at_nine_is_no_schedule():
    attempts = [Attempt(at, fails=at.hour == 1 and at.day % 5 > 0) for at in times(60, 1, 9)]
    found = timetable([a for a in attempts if a.at.hour == 1 or a.at.day % 5 > 0])
    assert found.words == "Daily at 01:00"
    assert all(found.is_rerun(run) for run in found.runs if run.start.hour == 9)


def test_a_prompt_rerun_does_not_take_the_scheduled_starts_place():
    day = FIRST_DAY + hours(30 * 24)
    found = timetable([*times(30, 1), Attempt(day + hours(0.5), fails=True), day + hours(1.2)])
    assert found.is_scheduled(found.runs[-2])
    assert found.is_rerun(found.runs[-1])


@pytest.mark.parametrize("starts", [3, 5, 8, 20, 60, 150])
def test_no_schedule_is_invented_for_starts_by_hand(starts):
    for seed in range(12):
        random = Random(seed)
        working = (24 * (7 * random.randrange(12) + random.randrange(5)) for _ in range(starts))
        found = timetable(sorted(FIRST_DAY + hours(day + random.uniform(9, 17)) for day in working))
        assert (found.schedule, found.next_start, found.missed) == (None, None, [])


def test_the_real_development_server_keeps_no_schedule(vendor):
    assert not any(vendor.schedules.of(id).schedule for id in vendor.catalog.packages)
    assert not vendor.outlook.packages


@pytest.mark.parametrize("starts", [1, 2, 3])
def test_too_little_history(starts):
    assert timetable(times(starts, 1)).words == "Too few starts for a schedule"


def test_a_schedule_that_was_given_up():
    random = Random(1)
    by_hand = sorted(
        FIRST_DAY + hours(24 * random.randrange(40, 70) + random.uniform(9, 17)) for _ in range(15)
    )
    assert timetable(times(40, 1) + by_hand).schedule is None


def test_times_that_make_no_sense_are_passed_over():
    found = timetable([datetime(1, 1, 1), *times(20, 1), datetime(9999, 1, 1)], now=FIRST_DAY + hours(470))
    assert found.words == "Daily at 01:00"
    assert timetable([FIRST_DAY] * 30).schedule is None


@pytest.mark.parametrize(
    ("now", "next_start", "missed"),
    [(20, 25, 0), (25.02, 25.02, 0), (27, 49, 1), (24 * 3 + 20, 24 * 4 + 1, 3), (24 * 20, None, 19)],
)
def test_the_next_start_and_the_missed_ones(now, next_start, missed):
    last_day = FIRST_DAY + hours(29 * 24)
    found = timetable(times(30, 1), now=last_day + hours(now))
    assert found.next_start == (next_start and last_day + hours(next_start))
    assert (len(found.missed), found.stopped) == (missed, next_start is None)


def test_after_friday_comes_monday():
    assert timetable(times(26, 1, when=weekday)).next_start == FIRST_DAY + hours(28 * 24 + 1)


def skips_after(slots, *attempts):
    reading = Analysis(live(Batch("B", [*map(Attempt, slots), *attempts], (0.1, 0.1))).catalog)
    return [skip.silent for skip in reading.history.skips]


def test_a_skip_at_the_next_scheduled_start_is_silent_however_young_the_flag():
    day = FIRST_DAY + hours(20 * 24)
    assert skips_after(each(6, 20), Attempt(day, fails=True), Attempt(day + hours(6))) == [True]


def test_a_late_rerun_within_the_cycle_is_a_restart():
    day = FIRST_DAY + hours(20 * 24)
    assert skips_after(times(20, 1), Attempt(day + hours(1), fails=True), Attempt(day + hours(19))) == [False]


def test_a_rerun_after_a_missed_start_loses_that_cycle():
    day = FIRST_DAY + hours(20 * 24)
    assert skips_after(each(6, 20), Attempt(day, fails=True), Attempt(day + hours(9))) == [True]


def test_on_an_hourly_batch_the_next_run_is_the_restart():
    day = FIRST_DAY + hours(3 * 24)
    assert skips_after(each(1, 3), Attempt(day, fails=True), Attempt(day + hours(1))) == [False]


@pytest.mark.parametrize("starts", [3, 4, 6, 8])
@pytest.mark.parametrize(
    ("words", "when"),
    [
        ("Quarterly on day 1 of Jan, Apr, Jul and Oct", lambda d: d.day == 1 and d.month % 3 == 1),
        (
            "Quarterly on the last day of Mar, Jun, Sep and Dec",
            lambda d: (d + hours(24)).day == 1 and d.month % 3 == 0,
        ),
        (
            "Quarterly on the first Monday of Feb, May, Aug and Nov",
            lambda d: on(0)(d) and d.day < 8 and d.month % 3 == 2,
        ),
        (
            "Every second month on day 15 of Feb, Apr, Jun, Aug, Oct and Dec",
            lambda d: d.day == 15 and d.month % 2 == 0,
        ),
    ],
)
def test_every_few_months(words, when, starts):
    slots = times(1200, 22, when=when)
    found = timetable(planned("B", slots[:starts]).attempts)
    assert (found.words, found.next_start) == (f"{words} at 22:00", slots[starts])


def test_a_quarter_with_a_rerun_a_manual_run_and_a_missed_start():
    slots = times(900, 22, when=lambda d: d.day == 1 and d.month % 3 == 1)
    first, second, _, *rest = slots[:7]
    found = timetable([Attempt(first, fails=True), first + hours(11), second, second + hours(400), *rest])
    assert found.next_start == slots[7]


@pytest.mark.parametrize("days", [10, 14, 21, 28, 30, 35, 42])
@pytest.mark.parametrize("starts", [3, 4, 5, 6, 9])
def test_every_few_weeks_is_told_or_unknown_but_never_monthly(days, starts):
    for first in range(0, 120, 7):
        slots = times(600, 6, first=first)[::days]
        found = timetable(slots[:starts])
        assert found.next_start in ([slots[starts]] if starts >= 5 else [slots[starts], None]), found.words


def test_an_absurd_start_is_no_sample():
    rows = [row(day + 1, 1, start=24 * day + 1) for day in range(20)]
    rows[10] = row(11, 1, start=24 * 23 + 9)  # The clock was two weeks ahead for one night.
    catalog = catalog_of(*rows, now=rows[-1].start + hours(24 * 4))
    assert catalog.absurd.starts == {11}
    assert Analysis(catalog).schedules.of(1).missed[0] == rows[-1].start + hours(24)


def test_cycles_include_those_in_which_nothing_started():
    slots = times(30, 1)
    late = [slot + hours(0.01) for slot in slots[:10] + slots[13:28]]
    cycles = timetable(late, now=slots[-1] + hours(9)).cycles(slots[2], slots[-1])
    assert [(cycle.start, cycle.end) for cycle in cycles] == [(slot, slot + hours(24)) for slot in slots[2:]]
    assert [cycle.start for cycle in cycles if not cycle.started] == slots[10:13] + slots[28:]
    assert [cycle.started for cycle in cycles if cycle.started] == late[2:]


@pytest.mark.parametrize(("before", "after"), [(1, 5), (5, 1), (1, 22)])
def test_cycles_run_on_through_a_change_of_schedule(before, after):
    slots = times(30, before) + times(50, after, first=30)
    cycles = timetable(slots).cycles(datetime.min, slots[-1])
    assert [cycle.started for cycle in cycles] == slots
    assert [cycle.end for cycle in cycles[:-1]] == slots[1:]


def test_with_no_schedule_each_start_is_a_cycle_and_none_is_expected():
    found = timetable(times(2, 1))
    assert ([cycle.started for cycle in found.past], list(found.starts_after(FIRST_DAY))) == (times(2, 1), [])
