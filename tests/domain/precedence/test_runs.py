"""A run as a timeline: its results, its worth as evidence, the stored links, and comparisons."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from catalog_admin.domain.catalog.catalog import Unread
from catalog_admin.domain.catalog.rows import Feature, Package
from catalog_admin.domain.precedence import words
from catalog_admin.domain.precedence.compare import compare, over_usual
from catalog_admin.domain.precedence.export import mermaid
from catalog_admin.domain.precedence.layout import lane_rows, package_rows
from catalog_admin.domain.precedence.stored import Agreement, stored_chain, stored_order
from catalog_admin.domain.precedence.timeline import build_timeline
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.service.timeline import open_run
from catalog_admin.work import Work
from tests.db.read.support import session_on
from tests.support import at, catalog_of, row
from tests.timelines import BATCH, article_catalog, batch_run, evidence_of, timeline_of

USUAL = ((2, 0, 100), (3, 0, 150), (4, 160, 260))


def nights(*runs, **more):
    rows = (
        made for day, children in enumerate(runs) for made in batch_run(10 * day + 10, *children, day=day)
    )
    return catalog_of(*rows, **more)


def storing(**values):
    return [Package(int(name[1:]), "Project", name, stored_precedence_id=v) for name, v in values.items()]


def test_a_child_that_ends_after_its_batch_is_drawn_whole():
    timeline = timeline_of(catalog_of(*batch_run(1, (2, 0, 500), seconds=100)))
    assert (timeline.bars[2].end, timeline.seconds, timeline.share(timeline.bars[2])) == (500, 500, 1)


def test_a_batch_that_was_aborted_days_later_does_not_stretch_the_axis():
    assert timeline_of(catalog_of(*batch_run(1, (2, 0, 500), codes="A/C", seconds=200_000))).seconds == 500


def test_a_package_twice_has_two_bars_on_one_row():
    timeline = timeline_of(nights([(2, 0, 10), (2, 20, 30)]))
    (only,) = package_rows(timeline)
    assert [(bar.start, bar.before) for bar in only.bars] == [(0, None), (20, None)]


def test_a_negative_duration_is_marked_and_not_drawn_backwards():
    timeline = timeline_of(nights([(2, 0, 60), (3, 3500, 200)]))
    bar = timeline.bars[12]
    assert (bar.start, bar.end, bar.suspect) == (3500, 3500, True)
    assert timeline.share(bar) is None
    assert bar.worked_seconds is None


def test_durations_of_zero_divide_nothing():
    catalog = nights([(2, 0, 0), (3, 0, 0)])
    timeline = timeline_of(catalog)
    assert [timeline.share(bar) for bar in timeline.spine] == [None, None]
    assert timeline.concurrency.average == 0
    assert words.width_words(timeline) == "No package took any measurable time."
    assert "too little history" in words.tail_words(timeline)
    assert "too little history" in words.slow_words(catalog, timeline, over_usual(timeline))


@pytest.mark.parametrize(
    ("hours_later", "result", "end"),
    [(0.1, RunResult.RUNNING, 360), (72, RunResult.STUCK, pytest.approx(164.8))],
)
def test_a_killed_run_is_told_from_a_running_one_and_does_not_stretch_the_axis(hours_later, result, end):
    rows = *batch_run(10, *USUAL), *batch_run(20, *USUAL[:2], (4, 160, None, "E/C"), day=1, codes="E/C")
    bar = timeline_of(catalog_of(*rows, now=at(25 + hours_later)), 20).bars[23]
    assert (bar.result, bar.end) == (result, end)


def test_a_child_with_no_start_is_counted_but_not_drawn():
    timeline = timeline_of(nights([(2, 0, 10), (3, None, 20)]))
    assert (list(timeline.bars), [run.id for run in timeline.untimed]) == ([11], [12])


def test_steadiness_counts_the_last_twenty_full_runs_up_to_the_one_shown():
    swapped = ((2, 0, 155), *USUAL[1:])
    catalog = nights(*[swapped] * 5, *[USUAL] * 10, swapped, swapped, *[USUAL] * 8)
    assert timeline_of(catalog).bar_of(4).steadiness.words == "in 18 of the last 20 runs"
    assert timeline_of(catalog, 60).bar_of(4).steadiness.words == "in 1 of the last 6 runs"
    assert timeline_of(catalog, 10).bar_of(4).steadiness.words == "too little history"


@pytest.mark.parametrize(("days_later", "result"), [(0.1, RunResult.SKIPPED), (1, RunResult.SILENT)])
def test_a_restart_that_mostly_skipped_is_poor_evidence(days_later, result):
    catalog = catalog_of(
        *batch_run(10, *USUAL),
        *batch_run(20, (2, 0, 100, "S/C"), (3, 0, 150, "S/C"), (4, 160, 170, "F/R"), day=1, codes="F/R"),
        *batch_run(30, (2, 0, 1), (3, 0, 1), (4, 2, 102), day=1 + days_later),
    )
    batch_runs, timeline = evidence_of(catalog), timeline_of(catalog)
    assert [bar.result for bar in timeline.top_bars] == [result, result, RunResult.SUCCESS]
    assert "2 of 3 packages skipped" in words.weak_evidence(batch_runs, timeline)
    assert batch_runs.last_full_run(timeline.run).id == 10
    assert timeline.bar_of(4).steadiness.runs == 1


def test_sub_batches_unfold_and_are_not_counted_as_running(demo):
    batch_runs = evidence_of(demo.catalog)
    timeline = build_timeline(
        batch_runs, batch_runs.default_run(demo.catalog.find_package("ADF_Cloud_Ingest").id)
    )
    folded = {bar.package.id for bar in timeline.top_bars}
    assert Counter(found.depth for found in package_rows(timeline)) == {0: 2, 1: 24}
    assert (len(package_rows(timeline, folded)), len(lane_rows(timeline, folded))) == (2, 2)
    assert timeline.concurrency.peak == 6
    assert [bar.is_batch for bar in timeline.unfolded_spine[:2]] == [True, False]
    assert mermaid(timeline).count("subgraph") == 2


def test_a_chain_holds_what_led_to_a_bar_and_what_followed_it():
    timeline = timeline_of(article_catalog())
    assert timeline.chain_through(timeline.bars[13]) == {11, 13, 14}


def test_stored_values_are_held_against_the_latest_success():
    catalog = catalog_of(
        *batch_run(10, (6, 0, 50), (7, 0, 60)),
        *batch_run(20, (5, 0, 50), day=1),
        *batch_run(30, *USUAL, (8, 270, 300), day=2),
        *batch_run(40, (2, 0, 9), (8, 10, 20), day=3, batch=9),
        packages=storing(P3=2, P4=3, P5=2, P6=2, P8=2),
    )
    stored = stored_order(evidence_of(catalog), BATCH)
    assert {id: link.verdict for id, link in stored.links.items()} == {
        2: Agreement.AGREES,
        3: Agreement.DIFFERS,
        4: Agreement.AGREES,
        5: Agreement.NOT_IN_LATEST,
        6: Agreement.LEFT_OVER,
        8: Agreement.OTHER_BATCH,
    }
    assert stored.active == {2, 3, 4, 5, 8}


def test_a_catalog_that_stores_nothing_says_so():
    assert "stores no precedence" in stored_order(evidence_of(nights(USUAL)), BATCH).summary
    old = nights(USUAL, features=frozenset(Feature) - {Feature.STORED_PRECEDENCE})
    assert "no PrecedencePackageID column" in stored_order(evidence_of(old), BATCH).summary


def test_the_demo_stores_two_differences_and_two_leftovers(demo):
    batch_runs = evidence_of(demo.catalog)
    links = [
        link for b in batch_runs.catalog.top_batches for link in stored_order(batch_runs, b.id).links.values()
    ]
    odd = [link for link in links if link.verdict not in (Agreement.AGREES, Agreement.NOT_STORED)]
    assert [link.verdict for link in odd] == [
        Agreement.LEFT_OVER,
        *[Agreement.DIFFERS] * 2,
        Agreement.LEFT_OVER,
    ]
    assert [demo.catalog.packages[link.package_id].name for link in odd[::3]] == [
        "RPT_Campaigns",
        "EXP_MailingList",
    ]


def test_walking_a_stored_chain_ends():
    catalog = catalog_of(packages=storing(P2=3, P3=4, P4=3, P5=5, P6=99))
    assert stored_chain(catalog, 2) == ([4, 3, 2], True)
    assert stored_chain(catalog, 5) == ([5], True)
    assert stored_chain(catalog, 6) == ([99, 6], False)
    assert words.name_of(catalog, 99) == "Missing package 99"


def test_a_comparison_finds_each_kind_of_change():
    before = (*USUAL, (5, 300, 310))
    catalog = nights(before, before, before, [(2, 0, 300), (3, 0, 50), (4, 310, 412), (6, 420, 430)])
    found = compare(timeline_of(catalog), timeline_of(catalog, 30))
    assert [(c.package_id, c.kind, c.was, c.now) for c in words.changes(catalog, found)] == [
        (6, "Added", "", ""),
        (5, "Removed", "", ""),
        (2, "Slower", "1 min 40 s", "5 min 00 s"),
        (3, "Faster", "2 min 30 s", "50 s"),
        (4, "Steady link broke", "P3", "P2"),
    ]


def test_a_skip_or_a_failure_is_not_faster():
    catalog = nights([(2, 0, 100, "S/C"), (3, 0, 100)], [(2, 0, 1), (3, 0, 20, "F/R")])
    assert compare(timeline_of(catalog), timeline_of(catalog, 10)).faster == []


def test_the_slow_package_comes_first_with_what_ran_before_it():
    catalog = nights(USUAL, USUAL, [(2, 0, 110), (3, 0, 150), (4, 160, 560)])
    timeline = timeline_of(catalog)
    assert words.slow_words(catalog, timeline, over_usual(timeline)) == (
        "P4 took 6 min 40 s, usually 1 min 40 s. P3 ran just before it (in 3 of the last 3 runs)."
    )


def test_a_run_whose_children_were_not_all_read_is_no_evidence():
    whole = nights(USUAL, USUAL)
    catalog = replace(
        whole, executions=[*whole.executions[:2], *whole.executions[4:]], unread=Unread(period_from_id=20)
    )
    batch_runs = evidence_of(catalog)
    assert [run.id for run in batch_runs.runs(BATCH)] == [20]
    assert batch_runs.last_full_run(catalog.by_id[20]) is None


def test_a_run_whose_parent_is_missing_still_has_a_timeline():
    catalog = catalog_of(row(5, BATCH, parent=2), row(6, 2, parent=5))
    assert list(timeline_of(catalog).bars) == [6]


def test_any_run_opens_as_its_top_level_run():
    catalog = catalog_of(row(1, 9), row(2, BATCH, parent=1), row(3, 2, parent=2), *batch_run(10, *USUAL))
    assert open_run(session_on(catalog), BATCH, 2, Work()).timeline.run.id == 1


def test_names_stay_text_in_mermaid():
    names = [Package(1, "P", "%%{init}\nx"), Package(2, "P", "<b>\"O'Brien]</b>")]
    assert mermaid(timeline_of(nights([(2, 0, 10), (3, 11, 20)], packages=names))).splitlines() == [
        "flowchart LR",
        f"    %% ___init_ x, run 10 of 2026-06-01 01:00. {words.CAVEAT}",
        '    r11["#60;b#62;#34;O#39;Brien#93;#60;/b#62;"]',
        '    r12["P3"]',
        "    r11 ==> r12",
    ]


@pytest.mark.parametrize("codes", ["F/R", "E/C", "A/C"])
def test_a_package_that_an_unfinished_run_did_not_reach_was_not_removed(codes):
    catalog = catalog_of(*batch_run(10, *USUAL), *batch_run(20, (2, 0, 50, codes), day=1, codes=codes))
    short, full = timeline_of(catalog, 20), timeline_of(catalog, 10)
    found, reverse = compare(short, full), compare(full, short)
    assert (found.removed, found.not_reached) == ([], [3, 4])
    assert (reverse.added, reverse.newly_reached) == ([], [3, 4])
    assert [line.kind for line in words.changes(catalog, found)] == ["Not reached"] * 2


@pytest.mark.parametrize(("field", "days"), [("end", 80), ("start", -9000), ("start", 900)])
def test_an_absurd_time_does_not_stretch_the_axis(field, days):
    rows = [made for day in range(5) for made in batch_run(10 * day + 10, *USUAL, day=day)]
    rows[9] = replace(rows[9], **{field: getattr(rows[9], field) + timedelta(days=days)})
    catalog = catalog_of(*rows, now=rows[-1].end)
    timeline = timeline_of(catalog, 30)
    assert (timeline.seconds, timeline.bars[31].suspect, timeline.spine[-1].id) == (260, True, 33)
    assert "run 31 a time that cannot be right" in words.clock_note(evidence_of(catalog), timeline)


@pytest.mark.parametrize(
    ("steps", "noted"),
    [
        ([(2, 0, 3000), (3, 3001, 900), (4, 901, 2000)], True),
        ([(2, 0, 2000), (3, 2001, 3599), (4, 1, 2000)], True),
        (USUAL, False),
    ],
    ids=["within a package", "between two", "never"],
)
def test_a_clock_that_goes_back_gets_a_note(steps, noted):
    catalog = catalog_of(*batch_run(10, *steps, day=146))
    assert ("clock went back" in words.clock_note(evidence_of(catalog), timeline_of(catalog))) == noted
