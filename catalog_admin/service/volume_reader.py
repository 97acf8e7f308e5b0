"""Reading volumes and the history of marks, each only once."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from catalog_admin.db import tables
from catalog_admin.db.read.earlier_counts import with_earlier_counts
from catalog_admin.db.read.logs import Logs
from catalog_admin.db.read.marks import read_moves, read_moves_of_packages
from catalog_admin.db.read.volumes import read_counts
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Feature, Mark, MarkMove
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.catalog.volumes import ByRun
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.counters import possible_counters, rises_of
from catalog_admin.domain.volumes.needs import Readings, has_enough_moves, loads_before_period, resting_marks
from catalog_admin.domain.volumes.unmoved import left_unmoved, rare_empty_loads
from catalog_admin.service.following import ask
from catalog_admin.work import Work

_Moves = Mapping[int, Sequence[MarkMove]]  # by mark


class VolumeReader:
    """Keeps up with one period, from one full read to the next. A failed read changes nothing."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._last: tuple[Catalog, Readings, dict[int, Mark]] | None = None  # with the marks that count rows

    def read(self, catalog: Catalog, logs: Logs, work: Work) -> Readings:
        """Return what the checks need, reading only about the runs that have ended since the last time."""
        before, old, counters = None, Readings(), dict[int, Mark]()
        if self._last and self._last[0].unread.period_from_id == catalog.unread.period_from_id:
            before, old, counters = self._last
        ended = _ended_since(before.executions, catalog.executions) if before else ()
        new = Readings()
        if Feature.ROW_COUNTS in catalog.features and before:
            new = counts_of(self._source, catalog, ended, work, None, logs)
        elif Feature.ROW_COUNTS in catalog.features:
            new = self._first_counts(catalog, logs, work)
        known = set(before.marks) if before and old.moves else set()
        moved = [mark for mark in catalog.marks if mark.id in old.moves and mark not in known]
        moves = {**old.moves, **self._later_moves(moved, old.moves, ended, logs, work)}
        moves |= self._moves([mark for mark in resting_marks(catalog) if mark.id not in moves], work)
        readings = replace(old | new, moves=moves)
        counting = {mark.id: mark for mark in catalog.marks if mark.id in counters}
        counting |= {mark.id: mark for mark in possible_counters(catalog, readings.rows)}
        for rises in self._rises(catalog, counting.values(), counters, logs, work):
            readings.rises |= rises
        readings.unmoved |= self._unmoved(catalog, readings.rows, ended if before else None, logs, work)
        self._last = catalog, readings, counting
        return readings

    def _first_counts(self, catalog: Catalog, logs: Logs, work: Work) -> Readings:
        from_id = catalog.unread.period_from_id
        found = counts_of(self._source, catalog, loads_before_period(catalog), work, from_id, logs)
        return ask(self._source, work, with_earlier_counts, catalog, found, work) if from_id else found

    def _later_moves(
        self, marks: Sequence[Mark], held: _Moves, ended: Sequence[Execution], logs: Logs, work: Work
    ) -> _Moves:
        """Return the `held` moves of these marks, followed by those made since."""
        if not marks:
            return {}
        first = logs.first_serial(tables.mark_move, min(mark.execution_id or 0 for mark in marks))
        if first is not None and ended:  # Several runs can have set it since.
            first = min(first, logs.first_serial(tables.mark_move, ended[0].id) or first)
        later = self._moves(marks, work, first)
        return {id: list(dict.fromkeys([*held[id], *own])) for id, own in later.items()}

    def _moves(self, marks: Sequence[Mark], work: Work, first: int | None = None) -> _Moves:
        ids = [mark.id for mark in marks]
        return ask(self._source, work, read_moves, ids, has_enough_moves, first) if ids else {}

    def _unmoved(
        self, catalog: Catalog, rows: ByRun, ended: Sequence[Execution] | None, logs: Logs, work: Work
    ) -> frozenset[int]:
        """Return the empty loads that left their marks alone: all, or those just before the `ended` runs."""
        if not rows or Feature.MARK_HISTORY not in catalog.features:
            return frozenset()
        first_new = dict.fromkeys(catalog.packages_with_marks, 0)
        if ended is not None:
            lasts = (last for run in ended for last in catalog.runs_of(run.package_id).before(run.id)[-1:])
            empty = [last for last in lasts if last.package_id in first_new and not rows.get(last.id)]
            first_new = {last.package_id: last.id for last in reversed(empty)}
        if not (found := list(rare_empty_loads(catalog, rows, first_new)) if first_new else []):
            return frozenset()
        runs, since = [run for _, own in found for run in own], min(first for first, _ in found)
        ids = frozenset(run.package_id for run in runs)
        marks = [mark for mark in catalog.marks if mark.package_id in ids]
        moves = ask(self._source, work, read_moves_of_packages, marks, ids, since, logs)
        return left_unmoved(catalog, runs, moves)

    def _rises(
        self, catalog: Catalog, counters: Iterable[Mark], seen: Mapping[int, Mark], logs: Logs, work: Work
    ) -> Iterator[ByRun]:
        """Yield how far runs raised these marks: since they were `seen`, or else in the whole period."""
        changed = (mark for mark in counters if mark != seen.get(mark.id))
        for is_known, marks in grouped(changed, lambda mark: mark.id in seen).items():
            last_ids = (seen[mark.id].execution_id or 0 for mark in marks)
            since = min(last_ids) if is_known else catalog.unread.period_from_id
            ids = {mark.package_id or 0 for mark in marks}
            read = ask(self._source, work, read_moves_of_packages, marks, ids, since, logs)
            yield ByRun.of(rises_of(move for own in read.values() for move in own))


def counts_of(
    source: Source,
    catalog: Catalog,
    runs: Collection[Execution],
    work: Work,
    from_id: int | None = None,
    logs: Logs | None = None,
) -> Readings:
    """Return the counts of these runs, and of all from an ID on."""
    if not runs and from_id is None:
        return Readings()
    work.step("Reading volumes")
    return ask(source, work, read_counts, catalog, runs, work, from_id, logs or Logs())


def _ended_since(old: Runs, new: RunTable) -> Sequence[Execution]:
    """Return the runs that have an end which they did not have before."""
    if old is new or not old:
        return [] if old else new

    def ended(part: Runs) -> Runs:
        at = np.minimum(np.searchsorted(old.ids, part.ids), len(old) - 1)
        return part.where(~np.isnat(part.ends) & ((old.ids[at] != part.ids) | (old.ends[at] != part.ends)))

    return Runs.followed_by(*map(ended, new.in_parts()))
