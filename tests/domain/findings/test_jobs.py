"""What Agent's jobs add to the findings, and that they never take a loss away."""

from dataclasses import replace

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.jobs import Job, JobRun, Jobs, JobSchedule, JobStep
from catalog_admin.domain.failures.choices import advise_rerun
from catalog_admin.domain.failures.starting import step_to_start, way_to_start_words
from catalog_admin.domain.failures.words import recommendation_words
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.timing.rerun_times import estimator
from tests.estate import NIGHTLY, ORDER, OTHER, Estate, kinds, night
from tests.support import at

LOAD, NEXT = JobStep(1, "Load", "DW", "Nightly"), JobStep(2, "Next", "DW", "Other")
DISABLED = ["warning job_disabled"]


def daily(hour=1, **more):
    return JobSchedule(4, active_start_time=hour * 10000, **more)


def job(*schedules, name="Load DW", steps=(LOAD,), changed=-99, **more):
    return Job(name, steps, schedules or (daily(),), at(changed), **more)


def seen(estate, hour, *jobs, **stated):
    return Analysis(
        estate.catalog(hour), Preferences().with_stated(NIGHTLY, **stated), jobs=Jobs(jobs, at(hour), 0)
    )


def said(*arguments, **stated):
    return [kind for kind in kinds(triage(seen(*arguments, **stated)).findings) if "expiry" not in kind]


def twice_a_day(days):
    estate = Estate()
    for day in range(days):
        estate.run(night(day)).run(night(day, 13))
    return estate


@pytest.fixture(scope="module")
def month():
    return Estate().nights(20)


@pytest.mark.parametrize(
    ("stopped", "words"),
    [
        (job(enabled=False), "is disabled"),
        (job(daily(enabled=0)), "has its schedule disabled"),
        (job(daily(active_end_date=20260620)), "ends on 2026-06-20"),
        (job(daily(active_start_date=20260701)), "paused until 2026-07-01"),
        (replace(job(runs=(JobRun(at(night(19)), None, True, False),)), schedules=()), "has no schedule"),
        (job(steps=(LOAD, JobStep(2, "Mail", "", "")), first_step=2), "does not reach its step 1"),
    ],
)
def test_a_job_that_will_not_start_is_found_before_the_loss_and_named_after_it(month, stopped, words):
    stopped = replace(stopped, changed_at=at(night(19, 9)))
    (found,) = (f for f in triage(seen(month, night(19, 10), stopped)).findings if f.kind == "job_disabled")
    assert words in found.summary
    missed = triage(seen(month, night(20, 10), stopped)).findings[0]
    assert (missed.kind, missed.severity) == ("missed_schedule", "critical")
    assert 'Its job "Load DW"' in missed.happened


def test_a_run_by_hand_does_not_end_it_but_another_scheduler_or_a_statement_does(month):
    stopped = job(enabled=False, changed=night(19, 9))
    assert said(Estate().nights(20).run(night(20, 3)), night(20, 10), stopped) == DISABLED
    assert said(Estate().nights(21), night(20, 10), stopped) == []
    assert said(month, night(19, 10), stopped, job="") == []
    assert "warning job_disabled" not in said(month, night(19, 10), stopped, retired_at=at(night(19, 9)))


def test_an_old_copy_a_test_folder_and_a_job_for_reruns_raise_nothing(month):
    old, rerun = job(name="Old", enabled=False), replace(job(name="Rerun"), schedules=())
    test = job(daily(5), name="Test", steps=(replace(LOAD, folder="test"),))
    analysis = seen(month, night(19, 10), old, test, rerun, job())
    assert said(month, night(19, 10), old, test, rerun, job()) == []
    assert (analysis.schedules.jobs.main(NIGHTLY).job.name, analysis.schedules.of(NIGHTLY).words) == (
        "Load DW",
        "Daily at 01:00 (Agent)",
    )


def test_a_job_whose_times_do_not_fit_is_asked_about_and_hides_nothing(month):
    wrong = job(JobSchedule(8, 2, active_start_time=50000))
    assert "critical missed_schedule" in said(month, night(20, 10), wrong)
    assert "Which Agent job starts Nightly?" in str(triage(seen(month, night(19, 10), wrong)).blind_spots)
    assert "critical missed_schedule" in said(month, night(20, 10), wrong, job="load dw")


@pytest.mark.parametrize("days", [5, 20])
@pytest.mark.parametrize("schedule", [daily(), daily(3), JobSchedule(8, 4, active_start_time=10000)])
def test_an_edit_says_nothing_of_the_starts_missed_before_it(days, schedule):
    estate, now = Estate().nights(days), night(days + 4, 12)
    alone = set(said(estate, now))
    assert alone
    assert set(said(estate, now, job(schedule, changed=now - 2))) >= alone


def test_a_start_missed_just_before_a_move_stays_missed(month):
    assert "critical missed_schedule" in said(month, night(20, 10), job(daily(12), changed=night(20, 9)))


def test_a_job_edited_to_fewer_starts_still_owes_them(month):
    weekly = job(JobSchedule(8, 4, active_start_time=10000), changed=night(19, 9))
    assert "critical missed_schedule" in said(month, night(20, 10), weekly)


def test_a_move_is_known_at_once(month):
    moved = job(daily(5), changed=night(19, 9))
    assert (said(month, night(20, 4)), said(month, night(20, 4), moved)) == (["critical missed_schedule"], [])
    assert "critical missed_schedule" in said(month, night(20, 8), moved)


@pytest.mark.parametrize("second", [[], [job(daily(13), name="Noon")]])
def test_the_starts_of_a_second_job_are_owed_whether_it_is_seen_or_not(second):
    estate, now = twice_a_day(20).run(night(20)), night(20, 17)
    assert seen(estate, now, job(), *second).schedules.of(NIGHTLY).origin == (
        "agent" if second else "inferred"
    )
    assert "critical missed_schedule" in said(estate, now, job(), *second)


def test_a_test_folder_with_the_same_times_does_not_pass_for_the_disabled_job(month):
    jobs = job(enabled=False, changed=night(19, 9)), job(name="Test", steps=(replace(LOAD, folder="test"),))
    assert said(month, night(19, 10), *jobs) == DISABLED
    assert seen(month, night(19, 10), *jobs).schedules.jobs.main(NIGHTLY) is None


def chained(days, fails=False):
    estate = Estate()
    for day in range(days):
        estate.run(night(day), fail=ORDER if fails and day == days - 1 else None, minutes=10 + day % 4 * 9)
        ended = estate.catalog(night(day, 9)).top_runs[NIGHTLY][-1].end
        estate.run((ended - at()).total_seconds() / 3600, OTHER)
    return estate


def test_a_step_that_was_deleted_is_found_before_the_loss():
    assert said(chained(12), night(11, 10), job(changed=night(11, 9))) == DISABLED
    assert said(chained(12), night(11, 10), job()) == []


def test_a_later_step_that_read_stale_input_runs_again_unless_that_is_unsafe():
    steps = replace(LOAD, on_success=2, on_failure=2), NEXT
    safe = seen(chained(12, fails=True), night(11, 8), job(steps=steps))
    batch, now = safe.catalog.packages[NIGHTLY], safe.catalog.now
    for analysis, is_given in (safe, True), (safe.preferring(unsafe_ids=frozenset([OTHER + 1])), False):
        advice = advise_rerun(analysis, batch, now, estimator(analysis, batch, now))
        assert (step_to_start(advice) is not None) == is_given
        assert ("with the start script" if is_given else "outside its Agent job") in recommendation_words(
            advice
        )


CHILD = replace(job(), schedules=())


def master(*schedules, name="Master", starts="load dw", **more):
    return job(*schedules, name=name, steps=(JobStep(1, "Nightly", "", "", starts=(starts,)),), **more)


@pytest.mark.parametrize(
    "stopped",
    [
        [master(enabled=False, changed=night(19, 9))],
        [master(daily(enabled=0), changed=night(19, 9))],
        [master(enabled=False, changed=night(19, 9)), master(name="Copy", enabled=False)],
        [
            master(starts="Between", enabled=False, changed=night(19, 9)),
            replace(master(name="Between"), schedules=()),
        ],
    ],
)
def test_the_job_that_starts_the_batchs_job_will_not_start(month, stopped):
    findings = triage(seen(month, night(19, 10), CHILD, *stopped)).findings
    (found,) = (each for each in findings if each.kind == "job_disabled")
    assert 'job "Master"' in found.summary


def test_a_stopped_starter_raises_nothing_while_something_else_starts_the_job(month):
    old = master(name="Old", enabled=False, changed=night(19, 9))
    assert said(month, night(19, 10), CHILD, old, master()) == []
    assert said(month, night(19, 10), job(), old) == []
    assert said(month, night(19, 10), CHILD, master(enabled=False)) == []


def test_jobs_that_start_each_other_start_nothing(month):
    again = replace(
        CHILD, steps=(replace(LOAD, on_success=2), JobStep(2, "Again", "", "", starts=("Master",)))
    )
    assert said(month, night(19, 10), again, master(enabled=False, changed=night(19, 9))) == DISABLED


def test_one_of_two_jobs_is_disabled():
    noon = job(daily(13), name="Noon", enabled=False, changed=night(19, 15))
    assert said(twice_a_day(20).run(night(20)), night(20, 5), job(), noon) == DISABLED


def test_one_of_two_schedules_is_disabled():
    both = job(daily(), daily(13, enabled=0), changed=night(19, 15))
    assert said(twice_a_day(20).run(night(20)), night(20, 5), both) == DISABLED
    assert said(twice_a_day(21), night(20, 15), both) == []


def test_a_batch_that_starts_on_an_event_can_still_be_overdue(month):
    assert "critical no_recent_load" in said(month, night(25), on_event="idle")


def test_a_new_batch_is_held_to_its_job_from_its_first_start():
    estate = Estate().nights(1)
    assert (said(estate, night(1, 5)), said(estate, night(1, 5), job())) == ([], ["critical missed_schedule"])


def test_a_new_step_is_owed_after_the_one_before():
    estate = Estate().run(night(0), minutes=2).run(night(0) + 0.16, OTHER).run(night(1))
    chain = job(steps=(replace(LOAD, on_success=2), NEXT))
    assert seen(estate, night(1, 6), chain).schedules.of(OTHER).words == "After Nightly (Agent)"
    assert (said(estate, night(1, 6)), said(estate, night(1, 6), chain)) == ([], ["critical missed_schedule"])


def test_a_start_that_a_person_made_is_a_rerun_however_near_the_next():
    estate = Estate().nights(19).run(night(19), fail=ORDER).run(night(20) - 0.2, minutes=2)
    started = estate.catalog(night(20, 9)).top_runs[NIGHTLY][-1]
    by_hand = job(runs=(JobRun(started.start, started.end, False, True),))
    found = seen(estate, night(20, 9), by_hand).schedules.of(NIGHTLY)
    assert (found.is_rerun(started), found.missed) == (True, [at(night(20))])
    assert not seen(estate, night(20, 9), job()).schedules.of(NIGHTLY).is_rerun(started)


def test_no_script_is_given_whose_later_steps_would_load_twice():
    estate = Estate()
    for day in range(12):
        estate.run(night(day), fail=ORDER if day == 11 else None).run(night(day, 3), OTHER)
    steps = replace(LOAD, on_success=2, on_failure=2), JobStep(2, "Wait", "", "", 3), replace(NEXT, id=3)
    analysis = seen(estate, night(11, 8), job(steps=steps))
    batch, now = analysis.catalog.packages[NIGHTLY], analysis.catalog.now
    advice = advise_rerun(analysis, batch, now, estimator(analysis, batch, now))
    assert (advice.recommended, step_to_start(advice)) == ("rerun", None)
    assert "would load Other again" in way_to_start_words(advice)
    assert "outside its Agent job" in recommendation_words(advice)
    (failed,) = (each for each in find_all(analysis) if each.kind == Kind.FAILED_BATCH)
    assert failed.advice.endswith("it outside its Agent job.")
