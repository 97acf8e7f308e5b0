"""What the user has said about dated loads and their missing days."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property

from catalog_admin.domain.catalog.witness import Witness
from catalog_admin.domain.groups import grouped


@dataclass(frozen=True)
class Tick:
    """The user's word that a missing load was backfilled."""

    package_id: int
    cycle: datetime
    note: str = ""
    witness: Witness | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Examined:
    """A dated load's gaps as they were last seen, for when those days are no longer among the rows read."""

    until: date  # every cycle before this day has been looked at
    gaps: Mapping[datetime, str] = field(default_factory=dict)  # the cause, by cycle


@dataclass(frozen=True)
class Backfill:
    snapshots: Mapping[int, date] = field(default_factory=dict)  # `dated_loads`, under its stored name
    examined: Mapping[int, Examined] = field(default_factory=dict)  # by package
    ticks: tuple[Tick, ...] = ()

    @property
    def dated_loads(self) -> Mapping[int, date]:
        """The first day that each dated load owes, by package."""
        return self.snapshots

    @cached_property
    def ticks_by_package(self) -> Mapping[int, Sequence[Tick]]:
        return grouped(self.ticks, lambda tick: tick.package_id)

    def with_dated_loads(self, package_ids: Collection[int], since: date) -> "Backfill":
        """Return a copy in which these packages are dated loads, whose gaps count from `since`."""
        moved = [id for id in package_ids if self.dated_loads.get(id) != since]
        rest = self.without_dated_loads(moved)
        return replace(rest, snapshots={**rest.dated_loads, **dict.fromkeys(moved, since)})

    def without_dated_loads(self, package_ids: Collection[int]) -> "Backfill":
        """Return a copy in which these packages are no dated loads. Their ticks are kept."""
        return replace(
            self,
            snapshots={id: since for id, since in self.dated_loads.items() if id not in package_ids},
            examined={id: seen for id, seen in self.examined.items() if id not in package_ids},
        )

    def with_ticks(self, added: Iterable[Tick] = (), removed: Iterable[Tick] = ()) -> "Backfill":
        gone = set(removed)
        return replace(self, ticks=(*(tick for tick in self.ticks if tick not in gone), *added))
