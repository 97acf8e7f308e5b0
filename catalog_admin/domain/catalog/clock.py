"""Summer time, and the durations that the catalog's clock got wrong."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

# The catalog does not record its time zone, so every widespread rule is a candidate. Each is the month,
# the first day on which the Sunday can fall, and the hour that is skipped: North America; Ireland, Portugal
# and the UK; central Europe; eastern Europe; New Zealand; Australia.
_SPRING_FORWARD = ((3, 8, 2), (3, 25, 1), (3, 25, 2), (3, 25, 3), (9, 24, 2), (10, 1, 2))


@dataclass(frozen=True)
class ClockChange:
    at: datetime  # on the catalog's clock: the start of the hour that is skipped or repeated
    forward: bool


@dataclass(frozen=True)
class Zone:
    """A rule for summer time. Each change is a month, the Sunday's first possible day and a standard hour."""

    utc_offset: float  # in hours, in standard time
    forward: tuple[int, int, int]
    back: tuple[int, int, int]

    def changes(self, years: range, *, in_utc: bool) -> list[ClockChange]:
        """Return the changes of these years in order, timed in UTC or else in local standard time."""
        found = []
        for year in years:
            for (month, first_day, hour), forward in (self.forward, True), (self.back, False):
                earliest = datetime(year, month, first_day, hour)
                local = earliest + timedelta(days=6 - earliest.weekday())
                found.append(ClockChange(local - timedelta(hours=self.utc_offset if in_utc else 0), forward))
        return sorted(found, key=lambda change: change.at)


ZONES = (
    *(Zone(offset, (3, 25, 1 + offset), (10, 25, 1 + offset)) for offset in (1, 0, 2)),  # Europe
    *(Zone(offset, (3, 8, 2), (11, 1, 1)) for offset in (-5, -6, -7, -8, -4)),  # North America
    *(Zone(offset, (10, 1, 2), (4, 1, 2)) for offset in (10, 9.5)),  # Australia
    Zone(12, (9, 24, 2), (4, 1, 2)),  # New Zealand
)


def spans_skipped_hour(start: datetime, end: datetime) -> bool:
    """Whether a run covers the whole of an hour that a local clock may have skipped."""
    for month, first_day, hour in _SPRING_FORWARD:
        earliest = date(end.year, month, first_day)
        skipped = datetime.combine(earliest + timedelta(days=6 - earliest.weekday()), time(hour))
        if start <= skipped and skipped + timedelta(hours=1) <= end:
            return True
    return False
