"""The rule itself, against a slow and literal reading of it."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.precedence.layout import pack
from catalog_admin.domain.precedence.links import active_set, derive, package_links, spine
from tests.support import at, catalog_of, row
from tests.timelines import BATCH, article_catalog, batch_run, timeline_of

# So few values that ties, repeats, and zero and negative durations are the norm.
times = st.one_of(st.integers(0, 7), st.integers(0, 7), st.integers(0, 7), st.none())
runs = st.lists(st.tuples(st.integers(2, 5), times, times), max_size=14)


def brute_force(siblings):
    ordered = sorted((run for run in siblings if run.start), key=lambda run: (run.start, run.id))
    links = {}
    for position, run in enumerate(ordered):
        ended = [o for o in ordered[:position] if o.end and o.end <= run.start]
        others = [o for o in ended if o.package_id != run.package_id]
        links[run.id] = max(others, key=lambda o: (o.end, o.id), default=None)
    steps = [max((run for run in ordered if run.end), key=lambda run: (run.end, run.id), default=None)]
    while steps[0]:
        steps.insert(0, links[steps[0].id])
    return links, steps[1:]


def assert_agrees(siblings):
    links, steps = brute_force(siblings)
    assert list(derive(siblings).items()) == list(links.items())
    assert spine(siblings, links) == steps


@settings(max_examples=500)
@given(runs)
def test_the_rule_agrees_with_brute_force(described):
    assert_agrees(batch_run(1, *described)[1:])


def test_the_rule_agrees_with_brute_force_on_every_real_batch_run(vendor):
    groups = [found for run in vendor.catalog.executions if (found := vendor.catalog.children(run))]
    assert len(groups) > 150
    for siblings in groups:
        assert_agrees(siblings)


def test_the_articles_four_packages():
    catalog = article_catalog()
    siblings = catalog.children(catalog.by_id[10])
    name = {id: package.name for id, package in catalog.packages.items()}
    links = package_links(catalog, derive(siblings))
    assert {name[id]: name.get(before) for id, before in links.items()} == {
        "STG_Customer": None,
        "STG_Order": None,
        "HUB_Customer": "STG_Customer",
        "SAT_Customer": "HUB_Customer",
    }
    assert [name[run.package_id] for run in spine(siblings, derive(siblings))] == ["STG_Order"]


def test_a_package_that_runs_twice_does_not_precede_itself():
    _, first, _, again = rows = batch_run(1, (2, 0, 10), (3, 10, 20), (3, 21, 30))
    assert derive(rows[1:])[again.id] == first


def test_the_work_grows_as_n_log_n():
    class Counted(type(at())):
        comparisons = 0

        def __eq__(self, other):  # Ordering a tuple asks this first.
            Counted.comparisons += 1
            return super().__eq__(other)

        __hash__ = None

    def comparisons(size):
        def time(seconds):
            return Counted.fromisoformat(at(seconds=seconds).isoformat())

        Counted.comparisons = 0
        starts = [n * 7919 % size for n in range(size)]
        derive(Execution(n, 0, n % 2, "S", "P", time(s), time(2 * s)) for n, s in enumerate(starts, 1))
        return Counted.comparisons

    assert 8 < comparisons(4000) / comparisons(500) < 14


def test_the_active_set_comes_from_the_last_two_successful_top_level_runs():
    catalog = catalog_of(
        *batch_run(10, (2, 0, 9)),
        *batch_run(20, (3, 0, 9), day=1),
        *batch_run(30, (4, 0, 9), day=2, codes="F/R"),
        *batch_run(40, (5, 0, 9), day=3),
        row(50, BATCH, seconds=None),
        row(51, 6, parent=50),
        row(60, 9),
        row(61, BATCH, parent=60),
        row(62, 7, parent=61),
    )
    assert active_set(catalog, BATCH) == {3, 5}


def test_parents_that_loop_do_not_hang():
    catalog = catalog_of(row(1, 1, parent=2), row(2, 2, parent=1), row(3, 3, parent=3))
    assert [[found.id for found in catalog.descendants(run)] for run in catalog.executions] == [[2], [], []]


@given(runs)
def test_lanes_hold_every_bar_once_without_overlap_and_no_spare_lane(described):
    timeline = timeline_of(catalog_of(*batch_run(1, *described)))
    bars = timeline.top_bars
    lanes = pack(bars)
    assert sorted(bar.id for lane in lanes for bar in lane) == sorted(timeline.bars)
    assert all(a.end <= b.start for lane in lanes for a, b in pairwise(lane))
    busy = [1 + sum(other.end > bar.start for other in bars[:n]) for n, bar in enumerate(bars)]
    assert len(lanes) == max(busy, default=0)
    assert all(0 <= bar.start <= bar.end <= timeline.seconds for bar in bars)


@given(runs)
def test_the_number_running_matches_a_count_at_each_moment(described):
    timeline = timeline_of(catalog_of(*batch_run(1, *described)))
    for time, number in timeline.concurrency.steps:
        assert number == sum(bar.start <= time < bar.end for bar in timeline.leaves)
