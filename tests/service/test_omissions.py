from dataclasses import replace

import pytest

from catalog_admin.db.read.elsewhere import read_unread_loads
from catalog_admin.domain.catalog.rows import LoggedError
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.service import files
from catalog_admin.service import session as sessions
from catalog_admin.work import Work
from tests.db.files.support import capture
from tests.estate import Estate, night
from tests.support import at, catalog_of, row, write_export

SOUND = Estate(16).nights(10).catalog(night(9, 12))
LAST_NIGHT, YEARS_AGO = at(night(9)), at(night(-900))


def serve_with_adf_runs(serve, *starts, catalog=SOUND):
    served = serve(catalog)
    served.database.execute(
        "CREATE SCHEMA adf\nGO\nCREATE TABLE adf.Execution (ExecutionID BIGINT, StartTime DATETIMEOFFSET(7))"
    )
    for id, start in enumerate(starts, 1):
        served.database.execute(f"INSERT adf.Execution VALUES ({id}, '{start}')")
    return served


def verdict(cli, *options, table="adf.Execution"):
    """The exit code of `check`, the severity of its finding, and whether other commands name the table."""
    check = cli("check", *options, "--format", "json")
    found = [each["severity"] for each in check.json["findings"] if each["kind"] == "unread_loads"]
    return check.code, found, table in cli("status", *options).err


@pytest.mark.parametrize(
    ("starts", "expected"),
    [
        ((), (0, [], False)),
        ((YEARS_AGO,), (0, ["info"], True)),
        ((YEARS_AGO, LAST_NIGHT), (1, ["warning"], True)),
    ],
)
def test_loads_that_log_to_adf_execution_are_never_ok(serve, cli, tmp_path, starts, expected):
    served = serve_with_adf_runs(serve, *starts)
    (tmp_path / "capture.txt").write_text("\n".join(capture(served.database)))
    files.save_snapshot(served.open(), tmp_path / "snapshot", files.Contents(days=5, redact=True), Work())
    assert verdict(cli, *served.options()) == expected
    assert verdict(cli, "--file", tmp_path / "capture.txt") == expected
    assert verdict(cli, "--file", tmp_path / "snapshot") == expected


def test_an_export_of_adf_execution_is_not_taken_for_the_other_runs(cli, tmp_path):
    folder = write_export(tmp_path / "export", SOUND)
    (folder / "adf.Execution.csv").write_text(
        "ExecutionID,ParentExecutionID,DataFactory,Pipeline,TriggerName,ExecutionStatus,NextLoadStatus,"
        f"StartTime,EndTime\n1,NULL,Factory,Load,Nightly,NULL,NULL,{LAST_NIGHT}.0000000 +00:00,NULL\n"
    )
    assert verdict(cli, "--file", folder) == (1, ["warning"], True)


def test_a_catalog_with_no_other_runs_is_not_ok_however_old_they_are(serve, cli):
    served = serve_with_adf_runs(serve, YEARS_AGO, catalog=catalog_of(now=LAST_NIGHT))
    assert verdict(cli, *served.options()) == (1, ["warning"], True)


@pytest.mark.parametrize("is_hidden", [False, True])
def test_adf_execution_may_be_in_use_if_it_cannot_be_read(serve, cli, is_hidden):
    served = serve_with_adf_runs(serve, YEARS_AGO)
    login = served.responder.logins["app"]
    login.denied.add(("SELECT", "adf.Execution"))
    if is_hidden:  # as it is from a login with no right on it
        login.hidden[".COLUMNS"] = "TABLE_SCHEMA = 'adf'"  # The responder gives a system view no schema.
    assert verdict(cli, *served.options()) == (1, ["warning"], True)


def test_the_service_report_names_the_loads_that_it_leaves_out(serve, cli, tmp_path):
    served, page = serve_with_adf_runs(serve, LAST_NIGHT), tmp_path / "report.html"
    cli(
        "report", "--from", at(night(1)).date(), "--to", at(night(8)).date(), "--out", page, *served.options()
    )
    assert "adf.Execution" in page.read_text(encoding="utf-8")


def test_a_refresh_sees_the_first_run_in_adf_execution(serve):
    served = serve_with_adf_runs(serve)
    session = served.open()
    assert session.read(Work()).catalog.unread_loads == ()
    served.database.execute(f"INSERT adf.Execution VALUES (1, '{LAST_NIGHT}')")
    assert session.refresh(Work()).catalog.unread_loads[0].last_start == LAST_NIGHT


def serve_upgraded(serve, last_id, last_start, catalog=SOUND):
    served = serve(catalog)
    served.database.execute(
        "CREATE SCHEMA ssis\nGO\nCREATE TABLE ssis.Execution (ExecutionID BIGINT, StartTime DATETIMEOFFSET)"
    )
    served.database.execute(f"INSERT ssis.Execution VALUES (0, '{YEARS_AGO}'), ({last_id}, '{last_start}')")
    return served


PER_NIGHT = len(SOUND.executions) // 10
PURGED = replace(SOUND, executions=RunTable.of(list(SOUND.executions)[PER_NIGHT:]))
WARNING, NOTE = (1, ["warning"], True), (0, ["info"], True)


@pytest.mark.parametrize(
    ("catalog", "last_id", "last_start", "expected"),
    [
        pytest.param(SOUND, 7000, LAST_NIGHT, WARNING, id="still in use"),
        pytest.param(SOUND, 3, at(night(5)), WARNING, id="used since the upgrade"),
        pytest.param(SOUND, 7000, at(night(-1)), NOTE, id="stopped at the upgrade"),
        pytest.param(PURGED, 7000, at(night(-1)), WARNING, id="the upgrade is purged"),
        pytest.param(PURGED, PER_NIGHT, at(night(-1)), NOTE, id="the IDs go on"),
        pytest.param(PURGED, 7000, at(night(-200)), NOTE, id="stopped long ago"),
        pytest.param(SOUND, SOUND.highest_id, SOUND.executions[-1].start, NOTE, id="a copy or a view"),
    ],
)
def test_the_old_table_of_an_upgraded_catalog(serve, cli, tmp_path, catalog, last_id, last_start, expected):
    served = serve_upgraded(serve, last_id, last_start, catalog)
    (tmp_path / "capture.txt").write_text("\n".join(capture(served.database)))
    files.save_snapshot(served.open(), tmp_path / "snapshot", files.Contents(redact=True), Work())
    folder = write_export(tmp_path / "export", catalog)
    (folder / "ssis.Package.csv").write_text("PackageID,ProjectName,PackageName\n1,Old,Old\n")
    (folder / "ssis.Execution.csv").write_text(
        "ExecutionID,ParentExecutionID,PackageID,ExecutionStatus,NextLoadStatus,StartTime,EndTime\n"
        f"{last_id},-1,1,F,R,{last_start},NULL\n0,-1,1,S,P,{YEARS_AGO},NULL\n"
    )
    assert verdict(cli, *served.options(), table="ssis.Execution") == expected
    for name in ("capture.txt", "snapshot", "export"):
        assert verdict(cli, "--file", tmp_path / name, table="ssis.Execution") == expected, name


def test_a_copy_keeps_the_doubt_about_a_table_that_could_not_be_read(serve, cli, tmp_path):
    served = serve_upgraded(serve, 7000, YEARS_AGO)
    served.responder.logins["app"].denied.add(("SELECT", "ssis.Execution"))
    session = served.open()
    files.save_snapshot(session, tmp_path / "snapshot", files.Contents(), Work())
    with session.source.engine.connect() as connection:
        lines = connection.exec_driver_sql(files.capture_script()).scalars().all()
    (tmp_path / "capture.txt").write_text("\n".join(lines))
    for options in (served.options(), *(("--file", tmp_path / n) for n in ("snapshot", "capture.txt"))):
        assert verdict(cli, *options, table="ssis.Execution") == WARNING


def test_a_login_that_sees_only_the_old_schema_is_told(serve, cli):
    served = serve(SOUND)
    served.database.execute("""CREATE SCHEMA ssis
GO
CREATE TABLE ssis.Package (PackageID INT, ProjectName VARCHAR(255), PackageName VARCHAR(255))
CREATE TABLE ssis.Execution (ExecutionID BIGINT, ParentExecutionID BIGINT, PackageID INT,
    ExecutionStatus VARCHAR(1), NextLoadStatus VARCHAR(1), StartTime DATETIME, EndTime DATETIME)""")
    login = served.responder.logins["app"]
    login.denied.add(("SELECT", "bfx.Execution"))
    login.hidden[".COLUMNS"] = "TABLE_SCHEMA = 'bfx'"
    assert verdict(cli, *served.options(), table="bfx.Execution") == WARNING


def test_a_command_asks_for_the_last_unread_run_once(serve, cli, monkeypatch):
    served, asked = serve_with_adf_runs(serve, LAST_NIGHT), []
    monkeypatch.setattr(sessions, "read_unread_loads", lambda *on: asked.append(1) or read_unread_loads(*on))
    assert (cli("check", *served.options()).code, len(asked)) == (1, 1)


@pytest.mark.parametrize(("longest", "is_cut"), [(200, False), (256, True), (300, False)])
def test_messages_that_sqlcmd_has_cut(tmp_path, cli, longest, is_cut):
    errors = [LoggedError(1, "1", "x" * length) for length in (40, longest)]
    folder = write_export(tmp_path / "export", catalog_of(row(1, 1, "F/R")), errors)
    assert ("probably cut" in cli("status", "--file", folder).err) == is_cut
