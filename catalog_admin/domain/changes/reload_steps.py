"""What is left to do after a reload's change: batches to run, and what no mark brings back."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.forecast.rerun import would_load_again
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.ledger.member import Member

MAY_HOLD_ROWS = (LoadState.STALE, LoadState.UNKNOWN)  # A load is missing, yet another could add rows twice.


@dataclass(frozen=True)
class ByHand:
    package: Package
    reason: str
    is_unsafe: bool = False  # which is all that keeps it from the reload


@dataclass(frozen=True)
class ToRun:
    batch: Package
    after: Package | None  # the batch that it follows, if that is to run too
    packages: Sequence[Package]  # that need the run; none if it only ran on the bad input
    next_start: datetime | None
    repeats: Sequence[Package]  # unsafe packages and dated loads that a start now would load twice


def followers_of(batches: Iterable[BatchLedger]) -> list[BatchLedger]:
    """Return the batches that come after any of these in a chain."""
    leaders = set(batches)
    every = next(iter(leaders)).ledger.batches.values() if leaders else ()
    return [batch for batch in every if not leaders.isdisjoint(_leaders_of(batch))]


def batches_to_run(analysis: Analysis, members: Sequence[Member], cleared: Collection[int]) -> list[ToRun]:
    """Return the batches of these packages and those that follow them, each after its leader."""
    needing = grouped(dict.fromkeys(members), lambda member: member.batch)
    batches = dict.fromkeys([*needing, *followers_of(needing)])
    return [
        ToRun(
            batch.package,
            batch.leader.package if batch.leader and batch.leader in batches else None,
            [member.package for member in needing.get(batch, ())],
            batch.timetable.next_start,
            _repeats(analysis, batch, needing.get(batch, ()), cleared),
        )
        for batch in sorted(
            batches, key=lambda batch: [b.package.name for b in (*_leaders_of(batch)[::-1], batch)]
        )
    ]


def _leaders_of(batch: BatchLedger) -> list[BatchLedger]:
    """Return the batches before it in its chain, the nearest first."""
    found = [batch]
    while (leader := found[-1].leader) and leader not in found:
        found.append(leader)
    return found[1:]


def _repeats(
    analysis: Analysis, batch: BatchLedger, needing: Sequence[Member], cleared: Collection[int]
) -> list[Package]:
    stated, number = analysis.preferences, len(batch.cycles) - 1
    unsafe = [
        m
        for m in batch.members
        if m.package.id in stated.unsafe_ids or m.package.id in stated.backfill.dated_loads
    ]
    if not (others := [member for member in unsafe if member not in needing]):
        return []
    again = set(would_load_again(analysis.history, batch.package, cleared))
    return [m.package for m in others if m.package in again or m.state(number) in MAY_HOLD_ROWS]
