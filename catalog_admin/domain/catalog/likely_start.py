"""About when a run began, where its own start is missing or absurd."""

from datetime import datetime

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution


def likely_start(catalog: Catalog, run: Execution) -> datetime | None:
    """Return the run's start, or else the nearest sound time in its batch run."""
    absurd = catalog.absurd
    if run.start and run.id not in absurd.starts:
        return run.start
    if own := next(filter(None, map(absurd.start_of, catalog.children(run))), absurd.last_time_of(run)):
        return own
    if (parent := catalog.parent(run)) is None:
        return None
    before = (absurd.last_time_of(row) for row in catalog.children(parent) if row.id < run.id)
    return max(filter(None, before), default=absurd.start_of(parent))
