"""Large catalogs in small."""

from contextlib import ExitStack
from dataclasses import astuple, replace
from unittest.mock import patch

from catalog_admin.db import tables
from catalog_admin.db.files.local import LocalSource, sqlite_engine
from catalog_admin.db.files.rows import table_rows
from catalog_admin.db.read import earlier, executions, reader, refresh
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.forecast.now import statuses
from catalog_admin.service.session import Session, SourceKind


def shrunk(paged=True):
    """Makes a catalog of a few dozen rows count as large, and if `paged` take many statements to read."""
    stack = ExitStack()
    stack.enter_context(patch.multiple(reader, WHOLE_ROWS=10, FEWEST_ROWS=8))
    if paged:
        stack.enter_context(patch.multiple(executions, PAGE_ROWS=16, WIDEST_SCAN=2000))
        stack.enter_context(patch.multiple(earlier, FEWEST_MATCHES=5))
    stack.enter_context(patch.multiple(refresh, OVERLAP_ROWS=3))
    return stack


def store(source, catalog, row_counts=None):
    with source.engine.begin() as connection:
        for table, rows in table_rows(catalog, row_counts=row_counts).items():
            connection.execute(table.delete())
            if rows:
                connection.execute(table.insert(), rows)


def local(catalog, now=None, row_counts=None):
    source = LocalSource(sqlite_engine(None), "Test", lambda: (now() if now else catalog.now, NowFrom.SERVER))
    tables.metadata.create_all(source.engine)
    store(source, catalog, row_counts)
    return source


def session_on(catalog, row_counts=None):
    return Session(local(catalog, row_counts=row_counts), SourceKind.SERVER, "test", "test")


def with_plain_cycles(items):
    """Skips or cells, each with its cycle's fields in place of the cycle, which equals only itself."""
    return [replace(each, cycle=each.cycle and astuple(each.cycle)) for each in items]


def answers(history, from_id=0):
    """Without the usual times, which rightly depend on the period."""
    found = [
        (s.package, s.batch, s.latest, s.next_start, s.flag, s.last_load, s.unfinished)
        for s in statuses(history)
    ]
    skips = [(s.start.run, s.start.outcome, s.silent, s.last_load) for s in history.skips]
    return found, [skip for skip in skips if skip[0].id >= from_id]
