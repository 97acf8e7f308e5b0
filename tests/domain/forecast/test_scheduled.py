from dataclasses import replace
from datetime import timedelta

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.start import StartAction
from tests.histories import FIRST_DAY, Attempt, Batch, failed_twice, hours, live, times

DAY = FIRST_DAY + hours(30 * 24)


def failed_once(expiry, now=9, package_hours=(0.5, 1, 0.25)):
    batch = Batch("Nightly", [*map(Attempt, times(30, 1)), Attempt(DAY + hours(1), True)], package_hours)
    return batch, Analysis(live(batch, expiry=expiry, now=DAY + hours(now)).catalog)


@pytest.mark.parametrize(
    ("expiry", "now", "words"),
    [
        (16, 9, "Rerun Nightly before 17:30 today, or up to 2 finished loads will run again."),
        (16, 18, "A rerun of Nightly now would run 1 finished load again."),
        (0, 9, "Rerun Nightly before 00:37 tomorrow, so that it ends before its start at 01:00 tomorrow."),
        (0, 24.73, "Rerun Nightly at once, so that it ends before its start at 01:00 today."),
        (0, 24.9, "A rerun of Nightly now would not end before its start at 01:00 today. With no rerun, 2 "),
    ],
)
def test_the_deadline(expiry, now, words):
    found = failed_once(expiry, now)[1].outlook
    (deadline,) = found.deadlines
    assert deadline.words.startswith(words)
    assert found.deadline_of(100) is found.deadline_of(101) is deadline
    assert found.deadline_of(103) is None


@pytest.mark.parametrize("expiry", [0, 16, 21, 22, 23, 24, 48])
@pytest.mark.parametrize("package_hours", [(0.5, 2.5, 1, 1), (2.5, 0.5, 0.5, 1)])
def test_the_outlook_comes_true(expiry, package_hours):
    batch, reading = failed_once(expiry, package_hours=package_hours)
    batch.attempts.append(Attempt(DAY + hours(25)))
    after = Analysis(live(batch, expiry=expiry).catalog)
    silent = {skip.start.run.package_id for skip in after.history.skips if skip.silent}
    assert set(reading.outlook.packages) == set(after.catalog.packages)
    for id, expected in reading.outlook.packages.items():
        run = after.catalog.latest(id)
        assert abs(expected.at - run.start) < hours(0.01)
        assert (expected.silent, expected.then == StartAction.EXPIRED) == (
            id in silent,
            run.id in after.catalog.expiries,
        )


def test_a_flag_that_holds_now_but_not_then():
    reading = failed_once(16)[1]
    assert reading.statuses[1].next_start == StartAction.SKIP
    assert (reading.outlook.packages[101].words, reading.outlook.warning) == ("Will run (expired)", "")
    assert reading.outlook_under(48).packages[101].silent


def test_a_rerun_that_failed_again_is_warned_of_beforehand():
    batch, more = failed_twice(expiry=16)
    found = Analysis(live(batch, **more).catalog).outlook
    assert [id for id, expected in found.packages.items() if expected.silent] == [101, 102]
    assert found.warning.startswith("2 packages will skip a scheduled run of Nightly and report success")
    assert found.deadlines[0].rerun_by == DAY + hours(24) + timedelta(
        minutes=37
    )  # with room for the last package


def test_a_disabled_batch_starts_nothing():
    catalog = failed_once(0)[1].catalog
    packages = {**catalog.packages, 100: replace(catalog.packages[100], enabled=False)}
    found = Analysis(replace(catalog, packages=packages)).outlook
    assert (found.packages[101].words, found.warning) == ("Will not be started", "")


def test_a_run_under_way():
    catalog = live(Batch("Nightly", list(map(Attempt, times(31, 1))))).catalog
    *earlier, batch, first, second, _ = catalog.executions
    opened = [replace(run, status="E", next_load="C", end=None) for run in (batch, second)]
    runs = (*earlier, opened[0], first, opened[1])
    found = Analysis(replace(catalog, executions=runs, now=DAY + hours(2))).outlook.packages
    assert found[103].at == DAY + hours(2.5)
    assert found[101].at == DAY + hours(25)
    assert (found[102].then, found[102].running) == (StartAction.RUN, True)


def test_the_demo_tonight(demo):
    reading = Analysis(demo.catalog)
    (deadline,) = reading.outlook.deadlines
    assert reading.catalog.packages[deadline.run.package_id].name == "Nightly_DW"
    assert deadline.silent_ids == [s.package.id for s in reading.statuses if s.next_start == StartAction.SKIP]
