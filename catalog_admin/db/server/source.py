"""A catalog on SQL Server or Azure SQL."""

import struct
from contextlib import suppress
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Unicode, column, create_engine, event, func, literal, select, table

from catalog_admin.db.schema import SCHEMAS, Layout, NotACatalog
from catalog_admin.db.server import failures
from catalog_admin.db.server.odbc import load_pyodbc, split_attributes
from catalog_admin.db.source import Source
from catalog_admin.db.tables import WallTime
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

LOGIN_SECONDS = 15
QUERY_SECONDS = 120
LOCK_SECONDS = 10
_DATETIMEOFFSET = -155  # ODBC's type code
_TIME_PARTS = struct.Struct("<6hI")  # year to second, then nanoseconds; the offset follows


class ServerSource(Source):
    def __init__(self, connection_string: str, password: str = "") -> None:
        pyodbc = load_pyodbc()
        attributes = split_attributes(connection_string)
        self._password = password or attributes.get("pwd") or attributes.get("password", "")
        self.server = attributes.get("server") or attributes.get("address") or attributes.get("dsn", "")

        def connect() -> Any:
            connection = pyodbc.connect(connection_string, timeout=LOGIN_SECONDS)
            connection.timeout = QUERY_SECONDS
            # A plain batch: settings made inside a prepared statement end with it.
            connection.execute(f"SET LOCK_TIMEOUT {LOCK_SECONDS * 1000}; SET DEADLOCK_PRIORITY LOW").close()
            return connection

        # With a creator, the password is in no URL, and so in no repr or log.
        engine = create_engine("mssql+pyodbc://", creator=connect, pool_pre_ping=True, pool_size=1)
        event.listen(
            engine, "connect", lambda made, _: made.add_output_converter(_DATETIMEOFFSET, _wall_time)
        )
        super().__init__(engine, attributes.get("database", ""))

    def detect(self, work: Work) -> Layout:
        if self._layout is None:
            with self.connect(work) as connection:
                self.name = str(connection.scalar(select(func.DB_NAME())))
        try:
            return super().detect(work)
        except NotACatalog as failure:
            likely = []
            with suppress(failures.PermissionDenied):
                likely = [
                    name for name, is_catalog in self.databases(work) if is_catalog and name != self.name
                ]
            choose = f"These might be: {listing(likely, 8)}." if likely else failure.remedy
            remedy = f"{choose} If it is the right one, this login may lack SELECT permission on its tables."
            raise NotACatalog(failure.title, remedy, failure.details) from None

    def databases(self, work: Work) -> list[tuple[str, bool]]:
        """List the databases open to this login, catalogs first, each with whether it looks like one."""
        view = table("databases", column("name"), schema="sys")
        # Azure SQL cannot look into another database, so there only the name can tell.
        azure = ".database." in self.server.lower()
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

    def now(self, connection: Connection, utc: bool) -> tuple[datetime, NowFrom]:
        clock = func.GETUTCDATE if utc else func.GETDATE
        return connection.execute(select(clock(type_=WallTime()))).scalar_one(), NowFrom.SERVER

    def explain(self, failure: BaseException) -> AdminError:
        return failures.explain(failure, self._password)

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
