from datetime import date, time

import pytest

from catalog_admin.domain.schedule.days import LAST
from catalog_admin.domain.schedule.plain import (
    PlainSchedule,
    Repeat,
    days_off_text,
    parse_days_off,
    plain_schedule_of,
)
from catalog_admin.domain.schedule.stated import StatedBatch


@pytest.mark.parametrize(
    "plain",
    [
        PlainSchedule(Repeat.WEEKLY, (time(1),)),
        PlainSchedule(Repeat.WEEKLY, (time(6), time(12, 30), time(18)), frozenset({0, 6})),
        PlainSchedule(Repeat.MINUTES, (time(0, 5),), step=15),
        PlainSchedule(Repeat.MINUTES, (time(1),), step=90),
        PlainSchedule(Repeat.DAYS, (time(6),), step=14, first_day=date(2026, 1, 5)),
        PlainSchedule(Repeat.MONTHLY, (time(22),), day=LAST),
        PlainSchedule(Repeat.QUARTERLY, (time(22),), day=15, first_month=2),
        PlainSchedule(Repeat.QUARTERLY, (time(22),), day=2, first_month=3, counted="Tuesday"),
        PlainSchedule(Repeat.MONTHLY, (time(6),), day=3, counted="working day"),
        PlainSchedule(Repeat.MONTHLY, (time(6),), step=3, day=9, first_day=date(2026, 2, 9)),
        PlainSchedule(Repeat.WEEKLY, (time(4),), frozenset({0, 3}), step=2, first_day=date(2026, 1, 5)),
        PlainSchedule(Repeat.WEEKLY, (time(22),), repeat_minutes=25, until=time(4)),
        PlainSchedule(Repeat.DAYS, (time(6), time(18)), step=3, first_day=date(2026, 1, 5)),
    ],
)
def test_plain_choices_come_back_as_they_were_made(plain):
    assert plain_schedule_of(plain.as_stated()) == plain


@pytest.mark.parametrize("cron", ["", "0 3 * * 2#2", "0 1 * * 1-5; 0 9 * * 6", "nonsense"])
def test_other_expressions_stay_cron(cron):
    assert plain_schedule_of(StatedBatch(cron)) is None


def test_days_off_as_people_paste_them():
    days = parse_days_off("2026-12-31 .. 2027-01-01;2026-05-01\r\n2026-12-30, ")
    assert days_off_text(days) == "2026-05-01, 2026-12-30..2027-01-01"
