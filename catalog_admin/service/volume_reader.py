"""Reading volumes and the history of marks, each only once."""

from collections.abc import Collection, Mapping, Sequence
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
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.catalog.volumes import ByRun
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.counters import possible_counters, rises_of
from catalog_admin.domain.volumes.needs import Readings, has_enough_moves, loads_before_period, resting_marks
from catalog_admin.service.following import ask
from catalog_admin.work import Work


class VolumeReader:
    """Keeps up with one period, from one full read to the next. A failed read changes nothing."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._last: tuple[Catalog, Readings] | None = None
        self._counters: dict[int, Mark] = {}  # as they were when their rises were last read

    def read(self, catalog: Catalog, logs: Logs, work: Work) -> Readings:
        """Return what the checks need, reading only about the runs that have ended since the last time."""
        last = self._last
        before, old = (
            last
            if last and last[0].unread.period_from_id == catalog.unread.period_from_id
            else (None, Readings())
        )
        new, moves = Readings(), dict(old.moves)
        ended = _ended_since(before.executions, catalog.executions) if before else []
        if Feature.ROW_COUNTS in catalog.features:
            runs, from_id = (
                (ended, None) if before else (loads_before_period(catalog), catalog.unread.period_from_id)
            )
            new = counts_of(self._source, catalog, runs, work, from_id, logs)
            new = ask(self._source, work, with_earlier_counts, catalog, new, work) if from_id else new
        known = set(before.marks) if before and moves else set()
        if moved := [mark for mark in catalog.marks if mark.id in moves and mark not in known]:
            first = logs.first_serial(tables.mark_move, min(mark.execution_id or 0 for mark in moved))
            if first is not None and ended:  # Several runs can have set it since.
                first = min(first, logs.first_serial(tables.mark_move, ended[0].id) or first)
            for id, own in self._moves([mark.id for mark in moved], work, first).items():
                moves[id] = list(dict.fromkeys([*moves[id], *own]))
        moves |= self._moves([mark.id for mark in resting_marks(catalog) if mark.id not in moves], work)
        readings = replace(old | new, moves=moves)
        seen = self._counters if before else {}
        counters = {mark.id: mark for mark in catalog.marks if mark.id in seen}
        counters |= {mark.id: mark for mark in possible_counters(catalog, readings.rows)}
        changed = (mark for mark in counters.values() if mark != seen.get(mark.id))
        for is_known, marks in grouped(changed, lambda mark: mark.id in seen).items():
            since = (
                min(seen[m.id].execution_id or 0 for m in marks)
                if is_known
                else catalog.unread.period_from_id
            )
            ids = {mark.package_id or 0 for mark in marks}
            read = ask(self._source, work, read_moves_of_packages, marks, ids, since, logs)
            readings.rises |= ByRun.of(rises_of(move for own in read.values() for move in own))
        self._last, self._counters = (catalog, readings), counters
        return readings

    def _moves(
        self, ids: Sequence[int], work: Work, first: int | None = None
    ) -> Mapping[int, list[MarkMove]]:
        return ask(self._source, work, read_moves, ids, has_enough_moves, first) if ids else {}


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


def _ended_since(old: Runs, new: Runs) -> Sequence[Execution]:
    """Return the runs that have an end which they did not have before."""
    if old is new or not old:
        return [] if old else new
    at = np.minimum(np.searchsorted(old.ids, new.ids), len(old) - 1)
    return new.where(~np.isnat(new.ends) & ((old.ids[at] != new.ids) | (old.ends[at] != new.ends)))
