"""Which schema, tables and columns a catalog has."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Table,
    Unicode,
    column,
    null,
    select,
    table,
    text,
    type_coerce,
)
from sqlalchemy.types import NullType

from catalog_admin.db import tables
from catalog_admin.domain.catalog.catalog import Feature
from catalog_admin.errors import AdminError

SCHEMAS = ("bfx", "ssis")  # current catalogs, then those from 2018

_FEATURES: dict[Feature, Table | Column[Any]] = {
    Feature.ACTIVITY: tables.activity,
    Feature.ERRORS: tables.error,
    Feature.ROW_COUNTS: tables.row_count,
    Feature.ENABLED: tables.package.c.IsEnabled,
    Feature.PACKAGE_TYPE: tables.package.c.PackageType,
    Feature.STORED_PRECEDENCE: tables.package.c.PrecedencePackageID,
    Feature.DECLARED_ORDER: tables.package.c.ExecutionOrder,
}


class NotACatalog(AdminError):
    pass


@dataclass(frozen=True)
class Layout:
    schema: str | None  # what stands for `bfx`; None on SQLite, which has no schemas
    columns: Mapping[str, set[str]]  # by table, all in lower case
    indexed: bool = False  # by package and by status, as only our own copies are

    @property
    def schema_map(self) -> dict[str, str | None]:
        return {"bfx": self.schema, "admin": "admin" if self.schema else None}

    @property
    def features(self) -> frozenset[Feature]:
        return frozenset(feature for feature, part in _FEATURES.items() if self.has(part))

    def has(self, part: Table | Column[Any]) -> bool:
        if isinstance(part, Table):
            return not self.lacking(part)
        return part.name.lower() in self.columns.get(part.table.name.lower(), ())

    def lacking(self, whole: Table) -> list[str]:
        return [c.name for c in whole.c if tables.is_required(c) and not self.has(c)]

    def or_null(self, *wanted: Column[Any]) -> list[ColumnElement[Any]]:
        """For a SELECT list: each column, or NULL where the catalog lacks it."""
        return [c if self.has(c) else null().label(c.name) for c in wanted]

    def raw(self, whole: Table) -> list[ColumnElement[Any]]:
        """As `or_null`, with the values left as the driver gives them, which is far quicker."""
        return [type_coerce(c, NullType) for c in self.or_null(*whole.c)]


def detect(connection: Connection, name: str) -> Layout:
    layout = _on_sqlite(connection) if connection.dialect.name == "sqlite" else _on_server(connection)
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
    for schema, owner, name in connection.execute(select(view).where(names[0].in_([*SCHEMAS, "admin"]))):
        found[schema.lower()].setdefault(owner.lower(), set()).add(name.lower())
    schema = next((s for s in SCHEMAS if "execution" in found[s]), SCHEMAS[0])
    columns = {name: known for name, known in found[schema].items() if name != "configurations"}
    return Layout(schema, columns | {k: v for k, v in found["admin"].items() if k == "configurations"})


def _on_sqlite(connection: Connection) -> Layout:
    query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    columns: dict[str, set[str]] = {}
    for owner, name in connection.execute(text(query)):
        columns.setdefault(owner.lower(), set()).add(name.lower())
    index = connection.scalar(text("SELECT name FROM sqlite_master WHERE name = 'Execution_PackageID'"))
    return Layout(None, columns, indexed=index is not None)
