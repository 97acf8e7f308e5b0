"""The volumes of a package, and the high-water marks with their history."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from catalog_admin.db.read.marks import read_moves
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, MarkMove, Package
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.marks import MarkStatus
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.errors import UsageError
from catalog_admin.service.following import ask
from catalog_admin.service.session import Session
from catalog_admin.service.volume_reader import counts_of
from catalog_admin.work import Work

VOLUME_DAYS = 90  # The catalog's clean-up usually deletes older counts.
MOST_LOADS = 1_000  # that are listed of one package
MOST_MOVES = 1_000  # that are listed of one mark


@dataclass(frozen=True)
class VolumeList:
    catalog: Catalog
    package: Package
    rows: Sequence[Volume]  # oldest first
    stated: StatedRows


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
    found = counts_of(session.source, catalog, runs, work)
    return RunRows(found.rows, found.set_aside)


def package_volumes(session: Session, package_id: int, days: float, work: Work) -> VolumeList:
    """Return the real loads of a package's last `days`, each with its rows and its expected band."""
    analysis = session.over(days, work)
    catalog, volumes = analysis.catalog, analysis.volumes
    loads = [each for each in volumes.of_package(package_id) if is_within(each.start, catalog.now, days)]
    stated = volumes.stated.get(package_id, StatedRows())
    return VolumeList(catalog, catalog.packages[package_id], loads[-MOST_LOADS:], stated)


def thin_loads(analysis: Analysis) -> dict[int, list[Volume]]:
    """Return, by package, the thin loads of the days that `package_volumes` lists, oldest first."""
    catalog, found = analysis.catalog, dict[int, list[Volume]]()
    for id in catalog.packages:
        for load in analysis.volumes.odd_of(id).values():
            if load.is_thin and is_within(load.start, catalog.now, VOLUME_DAYS):
                found.setdefault(id, []).append(load)
    return found


def stating_rows(package_id: int, stated: StatedRows) -> Callable[[Preferences], Preferences]:
    """Return the change that saves what is stated of a package's rows. Any other limit is learned."""
    if stated.least is not None and stated.most is not None and stated.least > stated.most:
        raise UsageError("The least rows are more than the most.", "Lower the one, or raise the other.")

    def change(kept: Preferences) -> Preferences:
        rows = {**kept.rows, package_id: stated}
        return replace(kept, rows={id: each for id, each in rows.items() if each != StatedRows()})

    return change


def mark_rows(session: Session, analysis: Analysis, work: Work) -> list[MarkRow]:
    marks = {mark.id: mark for mark in analysis.catalog.marks if mark.execution_id}
    moves = ask(session.source, work, read_moves, marks, bool)
    times = {id: m.time for id, own in moves.items() for m in own if m.execution_id == marks[id].execution_id}
    return [MarkRow(status, times.get(status.mark.id) or status.mark.set_at) for status in analysis.marks]


def mark_history(session: Session, mark_id: int, work: Work) -> list[MarkMove]:
    """Return a mark's latest moves, oldest first."""
    found = ask(session.source, work, read_moves, [mark_id], lambda own: len(own) >= MOST_MOVES)
    return found[mark_id][-MOST_MOVES:]
