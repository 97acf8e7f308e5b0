import pytest

from catalog_admin.domain.catalog.rows import LoggedError
from catalog_admin.service import files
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


def verdict(cli, *options):
    """The exit code of `check`, the severity of its finding, and whether other commands name the table."""
    check = cli("check", *options, "--format", "json")
    found = [each["severity"] for each in check.json["findings"] if each["kind"] == "unread_loads"]
    return check.code, found, "adf.Execution" in cli("status", *options).err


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
    assert session.read(Work()).catalog.unread_loads is None
    served.database.execute(f"INSERT adf.Execution VALUES (1, '{LAST_NIGHT}')")
    assert session.refresh(Work()).catalog.unread_loads.last_start == LAST_NIGHT


@pytest.mark.parametrize(("longest", "is_cut"), [(200, False), (256, True), (300, False)])
def test_messages_that_sqlcmd_has_cut(tmp_path, cli, longest, is_cut):
    errors = [LoggedError(1, "1", "x" * length) for length in (40, longest)]
    folder = write_export(tmp_path / "export", catalog_of(row(1, 1, "F/R")), errors)
    assert ("probably cut" in cli("status", "--file", folder).err) == is_cut
