"""Times as tools write them in any culture and zone."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from catalog_admin.db.files.imports.faults import Fault

DayFirst = Callable[[], bool | None]  # whether 01/02 is 1 February; None if nothing shows it

AVOID_EXCEL = "Export the table again, and do not open and save the file in Excel."
_USE_ISO = "Export times as 2026-10-05 01:00:00, or use the capture script."

_YEARS = range(1900, 2200)
_BUDDHIST_ERA = 543  # Thai Windows counts years from it.
# How the months' names start in English, German, French, Spanish, Italian, Portuguese, Dutch and the Nordics.
_MONTHS = (
    "jan|jän|ene|gen feb|fév|fev mar|mär|mrz|mrt|maa apr|avr|abr may|mai|mag|mei|maj jun|juin|giu "
    "jul|juil|lug aug|aoû|ago sep|set oct|okt|ott|out nov dec|dez|déc|dic|des"
)
_MORNING = "am|上午|午前|오전|πμ|ص|sa|vm|pg"
_AFTERNOON = "pm|下午|午後|오후|μμ|م|ch|nm|ptg"
# Hours east of UTC. Names with several meanings, such as CST, IST and BST, are left out.
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "mez": 1,
    "cest": 2,
    "mesz": 2,
    "eet": 2,
    "sast": 2,
    "eest": 3,
    "msk": 3,
    "awst": 8,
    "sgt": 8,
    "hkt": 8,
    "jst": 9,
    "kst": 9,
    "acst": 9.5,
    "aest": 10,
    "acdt": 10.5,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}

# Also the years of SQL Server's first and last dates, which a row edited by hand may hold.
_USUAL_TIME = re.compile(
    r"((?:20\d\d|0001|1753|9999)-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6})?)\d?(?: \+00:00)?", re.ASCII
)
_WORD = r"[^\W\d_]"
_HALF = f"{_MORNING}|{_AFTERNOON}"
_TIME = re.compile(
    rf"(?:{_WORD}+\.?,? )??"  # the weekday
    r"(?:(?P<first>\d{1,4}) ?(?P<sep>[-/.年년]) ?(?P<middle>\d\d?) ?(?:(?P=sep)|[月월]) ?(?P<last>\d{1,4})"
    rf"|(?:(?P<before>\d\d?)(?:\.? |-| de ))?(?P<month>{_WORD}{{3,10}})\.?(?:[ -]| de )"
    r"(?:(?P<after>\d\d?),? )?(?P<year>\d{4}|\d\d))"
    r"(?:t|[.,日일]? (?:(?:\u0433\.|ж\.|klo|kl\.|at|à|um|-) )?)"
    rf"(?:(?P<half_before>{_HALF}) ?)?"
    r"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.]| min )(?P<second>\d\d)"
    r"(?:[.,:](?P<fraction>\d{1,9}))?"
    rf"(?: s\b| ч\.)? ?(?P<half>(?:{_HALF})\b)? ?(?P<zone>.*)",
    re.IGNORECASE,
)
_DOTTED_HALF = re.compile(r"([apπμ])\. ?([mμ])\b\.?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(.* \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})")  # as Java and Unix write it
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])([01]?\d)(?::?([0-5]\d))?(?: ?[(\[].*[)\]]| [a-z]+)?")
_EPOCH = re.compile(r"/Date\((\d{1,13})\)/")  # as Windows PowerShell writes JSON
_SERIAL = re.compile(r"[3-6]\d{4}[.,]\d{8,20}")  # Excel's days, with enough decimals for milliseconds
_SERIAL_START = datetime(1899, 12, 30)
_LOCAL_DATE = re.compile(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-]\d{4}\D{1,8}\d\d?[:.]\d\d")
_CUT_TIME = re.compile(
    r"\d+:\d\d(:\d\d)?([.,]\d+)?|[\d/. -]{6,13} \d\d?:\d\d( ?[AP]M)?|\d{5}([.,]\d+)?|#+|[\d/.-]{8,10}"
)


def usual_time(field: str) -> str | None:
    """Return the text that a copy stores, if the field is a possible time in the server's own form."""
    if not (usual := _USUAL_TIME.fullmatch(field)):
        return None
    try:
        datetime.fromisoformat(stamp := usual[1])
    except ValueError:
        return None
    return stamp + ".000000"[len(stamp) - 19 :]


def any_time(field: str, day_first: DayFirst) -> tuple[datetime, timedelta]:
    """Return a time as it is written, and its offset from UTC, which is zero if it states none."""
    field = _DOTTED_HALF.sub(r"\1\2", " ".join(plain_signs(field[:200]).split()))
    if epoch := _EPOCH.fullmatch(field):
        return datetime.fromtimestamp(int(epoch[1]) / 1000, UTC).replace(tzinfo=None), timedelta()
    if _SERIAL.fullmatch(field):
        milliseconds = round(float(field.replace(",", ".")) * 86_400_000)
        return _SERIAL_START + timedelta(milliseconds=milliseconds), timedelta()
    if year_last := _YEAR_LAST.fullmatch(field):
        field = year_last.expand(r"\1 \3 \2")
    if match := _TIME.fullmatch(field):
        try:
            time = _time_of(match.groupdict(""), day_first)
        except ValueError:
            raise Fault("is not a possible time", "Correct it, or use the capture script.") from None
        return time, _offset(match["zone"], time)
    if _CUT_TIME.fullmatch(field):
        raise Fault("is a time that has been cut short, as Excel does when it saves", AVOID_EXCEL)
    raise Fault("is not a time such as 2026-10-05 01:00:00", _USE_ISO)


def plain_signs(field: str) -> str:
    """Return a number or a time with ASCII spaces and minus signs, and no marks of writing direction."""
    field = re.sub("[\u200b-\u200f\u061c\ufeff]", "", unicodedata.normalize("NFKC", field))
    return re.sub("[\u2010-\u2013\u2212]", "-", field)


def shows_day_first(lines: Iterable[str]) -> bool | None:
    """Whether dates put the day first, judged by the first unambiguous one. None if there is none."""
    for line in lines:
        for first, second in _LOCAL_DATE.findall(line if line.isascii() else plain_signs(line)):
            if max(int(first), int(second)) > 12:
                return int(first) > 12
    return None


def _time_of(parts: dict[str, str], day_first: DayFirst) -> datetime:
    year, month, day = _named_date(parts) if parts["month"] else _numeric_date(parts, day_first)
    if year < 100:
        year += 2000
    if year - _BUDDHIST_ERA in range(2000, 2100):
        year -= _BUDDHIST_ERA
    hour, half = int(parts["hour"]), (parts["half"] or parts["half_before"]).lower()
    if year not in _YEARS or (half and hour > 12):
        raise ValueError
    if half:
        hour = hour % 12 + (12 if half in _AFTERNOON.split("|") else 0)
    microseconds = int(parts["fraction"].ljust(6, "0")[:6])
    return datetime(year, month, day, hour, int(parts["minute"]), int(parts["second"]), microseconds)


def _named_date(parts: dict[str, str]) -> tuple[int, int, int]:
    name = parts["month"].lower()
    months = [number for number, starts in enumerate(_MONTHS.split(), 1) if re.match(starts, name)]
    if not months or name.startswith("marras"):  # Finnish for November
        raise Fault("names its month in a language that cannot be read here", _USE_ISO)
    return int(parts["year"]), months[0], int(parts["before"] or parts["after"])


def _numeric_date(parts: dict[str, str], day_first: DayFirst) -> tuple[int, int, int]:
    first, middle, last = int(parts["first"]), int(parts["middle"]), int(parts["last"])
    if len(parts["first"]) == 4:
        if first < _YEARS.start:
            raise ValueError
        return first, middle, last
    if len(parts["last"]) != 4 and (parts["sep"] != "." or len(parts["last"]) != 2):
        raise Fault("has a year of two digits, so the order of its parts is not certain", _USE_ISO)
    order = True if parts["sep"] == "." or first == middle else day_first()
    if order is None:
        raise Fault("could be day/month or month/day, and no date in the export shows which", _USE_ISO)
    return (last, middle, first) if order else (last, first, middle)


def _offset(zone: str, time: datetime) -> timedelta:
    name = zone.lower()
    if not name or name in _ZONES:
        return timedelta(hours=_ZONES.get(name, 0))
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return -offset if match[1] == "-" else offset
    try:
        return ZoneInfo(zone.strip("[]") if "/" in zone else "").utcoffset(time) or timedelta()
    except (KeyError, ValueError, OSError):
        raise Fault("ends in a time zone that is unknown or has several meanings", _USE_ISO) from None
