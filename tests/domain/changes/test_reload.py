"""What the plan for a reload sets back, runs and refuses."""

from dataclasses import replace

import pytest

from catalog_admin.domain.changes.model import Table
from catalog_admin.domain.changes.reload import ValuesNeeded
from catalog_admin.domain.coverage.gaps import GapState
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.errors import AdminError
from tests.domain.changes.support import before_night, findings, new_values, states, thin_site
from tests.reloading import (
    INVOICES,
    NIGHTLY,
    OFFICE,
    ORDERS,
    PAYMENTS,
    STOCK,
    Site,
    day,
    trial,
    written,
)


@pytest.mark.parametrize("seed", [1, 2, 13, 14, 20, 34, 41, 57, 300, 303, 5009, 5026])
def test_following_the_plan_restores_every_row_and_repeats_none_that_is_unsafe(seed):
    assert trial(seed)[0] == []


def test_only_the_bad_loads_mark_goes_back_and_the_follower_runs_after_its_leader():
    plan = (site := thin_site()).plan(30)
    assert new_values(plan) == {ORDERS: before_night(site, ORDERS, 35)}
    assert [step.batch.name for step in plan.to_run] == ["Nightly", "Marts"]
    assert "A start now would load Stock twice" in plan.steps[0]
    assert [each.package.id for each in plan.by_hand] == [STOCK]


@pytest.mark.parametrize("is_unsafe", [False, True])
def test_a_light_night_that_a_full_one_may_have_caught_up_is_read_again_or_named(is_unsafe):
    site = Site(week=OFFICE).hold_back(ORDERS, 35).nights(0, 35).nights(36, 38).deliver()
    plan = site.unsafe(*[ORDERS] * is_unsafe).plan(35, ids=[ORDERS])
    assert states(site) == [GapState.LOADED_SINCE]
    assert "cannot tell whether" in " ".join(plan.steps if is_unsafe else plan.warnings)
    assert plan.change.edits == () if is_unsafe else site.follow(plan).lacking(ORDERS) == []


def test_the_plan_names_a_thin_load_just_before_it_and_the_proof_a_follower_that_has_yet_to_run():
    site = Site().hold_back(ORDERS, 35).hold_back(ORDERS, 36).nights(0, 38).deliver()
    assert "was thin too, and is not read again: Orders." in " ".join(site.plan(36).warnings)
    site.apply(site.plan(35).change).run_alone(ORDERS, day(37, 3))
    (found,) = (each for each in find_all(site.analysis()) if each.kind == Kind.RELOAD)
    assert ("Marts has yet to run" in found.summary, found.severity) == (True, "warning")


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
