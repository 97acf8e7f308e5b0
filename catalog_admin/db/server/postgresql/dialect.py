"""Turning the program's one set of statements into PostgreSQL's.

A table is read through a subquery with the declared names and types. The server flattens it.
"""

from contextlib import suppress
from typing import Any

from sqlalchemy import Table
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql import pg8000

from catalog_admin.db import tables
from catalog_admin.db.schema import Layout
from catalog_admin.db.server.postgresql.shared_sql import as_declared
from catalog_admin.db.traits import WallTime

URL = "postgresql+catalog://"
# What stands for each T-SQL function, with its arguments by number.
_FUNCTIONS = {
    "CHECKSUM": "CAST(CAST('x' || left(encode({0}, 'hex'), 8) AS bit(32)) AS integer)",
    "DATEDIFF_BIG": "CASE WHEN isfinite(CAST({1} AS timestamp)) AND isfinite({2}) "
    "THEN 1000 * extract(epoch FROM {2} - {1}) END",
    "DB_NAME": "current_database()",
    "GETDATE": "LOCALTIMESTAMP",
    "GETUTCDATE": "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')",
    "HASHBYTES": "sha256(convert_to({1}, 'UTF8'))",
    "SUSER_SNAME": "session_user",
    "USER_NAME": "current_user",
}


class _PostgresCompiler(pg8000.PGCompiler_pg8000):
    dialect: "CatalogDialect"

    def visit_table(self, table: Any, **how: Any) -> Any:  # type: ignore[override]
        layout = self.dialect.layout
        if table not in tables.DECLARED or not layout.spelling:
            return super().visit_table(table, **how)  # type: ignore[no-untyped-call]
        stored = layout.spelling.sql
        if how.get("iscrud"):
            return stored(table)
        columns = [f'{as_declared(c, stored(c))} AS "{c.name}"' for c in table.c if layout.has(c)]
        if table in tables.APPENDED and layout.has_serial(table):
            serial = tables.serial_of(table).name
            own = layout.spelling.names[f"{table.name}.{serial}".lower()]
            columns += [] if serial in table.c else [f'"{own}" AS "{serial}"']
        alias = how.get("enclosing_alias")
        name = "" if alias is not None and alias.element is table else f' AS "{table.name}"'
        return f"(SELECT {', '.join(columns)} FROM {stored(table)}){name}"

    def visit_column(self, column: Any, *others: Any, **how: Any) -> str:
        if not isinstance(column.table, Table) or column.table not in tables.DECLARED:
            return super().visit_column(column, *others, **how)
        if self.isupdate:
            return self.preparer.format_column(column)
        how["include_table"] = False
        name = super().visit_column(column, *others, **how)
        return f'"{column.table.name}".{name}'

    def visit_function(self, function: Any, *others: Any, **how: Any) -> str:  # type: ignore[override]
        own = super().visit_function  # which also tells SQLAlchemy the result's type
        if function.name not in _FUNCTIONS:
            return own(function, *others, **how)
        own(function, *others, **how)
        return _FUNCTIONS[function.name].format(*(self.process(each) for each in function.clauses))

    def visit_mod_binary(self, binary: Any, operator: Any, **how: Any) -> str:
        """Avoid the percent sign, which pg8000 unescapes only in a statement with parameters."""
        return f"mod({self.process(binary.left, **how)}, {self.process(binary.right, **how)})"

    def visit_like_op_binary(self, binary: Any, operator: Any, **how: Any) -> Any:
        return self.visit_ilike_op_binary(binary, operator, **how)  # type: ignore[no-untyped-call]

    def render_bind_cast(self, type_: Any, dbapi_type: Any, sqltext: str) -> Any:
        """Leave a time, and any value that is written, to take the type of its column."""
        if self.isupdate or isinstance(type_, WallTime):
            return sqltext
        return super().render_bind_cast(type_, dbapi_type, sqltext)  # type: ignore[no-untyped-call]


class _Preparer(pg8000.PGIdentifierPreparer_pg8000):
    dialect: "CatalogDialect"

    def format_column(self, column: Any, *others: Any, **how: Any) -> str:
        spelling = self.dialect.layout.spelling
        if spelling and column.table in tables.DECLARED:
            return spelling.sql(column)
        return super().format_column(column, *others, **how)


class _HeldCursor(pg8000.ServerSideCursor):
    """Fetches a long result in pages with no transaction open. Otherwise pg8000 holds all of it at once."""

    def execute(self, operation: str, args: Any = (), stream: Any = None) -> None:
        self.cursor.execute(f"DECLARE {self.ident} NO SCROLL CURSOR WITH HOLD FOR {operation}", args)
        self.cursor.execute(f"FETCH FORWARD 0 FROM {self.ident}")  # for the names of its columns

    def close(self) -> None:
        with suppress(Exception):  # It ends with a lost connection anyway.
            super().close()  # type: ignore[no-untyped-call]


class _HoldingContext(pg8000.PGExecutionContext_pg8000):
    def create_server_side_cursor(self) -> Any:
        return _HeldCursor(self._dbapi_connection.cursor(), f"copy_{id(self)}")  # type: ignore[no-untyped-call]


class CatalogDialect(pg8000.PGDialect_pg8000):
    supports_statement_cache = True
    statement_compiler = _PostgresCompiler
    preparer = _Preparer
    execution_ctx_cls = _HoldingContext
    layout = Layout(None, {})  # until one is detected

    def do_close(self, dbapi_connection: Any) -> None:
        with suppress(self.loaded_dbapi.InterfaceError):  # pg8000 says goodbye even to a server that is gone.
            dbapi_connection.close()


registry.register("postgresql.catalog", __name__, CatalogDialect.__name__)
