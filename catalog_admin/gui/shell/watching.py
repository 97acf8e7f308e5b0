"""Watching the chosen connections while the window is open."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from catalog_admin.errors import AdminError
from catalog_admin.service.alerts import sending
from catalog_admin.service.alerts.checking import Checked, CheckOptions, in_background
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.watcher import Watcher
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.user_data import alert_setup
from catalog_admin.service.user_data.alert_setup import AlertSetup
from catalog_admin.service.user_data.profiles import Profile

_POLL_MS = 100


@dataclass(frozen=True)
class _Recipients:
    destinations: list[AlertDestination]
    error: AdminError | None = None


def _recipients(setup: AlertSetup) -> _Recipients:
    try:
        found, faults = sending.usable_destinations(setup)
        return _Recipients(found, next(iter(faults), None))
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
        self._ending: Future[list[AdminError]] | None = None
        self._end_is_due, self._unsent = False, list[AdminError]()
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
        return self._setup_error or self._recipients.error or next(iter([*unsent, *self._unsent]), None)

    @property
    def tells_nobody(self) -> bool:
        return bool(self.results) and not self._recipients.destinations

    def check_now(self) -> None:
        """Begin a round, with the connections and destinations as they are saved now."""
        setup, self._setup_error = alert_setup.load_or_last_good()
        if not (self._setup_error and self.profiles):
            self._setup = setup
        try:
            self.profiles = alert_setup.watched_profiles(self._setup)
        except AdminError as error:
            self._setup_error = error
        self._rounds.start(self._setup.every_minutes * 60_000)
        if self._end_is_due:  # The last round still has a catalog or a recipient that does not answer.
            self._end_round()
        if self.profiles:
            # The credential store and Apprise are slow.
            self._preparing = in_background(partial(_recipients, self._setup))
            self._poll.start()
        else:
            self._watcher.close()
            self._unsent = []
        self.changed.emit()

    def stop(self) -> None:
        self._rounds.stop()
        self._poll.stop()
        self._watcher.close()

    def _begin_round(self, found: _Recipients) -> None:
        """If the recipients cannot be read now, those of the last round are still told."""
        is_lost, setup = found.error and not found.destinations, self._setup
        self._recipients = replace(self._recipients, error=found.error) if is_lost else found
        self._watcher.begin_round(
            self.profiles, self._recipients.destinations, setup.error_text, setup.repeat_hours
        )
        self._end_is_due = True

    def _end_round(self) -> None:
        if not self._ending:
            faults = list(filter(None, [self._setup_error, self._recipients.error]))
            self._ending = self._watcher.end_round(self._recipients.destinations, self._setup, faults)
            self._end_is_due = False

    def _collect(self) -> None:
        if self._preparing and self._preparing.done():
            found, self._preparing = self._preparing.result(), None
            self._begin_round(found)
        results, unsent = self._watcher.collect(), self._unsent
        if self._ending and self._ending.done():
            self._unsent, self._ending = self._ending.result(), None
        if self._end_is_due and not self._watcher.under_way:
            self._end_round()
        if results or unsent != self._unsent:
            self.changed.emit()
        for checked in results:
            self.checked.emit(checked)
        if not (self._preparing or self._watcher.under_way or self._ending):
            self._poll.stop()
