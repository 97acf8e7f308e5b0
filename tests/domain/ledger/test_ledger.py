"""Estates that the sweep does not make: runs by hand, shared packages, purges and restarts of the server."""

from dataclasses import replace

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.dates import date_range
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.failures.choices import advise_rerun
from catalog_admin.domain.failures.words import caution_words, recommendation_words
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.timing.rerun_times import estimator
from tests.estate import kinds, night
from tests.support import at

NAMES = ("Nightly", "Adhoc", "Sub", "A", "B", "C", "Ping")
ID = {name: number for number, name in enumerate(NAMES, 1)}
FLAT, NESTED = ("Nightly", "A", "B", "C"), ("Nightly", ("Sub", "A", "B"), "C")


class World:
    def __init__(self, nights, batch=FLAT, expiry=16):
        self.play = Simulation([Package(id, "DW", name) for name, id in ID.items()], expiry)
        for day in nights:
            self.run(batch, night(day))

    def run(self, job, hour, fail=None):
        self._start(job, at(hour), None, fail)
        return self

    def _start(self, job, time, parent, fail):
        """Return when the job ended, and whether it succeeded."""
        name, *inside = (job,) if isinstance(job, str) else job
        run, succeeded = self.play.start(ID[name], time, parent), name != fail
        if not (inside and self.play.works(run)):
            time += at(0, 600 if self.play.works(run) else 0.1) - at()
        for child in inside if self.play.works(run) else ():
            if succeeded:
                time, succeeded = self._start(child, time, run, fail)
        (self.play.finish if succeeded else self.play.fail)(run, time)
        return time, succeeded

    def at(self, hour):
        return Analysis(self.play.catalog(at(hour)))


def alarms(analysis):
    return [kind for kind in kinds(triage(analysis).findings) if not kind.startswith("info")]


def gaps(analysis):
    missing = Coverage(analysis, date_range(analysis.catalog.now)).missing
    return [(gap.cell.package.name, (gap.cell.cycle.start - at()).days, gap.cell.state) for gap in missing]


def plan(analysis):
    batch, now = analysis.catalog.packages[ID["Nightly"]], analysis.catalog.now
    return advise_rerun(analysis, batch, now, estimator(analysis, batch, now))


def owed(advice):
    return sorted(package.name for package in advice.plan.owed)


def test_one_run_of_another_batch_with_the_same_packages_replaces_nothing():
    analysis = World(range(20)).run(("Adhoc", "A", "B", "C"), night(19, 15)).at(night(20, 9))
    assert alarms(analysis) == ["critical missed_schedule"]
    assert gaps(analysis) == [(name, 20, "not_started") for name in "ABC"]
    assert plan(analysis).recommended == "rerun"


def test_an_unrelated_run_at_the_missed_time_leaves_the_miss_critical():
    assert alarms(World(range(20)).run("Ping", night(20)).at(night(20, 9))) == ["critical missed_schedule"]


def test_a_sub_batch_that_was_run_by_hand_is_not_loaded_again():
    analysis = World(range(20), NESTED).run(NESTED[1], night(20, 8)).at(night(20, 9))
    advice, (missed,) = plan(analysis), triage(analysis).findings
    assert (advice.recommended, owed(advice)) == ("run_missing", ["C"])
    assert "Run only what is missing: C." in missed.advice


def test_the_deadline_of_a_rerun_is_not_given_beside_advice_against_one():
    analysis = World(range(20)).run(FLAT, night(20), fail="B").run("B", night(20, 7)).at(night(20, 9))
    advice = plan(analysis)
    assert (advice.recommended, owed(advice)) == ("run_missing", ["C"])
    assert not any(words.startswith("Rerun") for words in caution_words(advice))


def test_a_late_rerun_is_in_doubt_until_the_next_start_settles_it():
    world = World(range(20), expiry=0).run(FLAT, night(20), fail="C").run(FLAT, night(20, 21))
    evening = world.at(night(20, 23))
    assert alarms(evening) == ["warning possible_skip"]
    assert plan(evening).recommended == "cannot_tell"
    assert "Whether it starts again then settles that" in recommendation_words(plan(evening))
    assert "critical silent_skip" in alarms(world.at(night(21, 9)))
    morning = world.run(FLAT, night(21)).at(night(21, 9))
    assert (alarms(morning), gaps(morning)) == ([], [])


def with_ids_moved(analysis, from_id, by):
    def moved(id):
        return id + by if id and id >= from_id else id

    runs = [
        replace(run, id=moved(run.id), parent_id=moved(run.parent_id)) for run in analysis.catalog.executions
    ]
    return Analysis(replace(analysis.catalog, executions=runs))


def test_nights_that_were_purged_are_not_recorded():
    analysis = World(range(40)).at(night(39, 9))
    kept = [run for run in analysis.catalog.executions if not at(night(10, 0)) < run.start < at(night(20, 0))]
    assert gaps(Analysis(replace(analysis.catalog, executions=kept))) == []


@pytest.mark.parametrize("jump", [0, 999, 9_990])
def test_the_hole_that_a_restart_of_the_server_leaves_hides_no_missed_night(jump):
    analysis = with_ids_moved(World([*range(10), *range(12, 40)]).at(night(39, 9)), 41, jump)
    assert gaps(analysis) == [(name, day, "not_started") for day in (10, 11) for name in "ABC"]
