"""What follows a round: word of faults and of who cannot be reached, the daily summary and the heartbeat."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time
from functools import partial

from catalog_admin.domain.alerts import words
from catalog_admin.errors import AdminError
from catalog_admin.service.alerts import heartbeat, sending
from catalog_admin.service.alerts.checking import Checked, in_background
from catalog_admin.service.alerts.keeping import Kept, turn_at
from catalog_admin.service.alerts.limits import faults_in_limits
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.targets import key_of, labels_of, name_of
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.user_data import mutes, team
from catalog_admin.service.user_data.alert_setup import AlertSetup


@dataclass(frozen=True)
class _Sent:
    """All are by recipient and set of catalogs."""

    sent_on: Mapping[str, date] = field(default_factory=dict)  # the last summary
    unreachable: Mapping[str, frozenset[str]] = field(default_factory=dict)  # the others that it knows of
    faults: Mapping[str, frozenset[str]] = field(default_factory=dict)  # the titles that it knows of


class RoundEnd:
    def __init__(self) -> None:
        self._record = Kept("summaries", _Sent)

    def run(
        self,
        results: Sequence[Checked],
        destinations: Sequence[AlertDestination],
        setup: AlertSetup,
        faults: Sequence[AdminError],
        is_whole: bool,
    ) -> list[AdminError]:
        """Return the set-up's faults and the failures. `is_whole` says that no result is of an old round."""
        faults = [*faults, *map(as_error, faults_in_limits(destinations, results, setup))]
        if not results and not faults:
            return []
        team.share()
        told = [*faults, *filter(None, [team.problem()])]  # Without the team, all is still checked and sent.
        jobs = [
            in_background(partial(self._tell, recipient, results, told, setup.summary_at))
            for recipient in sending.recipients_of(destinations)
            if not sending.pages(recipient)  # It would wake someone.
        ]
        failures = [*faults, *(as_error(failure) for job in jobs if (failure := job.exception()))]
        if self._record.fault:
            self._record.update(lambda sent: sent)  # The disk may be back.
        failures += filter(None, [self._record.fault])
        if is_whole and not failures and all(each.standing and not each.unsent for each in results):
            try:
                heartbeat.beat(setup.has_heartbeat)
            except AdminError as error:
                failures.append(as_error(error))
        return failures

    def _tell(
        self,
        recipient: AlertDestination,
        results: Sequence[Checked],
        faults: Sequence[AdminError],
        at: time | None,
    ) -> None:
        catalogs = min((key_of(checked.target) for checked in results), default="")
        key, now = f"{recipient.id}/{catalogs}", mutes.local_now()
        own = [checked for checked in results if recipient.scope.has_catalog(labels_of(checked.target))]
        with turn_at(f"summaries-{recipient.id}"):
            sent = self._record.load()
            self._tell_of_others(recipient, key, sent.unreachable.get(key, frozenset()), results)
            self._tell_of_faults(recipient, key, sent.faults.get(key, frozenset()), faults)
            days = [sent.sent_on.get(f"{id}/{catalogs}") for id in (recipient.id, *recipient.former_ids)]
            if own and at is not None and now.time() >= at and now.date() not in days:
                states = sorted(((name_of(c.target), c.standing, c.unsent) for c in own), key=lambda s: s[0])
                summary = words.summary_message(states, faults, platform.node())
                sending.send(recipient, words.with_faults(summary, filter(None, [self._record.fault])))
                self._record.update(lambda s: replace(s, sent_on={**s.sent_on, key: now.date()}))

    def _tell_of_others(
        self, recipient: AlertDestination, key: str, known: frozenset[str], results: Sequence[Checked]
    ) -> None:
        """Say which other recipients have become unreachable."""
        unreachable = {id: error for checked in results for id, error in checked.unreachable.items()}
        if recipient.id not in unreachable and unreachable.keys() != known:
            if new := [error for id, error in unreachable.items() if id not in known]:
                sending.send(recipient, words.unreachable_message(new, platform.node()))
            told = {key: frozenset(unreachable)}
            self._record.update(lambda s: replace(s, unreachable={**s.unreachable, **told}))

    def _tell_of_faults(
        self, recipient: AlertDestination, key: str, known: frozenset[str], faults: Sequence[AdminError]
    ) -> None:
        if (titles := frozenset(fault.title for fault in faults)) != known:
            if titles - known:
                sending.send(recipient, words.faults_message(faults, platform.node()))
            self._record.update(lambda s: replace(s, faults={**s.faults, key: titles}))
