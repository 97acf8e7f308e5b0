"""Empty loads that left their marks where they were, so that the next load read from the same place."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.catalog.volumes import ByRun
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.volumes.feed import weekdays
from catalog_admin.domain.volumes.mark_values import is_before, is_date

_SELDOM = 3  # loads on its day of the week for each empty one


def rare_empty_loads(
    catalog: Catalog, rows: ByRun, first_new: Mapping[int, int]
) -> Iterator[tuple[int, Runs]]:
    """Yield each package's loads whose marks are worth reading, after the ID to read from.

    They moved no rows on a day of the week that seldom is empty, between two loads that moved some.
    `first_new` has each package's first run that is news. Empty spells that ended before it are left out.
    """
    runs = catalog.executions.after(catalog.unread.period_from_id - 1)
    empty = runs.where(runs.succeeded & (rows.at(runs.ids) == 0))
    for id in set(np.unique(empty.package_ids).tolist()).intersection(first_new):
        own = catalog.runs_of(id).after(catalog.unread.period_from_id - 1)
        own = own.where(own.succeeded)
        days, has_rows = weekdays(own.starts), rows.at(own.ids) > 0
        is_rare = (_SELDOM * np.bincount(days, ~has_rows, 7) <= np.bincount(days, minlength=7))[days]
        earlier = has_rows.cumsum()
        known = max(has_rows[: own.count_below(first_new[id])].sum(), 1)
        if found := own.where(~has_rows & is_rare & (earlier >= known) & (earlier < has_rows.sum())):
            yield own.where(has_rows).before(found[0].id)[-1].id, found


def left_unmoved(
    catalog: Catalog, runs: Collection[Execution], moves: Mapping[int, Sequence[MarkMove]]
) -> frozenset[int]:
    """Return the runs that are shown to have left every mark of their package where it was."""
    marks = grouped(catalog.marks, lambda mark: mark.package_id)
    return frozenset(
        run.id
        for run in runs
        if all(_went_on_after(mark, moves.get(mark.id, ()), run) for mark in marks[run.package_id])
    )


def still_lies_before(mark: Mark, run: Execution) -> bool:
    """Whether a mark has moved, but not since a run began."""
    has_moved = mark.previous_value not in (None, mark.value)
    return has_moved and (mark.execution_id or run.id) < run.id and _is_behind(mark, mark.value, run)


def _went_on_after(mark: Mark, moves: Sequence[MarkMove], run: Execution) -> bool:
    """Whether a later run moved a mark on from where it was before this one."""
    at = sum((move.execution_id or 0) < run.id for move in moves)
    if not 0 < at < len(moves):
        return False
    value, following = moves[at - 1].value, moves[at]
    return (
        following.execution_id != run.id
        and following.previous_value == value
        and _is_behind(mark, value, run)
    )


def _is_behind(mark: Mark, value: str | None, run: Execution) -> bool:
    """Whether a value can lie before a run's rows. A date that has jumped ahead passes over them."""
    return not is_date(value) or is_before(mark, value, str(run.start))
