"""The log, which never holds a password, and what to show for a failure."""

import logging
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from catalog_admin.errors import AdminError
from catalog_admin.paths import home
from catalog_admin.service.disk import disk_full_error, is_disk_full

log = logging.getLogger("catalog_admin")
log.addHandler(logging.NullHandler())

_LOG_BYTES = 1_000_000


def log_path() -> Path:
    return home() / "logs" / "catalog-admin.log"


class _SharedLog(logging.Handler):
    """Has the file open only while it writes, under a lock. Windows cannot rename a file that is open."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._turn = path, FileLock(f"{path}.lock", timeout=5)

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record) + "\n"
        with suppress(OSError), ExitStack() as held:  # A full or read-only disk is reported elsewhere.
            with suppress(OSError):  # Without the lock, or while a viewer holds the file, it only grows.
                held.enter_context(self._turn)
                if self._path.stat().st_size >= _LOG_BYTES:
                    self._path.replace(f"{self._path}.1")
            with self._path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(line)


def start_log() -> None:
    """Start logging to a file. Without a folder to write to, the program runs with no log."""
    with suppress(OSError):
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = _SharedLog(log_path())
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)


def as_error(failure: BaseException) -> AdminError:
    """Log a failure and return what to show for it, which for a bug is an apology."""
    if isinstance(failure, AdminError):
        log.warning("%s %s", failure.title, failure.details)
        return failure
    if is_disk_full(failure):
        return as_error(disk_full_error(failure))
    log.error("Unexpected error", exc_info=failure)
    return AdminError(
        "Something went wrong inside Catalog Admin.",
        "You can carry on. To report it, copy the text under Help > Diagnostics.",
        f"{type(failure).__name__}: {failure}",
    )
