"""Keeping up with the team while the window is open."""

import time
from concurrent.futures import Future
from contextlib import suppress

from PySide6.QtCore import QObject, QTimer, Signal

from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.alerts.checking import in_background
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.user_data import mutes, team

_TICK_MS = 1000
_FETCH_SECONDS = 60


class Sharing(QObject):
    """Sends what is saved at once, and fetches each minute. It is no task, and shows no progress."""

    merged = Signal()
    setup_wanted = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.notice = Notice()  # for the window to place
        self.workspace: Workspace | None = None
        self.problem: AdminError | None = None
        self._job: Future[None] | None = None
        self._fetch_at = 0.0
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self.tick)
        self._timer.start()

    def fetch_soon(self) -> None:
        self._fetch_at = 0

    def stop(self) -> None:
        self._timer.stop()

    def tick(self) -> None:
        if self._job is None:
            if not team.is_named():
                self._report(team.problem())
            elif time.monotonic() >= self._fetch_at:
                self._fetch_at, self._job = time.monotonic() + _FETCH_SECONDS, in_background(team.sync)
            elif team.has_changes():
                self._job = in_background(team.share)
        elif self._job.done():
            failure, self._job = self._job.exception(), None
            self.problem = as_error(failure) if failure else team.problem()
            self._take_merged()

    def _report(self, problem: AdminError | None) -> None:
        if str(problem) != str(self.problem):
            self.problem = problem
            self._take_merged()

    def _take_merged(self) -> None:
        if error := self.problem:
            action = "Team folder…", self.setup_wanted.emit
            self.notice.say(error.remedy, Tone.WARNING, error.title, error.details, action)
        else:
            self.notice.hide()
        if workspace := self.workspace:
            with suppress(AdminError):  # The notice names a damaged file.
                if workspace.session.preferences() != workspace.analysis.preferences:
                    workspace.reload_preferences()
                elif mutes.load(workspace.session.identity) != workspace.mutes:
                    workspace.reload_mutes()
        self.merged.emit()
