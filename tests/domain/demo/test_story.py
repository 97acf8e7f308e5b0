from collections import Counter
from datetime import datetime, timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.demo.story import generate


@pytest.mark.parametrize("hour", [0, 1, 5, 6])
def test_the_story_is_complete_at_any_time_of_day(hour):
    now = datetime(2027, 4, 2, hour)
    reading = Analysis(generate(now).catalog)
    runs = reading.catalog.executions
    assert now - timedelta(days=1) < max(run.last_time for run in runs) < now
    assert timedelta(days=59) < now - runs[0].start < timedelta(days=61)
    assert [run.start for run in runs] == sorted(run.start for run in runs)
    assert {s.next_start for s in reading.statuses} == {"run", "skip", "retry", "abort", "disabled"}


def test_the_demo_has_one_of_everything(demo):
    reading = Analysis(demo.catalog)
    assert 140 <= len(reading.statuses) <= 160
    assert {s.package.engine for s in reading.statuses} == {"SSIS", "Data Factory"}
    assert set(Counter(s.kind for s in reading.history.skips)) == {
        "Silent skip",
        "Restart skip",
        "Flag expired",
    }
    assert any(s.stuck for s in reading.statuses)
    assert reading.contradictions == {}


def test_the_demo_is_seeded(demo):
    assert generate(demo.catalog.now).catalog.executions == demo.catalog.executions
