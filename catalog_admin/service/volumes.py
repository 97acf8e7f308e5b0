"""The volumes of a package, and the high-water marks with their history."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.db.read.marks import read_last_moves
from catalog_admin.db.read.volumes import read_set_aside
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, MarkMove, Package
from catalog_admin.domain.volumes.loads import Volume, volumes_of
from catalog_admin.domain.volumes.marks import MarkStatus
from catalog_admin.domain.volumes.needs import LOOK_BACK
from catalog_admin.service.following import with_retries
from catalog_admin.service.session import Session
from catalog_admin.work import Work

VOLUME_DAYS = 90  # The catalog's clean-up usually deletes older counts.
MOST_LOADS = 1_000  # that are listed of one package
MOST_MOVES = 1_000  # that are listed of one mark


@dataclass(frozen=True)
class VolumeRow:
    volume: Volume
    set_aside: int


@dataclass(frozen=True)
class VolumeList:
    catalog: Catalog
    package: Package
    rows: Sequence[VolumeRow]  # oldest first


@dataclass(frozen=True)
class RunRows:
    """By run. One with no count is left out."""

    moved: Mapping[int, int]
    set_aside: Mapping[int, int]


@dataclass(frozen=True)
class MarkRow:
    status: MarkStatus
    moved_at: datetime | None  # as logged in the mark's history, or else the end of the run that set it


def rows_of_runs(session: Session, catalog: Catalog, runs: Collection[Execution], work: Work) -> RunRows:
    def read() -> dict[int, int]:
        with session.source.connect(work) as connection:
            return read_set_aside(connection, session.source.layout, catalog, runs, work)

    return RunRows(session.volumes.rows_moved(catalog, runs, work), with_retries(work, read))


def package_volumes(session: Session, package_id: int, days: float, work: Work) -> VolumeList:
    """Return the real loads of a package's last `days`, each with its rows and its expected band."""
    # For the usual period, what is held of a large catalog has to do for the look back too.
    analysis = session.over(days if days <= VOLUME_DAYS else days + LOOK_BACK.days + 1, work)
    catalog = analysis.catalog
    since = catalog.now - timedelta(min(days, (catalog.now - datetime.min).days))
    runs = [run for run in catalog.runs_of(package_id) if run.start and since - run.start <= LOOK_BACK]
    found = rows_of_runs(session, catalog, runs, work)
    volumes = volumes_of(analysis.history, package_id, found.moved, since, MOST_LOADS)
    rows = [VolumeRow(volume, found.set_aside.get(volume.run.id, 0)) for volume in volumes]
    return VolumeList(catalog, catalog.packages[package_id], rows)


def mark_rows(session: Session, analysis: Analysis, work: Work) -> list[MarkRow]:
    def read() -> list[MarkMove]:
        with session.source.connect(work) as connection:
            return read_last_moves(connection, session.source.layout)

    times = {move.mark_id: move.time for move in with_retries(work, read)}
    return [MarkRow(status, times.get(status.mark.id) or status.mark.set_at) for status in analysis.marks]


def mark_history(session: Session, mark_id: int, work: Work) -> list[MarkMove]:
    """Return a mark's latest moves, oldest first."""
    return session.volumes.moves([mark_id], work, MOST_MOVES)
