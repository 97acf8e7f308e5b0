"""Keeping up with a catalog: when to read it from scratch, and when to try again."""

import time
from collections.abc import Callable
from typing import TypeVar

from catalog_admin.db.read.fingerprints import Fingerprints, read_fingerprints
from catalog_admin.db.read.reader import read_catalog
from catalog_admin.db.read.refresh import Baseline, refresh
from catalog_admin.db.server.failures import Transient
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.work import Work

T = TypeVar("T")

RETRY_WAITS = (1, 2, 4, 8, 15, 30)  # seconds; together as long as a paused Azure database takes to wake
GIVE_UP_SECONDS = 90
# A refresh cannot see a hand edit to the times of a finished run, or to most rows older than the period.
FULL_READ_AFTER_SECONDS = 3600


def with_retries(work: Work, read: Callable[[], T]) -> T:
    """Return what `read` gives, trying again after a passing fault. A write is never tried again."""
    began = time.monotonic()
    for retries, seconds in enumerate(RETRY_WAITS):
        try:
            return read()
        except Transient as failure:
            if retries == failure.most_retries or time.monotonic() - began > GIVE_UP_SECONDS:
                raise
            work.step(f"{failure.title} Trying again in {seconds} s")
            work.wait(seconds)
    return read()


class Follower:
    """Keeps one period of a catalog up to date. A read that fails or is cancelled changes nothing."""

    def __init__(self, source: Source, days: float | None) -> None:
        self.days = days
        self._source = source
        self._last: Catalog | Baseline | None = None  # A command never needs a baseline.
        self._fingerprints: Fingerprints = {}
        self._read_at = 0.0
        self._writes_seen = 0

    def read(self, work: Work, *, to_follow: bool = True) -> Catalog:
        """Read the period from scratch. Unless it is `to_follow`, the first refresh fetches more."""
        writes = self._source.writes_begun
        fingerprints = with_retries(work, lambda: self._fingerprints_now(work)) if to_follow else {}
        catalog = with_retries(work, lambda: read_catalog(self._source, work, self.days))
        self._last, self._fingerprints = catalog, fingerprints
        self._read_at, self._writes_seen = time.monotonic(), writes
        return catalog

    def refresh(self, work: Work) -> Catalog:
        """Fetch only what has changed, or read from scratch where that cannot be trusted."""
        last, recent = self._last, time.monotonic() - self._read_at < FULL_READ_AFTER_SECONDS
        # An undo can reopen a run so old that it is not held.
        if last and recent and self._writes_seen == self._source.writes_begun:
            old = last if isinstance(last, Baseline) else Baseline.of(last, self._fingerprints)
            if baseline := with_retries(work, lambda: refresh(self._source, old, work)):
                self._last = baseline
                return baseline.catalog
        return self.read(work)

    def holds_all_within(self, days: float | None) -> bool:
        """Whether it has read the whole history, and a period of `days` would read the same."""
        catalog = self._last.catalog if isinstance(self._last, Baseline) else self._last
        if catalog is None or catalog.gaps.period_from_id or not catalog.executions:
            return False
        return is_within(catalog.executions[0].start, catalog.now, days)

    def _fingerprints_now(self, work: Work) -> Fingerprints:
        layout = self._source.detect(work)
        with self._source.connect(work) as connection:
            return read_fingerprints(connection, layout)
