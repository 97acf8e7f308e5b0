"""Missed starts that an extra run or a new batch could hide, and a rerun that the clock could."""

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.schedule.stated import StatedBatch
from tests.estate import NIGHTLY, ORDER, Estate, findings_of, night
from tests.support import at, catalog_of, row

NIGHT, DIMS, FACTS = 1, 2, 3
INSIDE = {NIGHT: (4, 5, 6, 7), DIMS: (4, 5), FACTS: (6, 7)}


def alarms(findings):
    return [each.summary for each in findings if each.severity != "info"]


@pytest.mark.parametrize("cron", ["", "0 1 * * *"])
@pytest.mark.parametrize("is_rerun", [False, True])
@pytest.mark.parametrize(("hours_early", "is_doubted"), [(3, False), (5, True), (7, True)])
def test_a_run_the_evening_before_may_not_be_the_start_that_was_due(cron, is_rerun, hours_early, is_doubted):
    estate = Estate(16).nights(29).run(night(29), fail=ORDER if is_rerun else None)
    catalog = estate.run(night(30) - hours_early).catalog(night(30, 8))
    found = triage(Analysis(catalog, Preferences(batches={NIGHTLY: StatedBatch(cron=cron)}))).findings
    assert ("Nightly may have missed its start at 2026-07-01 01:00." in alarms(found)) == is_doubted


def test_a_start_after_an_extra_run_may_be_as_late_as_any_other():
    estate = Estate().nights(30).run(night(30) - 7)
    assert [len(alarms(estate.findings(night(30) + late))) for late in (0.4, 0.6)] == [0, 1]


@pytest.mark.parametrize("then", [night(30), night(31) - 7])
def test_the_next_start_shows_an_extra_run_or_a_move(then):
    estate = Estate().nights(30).run(night(30) - 7).run(then)
    assert alarms(estate.findings(then + 15)) == []


def played(starts, now):
    """Each start is a batch and an hour. Its packages take 6 min each."""
    rows = []
    for batch, hour in sorted(starts, key=lambda start: start[1]):
        top = len(rows) + 1
        rows.append(row(top, batch, start=hour, seconds=360 * len(INSIDE[batch])))
        rows += [
            row(top + 1 + n, package, start=hour + n / 10, seconds=360, parent=top)
            for n, package in enumerate(INSIDE[batch])
        ]
    return catalog_of(*rows, now=at(now))


@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("since_split", [1, 2, 3])
@pytest.mark.parametrize("is_missed", [False, True])
def test_the_half_of_a_split_batch_is_owed_as_often_as_the_whole_was(step, since_split, is_missed):
    days = [step * n for n in range(20 + since_split + 1)]
    starts = [(NIGHT, night(day)) for day in days[:20]] + [(DIMS, night(day)) for day in days[20:]]
    starts += [(FACTS, night(day, 2)) for day in days[20 : len(days) - is_missed]]
    missed = f"P3 missed its start at {at(night(days[-1], 2)):%Y-%m-%d %H:%M}."
    assert alarms(findings_of(played(starts, night(days[-1], 8)))) == [missed] * is_missed


def test_a_trial_of_a_new_batch_owes_nothing_and_excuses_nothing():
    starts = [*((NIGHT, night(day)) for day in range(20)), (FACTS, night(19, 14))]
    assert alarms(findings_of(played(starts, night(20, 8)))) == ["P1 missed its start at 2026-06-21 01:00."]
    assert alarms(findings_of(played([*starts, (NIGHT, night(20))], night(20, 20)))) == []


def test_a_rerun_in_the_hour_that_the_clock_repeats_finishes_its_night():
    rows = [row(day + 1, 1, start=night(day, 1.75), seconds=300) for day in range(20)]
    rows += [row(21, 1, "F/R", night(20, 1.75), 300), row(22, 1, start=night(20, 1.25), seconds=300)]
    batch = Analysis(catalog_of(*rows, now=at(night(20, 8)))).ledger.batches[1]
    assert [run.id for run in batch.cycles[20].attempts] == [21, 22]
    assert batch.outcome(20) == "complete"
