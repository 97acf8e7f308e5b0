"""SQL Server's data types, and conversion into them.

Values are held as SQLite holds them. Dates and times are text with seven decimals, since Python's have six.
"""

import re
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from .errors import UNSUPPORTED, SqlError

MAX = -1
TICKS_PER_SECOND = 10**7
TICKS_PER_MINUTE = 60 * TICKS_PER_SECOND
TICKS_PER_DAY = 1440 * TICKS_PER_MINUTE
INTEGER_BYTES = {"tinyint": 1, "smallint": 2, "int": 4, "bigint": 8}
TEXTS = {"varchar", "nvarchar", "char", "nchar"}
MOMENTS = {"date", "datetime", "datetime2", "datetimeoffset"}

_NAMES = {*INTEGER_BYTES, *TEXTS, *MOMENTS, "bit", "float", "decimal", "varbinary"}
_INTEGERS = {name: range(-(256**size) // 2, 256**size // 2) for name, size in INTEGER_BYTES.items()}
_INTEGERS["tinyint"] = range(256)
_SYNONYMS = {
    "integer": "int",
    "numeric": "decimal(18, 0)",
    "real": "float",
    "sysname": "nvarchar(128)",
    "text": "varchar(max)",
    "ntext": "nvarchar(max)",
    "uniqueidentifier": "char(36)",
}
_DEFAULT_SIZES = {"datetime2": 7, "datetimeoffset": 7, "datetime": 3, "decimal": 18}
_MOMENT = re.compile(
    r"\s*(\d{4})-?(\d\d)-?(\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?)? ?(?:Z|([+-])(\d\d):(\d\d))?\s*"
)


class SqlType(NamedTuple):
    """`size` is a length, a precision, or the decimals of a time."""

    name: str
    size: int = 0
    scale: int = 0

    @property
    def is_wide(self):
        return self.name in ("nvarchar", "nchar")

    @property
    def byte_length(self):
        if self.name in TEXTS or self.name == "varbinary":
            return MAX if self.size == MAX else self.size * (1 + self.is_wide)
        return (INTEGER_BYTES | {"bit": 1, "date": 3, "decimal": 9, "datetimeoffset": 10}).get(self.name, 8)


@lru_cache
def sql_type(declaration, default_length=1):
    name, *sizes = re.findall(r"\w+", declaration.lower())
    if name in _SYNONYMS:
        synonym = sql_type(_SYNONYMS[name])
        if not sizes:
            return synonym
        name = synonym.name
    if name not in _NAMES:
        raise SqlError(UNSUPPORTED, f"the type {declaration}")
    numbers = [MAX if size == "max" else int(size) for size in sizes]
    default = default_length if name in TEXTS or name == "varbinary" else _DEFAULT_SIZES.get(name, 0)
    return SqlType(name, *(numbers or [default]))


class Moment(NamedTuple):
    """A wall time in 100 ns ticks since the year 1, and its offset in minutes."""

    ticks: int
    offset: int = 0

    @property
    def utc(self):
        return self.ticks - self.offset * TICKS_PER_MINUTE

    @property
    def wall(self):
        return datetime.min + timedelta(microseconds=self.ticks // 10)

    def text(self, with_offset=False, decimals=7):
        fraction = f".{self.ticks % TICKS_PER_SECOND:07}"[: decimals + 1] if decimals else ""
        hours, minutes = divmod(abs(self.offset), 60)
        offset = f" {'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}" if with_offset else ""
        return self.wall.isoformat(" ", "seconds") + fraction + offset


@lru_cache(maxsize=65536)
def moment(text):
    if not (match := _MOMENT.fullmatch(str(text))):
        raise SqlError(241)
    *fields, fraction, sign, hours, minutes = match.groups("0")
    try:
        seconds = (datetime(*map(int, fields)) - datetime.min) // timedelta(seconds=1)
    except ValueError:
        raise SqlError(241) from None
    offset = (int(hours) * 60 + int(minutes)) * (-1 if sign == "-" else 1)
    return Moment(seconds * TICKS_PER_SECOND + int(fraction.ljust(7, "0")[:7]), offset)


def from_python(value):
    if isinstance(value, date):
        return value.isoformat()
    return float(value) if isinstance(value, Decimal) else value


def to_python(value, declared):
    if value is None:
        return None
    if declared.name in MOMENTS:
        time = moment(value)
        if declared.name == "datetimeoffset":
            return time.wall.replace(tzinfo=timezone(timedelta(minutes=time.offset)))
        return time.wall.date() if declared.name == "date" else time.wall
    return bool(value) if declared.name == "bit" else value


def type_of_values(values):
    """The type of an expression that has no declared one."""
    present = [value for value in values if value is not None]
    if any(isinstance(value, str) for value in present):
        return SqlType("nvarchar", 4000 if all(len(str(value)) <= 2000 for value in present) else MAX)
    if any(isinstance(value, bytes) for value in present):
        return SqlType("varbinary", MAX)
    if any(isinstance(value, float) for value in present):
        return SqlType("float")
    return SqlType("int" if all(abs(value) < 2**31 for value in present) else "bigint")


def convert(value, target, *, truncate=True):
    """Convert as CAST does. A column refuses what CAST would cut short: pass truncate=False."""
    if value is None:
        return None
    if target.name in MOMENTS:
        return _to_moment(value, target)
    if target.name in TEXTS:
        return _to_text(str(value), target, truncate)
    if target.name == "varbinary":
        data = value if isinstance(value, bytes) else str(value).encode("cp1252", "replace")
        return data if target.size == MAX else data[: target.size]
    try:
        return _to_number(value, target)
    except ValueError:
        raise SqlError(245, value, target.name) from None


def _to_number(value, target):
    if target.name == "float":
        return float(value)
    if target.name == "decimal":
        return round(float(value), target.scale)
    if target.name == "bit":
        return int(bool(int({"true": 1, "false": 0}.get(str(value).lower(), value))))
    number = int(value.strip() or 0) if isinstance(value, str) else int(value)
    if number not in _INTEGERS[target.name]:
        raise SqlError(8115, target.name)
    return number


def _to_text(text, target, truncate):
    if not target.is_wide:
        text = narrow(text)
    if target.size == MAX:
        return text
    if not truncate and text[target.size :].strip(" "):
        raise SqlError(8152)
    text = text[: target.size]
    return text.ljust(target.size) if target.name in ("char", "nchar") else text


def narrow(text):
    """What is left of text in code page 1252."""
    return text if text.isascii() else text.encode("cp1252", "replace").decode("cp1252")


@lru_cache(maxsize=65536)
def _to_moment(text, target):
    time = moment(text)
    if target.name == "date":
        return Moment(time.ticks - time.ticks % TICKS_PER_DAY).text()
    ticks = time.ticks
    if target.name == "datetime":  # counts in 1/300 s
        ticks = (ticks * 300 + TICKS_PER_SECOND // 2) // TICKS_PER_SECOND * TICKS_PER_SECOND // 300
    step = 10 ** (7 - target.size)
    return Moment((ticks + step // 2) // step * step, time.offset).text(target.name == "datetimeoffset")
