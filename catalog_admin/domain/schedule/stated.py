"""What the user has stated about a batch. It beats whatever is inferred."""

from dataclasses import dataclass
from datetime import date, datetime, time


@dataclass(frozen=True)
class StatedBatch:
    cron: str = ""  # its schedule
    days_off: frozenset[date] = frozenset()
    deadline: time | None = None  # by when a run must have finished
    retired_at: datetime | None = None  # on the catalog's clock
