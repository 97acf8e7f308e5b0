"""Finding a table export's header, and from it the table, the separator and the columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Table

from catalog_admin.db import tables

SEPARATORS = (",", ";", "\t", "|", " ")
_LINES_ABOVE = 30  # titles, "sep=;", PowerShell's "#TYPE", sqlcmd's messages


@dataclass(frozen=True)
class Header:
    line: int  # counted from 1
    text: str
    separator: str
    names: Sequence[str]  # in lower case, letters and digits only
    rule: str  # the dashes that sqlcmd and SSMS draw under it, if any

    @property
    def table(self) -> Table | None:
        """The table whose signature these columns include. Of several, the longest signature wins."""
        fitting = [t for t, declared in tables.DECLARED.items() if declared.signature <= set(self.names)]
        return max(fitting, key=lambda table: len(tables.DECLARED[table].signature), default=None)

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each column stands, if they are padded to fixed widths."""
        spans = [dashes.span() for dashes in re.finditer("-+", self.rule)]
        titles = [self.text[start:end].ljust(end - start) for start, end in spans]
        is_padded = any(title.endswith(" ") for title in titles)
        return spans if is_padded and list(map(_plain, titles)) == list(self.names) else []

    @property
    def is_spaced(self) -> bool:
        """Whether there are spaces around the separators, which then belong to no value."""
        return any(title != title.strip() for title in self.text.split(self.separator))


def find_header(head: Sequence[str], table: Table | None = None) -> Header | None:
    """Find the first line that names columns of the given table, or of any."""
    known = {c.name.lower() for t in ([table] if table is not None else tables.DECLARED) for c in t.c}
    required = [c.name.lower() for c in table.c if tables.is_required(c)] if table is not None else []
    lines = [line.rstrip("\r\n") for line in head[: _LINES_ABOVE + 1]]
    for at, line in enumerate(lines[:_LINES_ABOVE]):
        splits = {s: list(map(_plain, line.split(None if s == " " else s))) for s in SEPARATORS}
        separator = max(splits, key=lambda s: len(known.intersection(splits[s])))
        names = splits[separator]
        found = len(known.intersection(names))
        is_title = separator == " " and not _is_rule(lines[at + 1 : at + 2], separator) and found < 3
        if (found >= 2 and not is_title) or (len(required) == 1 and required[0] in names):
            rule = lines[at + 1] if _is_rule(lines[at + 1 : at + 2], separator) else ""
            return Header(at + 1, line, separator, names, rule)
    return None


def _is_rule(below: Sequence[str], separator: str) -> bool:
    return bool(below) and set(below[0]) - {separator, " "} == {"-"}


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title).lower()
