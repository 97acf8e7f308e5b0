"""An outline gives the answers of a read of every row of the period."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest

from catalog_admin.db.read import reader
from catalog_admin.domain.alerts.standing import standing_of
from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.rows import RowCount
from catalog_admin.domain.explain import tell
from catalog_admin.domain.history.words import result_words
from catalog_admin.domain.outline.selection import Question
from catalog_admin.work import Work
from tests.db.read.busy import SHAPES, busy_catalog
from tests.db.read.support import session_on
from tests.support import at, catalog_of, row
from tests.truth.convert import to_catalog
from tests.truth.estate import generate


@pytest.fixture(autouse=True)
def _every_catalog_is_large():
    with patch.multiple(reader, WHOLE_ROWS=10, FEWEST_ROWS=8):
        yield


def status_of(analysis):
    outlooks = [analysis.outlook_under(hours) for hours in (analysis.catalog.settings.expiry_hours, 2)]
    printed = [result_words(analysis.history, s.latest) for s in analysis.statuses if s.latest]
    return (
        analysis.statuses,
        printed,
        [(each.packages, each.deadlines) for each in outlooks],
        analysis.contradictions,
    )


def assert_same_answers(session):
    """Return the share of the period's rows that each question read."""
    runs = reader.read_catalog(session.source, Work()).executions
    ids = [runs[len(runs) * share // 10].id for share in (3, 7)]
    told = [story(session, id) for id in ids]
    whole = session.read(Work())
    assert told == [story(session, id) for id in ids]
    status, check = (session.only_for(question, Work()) for question in Question)
    assert status_of(status) == status_of(whole)
    assert standing_of(check) == standing_of(whole)
    return [len(each.catalog.executions) / len(whole.catalog.executions) for each in (status, check)]


def story(session, id):
    analysis, run = session.about_run(id, Work())
    return tell(analysis.history, run, {})


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shape", SHAPES)
def test_busy_old_and_wide_catalogs(shape, seed):
    with closing(session_on(*busy_catalog(shape, seed))) as session:
        assert_same_answers(session)


@pytest.mark.parametrize("seed", range(20))
def test_estates_that_were_made_without_these_rules(seed):
    with closing(session_on(to_catalog(generate(seed)))) as session:
        assert_same_answers(session)


def every_ten_minutes(change=lambda number, run: run, also=(), expiry="6"):
    """Batch 1 starts packages 2 and 3 600 times. Run n has the IDs from 10 n + 1.

    A load takes 40 s, and has row counts if it takes 10 s or more.
    """
    runs = list(also)
    for number in range(600):
        top, hour = 10 * number + 1, number / 6
        inside = [row(top + n, 1 + n, start=hour, seconds=40, parent=top) for n in (1, 2)]
        runs += filter(None, (change(number, run) for run in (row(top, 1, start=hour, seconds=90), *inside)))
    counted = frozenset(run.id for run in runs if run.package_id > 1 and (run.seconds or 0) >= 10)
    settings = {"RestartFlagExpiryHours": expiry} if expiry else {}
    return catalog_of(*sorted(runs, key=lambda run: run.id), counted=counted, now=at(100), settings=settings)


def lasting(run, seconds):
    return replace(run, end=run.start + timedelta(seconds=seconds))


@pytest.mark.parametrize("logs_counts", [True, False])
def test_routine_runs_stay_on_the_server(serve, logs_counts):
    catalog = every_ten_minutes()
    served = serve(catalog if logs_counts else replace(catalog, counted=frozenset()))
    status, check = assert_same_answers(served.open())
    assert status < check < 0.5


def edited(seconds, **values):
    """Return a change that gives some runs other seconds, or other values, by their IDs."""

    def change(_, run):
        run = replace(run, **{name: by_id[run.id] for name, by_id in values.items() if run.id in by_id})
        return lasting(run, seconds[run.id]) if run.id in seconds else run

    return change


def of_package_3(numbers, seconds):
    return {10 * number + 3: seconds for number in numbers}


HIDDEN = {  # in runs that look routine
    "idle for days": {"change": edited(of_package_3(range(100, 600), 3))},
    "idle in every run that is read": {"change": edited(of_package_3([*range(9), *range(100, 600)], 3))},
    "quick, but slower than an old start of another": {"change": edited({2002: 1, 5993: 8})},
    "a skip that only the usual time shows": {
        "change": edited({5973: 10, 5983: 10, 5993: 4}, next_load={5983: "C"}),
        "expiry": None,
    },
    "only there for a while": {"change": lambda n, run: run if run.package_id < 3 or 200 < n < 300 else None},
    "there on some days": {"change": lambda n, run: run if run.package_id < 3 or n // 144 % 2 == 0 else None},
    "one package in another's place": {"change": edited({}, package_id={2003: 4})},
    "a clock days out": {"change": edited({2003: 900_000})},
    "a clock that went back": {"change": edited({2003: -5})},
    "a flag": {"change": edited({}, next_load={2003: "C"})},
    "a flag from a start by hand": {"also": [row(2005, 3, "S/C", start=33.4, seconds=40)]},
    "a flag from a batch that is missing": {
        "also": [row(2005, 3, "S/C", start=33.4, seconds=40, parent=2004)]
    },
    "a killed run": {"change": edited({}, status={2003: "E"}, end={2003: None})},
}


@pytest.mark.parametrize("trouble", HIDDEN)
def test_trouble_inside_successful_batch_runs_is_not_passed_over(trouble):
    with closing(session_on(every_ten_minutes(**HIDDEN[trouble]))) as session:
        assert_same_answers(session)


def ten_times_a_day(last_rows):
    """Batch 1 starts packages 2 and 3 ten times a day for 28 days. The last load of 3 moves `last_rows`."""
    runs = []
    for number in range(280):
        top, hour = 10 * number + 1, number // 10 * 24 + number % 10 / 6
        runs.append(row(top, 1, start=hour, seconds=90))
        runs += [row(top + n, 1 + n, start=hour, seconds=40, parent=top) for n in (1, 2)]
    counts = [RowCount(run.id, "", "Insert", 900 + run.id % 7) for run in runs if run.parent_id]
    counts[-1] = replace(counts[-1], rows=last_rows)
    return catalog_of(*runs, now=at(27 * 24 + 1.6)), counts


@pytest.mark.parametrize(("last_rows", "thin"), [(900, []), (5, [3]), (0, [3])])
def test_earlier_volumes_are_read_only_for_a_package_that_may_be_thin(last_rows, thin):
    with closing(session_on(*ten_times_a_day(last_rows))) as session:
        outline = reader.read_catalog(session.source, Work(), 90, Question.CHECK)
        assert [id for id in (2, 3) if len(outline.runs_of(id)) > 100] == thin
        assert list(session.only_for(Question.CHECK, Work()).thin_loads) == thin
        assert_same_answers(session)


def test_unread_runs_are_no_gaps_of_a_dated_snapshot():
    with closing(session_on(every_ten_minutes())) as session:
        session.change_preferences(lambda kept: replace(kept, backfill=Backfill({3: at(0).date()})))
        assert_same_answers(session)


def test_an_analysis_without_volumes_refuses_to_be_checked():
    with closing(session_on(every_ten_minutes())) as session, pytest.raises(RuntimeError, match="not read"):
        standing_of(session.only_for(Question.STATUS, Work()))
