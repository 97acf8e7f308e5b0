"""An empty database on a real server, lent to the tests."""

from contextlib import contextmanager

from sqlalchemy import text
from sqlalchemy.schema import CreateSchema

from catalog_admin.db import tables

VARIABLE = "CATALOG_ADMIN_TEST_ODBC"


@contextmanager
def scratch_tables(engine):
    """Creates the catalog's tables, and drops them afterwards. Refuses a database that has any table."""
    with engine.begin() as connection:
        if connection.scalar(text("SELECT COUNT(*) FROM sys.tables")):
            raise RuntimeError(f"{VARIABLE} must name a database without tables.")
        for schema in {"bfx", "admin"} - set(connection.scalars(text("SELECT name FROM sys.schemas"))):
            connection.execute(CreateSchema(schema))
        tables.metadata.create_all(connection, checkfirst=False)
    try:
        yield
    finally:
        with engine.begin() as connection:
            tables.metadata.drop_all(connection, checkfirst=False)
