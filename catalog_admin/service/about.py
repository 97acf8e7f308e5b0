"""What to tell support about this installation. It never holds a password."""

import platform
import sqlite3
from contextlib import suppress
from pathlib import Path

import sqlalchemy

from catalog_admin import __version__
from catalog_admin.db.server.odbc import installed_drivers, load_pyodbc
from catalog_admin.errors import AdminError
from catalog_admin.paths import APP_NAME, home
from catalog_admin.service.diagnostics import log_path
from catalog_admin.service.user_data.passwords import system_store

_TAIL_LINES = 200


def describe(libraries: str) -> str:
    """Return the versions, the drivers and the end of the log."""
    try:
        odbc = f"pyodbc {load_pyodbc().version}; drivers: {', '.join(installed_drivers()) or 'none'}"
    except AdminError as error:
        odbc = error.title
    store = system_store()
    lines = [
        f"{APP_NAME} {__version__}",
        f"Python {platform.python_version()} on {platform.platform()}",
        f"{libraries}, SQLAlchemy {sqlalchemy.__version__}, SQLite {sqlite3.sqlite_version}",
        odbc,
        f"Credential store: {store.name if store else 'none'}",
        f"Data folder: {home()}",
        "",
    ]
    logged = []
    for path in (Path(f"{log_path()}.1"), log_path()):
        with suppress(OSError):
            logged += path.read_text("utf-8", errors="replace").splitlines()
    return "\n".join([*lines, *logged[-_TAIL_LINES:]])
