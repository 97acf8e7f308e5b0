import re
from collections import Counter
from datetime import datetime, timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.demo.stated import stated_for
from catalog_admin.domain.demo.story import generate
from catalog_admin.domain.findings.triage import triage


@pytest.mark.parametrize("hour", [0, 1, 5, 6])
def test_the_story_is_complete_at_any_time_of_day(hour):
    now = datetime(2027, 4, 2, hour)
    reading = Analysis(generate(now).catalog)
    runs = reading.catalog.executions
    assert now - timedelta(days=1) < max(run.last_time for run in runs) < now
    assert timedelta(days=59) < now - runs[0].start < timedelta(days=61)
    assert [run.start for run in runs] == sorted(run.start for run in runs)
    assert {s.next_start for s in reading.statuses} == {"run", "skip", "retry", "abort", "disabled"}


@pytest.mark.parametrize(
    "now",
    [  # Each day of the week, either side of the changes of start time, a new year and summer time.
        "2026-10-05 00:59",
        "2026-10-06 01:00",
        "2026-10-07 05:59",
        "2026-10-08 06:00",
        "2027-01-01 09:00",
        "2026-10-10 23:30",
        "2027-03-28 12:00",
    ],
)
def test_it_tells_the_same_story_whenever_it_is_opened(now):
    catalog = generate(datetime.fromisoformat(now)).catalog
    found = triage(Analysis(catalog, stated_for(catalog)))
    assert re.match(r"Nightly_DW failed .* since\. 31 packages will skip the next run", found.headline)
    shown = found.incidents
    assert [f"{each.severity} {each.lead.kind}" for each in shown] == [
        *("critical failed_batch", "critical stuck_run", "critical lost_load"),
        *("warning silent_skip", "warning unfilled_gap", "warning late_finish"),
        "warning expiry_outside_window",
        "info old_gap",
        *("info slow_package", "info slowing_package", "info disabled_package", "info as_expected"),
    ]
    assert shown[2].lead.summary.startswith("Cloud_Marts has not started RPT_Campaigns since")
    assert {batch.package.name: batch.schedule for batch in found.batches}[
        "Cloud_Marts"
    ] == "After ADF_Cloud_Ingest"


def test_the_demo_has_one_of_everything(demo):
    reading = Analysis(demo.catalog)
    assert len(reading.statuses) == 161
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
