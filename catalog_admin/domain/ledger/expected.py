"""The user's word that something is as expected, which is the only way for a loss to become normal."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from catalog_admin.domain.catalog.witness import Witness
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import LoadState

_WITHOUT_WORK = frozenset({LoadState.DROPPED, LoadState.NOT_REACHED, LoadState.NOT_STARTED, LoadState.IDLE})


@dataclass(frozen=True)
class Expectation:
    """What was said of one package. Its times are on the catalog's clock."""

    package_id: int
    batch_id: int
    kind: str  # of the finding that it ended
    at: datetime
    causes: frozenset[LoadState] = frozenset()  # that are accepted in the cycles due by then
    has_stopped: bool = False  # so that it owes nothing until it loads again
    until: datetime | None = None  # or until this time. No later cycle is accepted, even before `at`.
    note: str = ""
    by: str = ""
    witness: Witness | None = field(default=None, compare=False)

    @property
    def is_of_volume(self) -> bool:
        return self.kind in ("low_volume", "high_volume")

    def accepts(self, state: LoadState, due: datetime, resumed: datetime | None) -> bool:
        """Whether it covers a package's state in a cycle. `resumed` is the package's first load after it."""
        if due <= min(self.at, self.until or self.at):
            return state in self.causes
        return state in _WITHOUT_WORK and self.pauses(due, resumed)

    def pauses(self, time: datetime, resumed: datetime | None) -> bool:
        """Whether the package owes nothing at this time."""
        return self.has_stopped and self.at <= time < min(self.until or datetime.max, resumed or datetime.max)


def new_levels(expected: Iterable[Expectation]) -> dict[int, list[datetime]]:
    """Return, by package, the times at which the user called its volume expected."""
    found = grouped((each for each in expected if each.is_of_volume), lambda each: each.package_id)
    return {id: sorted(each.at for each in own) for id, own in found.items()}
