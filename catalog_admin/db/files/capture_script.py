"""The capture script: resources/capture.sql, filled in with a SELECT for each declared table."""

import textwrap
from string import Template
from typing import Any

from sqlalchemy import Column, Table

from catalog_admin.db import tables
from catalog_admin.db.traits import Private, WallTime, is_required, traits_of
from catalog_admin.domain.catalog.known_settings import VENDORS_KEYS
from catalog_admin.domain.wording import TEXT_LEFT_OUT, listing
from catalog_admin.paths import bundled

_WIDTH = 115
_NO_BREAK = "\N{NO-BREAK SPACE}"
_RULES = {Private.MARK: "@Mark", Private.SETTING: "@Setting"}  # variables of the script


def build_script(days: int | None, error_text: bool, private_values: bool) -> str:
    """Return the script. `days` is None for the whole history."""
    ordered = [*reversed(tables.REQUIRED_TABLES), *tables.optional_tables()]
    everything = [*ordered, *tables.ELSEWHERE]
    words = listing(list(dict.fromkeys(tables.IN_FILES[t].words for t in everything)), len(everything))
    return Template(bundled("resources", "capture.sql").read_text(encoding="ascii")).substitute(
        days=days or "NULL",
        error_text=int(error_text),
        private_values=int(private_values),
        left_out=TEXT_LEFT_OUT,
        vendors_keys=_comma_list([f'"{key}"' for key in VENDORS_KEYS]),
        words="\n-- ".join(textwrap.wrap(words, _WIDTH - 40)),
        names=_comma_list([f'"{table.fullname}"' for table in ordered]),
        selects="\n\n".join(_select(table, part) for part, table in enumerate(everything, 2)),
    )


def _select(table: Table, part: int) -> str:
    """Return the statement that adds a table to the query. Records are sorted by `part`, then by key."""
    declared = tables.IN_FILES[table]
    key = next(map(_reference, table.primary_key), "0")
    fields = [f"@_, {_field(table.c[name])}" for name in declared.captured]
    name = f'N"{table.name}" COLLATE DATABASE_DEFAULT'
    values = _comma_list([f"    UNION ALL SELECT {part}, {key}, CONCAT({name}", *fields])
    if declared.home:
        return _if_it_can_be_read(table, declared.home, values, part)
    statement = f"SET @Query += N'\n{values})\n    FROM {table.schema}.[{table.name}]{_where(table)}';"
    if table in tables.REQUIRED_TABLES:
        return statement
    schema = "@Schema + '" if table.schema == "bfx" else f"'{table.schema}"
    return f"IF OBJECT_ID({schema}.[{table.name}]') IS NOT NULL {statement}"


def _if_it_can_be_read(table: Table, home: tables.Home, values: str, part: int) -> str:
    """Return the statements that try a table of another database, and add it to the query if that works."""
    rows = tables.ELSEWHERE[table].rows.replace("'", '"')
    origin = f"home.[{home.name_of(table)}] {tables.ELSEWHERE[table].joined}".rstrip().replace("'", '"')
    text = f"N'\n{values})\n    FROM {origin}\n    WHERE {rows or '1 = 1'}'"
    database = f"'{home.database}'"
    if home.setting:
        database = (
            f"ISNULL((SELECT MAX(NULLIF(RTRIM(ConfigurationValue), '')) FROM admin.Configurations\n"
            f"    WHERE ConfigurationCode = 'BimlFlex' AND ConfigurationKey = '{home.setting}'\n"
            f"        AND ConfigurationValue NOT LIKE '%[{{}}\"]%'), {database})"
        )
    schema = f"QUOTENAME({database}) + '.{home.schema}.'" if home.database else f"'[{home.schema}].'"
    is_wanted, on_failure = "", "SET @Part = NULL;"
    if table in tables.UNREAD.values():  # A refusal shows that it exists.
        is_wanted = f"IF @Schema <> '{home.schema}' "
        record = f'UNION ALL SELECT {part}, 0, CONCAT(N"{table.name}" COLLATE DATABASE_DEFAULT, @_, 0, @_)'
        on_failure = f"IF ERROR_NUMBER() IN (229, 230) SET @Query += N'\n    {record}';"
    return (
        f"SET @Part = REPLACE({text}, 'home.', {schema});\n"
        "SET @Trial = REPLACE(REPLACE(REPLACE(@Try, '?', @Part), '\"', ''''), 'bfx.', @Schema + '.');\n"
        f"{is_wanted}BEGIN TRY EXEC sp_executesql @Trial; SET @Query += @Part; END TRY\n"
        f"BEGIN CATCH {on_failure} END CATCH;"
    )


def _where(table: Table) -> str:
    for column in table.c:
        if prefix := traits_of(column).prefix:
            return f' WHERE {_reference(column)} LIKE "{prefix}%"'
    if tables.DECLARED[table].per_run:
        return f" WHERE {_reference(table.c.ExecutionID)} IN (SELECT ExecutionID FROM Kept)"
    return ""


def _field(column: Column[Any]) -> str:
    traits, value = traits_of(column), _reference(column)
    if isinstance(column.type, WallTime):
        value = f"CONVERT(VARCHAR(40), {value}, 121)"
    if traits.capture_length:
        value = f"LEFT({value}, {traits.capture_length})"
    if traits.private in _RULES:
        value = f"' + REPLACE({_RULES[traits.private]}, '?', '{value}') + N'"
    if traits.keeps_empty:
        value = f'"=" + CAST({value} AS NVARCHAR(MAX))'
    if traits.private == Private.MESSAGE:
        value = f'IIF(@ErrorText = 1, {value}, "")'
    return value


def _reference(column: Column[Any]) -> str:
    """Name a column, in braces if a catalog may lack it. The script then puts NULL in its place."""
    if column.table in tables.ELSEWHERE:
        return traits_of(column).computed.replace("'", '"') or f"[{column.name}]"
    if is_required(column) and column.table in tables.REQUIRED_TABLES:
        return column.name
    return f"{{{column.table.name}.{column.name}}}"


def _comma_list(items: list[str]) -> str:
    """Join the items with commas, breaking lines only between them."""
    text = ", ".join(item.replace(" ", _NO_BREAK) for item in items)
    text = text.replace("\n", "\0")
    lines = textwrap.fill(
        text, _WIDTH, subsequent_indent=" " * 8, break_long_words=False, break_on_hyphens=False
    )
    return lines.replace(_NO_BREAK, " ").replace("\0", "\n" + " " * 12)
