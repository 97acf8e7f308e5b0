"""The user's own files: versioned, written atomically, and safe with two copies of the program running.

Every version of a format needs a sample in `tests/samples/`.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import msgspec
from filelock import FileLock

from catalog_admin.db.files.protection import refuse_to_overwrite_open_files
from catalog_admin.errors import AdminError
from catalog_admin.paths import home
from catalog_admin.service.disk import disk_full_error, is_disk_full

T = TypeVar("T")

# In seconds. On Windows, a reader locks a file for a moment, and a virus scanner holds a new one for longer.
_READER_WAIT, _SCANNER_WAIT, _PAUSE = 0.5, 15, 0.025
_ABANDONED_AFTER = 3600  # seconds without a write to a draft
_DRAFT = re.compile(r"\.catalog-admin-[0-9a-f]{8}\.tmp")


def _retrying_if_locked(action: Callable[[], T], seconds: float) -> T:
    for _ in range(round(seconds / _PAUSE)):
        try:
            return action()
        except PermissionError:
            time.sleep(_PAUSE)
    return action()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which replaces `path` only if all goes well. Refuses an open catalog's file."""
    refuse_to_overwrite_open_files(path)
    draft = path.with_name(f".catalog-admin-{uuid4().hex[:8]}.tmp")
    try:
        try:
            draft.write_bytes(b"")
            _remove_abandoned_drafts(path, now=draft.stat().st_mtime)  # A file server has its own clock.
            yield draft
            with _retrying_if_locked(lambda: draft.open("rb+"), _SCANNER_WAIT) as file:
                os.fsync(file.fileno())
            _retrying_if_locked(lambda: draft.replace(path), _SCANNER_WAIT)
        finally:
            with suppress(OSError):  # If it is still held, a later write removes it.
                draft.unlink()
    except (OSError, AdminError) as failure:
        if is_disk_full(failure):
            raise disk_full_error(failure, f'"{path}"') from None
        if isinstance(failure, AdminError):
            raise
        raise AdminError(
            f'"{path}" could not be written.',
            "Check that its folder exists and may be written to, and that no other program has it open.",
            str(failure),
        ) from None


def _remove_abandoned_drafts(path: Path, now: float) -> None:
    """Remove what killed writes left beside `path`."""
    with suppress(OSError):
        for file in path.parent.glob(".*.tmp"):
            with suppress(OSError):
                if _DRAFT.fullmatch(file.name) and now - file.stat().st_mtime > _ABANDONED_AFTER:
                    file.unlink()


class Store:
    """One JSON object in the user's data folder. A damaged or newer file is reported and left as it is."""

    def __init__(self, name: str | Path, version: int) -> None:
        """`name` is the file's in the data folder, or a whole path."""
        self._name = name
        self._version = version

    @property
    def path(self) -> Path:
        return home() / self._name

    def read(self) -> dict[str, Any]:
        try:
            content = json.loads(_retrying_if_locked(self.path.read_bytes, _READER_WAIT))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, RecursionError) as failure:
            raise self.damaged(failure) from None
        version = content.pop("format", None) if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise self.damaged("It has no format version.")
        if version > self._version:
            raise AdminError(
                f'"{self.path}" was written by a newer Catalog Admin.',
                "Upgrade this copy. The file is left as it is.",
            )
        return dict(content)

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Yields the content to change in place, while other copies of the program wait."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(f"{self.path}.lock").acquire(timeout=_SCANNER_WAIT + 5)
        except OSError as failure:
            if is_disk_full(failure):
                raise disk_full_error(failure, f'"{self.path}"') from None
            raise AdminError(
                f'"{self.path}" could not be written.',
                "Check that its folder may be written to, or set CATALOG_ADMIN_HOME to one that may.",
                str(failure),
            ) from None
        with lock:
            content = self.read()
            before = json.dumps(content)
            yield content
            if json.dumps(content) != before:
                self.write(content)

    def write(self, content: dict[str, Any]) -> None:
        """Replace the file without a lock, for one that has a single writer."""
        with replacing(self.path) as draft:
            draft.write_text(json.dumps({"format": self._version, **content}, indent=1), encoding="utf-8")

    def validated(self, content: object, kind: type[T]) -> T:
        """Return what was read as `kind`. If it is not one, the file counts as damaged."""
        try:
            return msgspec.convert(content, kind, str_keys=True)
        except msgspec.ValidationError as failure:
            raise self.damaged(failure) from None

    def damaged(self, cause: object) -> AdminError:
        return AdminError(
            f'"{self.path}" is damaged or cannot be read.',
            "It is left as it is. Repair it, or move it away to start afresh.",
            str(cause),
        )
