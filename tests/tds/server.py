"""The responder: a listener on the loopback address, and what its sessions share."""

import select
import socket
import tempfile
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from itertools import count
from pathlib import Path

from .certificates import HOST, server_context
from .connection import open_sqlite
from .database import Database, Login
from .drivers import CAN_TRUST_CERTIFICATE, FREETDS, MICROSOFT
from .faults import SQL, TRANSACTION, Faults
from .session import Session
from .tables import SYSTEM_TABLES


class Responder:
    """Listens from the start. Changes to `certificate`, `logins` and `nocount` reach later connections."""

    host = HOST

    def __init__(self, port=0):
        self.certificate = "trusted"  # or "self-signed", or None for a server that cannot encrypt
        self.nocount = False
        self.skips_delays = False  # of WAITFOR
        self.properties = {
            "ServerName": "RESPONDER",
            "MachineName": "RESPONDER",
            "ProductVersion": "16.0.4096.0",
            "Edition": "Developer Edition (64-bit)",
            "EngineEdition": 3,
        }
        self.logins = {
            "app": Login("app"),
            "reader": Login("reader", permissions={"SELECT"}),
            "noselect": Login("noselect", permissions={"VIEW DEFINITION"}),
            "stranger": Login("stranger", permissions=set()),
        }
        self.faults = Faults()
        self.requests = []
        self._databases = {}
        self._clock, self._zone = None, UTC
        self._clients = {}  # socket: its thread
        self._clients_lock = threading.Lock()
        self._crashes = []
        self._create_storage()
        self._listener = socket.create_server((HOST, port))
        self.port = self._listener.getsockname()[1]
        self._stop_sender, self._stop_receiver = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, name="tds-listener", daemon=True)
        self._acceptor.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def address(self):
        """The server's name as a DBA types it."""
        return f"{self.host},{self.port}"

    @property
    def statements(self):
        return [request.text for request in self.requests if request.kind == SQL]

    @property
    def transactions(self):
        return [request.text for request in self.requests if request.kind == TRANSACTION]

    @property
    def open_connections(self):
        return len(self._clients)

    def connection_string(self, database="master", login="app", driver=MICROSOFT):
        options = {"Driver": driver, "Server": self.address, "Database": database, "UID": login}
        options["PWD"] = self.logins[login].password
        if driver == FREETDS:
            options["Encryption"] = "require"
        elif not CAN_TRUST_CERTIFICATE:
            options["TrustServerCertificate"] = "yes"
        # FreeTDS misreads a value in braces that no semicolon follows.
        return "".join(key + "={" + value.replace("}", "}}") + "};" for key, value in options.items())

    def add_database(self, name, state=0):
        """`state` is that of sys.databases: 0 is online, 6 offline."""
        self._sqlite.execute("INSERT INTO databases VALUES (NULL, ?, ?)", (name, state))
        self._sqlite.execute("INSERT INTO schemas VALUES (?, 'dbo')", [name])
        database = self._databases[name.lower()] = Database(self, name, state)
        return database

    def find_database(self, name):
        return self._databases.get(name.lower())

    def set_clock(self, local, utc_offset=timedelta(0)):
        """Stop the clock: GETDATE() is `local`, and GETUTCDATE() is `local - utc_offset`."""
        self._zone = timezone(utc_offset)
        self._clock = local.replace(tzinfo=self._zone)

    def now(self, is_utc=False):
        return (self._clock or datetime.now(UTC)).astimezone(UTC if is_utc else self._zone)

    def tls_context(self):
        return self.certificate and server_context(self.certificate)

    def drop_connections(self, wait=True):
        """Cut every connection, and wait until their transactions are rolled back."""
        with self._clients_lock:
            clients = dict(self._clients)
        for client in clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        for thread in clients.values():
            if wait and thread is not threading.current_thread():
                thread.join(10)

    def stop(self):
        """Be a server that has gone. The direct route still works."""
        if self._acceptor.is_alive():
            self._stop_sender.send(b"!")
            self._acceptor.join()
        for each in (self._listener, self._stop_sender, self._stop_receiver):
            each.close()
        self.drop_connections(wait=False)
        self.faults.clear()
        self.drop_connections()

    def close(self):
        """Raises what went wrong on the server's threads, such as a failed assertion in a callback."""
        self.stop()
        self._sqlite.close()
        self._folder.cleanup()
        if self._crashes:
            raise self._crashes.pop()

    def _create_storage(self):
        self._folder = tempfile.TemporaryDirectory(prefix="tds-", ignore_cleanup_errors=True)
        self.path = Path(self._folder.name) / "server.sqlite"
        self._sqlite = open_sqlite(self.path)
        self._sqlite.executescript("PRAGMA journal_mode = WAL;" + SYSTEM_TABLES)
        for name in ("master", "tempdb", "model", "msdb"):
            self.add_database(name)

    def _accept(self):
        for session_id in count(51):
            if self._stop_receiver in select.select([self._listener, self._stop_receiver], [], [])[0]:
                return
            client, _ = self._listener.accept()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            thread = threading.Thread(target=self._serve, args=(client, session_id), name="tds", daemon=True)
            with self._clients_lock:
                self._clients[client] = thread
                thread.start()

    def _serve(self, client, session_id):
        try:
            Session(self, client, session_id).serve()
        except BaseException as error:
            self._crashes.append(error)
        finally:
            client.close()
            del self._clients[client]
