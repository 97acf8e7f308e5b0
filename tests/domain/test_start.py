from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.start import StartAction, decide
from tests.support import at, row

SSIS = Package(1, "Project", "Load")
ADF = replace(SSIS, is_adf=True)
OLD_EXECUTING = [row(1, 1, "E/C", seconds=None), row(2, 1, "S/P", 1)]


@pytest.mark.parametrize(
    ("package", "runs", "expected"),
    [
        (SSIS, [], "run"),
        (SSIS, [row(1, 1, "S/P")], "run"),
        (SSIS, [row(1, 1, "S/X")], "run"),
        (SSIS, [row(1, 1, "F/R")], "retry"),
        (ADF, [row(1, 1, "F/D")], "retry"),
        (ADF, [row(1, 1, "D/C", 10, None)], "skip"),
        (SSIS, [row(1, 1, "S/C", 10)], "skip"),
        (SSIS, [row(1, 1, "S/C", 1)], "expired"),
        (SSIS, [row(1, 1, "R/C", 10, None)], "skip"),
        (SSIS, [row(1, 1, "R/C", 1, None)], "expired"),
        (SSIS, [row(1, 1, "S/P", 12), row(2, 1, "S/C", 10)], "skip"),  # the highest ID, not the latest time
        (SSIS, OLD_EXECUTING, "abort"),
        (replace(SSIS, retry_count=1), OLD_EXECUTING, "abort"),
        (replace(SSIS, retry_count=2), OLD_EXECUTING, "run"),
        (ADF, OLD_EXECUTING, "run"),
        (ADF, OLD_EXECUTING[:1], "abort"),
        (replace(SSIS, enabled=False), OLD_EXECUTING, "disabled"),
    ],
)
def test_the_first_line_that_applies_decides(package, runs, expected):
    assert decide(package, runs, at(24), 16, 3) == expected


@given(st.integers(1, 87600), st.integers(0, 10_000))
def test_a_flag_expires_when_strictly_older_than_the_setting(hours, seconds):
    flag = row(1, 1, "S/C", seconds=seconds)
    deadline = flag.end + timedelta(hours=hours)
    assert decide(SSIS, [flag], deadline, hours, 3) == StartAction.SKIP
    assert decide(SSIS, [flag], deadline + timedelta(microseconds=1), hours, 3) == StartAction.EXPIRED


@given(st.sampled_from(["S/P", "S/C", "F/R", "E/C", "A/C", "R/C"]), st.integers(0, 200), st.integers(1, 100))
def test_the_expiry_only_ever_turns_a_skip_into_a_run(codes, later, hours):
    without, with_expiry = (decide(SSIS, [row(1, 1, codes)], at(later), expiry, 3) for expiry in (0, hours))
    assert without != StartAction.EXPIRED
    assert with_expiry == without or (without, with_expiry) == (StartAction.SKIP, StartAction.EXPIRED)


@pytest.mark.parametrize("time", [None, datetime(9999, 12, 31)])
def test_a_flag_with_no_usable_time_holds(time):
    assert (
        decide(SSIS, [replace(row(1, 1, "S/C"), start=time, end=time)], at(99), 87600, 3) == StartAction.SKIP
    )
