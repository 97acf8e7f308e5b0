"""Reading settings, packages, and what single runs logged, as the domain's values."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import PAGE_ROWS, among, in_chunks
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.rows import LoggedError, Package, RowCount
from catalog_admin.domain.catalog.settings import Setting, Settings
from catalog_admin.domain.failures.messages import without_secrets
from catalog_admin.work import Work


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
        declared_as_batch=bool(is_batch),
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
