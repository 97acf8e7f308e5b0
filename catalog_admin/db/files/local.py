"""A catalog in SQLite: an import, a snapshot or the demo."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import Column, Connection, Engine, MetaData, QueuePool, Table, create_engine, func, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import OperationalError
from sqlalchemy.schema import CreateTable

from catalog_admin.db import tables
from catalog_admin.db.files import protection
from catalog_admin.db.schema import Layout, Spelling
from catalog_admin.db.source import Source
from catalog_admin.db.traits import Private, traits_of
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.failures.messages import without_secrets
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

Clock = Callable[[], tuple[datetime, NowFrom] | None]


@dataclass(frozen=True)
class CopyInfo:
    """What a copy knows about the catalog that it was made from."""

    database: str | None = None
    doubts: tuple[str, ...] = ()  # sentences on what an export may have lost
    since: datetime | None = None  # where its history starts, if some was left out
    redacted: bool = False
    code_page: str | None = None  # that an export's text was read as; None for Unicode
    spelling: Spelling | None = None  # of an original on PostgreSQL, for its scripts


def sqlite_engine(path: Path | None, *, read_only: bool = False) -> Engine:
    """Open a SQLite file or, with no path, a temporary database that spills to disk only when large."""
    address = _read_only_uri(path) if path and read_only else path or ""
    return create_engine(
        "sqlite://",
        creator=lambda: _with_server_functions(
            sqlite3.connect(address, check_same_thread=False, timeout=10, uri=read_only)
        ),
        # One connection, taken in turns: a private database exists for that connection alone.
        poolclass=QueuePool,
        pool_size=1,
        max_overflow=0,
        pool_timeout=3600,
        execution_options={"schema_translate_map": Layout(None, {}).schema_map},
    )


def _with_server_functions(connection: sqlite3.Connection) -> sqlite3.Connection:
    """Add stand-ins for the T-SQL functions that take a table's fingerprint."""
    connection.create_function("CONCAT", -1, lambda *parts: repr(parts))
    connection.create_function("HASHBYTES", 2, lambda _, text: hashlib.sha256(text.encode()).digest())
    connection.create_function("CHECKSUM", 1, zlib.crc32)
    return connection


def _read_only_uri(path: Path) -> str:
    """Build a read-only SQLite URI. SQLite refuses that of `Path.as_uri` for a Windows share."""
    name = path.absolute().as_posix()
    return f"file://{'' if name.startswith('/') else '/'}{quote(os.fsencode(name))}?mode=ro&immutable=1"


@cache
def _definition(whole: Table, names: frozenset[str]) -> str:
    """Return CREATE TABLE with only the named columns, so that the copy lacks what its original lacked."""
    kept: list[Column[Any]] = [
        Column(c.name, c.type, primary_key=c.primary_key) for c in whole.c if c.name in names
    ]
    return str(CreateTable(Table(whole.name, MetaData(), *kept)).compile(dialect=sqlite.dialect()))


def _masked(at: int, row: Sequence[Any]) -> Sequence[Any]:
    return [*row[:at], row[at] and without_secrets(row[at]), *row[at + 1 :]]


class Loader:
    """Fills a new database from streams of rows. It is unusable until `finish`, so it needs no journal."""

    def __init__(self, connection: Connection, work: Work) -> None:
        driver = connection.connection.driver_connection
        assert isinstance(driver, sqlite3.Connection)
        driver.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32000"
        )
        self._connection, self._driver, self._work = connection, driver, work
        self._created: dict[Table, Collection[str]] = {}  # with the names of its columns

    def create(self, table: Table, names: Collection[str]) -> None:
        """Create the table, dropping any earlier attempt."""
        self.drop(table)
        self._driver.execute(_definition(table, frozenset(names)))
        self._created[table] = names

    def drop(self, table: Table) -> None:
        self._driver.execute(f'DROP TABLE IF EXISTS "{table.name}"')
        self._created.pop(table, None)

    def columns(self, table: Table) -> Collection[str]:
        """Return the names of a table's columns, or none if it was not created."""
        return self._created.get(table, ())

    def derive(
        self, table: Table, values: Mapping[str, str], source: Table, clauses: str, distinct: bool = False
    ) -> None:
        """Create a table from another. `values` has the SQL for each column, and `clauses` follow FROM."""
        self.create(table, list(values))
        query = (
            f'SELECT {"DISTINCT" if distinct else "ALL"} {", ".join(values.values())} FROM "{source.name}"'
        )
        with self._work.interruptible(self._driver.interrupt):
            self._driver.execute(f'INSERT INTO "{table.name}" ({", ".join(values)}) {query} {clauses}')

    def parents_of_parents(self, parent: Column[int]) -> dict[int, int]:
        """Return the parent of each row that has both a parent and children."""
        (key,) = parent.table.primary_key
        query = select(key, parent).where(parent != tables.TOP_LEVEL, key.in_(select(parent).correlate(None)))
        with self._work.interruptible(self._driver.interrupt):
            return {row[0]: row[1] for row in self._connection.execute(query)}

    def insert(self, table: Table, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
        """Insert rows, with times as text, and count them. A repeated key raises `IntegrityError`.

        Every copy is filled through this, so here error text loses its passwords and keys.
        """
        for at, name in enumerate(names):
            if traits_of(table.c[name]).private == Private.MESSAGE:
                rows = map(partial(_masked, at), rows)
        columns, places = ", ".join(f'"{name}"' for name in names), ", ".join("?" * len(names))
        statement = f'INSERT INTO "{table.name}" ({columns}) VALUES ({places})'
        return self._driver.executemany(statement, rows).rowcount

    def highest(self, column: Column[int]) -> int | None:
        return self._connection.scalar(select(func.max(column)))

    def finish(self) -> None:
        """Build the indexes and commit. SQLite adds the table's key to each index."""
        columns = (table.c[name] for table, names in self._created.items() for name in names)
        indexed = [column for column in columns if traits_of(column).indexed]
        for done, column in enumerate(indexed):
            self._work.step("Indexing", done / len(indexed))
            table = column.table.name
            with self._work.interruptible(self._driver.interrupt):
                self._driver.execute(f'CREATE INDEX "{table}_{column.name}" ON "{table}" ("{column.name}")')
        self._driver.commit()


@contextmanager
def loading(engine: Engine, work: Work) -> Iterator[Loader]:
    """Yield a loader and then finish it. A failure closes the engine, and leaves its database unusable."""
    with ExitStack() as on_failure:
        on_failure.callback(engine.dispose)
        try:
            with engine.connect() as connection:
                loader = Loader(connection, work)
                yield loader
                loader.finish()
        except (sqlite3.OperationalError, OperationalError) as failure:
            work.check()
            raise AdminError(
                "The copy of the catalog could not be written.",
                "Check that there is room on the disk, and on the one that holds temporary files.",
                str(failure),
            ) from None
        on_failure.pop_all()


class LocalSource(Source):
    def __init__(
        self, engine: Engine, name: str, clock: Clock = lambda: None, origin: CopyInfo | None = None
    ) -> None:
        super().__init__(engine, name)
        self.origin = origin or CopyInfo()
        self.since = self.origin.since
        self._clock = clock

    def _find_layout(self, connection: Connection) -> Layout:
        return replace(super()._find_layout(connection), spelling=self.origin.spelling)

    def protect(self, files: Iterable[Path]) -> None:
        """Keep these files from being overwritten until the source is closed."""
        self.files = protection.open_files[id(self)] = tuple(files)

    def close(self) -> None:
        protection.open_files.pop(id(self), None)
        super().close()

    def now(self, connection: Connection, utc: bool) -> tuple[datetime, NowFrom] | None:
        return self._clock()

    def explain(self, failure: BaseException) -> AdminError:
        return AdminError(
            f'"{self.name}" could not be read or written.',
            "Check that the file is whole, that no other program holds it, and that the disk has room.",
            str(failure).partition(" with text ")[0],  # SQLite quotes a value that it cannot decode.
        )

    def interrupt(self, cursor: Any) -> None:
        cursor.connection.interrupt()
