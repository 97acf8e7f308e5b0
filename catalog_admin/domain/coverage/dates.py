"""A range of dates."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.errors import UsageError

DEFAULT_DAYS = 90


@dataclass(frozen=True)
class DateRange:
    """Both days are included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise UsageError(
                f"The range ends on {self.last}, before it starts on {self.first}.",
                "Put the earlier date first.",
            )

    @property
    def times(self) -> tuple[datetime, datetime]:
        return datetime.combine(self.first, time.min), datetime.combine(self.last, time.max)

    def __contains__(self, moment: datetime) -> bool:
        return self.first <= moment.date() <= self.last


def date_range(now: datetime, first: date | None = None, last: date | None = None) -> DateRange:
    """Return the range between two days. By default it ends today, and is `DEFAULT_DAYS` long."""
    if first and first > now.date():
        raise UsageError(f"{first} is still to come.", f"The catalog's last day is {now.date()}.")
    last = min(last or date.max, now.date())
    return DateRange(first or date.fromordinal(max(last.toordinal() - DEFAULT_DAYS + 1, 1)), last)


def reach_of(days: float | None, now: datetime) -> float | None:
    """Return how many days back "the last `days`" reach. The default period is the same in every answer."""
    return (now - date_range(now).times[0]) / timedelta(days=1) if days == DEFAULT_DAYS else days


def is_same_cycle(stored: datetime, cycle: Cycle) -> bool:
    """Whether a stored start names this cycle. An inferred schedule shifts a little as runs are added."""
    reach = min((cycle.end - cycle.start) / 4, timedelta(hours=2))
    return any(abs(stored - time) <= reach for time in (cycle.start, cycle.started or cycle.expected))
