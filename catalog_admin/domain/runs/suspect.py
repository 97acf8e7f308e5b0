"""Durations that the catalog's clock got wrong, or that measure no work. They stay out of statistics."""

from functools import cached_property
from statistics import median

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.clock import spans_skipped_hour
from catalog_admin.domain.catalog.rows import Execution, Feature, Status
from catalog_admin.domain.catalog.runs import NO_PARENT, Column, Runs
from catalog_admin.domain.catalog.settings import USE_UTC

_HOUR_SECONDS = 3600
_SHORT_SECONDS = 1800  # No zone is nearer to UTC than this, and not on it.
_RECENT_ROWS = 200


class SuspectDurations:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._local_clock = not catalog.settings.is_on(USE_UTC)
        self._absurd_ids = catalog.absurd.ids
        self.two_clocks_from_id = _two_clocks_from_id(catalog)

    def __contains__(self, run: Execution) -> bool:
        seconds = run.seconds
        if seconds is None:
            return False
        if self.two_clocks_from_id is not None and run.id >= self.two_clocks_from_id:
            return True
        if seconds < 0 or run.id in self._absurd_ids:
            return True
        return seconds >= _HOUR_SECONDS and self._is_inflated(run)

    def among(self, runs: Runs) -> Column:
        """Return which of many runs are suspect."""
        seconds, ids = runs.seconds, runs.ids
        found = (seconds < 0) | ((seconds >= _HOUR_SECONDS) & self._local_clock)
        if self._absurd_ids:
            found |= np.isin(ids, list(self._absurd_ids))
        if self.two_clocks_from_id is not None:
            found |= ids >= self.two_clocks_from_id
        found[found] = [run in self for run in runs.where(found)]
        return np.asarray(found)

    def sound_seconds(self, run: Execution) -> float | None:
        """Return how long the run took, or None if the clock spoiled that or something else ended it."""
        return None if run.status == Status.ABORTED or run in self else run.seconds

    def sound_seconds_of(self, runs: Runs) -> Column:
        """Return the column of `sound_seconds`."""
        return np.where(runs.take(self._are_unsound), np.nan, runs.seconds)

    @cached_property
    def _are_unsound(self) -> Column:
        found = np.zeros(len(self._catalog.executions), bool)  # Pages that stay zero take no memory.
        for runs in self._catalog.executions.in_parts():
            found[runs.places[runs.have_status(Status.ABORTED) | self.among(runs)]] = True
        return found

    def _is_inflated(self, run: Execution) -> bool:
        """Whether the run spans a skipped hour, and is nearer to the others' time without that hour."""
        if not self._spans_skipped_hour(run):
            return False
        runs = self._catalog.runs_of(run.package_id)
        others = runs.where(runs.succeeded & ~np.isnan(runs.seconds))
        are_plain = others.seconds < _HOUR_SECONDS
        are_plain[~are_plain] = [not self._spans_skipped_hour(other) for other in others.where(~are_plain)]
        usual: float = median(others.seconds[are_plain].tolist() or [0])
        return (run.seconds or 0) > usual + _HOUR_SECONDS / 2

    def _spans_skipped_hour(self, run: Execution) -> bool:
        return bool(self._local_clock and run.start and run.end and spans_skipped_hour(run.start, run.end))


def _two_clocks_from_id(catalog: Catalog) -> int | None:
    """Return the ID from which starts and ends are on different clocks, if they are.

    A 2018 catalog writes starts in UTC on request, but ends in local time regardless. The zone's offset is
    then in every duration: no run since is short, not even of packages that used to be.
    """
    if Feature.PACKAGE_TYPE in catalog.features or not catalog.settings.is_on(USE_UTC):
        return None

    runs = catalog.executions
    timed = runs.where(~np.isnan(runs.seconds) & ~runs.have_status(Status.ABORTED))
    short = timed.where((timed.seconds >= 0) & (timed.seconds < _SHORT_SECONDS))
    since = timed[timed.count_below(short[-1].id + 1) :] if short else timed
    if not since:
        return None
    changed = NO_PARENT in since.parent_ids and np.isin(since.package_ids, short.package_ids).sum() > 1
    return since[0].id if changed or not short or len(since) >= _RECENT_ROWS else None
