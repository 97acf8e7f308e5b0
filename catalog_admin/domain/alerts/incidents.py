"""The incidents at a paging service: one for each batch in trouble, which holds all that batch's cards.

An event on an open incident wakes nobody. So what is new or has become critical opens another incident,
and the earlier one is then resolved.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from catalog_admin.domain.alerts import words
from catalog_admin.domain.alerts.news import News, ToldSoFar, Turn
from catalog_admin.domain.alerts.standing import CatalogStanding
from catalog_admin.domain.alerts.words import Message
from catalog_admin.domain.findings.model import Severity
from catalog_admin.domain.groups import grouped

UNCHECKED = "unchecked"  # the subject of a catalog that cannot be checked


@dataclass(frozen=True)
class PagerIncident:
    key: str
    is_critical: bool


Incidents = Mapping[str, PagerIncident]  # by subject


def _subject(key: str, subject_id: int | None) -> str:
    return key if subject_id is None else str(subject_id)


def _open_subjects(ledger: ToldSoFar) -> dict[str, bool]:
    """Return each subject that is in trouble, and whether that is critical."""
    found = {UNCHECKED: True} if ledger.told_unchecked else {}
    for key, told in ledger.told.items():
        subject = _subject(key, told.subject_id)
        found[subject] = found.get(subject, False) or told.extent.severity == Severity.CRITICAL
    return found


def sharing(key: str, ledger: ToldSoFar) -> Incidents:
    """Return the incidents of a record that has only one for the whole catalog."""
    return {
        subject: PagerIncident(key, is_critical) for subject, is_critical in _open_subjects(ledger).items()
    }


def events(
    before: Incidents,
    news: News,
    ledger: ToldSoFar,
    standing: CatalogStanding,
    name: str,
    topic: str,
    errors: Mapping[int, str],
) -> tuple[list[Message], Incidents]:
    """Return the events that bring the incidents in line with `ledger`, and those then open."""
    subjects = _open_subjects(ledger)
    now = {s: replace(each, is_critical=subjects[s]) for s, each in before.items() if s in subjects}
    messages = []
    by_subject = grouped(news.turns, lambda turn: _subject(turn[1].key, turn[1].finding.subject_id))
    for subject, turns in by_subject.items():
        lead, earlier = turns[0][1], before.get(subject)
        severity = lead.extent.severity
        is_critical, is_new = severity == Severity.CRITICAL, any(turn == Turn.NEW for turn, _ in turns)
        if earlier is None or (is_new or is_critical if not earlier.is_critical else is_new and is_critical):
            key = f"{topic}/{lead.key}/{severity}/{lead.extent.after_success_id or 0}"
            now[subject] = PagerIncident(key, subjects[subject])
        message = words.news_message(name, standing, News(turns, (), False, news.still_open), errors)
        messages.append(replace(message, severity=severity, topic=now[subject].key))
    ended = {each.key for each in before.values()} - {each.key for each in now.values()}
    messages += [Message(f"Resolved: {name}", "It is over.", Severity.INFO, key) for key in sorted(ended)]
    return messages, now
