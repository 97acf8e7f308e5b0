"""Reading a source into one immutable `Catalog`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, select

from catalog_admin.db import tables
from catalog_admin.db.read import period
from catalog_admin.db.read.earlier import read_earlier
from catalog_admin.db.read.executions import MOST_NAMED, PAGE_ROWS, ExecutionTable, among, in_chunks
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog, NowFrom
from catalog_admin.domain.catalog.rows import (
    EXPIRY_ACTIVITY,
    Activity,
    Execution,
    LoggedError,
    Package,
    RowCount,
)
from catalog_admin.domain.catalog.settings import USE_UTC, Setting, Settings
from catalog_admin.domain.history.loads import doubtful_ids
from catalog_admin.work import Work

WHOLE_ROWS = 100_000  # A catalog with no more executions than this is always read whole.
FEWEST_ROWS = 5_000  # of a larger one, however short the period
UNLISTED = "(not in the package table)"


def read_catalog(
    source: Source,
    work: Work,
    days: float | None = None,
    most: int | None = None,
    only: Callable[[Catalog], Collection[int]] | None = None,
    previous: Catalog | None = None,
) -> Catalog:
    """Every row of the `days` before the latest start, up to `most` of them. None sets no limit.

    With `only`, the older rows are read just for the packages that it picks, and no other status is final.
    Rows that are as in `previous` are shared with it.
    """
    work.step("Looking at the tables")
    layout = source.detect(work)
    with source.connect(work) as connection:
        table = ExecutionTable(connection, layout, work, previous.by_id if previous else {})
        first, last = table.id_range() or (0, 0)
        if not table.has_more_than(WHOLE_ROWS):
            days = most = None
        recent = table.newest(_lowest_id(table, days, first, last), last, most)
        work.step("Reading packages and settings")
        catalog = Catalog(datetime.min, read_packages(connection, layout), recent, first_id=first)
        catalog = completed(source, connection, catalog)
        wanted = only(catalog) if only else None
        if recent and recent[0].id > first:
            earlier, after_gap = read_earlier(table, catalog, wanted)
            catalog = catalog.with_earlier(earlier, since=_first_time(recent), after_gap=after_gap)
        if source.since:
            catalog = catalog.updated(thinned_below=period.first_id(connection, source.since, WHOLE_ROWS))
        work.step("Reading row counts")
        counted = read_counted(connection, layout, doubtful_ids(catalog, wanted))
        return catalog.updated(packages=_with_stand_ins(catalog), counted=counted)


def glance(source: Source, work: Work) -> Catalog | None:
    """The newest rows of a large catalog, to show while the rest is read. None for a small one."""
    layout = source.detect(work)
    with source.connect(work) as connection:
        table = ExecutionTable(connection, layout, work)
        first, last = table.id_range() or (0, 0)
        if not table.has_more_than(WHOLE_ROWS):
            return None
        recent = table.newest(first, last, FEWEST_ROWS)
        packages = read_packages(connection, layout)
        catalog = Catalog(datetime.min, packages, recent, since=_first_time(recent), pending=True)
        return completed(source, connection, catalog)


def completed(source: Source, connection: Connection, catalog: Catalog) -> Catalog:
    """Adds what is cheap to read afresh."""
    settings = read_settings(connection, source.layout)
    now, now_from = source.now(connection, settings.is_on(USE_UTC)) or _last_recorded(catalog.executions)
    return catalog.updated(
        now=now,
        now_from=now_from,
        packages=_with_stand_ins(catalog),
        settings=settings,
        expiries={} if catalog.pending else _expiries(connection, source.layout),
        features=source.layout.features,
    )


def _with_stand_ins(catalog: Catalog) -> Mapping[int, Package]:
    unknown = sorted(id for id in catalog.package_ids if id not in catalog.packages)
    stand_ins = {id: Package(id, UNLISTED, f"Package {id}") for id in unknown}
    return {**catalog.packages, **stand_ins} if unknown else catalog.packages


def read_settings(connection: Connection, layout: Layout) -> Settings:
    c = tables.configuration.c
    columns = layout.or_null(c.ConfigurationCode, c.ConfigurationKey, c.ConfigurationValue, c.ConfigurationID)
    rows = [
        Setting(code or "", key or "", value, id)
        for code, key, value, id in connection.execute(select(*columns))
    ]
    return Settings(tuple(sorted(rows, key=lambda row: (row.id or 0, row.code, row.key))))


def read_packages(connection: Connection, layout: Layout) -> Mapping[int, Package]:
    query = select(*layout.raw(tables.package)).order_by(tables.package.c.PackageID)
    return _packages(tuple(map(tuple, chain.from_iterable(connection.execute(query).partitions(PAGE_ROWS)))))


@lru_cache(maxsize=1)  # A refresh nearly always finds the table as it was.
def _packages(rows: tuple[tuple[Any, ...], ...]) -> Mapping[int, Package]:
    return {row[0]: _package(row) for row in rows}


def _package(row: tuple[Any, ...]) -> Package:
    id, project, name, parent, precedence, order, retries, is_batch, enabled, kind = row
    return Package(
        id,
        project or "",
        name or "",
        is_adf=(kind or "").strip().upper() == "ADF",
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
        LoggedError(run_id, "" if code is None else str(code), text or "") for run_id, _, code, text in rows
    ]


def read_row_counts(source: Source, execution_ids: Collection[int], work: Work) -> list[RowCount]:
    c = tables.row_count.c
    rows = _rows_about(source, execution_ids, work, c.ObjectName, c.CountType, c.RowCount)
    found = [RowCount(run_id, name or "", kind or "", number) for run_id, name, kind, number in rows]
    return sorted(found, key=lambda row: (row.execution_id, row.object_name, row.kind))


def _lowest_id(table: ExecutionTable, days: float | None, first: int, last: int) -> int:
    latest = None if days is None else table.latest_start()
    if latest is None or days is None or days >= (latest - datetime.min).days:
        return first
    return min(table.first_id_from(latest - timedelta(days), first, last), last - FEWEST_ROWS)


def _first_time(runs: Sequence[Execution]) -> datetime:
    return next((run.start for run in runs if run.start), datetime.min)


def read_counted(connection: Connection, layout: Layout, execution_ids: Collection[int]) -> frozenset[int]:
    """Those that have row counts. One statement, since each one scans that table."""
    if not layout.has(tables.row_count) or not execution_ids:
        return frozenset()
    key, ids = tables.row_count.c.ExecutionID, sorted(execution_ids)
    named = among(key, ids[:MOST_NAMED])
    query = select(key).where(named | (key >= ids[MOST_NAMED]) if len(ids) > MOST_NAMED else named)
    return frozenset(connection.scalars(query.distinct()).all()).intersection(ids)


def _expiries(connection: Connection, layout: Layout) -> Mapping[int, Activity]:
    if not layout.has(tables.activity):
        return {}
    c = tables.activity.c
    query = select(*layout.or_null(c.ExecutionID, c.Activity, c.ActivityDate))
    rows = connection.execute(query.where(c.Activity.like(f"{EXPIRY_ACTIVITY}%")))
    return {row[0]: Activity(*row) for row in rows}


def _last_recorded(executions: Iterable[Execution]) -> tuple[datetime, NowFrom]:
    times = (time for run in executions for time in (run.start, run.end) if time)
    return max(times, default=datetime(2000, 1, 1)), NowFrom.LAST_RECORD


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
