"""Whether each high-water mark is moving as its load does."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove, Package
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.volumes.mark_values import is_in_future, is_starting_value, reads_as_date
from catalog_admin.domain.volumes.needs import (
    FEWEST_LOADS_PAST_MARK,
    RECENT_MOVES,
    SHORTEST_STOP_HOURS,
    Readings,
    movers_among,
    resting_marks,
)

_FEWEST_MOVES = 5  # to know a mark's rhythm


class MarkState(StrEnum):
    IN_FUTURE = "In the future"
    STOPPED = "Stopped"
    NO_FAULT = "No fault seen"


@dataclass(frozen=True)
class MarkStatus:
    mark: Mark
    package: Package | None  # that last set it
    state: MarkState = MarkState.NO_FAULT
    loads_since: Sequence[Execution] = ()  # of a stopped mark: the recent loads that moved rows, but not it


def mark_statuses(history: Starts, readings: Readings) -> list[MarkStatus]:
    """Return the status of each mark, by its ID."""
    catalog = history.catalog
    resting = {mark.id for mark in resting_marks(catalog)}
    by_package = grouped(catalog.marks, lambda mark: mark.package_id)

    def status(mark: Mark) -> MarkStatus:
        package = None if mark.package_id is None else catalog.packages.get(mark.package_id)
        if is_in_future(mark.value, catalog.now):
            return MarkStatus(mark, package, MarkState.IN_FUTURE)
        if package and mark.id in resting:
            has_others = len(by_package[package.id]) > 1
            if loads := _loads_past(history, mark, package, readings, has_others):
                return MarkStatus(mark, package, MarkState.STOPPED, loads)
        return MarkStatus(mark, package)

    return list(map(status, catalog.marks))


def earlier_values(mark: Mark, moves: Sequence[MarkMove]) -> list[str]:
    """Return the other values that a mark has held, the latest first."""
    held = [mark.previous_value, *(v for move in reversed(moves) for v in (move.value, move.previous_value))]
    return [value for value in dict.fromkeys(held) if value and value != mark.value]


def moves_from(mark: Mark, moves: Sequence[MarkMove], run_id: int) -> list[MarkMove]:
    """Return a mark's moves from a run on. Its own row shows the last of them, even with no history."""
    found = [move for move in moves if (move.execution_id or 0) >= run_id]
    if (
        mark.execution_id
        and mark.execution_id >= run_id
        and all(m.execution_id != mark.execution_id for m in found)
    ):
        last = (mark.value, mark.previous_value, mark.execution_id, mark.package_id, mark.set_at)
        found.append(MarkMove(mark.id, *last))
    return found


def value_found_by(mark: Mark, moves: Sequence[MarkMove], run_id: int, load_id: int) -> str | None:
    """Return what a mark held as a run began, or None if the history may lack a move since.

    `load_id` is the first real load from that run on. A later move counts only if it follows on from the
    last one before the run.
    """
    before = [move.value for move in moves if (move.execution_id or 0) < run_id][-1:]
    for first in moves_from(mark, moves, run_id)[:1]:
        if (first.execution_id or 0) <= load_id or before == [first.previous_value]:
            return first.previous_value or None
    return None


def _loads_past(
    history: Starts, mark: Mark, package: Package, readings: Readings, has_others: bool
) -> list[Execution]:
    """Return the loads that moved rows and left the mark where it was, if they show that it has stopped."""
    movers = movers_among(readings.moves.get(mark.id, ()))
    has_moved = mark.previous_value not in (None, mark.value)
    if not (has_moved or movers or is_starting_value(mark.value) or reads_as_date(mark.value)):
        return []  # It may be a constant, which the same table holds.
    last_id = movers[-1] if movers and not has_moved else mark.execution_id or 0
    loads = history.real_loads(package.id)
    since = [run for run in loads if run.id > last_id]
    with_rows = [run for run in since if readings.rows.get(run.id)]
    rests = _rests(loads, movers[-RECENT_MOVES:])
    if has_others and len(rests) < _FEWEST_MOVES:
        return []  # The rows may belong to another of the package's marks.
    if len(with_rows) < FEWEST_LOADS_PAST_MARK or len(since) <= 2 * max(rests, default=0):
        return []
    began = mark.set_at if last_id == mark.execution_id and mark.set_at else since[0].start
    hours = history.catalog.hours_since(began) - history.catalog.hours_since(with_rows[-1].start)
    is_quiet = _reread_the_edge(with_rows, readings.rows.get(last_id), readings)
    return with_rows if hours >= SHORTEST_STOP_HOURS and not is_quiet else []


def _reread_the_edge(loads: Sequence[Execution], last_moved: int | None, readings: Readings) -> bool:
    """Whether the last loads read the same few rows at the mark, as they do from a quiet source."""
    sizes = {readings.rows[run.id] for run in loads[-FEWEST_LOADS_PAST_MARK:]}
    return len(sizes) == 1 and (last_moved is None or max(sizes) < last_moved)


def _rests(loads: Sequence[Execution], mover_ids: Sequence[int]) -> list[int]:
    """Return how many loads it took for each move of a mark to come."""
    ids = [run.id for run in loads]
    return [bisect_right(ids, later) - bisect_right(ids, before) for before, later in pairwise(mover_ids)]
