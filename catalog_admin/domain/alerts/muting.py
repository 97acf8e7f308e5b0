"""Acknowledged findings and silenced batches. They stop alerts, and hide nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from catalog_admin.domain.alerts.standing import CatalogStanding, Extent, trouble_key
from catalog_admin.domain.catalog.witness import Witness, can_end, is_about, witness_of
from catalog_admin.domain.findings.incidents import Incident
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.wording import moment

_ZONES_APART = timedelta(days=1)
UNPLANNED_EFFECT = "A critical finding that is new or worse still alerts."
PLANNED_EFFECT = "As maintenance, it holds critical alerts too. What is still open at its end is sent then."


@dataclass(frozen=True)
class Acknowledgement:
    extent: Extent
    note: str
    by: str
    at: datetime  # with a time zone, like every time here: these are not on the catalog's clock
    witness: Witness | None = None

    @property
    def words(self) -> str:
        return f"Acknowledged by {self.by} at {moment(self.at.replace(tzinfo=None))}{_noted(self.note)}"


@dataclass(frozen=True)
class Silence:
    batch_id: int | None  # None for the whole catalog
    until: datetime
    note: str = ""
    known: Mapping[str, Extent] = field(default_factory=dict)  # the troubles when it was set
    starts: datetime | None = None  # if it was set in advance
    by: str = ""
    witness: Witness | None = None

    @property
    def words(self) -> str:
        start = f"from {moment(self.starts.replace(tzinfo=None))} " if self.starts else ""
        by = f" by {self.by}" if self.by else ""
        return f"Silenced {start}until {moment(self.until.replace(tzinfo=None))}{by}{_noted(self.note)}"

    @property
    def effect(self) -> str:
        return PLANNED_EFFECT if self.starts else UNPLANNED_EFFECT

    def holds_at(self, now: datetime) -> bool:
        return (self.starts or now) <= now < self.until

    def overlaps(self, other: "Silence") -> bool:
        pairs = (self, other), (other, self)
        return self.batch_id == other.batch_id and all(not a.starts or a.starts < b.until for a, b in pairs)

    def covers(self, key: str, subject_id: int | None, extent: Extent) -> bool:
        """Whether it applies to a trouble. Unless it is planned, a new or worse critical one gets through."""
        if self.batch_id not in (None, subject_id):
            return False
        if self.starts:  # Maintenance causes critical findings. Those that outlast it are told at its end.
            return True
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
        silences = [each for each in self.silences if is_about(each.witness, standing.catalog)]
        for key, trouble in standing.troubles.items():
            for silence in silences:
                if silence.holds_at(now) and silence.covers(key, trouble.finding.subject_id, trouble.extent):
                    found[key] = silence
            made = self.acknowledged.get(key)
            if made and trouble.extent.is_within(made.extent) and is_about(made.witness, standing.catalog):
                found[key] = made
        for key, trouble in standing.troubles.items():
            if trouble.is_echo and not isinstance(found.get(key), Acknowledgement):
                for cause in map(found.get, sorted(trouble.outage)):
                    if isinstance(cause, Acknowledgement) and cause.extent.is_as_severe_as(trouble.extent):
                        found[key] = cause
        return found

    def excuses_no_check(self, highest_id: int, now: datetime) -> bool:
        """Whether the whole catalog is silenced. A file with runs beyond those last seen may be a copy's."""
        whole = (each for each in self.silences if each.batch_id is None and each.holds_at(now))
        return any(not (s.witness and s.witness.is_of_file and s.witness.id > highest_id) for s in whole)

    def silences_of(self, batch_id: int | None, now: datetime) -> list[Silence]:
        """Return the one that holds and those to come, in order."""
        left = (s for s in self.silences if s.batch_id == batch_id and now < s.until)
        return sorted(left, key=lambda silence: silence.until)

    def with_acknowledged(
        self, standing: CatalogStanding, key: str, note: str, by: str, now: datetime
    ) -> "Mutes":
        """Return a copy with a trouble acknowledged, and with it all others of its incident."""
        keys = sorted({key, *standing.troubles[key].outage})
        witness = witness_of(standing.catalog)
        made = {k: Acknowledgement(standing.troubles[k].extent, note, by, now, witness) for k in keys}
        return replace(self, acknowledged={**self.acknowledged, **made})

    def without_acknowledged(self, key: str) -> "Mutes":
        return replace(self, acknowledged={k: a for k, a in self.acknowledged.items() if k != key})

    def with_silence(
        self,
        standing: CatalogStanding,
        batch_id: int | None,
        until: datetime,
        note: str,
        starts: datetime | None = None,
        by: str = "",
    ) -> "Mutes":
        """Return a copy with a silence, in the place of any for the same batch that it overlaps."""
        known = {key: trouble.extent for key, trouble in standing.troubles.items()}
        made = Silence(batch_id, until, note, known, starts, by, witness_of(standing.catalog))
        return replace(self, silences=(*(s for s in self.silences if not s.overlaps(made)), made))

    def unwitnessed(self) -> "Mutes":
        """Return a copy that applies to any history, for catalogs that the user has linked."""
        acknowledged = {key: replace(each, witness=None) for key, each in self.acknowledged.items()}
        return Mutes(acknowledged, tuple(replace(each, witness=None) for each in self.silences))

    def without_silence(self, batch_id: int | None) -> "Mutes":
        return replace(self, silences=tuple(s for s in self.silences if s.batch_id != batch_id))

    def without_lapsed(self, standing: CatalogStanding, read_at: datetime) -> "Mutes":
        """Return a copy without what has ended. An acknowledgement made after `read_at` is kept."""
        if standing.is_partial:
            return self
        muted, catalog = self.covering(standing, read_at), standing.catalog

        def has_ended(
            silence: Silence,
        ) -> bool:  # by both clocks, or one that is fast would end it for a team
            return (
                silence.until <= read_at and silence.until.replace(tzinfo=None) < catalog.now - _ZONES_APART
            )

        def is_of_a_copy(silence: Silence) -> bool:
            return not is_about(silence.witness, catalog) and can_end(silence.witness, catalog)

        return Mutes(
            {
                key: made
                for key, made in self.acknowledged.items()
                if muted.get(key) is made or made.at >= read_at or not can_end(made.witness, catalog)
            },
            tuple(each for each in self.silences if not (has_ended(each) or is_of_a_copy(each))),
        )


def mute_of(finding: Finding, muted: Mapping[str, Mute]) -> Mute | None:
    return None if finding.severity == Severity.INFO else muted.get(trouble_key(finding))


def mute_of_incident(incident: Incident, muted: Mapping[str, Mute]) -> Mute | None:
    """Return what mutes an incident, unless some part of it still alerts."""
    mutes = [mute_of(part, muted) for part in incident.alerting]
    return mutes[0] if mutes and all(mutes) else None
