"""The generator itself, against stories worked out from the catalog's rules."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.truth.estate import Estate, generate
from tests.truth.invent import DAYS_OF_HISTORY, TABLES
from tests.truth.story import DAY, HOUR, Batch, Fault, Job, Launch, Story, Switch, Zone

DUES = tuple(datetime(2026, 6, 1, 1) + n * DAY for n in range(20))
NIGHTLY = Job(1, "Batch", lanes=((Job(2, "First", 600), Job(3, "Second", 600), Job(4, "Third", 600)),))


def nights(count, faults, *extras, is_adf=False, after=9 * HOUR, **settings):
    launches = [Launch(DUES[n], 1, fault=faults.get(n)) for n in range(count)]
    batch = Batch(NIGHTLY, dues=DUES, is_adf=is_adf)
    return Estate(Story((batch,), (*launches, *extras), DUES[count - 1] + after, **settings))


def codes(estate, package_id):
    return " ".join(f"{row.status}/{row.next_load}" for row in estate.procedures.of_package[package_id])


def causes(estate, package_id):
    return [cell.cause for cell in estate.cells[package_id]]


def test_a_failure_that_nobody_reruns_costs_the_finished_package_the_next_night():
    estate = nights(3, {1: Fault("fail", 3)})
    assert [codes(estate, id) for id in (1, 2, 3)] == ["S/P F/R S/P", "S/P S/C S/P", "S/P F/R S/P"]
    assert causes(estate, 2) == [None, None, "skipped"]
    assert causes(estate, 3) == [None, "failed", None]
    assert causes(estate, 4) == [None, "not_reached", None]
    assert [loss.package_id for loss in estate.must_be_reported] == [2]


def test_an_expiry_saves_that_night():
    estate = nights(3, {1: Fault("fail", 3)}, expiry="16")
    assert estate.procedures.latest(2).did == "expired"
    assert estate.all_is_well


def test_a_failed_rerun_renews_the_flag_and_a_preserved_skip_shows():
    rerun = Launch(DUES[1] + 9 * HOUR, 1, "rerun", Fault("fail", 3))
    estate = nights(3, {1: Fault("fail", 3)}, rerun, expiry="16", is_adf=True, preserves_skips=True)
    assert codes(estate, 2) == "S/P S/C C/C C/P"


def test_a_kill_costs_two_cycles_and_then_the_killed_package_skips():
    estate = nights(4, {1: Fault("kill", 3)})
    assert [codes(estate, id) for id in (1, 3)] == ["S/P A/C A/P S/P", "S/P A/C S/P"]
    assert causes(estate, 3) == [None, "aborted", "not_reached", "skipped"]


def test_at_the_retry_limit_a_start_goes_ahead_and_closes_the_killed_run():
    estate = nights(3, {1: Fault("kill", 3)}, retry_limit=1)
    killed, following = estate.procedures.of_package[3][1:]
    assert (killed.status, killed.next_load, killed.end) == ("A", "P", following.end)
    assert estate.all_is_well


def test_a_killed_retry_skips_the_whole_batch():
    estate = nights(4, {1: Fault("fail", 3), 2: Fault("kill", 3)})
    assert (estate.rows[-1].package_id, estate.rows[-1].did) == (1, "skipped")


def test_a_fresh_kill_is_excused_and_an_old_one_is_not():
    assert not nights(2, {1: Fault("kill", 3)}, after=HOUR / 2).must_be_reported
    assert len(nights(2, {1: Fault("kill", 3)}).must_be_reported) == 2


def test_a_missed_start_counts_once_it_is_late_and_the_schedule_shows():
    assert not nights(10, {}, after=DAY + timedelta(minutes=20)).must_be_reported
    assert not nights(2, {}, after=DAY + HOUR).must_be_reported
    assert len(nights(10, {}, after=DAY + HOUR).must_be_reported) == 3


def test_a_disabled_night_is_a_loss_once_the_package_is_enabled_again():
    off = Switch(DUES[1] - HOUR, 3, False)
    assert nights(2, {}, off).all_is_well
    estate = nights(2, {}, off, Switch(DUES[1] + HOUR, 3, True))
    assert causes(estate, 3) == [None, "idle"]
    assert estate.troubles == {"lost": [3]}


@pytest.mark.parametrize(("hours", "first", "repeated"), [(10, "skipped", False), (18, "expired", True)])
def test_a_rerun_loads_twice_only_after_the_flags_expire(hours, first, repeated):
    later, rows = nights(2, {1: Fault("fail", 3)}, expiry="16").rerun(1, DUES[1] + hours * HOUR)
    assert {id: row.did for id, row in rows.items()} == {1: "retried", 2: first, 3: "retried", 4: "ran"}
    assert later.cells[2][-1].repeated == repeated
    assert later.all_is_well


def test_summer_time():
    zone = Zone("Europe")
    assert zone.local(datetime(2026, 3, 29, 0, 59)) == datetime(2026, 3, 29, 1, 59)
    assert zone.local(datetime(2026, 3, 29, 1)) == datetime(2026, 3, 29, 3)
    assert zone.true(datetime(2026, 10, 25, 2, 30)) == datetime(2026, 10, 25, 0, 30)


def test_continuing_an_estate_keeps_its_past():
    estate = generate(3)
    later, _ = estate.rerun(1, estate.story.now + HOUR)
    past = [(row.package_id, row.start, row.did) for row in estate.rows]
    assert [(row.package_id, row.start, row.did) for row in later.rows[: len(past)]] == past


@pytest.mark.parametrize("module", ["story", "procedures", "play", "invent", "estate"])
def test_the_generator_imports_nothing_of_the_product(module):
    assert "catalog_admin" not in Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")


def test_the_sweep_holds_every_kind_of_event():
    estates = [generate(seed) for seed in range(150)]
    stories = [estate.story for estate in estates]
    batches = [batch for story in stories for batch in story.batches]
    rows = [row for estate in estates for row in estate.rows]
    cells = [cell for estate in estates for cells in estate.cells.values() for cell in cells]
    launches = [event for story in stories for event in story.events if isinstance(event, Launch)]
    jobs = [job for batch in batches for job in batch.job.family()[1:]]

    assert 60 <= sum(estate.all_is_well for estate in estates) <= 100
    assert sum(bool(estate.must_be_reported) for estate in estates) >= 30
    assert {kind for e in estates for kind in e.troubles} == {
        "lost",
        "failed",
        "stuck",
        "missed",
        "about to skip",
    }
    assert {batch.schedule for batch in batches} == set(DAYS_OF_HISTORY)
    assert {(b.is_adf, b.ignores_flags) for b in batches} == {(False, False), (True, False), (True, True)}
    assert min(batch.overhead for batch in batches) < 0.15 < 50 < max(batch.overhead for batch in batches)
    assert len({story.tables for story in stories}) == 2 ** len(TABLES)
    assert len({(story.zone, story.logs_utc) for story in stories}) == 6
    assert {
        estate.story.logs_utc
        for estate in estates
        for change in estate.story.zone.changes(2026)
        if estate.story.zone.rule and estate.rows[0].start < change < estate.story.now < change + DAY
    } == {False, True}
    assert any(job.lanes for job in jobs)
    assert any(len(job.weekdays) == 1 for job in jobs)
    assert any(job.seconds > 7200 for job in jobs)
    assert {row.did for row in rows} == {"ran", "retried", "expired", "skipped", "aborted", "disabled"}
    assert {row.fate for row in rows} == {"live", "finished", "failed", "killed", "refused"}
    assert {row.flag_from for row in rows} == {None, "S", "C", "A", "R"}
    assert any(row.by_limit for row in rows)
    assert any(row.closed_by_later_run for row in rows)
    assert any(row.rows_moved == 0 for row in rows)
    assert any(row.did == "aborted" and row.top.status == "S" for row in rows)
    assert any(row.loaded and row.top.status == "F" and row.end > row.top.end for row in rows)
    assert {cell.cause for cell in cells} >= {
        "skipped",
        "failed",
        "aborted",
        "idle",
        "not_reached",
        "not_started",
    }
    assert any(cell.repeated for cell in cells)
    assert {(launch.reason, launch.fault and launch.fault.kind) for launch in launches} >= {
        ("schedule", "crash"),
        ("rerun", None),
        ("rerun", "fail"),
        ("rerun", "kill"),
        ("manual", None),
    }
