"""The real catalog from 2020. The verdicts are model-labelled, from durations and row counts."""

from collections import Counter

import pytest


def test_no_flag_is_waiting(vendor):
    assert Counter((s.latest.status, s.latest.next_load) for s in vendor.statuses) == {
        ("S", "P"): 110,
        ("F", "R"): 1,
    }
    assert Counter(s.next_start for s in vendor.statuses) == {"run": 110, "retry": 1}


def test_ssis_skipped_and_data_factory_ran(vendor):
    packages = vendor.catalog.packages
    outcomes = Counter(
        (packages[s.start.run.package_id].engine, s.start.outcome) for s in vendor.history.skips
    )
    assert outcomes == {("SSIS", "skipped"): 54, ("Data Factory", "ran"): 22}
    assert not {21, 30574} & {s.start.run.id for s in vendor.history.skips}


def test_the_silent_skips(vendor):
    silent = {s.start.run.id: s for s in vendor.history.skips if s.silent}
    assert list(silent) == [17, 10166, 10167, 10169, 10195, 10196, 10198, 30517, 30576, 30577, 30877, 30904]
    assert silent[10166].start.flag_age_hours == pytest.approx(123, abs=0.5)
    assert silent[10195].start.flag_age_hours == pytest.approx(22.4, abs=0.05)
    assert silent[10195].hours_since_load == pytest.approx(145, abs=0.6)


def test_data_factory_contradicts_the_rule(vendor):
    assert list(vendor.contradictions) == ["Data Factory"]
    found = vendor.history.pasts.flags.contradictions.values()
    assert sum(len(each.ran_anyway) for each in found) == 13  # The other nine left no trace.
    assert sum(each.ignored_open_runs for each in found) >= 19
