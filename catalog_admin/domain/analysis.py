"""The one bundle of answers about a catalog, which every page, command and check works from."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.jobs import Jobs
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.expiry.advice import Advice, advise
from catalog_admin.domain.expiry.measures import measure
from catalog_admin.domain.expiry.replay import Replay
from catalog_admin.domain.expiry.unsafe import Risk, risks
from catalog_admin.domain.forecast.now import PackageStatus, statuses
from catalog_admin.domain.forecast.outlook import Outlook
from catalog_admin.domain.forecast.usage import Usage
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.history import History
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.ledger.ledger import Ledger
from catalog_admin.domain.ledger.reloads import Proofs
from catalog_admin.domain.ledger.set_back import MadeReload
from catalog_admin.domain.precedence.batch_runs import BatchRuns
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.runs.contradictions import contradiction_words
from catalog_admin.domain.schedule.schedules import Schedules
from catalog_admin.domain.volumes.loads import Volumes
from catalog_admin.domain.volumes.marks import MarkStatus, mark_statuses
from catalog_admin.domain.volumes.needs import Readings


@dataclass(frozen=True, eq=False)
class Analysis:
    """Each answer is worked out when first asked for, and nothing is carried over to the next analysis."""

    catalog: Catalog
    preferences: Preferences = field(default_factory=Preferences)
    supposed: bool = False  # "now" is made up, to ask "what if"
    readings: Readings = field(default_factory=Readings)
    pauses: Sequence[Expectation] = ()  # of the packages that the journal shows to have been disabled
    jobs: Jobs = field(default_factory=Jobs)  # of SQL Server Agent
    reloads: Iterable[MadeReload] = ()  # the journal's, oldest first, and those made by hand

    def at(self, time: datetime) -> "Analysis":
        """Return the answers as they would be if nothing ran until this time."""
        return replace(self, catalog=replace(self.catalog, now=time), supposed=True)

    def preferring(self, **values: Any) -> "Analysis":
        """Return the answers under these preferences, which are not saved. That is itself if it has them."""
        wanted = replace(self.preferences, **values)
        return self if wanted == self.preferences else replace(self, preferences=wanted)

    def worked_out(self) -> "Analysis":
        """Work out what the window reads directly, so that a worker thread pays for it. Returns itself."""
        _ = self.statuses, self.outlook, self.contradictions
        self.history.work_out()
        return self

    @cached_property
    def history(self) -> History:
        stated = self.preferences
        return History(
            self.catalog,
            replace(stated.statements, jobs=self.jobs),
            (*stated.expected, *self.pauses),
            self.readings,
            stated.rows,
            stated.backfill.dated_loads,
        )

    @property
    def schedules(self) -> Schedules:
        return self.history.schedules

    @property
    def ledger(self) -> Ledger:
        return self.history.ledger

    @cached_property
    def proofs(self) -> Proofs:
        return Proofs(self.ledger, list(self.reloads))

    @cached_property
    def batch_runs(self) -> BatchRuns:
        return BatchRuns(self.history)

    @cached_property
    def statuses(self) -> Sequence[PackageStatus]:
        return statuses(self.history)

    def status_of(self, package_id: int) -> PackageStatus:
        return self.statuses[bisect_left(self.statuses, package_id, key=lambda status: status.package.id)]

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.history, self.catalog.settings.expiry_hours)

    def outlook_under(self, expiry_hours: int) -> Outlook:
        is_current = expiry_hours == self.catalog.settings.expiry_hours
        return self.outlook if is_current else Outlook(self.history, expiry_hours)

    @cached_property
    def contradictions(self) -> Mapping[str, str]:
        """By engine, the batches that recorded facts show not to follow the start rule, in words."""
        found = grouped(self.history.pasts.flags.contradictions.values(), lambda each: each.engine)
        return {engine: contradiction_words(batches) for engine, batches in found.items()}

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.ledger.retirement, self.statuses)

    @cached_property
    def advice(self) -> Advice:
        """The advice on the expiry, under the user's choices."""
        choices = self.preferences.expiry
        return advise(self.catalog, measure(self.history, choices.days), choices)

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.history, self.preferences.expiry.days)

    def risks_at(self, expiry_hours: int) -> list[Risk]:
        """Return the packages that are unsafe to repeat that this expiry could make load twice."""
        unsafe = self.preferences.unsafe_ids
        return risks(self.history, self.advice, self.replay.at(expiry_hours), unsafe) if unsafe else []

    @property
    def volumes(self) -> Volumes:
        return self.history.volumes

    @cached_property
    def marks(self) -> Sequence[MarkStatus]:
        return mark_statuses(self.history, self.readings)

    def is_news(self, time: datetime | None) -> bool:
        """Whether something that happened then is recent enough to report."""
        return time is not None and is_within(time, self.catalog.now, self.preferences.thresholds.days)
