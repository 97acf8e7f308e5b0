"""The kinds of value that a high-water mark holds, all stored as text."""

import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum

from catalog_admin.domain.catalog.rows import Mark
from catalog_admin.domain.catalog.times import wall_time
from catalog_admin.errors import AdminError

LONGEST_VALUE = 200
_FURTHEST_AHEAD = timedelta(hours=26)  # The source's clock can be in any time zone.

# The capture script writes these too, with a salted hash for the number.
_STAND_IN = re.compile(r"\(hidden [0-9A-F]{1,12}(, reads as a date)?\)")


class MarkKind(StrEnum):
    DATE = "a date"
    INTEGER = "a whole number"
    DECIMAL = "a number"
    BINARY = "a binary value"
    TEXT = "text"


_FORMS = {
    MarkKind.DATE: r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?( ?[+-]\d\d:\d\d|Z)?)?",
    MarkKind.INTEGER: r"-?\d+",
    MarkKind.DECIMAL: r"-?\d+(\.\d+)?",
    MarkKind.BINARY: r"0x([0-9A-Fa-f]{2})+",
}
_EXAMPLES = {
    MarkKind.DATE: "2026-01-31 or 2026-01-31 18:30:00",
    MarkKind.INTEGER: "48000, without separators",
    MarkKind.DECIMAL: "48000.5",
    MarkKind.BINARY: "0x00000000000007D1",
}


def kind_of(mark: Mark) -> MarkKind:
    """Return the kind of a mark's value or, where that is empty or spoiled, of the one before."""
    values = (mark.value, mark.previous_value)
    kinds = (kind for text in values for kind in _FORMS if position(text, kind) is not None)
    return next(kinds, MarkKind.TEXT)


def position(text: str | None, kind: MarkKind) -> Decimal | None:
    """Return a number that orders the values of a kind, or None for text that is not of that kind."""
    text = (text or "").strip()
    if kind == MarkKind.TEXT or not re.fullmatch(_FORMS[kind], text, re.ASCII):
        return None
    if kind != MarkKind.DATE:
        return Decimal(int(text, 16) if kind == MarkKind.BINARY else text)
    try:
        return Decimal((wall_time(text) - datetime.min) // timedelta(microseconds=1))
    except ValueError:
        return None


def is_before(mark: Mark, one: str | None, other: str | None) -> bool:
    """Whether one value of a mark is known to be lower than another. Text has no order here."""
    kind = kind_of(mark)
    first, second = position(one, kind), position(other, kind)
    return first is not None and second is not None and first < second


def is_date(text: str | None) -> bool:
    return position(text, MarkKind.DATE) is not None


def is_whole_day(text: str | None) -> bool:
    """Whether a value names only a day, so that more rows of that day would leave it as it is."""
    return reads_as_date(text) or (is_date(text) and wall_time((text or "").strip()).time() == time.min)


def is_in_future(text: str | None, now: datetime) -> bool:
    return is_date(text) and wall_time((text or "").strip()) - now > _FURTHEST_AHEAD


def reads_as_date(text: str | None) -> bool:
    """Whether a whole number is one that SQL Server can also read as a date, such as 19001010."""
    if hidden := _STAND_IN.fullmatch(text or ""):
        return bool(hidden[1])
    found = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", (text or "").strip(), re.ASCII)
    return found is not None and found[1] >= "1753" and is_date("-".join(found.groups()))


def is_starting_value(text: str | None) -> bool:
    """Whether it is a value that marks are usually given before their first load."""
    return bool(re.fullmatch(r"0|-1|(0001|1753|1900)-01-01.*", (text or "").strip()))


def is_private_mark(text: str) -> bool:
    """Whether a value can be customer data, such as an address or an account number."""
    return bool(text.strip()) and not (is_date(text) or is_starting_value(text) or _STAND_IN.fullmatch(text))


def stand_in(text: str, number: int) -> str:
    """Return what a copy holds for a private value. Every rule judges it as it would the value."""
    return f"(hidden {number}{', reads as a date' if reads_as_date(text) else ''})"


def refuse_stand_ins(*values: str | None) -> None:
    if any(_STAND_IN.fullmatch(each or "") for each in values):
        raise AdminError(
            "This file holds stand-ins for the mark's values, so the change cannot be worked out.",
            "Connect to the server, or make the file again with private values (--private-values).",
        )


def value_to_set(mark: Mark, text: str, now: datetime) -> str:
    """Return the text to store in a mark, or raise `AdminError` if it is not of the mark's kind."""
    value, kind = text.strip(), kind_of(mark)
    refuse_stand_ins(mark.value, value)
    if not value or len(value) > LONGEST_VALUE or not value.isprintable():
        raise AdminError(
            f"A mark holds 1 to {LONGEST_VALUE} characters, on one line.", "Give one of its earlier values."
        )
    if kind != MarkKind.TEXT and position(value, kind) is None:
        raise AdminError(
            f'This mark holds {kind}, and "{value}" is not one.', f"Write it like {_EXAMPLES[kind]}."
        )
    if is_in_future(value, now):
        raise AdminError(
            f"{value} is in the future, so every row until then would be passed over.",
            "Give an earlier date.",
        )
    return value
