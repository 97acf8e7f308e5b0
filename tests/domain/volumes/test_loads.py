from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import pairwise, product
from random import Random

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.volumes import ByRun, CountTable
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.findings.old_gaps import old_gaps
from catalog_admin.domain.findings.ranking import blind_spots, find_all
from catalog_admin.domain.findings.reloads import lost_days
from catalog_admin.domain.findings.volumes import high_volumes, holidays, low_volumes, open_thin
from catalog_admin.domain.preferences import Preferences, Thresholds
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.feed import judge
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.series import Series
from tests import feeds
from tests.support import catalog_of, row


def nightly(moved, **read):
    """None is a count that the clean-up has deleted."""
    catalog = catalog_of(*(row(n + 1, 1, start=24 * n + 1) for n in range(len(moved))))
    return Analysis(
        catalog, readings=Readings({n + 1: m for n, m in enumerate(moved) if m is not None}, **read)
    )


def thin_ids(analysis):
    return [load.run.id for found in open_thin(analysis).values() for load in found]


def usual(nights):
    return [1000 + 37 * (n % 5) for n in range(nights)]


@pytest.mark.parametrize(
    ("moved", "thin"),
    [
        ([*usual(40), 0, 0], [41, 42]),
        ([*usual(40), None], [41]),
        ([*usual(40), 100, 1000], [41]),
        ([*usual(40), *[None] * 30], list(range(41, 71))),  # A dead feed does not become the usual.
        ([*usual(40), *[100] * 25], list(range(41, 66))),  # Nor does a collapsed one.
        ([*usual(40), 500], [41]),
        ([*usual(40), 850], []),
        ([*range(1000, 1040), 700], [41]),  # It has kept within 1%.
        ([*[1000, 1200, 900, 1100, 800] * 8, 700], []),
        ([*[1000, 1140, 880, 1100, 860, 1130] * 7, 500], [43]),  # It never left these bounds.
        ([*usual(9), 280], [10]),
        ([*[None] * 30, *usual(20)], []),
        ([*usual(9), 0], [10]),
        ([*usual(3), 0], []),
        ([0 if n % 7 > 4 else 1000 for n in range(42)], []),
        ([0 if n in (10, 22, 43) else 1000 for n in range(44)], [44]),  # Two outages are no habit.
        ([0 if n in (5, 11, 16, 24, 30, 43) else 1000 for n in range(44)], []),
        ([0 if n in (5, 11, 16, 24, 30) or n > 43 else 1000 for n in range(54)], list(range(45, 55))),
        ([9000, *usual(40)], []),
        ([0 if n in (29, 60) else 1000 for n in range(61)], [61]),  # Nor is one empty month end.
        ([*[3] * 40, 0], [41]),
    ],
)
def test_which_loads_are_thin(moved, thin):
    assert thin_ids(nightly(moved)) == thin


def test_a_slow_decline_is_found_and_stays_found():
    moved = [round(rows * 0.98 ** max(n - 30, 0)) for n, rows in enumerate(usual(200))]
    found = thin_ids(nightly(moved))
    assert 0.35 < moved[found[0]] / 1000 < 0.45
    assert found[-1] == 200


def test_coming_down_from_a_season_is_no_decline():
    assert not thin_ids(nightly([round(1000 * 1.025 ** max(45 - abs(n - 70), 0)) for n in range(125)]))


def test_a_light_week_that_begins_each_month_is_learned():
    days = [run.start.day for run in nightly([0] * 128).catalog.executions]
    assert not thin_ids(nightly([100 if day < 7 and n > 9 else 1000 for n, day in enumerate(days)]))


@pytest.mark.parametrize("day", [1, 17, 28, -1])
@pytest.mark.parametrize(("between", "months", "is_found"), [(0, 2, True), (1000, 4, True), (1000, 2, False)])
def test_a_monthly_delivery_that_is_overdue_is_missing_on_its_own_day(day, between, months, is_found):
    dates = [run.start.date() for run in nightly([0] * 200).catalog.executions]
    *came, due = [n for n, each in enumerate(dates) if (each + timedelta(day < 0)).day == abs(day)][
        : months + 1
    ]
    moved = [30_000 if n in came else between and rows for n, rows in enumerate(varying(200))]
    overdue = came[-1] + 37
    assert not reported(nightly(moved[: overdue - 1]))
    for nights in range(max(overdue, 60), overdue + 20, 3):
        found = [each[1:] for each in reported(nightly(moved[:nights]))]
        assert found == ([("warning", [due + 1])] if is_found else [])


@pytest.mark.parametrize(("before", "thin"), [(0, [39, 40]), (900, [])])
def test_rows_that_were_read_and_not_written_are_missing_unless_that_is_usual(before, thin):
    unwritten = {id: before if id < 39 else 1000 for id in range(1, 41)}
    assert thin_ids(nightly([1000] * 40, unwritten=unwritten)) == thin


def test_a_large_share_set_aside_is_thin_however_wide_the_band():
    noisy = [1000, 2500, 600, 1800, 900] * 8
    assert thin_ids(nightly(noisy, set_aside={7: 20, 40: 500})) == [40]


@pytest.mark.parametrize(("next_load", "severity"), [(1000, "warning"), (2100, "info")])
def test_rows_that_come_a_night_late_are_only_a_note(next_load, severity):
    (finding,) = low_volumes(nightly([*usual(40), 0, next_load]))
    assert (finding.severity, finding.summary) == (severity, "P1 moved no rows on 2026-07-11.")


def test_a_thin_load_stays_in_the_ledger_when_it_is_no_longer_news():
    analysis = nightly([*usual(30), 12, *usual(9)])
    batch = analysis.ledger.batches[1]
    assert not thin_ids(analysis)
    assert [(cell.number, cell.state) for cell in batch.members[0].cells()] == [(30, "thin")]
    assert batch.outcome(30) == "incomplete"
    assert not batch.losses(30)  # so no plan loads it again


def reported(analysis):
    found = [each for each in find_all(analysis) if each.kind in ("low_volume", "old_gap")]
    return [(each.kind, each.severity, [exhibit.run.id for exhibit in each.evidence]) for each in found]


def varying(nights):
    return [1000 + 37 * (n * n % 7) for n in range(nights)]


@pytest.mark.parametrize("rows", [None, 0, 100, 500])
@pytest.mark.parametrize("nights", [6, 7, 8, 30, 87, 95])
def test_a_thin_load_that_nothing_made_up_for_warns_for_88_days(rows, nights):
    analysis = nightly([*varying(40), rows, *varying(nights)])
    kind = "low_volume" if nights < 7 else "old_gap"
    assert reported(analysis) == [(kind, "warning", [41])] * (nights < 88)
    (thin,) = Coverage(analysis, DateRange(date.min, date.max)).thin
    assert thin.gap.recovery == "to_reload"


@pytest.mark.parametrize(
    ("table", "is_replaced"),
    [
        (lambda n: 50_000, True),
        (lambda n: 50_000 + 30 * n + 200 * (n % 3), True),
        (lambda n: round(5000 * 1.025**n), True),
        (lambda n: 50_000 * (n % 7 < 5), False),  # No table is empty at weekends.
    ],
)
def test_a_thin_full_load_is_only_a_note_once_it_is_replaced_and_no_longer_news(table, is_replaced):
    moved = [table(n) * (n != 30) for n in range(50)]
    assert reported(nightly(moved[:33])) == [("low_volume", "warning", [31])]
    assert reported(nightly(moved)) == [("old_gap", "info" if is_replaced else "warning", [31])]
    for stated in ({"unsafe_ids": frozenset({1})}, {"backfill": Backfill({1: date(2026, 6, 1)})}):
        assert reported(nightly(moved).preferring(**stated)) == [("old_gap", "warning", [31])]


def test_a_light_day_that_recurs_each_month_was_a_quiet_one():
    days = [run.start.day for run in nightly([0] * 80).catalog.executions]
    moved = [rows // 10 if day == 4 else rows for rows, day in zip(varying(80), days, strict=True)]
    assert [each[:2] for each in reported(nightly(moved))] == [("old_gap", "info")]
    moved[days.index(20, 40)] //= 10
    assert reported(nightly(moved))[0] == ("old_gap", "warning", [days.index(20, 40) + 1])


@pytest.mark.parametrize(("late", "after", "thin"), [(1330, 670, []), (1330, 300, [42]), (1000, 670, [42])])
def test_a_load_owes_less_only_if_a_late_one_took_its_rows(late, after, thin):
    catalog = catalog_of(*(row(n + 1, 1, start=24 * n + (9 if n == 40 else 1)) for n in range(42)))
    rows = dict(enumerate([*range(980, 1020), late, after], 1))
    assert thin_ids(Analysis(catalog, readings=Readings(rows))) == thin


@pytest.mark.parametrize(
    ("later", "is_lost"),
    [
        ([2600, 2700], False),
        ([1600] * 6, False),
        ([2100], True),
        ([4200] * 30, True),  # A level that stays is no catch-up.
    ],
)
def test_a_catch_up_can_take_several_loads(later, is_lost):
    found = reported(nightly([*varying(40), 0, 0, 0, *later, *varying(12)]))
    assert (("old_gap", "warning", [41, 42, 43]) in found) == is_lost


@pytest.mark.parametrize(
    ("day", "share", "severity"),
    [
        (date(2026, 4, 6), 0.05, "info"),  # Easter Monday
        (date(2026, 5, 14), 0.05, "info"),  # Ascension
        (date(2026, 4, 6), 0, "warning"),
        (date(2026, 4, 13), 0.05, "warning"),
    ],
)
def test_one_feed_at_its_weekend_level_on_a_public_holiday_becomes_a_note(day, share, severity):
    analysis = office({day: share}, date(2026, 3, 2), days=90, feeds=1)
    assert [each[:2] for each in reported(analysis)] == [("old_gap", severity)]


@pytest.mark.parametrize(("movers", "severity"), [({41, 42, 43}, "warning"), ((), "info")])
def test_a_busy_week_after_empty_loads_is_no_proof_and_no_catch_up_if_they_moved_the_mark(movers, severity):
    analysis = nightly([*varying(40), 0, 0, 0, *[1900] * 4, *varying(12)])
    analysis = replace(analysis, catalog=replace(analysis.catalog, mark_movers=frozenset(movers)))
    assert reported(analysis) == [("old_gap", severity, [41, 42, 43])]


def test_a_holiday_that_may_have_been_an_outage_stays_a_note():
    assert [each.severity for each in holidays(office({date(2026, 6, 17): 0.05}))] == ["info"]
    assert not list(holidays(office({date(2026, 5, 25): 0.05})))


def test_a_spell_of_thin_loads_is_one_finding_as_it_ages():
    spell = [*varying(40), *[0] * 7]
    assert reported(nightly(spell + varying(5))) == [("low_volume", "warning", list(range(41, 48)))]
    assert reported(nightly(spell + varying(8))) == [("old_gap", "warning", list(range(41, 48)))]


def test_a_spell_that_began_over_88_days_ago_is_listed_from_its_start():
    moved = [*varying(20), 0, *varying(19), *[5] * 80, *varying(30)]
    assert reported(nightly(moved)) == [("old_gap", "warning", list(range(41, 121)))]


def test_steady_loads_do_not_replace_a_monthly_peak():
    days = [run.start.day for run in nightly([0] * 145).catalog.executions]
    moved = [30_000 if day == 1 and n < 110 else 1000 for n, day in enumerate(days)]
    assert [each[:2] for each in reported(nightly(moved))] == [("old_gap", "warning")]


@pytest.mark.parametrize(
    ("rows", "rise", "is_audited", "severity"),
    [
        (40, 40, True, "info"),
        (40, 1050, True, "warning"),
        (0, 0, True, "info"),
        (0, 1050, True, "warning"),
        (0, 0, False, "warning"),
    ],
)
def test_a_mark_that_counts_rows_tells_a_quiet_day_from_a_loss(rows, rise, is_audited, severity):
    moved = [*varying(60), rows, *varying(10)]
    rises = {
        id: n for id, n in enumerate([*varying(60), rise, *varying(10)], 1) if n and (is_audited or id < 61)
    }
    assert reported(nightly(moved, rises=rises)) == [("old_gap", severity, [61])]


@pytest.mark.parametrize("has_jumped", [True, False])
def test_a_light_day_on_which_counting_marks_rose_as_usual_is_no_holiday(has_jumped):
    day = {date(2026, 7, 7): 0.05}
    light, rises = office(day), office({} if has_jumped else day).readings.rows
    assert len(thin_ids(replace(light, readings=replace(light.readings, rises=rises)))) == 5 * has_jumped


def test_old_rows_that_came_late_raise_nothing():
    assert all(each[1] == "info" for each in reported(nightly([*varying(40), 0, 2150, *varying(20)])))


def test_calling_an_old_thin_load_expected_accepts_no_later_one():
    analysis = nightly([*varying(40), 0, *varying(20), 0, 0])
    (finding,) = old_gaps(analysis)
    assert finding.summary == "P1 moved no rows on 2026-07-11, and no later load has brought the rows."
    assert lost_days(analysis, finding) == {date(2026, 7, 11)}
    assert reported(analysis.preferring(expected=finding.as_expected)) == [
        ("low_volume", "warning", [62, 63])
    ]


@pytest.mark.parametrize(
    ("level", "later", "thin"),
    [(100, [100, 104], []), (100, [100, 5], [45]), (100, [1000, 100], [45]), (0, [0, 1000, 0], [46])],
)
def test_as_expected_sets_the_level_until_the_rows_are_back(level, later, thin):
    before = [*usual(40), *[level] * 3]
    (finding,) = low_volumes(nightly(before))
    assert not thin_ids(nightly(before).preferring(expected=tuple(finding.as_expected)))
    assert thin_ids(nightly(before + later).preferring(expected=tuple(finding.as_expected))) == thin


def test_too_many_rows_are_a_note_unless_they_catch_up_or_are_expected():
    (finding,) = high_volumes(nightly([*usual(40), 2200]))
    assert finding.severity == "info"
    assert not list(high_volumes(nightly([*usual(40), 0, 2200])))
    assert not list(high_volumes(nightly([*usual(40), 2200, 2200]).preferring(expected=finding.as_expected)))


def test_stated_limits_need_no_history():
    analysis = nightly([40, 700, 5000]).preferring(rows={1: StatedRows(500, 1000)})
    assert thin_ids(analysis) == [1]
    assert [exhibit.run.id for finding in high_volumes(analysis) for exhibit in finding.evidence] == [3]


@pytest.mark.parametrize(("last", "thin"), [({"Line": 1000}, [39, 40]), ({"New": 300, "Line": 1000}, [])])
def test_an_object_whose_count_has_gone_is_empty_unless_it_was_renamed(last, thin):
    own = {id: {"Head": 300, "Line": 1000} if id < 39 else last for id in range(1, 41)}
    counts = CountTable([(id, rows, "Insert", name) for name, rows in own[id].items()] for id in own)
    _, _, objects = counts.added_up(ByRun.of({}))
    assert thin_ids(nightly(usual(40), objects=objects)) == thin


def test_a_dead_feed_whose_healthy_counts_are_gone_is_named():
    assert "clean-up has deleted" in " ".join(blind_spots(nightly([1000, *[0] * 20]), []))


def test_seeded_feeds():
    tally, wrong = feeds.sweep(range(40))
    assert tally["planted"] > 50
    assert not wrong


def test_a_sound_estate_with_holidays_and_blocked_loads_is_ok():
    assert feeds.loud_mornings(1, packages=20, mornings=12) == {}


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


@pytest.mark.parametrize(
    ("days", "share", "weekend", "is_holiday"),
    [
        ([7], 0.05, 0.05, True),
        ([7], 0, 0.05, False),
        ([3, 6], 0, 0, True),  # Friday and Monday
        ([7, 8], 0, 0, False),  # Tuesday and Wednesday
        ([7], 0.05, None, True),
        ([7], 0, None, False),
    ],
)
def test_a_holiday_is_short_and_no_lighter_than_a_weekend(days, share, weekend, is_holiday):
    analysis = office({date(2026, 7, day): share for day in days}, weekend=weekend)
    assert (bool(analysis.volumes.holidays), not thin_ids(analysis)) == (is_holiday, is_holiday)


@pytest.mark.parametrize(("share", "is_holiday"), [(0.3, True), (0, False)])
def test_the_end_of_the_year_may_be_light_but_not_empty(share, is_holiday):
    analysis = office({date(2026, 12, day): share for day in (28, 29, 30)}, date(2026, 10, 26))
    assert (not thin_ids(analysis)) == is_holiday


def test_the_end_of_the_year_does_not_excuse_feeds_that_never_rest():
    analysis = office({date(2026, 12, day): 0.02 for day in (28, 29, 30)}, date(2026, 10, 26), weekend=1)
    assert len(thin_ids(analysis)) == 15


def test_holidays_do_not_make_a_feed_often_empty():
    analysis = office({date(2026, 5, 25) + timedelta(9 * n): 0 for n in range(5)}, weekend=0)
    last = analysis.catalog.executions[-1].id
    assert thin_ids(replace(analysis, readings=Readings({**analysis.readings.rows, last: 0}))) == [last]


def test_every_load_of_a_frequent_package_is_judged():
    runs = [row(n + 1, 1, start=n / 4) for n in range(96 * 30 + 48)]
    rows = {run.id: 5000 + run.id % 90 if 8 <= run.start.hour < 18 else 0 for run in runs}
    empty = [runs[-98].id, runs[-2].id]
    catalog = catalog_of(*runs, now=runs[-1].end + timedelta(minutes=1))
    assert thin_ids(Analysis(catalog, readings=Readings(rows | dict.fromkeys(empty, 0)))) == empty


def test_the_screen_lets_through_every_load_that_lies_outside_its_band():
    made = [feeds.generate(seed, plant=seed % 2) for seed in range(60)]
    analyses = [Analysis(catalog_of(*f.runs, now=f.now), readings=Readings(f.rows)) for f in made]
    series = [Series(each.history, 1, each.readings, None, (), ()) for each in analyses if each.readings.rows]
    screened, whole = (
        judge([each.feeds(of_all=of_all)[""] for each in series], lambda _: False) for of_all in (False, True)
    )
    assert sum(map(len, screened)) > 100
    for own, some, every in zip(series, screened, whole, strict=True):
        assert some == {at: band for at, band in every.items() if not band.holds(own.rows[at])}


@pytest.mark.parametrize("share", [1, 0])
def test_a_load_on_events_is_judged_by_how_long_it_had_to_gather_rows(share):
    random = Random(61)
    hours = sorted(
        24 * day + random.uniform(6, 22) for day in range(40) for _ in range(random.randint(6, 12))
    )
    hours = [hour for before, hour in pairwise(hours) if hour - before > 0.02]
    moved = {id: round(800 * (hour - before)) for id, (before, hour) in enumerate(pairwise(hours), 1)}
    lost = max(id for id in moved if 800 < moved[id] < 1600)
    moved[lost] = round(moved[lost] * share)
    catalog = catalog_of(*(row(id, 1, start=hour, seconds=20) for id, hour in enumerate(hours[1:], 1)))
    odd = Analysis(catalog, readings=Readings(moved)).volumes.odd_of(1)
    assert [id for id, load in odd.items() if load.is_thin] == ([] if share else [lost])
