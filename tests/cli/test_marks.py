import shutil
from collections import Counter
from contextlib import closing

import pytest

from catalog_admin.db.read import volumes as volume_reads
from catalog_admin.domain.catalog.rows import Mark, MarkMove, RowCount
from catalog_admin.service import files, volume_reader
from catalog_admin.work import Work
from tests.db.files.support import capture
from tests.support import SAMPLES, at, catalog_of, row
from tests.tds import assert_parses

JSON = ("--format", "json")
RUNS = [row(n + 1, 1, start=24 * n + 1) for n in range(20)]
MARK = Mark(7, "Acme", "Orders", "LastLoadDate", "2026-06-20", "2026-06-19", 20, 1, RUNS[-1].end)


@pytest.fixture
def served(serve):
    return serve(
        catalog_of(*RUNS, marks=[MARK], now=at(24 * 20)),
        row_counts=[
            RowCount(r.id, "Orders", kind, 900 + r.id) for r in RUNS for kind in ("Select", "Insert")
        ],
        mark_moves=[
            MarkMove(7, f"2026-06-{r.id:02}", f"2026-06-{r.id - 1:02}", r.id, 1, r.end) for r in RUNS[1:]
        ],
        set_aside=[RowCount(20, "", "SoftError", 11)],
    )


def answers(cli, *source):
    marks, loads = (
        cli("marks", 7, *source, *JSON).json,
        cli("volumes", "--package", "id:1", *source, *JSON).json,
    )
    return marks["marks"], marks["moves"], loads["loads"]


def test_200_nights(cli, shared):
    found = cli("check", "--file", shared / "cases/histories/200-nights")
    assert "STG_Invoice moved no rows in 6 loads" in found.out
    assert "STG_Invoice and STG_Payment moved far fewer rows than usual." in found.out
    assert "STG_Payment moved 10% of its usual rows in 2 loads" in found.out


def test_the_real_marks(cli, shared, tmp_path):
    for name in ("vendor-2020", "vendor-2020-more"):
        shutil.copytree(
            shared / "catalogs" / name, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile
        )
        tmp_path.chmod(0o700)
    source = ("--file", tmp_path, *JSON)
    marks = cli("marks", *source).json["marks"]
    assert [mark["execution_id"] for mark in marks] == list(range(41154, 41164))
    assert {mark["state"] for mark in marks} == {"no_fault"}
    assert sum(len(cli("marks", mark["mark_id"], *source).json["moves"]) for mark in marks) == 353
    with closing(files.open_file(tmp_path, Work())) as session:
        skips = session.latest(Work()).history.skips
    assert Counter(skip.start.outcome for skip in skips) == {"skipped": 54, "ran": 22}
    assert sum(skip.silent for skip in skips) == 12


def test_a_server_its_capture_and_its_snapshot_agree(cli, served, tmp_path):
    live = marks, moves, loads = answers(cli, *served.options())
    assert (marks[0]["value"], marks[0]["package_id"], len(moves)) == ("2026-06-20", 1, 19)
    assert (loads[-1]["rows"], loads[-1]["rows_set_aside"], loads[-1]["thin"]) == (920, 11, False)
    (tmp_path / "capture.txt").write_text("\n".join(capture(served.database)) + "\n")
    files.save_snapshot(served.open(), tmp_path / "copy", files.Contents(), Work())
    for path in (tmp_path / "capture.txt", tmp_path / "copy", SAMPLES / "capture-2.txt"):
        assert answers(cli, "--file", path) == live


def test_redaction_replaces_the_names_of_marks_and_keeps_their_dates(cli, served, tmp_path):
    files.save_snapshot(served.open(), tmp_path / "copy", files.Contents(redact=True), Work())
    marks, moves, _ = answers(cli, "--file", tmp_path / "copy")
    assert marks[0]["value"] == moves[-1]["value"] == "2026-06-20"
    assert not any(word in (tmp_path / "copy").read_bytes() for word in (b"Acme", b"Orders", b"LastLoadDate"))


@pytest.mark.parametrize("name", ["capture-1.txt", "snapshot-1.bimlsnap"])
def test_an_older_file_says_what_it_lacks(cli, name):
    assert "no ConfigVariable table" in cli("marks", "--file", SAMPLES / name).out


def test_a_login_that_may_not_read_the_marks_does_without_them(cli, served):
    served.responder.logins["app"].denied.add(("SELECT", "bfx.ConfigVariable"))
    assert cli("status", *served.options()).code == 0
    assert "no ConfigVariable table" in cli("marks", *served.options()).out


def test_volumes_are_read_once_and_never_for_status(cli, served, monkeypatch):
    asked, read = [], volume_reader.read_counts
    monkeypatch.setattr(volume_reader, "read_counts", lambda *a: asked.append(a) or read(*a))
    cli("status", *served.options())
    assert asked == []
    session = served.open()
    first = session.read(Work()).readings
    assert session.refresh(Work()).readings == first
    assert (len(asked), len(first.rows)) == (1, 20)


def test_many_runs_are_asked_for_by_range(serve, monkeypatch):
    hourly = [row(100 + n, 2, start=500 + n) for n in range(72)]
    runs = [*RUNS, *hourly]
    served = serve(catalog_of(*runs), row_counts=[RowCount(run.id, "", "Select", run.id) for run in runs])
    session, wanted = served.open(), [*RUNS, *hourly[-12:]]
    analysis = session.read(Work())
    by_name = volume_reader.counts_of(session.source, analysis.catalog, wanted, Work())
    monkeypatch.setattr(volume_reads, "MOST_NAMED", 5)
    assert volume_reader.counts_of(session.source, analysis.catalog, wanted, Work()) == by_name
    assert (len(by_name.rows), len(analysis.readings.rows)) == (len(wanted), len(runs))


def stored(served):
    return served.database.execute("SELECT VariableValue FROM bfx.ConfigVariable")[0][0]


@pytest.mark.parametrize("run", [20, None])
def test_a_mark_is_set_and_the_change_undone(cli, served, run):
    served.database.execute(f"UPDATE bfx.ConfigVariable SET ExecutionID = {run or 'NULL'}")
    assert "holds a date" in cli("set-mark", 7, "last week", "--yes", *served.options()).err
    assert "adds them twice" in cli("set-mark", 7, "2026-06-10", "--yes", *served.options()).out
    assert stored(served) == "2026-06-10"
    assert cli("undo", "--yes", *served.options()).code == 0
    assert stored(served) == "2026-06-20"


def test_its_script_is_reversible_and_gives_way_to_a_load(cli, served):
    script = cli("set-mark", 7, "2026-06-10", "--script", *served.options()).out
    assert (served.database.run(script).errors, stored(served)) == ([], "2026-06-10")
    reverse = script.replace("@reverse BIT = 0", "@reverse BIT = 1")
    assert (served.database.run(reverse).errors, stored(served)) == ([], "2026-06-20")
    started = {"ExecutionID": 21, "PackageID": 1, "ExecutionStatus": "E", "StartTime": at(480)}
    served.database.load("bfx.Execution", [started])
    assert served.database.run(script).errors
    assert "run 21 of P1 is still open" in cli("set-mark", 7, "2026-06-10", "--yes", *served.options()).err
    assert stored(served) == "2026-06-20"
    assert_parses(script)


def test_a_package_with_a_mark_has_caught_up(cli):
    gaps = cli("gaps", "--demo", *JSON).json["gaps"]
    caught_up = {gap["package"] for gap in gaps if gap["state"] == "caught_up"}
    assert "STG_Customer" in caught_up
    assert caught_up <= {mark["package"] for mark in cli("marks", "--demo", *JSON).json["marks"]}
