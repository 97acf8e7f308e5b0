"""The commands that change a catalog."""

import io

import pytest

from catalog_admin.service.user_data import preferences, profiles
from catalog_admin.service.user_data.profiles import Environment
from tests.db.write.support import CUSTOMER, EXPIRY, codes, contents, outcomes, setting, warehouse
from tests.support import write_export

JSON = ("--format", "json")
COMMANDS = [
    ("set", EXPIRY, 16),
    ("clear-flags", "--batch", "nightly"),
    ("enable", "--package", "Legacy"),
    ("disable", "--package", "DW/Order"),
    ("close-run", 20),
]


@pytest.fixture
def typing(monkeypatch):
    def answer(text):
        terminal = io.StringIO(text)
        terminal.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", terminal)
        monkeypatch.setattr("catalog_admin.cli.attendance.ON_WINDOWS", False)

    return answer


@pytest.fixture
def saved(served, monkeypatch):
    def save(**more):
        profiles.save(served.profile(**more))
        monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", "secret")
        return "--profile", "Warehouse"

    return save


@pytest.fixture
def served(serve):
    return serve(warehouse())


def test_settings_of_the_real_catalog(cli, vendor_folder):
    answer = cli("settings", "--file", vendor_folder, *JSON).json
    found = {(s["code"], s["key"]): (s["value"], s["editable"], s["problem"]) for s in answer["settings"]}
    assert len(found) == 13
    assert found["BimlCatalog", "DatabaseVersion"] == ("64651", False, None)
    assert not any(problem for _, _, problem in found.values())
    refused = cli("set", EXPIRY, 16, "--file", vendor_folder, "--script")
    assert (refused.code, refused.out) == (1, "")
    assert "v26.2.206" in refused.err


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
def test_each_command_asks_scripts_applies_and_is_undone(cli, served, command):
    before, source = contents(served), served.options()
    unasked = cli(*command, *source)
    assert (unasked.code, "--yes" in unasked.err, "UPDATE" in unasked.out) == (1, True, True)
    scripted = cli(*command, *source, "--script", "--yes")
    assert (scripted.code, scripted.out[:3]) == (0, "-- ")
    assert (contents(served), outcomes()) == (before, ["scripted"])
    done = cli(*command, *source, "--yes", "--reason", "INC-7", *JSON)
    assert (done.code, done.json["outcome"], done.json["entry"]) == (0, "applied", 2)
    assert contents(served) != before
    assert cli("undo", *source, "--yes").code == 0
    assert contents(served) == before
    _, first, second = cli("journal", *JSON).json["entries"]
    assert (first["rows"], first["reason"], second["undoes"]) == (done.json["rows"], "INC-7", 2)
    assert first["time"] == "2026-06-02T16:00:00"


@pytest.mark.parametrize(("typed", "value"), [("y\n", "16"), ("\n", "0"), ("no\n", "0"), ("", "0")])
def test_the_answer_at_a_terminal(cli, served, typing, typed, value):
    typing(typed)
    assert cli("set", EXPIRY, 16, *served.options()).code == (value == "0")
    assert setting(served) == value


def test_production_needs_its_name(cli, served, saved, typing):
    command = ("set", EXPIRY, 16, *saved(environment=Environment.PRODUCTION))
    for more in (["--yes"], ["--yes", "--confirm", "master"], ["--confirm", "BimlCatalog"]):
        assert cli(*command, *more).code == 1
    typing("y\n")
    assert (cli(*command).code, setting(served)) == (1, "0")
    typing("BimlCatalog\n")
    assert (cli(*command).code, setting(served)) == (0, "16")
    assert cli("undo", *command[3:], "--yes", "--confirm", "BimlCatalog").code == 0
    assert setting(served) == "0"


def test_a_wrong_name_refuses_anywhere(cli, served):
    assert cli("set", EXPIRY, 16, *served.options(), "--yes", "--confirm", "Other").code == 1
    assert setting(served) == "0"


def test_no_command_writes_where_only_the_script_is_allowed(cli, served, saved, tmp_path):
    assert cli("set", "Owner", "Sales", *served.options(), "--yes").code == 0
    before, folder = contents(served), write_export(tmp_path / "export", warehouse())
    for source in (saved(read_only=True), served.options("reader"), ("--file", folder)):
        for command in [*COMMANDS, ("undo",)] if source[0] != "--file" else COMMANDS:
            refused = cli(*command, *source, "--yes")
            assert (refused.code, "--script" in refused.err) == (1, True)
        assert cli(*COMMANDS[1], *source, "--script", *JSON).json["script"].startswith("-- Clear 2 flags")
    assert (contents(served), outcomes()) == (before, ["applied", "scripted", "scripted"])


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (("set", EXPIRY, 0), 0, "Nothing to change"),
        (("clear-flags", "--package", "Margin"), 0, "no flag waiting"),
        (("clear-flags", "--package", "Order"), 1, "never cleared"),
        (("clear-flags", "--package", "Price"), 1, "still open"),
        (("clear-flags", "--batch", "Customer"), 1, "not a batch"),
        (("clear-flags",), 2, "--package"),
        (("close-run", 11), 1, "not open"),
        (("close-run", 999), 1, "no run 999"),
        (("set", EXPIRY, -1), 1, "Use 0 for never"),
        (("set", EXPIRY, 16, "Owner"), 2, "one value"),
        (("set", EXPIRY, 16, "PackageRetryLimit", "x"), 1, "whole number"),
        (("undo",), 1, "nothing to undo"),
    ],
)
def test_requests_that_change_nothing(cli, served, words, code, said):
    before, result = contents(served), cli(*words, *served.options(), "--yes")
    assert (result.code, said in result.out + result.err) == (code, True)
    assert (contents(served), outcomes()) == (before, [])


def test_a_batch_keeps_its_retries(cli, served):
    cli(*COMMANDS[1], *served.options(), "--yes")
    assert [codes(served, id) for id in (5, 10, 11, 12, 13)] == ["S/C", "F/R", "S/P", "S/P", "F/R"]


def test_a_lost_commit_is_reported_and_then_settled(cli, served):
    served.responder.faults.drop("^COMMIT$", after=True)
    lost = cli(*COMMANDS[0], *served.options(), "--yes")
    assert (lost.code, "outcome is unknown" in lost.err) == (1, True)
    assert "Unknown" in cli("journal").out
    assert "Settled by reading" in cli("journal", 1, *served.options()).out
    assert outcomes() == ["applied"]


def test_an_expiry_names_what_is_unsafe_to_repeat(cli, served):
    preferences.update(served.open().identity, lambda kept: kept.with_unsafe([CUSTOMER]))
    warnings = cli(*COMMANDS[0], *served.options(), "--script", *JSON).json["warnings"]
    assert "Unsafe to repeat, and at risk: Customer" in warnings[0]


def test_a_fix_is_rehearsed_on_a_practice_copy(cli, served, tmp_path):
    before, copy, evidence = contents(served), tmp_path / "copy", tmp_path / "evidence"
    cli("snapshot", *served.options(), "--out", copy, "--practice")
    cli("snapshot", *served.options(), "--out", evidence)
    untouched, start = evidence.read_bytes(), cli("status", "--file", copy, *JSON).json
    for command in COMMANDS:
        assert cli(*command, "--file", copy, "--yes", *JSON).json["outcome"] == "applied"
        assert cli(*command, "--file", evidence, "--yes").code == 1
    starts = [package["next_start"] for package in cli("status", "--file", copy, *JSON).json["packages"]]
    assert starts == ["retry", "run", "run", "disabled", "run", "run", "retry", "run", "run"]
    for entry in range(5, 0, -1):
        assert cli("undo", entry, "--file", copy, "--yes").code == 0
    assert cli("status", "--file", copy, *JSON).json == start
    assert (contents(served), evidence.read_bytes()) == (before, untouched)
    script = cli(*COMMANDS[4], "--file", evidence, "--script").out
    assert "DB_NAME() <> N'BimlCatalog'" in script
    assert served.database.run(script).messages == ["Rows changed: 3"]
