"""The capture script for PostgreSQL: resources/capture-postgresql.sql, filled in from the declared tables."""

import textwrap
from string import Template
from typing import Any

from sqlalchemy import Boolean, Column, Integer, Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.capture import FORMAT
from catalog_admin.db.server.postgresql import shared_sql
from catalog_admin.db.traits import Private, WallTime, traits_of
from catalog_admin.domain.catalog.known_settings import VENDORS_KEYS
from catalog_admin.domain.wording import TEXT_LEFT_OUT, listing
from catalog_admin.paths import bundled

_TIME = "'YYYY-MM-DD HH24:MI:SS.US'"
_KINDS = {WallTime: "timestamp", Boolean: "boolean", Integer: "bigint"}
_KEYS = textwrap.fill(", ".join(f"'{key.lower()}'" for key in VENDORS_KEYS), 100, subsequent_indent=" " * 12)
# How each kind of private value is withheld.
_WITHHELD = {
    Private.MESSAGE: "CASE WHEN :error_text THEN {0} END",
    Private.MARK: """CASE WHEN :private_values OR {0} ~ :'harmless' THEN {0}
            ELSE '(hidden ' || upper(left(encode(sha256(convert_to(:'salt' || {0}, 'UTF8')), 'hex'), 12))
                || CASE WHEN {0} ~ :'like_a_date' THEN ', reads as a date)' ELSE ')' END END""",
    Private.SETTING: f"""CASE WHEN :private_values OR coalesce({{0}}, '') = ''
            OR lower(rtrim("ConfigurationKey")) IN (
            {_KEYS})
            THEN {{0}} ELSE '{TEXT_LEFT_OUT}' END""",
}


def build_psql_script(days: int | None, error_text: bool, private_values: bool) -> str:
    """Return the script. `days` is None for the whole history."""
    ordered = [*reversed(tables.REQUIRED_TABLES), *tables.optional_tables()]
    words = listing([tables.DECLARED[table].words for table in ordered], len(ordered))
    wanted = [_wanted(table.c[name]) for table in ordered for name in tables.DECLARED[table].captured]
    wanted.append(f"    ('bfx', 'Execution', '{shared_sql.BATCH_START}', true, 'timestamp', '?')")
    zone = shared_sql.ZONE.format(
        runs=":Execution",
        id='"ExecutionID"',
        parent='"ParentExecutionID"',
        start='"StartTime"',
        batch_start=f'"{shared_sql.BATCH_START}"',
    )
    return Template(bundled("resources", "capture-postgresql.sql").read_text(encoding="ascii")).substitute(
        days=days or "NULL",
        error_text=str(error_text).lower(),
        private_values=str(private_values).lower(),
        format=FORMAT,
        time=_TIME,
        words="\n-- ".join(textwrap.wrap(words, 75)),
        found=textwrap.indent(shared_sql.COLUMNS, " " * 4),
        wanted=",\n".join(wanted),
        variables=",\n".join(
            f"""    max(query) FILTER (WHERE owner = '{t.name}') AS "{t.name}\"""" for t in ordered
        ),
        zone=textwrap.indent(zone, " " * 8),
        selects="\n\n".join(_select(table, part) for part, table in enumerate(ordered, 2)),
    )


def _wanted(column: Column[Any]) -> str:
    table, reading = column.table, shared_sql.as_declared(column, "?")
    kind = next((name for each, name in _KINDS.items() if isinstance(column.type, each)), "text")
    is_required = str(table in tables.REQUIRED_TABLES).lower()
    return f"    ('{table.schema}', '{table.name}', '{column.name}', {is_required}, '{kind}', '{reading}')"


def _select(table: Table, part: int) -> str:
    """Return the part of the query that adds a table. Records are sorted by `part`, then by key."""
    declared = tables.DECLARED[table]
    key = next((f'"{column.name}"' for column in table.primary_key), "0")
    fields = "".join(f",\n        {_field(table.c[name])}" for name in declared.captured)
    where = ' WHERE "ExecutionID" IN (SELECT * FROM kept)' if declared.per_run else ""
    for column in table.c:
        if prefix := traits_of(column).prefix:
            where = f""" WHERE "{column.name}" ILIKE '{prefix}%'"""
    return f"    UNION ALL SELECT {part}, {key}, ARRAY['{table.name}'{fields}]\n    FROM :{table.name}{where}"


def _field(column: Column[Any]) -> str:
    traits, value = traits_of(column), f'"{column.name}"'
    if isinstance(column.type, WallTime):  # which can be infinity
        return (
            f"CASE WHEN {value} < '0001-01-01' THEN '0001-01-01'\n"
            f"            WHEN {value} > '9999-12-31' THEN '9999-12-31' ELSE to_char({value}, {_TIME}) END"
        )
    if isinstance(column.type, Boolean | Integer):
        return f"{value}::integer::text" if isinstance(column.type, Boolean) else f"{value}::text"
    if traits.capture_length:
        value = f"left({value}, {traits.capture_length})"
    if traits.private:
        value = _WITHHELD[traits.private].format(value)
    return f"'=' || {value}" if traits.keeps_empty else value
