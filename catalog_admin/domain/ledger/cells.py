"""How one package, and how a whole batch, turned out in one cycle."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.schedule.cycles import Cycle


class LoadState(StrEnum):
    """The worst first. Those before `THIN` are the causes of a missing load."""

    SKIPPED = "skipped"
    FAILED = "failed"
    ABORTED = "aborted"
    DROPPED = "dropped"
    NOT_REACHED = "not_reached"
    NOT_STARTED = "not_started"
    STALE = "stale"
    IDLE = "idle"
    UNKNOWN = "unknown"
    THIN = "thin"  # It loaded, but too few rows. Loading it again could add them twice.
    REPEATED = "repeated"
    PENDING = "pending"
    LOADED = "loaded"


RANKS = {state: rank for rank, state in enumerate(LoadState)}
CAUSES = frozenset(state for state in LoadState if RANKS[state] < RANKS[LoadState.THIN])
DOUBTFUL = frozenset({LoadState.IDLE, LoadState.UNKNOWN})  # It may have loaded, or had nothing to load.
DELIVERED = frozenset({LoadState.LOADED, LoadState.REPEATED})
HAS_RUN = DELIVERED | {LoadState.THIN}


class CycleOutcome(StrEnum):
    """The values are the `outcome` of `gaps`."""

    COMPLETE = "complete"
    LATE = "late"  # complete, after its deadline
    INCOMPLETE = "incomplete"
    MISSED = "missed"
    OPEN = "open"

    @property
    def is_whole(self) -> bool:
        return self in (CycleOutcome.COMPLETE, CycleOutcome.LATE)


@dataclass(frozen=True, slots=True)
class Cell:
    """One package in one cycle that owed its load."""

    package: Package
    batch: Package
    cycle: Cycle
    number: int  # of the cycle, in its batch's ledger
    state: LoadState
    run: Execution | None  # its last load in the cycle, or else its last start
    batch_run: Execution | None = None  # where it has no run: that of the nearest batch above it
    loads: Sequence[Execution] = ()  # without those on stale input
