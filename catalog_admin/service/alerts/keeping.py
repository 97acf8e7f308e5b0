"""The watcher's files, in a form that no trouble with the disk can stop it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Generic, TypeVar

from filelock import FileLock

from catalog_admin.errors import AdminError
from catalog_admin.paths import home
from catalog_admin.service.alerts import checking
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.user_data.records import RecordStore

T = TypeVar("T")


@contextmanager
def turn_at(name: str) -> Iterator[None]:
    """Wait until no other watcher is working on this. Without a lock it goes on, and may repeat a message."""
    with ExitStack() as held:
        with suppress(OSError):
            (home() / "watch").mkdir(parents=True, exist_ok=True)
            lock = FileLock(home() / "watch" / f"{name}.turn")
            held.enter_context(lock.acquire(timeout=2 * checking.LIMIT_SECONDS))
        yield


class Kept(Generic[T]):
    """A stored value that lives on in memory while its file cannot be read or written."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self._store = RecordStore(f"watch/{name}.json", 1, kind)
        self._value, self._is_ahead = kind(), False  # of the file
        self._lock = threading.Lock()
        self.fault: AdminError | None = None

    def load(self) -> T:
        with self._lock:
            return self._load()

    def update(self, change: Callable[[T], T]) -> T:
        """Apply a change, which may be called more than once, and return the result."""
        with self._lock:
            before = self._load()
            self._value = after = change(before)
            if after != before or self.fault:
                try:
                    self._value = self._store.update(
                        lambda stored: after if self._is_ahead or stored == before else change(stored)
                    )
                    self._is_ahead, self.fault = False, None
                except (AdminError, OSError) as failure:
                    self._is_ahead, self.fault = True, self.fault or as_error(failure)
            return self._value

    def _load(self) -> T:
        if not self._is_ahead:
            try:
                self._value = self._store.load()
            except AdminError as error:
                self.fault = self.fault or as_error(error)
        return self._value
