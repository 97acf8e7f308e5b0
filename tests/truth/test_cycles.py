"""What each cycle owed and delivered, for every way of scheduling and every harm.

To see why a seed fails, run `python -m tests.truth.cycles_report SEED`.
"""

import pytest

from tests.truth.cycles.compose import FIRST_SPECIAL, PAIRS, SPECIAL_PAIRS, compose
from tests.truth.cycles.harmless import HARMLESS
from tests.truth.cycles.harms import HARMS, UNSEEN
from tests.truth.cycles.marking import mark
from tests.truth.cycles.product import ProductWithAgent
from tests.truth.cycles.ways import WAYS

SEEDS = range(len(PAIRS))
SPECIAL = range(FIRST_SPECIAL, FIRST_SPECIAL + 2 * len(SPECIAL_PAIRS))
RARE = {
    3128: "a young chain that stopped, rerun well before its guessed time",
    3289: "a day of the week given up after two, with the time moved between them",
    3301: "a follower rerun after an early event",
    3759: "a package dropped at an early event",
    3760: "a young chain's first batch run by hand",
    3886: "a chain that runs while the clock goes back",
    5104: "a young daily batch, just moved, that misses four days around its second weekend",
    6132: "a start moved back across midnight, on a Thursday",
    7061: "a working day of the month, which UTC shows on the day after",
    7157: "a working day of the month, moved across midnight",
    7314: "a start missed in an hour that summer time skips",
    7318: "a young daily batch that misses its second weekend",
    10056: "a weekly start moved by a day, weeks before every second one is lost",
    20264: "two starts a day, moved a few days before one of them is lost",
    30073: "a young daily batch, moved on its first weekend, that misses its second",
    40116: "a late rerun, nearer to the old time than the start that was just moved",
    41107: "events that keep failing, and so seem to keep a daily time",
    42034: "a daily start, moved five days before every second one is lost",
}


@pytest.fixture(scope="module")
def markings():
    return [mark(seed) for seed in (*SEEDS, *SPECIAL, *RARE)]


def failing(markings, assertion):
    return {m.seed: words for m in markings for name, words in reversed(m.faults) if name == assertion}


def test_any_harm_is_reported_and_listed(markings):
    assert failing(markings, "reported") == {}


def test_harmless_events_change_no_answer(markings):
    assert failing(markings, "harmless") == {}


def test_following_the_plan_loads_everything_exactly_once(markings):
    assert failing(markings, "plan") == {}


def test_a_harm_is_still_reported_however_long_it_lasts(markings):
    assert failing(markings, "lasting") == {}


def test_all_of_that_holds_with_agent():
    faults = {
        seed: mark(seed, ProductWithAgent).faults for seed in (*SEEDS[::4], 2010, 2097, 2136, 5104, 42026)
    }
    assert {seed: found[0] for seed, found in faults.items() if found} == {}


def test_the_sample_holds_every_way_with_every_harm_and_every_harmless_event():
    scripts = [compose(seed) for seed in SEEDS]
    every_pair = {(way, harm) for way in WAYS for harm in (None, *HARMS)}
    assert {(script.way, script.harm) for script in scripts} == every_pair - UNSEEN
    assert {event for script in scripts for event in script.harmless} == set(HARMLESS)
    assert {script.halts for script in scripts if script.way == "chain"} == {False, True}
