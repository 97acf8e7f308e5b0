from datetime import datetime
from itertools import islice

import pytest
from cronsim import CronSim

from catalog_admin.domain.schedule.cron import cron_schedule
from catalog_admin.domain.schedule.stated import EveryFewDays
from catalog_admin.domain.schedule.words import inferred_words
from catalog_admin.errors import AdminError
from tests.domain.schedule.support import timetable
from tests.histories import FIRST_DAY, Attempt, hours, planned, times, weekday

NIGHTLY = "0 1 * * *"


def day(number, hour=0):
    return FIRST_DAY + hours(24 * number + hour)


@pytest.mark.parametrize(
    ("cron", "words", "interval_hours"),
    [
        (NIGHTLY, "Daily at 01:00", 24),
        ("30 19 * * mon-fri", "Weekdays at 19:30", 24),
        ("0 3 * * 7", "Sundays at 03:00", 168),
        ("*/15 * * * *", "Every 15 min", 0.25),
        ("10 1-23/2 * * *", "Every 2 h from 01:10", 2),
        ("0 8-18 * * 1-5", "Weekdays every hour from 08:00 to 18:00", 1),
        ("0 22 1 1,4,7,10 *", "At 22:00 on the first day of January, April, July, and October", 90 * 24),
        ("30 2 L * *", "At 02:30 on the last day of every month", 28 * 24),
        ("0 3 * * 2#2", "At 03:00 on the second Tuesday of the month", 28 * 24),
        ("0 0 29 2 *", "At 00:00 on February 29", 1461 * 24),
        ("*/5 * 1-28 * *", None, 5 / 60),
        ("0 6 15 * FRI", None, 24),
    ],
)
def test_a_cron_expression_gives_the_starts_that_cronsim_does(cron, words, interval_hours):
    found = timetable([], day(3, 7), cron=cron)
    assert list(islice(found.starts_after(day(3, 7)), 12)) == list(islice(CronSim(cron, day(3, 7)), 12))
    assert found.schedule.interval_hours == pytest.approx(interval_hours)
    assert found.words == f"{words or found.schedule.words} (stated)"


@pytest.mark.parametrize(
    ("days", "same"),
    [("SAT-SUN", "6,0"), ("fri-sun", "5,6,0"), ("TUE,6-0", "2,6,0"), ("MON-SUN", "*"), ("SUN-SUN", "0")],
)
def test_a_range_of_days_may_end_on_sunday(days, same):
    assert cron_schedule(f"0 3 * * {days}") == cron_schedule(f"0 3 * * {same}")


def test_several_expressions_make_one_schedule():
    found = timetable([], day(4), cron="0 1 * * 1-5; 30 9 * * 5,6;")
    assert list(islice(found.starts_after(day(4)), 4)) == [day(4, 1), day(4, 9.5), day(5, 9.5), day(7, 1)]


@pytest.mark.parametrize(
    ("cron", "problem"),
    [
        (" ; ", "empty"),
        ("nightly", "five fields"),
        ("0 0 1 * * *", "five fields"),
        ("61 1 * * *", "bad minute"),
        ("0 1 30 2 *", "bad day-of-month"),
        ("0 1 */31 2 1#5", "never starts"),
        ("* 2 * * *", "every minute"),
        ("59 23 * * *; 0 0 * * *", "every minute"),
        ("0 1 * * *;" * 25, "too long"),
    ],
)
def test_an_expression_that_cannot_be_used_is_refused(cron, problem):
    with pytest.raises(AdminError, match=problem):
        cron_schedule(cron)


def test_a_stored_expression_that_is_not_valid_leaves_the_inferred_schedule():
    assert timetable(times(20, 1), cron="x").words == "Daily at 01:00 (the stated schedule is not valid)"


def test_every_second_monday():
    found = timetable([day(0, 6)], day(15), every=EveryFewDays(14, day(42, 6)))
    assert (found.words, found.missed) == ("Every 14 days at 06:00 (stated)", [day(14, 6)])
    assert found.next_start == day(28, 6)


def test_with_no_run_a_start_is_due_from_when_the_schedule_was_stated():
    assert timetable([], day(2, 9), cron=NIGHTLY).missed == []
    found = timetable([], day(2, 9), cron=NIGHTLY, scheduled_at=day(0, 12))
    assert (found.missed, found.next_start) == ([day(1, 1), day(2, 1)], day(3, 1))


def test_one_run_by_hand_is_enough_to_miss_the_next_start():
    found = timetable([day(0, 14)], day(1, 9), cron=NIGHTLY)
    assert (found.missed, found.is_scheduled(found.runs[0])) == ([day(1, 1)], False)
    assert [(cycle.start, cycle.started) for cycle in found.cycles(day(1), day(1, 9))] == [(day(1, 1), None)]


@pytest.mark.parametrize("days", [30, 1000])
def test_a_stated_schedule_never_counts_as_stopped(days):
    found = timetable(times(10, 1), day(days, 9), cron=NIGHTLY)
    assert (found.stopped, found.missed[0], found.next_start) == (False, day(10, 1), day(days + 1, 1))


def test_a_late_scheduler_with_reruns_and_manual_runs():
    attempts = planned("B", times(60, 1), late=1.5, failing=0.2, manual=0.2, missed=0.1).attempts
    found = timetable(attempts, day(60, 2), cron=NIGHTLY)
    assert (found.missed, found.next_start, len(found.eras)) == ([], day(60, 2), 1)
    assert [found.is_rerun(run) for run in found.runs] == [attempt.rerun for attempt in attempts]
    assert all(found.is_scheduled(run) for run, a in zip(found.runs, attempts, strict=True) if a.scheduled)


def test_what_is_stated_beats_a_history_that_lacks_the_weekends():
    found = timetable(times(26, 1, when=weekday), day(26, 9), cron=NIGHTLY)
    assert (found.missed, inferred_words(found)) == ([day(26, 1)], "Weekdays at 01:00")
    assert sum(not cycle.started for cycle in found.cycles(day(0), day(26))) == 6


@pytest.mark.parametrize("since", [0, 1, 3, 20])
def test_the_past_is_still_read_by_the_schedule_that_it_had(since):
    slots = times(30, 5) + times(30 + since, 1, first=30)
    found = timetable(slots, slots[-1] + hours(10), cron=NIGHTLY)
    assert (found.missed, found.next_start) == ([], day(30 + since, 1))
    assert [cycle.started for cycle in found.cycles(day(0), slots[-1])] == slots
    assert found.cycle_at(day(10, 3)).start == day(9, 5)


@pytest.mark.parametrize("cron", ["", NIGHTLY])
def test_nothing_is_due_on_days_off(cron):
    days_off = frozenset(day(number).date() for number in (20, 21, 23))
    attempts = [*times(19, 1), Attempt(day(19, 1), fails=True)]
    found = timetable(attempts, day(21, 9), cron=cron, days_off=days_off)
    assert (found.missed, found.next_start, found.cycle_at(day(21, 9)).start) == ([], day(22, 1), day(19, 1))
    assert list(islice(found.starts_after(day(21, 9)), 2)) == [day(22, 1), day(24, 1)]
    cycles = [
        (cycle.start, cycle.end)
        for cycle in timetable(attempts, day(23, 9), cron=cron, days_off=days_off).cycles(day(19), day(23, 9))
    ]
    assert cycles == [(day(19, 1), day(22, 1)), (day(22, 1), day(24, 1))]
    assert timetable(attempts, day(23, 9), cron=cron, days_off=days_off).missed == [day(22, 1)]


@pytest.mark.parametrize("cron", ["", NIGHTLY])
def test_a_retired_batch_is_not_expected_until_it_starts_again(cron):
    found = timetable(times(20, 1), day(25), cron=cron, retired_at=day(24))
    assert (found.words, found.missed, found.next_start) == ("Retired (stated)", [], None)
    assert found.cycles(day(0), datetime.max)[-1].start == day(19, 1)
    again = timetable(times(20, 1), day(21), cron=cron, retired_at=day(18))
    assert (again.is_retired, again.missed) == (False, [day(20, 1)])
