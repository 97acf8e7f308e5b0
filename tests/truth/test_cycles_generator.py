"""The sweep of cycles itself: it can be passed, and not by saying nothing."""

from pathlib import Path

import pytest

from tests.truth.cycles.compose import PAIRS, compose
from tests.truth.cycles.facts import Facts
from tests.truth.cycles.marking import Expected, visits
from tests.truth.cycles.product import Alarm, Listed, Plan

SEEDS = range(0, len(PAIRS), 5)


class Silent:
    """A product that never sees anything wrong."""

    alarms = gaps = repeats = ()

    def __init__(self, facts):
        self.facts = facts

    def plan(self, batch_id):
        return Plan("leave", (), ())


class AllKnowing(Silent):
    """A product that is told the truth."""

    @property
    def gaps(self):
        facts, script = self.facts, self.facts.script
        return [
            Listed(script.job(cycle, name).id, facts.story.wall(script.dues[cycle]), why)
            for (name, cycle), why in Expected(facts).undelivered.items()
        ]

    @property
    def alarms(self):
        ids = frozenset(gap.package_id for gap in self.gaps)
        return [Alarm("lost", ids, True)] if Expected(self.facts).must_alarm else []

    def plan(self, batch_id):
        facts, batch = self.facts, self.facts.story.jobs[batch_id]
        rows = [row for job in batch.family() for row in facts.procedures.of_package[job.id]]
        assert not any(row.fate == "live" for row in rows), "The plan is asked during a run"
        if any(row.is_open for row in rows):
            return Plan("close_first", (), ())
        good = facts.good_loads(facts.cycle)
        owed = tuple(job.id for job in batch.leaves() if good.get(job.name) == [])
        latest = (facts.procedures.latest(job.id) for job in batch.family())
        flagged = tuple(row.package_id for row in latest if row and row.has_flag)
        return Plan("run_missing" if owed else "clear" if flagged else "leave", flagged, owed)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_product_that_knows_the_truth_passes(seed):
    assert [fault for visit in visits(compose(seed), AllKnowing) for fault in visit.faults] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_silent_product_fails_as_soon_as_there_is_harm(seed):
    script = compose(seed)
    script.looks = [look for look in script.looks if look.purpose == "harm"]
    said = {words.split(":")[0] for visit in visits(script, Silent) for _, words in visit.faults}
    assert said >= {"not reported", "not listed"} if script.harm else not said


@pytest.mark.parametrize("seed", SEEDS)
def test_harmless_events_leave_each_cycle_loaded_exactly_once(seed):
    script = compose(seed)
    facts = Facts(script, script.ends(script.onset - 1))
    excused = () if script.restarted is None else (script.restarted, script.restarted + 1)
    for cycle in set(range(script.onset)) - set(excused):
        assert {len(loads) for loads in facts.good_loads(cycle).values()} == {1}
        rows = (row for row in facts.procedures.rows if row.launch.cycle == cycle)
        assert max(row.end for row in rows) <= script.ends(cycle) < script.dues[cycle + 1]


def test_only_the_adapter_imports_the_product():
    modules = Path(__file__).with_name("cycles").glob("*.py")
    assert [path.stem for path in modules if "catalog_admin" in path.read_text(encoding="utf-8")] == [
        "product"
    ]
