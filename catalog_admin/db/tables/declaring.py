"""How a table is declared, and the lists of those that are."""

from collections import ChainMap
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Integer,
    MetaData,
    Table,
)

from catalog_admin.domain.catalog.rows import Feature


@dataclass(frozen=True)
class Home:
    """Another database or schema of the server, with tables that the program can always do without."""

    database: str  # empty for the catalog's own
    schema: str
    setting: str = ""  # the key of a setting that can give the database another name
    prefix: str = ""  # of its tables' names in a file, which has no schemas to tell them apart

    def name_of(self, table: Table) -> str:
        """Return the name that one of its tables has on the server."""
        return table.name.removeprefix(self.prefix)


@dataclass(frozen=True)
class Declaration:
    """How a table is treated, beyond its columns."""

    words: str  # for its rows, in progress and in the capture script
    signature: frozenset[str]  # lower-case columns that tell its export from those of all other tables
    captured: tuple[str, ...]  # the fields of its records in a capture
    feature: Feature | None  # what the catalog gains by having this table
    per_run: bool  # Each row belongs to one execution, and is left out with it.
    may_be_denied: bool  # A login that sees it but may not read it does without it.
    home: Home | None  # None for the catalog's own
    # T-SQL for which rows leave its `home`. In it, `home.` and `bfx.` stand for the schemas, and `@First` for
    # the first ExecutionID of a copy's period.
    rows: str
    joined: str  # a T-SQL join, for its `computed` columns


metadata = MetaData()
DECLARED: dict[Table, Declaration] = {}  # the catalog's own
ELSEWHERE: dict[Table, Declaration] = {}
IN_FILES = ChainMap(ELSEWHERE, DECLARED)  # all that a file can hold, the catalog's own first
BIG = BigInteger().with_variant(Integer(), "sqlite")  # SQLite clusters a table on an INTEGER key only


def declare(
    full_name: str,
    *columns: Column[Any],
    words: str,
    signature: str,
    captured: str,
    feature: Feature | None = None,
    per_run: bool = False,
    may_be_denied: bool = False,
    home: Home | None = None,
    rows: str = "",
    joined: str = "",
) -> Table:
    """Make a table known to the whole program. `signature` and `captured` are column names with spaces.

    Once released, `captured` is part of the capture format: a column can only be added to it, in a new
    format and with `captured_since`. Put the freest text last: only the last field may contain the separator.
    A table with a `home` is named without its schema.
    """
    schema, _, name = full_name.rpartition(".")
    table = Table(name, MetaData() if home else metadata, *columns, schema=schema or None)
    names = frozenset(signature.lower().replace("_", "").split())
    declared = Declaration(
        words, names, tuple(captured.split()), feature, per_run, may_be_denied, home, rows, joined
    )
    (ELSEWHERE if home else DECLARED)[table] = declared
    return table


def quoted_name(table: Table) -> str:
    if table in ELSEWHERE and (home := ELSEWHERE[table].home):
        return f"{home.database}.{home.schema}.[{home.name_of(table)}]".lstrip(".")
    return f"{table.schema}.[{table.name}]"
