"""Whether a reload brought its rows."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from catalog_admin.domain.catalog.volumes import ByObject
from catalog_admin.domain.coverage.gaps import GapState
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.findings.reloads import lost_days
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.domain.ledger.set_back import MadeReload, Rewind
from catalog_admin.domain.period.words import coverage_summary
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.service.coverage import ticking_off
from tests.domain.changes.support import before_night, findings, new_values, states, thin_site
from tests.reloading import (
    OFFICE,
    ORDERS,
    Site,
    day,
    read,
    trial,
    written,
)


@pytest.mark.parametrize("seed", [1, 2, 34, 300, 5016])
def test_nothing_is_called_recovered_while_the_source_lacks_it(seed):
    wrong, reloads = trial(seed, is_delivered=False)
    assert (wrong, reloads.total() > 0) == ([], True)


@pytest.mark.parametrize("seed", [2002, 2008, 2009, 2014, 2021, 2023, 2056])
def test_the_same_for_sources_with_light_weekends(seed):
    assert trial(seed, week=OFFICE)[0] == []


def test_a_source_that_fills_once_a_night_is_proved_by_the_next_load():
    site = thin_site().deliver().at(day(37, 22))
    site.sources[ORDERS].held_back = set(site.sources[ORDERS].between(day(37, 1), day(38, 1))[1:])
    site.apply(site.plan(35).change).run_alone(ORDERS, day(37, 22.1))
    assert site.verdicts() == {ORDERS: Verdict.WAITING}
    assert site.deliver().nights(38, 39).verdicts() == {ORDERS: Verdict.RECOVERED}


def test_a_light_night_is_neither_made_up_for_by_a_full_one_nor_proved_among_its_rows():
    site = Site(week=OFFICE).hold_back(ORDERS, 35).nights(0, 38).deliver()
    assert states(site) == [GapState.TO_RELOAD]
    assert site.follow(site.plan(35)).verdicts() == {ORDERS: Verdict.CANNOT_TELL}


def test_a_reload_waits_and_is_then_proved_without_an_alarm():
    site = thin_site().deliver()
    assert (states(site), findings(site)) == ([GapState.TO_RELOAD], {(Kind.LOW_VOLUME, "warning")})
    site.apply(site.plan(35).change)
    assert states(site) == [GapState.AWAITS_RELOAD]
    assert findings(site) == {(Kind.LOW_VOLUME, "warning"), (Kind.RELOAD, "info")}
    assert (site.plan(35).change.edits, len(site.plan(35).to_run)) == ((), 2)
    site.nights(38, 40)
    assert (states(site), findings(site)) == ([GapState.RELOADED], {(Kind.RELOAD, "info")})
    assert site.coverage().thin[0].gap.recovered_at.date() == day(38).date()
    assert coverage_summary(site.coverage()) == "No load lost, 1 with too few rows. Recovered: 1."
    assert (site.plan(35).change.edits, site.plan(35).to_run) == ((), [])


def test_rows_that_are_only_read_again_recover_nothing_and_a_second_reload_can():
    site = thin_site()
    site.follow(site.plan(35))
    assert (site.verdicts(), states(site)) == ({ORDERS: Verdict.MOVED_TOO_LITTLE}, [GapState.NOT_RECOVERED])
    assert findings(site) == {(Kind.LOW_VOLUME, "warning"), (Kind.RELOAD, "warning")}
    failed = next(each for each in find_all(site.analysis()) if each.kind == Kind.RELOAD)
    assert min(lost_days(site.analysis(), failed)) == day(35).date()
    site.deliver().follow(site.plan(35))
    assert (site.lacking(ORDERS), states(site)) == ([], [GapState.RELOADED])


def test_a_reload_in_the_thin_cycle_itself_cannot_hide_that_the_rows_are_still_missing():
    site = Site(noise=0.02).hold_back(ORDERS, 35, 0.67).nights(0, 36).at(day(35, 2.5))
    site.apply(site.plan(35).change).run_alone(ORDERS, day(35, 3))
    assert (Kind.RELOAD, "warning") in findings(site)
    assert list(new_values(site.plan(35))) == [ORDERS]


@pytest.mark.parametrize("hours_further", [0, 1, 20])
@pytest.mark.parametrize("was_there", [True, False])
def test_a_mark_that_was_set_back_by_hand_is_proved_from_its_history(was_there, hours_further):
    site = thin_site().deliver() if was_there else thin_site()
    site.set_mark(ORDERS, str(read(ORDERS, before_night(site, ORDERS, 35)) - timedelta(hours=hours_further)))
    plan = site.nights(38, 42).deliver().plan(35)
    if was_there:
        assert (plan.change.edits, plan.by_hand, states(site)) == ((), [], [GapState.RELOADED])
        assert findings(site) == {(Kind.RELOAD, "info"), (Kind.HIGH_VOLUME, "info")}  # Rows came twice.
        site.hold_back(ORDERS, 42).nights(42, 43)
        assert new_values(site.plan(35)) == {ORDERS: before_night(site, ORDERS, 42)}
    else:
        assert states(site) == [GapState.NOT_RECOVERED]
        assert site.follow(plan).verdicts() == {ORDERS: Verdict.RECOVERED}


@pytest.mark.parametrize(("value", "expected"), [(day(35, 1), {}), (day(-5), {ORDERS: Verdict.CANNOT_TELL})])
def test_a_mark_set_by_hand_proves_nothing_short_of_the_thin_night_or_beyond_its_history(value, expected):
    site = thin_site()
    site.set_mark(ORDERS, str(value))
    assert site.nights(38, 40).verdicts() == expected


@pytest.mark.parametrize("days_further", [0.9, 1.5])
def test_rows_from_before_the_bad_days_do_not_stand_in_for_the_missing_ones(days_further):
    site = thin_site(logs_moves=False)
    site.follow(site.plan(35, values={ORDERS: str(day(34 - days_further, 1))}))
    assert site.verdicts()[ORDERS] in (Verdict.MOVED_TOO_LITTLE, Verdict.CANNOT_TELL)


def test_a_reload_that_fell_short_stays_a_warning():
    site = thin_site()
    assert (Kind.RELOAD, "warning") in findings(site.follow(site.plan(35)).nights(39, 50))


def test_a_tick_ends_the_finding_of_a_reload_that_failed():
    site = thin_site()
    site.follow(site.plan(35))
    site.preferences = ticking_off([site.coverage().thin[0].gap], "By hand")(site.preferences)
    assert (states(site), findings(site), site.plan(35).change.edits) == ([GapState.BACKFILLED], set(), ())


@pytest.mark.parametrize("how", ["put forward by hand", "moved by a failed run", "not read"])
def test_a_load_that_did_not_reach_back(how):
    site = thin_site().deliver()
    old = site.marks[ORDERS]
    site.apply(site.plan(35).change)
    rewound = site.marks[ORDERS]
    if how == "moved by a failed run":
        site.run(day(38, 1), fails=ORDERS, after_moving=True).nights(39, 40)
    else:
        site.set_mark(ORDERS, old.value)
        site.nights(38, 39)
    if how == "not read":
        site.marks[ORDERS] = rewound
        site.moves = [move for move in site.moves if move.time < day(38)]
    assert site.verdicts() == {ORDERS: Verdict.DID_NOT_REACH_BACK}
    assert (Kind.RELOAD, "warning") in findings(site)


@pytest.mark.parametrize("fault", ["a join that duplicates", "a mark set to the start", "the next night"])
def test_too_many_rows_are_still_reported_around_a_reload(fault):
    site = thin_site().deliver()
    site.apply(site.plan(35).change)
    if fault == "a mark set to the start":
        site.set_mark(ORDERS, written(ORDERS, day(-5)))
    site.nights(38, 40 if fault == "the next night" else 39)
    if fault != "a mark set to the start":
        site.rows[site.catalog.latest(ORDERS).id] *= 2
    assert (Kind.HIGH_VOLUME, "info") in findings(site)


@pytest.mark.parametrize(
    ("value", "is_sure"),
    [("2026-04-15 00:45:00", True), ("48000", True), ("2026-04-15", False), ("20260415", False)],
)
def test_a_mark_that_names_only_a_day_does_not_show_that_no_new_row_came(value, is_sure):
    site = Site().nights(0, 2)
    load = site.catalog.latest(ORDERS)
    rewind = Rewind(replace(site.marks[ORDERS], value=value), value, "0")
    assert MadeReload(None, 1, site.now, load.id - 1, [rewind]).found_nothing_new(load) == is_sure


@pytest.mark.parametrize(("logs_moves", "verdict"), [(True, Verdict.RECOVERED), (False, Verdict.CANNOT_TELL)])
def test_without_row_counts_only_the_moves_can_tell(logs_moves, verdict):
    site = Site(counts_rows=False, logs_moves=logs_moves).nights(0, 20)
    site.follow(site.plan(19, ids=[ORDERS])).nights(21, 23)
    assert site.verdicts() == {ORDERS: verdict}


def test_a_load_that_takes_a_part_at_a_time_is_waited_for():
    site = thin_site().deliver()
    site.apply(site.plan(35).change)
    site.sources[ORDERS].held_back = set(site.sources[ORDERS].between(day(36), day(60)))
    assert site.nights(38, 39).verdicts() == {ORDERS: Verdict.WAITING}
    assert site.deliver().nights(39, 40).verdicts() == {ORDERS: Verdict.RECOVERED}


@pytest.mark.parametrize("hour", [3, 16])
def test_rows_that_a_failed_run_passed_over_are_not_recovered_while_the_source_lacks_them(hour):
    site = Site().nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True).run(day(35, hour))
    site.nights(36, 38).hold_back(ORDERS, 35, 0.85)
    assert states(site.follow(site.plan(35, 35, ids={ORDERS})).nights(38, 40)) == [GapState.NOT_RECOVERED]


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_light_night_is_proved_by_a_reload_that_read_no_new_row(is_whole):
    site = Site(week=OFFICE, fills_once=True).hold_back(ORDERS, 41).nights(0, 45).at(day(44, 15))
    (site.deliver() if is_whole else site).run_each_alone(site.plan(41, 41, ids={ORDERS}))
    assert states(site) == [GapState.RELOADED if is_whole else GapState.NOT_RECOVERED]


@pytest.mark.parametrize("seed", [7032, 7090])
def test_reading_the_same_rows_again_proves_nothing_about_a_loss_of_unknown_size(seed):
    assert trial(seed, False, OFFICE, fills_once=True)[0] == []


def test_a_failed_reload_is_not_hidden_by_a_later_one_of_other_days():
    site = Site().hold_back(ORDERS, 35).nights(0, 37)
    site.follow(site.plan(35, 35, ids={ORDERS})).hold_back(ORDERS, 45).nights(37, 47).deliver()
    site.follow(site.plan(45, 45, ids={ORDERS})).nights(47, 48)
    assert site.lacking(ORDERS)
    assert findings(site, [Kind.OLD_GAP]) == {(Kind.OLD_GAP, "warning")}


@pytest.mark.parametrize(("is_back", "verdict"), [(True, "recovered"), (False, "moved_too_little")])
def test_a_small_object_that_is_still_missing_disproves_a_reload(is_back, verdict):
    site = Site(noise=0.02).hold_back(ORDERS, 35, 1).nights(0, 38).deliver()
    analysis = site.follow(site.plan(35, ids={ORDERS})).nights(38, 39).analysis()
    loads = [run.id for run in analysis.history.real_loads(ORDERS)]
    notes = {id: site.rows[id] // 20 for id in loads}
    notes[max(loads, key=site.rows.get)] -= 0 if is_back else 4800 // 20
    counts = [(id, "Order", site.rows[id] - notes[id]) for id in loads] + [
        (id, "Note", notes[id]) for id in loads
    ]
    objects = ByObject(*map(np.array, zip(*sorted(counts), strict=True)))
    proofs = replace(analysis, readings=Readings(site.rows, objects=objects)).proofs
    assert proofs.by_package[ORDERS][-1].verdict == verdict
