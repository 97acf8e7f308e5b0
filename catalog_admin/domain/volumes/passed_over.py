"""Runs that broke off after moving their mark, so that the next load began behind rows that never arrived."""

from collections.abc import Iterator
from statistics import median

from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.catalog.volumes import ByRun
from catalog_admin.domain.runs.starts import Starts
from catalog_admin.domain.volumes.expected import NARROWEST, Band
from catalog_admin.domain.volumes.feed import weekdays
from catalog_admin.domain.volumes.series import Volume

_LOADS_COMPARED = 28


def passed_over(starts: Starts, rows: ByRun) -> Iterator[Volume]:
    """Yield each such run as a thin load, unless the counts show that it and the next brought the rows."""
    catalog = starts.catalog
    for run in catalog.unusual_runs:
        if run.status in (Status.FAILED, Status.ABORTED) and run.start and catalog.has_moved_mark(run):
            loads = starts.real_loads(run.package_id)
            before, after = loads.before(run.id)[-_LOADS_COMPARED:], loads.after(run.id)[:1]
            usual, next_usual = (_usual_on(before, rows, run.start.weekday() + days) for days in (0, 1))
            own = rows.get(run.id, 0)
            new = next_usual * _share_since(before[-1], run, after[0]) if before and after else 0
            if not usual or own + rows.at(after.ids).sum() < NARROWEST * usual + new:
                band = Band(usual, max(usual, own + 1), None)
                yield Volume(run, run.start, own, run.id in rows, band, broke_off=True)


def _usual_on(loads: Runs, rows: ByRun, weekday: int) -> float:
    """Return the median rows of the loads on a day of the week, or of all if there is none."""
    alike = loads.where(weekdays(loads.starts) == weekday % 7) or loads
    return float(median(rows.at(alike.ids).tolist() or [0]))


def _share_since(before: Execution, run: Execution, after: Execution) -> float:
    """Return how much of a usual load the source can have gained from a run until the next load."""
    if not (before.start and run.start and after.start and before.start < run.start):
        return 0
    return min((after.start - run.start) / (run.start - before.start), 1)
