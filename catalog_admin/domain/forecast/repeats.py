"""Which finished loads a rerun of a batch would load again."""

from datetime import datetime

from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.result import Result
from catalog_admin.domain.start import LOADING, decide


def would_load_again(history: History, run: Execution, at: datetime | None = None) -> list[Package]:
    """Return the packages that finished in a batch run, and that no flag would make a rerun skip."""
    catalog, settings = history.catalog, history.catalog.settings
    found: dict[int, Package] = {}
    waiting = catalog.children(run)
    for row in waiting:
        package = catalog.package_of(row)
        start = decide(
            package,
            catalog.runs_of(package.id),
            at or catalog.now,
            settings.expiry_hours,
            settings.retry_limit,
        )
        if start not in LOADING:
            continue
        if catalog.has_children(row):
            waiting += catalog.children(row)
        elif history.result(row) in (Result.SUCCESS, Result.SKIPPED):
            found[package.id] = package
    return list(found.values())
