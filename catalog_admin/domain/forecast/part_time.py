"""Packages that run on only some days of their batch, such as on Sundays in a nightly one."""

from bisect import bisect_left
from functools import partial

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.run_lists import parent_ids_of
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.history.history import History
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.timetable import Timetable

_MOST_PRESENT = 0.9  # of the batch's successful runs


def part_time_packages(history: History) -> dict[int, Timetable]:
    """Return the timetable of each such package, made from the runs of its batch that it was in."""
    catalog, found = history.catalog, {}
    successes = {
        batch.id: [
            run.id
            for run in history.schedules.of(batch.id).runs
            if run.succeeded and catalog.has_children(run) and not history.skips_inside(run)
        ]
        for batch in catalog.top_batches
    }
    for package_id in catalog.packages:
        batch = catalog.batch_of(package_id)
        if batch is None or batch.id == package_id or not (runs := catalog.unbroken_runs_of(package_id)):
            continue
        ids = successes.get(batch.id, [])
        chances = ids[bisect_left(ids, runs[0].id) : bisect_left(ids, runs[-1].id)]
        if _is_in_most(set(parent_ids_of(runs)), chances):  # which spares finding each top run
            continue
        tops = [top for top in dict.fromkeys(map(catalog.top_run, runs)) if top.package_id == batch.id]
        if not _is_in_most({top.id for top in tops}, chances):
            days_off = history.schedules.of(batch.id).stated.days_off
            found[package_id] = Timetable(
                tops,
                catalog.now,
                history.schedules.restart_window_hours,
                StatedBatch(days_off=days_off),
                start_of=partial(likely_start, catalog),
                is_utc=catalog.settings.is_on(USE_UTC),
            )
    return found


def _is_in_most(run_ids: set[int | None], chances: list[int]) -> bool:
    return len(run_ids.intersection(chances)) >= _MOST_PRESENT * len(chances)
