"""The skips of the last days alone, for which few packages need their older rows."""

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.history.loads import History
from catalog_admin.domain.history.skips import Skip, is_recent, judge_skips
from catalog_admin.domain.schedule.timetable import Schedules


def packages_concerned(catalog: Catalog, days: float | None) -> set[int]:
    """Those with a recent start that follows a flag or a row that is not held, and their batches."""
    first_runs = [catalog.runs_of(id)[0] for id in catalog.package_ids]
    starts = [run for run in (*first_runs, *_after_flags(catalog)) if is_recent(run, catalog.now, days)]
    return {each.package_id for run in starts for each in (run, catalog.top_run(run))}


def recent_skips(catalog: Catalog, days: float | None, restart_window_hours: float) -> list[Skip]:
    history, schedules = History(catalog), Schedules(catalog, restart_window_hours)
    runs = [r for r in _after_flags(catalog) if is_recent(r, catalog.now, days) and not catalog.is_earlier(r)]
    starts = filter(None, map(history.flagged_start, sorted(runs, key=lambda run: run.id)))
    return judge_skips(history, restart_window_hours, schedules.cycle_start, starts=starts)


def _after_flags(catalog: Catalog) -> list[Execution]:
    return [run for id in catalog.troubled_ids for _, run in catalog.after_flags(id)]
