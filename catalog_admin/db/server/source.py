"""A catalog on SQL Server or Azure SQL."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    TableClause,
    Unicode,
    cast,
    column,
    create_engine,
    event,
    false,
    func,
    literal,
    literal_column,
    select,
    table,
)
from sqlalchemy.exc import ProgrammingError

from catalog_admin.db.schema import SCHEMAS, Layout
from catalog_admin.db.server import failures
from catalog_admin.db.server.base import LOCK_SECONDS, LOGIN_SECONDS, QUERY_SECONDS, Server
from catalog_admin.db.server.odbc import load_pyodbc, split_attributes
from catalog_admin.db.tables import UNREAD
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

AZURE_LOGIN_SECONDS = 60  # A paused serverless database wakes meanwhile.
SIGN_IN_SECONDS = 300  # for a person to find their second factor
_DATETIMEOFFSET = -155  # ODBC's type code
_TIME_PARTS = struct.Struct("<6hI")  # year to second, then nanoseconds; the offset follows


class ServerSource(Server):
    """Reads run in autocommit, since otherwise the driver begins a new transaction after each rollback."""

    _hidden_schemas = frozenset[str]()  # with a table of runs that this login cannot see

    def __init__(self, connection_string: str, password: str = "") -> None:
        self._pyodbc = load_pyodbc()
        attributes = split_attributes(connection_string)
        self._password = password or attributes.get("pwd") or attributes.get("password", "")
        self._driver = attributes.get("driver", "")
        named = attributes.get("server") or attributes.get("address") or attributes.get("dsn", "")
        server = named or attributes.get("addr", "")
        self.is_by_addr = not named
        self._is_azure = ".database." in server.lower()
        login_seconds = AZURE_LOGIN_SECONDS if self._is_azure else LOGIN_SECONDS
        if attributes.get("authentication", "").lower() == "activedirectoryinteractive":
            login_seconds = SIGN_IN_SECONDS

        def connect() -> Any:
            connection = self._pyodbc.connect(connection_string, timeout=login_seconds, autocommit=True)
            connection.timeout = QUERY_SECONDS
            # A plain batch: settings made inside a prepared statement end with it.
            connection.execute(f"SET LOCK_TIMEOUT {LOCK_SECONDS * 1000}; SET DEADLOCK_PRIORITY LOW").close()
            self._has_connected = True
            return connection

        engine = create_engine(
            "mssql+pyodbc://",
            creator=connect,  # so the password is in no URL, repr or log
            pool_pre_ping=True,
            pool_size=1,
            use_setinputsizes=False,  # which binds text with size 0, refused by the driver built into Windows
        )
        # After SQLAlchemy's own listener, which sets its converter on each new connection.
        event.listen(
            engine, "connect", lambda made, _: made.add_output_converter(_DATETIMEOFFSET, _wall_time)
        )
        super().__init__(engine, attributes.get("database", ""), server)

    def own_name(self, work: Work) -> str:
        with self.connect(work) as connection:
            return connection.scalar(select(cast(literal_column("@@SERVERNAME"), Unicode(128)))) or ""

    def denied_columns(self, columns: Sequence[Column[Any]], work: Work) -> list[Column[Any]]:
        tests = [
            func.HAS_PERMS_BY_NAME(
                self.layout.name_of(column.table), "OBJECT", "UPDATE", column.name, "COLUMN"
            )
            for column in columns
        ]
        with self.connect(work) as connection:
            answers = connection.execute(select(*tests)).one()
        return [column for column, may in zip(columns, answers, strict=True) if may == 0]

    @contextmanager
    def transaction(self, connection: Connection) -> Iterator[None]:
        """Leave autocommit, and close the connection afterwards: going back would commit whatever is open."""
        try:
            driver_connection: Any = connection.connection.dbapi_connection
            driver_connection.autocommit = False
            yield
        except self._pyodbc.Error as failure:
            raise self.explain(failure) from None
        finally:
            connection.invalidate()

    def is_read_only_database(self, work: Work) -> bool:
        state = cast(func.DATABASEPROPERTYEX(func.DB_NAME(), "Updateability"), Unicode(20))
        with self.connect(work) as connection:
            return connection.scalar(select(state)) == "READ_ONLY"

    def _find_layout(self, connection: Connection) -> Layout:
        layout = super()._find_layout(connection)
        if self._layout is None:
            unseen = sorted(UNREAD.keys() - layout.unread_schemas - {layout.schema})
            denied = (s for s in unseen if self._is_denied(connection, table("Execution", schema=s)))
            self._hidden_schemas = frozenset(denied)
        return replace(layout, unread_schemas=layout.unread_schemas | self._hidden_schemas - {layout.schema})

    def _is_denied(self, connection: Connection, whole: TableClause) -> bool:
        """Whether a table exists and may not be read. Without any right on it, only the refusal shows it."""
        try:
            connection.execute(select(literal_column("1")).select_from(whole).where(false())).all()
        except ProgrammingError as failure:
            return isinstance(self.explain(failure.orig or failure), failures.PermissionDenied)
        return False

    def databases(self, work: Work) -> list[tuple[str, bool]]:
        view = table("databases", column("name"), schema="sys")
        # Azure SQL cannot look into another database, so there only the name can tell.
        azure = self._is_azure
        query = (
            select(view.c.name) if azure else select(view.c.name).where(func.HAS_DBACCESS(view.c.name) == 1)
        )
        with self.connect(work) as connection:
            names = connection.scalars(query).all()
            found = [
                (name, "catalog" in name.lower() if azure else _has_executions(connection, name))
                for name in names
                if name not in ("master", "model", "msdb", "tempdb")
            ]
        return sorted(found, key=lambda item: (not item[1], item[0].lower()))

    def explain(self, failure: BaseException) -> AdminError:
        return failures.explain(failure, self._password, self._driver, self._has_connected)

    def interrupt(self, cursor: Any) -> None:
        cursor.cancel()


def _wall_time(value: bytes | None) -> datetime | None:
    """Decode a DATETIMEOFFSET without its offset, several times faster than SQLAlchemy does with it."""
    if value is None:
        return None
    year, month, day, hour, minute, second, nanoseconds = _TIME_PARTS.unpack_from(value)
    return datetime(year, month, day, hour, minute, second, nanoseconds // 1000)


def _has_executions(connection: Connection, database: str) -> bool:
    quoted = "[" + database.replace("]", "]]") + "]"
    ids = [func.OBJECT_ID(literal(f"{quoted}.[{schema}].[Execution]", Unicode(400))) for schema in SCHEMAS]
    return any(connection.execute(select(*ids)).one())
