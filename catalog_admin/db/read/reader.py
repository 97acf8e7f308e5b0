"""Reading a source into one immutable `Catalog`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Table, select

from catalog_admin.db import tables
from catalog_admin.db.read.earlier import SCHEDULE_STARTS, read_before_period, read_top_runs
from catalog_admin.db.read.executions import (
    PAGE_ROWS,
    ExecutionTable,
    among,
    first_id_since,
    in_chunks,
)
from catalog_admin.db.read.marks import read_marks
from catalog_admin.db.read.rare_batches import read_whole_runs
from catalog_admin.db.read.traces import runs_with_traces
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.absurd_times import last_recorded
from catalog_admin.domain.catalog.catalog import Catalog, Gaps, NowFrom
from catalog_admin.domain.catalog.rows import (
    EXPIRY_ACTIVITY,
    Activity,
    LoggedError,
    Package,
    RowCount,
)
from catalog_admin.domain.catalog.settings import USE_UTC, Setting, Settings
from catalog_admin.domain.failures.messages import without_secrets
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.needs import RHYTHM_LOADS, row_count_ids
from catalog_admin.domain.schedule.own_schedule import SCHEDULE_DAYS
from catalog_admin.work import Work

WHOLE_ROWS = 100_000  # A catalog with no more executions than this is always read whole.
FEWEST_ROWS = 5_000  # of a larger one, however short the period
UNLISTED = "(not in the package table)"


def read_catalog(source: Source, work: Work, days: float | None = None) -> Catalog:
    """Read every row of the `days` before the latest start, and the older rows that the answers need.

    None reads the whole history, as does any period on a small catalog.
    """
    work.step("Looking at the tables")
    layout = source.detect(work)
    with source.connect(work) as connection:
        table = ExecutionTable(connection, layout, work)
        is_large = days is not None and table.has_more_than(WHOLE_ROWS)
        from_id = _period_from_id(table, days) if is_large and days is not None else 0
        copied_from_id = first_id_since(connection, source.since, WHOLE_ROWS) if source.since else 0
        gaps = Gaps(table.lowest_id, from_id, copied_from_id)
        runs = table.between(max(from_id, table.lowest_id), table.highest_id)
        catalog = Catalog(datetime.min, {}, runs, features=layout.features, gaps=gaps)
        work.step("Reading packages and settings")
        catalog = with_small_tables(source, connection, catalog)
        if from_id:
            catalog = _with_earlier(table, catalog)
        work.step("Reading row counts")
        return with_traces(connection, layout, catalog)


def _period_from_id(table: ExecutionTable, days: float) -> int:
    """Return the ID at which the period starts, or 0 if the whole table is to be read."""
    from_id = min(_first_id_within(table, days), table.highest_id - FEWEST_ROWS)
    return from_id if from_id > table.lowest_id else 0


def _first_id_within(table: ExecutionTable, days: float) -> int:
    latest = table.latest_start()
    if latest is None or days >= (latest - datetime.min).days:
        return table.lowest_id
    return table.first_id_from(latest - timedelta(days))


def _with_earlier(table: ExecutionTable, catalog: Catalog) -> Catalog:
    below, from_id = catalog.gaps.period_from_id, _first_id_within(table, SCHEDULE_DAYS)
    earlier = read_before_period(table, catalog, from_id)
    starts = Counter({id: len(runs) for id, runs in catalog.top_runs.items()})
    # One older start is always wanted: it is the timeline's way further back.
    known = Counter({id: min(number, SCHEDULE_STARTS - 1) for id, number in starts.items()})
    older_tops = read_top_runs(table, from_id, below, known)
    last_tops = [
        run
        for id, newest_first in grouped(older_tops, attrgetter("package_id")).items()
        for run in newest_first[: max(RHYTHM_LOADS - starts[id], 0)]
    ]
    whole = read_whole_runs(table, last_tops, earlier.rows, below)
    strays = [run for run in whole if run.id not in earlier.rows]
    strays += table.ancestors(catalog.orphans, catalog.by_id, earlier.rows)
    gaps = replace(
        catalog.gaps,
        whole_runs=frozenset(run.id for run in whole),
        after_gap=earlier.after_gap.union(run.id for run in strays),
        older_top_runs=older_tops,
    )
    return with_stand_ins(replace(catalog.with_rows([*earlier.rows.values(), *strays]), gaps=gaps))


def with_small_tables(
    source: Source, connection: Connection, catalog: Catalog, unchanged: Collection[Table] = ()
) -> Catalog:
    """Return the catalog with its clock and settings read again, and its packages, marks and expiries.

    What it holds of the `unchanged` tables is kept.
    """
    layout = source.layout
    settings = read_settings(connection, layout)
    now, now_from = source.now(connection, settings.is_on(USE_UTC)) or (
        last_recorded(catalog.executions),
        NowFrom.LAST_RECORD,
    )
    read = replace(
        catalog,
        now=now,
        now_from=now_from,
        settings=settings,
        features=layout.features,
        packages=catalog.packages if tables.package in unchanged else read_packages(connection, layout),
        marks=catalog.marks if tables.mark in unchanged else read_marks(connection, layout),
        expiries=catalog.expiries if tables.activity in unchanged else _expiries(connection, layout),
    )
    return with_stand_ins(read)


def with_stand_ins(catalog: Catalog) -> Catalog:
    """Return the catalog with a stand-in for each package that a run names but the table lacks."""
    named = {*catalog.executions.by_package, *(run.package_id for run in catalog.gaps.older_top_runs)}
    stand_ins = {id: Package(id, UNLISTED, f"Package {id}") for id in sorted(named - catalog.packages.keys())}
    return replace(catalog, packages={**catalog.packages, **stand_ins}) if stand_ins else catalog


def read_settings(connection: Connection, layout: Layout) -> Settings:
    c = tables.configuration.c
    columns = layout.or_null(
        c.ConfigurationCode, c.ConfigurationKey, c.ConfigurationValue, c.ConfigurationID, c.UpdatedDate
    )
    rows = [
        Setting(code or "", key or "", value, id, updated)
        for code, key, value, id, updated in connection.execute(select(*columns))
    ]
    return Settings(tuple(sorted(rows, key=lambda row: (row.id or 0, row.code, row.key))))


def read_packages(connection: Connection, layout: Layout, most: int | None = None) -> Mapping[int, Package]:
    """Return the packages by ID, or only the first `most` of them."""
    query = select(*layout.raw(tables.package)).order_by(tables.package.c.PackageID).limit(most)
    return {row[0]: _package(row) for page in connection.execute(query).partitions(PAGE_ROWS) for row in page}


def _package(row: Sequence[Any]) -> Package:
    id, project, name, parent, precedence, order, retries, is_batch, enabled, kind = row
    kind = (kind or "").strip()
    return Package(
        id,
        project or "",
        name or "",
        is_adf=kind.upper() == "ADF",
        other_type="" if kind.upper() in ("SSIS", "ADF") else kind,
        enabled=enabled is None or bool(enabled),
        retry_count=retries or 0,
        parent_id=parent,
        stored_precedence_id=precedence,
        declared_order=order,
        marked_as_batch=bool(is_batch),
    )


def read_errors(source: Source, execution_ids: Collection[int], work: Work) -> list[LoggedError]:
    c = tables.error.c
    rows = _rows_about(source, execution_ids, work, c.ExecutionErrorID, c.ErrorCode, c.ErrorDescription)
    rows.sort(key=lambda row: (row[0], row[1] or 0))
    return [
        LoggedError(run_id, "" if code is None else str(code), without_secrets(text or ""))
        for run_id, _, code, text in rows
    ]


def read_row_counts(source: Source, execution_ids: Collection[int], work: Work) -> list[RowCount]:
    c = tables.row_count.c
    rows = _rows_about(source, execution_ids, work, c.ObjectName, c.CountType, c.RowCount)
    found = [RowCount(run_id, name or "", kind or "", number) for run_id, name, kind, number in rows]
    return sorted(found, key=lambda row: (row.execution_id, row.object_name, row.kind))


def with_traces(
    connection: Connection, layout: Layout, catalog: Catalog, package_ids: Collection[int] | None = None
) -> Catalog:
    """Return the catalog with its runs' traces of work read again, for some packages or for all."""
    counted, movers = runs_with_traces(connection, layout, row_count_ids(catalog, package_ids))
    if package_ids is not None:
        counted, movers = counted | catalog.counted, movers | catalog.mark_movers
    return replace(catalog, counted=counted, mark_movers=movers)


def _expiries(connection: Connection, layout: Layout) -> Mapping[int, Activity]:
    if not layout.has(tables.activity):
        return {}
    c = tables.activity.c
    query = select(*layout.or_null(c.ExecutionID, c.Activity, c.ActivityDate))
    rows = connection.execute(query.where(c.Activity.like(f"{EXPIRY_ACTIVITY}%")))
    return {row[0]: Activity(*row) for row in rows}


def _rows_about(source: Source, execution_ids: Collection[int], work: Work, *columns: Any) -> list[Any]:
    table = columns[0].table
    if not source.layout.has(table):
        return []
    key = table.c.ExecutionID
    query = select(key, *source.layout.or_null(*columns))
    with source.connect(work) as connection:
        return [
            row
            for ids in in_chunks(execution_ids)
            for row in connection.execute(query.where(among(key, ids)))
        ]
