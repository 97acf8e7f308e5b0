"""The starts come from the system's time zone database, which the product does not use."""

from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

from tests.domain.schedule.support import timetable
from tests.histories import hours, planned, times

CHANGES = [
    ("Europe/Berlin", datetime(2026, 3, 29)),
    ("Europe/London", datetime(2026, 10, 25)),
    ("America/Los_Angeles", datetime(2026, 3, 8)),
    ("America/Chicago", datetime(2026, 11, 1)),
    ("Australia/Sydney", datetime(2026, 4, 5)),
    ("Pacific/Auckland", datetime(2026, 9, 27)),
]
# The hours of the day, the days of the week, and how many days of history there are.
KINDS = {
    "hourly": (range(24), range(7), 4),
    "two-hourly": (range(0, 24, 2), range(7), 6),
    "odd hours": (range(1, 24, 2), range(7), 6),
    "office hours": (range(8, 19), range(5), 22),
    "nightly": ([4], range(7), 30),
    "weekly": ([23], [0], 70),
    "weekly for a year": ([23], [0], 400),
}


def lived(kind, zone, change, scheduler, catalog):
    """A scheduler starts nothing in a skipped hour, and does not start again in a repeated one."""
    clock_hours, weekdays, days = KINDS[kind]
    zones, random = {"local": ZoneInfo(zone), "utc": UTC}, Random(1)
    found = []
    for day in (change + timedelta(days=number) for number in range(-days, 16 if days > 60 else 3)):
        for hour in clock_hours if day.weekday() in weekdays else ():
            due = day.replace(hour=hour, tzinfo=zones[scheduler])
            if due.astimezone(UTC).astimezone(zones[scheduler]).hour == hour:
                logged = due.astimezone(UTC).astimezone(zones[catalog]).replace(tzinfo=None)
                found.append(logged + timedelta(seconds=random.uniform(1, 90)))
    return sorted(found)


@pytest.mark.parametrize(("scheduler", "catalog"), [("local", "utc"), ("local", "local"), ("utc", "local")])
@pytest.mark.parametrize(("zone", "change"), CHANGES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_clock_change_is_no_missed_start_and_no_empty_cycle(kind, zone, change, scheduler, catalog):
    starts = lived(kind, zone, change, scheduler, catalog)
    is_utc = catalog == "utc"
    around = [n for n, start in enumerate(starts) if start > change - hours(12)]
    for number in around[:26]:
        found = timetable(starts[:number], starts[number] - timedelta(seconds=1), is_utc)
        assert (found.missed, found.schedule is None) == ([], False), starts[number]
    found = timetable(starts, is_utc=is_utc)
    assert len(found.eras) == 1
    assert [cycle for cycle in found.cycles(starts[0], starts[-1]) if not cycle.started] == []
    assert abs(timetable(starts[:-1], is_utc=is_utc).next_start - starts[-1]) < hours(0.1)


@pytest.mark.parametrize(("zone", "change"), CHANGES)
@pytest.mark.parametrize("kind", ["two-hourly", "nightly", "weekly"])
def test_a_batch_that_stops_at_a_clock_change_is_still_missed(kind, zone, change):
    starts = lived(kind, zone, change, "local", "utc")
    due = next(start for start in starts if start > change + hours(14))
    assert timetable([start for start in starts if start < due], due + hours(1.2), True).missed


def test_a_season_that_is_known_moves_the_next_start_beforehand():
    starts = lived("weekly for a year", "Europe/Berlin", datetime(2026, 3, 29), "local", "utc")
    found = timetable([start for start in starts if start < datetime(2026, 3, 29)], is_utc=True)
    assert (found.words, found.next_start) == ("Mondays at 22:00", datetime(2026, 3, 30, 21))


@pytest.mark.parametrize("cron", ["0 1-23/2 * * *", "0 */2 * * *"])
def test_a_stated_schedule_can_give_the_times_of_either_season(cron):
    starts = lived("two-hourly", "Europe/Berlin", datetime(2026, 3, 29), "local", "utc")
    found = timetable(starts, starts[-1] + hours(1.9), True, cron=cron)
    assert found.missed == []
    assert all(map(found.is_scheduled, found.runs))


def test_a_nightly_start_in_the_skipped_hour_is_not_missed_but_its_day_has_no_load():
    lost = datetime(2026, 3, 29, 2, 30)
    found = timetable([lost - hours(24 * days) for days in range(15, 0, -1)], lost + hours(9))
    assert (found.missed, found.lost_to_clock_change) == ([], [lost])
    assert [cycle.started for cycle in found.cycles(lost, lost)] == [None]


def test_a_batch_that_kept_its_time_through_earlier_changes_gets_no_extra_hour():
    due = datetime(2026, 10, 25, 9)
    starts = [due - hours(24 * days) for days in range(400, 0, -1)]
    assert timetable(starts, due + hours(0.5), True).missed == [due]


@pytest.mark.parametrize("seed", range(10))
def test_starts_that_wander_are_not_taken_for_a_clock_change(seed):
    found = timetable(planned("B", times(330, 1), seed, late=1.5, manual=0.1).attempts)
    assert not found.schedule.shifts.changes
