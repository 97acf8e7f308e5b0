"""Running work off the GUI thread."""

import threading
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


class Tasks(QObject):
    """Callbacks run on the GUI thread, and never for a task that was replaced or whose owner is gone."""

    progress = Signal(str, object)  # text, and a fraction or None
    busy_changed = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: list[_Task] = []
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
    ) -> None:
        """Start `job`, which must touch no widget. With a `key`, it replaces the owner's task of that key."""
        for task in list(self._running):
            if key is not None and task.owner is owner and task.key == key:
                self._running.remove(task)
                task.work.cancel()
        exchange = _Exchange()
        work = Work(exchange.report)
        self._running.append(_Task(owner, key, work, exchange, done, failed))
        self._timer.start()
        self.progress.emit(text, None)
        self.busy_changed.emit(True)
        # A daemon: a driver that is still connecting cannot be interrupted, and must not hold up the exit.
        threading.Thread(target=exchange.execute, args=(job, work), name=text, daemon=True).start()

    def cancel(self) -> None:
        """Every task fails at once with `Cancelled`, however long its thread takes to notice."""
        for task in list(self._running):
            task.work.cancel()
            self._end(task, None, Cancelled())

    def abandon(self) -> None:
        """Cancels without calling anyone back."""
        while self._running:
            self._running.pop().work.cancel()
        self.busy_changed.emit(False)

    def _poll(self) -> None:
        if not self._running:
            self._timer.stop()
        for task in list(self._running):
            if task.exchange.outcome:
                self._end(task, *task.exchange.outcome)
        if self._running and (step := self._running[0].exchange.step):
            self.progress.emit(*step)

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
