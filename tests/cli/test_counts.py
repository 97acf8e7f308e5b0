"""Each count is the same in every command, in the reports and in what the pages show."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from catalog_admin.domain.alerts.standing import standing_of
from catalog_admin.domain.coverage.dates import date_range
from catalog_admin.domain.failures.causes import FailureCause
from catalog_admin.domain.period.words import losses_words
from catalog_admin.service.columns.catalogs import health_of
from catalog_admin.service.history import read_review
from catalog_admin.service.opening import Demo, open_target
from catalog_admin.work import Work
from tests.estate import ORDER, OTHER, PRODUCT, Estate, night
from tests.support import at, write_export
from tests.truth.convert import to_catalog
from tests.truth.cycles.compose import compose
from tests.truth.cycles.facts import Facts


def open_cycle():
    """A failure whose flags cost the next night, and one that a rerun can still make good."""
    estate = Estate().nights(20).run(night(20), fail=ORDER).nights(range(21, 30))
    return estate.run(night(30), fail=PRODUCT).catalog(night(30, 9))


def failed_follower():
    """The leader fails, and the batch that follows it runs on stale input."""
    estate = Estate(16)
    for day in range(30):
        estate.run(night(day), fail=ORDER if day == 25 else None)
        estate.run(night(day) + (estate.catalog(0).executions[-4].seconds + 60) / 3600, OTHER)
    return estate.catalog(night(29, 9))


def edge_of_the_period():
    """Evening loads, of which one fails within 90 times 24 hours, but before the first of the 90 days."""
    estate = Estate()
    for day in range(100):
        estate.run(night(day, 19), fail=PRODUCT if day in (10, 50) else None)
    return estate.catalog(night(100, 9))


def redeployed():
    """A night is lost, and later one of its packages gets a new ID."""
    catalog = Estate(16).nights(10).run(night(10), fail=PRODUCT).nights(range(11, 30)).catalog(night(29, 9))
    new = replace(catalog.packages[ORDER], id=99, project="DW2")
    runs = [
        replace(run, package_id=new.id) if run.package_id == ORDER and run.start > at(night(20)) else run
        for run in catalog.executions
    ]
    return replace(catalog, packages={**catalog.packages, new.id: new}, executions=runs)


def early_start():
    """The starts scatter around midnight. Tomorrow's has come, and failed."""
    estate = Estate()
    for day in range(1, 31):
        estate.run(night(day, (day * 7 % 11 - 5) / 30), minutes=1)
    return estate.run(night(31, -0.1), fail=PRODUCT, minutes=1).catalog(night(31, -0.01))


def generated(seed):
    script = compose(seed)
    return to_catalog(Facts(script, script.looks[-1].at))


ESTATES = {
    each.__name__: each for each in (open_cycle, failed_follower, edge_of_the_period, redeployed, early_start)
}


@pytest.mark.parametrize("source", ["demo", *ESTATES, 1022, 1132, 1387])
def test_each_count_is_the_same_wherever_it_appears(source, cli, tmp_path):
    target = Demo()
    if source != "demo":
        target = write_export(
            tmp_path / "export", ESTATES[source]() if source in ESTATES else generated(source)
        )
    hold_counts_together(cli, target, tmp_path / "report.html")


@pytest.mark.parametrize("name", ["vendor-2020", "nightly-2023/green-belt"])
def test_that_holds_on_real_data(name, shared, cli, tmp_path):
    hold_counts_together(cli, shared / "catalogs" / name, tmp_path / "report.html")


def hold_counts_together(cli, target, report_path):
    def run(*words):
        return cli(*words, *(["--demo"] if isinstance(target, Demo) else ["--file", target]))

    def ask(*words):
        return run(*words, "--format", "json").json

    with closing(open_target(target, Work())) as session:
        analysis = session.latest(Work())
        dates, health = date_range(analysis.catalog.now), health_of(standing_of(analysis), ())
        review = read_review(session, dates, Work())
        gaps, errors = ask("gaps"), ask("errors")
        report = ask("report", "--from", dates.first, "--out", report_path)
        incidents_agree(run("check").out, ask("check"), health.tally)
        losses_agree(review, gaps, report)
        if review.whole.cells:
            assert run("gaps").out.splitlines()[-1][1:] in losses_words(review.record)
        failures_agree(review, errors, report)
        cycles_agree(review, gaps, errors)
        silent = {skip["execution_id"] for skip in ask("skips", "--days", 90)["skips"] if skip["silent"]}
        assert silent == {skip.start.run.id for skip in review.whole.skips if skip.silent}


def incidents_agree(text, check, tally):
    figures = {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", text.splitlines()[0].split("|")[1])}
    listed = Counter(re.findall(r"^(Critical|Warning|Note) \[", text, re.MULTILINE))
    assert figures == check["incidents"]
    assert list(figures.values()) == [listed["Critical"], listed["Warning"], listed["Note"]]
    assert (figures["critical"], figures["warning"]) == (tally.critical, tally.warnings)
    assert len(re.findall(r"^(?:\w+|  Also) \[\w+\]: ", text, re.MULTILINE)) == len(check["findings"])


def losses_agree(review, gaps, report):
    lost, thin = len(gaps["gaps"]) + len(gaps["open"]), len(gaps["thin"])
    assert report["loads_lost"] == sum(each["loads_lost"] for each in report["incidents"]) == lost
    for shares in ([review.whole], review.nights, review.packages, review.causes):
        assert sum(len(share.loads) for share in shares) == lost + thin
        assert len(skips := [skip for share in shares for skip in share.skips]) == len(set(map(id, skips)))
        assert sum(share.still_missing for share in shares) == report["still_missing"]


def failures_agree(review, errors, report):
    shown = {s.key: (len(s.runs), len(s.loads)) for s in review.causes if isinstance(s.cause, FailureCause)}
    assert {c["cause_id"]: (len(c["execution_ids"]), c["loads_lost"]) for c in errors["causes"]} == shown
    costs = {failure["execution_id"]: failure["loads_lost"] for failure in errors["failures"]}
    for incident in (each for each in report["incidents"] if each["execution_ids"]):
        if incident["cause"] == "failed" and incident["execution_ids"][0] in costs:
            assert sum(costs.get(id, 0) for id in incident["execution_ids"]) == incident["loads_lost"]
    assert costs.keys() == {run.id for run in review.whole.runs}
    attempts = {run.id for night in review.nights for run in night.runs}  # The others were started alone.
    assert sum(batch["failed"] for batch in errors["batches"]) == len(attempts & costs.keys())


def cycles_agree(review, gaps, errors):
    ended = [cycle for cycle in gaps["cycles"] if cycle["outcome"] != "open"]
    due = Counter(cycle["batch_id"] for cycle in ended)
    whole = Counter(cycle["batch_id"] for cycle in ended if cycle["completed_at"])
    assert {each.batch.id: each.outcomes.total() for each in review.record.batches} == due
    rates = {batch["batch_id"]: (batch["complete"], batch["cycles"]) for batch in errors["batches"]}
    assert rates == {each.batch.id: (each.complete, each.cycles) for each in review.batches}
    assert rates == {id: (whole[id], due[id]) for id in rates}
