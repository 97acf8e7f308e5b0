import sys
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy.dialects import mssql

from catalog_admin.db.server.failures import explain
from catalog_admin.db.server.odbc import (
    Address,
    Auth,
    Encryption,
    connection_string,
    load_pyodbc,
    rank_drivers,
    split_attributes,
)
from catalog_admin.db.traits import WallTime
from catalog_admin.errors import AdminError

DRIVER = "ODBC Driver 18 for SQL Server"


def attributes(server="host", password="", driver=DRIVER, **more):
    return split_attributes(connection_string(Address(server, "Db", driver=driver, **more), password))


@given(st.text(min_size=1), st.text(min_size=1))
def test_no_user_or_password_can_add_an_attribute(user, password):
    made = attributes(password=password, auth=Auth.SQL, user=user)
    assert made.keys() == {"driver", "server", "database", "app", "encrypt", "uid", "pwd"}
    assert (made["uid"], made["pwd"], made["encrypt"]) == (user, password, "yes")


@pytest.mark.parametrize(
    "server", ["host", r"host\inst", "host,1444", ".", "(local)", "x.database.windows.net"]
)
def test_servers_go_as_typed_and_encrypted(server):
    made = attributes(f" {server} ")
    assert (made["server"], made["encrypt"], made["trusted_connection"]) == (server, "yes", "yes")


def test_localdb_cannot_be_encrypted():
    assert attributes(r"(LocalDB)\Dev")["encrypt"] == "no"


def test_entra():
    made = attributes(password="secret", auth=Auth.ENTRA_INTERACTIVE, user="dba@example.com")
    assert (made["authentication"], made["uid"], "pwd" in made) == (
        "ActiveDirectoryInteractive",
        "dba@example.com",
        False,
    )
    with pytest.raises(AdminError, match="cannot sign in with Entra"):
        attributes(auth=Auth.ENTRA_INTEGRATED, driver="SQL Server")


def test_freetds_is_told_to_encrypt_in_its_own_words():
    assert attributes(driver="FreeTDS", encryption=Encryption.TRUST)["encryption"] == "require"


def test_the_best_driver_comes_first():
    best_first = [
        DRIVER,
        "ODBC Driver 17 for SQL Server",
        "SQL Server Native Client 11.0",
        "SQL Server",
        "FreeTDS",
    ]
    assert rank_drivers(["Microsoft Access Driver (*.mdb)", *reversed(best_first)]) == best_first


def test_times_that_an_old_driver_returns_as_text():
    read = WallTime().process_result_value("2020-02-18 12:10:58.1033333 -05:00", mssql.dialect())
    assert read == datetime(2020, 2, 18, 12, 10, 58, 103333)


def test_the_demo_needs_no_odbc(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "pyodbc", None)
    with pytest.raises(AdminError, match="ODBC is not installed"):
        load_pyodbc()
    assert cli("status", "--demo").code == 0


@pytest.mark.parametrize(
    ("state", "text", "words"),
    [
        ("IM002", "Data source name not found and no default driver specified (0)", "not installed"),
        (
            "08001",
            "SSL Provider: Die Zertifikatkette ist nicht vertrauenswürdig. (-2146893019)",
            "not trusted",
        ),
        (
            "08001",
            "Named Pipes Provider: Could not open a connection to SQL Server [53].",
            "could not be reached",
        ),
        ("42000", "Client with IP address is not allowed to access the server. (40615)", "firewall"),
        ("28000", "The login is from an untrusted domain. (18452)", "Windows authentication"),
        ("42000", "Login failed for user 'certificate_admin'. (18456)", "refused the login"),
        ("42S02", "Invalid object name 'certificate.Execution'. (208)", "is gone"),
        ("42000", "The trigger on Kerberos_Load failed. (50000)", "reported an error"),
    ],
)
def test_failures_that_the_responder_cannot_produce(state, text, words):
    assert words in explain(Exception(state, text)).title


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("host:1444", "host,1444"),
        ("tcp:x.database.windows.net:1433", "tcp:x.database.windows.net,1433"),
        (r"host\inst:1444", r"host\inst,1444"),
        ("[fe80::1]:1444", "fe80::1,1444"),
        *((same, same) for same in ("fe80::1", "tcp:host", "tcp:10.0.0.1", "tcp:host,1444", "lpc:host")),
    ],
)
def test_a_port_may_follow_a_colon(typed, sent):
    assert attributes(typed)["server"] == sent


def test_an_interactive_sign_in_needs_a_user(cli):
    with pytest.raises(AdminError, match="No user is named"):
        attributes(auth=Auth.ENTRA_INTERACTIVE)
    words = ("profiles", "add", "Live", "--server", "host", "--database", "Db", "--auth", "entra-interactive")
    assert cli(*words).code == 2
