"""What the user has told the program about one catalog."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.monitor import run_link
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.witness import Witness, is_about
from catalog_admin.domain.expiry.advice import Choices
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.schedule.own_schedule import RETIRED_DAYS
from catalog_admin.domain.schedule.schedules import LATE_MINUTES, RESTART_WINDOW_HOURS, Statements
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.volumes.expected import StatedRows


@dataclass(frozen=True)
class Thresholds:
    """What counts as a finding."""

    days: float = 7  # how long a loss, a slowdown or a wrong duration stays news
    flag_hours: float | None = None  # a younger flag is not reported
    late_minutes: float = LATE_MINUTES
    load_hours: float | None = None  # by default each package is held to its own rhythm
    slow_factor: float = 3
    retired_days: float = RETIRED_DAYS  # or three cycles, if that is longer


@dataclass(frozen=True)
class Preferences:
    restart_window_hours: float = RESTART_WINDOW_HOURS
    unsafe_ids: frozenset[int] = frozenset()  # the packages that must not load twice
    expiry: Choices = field(default_factory=Choices)
    thresholds: Thresholds = field(default_factory=Thresholds)
    batches: Mapping[int, StatedBatch] = field(default_factory=dict)  # by package ID
    backfill: Backfill = field(default_factory=Backfill)
    expected: tuple[Expectation, ...] = ()
    rows: Mapping[int, StatedRows] = field(default_factory=dict)  # by package ID
    monitor_link: str = ""  # to the runs of the catalog's factory in Data Factory's monitor

    def monitor_url(self, run: Execution | None) -> str | None:
        """Return the address of a Data Factory run's page, once the factory is known."""
        return run_link(self.monitor_link, run)

    @property
    def statements(self) -> Statements:
        """What of this bears on when a batch is due."""
        missed = (each for each in self.expected if LoadState.NOT_STARTED in each.causes)
        accepted = {
            id: sorted({e.at for e in own}) for id, own in grouped(missed, lambda e: e.batch_id).items()
        }
        limits = self.thresholds
        return Statements(
            self.restart_window_hours, self.batches, accepted, limits.retired_days, limits.late_minutes
        )

    def joined_with(self, other: "Preferences") -> "Preferences":
        """Return all that either states. Where they disagree, this one counts."""
        joined: Preferences = _joined(self, other)
        return joined

    def about(self, catalog: Catalog) -> "Preferences":
        """Return a copy without the excuses for missing loads that were made on another history."""
        ticks = tuple(each for each in self.backfill.ticks if is_about(each.witness, catalog))
        expected = tuple(each for each in self.expected if is_about(each.witness, catalog))
        return replace(self, backfill=replace(self.backfill, ticks=ticks), expected=expected)

    def witnessed(self, before: "Preferences", witness: Witness | None) -> "Preferences":
        """Return a copy in which the excuses that were added since `before` have this witness."""
        old = {id(each) for each in (*before.backfill.ticks, *before.expected)}
        ticks = (t if id(t) in old else replace(t, witness=witness) for t in self.backfill.ticks)
        expected = (e if id(e) in old else replace(e, witness=witness) for e in self.expected)
        return replace(self, backfill=replace(self.backfill, ticks=tuple(ticks)), expected=tuple(expected))

    def with_expected(
        self, added: Iterable[Expectation] = (), removed: Collection[Expectation] = ()
    ) -> "Preferences":
        return replace(self, expected=(*(each for each in self.expected if each not in removed), *added))

    def with_stated(self, batch_id: int, **values: Any) -> "Preferences":
        """Return a copy with these fields of one `StatedBatch` replaced."""
        stated = replace(self.batches.get(batch_id, StatedBatch()), **values)
        return replace(self, batches={**self.batches, batch_id: stated})

    def with_unsafe(self, added: Collection[int] = (), removed: Collection[int] = ()) -> "Preferences":
        return replace(self, unsafe_ids=self.unsafe_ids.union(added).difference(removed))


def _joined(own: Any, other: Any) -> Any:
    if isinstance(own, frozenset):
        return own | other
    if isinstance(own, tuple):
        return (*(each for each in own if each not in other), *other)
    if isinstance(own, Mapping):
        return {**other, **{k: _joined(v, other[k]) if k in other else v for k, v in own.items()}}
    if not isinstance(own, Preferences | Choices | Thresholds | Backfill | StatedBatch):
        return own
    if isinstance(own, StatedBatch) and own.has_schedule:  # A batch has one schedule.
        other = replace(other, **own.schedule_fields, scheduled_at=own.scheduled_at)
    unstated, values = type(own)(), {}
    for name in (each.name for each in fields(own)):
        mine, theirs = getattr(own, name), getattr(other, name)
        values[name] = theirs if mine == getattr(unstated, name) else _joined(mine, theirs)
    return replace(own, **values)
