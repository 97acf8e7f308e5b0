"""An open catalog."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from catalog_admin.db.read import reader
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Feature
from catalog_admin.domain.catalog.rows import LoggedError, RowCount
from catalog_admin.domain.wording import count, listing
from catalog_admin.errors import AdminError
from catalog_admin.service.following import USUAL_DAYS, Follower, with_retries
from catalog_admin.service.reading import Reading
from catalog_admin.service.user_data.profiles import Environment, Profile
from catalog_admin.work import Work


class SourceKind(StrEnum):
    SERVER = "server"
    DEMO = "demo"
    EXPORT = "export"
    SNAPSHOT = "snapshot"
    PRACTICE = "practice copy"


@dataclass(frozen=True, eq=False)
class Session:
    source: Source  # for the service layer only
    kind: SourceKind
    identity: str  # the same each time that this catalog is opened
    server: str  # or the path of the file
    profile: Profile | None = None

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
        """Every session starts without."""
        return self.source.writable

    def allow_changes(self, allowed: bool = True) -> None:
        if allowed and self.why_unchangeable:
            raise AdminError(self.why_unchangeable, "Hand the script to someone who may run it (--script).")
        self.source.writable = allowed

    def read(self, work: Work, days: float | None = USUAL_DAYS) -> Reading:
        """Afresh. Of a large catalog, its last `days` of activity and whatever else a status needs."""
        return self._follower.read(work, days)

    def refresh(self, work: Work) -> Reading:
        """The same period as last time, fetching only what has changed."""
        return self._follower.refresh(work)

    def glance(self, work: Work) -> Reading | None:
        """A quick, pending look at a large catalog. None if it is small enough to read at once."""
        return self._follower.glance(work)

    def limit_rows(self, most: int) -> None:
        self._follower.most = most

    def describe(self, work: Work) -> str:
        """What was found on connecting. It reads the small tables, which also proves the permission."""
        layout = self.source.layout
        with self.source.connect(work) as connection:
            packages, settings = (
                reader.read_packages(connection, layout),
                reader.read_settings(connection, layout),
            )
        absent = sorted(set(Feature) - layout.features)
        lacks = f" It lacks {listing(absent, len(absent))}, which it can do without." if absent else ""
        found = f"{self.database} holds {count(len(packages), 'package')} in schema {layout.schema}."
        return f"{found} {settings.expiry_sentence}{lacks}"

    def errors(self, execution_ids: Collection[int], work: Work) -> list[LoggedError]:
        return with_retries(work, lambda: reader.read_errors(self.source, execution_ids, work))

    def row_counts(self, execution_ids: Collection[int], work: Work) -> list[RowCount]:
        return with_retries(work, lambda: reader.read_row_counts(self.source, execution_ids, work))

    @cached_property
    def _follower(self) -> Follower:
        return Follower(self.source, self.identity)

    def close(self) -> None:
        self.source.close()
