"""The coverage of a catalog over a range of dates, and its list of gaps."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from operator import attrgetter

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.backfill import Tick
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.run_lists import parent_ids_of
from catalog_admin.domain.coverage.cells import CAUSES, CellState, CoverageCell, CoverageRow
from catalog_admin.domain.coverage.cycles import BatchCycles, DateRange, held_from, is_same_cycle
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.mark_values import is_in_future


class Recovery(StrEnum):
    """Whether a missing load has been made up for, and how."""

    OPEN = "open"  # its cycle has not ended, so a rerun can still load it
    TO_BACKFILL = "to_backfill"  # a dated snapshot, which no later load fills
    NOT_LOADED_SINCE = "not_loaded_since"
    LOADED_SINCE = "loaded_since"  # enough for an incremental load, which the log cannot show it to be
    CAUGHT_UP = "caught_up"  # It has loaded since, from its high-water mark.
    BACKFILLED = "backfilled"


@dataclass(frozen=True, slots=True)
class MissingLoad:
    cell: CoverageCell
    next_load_at: datetime | None
    recovery: Recovery
    tick: Tick | None


class Coverage:
    """A row for each package in each batch that it has run in. Batches themselves load nothing."""

    def __init__(
        self,
        analysis: Analysis,
        dates: DateRange,
        package_ids: Collection[int] | None = None,
        batch: Package | None = None,
    ) -> None:
        self.analysis, self.dates, self._batch = analysis, dates, batch
        catalog = analysis.catalog
        self._cycles: dict[int, BatchCycles] = {}
        self._batch_by_parent = _BatchByParent(analysis)
        retired = {status.package.id for status in analysis.usage.retired}
        wanted = catalog.packages.keys() if package_ids is None else catalog.packages.keys() & package_ids
        rows = (row for id in wanted - catalog.batch_ids for row in self._rows_of(id, id in retired))
        self.rows = sorted(rows, key=_row_order)
        self._batch_by_parent.clear()  # On a long history, the gaps need the memory of this index.

    @property
    def unread_until(self) -> datetime | None:
        """Return when the rows begin, if the source leaves out the first days of the range."""
        held = held_from(self.analysis.catalog)
        return held if held and held.date() > self.dates.first else None

    @cached_property
    def missing(self) -> Sequence[MissingLoad]:
        """Every cycle without a load, oldest first, including those that can still load."""
        return [self.missing_load(cell) for cell in self._cells_in(CAUSES)]

    @cached_property
    def past_gaps(self) -> Sequence[MissingLoad]:
        return [missing for missing in self.missing if missing.recovery != Recovery.OPEN]

    @cached_property
    def repeats(self) -> Sequence[CoverageCell]:
        return self._cells_in({CellState.REPEATED})

    def missing_load(self, cell: CoverageCell) -> MissingLoad:
        """Return a cell without a load, with how it was made up for."""
        next_load, ticks = self.next_load(cell), self._ticks.get(cell.package.id, ())
        tick = next((tick for tick in ticks if is_same_cycle(tick.cycle, cell.cycle)), None)
        next_at = next_load.start if next_load else None
        return MissingLoad(cell, next_at, self._recovery(cell, next_load, tick), tick)

    def next_load(self, cell: CoverageCell) -> Execution | None:
        """Return the package's first real load after a cell without one."""
        loads = self.analysis.history.real_loads(cell.package.id)
        if known := cell.run or cell.batch_run:
            at = bisect_right(loads, known.id, key=attrgetter("id"))
        else:
            at = bisect_right(loads, cell.cycle.start, key=lambda load: load.start or datetime.min)
        return loads[at] if at < len(loads) else None

    def _recovery(self, cell: CoverageCell, next_load: Execution | None, tick: Tick | None) -> Recovery:
        if tick:
            return Recovery.BACKFILLED
        if cell.cycle.end > self.analysis.catalog.now:
            return Recovery.OPEN
        if cell.package.id in self.analysis.preferences.backfill.snapshots:
            return Recovery.TO_BACKFILL
        if next_load and cell.package.id in self._incremental:
            return Recovery.CAUGHT_UP
        return Recovery.LOADED_SINCE if next_load else Recovery.NOT_LOADED_SINCE

    @cached_property
    def _incremental(self) -> frozenset[int]:
        """The packages that load from a high-water mark. One in the future would catch nothing up."""
        catalog = self.analysis.catalog
        return catalog.packages_with_marks - {
            mark.package_id for mark in catalog.marks if is_in_future(mark.value, catalog.now)
        }

    @cached_property
    def _ticks(self) -> Mapping[int, Sequence[Tick]]:
        return grouped(self.analysis.preferences.backfill.ticks, attrgetter("package_id"))

    def _cells_in(self, states: Collection[CellState]) -> list[CoverageCell]:
        """Return the cells in these states, oldest first."""
        cells = (cell for row in self.rows for cell in row.notable.values() if cell.state in states)
        return sorted(cells, key=attrgetter("cycle.start"))

    def _rows_of(self, package_id: int, is_retired: bool) -> Iterator[CoverageRow]:
        analysis, runs = self.analysis, self.analysis.catalog.runs_of(package_id)
        batches = list(map(self._batch_by_parent.__getitem__, parent_ids_of(runs)))
        # A start by hand counts towards its batch's cycle. Only a package in no batch has cycles of its own.
        for batch_id in set(batches) - {None} or set(batches):
            first, last = runs[batches.index(batch_id)], runs[-1 - batches[::-1].index(batch_id)]
            cycles = self._cycles_of(package_id if batch_id is None else batch_id)
            if cycles.cycles and self._batch in (None, cycles.batch):
                row = CoverageRow(analysis, cycles, first, last, is_retired=is_retired)
                if any(map(row.state, cycles.cycles)):
                    yield row

    def _cycles_of(self, batch_id: int) -> BatchCycles:
        if batch_id not in self._cycles:
            batch = self.analysis.catalog.packages[batch_id]
            self._cycles[batch_id] = BatchCycles(self.analysis, batch, self.dates)
        return self._cycles[batch_id]


class _BatchByParent(dict[int | None, int | None]):
    """The top-level batch above each parent run, looked up once. None where there is no such run."""

    def __init__(self, analysis: Analysis) -> None:
        self._catalog = analysis.catalog

    def __missing__(self, parent_id: int | None) -> int | None:
        parent = None if parent_id is None else self._catalog.by_id.get(parent_id)
        self[parent_id] = self._catalog.top_run(parent).package_id if parent else None
        return self[parent_id]


def _row_order(row: CoverageRow) -> tuple[str, int, str, int]:
    batch = row.cycles.batch
    return batch.name.casefold(), batch.id, row.package.name.casefold(), row.package.id
