"""What SSISDB shows of a run: on a server, in copies and in exports, and when it shows nothing."""

from dataclasses import replace

import pytest

from catalog_admin.db import tables
from catalog_admin.db.files.rows import ssisdb_rows
from catalog_admin.db.read import elsewhere
from catalog_admin.domain.catalog.rows import LoggedError
from catalog_admin.domain.catalog.ssisdb import SsisExecution
from catalog_admin.domain.changes.requests import CloseRuns
from catalog_admin.domain.failures.choices import Remedy
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.service import changes, checkup, files
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.explain import as_text, explain
from catalog_admin.service.failures import failure_report, rerun_advice
from catalog_admin.work import Work
from tests.db.files.support import capture, crlf
from tests.msdb import serve_elsewhere
from tests.support import at, catalog_of, row, write_export
from tests.tds import Login, assert_parses

SECRET, BATCH, CHILD, NIGHT = "jane.roe", 11, 12, 121
JSON = ("--format", "json")
STOPPED = SsisExecution(70, 3, "P1", r"DW\ops", at(NIGHT), at(NIGHT, 30))
RUNNING = SsisExecution(70, 2, "P1", "", at(NIGHT))


def history(shown, last="E/C", hours=0.01, **more):
    """Five good nights and a sixth that is open or failed, of which only the batch names its execution."""
    rows = []
    for id, start in zip(range(1, 12, 2), range(1, NIGHT + 1, 24), strict=True):
        codes = last if id == BATCH else "S/P"
        seconds = None if codes == "E/C" else 600
        rows += [row(id, 1, codes, start, seconds), row(id + 1, 2, codes, start, seconds, parent=id)]
    return catalog_of(*rows, now=at(NIGHT + hours), ssisdb={BATCH: shown}, **more)


def message(id, text, package="P2.dtsx", kind=120, operation=70):
    return dict(
        zip(tables.ssis_message.c.keys(), (id, operation, kind, -1071636471, package, text), strict=True)
    )


MESSAGES = [
    message(1, "P2:Warning: slow", kind=110),
    message(2, "Other:Error: not ours", operation=69),
    message(3, f"Load orders:Error: Bad value '{SECRET}'."),
    message(4, "P1:Error: The child failed.", "P1.dtsx"),
]


@pytest.fixture
def with_ssisdb(serve, responder):
    def made(catalog, errors=(), name=None):
        served = serve(catalog, errors)
        rows = {tables.ssis_execution: ssisdb_rows(catalog), tables.ssis_message: MESSAGES}
        serve_elsewhere(responder, rows, name)
        return served

    return made


def stuck(analysis):
    return [finding for finding in triage(analysis).findings if finding.kind == "stuck_run"]


def probed(served):
    found = checkup.examine(served.profile(), Work(), "secret")
    return next(probe for probe in found.probes if probe.subject == "SSISDB")


def warnings(session):
    return " ".join(changes.prepare(session, CloseRuns((BATCH,)), Work()).effects.warnings)


def test_an_ended_run_is_dead_at_once_everywhere(with_ssisdb, odbc_driver):
    served = with_ssisdb(history(STOPPED, settings={"SSISDB": "Engine"}), name="Engine")
    session = served.open(driver=odbc_driver)
    analysis = session.read(Work())
    assert analysis.catalog.ssisdb == {BATCH: STOPPED, CHILD: STOPPED}
    (finding,) = stuck(analysis)
    assert (finding.severity, finding.fix.request) == ("critical", CloseRuns((BATCH, CHILD)))
    assert r"cancelled by DW\ops" in finding.summary
    assert SECRET not in repr(finding)
    assert [cell.state for cell in analysis.ledger.cells_of(analysis.catalog.by_id[BATCH])] == [
        LoadState.ABORTED
    ]
    assert rerun_advice(session, 1, None, Work()).recommended == Remedy.CLOSE_FIRST
    assert "Make sure" not in warnings(session)
    told = " ".join(as_text(explain(session, str(BATCH), Work())))
    assert f"P2, according to SSISDB: Bad value '{SECRET}'." in told
    assert "whether it is alive" not in told


def test_a_run_that_succeeded_unrecorded_may_have_loaded(with_ssisdb):
    session = with_ssisdb(history(replace(STOPPED, status=7, stopped_by=""))).open()
    assert "load it twice" in stuck(session.read(Work()))[0].advice
    assert "load it twice" in warnings(session)


def test_a_long_run_that_is_running_is_reported_but_not_offered_for_closing(with_ssisdb):
    session = with_ssisdb(history(RUNNING, hours=9)).open()
    (finding,) = stuck(session.read(Work()))
    assert (finding.severity, finding.fix, "killed" in finding.summary) == ("critical", None, False)
    assert "SSISDB shows its execution 70 as running." in warnings(session)
    assert rerun_advice(session, 1, None, Work()).recommended == Remedy.WAIT


@pytest.mark.parametrize(
    "other",
    [
        {"package_name": "P9"},
        {"start": at(1), "end": at(2)},
        {"start": at(200), "end": at(201)},
        {"status": 42},
    ],
)
def test_an_execution_of_another_server_with_the_same_id_proves_nothing(with_ssisdb, other):
    assert with_ssisdb(history(replace(STOPPED, **other))).open().read(Work()).catalog.ssisdb == {}


@pytest.mark.parametrize(
    "limits",
    [
        {"denied": {("SELECT", "catalog.executions")}},
        {"databases": {"BimlCatalog"}},
        {"hidden": {"catalog.executions": "execution_id = 70"}},
    ],
)
def test_a_denied_or_hidden_row_proves_nothing(with_ssisdb, responder, limits):
    served = with_ssisdb(history(STOPPED))
    responder.logins["app"] = Login("app", **limits)
    session = served.open()
    assert stuck(session.read(Work())) == []
    assert "Make sure that it is gone" in warnings(session)
    probe = probed(served)
    assert (probe.tone, "ssis_logreader ADD MEMBER [app]" in probe.grants[0]) == (Tone.INFO, True)
    assert_parses(probe.grants[0])
    assert_parses(probe.grants[0].partition("N'")[2].removesuffix("';").replace("''", "'"))


def test_a_login_that_sees_the_latest_runs_needs_no_grant(with_ssisdb):
    probe = probed(with_ssisdb(history(STOPPED)))
    assert (probe.tone, probe.grants) == (Tone.GOOD, ())


def test_a_slow_or_broken_ssisdb_fails_no_check_and_is_asked_again(with_ssisdb, responder, monkeypatch):
    monkeypatch.setattr(elsewhere, "QUERY_SECONDS", 1)
    session = with_ssisdb(history(STOPPED)).open()
    for fault in (responder.faults.stall, responder.faults.drop):
        fault("SSISDB")
        assert stuck(session.refresh(Work())) == []
    assert stuck(session.refresh(Work()))


def test_a_run_that_finishes_between_the_two_reads_is_not_dead(with_ssisdb, responder):
    served = with_ssisdb(history(replace(STOPPED, status=7)))
    finish = "UPDATE bfx.Execution SET ExecutionStatus = 'S', EndTime = StartTime WHERE EndTime IS NULL"
    responder.faults.call("SSISDB", lambda _: served.database.execute(finish))
    assert served.open().read(Work()).catalog.ssisdb == {}


@pytest.mark.parametrize(("shown", "more"), [(RUNNING, 1), (STOPPED, 0)])
def test_a_quiet_refresh_takes_one_statement_more_at_most(with_ssisdb, responder, shown, more):
    session = with_ssisdb(history(shown)).open()
    session.read(Work())
    before = len(responder.statements)
    assert session.refresh(Work()).catalog.ssisdb[CHILD] == shown
    asked = [
        text for text in responder.statements[before:] if "SSISDB" in text or "ServerExecutionID" in text
    ]
    assert len(asked) == more
    assert not any("bfx" in text for text in asked)


@pytest.mark.parametrize(
    ("logged", "summary"), [([], f"Bad value '{SECRET}'."), ([LoggedError(CHILD, "0", "Own")], "Own")]
)
def test_its_first_error_is_the_cause_only_where_the_catalog_has_none(with_ssisdb, logged, summary):
    session = with_ssisdb(history(replace(STOPPED, status=4), "F/R", 1), logged).open()
    (cause,) = failure_report(session, None, "", Work()).causes
    assert (cause.summary, cause.packages[0].name) == (summary, "P2")


@pytest.mark.parametrize("error_text", [False, True])
def test_copies_carry_the_same_facts_and_text_only_when_asked(with_ssisdb, tmp_path, cli, error_text):
    served = with_ssisdb(history(STOPPED))
    (tmp_path / "capture.txt").write_text("\n".join(capture(served.database, error_text=error_text)))
    files.save_snapshot(served.open(), tmp_path / "snapshot", files.Contents(error_text=error_text), Work())
    for path in (tmp_path / "capture.txt", tmp_path / "snapshot"):
        checked = cli("check", "--file", path).out
        assert (r"cancelled by DW\ops" in checked, SECRET in checked) == (True, False)
        assert (SECRET in cli("check", "--error-text", "--file", path).out) == error_text


def test_a_copy_of_a_period_has_no_earlier_message(with_ssisdb, tmp_path, cli):
    catalog = history(replace(STOPPED, status=4), "F/R", 73)
    served = with_ssisdb(catalog.with_rows([row(20, 1, start=NIGHT + 72)]))
    (tmp_path / "capture.txt").write_text("\n".join(capture(served.database, days=1, error_text=True)))
    files.save_snapshot(served.open(), tmp_path / "snapshot", files.Contents(1, error_text=True), Work())
    for path in (tmp_path / "capture.txt", tmp_path / "snapshot"):
        assert cli("explain", BATCH, "--file", path, *JSON).json["cause"] == "No error was logged."


def test_a_redacted_copy_keeps_the_death_and_loses_the_names(with_ssisdb, tmp_path, cli):
    contents = files.Contents(redact=True)
    files.save_snapshot(with_ssisdb(history(STOPPED)).open(), tmp_path / "s", contents, Work())
    checked = cli("check", "--error-text", "--file", tmp_path / "s").out
    assert ("cancelled by Login_001" in checked, SECRET in checked) == (True, False)


@pytest.mark.parametrize(("status", "is_dead"), [(3, True), (6, True), (7, False), (2, False)])
def test_an_export_of_the_whole_view_is_read_beside_the_catalogs(tmp_path, cli, status, is_dead):
    """The success came after the catalog's export, which so shows the run open with good reason."""
    folder = write_export(tmp_path / "export", history(STOPPED))
    header = "execution_id,folder_name,project_name,package_name,status,start_time,end_time,stopped_by_name"
    times = (f"{time}.1234567 +02:00" for time in (STOPPED.start, STOPPED.end))
    (folder / "executions.csv").write_text(
        crlf(header, f"70,DW,Project,p1.DTSX,{status},{','.join(times)},NULL")
    )
    result = cli("explain", CHILD, "--file", folder, *JSON)
    assert ("SSISDB shows" in result.out, result.json["verdict"] == "stuck") == (status != 7, is_dead)
    assert "+02:00" not in result.err


@pytest.mark.parametrize("text", ["", "execution_id,package_name,status\nTotal,,x\n"])
def test_an_empty_or_damaged_export_is_passed_over_with_a_notice(tmp_path, cli, text):
    folder = write_export(tmp_path / "export", history(STOPPED))
    (folder / "executions.csv").write_text(text)
    result = cli("explain", CHILD, "--file", folder, *JSON)
    assert (result.json["verdict"], "executions.csv" in result.err) == ("running", True)


def test_the_demo_has_a_dead_run(cli):
    assert r"cancelled by DW\operator" in cli("check", "--demo").out
