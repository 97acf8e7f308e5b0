"""Which schema, tables and columns a catalog has."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Table,
    Unicode,
    column,
    func,
    null,
    select,
    table,
    text,
    type_coerce,
)
from sqlalchemy.types import NullType

from catalog_admin.db import tables
from catalog_admin.db.traits import is_required, traits_of
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.errors import AdminError

SCHEMAS = ("bfx", "ssis")  # current catalogs, then those from 2018


class NotACatalog(AdminError):
    pass


@dataclass(frozen=True)
class Spelling:
    """What a catalog on PostgreSQL calls the declared tables and columns."""

    names: Mapping[str, str]  # by "execution" or "execution.starttime"; a table's has its schema
    zone: str | None = None  # in which its instants give the wall times that were written, if known

    def __post_init__(self) -> None:
        """Refuse what is no name, since one that a file gives is written into scripts."""
        if not all(re.fullmatch(r"\w+(\.\w+)?", name) for name in self.names.values()):
            raise ValueError("A table or column has an impossible name.")

    def of(self, part: Table | Column[Any]) -> str:
        """Return the stored name of a table or column, or the likely one if it was not found."""
        likely = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", part.name).lower()
        if isinstance(part, Table):
            return self.names.get(part.name.lower(), f"{part.schema}.{likely}")
        return self.names.get(f"{part.table.name}.{part.name}".lower(), likely)

    def sql(self, part: Table | Column[Any]) -> str:
        """Return a name as a statement needs it. None is a reserved word, and none holds a quote."""
        return ".".join(name if name.islower() else f'"{name}"' for name in self.of(part).split("."))


@dataclass(frozen=True)
class Layout:
    schema: str | None  # what stands for `bfx`; None on SQLite, which has no schemas
    columns: Mapping[str, set[str]]  # by table, all in lower case
    unread_schemas: frozenset[str] = frozenset()  # on SQL Server, the others that have a table of runs
    spelling: Spelling | None = None  # on PostgreSQL, and only there

    @property
    def schema_map(self) -> dict[str, str | None]:
        return {"bfx": self.schema, "admin": "admin" if self.schema else None}

    @property
    def features(self) -> frozenset[Feature]:
        of_tables = [declared.feature for whole, declared in tables.DECLARED.items() if self.has(whole)]
        of_columns = [traits_of(c).feature for t in tables.DECLARED for c in t.c if self.has(c)]
        return frozenset(filter(None, of_tables + of_columns))

    def name_of(self, whole: Table) -> str:
        """Return a table's name on the server, with its schema."""
        if self.spelling:
            return self.spelling.of(whole)
        return f"{self.schema_map[str(whole.schema)] or whole.schema}.{whole.name}"

    def column_name(self, part: Column[Any]) -> str:
        return self.spelling.sql(part) if self.spelling else part.name

    def grant(self, permission: str, whole: Table, user: str, columns: Sequence[Column[Any]] = ()) -> str:
        """Return the statement that gives a user a permission on a table, or on some of its columns."""
        permission += f" ({', '.join(map(self.column_name, columns))})" if columns else ""
        if not self.spelling:
            schema, name = self.name_of(whole).split(".")
            return f"GRANT {permission} ON [{schema}].[{name}] TO [{user.replace(']', ']]')}];"
        name, role = self.spelling.sql(whole), '"' + user.replace('"', '""') + '"'
        usage = f"GRANT USAGE ON SCHEMA {name.split('.')[0]} TO {role}; " if permission == "SELECT" else ""
        return f"{usage}GRANT {permission} ON {name} TO {role};"

    def has(self, part: Table | Column[Any]) -> bool:
        if isinstance(part, Table):
            return not self.lacking(part)
        return part.name.lower() in self.columns.get(part.table.name.lower(), ())

    def has_serial(self, whole: Table) -> bool:
        """Whether a table that loads append to has its identity column, which is the vendor's key."""
        return tables.serial_of(whole).name.lower() in self.columns.get(whole.name.lower(), ())

    def lacking(self, whole: Table) -> list[str]:
        return [c.name for c in whole.c if is_required(c) and not self.has(c)]

    def or_null(self, *wanted: Column[Any]) -> list[ColumnElement[Any]]:
        """Return a SELECT list with each column, or NULL where the catalog lacks it."""
        return [c if self.has(c) else null().label(c.name) for c in wanted]

    def raw(self, whole: Table, *left_out: Column[Any]) -> list[ColumnElement[Any]]:
        """Return `or_null` of a table's columns, with values left unconverted, which is far quicker."""
        wanted = (c for c in whole.c if c not in set(left_out))
        return [type_coerce(c, NullType) for c in self.or_null(*wanted)]


def detect(connection: Connection, name: str) -> Layout:
    """Return the layout of a database on SQLite or SQL Server."""
    return checked(
        _on_sqlite(connection) if connection.dialect.name == "sqlite" else _on_server(connection), name
    )


def checked(layout: Layout, name: str) -> Layout:
    """Return the layout of the named database, or raise if it is not that of a catalog."""
    problems = [
        f"{whole.fullname} lacks {', '.join(lacking)}"
        if whole.name.lower() in layout.columns
        else f"there is no table {whole.fullname}"
        for whole in tables.REQUIRED_TABLES
        if (lacking := layout.lacking(whole))
    ]
    if problems:
        raise NotACatalog(
            f'"{name}" is not a BimlCatalog: {problems[0]}.',
            "Choose the database that the loads log to.",
            "\n".join(problems),
        )
    return layout


def _on_server(connection: Connection) -> Layout:
    names = [column(name, Unicode(128)) for name in ("TABLE_SCHEMA", "TABLE_NAME", "COLUMN_NAME")]
    view = table("COLUMNS", *names, schema="INFORMATION_SCHEMA")
    found: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
    is_declared = func.lower(names[1]).in_(sorted(whole.name.lower() for whole in tables.DECLARED))
    query = select(view).where(names[0].in_([*tables.UNREAD, "admin"]), is_declared)
    for schema, owner, name in connection.execute(query):
        found[schema.lower()].setdefault(owner.lower(), set()).add(name.lower())
    schema = next((s for s in SCHEMAS if "execution" in found[s]), SCHEMAS[0])
    homes = {t.name.lower(): found["admin" if t.schema == "admin" else schema] for t in tables.DECLARED}
    columns = {name: home[name] for name, home in homes.items() if name in home}
    for name in _unreadable(connection, Layout(schema, columns)):
        del columns[name]
    return Layout(schema, columns, frozenset(s for s in tables.UNREAD if "execution" in found[s]) - {schema})


def _unreadable(connection: Connection, layout: Layout) -> list[str]:
    """Return the lower-case names of the tables that this login sees, may not read, and can do without."""
    wanted = [
        whole for whole, declared in tables.DECLARED.items() if declared.may_be_denied and layout.has(whole)
    ]
    if not wanted:
        return []
    tests = (func.HAS_PERMS_BY_NAME(layout.name_of(whole), "OBJECT", "SELECT") for whole in wanted)
    answers = connection.execute(select(*tests)).one()
    return [whole.name.lower() for whole, may in zip(wanted, answers, strict=True) if may == 0]


def _on_sqlite(connection: Connection) -> Layout:
    query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    columns: dict[str, set[str]] = {}
    for owner, name in connection.execute(text(query)):
        columns.setdefault(owner.lower(), set()).add(name.lower())
    return Layout(None, columns)
