"""A batch played with other lanes, against a scheduler that knows its dependencies."""

from random import Random

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.what_if import Widening, workload_of
from tests import engine
from tests.support import catalog_of
from tests.timelines import batch_run


def last_workload(analysis):
    return workload_of(analysis, analysis.catalog.runs_of(engine.BATCH)[-1])


def test_the_range_holds_the_truth_and_todays_lanes_give_todays_length():
    misses = []
    for seed in range(12):
        analysis, truths = engine.widened(seed, range(1, 11))
        widening = Widening(last_workload(analysis))
        assert widening.replayed_seconds == pytest.approx(truths[engine.design(seed).lanes], rel=0.05)
        for lanes, truth in truths.items():
            found = widening.at(lanes)
            misses.append(max(found.shortest_seconds / truth - 1, 1 - found.longest_seconds / truth))
    assert sum(miss <= 0.001 for miss in misses) >= 0.95 * len(misses)
    assert max(misses) < 0.06  # More lanes can make a real scheduler slower, which no order shows.


@pytest.mark.parametrize("seed", range(5))
def test_the_orders_that_always_held_are_those_that_brute_force_finds(seed):
    random, plan = Random(seed), engine.design(seed, 12)
    nights = [engine.schedule(plan, {id: random.uniform(9, 99) for id in plan.seconds}) for _ in range(6)]
    del nights[1][5]
    work = last_workload(Analysis(engine.nights(plan, nights)))
    for later, mask in zip(work.package_ids, work.held, strict=True):
        assert {id for at, id in enumerate(work.package_ids) if mask >> at & 1} == {
            id for id in plan.seconds if all(n[id][1] <= n[later][0] for n in nights if {id, later} <= set(n))
        }


def serial(*orders):
    packages = [Package(id, "DW", f"P{id}", declared_order=order) for id, order in enumerate(orders, 2)]
    return last_workload(
        Analysis(catalog_of(*batch_run(1, (2, 0, 600), (3, 600, 1800), (4, 1800, 2400)), packages=packages))
    )


@pytest.mark.parametrize(("orders", "shortest"), [((0, 0, 0), 1200), ((1, 1, 2), 1800), ((3, 2, 1), 1200)])
def test_the_short_end_keeps_the_declared_order_where_it_has_held(orders, shortest):
    found = Widening(serial(*orders)).at(3)
    assert (found.shortest_seconds, found.longest_seconds) == (shortest, 2400)


def test_it_names_where_lanes_stop_helping_and_why():
    assert words.limit_words(Widening(serial(0, 0, 0))) == (
        "If every order that has always held is needed, there is no gain beyond 1 at once, at 40 min, set by "
        "a chain of 3 packages, of which P3 is the longest. If only the declared order is, there is none "
        "beyond 2 at once, at 20 min, set by P3."
    )


def test_a_faster_package_saves_no_more_than_its_own_time():
    found = Widening(serial(0, 0, 0), {3: 0.5}).at(1)
    assert (found.shortest_seconds, found.longest_seconds) == (1800, 1800)


def test_a_failed_run_is_answered_from_the_last_full_one():
    rows = *batch_run(1, (2, 0, 600), (3, 600, 900)), *batch_run(9, (2, 0, 5, "F/R"), day=1, codes="F/R")
    assert last_workload(Analysis(catalog_of(*rows))).run.id == 1
    assert last_workload(Analysis(catalog_of(*rows[3:]))) is None
