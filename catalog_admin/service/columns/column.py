"""A column of a table: its title, and how to show and sort a row's value."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import moment, span
from catalog_admin.service.columns.tones import Tone

T = TypeVar("T")


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    text: Callable[[T], str]
    sort: Callable[[T], Any] | None = None  # by default the text; None sorts last
    tone: Callable[[T], Tone | None] | None = None
    tip: Callable[[T], str] | None = None  # by default the text
    right: bool = False
    hidden: bool = False  # until the user asks for it; exports have it regardless
    minor: bool = False  # left out where the window has no room for it; the last such goes first
    full: Callable[[T], str] | None = None  # for tooltips, exports and commands, where the text is abridged
    private: Callable[[T], bool] | None = None  # whether a cell can be customer data, which exports withhold
    term: str = ""  # the glossary's term for it, where that is not the title
    result: Callable[[T], RunResult | None] | None = (
        None  # whose sign to show; by default that which the text names
    )

    def is_private(self, row: T) -> bool:
        return bool(self.private and self.private(row))


def number_column(title: str, value: Callable[[T], int | None], **more: Any) -> Column[T]:
    """For IDs and small counts, which have no thousands separator."""
    return Column(title, lambda row: "" if (v := value(row)) is None else str(v), value, right=True, **more)


def time_column(title: str, value: Callable[[T], datetime | None], **more: Any) -> Column[T]:
    return Column(title, lambda row: moment(v) if (v := value(row)) else "", value, **more)


def hours_column(title: str, value: Callable[[T], float | None], missing: str = "", **more: Any) -> Column[T]:
    return Column(
        title, lambda row: missing if (v := value(row)) is None else span(v), value, right=True, **more
    )
