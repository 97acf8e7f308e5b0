"""Error text, and other details of failed runs. They are read on demand, and never by a refresh."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Select, String, cast, func, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, among, in_chunks
from catalog_admin.db.source import Source
from catalog_admin.domain.failures.messages import ErrorMessage, sharpened, stored_code
from catalog_admin.work import Work

LONGEST_TEXT = 4_000  # characters of a message; the server cuts off the rest
MOST_MESSAGES = 2_000  # that one statement reads for a run's full list
_C = tables.error.c


def read_messages(source: Source, execution_ids: Collection[int], work: Work) -> list[ErrorMessage]:
    """Return the first messages of these runs, in the order in which they were logged."""
    if not source.layout.has(tables.error):
        return []
    query = _messages(source).limit(MOST_MESSAGES)
    if source.layout.has(_C.ExecutionErrorID):
        query = query.order_by(_C.ExecutionErrorID)
    with source.connect(work) as connection:
        chunks = in_chunks(execution_ids, MOST_NAMED)
        rows = [row for ids in chunks for row in connection.execute(query.where(among(_C.ExecutionID, ids)))]
    return [_message(row) for row in sorted(rows, key=lambda row: row[0] or 0)]


def read_first_messages(
    source: Source, families: Mapping[int, Collection[int]], work: Work
) -> dict[int, ErrorMessage]:
    """Return the first message of each family of runs that logged any.

    No other text leaves the server, except the message after a vague one.
    """
    if not source.layout.has(tables.error):
        return {}
    lowest = _lowest_ids(source, {id for ids in families.values() for id in ids}, work)
    wanted: dict[int, int] = {}  # by family, the run that logged first
    for key, ids in families.items():
        # An export may lack the IDs of its errors. A package's own are then taken before its batch's.
        if logged := [(lowest[id] or 0, -id) for id in ids if id in lowest]:
            wanted[key] = -min(logged)[1]
    first = _first_of_runs(source, {id: lowest[id] for id in wanted.values()}, work)
    return {key: first[id] for key, id in wanted.items() if id in first}


def _first_of_runs(source: Source, lowest: Mapping[int, int | None], work: Work) -> dict[int, ErrorMessage]:
    """Return the first message of each run. `lowest` has that error's ID, where it is known."""
    first: dict[int, ErrorMessage] = {}
    with source.connect(work) as connection:
        for ids in in_chunks(lowest):
            query = _messages(source).where(among(_C.ExecutionID, ids))
            error_ids = [error_id for id in ids if (error_id := lowest[id]) is not None]
            if len(error_ids) == len(ids):
                query = query.where(among(_C.ExecutionErrorID, error_ids))
            for row in sorted(connection.execute(query), key=lambda row: row[0] or 0):
                first.setdefault(row.ExecutionID, _message(row))
        for ids in in_chunks({id for id, message in first.items() if message.is_vague}):
            for row in connection.execute(_second_messages(source, ids)):
                first[row.ExecutionID] = sharpened(first[row.ExecutionID], _message(row[:-1]))
    return first


def find_runs_with(source: Source, text: str, execution_ids: Collection[int], work: Work) -> set[int]:
    """Return those of the runs that logged this text, in any letter case, or this code in either form."""
    if not source.layout.has(tables.error):
        return set()
    pattern = "%" + re.sub(r"[!%_\[]", r"!\g<0>", text) + "%"
    matches: ColumnElement[bool] = _C.ErrorDescription.ilike(pattern, escape="!")
    if source.layout.has(_C.ErrorCode):
        matches |= cast(_C.ErrorCode, String(50)) == stored_code(text)
    query = select(_C.ExecutionID).where(matches).distinct()
    with source.connect(work) as connection:
        found = {id for scope in _scopes(execution_ids) for id in connection.scalars(query.where(scope))}
    return found.intersection(execution_ids)


def _lowest_ids(source: Source, execution_ids: Collection[int], work: Work) -> dict[int, int | None]:
    if source.layout.has(_C.ExecutionErrorID):
        query = select(_C.ExecutionID, func.min(_C.ExecutionErrorID)).group_by(_C.ExecutionID)
    else:
        query = select(*source.layout.or_null(_C.ExecutionID, _C.ExecutionErrorID)).distinct()
    with source.connect(work) as connection:
        rows = (row for scope in _scopes(execution_ids) for row in connection.execute(query.where(scope)))
        return {row[0]: row[1] for row in rows}


def _scopes(execution_ids: Collection[int]) -> Iterator[ColumnElement[bool]]:
    """Yield at most one condition that covers these runs, since each statement may scan the table."""
    if len(execution_ids) > MOST_NAMED:
        yield _C.ExecutionID.between(min(execution_ids), max(execution_ids))
    elif execution_ids:
        yield among(_C.ExecutionID, execution_ids)


def _messages(source: Source) -> Select[Any]:
    cut = func.substr if source.engine.dialect.name == "sqlite" else func.substring
    columns = source.layout.or_null(_C.ExecutionErrorID, _C.ExecutionID, _C.ErrorCode)
    return select(*columns, cut(_C.ErrorDescription, 1, LONGEST_TEXT + 1))


def _second_messages(source: Source, execution_ids: Collection[int]) -> Select[Any]:
    order = _C.ExecutionErrorID if source.layout.has(_C.ExecutionErrorID) else _C.ExecutionID
    place = func.row_number().over(partition_by=_C.ExecutionID, order_by=order).label("place")
    placed = _messages(source).add_columns(place).where(among(_C.ExecutionID, execution_ids)).subquery()
    return select(placed).where(placed.c.place == 2)


def _message(row: Any) -> ErrorMessage:
    _, run_id, code, text = row
    if text and len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}…"
    return ErrorMessage(run_id, "" if code is None else str(code), text or "")
