"""Running work off the GUI thread."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from shiboken6 import isValid

from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.service.diagnostics import as_error
from catalog_admin.work import Work

T = TypeVar("T")


_POLL_MS = 10
# A busy worker slows each of the GUI thread's calls into Python. So a task starts once the window has been
# laid out and painted, which shows in several polls in a row that come on time, but no later than this.
_CALM_POLLS = 3
_ON_TIME_SECONDS, _LATEST_START_SECONDS = 0.03, 0.5
_LONGEST_WAIT_FOR_OTHERS_SECONDS = 15


@dataclass
class _Exchange:
    """All that a worker thread touches. A signal from there would crash if its sender were being deleted."""

    step: tuple[str, float | None] | None = None
    outcome: tuple[object, AdminError | None] | None = None

    def report(self, text: str, fraction: float | None) -> None:
        self.step = text, fraction

    def execute(self, job: Callable[[Work], object], work: Work) -> None:
        try:
            self.outcome = job(work), None
        except Exception as failure:
            self.outcome = None, Cancelled() if work.cancelled else as_error(failure)


@dataclass(eq=False)
class _Task:
    owner: QObject
    key: str | None
    work: Work
    exchange: _Exchange
    done: Callable[[Any], object]
    failed: Callable[[AdminError], object]
    thread: threading.Thread
    after_others: bool
    asked_at: float

    @property
    def has_started(self) -> bool:
        return self.thread.ident is not None

    def cancel(self) -> None:
        """A job that has yet to start still runs, cancelled, so that it can release what it was given."""
        self.work.cancel()
        if not self.has_started:
            self.thread.start()


class Tasks(QObject):
    """Callbacks run on the GUI thread, and never for a task that was replaced or whose owner is gone."""

    progress = Signal(str, object)  # text, and a fraction or None
    busy_changed = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: list[_Task] = []
        self._polled_at = 0.0
        self._polls_on_time = 0
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def run(
        self,
        owner: QObject,
        text: str,
        job: Callable[[Work], T],
        done: Callable[[T], object],
        failed: Callable[[AdminError], object],
        key: str | None = None,
        *,
        after_others: bool = False,
    ) -> None:
        """Start `job`, which must touch no widget. With a `key`, it replaces the owner's task of that key.

        With `after_others`, it lets the other tasks finish first, unless they take very long.
        """
        for task in list(self._running):
            if key is not None and task.owner is owner and task.key == key:
                self._running.remove(task)
                task.cancel()
        exchange = _Exchange()
        work = Work(exchange.report)
        # A daemon: a driver that is still connecting cannot be interrupted, and must not hold up the exit.
        thread = threading.Thread(target=exchange.execute, args=(job, work), name=text, daemon=True)
        asked_at, self._polled_at = time.monotonic(), 0.0
        self._running.append(_Task(owner, key, work, exchange, done, failed, thread, after_others, asked_at))
        self._timer.start()
        self.progress.emit(text, None)
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        """Every task fails at once with `Cancelled`, however long its thread takes to notice."""
        for task in list(self._running):
            task.cancel()
            self._end(task, None, Cancelled())

    def abandon(self) -> None:
        """Cancels without calling anyone back."""
        while self._running:
            self._running.pop().cancel()
        self.busy_changed.emit(False)

    def _poll(self) -> None:
        if not self._running:
            self._timer.stop()
        for task in list(self._running):
            if outcome := task.exchange.outcome:
                self._polled_at = 0.0  # Its result has yet to be painted.
                task.exchange.outcome = None  # Whatever keeps its `Work` must not keep the result.
                self._end(task, *outcome)
        self._start_what_is_due()
        if self._running and (step := self._running[0].exchange.step):
            self.progress.emit(*step)

    def _start_what_is_due(self) -> None:
        now = time.monotonic()
        self._polls_on_time = self._polls_on_time + 1 if now - self._polled_at < _ON_TIME_SECONDS else 0
        self._polled_at, is_idle = now, self._polls_on_time >= _CALM_POLLS
        in_turn = sorted(self._running, key=lambda task: task.after_others)
        for place, task in enumerate(in_turn):
            if task.after_others:
                is_due = (is_idle and not place) or now - task.asked_at > _LONGEST_WAIT_FOR_OTHERS_SECONDS
            else:
                is_due = is_idle or now - task.asked_at > _LATEST_START_SECONDS
            if is_due and not task.has_started:
                task.thread.start()

    def _end(self, task: _Task, result: object, error: AdminError | None) -> None:
        if task not in self._running:  # An earlier callback has replaced or abandoned it.
            return
        self._running.remove(task)
        self.busy_changed.emit(self.busy)
        if not isValid(task.owner):
            return
        if error is None:
            task.done(result)
        else:
            task.failed(error)
