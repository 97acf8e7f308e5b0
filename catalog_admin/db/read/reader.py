"""Reading a source into one immutable `Catalog`."""

from collections.abc import Collection, Set
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, select, true

from catalog_admin.db import tables
from catalog_admin.db.read.earlier import with_earlier
from catalog_admin.db.read.executions import ExecutionTable, first_id_since, has_more_than
from catalog_admin.db.read.logs import Logs
from catalog_admin.db.read.marks import read_marks
from catalog_admin.db.read.rows import read_packages, read_settings
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.absurd_times import last_recorded
from catalog_admin.domain.catalog.catalog import Catalog, NowFrom, Unread
from catalog_admin.domain.catalog.rows import EXPIRY_ACTIVITY, Activity, Package
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.runs.needs import row_count_ids
from catalog_admin.work import Work

WHOLE_ROWS = 100_000  # A catalog with no more executions than this is always read whole.
FEWEST_ROWS = 5_000  # of a larger one, however short the period
_LAST_ROWS = 20_000  # in which to look for the last time recorded
UNLISTED = "(not in the package table)"


def read_catalog(source: Source, work: Work, days: float | None = None) -> Catalog:
    """Read every row of the `days` before the latest start, and the older rows that the answers need.

    None reads the whole history, as does any period on a small catalog.
    """
    work.step("Looking at the tables")
    layout = source.detect(work)
    with source.connect(work) as connection:
        table = ExecutionTable(connection, layout, work)
        from_id = _period_from_id(table, days)
        copied_from_id = first_id_since(connection, source.since, WHOLE_ROWS) if source.since else 0
        unread = Unread(table.lowest_id, from_id, copied_from_id)
        runs = table.between(max(from_id, table.lowest_id), table.highest_id)
        work.step("Reading packages and settings")
        catalog = with_small_tables(source, connection, Catalog(datetime.min, {}, runs, unread=unread))
        if from_id:
            catalog = with_stand_ins(with_earlier(table, catalog))
        work.step("Reading row counts")
        return with_traces(connection, layout, with_expiries(connection, layout, catalog, true()))


def _period_from_id(table: ExecutionTable, days: float | None) -> int:
    """Return the ID at which the period starts, or 0 if the whole table is to be read."""
    if days is None or not has_more_than(
        table.connection, select(tables.execution.c.ExecutionID), WHOLE_ROWS
    ):
        return 0
    from_id = min(table.first_id_within(days), table.highest_id - FEWEST_ROWS)
    return from_id if from_id > table.lowest_id else 0


def read_clock_and_settings(source: Source, connection: Connection, work: Work) -> Catalog:
    """Return a catalog with nothing else. Only a file without a clock needs its last runs for that."""
    settings = read_settings(connection, source.layout)
    if not (clock := source.now(connection, settings.is_on(USE_UTC))):
        newest = ExecutionTable(connection, source.layout, work).last(_LAST_ROWS)
        clock = last_recorded(RunTable.of(newest)), NowFrom.LAST_RECORD
    return Catalog(clock[0], {}, RunTable.of(()), settings, now_from=clock[1])


def with_small_tables(
    source: Source, connection: Connection, catalog: Catalog, unchanged: Collection[Table] = ()
) -> Catalog:
    """Return the catalog with its clock, settings, packages and marks read again, unless `unchanged`."""
    layout = source.layout
    settings = read_settings(connection, layout)
    clock = source.now(connection, settings.is_on(USE_UTC))
    read = replace(
        catalog,
        now=clock[0] if clock else last_recorded(catalog.executions),
        now_from=clock[1] if clock else NowFrom.LAST_RECORD,
        settings=settings,
        features=layout.features,
        packages=catalog.packages if tables.package in unchanged else read_packages(connection, layout),
        marks=catalog.marks if tables.mark in unchanged else read_marks(connection, layout),
    )
    return with_stand_ins(read)


def with_traces(
    connection: Connection,
    layout: Layout,
    catalog: Catalog,
    known: Catalog | None = None,
    again: Set[int] = frozenset(),
    logs: Logs | None = None,
) -> Catalog:
    """Return the catalog with its runs' traces of work. Of a `known` state's, only some are asked `again`."""
    ids = row_count_ids(catalog) - (row_count_ids(known) - again if known else set())
    counted, movers = (
        (logs or Logs()).runs_in(connection, layout, t, ids) for t in (tables.row_count, tables.mark_move)
    )
    return replace(catalog, counted=catalog.counted | counted, mark_movers=catalog.mark_movers | movers)


def with_expiries(
    connection: Connection, layout: Layout, catalog: Catalog, rows: ColumnElement[bool]
) -> Catalog:
    """Return the catalog with the expiries that are logged in these rows of its activity."""
    if not layout.has(tables.activity):
        return catalog
    c = tables.activity.c
    query = select(*layout.or_null(c.ExecutionID, c.Activity, c.ActivityDate))
    found = connection.execute(query.where(rows, c.Activity.like(f"{EXPIRY_ACTIVITY}%")))
    return replace(catalog, expiries={**catalog.expiries, **{row[0]: Activity(*row) for row in found}})


def with_stand_ins(catalog: Catalog) -> Catalog:
    """Return the catalog with a stand-in for each package that a run names but the table lacks."""
    named = {*catalog.executions.by_package, *(run.package_id for run in catalog.unread.older_top_runs)}
    stand_ins = {id: Package(id, UNLISTED, f"Package {id}") for id in sorted(named - catalog.packages.keys())}
    return replace(catalog, packages={**catalog.packages, **stand_ins}) if stand_ins else catalog
