"""Saving a snapshot, and opening it elsewhere."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from catalog_admin.db.files import copying, snapshot
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.catalog.rows import Feature, Package
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.service import files
from catalog_admin.service.files import Contents
from catalog_admin.work import Work
from tests.db.files.support import everything, opened, refusal
from tests.support import SAMPLES, at, catalog_of, row, write_export

SAMPLE = SAMPLES / "snapshot-1.bimlsnap"


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "Zoë #1 100%").mkdir()
    return folder / "catalog.bimlsnap"


def save(source, out, work=None, practice=False, **contents):
    with closing(files.open_file(source, Work())) as session:
        files.save_snapshot(session, out, Contents(**contents), work or Work(), practice)
    return out


def test_a_snapshot_of_a_server_is_that_catalog(serve, small, out, responder, monkeypatch):
    monkeypatch.setattr(copying, "PAGE_ROWS", 2)
    session = serve(*small).open("reader")
    responder.set_clock(at(400))
    files.save_snapshot(session, out, Contents(error_text=True, private_values=True), Work())
    live, saved = everything(session), opened(out)
    assert saved.state == live.state
    assert replace(saved, catalog=None) == replace(live, catalog=None)
    assert (saved.catalog.now, saved.catalog.now_from, saved.database) == (
        at(400),
        NowFrom.CAPTURE,
        "BimlCatalog",
    )


def test_error_text_is_not_even_read_unless_asked_for(serve, small, out, responder):
    files.save_snapshot(serve(*small).open(), out, Contents(), Work())
    assert not any("ErrorDescription" in statement for statement in responder.statements)
    assert b"Acme" not in out.read_bytes()
    assert [(e.execution_id, e.code) for e in opened(out).errors] == [
        (e.execution_id, e.code) for e in small[1]
    ]


def test_a_snapshot_lacks_what_the_original_lacked(vendor_folder, vendor, out):
    found = opened(save(vendor_folder, out)).catalog
    assert Feature.ACTIVITY not in found.features
    assert (found.features, found.executions) == (vendor.catalog.features, vendor.catalog.executions)
    assert (found.now, found.now_from) == (vendor.catalog.now, NowFrom.LAST_RECORD)


def test_an_empty_catalog(tmp_path, out):
    assert not opened(save(write_export(tmp_path / "e", catalog_of()), out, days=1)).catalog.executions


def test_a_limited_period_gives_the_same_status_and_invents_no_skip(demo, tmp_path, out):
    export = write_export(tmp_path / "e", demo.catalog, demo.errors, demo.row_counts)
    whole, limited = Analysis(opened(export).catalog), opened(save(export, out, days=2))

    def answers(reading):
        return [(s.package, s.latest, s.next_start, s.hours_since_load, s.stuck) for s in reading.statuses]

    def met_flags(reading):
        return {(start.run.id, start.flag.id) for start in reading.history.flagged_starts}

    assert len(limited.catalog.by_id) < len(whole.catalog.by_id) / 3
    assert answers(Analysis(limited.catalog)) == answers(whole)
    catalog = limited.catalog
    for run in filter(catalog.is_whole, catalog.executions):
        assert catalog.children(run) == whole.catalog.children(run)
    assert set() < met_flags(Analysis(limited.catalog)) <= met_flags(whole)
    assert {count.execution_id for count in limited.row_counts} == demo.catalog.counted & catalog.by_id.keys()
    assert limited.caveats[0].startswith("History before 2026-10-0")


def test_a_limited_period_keeps_the_last_load_and_runs_left_executing(tmp_path, out):
    idle = [row(50_000 * n, 1, start=24 * n, seconds=0.1) for n in range(1, 31)]
    catalog = catalog_of(
        row(1, 1), row(2, 1), row(3, 1, "E/C", seconds=None), *idle, row(9**9, 2, start=2400)
    )
    kept = opened(save(write_export(tmp_path / "e", catalog), out, days=1)).catalog.by_id
    assert sorted(kept) == [1, 2, 3, *(run.id for run in idle), 9**9]


def test_redaction_leaves_no_trace_and_changes_no_answer(serve, small, out):
    catalog, errors, counts = small
    twin = Package(5, "Factory", "Nightly")
    session = serve(
        replace(catalog, packages={**catalog.packages, 5: twin}), errors, counts, "Northwind"
    ).open()
    files.save_snapshot(session, out, Contents(redact=True), Work())
    content, found = out.read_bytes(), opened(out)
    secrets = (
        "Zo Nightly Factory Brien Customers Contoso Owner Acme Deadlock Northwind 0e61722d 311 127.0.0.1"
    )
    assert [word for word in secrets.split() if len(word) > 3 and word.encode() in content] == []
    names = [(p.project, p.name) for p in found.catalog.packages.values()]
    assert names[0] == ("Project_001", "Package_001")
    assert names[3:] == [("Project_002", "Package_004"), ("Project_002", "Package_001")]
    assert [replace(run, external_id=None) for run in found.catalog.executions] == [
        replace(run, external_id=None) for run in catalog.executions
    ]
    assert found.catalog.settings.expiry_sentence == catalog.settings.expiry_sentence
    assert [activity.text for activity in found.catalog.expiries.values()] == [
        "Restart flags expired (text left out)"
    ]
    assert found.database is None
    assert "stand-ins" in found.caveats[0]


def test_redaction_of_the_real_catalog_hides_its_names_and_files(vendor_folder, vendor, tmp_path, out):
    folder = tmp_path / "Northwind"
    folder.mkdir()
    for file in vendor_folder.glob("*.csv"):
        shutil.copyfile(file, folder / f"Northwind {file.name}")
    (folder / "Northwind Package.csv").write_bytes(
        (vendor_folder / "Package.csv").read_bytes().replace(b"_", b"\xe9")
    )
    content = save(folder, out, redact=True).read_bytes().lower()
    assert [word for word in (b"awlt", b"adventure", b"varigence", b"northwind") if word in content] == []
    assert [s.outcome for s in Analysis(opened(out).catalog).history.flagged_starts] == [
        s.outcome for s in vendor.history.flagged_starts
    ]
    assert "may be incomplete" in opened(out).caveats[0]


def test_a_snapshot_of_a_snapshot_remembers_its_origin(out):
    found = opened(save(SAMPLE, out))
    assert (found.database, found.catalog.now) == ("BimlCatalog", opened(SAMPLE).catalog.now)


def test_only_a_practice_copy_accepts_changes(cli, export, out):
    change = ("disable", "--package", "Nightly", "--yes", "--file", out)
    before = save(export, out).read_bytes(), out.stat().st_mtime_ns
    assert cli(*change).code == 1
    with closing(files.open_file(out, Work())) as session:
        session.source.writable = True
        with pytest.raises(AdminError), session.source.connect(Work(), write=True) as connection:
            connection.exec_driver_sql("DELETE FROM Package")
    assert (out.read_bytes(), out.stat().st_mtime_ns) == before
    assert list(out.parent.iterdir()) == [out]

    save(export, out, practice=True)
    assert cli(*change).code == 0
    assert not opened(out).catalog.packages[1].enabled
    assert cli("undo", "--yes", "--file", out).code == 0
    assert opened(out).catalog.packages[1].enabled


def test_lookups_use_indexes(export, out):
    with closing(sqlite3.connect(save(export, out))) as database:
        for query in (
            "Execution WHERE PackageID = 1 ORDER BY ExecutionID DESC",
            "Execution WHERE ExecutionStatus = 'E'",
            "RowCount WHERE ExecutionID = 1",
            "ExecutionError WHERE ExecutionID = 1",
        ):
            (step,) = database.execute(f"EXPLAIN QUERY PLAN SELECT * FROM {query}")
            assert "USING INDEX" in step[-1]


def test_the_first_format_still_opens(clean, small):
    found = opened(SAMPLE)
    assert (found.state, found.errors, found.row_counts) == (clean.state, *small[1:])


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-1],
        lambda data: data[:50],
        lambda data: b"",
        lambda data: data + b"\r\n",
        lambda data: data.replace(b"16,5", b"16,6"),
        lambda data: data[:60] + bytes(4) + data[64:],
    ],
)
def test_a_damaged_snapshot_is_reported_and_kept(out, damage):
    out.write_bytes(content := damage(SAMPLE.read_bytes()))
    assert "is a damaged snapshot" in refusal(out)
    assert out.read_bytes() == content


def test_a_newer_snapshot_is_reported_and_kept(export, out, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(snapshot, "FORMAT", snapshot.FORMAT + 1)
        content = save(export, out).read_bytes()
    assert "written by a newer Catalog Admin" in refusal(out)
    assert out.read_bytes() == content


def test_another_sqlite_database_is_no_snapshot(out):
    with closing(sqlite3.connect(out)) as database:
        database.execute("CREATE TABLE Other (x)")
    assert "not a snapshot" in refusal(out)


def test_cancelling_at_any_step_keeps_the_old_file(export, out):
    steps = []
    old = save(export, out, Work(lambda words, _: steps.append(words)), days=1).read_bytes()
    assert {"Copying executions", "Indexing"} <= set(steps)
    for last in dict.fromkeys(steps):
        work = Work(lambda words, _, last=last: words == last and work.cancel())  # noqa: B023
        with pytest.raises(Cancelled):
            save(export, out, work, days=1)
        assert (list(out.parent.iterdir()), out.read_bytes()) == ([out], old)


def test_a_passing_fault_is_retried(serve, small, clean, out, responder, odbc_driver):
    session = serve(*small).open(driver=odbc_driver)
    fault = responder.faults.fail(r"FROM bfx\.\[?RowCount", 1205)
    files.save_snapshot(session, out, Contents(days=1, private_values=True), Work())
    assert (fault.hits, opened(out).state) == (1, clean.state)


def test_a_lost_connection_keeps_the_old_file(serve, small, out, responder):
    session = serve(*small).open()
    out.write_bytes(b"old")
    responder.faults.drop(r"FROM bfx\.\[?RowCount", times=None)
    with pytest.raises(AdminError, match="connection to the server was lost"):
        files.save_snapshot(session, out, Contents(), Work())
    assert (list(out.parent.iterdir()), out.read_bytes()) == ([out], b"old")


def test_the_command(cli, export, out, tmp_path):
    exact = tmp_path / "no extension"
    saved = cli("snapshot", "--file", export, "--out", exact, "--format", "json").json
    assert (saved["executions"], saved["packages"], saved["since"]) == (5, 4, None)
    statuses = [json.loads(cli("status", "--file", path, "--format", "json").out) for path in (export, exact)]
    assert statuses[0] == statuses[1]
    assert cli("snapshot", "--file", export, "--out", out, "--redact", "--error-text").code == 2
    assert cli("snapshot", "--file", export, "--out", out, "--days", "1e300").code == 0
    for source, target, expected in [
        (export, export / "Package.csv", "what this catalog was read from"),
        (exact, exact, "what this catalog was read from"),
        (export, tmp_path, "is a folder"),
        (export, tmp_path / "no" / "folder", "could not be written"),
    ]:
        result = cli("snapshot", "--file", source, "--out", target)
        assert (result.code, expected in result.err) == (1, True)
