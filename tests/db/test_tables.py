"""One declaration is all that a table needs, from its export to a redacted snapshot."""

from contextlib import closing

import pytest
from sqlalchemy import BigInteger, String, select, text

from catalog_admin.db import tables
from catalog_admin.db.files.imports.header import column_names
from catalog_admin.db.traits import Numbered, Private, WallTime, column
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.wording import TEXT_LEFT_OUT
from catalog_admin.paths import bundled
from catalog_admin.service import files
from catalog_admin.work import Work
from tests.db.files.support import capture, crlf
from tests.support import SAMPLES, at, catalog_of, row, write_export
from tests.tds import assert_parses

CATALOG = catalog_of(*(row(day, 1, start=24 * day) for day in range(1, 31)))
ROWS = [(1, "Customers", "for Acme, Zoë", at(24)), (30, "Orders", "key 7", at(720))]


@pytest.fixture
def extra():
    table = tables.declare(
        "bfx.LoadNote",
        column("ExecutionID", BigInteger, required=True, indexed=True),
        column("Subject", String(50), required=True, redact=Numbered("Subject")),
        column("Note", String(200), private=Private.MESSAGE, holds_separators=True),
        column("NoteDate", WallTime()),
        words="notes",
        signature="ExecutionID Subject",
        captured="ExecutionID NoteDate Subject Note",
        feature="LoadNote",
        per_run=True,
    )
    column_names.cache_clear()  # The program declares all its tables before it reads a file.
    yield table
    del tables.DECLARED[table]
    tables.metadata.remove(table)
    column_names.cache_clear()


@pytest.fixture
def served(extra, serve):
    made = serve(CATALOG)
    made.database.create(extra)
    made.database.load("[bfx].[LoadNote]", [dict(zip(extra.c.keys(), r, strict=True)) for r in ROWS])
    return made


def rows_in(path, table):
    with closing(files.open_file(path, Work())) as session:
        assert "LoadNote" in session.source.detect(Work()).features
        with session.source.connect(Work()) as connection:
            assert "LoadNote_ExecutionID" in connection.scalars(text("SELECT name FROM sqlite_master")).all()
            return [tuple(found) for found in connection.execute(select(table))]


def test_its_export_is_recognised_by_the_header(extra, tmp_path):
    folder = write_export(tmp_path / "export", CATALOG)
    lines = [f'{id},{subject},"{note}",{time}' for id, subject, note, time in ROWS]
    (folder / "results.csv").write_bytes(crlf("ExecutionID,Subject,Note,NoteDate", *lines).encode())
    assert rows_in(folder, extra) == ROWS


def test_it_is_captured(extra, served, tmp_path):
    assert_parses(files.capture_script())
    path = tmp_path / "capture.txt"
    path.write_text("\n".join(capture(served.database, days=None, error_text=True)))
    assert rows_in(path, extra) == ROWS
    path.write_text("\n".join(capture(served.database, days=2)))
    assert rows_in(path, extra) == [(30, "Orders", TEXT_LEFT_OUT, at(720))]


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (files.Contents(error_text=True), ROWS),
        (files.Contents(days=2), [(30, "Orders", TEXT_LEFT_OUT, at(720))]),
        (files.Contents(redact=True), [(1, "Subject_001", None, at(24)), (30, "Subject_002", None, at(720))]),
    ],
)
def test_it_is_copied_into_a_snapshot(extra, served, tmp_path, contents, expected):
    steps = []
    files.save_snapshot(served.open(), tmp_path / "s", contents, Work(lambda step, _: steps.append(step)))
    assert rows_in(tmp_path / "s", extra) == expected
    assert "Copying notes" in steps


def test_a_server_without_it_is_still_captured(extra, serve):
    assert not any("LoadNote" in line for line in capture(serve(CATALOG).database))


@pytest.mark.parametrize("name", ["capture-1.txt", "snapshot-1.bimlsnap"])
def test_older_files_open_without_it(extra, name):
    with closing(files.open_file(SAMPLES / name, Work())) as session:
        features = session.source.detect(Work()).features
    assert Feature.ERRORS in features
    assert "LoadNote" not in features


def test_the_manual_lists_and_grants_every_table():
    grants, exports = (bundled("docs", name).read_text("utf-8") for name in ("changes.md", "connecting.md"))
    assert {line for line in grants.splitlines() if line.startswith("GRANT SELECT ON [")} == {
        f"GRANT SELECT ON [{table.schema}].[{table.name}] TO CatalogAdminReader;" for table in tables.DECLARED
    }
    assert [table.fullname for table in tables.DECLARED if f"`{table.fullname}`" not in exports] == []
