"""A field's text as the value that the copy stores."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Boolean, Column, String

from catalog_admin.db import tables
from catalog_admin.db.files.imports.text import Fault, shown
from catalog_admin.db.tables import WallTime

Parser = Callable[[str], Any]
DayFirst = Callable[[], bool | None]  # whether 01/02 is 1 February; None if nothing shows it

_NULLS = frozenset(["", "NULL", "null", "Null", "\\N", "\0"])  # bcp writes an empty string as a zero byte
_TRUTHS = {"1": 1, "true": 1, "0": 0, "false": 0}
_YEARS = range(1900, 2200)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_CLOCK = r"(?:T| +)(\d\d?)[:.](\d\d)[:.](\d\d)(?:[.,:](\d{1,9}))? ?(?:([AP])\.?M\.?)? ?(?:Z|[+-]\d\d:?\d\d)?"
_TIME = re.compile(rf"(\d{{1,4}})([-/.])(\d\d?)\2(\d{{1,4}}),?{_CLOCK}", re.ASCII | re.IGNORECASE)
_NAMED_MONTH = re.compile(
    r"(?:(?P<before>\d\d?)[ -])?(?P<month>[A-Za-z]{3})[ -](?:(?P<after>\d\d?),? )?(?P<year>\d{4})(?= )",
    re.ASCII,
)
_USUAL_TIME = re.compile(r"(20\d\d-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6})?)\d?(?: \+00:00)?", re.ASCII)
_LOCAL_DATE = re.compile(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-]\d{4},? +\d\d?[:.]\d\d", re.ASCII)
_CUT_TIME = re.compile(r"\d+:\d\d([.,]\d+)?|[\d/.-]{6,10} +\d\d?:\d\d( ?[AP]M)?|\d{5}([.,]\d+)?|#+")
_WHOLE = re.compile(r"([+-]?\d{1,19})(?:\.00?)?", re.ASCII)
_CUT_NUMBER = re.compile(r"-?\d([.,]\d+)?E\+\d+|#+")
_AVOID_EXCEL = "Export the table again, and do not open and save the file in Excel."


def is_free_text(column: Column[Any]) -> bool:
    return isinstance(column.type, String) and column.type.length != 1


def parser_for(column: Column[Any], day_first: DayFirst = lambda: None) -> Parser:
    """Return the column's parser. The cause of its `Fault` follows the value, as in "is not a time"."""
    if isinstance(column.type, WallTime):
        return lambda field: time(field, day_first)
    if tables.traits_of(column).trimmed:
        return lambda field: text(field.strip(" "))
    if isinstance(column.type, String):
        return text if is_free_text(column) else _code
    if isinstance(column.type, Boolean):
        return _truth
    return _key if column.primary_key else _whole


def row_parser(columns: Sequence[tuple[int, str, Parser]]) -> Callable[[Sequence[str]], list[Any]]:
    """Build a parser of whole rows from each column's position, name and parser."""
    steps = [(position, parser) for position, _, parser in columns]

    def parse(fields: Sequence[str]) -> list[Any]:
        try:
            return [parser(fields[position]) for position, parser in steps]
        except Fault:
            for position, name, parser in columns:  # once more, slowly, to name the column
                try:
                    parser(fields[position])
                except Fault as fault:
                    raise Fault(f"{name} {shown(fields[position])} {fault.cause}", fault.remedy) from None
            raise

    return parse


def text(field: str) -> str | None:
    if "\0" not in field:
        return None if field == "NULL" else field
    if "\0\0\0\0" in field:
        raise Fault("holds a run of zero bytes, so the file is damaged")
    return field.replace("\0", "")


def time(field: str, day_first: DayFirst) -> str | None:
    """Parse a time into the text that a copy stores. An offset is dropped, as it is from the server."""
    try:
        if usual := _USUAL_TIME.fullmatch(field):
            datetime.fromisoformat(stamp := usual[1])
            return stamp + ".000000"[len(stamp) - 19 :]
        field = " ".join(field.split())
        if match := _TIME.fullmatch(_NAMED_MONTH.sub(_numeric_date, field, 1)):
            return _any_time(match, day_first).isoformat(" ", "microseconds")
    except ValueError:
        raise Fault("is not a possible time") from None
    if field in _NULLS:
        return None
    if _CUT_TIME.fullmatch(field):
        raise Fault("is a time that has been cut short, as Excel does when it saves", _AVOID_EXCEL)
    raise Fault("is not a time such as 2026-10-05 01:00:00")


def shows_day_first(lines: Iterable[str]) -> bool | None:
    """Whether dates put the day first, judged by the first unambiguous one. None if there is none."""
    for line in lines:
        for first, second in _LOCAL_DATE.findall(line):
            if max(int(first), int(second)) > 12:
                return int(first) > 12
    return None


def _numeric_date(named: re.Match[str]) -> str:
    day, month = named["before"] or named["after"], named["month"].lower()
    return f"{named['year']}-{_MONTHS.index(month) + 1}-{day}" if month in _MONTHS else named[0]


def _any_time(match: re.Match[str], day_first: DayFirst) -> datetime:
    first, mark, middle, last, hour, minute, second, fraction, half = match.groups("")
    year, month, day = int(first), int(middle), int(last)
    if len(first) <= 2:
        year, day = day, year
        order = True if mark == "." or day == month else day_first()
        if order is None and year in _YEARS:
            raise Fault(
                "could be day/month or month/day, and no date in the export shows which",
                "Export times as 2026-10-05 01:00:00, or use the capture script.",
            )
        month, day = (month, day) if order else (day, month)
    if year not in _YEARS or (half and int(hour) > 12):
        raise ValueError
    hours = int(hour) % 12 if half else int(hour)
    if half.upper() == "P":
        hours += 12
    return datetime(year, month, day, hours, int(minute), int(second), int(fraction.ljust(6, "0")[:6]))


def _whole(field: str) -> int | None:
    if field.isdigit() and field.isascii() and len(field) < 19:
        return int(field)
    field = field.strip()
    if (match := _WHOLE.fullmatch(field)) and abs(number := int(match[1])) < 2**63 - 1:
        return number
    if field in _NULLS:
        return None
    if _CUT_NUMBER.fullmatch(field):
        raise Fault("is a number that has been rounded, as Excel does when it saves", _AVOID_EXCEL)
    raise Fault("is not a whole number")


def _key(field: str) -> int:
    if (number := _whole(field)) is None:
        raise Fault("is missing")
    return number


def _code(field: str) -> str | None:
    field = field.strip()
    if field in _NULLS:
        return None
    if len(field) > 1:
        raise Fault("is not a one-letter code")
    return field


def _truth(field: str) -> int | None:
    field = field.strip()
    if field not in _NULLS and field.lower() not in _TRUTHS:
        raise Fault("is not 1, 0, True or False")
    return _TRUTHS.get(field.lower())
