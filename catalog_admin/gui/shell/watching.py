"""Watching the chosen connections while the window is open."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from catalog_admin.errors import AdminError
from catalog_admin.service.alerts import sending
from catalog_admin.service.alerts.checking import Checked, CheckOptions, in_background
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.watcher import Watcher, send_summary
from catalog_admin.service.columns import catalogs
from catalog_admin.service.columns.catalogs import Recent, WatchStatus
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.user_data import alert_setup
from catalog_admin.service.user_data.alert_setup import AlertSetup
from catalog_admin.service.user_data.profiles import Profile

_POLL_MS = 100


@dataclass(frozen=True)
class _Recipients:
    destinations: list[AlertDestination]
    error: AdminError | None = None


def _recipients() -> _Recipients:
    try:
        return _Recipients(sending.destinations())
    except Exception as failure:
        return _Recipients([], as_error(failure))


class Watching(QObject):
    """Runs the rounds of `watch`. They are no tasks: they show no progress, and outlast an open catalog."""

    changed = Signal()
    checked = Signal(object)  # a `Checked`

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.profiles: list[Profile] = []
        self._watcher = Watcher(CheckOptions())
        self._setup, self._recipients = AlertSetup(), _Recipients([])
        self._setup_error: AdminError | None = None
        self._preparing: Future[_Recipients] | None = None
        self._summary: Future[list[AdminError]] | None = None
        self._rounds, self._poll = QTimer(self), QTimer(self, interval=_POLL_MS)
        self._rounds.timeout.connect(self.check_now)
        self._poll.timeout.connect(self._collect)

    @property
    def busy(self) -> bool:
        return self._poll.isActive()

    @property
    def results(self) -> list[Checked]:
        return [self._watcher.latest[p] for p in self.profiles if p in self._watcher.latest]

    @property
    def problem(self) -> AdminError | None:
        """Why alerts are not getting out, if they are not."""
        unsent = [error for checked in self.results for error in checked.unsent]
        if self._summary and self._summary.done():
            unsent += self._summary.result()
        return self._setup_error or self._recipients.error or next(iter(unsent), None)

    @property
    def tells_nobody(self) -> bool:
        return bool(self.results) and not self._recipients.destinations

    def status_of(self, recent: Recent) -> WatchStatus:
        if not isinstance(recent, Profile):
            return catalogs.NOT_A_SERVER
        if recent not in self.profiles:
            return catalogs.NOT_WATCHED
        checked = self._watcher.latest.get(recent)
        return catalogs.watch_status(checked) if checked else catalogs.CHECKING

    def check_now(self) -> None:
        """Begin a round, with the connections and destinations as they are saved now."""
        try:
            self._setup, self.profiles = alert_setup.load(), alert_setup.watched_profiles()
            self._setup_error = None
        except AdminError as error:
            self._setup_error = error
        self._rounds.start(self._setup.every_minutes * 60_000)
        if self.profiles:
            self._preparing = in_background(_recipients)  # The credential store and Apprise are slow.
            self._poll.start()
        else:
            self._watcher.close()
        self.changed.emit()

    def stop(self) -> None:
        self._rounds.stop()
        self._poll.stop()
        self._watcher.close()

    def _collect(self) -> None:
        if self._preparing and self._preparing.done():
            self._recipients, self._preparing = self._preparing.result(), None
            self._watcher.begin_round(self.profiles, self._recipients.destinations, self._setup.error_text)
        if not (results := self._watcher.collect()):
            if not self._preparing and not self._watcher.under_way:
                self._poll.stop()
            return
        at, is_sending = self._setup.summary_at, self._summary and not self._summary.done()
        if at and self._watcher.has_checked_all and not is_sending:
            self._summary = in_background(
                partial(send_summary, self.results, self._recipients.destinations, at)
            )
        self.changed.emit()
        for checked in results:
            self.checked.emit(checked)
