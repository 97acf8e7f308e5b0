"""Marks that were set back, by a reload or by hand, and what their history shows of the loads since."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.domain.volumes.mark_values import is_before, is_in_future, is_whole_day, kind_of, position
from catalog_admin.domain.volumes.marks import moves_from

_LARGE = 1.5  # times the middle load


@dataclass(frozen=True)
class RowsOwed:
    """What a reload has to move besides the new rows, of one object or, with no name, of all."""

    object_name: str
    again: int  # that were loaded before
    missing: int
    usual: int  # of the largest load that lacks rows
    least: int = 0  # the smallest loss that has to be ruled out, if not `missing` or `usual`


@dataclass(frozen=True)
class Reloading:
    """What a change set out to reload of one package. The journal keeps it."""

    package_id: int
    since: datetime  # when the first bad cycle started, or was due to
    rows: tuple[RowsOwed, ...] = ()  # the total first; none where no rows are counted


@dataclass(frozen=True)
class Rewind:
    """A mark that was set back."""

    mark: Mark  # as it is now
    old: str | None
    new: str
    moves: Sequence[MarkMove] = ()  # as its history has them, at least from the reload on


@dataclass(frozen=True)
class MadeReload:
    aim: Reloading
    entry: int | None  # of the journal, or None if only the marks' history shows it
    at: datetime
    after_id: int  # the package's last run before it
    rewinds: Sequence[Rewind]
    is_script: bool = False  # that is not known to have been run
    overshoot: float | None = 0  # of one made by hand, as `overshoot` gives it

    def moves_after(self, rewind: Rewind) -> list[MarkMove]:
        return moves_from(rewind.mark, rewind.moves, self.after_id + 1)

    @property
    def was_made(self) -> bool:
        return not self.is_script or any(
            each.new in (each.mark.value, *(move.previous_value for move in self.moves_after(each)[:1]))
            for each in self.rewinds
        )

    def found_nothing_new(self, load: Execution) -> bool:
        """Whether a load took every mark exactly back to its old value, and so read no newer row."""

        def is_back(rewind: Rewind) -> bool:
            left = [move.value for move in self.moves_after(rewind) if move.execution_id == load.id]
            return left[-1:] == [rewind.old] and not is_whole_day(rewind.old)

        return bool(self.rewinds) and all(map(is_back, self.rewinds))

    def loads_taken(self, rewind: Rewind, loads: Sequence[Execution], open_id: int) -> int | Verdict:
        """Return how many loads it took a mark to get from its new value back to its old one, or why not."""
        moves, mark, ids = self.moves_after(rewind), rewind.mark, [load.id for load in loads]
        if not moves:
            return Verdict.DID_NOT_REACH_BACK
        began = moves[0].previous_value
        if began != rewind.new and not is_before(mark, began, rewind.new):
            is_on_record = bool(rewind.moves) or (moves[0].execution_id or 0) <= ids[0]
            return Verdict.DID_NOT_REACH_BACK if is_on_record else Verdict.CANNOT_TELL
        for move in moves:
            taken = bisect_right(ids, move.execution_id or 0)
            if not taken or ids[taken - 1] != move.execution_id:
                # A run that has not ended may yet load. One that failed took the mark past rows that it lost.
                return Verdict.WAITING if move.execution_id == open_id else Verdict.DID_NOT_REACH_BACK
            if not is_before(mark, move.value, rewind.old) or is_in_future(rewind.old, self.at):
                return taken
        return Verdict.WAITING if len(ids) == bisect_right(ids, moves[-1].execution_id or 0) else taken


def overshoot(mark: Mark, value: str | None, before: str | None, after: str | None) -> float | None:
    """Return the share of a load from `before` to `after` that lies past a value, or None if not known."""
    at, first, last = (position(each, kind_of(mark)) for each in (value, before, after))
    if at is None or first is None or last is None or at < first or last <= first:
        return None
    return max(float((last - at) / (last - first)), 0)


def may_have_been_set_back(catalog: Catalog, mark: Mark, rows: Mapping[int, int]) -> bool:
    """Whether a mark's history is worth reading: a load was large or, with no counts, a run went wrong."""
    counts = list(filter(None, map(rows.get, catalog.runs_of(mark.package_id or 0).ids.tolist())))
    return (
        max(counts) > _LARGE * median(counts)
        if counts
        else bool(catalog.unusual_runs_of(mark.package_id or 0))
    )


def set_back_by_hand(catalog: Catalog, moves: Mapping[int, Sequence[MarkMove]]) -> list[MadeReload]:
    """Return a reload for each run that found all of its package's marks lower than they had been left."""
    marks, found = grouped(catalog.marks, lambda mark: mark.package_id), []
    backs = (each for mark in catalog.marks for each in _set_backs(catalog, mark, moves.get(mark.id, ())))
    for own in grouped(backs, lambda each: each.after_id).values():
        last, rewinds = max(own, key=lambda each: each.aim.since), [each.rewinds[0] for each in own]
        if {each.mark for each in rewinds} == set(marks[last.aim.package_id]):
            share = last.overshoot if all(each.aim == last.aim for each in own) else None
            found.append(MadeReload(last.aim, None, last.at, last.after_id, rewinds, overshoot=share))
    return found


def _set_backs(catalog: Catalog, mark: Mark, moves: Sequence[MarkMove]) -> Iterator[MadeReload]:
    pairs = ((at, moves[at - 1].value, moves[at].previous_value) for at in range(1, len(moves)))
    backs = [(at, old, new) for at, old, new in pairs if new != old and is_before(mark, new, old)]
    for at, old, new in backs if 2 * len(backs) <= len(moves) else ():  # More is how the load looks back.
        part = next((n for n in reversed(range(at)) if is_before(mark, moves[n].previous_value, new)), -1)
        first, run = (catalog.by_id.get(moves[n].execution_id or 0) for n in (part + 1, at))
        since, time = (each and likely_start(catalog, each) for each in (first, run))
        if part + 1 < at and run and new and since and time and run.package_id == mark.package_id:
            share = overshoot(mark, new, moves[part].previous_value, moves[part].value) if part >= 0 else None
            rewinds = [Rewind(mark, old, new, moves)]
            yield MadeReload(
                Reloading(run.package_id, since), None, time, run.id - 1, rewinds, overshoot=share
            )
