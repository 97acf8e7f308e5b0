"""Which finished loads a rerun of a batch would load again."""

from datetime import datetime

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.result import Result
from catalog_admin.domain.start import LOADING, Start, decide


def would_load_again(history: History, run: Execution, at: datetime | None = None) -> list[Package]:
    """Return the packages of a batch run that have loaded for it, and that no flag would make a rerun skip.

    They finished in it, or have loaded in its cycle some other way: by hand, or in a run that it overlapped.
    """
    catalog, settings = history.catalog, history.catalog.settings
    since = history.schedules.cycle_start(run) or likely_start(catalog, run)
    found: dict[int, Package] = {}
    # The last load names the packages that this run did not reach.
    sources = filter(None, (run, history.last_load(run.package_id, run.id)))
    waiting = [(row, source == run) for source in sources for row in catalog.children(source)]
    for row, is_own in waiting:
        package = catalog.package_of(row)
        start = decide(
            package,
            catalog.deciding_runs_of(package.id),
            at or catalog.now,
            settings.expiry_hours,
            settings.retry_limit,
        )
        if start not in LOADING and not (start == Start.SKIP and history.ignores_flags(row)):
            continue
        if catalog.has_children(row):
            waiting += [(child, is_own) for child in catalog.children(row)]
        elif package.id not in catalog.batch_ids:
            finished = is_own and history.result(row) in (Result.SUCCESS, Result.SKIPPED)
            loaded = history.time_of(history.last_load(package.id))
            if finished or (since and loaded and loaded > since):
                found[package.id] = package
    return list(found.values())
