"""Applying a change: one short transaction that locks, checks, writes, reads back and commits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Select, Unicode, Update, func, literal, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import in_chunks
from catalog_admin.db.schema import Layout
from catalog_admin.db.source import Source
from catalog_admin.domain.changes.model import (
    COLUMNS,
    VALUE,
    Change,
    Conflict,
    Edit,
    Key,
    Table,
    Values,
    difference,
    first_of,
    holds,
)
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

TABLES = {Table.SETTINGS: tables.configuration, Table.PACKAGES: tables.package, Table.RUNS: tables.execution}
UPDATED = tables.configuration.c.UpdatedDate
# Identity values can commit out of order, so a run that the preview missed may lie below its highest ID.
LOOK_BACK_IDS = 1_000

LOCKED = "WITH (UPDLOCK, HOLDLOCK)"
WAITING = "WITH (READCOMMITTEDLOCK)"  # waits for open transactions even where reads use snapshots


@dataclass
class Progress:
    """How far a write has come, which alone says what a failure means."""

    commit_sent: bool = False
    committed: bool = False


def write(source: Source, change: Change, work: Work, progress: Progress) -> None:
    with source.connect(work, write=True) as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        work.step("Locking and checking the rows")
        _check(connection, change, LOCKED)
        work.step("Writing")
        now = source.now(connection, utc=False) if change.of(Table.SETTINGS) else None
        stamp = {UPDATED.name: now[0]} if now and source.layout.has(UPDATED) else {}
        for statement in _updates(change, stamp):
            connection.execute(statement)
        work.step("Reading back")
        _verify(connection, change)
        work.step("Committing")
        progress.commit_sent = True
        try:
            connection.commit()
        except BaseException:
            # After a failed commit, SQLAlchemy would pool the connection with its transaction and locks.
            connection.invalidate()
            raise
        progress.committed = True


def inspect(source: Source, change: Change, work: Work) -> Change:
    """Run the write's checks without locks, and return the change with its old values as stored."""
    with source.connect(work) as connection:
        rows = _check(connection, change, None)
    return replace(change, edits=tuple(map(Edit.from_stored, change.edits, rows)))


def settled_rows(source: Source, change: Change, work: Work) -> list[Values | None]:
    """Read the row of each edit, once any transaction that still holds it has ended."""
    with source.connect(work) as connection:
        return _rows(connection, change, "WITH (UPDLOCK)")


def login_and_denials(source: Source, change: Change, work: Work) -> tuple[str, list[str]]:
    """Return the user's login name, and the columns of the change that it may not update."""
    if source.engine.dialect.name != "mssql":
        return "", []
    columns = {(edit.table, column) for edit in change.edits for column in edit.written}
    if change.of(Table.SETTINGS) and source.layout.has(UPDATED):
        columns.add((Table.SETTINGS, UPDATED.name))
    names = [(table_name(table, source.layout), column) for table, column in sorted(columns)]
    tests = [func.HAS_PERMS_BY_NAME(table, "OBJECT", "UPDATE", column, "COLUMN") for table, column in names]
    with source.connect(work) as connection:
        login, *answers = connection.execute(select(func.SUSER_SNAME(), *tests)).one()
    denied = [f"{table}.{column}" for (table, column), may in zip(names, answers, strict=True) if may == 0]
    return str(login or ""), denied


def table_name(table: Table, layout: Layout) -> str:
    return f"{'admin' if table == Table.SETTINGS else layout.schema or 'bfx'}.{table}"


def grouped_by_values(edits: list[Edit]) -> Iterator[tuple[Values, list[int]]]:
    """Group the packages or runs that get the same values, in chunks that fit one statement."""
    groups = defaultdict(list)
    for edit in edits:
        assert isinstance(edit.key, int)
        groups[tuple(edit.written.items())].append(edit.key)
    for values, keys in groups.items():
        for chunk in in_chunks(keys):
            yield dict(values), chunk


def _check(connection: Connection, change: Change, hint: str | None) -> list[Values]:
    rows = _rows(connection, change, hint)
    differences = [
        difference(edit, row, edit.old)
        for edit, row in zip(change.edits, rows, strict=True)
        if not holds(row, edit.old)
    ]
    if differences := differences + _newer_runs(connection, change, hint):
        raise Conflict(differences)
    return [row for row in rows if row is not None]


def _verify(connection: Connection, change: Change) -> None:
    """Read the rows back, and raise unless they hold the new values. An UPDATE's count is no proof."""
    rows = zip(change.edits, _rows(connection, change, None), strict=True)
    if wrong := [difference(edit, row, edit.new) for edit, row in rows if not holds(row, edit.new)]:
        raise AdminError(
            "The catalog did not store the values as they were sent, so nothing was changed.",
            f"{first_of(wrong)} The column's code page may lack a character, "
            "or a trigger may have interfered.",
        )


def _rows(connection: Connection, change: Change, hint: str | None) -> list[Values | None]:
    """Read the row of each edit, found by its key alone."""
    found: dict[tuple[Table, Key], Values] = {}
    for edit in change.of(Table.SETTINGS):
        query = select(tables.configuration.c[VALUE]).where(*_is_setting(edit.key))
        values = connection.scalars(_hinted(query, Table.SETTINGS, hint)).all()
        if len(values) == 1:
            found[edit.table, edit.key] = {VALUE: values[0]}
    for table in (Table.PACKAGES, Table.RUNS):
        (key,) = TABLES[table].primary_key
        query = _hinted(select(key, *(TABLES[table].c[name] for name in COLUMNS[table])), table, hint)
        for ids in in_chunks(edit.key for edit in change.of(table) if isinstance(edit.key, int)):
            for id, *values in connection.execute(query.where(key.in_(ids))):
                found[table, id] = dict(zip(COLUMNS[table], values, strict=True))
    return [found.get((edit.table, edit.key)) for edit in change.edits]


def _newer_runs(connection: Connection, change: Change, hint: str | None) -> list[str]:
    """Describe the runs that have started since the preview and conflict with the change.

    It locks only the end of the table, which keeps any package from starting until the commit.
    """
    if not change.latest:
        return []
    c = tables.execution.c
    query = select(c.ExecutionID, c.PackageID, c.ParentExecutionID)
    beyond = query.where(c.ExecutionID > change.highest_id)
    below = query.where(c.ExecutionID.between(change.highest_id - LOOK_BACK_IDS, change.highest_id))
    rows = [
        *connection.execute(_hinted(beyond, Table.RUNS, hint)),
        *connection.execute(_hinted(below, Table.RUNS, hint and WAITING)),
    ]
    names = {edit.package_id: edit.name for edit in change.edits}
    runs = {edit.key: edit.subject for edit in change.of(Table.RUNS)}
    found = {}
    for id, package_id, parent_id in rows:
        if id > change.latest.get(package_id, id):
            found["package", package_id] = f"{names[package_id]} has started again, as run {id}"
        elif id > change.highest_id and parent_id in runs:
            found["parent", parent_id] = f"{runs[parent_id]} is alive, and has started run {id}"
    return list(found.values())


def _updates(change: Change, stamp: Values) -> Iterator[Update]:
    for edit in change.of(Table.SETTINGS):
        # As Unicode, so that the column's code page decides what fits, and not the workstation's.
        value = literal(edit.new[VALUE], Unicode())
        yield tables.configuration.update().where(*_is_setting(edit.key)).values({VALUE: value, **stamp})
    for table in (Table.PACKAGES, Table.RUNS):
        (key,) = TABLES[table].primary_key
        for values, ids in grouped_by_values(change.of(table)):
            yield TABLES[table].update().where(key.in_(ids)).values(dict(values))


def _is_setting(key: Key) -> list[Any]:
    assert isinstance(key, tuple)
    return [
        tables.configuration.c.ConfigurationCode == key[0],
        tables.configuration.c.ConfigurationKey == key[1],
    ]


def _hinted(query: Select[*tuple[Any, ...]], table: Table, hint: str | None) -> Select[*tuple[Any, ...]]:
    return query.with_hint(TABLES[table], hint, "mssql") if hint else query
