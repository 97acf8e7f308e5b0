"""Finding a table export's header, and from it the table, the separator and the columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from sqlalchemy import Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.view import VIEW, VIEW_SIGNATURE
from catalog_admin.db.traits import is_required

SEPARATORS = (",", ";", "\t", "|", " ")
_LINES_ABOVE = 30  # titles, "sep=;", PowerShell's "#TYPE", sqlcmd's messages
_NOT_PLAIN = re.compile("[^a-z0-9]+")


@dataclass(frozen=True)
class Header:
    line: int  # counted from 1
    text: str
    separator: str
    names: Sequence[str]  # in lower case, letters and digits only
    rule: str  # the dashes that sqlcmd and SSMS draw under it, if any

    @property
    def table(self) -> Table | None:
        """The table or view whose signature these columns include. Of several, the longest signature wins."""
        if VIEW_SIGNATURE.issubset(self.names):
            return VIEW
        fitting = [t for t, declared in tables.IN_FILES.items() if declared.signature <= set(self.names)]
        return max(fitting, key=lambda table: len(tables.IN_FILES[table].signature), default=None)

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each column stands, if they are padded to fixed widths."""
        spans = [dashes.span() for dashes in re.finditer("-+", self.rule)]
        titles = [self.text[start:end].ljust(end - start) for start, end in spans]
        is_padded = any(title.endswith(" ") for title in titles)
        return spans if is_padded and list(map(plain_name, titles)) == list(self.names) else []

    @property
    def is_spaced(self) -> bool:
        """Whether there are spaces around the separators, which then belong to no value."""
        return any(title != title.strip() for title in self.text.split(self.separator))

    def lacking(self, table: Table) -> list[str]:
        return [c.name for c in table.c if is_required(c) and plain_name(c.name) not in self.names]


@cache
def column_names(table: Table | None = None) -> frozenset[str]:
    """Return the lower-case columns of one table, or of all."""
    wanted = [table] if table is not None else [*tables.IN_FILES, VIEW]
    return frozenset(plain_name(c.name) for each in wanted for c in each.c)


def find_header(head: Sequence[str], table: Table | None = None) -> Header | None:
    """Find the first line that tells its table or, failing that, names columns of this table or of any."""
    known = column_names(table)
    required = [plain_name(c.name) for c in table.c if is_required(c)] if table is not None else []
    likely = []
    for at, line in enumerate(head[:_LINES_ABOVE]):
        header = header_at(at + 1, line, "".join(head[at + 1 : at + 2]), known)
        found = len(known.intersection(header.names))
        is_title = header.separator == " " and not header.rule and found < 3
        if (found >= 2 and not is_title) or (len(required) == 1 and required[0] in header.names):
            likely.append(header)
            if header.table is not None:
                return header if table is None or header.table is table else likely[0]
    return likely[0] if likely else None


def header_at(number: int, line: str, below: str, known: Collection[str]) -> Header:
    """Read a line as a header, with the separator that gives the most known names."""
    line, below = line.rstrip("\r\n"), below.rstrip("\r\n")
    splits = {s: list(map(plain_name, line.split(None if s == " " else s))) for s in SEPARATORS}
    separator = max(splits, key=lambda s: len(set(splits[s]).intersection(known)))
    is_rule = set(below) - {separator, " ", '"'} == {"-"}
    return Header(number, line, separator, splits[separator], below if is_rule else "")


def plain_name(title: str) -> str:
    return _NOT_PLAIN.sub("", title.lower())
