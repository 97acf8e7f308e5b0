"""What can be customer data is in no output, log or message unless it is asked for."""

import re
from contextlib import closing
from dataclasses import replace

import pytest

from catalog_admin.db import tables
from catalog_admin.db.traits import traits_of
from catalog_admin.domain.catalog.rows import LoggedError, Mark, MarkMove, RowCount
from catalog_admin.domain.volumes.mark_values import is_private_mark, reads_as_date
from catalog_admin.errors import AdminError
from catalog_admin.service import diagnostics, files
from catalog_admin.work import Work
from tests.db.files.support import capture, opened
from tests.receivers import Webhook
from tests.support import at, catalog_of, row, write_export

MARKER = "Zqxmarker"
JSON = ("--format", "json")
RUNS = [*(row(n, 1, start=24 * n) for n in range(1, 21)), row(21, 1, "F/R", start=24 * 21)]
ROWS = {
    "errors": [LoggedError(21, "50000", f"No key {MARKER}")],
    "row_counts": [RowCount(run.id, "Orders", "Insert", 900 + run.id) for run in RUNS[:-1]],
    "mark_moves": [MarkMove(7, f"{MARKER}@b", f"{MARKER}@a", 3, 1, RUNS[2].end)],
}
# These are how one asks for a kind of value, and each shows no other kind.
ASKING = {("marks",): "@[ab]", ("settings",): "Password=", ("errors",): "No key ", ("explain", 21): "No key "}
COMMANDS = [
    ["check"],
    ["status"],
    ["skips"],
    ["gaps"],
    ["window"],
    ["progress"],
    ["journal"],
    ["identity"],
    ["team"],
    ["thresholds"],
    ["precedence", "--batch", "id:1"],
    ["slower", "--batch", "id:1"],
    ["batch", "id:1"],
    ["volumes", "--package", "id:1"],
    ["rerun-plan", "--batch", "id:1"],
]


def with_marks(*values, previous=f"{MARKER}@a", password=MARKER):
    marks = [
        Mark(7 + n, "CRM", "Orders", f"Last{n}", value, previous, 3, 1, RUNS[2].end)
        for n, value in enumerate(values)
    ]
    settings = {"Connection": f"Password={password}", "DatabaseVersion": "20.1.3", "PackageRetryLimit": "3"}
    return catalog_of(*RUNS, marks=marks, settings=settings, now=at(24 * 21 + 2))


PLANTED = with_marks(f"{MARKER}@b")


@pytest.fixture
def served(serve):
    return serve(PLANTED, **ROWS)


def decoded(lines):
    """A capture's text, with its hexadecimal records turned back."""
    pieces = re.findall(r"\|#\d+/\d+\|(\w+)", "\n".join(lines))
    return "\n".join(lines) + bytes.fromhex("".join(pieces)).decode("utf-16-le")


def copies(served, folder, **asked):
    (folder / "capture.txt").write_text("\n".join(capture(served.database, **asked)))
    files.save_snapshot(served.open(), folder / "snapshot", files.Contents(**asked), Work())
    return folder / "capture.txt", folder / "snapshot"


def text_of(copy):
    return decoded(copy.read_text().split("\n")) if copy.suffix else copy.read_bytes().decode("latin-1")


def test_the_marker_is_in_every_column_that_can_hold_customer_data(served):
    private = [c for table in tables.DECLARED for c in table.c if traits_of(c).private]
    assert len(private) == 6
    for column in private:
        assert MARKER in str(served.database.execute(f"SELECT {column.name} FROM {column.table.fullname}"))


def test_no_command_shows_it(cli, served):
    assert "stuck_mark" in cli("check", *served.options(), *JSON).out
    for command in COMMANDS:
        for form in ("table", "json"):
            result = cli(*command, *served.options(), "--format", form)
            assert "usage" not in result.err
            assert MARKER not in result.out + result.err, command


@pytest.mark.parametrize(("command", "kind"), ASKING.items())
def test_asking_for_one_kind_of_value_shows_no_other(cli, served, command, kind):
    said = cli(*command, *served.options(), *JSON).out
    assert MARKER in said
    assert MARKER not in re.sub(f"{kind}{MARKER}|{MARKER}{kind}", "", said)


@pytest.mark.parametrize("number", [245, 2627, 50000])
def test_no_error_of_the_server_quotes_it(cli, served, home, monkeypatch, number):
    monkeypatch.setattr(diagnostics.log, "handlers", [])
    served.responder.faults.fail("ConfigVariable|Configurations", number, f"Bad: {MARKER} (4711)", times=99)
    with Webhook() as webhook:
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", webhook.address)
        rounds = [cli("watch", "--once", "--error-text", *served.options()) for _ in range(3)]
        sent = str(webhook.take())
    for handler in diagnostics.log.handlers:
        handler.close()
    assert "Cannot be checked" in sent
    said = f"{sent} {rounds} {cli('check', *served.options())} {diagnostics.log_path().read_text()}"
    assert (f"error {number} " in said, MARKER in said, "(4711)" in said) == (True, False, False)


def test_no_report_or_comparison_shows_it(cli, served, tmp_path):
    before = write_export(tmp_path / "before", with_marks(f"{MARKER}@b", password=f"old{MARKER}"), **ROWS)
    compared = cli("compare", "--before", before, *served.options(), *JSON)
    assert [setting["key"] for setting in compared.json["settings_changed"]] == ["Connection"]
    assert cli("report", "--before", before, "--out", tmp_path / "r.html", *served.options()).code == 0
    report = (tmp_path / "r.html").read_text("utf-8")
    assert "has stopped" in report
    assert MARKER not in compared.out + report


def test_no_alert_or_stored_file_holds_it(cli, served, home, monkeypatch):
    monkeypatch.setattr(diagnostics.log, "handlers", [])
    with Webhook() as webhook:
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", webhook.address)
        result = cli("watch", "--once", *served.options())
        sent = str(webhook.take())
    for handler in diagnostics.log.handlers:
        handler.close()
    assert "has stopped" in sent
    assert MARKER not in sent + result.out + result.err
    assert [p for p in home.rglob("*") if p.is_file() and MARKER.encode() in p.read_bytes()] == []


def test_a_copy_holds_it_only_when_asked(served, tmp_path):
    for copy in copies(served, tmp_path):
        assert MARKER not in text_of(copy)
    for copy in copies(served, tmp_path, error_text=True):
        found = opened(copy)
        assert MARKER in found.errors[0].text
        assert MARKER not in str((found.catalog.marks, found.catalog.settings))
    for copy in copies(served, tmp_path, private_values=True):
        found = opened(copy)
        assert (found.catalog.marks, found.catalog.settings) == (PLANTED.marks, PLANTED.settings)
        assert MARKER not in found.errors[0].text


def test_the_commands_ask_for_it(cli, served, tmp_path):
    assert "@PrivateValues BIT = 0" in cli("capture-script").out
    assert "@PrivateValues BIT = 1" in cli("capture-script", "--private-values").out
    snapshot = ("snapshot", "--out", tmp_path / "s", "--private-values", *served.options())
    assert cli(*snapshot, *JSON).json["private_values"]
    assert MARKER in text_of(tmp_path / "s")
    assert cli(*snapshot, "--redact").code == 2


@pytest.mark.parametrize("value", [f"{MARKER}@b", "48000", "20260604", "2026-06-04", "2099-01-01 10:00", "0"])
def test_stand_ins_keep_the_findings(cli, serve, tmp_path, value):
    served = serve(with_marks(value), **ROWS)
    live = cli("check", *served.options(), *JSON).json["findings"]
    assert "stuck_mark" in [finding["kind"] for finding in live]
    for copy in copies(served, tmp_path):
        assert cli("check", "--file", copy, *JSON).json["findings"] == live
        assert cli("compare", "--before", copy, *served.options(), *JSON).json["settings_changed"] == []


def test_the_script_and_the_snapshot_withhold_the_same_marks(serve, tmp_path):
    values = [
        *(None, "", " ", "0", "-1", "1900-01-01 12:00AM", " 2026-06-04 ", "2026-06-04T10:00:00.123+02:00"),
        *("2026-13-04", "2026-06-04-7781", "2026-06-04 10:00 Jane", "20260604", "20261304", "17000101"),
        *("4711", "4711", "jane", "Jane", "0x07D1", "1.5"),
    ]
    for copy in copies(serve(with_marks(*values)), tmp_path):
        held = [mark.value for mark in opened(copy).catalog.marks]
        assert [a != b for a, b in zip(values, held, strict=True)] == [
            is_private_mark(v or "") for v in values
        ]
        assert list(map(reads_as_date, held)) == list(map(reads_as_date, values))
        assert list(map(held.index, held)) == list(map(values.index, values))


def test_two_captures_share_no_stand_in(served, tmp_path):
    assert len({opened(copies(served, tmp_path)[0]).catalog.marks[0].value for _ in range(2)}) == 2


def test_a_stand_in_is_never_scripted(cli, served, tmp_path):
    for copy in copies(served, tmp_path):
        result = cli("set-mark", 7, "x", "--script", "--file", copy)
        assert (result.code, "--private-values" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("ExecutionError", f"2,{MARKER},1,50000,text"),
        ("ExecutionError", f"(4711 {MARKER})"),
        ("ConfigVariable", f"{MARKER},CRM,Orders,Last,a,3,b,"),
        ("Configurations", f"(4711 {MARKER})"),
    ],
)
def test_no_refusal_quotes_it(cli, tmp_path, caplog, monkeypatch, name, line):
    errors = [replace(ROWS["errors"][0], text='"Quoted", so that no line continues it')]
    folder = write_export(tmp_path / "export", PLANTED, errors)
    with (folder / f"{name}.csv").open("a", encoding="utf-8") as file:
        file.write(f"{line}\n")
    with pytest.raises(AdminError, match=rf'"{name}.csv", line \d') as raised:
        opened(folder)
    diagnostics.as_error(raised.value)
    assert name in caplog.text
    said = f"{raised.value} {raised.value.details} {caplog.text} {cli('check', '--file', folder).err}"
    monkeypatch.setattr("catalog_admin.cli.watch.start_log", lambda: None)
    with Webhook() as webhook:
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", webhook.address)
        rounds = [cli("watch", "--once", "--file", folder) for _ in range(3)]
        sent = str(webhook.take())
    assert "Cannot be checked" in sent
    assert MARKER not in f"{said} {sent} {rounds}"


def test_no_refusal_quotes_the_servers_words(cli, tmp_path):
    (path := tmp_path / "result.txt").write_text(f"Msg 245, Level 16, State 1\nCannot convert '{MARKER}'\n")
    said = cli("check", "--file", path).err
    assert ("Msg 245" in said, MARKER in said) == (True, False)


def test_the_stopped_mark_of_the_reference_case(cli, shared):
    said = cli("check", "--file", shared / "cases/private/mark-leak").out
    assert ("has stopped" in said, "example.com" in said) == (True, False)


def test_no_copy_with_error_text_holds_a_password_in_it(serve, tmp_path):
    served = serve(catalog_of(*RUNS), [LoggedError(21, "1", f"No login: User=etl;Password={MARKER};")])
    for copy in copies(served, tmp_path, error_text=True):
        with closing(files.open_file(copy, Work())) as session, session.source.connect(Work()) as connection:
            stored = connection.exec_driver_sql("SELECT ErrorDescription FROM ExecutionError").scalar()
        assert stored == "No login: User=etl;Password=***;"
