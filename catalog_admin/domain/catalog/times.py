"""Reading a time as the catalog, its exports and its users write it."""

from datetime import datetime


def wall_time(text: str) -> datetime:
    """Parse an ISO-like time and drop any offset, which the catalog labels wrongly. Raises ValueError."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = datetime.fromisoformat(text.strip().replace(" +", "+").replace(" -", "-"))
    return time.replace(tzinfo=None) if time.tzinfo else time


def hours_between(earlier: datetime | None, later: datetime | None) -> float | None:
    """Return the hours from one time to another, or None if either is unknown."""
    return (later - earlier).total_seconds() / 3600 if earlier and later else None


def is_within(time: datetime | None, now: datetime, days: float | None) -> bool:
    """Whether a time is in the last `days`. None for `days` is the whole history.

    An unknown time counts as within, so that its run is never hidden.
    """
    return days is None or (hours_between(time, now) or 0) <= days * 24
