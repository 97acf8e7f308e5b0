from datetime import timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.volumes import low_volumes
from catalog_admin.domain.volumes.needs import Readings, volume_runs
from tests import feeds
from tests.support import catalog_of, row


def nightly(moved):
    """None is a count that the clean-up has deleted."""
    catalog = catalog_of(*(row(n + 1, 1, start=24 * n + 1) for n in range(len(moved))))
    return Analysis(catalog, readings=Readings({n + 1: m for n, m in enumerate(moved) if m is not None}))


def usual(nights):
    return [1000 + 37 * (n % 5) for n in range(nights)]


@pytest.mark.parametrize(
    ("moved", "thin"),
    [
        ([*usual(40), 0, 0], [41, 42]),
        ([*usual(40), None], [41]),
        ([*usual(40), 100, 1000], [41]),
        ([*usual(40), *[None] * 30], list(range(64, 71))),  # A dead feed does not become the usual.
        ([*usual(40), *[100] * 25], []),  # A lasting change does.
        ([*usual(40), 600], []),
        ([*[None] * 30, *usual(20)], []),
        ([*usual(9), 0], []),
        ([0 if n % 7 > 4 else 1000 for n in range(42)], []),
        ([0 if n in (5, 16, 30, 43) else 1000 for n in range(44)], []),
        ([*[3] * 40, 0], [41]),
    ],
)
def test_which_loads_are_thin(moved, thin):
    assert [load.run.id for found in nightly(moved).thin_loads.values() for load in found.loads] == thin


@pytest.mark.parametrize(("next_load", "severity"), [(1000, "warning"), (2100, "info")])
def test_rows_that_come_a_night_late_are_only_a_note(next_load, severity):
    (finding,) = low_volumes(nightly([*usual(40), 0, next_load]))
    assert (finding.severity, finding.summary) == (severity, "P1 moved no rows on 2026-07-11.")


def test_seeded_feeds():
    tally, wrong = feeds.sweep(range(40))
    assert tally["planted"] > 50
    # The one miss is a weekly load on the first of a month, a day that its history has never shown.
    assert [mistake[:2] for mistake in wrong] == [("missed", 11)]


def test_a_frequent_load_needs_few_of_its_runs_and_all_of_them_give_the_same_answer():
    runs = [row(n + 1, 1, start=n / 4) for n in range(96 * 30 + 48)]
    rows = {run.id: 5000 + run.id % 90 if 8 <= run.start.hour < 18 else 0 for run in runs} | {runs[-2].id: 0}
    catalog = catalog_of(*runs, now=runs[-1].end + timedelta(minutes=1))
    needed = {run.id: rows[run.id] for run in volume_runs(catalog)}
    whole, part = (Analysis(catalog, readings=Readings(read)).thin_loads for read in (rows, needed))
    assert len(needed) == 12 * 31
    assert [load.run for load in part[1].loads] == [runs[-2]]
    assert whole == part
