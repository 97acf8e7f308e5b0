"""When clocks change. The catalog does not record its time zone, so every zone is a candidate."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import tzdata

_DATABASE = Path(tzdata.__file__).with_name("zoneinfo")  # not the system's, so that all computers agree
# One zone for each way in which most servers' clocks change, the likeliest first.
_WIDESPREAD = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Halifax"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)
_SHORTEST_SEASON = timedelta(days=28)  # Morocco's lasts for Ramadan.
_GRID = timedelta(minutes=15)  # Every change falls on it.
_YEARS = range(2, 9998)  # in which no offset overflows


class ClockChange(NamedTuple):
    in_utc: datetime
    before: timedelta  # the local clock's offset from UTC
    after: timedelta

    @property
    def local(self) -> datetime:
        """Return the start of the time that the local clock skips or repeats."""
        return self.in_utc + min(self.before, self.after)


Zone = tuple[ClockChange, ...]


@cache
def widespread_zones(years: range) -> tuple[Zone, ...]:
    """Return the changes of these years in Europe, North America, Australia and New Zealand."""
    return _distinct(_WIDESPREAD, years)


@cache
def rare_zones(years: range) -> tuple[Zone, ...]:
    """Return the changes of these years in every other zone that has summer time."""
    return tuple(
        zone for zone in _distinct(_names(years.start), years) if zone not in widespread_zones(years)
    )


def spans_skipped_hour(start: datetime, end: datetime) -> bool:
    """Whether a run covers the whole of an hour that a widespread local clock skipped."""
    return any(start <= first and last <= end for first, last in _skipped_hours(end.year))


@cache
def _skipped_hours(year: int) -> set[tuple[datetime, datetime]]:
    changes = (change for zone in widespread_zones(range(year, year + 1)) for change in zone)
    return {
        (change.local, change.in_utc + change.after) for change in changes if change.after > change.before
    }


def _distinct(names: Iterable[str], years: range) -> tuple[Zone, ...]:
    if years[0] not in _YEARS or years[-1] not in _YEARS:
        return ()
    return tuple(dict.fromkeys(filter(None, (_changes(_zone(name), years) for name in names))))


def _names(since: int) -> Iterable[str]:
    """Return one name for each history that zones with summer time have had since this year.

    Opening all 600 zones would be slow, so this reads the database's source. Each line of a zone there is
    its offset, its rules, its abbreviation, and the year until which they held.
    """
    source = (_DATABASE / "tzdata.zi").read_text(encoding="utf-8")
    rules = re.findall(r"^R (\S+) (\d+) (\S+)", source, re.MULTILINE)
    live = {
        name for name, first, last in rules if last == "ma" or int(first if last == "o" else last) >= since
    }
    names: dict[tuple[tuple[str, ...], ...], str] = {}
    for name, text in re.findall(r"^Z (\S+) (.*(?:\n[-\d].*)*)", source, re.MULTILINE):
        lines = map(str.split, reversed(text.splitlines()))
        recent = list(takewhile(lambda line: len(line) < 4 or int(line[3]) >= since, lines))
        if any(line[1] in live for line in recent):
            names.setdefault(tuple((*line[:2], *line[3:]) for line in recent), name)
    return names.values()


@cache
def _zone(name: str) -> ZoneInfo:
    with (_DATABASE / name).open("rb") as file:
        return ZoneInfo.from_file(file)


def _changes(zone: ZoneInfo, years: range) -> Zone:
    def offset(utc: datetime) -> timedelta:
        return zone.fromutc(utc).utcoffset() or timedelta()

    def has_changed(since: datetime, before: timedelta, steps: int) -> bool:
        return offset(since + steps * _GRID) != before

    # These hold UTC's readings, with the label that `fromutc` asks for.
    first, last = datetime(years.start, 1, 1, tzinfo=zone), datetime(years.stop, 1, 1, tzinfo=zone)
    probes = [first + n * _SHORTEST_SEASON for n in range((last - first) // _SHORTEST_SEASON + 1)]
    found = []
    for (time, before), (_, after) in pairwise((probe, offset(probe)) for probe in (*probes, last)):
        if before != after:
            steps = range(_SHORTEST_SEASON // _GRID)
            at = time + _GRID * bisect_left(steps, True, key=partial(has_changed, time, before))
            found.append(ClockChange(at.replace(tzinfo=None), before, after))
    return tuple(found)
