from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Unread
from catalog_admin.domain.catalog.rows import Activity, Execution, Package
from catalog_admin.domain.explain import Basis, tell
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.errors import AdminError
from catalog_admin.work import Work
from tests.db.read.support import session_on
from tests.support import at, catalog_of, row

RUN_ID = "0e61722d-ac64-4bb2-acbe-aca78f96a952"


def story_of(source, id):
    reading = source if hasattr(source, "history") else Analysis(source)
    return tell(reading.history, reading.catalog.by_id[id])


def said(story, basis):
    return " ".join(line.text for line in story.lines if line.basis == basis)


def test_a_skip_on_a_renewed_flag_keeps_facts_and_inferences_apart(vendor):
    story = story_of(vendor, 10195)
    assert story.headline == "Reported Success but loaded nothing."
    recorded, inferred = said(story, Basis.RECORDED), said(story, Basis.INFERRED)
    assert "flag from run 10166, left when batch run 10165 of 01_LOAD_BFX_RDV_Batch failed" in recorded
    assert "22.4 h old" in recorded
    assert "skipped" not in recorded
    assert "Run 10166 was itself a skip" in inferred
    assert "Last real load: run 143, 6.1 days earlier." in inferred
    assert {10194, 10166, 10165, 143} <= {id for line in story.lines for id in line.links}


@pytest.mark.parametrize(
    ("id", "headline", "words"),
    [
        (10165, "Failed in LOAD_BFX_RDV_ProductCategory_awlt.", "The failure came from run 10168"),
        (10194, "Reported Success, but 3 packages in it loaded nothing.", "Skipped silently: run 10195"),
        (21, "Aborted at the start, and loaded nothing.", "run 16 was still executing"),
        (30573, "Never finished.", "That run skipped on this one's flag and loaded nothing."),
        (30576, "Reported Success but loaded nothing.", "run 30573, which was aborted"),
        (17, "Reported Success but loaded nothing.", "run 13, an unfinished retry"),
        (20, "Ran and succeeded.", "Its usual time is 3.2 s."),
    ],
)
def test_stories_from_the_real_catalog(vendor, id, headline, words):
    story = story_of(vendor, id)
    assert story.headline == headline
    assert words in " ".join(line.text for line in story.lines)


def test_every_real_run_has_a_story_whose_links_lead_somewhere(vendor):
    for run in vendor.catalog.executions:
        story = story_of(vendor, run.id)
        assert story.result != RunResult.UNKNOWN
        assert all(id in vendor.catalog.by_id and id != run.id for line in story.lines for id in line.links)


def test_an_expiry_quotes_the_activity_row():
    text = "Restart flags expired for P1 (execution 1), executing normally"
    catalog = catalog_of(row(1, 1, "S/C"), row(2, 1, start=24), expiries={2: Activity(2, text, at(24))})
    story = story_of(catalog, 2)
    assert story.headline == "Ran normally, because its skip flag had expired."
    assert f'ExecutionActivity at 2026-06-02 00:00:00: "{text}"' in said(story, Basis.RECORDED)


def test_a_preserved_skip_is_recorded_and_a_prompt_restart_is_right():
    story = story_of(catalog_of(row(1, 1, "S/C"), row(2, 1, "C/P", start=2, seconds=1)), 2)
    assert story.headline == "Skipped in a restart: it had already loaded."
    assert "It skipped. Its status is Skipped (C)." in said(story, Basis.RECORDED)


@pytest.mark.parametrize(("now", "result"), [(24.01, RunResult.RUNNING), (30, RunResult.STUCK)])
def test_an_open_run_says_what_the_next_start_will_do(now, result):
    story = story_of(catalog_of(row(1, 1), row(2, 1, "E/C", start=24, seconds=None), now=at(now)), 2)
    assert story.result == result
    assert "a start aborts and loads nothing" in said(story, Basis.FORECAST)


def test_an_old_skip_in_a_limited_copy_is_not_judged():
    story = story_of(
        catalog_of(row(1, 1, "A/C"), row(2, 1, start=1, seconds=0.1), unread=Unread(copied_from_id=3)), 2
    )
    assert "had a skip flag from run 1" in said(story, Basis.RECORDED)
    assert "Too little of the history" in said(story, Basis.INFERRED)
    assert "disabled" not in said(story, Basis.INFERRED)


def test_an_end_time_does_not_close_an_executing_run():
    assert story_of(catalog_of(row(1, 1, "E/C"), now=at(30)), 1).result == RunResult.STUCK


def test_a_disabled_start_is_not_called_a_load():
    rows = row(1, 1), row(2, 1, start=24, seconds=0.5)
    story = story_of(catalog_of(*rows, packages=[Package(1, "Project", "Off", enabled=False)]), 2)
    assert story.headline == "Reported Success but seems to have done no work."
    assert "disabled now" in said(story, Basis.INFERRED)


_times = st.none() | st.integers(0, 100).map(at)
_codes = st.sampled_from(["E", "S", "F", "C", "A", "R", "P", "", "?"])


@given(st.lists(st.tuples(st.none() | st.integers(1, 9), st.integers(1, 3), _codes, _codes, _times, _times)))
def test_damaged_rows_still_have_a_story(values):
    reading = Analysis(catalog_of(*(Execution(id, *rest) for id, rest in enumerate(values, 1))))
    for run in reading.catalog.executions:
        story = story_of(reading, run.id)
        assert story.headline
        assert not any("None" in line.text for line in story.lines)


@pytest.mark.parametrize(
    "text",
    [
        "1200",
        " 1,200\n",
        RUN_ID,
        f"{{{RUN_ID.upper()}}}",
        f"https://adf.example/monitoring/pipelineruns/{RUN_ID}?factory=%2F11111111-2222-3333-4444-555555555555",
    ],
)
def test_a_run_is_found_by_whatever_was_pasted(text):
    catalog = catalog_of(row(1, 1), replace(row(1200, 1), external_id=RUN_ID.upper()), row(1201, 1))
    assert session_on(catalog).about_run(text, Work())[1].id == 1200


@pytest.mark.parametrize(
    ("text", "words"), [("7", "from 1 to 2"), (RUN_ID, "pipeline run"), ("P1", "whole number"), ("", "whole")]
)
def test_what_is_not_found_gets_a_remedy(text, words):
    with pytest.raises(AdminError) as refusal:
        session_on(catalog_of(row(1, 1), row(2, 1))).about_run(text, Work())
    assert words in refusal.value.remedy
