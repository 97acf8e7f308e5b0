from datetime import datetime, timedelta
from random import Random

import pytest

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.volumes.needs import RunSeries, needed_runs


def bursts(random, first):
    """Return a frequent package's runs, which come in bursts with pauses of up to three days."""
    start, runs = first, []
    for id in range(1, 600):
        start += timedelta(minutes=random.choice([5, 5, 5, 5, 60, 179, 180, 181, random.randrange(1, 4320)]))
        runs.append(Execution(id, None, 1, "S", "P", start, start + timedelta(seconds=30)))
    return runs


def nearest_on_earlier_days(runs, run):
    """Return the run within three hours of the same time on each of 63 days, by looking at every run."""
    found = []
    for days in range(63, 0, -1):
        apart, nearest = min(
            (abs(run.start - other.start - timedelta(days)), other.id) for other in runs if other is not run
        )
        if apart <= timedelta(hours=3) and run.start - datetime.min >= timedelta(days):
            found.append(nearest)
    return found


@pytest.mark.parametrize("first", [datetime(2026, 3, 1), datetime.min])
@pytest.mark.parametrize("seed", range(4))
def test_a_frequent_package_is_compared_with_the_nearest_run_of_each_earlier_day(seed, first):
    runs = bursts(Random(seed), first)[: 150 * (seed + 1)]
    series = RunSeries(runs)
    expected = {run.id: nearest_on_earlier_days(runs, run) for run in runs[-12:]}

    compared = {runs[at].id: [runs[place].id for place in series.comparable(at)] for at in range(len(runs))}
    assert {id: compared[id] for id in expected} == expected
    assert any(expected.values())
    assert [run.id for run in needed_runs(series, first)] == sorted(set(expected).union(*expected.values()))
