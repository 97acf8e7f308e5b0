"""The snapshot file: an indexed SQLite database with the catalog's tables, and one table about the copy."""

import json
import sqlite3
import struct
import uuid
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import msgspec
from sqlalchemy import Engine, select
from sqlalchemy.exc import DBAPIError

from catalog_admin import __version__
from catalog_admin.db import tables
from catalog_admin.db.files.copying import Contents, Copied, copy_catalog
from catalog_admin.db.files.local import CopyInfo, LocalSource, loading, sqlite_engine
from catalog_admin.db.schema import NotACatalog, Spelling, detect
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

FORMAT = 1
SQLITE_HEADER = b"SQLite format 3\0"
VERIFIED_UP_TO_BYTES = 256 * 1024**2  # Reading all of a larger file would slow every command.

_APPLICATION_ID = b"BCAS"
# Of SQLite's header: page size, page count, user version (here a CRC-32 of the rest) and application ID.
_HEADER = struct.Struct(">16xH10xI28xI4x4s28x")
_CHECKSUM_AT = 60
_SOME_DOUBT = "The export that this snapshot was made from may be incomplete."  # naming no file


@dataclass(frozen=True)
class Snapshot:
    source: LocalSource
    id: str
    is_practice: bool


def write_snapshot(
    source: Source, origin: CopyInfo, path: Path, contents: Contents, practice: bool, work: Work
) -> Copied:
    """Copy a source into the empty file at `path`. After a failure, the caller must delete it."""
    engine = sqlite_engine(path)
    with loading(engine, work) as loader:
        copied = copy_catalog(source, loader, contents, work)
    since = max(filter(None, (origin.since, copied.since)), default=None)
    about = {
        "format": FORMAT,
        "written_by": __version__,
        "id": uuid.uuid4().hex,
        "practice": practice,
        "now": copied.now.isoformat(),
        "now_from": copied.now_from.name,
        "database": None if contents.redact else origin.database,
        "doubts": [_SOME_DOUBT] if origin.doubts and contents.redact else origin.doubts,
        "since": since and since.isoformat(),
        "redacted": origin.redacted or contents.redact,
    }
    if spelling := source.layout.spelling:
        about["postgresql"] = msgspec.to_builtins(spelling)
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}")
            connection.exec_driver_sql("CREATE TABLE Snapshot (About TEXT)")
            connection.exec_driver_sql("INSERT INTO Snapshot VALUES (?)", (json.dumps(about),))
    except DBAPIError as failure:
        raise OSError(str(failure.orig)) from None
    finally:
        engine.dispose()
    if not practice:
        with path.open("rb+") as file:
            checksum = _checksum(file, work)
            file.seek(_CHECKSUM_AT)
            file.write(checksum.to_bytes(4))
    return copied


def open_snapshot(path: Path, work: Work) -> Snapshot:
    checksum = _checked_header(path)
    is_small = path.stat().st_size <= VERIFIED_UP_TO_BYTES
    engine = sqlite_engine(path, read_only=bool(checksum))
    with ExitStack() as on_failure:
        on_failure.callback(engine.dispose)
        try:
            about = _about(engine, path)
            if about["practice"] == bool(checksum):
                raise ValueError("Its checksum is missing.")
            if is_small and checksum:
                _verify_checksum(path, checksum, work)
            elif is_small:
                _verify_rows(engine, work)
            clock = datetime.fromisoformat(about["now"]), NowFrom[about["now_from"]]
            source = LocalSource(engine, path.name, lambda: clock, _origin_of(about))
            snapshot = Snapshot(source, about["id"], about["practice"])
        except (DBAPIError, sqlite3.Error, NotACatalog, ValueError, TypeError, LookupError) as failure:
            raise _damaged(path, getattr(failure, "orig", failure)) from None
        on_failure.pop_all()
    return snapshot


def _origin_of(about: dict[str, Any]) -> CopyInfo:
    since = about["since"] and datetime.fromisoformat(about["since"])
    spelling = msgspec.convert(about.get("postgresql"), Spelling | None)
    return CopyInfo(about["database"], tuple(about["doubts"]), since, about["redacted"], spelling=spelling)


def _checked_header(path: Path) -> int:
    """Check the file's header and length, and return its checksum, which is 0 for a practice copy."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    if len(header) < _HEADER.size:
        raise _damaged(path, "It is cut off.")
    page_size, pages, checksum, application = _HEADER.unpack(header)
    if application != _APPLICATION_ID:
        raise AdminError(
            f'"{path.name}" is a SQLite database, but not a snapshot.',
            "Choose a file that the snapshot command or Save snapshot wrote.",
        )
    size = path.stat().st_size
    # A practice copy that was interrupted in a change has a journal, from which SQLite repairs it.
    if size != page_size * pages and not (checksum == 0 and Path(f"{path}-journal").exists()):
        raise _damaged(path, f"It has {size:,} bytes, and should have {page_size * pages:,}.")
    return int(checksum)


def _about(engine: Engine, path: Path) -> dict[str, Any]:
    with engine.connect() as connection:
        about = dict(json.loads(connection.exec_driver_sql("SELECT About FROM Snapshot").scalar() or ""))
        if about["format"] > FORMAT:
            raise AdminError(
                f'"{path.name}" was written by a newer Catalog Admin.',
                "Upgrade this copy. The file is left as it is.",
            )
        detect(connection, path.name)
    return about


def _checksum(file: IO[bytes], work: Work) -> int:
    size, checksum = file.seek(0, 2), 0
    file.seek(_HEADER.size)
    while block := file.read(4 * 1024**2):
        work.step("Checking the snapshot", file.tell() / size)
        checksum = zlib.crc32(block, checksum)
    return checksum or 1


def _verify_checksum(path: Path, expected: int, work: Work) -> None:
    with path.open("rb") as file:
        if _checksum(file, work) != expected:
            raise ValueError("Its content has changed since it was written.")


def _verify_rows(engine: Engine, work: Work) -> None:
    """Check that every row can be read. This is for a practice copy, which can have no checksum."""
    work.step("Checking the snapshot")
    with engine.connect() as connection:
        if (verdict := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            raise ValueError(verdict)
        layout = detect(connection, "")
        for table in filter(layout.has, tables.IN_FILES):
            for _ in connection.execute(select(*filter(layout.has, table.c))).partitions(10_000):
                work.check()


def _damaged(path: Path, cause: object) -> AdminError:
    return AdminError(
        f'"{path.name}" is a damaged snapshot.',
        "It is left as it is. Copy it again from where it was made, or make a new one.",
        str(cause),
    )
