"""Each question gets the answer that reading the whole catalog would give."""

import re
from contextlib import closing
from unittest.mock import patch

import pytest
from sqlalchemy import event

from catalog_admin.db.read import executions
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import RowCount
from catalog_admin.domain.explain import tell
from catalog_admin.domain.findings.triage import triage
from catalog_admin.errors import Cancelled
from catalog_admin.service import session as sessions
from catalog_admin.service.explain import explain
from catalog_admin.service.timeline import open_run
from catalog_admin.work import Work
from tests.db.read.support import session_on, shrunk, store, with_plain_cycles
from tests.histories import FIRST_DAY, Attempt, Batch, each, hours, live, times
from tests.support import catalog_of, row


@pytest.fixture
def large():
    """Makes any catalog count as large, with only its last three days read at first."""
    with shrunk(), patch.object(executions, "PAGE_ROWS", 400), patch.object(sessions, "LATEST_DAYS", 3):
        yield


def stated(story):
    """Without the usual time, which follows the period."""
    return story.result, story.headline, [line.text for line in story.lines if "usual" not in line.text]


def test_an_old_run_has_the_story_that_the_whole_history_tells(demo, large):
    whole, session = Analysis(demo.catalog), session_on(demo.catalog)
    notable = [skip.start.run for skip in whole.history.skips if skip.silent][::12]
    notable += [run for run in demo.catalog.executions if run.status in "FA"][::5]
    notable += demo.catalog.executions[::2500]
    for run in notable:
        analysis, found = session.about_run(run.id, Work())
        assert stated(tell(analysis.history, found)) == stated(tell(whole.history, run))
        assert len(analysis.catalog.executions) < 0.75 * len(demo.catalog.executions)
    assert len(notable) > 12


def test_an_old_run_is_found_by_its_data_factory_id_on_a_server(demo, serve, large):
    run = next(run for run in demo.catalog.executions if run.external_id)
    session = serve(demo.catalog).open()
    assert run.id not in session.read(Work()).catalog.by_id
    assert (
        explain(session, f"https://example.invalid/runs/{run.external_id.upper()}", Work()).story.run == run
    )


def test_one_old_run_needs_only_its_own_rows(large):
    def rows_held(nights):
        catalog = live(Batch("B", list(map(Attempt, times(nights, 1))))).catalog
        return len(session_on(catalog).about_run(200, Work())[0].catalog.executions)

    assert rows_held(100) == rows_held(400) < 190


def test_a_weekly_batch_is_not_lost_beside_a_busy_one(large):
    mondays = times(70, 2, when=lambda day: day.weekday() == 0)
    weekly = Batch("Weekly", [Attempt(at, fails=at == mondays[-1]) for at in mondays])
    busy = Batch("Busy", list(map(Attempt, each(1, 69))), (0.1, 0.1))
    catalog = live(weekly, busy, now=FIRST_DAY + hours(69 * 24)).catalog
    part = session_on(catalog).read(Work())
    assert len(part.catalog.executions) < len(catalog.executions) / 10
    assert part.schedules.of(100).words == "Mondays at 02:00"
    found = [(f.kind, f.severity, f.summary) for f in triage(part).findings]
    assert found == [(f.kind, f.severity, f.summary) for f in triage(Analysis(catalog)).findings]
    assert [kind for kind, severity, _ in found if severity == "critical"] == [
        "failed_batch",
        "no_recent_load",
        "stale_flag",
    ]


def test_a_longer_period_leaves_the_latest_state_as_it_was(demo, large):
    session = session_on(demo.catalog)
    latest = session.read(Work())
    longer, whole = session.over(None, Work()), Analysis(demo.catalog)
    assert with_plain_cycles(longer.history.skips) == with_plain_cycles(whole.history.skips)
    assert session.latest(Work()) is latest


def test_a_longer_period_can_be_asked_for_again_after_a_stop(large):
    session = session_on(catalog_of(*(row(id, 1, start=24 * id) for id in range(1, 60))))
    session.read(Work())
    stopped = Work()
    stopped.cancel()
    with pytest.raises(Cancelled):
        session.over(None, stopped)
    assert len(session.over(None, Work()).catalog.executions) == 59


def test_the_timeline_of_a_batch_that_stopped_long_ago_is_whole(large):
    old, busy = Batch("Old", list(map(Attempt, times(40, 1)))), Batch("New", list(map(Attempt, times(80, 9))))
    session = session_on(live(old, busy).catalog)
    view = open_run(session, 100, None, Work())
    assert [bar.steadiness.runs for bar in view.timeline.bars.values()] == [20, 20, 20]
    assert open_run(session, 100, view.earlier_run.id, Work()).timeline.run == view.earlier_run


def test_pages_share_a_longer_period_until_the_next_refresh():
    runs = [row(id, 1, start=240 * id) for id in range(1, 40)]
    with shrunk(), closing(session_on(catalog_of(*runs[:-1]))) as session:
        session.read(Work())
        whole = session.over(None, Work())
        assert session.over(None, Work()) is whole
        store(session.source, catalog_of(*runs))
        session.refresh(Work())
        assert session.over(None, Work()).catalog.executions == runs


@pytest.mark.parametrize(("first", "second"), [(None, 5000), (5000, None), (5000, 6000)])
def test_periods_that_reach_the_first_run_share_one_read(first, second):
    runs = [row(id, 1, start=240 * id) for id in range(1, 40)]
    with shrunk(), closing(session_on(catalog_of(*runs))) as session:
        session.read(Work())
        whole = session.over(first, Work())
        assert session.over(second, Work()) is whole
        assert whole.catalog.executions == runs


def test_a_part_of_the_history_and_the_whole_do_not_stand_for_each_other():
    runs = [row(id, 1, start=240 * id) for id in range(1, 40)]
    with shrunk(), closing(session_on(catalog_of(*runs))) as session:
        session.read(Work())
        part = session.over(150, Work()).catalog.executions
        assert len(part) < len(runs)
        assert session.over(None, Work()).catalog.executions == runs
        assert session.over(150, Work()).catalog.executions == part


def statements_of(session, ask):
    sent = []

    def note(_connection, _cursor, statement, *_):
        sent.append(statement)

    event.listen(session.source.engine, "before_cursor_execute", note)
    ask()
    event.remove(session.source.engine, "before_cursor_execute", note)
    return sent


def test_a_longer_period_follows_a_refresh_without_being_checked_itself():
    runs = [row(id, 1, start=240 * id) for id in range(1, 40)]
    counts = [RowCount(run.id, "", "Insert", run.id) for run in runs]
    with shrunk(), closing(session_on(catalog_of(*runs[:-1]), counts[:-1])) as session:
        session.read(Work())
        session.over(None, Work())
        session.refresh(Work())
        assert statements_of(session, lambda: session.over(None, Work())) == []
        store(session.source, catalog_of(*runs), counts)
        session.refresh(Work())
        sent = statements_of(session, lambda: session.over(None, Work()))
        assert not any("NextLoadStatus" in statement for statement in sent)
        whole = session.over(None, Work())
        assert (whole.catalog.executions, dict(whole.readings.rows)) == (runs, {n: n for n in range(1, 40)})


def test_volumes_are_read_when_first_needed_unless_the_session_is_followed():
    catalog, counts = catalog_of(row(1, 1)), [RowCount(1, "", "Insert", 7)]
    with closing(session_on(catalog, counts)) as session:
        once = session.latest(Work())
        assert statements_of(session, lambda: once.statuses) == []
        assert statements_of(session, lambda: once.readings.rows) != []
        followed = session.read(Work())
        assert statements_of(session, lambda: triage(followed)) == []
        assert once.readings.rows[1] == followed.readings.rows[1] == 7


def test_the_settings_are_read_without_any_run():
    with closing(session_on(catalog_of(row(1, 1), settings={"A": "1"}))) as session:
        sent = statements_of(session, lambda: session.settings(Work()))
        assert session.settings(Work()).settings == session.latest(Work()).catalog.settings
    assert [re.findall(r"FROM \S+", each) for each in sent if "sqlite_master" not in each] == [
        ['FROM main."Configurations"']
    ]
