"""What the pages of one open catalog share. Another catalog gets a new workspace and new pages."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.gui.tasks import Tasks
from catalog_admin.service.following import USUAL_DAYS
from catalog_admin.service.reading import Reading, analyse
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import preferences
from catalog_admin.work import Work

T = TypeVar("T")

_FIRST_PAINT_SECONDS = 0.15


@dataclass(frozen=True)
class Focus:
    """What a link wants a page to show."""

    package_id: int | None = None
    execution_id: int | None = None
    topic: str = ""  # the page's own word for a filter or a part of it


class Workspace(QObject):
    changed = Signal()  # there is a new reading
    mode_changed = Signal()  # changes were allowed or forbidden
    failed = Signal(AdminError)  # shown above the page, which keeps its old data
    navigated = Signal(str, Focus)

    def __init__(
        self, session: Session, reading: Reading, notes: list[str], tasks: Tasks, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.session = session
        self.reading = reading
        self.notes = notes  # to tell the user once
        self.tasks = tasks
        self.days: float | None = USUAL_DAYS
        self._read_at = time.monotonic()

    @property
    def hours_since_read(self) -> float:
        return (time.monotonic() - self._read_at) / 3600

    @property
    def is_live(self) -> bool:
        """Whether reading again can show anything new."""
        return self.session.kind not in (SourceKind.EXPORT, SourceKind.SNAPSHOT)

    def run(
        self,
        owner: QObject,
        text: str,
        job: Callable[[Work], T],
        done: Callable[[T], object],
        failed: Callable[[AdminError], object] | None = None,
    ) -> None:
        """As `Tasks.run`, with progress and Cancel in the status bar."""
        self.tasks.run(owner, text, job, done, failed or self._report)

    def refresh(self) -> None:
        self._read(self.session.refresh)

    def read_afresh(self) -> None:
        self._read(lambda work: self.session.read(work, self.days))

    def read_the_rest(self) -> None:
        """After a first glance. The view is painted first, which takes twice as long beside a read."""

        def job(work: Work) -> Reading:
            work.wait(_FIRST_PAINT_SECONDS)
            return self.session.read(work, self.days)

        self._read(job)

    def need_history(self, days: float | None) -> None:
        """Reads further back if a large catalog was read for fewer days. None is all that fits."""
        if self.reading.catalog.since and self.days is not None and (days is None or days > self.days):
            self.days = days
            self.read_afresh()

    def set_preferences(self, **values: Any) -> None:
        """Keeps them for this catalog, and works the answers out again without reading it."""
        identity, before = self.session.identity, self.reading
        try:
            preferences.save(identity, **values)
        except AdminError as error:
            self.failed.emit(error)
            return

        def done(reading: Reading) -> None:
            if reading.catalog is self.reading.catalog:  # or else a refresh has overtaken it
                self._show(reading)

        self.run(
            self,
            "Working out the answers",
            lambda _: analyse(before.catalog, preferences.load(identity), before),
            done,
        )

    def allow_changes(self, allowed: bool = True) -> None:
        self.session.allow_changes(allowed)
        self.mode_changed.emit()

    def go(self, page: str, focus: Focus | None = None) -> None:
        self.navigated.emit(page, focus or Focus())

    def _read(self, job: Callable[[Work], Reading]) -> None:
        def done(reading: Reading) -> None:
            self._read_at = time.monotonic()
            self._show(reading)

        self.run(self, "Reading the catalog", job, done)

    def _show(self, reading: Reading) -> None:
        self.reading = reading
        self.changed.emit()

    def _report(self, error: AdminError) -> None:
        if not isinstance(error, Cancelled):
            self.failed.emit(error)
