"""A catalog's health, as All catalogs, the tabs, the title and the tray give it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from catalog_admin.domain.alerts.standing import CatalogStanding
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.findings.incidents import IncidentTally
from catalog_admin.domain.findings.model import Severity
from catalog_admin.domain.wording import count, day_and_time, listing
from catalog_admin.errors import AdminError
from catalog_admin.service.columns.tones import Tone

SEVERITY_TONES = {Severity.CRITICAL: Tone.BAD, Severity.WARNING: Tone.WARNING, Severity.INFO: Tone.INFO}
FRESH_FOR = timedelta(minutes=15)  # After that, a server that nobody watches is no longer called OK.
_OK, _WAS_OK, _CANNOT = "OK", "Was OK", "Cannot check"


@dataclass(frozen=True)
class Health:
    rank: int  # the worst first
    state: str
    tone: Tone
    tally: IncidentTally = field(default_factory=IncidentTally)
    incident: str = ""  # the worst, or why it cannot be checked
    running: str = ""
    next_start: str = ""
    as_of: datetime | None = None

    @property
    def brief(self) -> str:
        """The worst part of its state, for a tab."""
        return self.state.partition(", ")[0] if self.as_of else ""

    @property
    def needs_attention(self) -> bool:
        return self.tone in (Tone.BAD, Tone.WARNING)

    def outdated(self) -> "Health":
        return replace(self, state=_WAS_OK, tone=Tone.MUTED) if self.state == _OK else self


CHECKING = Health(3, "Checking…", Tone.MUTED)
NOT_CHECKED = Health(5, "Not checked", Tone.MUTED)


def health_of(standing: CatalogStanding, muted: Collection[str]) -> Health:
    is_live = standing.catalog.now_from == NowFrom.SERVER  # In a file, nothing runs and nothing is to come.
    found, start = standing.found, standing.next_start if is_live else None
    rank, tone = (
        (0, Tone.BAD) if found.tally.critical else (2, Tone.WARNING) if found.tally.total else (4, Tone.GOOD)
    )
    is_muted = standing.troubles and all(key in muted for key in standing.troubles)
    return Health(
        rank,
        (found.tally.words or _OK) + (", no alerts" if is_muted else ""),
        tone,
        found.tally,
        found.incidents[0].lead.summary if found.tally.total else found.headline,
        listing(standing.running_names, 2) if is_live else "",
        f"{day_and_time(start[0], found.now)}, {start[1]}" if start else "",
        found.now,
    )


def failed_health(error: AdminError | None, at: datetime) -> Health:
    return Health(1, _CANNOT, Tone.BAD, incident=str(error), as_of=at)


def counts_words(healths: Sequence[Health]) -> str:
    """Return "2 critical, 1 warning, 1 not checked", or nothing if all is well."""
    failed = sum(health.state == _CANNOT for health in healths)
    parts = sum((health.tally for health in healths), IncidentTally()).parts
    return ", ".join(parts + ([f"{failed:,} not checked"] if failed else []))


def health_headline(healths: Sequence[Health], known: int) -> str:
    """Return the answer to "Is anything wrong anywhere?", with how many known catalogs it leaves out."""
    others = known - len(healths)
    return _answer(healths) + (
        f" {others:,} more {'is' if others == 1 else 'are'} not checked." * (others > 0)
    )


def _answer(healths: Sequence[Health]) -> str:
    catalogs = count(len(healths), "catalog")
    if troubled := sum(health.needs_attention for health in healths):
        needs = "needs" if troubled == 1 else "need"
        return f"{troubled:,} of {catalogs} {needs} attention: {counts_words(healths)}."
    if CHECKING in healths:
        return f"Checking {catalogs}…"
    if (sound := sum(health.state == _OK for health in healths)) < len(healths):
        return f"{len(healths) - sound:,} of {catalogs} not checked lately. No incident is known."
    return f"Nothing needs attention in {catalogs}."
