"""The table of All catalogs."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from catalog_admin.domain.alerts.standing import CatalogStanding
from catalog_admin.domain.findings.incidents import Tally
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Severity
from catalog_admin.domain.wording import day_and_time, listing, moment
from catalog_admin.service.alerts.checking import Checked
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.user_data.profiles import Profile

Recent = Profile | Path
SEVERITY_TONES = {Severity.CRITICAL: Tone.BAD, Severity.WARNING: Tone.WARNING, Severity.INFO: Tone.INFO}


@dataclass(frozen=True)
class WatchStatus:
    """What the first screen says about one catalog."""

    rank: int  # the worst first
    state: str
    tone: Tone
    finding: str = ""
    running: str = ""
    next_start: str = ""
    checked: str = ""

    @property
    def needs_attention(self) -> bool:
        return self.tone in (Tone.BAD, Tone.WARNING)


CHECKING = WatchStatus(3, "Checking…", Tone.MUTED)
NOT_WATCHED = WatchStatus(5, "Not watched", Tone.MUTED)
NOT_A_SERVER = WatchStatus(6, "", Tone.MUTED)


def watch_status(checked: Checked) -> WatchStatus:
    at, standing = moment(checked.at), checked.standing
    if standing is None:
        return WatchStatus(1, "Cannot check", Tone.BAD, str(checked.error), checked=at)
    rank, state, tone = {
        Severity.CRITICAL: (0, SEVERITY_WORDS[Severity.CRITICAL], Tone.BAD),
        Severity.WARNING: (2, SEVERITY_WORDS[Severity.WARNING], Tone.WARNING),
        Severity.INFO: (4, "OK", Tone.GOOD),
    }[standing.severity]
    if standing.troubles and standing.troubles.keys() <= checked.muted.keys():
        state += ", no alerts"
    worst = next((trouble.finding.summary for trouble in standing.troubles.values()), standing.found.headline)
    start = standing.next_start
    next_start = f"{day_and_time(start[0], standing.found.now)}, {start[1]}" if start else ""
    return WatchStatus(rank, state, tone, worst, listing(standing.running_names, 2), next_start, at)


def counts_words(standings: Iterable[CatalogStanding]) -> str:
    """Return "2 critical, 1 warning", or nothing if all is well."""
    return sum((standing.found.tally for standing in standings), Tally()).words
