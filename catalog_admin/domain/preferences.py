"""What the user has told the program about one catalog."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.expiry.advice import Choices
from catalog_admin.domain.history.skips import RESTART_WINDOW_HOURS
from catalog_admin.domain.schedule.stated import StatedBatch


@dataclass(frozen=True)
class Thresholds:
    """What counts as a finding."""

    days: float = 7  # how long a silent skip, a slowdown or a wrong duration stays news
    flag_hours: float | None = None  # a younger flag is not reported
    late_minutes: float = 30
    load_hours: float | None = None  # by default each package is held to its own starts
    slow_factor: float = 3
    retired_days: float = 90  # or three cycles, if that is longer


@dataclass(frozen=True)
class Preferences:
    restart_window_hours: float = RESTART_WINDOW_HOURS
    unsafe_ids: frozenset[int] = frozenset()  # the packages that must not load twice
    expiry: Choices = field(default_factory=Choices)
    thresholds: Thresholds = field(default_factory=Thresholds)
    batches: Mapping[int, StatedBatch] = field(default_factory=dict)  # by package ID
    backfill: Backfill = field(default_factory=Backfill)

    def with_stated(self, batch_id: int, **values: Any) -> "Preferences":
        """Return a copy with these fields of one `StatedBatch` replaced."""
        stated = replace(self.batches.get(batch_id, StatedBatch()), **values)
        return replace(self, batches={**self.batches, batch_id: stated})

    def with_unsafe(self, marked: Collection[int] = (), unmarked: Collection[int] = ()) -> "Preferences":
        return replace(self, unsafe_ids=self.unsafe_ids.union(marked).difference(unmarked))
