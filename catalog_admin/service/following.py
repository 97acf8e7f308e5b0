"""Keeping up with a catalog: when to read it from scratch, and when to try again."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from catalog_admin.db.read.logs import Logs
from catalog_admin.db.read.reader import read_catalog, with_traces
from catalog_admin.db.read.refresh import Baseline, read_checksums, refresh
from catalog_admin.db.schema import Layout
from catalog_admin.db.server.failures import Transient
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.work import Work

P = ParamSpec("P")
T = TypeVar("T")

RETRY_WAITS = (1, 2, 4, 8, 15, 30)  # seconds; together as long as a paused Azure database takes to wake
GIVE_UP_SECONDS = 90
FULL_READ_AFTER_SECONDS = 3600  # A refresh cannot see every hand edit to a run that ended long ago.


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


def ask(
    source: Source,
    work: Work,
    read: Callable[Concatenate[Connection, Layout, P], T],
    *args: P.args,
    **named: P.kwargs,
) -> T:
    """Return what `read` gives on a connection of its own, `with_retries`."""

    def connected() -> T:
        with source.connect(work) as connection:
            return read(connection, source.layout, *args, **named)

    return with_retries(work, connected)


@dataclass(frozen=True)
class _Longer:
    days: float | None
    catalog: Catalog
    latest: Catalog | None  # that it is up to date with

    def covers(self, days: float | None) -> bool:
        """Whether a period of `days` would read the same. A range of dates can be the whole history."""
        runs, is_whole = self.catalog.executions, not self.catalog.unread.period_from_id
        return days == self.days or bool(
            is_whole and runs and is_within(runs[0].start, self.catalog.now, days)
        )


class Follower:
    """Keeps the latest period up to date, and a longer one with it. A failed read changes nothing."""

    def __init__(self, source: Source, days: float | None) -> None:
        self._source, self._days = source, days
        self._last: Baseline | None = None
        self._longer: _Longer | None = None
        self._writes_seen = 0
        self._read_at = 0.0
        self.full_reads = 0

    @property
    def logs(self) -> Logs:
        return self._last.logs if self._last else Logs()

    def read(self, work: Work, *, to_follow: bool = True) -> Catalog:
        """Read the period from scratch. Unless it is `to_follow`, the first refresh does so again."""
        source, writes = self._source, self._source.writes_begun
        if not to_follow:
            return with_retries(work, lambda: read_catalog(source, work, self._days))
        with_retries(work, lambda: source.detect(work))
        checksums = ask(source, work, read_checksums)
        catalog = with_retries(work, lambda: read_catalog(source, work, self._days))
        logs = ask(source, work, Logs().surveyed, catalog.unread.period_from_id)
        self._last, self._longer = Baseline(catalog, checksums, logs), None
        self._read_at, self._writes_seen, self.full_reads = time.monotonic(), writes, self.full_reads + 1
        return catalog

    def refresh(self, work: Work) -> Catalog:
        """Fetch only what has changed, or read from scratch where that cannot be trusted."""
        last, is_recent = self._last, time.monotonic() - self._read_at < FULL_READ_AFTER_SECONDS
        # An undo can reopen a run so old that it is not held.
        is_trusted = is_recent and self._writes_seen == self._source.writes_begun
        if last and is_trusted and (new := with_retries(work, lambda: refresh(self._source, last, work))):
            self._last = new
            return new.catalog
        return self.read(work)

    def over(self, days: float | None, work: Work) -> Catalog:
        """Return a longer period. It is read once, and then takes its changes from the latest period."""
        longer, latest, reads = self._longer, self._last.catalog if self._last else None, self.full_reads
        if longer is None or not longer.covers(days):
            longer = self._longer = None  # It can be huge.
            longer = _Longer(days, with_retries(work, lambda: read_catalog(self._source, work, days)), latest)
        elif latest and longer.latest is not latest:
            longer = _Longer(longer.days, self._brought_up_to(latest, longer, work), latest)
        if reads == self.full_reads:  # or else a full read has overtaken it
            self._longer = longer
        return longer.catalog

    def _brought_up_to(self, latest: Catalog, longer: _Longer, work: Work) -> Catalog:
        old, is_quiet = longer.catalog, longer.latest and longer.latest.executions is latest.executions
        new = replace(
            latest,
            executions=old.executions.with_rows(() if is_quiet else latest.executions),
            unread=old.unread,
            packages={**old.packages, **latest.packages},
            counted=old.counted | latest.counted,
            mark_movers=old.mark_movers | latest.mark_movers,
        )
        if is_quiet and new.packages == old.packages:
            return new
        return ask(self._source, work, with_traces, new, old, logs=self.logs)
