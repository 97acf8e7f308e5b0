from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from catalog_admin.domain.catalog.volumes import ByObject
from catalog_admin.domain.changes.model import MARK_VALUE, Table
from catalog_admin.domain.changes.reload import ValuesNeeded
from catalog_admin.domain.coverage.gaps import GapState
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.findings.reloads import lost_days
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.domain.ledger.set_back import MadeReload, Rewind
from catalog_admin.domain.period.words import coverage_summary
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.errors import AdminError
from catalog_admin.service.coverage import ticking_off
from tests.reloading import (
    INVOICES,
    NIGHTLY,
    OFFICE,
    ORDERS,
    PAYMENTS,
    STOCK,
    Site,
    day,
    read,
    trial,
    written,
)

OF_VOLUMES = (Kind.LOW_VOLUME, Kind.HIGH_VOLUME, Kind.REPEATED_LOAD, Kind.RELOAD)


def thin_site(**options):
    """Orders was thin on night 35, and it is now the noon after night 37."""
    return Site(**options).hold_back(ORDERS, 35).nights(0, 38).at(day(37, 12))


def new_values(plan):
    return {edit.key: edit.new[MARK_VALUE] for edit in plan.change.of(Table.MARKS)}


def before_night(site, id, night):
    return written(id, max(site.sources[id].between(day(-9), day(night - 1, 1))))


def findings(site, kinds=OF_VOLUMES):
    return {(each.kind, each.severity) for each in find_all(site.analysis()) if each.kind in kinds}


def states(site, id=ORDERS):
    coverage = site.coverage(ids={id})
    return [gap.recovery for gap in (*coverage.missing, *(thin.gap for thin in coverage.thin))]


@pytest.mark.parametrize("seed", [1, 2, 13, 14, 20, 34, 41, 57, 300, 303, 5009, 5026])
def test_following_the_plan_restores_every_row_and_repeats_none_that_is_unsafe(seed):
    assert trial(seed)[0] == []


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


def test_only_the_bad_loads_mark_goes_back_and_the_follower_runs_after_its_leader():
    plan = (site := thin_site()).plan(30)
    assert new_values(plan) == {ORDERS: before_night(site, ORDERS, 35)}
    assert [step.batch.name for step in plan.to_run] == ["Nightly", "Marts"]
    assert "A start now would load Stock twice" in plan.steps[0]
    assert [each.package.id for each in plan.by_hand] == [STOCK]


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


@pytest.mark.parametrize("is_unsafe", [False, True])
def test_a_light_night_that_a_full_one_may_have_caught_up_is_read_again_or_named(is_unsafe):
    site = Site(week=OFFICE).hold_back(ORDERS, 35).nights(0, 35).nights(36, 38).deliver()
    plan = site.unsafe(*[ORDERS] * is_unsafe).plan(35, ids=[ORDERS])
    assert states(site) == [GapState.LOADED_SINCE]
    assert "cannot tell whether" in " ".join(plan.steps if is_unsafe else plan.warnings)
    assert plan.change.edits == () if is_unsafe else site.follow(plan).lacking(ORDERS) == []


def test_a_reload_that_fell_short_stays_a_warning():
    site = thin_site()
    assert (Kind.RELOAD, "warning") in findings(site.follow(site.plan(35)).nights(39, 50))


def test_the_plan_names_a_thin_load_just_before_it_and_the_proof_a_follower_that_has_yet_to_run():
    site = Site().hold_back(ORDERS, 35).hold_back(ORDERS, 36).nights(0, 38).deliver()
    assert "was thin too, and is not read again: Orders." in " ".join(site.plan(36).warnings)
    site.apply(site.plan(35).change).run_alone(ORDERS, day(37, 3))
    (found,) = (each for each in find_all(site.analysis()) if each.kind == Kind.RELOAD)
    assert ("Marts has yet to run" in found.summary, found.severity) == (True, "warning")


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


@pytest.mark.parametrize(("held_back", "thin_nights"), [(0, 1), (0.9, 2)])
def test_the_night_after_a_reload_by_day_has_fewer_rows_but_is_thin_only_if_it_lacks_some(
    held_back, thin_nights
):
    site = thin_site(noise=0.03).deliver().at(day(37, 11))
    site.apply(site.plan(35).change).run_alone(ORDERS, day(37, 11.1))
    assert len(site.hold_back(ORDERS, 38, held_back).nights(38, 40).coverage().thin) == thin_nights


@pytest.mark.parametrize(("id", "verdict"), [(ORDERS, Verdict.RECOVERED), (INVOICES, Verdict.CANNOT_TELL)])
def test_a_mark_that_jumped_ahead_goes_back_to_before_the_jump(id, verdict):
    site = Site().nights(0, 35)
    jumped = written(id, day(900))
    site.moves = [
        replace(m, value=jumped) if m.execution_id == site.marks[id].execution_id else m for m in site.moves
    ]
    site.set_mark(id, jumped)
    site.nights(35, 38)
    # Nothing shows that a number is too high, nor how far back the one that the user gives reaches.
    plan = site.plan(35, values={} if id == ORDERS else {id: before_night(site, id, 35)})
    site.follow(plan).nights(39, 41)
    assert (site.lacking(id), site.verdicts()) == ([], {id: verdict})


def failed_tonight():
    """Invoices was thin on night 35. On night 37 Stock failed, which left flags on the other three."""
    return Site().hold_back(INVOICES, 35).nights(0, 37).run(day(37, 1), fails=STOCK).deliver().at(day(37, 5))


def test_flags_are_cleared_from_the_reloaded_package_on_and_its_rerun_is_no_repeat():
    plan = (site := failed_tonight()).plan(35)
    assert [edit.package_id for edit in plan.change.of(Table.RUNS)] == [INVOICES, PAYMENTS]
    site.follow(plan)
    assert (site.lacking(INVOICES), findings(site)) == ([], {(Kind.RELOAD, "info")})
    site.run(day(37, 8))
    (repeated,) = (each for each in find_all(site.analysis()) if each.kind == Kind.REPEATED_LOAD)
    assert f"FlexRowAuditId {site.catalog.latest(STOCK).id}." in " ".join(e.text for e in repeated.evidence)


def test_an_unsafe_package_keeps_its_flag_and_alarms_if_it_loads_with_the_reload():
    plan = (site := failed_tonight().unsafe(PAYMENTS)).plan(35)
    assert [edit.package_id for edit in plan.change.of(Table.RUNS)] == [INVOICES]
    assert "Unsafe to repeat, and so left as they are: Payments." in plan.warnings
    site.apply(site.plan(35, repeat_unsafe=True).change).run(day(37, 6))
    assert (Kind.REPEATED_LOAD, "critical") in findings(site)


def test_an_unsafe_package_is_named_with_the_runs_to_delete_until_it_is_asked_for():
    plan = (site := thin_site().unsafe(ORDERS)).plan(35)
    first, second, third = (run.id for run in site.catalog.runs_of(ORDERS)[-3:])
    assert plan.change.edits == ()
    assert f"FlexRowAuditId {first}, {second} and {third}." in plan.by_hand[0].reason
    assert "reloaded as you asked: Orders." in " ".join(site.plan(35, repeat_unsafe=True).warnings)


def test_a_night_that_was_caught_up_is_not_loaded_twice():
    site = Site().nights(0, 35).nights(36, 38)
    plan = site.plan(35)
    assert (states(site), plan.change.edits) == ([GapState.CAUGHT_UP], ())
    assert [(each.package.id, str(day(35).date()) in each.reason) for each in plan.by_hand] == [(STOCK, True)]


@pytest.mark.parametrize("how", ["its next load was thin", "it failed after moving its mark"])
def test_a_night_that_only_seems_caught_up(how):
    site = Site().nights(0, 35)
    if "thin" in how:
        site.hold_back(ORDERS, 36)
    else:
        site.run(day(35, 1), fails=ORDERS, after_moving=True)
    site.nights(36, 38).deliver()
    assert states(site) == [GapState.TO_RELOAD]
    site.follow(site.plan(35, 35))
    assert (site.lacking(ORDERS), states(site)) == ([], [GapState.RELOADED])


def test_the_rows_of_a_missed_night_do_not_make_up_for_an_earlier_thin_one():
    site = Site().hold_back(ORDERS, 35).nights(0, 36).nights(37, 38)
    assert states(site) == [GapState.CAUGHT_UP, GapState.TO_RELOAD]
    assert findings(site) == {(Kind.LOW_VOLUME, "warning")}


def test_days_that_look_whole_are_reloaded_on_the_users_word():
    plan = (site := Site().nights(0, 38)).plan(36)
    assert new_values(plan) == {id: before_night(site, id, 36) for id in (ORDERS, INVOICES, PAYMENTS)}
    assert "all of them are taken as bad" in plan.warnings[0]
    assert len(new_values(thin_site().plan(30, every_load=True))) == 3


def test_with_no_history_it_asks_unless_the_bad_load_was_the_last():
    site = thin_site(logs_moves=False).deliver()
    with pytest.raises(ValuesNeeded) as caught:
        site.plan(35)
    assert [mark.id for mark in caught.value.marks] == [ORDERS]
    assert site.marks[ORDERS].value not in f"{caught.value} {caught.value.details}"
    assert site.plan(35, other_value="").change.edits == ()
    for value, problem in (("soon", "holds a date"), (str(day(37, 2)), "forward")):
        with pytest.raises(AdminError, match=problem):
            site.plan(35, values={ORDERS: value})
    site.follow(site.plan(35, values={ORDERS: str(day(34))})).nights(39, 41)
    assert (site.lacking(ORDERS), site.verdicts()) == ([], {ORDERS: Verdict.RECOVERED})
    last = Site(logs_moves=False).hold_back(ORDERS, 35).nights(0, 36)
    assert new_values(last.plan(35)) == {ORDERS: before_night(last, ORDERS, 35)}


def test_a_hole_in_the_history_is_not_bridged():
    site = thin_site()
    site.moves = [move for move in site.moves if not day(35) < move.time < day(36)]
    with pytest.raises(ValuesNeeded):
        site.plan(35)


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


@pytest.mark.parametrize("running", [ORDERS, NIGHTLY])
def test_it_is_refused_while_the_package_or_its_batch_is_running(running):
    site = thin_site()
    site.simulation.start(running, site.now)
    with pytest.raises(AdminError, match="is still open"):
        site.plan(35)


def test_a_file_with_stand_ins_gives_no_plan():
    site = thin_site()
    site.moves = [replace(move, previous_value="(hidden 1)") for move in site.moves]
    with pytest.raises(AdminError, match="stand-ins"):
        site.plan(35)


@pytest.mark.parametrize(("extra", "recovery"), [(0, GapState.TO_RELOAD), (0.9, GapState.CAUGHT_UP)])
def test_a_feed_that_has_grown_makes_up_for_a_thin_load_only_with_rows_beyond_its_new_level(extra, recovery):
    site = Site().hold_back(ORDERS, 45).nights(0, 48)
    for night, run in list(enumerate(site.catalog.runs_of(ORDERS)))[33:]:
        site.rows[run.id] = round(site.rows[run.id] * 1.8 * (1 + extra * (night == 46)))
    assert states(site) == [recovery]


@pytest.mark.parametrize("counts_rows", [True, False])
@pytest.mark.parametrize("hour", [3, 16])
def test_a_retry_does_not_hide_that_a_failed_run_took_the_mark_past_its_rows(counts_rows, hour):
    site = Site(counts_rows=counts_rows).nights(0, 35)
    site.run(day(35, 1), fails=ORDERS, after_moving=True).run(day(35, hour)).nights(36, 38)
    assert site.lacking(ORDERS)
    assert (Kind.LOW_VOLUME, "warning") in findings(site)
    assert states(site) == [GapState.TO_RELOAD]
    assert [str(line.outcome) for line in site.coverage(35, 35, {ORDERS}).cycles] == ["incomplete"]
    assert site.follow(site.plan(35, 35, ids={ORDERS})).lacking(ORDERS) == []
    assert states(site) == [GapState.RELOADED]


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


def test_the_night_after_a_late_retry_is_not_thin():
    assert trial(57, week=OFFICE)[0] == []


@pytest.mark.parametrize(
    ("how", "severity"), [("caught up", None), ("no mark", "info"), ("fell short", "warning")]
)
def test_a_loss_of_over_a_week_ago_is_reported_until_its_rows_are_back(how, severity):
    site, id = Site().nights(0, 35), STOCK if how == "no mark" else ORDERS
    site.preferences = Preferences()
    (site.hold_back(ORDERS, 35, 1) if how == "fell short" else site).nights(36, 46).deliver()
    analysis = site.analysis()
    found = [each for each in find_all(analysis) if each.kind == Kind.OLD_GAP and id in each.package_ids]
    assert [each.severity for each in found] == [severity] * bool(severity)
    assert all(lost_days(analysis, each) == {day(35).date()} for each in found)
    if how == "fell short":
        site.follow(site.plan(35, 35, ids={ORDERS})).nights(46, 47)
        assert (site.lacking(ORDERS), findings(site, [Kind.OLD_GAP])) == ([], {(Kind.OLD_GAP, "info")})


@pytest.mark.parametrize("counts_rows", [True, False])
def test_rows_that_were_passed_over_still_warn_after_a_week(counts_rows):
    site = Site(counts_rows=counts_rows).nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True)
    site.run(day(35, 3)).nights(36, 46)
    kind = Kind.OLD_GAP if counts_rows else Kind.LOW_VOLUME  # Without counts, no load is known to be sound.
    assert findings(site, [*OF_VOLUMES, Kind.OLD_GAP]) == {(kind, "warning")}


def test_an_old_thin_load_warns_until_it_is_reloaded():
    site = Site(days=70).hold_back(ORDERS, 35).nights(0, 56).deliver()
    assert findings(site, [*OF_VOLUMES, Kind.OLD_GAP]) == {(Kind.OLD_GAP, "warning")}
    site.follow(site.plan(35, 35, ids={ORDERS})).nights(56, 66)
    assert (site.lacking(ORDERS), findings(site, [*OF_VOLUMES, Kind.OLD_GAP])) == ([], set())


def test_a_failed_reload_is_not_hidden_by_a_later_one_of_other_days():
    site = Site().hold_back(ORDERS, 35).nights(0, 37)
    site.follow(site.plan(35, 35, ids={ORDERS})).hold_back(ORDERS, 45).nights(37, 47).deliver()
    site.follow(site.plan(45, 45, ids={ORDERS})).nights(47, 48)
    assert site.lacking(ORDERS)
    assert findings(site, [Kind.OLD_GAP]) == {(Kind.OLD_GAP, "warning")}


def test_a_light_day_that_a_failed_run_had_counted_whole_is_not_thin():
    site = Site(week=OFFICE).nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True)
    site.rows[site.marks[ORDERS].execution_id] = 1000
    site.run(day(35, 3)).nights(36, 38)
    assert (findings(site, [Kind.LOW_VOLUME]), states(site)) == (set(), [])


def test_a_run_that_failed_after_it_had_counted_all_its_rows_loses_none():
    site = Site().nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True)
    site.rows[site.marks[ORDERS].execution_id] = 4800
    site.run(day(35, 3)).nights(36, 38)
    assert (findings(site), states(site)) == (set(), [])


def test_the_rows_to_delete_include_those_of_a_run_that_failed_without_counting():
    site = Site().unsafe(ORDERS).nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True)
    failed = site.marks[ORDERS].execution_id
    assert f"FlexRowAuditId {failed}, " in site.nights(36, 38).plan(35, ids={ORDERS}).by_hand[0].reason


def test_the_plan_reaches_back_over_a_light_load_and_says_where_it_stops():
    site = Site(noise=0.05).hold_back(ORDERS, 34, 0.28).hold_back(ORDERS, 35).nights(0, 38).deliver()
    assert len(states(site)) == 1
    assert "look whole" not in " ".join(site.plan(34, ids={ORDERS}).warnings)
    plan = site.plan(30, ids={ORDERS})
    assert "look whole, and are not read again: Orders." in " ".join(plan.warnings)
    assert site.follow(plan).lacking(ORDERS) == []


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


def test_a_thin_load_after_midnight_is_named_by_the_day_of_its_cycle():
    site = Site()
    for night in range(38):
        if night == 36:
            site.hold_back(INVOICES, 36, 1).hold_back(INVOICES, 37, 1)
        site.run(day(night, 23.98))
    thin = next(each for each in find_all(site.analysis()) if each.kind == Kind.LOW_VOLUME)
    first = site.coverage(ids={INVOICES}).thin[0]
    assert first.volume.start.date() > first.cell.cycle.start.date()
    assert str(first.cell.cycle.start.date()) in thin.summary
