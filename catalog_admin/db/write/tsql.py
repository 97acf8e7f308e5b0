"""Values and remarks inside a T-SQL script, safe from the server, from SSMS and from sqlcmd."""

import re
import textwrap
from datetime import datetime

# sqlcmd expands $(name) anywhere, and a line break could put GO or a sqlcmd command on a line of its own.
_PIECES = re.compile(r"((?:(?!\$\()[ -~])+)|(.)", re.DOTALL)
_MOST_PIECES = 50


def literal(value: str | bool | int | datetime | None) -> str:
    """Write a value as T-SQL, in one line of ASCII so that no encoding of the file can alter it."""
    if value is None:
        return "NULL"
    if isinstance(value, datetime):
        return f"'{value.isoformat(timespec='seconds')}'"
    if not isinstance(value, str):
        return str(int(value))
    pieces = []
    for plain, special in _PIECES.findall(value):
        units = special.encode("utf-16-be")
        pieces += [f"NCHAR({int.from_bytes(units[at : at + 2])})" for at in range(0, len(units), 2)]
        pieces += ["N'" + plain.replace("'", "''") + "'"] if plain else []
    if len(pieces) > _MOST_PIECES:
        return f"CAST(0x{value.encode('utf-16-le').hex()} AS NVARCHAR(4000))"
    return " + ".join(pieces) or "N''"


def remark(text: str) -> str:
    """Write text as a comment of one line."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return "-- " + re.sub(r"\$(?=\()|/(?=\*)|\*(?=/)", r"\g<0> ", shown).rstrip("\\ ")


def remarks(text: str) -> list[str]:
    """Write text as a comment, wrapped over several lines."""
    return [remark(line) for line in textwrap.wrap(text, 105, break_on_hyphens=False)]
