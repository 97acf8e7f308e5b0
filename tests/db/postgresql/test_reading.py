"""A catalog on PostgreSQL gives the answers of its export."""

import csv
import io
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from catalog_admin.db import tables
from catalog_admin.db.read import reader
from catalog_admin.db.server.postgresql.source import PostgresSource
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.catalog.rows import RowCount
from catalog_admin.errors import AdminError
from catalog_admin.service.omissions import omissions
from catalog_admin.work import Work
from tests.cli.test_private import PLANTED, ROWS
from tests.db.files.support import everything, opened
from tests.db.read.support import local, shrunk
from tests.db.write.support import warehouse
from tests.estate import Estate, night
from tests.postgresql.catalog import STYLES
from tests.support import write_export
from tests.truth.convert import to_catalog
from tests.truth.estate import generate

COMMANDS = [
    "status",
    "skips --all",
    "gaps",
    "errors --all",
    "check",
    "window",
    "settings",
    "progress",
]


@pytest.fixture
def zones(monkeypatch):
    """Gives the database, our login and this workstation a zone each."""

    def set_zones(database):
        database.run(f"ALTER DATABASE {database.name} SET timezone = 'America/St_Johns'")
        database.run(f"ALTER DATABASE {database.name} SET datestyle = 'German'")
        database.run(f"ALTER ROLE owner IN DATABASE {database.name} SET timezone = 'Asia/Kathmandu'")
        monkeypatch.setenv("TZ", "Pacific/Chatham")
        time.tzset()

    yield set_zones
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def assert_same_answers(cli, monkeypatch):
    def json_of(command, *source):
        found = cli(*command.split(), *source, "--format", "json").json
        return {key: value for key, value in found.items() if key not in ("source", "sources")}

    def compare(database, export, *more_commands):
        now = opened(export).catalog.now
        monkeypatch.setattr(PostgresSource, "now", lambda *_: (now, NowFrom.LAST_RECORD))
        for command in (*COMMANDS, *more_commands):
            assert json_of(command, *database.options()) == json_of(command, "--file", export), command

    return compare


def test_the_real_catalog(postgresql, vendor_folder, zones, assert_same_answers):
    database = postgresql()
    for table in tables.DECLARED:
        if (file := vendor_folder / f"{table.name}.csv").exists():
            # PostgreSQL would round the seventh digit of a second, which an import drops.
            text = re.sub(r"(\.\d{6})\d \+00:00", r"\1 +00:00", file.read_bytes().decode("utf-8-sig"))
            rows = list(csv.DictReader(io.StringIO(text, newline="")))
            known = [*table.c.keys(), *["BatchStartTime"] * (table is tables.execution)]
            names = [name for name in rows[0] if name in known]
            database.create(table)
            database.load(table, names, ([row[name] for name in names] for row in rows))
    zones(database)
    assert_same_answers(database, vendor_folder, "explain 21")


@pytest.mark.parametrize(("seed", "style"), list(enumerate(STYLES)))
def test_generated_estates_under_each_kind_of_name(
    postgresql, zones, assert_same_answers, tmp_path, seed, style
):
    catalog = to_catalog(generate(seed))
    zones(database := postgresql(catalog, style=STYLES[style]))
    assert_same_answers(database, write_export(tmp_path / "export", catalog))


def test_marks_errors_and_a_snapshot(cli, postgresql, assert_same_answers, tmp_path):
    rows = ROWS | {"set_aside": [RowCount(20, "", "SoftError", 3)]}
    database, export = postgresql(PLANTED, **rows), write_export(tmp_path / "export", PLANTED, **rows)
    assert_same_answers(database, export, "marks", "volumes --package id:1", "errors --search zQXMARKER")
    snapshot = tmp_path / "all.bimlsnap"
    assert (
        cli("snapshot", *database.options(), "--out", snapshot, "--error-text", "--private-values").code == 0
    )
    assert opened(snapshot).state == opened(export).state
    assert opened(snapshot).errors == opened(export).errors != []


def test_a_large_catalog_is_read_in_part_as_on_sqlite(postgresql):
    estate = Estate(16).nights(30).nights(range(30, 160), minutes=0.01)
    catalog = estate.catalog(night(160))
    source = postgresql(catalog).open().source
    with shrunk():
        found, expected = (reader.read_catalog(each, Work(), 5) for each in (source, local(catalog)))
    assert found.unread.period_from_id
    assert (found.executions, found.unread) == (expected.executions, expected.unread)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Los_Angeles"])
def test_times_that_the_loads_wrote_in_the_servers_zone_are_read_back_in_it(postgresql, zones, zone):
    database = postgresql(warehouse(UseGETUTCDATE="Y"))
    zones(database)
    database.run(f"ALTER DATABASE {database.name} SET timezone = '{zone}'")
    assert "Times are read as UTC" in omissions(database.open(), Work())[0]
    utc = "CURRENT_TIMESTAMP AT TIME ZONE 'UTC'"
    database.run(
        f"SET TIME ZONE '{zone}'; INSERT INTO bfx.execution "
        f"(execution_id, parent_execution_id, package_id, start_time, batch_start_time) "
        f"VALUES (30, -1, 1, {utc}, {utc})"
    )
    catalog = (session := database.open()).read(Work()).catalog
    for moment in (catalog.now, catalog.by_id[30].start):
        assert abs(moment - datetime.now(UTC).replace(tzinfo=None)) < timedelta(minutes=5)
    assert omissions(session, Work()) == []


def test_odd_values_are_read(postgresql):
    database = postgresql(warehouse())
    database.run(
        "UPDATE bfx.execution SET start_time = '-infinity', end_time = NULL, execution_status = 'f', "
        "next_load_status = ' ' WHERE execution_id = 5"
    )
    run = everything(database.open()).catalog.by_id[5]
    assert (run.start, run.status, run.next_load) == (datetime.min, "F", "")


def test_history_in_the_archive_is_mentioned(postgresql):
    database = postgresql(warehouse())
    database.run("CREATE SCHEMA archive; CREATE TABLE archive.execution (LIKE bfx.execution)")
    assert omissions(database.open(), Work()) == []
    database.run("INSERT INTO archive.execution SELECT * FROM bfx.execution")
    assert "archive.execution holds older runs" in omissions(database.open(), Work())[0]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ('CREATE TABLE bfx."Execution" (LIKE bfx.execution)', "either could be in use"),
        ("ALTER TABLE bfx.execution DROP next_load_status", "lacks NextLoadStatus"),
        ("DROP TABLE bfx.package", "not a BimlCatalog"),
    ],
)
def test_tables_that_cannot_be_trusted_are_refused(postgresql, sql, words):
    (database := postgresql(warehouse())).run(sql)
    with pytest.raises(AdminError, match=words):
        database.open()


def test_a_table_that_is_renamed_is_followed(postgresql):
    database = postgresql(warehouse())
    before = (session := database.open()).read(Work()).catalog
    database.run('ALTER TABLE bfx.package RENAME TO "Package"; UPDATE bfx."Package" SET is_enabled = true')
    assert not all(package.enabled for package in before.packages.values())
    assert all(package.enabled for package in session.refresh(Work()).catalog.packages.values())
