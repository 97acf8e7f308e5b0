"""What catalogs on all kinds of server have in common."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, Engine, ExceptionContext, event, func, select

from catalog_admin.db.schema import Layout, NotACatalog
from catalog_admin.db.server import failures
from catalog_admin.db.source import Source
from catalog_admin.db.traits import WallTime
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.wording import listing
from catalog_admin.work import Work

LOGIN_SECONDS = 15
IDLE_SECONDS = 55  # An open session keeps a serverless database from pausing.
QUERY_SECONDS = 120
LOCK_SECONDS = 10


class Server(Source):
    """A catalog that loads are logging to."""

    is_by_addr = False  # whether an ODBC string names it with Addr alone

    def __init__(self, engine: Engine, name: str, server: str) -> None:
        super().__init__(engine, name)
        self.server = server
        self._has_connected = False
        self._idle_timer: threading.Timer | None = None
        self._idle_lock = threading.Lock()
        event.listen(engine, "handle_error", self._reconnect_after_failover)
        event.listen(engine, "checkout", lambda *_: self._disconnect_in(None))
        event.listen(engine, "checkin", lambda made, _: self._disconnect_in(IDLE_SECONDS) if made else None)

    def own_name(self, work: Work) -> str:
        """Return what the server calls itself, which is the same by every address."""
        raise NotImplementedError

    def databases(self, work: Work) -> list[tuple[str, bool]]:
        """List the databases open to this login, catalogs first, each with whether it looks like one."""
        raise NotImplementedError

    def denied_columns(self, columns: Sequence[Column[Any]], work: Work) -> list[Column[Any]]:
        """Return those of the columns that the server does not let this login update."""
        raise NotImplementedError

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

    def now(self, connection: Connection, utc: bool) -> tuple[datetime, NowFrom]:
        clock = func.GETUTCDATE if utc else func.GETDATE
        return connection.execute(select(clock(type_=WallTime()))).scalar_one(), NowFrom.SERVER

    def omissions(self, work: Work) -> list[str]:
        if self.is_read_only_database(work):
            return ["This database is read-only. If it is a replica, it may lack the latest runs."]
        return []

    def close(self) -> None:
        self._disconnect_in(None)
        super().close()

    def _reconnect_after_failover(self, context: ExceptionContext) -> None:
        failure = context.original_exception
        if isinstance(failure, self.engine.dialect.loaded_dbapi.Error) and isinstance(
            self.explain(failure), failures.FailingOver | failures.ConnectionLost
        ):
            context.is_disconnect = True

    def _disconnect_in(self, seconds: float | None) -> None:
        """Close the idle connection after so long, or never. One that is in use closes when it is done."""
        with self._idle_lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            if seconds is not None:
                self._idle_timer = threading.Timer(seconds, self.engine.dispose)
                self._idle_timer.daemon = True
                self._idle_timer.start()
