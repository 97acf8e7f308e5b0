"""Reading volumes and the history of marks, each only once."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import attrgetter

from catalog_admin.db.read.marks import read_moves
from catalog_admin.db.read.volumes import read_counts
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Feature, Mark, MarkMove
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.expected import FEWEST_LOADS
from catalog_admin.domain.volumes.needs import Readings, resting_marks
from catalog_admin.service.following import with_retries
from catalog_admin.work import Work

_ID = attrgetter("id")


class VolumeReader:
    """Keeps what the last check needed. The counts of an ended run do not change, so they are read once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._features: frozenset[Feature] = frozenset()
        self._last: dict[int, Execution] = {}  # the last run of each package that was read
        self._open: list[int] = []
        self._counts = Readings()
        self._moves: dict[Mark, Sequence[MarkMove]] = {}

    def for_checks(self, catalog: Catalog, work: Work) -> Readings:
        """Return what the checks need. A read that fails or is cancelled changes nothing."""
        is_same = catalog.features == self._features and self._is_continued_by(catalog)
        old, old_moves = (self._counts, self._moves) if is_same else (Readings(), {})
        new = Readings()
        if Feature.ROW_COUNTS in catalog.features:
            from_id = None if is_same else catalog.gaps.period_from_id or 0
            runs = self._unread(catalog) if from_id is None else _before(catalog, from_id)
            new = self.counts(catalog, runs, work, from_id)
        marks = resting_marks(catalog)
        read = grouped(self.moves([m.id for m in marks if m not in old_moves], work), lambda m: m.mark_id)
        self._moves = {mark: old_moves.get(mark) or read.get(mark.id, ()) for mark in marks}
        self._features = catalog.features
        self._last = {id: run for id in catalog.packages for run in catalog.runs_of(id)[-1:]}
        self._open = [run.id for id in catalog.packages for run in catalog.unusual_runs_of(id) if not run.end]
        self._counts = replace(old | new, moves={mark.id: own for mark, own in self._moves.items()})
        return self._counts

    def _is_continued_by(self, catalog: Catalog) -> bool:
        """After a restore, an ID can be another run's."""
        newest = max(self._last.values(), key=_ID, default=None)
        found = catalog.by_id.get(newest.id) if newest else None
        return bool(newest and found and found.start == newest.start)

    def _unread(self, catalog: Catalog) -> list[Execution]:
        found = [catalog.by_id[id] for id in self._open if id in catalog.by_id]
        for id in catalog.packages:
            runs, last = catalog.runs_of(id), self._last.get(id)
            found += runs[bisect_right(runs, last.id, key=_ID) if last else 0 :]
        return [run for run in found if run.end]

    def counts(
        self, catalog: Catalog, runs: Collection[Execution], work: Work, from_id: int | None = None
    ) -> Readings:
        def read() -> Readings:
            work.step("Reading volumes")
            with self._source.connect(work) as connection:
                return read_counts(connection, self._source.layout, catalog, runs, work, from_id)

        return with_retries(work, read) if runs or from_id is not None else Readings()

    def moves(self, mark_ids: Collection[int], work: Work, latest: int | None = None) -> list[MarkMove]:
        def read() -> list[MarkMove]:
            with self._source.connect(work) as connection:
                return read_moves(connection, self._source.layout, mark_ids, latest)

        return with_retries(work, read) if mark_ids else []


def _before(catalog: Catalog, from_id: int) -> list[Execution]:
    """Return the last runs before the period that was read in full, of packages with few runs in it."""
    found: list[Execution] = []
    for runs in map(catalog.runs_of, catalog.packages.keys() - catalog.batch_ids):
        first = bisect_left(runs, from_id, key=_ID)
        if 0 < len(runs) - first <= FEWEST_LOADS:
            found += runs[max(first - FEWEST_LOADS, 0) : first]
    return found
