"""Every schedule that SQL Server Agent can say, and schedules that became sparser."""

from calendar import monthrange
from datetime import datetime, timedelta
from random import Random

import pytest

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.schedule.dues import Attempt
from catalog_admin.domain.schedule.eras import inferred_eras
from catalog_admin.domain.schedule.pattern import Shifts, to_minutes
from tests.histories import FIRST_DAY, hours, planned, times, weekday


def start(time, after_failure=False):
    return Attempt(to_minutes(time), Execution(1, None, 1, "S", "P", time, time), after_failure)


def eras_of(slots, seed=1, **noise):
    attempts = planned("B", slots, seed, late=0.005, package_hours=(0.001,), **noise).attempts
    after_failure = [False, *(attempt.fails for attempt in attempts)]
    return inferred_eras([start(a.at, after_failure[n]) for n, a in enumerate(attempts)], Shifts())


def on(*weekdays, weeks=1):
    return lambda day: day.weekday() in weekdays and (day - FIRST_DAY).days // 7 % weeks == 0


def days_apart(days):
    return lambda day: (day - FIRST_DAY).days % days == 0


def nth(place, counts=lambda day: True, months=1):
    """The day at this place, or -1 for the last, among the month's days that count."""

    def accepts(day):
        month = [day.replace(day=n + 1) for n in range(monthrange(day.year, day.month)[1])]
        in_step = (day.year * 12 + day.month - 2026 * 12 - 2) % months == 0
        return in_step and [*filter(counts, month)][place - (place > 0)] == day

    return accepts


def steps(minutes, first_hour, last_hour):
    return [at / 60 for at in range(round(first_hour * 60), int(last_hour * 60) + 1, minutes)]


def working(day):
    return weekday(day) and (day.month, day.day) != (1, 1)


# By the words that must be recovered: the days of history, the hours of the day, and the days.
KINDS = {
    "Every 3 days at 04:00": (120, [4], days_apart(3)),
    "Every 10 days at 04:00 and 16:00": (300, [4, 16], days_apart(10)),
    "Every 100 days at 04:00": (790, [4], days_apart(100)),
    "Mon, Thu of every second week at 04:00": (180, [4], on(0, 3, weeks=2)),
    "Weekdays of every third week at 04:00": (180, [4], on(0, 1, 2, 3, 4, weeks=3)),
    "Sat, Sun of every fourth week at 04:00": (400, [4], on(5, 6, weeks=4)),
    "Monthly on the third weekday at 06:00": (790, [6], nth(3, weekday)),
    "Monthly on the third working day at 06:00": (790, [6], nth(3, working)),
    "Monthly on the 10th weekday at 06:00": (790, [6], nth(10, weekday)),
    "Monthly on the second weekend day at 06:00": (790, [6], nth(2, on(5, 6))),
    "Monthly on the last weekend day at 06:00": (790, [6], nth(-1, on(5, 6))),
    "Every fourth month on day 9 of Feb, Jun and Oct at 06:00": (790, [6], nth(9, months=4)),
    "Every fifth month on the last Friday at 06:00": (790, [6], nth(-1, on(4), months=5)),
    "Quarterly on the second weekday of Feb, May, Aug and Nov at 06:00": (790, [6], nth(2, weekday, 3)),
    "Yearly on day 9 of Feb at 06:00": (790, [6], nth(9, months=12)),
    "Daily every 5 min from 06:00 to 22:00": (12, steps(5, 6, 22), days_apart(1)),
    "Daily every 7 min from 00:00 to 23:55": (12, steps(7, 0, 23.99), days_apart(1)),
    "Daily every 5 h from 00:00 to 20:00": (30, steps(300, 0, 23), days_apart(1)),
    "Weekdays every 15 min from 00:00 to 23:45": (30, steps(15, 0, 23.9), weekday),
    "Weekdays every 25 min from 08:10 to 17:45": (30, steps(25, 8 + 1 / 6, 18), weekday),
    "Weekdays every 30 min from 22:00 to 04:00": (40, steps(30, 22, 28), weekday),
    "Mon, Tue, Wed, Thu, Fri, Sat every 5 min from 00:00 to 23:55": (30, steps(5, 0, 23.99), on(*range(6))),
    "Every 3 days every 2 h from 08:00 to 18:00": (60, steps(120, 8, 18), days_apart(3)),
    "Mon, Thu of every second week every hour from 08:00 to 18:00": (90, range(8, 19), on(0, 3, weeks=2)),
    "Monthly on the last weekday every 10 min from 18:00 to 23:00": (
        300,
        steps(10, 18, 23),
        nth(-1, weekday),
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("words", KINDS)
def test_each_schedule_of_the_agent_is_inferred(words, seed):
    days, clock_hours, when = KINDS[words]
    slots = times(days, *clock_hours, when=when)
    noise = {"missed": 0.04, "manual": 0.04} if seed and len(slots) > 10 else {}
    (era,) = eras_of(slots, seed, **noise)
    schedule = era.schedule
    assert schedule.words == words
    coming = times(days + 400, *clock_hours, when=when, first=days)[:300]
    first = schedule.slot(to_minutes(slots[-1]) + 1) + 1
    found = [schedule.time_of(first + n) for n in range(len(coming))]
    assert all(abs(a - b) < timedelta(seconds=1) for a, b in zip(found, coming, strict=True))


# Before and after: the hours of the day, the days and the words.
SPARSER = {
    "weekends dropped": (([1], days_apart(1), "Daily at 01:00"), ([1], weekday, "Weekdays at 01:00")),
    "twice a day to once": (
        ([1, 13], days_apart(1), "Every 12 h"),
        ([1], days_apart(1), "Daily at 01:00"),
    ),
    "hourly to every 4 h": (
        (range(24), days_apart(1), "Every hour"),
        (range(0, 24, 4), days_apart(1), "Every 4 h"),
    ),
    "daily to weekly": (([1], days_apart(1), "Daily at 01:00"), ([1], on(0), "Mondays at 01:00")),
    "nights dropped": (
        (range(24), days_apart(1), "Every hour"),
        (range(8, 19), days_apart(1), "Daily every hour from 08:00 to 18:00"),
    ),
}


def slots_of(kind, first, days):
    return times(first + days, *kind[0], when=kind[1], first=first)


@pytest.mark.parametrize("since", [3, 10, 42, 200, 700])
@pytest.mark.parametrize(("first", "kept"), [(0, 14), (3, 15), (5, 30), (0, 90)])
@pytest.mark.parametrize("change", SPARSER)
def test_a_denser_schedule_keeps_its_era(change, first, kept, since):
    dense, sparse = SPARSER[change]
    before = slots_of(dense, first, kept)
    found = eras_of(before + slots_of(sparse, first + kept, since), manual=0.03 if kept > 15 else 0)
    assert [era.schedule.words for era in found] in ([dense[2], sparse[2]], [dense[2]] * (since < 42))
    assert found[0].since - before[0] < hours(1)
    assert abs(found[-1].since - before[-1]) <= hours(7 * 24) or len(found) == 1


@pytest.mark.parametrize("change", SPARSER)
def test_a_denser_schedule_between_two_sparse_ones(change):
    dense, sparse = SPARSER[change]
    found = eras_of(slots_of(sparse, 0, 140) + slots_of(dense, 140, 21) + slots_of(sparse, 161, 140))
    assert [era.schedule.words for era in found] == [sparse[2], dense[2], sparse[2]]


def test_a_schedule_that_became_sparser_twice():
    found = eras_of(times(21, 1, 13) + times(42, 1, first=21) + times(500, 1, when=weekday, first=42))
    assert [era.schedule.words for era in found] == [
        "Every 12 h",
        "Daily at 01:00",
        "Weekdays at 01:00",
    ]


@pytest.mark.parametrize("change", SPARSER)
def test_a_few_denser_days_are_extra_runs(change):
    dense, sparse = SPARSER[change]
    found = eras_of(slots_of(sparse, 0, 143) + slots_of(dense, 143, 5) + slots_of(sparse, 148, 140))
    assert [era.schedule.words for era in found] == [sparse[2]]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("when", [weekday, on(0)])
def test_runs_by_hand_make_no_denser_era(when, seed):
    slots, random = times(400, 10, when=when), Random(seed)
    by_hand = [FIRST_DAY + hours(24 * random.randrange(400) + random.uniform(9, 17)) for _ in slots[::2]]
    assert len(eras_of(sorted(slots + by_hand))) == 1


def test_a_time_that_moved_twice_is_not_one_that_wanders():
    slots = times(25, 0.4) + times(61, 2, first=25) + times(64, 1, first=61) + times(75, 0.25, first=64)
    assert eras_of(slots)[-1].schedule.words == "Daily at 00:15"


@pytest.mark.parametrize(
    ("case", "batch", "words", "due"),
    [
        ("business-day-missed", "MonthEnd", "Monthly on the third working day at 06:00", (2026, 6, 3, 6)),
        ("nth-working-day", "Feed", "Monthly on the second weekday at 06:00", (2026, 3, 3, 6)),
        ("some-days-every-n-weeks", "Feed", "Mon, Thu of every second week at 04:00", (2026, 3, 2, 4)),
        ("start-time-moved-twice", "Feed", "Daily at 00:15", (2026, 4, 5, 0, 15)),
    ],
)
def test_the_shared_cases(cli, shared, case, batch, words, due):
    found = cli("batch", batch, "--file", shared / "cases" / "cycles" / case, "--format", "json").json
    assert found["schedule"] == words
    assert datetime.fromisoformat([*found["missed_starts"], found["next_start_at"]][0]) == datetime(*due)


@pytest.mark.parametrize("change", SPARSER)
def test_times_that_were_added_later_were_not_missed_before(change):
    dense, sparse = SPARSER[change]
    found = eras_of(slots_of(sparse, 0, 42) + slots_of(dense, 42, 300))
    assert [era.schedule.words for era in found] == [sparse[2], dense[2]]


@pytest.mark.parametrize("weeks", range(1, 7))
def test_a_nightly_that_became_weekly_is_never_without_a_schedule(weeks):
    slots = times(16, 1) + times(16 + 7 * weeks, 1, when=on(0), first=16)
    attempts = planned("B", slots, late=0.3).attempts
    found = inferred_eras([start(attempt.at) for attempt in attempts], Shifts())
    assert found[0].schedule.words == "Daily at 01:00"
