import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.db.server.odbc import Address, connection_string, split_attributes
from catalog_admin.db.server.odbc_options import options_line, parse_options, parse_options_line
from catalog_admin.errors import UsageError
from tests.support import catalog_of, row

SERVER = ("--server", "sql01", "--database", "BimlCatalog")


def string_with(options):
    return connection_string(Address("host", "Db", driver="Any", odbc_options=options))


@given(st.text("ab;{}= ", min_size=1))
def test_no_value_can_add_an_attribute_and_each_survives_the_dialog(value):
    options = (("WSID", value), ("Language", "us_english"))
    assert parse_options_line(options_line(options)) == options
    plain = split_attributes(string_with(()))
    assert split_attributes(string_with(options)) == plain | {"wsid": value, "language": "us_english"}


def test_an_option_replaces_a_default_since_a_driver_takes_the_first():
    string = string_with(parse_options(["encrypt=Strict", "APP=One", "app = Two"]))
    assert (string.lower().count("encrypt="), string.lower().count("app=")) == (1, 1)
    assert string.endswith("encrypt=Strict;app=Two;")


@pytest.mark.parametrize(
    "text",
    [
        *("PWD=hunter2", " password = hunter2", "KeystoreSecret=hunter2", "AccessToken=hunter2"),
        *("ClientKey=file:key.pem,password:hunter2", "WSID=x;PWD=hunter2", "hunter2", "=hunter2"),
        *("Server=hunter2", "UID=hunter2", "TrustServerCertificate=hunter2", "Encrypt=hunter2"),
    ],
)
def test_what_is_refused_is_neither_repeated_nor_saved(text, cli, home):
    with pytest.raises(UsageError):
        parse_options([text])
    result = cli("profiles", "add", "Live", *SERVER, "--odbc-option", text)
    assert (result.code, "hunter2" in result.out + result.err) == (2, False)
    assert not (home / "profiles.json").exists()


def test_options_are_saved_and_listed(cli):
    options = ("--odbc-option", "MultiSubnetFailover=Yes", "--odbc-option", "HostNameInCertificate=dw")
    assert cli("profiles", "add", "Live", *SERVER, *options).code == 0
    (saved,) = cli("profiles", "--format", "json").json["profiles"]
    assert saved["odbc_options"] == {"MultiSubnetFailover": "Yes", "HostNameInCertificate": "dw"}
    assert cli("profiles", "--format", "csv").out.splitlines()[1].startswith("Live,sql01,")
    assert cli("status", "--demo", *options).code == 2


def test_options_and_a_port_after_a_colon_reach_the_server(serve, cli, monkeypatch):
    responder = serve(catalog_of(row(1, 1))).responder
    monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", "secret")
    result = cli(
        *("status", "--server", f"{responder.host}:{responder.port}", "--database", "BimlCatalog"),
        *("--user", "app", "--trust-server-certificate"),
        *("--odbc-option", "ApplicationIntent=ReadOnly", "--odbc-option", "MultiSubnetFailover=Yes"),
    )
    assert (result.code, responder.requests[0].read_only_intent) == (0, True)
