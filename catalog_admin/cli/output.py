"""Printing an answer as a table, JSON or CSV. Answers go to standard output, messages to standard error."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from catalog_admin.cli.text_layout import sentence_lines, table_lines
from catalog_admin.errors import AdminError
from catalog_admin.service.columns.column import Column
from catalog_admin.service.csv_text import to_csv

T = TypeVar("T")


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
    return TextTable(headers, ([cell(row) for cell in cells] for row in rows))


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
    # The last column stays free: the classic console starts a new line when it is filled.
    width = max(shutil.get_terminal_size().columns - 1, 2) if stream.isatty() else None
    for part in parts:
        if isinstance(part, TextTable):
            lines = table_lines(part.headers, part.rows, width)
        else:
            lines = sentence_lines(part, width)
        print("\n".join(lines), file=stream)


def say(*lines: str) -> None:
    show(lines, stderr=True)


def details_of(error: AdminError) -> list[str]:
    """Return the lines of an error's details, with all but the first indented."""
    return f"Details: {error.details}".replace("\n", "\n  ").split("\n") if error.details else []


def rounded(hours: float | None) -> float | None:
    return None if hours is None else round(hours, 4)


def _plain(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _csv_cell(value: object) -> object:
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, default=_plain)
    return _plain(value) if isinstance(value, datetime) else value
