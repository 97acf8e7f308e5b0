"""The service report's figures, against what had truly loaded."""

from collections import Counter
from dataclasses import replace
from datetime import date

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.period.record import PeriodRecord
from catalog_admin.domain.period.words import cost_words, losses_words, method_notes
from tests.truth.convert import to_catalog
from tests.truth.cycles.compose import PAIRS, compose
from tests.truth.cycles.facts import Facts
from tests.truth.cycles.marking import Expected
from tests.truth.story import DAY, Launch

RARE = {
    1016: "a working day of the month, which UTC shows on the day after",
    1021: "a stopped job near midnight on a UTC catalog, and then summer time ends",
    1022: "a hang in a follower, which stops its leader",
    1036: "a stopped job whose events are days apart",
    1056: "a start moved to just before midnight",
    1069: "a monthly start that was lately moved across midnight",
    1077: "a redeploy just after the first start that a purge left",
    1132: "events that keep failing, one so soon that it could be a rerun",
    1282: "a chain on events that stops in the middle of a day",
    1387: "an event so soon after a refused start that it could be the rerun",
    1722: "a start moved just after a purge",
    1911: "a go-live load two days before a weekly start",
    2021: "a stopped job whose last missed start summer time may have moved out of the period",
    2061: "a weekly start moved by a day, and then every second one lost",
    2221: "steady events, one of them early",
    10056: "a weekly start moved by a day, weeks before every second one is lost",
    10057: "a go-live load four days before a monthly start",
    20295: "a purge between the two starts of the day on which summer time takes one across midnight",
    50347: "a start moved away from midnight, a hang, and then summer time ends",
    60188: "a monthly start moved across midnight, months before it hangs",
    60205: "a run by hand among the three weekly starts between a purge and a move",
    61022: "a monthly start rerun an hour later, just after summer time began",
}
SEEDS = [*range(0, len(PAIRS), 4), *RARE]


class Period:
    """An estate at its last look, and the record of all the days before that one."""

    def __init__(self, seed):
        self.script = script = compose(seed)
        self.facts = facts = Facts(script, script.looks[-1].at)
        self.expected, catalog = Expected(facts), to_catalog(facts)
        deployed = {id: each for id, each in catalog.packages.items() if facts.procedures.of_package[id]}
        self.dates = DateRange(self.day_of(script.dues[0]), (catalog.now - DAY).date())
        self.record = PeriodRecord(Analysis(replace(catalog, packages=deployed)), self.dates, {})

    def day_of(self, time):
        return self.facts.story.wall(time).date()

    def day_due(self, cycle):
        """Return the day of a cycle. All that shows of an event is the start, a few seconds later."""
        script = self.script
        return self.day_of(script.dues[cycle] + script.delays[cycle] * (script.way == "on_events"))

    def true_days(self):
        script, purge = self.script, self.script.purge
        dues = {due: self.day_due(cycle) for cycle, due in enumerate(script.dues)}
        dues |= {due: self.day_of(due) for due in (script.bystander.dues if script.bystander else ())}
        if script.way == "on_events":  # The whole job, started by hand, is one more event.
            batch_ids = {step.job.id for step in script.steps}
            launches = (each for each in script.extras if isinstance(each, Launch))
            by_hand = (each.at for each in launches if each.package_id in batch_ids)
            dues |= {start: self.day_of(start) for start in by_hand}
        days = dict.fromkeys(dues.values(), "complete")
        days |= {day: "not_recorded" for due, day in dues.items() if purge and due < purge.before}
        days |= {self.day_due(cycle): "incomplete" for _, cycle in self.expected.undelivered}
        return {day: outcome for day, outcome in days.items() if self.dates.first <= day <= self.dates.last}

    def true_losses(self):
        """The loads that were not delivered, by why."""
        undelivered, dues = self.expected.undelivered.items(), self.script.dues
        return Counter(why for (_, cycle), why in undelivered if self.day_of(dues[cycle]) <= self.dates.last)

    def honest_answers(self, day):
        """Return what else may be said of a day, because no log could show the truth."""
        script, story = self.script, self.facts.story
        last = max(
            row.start for row in self.facts.rows if not self.facts.names[row.package_id].startswith("Other")
        )
        has_stopped = script.harm in ("hang", "stopped_job") and day >= self.day_of(last)
        if script.way == "on_events":
            # Events that never came leave no trace. Only if there was one every day is a whole day lost.
            if has_stopped and (script.longest_gap > DAY or day == self.day_of(last)):
                yield "unknown"
            if script.harm == "kill" and day in map(self.day_due, (script.onset + 1, script.onset + 2)):
                yield "unknown"  # The event after a refused start may have been its rerun.
            if script.purge and day == self.day_of(script.purge.before):  # An earlier event may have gone.
                yield "not_recorded"
        elif has_stopped and story.logs_utc and story.wall(script.dues[script.onset]).hour in (23, 0):
            yield "unknown"  # Summer time may have taken the starts across midnight since, or not.

    def faults(self):
        record, true, lost = self.record, self.true_days(), self.true_losses()
        said = record.days.outcomes
        for outcome in ("complete", "incomplete"):
            differ = (
                day for day in {*said, *true} if (said.get(day) == outcome) != (true.get(day) == outcome)
            )
            if wrong := [day for day in differ if said.get(day) not in self.honest_answers(day)]:
                yield f"{outcome}: {len(wrong)} days differ, first {min(wrong)}"
        # A load whose input never came may be listed, or left to the gap above it.
        # Where it is called an estimate, summer time may have moved one start out of the period, or into it.
        slack = sum(map(len, self.script.owed(self.script.onset))) * any(
            i.is_estimate for i in record.incidents
        )
        if (
            self.expected.counts_cycles
            and not -slack <= lost.total() - record.loads_lost <= lost["starved"] + slack
        ):
            yield f"{record.loads_lost} loads lost, and truly {dict(lost)}"
        if (harmful := sum(bool(incident.missing) for incident in record.incidents)) != bool(lost):
            yield f"one harm, and {harmful} incidents"


def test_a_silence_between_events_is_called_an_estimate_and_its_days_untold():
    record = Period(1036).record
    assert losses_words(record).startswith("2 incidents, about 156 loads lost.")
    assert cost_words(record.incidents[-1]) == ["156 lost (estimate)"]
    assert record.days.outcomes[date(2025, 4, 9)] == "unknown"  # Only the other batch has a cycle then.
    assert {"Cannot tell", "Estimate"} <= {note.split(":")[0] for note in method_notes(record)}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_days_the_losses_and_the_incidents_are_the_true_ones(seed):
    assert list(Period(seed).faults()) == []
