"""Reading and changing a catalog that is made over the wire.

These run on a real server when CATALOG_ADMIN_TEST_ODBC names an empty database, or else on the responder.
"""

import os
from contextlib import closing

import pytest

from catalog_admin.db import tables
from catalog_admin.db.files.rows import table_rows
from catalog_admin.db.server.source import ServerSource
from tests.scratch import VARIABLE, scratch_tables
from tests.support import catalog_of, row, write_export


def test_read_change_and_undo(request, cli, tmp_path):
    if not (odbc := os.environ.get(VARIABLE)):
        responder = request.getfixturevalue("responder")
        odbc = responder.connection_string(responder.add_database("Scratch").name)
    rows = row(1, 1, "F/R"), row(2, 2, "S/C", parent=1), row(3, 3, "S/C"), row(4, 3, "S/P", 24, 1)
    catalog = catalog_of(*rows, settings={"RestartFlagExpiryHours": "0"})
    file, server = ("--file", write_export(tmp_path / "export", catalog)), ("--odbc", odbc)

    def answers(source):
        commands = ("status", "--at", "2026-06-03"), ("skips", "--all"), ("settings",)
        return [cli(*command, *source, "--format", "csv").out for command in commands]

    with closing(ServerSource(odbc)) as source, scratch_tables(source.engine):
        with source.engine.begin() as connection:
            for table, values in table_rows(catalog).items():
                if table in tables.REQUIRED_TABLES:
                    connection.execute(table.insert(), values)
        with pytest.raises(RuntimeError, match="without tables"), scratch_tables(source.engine):
            pass
        assert answers(server) == answers(file)
        for change in (("set", "RestartFlagExpiryHours", "16"), ("clear-flags", "--batch", "P1")):
            assert cli(*change, *server, "--yes").code == 0
            assert answers(server) != answers(file)
            assert cli("undo", *server, "--yes").code == 0
            assert answers(server) == answers(file)
