"""Each kind of Agent schedule, against dates worked out from the documents of sysschedules."""

from datetime import date, datetime, time, timedelta
from itertools import islice

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.jobs import Job, Jobs, JobSchedule, JobStep
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.schedule.job_schedules import JobTimes
from catalog_admin.domain.schedule.pattern import Shifts, to_minutes
from tests.domain.schedule.support import timetable
from tests.support import catalog_of

NOW = datetime(2026, 1, 1)  # a Thursday
OLD = datetime(2025, 1, 1)


def times(*rows, now=NOW):
    return JobTimes(Job("J", (), rows, OLD), now, [Shifts()], [])


def row(kind, interval=1, **more):
    short = {"at": "active_start_time", "to": "active_end_time", "first": "active_start_date"}
    short |= {"last": "active_end_date", "every": "freq_recurrence_factor", "nth": "freq_relative_interval"}
    short |= {"unit": "freq_subday_type", "step": "freq_subday_interval"}
    return JobSchedule(kind, interval, **{short.get(k, k): v for k, v in ({"at": 10000} | more).items()})


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([row(4)], "01-01 01:00, 01-02 01:00, 01-03 01:00"),
        ([row(4, 3, first=20251230)], "01-02 01:00, 01-05 01:00, 01-08 01:00"),
        ([row(4, first=20260210)], "02-10 01:00, 02-11 01:00"),
        ([row(8, 1 + 2 + 64)], "01-03 01:00, 01-04 01:00, 01-05 01:00, 01-10 01:00"),
        ([row(8, 1 + 32, every=2, first=20251231)], "01-02 01:00, 01-11 01:00, 01-16 01:00"),
        ([row(16, 31)], "01-31 01:00, 03-31 01:00, 05-31 01:00"),
        ([row(16, 15, every=3, first=20251101)], "02-15 01:00, 05-15 01:00"),
        ([row(32, 1, nth=1)], "01-04 01:00, 02-01 01:00"),
        ([row(32, 3, nth=2)], "01-13 01:00, 02-10 01:00"),
        ([row(32, 7, nth=8, every=2, first=20260101)], "01-24 01:00, 03-28 01:00"),
        ([row(32, 8, nth=16)], "01-31 01:00, 02-28 01:00"),
        ([row(32, 9, nth=4)], "01-05 01:00, 02-04 01:00"),
        ([row(32, 9, nth=16)], "01-30 01:00, 02-27 01:00"),
        ([row(32, 10, nth=2)], "01-04 01:00, 02-07 01:00"),
        ([row(4, unit=8, step=5, to=110000)], "01-01 01:00, 01-01 06:00, 01-01 11:00, 01-02 01:00"),
        ([row(4, unit=4, step=45, to=20000)], "01-01 01:00, 01-01 01:45, 01-02 01:00"),
        ([row(8, 32, unit=8, step=2, at=220000, to=10000)], "01-02 22:00, 01-03 00:00, 01-09 22:00"),
        ([row(4, unit=2, step=300, to=10500)], "01-01 01:00, 01-01 01:05, 01-02 01:00"),
        ([row(4, unit=2, step=30, to=10400)], "01-01 01:00, 01-01 01:02, 01-01 01:04, 01-02 01:00"),
        ([row(8, 62), row(16, 3, at=93000), row(4, enabled=0)], "01-01 01:00, 01-02 01:00, 01-03 09:30"),
        ([row(1, first=20260305, at=143000)], "03-05 14:30"),
    ],
)
def test_the_starts(rows, expected):
    found = times(*rows)
    first = found.schedule.slot(max(found.since, to_minutes(NOW))) + 1
    starts = (found.schedule.time_of(first + n) for n in range(expected.count(",") + 1))
    assert ", ".join(f"{start:%m-%d %H:%M}" for start in starts) == expected


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([row(4, last=20260101)], ""),
        ([row(4, last=20251231)], "has a schedule that ended on 2025-12-31"),
        ([row(8, 2, last=20260103)], "has a schedule that ends on 2026-01-03"),
        ([row(4, last=20251231), row(4, first=20260101)], ""),
        ([row(4, first=20260201)], "is paused until 2026-02-01"),
        ([row(1, first=20260201)], "starts only once, on 2026-02-01"),
        ([row(4, enabled=0)], "has its schedule disabled"),
        ([row(64), row(128)], "has no schedule"),
        ([row(4, first=0)], ""),
        ([row(32, 77, nth=3)], ""),
    ],
)
def test_why_it_does_not_recur(rows, fault):
    assert times(*rows).fault == fault


@pytest.mark.parametrize(
    ("first", "before", "after", "lead"),
    [
        (datetime(2026, 3, 19), 2, 1, -120),  # Berlin's clock goes forward on 29 March.
        (datetime(2026, 10, 15), 2, 3, 0),  # London's goes back on 25 October.
        (datetime(2026, 2, 26), 8, 7, 240),  # New York's goes forward on 8 March.
    ],
)
@pytest.mark.parametrize("days_after", [0, 3])
def test_a_utc_catalog_follows_agents_clock_across_a_change(first, before, after, lead, days_after):
    starts = [first + timedelta(days=n, hours=before if n < 10 else after) for n in range(10 + days_after)]
    due = first + timedelta(days=len(starts), hours=after)
    runs = [
        Execution(id, None, 1, "S", "P", at, at + timedelta(minutes=9)) for id, at in enumerate(starts, 1)
    ]
    job = Job("J", (JobStep(1, "Load", "Project", "P1"),), (row(4, at=30000),), OLD)
    for now, missed in (due + timedelta(minutes=2), []), (due + timedelta(hours=3), [due]):
        catalog = catalog_of(*runs, now=now, settings={"UseGETUTCDATE": "Y"})
        found = Analysis(catalog, jobs=Jobs([job], now, lead)).schedules.of(1)
        assert (found.origin, found.missed) == ("agent", missed)
        assert [cycle.start for cycle in found.past] == [*starts, due]


NIGHTS = [datetime(2026, 1, day, 1) for day in range(1, 21)]


def test_a_stated_schedule_owes_nothing_after_its_last_day():
    extra = datetime(2026, 1, 26, 15)
    found = timetable(NIGHTS, datetime(2026, 1, 30), cron="0 1 * * *", last_date=date(2026, 1, 21))
    assert (found.missed, found.next_start) == ([datetime(2026, 1, 21, 1)], None)
    found = timetable([*NIGHTS, extra], cron="0 1 * * *", last_date=date(2026, 1, 20))
    assert [cycle.start for cycle in found.past] == [*NIGHTS, extra]


def test_the_history_holds_until_a_stated_schedule_begins():
    found = timetable(NIGHTS, cron="0 5 * * *", first_date=date(2026, 1, 24))
    starts = [(start.day, start.hour) for start in islice(found.starts_after(NOW), 5)]
    assert starts == [(21, 1), (22, 1), (23, 1), (24, 5), (25, 5)]


def test_the_old_schedule_is_owed_only_until_a_sparser_one_was_stated():
    found = timetable(NIGHTS, datetime(2026, 1, 29), cron="0 22 L * *", scheduled_at=datetime(2026, 1, 22, 9))
    assert found.missed == [datetime(2026, 1, 21, 1), datetime(2026, 1, 22, 1)]
    found = timetable(NIGHTS, datetime(2026, 1, 29), cron="0 22 L * *", scheduled_at=NOW)
    assert (found.missed, found.next_start) == ([], datetime(2026, 1, 31, 22))


def test_a_single_start_is_due_once():
    day = date(2026, 2, 3)
    once = {"cron": "0 1 * * *", "first_date": day, "last_date": day}
    found = timetable(NIGHTS[:1], **once)
    assert found.words == "Once, on 2026-02-03 at 01:00 (stated)"
    assert list(islice(found.starts_after(NOW), 3)) == [datetime.combine(day, time(1))]
    assert timetable(NIGHTS[:1], datetime(2026, 2, 9), **once).missed == [datetime.combine(day, time(1))]


def test_nothing_is_due_of_a_batch_that_starts_when_the_server_is_idle():
    found = timetable(NIGHTS, datetime(2026, 1, 23), on_event="idle")
    assert (found.words, found.missed, len(found.past)) == ("When the server is idle (stated)", [], 20)
