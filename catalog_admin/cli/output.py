"""Printing an answer as a table, JSON or CSV. Answers go to standard output, messages to standard error."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from catalog_admin.service.columns.column import Column
from catalog_admin.service.csv_text import to_csv

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class TextTable:
    headers: Sequence[str]
    rows: Iterable[Sequence[object]]


@dataclass(frozen=True)
class Answer:
    data: dict[str, Any]  # the JSON object
    text: Sequence[str | TextTable]  # what a person reads
    csv_key: str = ""  # the list of objects in `data` that the CSV holds; without it, `data` is one row
    csv_columns: Sequence[str] = field(default=())  # the header, which an empty list cannot supply
    exit_code: int = 0


def table_of(columns: Sequence[Column[T]], rows: Iterable[T], titles: Sequence[str] = ()) -> TextTable:
    """Return one of the window's tables for printing: the columns with these titles, or else all."""
    by_title = {column.title: column.full or column.text for column in columns}
    headers = titles or list(by_title)
    cells = [by_title[title] for title in headers]
    return TextTable(headers, [[cell(row) for cell in cells] for row in rows])


def emit(answer: Answer, format: str) -> None:
    if format == "json":
        print(json.dumps(answer.data, indent=2, default=_plain, allow_nan=False))
    elif format == "csv":
        rows = answer.data[answer.csv_key] if answer.csv_key else [answer.data]
        columns = list(rows[0] if rows else answer.csv_columns)
        print(to_csv([columns, *([_csv_cell(row[key]) for key in columns] for row in rows)]), end="")
    else:
        show(answer.text)


def show(parts: Iterable[str | TextTable], *, stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    # In a pipe or a file, nothing is wrapped or cut.
    console = Console(file=stream, width=None if stream.isatty() else 100_000, highlight=False)
    for part in parts:
        with console.capture() as captured:
            console.print(_table(part) if isinstance(part, TextTable) else _text(part))
        print(re.sub(r"(?m) +$", "", captured.get()), end="", file=stream)


def discard_output() -> None:
    """After a failed write. Python would otherwise try again as it exits, and exit with 120."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def say(*lines: str) -> None:
    show(lines, stderr=True)


def rounded(hours: float | None) -> float | None:
    return None if hours is None else round(hours, 4)


def _text(value: object) -> Text:
    """Catalog text is neither markup nor a terminal's escape sequence."""
    return Text(_CONTROL.sub(" ", "" if value is None else str(value)))


def _table(grid: TextTable) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    for header in grid.headers:
        table.add_column(_text(header), overflow="fold")
    for row in grid.rows:
        table.add_row(*map(_text, row))
    return table


def _plain(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _csv_cell(value: object) -> object:
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, default=_plain)
    return _plain(value) if isinstance(value, datetime) else value
