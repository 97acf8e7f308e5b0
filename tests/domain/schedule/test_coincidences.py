"""Starts that only seem to show a schedule, a time zone or a missed start."""

from datetime import UTC, date, datetime
from itertools import accumulate
from random import Random
from zoneinfo import ZoneInfo

import pytest

from catalog_admin.domain.schedule.agents_eras import AgentPlan
from catalog_admin.domain.schedule.days import EVERY_DAY
from catalog_admin.domain.schedule.pattern import on_days, to_minutes
from catalog_admin.domain.schedule.timetable import Timetable
from tests.domain.schedule.support import timetable
from tests.histories import FIRST_DAY, Attempt, hours, times, weekday


def nth_weekdays(place, hour, months):
    """The times on this weekday of each month, which are counted from January 2026."""
    firsts = (datetime(2026 + month // 12, month % 12 + 1, 1) for month in months)
    return [
        [*filter(weekday, (day + hours(24 * n) for n in range(9)))][place - 1] + hours(hour) for day in firsts
    ]


@pytest.mark.parametrize("seed", [0, 4, 11])
def test_events_that_keep_failing_have_no_schedule(seed):
    random = Random(seed)
    starts = [FIRST_DAY + hours(at) for at in accumulate(random.uniform(3, 12) for _ in range(200))]
    for count in range(60, 201, 20):
        assert timetable([Attempt(at, fails=n > 30) for n, at in enumerate(starts[:count])]).schedule is None


def test_a_schedule_that_keeps_failing_and_retrying_stays_one():
    random = Random(1)
    starts = [at + hours(random.uniform(0, 1.5)) for at in times(60, 3)]
    retried = [Attempt(at + hours(retry / 10), fails=True) for at in starts[10:] for retry in range(3)]
    assert timetable([*starts[:10], *retried]).schedule.interval_hours == 24


@pytest.mark.parametrize(
    ("new_hour", "missed"), [(18.1, []), (19.5, []), (23, [FIRST_DAY + hours(30 * 24 + 18)])]
)
def test_a_start_by_an_edited_job_can_be_the_old_time_a_little_late(new_hour, missed):
    starts = times(30, 18) + times(33, new_hour, first=30)
    schedule = on_days([(round(new_hour * 60), EVERY_DAY)])
    plan = AgentPlan(schedule, to_minutes(starts[30]) - 1, None, True, True, frozenset())
    found = Timetable(timetable(starts).attempts, starts[-1] + hours(1), 12, agent_plan=plan)
    assert found.is_agents
    assert [cycle.start for cycle in found.past if not cycle.attempts] == missed


@pytest.mark.parametrize(
    ("moved", "last_month", "next_start"),
    [
        # From March to August 2027, the evening before the fourth weekday is also the third weekday.
        ((4, -2), 19, datetime(2027, 9, 5, 22)),
        ((4, -2), 26, datetime(2028, 4, 5, 22)),
        ((3, 22), 31, datetime(2028, 9, 5, 22)),
    ],
)
def test_a_monthly_start_moved_across_midnight_keeps_its_days_until_one_shows_others(
    moved, last_month, next_start
):
    starts = nth_weekdays(4, 0.5, range(14)) + nth_weekdays(*moved, range(14, last_month + 1))
    assert timetable(starts).next_start == next_start


def test_a_run_by_hand_among_the_few_starts_before_a_move_begins_no_cycle():
    mondays, by_hand = times(15, 19)[::7], FIRST_DAY + hours(3 * 24 + 20)
    tuesdays = times(120, 19, first=22)[::7]
    found = timetable(sorted([*mondays, by_hand, *tuesdays]))
    assert [cycle.start for cycle in found.past] == [*mondays, *tuesdays]


def test_a_rerun_an_hour_later_does_not_speak_against_summer_time():
    local = (at.replace(tzinfo=ZoneInfo("Europe/Berlin")) for at in nth_weekdays(5, 1.25, range(22)))
    starts = [at.astimezone(UTC).replace(tzinfo=None) for at in local]
    april = next(at for at in starts if at.date() == date(2027, 4, 6))
    attempts = [*(Attempt(at, fails=at == april) for at in starts), Attempt(april + hours(0.8))]
    found = timetable(sorted(attempts, key=lambda each: each.at), is_utc=True)
    assert [cycle.start for cycle in found.past] == starts
