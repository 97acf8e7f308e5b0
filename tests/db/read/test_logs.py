"""New counts and moves are found from the end of their tables, whenever their runs began."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from sqlalchemy import BigInteger, Column, MetaData

from catalog_admin.db import tables
from catalog_admin.db.read import logs, marks, refresh
from catalog_admin.domain.catalog.rows import Mark, MarkMove, RowCount
from catalog_admin.service.following import ask
from catalog_admin.service.volumes import mark_history
from catalog_admin.work import Work
from tests.support import catalog_of, row

RUNS = 3_000
LONG = 20  # a run that stays open while all the others pass


def busy(runs):
    rows = [row(id, 2, start=id / 12, seconds=200) for id in range(1, runs + 1)]
    rows[LONG - 1] = row(LONG, 1, "E/C", start=LONG / 12, seconds=None)
    return catalog_of(*rows), [RowCount(run.id, "", "Insert", 100) for run in rows]


@pytest.fixture(autouse=True)
def _few_rows_are_recent():
    recent = patch.multiple(refresh, OVERLAP_ROWS=5, RECENT_ROWS=20, SAMPLE_ROWS=10)
    with recent, patch.multiple(logs, BLOCK_RUNS=10, _LATE_ROWS=2):
        yield


def test_a_refresh_makes_the_server_scan_only_the_ends_of_its_tables(postgresql):
    catalog, counts = busy(RUNS)
    database = postgresql(catalog, (), counts)
    database.run("UPDATE bfx.execution SET batch_start_time = start_time")
    database.run("VACUUM ANALYZE")
    session = database.open()
    session.read(Work())

    def refreshed():
        before = database.rows_scanned(session.source)
        rows = session.refresh(Work()).readings.rows
        return rows, database.rows_scanned(session.source) - before

    assert refreshed()[1] < RUNS / 10
    database.run(
        f"""INSERT INTO bfx.execution SELECT {RUNS + 1}, -1, 2, 'S', 'P', start_time, end_time
            FROM bfx.execution WHERE execution_id = {RUNS};
        INSERT INTO bfx.row_count VALUES ({RUNS + 1}, '', 'Insert', 7)"""
    )
    rows, scanned = refreshed()
    assert (rows[RUNS + 1], scanned < RUNS / 10) == (7, True)

    database.run(
        f"""INSERT INTO bfx.row_count VALUES ({LONG}, '', 'Insert', 5);
        UPDATE bfx.execution SET execution_status = 'S', next_load_status = 'P', end_time = start_time
        WHERE execution_id = {LONG}"""
    )
    assert refreshed()[0][LONG] == 105

    database.run("DELETE FROM bfx.row_count WHERE row_count < 100")
    assert RUNS + 1 not in refreshed()[0]


def test_serial_numbers_may_start_at_the_lowest_bigint_on_sql_server(serve):
    served = serve(busy(60)[0])
    with_serial = tables.row_count.to_metadata(MetaData())
    with_serial.append_column(Column("RowCountID", BigInteger))

    def log(first, ids):
        rows = [{"RowCountID": first + n, "ExecutionID": id, "RowCount": 9} for n, id in enumerate(ids)]
        served.database.load("[bfx].[RowCount]", rows)

    served.database.execute("DROP TABLE [bfx].[RowCount]")
    served.database.create(with_serial)
    log(-(2**63), range(1, 61))
    session = served.open()
    session.read(Work())
    log(100 - 2**63, [LONG])
    served.database.execute(f"UPDATE bfx.Execution SET EndTime = StartTime WHERE ExecutionID = {LONG}")
    served.responder.requests.clear()
    assert session.refresh(Work()).readings.rows[LONG] == 18
    assert any("[RowCountID] >= -9" in sent for sent in served.responder.statements)


def test_a_marks_moves_are_read_back_only_until_there_are_enough(serve):
    moves = [MarkMove(1 if id > 2 else 2, str(id), str(id - 1), id, 2, None) for id in range(1, 61)]
    known = [Mark(id, "S", f"O{id}", "V", "7", "6", 1) for id in (1, 2)]
    session = serve(replace(busy(60)[0], marks=known), mark_moves=moves).open()
    with patch.object(marks, "FIRST_MOVES", 4):
        found = ask(session.source, Work(), marks.read_moves, [1, 2], lambda own: len(own) > 5)
        assert [move.execution_id for move in mark_history(session, 1, Work())] == list(range(3, 61))
    assert {id: [move.execution_id for move in own] for id, own in found.items()} == {
        1: list(range(49, 61)),
        2: [1, 2],
    }
