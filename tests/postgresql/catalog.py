"""A catalog on that server. `bfx.execution` has the vendor's columns and types, and the rest is alike."""

import csv
import io
import re
from dataclasses import dataclass, field

from sqlalchemy import Boolean, Integer, String

from catalog_admin.db import tables
from catalog_admin.db.server.address import Encryption, postgresql_address
from catalog_admin.db.traits import WallTime
from catalog_admin.service.opening import open_target
from catalog_admin.service.user_data.profiles import Environment, Profile
from catalog_admin.work import Work
from tests.postgresql.cluster import OWNER, PASSWORD


def snake(name):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


@dataclass(frozen=True)
class Style:
    """One of the ways in which the tables that are not public may be defined."""

    spell: object = snake
    bit: str = "boolean"
    settings_schema: str = "bfx"

    def name(self, table):
        return f'{self.settings_schema if table.schema == "admin" else "bfx"}."{self.spell(table.name)}"'

    def definition(self, table):
        columns = [f'"{self.spell(c.name)}" {self._type(c)}{" PRIMARY KEY" * c.primary_key}' for c in table.c]
        if table in tables.APPENDED and not table.primary_key:
            columns.append(f'"{self.spell(tables.serial_of(table).name)}" bigserial PRIMARY KEY')
        if table is tables.execution:
            start, end, batch = (self.spell(name) for name in ("StartTime", "EndTime", "BatchStartTime"))
            seconds = f'extract(epoch FROM "{end}" - "{start}")'
            columns += [f'"{batch}" timestamp', f"duration integer GENERATED ALWAYS AS ({seconds}) STORED"]
        return f"CREATE TABLE {self.name(table)} ({', '.join(columns)})"

    def _type(self, column):
        if column is tables.execution.c.ExecutionID:
            return "bigserial"
        if isinstance(column.type, WallTime):
            return "timestamptz" if column.type.with_offset else "timestamp"
        if isinstance(column.type, Boolean):
            return self.bit
        if isinstance(column.type, String):
            length = column.type.length
            return "char(1)" if length == 1 else f"varchar({length})" if length else "text"
        return "integer" if type(column.type) is Integer else "bigint"


USUAL = Style()
STYLES = {
    "snake case": USUAL,
    "quoted": Style(str, "bit(1)", "admin"),
    "folded": Style(str.lower, "smallint", "admin"),
}


@dataclass
class Database:
    cluster: object
    name: str
    style: Style = USUAL
    sessions: list = field(default_factory=list)

    def __post_init__(self):
        self.owner = self.cluster.connect(self.name)  # the direct route, behind the product's back
        self.run("SET TIME ZONE 'UTC'; CREATE SCHEMA bfx; CREATE SCHEMA admin")

    def run(self, sql):
        return self.owner.run(sql)

    def create(self, table):
        self.run(self.style.definition(table))

    def load(self, table, names, rows):
        stream = io.StringIO()
        csv.writer(stream).writerows(
            ["NULL" if v is None else int(v) if isinstance(v, bool) else v for v in row] for row in rows
        )
        stream.seek(0)
        columns = ", ".join(f'"{self.style.spell(name)}"' for name in names)
        copy = f"COPY {self.style.name(table)} ({columns}) FROM STDIN (FORMAT csv, NULL 'NULL')"
        self.owner.run(copy, stream=stream)

    def profile(self, user=OWNER, encryption=Encryption.VERIFY):
        address = postgresql_address(self.cluster.address, self.name, user, encryption)
        return Profile("Warehouse", address, Environment.TEST)

    def open(self, user=OWNER):
        """A session that is closed after the test."""
        self.sessions.append(open_target(self.profile(user), Work(), PASSWORD))
        return self.sessions[-1]

    def options(self, user=OWNER):
        """For a command."""
        return [
            "--dbms",
            "postgresql",
            "--server",
            self.cluster.address,
            "--database",
            self.name,
            "--user",
            user,
        ]

    def psql(self, script, *options, **more):
        return self.cluster.psql(self.name, script, *options, **more)

    def contents(self):
        """Every value that a change can write, but the time of a setting's last update."""
        settings = (
            f'SELECT "{self.style.spell("ConfigurationKey")}", "{self.style.spell("ConfigurationValue")}"'
        )
        queries = [f"{settings} FROM {self.style.name(tables.configuration)}"]
        queries += [f"TABLE {self.style.name(t)}" for t in (tables.package, tables.execution, tables.mark)]
        return [self.run(f"{query} ORDER BY 1") for query in queries]

    def rows_scanned(self, source=None):
        """The rows and index entries that the server has read of the catalog, with all of a source's."""
        flush = "SELECT pg_stat_force_next_flush()"
        if source:
            with source.connect(Work()) as connection:
                connection.exec_driver_sql(flush)
        self.run(flush)
        parts = ("seq_tup_read) FROM pg_stat_user_tables", "idx_tup_read) FROM pg_stat_user_indexes")
        return sum(int(self.run(f"SELECT sum({part} WHERE schemaname = 'bfx'")[0][0]) for part in parts)

    def log(self):
        return (self.cluster.folder / "log").read_text()

    def close(self):
        for session in self.sessions:
            session.close()
        self.owner.close()
