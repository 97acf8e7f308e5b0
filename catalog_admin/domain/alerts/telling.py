"""What one recipient is sent after a round, and what it then knows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from catalog_admin.domain.alerts import incidents, words
from catalog_admin.domain.alerts.incidents import PagerIncident
from catalog_admin.domain.alerts.news import News, ToldSoFar, Turn, news_for, without_echoes
from catalog_admin.domain.alerts.scope import Scope
from catalog_admin.domain.alerts.standing import CatalogStanding
from catalog_admin.domain.alerts.words import Message
from catalog_admin.domain.findings.model import Severity

MOST_WAITING = 200  # messages for one catalog and recipient


@dataclass(frozen=True)
class Round:
    """A catalog as one round found it."""

    name: str
    topic: str
    at: datetime  # on this computer's clock
    standing: CatalogStanding
    muted: Collection[str]
    repeat: timedelta  # between alerts about one critical finding, or zero for only one
    errors: Callable[[News], Mapping[int, str]]  # the text to quote for each run


@dataclass(frozen=True)
class Account:
    """What one recipient knows about one catalog, once the messages that are waiting have arrived."""

    ledger: ToldSoFar = field(default_factory=ToldSoFar)
    waiting: tuple[Message, ...] = ()
    dropped: int = 0
    failures: int = 0  # deliveries in a row
    said_at: Mapping[str, datetime] = field(default_factory=dict)  # of each critical trouble
    incidents: Mapping[str, PagerIncident] | None = None  # at a paging service

    def with_messages(self, messages: Sequence[Message]) -> "Account":
        waiting = (*self.waiting, *messages)
        dropped = self.dropped + max(len(waiting) - MOST_WAITING, 0)
        return replace(self, waiting=waiting[-MOST_WAITING:], dropped=dropped)

    def without(self, sent: Message) -> "Account":
        return replace(self, waiting=self.waiting[1:] if self.waiting[:1] == (sent,) else self.waiting)

    def after(self, round: Round, scope: Scope, pages: bool) -> "Account":
        """Return it with the round's news waiting. A paging service does its own repeating."""
        standing = scope.narrowed(round.standing, self.ledger.told)
        news, ledger = news_for(self.ledger, standing, round.muted)
        news = without_echoes(news, self.ledger)
        news = replace(news, turns=[each for each in news.turns if scope.has(each[1], standing)])
        if pages:
            messages, now_open = incidents.events(
                self._incidents(round.topic),
                news,
                ledger,
                standing,
                round.name,
                round.topic,
                round.errors(news),
            )
            return replace(self, ledger=ledger, incidents=now_open).with_messages(messages)
        news, said_at = self._with_repeats(news, standing, round)
        told = replace(self, ledger=ledger, said_at=said_at)
        if not news:
            return told
        message = words.news_message(round.name, standing, news, round.errors(news))
        return told.with_messages([replace(message, topic=round.topic)])

    def after_unchecked(self, message: Message, topic: str, pages: bool) -> "Account":
        if self.ledger.told_unchecked:
            return self
        told = replace(self, ledger=replace(self.ledger, told_unchecked=True))
        if pages:
            incident = PagerIncident(f"{topic}/{incidents.UNCHECKED}", True)
            told = replace(told, incidents={**self._incidents(topic), incidents.UNCHECKED: incident})
            topic = incident.key
        return told.with_messages([replace(message, topic=topic)])

    def for_another_catalog(self, name: str) -> "Account":
        """Return it with nothing known. What was open is not resolved, and the recipient hears so."""
        titles = [told.title for told in self.ledger.told.values()]
        ledger = ToldSoFar(told_unchecked=self.ledger.told_unchecked)
        kept = {s: each for s, each in (self.incidents or {}).items() if s == incidents.UNCHECKED}
        fresh = replace(self, ledger=ledger, said_at={}, incidents=kept)
        return fresh.with_messages([words.replaced_message(name, titles)] if titles else [])

    def _incidents(self, topic: str) -> Mapping[str, PagerIncident]:
        return incidents.sharing(topic, self.ledger) if self.incidents is None else self.incidents

    def _with_repeats(
        self, news: News, standing: CatalogStanding, round: Round
    ) -> tuple[News, dict[str, datetime]]:
        """Once any critical trouble is due again, all are repeated in one message."""
        turns = {trouble.key: turn for turn, trouble in news.turns}
        said_at = {
            key: round.at if key in turns else self.said_at.get(key, round.at)
            for key, trouble in standing.troubles.items()
            if trouble.extent.severity == Severity.CRITICAL and key not in round.muted
        }
        is_due = any(abs(round.at - at) >= round.repeat for at in said_at.values())
        if not round.repeat or not is_due or self.waiting:
            return news, said_at
        turns = dict.fromkeys(said_at, Turn.REPEAT) | turns
        ordered = [(turns[key], trouble) for key, trouble in standing.troubles.items() if key in turns]
        return replace(news, turns=ordered), dict.fromkeys(said_at, round.at)
