from datetime import timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.ranking import blind_spots
from catalog_admin.domain.findings.volumes import high_volumes, holidays, low_volumes, standing_thin
from catalog_admin.domain.preferences import Preferences, Thresholds
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.needs import Readings
from tests import feeds
from tests.support import catalog_of, row


def nightly(moved, **read):
    """None is a count that the clean-up has deleted."""
    catalog = catalog_of(*(row(n + 1, 1, start=24 * n + 1) for n in range(len(moved))))
    return Analysis(
        catalog, readings=Readings({n + 1: m for n, m in enumerate(moved) if m is not None}, **read)
    )


def thin_ids(analysis):
    return [load.run.id for found in standing_thin(analysis).values() for load in found]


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
        ([*usual(40), 700], []),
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


@pytest.mark.parametrize(("last", "thin"), [("Line", [39, 40]), ({"New": 300, "Line": 1000}, [])])
def test_an_object_whose_count_has_gone_is_empty_unless_it_was_renamed(last, thin):
    objects = {id: {"Head": 300, "Line": 1000} if id < 39 else last for id in range(1, 41)}
    assert thin_ids(nightly(usual(40), objects=objects)) == thin


def test_a_dead_feed_whose_healthy_counts_are_gone_is_named():
    assert "clean-up has deleted" in " ".join(blind_spots(nightly([1000, *[0] * 20]), []))


def test_seeded_feeds():
    tally, wrong = feeds.sweep(range(40))
    assert tally["planted"] > 50
    assert not wrong


def test_holidays_are_a_note_and_an_outage_is_not():
    runs, rows, days = feeds.estate(1, packages=30, days=66, outage={65})
    analysis = Analysis(catalog_of(*runs), Preferences(thresholds=Thresholds(66)), readings=Readings(rows))
    assert analysis.volumes.holidays >= days
    assert [finding.severity for finding in holidays(analysis)] == ["info"]
    assert {load.start.date() for own in standing_thin(analysis).values() for load in own} == {
        runs[-1].start.date()
    }


def test_every_load_of_a_frequent_package_is_judged():
    runs = [row(n + 1, 1, start=n / 4) for n in range(96 * 30 + 48)]
    rows = {run.id: 5000 + run.id % 90 if 8 <= run.start.hour < 18 else 0 for run in runs}
    empty = [runs[-98].id, runs[-2].id]
    catalog = catalog_of(*runs, now=runs[-1].end + timedelta(minutes=1))
    assert thin_ids(Analysis(catalog, readings=Readings(rows | dict.fromkeys(empty, 0)))) == empty
