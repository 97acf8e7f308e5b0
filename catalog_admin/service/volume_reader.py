"""Reading volumes and the history of marks, each only once."""

from collections.abc import Collection, Sequence

from catalog_admin.db.read.marks import read_moves
from catalog_admin.db.read.volumes import read_rows_moved
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Feature, Mark, MarkMove
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.needs import Readings, resting_marks, volume_runs
from catalog_admin.service.following import with_retries
from catalog_admin.work import Work


class VolumeReader:
    """Keeps what the last check needed. The counts of an ended run do not change, so they are read once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._features: frozenset[Feature] = frozenset()
        self._runs: Sequence[Execution] = ()
        self._rows: dict[int, int] = {}
        self._moves: dict[Mark, Sequence[MarkMove]] = {}

    def for_checks(self, catalog: Catalog, work: Work) -> Readings:
        """Return what the checks need. A read that fails or is cancelled changes nothing."""
        is_same = catalog.features == self._features
        old_runs, old_rows, old_moves = (self._runs, self._rows, self._moves) if is_same else ((), {}, {})
        known = {run.id: run for run in old_runs}
        runs = volume_runs(catalog) if Feature.ROW_COUNTS in catalog.features else []
        # After a restore, an ID can be another run's.
        unread = [run for run in runs if (old := known.get(run.id)) is None or old.start != run.start]
        rows = {id: old_rows[id] for id in {r.id for r in runs} - {r.id for r in unread} if id in old_rows}
        moved = self.rows_moved(catalog, unread, work)
        rows |= {run.id: moved[run.id] for run in unread if run.id in moved}  # sharing the runs' own IDs
        marks = resting_marks(catalog)
        read = grouped(self.moves([m.id for m in marks if m not in old_moves], work), lambda m: m.mark_id)
        moves = {mark: old_moves.get(mark) or read.get(mark.id, ()) for mark in marks}
        self._features, self._rows, self._moves = catalog.features, rows, moves
        self._runs = runs
        return Readings(rows, {mark.id: own for mark, own in moves.items()})

    def rows_moved(self, catalog: Catalog, runs: Collection[Execution], work: Work) -> dict[int, int]:
        def read() -> dict[int, int]:
            work.step("Reading volumes")
            with self._source.connect(work) as connection:
                return read_rows_moved(connection, self._source.layout, catalog, runs, work)

        return with_retries(work, read) if runs else {}

    def moves(self, mark_ids: Collection[int], work: Work, latest: int | None = None) -> list[MarkMove]:
        def read() -> list[MarkMove]:
            with self._source.connect(work) as connection:
                return read_moves(connection, self._source.layout, mark_ids, latest)

        return with_retries(work, read) if mark_ids else []
