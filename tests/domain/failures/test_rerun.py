"""The plan, held against reruns that the truth generator acts out with none of the product's rules."""

from collections import Counter
from datetime import timedelta

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.failures.choices import Remedy, advise_rerun
from catalog_admin.domain.forecast.rerun import WORKING, RerunAction
from catalog_admin.domain.timing.rerun_times import estimator
from tests.histories import failed_twice, hours, live
from tests.support import at, catalog_of, row
from tests.truth.convert import to_catalog
from tests.truth.estate import generate

ACTS = {"ran": "load", "expired": "load", "retried": "retry", "skipped": "skip", "aborted": "abort"}


def advise(catalog, batch_id, time=None):
    analysis, batch, time = Analysis(catalog), catalog.packages[batch_id], time or catalog.now
    return advise_rerun(analysis, batch, time, estimator(analysis, batch, time))


def compare_reruns(seeds):
    """Return how many starts were compared, by what was planned, and those that went otherwise."""
    tally, wrong = Counter(), []
    for seed in seeds:
        estate = generate(seed)
        catalog, story = to_catalog(estate), estate.story
        for batch in story.batches:
            top = estate.procedures.latest(batch.job.id)
            is_live = any(r.fate == "live" for r in estate.rows)
            if not top or top.fate == "finished" or is_live or batch.ignores_flags:
                continue
            for wait in (timedelta(minutes=1), timedelta(hours=7), timedelta(hours=19)):
                plan = advise(catalog, batch.job.id, story.wall(story.now + wait)).plan
                _, rows = estate.rerun(batch.job.id, story.now + wait)
                tally["reruns"] += 1
                planned = {start.package.id for start in plan.starts}
                wrong += [
                    (seed, wait, id, "unlisted") for id in rows.keys() - planned if not story.jobs[id].lanes
                ]
                for start in plan.starts:
                    done = rows.get(start.package.id)
                    tally["close call" if start.close_call else str(start.will)] += 1
                    if done is None:
                        agrees = start.will not in WORKING
                    else:
                        act = ACTS.get(done.did, done.did)
                        agrees = act == start.will or (start.will == RerunAction.REPEAT and done.works)
                    if not agrees and not start.close_call:
                        wrong.append((seed, wait, start.package.id, str(start.will), done and done.did))
    return tally, wrong


def test_a_rerun_does_what_its_plan_said():
    tally, wrong = compare_reruns(range(60))
    assert wrong == []
    assert all(tally[will] for will in ("retry", "skip", "load", "repeat"))


def test_the_advice_changes_once_the_flags_have_expired():
    batch, options = failed_twice(expiry=4)
    catalog = live(batch, **options).catalog
    late = advise(catalog, 100)
    assert [start.will for start in late.plan.starts] == ["repeat", "repeat", "retry"]
    assert late.recommended == Remedy.RUN_MISSING  # Waiting would give up this night.
    tomorrow = advise(catalog, 100, catalog.now + hours(5.1))
    assert [start.will for start in tomorrow.plan.starts] == ["load", "load", "retry"]


def test_a_rerun_is_recommended_while_it_loads_everything_once():
    batch, options = failed_twice(expiry=0)
    advice = advise(live(batch, **options).catalog, 100)
    costs = {choice.remedy: (len(choice.twice), len(choice.missing)) for choice in advice.choices}
    assert costs == {"rerun": (0, 0), "clear": (0, 0), "leave": (0, 2)}
    assert advice.recommended == Remedy.RERUN
    assert 890 < advice.plan.expected_seconds < 910
    assert [package.id for package in advice.result.missing] == [103]


def test_a_package_that_its_batch_no_longer_starts_stays_missing_after_any_start(demo):
    advice = advise(demo.catalog, demo.catalog.find_package("Cloud_Marts").id)
    missing = {choice.remedy: [package.name for package in choice.missing] for choice in advice.choices}
    assert missing == {"rerun": ["RPT_Campaigns"], "leave": ["RPT_Campaigns"]}
    assert advice.recommended == Remedy.RUN_MISSING


def test_only_the_flag_on_unfinished_work_is_cleared():
    rows = [row(1, 1, "F/R", seconds=600), row(2, 2, "S/C", parent=1), row(3, 3, "A/C", 0.1, parent=1)]
    advice = advise(catalog_of(*rows, now=at(1)), 1)
    assert advice.recommended == Remedy.CLEAR_AND_RERUN
    assert advice.choices[1].clears == [3]


def test_after_the_rerun_it_says_what_loaded_twice():
    def result(flag, second):
        failed = [row(1, 1, "F/R", seconds=600), row(2, 2, flag, parent=1), row(3, 3, "F/R", 0.1, parent=1)]
        rerun = [
            row(4, 1, start=2, seconds=600),
            row(5, 2, second, 2, parent=4),
            row(6, 3, start=2.1, parent=4),
        ]
        return advise(catalog_of(*failed, *rerun), 1).result

    assert result("S/C", "C/P").exactly_once
    assert [package.id for package in result("S/P", "S/P").repeated] == [2]
