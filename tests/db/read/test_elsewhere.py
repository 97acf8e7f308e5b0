"""A table of another database: read from the server, captured, copied and imported, or done without."""

import csv
from contextlib import closing

import pytest
from sqlalchemy import BigInteger, Unicode

from catalog_admin.db import tables
from catalog_admin.db.job_commands import names_in, package_part, started_in
from catalog_admin.db.read import elsewhere
from catalog_admin.db.read.jobs import read_jobs
from catalog_admin.db.traits import Private, column
from catalog_admin.domain.wording import TEXT_LEFT_OUT
from catalog_admin.service import files
from catalog_admin.work import Work
from tests.db.files.support import capture, crlf
from tests.msdb import export_elsewhere, serve_elsewhere
from tests.support import SAMPLES, at, catalog_of, row, write_export
from tests.tds import Login

SECRET = "hunter2"
JOB = "0A1B2C3D-0000-4000-8000-00000000000A"
DEPLOYED = r'/ISSERVER "\"\SSISDB\Live DW\Project\P1.dtsx'
COMMANDS = {
    rf'{DEPLOYED}\"" /SERVER dw /Par "\"$Project::Password\"";{SECRET},x /Par a.dtsx': DEPLOYED,
    rf'/FILE "\"D:\My loads\P2.DTSX\"" /DECRYPT {SECRET}': r'/FILE "\"D:\My loads\P2.DTSX',
    rf'/DECRYPT {SECRET} /FILE "D:\P3.dtsx"': r"D:\P3.dtsx",
    rf"/FILE x /DECRYPT {SECRET} /CONFIG P4.dtsx": "P4.dtsx",
    rf"dtexec -De {SECRET} -F \\share\P5.dtsx": r"\\share\P5.dtsx",
    f"DECLARE @p SYSNAME = '{SECRET}',\r\n@i INT\r\nEXEC create_execution N'P6.dtsx', '{SECRET}'": "P6.dtsx",
    f"sqlcmd -P {SECRET}": None,
}
CATALOG = catalog_of(row(1, 1), settings={"SSISDB": "Other]DB"})
ACTIONS = {"on_success_action": 3, "on_success_step_id": 0, "on_fail_action": 2, "on_fail_step_id": 0}
STEPS = [
    {"job_id": JOB, "step_id": id, "step_name": f"Step {id}", "subsystem": "SSIS", "command": text, **ACTIONS}
    for id, text in enumerate(COMMANDS, 1)
]
BACKUP = STEPS[-1] | {"job_id": JOB.replace("A", "B"), "subsystem": "TSQL", "step_name": "Backup"}


@pytest.fixture
def served(serve, responder):
    made = serve(CATALOG)
    job = {"job_id": JOB, "name": "Nächtlich", "enabled": 1, "start_step_id": 1, "date_modified": at(0)}
    serve_elsewhere(responder, {tables.job: [job], tables.job_step: [*STEPS, BACKUP]})
    return made


def read(session, *wanted, **options):
    return elsewhere.read_elsewhere(session.source, wanted, CATALOG.settings, Work(), **options)


def in_file(path, table):
    with closing(files.open_file(path, Work())) as session:
        session.read(Work())
        return read(session, table).rows.get(table)


def copies(served, folder, **asked):
    (folder / "capture.txt").write_text("\n".join(capture(served.database, **asked)))
    files.save_snapshot(served.open(), folder / "snapshot", files.Contents(**asked), Work())
    return folder / "capture.txt", folder / "snapshot"


def commands(rows):
    return [step["command"] for step in sorted(rows, key=lambda step: step["step_id"])]


def test_one_statement_reads_the_jobs_that_run_packages_and_no_parameter(served, responder, odbc_driver):
    session = served.open(driver=odbc_driver)
    before = len(responder.statements)
    found = read(session, tables.job, tables.job_step).rows
    assert sum("msdb" in text for text in responder.statements[before:]) == 1
    assert commands(found[tables.job_step]) == list(COMMANDS.values()) == list(map(package_part, COMMANDS))
    assert [(job["name"], job["server_time"]) for job in found[tables.job]] == [("Nächtlich", CATALOG.now)]


def test_of_a_step_that_starts_jobs_only_their_names_are_kept(serve, responder, tmp_path):
    command = (
        f"PRINT 'Next: sp_start_job ' -- {SECRET}\r\nSET @p = '{SECRET}' /* sp_start_job '{SECRET}' */\r\n"
        "EXEC msdb.dbo.[sp_start_job] N'Bob''s load'\r\n"
        f"EXEC SP_START_JOB\r\n\t@job_name = 'Mart', @step_name = '{SECRET}'; EXEC sp_start_job @p"
    )
    state = {"enabled": 1, "start_step_id": 1, "date_modified": at(0)}
    ids = {
        name: JOB.replace("A", letter) for name, letter in [("Bob's load", "A"), ("Mart", "B"), ("Top", "C")]
    }
    rows = {
        tables.job: [{"job_id": id, "name": name, **state} for name, id in ids.items()],
        tables.job_step: [
            STEPS[0],
            STEPS[1] | {"job_id": ids["Mart"]},
            BACKUP | {"job_id": ids["Top"], "command": command},
        ],
        tables.job_schedule: [],
        tables.schedule: [],
    }
    served = serve(CATALOG)
    serve_elsewhere(responder, rows)
    export_elsewhere(export := write_export(tmp_path / "export", CATALOG), rows)
    files.save_snapshot(served.open(), tmp_path / "redacted", files.Contents(redact=True), Work())

    top = read_jobs(served.open().source, CATALOG, Work()).all[-1]
    assert [(step.package, step.starts) for step in top.steps] == [("", ("Bob's load", "Mart"))]
    for path in export, *copies(served, tmp_path):
        kept = commands(in_file(path, tables.job_step))
        assert sorted(job for each in kept for job in started_in(each)) == ["Bob's load", "Mart"]
        assert SECRET not in str(kept)
    started = {
        job for each in commands(in_file(tmp_path / "redacted", tables.job_step)) for job in started_in(each)
    }
    assert len(started) == 2
    assert started < {job["name"] for job in in_file(tmp_path / "redacted", tables.job)} - set(ids)


def test_only_a_deployed_package_has_a_project():
    assert list(map(names_in, COMMANDS.values())) == [
        ("Project", "P1"),
        *(("", f"P{number}") for number in range(2, 7)),
        ("", ""),
    ]


def test_a_capture_and_a_snapshot_hold_what_the_server_gives(served, tmp_path):
    live = read(served.open(), tables.job, tables.job_step).rows
    for path in copies(served, tmp_path, error_text=True, private_values=True):
        assert {table: in_file(path, table) for table in live} == live
        assert in_file(path, tables.schedule) is None
    assert commands(in_file(SAMPLES / "capture-3.txt", tables.job_step)) == list(COMMANDS.values())


def test_a_redacted_step_still_names_its_package(served, tmp_path):
    files.save_snapshot(served.open(), tmp_path / "s", files.Contents(redact=True), Work())
    assert names_in(commands(in_file(tmp_path / "s", tables.job_step))[0]) == ("Project_001", "Package_001")
    assert not any(word.encode() in (tmp_path / "s").read_bytes() for word in ("Live DW", "Nächtlich", JOB))


@pytest.mark.parametrize("quoted", [True, False])
def test_an_export_loses_its_parameters_on_reading(tmp_path, quoted):
    folder = write_export(tmp_path / "export", CATALOG)
    lines = [[*STEPS[0], "last_run_date"], *([*map(str, step.values()), "0"] for step in STEPS)]
    with (folder / "results.csv").open("w", newline="") as file:
        csv.writer(file).writerows(lines) if quoted else file.write(crlf(*map(",".join, lines)))
    assert commands(in_file(folder, tables.job_step)) == list(COMMANDS.values())


def test_a_damaged_export_is_passed_over_and_not_quoted(tmp_path, cli):
    folder = write_export(tmp_path / "export", CATALOG)
    (folder / "sysjobsteps.csv").write_text(crlf(",".join(STEPS[0]), f"{JOB},{SECRET},a,SSIS,b,3,0,2,0"))
    result = cli("status", "--file", folder)
    assert (result.code, "passed over" in result.err, SECRET in result.out + result.err) == (0, True, False)


@pytest.mark.parametrize(
    "limits", [{"denied": {("SELECT", "dbo.sysjobsteps")}}, {"databases": {"BimlCatalog"}}]
)
def test_a_login_that_may_not_read_it_does_without(served, responder, tmp_path, limits):
    import pyodbc

    responder.logins["app"] = Login("app", **limits)
    found = read(served.open(), tables.job, tables.job_step)
    assert (found.rows, bool(found.failure)) == ({}, True)
    with closing(pyodbc.connect(responder.connection_string("BimlCatalog"), autocommit=True)) as connection:
        lines = [line for (line,) in connection.execute(files.capture_script())]
    (tmp_path / "capture.txt").write_text("\n".join(lines))
    assert in_file(tmp_path / "capture.txt", tables.job) is None


def test_a_slow_database_is_given_up(served, responder, monkeypatch):
    monkeypatch.setattr(elsewhere, "QUERY_SECONDS", 1)
    session = served.open()
    responder.faults.stall("msdb")
    assert "too long" in read(session, tables.job).failure.title
    assert read(session, tables.job).rows[tables.job]


def test_a_home_that_a_setting_names_with_hidden_rows_and_private_text(serve, responder, tmp_path):
    table = tables.declare(
        "notes",
        column("note_id", BigInteger, required=True),
        column("note", Unicode(), private=Private.MESSAGE, capture_length=100),
        words="notes",
        signature="note_id note",
        captured="note_id note",
        home=tables.Home("SSISDB", "catalog", setting="SSISDB"),
        rows="note_id - 1 <= (SELECT MAX(ExecutionID) FROM bfx.Execution)",
    )
    try:
        served = serve(CATALOG)
        serve_elsewhere(responder, {table: [{"note_id": id, "note": SECRET} for id in (1, 2, 3)]}, "Other]DB")
        for path in copies(served, tmp_path):
            assert in_file(path, table) == [{"note_id": id, "note": TEXT_LEFT_OUT} for id in (1, 2)]
        assert read(served.open(), table, only="note_id = 2").rows[table] == [{"note_id": 2, "note": SECRET}]
        responder.logins["app"].hidden["catalog.notes"] = "note_id = 2"
        assert read(served.open(), table).rows[table] == [{"note_id": 1, "note": SECRET}]
    finally:
        del tables.ELSEWHERE[table]
