"""What has changed between two states of one catalog: its settings, its findings and its expiry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from catalog_admin.domain.alerts.news import ToldSoFar, Turn, news_for
from catalog_admin.domain.alerts.standing import CatalogStanding, standing_of, trouble_key
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.known_settings import is_private_setting, known_key
from catalog_admin.domain.catalog.settings import Setting, Settings
from catalog_admin.domain.comparison.expiry import ExpiryTrial, try_expiry
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.wording import TEXT_LEFT_OUT, count, listing


class Fate(StrEnum):
    """What became of a finding."""

    NEW = "New"
    WORSE = "Worse"
    LOST = "Ended in a loss"  # gone only because the loads that were at stake are lost by now
    OPEN = "Still open"
    UNDECIDED = "Not known"  # gone from view, in a rerun that is under way or a file that lacks rows
    RESOLVED = "Resolved"


@dataclass(frozen=True)
class FindingChange:
    fate: Fate
    finding: Finding  # as it last stood


@dataclass(frozen=True)
class SettingDifference:
    key: str
    was: str | None  # None for NULL, or for no row
    now: str | None
    code: str = field(default="", compare=False)


@dataclass(frozen=True)
class BeforeAndAfter:
    before: Analysis
    after: Analysis
    standing: CatalogStanding  # of the later state
    settings: Sequence[SettingDifference] | None  # None if either state came without them
    findings: Sequence[FindingChange]  # by fate, and then worst first
    expiry: ExpiryTrial

    def with_fate(self, *fates: Fate) -> list[FindingChange]:
        return [change for change in self.findings if change.fate in fates]

    @property
    def tally(self) -> str:
        """The numbers of findings by fate, in a sentence."""
        numbers = [f"{n:,} {fate.lower()}" for fate in Fate if (n := len(self.with_fate(fate)))]
        return f"Findings: {listing(numbers, len(Fate))}." if numbers else "Neither has any finding."

    @property
    def settings_words(self) -> str:
        if self.settings is None:
            return "The settings cannot be compared, since a file came without them."
        return f"{count(len(self.settings), 'setting')} changed." if self.settings else "No setting changed."


def compare_states(before: Analysis, after: Analysis, *, redacted: bool = False) -> BeforeAndAfter:
    """Compare two states. Where either is `redacted`, only the known settings can be compared."""
    standing = standing_of(after)
    return BeforeAndAfter(
        before,
        after,
        standing,
        settings_changed(before.catalog.settings, after.catalog.settings, redacted),
        _finding_changes(standing_of(before), standing, after),
        try_expiry(before.catalog, after),
    )


def settings_changed(
    before: Settings, after: Settings, only_known: bool = False
) -> list[SettingDifference] | None:
    if not before.rows or not after.rows:
        return None

    def by_name(settings: Settings) -> Mapping[tuple[str, str], Setting]:
        rows = (row for row in reversed(settings.rows) if known_key(row) or not only_known)
        return {(row.code.rstrip().lower(), row.key.rstrip().lower()): row for row in rows}

    old, new = by_name(before), by_name(after)
    each = (
        SettingDifference(
            row.key.rstrip(),
            old[name].value if name in old else None,
            new[name].value if name in new else None,
            row.code.rstrip(),
        )
        for name, row in sorted({**old, **new}.items())
    )
    return [_without_secrets(difference) for difference in each if _has_changed(difference)]


def _has_changed(difference: SettingDifference) -> bool:
    """A value that a file left out may be the same as any other."""
    was, now = difference.was, difference.now
    return was != now and not (was and now and TEXT_LEFT_OUT in (was, now))


def _without_secrets(difference: SettingDifference) -> SettingDifference:
    key, values = difference.key, (difference.was, difference.now)
    was, now = (TEXT_LEFT_OUT if is_private_setting(key, value) else value for value in values)
    return replace(difference, was=was, now=now)


def _finding_changes(
    earlier: CatalogStanding, later: CatalogStanding, after: Analysis
) -> list[FindingChange]:
    """Return each finding's fate, which is the news that an alert would bring."""
    _, ledger = news_for(ToldSoFar(), earlier, ())
    news, known = news_for(ledger, later, ())
    fates = {Turn.NEW: Fate.NEW, Turn.WORSE: Fate.WORSE}
    turned = {trouble_key(trouble.finding): fates.get(turn, Fate.OPEN) for turn, trouble in news.turns}
    old_keys, new_keys = (set(map(trouble_key, each.found.findings)) for each in (earlier, later))
    is_partial = any(finding.kind == Kind.INCOMPLETE_SOURCE for finding in later.found.findings)
    gone = [finding for finding in earlier.found.findings if trouble_key(finding) not in new_keys]
    lost = [finding for finding in gone if _ended_in_a_loss(finding, earlier.found.now, after)]

    def fate_of_present(finding: Finding) -> Fate:
        key = trouble_key(finding)
        if finding.severity == Severity.INFO:  # No alert tells of a note.
            return Fate.OPEN if key in old_keys else Fate.NEW
        is_sequel = finding.kind == Kind.LOST_LOAD and finding.subject_id in {f.subject_id for f in lost}
        return Fate.WORSE if is_sequel and key not in old_keys else turned.get(key, Fate.OPEN)

    def fate_of_gone(finding: Finding) -> Fate:
        is_unseen = is_partial or (finding.setting and not after.catalog.settings.rows)
        if is_unseen or trouble_key(finding) in known.told:
            return Fate.UNDECIDED
        return Fate.LOST if finding in lost else Fate.RESOLVED

    changes = [FindingChange(fate_of_present(finding), finding) for finding in later.found.findings]
    changes += [FindingChange(fate_of_gone(finding), finding) for finding in gone]
    return sorted(changes, key=lambda change: list(Fate).index(change.fate))


def _ended_in_a_loss(finding: Finding, then: datetime, after: Analysis) -> bool:
    """Whether the loads that an earlier finding could still have saved are missing in the later state."""
    catalog, ledger = after.catalog, after.ledger
    if finding.kind == Kind.STALE_FLAG:
        flags = {exhibit.run.id for exhibit in finding.evidence if exhibit.run}
        return any(skip.silent and skip.start.flag.id in flags for skip in after.history.skips)
    place = None
    if (
        finding.kind in (Kind.FAILED_BATCH, Kind.STUCK_RUN)
        and finding.run
        and finding.run.id in catalog.by_id
    ):
        place = ledger.place_of(catalog.by_id[finding.run.id])
    elif finding.kind == Kind.MISSED_SCHEDULE and (batch := ledger.batch_of(finding.subject_id or 0)):
        place = batch, batch.places.number_at(then)
    lost = place[0].losses(place[1]) if place else []
    return any(cell.state not in (LoadState.DROPPED, LoadState.IDLE) for cell in lost)
