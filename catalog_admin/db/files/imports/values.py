"""A field's text as the value that the copy stores."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Boolean, Column, String, Table

from catalog_admin.db import tables
from catalog_admin.db.files.imports.faults import NOT_FROM_A_CATALOG, BadValue, Fault
from catalog_admin.db.files.imports.times import AVOID_EXCEL, DayFirst, any_time, plain_signs, usual_time
from catalog_admin.db.traits import Hashed, WallTime, holds_customer_data, traits_of

Parser = Callable[[str], Any]

MAX_NAME_CHARACTERS = 4_000  # for text of a limited length. The longest such column holds this many.

_EXPLICIT_NULLS = frozenset(
    ["null", "(null)", "<null>", "[null]", "{null}", "\\n", "dbnull", "system.dbnull"]
)
# These could also be meant as text. bcp writes an empty string as a zero byte.
_NULLS = _EXPLICIT_NULLS | {"", "\0", "none", "nil", "nan", "nat", "na", "n/a", "#n/a", "<na>", "∅", "␀"}
_TRUE = "1 -1 1.0 true t yes y wahr vrai verdadero vero verdadeiro waar sant sann sand tosi prawda истина ja"
_FALSE = "0 0.0 false f no n falsch faux falso onwaar falskt usann falsk epätosi fałsz ложь nein"
_TRUTHS = dict.fromkeys(_TRUE.split(), 1) | dict.fromkeys(_FALSE.split(), 0)

_WHOLE = re.compile(r"([+-]?\d{1,19})(?:[.,]00?)?")
# Never negative, since "-1.000" is the parent of a top-level run, written with three decimals.
_GROUPED = re.compile(r"([1-9]\d{0,2}([,. '\u2019\u066c])(?:\d{2,3}\2){0,6}\d{3})(?:(?!\2)[.,]00?)?")
_MINUS_ELSEWHERE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_CUT_NUMBER = re.compile(r"-?\d([.,]\d+)?[Ee]\+\d+|#+")
_PLAIN_VALUES = "Export the table's own values, with no formatting, or use the capture script."


class ZeroBytes(Fault):
    def __init__(self) -> None:
        super().__init__("holds a run of zero bytes, so the file is damaged", "Copy the file again.")


@dataclass
class Noticed:
    """What the parsers of one table met that the user should be told."""

    moved_times: int = 0
    empty_bits: Counter[str] = field(default_factory=Counter)  # by column
    bits_with_zero: set[str] = field(default_factory=set)


def is_free_text(column: Column[Any]) -> bool:
    return isinstance(column.type, String) and column.type.length != 1


def parser_for(column: Column[Any], day_first: DayFirst, noticed: Noticed) -> Parser:
    """Return the column's parser. The cause of its `Fault` follows the value, as in "is not a time"."""
    if isinstance(column.type, WallTime):
        # The catalog labels its times +00:00, so another offset means that a tool has converted them.
        moved = noticed if column.type.with_offset else None
        return lambda field: usual_time(field) or time(field, day_first, moved)
    if is_free_text(column):
        return _text_parser(column)
    if isinstance(column.type, String):
        return _code
    if isinstance(column.type, Boolean):
        return lambda field: _truth(field, column.name, noticed)
    return _key if column.primary_key else _whole


def row_parser(
    table: Table, columns: Sequence[tuple[int, str, Parser]]
) -> Callable[[Sequence[str]], list[Any]]:
    """Build a parser of whole rows from each column's position, name and parser.

    Its faults quote nothing from a table with customer data, which a broken row can put in any column.
    """
    may_quote = not holds_customer_data(table)
    steps = [(position, parser) for position, _, parser in columns]

    def parse(fields: Sequence[str]) -> list[Any]:
        try:
            return [parser(fields[position]) for position, parser in steps]
        except Fault:
            for position, name, parser in columns:  # once more, slowly, to name the column
                try:
                    parser(fields[position])
                except ZeroBytes as fault:
                    raise Fault(f"{name} {fault.cause}", fault.remedy) from None
                except Fault as fault:
                    raise BadValue(name, fields[position] if may_quote else None, fault) from None
            raise

    return parse


def within_limit(column: Column[Any], text: str) -> str:
    """Return the text, and raise if it is far longer than a column of names can hold."""
    if len(text) > MAX_NAME_CHARACTERS and getattr(column.type, "length", None):
        raise Fault(f"is over the limit of {MAX_NAME_CHARACTERS:,} characters", NOT_FROM_A_CATALOG)
    return text


def time(field: str, day_first: DayFirst, moved: Noticed | None = None) -> str | None:
    """Parse a time into the text that a copy stores. With `moved` an offset is undone, or else dropped."""
    if _is_null(field):
        return None
    written, offset = any_time(field, day_first)
    if offset and moved:
        moved.moved_times += 1
        written -= offset
    return written.isoformat(" ", "microseconds")


def _is_null(field: str) -> bool:
    return field.strip().lower() in _NULLS or field.strip() in ("-", "\u2014")


def _text_parser(column: Column[Any]) -> Parser:
    traits = traits_of(column)
    nulls = _EXPLICIT_NULLS if traits.required else _NULLS - {"", "\0"}
    if traits.required and column.table is tables.package:
        nulls = frozenset()  # Any word can be a name.

    is_trimmed = traits.trimmed or isinstance(traits.redact, Hashed)  # a keyword or an ID

    def parse(field: str) -> str | None:
        if traits.cut:
            return traits.cut(field)
        if is_trimmed:
            field = field.strip(" ")
        if traits.prefix:  # Rows are found by these words, and a web page or a mail can change their spaces.
            field = field.replace("\N{NO-BREAK SPACE}", " ")
        if len(field) < 16 and (field == "NULL" or field.lower() in nulls):
            return None
        if "\0\0\0\0" in field:
            raise ZeroBytes
        return within_limit(column, field.replace("\0", ""))

    return parse


def _whole(field: str) -> int | None:
    if field.isdigit() and field.isascii() and len(field) < 19:
        return int(field)
    if field == "-1":
        return -1
    if _is_null(field):
        return None
    field = plain_signs(field[:200]).strip()
    if negative := _MINUS_ELSEWHERE.fullmatch(field):
        field = f"-{negative[1] or negative[2]}"
    if grouped := _GROUPED.fullmatch(field):
        field = grouped[1].replace(grouped[2], "")
    if (match := _WHOLE.fullmatch(field)) and abs(number := int(match[1])) < 2**63 - 1:
        return number
    if _CUT_NUMBER.fullmatch(field):
        raise Fault("is a number that has been rounded, as Excel does when it saves", AVOID_EXCEL)
    raise Fault("is not a whole number", _PLAIN_VALUES)


def _key(field: str) -> int:
    if (number := _whole(field)) is None:
        raise Fault("is missing", "Delete the row if it was added by hand, or use the capture script.")
    return number


def _code(field: str) -> str | None:
    if len(field) == 1 and "A" <= field <= "Z":
        return field
    if _is_null(field):
        return None
    if len(code := field.strip().upper()) > 1:
        raise Fault("is not a one-letter code", _PLAIN_VALUES)
    return code


def _truth(field: str, name: str, noticed: Noticed) -> int | None:
    word = plain_signs(field[:200]).strip().lower()
    if word not in _TRUTHS and not _is_null(word):
        raise Fault("is not 1, 0, True or False", _PLAIN_VALUES)
    if not word:
        noticed.empty_bits[name] += 1
    elif _TRUTHS.get(word) == 0:
        noticed.bits_with_zero.add(name)
    return _TRUTHS.get(word)
