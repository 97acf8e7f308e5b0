"""The periods whose rows were deleted, as holes in the IDs show."""

from datetime import datetime, timedelta

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog

_WEEK = timedelta(days=7)  # Nobody purges what is younger.
_RESTART_JUMPS = (range(900, 1_010), range(9_000, 10_010))  # in the IDs, when SQL Server restarts
_FEWEST = 0.25  # of the rows that such a period usually holds
_ABOUT = 0.25


def purged_periods(catalog: Catalog) -> list[tuple[datetime, datetime]]:
    """Return the times between which about as many IDs are missing as such a period holds, oldest first.

    A restart of the server leaves a hole too, often just when nights were missed. That is no purge.
    """
    runs, start_of = catalog.executions, catalog.absurd.start_of
    first = catalog.first_whole_place
    holes = [
        (runs[at], runs[at + 1]) for at in (first + np.flatnonzero(np.diff(runs.ids[first:]) > 1)).tolist()
    ]
    began, ended = (start_of(runs[first]), start_of(runs[-1])) if holes else (None, None)
    if not (began and ended and began < ended):
        return []
    jumps = sum(after.id - before.id for before, after in holes if _may_be_restart(after.id - before.id))
    rate = (runs[-1].id - runs[first].id - jumps) / (ended - began).total_seconds()
    found = []
    for before, after in holes:
        since, until, missing = start_of(before), start_of(after), after.id - before.id - 1
        if (
            since
            and until
            and ended - until > _WEEK
            and (usual := rate * (until - since).total_seconds()) > 0
        ):
            fits = until - since > _WEEK and abs(missing / usual - 1) < _ABOUT
            if fits if _may_be_restart(missing) else missing >= _FEWEST * usual:
                found.append((since, until))
    return found


def _may_be_restart(missing: int) -> bool:
    return any(missing in jump for jump in _RESTART_JUMPS)
