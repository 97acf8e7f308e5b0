"""Which of the results in a set of files is used for each table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.faults import SEND_THE_SCRIPT
from catalog_admin.db.files.imports.results import QueryResult, mentions, names_old_schema
from catalog_admin.db.files.imports.text import RowsFile, TextFile
from catalog_admin.db.files.imports.view import VIEW
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError

ESSENTIAL_TABLES = (tables.execution, tables.package)


@dataclass(frozen=True)
class ChosenExports:
    results: dict[Table, QueryResult]
    notices: list[str]  # on the exports that were not used


def is_whole_catalog(results: Sequence[QueryResult]) -> bool:
    found = {result.table for result in results}
    return VIEW in found or found.issuperset(ESSENTIAL_TABLES)


def choose_exports(name: str, results: Sequence[QueryResult], opened: TextFile | None) -> ChosenExports:
    """Choose the one export of each table. `opened` is the file that the user named, if any."""
    if is_whole_catalog([result for result in results if not isinstance(result.file, RowsFile)]):
        results = [result for result in results if not _only_bears_the_name(result)]
    chosen: dict[Table, QueryResult] = {}
    results, unused = _without_old_schema(results)
    for table in [*tables.IN_FILES, VIEW]:
        fitting = [result for result in results if result.table is table]
        if table is VIEW and chosen.keys() >= set(ESSENTIAL_TABLES):
            unused += fitting
        elif fitting:
            chosen[table] = _best(name, table, fitting, opened)
            unused += [result for result in fitting if result is not chosen[table]]
    if VIEW not in chosen:
        _require_essential_tables(name, chosen)
    return ChosenExports(chosen, _unused_notices(chosen, unused))


def _without_old_schema(results: Sequence[QueryResult]) -> tuple[list[QueryResult], list[QueryResult]]:
    """Split off schema `ssis` if both of an upgraded catalog's are there. Its runs stay, as unread ones."""
    old = [result for result in results if result.table in tables.DECLARED and names_old_schema(result.file)]
    current = [result for result in results if result not in old]
    runs = [result for result in old if result.table is tables.execution and not result.is_empty]
    if not all(any(result.table is tables.execution for result in part) for part in (old, current)):
        return list(results), []
    unread = [replace(result, table=tables.UNREAD["ssis"]) for result in runs]
    return [*current, *unread], [result for result in old if result not in runs]


def _require_essential_tables(name: str, chosen: dict[Table, QueryResult]) -> None:
    if missing := [table for table in ESSENTIAL_TABLES if table not in chosen]:
        raise AdminError(
            f'"{name}" has no export of {listing([table.fullname for table in missing])}.',
            f"Add {listing([f'{table.name}.csv' for table in missing])}, with a header line. "
            f"If you cannot: {SEND_THE_SCRIPT}",
        )


def _only_bears_the_name(result: QueryResult) -> bool:
    """Whether a sheet or JSON array is named like a table, but does not look like its export."""
    file, header = result.file, result.header
    is_empty_file = not file.head and file.name == file.origin.name
    return isinstance(file, RowsFile) and not is_empty_file and not (header and header.table is result.table)


def _best(name: str, table: Table, fitting: Sequence[QueryResult], opened: TextFile | None) -> QueryResult:
    def rank(result: QueryResult) -> tuple[bool, ...]:
        file = result.file
        is_text = not isinstance(file, RowsFile)
        is_like_opened = opened is not None and _suffix(file.origin) == _suffix(opened)
        # Another table or a view may have the same columns, so the name counts. An empty result of
        # SSISDB's view is named like the catalog's executions, and has no header to say otherwise.
        return is_like_opened and not is_text, is_text, mentions(file, table), bool(file.head)

    highest = max(map(rank, fitting))
    best = [result for result in fitting if rank(result) == highest]
    if len(best) > 1:
        raise AdminError(
            f'"{name}" has more than one export of {table.fullname}: {listing([r.name for r in best])}.',
            "Keep one export of each table together, and move the others away.",
        )
    return best[0]


def _suffix(file: TextFile) -> str:
    return file.name.rpartition(".")[2].lower()


def _unused_notices(chosen: dict[Table, QueryResult], unused: Sequence[QueryResult]) -> list[str]:
    if not unused:
        return []
    used = list(dict.fromkeys(result.name for result in chosen.values()))
    others = list(dict.fromkeys(result.name for result in unused))
    return [
        f"Some tables are there more than once. Used: {listing(used, 9)}. Not used: {listing(others, 9)}."
    ]
