"""Reading the tables of another database, such as msdb. Whatever goes wrong there fails nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

from sqlalchemy import Column, Connection, Table

from catalog_admin.db import tables
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.db.traits import Private, WallTime, traits_of, wall_times
from catalog_admin.domain.catalog.rows import UnreadLoads
from catalog_admin.domain.catalog.settings import Settings
from catalog_admin.domain.wording import TEXT_LEFT_OUT
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.work import Work

QUERY_SECONDS = 5

Rows = dict[Table, list[dict[str, Any]]]


@dataclass(frozen=True)
class Found:
    rows: Rows = field(default_factory=dict)  # by column name. A table that was not read is not listed.
    failure: AdminError | None = None


def read_elsewhere(
    source: Source,
    wanted: Sequence[Table],
    settings: Settings,
    work: Work,
    *,
    only: str = "",
    with_text: bool = True,
    first_id: int = 0,
) -> Found:
    """Read tables of one `Home` in one statement. A server gives all or none, and a file those that it has.

    `only` replaces the declared condition, in SQL that SQLite takes. `with_text` is for `Private.MESSAGE`.
    """
    dialect, home = source.engine.dialect.name, home_of(wanted[0])
    present = list(filter(source.layout.has, wanted)) if dialect == "sqlite" else wanted
    if not present or dialect not in ("sqlite", "mssql"):
        return Found()
    on_server, columns = dialect == "mssql", [column for table in present for column in table.c]

    def select(number: int, table: Table) -> str:
        values = ", ".join(_value(c, source, with_text) if c.table is table else "NULL" for c in columns)
        origin, wanted = _on_server(table, source.layout, first_id) if on_server else (f"[{table.name}]", "")
        return f"SELECT {number}, {values} FROM {origin} WHERE {only or wanted or '1 = 1'}"

    statement = "\nUNION ALL ".join(starmap(select, enumerate(present)))
    statement = statement.replace("home.", _prefix(home, settings) if on_server else "")
    try:
        host = source.hosts[home]() if home in source.hosts else source
        with host.connect(work) as connection, _hurried(connection):
            fetched = connection.exec_driver_sql(statement).all()
    except Cancelled:
        raise
    except AdminError as failure:
        return Found(failure=failure)
    return Found(_by_table(present, columns, fetched))


def _by_table(read: Sequence[Table], columns: Sequence[Column[Any]], fetched: Sequence[Any]) -> Rows:
    """Sort out rows that hold the number of their table, and then the columns of all the tables."""
    rows: Rows = {table: [] for table in read}
    for number, *values in fetched:
        own = (pair for pair in zip(columns, values, strict=True) if pair[0].table is read[number])
        rows[read[number]].append({column.name: _converted(column, each) for column, each in own})
    return rows


def read_unread_loads(source: Source, work: Work) -> tuple[UnreadLoads, ...]:
    """Return the last run of each table of runs that is not the one being read, unless that is empty."""
    loads = []
    for schema, table in tables.UNREAD.items():
        if source.layout.has(table) or schema in source.layout.unread_schemas:
            last_in_file = f"ExecutionID = (SELECT MAX(ExecutionID) FROM {table.name})"
            only = last_in_file if source.layout.has(table) else ""
            found = read_elsewhere(source, [table], Settings(), work, only=only)
            if found.failure:
                loads.append(UnreadLoads(schema, problem=found.failure.title))
            loads += [UnreadLoads(schema, *row.values()) for row in found.rows.get(table, ())]
    return tuple(loads)


def home_of(table: Table) -> tables.Home:
    home = tables.ELSEWHERE[table].home
    assert home is not None
    return home


def database_of(home: tables.Home, settings: Settings) -> str:
    """Return the name that the database has beside this catalog, in brackets."""
    name = (settings.value(home.setting) or "").strip() if home.setting else ""
    return f"[{(name or home.database).replace(']', ']]')}]"


def _prefix(home: tables.Home, settings: Settings) -> str:
    return f"{database_of(home, settings)}.{home.schema}." if home.database else f"{home.schema}."


def _on_server(table: Table, layout: Layout, first_id: int) -> tuple[str, str]:
    """Return a table's declared FROM and WHERE clauses."""
    declared = tables.ELSEWHERE[table]
    rows = declared.rows.replace("bfx.", f"{layout.schema}.").replace("@First", str(first_id))
    return f"home.[{home_of(table).name_of(table)}] {declared.joined}".rstrip(), rows


def _value(column: Column[Any], source: Source, with_text: bool) -> str:
    traits = traits_of(column)
    if traits.private == Private.MESSAGE and not with_text:
        return f"'{TEXT_LEFT_OUT}'"
    if source.engine.dialect.name == "mssql":
        return traits.computed or f"[{column.name}]"
    return f"[{column.name}]" if source.layout.has(column) else "NULL"


def _converted(column: Column[Any], value: Any) -> Any:
    return wall_times([value]).item() if isinstance(column.type, WallTime) else value


@contextmanager
def _hurried(connection: Connection) -> Iterator[None]:
    """Give a server only a few seconds to answer."""
    driver: Any = connection.connection.dbapi_connection
    if connection.dialect.name != "mssql":
        yield
        return
    usual, driver.timeout = driver.timeout, QUERY_SECONDS
    try:
        yield
    finally:
        if not connection.invalidated:
            driver.timeout = usual
