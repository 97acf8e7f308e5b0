import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from catalog_admin.domain.catalog.rows import Package
from tests.support import at, catalog_of, row, write_export

HOSTILE = ["<b>x</b>", "=1+1", "O'Brien]", "[red]日本\x1b[2J"]


@pytest.fixture
def export(tmp_path):
    rows = row(1, 1, "F/R", 1, 7200), row(2, 2, "S/C", 1, 1800, parent=1)
    packages = [Package(3, "Project", "Never")]
    catalog = catalog_of(*rows, packages=packages, settings={"RestartFlagExpiryHours": "16"})
    return ["--file", write_export(tmp_path / "export", catalog)]


def test_status_json(cli, export):
    answer = cli("status", *export, "--format", "json").json
    assert (answer["now"], answer["expiry_hours"]) == ("2026-06-01T03:00:00", 16)
    expected = {
        "package_id": 2,
        "project": "Project",
        "package": "P2",
        "last_execution_id": 2,
        "execution_status": "S",
        "next_load_status": "C",
        "next_start": "skip",
        "flag_age_hours": 1.5,
        "flag_expires_at": "2026-06-01T17:30:00",
        "hours_since_load": 1.5,
    }
    assert expected.items() <= answer["packages"][1].items()
    never = answer["packages"][2]
    assert {key for key in expected if never[key] is not None} == {
        "package_id",
        "project",
        "package",
        "next_start",
    }


@pytest.mark.parametrize(
    ("what_if", "expected"),
    [
        (["--at", "2026-06-01 17:30"], "skip"),
        (["--at", "2026-06-01T17:30:01+10:00"], "expired"),
        (["--at", "2026-07-01", "--expiry-hours", "0"], "skip"),
        (["--expiry-hours", "1"], "expired"),
    ],
)
def test_what_if(cli, export, what_if, expected):
    assert cli("status", *export, *what_if, "--format", "json").json["packages"][1]["next_start"] == expected


@pytest.mark.parametrize("command", ["status", "check"])
def test_a_time_before_the_latest_runs_is_no_way_back(cli, export, command):
    assert "does not take them back" in cli(command, *export, "--at", "2026-05-31").err
    assert "does not take them back" not in cli(command, *export, "--at", "2026-06-02").err


def test_a_deadline_keeps_its_own_today_under_another_time(cli, export):
    (note,) = cli("status", *export, "--at", "2026-06-05", "--format", "json").json["notes"]
    assert note.startswith("As of 2026-06-01 03:00: Rerun P1 before 17:30 today")


def test_an_end_time_does_not_hide_a_run_that_makes_starts_abort(cli, tmp_path):
    folder = write_export(tmp_path / "export", catalog_of(row(1, 1), row(2, 1, "E/C", 1), row(3, 2, start=9)))
    result = cli("check", "--file", folder, "--format", "json")
    assert (result.code, result.json["findings"][0]["kind"]) == (2, "stuck_run")
    assert "despite its end time" in result.json["findings"][0]["what_happened"]


def test_a_rerun_shortly_before_the_scheduled_start_is_not_that_start(cli, tmp_path):
    rows = []
    for day in range(20):
        id, hour, fails = 2 * day + 1, 24 * day + 1, day == 19
        rows.append(row(id, 1, "F/R" if fails else "S/P", hour, 900))
        rows.append(row(id + 1, 2, "S/C" if fails else "S/P", hour, 600, parent=id))
    rows += [row(41, 1, start=24 * 19 + 23), row(42, 2, start=24 * 19 + 23, seconds=0.1, parent=41)]
    source = "--file", write_export(tmp_path / "export", catalog_of(*rows)), "--format", "json"
    assert [skip["silent"] for skip in cli("skips", *source).json["skips"]] == [False]
    assert cli("status", *source).json["packages"][0]["next_start_at"] == "2026-06-21T01:00:00"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX pipes")
def test_trouble_with_the_output_does_not_pass_for_a_verdict(export):
    def check(output):
        command = [sys.executable, "-m", "catalog_admin", "check", *export, "--at", "2026-06-01T16:00"]
        return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)

    with Path("/dev/full").open("wb") as full:
        done = check(full)
    assert (done.returncode, "could not be written" in done.stderr) == (3, True)
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with os.fdopen(writing_end, "wb") as unread:
        assert check(unread).returncode == 2


def test_skips_looks_back_seven_days_unless_told(cli, vendor_folder):
    def skips(*period):
        return cli("skips", "--file", vendor_folder, *period, "--format", "json").json["skips"]

    assert [len(skips(*period)) for period in ([], ["--days", "1"], ["--all"])] == [14, 5, 76]
    assert sum(skip["silent"] for skip in skips("--all")) == 12
    assert sum(skip["silent"] for skip in skips("--all", "--restart-window", "130")) == 9


def test_a_limited_snapshot_calls_no_skip_silent_for_a_load_that_it_left_out(cli, tmp_path):
    rows = [row(1, 1, "S/C"), row(2, 1, "S/C", 1, 0.1), row(3, 1, start=2, seconds=0.1)]
    rows += [*(row(id, 1, start=24 * id) for id in range(4, 12)), row(12, 2, start=24 * 30)]
    folder = write_export(tmp_path / "export", catalog_of(*rows))
    assert cli("snapshot", "--file", folder, "--days", "2", "--out", tmp_path / "recent").code == 0
    whole, limited = (
        cli("skips", "--all", "--file", path, "--format", "json").json["skips"]
        for path in (folder, tmp_path / "recent")
    )
    assert ([skip["silent"] for skip in whole], limited) == ([False, False], [])


def test_a_server_answers_as_a_file_does(cli, serve, vendor, vendor_folder):
    served = serve(vendor.catalog)
    for command in (
        ["status"],
        ["skips", "--all"],
        ["precedence", "--batch", "01_EXT_AWLT_SRC_Batch"],
        ["settings"],
    ):
        answers = [
            cli(*command, *source, "--format", "csv")
            for source in (served.options(), ["--file", vendor_folder])
        ]
        assert answers[0].code == 0, answers[0].err
        assert answers[0] == answers[1]


def test_a_server_answers_as_the_demo_does(cli, serve, demo, monkeypatch):
    served = serve(demo.catalog)
    monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", "secret")
    source = ["--server", served.responder.address, "--database", "BimlCatalog", "--user", "reader"]
    for command in (["status"], ["skips", "--all"]):
        live = cli(*command, *source, "--trust-server-certificate", "--format", "json").json
        assert live == cli(*command, "--demo", "--format", "json").json


def test_catalog_text_stays_text(cli, tmp_path):
    packages = [Package(id, "P", name) for id, name in enumerate(HOSTILE, 1)]
    source = "--file", write_export(tmp_path / "export", catalog_of(row(1, 1), packages=packages, now=at(1)))
    assert [p["package"] for p in cli("status", *source, "--format", "json").json["packages"]] == HOSTILE
    rows = csv.DictReader(io.StringIO(cli("status", *source, "--format", "csv").out))
    assert [r["package"] for r in rows] == [HOSTILE[0], "'=1+1", *HOSTILE[2:]]
    table = cli("status", *source).out
    assert "P [red]日本 [2J" in " ".join(table.split())
    assert "\x1b" not in table


@pytest.mark.parametrize(
    ("command", "key", "rest"), [("status", "packages", []), ("skips", "skips", ["--all"])]
)
def test_an_empty_csv_has_the_same_header(cli, tmp_path, command, key, rest):
    empty = cli(command, "--file", write_export(tmp_path / "export", catalog_of()), "--format", "csv")
    assert empty.out.strip().split(",") == list(
        cli(command, "--demo", *rest, "--format", "json").json[key][0]
    )


@pytest.mark.parametrize(
    ("words", "code", "says"),
    [
        ("status", 2, "No catalog is named"),
        ("status --demo --file x", 2, "not allowed with"),
        ("status --demo --at tonight", 2, "is not a time"),
        ("status --demo --expiry-hours 16h", 2, "not a whole number"),
        ("skips --demo --days nan", 2, "not a number above zero"),
        ("status --server s", 2, "--database"),
        ("status --demo --user u", 2, "--user goes with --server"),
        ("status --demo --password hunter2", 2, "unknown option --password"),
        ("--password hunter2 status --demo", 2, "the command comes before its options"),
        ("--demo status", 2, "the command comes before its options"),
        ("status --file=", 2, "--file: it is empty"),
        ("check --odbc=", 3, "--odbc: it is empty"),
        ("status --profile nope", 1, "No connection is saved"),
        ("status --server 127.0.0.1 --database d --user u", 1, "CATALOG_ADMIN_PASSWORD"),
        ("nonsense", 2, "invalid choice"),
    ],
)
def test_refusals(cli, words, code, says):
    result = cli(*words.split())
    assert (result.code, result.out) == (code, "")
    assert says in result.err
    assert "hunter2" not in result.err


def test_profiles(cli, serve, monkeypatch):
    served = serve(catalog_of(row(1, 1)))
    address = "--server", served.responder.address, "--database", "BimlCatalog", "--user", "app"
    assert cli("profiles", "add", "Live", *address, "--trust-server-certificate").code == 0
    monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", "secret")
    assert cli("status", "--profile", "live").out.startswith("Live [production]")
    assert cli("profiles", "remove", "Live", "--format", "json").json == {"profiles": []}


def test_a_command_imports_no_qt_and_survives_a_legacy_code_page():
    program = (
        "import sys; from catalog_admin.launch import console; sys.argv[1:] = ['status', '--demo'];"
        "code = console();"
        "assert not {'PySide6', 'pyodbc'} & set(sys.modules); sys.exit(code)"
    )
    environment = {**os.environ, "PYTHONIOENCODING": "cp437", "TZ": "Australia/Sydney"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert b"[demo]" in done.stdout
