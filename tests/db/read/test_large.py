"""Reading part of a catalog gives the answers of the whole."""

from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.db.read import executions, reader
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.forecast.now import statuses
from catalog_admin.domain.history.loads import History
from catalog_admin.domain.history.skips import recent
from catalog_admin.domain.recent_skips import packages_concerned
from catalog_admin.service.following import Follower
from catalog_admin.service.reading import analyse
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.skips import read_skips
from catalog_admin.work import Work
from tests.db.read.support import answers, local, shrunk, store
from tests.support import at, catalog_of, row


@pytest.mark.parametrize("days", [0, 3, 20])
def test_part_of_a_catalog_gives_the_answers_of_the_whole(demo, vendor, days):
    for whole in (demo.catalog, vendor.catalog):
        with shrunk(), patch.object(executions, "PAGE_ROWS", 400), closing(local(whole)) as source:
            part = reader.read_catalog(source, Work(), days)
        assert len(part.by_id) < len(whole.by_id)
        assert list(part.executions) == list(whole.executions[-len(part.executions) :])
        assert answers(History(part)) == answers(History(whole), part.executions[0].id)


def test_old_open_rows_and_retired_packages_are_found_on_the_server(serve):
    rows = [
        row(1, 1, "E/C", seconds=None),
        row(2, 2, "F/R"),
        row(3, 3, "S/C", parent=2),
        row(4, 4, seconds=300),
    ]
    rows += [row(id, (1, 4)[id % 2], start=id, seconds=(60, 0.5)[id % 2]) for id in range(5, 300)]
    whole = catalog_of(
        *rows, packages=[Package(4, "Project", "Disabled", enabled=False)], counted=frozenset({4})
    )
    served = serve(whole)
    session = served.open()
    with shrunk():
        glance, reading = session.glance(Work()), session.read(Work(), days=1)
        again = [session.refresh(Work()) for _ in range(2)]
    assert (glance.catalog.pending, len(glance.catalog.by_id)) == (True, 8)
    assert [(s.next_start, s.last_load and s.last_load.id) for s in reading.statuses] == [
        ("abort", 298),
        ("retry", None),
        ("skip", 3),
        ("disabled", 4),
    ]
    assert [each.statuses for each in again] == [reading.statuses] * 2


histories = st.lists(
    st.tuples(
        st.integers(1, 6),
        st.sampled_from(["S/P"] * 6 + ["S/C", "S/C", "F/R", "E/C", "A/C", "A/P", "C/P"]),
        st.sampled_from([0.5, 60, 600]),
        st.booleans(),
    ),
    min_size=30,
    max_size=90,
)


def from_history(history, disabled):
    """Package 1 is a batch, and packages 5 and 6 retire early."""
    rows, batch = [], None
    for id, (package, codes, seconds, is_child) in enumerate(history, 1):
        package = package - 3 if package > 4 and id > len(history) / 3 else package
        parent = batch if is_child and package > 1 else None
        rows.append(row(id, package, codes, start=72 * id, seconds=seconds, parent=parent))
        batch = id if package == 1 else batch
    return catalog_of(*rows, packages=[Package(disabled, "Project", "Disabled", enabled=False)])


@given(histories, st.integers(1, 7))
def test_an_index_finds_the_rows_that_a_scan_finds(history, disabled):
    whole = from_history(history, disabled)
    with shrunk(), closing(local(whole)) as source:
        scanned = reader.read_catalog(source, Work(), days=1)
        with source.engine.begin() as connection:
            connection.exec_driver_sql('CREATE INDEX "Execution_PackageID" ON "Execution" ("PackageID")')
        sought = reader.read_catalog(source, Work(), days=1)
        assert source.layout.indexed
    assert (sought.earlier, sought.after_gap) == (scanned.earlier, scanned.after_gap)
    assert [(s.latest, s.next_start, s.unfinished) for s in statuses(History(scanned))] == [
        (s.latest, s.next_start, s.unfinished) for s in statuses(History(whole))
    ]


@given(histories, st.integers(1, 7), st.sampled_from([7, 60, 120, None]))
def test_the_skips_command_reads_less_and_says_what_the_window_says(history, disabled, days):
    with shrunk(), closing(local(from_history(history, disabled))) as source:
        session = Session(source, SourceKind.SERVER, "test", "test")
        reading = session.read(Work(), days and max(days, 90))
        assert read_skips(session, Work(), days)[1] == recent(reading.skips, reading.catalog.now, days)


def test_recent_skips_leave_old_history_unread(serve):
    def statements(name, nights):
        rows = [row(5_000 * n, 1, "S/C" if n == nights - 1 else "S/P", 24 * n) for n in range(1, nights + 1)]
        served = serve(catalog_of(row(1, 2), *rows), name=name)
        session = served.open()
        served.responder.requests.clear()
        with shrunk():
            assert [skip.start.run for skip in read_skips(session, Work(), 7)[1]] == rows[-1:]
        return sum(request.rows for request in served.responder.requests), len(served.responder.statements)

    (rows, few), (same_rows, more) = statements("Small", 100), statements("Large", 800)
    assert same_rows - rows == more - few <= 4  # Only the bisection grows.


def test_the_rows_held_can_be_limited():
    with shrunk(), closing(local(catalog_of(*(row(id, 1, start=id) for id in range(1, 100))))) as source:
        catalog = reader.read_catalog(source, Work(), days=None, most=20)
    assert (len(catalog.executions), catalog.since) == (20, at(80))


def test_a_fresh_read_shares_the_rows_that_have_not_changed():
    with closing(local(catalog_of(row(1, 1), row(2, 1)))) as source:
        follower = Follower(source, "test")
        before = follower.read(Work(), None).catalog.executions
        store(source, catalog_of(row(1, 1), row(2, 1, "S/C")))
        after = follower.read(Work(), None).catalog.executions
    assert after[0] is before[0]
    assert after[1].carries_flag


def test_jumps_in_the_ids_neither_make_a_catalog_large_nor_slow_it():
    rows = [row(10**13 * n, 1 + (n == 1), start=24 * n) for n in range(1, 30)]
    with closing(local(catalog_of(*rows))) as source:
        assert reader.read_catalog(source, Work(), days=1).executions == rows
        with shrunk():
            assert reader.read_catalog(source, Work(), days=1).latest(2) == rows[0]


def test_a_stray_old_row_is_no_sample_of_a_schedule_or_a_usual_time():
    stray = row(1, 1, seconds=9000), row(2, 2, parent=1)
    nightly = [row(10 + night, 1, start=24 * night, seconds=night) for night in range(100, 130)]
    with shrunk(), closing(local(catalog_of(*stray, *nightly))) as source:
        reading = analyse(reader.read_catalog(source, Work(), days=1))
    assert reading.catalog.runs_of(1) == [stray[0], *nightly[-12:]]
    assert (reading.schedules.of(1).runs, reading.history.usual_seconds(1)) == (nightly[-12:], 123.5)


def test_recent_skips_need_the_batch_and_any_package_that_has_come_back():
    rows = row(1, 2, "S/C"), row(2, 4), row(3, 1, start=200), row(4, 2, start=200, parent=3)
    catalog = catalog_of(row(0, 1), *rows, row(5, 3, start=200), row(6, 4, start=200))
    assert packages_concerned(catalog, 7) == {1, 2, 3}
