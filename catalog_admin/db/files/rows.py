"""Domain values as table rows, for filling the demo and test databases."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import LoggedError, MarkMove, RowCount


def table_rows(
    catalog: Catalog,
    errors: Iterable[LoggedError] = (),
    row_counts: Iterable[RowCount] | None = None,
    mark_moves: Iterable[MarkMove] = (),
    set_aside: Iterable[RowCount] = (),
) -> dict[Table, list[dict[str, Any]]]:
    """Return the rows of each table. Without `row_counts`, each counted execution gets one."""
    if row_counts is None:
        row_counts = [RowCount(run_id, "", "Select", 0) for run_id in sorted(catalog.counted)]
    runs, in_ssisdb = catalog.by_id, {id: shown.id for id, shown in catalog.ssisdb.items()}
    names = {m.id: (m.system, m.object_name, m.name) for m in catalog.marks}
    values: dict[Table, Iterable[tuple[Any, ...]]] = {
        tables.execution: (
            (
                *(r.id, tables.TOP_LEVEL if r.parent_id is None else r.parent_id, r.package_id),
                *(r.status or None, r.next_load or None, r.start, r.end, r.external_id, in_ssisdb.get(r.id)),
            )
            for r in catalog.executions
        ),
        tables.package: (
            (
                *(p.id, p.project, p.name, p.parent_id, p.stored_precedence_id, p.declared_order),
                *(p.retry_count, p.declared_as_batch, p.enabled, "ADF" if p.is_adf else "SSIS"),
            )
            for p in catalog.packages.values()
        ),
        tables.configuration: ((s.id, s.code, s.key, s.value, s.updated) for s in catalog.settings.rows),
        tables.activity: (
            (a.execution_id, runs[a.execution_id].package_id, a.text, a.time)
            for a in catalog.expiries.values()
        ),
        tables.error: (
            (id, e.execution_id, runs[e.execution_id].package_id, e.code, e.text)
            for id, e in enumerate(errors, 1)
        ),
        tables.row_count: ((c.execution_id, c.object_name, c.kind, c.rows) for c in row_counts),
        tables.mark: (
            (m.id, *names[m.id], m.value, m.execution_id, m.previous_value, m.type_override or None)
            for m in catalog.marks
        ),
        tables.mark_move: (
            (id, *names[m.mark_id], m.value, m.execution_id, m.previous_value, m.time)
            for id, m in enumerate(mark_moves, 1)
        ),
        tables.set_aside: ((c.execution_id, c.kind, c.rows) for c in set_aside),
    }
    return {table: _named(table, rows) for table, rows in values.items()}


def ssisdb_rows(catalog: Catalog) -> list[dict[str, Any]]:
    """Return the rows of SSISDB's `catalog.executions`."""
    values = dict.fromkeys(
        (x.id, x.status, f"{x.package_name}.dtsx", x.stopped_by or None, x.start, x.end)
        for x in catalog.ssisdb.values()
    )
    return _named(tables.ssis_execution, values)


def _named(table: Table, rows: Iterable[tuple[Any, ...]]) -> list[dict[str, Any]]:
    names = table.c.keys()
    return [dict(zip(names, row, strict=True)) for row in rows]
