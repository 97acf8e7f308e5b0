"""The counts before the period, for packages that may have collapsed before it began.

The server averages a sample of the older counts. Only packages that now move far less have theirs fetched.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from sqlalchemy import ColumnElement, Connection, Float, cast, func, or_, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import ExecutionTable, among, number
from catalog_admin.db.read.volumes import read_counts_where
from catalog_admin.db.schema import Layout
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.volumes.needs import Readings, fallen_packages
from catalog_admin.work import Work

SAMPLED_IDS = 100_000
MOST_RUNS = 200_000  # that are fetched, roughly. Of more, only a sample is.
_RANGES = 16  # of IDs in a sample

_RUN, _COUNT = tables.execution.c, tables.row_count.c
_Ranges = list[tuple[int, int]]


def with_earlier_counts(
    connection: Connection, layout: Layout, catalog: Catalog, period: Readings, work: Work
) -> Readings:
    """Return a period's counts, with the earlier loads of each package that used to move far more."""
    first, below = _oldest_counted(connection, layout), catalog.unread.period_from_id
    if first is None or first >= below:
        return period
    work.step("Reading older volumes")
    ids = fallen_packages(catalog, period, _levels(connection, layout, _sample(first, below, SAMPLED_IDS)))
    if not ids:
        return period
    share = sum(len(catalog.runs_of(id)) for id in ids) / len(catalog.executions)
    ranges, own = _sample(first, below, int(MOST_RUNS / share)), among(_RUN.PackageID, ids)
    table = ExecutionTable(connection, layout, work)
    runs = RunTable.joined(table.where(_RUN.ExecutionID.between(*each), own).columns for each in ranges)
    wanted = select(_RUN.ExecutionID).where(_within(_RUN.ExecutionID, ranges), own)
    counts = read_counts_where(connection, layout, work, lambda of: [(of.c.ExecutionID.in_(wanted), None)])
    unheld = runs.where(runs.succeeded & ~np.isin(runs.ids, catalog.executions.before(below).ids))
    return replace(counts, earlier=RunTable.of(unheld).by_package) | period


def _oldest_counted(connection: Connection, layout: Layout) -> int | None:
    """Return the run of the oldest count that the clean-up has left, without a scan if that can be done."""
    if not layout.has(_COUNT.RowCount):
        return None
    order = tables.serial_of(tables.row_count) if layout.has_serial(tables.row_count) else _COUNT.ExecutionID
    query = select(_COUNT.ExecutionID).where(_COUNT.ExecutionID.is_not(None))
    found: int | None = connection.scalar(query.order_by(order).limit(1))
    return found


def _sample(first: int, below: int, ids: int) -> _Ranges:
    """Return ranges of about so many IDs in all, spread evenly from the first on, or else of them all."""
    step = -((first - below) // _RANGES)
    return [(at, min(at + min(step, ids // _RANGES + 1), below) - 1) for at in range(first, below, step)]


def _within(key: ColumnElement[int], ranges: _Ranges) -> ColumnElement[bool]:
    return or_(*(key.between(number(first), number(last)) for first, last in ranges))


def _levels(connection: Connection, layout: Layout, ranges: _Ranges) -> dict[int, dict[str, float]]:
    """Return the mean rows of each package's objects, without the largest count, which may be a go-live's."""
    rows, labels = cast(_COUNT.RowCount, Float), (_COUNT.ObjectName, _COUNT.CountType)
    query = (
        select(_RUN.PackageID, func.sum(rows), func.max(rows), func.count(), *layout.or_null(labels[0]))
        .select_from(tables.row_count.join(tables.execution, _RUN.ExecutionID == _COUNT.ExecutionID))
        .where(_within(_RUN.ExecutionID, ranges), _COUNT.RowCount > number(0))
        .group_by(_RUN.PackageID, *filter(layout.has, labels))
    )
    found = defaultdict[int, dict[str, float]](dict)
    for id, total, largest, counts, name in connection.execute(query):
        mean = (total - largest) / (counts - 1) if counts > 1 else total
        found[id][name or ""] = max(found[id].get(name or "", 0), mean)
    return found
