"""Catalogs in files: opening them, saving a snapshot, and the capture script."""

from pathlib import Path

from catalog_admin.db.files.capture_script import build_script
from catalog_admin.db.files.copying import EARLIER_RUNS
from catalog_admin.db.files.copying import Contents as Contents
from catalog_admin.db.files.copying import Copied as Copied
from catalog_admin.db.files.local import CopyInfo, LocalSource
from catalog_admin.db.files.opening import open_path
from catalog_admin.db.files.protection import refuse_to_overwrite
from catalog_admin.db.files.snapshot import Snapshot, write_snapshot
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.following import with_retries
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data.store import replacing
from catalog_admin.work import Work

SNAPSHOT_SUFFIX = ".bimlsnap"
CAPTURE_DAYS = 90
MAX_DAYS = 36_500


def open_file(path: Path, work: Work, encoding: str | None = None) -> Session:
    """Open a snapshot, a capture or exports. `encoding` is the code page of any text that is not Unicode."""
    opened = open_path(path, work, encoding)
    if not isinstance(opened, Snapshot):
        source, read = opened
        return Session(source, SourceKind.EXPORT, f"file:{read}", str(read))
    where = path.resolve()
    if opened.is_practice:  # The journal of an earlier copy at this path must not apply to this one.
        return Session(opened.source, SourceKind.PRACTICE, f"file:{where}#{opened.id}", str(where))
    return Session(opened.source, SourceKind.SNAPSHOT, f"file:{where}", str(where))


def original_database(session: Session) -> str | None:
    """The name of the database that the rows are in or came from, where that is known."""
    return _origin(session).database


def code_page(session: Session) -> str | None:
    """Return the code page that an export's text was read as, such as "cp1252", or None for Unicode."""
    return _origin(session).code_page


def caveats(session: Session) -> list[str]:
    """What a file leaves out or may have lost, in sentences to show with its answers."""
    origin = _origin(session)
    found = list(origin.doubts)
    if origin.since:
        found.append(
            f"History before {moment(origin.since)} is left out, except each package's {EARLIER_RUNS} latest "
            "runs before then, its last load and any run still executing."
        )
    if origin.redacted:
        found.append("Names are stand-ins. IDs, times and codes are real.")
    return found


def refuse_to_overwrite_source(session: Session, path: Path) -> None:
    """Raise if `path` is a folder or one of the session's own files. Call it before slow work.

    `replacing` refuses those files too, but only when it comes to writing.
    """
    if not path.name or path.is_dir():
        raise AdminError(f'"{path}" is a folder.', "Add the name of the file to save.")
    refuse_to_overwrite(path, session.source.files)


def save_snapshot(
    session: Session, path: Path, contents: Contents, work: Work, practice: bool = False
) -> Copied:
    """Write a snapshot. Any file at `path` stays as it is until the new one is complete."""
    if contents.redact and contents.error_text:
        raise UsageError("A redacted snapshot cannot hold error text.", "Ask for one or the other.")
    refuse_to_overwrite_source(session, path)

    def write() -> Copied:
        with replacing(path) as draft:
            copied = write_snapshot(session.source, _origin(session), draft, contents, practice, work)
            work.check()
        return copied

    return with_retries(work, write)


def saved_words(path: Path, copied: Copied, contents: Contents, practice: bool) -> str:
    held = f"{count(copied.executions, 'execution')} of {count(copied.packages, 'package')}"
    period = (
        f" It starts at {moment(copied.since)}, and has each package's latest runs." if copied.since else ""
    )
    text = "It includes error messages." if contents.error_text else "Error messages are left out."
    if contents.redact:
        text = "Names and free text are replaced."
    kind = "a practice copy" if practice else "a snapshot"
    return f'Saved "{path}": {kind} with {held}, as of {moment(copied.now)}.{period} {text}'


def capture_script(days: int | None = CAPTURE_DAYS, error_text: bool = False) -> str:
    """Return the script for a client's DBA to run. `days` is None for the whole history."""
    return build_script(days and min(days, MAX_DAYS), error_text)


def _origin(session: Session) -> CopyInfo:
    source = session.source
    return source.origin if isinstance(source, LocalSource) else CopyInfo(session.database)
