"""Reading part of a catalog gives the answers of the whole."""

from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.db.read import executions, reader
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.forecast.now import statuses
from catalog_admin.domain.history.history import History
from catalog_admin.work import Work
from tests.db.read.support import answers, local, shrunk
from tests.support import catalog_of, row


@pytest.mark.parametrize("days", [0, 3, 20])
def test_part_of_a_catalog_gives_the_answers_of_the_whole(demo, vendor, days):
    for whole in (demo.catalog, vendor.catalog):
        with shrunk(), patch.object(executions, "PAGE_ROWS", 400), closing(local(whole)) as source:
            part = reader.read_catalog(source, Work(), days)
        assert len(part.by_id) < len(whole.by_id)
        from_id = part.unread.period_from_id
        assert {run for run in whole.executions if run.id >= from_id} <= set(part.executions)
        assert answers(History(part), from_id) == answers(History(whole), from_id)
        assert {skip.start.run.id for skip in History(part).skips if skip.silent} <= {
            skip.start.run.id for skip in History(whole).skips if skip.silent
        }


def test_old_open_rows_and_retired_packages_are_found_on_the_server(serve):
    rows = [
        row(1, 1, "E/C", seconds=None),
        row(2, 2, "F/R"),
        row(3, 3, "S/C", parent=2),
        row(4, 4, seconds=300),
    ]
    rows += [row(id, (1, 4)[id % 2], start=24 * id, seconds=(60, 0.5)[id % 2]) for id in range(5, 300)]
    whole = catalog_of(
        *rows, packages=[Package(4, "Project", "Disabled", enabled=False)], counted=frozenset({4})
    )
    served = serve(whole)
    session = served.open()
    with shrunk():
        reading = session.read(Work())
        again = [session.refresh(Work()) for _ in range(2)]
    assert len(reading.catalog.by_id) < 280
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
def test_any_history_has_the_latest_state_of_the_whole(history, disabled):
    whole = from_history(history, disabled)
    with shrunk(), closing(local(whole)) as source:
        scanned = reader.read_catalog(source, Work(), days=1)
    assert [(s.latest, s.next_start, s.unfinished) for s in statuses(History(scanned))] == [
        (s.latest, s.next_start, s.unfinished) for s in statuses(History(whole))
    ]


def test_jumps_in_the_ids_neither_make_a_catalog_large_nor_slow_it():
    rows = [row(10**13 * n, 1 + (n == 1), start=24 * n) for n in range(1, 30)]
    with closing(local(catalog_of(*rows))) as source:
        assert reader.read_catalog(source, Work(), days=1).executions == rows
        with shrunk():
            assert reader.read_catalog(source, Work(), days=1).latest(2) == rows[0]


def test_a_stray_old_row_is_no_sample_of_a_schedule_or_a_usual_time():
    stray = row(1, 1, start=-24_000, seconds=9000), row(2, 2, start=-24_000, parent=1)
    nightly = [row(10 + night, 1, start=24 * night, seconds=night) for night in range(100, 130)]
    with shrunk(), closing(local(catalog_of(*stray, *nightly))) as source:
        reading = Analysis(reader.read_catalog(source, Work(), days=1))
    assert reading.catalog.runs_of(1) == [stray[0], *nightly[-16:]]
    assert (reading.schedules.of(1).runs, reading.history.durations.usual_seconds(1)) == (nightly, 122)
