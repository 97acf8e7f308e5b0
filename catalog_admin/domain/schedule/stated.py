"""What the user has stated about a batch. It beats whatever is inferred."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time

from catalog_admin.domain.schedule.cron import cron_schedule
from catalog_admin.domain.schedule.days import CycleDays
from catalog_admin.domain.schedule.pattern import DAY, Schedule, on_days, to_minutes
from catalog_admin.errors import AdminError

MOST_DAYS_APART = 366


@dataclass(frozen=True)
class EveryFewDays:
    """A schedule that cron cannot express, such as every second Monday."""

    days: int
    start: datetime  # any one of its starts


@dataclass(frozen=True)
class StatedBatch:
    cron: str = ""  # its schedule
    days_off: frozenset[date] = frozenset()
    deadline: time | None = None  # by when a run must have finished
    retired_at: datetime | None = None  # on the catalog's clock
    every: EveryFewDays | None = None  # its schedule, where there is no `cron`
    scheduled_at: datetime | None = None  # when the schedule was stated, from which a first start is due

    def with_schedule_of(self, other: "StatedBatch", now: datetime) -> "StatedBatch":
        """Return a copy with the other's schedule, which can be none, as stated at this time."""
        if (self.cron, self.every) == (other.cron, other.every):
            return self
        stated_at = now if other.cron or other.every else None
        return replace(self, cron=other.cron, every=other.every, scheduled_at=stated_at)

    def schedule(self) -> Schedule | None:
        """Return the stated schedule, if there is one. Raises `AdminError` if it is not valid."""
        if self.cron:
            return cron_schedule(self.cron)
        if self.every is None:
            return None
        if not 2 <= self.every.days <= MOST_DAYS_APART:
            raise AdminError(
                f"Starts cannot be {self.every.days} days apart.",
                f"Give 2 to {MOST_DAYS_APART} days, or state a daily schedule.",
            )
        day, minute = divmod(int(to_minutes(self.every.start)), DAY)
        return on_days([(minute, CycleDays(self.every.days, (day % self.every.days,)))])
