"""A large catalog, of which only a part is read, gives the findings and gaps of the whole."""

from datetime import timedelta

import pytest

from catalog_admin.db.read import reader
from catalog_admin.work import Work
from tests.estate import NIGHTLY, ORDER, OTHER, Estate, night
from tests.support import at

DAYS = 400


def monthly_batch():
    """Other runs on the 5th of each month, and has missed the last."""
    estate = Estate(16)
    for day in range(DAYS):
        estate.run(night(day))
        if at(night(day)).day == 5 and day < DAYS - 30:
            estate.run(night(day, 4), OTHER)
    return estate


def dropped_package():
    return Estate(16).nights(DAYS - 85).nights(range(DAYS - 85, DAYS), without={ORDER})


def chain():
    """Other starts as Nightly ends. It ran after a failure 40 nights ago, and has not for two nights."""
    estate = Estate(16)
    for day in range(DAYS):
        estate.run(night(day), fail=ORDER if day == DAYS - 40 else None, minutes=10 + day * 7 % 40)
        ended = max(run.end for run in estate.simulation.rows.values() if run.package_id == NIGHTLY)
        if day < DAYS - 2:
            estate.run((ended - at()) / timedelta(hours=1), OTHER)
    return estate


@pytest.mark.parametrize(
    ("estate", "kinds", "causes"),
    [
        (monthly_batch, ["missed_schedule"], {"not_started"}),
        (dropped_package, ["lost_load", "no_recent_load"], {"dropped"}),
        (chain, ["missed_schedule", "no_recent_load", "old_gap"], {"failed", "stale", "not_started"}),
    ],
)
def test_the_findings_and_gaps_are_those_of_the_whole(cli, serve, monkeypatch, estate, kinds, causes):
    catalog = estate().catalog(night(DAYS - 1, 12))
    served = serve(catalog)

    def answers():
        return [cli(command, *served.options(), "--format", "json").json for command in ("check", "gaps")]

    check, gaps = answers()
    assert [finding["kind"] for finding in check["findings"]] == kinds
    assert {gap["cause"] for gap in (*gaps["gaps"], *gaps["open"])} == causes
    monkeypatch.setattr(reader, "WHOLE_ROWS", 100)
    monkeypatch.setattr(reader, "FEWEST_ROWS", 8)
    assert len(served.open().read(Work()).catalog.executions) < len(catalog.executions) / 2
    assert answers() == [check, gaps]
