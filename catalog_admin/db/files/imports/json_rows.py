"""The tables in a JSON file, as rows of text."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from catalog_admin.db.files.imports.faults import EXPORT_AGAIN, NOT_FROM_A_CATALOG, Fault, shown, too_large
from catalog_admin.db.files.imports.footers import is_closing_message, rows_affected
from catalog_admin.db.files.imports.results import named_table
from catalog_admin.db.files.imports.text import RowsFile, TextFile, quoted_lines
from catalog_admin.errors import AdminError

MAX_JSON_BYTES = 200 * 1024**2
MAX_JSON_COLUMNS = 200
MAX_JSON_TABLES = 1_000
MAX_JSON_CELLS = 20_000_000

_FOR_JSON_ROW = 2_033  # SQL Server returns FOR JSON in rows of this many UTF-16 code units.

_FOR_JSON_HEADER = re.compile(r'"?JSON_F52E2B61-18A1-11d1-B105-00805F49916B"?|-+', re.IGNORECASE)
_START = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
_QUOTED_START = re.compile(r'"\[?\{""')
_SPACE = re.compile(r"[\s\ufeff]*")


def is_json(file: TextFile) -> bool:
    return bool(_START.match(_whole(file.head[:50])))


def tables_of(file: TextFile) -> list[RowsFile]:
    """Return each array of objects, wherever it stands. A file of one object a line is one such array."""
    if file.size > MAX_JSON_BYTES:
        raise too_large(
            file.name, f"{file.size / 1024**2:,.0f} MB", f"{MAX_JSON_BYTES // 1024**2} MB for JSON"
        )
    file.work.step(f"Reading {file.name}")
    with file.opened_as_text() as stream:
        text = _whole(io.StringIO(stream.read().removeprefix("\ufeff"), newline=""))
    found: list[RowsFile] = []
    try:
        for key, rows in _arrays(list(_documents(text)), ""):
            if len(found) == MAX_JSON_TABLES:
                raise too_large(file.name, "more tables", f"{MAX_JSON_TABLES:,}")
            found.append(RowsFile(file, key, _lines(file, rows), first_row=0))
    except json.JSONDecodeError as failure:
        cause = f"the JSON is cut off or damaged ({failure.msg.removesuffix(' at')})"
        raise file.damage(failure.lineno, Fault(cause)) from None
    except RecursionError:
        raise AdminError(f'"{file.name}" is JSON that is nested too deeply.', NOT_FROM_A_CATALOG) from None
    except Fault as fault:
        raise AdminError(f'"{file.name}": {fault.cause}.', EXPORT_AGAIN) from None
    return found


def _whole(lines: Iterable[str]) -> str:
    """Join the rows into which FOR JSON is cut, and drop what SSMS and sqlcmd write around them."""
    parts: list[str] = []
    continues = is_quoted = False
    for line in lines:
        row = line.rstrip("\r\n")
        if not continues and _is_decoration(row.strip()):
            parts.append("\n")
            continue
        is_quoted = is_quoted or (not continues and bool(_QUOTED_START.match(row)))
        if is_quoted and len(row) > 1 and row[0] == row[-1] == '"':  # a grid that was saved as CSV
            row = row[1:-1].replace('""', '"')
        continues = len(row) <= _FOR_JSON_ROW and len(row.encode("utf-16-le", "replace")) == 2 * _FOR_JSON_ROW
        parts.append(row if continues else row + line[len(line.rstrip("\r\n")) :])
    return "".join(parts)


def _is_decoration(text: str) -> bool:
    if len(text) > _FOR_JSON_ROW or text.startswith(("{", "[")):
        return False
    return (
        bool(_FOR_JSON_HEADER.fullmatch(text)) or rows_affected(text) is not None or is_closing_message(text)
    )


def _documents(text: str) -> Iterator[Any]:
    """Yield each value that stands at the top level. Numbers stay text, so that none is rounded."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_object,
        parse_float=lambda number: number.removesuffix(".0"),
        parse_int=str,
        parse_constant=str,
        strict=False,
    )
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        yield value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = dict(pairs)
    if len(made) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise Fault(f"an object has the key {shown(key)} more than once")
    return made


def _arrays(value: Any, key: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Yield each list of rows, with the key that names it."""
    if isinstance(value, dict) and _is_row(value):
        yield key, [value]  # PowerShell writes a single row without its array.
    elif isinstance(value, dict):
        for inner_key, inner in value.items():
            is_wrapper = len(value) == 1 and named_table(inner_key) is None  # such as "rows" or "value"
            yield from _arrays(inner, key if is_wrapper else inner_key)
    elif isinstance(value, list):
        rows = [item for item in value if isinstance(item, dict)]
        if not value or (rows and _is_row(rows[0]) and (len(rows) > 1 or len(value) == 1)):
            if len(rows) < len(value):
                raise Fault("an array of rows holds something that is no row")
            yield key, rows
        else:
            for item in value:
                yield from _arrays(item, key)


def _is_row(value: dict[str, Any]) -> bool:
    """Whether an object holds values, and not tables."""
    holds_table = any(
        isinstance(inner, list) and any(isinstance(item, dict | list) and item for item in inner[:1])
        for inner in value.values()
    )
    return not holds_table and any(isinstance(inner, str) for inner in value.values())


def _lines(file: TextFile, rows: Sequence[dict[str, Any]]) -> list[str]:
    """Return a header and the rows. FOR JSON leaves out a key whose value is NULL."""
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    if len(names) > MAX_JSON_COLUMNS or len(names) * len(rows) > MAX_JSON_CELLS:
        limit = f"{MAX_JSON_COLUMNS} columns and {MAX_JSON_CELLS:,} values"
        raise too_large(file.name, f"a table of {len(names):,} columns and {len(rows):,} rows", limit)
    lines = []
    for line in quoted_lines(chain([names], ([_text(row.get(name)) for name in names] for row in rows))):
        file.work.check()
        lines.append(line if line.isascii() else line.encode(errors="replace").decode())  # half a surrogate
    return lines if rows else []


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value == {}:  # Windows PowerShell writes NULL as {}.
        return "NULL"
    return json.dumps(value)
