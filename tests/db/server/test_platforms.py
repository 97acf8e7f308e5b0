"""What real drivers and servers are documented to do, as near as the responder can come."""

import re
import time
from dataclasses import replace
from datetime import datetime

import pyodbc
import pytest

from catalog_admin.db.read.marks import read_moves
from catalog_admin.db.server import base
from catalog_admin.db.server import source as server
from catalog_admin.db.server.failures import LoginFailed, Transient, explain
from catalog_admin.db.server.odbc import BUILT_IN_DRIVER, CannotEncrypt
from catalog_admin.domain.changes.requests import Undo
from catalog_admin.errors import AdminError
from catalog_admin.service import following
from catalog_admin.service.opening import list_databases
from catalog_admin.work import Work
from tests.db.write.support import REQUESTS, SIXTEEN, make, prepare, warehouse
from tests.tds import Login


@pytest.fixture
def served(serve):
    return serve(warehouse())


def logins(served):
    return [request for request in served.responder.requests if request.text == "LOGIN"]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_no_statement_binds_a_string_of_size_0(served):
    """Driver 18 declares such a parameter as (max). The driver built into Windows refuses it."""
    session = served.open()
    session.read(Work())
    session.refresh(Work())
    for request in REQUESTS.values():
        make(session, request)
        make(session, Undo())
    list_databases(served.profile(), Work(), "secret")
    declared = " ".join(request.declarations for request in served.responder.requests)
    sizes = set(re.findall(r"char\((\w+)\)", declared))
    assert sizes
    assert sizes.isdisjoint({"max", "0"})


@pytest.mark.parametrize(
    ("text", "driver"),
    [
        ("[Microsoft][ODBC SQL Server Driver][DBNETLIB]SSL Security error (18)", ""),
        ("[DBNETLIB]ConnectionOpen (SECDoClientHandshake()). (772)", BUILT_IN_DRIVER),
    ],
)
def test_the_built_in_driver_is_not_told_to_trust(text, driver):
    error = explain(Exception("08001", text), driver=driver)
    assert isinstance(error, CannotEncrypt)
    assert re.search("Driver 18.*--no-encryption", error.remedy)


@pytest.mark.parametrize("number", [976, 983, 926, 615, 4060, 40613])
def test_a_read_rides_out_a_failover(served, monkeypatch, number):
    monkeypatch.setattr(following, "RETRY_WAITS", (0,) * 6)
    session = served.open()
    served.responder.drop_connections()
    refusals = served.responder.faults.fail("^LOGIN$", number, "in any language", times=5)
    assert (len(session.read(Work()).catalog.executions), refusals.hits) == (9, 5)


@pytest.mark.parametrize("number", [976, 983, 926, 615, 4060])
def test_a_first_connection_rides_out_a_short_failover(served, number):
    served.responder.faults.fail("^LOGIN$", number, "in any language", times=2)
    assert served.open().database == "BimlCatalog"


def test_a_connection_to_the_old_primary_is_not_used_again(served):
    session = served.open()
    served.responder.faults.fail(r"bfx\.\[Execution\]", 976, "in any language")
    session.read(Work())
    assert len(logins(served)) == 2


def test_a_wrong_database_name_is_not_tried_for_a_minute(served, monkeypatch):
    monkeypatch.setattr(following, "RETRY_WAITS", (0,) * 6)
    refusals = served.responder.faults.fail("^LOGIN$", 4060, times=None)
    with pytest.raises(AdminError, match="Check its name"):
        served.open()
    assert refusals.hits == 3


def test_only_a_server_that_has_answered_is_expected_back():
    failure = Exception("HYT00", "Login timeout expired (0)")
    assert not isinstance(explain(failure), Transient)
    assert isinstance(explain(failure, has_connected=True), Transient)


@pytest.mark.parametrize("state", [f"IMC0{number}" for number in range(1, 7)])
def test_a_broken_idle_connection_is_a_passing_fault(state):
    assert isinstance(explain(Exception(state, "in any language")), Transient)


def test_a_secondary_asks_for_read_only_intent(served):
    served.responder.faults.fail("^LOGIN$", 978, "in any language")
    with pytest.raises(AdminError, match="ApplicationIntent=ReadOnly"):
        served.open()


def test_a_replica_offers_only_the_script(served):
    served.database.is_read_only = True
    assert "database is read-only" in prepare(served.open(), SIXTEEN).obstacle.title


@pytest.mark.parametrize(
    ("string", "seconds"),
    [
        ("Server=sql01", 15),
        ("Server=tcp:x.database.windows.net,1433", 60),
        ("Server=x.database.windows.net;Authentication=ActiveDirectoryInteractive", 300),
    ],
)
def test_how_long_a_login_may_take(monkeypatch, string, seconds):
    given = []

    def refuse(_string, timeout, **_):
        given.append(timeout)
        raise pyodbc.Error("28000", "(18456)")

    monkeypatch.setattr(pyodbc, "connect", refuse)
    with pytest.raises(LoginFailed):
        server.ServerSource(string).detect(Work())
    assert given == [seconds]


def test_a_contained_user_lists_from_its_own_database(served):
    served.responder.logins["inside"] = Login("inside", databases={"BimlCatalog"}, is_contained=True)
    profile = served.profile("inside")
    assert list_databases(profile, Work(), "secret") == [("BimlCatalog", True)]
    assert served.open("inside").read(Work()).catalog.executions
    with pytest.raises(LoginFailed, match=r"contained user.*type that database's name"):
        list_databases(replace(profile, address=replace(profile.address, database="")), Work(), "secret")
    with pytest.raises(LoginFailed, match="refused the login"):
        list_databases(profile, Work(), "wrong")


def test_only_a_change_is_a_transaction(served, odbc_driver):
    session = served.open(driver=odbc_driver)
    session.read(Work())
    make(session, SIXTEEN)
    assert served.responder.transactions.count("COMMIT") >= 1
    served.responder.requests.clear()
    session.refresh(Work())
    with session.source.connect(Work()) as connection:
        assert connection.exec_driver_sql("SELECT @@TRANCOUNT").scalar() == 0
    assert "BEGIN" not in served.responder.transactions


def test_an_idle_session_lets_go_of_its_connection_and_takes_another(served, monkeypatch):
    assert base.IDLE_SECONDS <= 60
    monkeypatch.setattr(base, "IDLE_SECONDS", 0.05)
    session = served.open()
    for _ in range(2):
        assert len(session.refresh(Work()).catalog.executions) == 9
        assert eventually(lambda: served.responder.open_connections == 0)


def test_a_slow_read_does_not_count_as_idle(served, monkeypatch):
    monkeypatch.setattr(base, "IDLE_SECONDS", 0.01)
    source = served.open().source
    with source.connect(Work()) as slow:
        source.detect(Work())
        assert eventually(lambda: served.responder.open_connections == 1)
        assert slow.exec_driver_sql("SELECT 1").scalar() == 1
    assert eventually(lambda: served.responder.open_connections == 0)


def test_a_trigger_that_may_not_log_is_named():
    text = "The INSERT permission was denied on the object 'AuditLog', database 'C', schema 'bfx'. (229)"
    assert "grant INSERT" in explain(Exception("42000", text)).remedy


def test_text_columns_that_meet_are_given_one_collation(served):
    served.database.load("[bfx].[AuditConfigVariable]", [{"AuditConfigVariableID": 1}])
    session = served.open()
    session.read(Work())
    session.refresh(Work())
    with session.source.connect(Work()) as connection:
        read_moves(connection, session.source.layout, [1], bool)
    sent = " ".join(request.text for request in served.responder.requests)
    meeting = " ".join(re.findall(r"CONCAT\(.*?\)|coalesce\(.*?\)", sent, re.IGNORECASE))
    after = re.findall(r"\[(\w+Name|\w+Value|\w+Type\w*)\]( COLLATE DATABASE_DEFAULT)?", meeting)
    assert {"PackageName", "SystemName", "VariableValue"} <= {name for name, _ in after}
    assert "coalesce" in meeting
    assert [name for name, collation in after if not collation] == []


def test_the_driver_gives_times_without_their_offsets(served):
    with served.open().source.connect(Work()) as connection:
        query = "SELECT CAST('2024-03-01 01:02:03.5 +02:00' AS DATETIMEOFFSET)"
        assert connection.exec_driver_sql(query).scalar() == datetime(2024, 3, 1, 1, 2, 3, 500_000)
