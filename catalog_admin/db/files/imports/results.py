"""The query results in a file, and which table each is."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.footers import is_closing_message, rows_affected
from catalog_admin.db.files.imports.header import Header, column_names, find_header, header_at, plain_name
from catalog_admin.db.files.imports.text import BLANK, TextFile
from catalog_admin.errors import AdminError, Cancelled

_NAME_FILLERS = {"bfx", "ssis", "admin", "dbo", "msdb", "bimlcatalog", "export", "csv", "txt"}
_ALWAYS_SEARCHED_BYTES = 64 * 1024**2  # A larger file that is named after a table holds only that table.
_TITLES_ONLY = re.compile(r'(?![\s"]*\d)[\w\s,;|"\[\]().\ufeff]{10,8000}')


@dataclass(frozen=True, eq=False)
class QueryResult:
    file: TextFile
    table: Table | None  # None for the result of some other query
    header: Header | None  # None if only the file's name tells the table
    end: int | None = None  # its last line, if another result follows

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def is_empty(self) -> bool:
        """Whether it has no header and no row, as many tools save a table without rows."""
        lines = (line.strip(BLANK) for line in self.file.head)
        return self.file.size < 1024 and all(
            not line or line.startswith("#TYPE") or rows_affected(line) == 0 or is_closing_message(line)
            for line in lines
        )

    def lines(self) -> Iterator[str]:
        """Iterate over the lines below the header."""
        return islice(self.file.lines(), self.header.line if self.header else 0, self.end)


def results_in(file: TextFile) -> list[QueryResult]:
    """Return a file's exports of tables. Each is told by its header, or else by the file's name."""
    try:
        header = find_header(file.head)
    except Cancelled:
        raise
    except AdminError:
        if any(mentions(file, table) for table in tables.IN_FILES):
            raise
        return []  # Some other file that happens to be there.
    named = named_table(file.title)
    if header is None or (named is not None and file.size > _ALWAYS_SEARCHED_BYTES):
        found = [QueryResult(file, header.table if header else None, header)]
    else:
        found = _search(file, header)
    if len(found) == 1 and found[0].table is None and named is not None:
        return [QueryResult(file, named, find_header(file.head, named))]
    return [result for result in found if result.table is not None]


def _search(file: TextFile, first: Header) -> list[QueryResult]:
    """Cut a file wherever another header starts."""
    found, header, known = [], first, column_names()
    footer = 0  # the line of a count of rows, while no row has followed it
    with closing(file):
        lines = pairwise(chain(islice(file.lines(), first.line, None), [""]))
        for number, (line, below) in enumerate(lines, first.line + 1):
            start = line.lstrip(BLANK)[:1]
            if not start or start.isdigit():
                footer = 0 if start else footer
            elif rows_affected(line.strip(BLANK)) is not None:
                footer = number
            elif _TITLES_ONLY.fullmatch(line):
                other = header_at(number, line, below, known)
                is_table = other.table is not None and not other.lacking(other.table)
                if (is_table or (footer and other.rule)) and other.names != header.names:
                    is_title_between = footer and header.names[0].endswith("id")
                    end = footer if is_title_between else number - 1
                    found.append(QueryResult(file, header.table, header, end))
                    header, footer = other, 0
    return [*found, QueryResult(file, header.table, header)]


def named_table(title: str) -> Table | None:
    """Return the table that a file or sheet is named after."""
    word = "".join(word for word in _words(title) if word not in _NAME_FILLERS)
    return next((table for table in tables.IN_FILES if word in _spellings(table)), None)


def mentions(file: TextFile, table: Table) -> bool:
    return named_table(file.title) is table or not _spellings(table).isdisjoint(_words(file.title))


def names_old_schema(file: TextFile) -> bool:
    return "ssis" in _words(file.title)


def _words(title: str) -> list[str]:
    return re.findall("[a-z]+", title.lower())


def _spellings(table: Table) -> set[str]:
    singular = plain_name(table.name).removesuffix("s")
    return {singular, f"{singular}s"}
