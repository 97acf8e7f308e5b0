"""Reading the tables of another database, such as msdb. Whatever goes wrong there fails nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Column, Connection, Table

from catalog_admin.db import tables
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
    on_server = dialect == "mssql"
    columns = [column for table in present for column in table.c]

    def value(column: Column[Any]) -> str:
        traits = traits_of(column)
        if traits.private == Private.MESSAGE and not with_text:
            return f"'{TEXT_LEFT_OUT}'"
        if not (on_server or source.layout.has(column)):
            return "NULL"
        return (on_server and traits.computed) or f"[{column.name}]"

    def select(number: int, table: Table) -> str:
        values = ", ".join(value(column) if column.table is table else "NULL" for column in columns)
        rows = tables.ELSEWHERE[table].rows.replace("bfx.", f"{source.layout.schema}.") if on_server else ""
        where = only or rows.replace("@First", str(first_id)) or "1 = 1"
        joined = tables.ELSEWHERE[table].joined if on_server else ""
        name = home.name_of(table) if on_server else table.name
        text = f"SELECT {number}, {values} FROM home.[{name}]{joined and ' '}{joined} WHERE {where}"
        database = f"{database_of(home, settings)}." if home.database else ""
        return text.replace("home.", f"{database}{home.schema}." if on_server else "")

    statement = "\nUNION ALL ".join(select(number, table) for number, table in enumerate(present))
    try:
        host = source.hosts[home]() if home in source.hosts else source
        with host.connect(work) as connection, _hurried(connection):
            fetched = connection.exec_driver_sql(statement).all()
    except Cancelled:
        raise
    except AdminError as failure:
        return Found(failure=failure)
    rows: Rows = {table: [] for table in present}
    for number, *values in fetched:
        own = (pair for pair in zip(columns, values, strict=True) if pair[0].table is present[number])
        rows[present[number]].append({column.name: _converted(column, each) for column, each in own})
    return Found(rows)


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
