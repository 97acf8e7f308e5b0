"""Keeping up with a catalog: how much of it to read, when to read it afresh, and when to try again."""

import time
from collections.abc import Callable
from typing import TypeVar

from catalog_admin.db.read.reader import glance, read_catalog
from catalog_admin.db.read.refresh import Baseline, refresh
from catalog_admin.db.server.failures import Transient
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.service.reading import Reading, analyse
from catalog_admin.service.user_data import preferences
from catalog_admin.work import Work

T = TypeVar("T")

USUAL_DAYS = 90
RETRY_WAITS = (1, 2, 4, 8, 15, 30)  # seconds; together as long as a paused Azure database takes to wake
GIVE_UP_SECONDS = 90
# A refresh cannot see a hand edit to the times of a finished run, or to most rows older than the period.
AFRESH_AFTER_SECONDS = 3600


def with_retries(work: Work, read: Callable[[], T]) -> T:
    """For reads only. A write is never tried again by itself."""
    began = time.monotonic()
    for seconds in RETRY_WAITS:
        try:
            return read()
        except Transient as failure:
            if time.monotonic() - began > GIVE_UP_SECONDS:
                raise
            work.step(f"{failure.title} Trying again in {seconds} s")
            work.wait(seconds)
    return read()


class Follower:
    """A read that fails or is cancelled leaves the last one as it was."""

    def __init__(self, source: Source, identity: str) -> None:
        self.most: int | None = None  # executions to hold
        self._source = source
        self._identity = identity
        self._days: float | None = USUAL_DAYS
        self._last: tuple[Baseline | None, Reading] | None = None  # A command never needs a baseline.
        self._read_at = 0.0
        self._writes_seen = 0

    def glance(self, work: Work) -> Reading | None:
        catalog = with_retries(work, lambda: glance(self._source, work))
        return self._analysed(catalog, work) if catalog else None

    def read(self, work: Work, days: float | None) -> Reading:
        writes = self._source.writes_begun
        old = self._last[1].catalog if self._last else None
        catalog = with_retries(work, lambda: read_catalog(self._source, work, days, self.most, previous=old))
        reading = self._analysed(catalog, work)
        self._last, self._days, self._read_at = (None, reading), days, time.monotonic()
        self._writes_seen = writes
        return reading

    def refresh(self, work: Work) -> Reading:
        recent = time.monotonic() - self._read_at < AFRESH_AFTER_SECONDS
        # An undo can reopen a run so old that it is not held.
        if self._last and recent and self._writes_seen == self._source.writes_begun:
            kept, previous = self._last
            old = kept or Baseline.of(previous.catalog)
            if baseline := with_retries(work, lambda: refresh(self._source, old, work)):
                reading = self._analysed(baseline.catalog, work, previous)
                self._last = baseline, reading
                return reading
        return self.read(work, self._days)

    def _analysed(self, catalog: Catalog, work: Work, previous: Reading | None = None) -> Reading:
        work.step("Working out the answers")
        reading = analyse(catalog, preferences.load(self._identity), previous)
        work.check()
        return reading
