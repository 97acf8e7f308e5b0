"""Reading the high-water marks and their history."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, func, literal_column, select

from catalog_admin.db import tables
from catalog_admin.db.collation import DefaultCollated
from catalog_admin.db.read.executions import MOST_NAMED, among, in_chunks, ranges_back
from catalog_admin.db.read.logs import Logs
from catalog_admin.db.schema import Layout
from catalog_admin.domain.catalog.rows import Mark, MarkMove

FIRST_MOVES = 2_000  # that are looked through first, from the end of their table

_MARK, _MOVE, _RUN = tables.mark.c, tables.mark_move.c, tables.execution.c
_NAMES = ("SystemName", "ObjectName", "VariableName")
_RUN_FACTS = (_RUN.PackageID, _RUN.StartTime, _RUN.EndTime)


def read_marks(connection: Connection, layout: Layout) -> list[Mark]:
    """Return the marks by ID, each with the package and time of the run that set it, however old."""
    if not layout.has(tables.mark):
        return []
    values = (_MARK.VariableValue, _MARK.PreviousValue, _MARK.ExecutionID, _MARK.DataTypeOverride)
    query = (
        select(
            *layout.or_null(_MARK.ConfigVariableID, *(_MARK[name] for name in _NAMES), *values), *_RUN_FACTS
        )
        .select_from(tables.mark.outerjoin(tables.execution, _RUN.ExecutionID == _MARK.ExecutionID))
        .order_by(_MARK.ConfigVariableID)
    )
    return [
        Mark(id, system or "", owner or "", name or "", value, before, run, package, end or start, kind or "")
        for id, system, owner, name, value, before, run, kind, package, start, end in connection.execute(
            query
        )
    ]


def read_moves(
    connection: Connection,
    layout: Layout,
    mark_ids: Collection[int],
    is_enough: Callable[[Sequence[MarkMove]], bool],
    first: int | None = None,
) -> dict[int, list[MarkMove]]:
    """Return each mark's last moves, oldest first: back until they are enough, or to a serial number."""
    found: dict[int, list[MarkMove]] = {id: [] for id in mark_ids}
    if not found or not layout.has(tables.mark_move):
        return found
    key, wanted = _MOVE.AuditConfigVariableID, list(found)
    first = connection.scalar(select(func.min(key))) or 0 if first is None else first
    below = (connection.scalar(select(func.max(key))) or 0) + 1
    for low, top in ranges_back(connection, key, first, below, FIRST_MOVES):
        query = _moves(layout).where(key.between(low, top)).order_by(key.desc())
        for ids in in_chunks(wanted, MOST_NAMED):
            for move in map(_move, connection.execute(query.where(among(_MARK.ConfigVariableID, ids)))):
                found[move.mark_id].append(move)
        if not (wanted := [id for id in wanted if not is_enough(found[id])]):
            break
    return {id: moves[::-1] for id, moves in found.items()}


def read_moves_of_packages(
    connection: Connection,
    layout: Layout,
    marks: Collection[Mark],
    package_ids: Collection[int],
    from_id: int,
    logs: Logs | None = None,
) -> dict[int, list[MarkMove]]:
    """Return, by mark and oldest first, the moves that these packages' runs made from an ID on.

    The names are matched here, because no index helps a server to do so for thousands of marks.
    """
    found: dict[int, list[MarkMove]] = {mark.id: [] for mark in marks}
    if not found or not layout.has(tables.mark_move):
        return found
    key = cache(lambda *names: tuple((name or "").rstrip().casefold() for name in names))
    ids = {key(mark.system, mark.object_name, mark.name): mark.id for mark in marks}
    values = layout.or_null(_MOVE.VariableValue, _MOVE.PreviousValue, _MOVE.ExecutionID)
    query: Select[Any, Any, Any, Any, Any, Any, Any] = (
        select(*(_MOVE[name] for name in _NAMES), *values, _RUN.PackageID)
        .select_from(tables.mark_move.join(tables.execution, _RUN.ExecutionID == _MOVE.ExecutionID))
        .where((logs or Logs()).since(tables.mark_move, from_id), _RUN.ExecutionID >= from_id)
        .order_by(_MOVE.AuditConfigVariableID)
    )
    for chunk in in_chunks(package_ids, MOST_NAMED):
        rows = connection.execute(query.where(among(_RUN.PackageID, chunk)))
        for system, owner, name, value, before, run_id, package_id in rows:
            if (id := ids.get(key(system, owner, name))) is not None:
                found[id].append(MarkMove(id, value, before, run_id, package_id, None))
    return found


def _moves(layout: Layout) -> Select[*tuple[Any, ...]]:
    """Select moves with their marks. They match by name, since a mark that is made again gets a new ID."""
    same_names = and_(*(_or_empty(_MOVE[name]) == _or_empty(_MARK[name]) for name in _NAMES))
    joined = tables.mark_move.join(tables.mark, same_names).outerjoin(
        tables.execution, _RUN.ExecutionID == _MOVE.ExecutionID
    )
    own = layout.or_null(_MOVE.VariableValue, _MOVE.PreviousValue, _MOVE.ExecutionID, _MOVE.RowLastModified)
    return select(_MARK.ConfigVariableID, *own, *_RUN_FACTS).select_from(joined)


def _or_empty(column: ColumnElement[str]) -> ColumnElement[str]:
    return func.lower(func.coalesce(DefaultCollated(column), literal_column("''")))


def _move(row: Any) -> MarkMove:
    mark_id, value, before, run_id, logged, package_id, start, end = row
    return MarkMove(mark_id, value, before, run_id, package_id, logged or end or start)
