"""What the pages of one open catalog share. Another catalog gets a new workspace and new pages."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from catalog_admin.domain.alerts.muting import Mute, Mutes
from catalog_admin.domain.alerts.standing import CatalogStanding, standing_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.preferences import Preferences
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.gui.collector import collect_soon, take_apart_when_dropped
from catalog_admin.gui.tasks import Tasks
from catalog_admin.service.observing import observed
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import mutes
from catalog_admin.work import Work

T = TypeVar("T")

_MANY_RUNS = 50_000


@dataclass(frozen=True)
class Focus:
    """What a link wants a page to show."""

    package_id: int | None = None
    execution_id: int | None = None
    topic: str = ""  # the page's own word for a filter or a part of it
    night: datetime | None = None  # any time in a cycle of the package's batch, such as when it was due


class Workspace(QObject):
    reading = Signal()  # a new analysis is on its way
    changed = Signal()  # there is a new analysis
    standing_changed = Signal()  # the findings were counted, or what mutes them was read
    mode_changed = Signal()  # changes were allowed or forbidden
    failed = Signal(AdminError)  # shown above the page, which keeps its old data
    navigated = Signal(str, Focus)

    def __init__(
        self, session: Session, analysis: Analysis, notes: list[str], tasks: Tasks, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.session = session
        self.analysis = analysis
        self.notes = notes  # to tell the user once
        self.tasks = tasks
        self.standing: CatalogStanding | None = None
        self.unchecked: AdminError | None = None  # why there is no standing
        self._assessed: Analysis | None = None
        self.mutes = Mutes()
        self._read_at = time.monotonic()
        session.on_longer = partial(take_apart_when_dropped, is_long=True)
        if self.is_large:
            self.destroyed.connect(collect_soon)

    @property
    def is_large(self) -> bool:
        """Whether an outdated analysis takes enough memory to be worth getting rid of."""
        catalog = self.analysis.catalog
        return catalog.held_from is not None or len(catalog.executions) > _MANY_RUNS

    @property
    def hours_since_read(self) -> float:
        return (time.monotonic() - self._read_at) / 3600

    @property
    def is_live(self) -> bool:
        """Whether reading again can show anything new."""
        return self.session.kind not in (SourceKind.EXPORT, SourceKind.SNAPSHOT)

    @property
    def file_stem(self) -> str:
        """What to call a file that is saved from it. Most servers' databases have the same name."""
        return self.session.name if self.session.profile else Path(self.session.database).stem

    @property
    def is_assessed(self) -> bool:
        """Whether `standing` is that of the present analysis, and not of the one before."""
        return self._assessed is self.analysis

    @property
    def muted(self) -> dict[str, Mute]:
        """What mutes each trouble that is muted, by its key."""
        return self.mutes.covering(self.standing, mutes.local_now()) if self.standing else {}

    def assess(self, then: Callable[[CatalogStanding], object] | None = None) -> None:
        """Check the present analysis, once for Today and for every count. Today reports a failure."""
        analysis = self.analysis

        def done(standing: CatalogStanding) -> None:
            self.standing, self.unchecked, self._assessed = standing, None, analysis
            self.reload_mutes()
            if then:
                then(standing)

        def failed(error: AdminError) -> None:
            self.standing, self.unchecked = None, error
            self.standing_changed.emit()

        self.run(
            self,
            "Checking the catalog",
            lambda _: standing_of(analysis),
            done,
            failed,
            "assess",
            after_others=then is None,
        )

    def with_standing(self, use: Callable[[CatalogStanding], object]) -> None:
        if self.standing:
            use(self.standing)
        else:
            self.assess(use)

    def reload_mutes(self) -> None:
        try:
            self.mutes = mutes.load(self.session.identity)
        except AdminError as error:
            self.failed.emit(error)
        self.standing_changed.emit()

    def run(
        self,
        owner: QObject,
        text: str,
        job: Callable[[Work], T],
        done: Callable[[T], object],
        failed: Callable[[AdminError], object] | None = None,
        key: str | None = None,
        *,
        after_others: bool = False,
    ) -> None:
        """As `Tasks.run`, with progress and Cancel in the status bar."""
        self.tasks.run(owner, text, job, done, failed or self._report, key, after_others=after_others)

    def refresh(self) -> None:
        self._read(self.session.refresh)

    def full_refresh(self) -> None:
        self._read(self.session.read)

    def change_preferences(self, change: Callable[[Preferences], Preferences]) -> None:
        """Save a change for this catalog, and work the answers out again without reading it."""
        try:
            self.session.change_preferences(change)
        except AdminError as error:
            self.failed.emit(error)
        else:
            self.reload_preferences()

    def reload_preferences(self) -> None:
        session = self.session

        def done(analysis: Analysis) -> None:
            if analysis.catalog is self.analysis.catalog:  # or else a refresh has overtaken it
                self._show(analysis)

        self.run(
            self,
            "Working out the answers",
            lambda work: session.with_saved_preferences(work).worked_out(),
            done,
            key="preferences",
        )

    def allow_changes(self, allowed: bool = True) -> None:
        self.session.allow_changes(allowed)
        self.mode_changed.emit()

    def go(self, page: str, focus: Focus | None = None) -> None:
        self.navigated.emit(page, focus or Focus())

    def _read(self, job: Callable[[Work], Analysis]) -> None:
        def done(analysis: Analysis) -> None:
            self._read_at = time.monotonic()
            self._show(analysis)

        self.reading.emit()
        self.run(
            self,
            "Reading the catalog",
            lambda work: observed(self.session, job(work), work).worked_out(),
            done,
            key="read",
        )

    def _show(self, analysis: Analysis) -> None:
        if self.is_large:
            take_apart_when_dropped(self.analysis)
        self.analysis = analysis
        self.changed.emit()
        self.assess()

    def _report(self, error: AdminError) -> None:
        if not isinstance(error, Cancelled):
            self.failed.emit(error)
