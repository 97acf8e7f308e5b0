"""Holds what the product says at each look against what had truly happened."""

from bisect import bisect_left
from dataclasses import dataclass, field

from tests.truth.cycles.compose import compose
from tests.truth.cycles.facts import Facts
from tests.truth.cycles.following import Operator
from tests.truth.cycles.harms import ABSENCES
from tests.truth.cycles.product import Product
from tests.truth.cycles.script import Look, Script
from tests.truth.story import DAY

ASSERTIONS = {
    "reported": "any harm is reported and listed",
    "harmless": "harmless events change no answer",
    "plan": "following the plan loads everything exactly once",
    "lasting": "a harm is still reported and listed, however long it lasts",
}
SURELY_NEWS = 5 * DAY  # since a lost cycle was due
SURELY_OLD = 14 * DAY  # since later loads followed it
REGULAR_LOADS = 6  # after which a new package is surely owed


@dataclass
class Visit:
    """One look, and what was wrong with the answers, as pairs of an assertion and words."""

    look: Look
    facts: Facts
    product: Product
    faults: list = field(default_factory=list)
    diary: list = field(default_factory=list)  # of following the plan


@dataclass(frozen=True)
class Marking:
    seed: int
    script: Script
    faults: list  # of all its visits


def mark(seed, ask=Product):
    script = compose(seed)
    return Marking(seed, script, [fault for visit in visits(script, ask) for fault in visit.faults])


def visits(script, ask=Product):
    for look in script.looks:
        facts = Facts(script, look.at)
        visit = Visit(look, facts, ask(facts))
        if look.purpose != "doubt":
            expected = Expected(facts)
            assertion = "reported" if look.purpose == "harm" else "lasting"
            visit.faults += [(assertion, words) for words in _overlooked(expected, visit.product)]
            visit.faults += [("harmless", words) for words in _invented(expected, visit.product)]
        if look.follows_plan and not facts.is_close_call:
            operator = Operator(facts, look, ask, visit.product)
            visit.faults += [("plan", words) for words in operator.faults()]
            visit.diary = operator.diary
        yield visit


class Expected:
    """What the product must say of some facts, and what it may."""

    def __init__(self, facts):
        self.facts, self.script = facts, facts.script
        script = facts.script
        self.undelivered = facts.undelivered if facts.cycle >= script.onset else {}
        self.must_list = [
            cell
            for cell, why in self.undelivered.items()
            if why != "starved" and self._is_plainly_owed(*cell)
        ]
        # Where a start may be a rerun or a new cycle, the log shows the loss but not how many cycles it took.
        breaks_off = script.harm in ("failure", "keeps_failing", "fails_all_day", "kill", "hang")
        self.counts_cycles = script.way != "on_events" and not (script.restarts_itself and breaks_off)

    def _is_plainly_owed(self, name, cycle):
        script = self.script
        if name == script.newcomer and script.onset - script.newcomer_from < REGULAR_LOADS:
            return False
        if script.way == "young" and script.harm in ABSENCES:  # Its weekday may never have been seen.
            return cycle % 7 < script.onset or (script.harm, cycle) == ("hang", script.onset)
        return True

    @property
    def must_alarm(self):
        facts = self.facts
        return any(
            facts.now - self.script.dues[cycle] < SURELY_NEWS or facts.made_good_at(name, cycle) is None
            for name, cycle in reversed(self.must_list)
        )

    @property
    def may_alarm(self):
        times = (self.facts.made_good_at(*cell) for cell in reversed(self.undelivered))
        return any(time is None or self.facts.now - time < SURELY_OLD for time in times)

    def cell_of(self, listed):
        """Return the true cell for one that the product lists, by the nearest due time."""
        dues, wall = self.script.dues, self.facts.story.wall
        after = bisect_left(dues, listed.cycle_start, key=wall)
        near = (cycle for cycle in (after - 1, after) if 0 <= cycle < len(dues))
        cycle = min(near, key=lambda cycle: abs(wall(dues[cycle]) - listed.cycle_start))
        return self.facts.names[listed.package_id], cycle

    def is_blurred(self, name, cycle):
        """Whether the harm leaves it open which cycle this is."""
        script = self.script
        first = script.onset - (script.harm == "stopped_job")  # Only a guess says when an event was due.
        is_harmed = bool(self.undelivered) and cycle >= first and not name.startswith("Other")
        return is_harmed and not self.counts_cycles


def _overlooked(expected, product):
    script, names = expected.script, expected.facts.names
    if expected.must_alarm:
        steps = {script.step_of(name) for name in {name for name, _ in expected.undelivered}}
        harmed = {job.name for step in steps for job in script.steps[step].job.family()}
        named = {names[id] for alarm in product.alarms if alarm.is_about_loads for id in alarm.package_ids}
        if not harmed & named:
            yield "not reported"
    listed = {expected.cell_of(gap) for gap in product.gaps}
    if expected.counts_cycles:
        if left := [cell for cell in expected.must_list if cell not in listed]:
            name, cycle = left[0]
            yield f"not listed: {len(left)} of {len(expected.must_list)}, first {name} in cycle {cycle}"
    elif expected.must_list and not any(c[0] == script.victim and expected.is_blurred(*c) for c in listed):
        yield f"not listed: {script.victim}, in any cycle"


def _invented(expected, product):
    if product.alarms and not expected.may_alarm:
        yield f"false alarm: {product.alarms[0].words}"
    lists = ("invented gap", product.gaps, expected.undelivered), ("invented repeat", product.repeats, ())
    for words, listed, true in lists:
        cells = [(expected.cell_of(each), each.state) for each in listed]
        if wrong := [each for each in cells if each[0] not in true and not expected.is_blurred(*each[0])]:
            (name, cycle), state = wrong[0]
            yield f"{words}: {len(wrong)}, first {name} {state} in cycle {cycle}"
