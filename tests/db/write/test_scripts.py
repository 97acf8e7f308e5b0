"""Scripts: their effect on the responder, and their grammar by Microsoft's parser."""

import re
from contextlib import closing

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sqlalchemy import Column, MetaData, Table

from catalog_admin.db import tables
from catalog_admin.db.files.rows import table_rows
from catalog_admin.db.traits import is_required
from catalog_admin.db.write.tsql import literal, remark
from catalog_admin.domain.changes.model import COLUMNS
from catalog_admin.domain.changes.requests import ClearFlags, CloseRuns, SetSettings, Undo
from catalog_admin.errors import AdminError
from catalog_admin.paths import bundled
from catalog_admin.service import changes
from catalog_admin.service.opening import open_target
from catalog_admin.work import Work
from tests.db.write.support import (
    CUSTOMER,
    EXPIRY,
    REQUESTS,
    contents,
    make,
    prepare,
    setting,
    start_sql,
    warehouse,
)
from tests.server import Served
from tests.support import catalog_of, row, write_export
from tests.tds import assert_parses

HOSTILE = "O'Brien]; */ /* --\r\nGO\n:!! dir $(PATH) DELETE bfx.Package \\"


def reverse(script):
    return script.replace("@reverse BIT = 0", "@reverse BIT = 1")


def errors(database, script):
    return [error.number for error in database.run(script).errors]


def test_a_script_does_what_the_program_does_and_reverses_it(served, any_request):
    before, session = contents(served), served.open()
    proposal = prepare(session, any_request)
    make(session, any_request)
    changed, undo = contents(served), prepare(session, Undo()).script()
    script = proposal.script()
    for text, expected in ((undo, before), (script, changed), (reverse(script), before)):
        assert served.database.run(text).messages == [f"Rows changed: {len(proposal.change.edits)}"]
        again = served.database.run(text)
        assert (again.errors, again.messages) == (
            [],
            ["The rows already hold these values. Nothing was changed."],
        )
        assert contents(served) == expected
    for text in (script, undo, proposal.statements):
        assert_parses(text)


def test_hostile_names_and_reasons_stay_text(serve, any_request):
    names = [f"{HOSTILE}{number}" for number in range(9)]
    served = serve(warehouse(names, Owner=HOSTILE), name="Biml'Catalog]")
    script = prepare(served.open(), any_request).script(HOSTILE)
    before = contents(served)
    assert errors(served.database, script) == []
    assert contents(served) != before
    assert errors(served.database, reverse(script)) == []
    assert contents(served) == before
    assert "$(" not in script
    assert not any(line.strip().startswith(("GO", ":")) for line in script.splitlines())
    assert_parses(script)


def test_any_text_is_one_line_that_means_the_same(served):
    @given(st.text(st.characters(codec="utf-8", max_codepoint=0xFFFF, min_codepoint=1), max_size=80))
    @example(HOSTILE)
    @example("é" * 80)
    def check(text):
        written = literal(text)
        assert written.isascii()
        assert written.isprintable()
        assert served.database.execute(f"SELECT {written} {remark(text)}") == [(text,)]

    check()
    assert literal("a😀") == "N'a' + NCHAR(55357) + NCHAR(56832)"


def test_a_script_refuses_any_other_database(served, serve, tmp_path):
    live = prepare(served.open(), REQUESTS["set"]).script()
    with closing(open_target(write_export(tmp_path / "export", warehouse()), Work())) as session:
        offline = changes.script_for(session, session.read(Work()), REQUESTS["set"])
    copy = serve(warehouse(), name="Copy")
    assert errors(copy.database, live) == [50001]
    assert errors(served.responder.add_database("Empty"), offline) == [50001]
    copy.database.execute("UPDATE bfx.Execution SET StartTime = DATEADD(minute, 1, StartTime)")
    assert errors(copy.database, offline) == [50001]
    assert setting(copy) == "0"
    assert (errors(served.database, offline), setting(served)) == ([], "16")
    assert_parses(offline)


def test_a_refusal_leaves_no_transaction_open(served):
    script = prepare(served.open(), SetSettings({EXPIRY: "16", "Owner": "日本"})).script()
    with served.database.connect() as ssms:
        assert [error.number for error in ssms.run(script).errors] == [50004]
        assert ssms.execute("SELECT @@TRANCOUNT") == [(0,)]
    assert setting(served) == "0"


def test_a_late_reverse_brings_no_flag_back(served):
    script = prepare(served.open(), REQUESTS["clear"]).script()
    served.database.execute(script)
    served.database.execute(start_sql(CUSTOMER))
    assert errors(served.database, reverse(script)) == [50003]


def test_disabling_late_is_the_choice_of_whoever_runs_it(served):
    before, script = contents(served)[1], prepare(served.open(), REQUESTS["disable"]).script()
    served.database.execute(start_sql(CUSTOMER))
    assert errors(served.database, script) == [50003]
    assert errors(served.database, script.replace("started BIT = 0", "started BIT = 1")) == []
    assert contents(served)[1] != before
    assert errors(served.database, reverse(script)) == []
    assert contents(served)[1] == before


def test_a_script_sets_the_options_that_sqlcmd_lacks(served):
    script = prepare(served.open(), REQUESTS["clear"]).script()
    first = script.index("UPDATE ")
    assert all(option in script[:first] for option in ("QUOTED_IDENTIFIER ON", "XACT_ABORT ON", "ANSI_NULLS"))


def test_the_header_says_how_to_see_a_failure_under_sqlcmd(served):
    header = prepare(served.open(), REQUESTS["clear"]).script().split("DECLARE")[0]
    assert all(words in header for words in (" -b ", "-G"))


def test_each_comparison_of_two_texts_names_its_collation(served, any_request):
    script = prepare(served.open(), any_request).script()
    texts = r"t\.(Configuration(Code|Key)|ExecutionStatus|NextLoadStatus)\b.* = .*"
    assert all("COLLATE" in match[0] for match in re.finditer(texts, script))


def test_an_executing_row_keeps_the_end_time_that_it_has(serve):
    served = serve(catalog_of(row(1, 1, "E/C", seconds=0.25), row(2, 2, "C/C", seconds=None, parent=1)))
    before, script = contents(served), prepare(served.open(), CloseRuns([1])).script()
    served.database.execute(script)
    assert [run[3:5] for run in contents(served)[2]] == [("A", "P"), ("A", "P")]
    assert contents(served)[2][0][6] == before[2][0][6]
    served.database.execute(reverse(script))
    assert contents(served) == before


def test_a_script_for_more_rows_than_one_insert_takes(serve):
    served = serve(catalog_of(*(row(id, id, "S/C") for id in range(1, 1101))))
    script = prepare(served.open(), ClearFlags(range(1, 1101))).script()
    assert served.database.run(script).messages == ["Rows changed: 1100"]
    assert_parses(script)


def test_there_is_no_script_for_nothing(served):
    with pytest.raises(AdminError, match="nothing to change"):
        prepare(served.open(), SetSettings({EXPIRY: "0"})).script()


def test_the_manual_grants_each_column_that_is_written():
    grants = bundled("docs", "changes.md").read_text(encoding="utf-8").split("```sql")[1].split("```")[0]
    for table, columns in COLUMNS.items():
        assert re.search(rf"GRANT UPDATE \({', '.join(columns)}.*\[{table}]", grants)
    assert_parses(grants)


def test_a_catalog_from_2018_without_optional_columns(responder, any_request):
    database = responder.add_database("Old")
    responder.set_clock(warehouse().now)  # The script and the change must close a run at the same second.
    for table, rows in table_rows(warehouse()).items():
        if table in tables.REQUIRED_TABLES:
            kept = [c for c in table.c if is_required(c) or c.name == "IsEnabled"]
            schema = table.schema.replace("bfx", "ssis")
            database.create(
                Table(table.name, MetaData(), *(Column(c.name, c.type) for c in kept), schema=schema)
            )
            database.load(f"{schema}.{table.name}", [{c.name: each[c.name] for c in kept} for each in rows])
    served = Served(responder, database, [])
    with closing(served.open()) as session:
        before, script = contents(served, "ssis"), prepare(session, any_request).script()
        make(session, any_request)
    assert contents(served, "ssis") != before
    assert errors(database, reverse(script)) == []
    assert contents(served, "ssis") == before
