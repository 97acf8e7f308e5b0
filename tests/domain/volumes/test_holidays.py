from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import product

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.findings.volumes import holidays, open_thin
from catalog_admin.domain.preferences import Preferences, Thresholds
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.volumes.needs import Readings
from tests import feeds
from tests.domain.volumes.support import reported, thin_ids
from tests.support import catalog_of


@pytest.mark.parametrize("has_jumped", [True, False])
def test_a_light_day_on_which_counting_marks_rose_as_usual_is_no_holiday(has_jumped):
    day = {date(2026, 7, 7): 0.05}
    light, rises = office(day), office({} if has_jumped else day).readings.rows
    assert len(thin_ids(replace(light, readings=replace(light.readings, rises=rises)))) == 5 * has_jumped


def test_holidays_are_a_note_and_an_outage_is_not():
    runs, rows, days = feeds.estate(1, packages=30, days=66, outage={65})
    analysis = Analysis(catalog_of(*runs), Preferences(thresholds=Thresholds(66)), readings=Readings(rows))
    assert analysis.volumes.holidays >= days
    assert [finding.severity for finding in holidays(analysis)] == ["info"]
    assert {load.start.date() for own in open_thin(analysis).values() for load in own} == {
        runs[-1].start.date()
    }


def office(shares, first=date(2026, 5, 4), days=66, weekend=0.05, feeds=5):
    """`shares` has the feeds' share of a full load on some dates, and None is no run."""
    runs, rows = [], {}
    for night, package in product(range(days), range(1, feeds + 1)):
        start = datetime.combine(first + timedelta(night), time(22, package))
        if (share := shares.get(start.date(), weekend if start.weekday() > 4 else 1)) is not None:
            runs.append(
                Execution(len(runs) + 1, None, package, "S", "P", start, start + timedelta(seconds=50))
            )
            rows[len(runs)] = round(share * (9000 + 170 * (night % 5)))
    return Analysis(catalog_of(*runs), readings=Readings(rows))


def spring(days, share=0.05, **more):
    return office({date(2026, *day): share for day in days}, date(2026, 3, 16), days=95, **more)


@pytest.mark.parametrize(
    ("days", "feeds", "share", "weekend", "is_holiday"),
    [
        ([(4, 6)], 5, 0.05, 0.05, False),  # Easter Monday, with nothing to show that they keep it
        ([(6, 17)], 5, 0.05, 0.05, False),
        ([(4, 6), (5, 14)], 1, 0.05, 0.05, True),  # and Ascension
        ([(4, 7), (5, 15)], 1, 0.05, 0.05, True),  # Each load brings the rows of the day before.
        ([(4, 7), (5, 14)], 1, 0.05, 0.05, False),
        ([(5, 4), (5, 14)], 5, 0.05, 0.05, False),  # One is British, and the other is not.
        ([(4, 6), (5, 14)], 1, 0, 0.05, False),
        ([(4, 6), (5, 4)], 3, 0.015, 1, True),  # They rest on no weekend, but on holidays.
        ([(4, 6), (5, 4)], 3, 0, 1, False),
        ([(4, 6)], 3, 0.015, 1, False),
        ([(4, 22), (6, 17)], 5, 0.05, 0.05, True),  # local holidays
        ([(4, 22), (6, 17)], 2, 0.05, 0.05, False),
        ([(4, 22), (6, 17)], 5, 0, 0, False),  # as two outages would look
        ([(4, 22), (6, 17)], 5, 0.05, 1, False),
    ],
)
def test_a_holiday_takes_another_of_its_kind(days, feeds, share, weekend, is_holiday):
    analysis = spring(days, share, feeds=feeds, weekend=weekend)
    assert analysis.volumes.holidays == {date(2026, *day) for day in days if is_holiday}
    assert {each[1] for each in reported(analysis)} == {"info" if is_holiday else "warning"}


def test_public_holidays_do_not_excuse_an_outage_on_a_working_day():
    analysis = spring([(4, 6), (5, 14), (6, 17)])
    assert analysis.volumes.holidays == {date(2026, 4, 6), date(2026, 5, 14)}
    assert len(thin_ids(analysis)) == 5


@pytest.mark.parametrize("day", [(4, 6), (6, 17)])
def test_the_warning_asks_whether_it_was_a_holiday(day):
    (finding,) = (each for each in find_all(spring([day])) if each.severity == "warning")
    assert "holiday" in finding.advice


@pytest.mark.parametrize(("day_off", "thin"), [(15, 5), (16, 0), (17, 0), (18, 5)])
def test_a_stated_day_off_explains_its_load_and_the_next(day_off, thin):
    stated = {id: StatedBatch(days_off=frozenset({date(2026, 6, day_off)})) for id in range(1, 6)}
    analysis = spring([(6, 17)]).preferring(batches=stated)
    assert sum(load.is_thin for id in stated for load in analysis.volumes.odd_of(id).values()) == thin


@pytest.mark.parametrize(
    ("days", "share", "weekend", "is_holiday"),
    [
        ([7], 0.05, 0.05, True),
        ([7], 0, 0.05, False),
        ([3, 6], 0.05, 0.05, True),  # Friday and Monday
        ([7, 8], 0.05, 0.05, False),  # Tuesday and Wednesday
        ([7], 0.05, None, True),
        ([7], 0, None, False),
    ],
)
def test_a_holiday_is_short_and_no_lighter_than_a_weekend(days, share, weekend, is_holiday):
    known = {date(2026, 6, 10): share}
    analysis = office(known | {date(2026, 7, day): share for day in days}, date(2026, 4, 13), 87, weekend)
    assert any(day.month == 7 for day in analysis.volumes.holidays) == (not thin_ids(analysis)) == is_holiday


@pytest.mark.parametrize(
    ("christmas", "share", "is_holiday"), [(0.05, 0.3, True), (0.05, 0, False), (1, 0.3, False)]
)
def test_the_end_of_the_year_may_be_light_but_not_empty_if_christmas_was(christmas, share, is_holiday):
    light = {date(2026, 12, day): share for day in (28, 29, 30)}
    analysis = office(light | {date(2026, 12, 25): christmas}, date(2026, 10, 26))
    assert (not thin_ids(analysis)) == is_holiday


def test_the_end_of_the_year_does_not_excuse_feeds_that_never_rest():
    analysis = office({date(2026, 12, day): 0.02 for day in (28, 29, 30)}, date(2026, 10, 26), weekend=1)
    assert len(thin_ids(analysis)) == 15


def test_holidays_do_not_make_a_feed_often_empty():
    analysis = office({date(2026, 5, 25) + timedelta(9 * n): 0 for n in range(5)}, weekend=0)
    last = analysis.catalog.executions[-1].id
    assert thin_ids(replace(analysis, readings=Readings({**analysis.readings.rows, last: 0}))) == [last]


def test_an_outage_that_lasts_through_a_holiday_includes_it():
    light = {date(2026, 12, 25) + timedelta(days): 0.05 for days in range(-4, 1)}
    assert len(thin_ids(office(light, date(2026, 10, 26), days=61))) == 25


@pytest.mark.parametrize(
    ("days", "feeds", "is_holiday"),
    [([0], 3, True), ([0], 2, False), ([0, 7], 1, True), ([7, 10], 1, False)],
)
def test_a_few_feeds_keep_the_end_of_the_year_if_both_christmas_and_new_year_were_light(
    days, feeds, is_holiday
):
    light = {date(2026, 12, 25) + timedelta(each): 0.05 for each in days}
    assert office(light, date(2026, 10, 26), 75, feeds=feeds).volumes.holidays == (
        light.keys() if is_holiday else set()
    )
