"""When the order of a batch changed, found from all of its full runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from math import comb

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.precedence.batch_runs import STEADINESS_RUNS, BatchRuns, Steadiness
from catalog_admin.domain.precedence.links import derive, package_links

_BY_CHANCE = 1e-4  # A link has changed once it is this unlikely to have failed so often in a row.
_SURE_AFTER_RUNS = 10  # A link that held so often without fail is worth a word as soon as it breaks.


class Shift(StrEnum):
    ADDED = "Added"
    REMOVED = "Removed"
    MOVED = "Moved"
    UNSURE = "Moved, too recently to tell if it lasts"


@dataclass(frozen=True, slots=True)
class OrderChange:
    package_id: int
    shift: Shift
    run: Execution  # the first full run that shows it
    before: Execution  # the full run before that one
    was_after: int | None  # its predecessors in those two runs
    now_after: int | None


@dataclass(frozen=True)
class OrderHistory:
    runs: Sequence[Execution]  # the full runs that were compared, oldest first
    changes: Sequence[OrderChange]  # the latest first


def order_history(batch_runs: BatchRuns, batch_id: int) -> OrderHistory:
    """Return the packages that joined or left a batch, and the steady links that broke for good."""
    runs = list(filter(batch_runs.is_full, batch_runs.runs(batch_id)))
    links = [_all_links(batch_runs.catalog, run) for run in runs]
    part_time, changes = batch_runs.history.ledger.part_time, []
    for id, places in grouped(
        ((id, at) for at, own in enumerate(links) for id in own), lambda p: p[0]
    ).items():
        present = [at for _, at in places]
        moves = ((present[n], shift) for n, shift in _moves([links[at][id] for at in present]))
        for at, shift in (*_joins_and_leaves(present, len(runs), id in part_time), *moves):
            was = max(n for n in present if n < at) if shift in (Shift.MOVED, Shift.UNSURE) else at - 1
            changes.append(OrderChange(id, shift, runs[at], runs[was], links[was].get(id), links[at].get(id)))
    changes.sort(key=lambda change: (-change.run.id, list(Shift).index(change.shift), change.package_id))
    return OrderHistory(runs, changes)


def _all_links(catalog: Catalog, run: Execution) -> dict[int, int | None]:
    """Return each package's predecessor in a run, with those inside its sub-batches."""
    links: dict[int, int | None] = {}
    for siblings in grouped(catalog.descendants(run), lambda row: row.parent_id).values():
        links |= {row.package_id: None for row in siblings} | package_links(catalog, derive(siblings))
    return links


def _joins_and_leaves(present: Sequence[int], total: int, is_part_time: bool) -> Iterator[tuple[int, Shift]]:
    """Yield where a package joined or left. For one that runs only on some days, a usual pause is neither."""
    pauses = [(last + 1, back) for last, back in pairwise(present) if back > last + 1]
    usual_pause = 0
    if is_part_time or len(pauses) > 2 or (pauses[1:] and len(present) < total / 2):
        usual_pause, pauses = 2 * max((back - gone for gone, back in pauses), default=total), []
    if present[0] > usual_pause:
        yield present[0], Shift.ADDED
    for gone, back in pauses:
        yield from ((gone, Shift.REMOVED), (back, Shift.ADDED))
    if total - 1 - present[-1] > usual_pause:
        yield present[-1] + 1, Shift.REMOVED


def _moves(predecessors: Sequence[int | None]) -> Iterator[tuple[int, Shift]]:
    """Yield where a steady predecessor gave way. Packages that race for a free place swap all the time."""
    since = 0
    for at, (old, new) in enumerate(pairwise(predecessors), 1):
        if old == new:
            continue
        earlier = predecessors[max(at - STEADINESS_RUNS, since) : at]
        later, habit = predecessors[at : at + STEADINESS_RUNS], Steadiness(earlier.count(old), len(earlier))
        if not habit.is_steady:
            continue
        without = later.index(old) if old in later else len(later)
        chance = comb(habit.runs, habit.held) / comb(habit.runs + without, habit.held)  # Fisher's exact test
        is_sure = habit.held == habit.runs >= _SURE_AFTER_RUNS
        if chance < _BY_CHANCE and (is_sure or old not in later):
            since = at
            yield at, Shift.MOVED
        elif is_sure and old not in later:
            yield at, Shift.UNSURE
