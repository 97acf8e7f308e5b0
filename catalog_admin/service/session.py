"""An open catalog, and the one owner of what has been read of it.

A page or command asks its question and gets a whole `Analysis`. What that takes is decided here. Once it has
been `read` or refreshed, as by the window or a watcher, every table is read before an analysis is returned.
Until then, volumes, jobs and reloads are read when an answer first needs them, so keep the session open.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import TypeVar

from catalog_admin.db.read.elsewhere import read_unread_loads
from catalog_admin.db.read.old_runs import read_old_run
from catalog_admin.db.read.reader import read_clock_and_settings
from catalog_admin.db.read.rows import read_errors, read_row_counts
from catalog_admin.db.read.ssisdb import SsisdbReader
from catalog_admin.db.source import Source
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, LoggedError, RowCount, UnreadLoads
from catalog_admin.domain.catalog.run_lookup import RunName
from catalog_admin.domain.changes.pauses import only_enabling, pauses_of
from catalog_admin.domain.comparison.identity import Sighting
from catalog_admin.domain.precedence.links import lineage_runs
from catalog_admin.domain.preferences import Preferences
from catalog_admin.errors import AdminError
from catalog_admin.service.deferred import deferred
from catalog_admin.service.following import Follower, ask, with_retries
from catalog_admin.service.job_reader import JobReader
from catalog_admin.service.reload_reader import ReloadReader
from catalog_admin.service.user_data import journal, known_catalogs, preferences
from catalog_admin.service.user_data.profiles import Environment, Profile
from catalog_admin.service.volume_reader import VolumeReader
from catalog_admin.work import Work

T = TypeVar("T")

LATEST_DAYS = 90  # of a large catalog, read in full for its latest state


class SourceKind(StrEnum):
    SERVER = "server"
    DEMO = "demo"
    EXPORT = "export"
    SNAPSHOT = "snapshot"
    PRACTICE = "practice copy"


@dataclass(eq=False)
class Session:
    source: Source  # for the service layer only
    kind: SourceKind
    identity: str  # the same each time that this catalog is opened
    server: str  # or the path of the file
    profile: Profile | None = None

    def __post_init__(self) -> None:
        self.key = self.identity  # among the known catalogs. It differs once the user links it to another.
        self.sighting: Sighting | None = None  # what it was recognised by
        self.remarks: list[str] = []  # on what it was taken for
        self.catch_up: Callable[[Work], None] = lambda _: None  # with what was linked or shared meanwhile
        self.on_longer: Callable[[Analysis], None] = lambda _: None  # for each that `over` makes
        self._follower, self._jobs = Follower(self.source, LATEST_DAYS), JobReader(self.source)
        self._latest: Analysis | None = None
        self._unread_loads: tuple[UnreadLoads, ...] | None = None
        self._longer: tuple[Catalog, Analysis] | None = None  # for the longer period last asked about
        self._start_afresh()

    @property
    def journal_key(self) -> str:
        """A server and its files have separate journals, since an old file must not settle a change."""
        return journal.key_for(self.key, self.kind == SourceKind.SERVER) if self.sighting else self.key

    @property
    def database(self) -> str:
        return self.source.name

    @property
    def name(self) -> str:
        if self.kind != SourceKind.SERVER:
            return self.database
        return (self.profile and self.profile.name) or f"{self.database} on {self.server}"

    @property
    def environment(self) -> Environment | None:
        return self.profile.environment if self.profile else None

    @property
    def label(self) -> str:
        """The word that says what is at stake: production, test, demo, export and so on."""
        return str(self.environment or self.kind)

    @property
    def why_unchangeable(self) -> str | None:
        if self.kind in (SourceKind.EXPORT, SourceKind.SNAPSHOT):
            return "Exports and snapshots are evidence, and cannot be changed."
        return "This connection is saved as read-only." if self.profile and self.profile.read_only else None

    @property
    def changes_allowed(self) -> bool:
        """Whether writes are allowed now. Every session starts read-only."""
        return self.source.writable

    def allow_changes(self, allowed: bool = True) -> None:
        if allowed and (reason := self.why_unchangeable) is not None:
            raise AdminError(reason, "Hand the script to someone who may run it (--script).")
        self.source.writable = allowed

    def read(self, work: Work) -> Analysis:
        """Return the latest state, read from scratch."""
        self._longer = None
        return self._keep(self._follower.read(work), work)

    def refresh(self, work: Work) -> Analysis:
        """Return the latest state, fetching only what has changed."""
        self._longer = None
        return self._keep(self._follower.refresh(work), work)

    def latest(self, work: Work) -> Analysis:
        """Return the latest state as it was last read, reading it if it never was."""
        return self._latest or self._keep(self._follower.read(work, to_follow=False), work)

    def settings(self, work: Work) -> Catalog:
        """Return a catalog with only its clock and settings."""
        with_retries(work, lambda: self.source.detect(work))
        return ask(self.source, work, lambda on, _: read_clock_and_settings(self.source, on, work))

    def now(self, work: Work) -> datetime:
        """Return the catalog's time as it was last read, without reading the runs for that."""
        return (self._latest.catalog if self._latest else self.settings(work)).now

    def over(self, days: float | None, work: Work) -> Analysis:
        """Return an analysis that covers the last `days`, or the whole history for None."""
        is_usual = days is not None and days <= LATEST_DAYS
        if is_usual or (self._latest and not self._latest.catalog.unread.period_from_id):
            return self.latest(work)
        # Until the next refresh, pages that ask about the same period share one analysis, which can be huge.
        catalog, kept = self._follower.over(days, work), self._longer
        if kept is None or kept[0] is not catalog:
            kept = self._longer = None
            kept = self._longer = catalog, self._analyse(catalog, self._longer_volumes, work)
            self.on_longer(kept[1])
        return kept[1]

    def about_runs(self, names: Iterable[str | int], work: Work) -> Analysis:
        """Return the latest state, in which each of these runs is whole if it exists, however old."""
        latest = self.latest(work)
        catalog = latest.catalog
        for name in names:
            catalog = self._with_run(catalog, RunName(str(name)), work)
        return latest if catalog is latest.catalog else replace(latest, catalog=catalog)

    def about_run(self, name: str | int, work: Work) -> tuple[Analysis, Execution]:
        """Return a run, by its ID or Data Factory run ID, with an analysis that can tell its story."""
        wanted = RunName(str(name))
        analysis = self.about_runs([name], work)
        if (run := wanted.find_in(analysis.catalog)) is None:
            raise wanted.not_found(analysis.catalog)
        return analysis, run

    def about_batch(self, batch_id: int, work: Work, run_ids: Iterable[int] = ()) -> Analysis:
        """Return the latest state, with a batch's last run, last two successes and these runs whole."""
        catalog = self.latest(work).catalog
        runs = [*lineage_runs(catalog, batch_id), *catalog.runs_of(batch_id)[-1:]]
        return self.about_runs([*(run.id for run in reversed(runs)), *run_ids], work)

    def unread_loads(self, work: Work) -> tuple[UnreadLoads, ...]:
        """Return what the other tables of runs held on connecting, or at the last refresh."""
        if self._unread_loads is None:
            self._unread_loads = read_unread_loads(self.source, work)
        return self._unread_loads

    def preferences(self, catalog: Catalog | None = None) -> Preferences:
        """Return what is stated about this catalog, which by default is as it was last read."""
        stated, latest = preferences.load(self.identity), self._latest
        catalog = catalog or (latest.catalog if latest else None)
        return stated.about(catalog) if catalog and not known_catalogs.has_links(self.identity) else stated

    def change_preferences(self, change: Callable[[Preferences], Preferences]) -> None:
        """Save a change on top of whatever another copy of the program has saved meanwhile."""
        file = self.sighting if self.kind != SourceKind.SERVER else None  # It may be a copy's.
        witness = file.landmarks.witness() if file else None
        preferences.update(self.identity, lambda kept: change(kept).witnessed(kept, witness))

    def with_saved_preferences(self, work: Work) -> Analysis:
        """Return the latest state under the preferences as they are now, without reading it again."""
        latest = self.latest(work)
        updated = replace(latest, preferences=self.preferences())
        if self._latest is latest:  # or else a refresh has overtaken it
            self._latest, self._longer = updated, None
        return self.latest(work)

    def _with_run(self, catalog: Catalog, name: RunName, work: Work) -> Catalog:
        run = name.find_in(catalog)
        if catalog.unread.period_from_id and not (run and catalog.can_tell_story_of(catalog.top_run(run))):
            return with_retries(work, partial(read_old_run, self.source, catalog, name, work))
        return catalog

    def _start_afresh(self) -> None:
        self._full_reads, self.ssisdb = self._follower.full_reads, SsisdbReader(self.source)
        self._volumes, self._longer_volumes = VolumeReader(self.source), VolumeReader(self.source)
        self._reloads = ReloadReader(self.source)

    def _keep(self, catalog: Catalog, work: Work) -> Analysis:
        if self._latest:  # Opening has just done so otherwise.
            self.catch_up(work)
            self._unread_loads = None
        if self._full_reads != self._follower.full_reads:
            self._start_afresh()
        self._latest, self._longer = self._analyse(catalog, self._volumes, work), None
        return self._latest

    def _analyse(self, catalog: Catalog, volumes: VolumeReader, work: Work) -> Analysis:
        def needed(read: Callable[[], T]) -> T:
            return read() if self._follower.full_reads else deferred(read)

        catalog = with_retries(work, partial(self.ssisdb.with_executions, catalog, work))
        if unread_loads := self.unread_loads(work):
            catalog = replace(catalog, unread_loads=unread_loads)
        entries = self._journal()
        jobs = needed(lambda: self._jobs.read(catalog, work))
        readings = needed(lambda: volumes.read(catalog, self._follower.logs, work))
        reloads = needed(
            lambda: self._reloads.read(catalog, entries, readings.rows, self._follower.logs, work)
        )
        work.step("Working out the answers")
        made = (
            (e.seen.since, only_enabling(e.change)) if e.seen else (e.catalog_time, e.change)
            for e in entries
            if e.changed_rows
        )
        pauses = pauses_of(made, catalog)
        return Analysis(
            catalog, self.preferences(catalog), readings=readings, pauses=pauses, reloads=reloads, jobs=jobs
        )

    def _journal(self) -> list[journal.Entry]:
        try:
            return journal.load(self.journal_key)
        except AdminError:  # A damaged journal excuses nothing, and its own page says what is wrong.
            return []

    def errors(self, execution_ids: Collection[int], work: Work) -> list[LoggedError]:
        return with_retries(work, lambda: read_errors(self.source, execution_ids, work))

    def row_counts(self, execution_ids: Collection[int], work: Work) -> list[RowCount]:
        return with_retries(work, lambda: read_row_counts(self.source, execution_ids, work))

    def close(self) -> None:
        self.source.close()
