"""Finding the declared tables and columns under PostgreSQL's names, and the zone of their times."""

from collections import defaultdict
from dataclasses import replace

from sqlalchemy import Connection, text

from catalog_admin.db import tables
from catalog_admin.db.schema import Layout, NotACatalog, Spelling, checked
from catalog_admin.db.server.failures import PermissionDenied
from catalog_admin.db.server.postgresql.shared_sql import BATCH_START, COLUMNS, ZONE
from catalog_admin.domain.wording import listing

SCHEMA = "bfx"
_BATCH_START = f"execution.{BATCH_START.lower()}"


def find_layout(connection: Connection, database: str) -> tuple[Layout, str]:
    """Return the catalog's layout, and the name of the archive's table of runs if that holds any."""
    declared = {whole.name.lower(): whole for whole in tables.DECLARED}
    wanted = {_BATCH_START, *(f"{key}.{c.name.lower()}" for key, whole in declared.items() for c in whole.c)}
    wanted |= {f"{whole.name}.{tables.serial_of(whole).name}".lower() for whole in tables.APPENDED}
    names, archive = dict[str, str](), ""
    columns: defaultdict[str, set[str]] = defaultdict(set)
    for row in connection.execute(text(COLUMNS)):
        name, part = f"{row.schema_name}.{row.table_name}", f"{row.whole}.{row.part}"
        if row.holds_archived_runs:
            archive = name
        if part not in wanted or row.home not in (SCHEMA, declared[row.whole].schema):
            continue
        for key, found in ((row.whole, name), (part, row.column_name)):
            if names.setdefault(key, found) != found:
                raise NotACatalog(
                    f'"{database}" has both {names[key]} and {found}: either could be in use.',
                    "Rename the one that the loads do not use.",
                )
        if row.is_readable:
            columns[row.whole].add(row.part)
    layout = Layout(SCHEMA, dict(columns), spelling=Spelling(names))
    denied = [t for t in tables.REQUIRED_TABLES if t.name.lower() in names.keys() - columns.keys()]
    if denied:
        user = str(connection.scalar(text("SELECT current_user")))
        grants = (layout.grant("SELECT", t, user) for key, t in declared.items() if key in names)
        raise PermissionDenied(
            f"This login may not read {listing(list(map(layout.name_of, denied)))}.",
            "Ask the database's owner to run the statements in the details.",
            "\n".join(grants),
        )
    return _with_zone(connection, checked(layout, database)), archive


def archive_words(table: str) -> str:
    return f"{table} holds older runs. It is not read, so no answer here covers a run that is only there."


def _with_zone(connection: Connection, layout: Layout) -> Layout:
    spelling, c = layout.spelling, tables.execution.c
    assert spelling
    if not (batch_start := spelling.names.get(_BATCH_START)):
        return layout
    query = ZONE.format(
        runs=spelling.sql(tables.execution),
        id=spelling.sql(c.ExecutionID),
        parent=spelling.sql(c.ParentExecutionID),
        start=spelling.sql(c.StartTime),
        batch_start=f'"{batch_start}"',
    )
    return replace(layout, spelling=replace(spelling, zone=connection.scalar(text(query))))
