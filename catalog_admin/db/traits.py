"""What a declared column can be: a wall time, customer data, redacted, and so on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    Column,
    Dialect,
    String,
    Table,
)
from sqlalchemy.dialects import mssql
from sqlalchemy.types import TypeDecorator, TypeEngine

from catalog_admin.domain.catalog.conversion import time_column
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.catalog.times import wall_time


class WallTime(TypeDecorator[datetime]):
    """A time without its offset, which the catalog labels +00:00 whatever the clock. Text on SQLite."""

    impl = String
    cache_ok = True

    def __init__(self, with_offset: bool = False) -> None:
        super().__init__()
        self.with_offset = with_offset

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name != "mssql":
            return String()
        with_offset = mssql.DATETIMEOFFSET(7)  # type: ignore[no-untyped-call]
        return dialect.type_descriptor(with_offset if self.with_offset else mssql.DATETIME())

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | str | None:
        return value.isoformat(" ", "microseconds") if value and dialect.name != "mssql" else value

    def process_result_value(self, value: datetime | str | None, dialect: Dialect) -> datetime | None:
        return _wall_time(value)


def _wall_time(value: datetime | str | None) -> datetime | None:
    # The driver built into Windows returns the newer date types as text.
    if isinstance(value, str):
        return wall_time(value)
    return value.replace(tzinfo=None) if value and value.tzinfo else value


def wall_times(values: Sequence[Any]) -> NDArray[np.datetime64]:
    """Convert driver values to a column of times without offsets. NumPy reads our own copies' text itself."""
    with suppress(TypeError, ValueError):
        if set(map(len, filter(None, values))) <= {len(str(datetime.max))}:
            return np.array(values, "datetime64[us]")
    return time_column(map(_wall_time, values))


class Private(Enum):
    """The ways in which a column can hold customer data, which is copied only if it is asked for."""

    MESSAGE = auto()  # Every value is left out.
    MARK = auto()  # A value gets a stand-in, unless it is a date or a starting value.
    SETTING = auto()  # A value is left out, unless its key is one of the vendor's.


@dataclass(frozen=True)
class Numbered:
    """Redacts to names such as Package_001. Columns with equal rules share their numbers."""

    noun: str
    harmless: str = ""  # a pattern for the vendor's own words, which say nothing about the customer


@dataclass(frozen=True)
class Fixed:
    """Redacts every value to the same text."""

    text: str


@dataclass(frozen=True)
class Hashed:
    """Redacts to a GUID, where there are too many values to number."""


@dataclass(frozen=True)
class PackagePath:
    """Redacts to a path of the stand-ins that the project and the package have."""


@dataclass(frozen=True)
class Traits:
    """How a column is treated, beyond its type."""

    required: bool = False  # An optional table that lacks a required column counts as absent.
    feature: Feature | None = None  # what the catalog gains by having this column
    indexed: bool = False  # in imports and snapshots
    redact: Numbered | Fixed | Hashed | PackagePath | None = None  # Text with none is emptied, but for marks.
    private: Private | None = None  # how it can hold customer data
    prefix: str = ""  # Only rows in which it starts with this are copied.
    captured_since: int = 1  # the first format of the capture that has it
    capture_length: int | None = None  # the number of characters at which a capture cuts it
    keeps_empty: bool = False  # A capture tells empty text from NULL.
    trimmed: bool = False  # An import drops the spaces around it.
    holds_separators: bool = False  # In an unquoted export, spare separators belong to it.
    holds_line_breaks: bool = False  # So do lines that start no row.
    computed: str = ""  # the T-SQL that a server gives in its place, in a table with a `Home`
    cut: Callable[[str], str | None] | None = None  # An import keeps only this part, as the rest is secret.


def column(name: str, kind: Any, *, key: bool = False, **traits: Any) -> Column[Any]:
    """Make a column for `declare`, with any of the `Traits`."""
    return Column(name, kind, primary_key=key, autoincrement=False, info={"traits": Traits(**traits)})


def traits_of(column: Column[Any]) -> Traits:
    traits: Traits = column.info["traits"]
    return traits


def is_required(column: Column[Any]) -> bool:
    return traits_of(column).required


def holds_customer_data(table: Table) -> bool:
    return any(traits_of(column).private or traits_of(column).cut for column in table.c)
