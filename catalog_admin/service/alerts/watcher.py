"""Watching catalogs side by side, and telling each recipient what it does not know yet.

A lock for each catalog is held from the read until its news is stored, so that two watchers neither repeat
nor contradict each other. Sending comes after that, and holds up no later round.
"""

import platform
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

from catalog_admin.domain.alerts import words
from catalog_admin.domain.alerts.news import ROUNDS_UNCHECKED, News
from catalog_admin.domain.alerts.standing import CatalogStanding
from catalog_admin.domain.alerts.telling import Account, Round
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.service.alerts import sending
from catalog_admin.service.alerts.checking import Checked, Checker, CheckOptions, in_background
from catalog_admin.service.alerts.keeping import turn_at
from catalog_admin.service.alerts.outbox import Outbox, WatchState
from catalog_admin.service.alerts.round_end import RoundEnd
from catalog_admin.service.alerts.send_failures import NotSent
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.targets import Watchable, key_of, labels_of, name_of
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.failures import causes_by_run
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import known_catalogs, mutes, team
from catalog_admin.service.user_data.alert_setup import REPEAT_HOURS, AlertSetup
from catalog_admin.work import Work

_FAILURES_TO_TELL = 3  # in a row, before the others hear of a recipient that may yet recover


class CatalogWatch:
    """One catalog's rounds."""

    def __init__(self, target: Watchable, options: CheckOptions) -> None:
        self._target, self._options = target, options
        self._name, self._key = name_of(target), key_of(target)
        self._checker = Checker(target, options)
        self._identity = ""
        self._outbox = Outbox(self._key, self._name)
        self._record = self._outbox.record
        self.is_reading = threading.Event()  # until the round's news is stored

    def round(
        self, destinations: Sequence[AlertDestination], error_text: bool, repeat_hours: float = REPEAT_HOURS
    ) -> Checked:
        """Check the catalog and send its news. Every failure is in the result."""
        checked = Checked(self._target, mutes.local_now())
        try:
            try:
                labels = labels_of(self._target)
                recipients = sending.recipients_of([d for d in destinations if d.scope.has_catalog(labels)])
                with turn_at(self._key):
                    checked = self._check()
                    if isinstance(checked.error, Cancelled):
                        return checked
                    decide = partial(self._decide, checked, recipients, error_text, repeat_hours)
                    self._record.update(decide)
                    if checked.error and self._record.fault:  # The count of rounds may be lost.
                        self._record.update(partial(decide, at_once=True))
            finally:
                self.is_reading.clear()
            return self._delivered(checked, recipients)
        except Exception as failure:
            error = as_error(failure)
            if checked.standing or checked.error:
                return replace(checked, unsent=[*checked.unsent, error])
            return replace(checked, error=error)

    def close(self) -> None:
        self._checker.close()

    def _delivered(self, checked: Checked, recipients: Sequence[AlertDestination]) -> Checked:
        failures = self._outbox.deliver(recipients, list(checked.unsent))
        errors = {id: as_error(failure) for id, failure in failures.items()}
        accounts = self._record.load().recipients
        unreachable = {
            id: error
            for id, error in errors.items()
            if (isinstance(error, NotSent) and error.cause.is_permanent)
            or accounts.get(id, Account()).failures >= _FAILURES_TO_TELL
        }
        unsent = [*errors.values(), *checked.unsent, *filter(None, [self._record.fault])]
        return replace(checked, unsent=unsent, unreachable=unreachable)

    def _check(self) -> Checked:
        began = mutes.local_now()
        try:
            session, standing = self._checker.check()
            self._refuse_a_part(session, standing)
        except Exception as failure:
            return Checked(self._target, began, error=as_error(failure), silenced=self._is_silenced())
        self._identity = session.identity
        try:
            saved = mutes.load(session.identity)
        except AdminError as error:  # Better an alert too many.
            return Checked(self._target, began, standing, unsent=[error])
        checked = Checked(self._target, began, standing, muted=saved.covering(standing, began))
        # Under other options than the user's own, a finding may only seem to be gone.
        if self._options == CheckOptions() and saved.without_lapsed(standing, began) != saved:
            try:
                mutes.update(session.identity, lambda m: m.without_lapsed(standing, began))
            except AdminError as error:
                return replace(checked, unsent=[error])
        return checked

    def _refuse_a_part(self, session: Session, standing: CatalogStanding) -> None:
        """Raise for a file with less than the last one had, in which a finding would seem to be resolved."""
        last = self._record.load()
        if session.kind == SourceKind.SERVER or (standing.highest_id and session.identity != last.identity):
            return
        if standing.highest_id < last.highest_id or (last.has_settings and not standing.has_settings):
            raise AdminError(
                "The file lacks runs or settings that it had when it was last read.",
                "It may be half written. If this lasts, export all of the catalog again.",
            )

    def _is_silenced(self) -> bool:
        team.sync()  # which only a read of the catalog does otherwise
        with suppress(AdminError):
            last = self._record.load()
            saved = mutes.load(self._identity or last.identity)
            return saved.excuses_no_check(last.highest_id, mutes.local_now())
        return False

    def _decide(
        self,
        checked: Checked,
        recipients: Sequence[AlertDestination],
        error_text: bool,
        repeat_hours: float,
        before: WatchState,
        at_once: bool = False,
    ) -> WatchState:
        """Return the state with each recipient's next message waiting in it."""
        accounts = _accounts(before, recipients)
        if standing := checked.standing:
            if known_catalogs.is_another(before.identity, self._identity):
                accounts = {id: each.for_another_catalog(self._name) for id, each in accounts.items()}
            errors: Callable[[News], Mapping[int, str]] = self._errors if error_text else lambda _: {}
            repeat = timedelta(hours=repeat_hours)
            found = Round(self._name, self._key, checked.at, standing, checked.muted, repeat, errors)
            for each in recipients:
                accounts[each.id] = accounts[each.id].after(found, each.scope, sending.pages(each))
            return WatchState(self._identity, 0, accounts, standing.highest_id, standing.has_settings)
        rounds = before.rounds_unchecked + (not at_once)
        if checked.error and (at_once or rounds >= ROUNDS_UNCHECKED) and not checked.silenced:
            as_of = f"{moment(checked.at.replace(tzinfo=None))} on {platform.node()}"
            may_quote = error_text or not isinstance(self._target, Path)
            error = checked.error if may_quote else words.without_quotations(checked.error)
            message = words.unchecked_message(self._name, rounds, error, as_of, error_text)
            for each in recipients:
                accounts[each.id] = accounts[each.id].after_unchecked(message, self._key, sending.pages(each))
        return replace(before, rounds_unchecked=rounds, recipients=accounts)

    def _errors(self, news: News) -> dict[int, str]:
        """Return the root cause of each failed run in the news. The alert goes out without, if need be."""
        ids = [id for _, trouble in news.turns for id in words.run_ids(trouble)[:20]]
        if ids and (session := self._checker.session):
            with suppress(AdminError, TimeoutError):
                return in_background(lambda: causes_by_run(session, ids, Work())).result(30)
        return {}


def _accounts(state: WatchState, recipients: Sequence[AlertDestination]) -> dict[str, Account]:
    """Return the accounts with one for each recipient, which takes over any that is under a former ID."""
    stored = state.recipients
    former = {id for each in recipients for id in each.former_ids}
    accounts = {id: account for id, account in stored.items() if id not in former}
    for each in recipients:
        accounts[each.id] = next(
            (stored[id] for id in (each.id, *each.former_ids) if id in stored), Account()
        )
    return accounts


class Watcher:
    """Any number of catalogs, each on a thread of its own. Call it from one thread."""

    def __init__(self, options: CheckOptions) -> None:
        self._options = options
        self._watches: dict[Watchable, CatalogWatch] = {}
        self.under_way: dict[Watchable, Future[Checked]] = {}
        self.latest: dict[Watchable, Checked] = {}
        self._overtaken: list[Future[Checked]] = []  # rounds that were still sending when the next began
        self._end = RoundEnd()

    @property
    def has_checked_all(self) -> bool:
        return len(self.latest) == len(self._watches)

    def begin_round(
        self,
        targets: Sequence[Watchable],
        destinations: Sequence[AlertDestination],
        error_text: bool = False,
        repeat_hours: float = REPEAT_HOURS,
    ) -> None:
        """Start checking each catalog that is not still being read, and forget all others."""
        for dropped in self._watches.keys() - targets:
            self._watches.pop(dropped).close()
            self.under_way.pop(dropped, None)
            self.latest.pop(dropped, None)
        for target in targets:
            if target not in self._watches:
                self._watches[target] = CatalogWatch(target, self._options)
            watch = self._watches[target]
            if not watch.is_reading.is_set():
                watch.is_reading.set()
                if target in self.under_way:
                    self._overtaken.append(self.under_way[target])
                self.under_way[target] = in_background(
                    partial(watch.round, destinations, error_text, repeat_hours)
                )

    def collect(self) -> list[Checked]:
        """Return the results that have arrived since the last call, without waiting."""
        late = [future for future in self._overtaken if future.done()]
        self._overtaken = [future for future in self._overtaken if future not in late]
        ended = [
            self.under_way.pop(target) for target, future in list(self.under_way.items()) if future.done()
        ]
        results = []
        for checked in (future.result() for future in (*late, *ended)):
            shown = self.latest.get(checked.target)
            if checked.target in self._watches and not (shown and shown.at > checked.at and late):
                self.latest[checked.target] = checked
                results.append(checked)
        return results

    def end_round(
        self, destinations: Sequence[AlertDestination], setup: AlertSetup, faults: Sequence[AdminError] = ()
    ) -> "Future[list[AdminError]]":
        """Start sending what follows a round. `faults` are those met in reading the set-up."""
        if not self.has_checked_all:
            return in_background(lambda: list(faults))
        results, is_whole = list(self.latest.values()), not self.under_way
        return in_background(partial(self._end.run, results, destinations, setup, faults, is_whole))

    def close(self) -> None:
        self.begin_round([], [])


def send_test(destination: AlertDestination) -> None:
    """Send a test to each of its recipients, and raise one error for all that failed."""
    message = words.trial_message(platform.node())
    jobs = [in_background(partial(sending.send, r, message)) for r in sending.recipients_of([destination])]
    errors = [as_error(failure) for job in jobs if (failure := job.exception())]
    if errors:
        remedies = dict.fromkeys(error.remedy for error in errors)
        raise AdminError(" ".join(error.title for error in errors), " ".join(remedies))
