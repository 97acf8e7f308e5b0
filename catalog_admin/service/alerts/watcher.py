"""Watching catalogs side by side, and telling each destination what it does not know yet.

A message is stored together with the knowledge that it conveys, and removed once sent. So a kill loses
nothing, and at worst repeats the message that was on its way. A lock for each catalog is held from the read
to the last message, so that two watchers neither repeat nor contradict each other.
"""

import platform
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date, time
from functools import partial

from filelock import FileLock

from catalog_admin.domain.alerts import words
from catalog_admin.domain.alerts.news import ROUNDS_UNCHECKED, News, ToldSoFar, news_for
from catalog_admin.domain.alerts.words import Message
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.paths import home
from catalog_admin.service.alerts import checking, sending
from catalog_admin.service.alerts.checking import Checked, Checker, CheckOptions, in_background
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.targets import Watchable, key_of, name_of
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.failures import causes_by_run
from catalog_admin.service.user_data import mutes
from catalog_admin.service.user_data.records import RecordStore
from catalog_admin.work import Work

MOST_WAITING = 200  # messages for one catalog and destination


@dataclass(frozen=True)
class _Recipient:
    ledger: ToldSoFar = field(default_factory=ToldSoFar)
    waiting: tuple[Message, ...] = ()
    dropped: int = 0

    def with_message(self, message: Message, ledger: ToldSoFar) -> "_Recipient":
        waiting = (*self.waiting, message)
        return _Recipient(ledger, waiting[-MOST_WAITING:], self.dropped + max(len(waiting) - MOST_WAITING, 0))


@dataclass(frozen=True)
class _WatchState:
    identity: str = ""  # as last opened, to find its silence while it cannot be opened
    rounds_unchecked: int = 0
    recipients: Mapping[str, _Recipient] = field(default_factory=dict)  # by destination


@dataclass(frozen=True)
class _Summaries:
    sent_on: Mapping[str, date] = field(default_factory=dict)  # by destination and set of catalogs


@contextmanager
def _turn_at(name: str) -> Iterator[None]:
    """Wait until no other watcher is working on this."""
    try:
        (home() / "watch").mkdir(parents=True, exist_ok=True)
        lock = FileLock(home() / "watch" / f"{name}.turn").acquire(timeout=2 * checking.LIMIT_SECONDS)
    except OSError as failure:
        raise AdminError(
            "The record of what has been sent could not be locked.",
            "Check that the data folder may be written to, and that no other watcher hangs.",
            str(failure),
        ) from None
    with lock:
        yield


class CatalogWatch:
    """One catalog's rounds."""

    def __init__(self, target: Watchable, options: CheckOptions) -> None:
        self._target, self._options = target, options
        self._name, self._key = name_of(target), key_of(target)
        self._checker = Checker(target, options)
        self._identity = ""
        self._store = RecordStore(f"watch/{self._key}.json", 1, _WatchState)

    def round(self, destinations: Sequence[AlertDestination], error_text: bool) -> Checked:
        """Check the catalog and send its news. Every failure is in the result."""
        checked = None
        try:
            with _turn_at(self._key):
                checked = self._check()
                if not destinations or isinstance(checked.error, Cancelled):
                    return checked
                before = self._store.load()
                state = self._decide(before, checked, destinations, error_text)
                if state != before:
                    self._store.update(lambda _: state)
                waiting = [d for d in destinations if state.recipients[d.id].waiting]
                deliveries = [in_background(partial(self._deliver, d)) for d in waiting]
                unsent = [as_error(failure) for each in deliveries if (failure := each.exception())]
                return replace(checked, unsent=[*checked.unsent, *unsent])
        except Exception as failure:
            checked = checked or self._check()
            return replace(checked, unsent=[*checked.unsent, as_error(failure)])

    def close(self) -> None:
        self._checker.close()

    def _check(self) -> Checked:
        began = mutes.local_now()
        try:
            session, standing = self._checker.check()
        except Exception as failure:
            return Checked(self._target, began, error=as_error(failure), silenced=self._is_silenced())
        self._identity = session.identity
        try:
            saved = mutes.load(session.identity)
            # Under other options than the user's own, a finding may only seem to be gone.
            if self._options == CheckOptions() and saved.without_lapsed(standing, began) != saved:
                saved = mutes.update(session.identity, lambda m: m.without_lapsed(standing, began))
        except AdminError as error:  # Better an alert too many.
            return Checked(self._target, began, standing, unsent=[error])
        return Checked(self._target, began, standing, muted=saved.covering(standing, began))

    def _is_silenced(self) -> bool:
        with suppress(AdminError):
            identity = self._identity or self._store.load().identity
            return mutes.load(identity).silence_of(None, mutes.local_now()) is not None
        return False

    def _decide(
        self,
        before: _WatchState,
        checked: Checked,
        destinations: Sequence[AlertDestination],
        error_text: bool,
    ) -> _WatchState:
        """Return the state with each destination's next message waiting in it."""
        rounds = before.rounds_unchecked + 1 if checked.error else 0
        is_unchecked = rounds >= ROUNDS_UNCHECKED and not checked.silenced
        recipients = dict(before.recipients)
        for destination in destinations:
            recipient, message = recipients.get(destination.id, _Recipient()), None
            ledger = recipient.ledger
            if checked.standing:
                news, ledger = news_for(ledger, checked.standing, checked.muted)
                if news:
                    errors = self._errors(news) if error_text else {}
                    message = words.news_message(self._name, checked.standing, news, errors)
            elif checked.error and is_unchecked and not ledger.told_unchecked:
                as_of = f"{moment(checked.at.replace(tzinfo=None))} on {platform.node()}"
                message = words.unchecked_message(self._name, rounds, checked.error, as_of, error_text)
                ledger = replace(ledger, told_unchecked=True)
            if message:
                recipients[destination.id] = recipient.with_message(replace(message, topic=self._key), ledger)
            else:
                recipients[destination.id] = replace(recipient, ledger=ledger)
        return _WatchState(self._identity or before.identity, rounds, recipients)

    def _errors(self, news: News) -> dict[int, str]:
        """Return the root cause of each failed run in the news. The alert goes out without, if need be."""
        ids = [id for _, trouble in news.turns for id in words.run_ids(trouble)[:20]]
        if ids and (session := self._checker.session):
            with suppress(AdminError, TimeoutError):
                return in_background(lambda: causes_by_run(session, ids, Work())).result(30)
        return {}

    def _deliver(self, destination: AlertDestination) -> None:
        """Send what is waiting, oldest first, until one fails."""

        def keep(recipient: _Recipient) -> _Recipient:
            self._store.update(lambda s: replace(s, recipients={**s.recipients, destination.id: recipient}))
            return recipient

        recipient = self._store.load().recipients[destination.id]
        if recipient.dropped:
            notice = words.dropped_message(self._name, recipient.dropped)
            sending.send(destination, replace(notice, topic=self._key))
            recipient = keep(replace(recipient, dropped=0))
        while recipient.waiting:
            sending.send(destination, recipient.waiting[0])
            recipient = keep(replace(recipient, waiting=recipient.waiting[1:]))


class Watcher:
    """Any number of catalogs, each on a thread of its own. Call it from one thread."""

    def __init__(self, options: CheckOptions) -> None:
        self._options = options
        self._watches: dict[Watchable, CatalogWatch] = {}
        self.under_way: dict[Watchable, Future[Checked]] = {}
        self.latest: dict[Watchable, Checked] = {}

    @property
    def has_checked_all(self) -> bool:
        return len(self.latest) == len(self._watches)

    def begin_round(
        self, targets: Sequence[Watchable], destinations: Sequence[AlertDestination], error_text: bool = False
    ) -> None:
        """Start checking each catalog that is not still in its last round, and forget all others."""
        for dropped in self._watches.keys() - targets:
            self._watches.pop(dropped).close()
            self.under_way.pop(dropped, None)
            self.latest.pop(dropped, None)
        for target in targets:
            if target not in self._watches:
                self._watches[target] = CatalogWatch(target, self._options)
            if target not in self.under_way:
                job = partial(self._watches[target].round, destinations, error_text)
                self.under_way[target] = in_background(job)

    def collect(self) -> list[Checked]:
        """Return the results that have arrived since the last call, without waiting."""
        ended = [target for target, future in self.under_way.items() if future.done()]
        results = [self.under_way.pop(target).result() for target in ended]
        self.latest |= {checked.target: checked for checked in results}
        return results

    def close(self) -> None:
        self.begin_round([], [])


def send_summary(
    results: Sequence[Checked], destinations: Sequence[AlertDestination], at: time
) -> list[AdminError]:
    """Send the day's summary wherever it is due and has not arrived. Return the failures."""
    now, unsent = mutes.local_now(), list[AdminError]()
    if now.time() < at or not results or not destinations:
        return unsent
    store = RecordStore("watch/summaries.json", 1, _Summaries)
    states = sorted(((name_of(c.target), c.standing) for c in results), key=lambda state: state[0])
    catalogs = min(key_of(checked.target) for checked in results)
    for destination in filter(sending.takes_summaries, destinations):
        key = f"{destination.id}/{catalogs}"
        try:
            with _turn_at("summaries"):
                sent_on = store.load().sent_on
                if sent_on.get(key) != now.date():
                    sending.send(destination, words.summary_message(states, platform.node()))
                    store.update(partial(replace, sent_on={**sent_on, key: now.date()}))
        except AdminError as error:
            unsent.append(as_error(error))
    return unsent


def send_test(destination: AlertDestination) -> None:
    sending.send(destination, words.trial_message(platform.node()))
