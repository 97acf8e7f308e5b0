"""Recognising a full disk."""

import errno
import sqlite3

from catalog_admin.errors import AdminError


def is_disk_full(failure: BaseException | None) -> bool:
    """Return whether `failure`, or one that led to it, came from a full disk or a quota."""
    while failure is not None:
        if isinstance(failure, OSError) and failure.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        if getattr(failure, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return True
        failure = failure.__cause__ or failure.__context__
    return False


def disk_full_error(failure: BaseException, what: str = "A file") -> AdminError:
    return AdminError(
        f"{what} could not be written, because the disk is full.",
        "Free some space, or choose another disk. Then try again.",
        failure.details if isinstance(failure, AdminError) else str(failure),
    )
