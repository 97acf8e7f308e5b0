"""Reading a time as the catalog, its exports and its users write it."""

from datetime import datetime


def wall_time(text: str) -> datetime:
    """An ISO-like time with any offset dropped, since the catalog's is a false label. Raises ValueError."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = datetime.fromisoformat(text.strip().replace(" +", "+").replace(" -", "-"))
    return time.replace(tzinfo=None) if time.tzinfo else time


def hours_between(earlier: datetime | None, later: datetime | None) -> float | None:
    return (later - earlier).total_seconds() / 3600 if earlier and later else None
