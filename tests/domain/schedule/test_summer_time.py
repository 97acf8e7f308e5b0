"""The starts are converted by `zoneinfo`, and owe nothing to the product's search for changes."""

from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import pairwise
from random import Random
from zoneinfo import ZoneInfo

import pytest

from catalog_admin.domain.catalog.clock import rare_zones, spans_skipped_hour, widespread_zones
from catalog_admin.domain.schedule.pattern import to_minutes
from catalog_admin.domain.schedule.summer_time import SummerTime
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


def test_a_nightly_start_in_the_skipped_hour_is_missed_once_it_cannot_be_only_late():
    lost = datetime(2026, 3, 29, 2, 30)
    starts = [lost - hours(24 * days) for days in range(15, 0, -1)]
    found = timetable(starts, lost + hours(1.5))
    assert (found.missed, found.lost_to_clock_change) == ([], [lost])
    found = timetable(starts, lost + hours(2.1))
    assert (found.missed, found.lost_to_clock_change) == ([lost], [])
    assert [cycle.started for cycle in found.cycles(lost, lost)] == [None]


def test_a_batch_that_kept_its_time_through_earlier_changes_gets_no_extra_hour():
    due = datetime(2026, 10, 25, 9)
    starts = [due - hours(24 * days) for days in range(400, 0, -1)]
    assert timetable(starts, due + hours(0.5), True).missed == [due]


@pytest.mark.parametrize("seed", range(10))
def test_starts_that_wander_are_not_taken_for_a_clock_change(seed):
    found = timetable(planned("B", times(330, 1), seed, late=1.5, manual=0.1).attempts)
    assert not found.schedule.shifts.changes


RARE = [
    ("America/Santiago", datetime(2025, 9, 7)),
    ("Asia/Jerusalem", datetime(2026, 3, 27)),
    ("Africa/Cairo", datetime(2025, 10, 31)),
    ("Africa/Casablanca", datetime(2025, 2, 23)),
    ("America/Anchorage", datetime(2026, 3, 8)),
    ("America/St_Johns", datetime(2026, 3, 8)),
    ("Europe/Chisinau", datetime(2026, 3, 29)),
]


def nightly(zone, until, hour, catalog, days=400):
    due = [(until - hours(24 * n - hour)).replace(tzinfo=ZoneInfo(zone)) for n in range(days, 0, -1)]
    shown = [time for time in due if time.astimezone(UTC).astimezone(time.tzinfo).hour == time.hour]
    return [time.astimezone(UTC).astimezone(catalog).replace(tzinfo=None) for time in shown]


@pytest.mark.parametrize(("zone", "change"), RARE)
def test_a_rare_zone_is_followed_once_the_starts_have_shown_it(zone, change):
    starts = nightly(zone, change + hours(72), 5, UTC)
    for number in range(-6, 0):
        found = timetable(starts[:number], starts[number] - timedelta(seconds=1), True)
        assert (found.missed, found.next_start, len(found.eras)) == ([], starts[number], 1)


@pytest.mark.parametrize(
    ("zone", "days", "excused"), [("America/Santiago", 400, True), ("UTC", 400, False), ("UTC", 30, False)]
)
def test_a_rare_zones_skipped_hour_excuses_only_a_batch_that_has_lost_it_before(zone, days, excused):
    night = datetime(2025, 9, 7)
    starts = [to_minutes(start) for start in nightly(zone, night, 0.5, ZoneInfo(zone), days)]
    assert SummerTime(starts, night + hours(9), False).may_drop(to_minutes(night) + 30, 1440) == excused


def test_a_start_in_last_years_skipped_hour_rules_that_zone_out():
    night = datetime(2026, 3, 8)  # North America's
    starts = [to_minutes(start) for start in nightly("Europe/Berlin", night, 2.5, ZoneInfo("Europe/Berlin"))]
    assert not SummerTime(starts, night + hours(9), False).may_drop(to_minutes(night) + 150, 1440)


def test_every_zone_with_summer_time_is_known():
    years = range(2025, 2026)
    days = [datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(366)]
    known = {
        tuple((change.in_utc.date(), change.after) for change in zone)
        for zone in widespread_zones(years) + rare_zones(years)
    }
    for name in (files("tzdata") / "zones").read_text().split():
        with (files("tzdata") / "zoneinfo" / name).open("rb") as file:
            zone = ZoneInfo.from_file(file)
        offsets = [(day - timedelta(seconds=1)).astimezone(zone).utcoffset() for day in days]
        changes = tuple(
            (day.date(), b) for day, (a, b) in zip(days, pairwise(offsets), strict=False) if a != b
        )
        assert len(changes) < 2 or changes in known, name


@pytest.mark.parametrize("now", [datetime.min, datetime(1800, 1, 1), datetime.max])
def test_a_clock_in_a_year_without_summer_time(now):
    assert not SummerTime([to_minutes(now)], now, False).may_drop(to_minutes(now), 60)
    assert not spans_skipped_hour(now, now)
