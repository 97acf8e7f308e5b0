"""Acknowledged findings and silenced batches. They stop alerts, and hide nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from catalog_admin.domain.alerts.standing import CatalogStanding, Extent, trouble_key
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.wording import moment


@dataclass(frozen=True)
class Acknowledgement:
    extent: Extent
    note: str
    by: str
    at: datetime  # with a time zone, like every time here: these are not on the catalog's clock

    @property
    def words(self) -> str:
        return f"Acknowledged by {self.by} at {moment(self.at.replace(tzinfo=None))}{_noted(self.note)}"


@dataclass(frozen=True)
class Silence:
    batch_id: int | None  # None for the whole catalog
    until: datetime
    note: str = ""
    known: Mapping[str, Extent] = field(default_factory=dict)  # the troubles when it began

    @property
    def words(self) -> str:
        return f"Silenced until {moment(self.until.replace(tzinfo=None))}{_noted(self.note)}"

    def covers(self, key: str, subject_id: int | None, extent: Extent) -> bool:
        """Whether it applies to a trouble. A critical one that is new or worse gets through."""
        if self.batch_id not in (None, subject_id):
            return False
        return extent.severity != Severity.CRITICAL or (
            key in self.known and extent.is_within(self.known[key])
        )


def _noted(note: str) -> str:
    return f": {note}" if note else "."


Mute = Acknowledgement | Silence


@dataclass(frozen=True)
class Mutes:
    """All that is acknowledged or silenced in one catalog."""

    acknowledged: Mapping[str, Acknowledgement] = field(default_factory=dict)  # by `trouble_key`
    silences: tuple[Silence, ...] = ()

    def covering(self, standing: CatalogStanding, now: datetime) -> dict[str, Mute]:
        """Return what mutes each trouble that is muted, by its key."""
        found: dict[str, Mute] = {}
        for key, trouble in standing.troubles.items():
            for silence in self.silences:
                if now < silence.until and silence.covers(key, trouble.finding.subject_id, trouble.extent):
                    found[key] = silence
            if key in self.acknowledged and trouble.extent.is_within(self.acknowledged[key].extent):
                found[key] = self.acknowledged[key]
        return found

    def silence_of(self, batch_id: int | None, now: datetime) -> Silence | None:
        return next((s for s in self.silences if s.batch_id == batch_id and now < s.until), None)

    def with_acknowledged(
        self, standing: CatalogStanding, key: str, note: str, by: str, now: datetime
    ) -> "Mutes":
        made = Acknowledgement(standing.troubles[key].extent, note, by, now)
        return replace(self, acknowledged={**self.acknowledged, key: made})

    def without_acknowledged(self, key: str) -> "Mutes":
        return replace(self, acknowledged={k: a for k, a in self.acknowledged.items() if k != key})

    def with_silence(
        self, standing: CatalogStanding, batch_id: int | None, until: datetime, note: str
    ) -> "Mutes":
        known = {key: trouble.extent for key, trouble in standing.troubles.items()}
        others = self.without_silence(batch_id).silences
        return replace(self, silences=(*others, Silence(batch_id, until, note, known)))

    def without_silence(self, batch_id: int | None) -> "Mutes":
        return replace(self, silences=tuple(s for s in self.silences if s.batch_id != batch_id))

    def without_lapsed(self, standing: CatalogStanding, read_at: datetime) -> "Mutes":
        """Return a copy without what has ended. An acknowledgement made after `read_at` is kept."""
        muted = self.covering(standing, read_at)
        return Mutes(
            {key: a for key, a in self.acknowledged.items() if muted.get(key) is a or a.at >= read_at},
            tuple(silence for silence in self.silences if read_at < silence.until),
        )


def mute_of(finding: Finding, muted: Mapping[str, Mute]) -> Mute | None:
    return None if finding.severity == Severity.INFO else muted.get(trouble_key(finding))
