"""Loading a set of table exports, and noticing what they may have lost."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.choice import ESSENTIAL_TABLES
from catalog_admin.db.files.imports.faults import Damage
from catalog_admin.db.files.imports.header import Header, plain_name
from catalog_admin.db.files.imports.results import QueryResult
from catalog_admin.db.files.imports.table import LoadedTable, checked_header, load_table
from catalog_admin.db.files.imports.times import DayFirst, shows_day_first
from catalog_admin.db.files.imports.view import VIEW, VIEW_TABLES, split_view
from catalog_admin.db.files.local import Loader
from catalog_admin.db.traits import is_required

NO_SETTINGS = (
    "There are no rows of admin.Configurations, so the expiry of restart flags, the retry limit and the "
    "other settings are unknown."
)
_MAIN = (*ESSENTIAL_TABLES, VIEW)
_SUSPECT_COUNTS = {
    1_000: 'which is where "Select Top 1000 Rows" in SSMS stops',
    65_535: "which is where an old Excel sheet ends",
    1_048_575: "which is where an Excel sheet ends",
}


def load_export(loader: Loader, chosen: Mapping[Table, QueryResult]) -> list[str]:
    """Load the chosen results, and return warnings about what they lack or may have lost."""
    empty = [table for table, result in chosen.items() if table not in _MAIN and result.is_empty]
    doubts = [f"{chosen[table].name} is empty, so {table.fullname} counts as absent." for table in empty]
    results = {table: result for table, result in chosen.items() if table not in empty}
    elsewhere = {table: results.pop(table) for table in tables.ELSEWHERE if table in results}
    dated = [results[table] for table in (*_MAIN, tables.configuration) if table in results]
    doubts += _load_catalog(loader, results, dated)
    for table, result in elsewhere.items():
        doubts += _load_or_pass_over(loader, table, result, _day_first([*dated, result]))
    return doubts + _dangling_ids(loader, results)


def _load_catalog(
    loader: Loader, results: Mapping[Table, QueryResult], dated: list[QueryResult]
) -> list[str]:
    """Load the catalog's own tables, and return the warnings. `dated` show the order of day and month."""
    headers = {table: checked_header(result, table) for table, result in results.items()}
    rows, doubts = {}, []
    for table in sorted(results, key=lambda table: results[table].file.size):  # Most refusals come early.
        result = results[table]
        # An optional table's own messages may quote dates in any order, so it is asked last.
        day_first = _day_first([result, *dated] if result in dated else [*dated, result])
        with _noting_if_optional(table):
            loaded = load_table(loader, table, result, headers[table], day_first)
        rows[table] = loaded.rows
        doubts += [*loaded.notices, *_signs_of_a_cut(table, result, headers[table], loaded)]
    if VIEW in results:
        doubts += split_view(loader, results[VIEW].name, [t for t in VIEW_TABLES if t not in results])
    if not rows.get(tables.configuration):
        loader.create(tables.configuration, tables.configuration.c.keys())
        doubts.append(NO_SETTINGS)
    return doubts


def _load_or_pass_over(loader: Loader, table: Table, result: QueryResult, day_first: DayFirst) -> list[str]:
    """Load a table of another database, which must never keep the catalog from opening."""
    try:
        header = checked_header(result, table)
        loaded = load_table(loader, table, result, header, day_first)
    except Damage as damage:
        loader.drop(table)
        return [f"{damage.title} It was passed over."]
    return [*loaded.notices, *_signs_of_a_cut(table, result, header, loaded)]


@contextmanager
def _noting_if_optional(table: Table) -> Iterator[None]:
    try:
        yield
    except Damage as damage:
        if table not in _MAIN:
            damage.remedy += " This table is optional, so the rest opens without it."
        raise


def _signs_of_a_cut(table: Table, result: QueryResult, header: Header, loaded: LoadedTable) -> Iterator[str]:
    if why := _SUSPECT_COUNTS.get(loaded.rows):
        yield f"{result.name} has exactly {loaded.rows:,} rows, {why}. Later rows may be missing."
    if not loaded.rows and (table in _MAIN or table in tables.ELSEWHERE):
        yield f"{result.name} has a header but no rows."
    watched = [plain_name(c.name) for c in table.c if is_required(c) or c.name in loaded.lost_columns]
    is_unfinished = result.end is None and not result.file.last_line.endswith(("\n", "\r", '"'))
    if loaded.rows and header.names[-1] in watched and is_unfinished:
        yield f"{result.name} does not end with a line break, so its last value may be cut off."


def _dangling_ids(loader: Loader, results: Mapping[Table, QueryResult]) -> list[str]:
    """Warn of IDs beyond the end of another file, the only sign that it was cut between two rows."""
    names = {table: results[VIEW].name for table in VIEW_TABLES if VIEW in results and loader.columns(table)}
    names |= {table: result.name for table, result in results.items()}
    links = [(tables.execution, tables.package.c.PackageID)]
    per_run = [table for table in tables.optional_tables() if tables.DECLARED[table].per_run]
    links += [(table, tables.execution.c.ExecutionID) for table in per_run if table in names]
    return [
        f"{names[table]} refers to {key.name} {named}, but {names[key.table]} ends at {last}. "
        "That file may be cut off, or was exported earlier."
        for table, key in links
        if key.name in loader.columns(table)
        and (last := loader.highest(key)) is not None
        and (named := loader.highest(table.c[key.name]) or 0) > last
    ]


def _day_first(results: Sequence[QueryResult]) -> DayFirst:
    """Return a function that finds the order of dates when first called, trying the results in turn."""
    orders = (shows_day_first(result.lines()) for result in dict.fromkeys(results))
    return cache(lambda: next((order for order in orders if order is not None), None))
