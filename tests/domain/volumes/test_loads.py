from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise
from random import Random

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.volumes import ByRun, CountTable
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.findings.old_gaps import old_gaps
from catalog_admin.domain.findings.ranking import blind_spots
from catalog_admin.domain.findings.reloads import lost_days
from catalog_admin.domain.findings.volumes import high_volumes, low_volumes, new_days
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.feed import judge
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.series import Series
from tests import feeds
from tests.domain.volumes.support import nightly, reported, thin_ids, usual, varying, with_mark
from tests.support import catalog_of, row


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
    beside_marks = with_mark(nightly(moved), package_id=2)
    assert reported(with_mark(nightly(moved[:33]), package_id=2)) == [("low_volume", "warning", [31])]
    assert reported(beside_marks) == [("old_gap", "info" if is_replaced else "warning", [31])]
    for stated in ({"unsafe_ids": frozenset({1})}, {"backfill": Backfill({1: date(2026, 6, 1)})}):
        assert reported(beside_marks.preferring(**stated)) == [("old_gap", "warning", [31])]


@pytest.mark.parametrize(("table", "has_marks"), [([96_000] * 50, False), (varying(50), True)])
def test_a_full_load_that_the_catalog_cannot_tell_from_an_incremental_one_warns_until_stated(
    table, has_marks
):
    analysis = nightly([rows * (n != 30) for n, rows in enumerate(table)])
    analysis = with_mark(analysis, package_id=2) if has_marks else analysis
    (finding,) = old_gaps(analysis)
    assert finding.severity == "warning"
    assert "cannot tell" in finding.summary
    assert "--full-load" in finding.advice
    full = {1: StatedRows(is_full_load=True)}
    assert reported(analysis.preferring(rows=full)) == [("old_gap", "info", [31])]
    assert reported(analysis.preferring(rows=full, unsafe_ids=frozenset({1}))) == [
        ("old_gap", "warning", [31])
    ]


def test_a_stated_full_load_that_stays_empty_is_not_replaced():
    analysis = nightly([*varying(30), *[0] * 12]).preferring(rows={1: StatedRows(is_full_load=True)})
    assert reported(analysis) == [("low_volume", "warning", list(range(31, 43)))]


@pytest.mark.parametrize("night", [29, 30], ids=["last", "first"])
@pytest.mark.parametrize(("later", "kind"), [(0, "low_volume"), (19, "old_gap")])
def test_a_turn_of_the_month_that_was_never_light_before_is_no_excuse(night, later, kind):
    assert reported(nightly([*varying(night), 50, *varying(later)])) == [(kind, "warning", [night + 1])]


def test_the_next_light_first_of_a_month_excuses_both():
    moved = [50 if n in (30, 61) else rows for n, rows in enumerate(varying(63))]
    assert reported(nightly(moved)) == [("old_gap", "info", [31])]


def test_a_light_first_does_not_excuse_the_second_of_a_longer_month():
    moved = [50 if n in (30, 61, 92, 123) else rows for n, rows in enumerate(varying(135))]
    assert ("old_gap", "warning", [124]) in reported(nightly(moved))


@pytest.mark.parametrize("night", range(1, 7))
def test_a_light_load_of_the_first_week_is_in_doubt_until_its_day_comes_again(night):
    once, weekly = (
        [50 if n % every == night else rows for n, rows in enumerate(varying(30))] for every in (30, 7)
    )
    (finding,) = new_days(nightly(once[: night + 6]))
    assert (finding.severity, finding.evidence[0].run.id) == ("info", night + 1)
    assert "cannot tell" in finding.summary
    assert [each[1:] for each in reported(nightly(once[: night + 8]))] == [("warning", [night + 1])]
    assert reported(nightly(once)) == [("old_gap", "warning", [night + 1])]
    assert reported(nightly(weekly[:15])) == reported(nightly(weekly)) == []


@pytest.mark.parametrize("first", [[10, 0, 12], [300_000, 5]], ids=["trials", "initial load"])
def test_a_feed_that_has_yet_to_reach_its_level_has_no_thin_load(first):
    assert reported(nightly([*first, *varying(30)])) == []


def test_a_first_monday_does_not_make_up_for_a_first_friday():
    moved = [50 if n == 1 or n % 7 in (2, 3) else rows for n, rows in enumerate(varying(30))]
    assert reported(nightly(moved)) == [("old_gap", "warning", [2])]


def test_two_large_mondays_and_a_holiday_do_not_make_the_later_ones_thin():
    moved = [{0: 6000, 7: 6000, 21: 0}.get(n, rows) for n, rows in enumerate(varying(70))]
    assert reported(nightly(moved)) == [("old_gap", "warning", [22])]


@pytest.mark.parametrize(("beside", "severity"), [(780, "info"), (1000, "warning")])
def test_the_bottom_of_a_drift_was_a_quiet_day_and_a_step_was_not(beside, severity):
    steady = [1000 + 22 * (n % 2) for n in range(40)]
    assert reported(nightly([*steady, beside, 680, beside, *steady])) == [("old_gap", severity, [42])]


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


@pytest.mark.parametrize(("movers", "severity"), [({41, 42, 43}, "warning"), ((), "info")])
def test_a_busy_week_after_empty_loads_is_no_proof_and_no_catch_up_if_they_moved_the_mark(movers, severity):
    analysis = nightly([*varying(40), 0, 0, 0, *[1900] * 4, *varying(12)])
    analysis = replace(analysis, catalog=replace(analysis.catalog, mark_movers=frozenset(movers)))
    assert reported(analysis) == [("old_gap", severity, [41, 42, 43])]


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


def test_old_rows_that_came_late_raise_nothing():
    assert all(each[1] == "info" for each in reported(nightly([*varying(40), 0, 2150, *varying(20)])))


def test_calling_an_old_thin_load_expected_accepts_no_later_one():
    analysis = with_mark(nightly([*varying(40), 0, *varying(20), 0, 0]))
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
