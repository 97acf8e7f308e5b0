"""What has changed since a recipient was last told. No sentence takes part in a decision."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum

from catalog_admin.domain.alerts.standing import CatalogStanding, Extent, Trouble
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Severity

REMINDER_LEAD = timedelta(hours=1)
ROUNDS_UNCHECKED = 3  # before a catalog that cannot be checked is an alert


class Turn(StrEnum):
    NEW = "New"
    WORSE = "Worse"
    UNMUTED = "Still open"
    REMINDER = "Reminder"
    REPEAT = "Not acknowledged"


@dataclass(frozen=True)
class Told:
    """A trouble that a recipient knows of."""

    kind: str
    subject_id: int | None
    title: str
    extent: Extent
    since: datetime  # on the catalog's clock
    muted: bool = False


@dataclass(frozen=True)
class ToldSoFar:
    """What one recipient knows about one catalog."""

    told: Mapping[str, Told] = field(default_factory=dict)  # by `trouble_key`
    to_remind: frozenset[int] = frozenset()  # the batches whose deadline was still far off
    told_unchecked: bool = False


@dataclass(frozen=True)
class News:
    turns: Sequence[tuple[Turn, Trouble]]  # worst first
    resolved: Sequence[Told]
    checked_again: bool
    still_open: Sequence[Told]  # all that the recipient now knows of

    def __bool__(self) -> bool:
        return bool(self.turns or self.resolved or self.checked_again)

    @property
    def severity(self) -> Severity:
        """That of the worst trouble that is still open."""
        present = {told.extent.severity for told in self.still_open}
        return next((severity for severity in Severity if severity in present), Severity.INFO)


def news_for(ledger: ToldSoFar, standing: CatalogStanding, muted: Collection[str]) -> tuple[News, ToldSoFar]:
    """Return what a recipient does not know yet, and what it will know once told."""
    now = standing.found.now
    turns: dict[str, Turn] = {}
    told: dict[str, Told] = {}
    for key, trouble in standing.troubles.items():
        before = ledger.told.get(key)
        if key in muted:
            if before:
                told[key] = replace(before, muted=True)
            continue
        if turn := _turn(before, trouble):
            turns[key] = turn
        extent, since = trouble.extent, now
        if before and turn != Turn.NEW:  # A package that comes and goes is news only once.
            extent = replace(extent, package_ids=extent.package_ids | before.extent.package_ids)
            since = before.since
        told[key] = Told(trouble.finding.kind.value, trouble.finding.subject_id, trouble.title, extent, since)
    gone = {key: before for key, before in ledger.told.items() if key not in standing.troubles}
    told |= {key: before for key, before in gone.items() if _is_undecided(before, standing)}
    far, due = _deadlines(standing, muted)
    reported = {standing.troubles[key].finding.subject_id for key in turns}
    turns |= {key: Turn.REMINDER for id, key in due.items() if id in ledger.to_remind and id not in reported}
    news = News(
        [(turns[key], trouble) for key, trouble in standing.troubles.items() if key in turns],
        [before for key, before in gone.items() if key not in told],
        ledger.told_unchecked,
        list(told.values()),
    )
    return news, ToldSoFar(told, far | ledger.to_remind.intersection(standing.running))


def without_echoes(news: News, before: ToldSoFar) -> News:
    """Return the news without overdue loads whose cause the recipient knows, and knows to be as bad."""

    def is_known(trouble: Trouble) -> bool:
        causes = (before.told[key] for key in trouble.outage if key in before.told)
        return trouble.is_echo and any(cause.extent.is_as_severe_as(trouble.extent) for cause in causes)

    return replace(
        news, turns=[(turn, t) for turn, t in news.turns if turn == Turn.REMINDER or not is_known(t)]
    )


def _turn(before: Told | None, trouble: Trouble) -> Turn | None:
    if before is None or trouble.extent.is_recurrence_of(before.extent):
        return Turn.NEW
    if trouble.extent.is_worse_than(before.extent):
        return Turn.WORSE
    return Turn.UNMUTED if before.muted else None


def _is_undecided(before: Told, standing: CatalogStanding) -> bool:
    """Whether a finding is gone only because it was not looked for, or because a rerun is under way."""
    if before.kind in standing.ignored or (standing.is_partial and before.kind != Kind.INCOMPLETE_SOURCE):
        return True
    if before.subject_id is None or before.extent.after_success_id is None:
        return False
    last_success_id = standing.running.get(before.subject_id)
    return last_success_id is not None and last_success_id <= before.extent.after_success_id


def _deadlines(standing: CatalogStanding, muted: Collection[str]) -> tuple[frozenset[int], dict[int, str]]:
    """Return the batches whose rerun deadline is far off, and the worst trouble of each that is due."""
    far, due = set(), dict[int, str]()
    for key, trouble in standing.troubles.items():
        batch_id, rerun_by = trouble.finding.subject_id, trouble.rerun_by
        if batch_id is None or rerun_by is None or batch_id in standing.running:
            continue
        if rerun_by - standing.found.now > REMINDER_LEAD:
            far.add(batch_id)
        elif key not in muted:
            due.setdefault(batch_id, key)
    return frozenset(far), due
