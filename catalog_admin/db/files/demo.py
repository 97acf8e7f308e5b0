"""The demo as a SQLite file, so that a practice change is still there for the next command."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from sqlalchemy import Engine, select, update
from sqlalchemy.exc import DBAPIError

from catalog_admin import __version__
from catalog_admin.db import tables
from catalog_admin.db.files.local import LocalSource, sqlite_engine
from catalog_admin.db.files.rows import table_rows
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.demo.present import RELOAD, RUNNING_FOR
from catalog_admin.domain.demo.story import generate, last_night

NAME = "Demo warehouse"


def present() -> datetime:
    return datetime.now().replace(microsecond=0)


def open_demo(folder: Path, fresh: bool = False) -> tuple[LocalSource, str]:
    """Open the demo, and name its edition. Each night has a new edition, without earlier changes."""
    edition = f"{__version__}-{last_night(present()):%Y%m%d-%H%M}"
    path = folder / f"{edition}.sqlite"
    try:
        if fresh or not path.exists():
            _write(path)
        engine = sqlite_engine(path)
        _keep_reload_running(engine)
    except OSError:  # With nowhere to keep it, the demo lasts as long as the program.
        engine = sqlite_engine(None)
        _fill(engine)
    source = LocalSource(engine, NAME, lambda: (present(), NowFrom.SERVER))
    source.protect([path])
    return source, edition


def _write(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid4().hex}.tmp")
    draft.write_bytes(b"")
    engine = sqlite_engine(draft)
    try:
        _fill(engine)
        engine.dispose()
        draft.replace(path)
    finally:
        engine.dispose()
        draft.unlink(missing_ok=True)
    for older in set(path.parent.glob("*.sqlite")) - {path}:
        with suppress(OSError):  # Another copy of the program may have it open.
            older.unlink()


def _fill(engine: Engine) -> None:
    demo = generate(present())
    with engine.begin() as connection:
        tables.metadata.create_all(connection)
        filled = table_rows(demo.catalog, demo.errors, demo.row_counts, demo.mark_moves, demo.set_aside)
        for table, rows in filled.items():
            connection.execute(table.insert(), rows)


def _keep_reload_running(engine: Engine) -> None:
    """Move the running batch up to the present, since nothing in the demo really runs."""
    c, package = tables.execution.c, tables.package.c
    batch_id = select(package.PackageID).where(package.PackageName == RELOAD).scalar_subquery()
    query = select(c.ExecutionID, c.PackageID, c.StartTime, c.EndTime).where(c.PackageID >= batch_id)
    with suppress(DBAPIError), engine.begin() as connection:  # A damaged file is reported when it is read.
        rows = connection.execute(query.order_by(c.ExecutionID)).all()
        started = [start for _, package_id, start, end in rows if package_id == rows[0][1] and end is None]
        if started and (late := present() - RUNNING_FOR - started[-1]) > RUNNING_FOR:
            for id, _, start, end in rows:
                moved = update(tables.execution).values(StartTime=start + late, EndTime=end and end + late)
                connection.execute(moved.where(c.ExecutionID == id))
