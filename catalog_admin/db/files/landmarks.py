"""Reading the few rows by which a catalog is known again."""

from collections.abc import Collection

from sqlalchemy import select

from catalog_admin.db import tables
from catalog_admin.db.files.local import CopyInfo
from catalog_admin.db.read.executions import among, in_chunks
from catalog_admin.db.read.rows import read_packages
from catalog_admin.db.source import Source
from catalog_admin.domain.comparison.landmarks import (
    MOST_NAMES,
    RUNS_AT_EACH_END,
    Landmark,
    Landmarks,
    name_checksums,
    spread_ids,
)
from catalog_admin.work import Work


def read_landmarks(source: Source, origin: CopyInfo, work: Work, run_ids: Collection[int] = ()) -> Landmarks:
    """Return the first packages, runs from all of the history, and those of `run_ids` that are there."""
    layout, c = source.detect(work), tables.execution.c
    runs = select(c.ExecutionID, c.PackageID, c.StartTime).where(c.StartTime.is_not(None))
    queries = [runs.order_by(end).limit(RUNS_AT_EACH_END) for end in (c.ExecutionID, c.ExecutionID.desc())]
    with source.connect(work) as connection:
        rows = [row for query in queries for row in connection.execute(query)]
        wanted = {*run_ids, *spread_ids(max((row[0] for row in rows), default=0))}
        for ids in in_chunks(wanted):
            rows += connection.execute(runs.where(among(c.ExecutionID, ids)))
        packages = () if origin.redacted else read_packages(connection, layout, MOST_NAMES).values()
    found = {id: Landmark(package_id, start) for id, package_id, start in rows if start}
    return Landmarks(None if origin.redacted else origin.database, name_checksums(packages), found)
