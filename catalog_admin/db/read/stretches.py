"""Finding the loads before a long stretch of quick starts, which only those loads can show to be idle."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from math import floor, log2
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, String, case, cast, func, literal_column, or_, select

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among, in_chunks, number, ranges_back
from catalog_admin.domain.catalog.rows import Status
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.tails import RHYTHM_LOADS, Doubt

_DAY_MILLISECONDS = 86_400_000
_STEPS = 3  # to a doubling. Times are rounded down to these, so that a statement names only a few.

_C = tables.execution.c


def find_longer_loads(
    table: ExecutionTable, doubts: Mapping[int, Doubt], first: int, below: int
) -> Mapping[int, int]:
    """Return, by package, the ID to read back to for the loads that would settle its doubt.

    A package that had no week of such loads in this range of IDs is left out: it is simply quick.
    """
    found: dict[int, int] = {}
    loads: Counter[int] = Counter()
    for low, top in ranges_back(table.connection, _C.ExecutionID, first, below) if doubts else ():
        table.work.step("Looking through older history")
        wanted = [id for id in doubts if loads[id] < RHYTHM_LOADS]
        for first_id, id, longer in sorted(_weeks(table, doubts, wanted, low, top), reverse=True):
            if longer >= doubts[id].fewest_in_a_week and loads[id] < RHYTHM_LOADS:
                loads[id] += longer
                found[id] = first_id
    return found


def _weeks(
    table: ExecutionTable, doubts: Mapping[int, Doubt], package_ids: Collection[int], low: int, top: int
) -> Iterator[tuple[int, int, int]]:
    """Yield, for a package's weeks with long successes, the first one's ID, the package and how many."""

    def milliseconds(start: ColumnElement[Any], end: ColumnElement[Any]) -> ColumnElement[Any]:
        if table.connection.dialect.name == "sqlite":
            return (func.julianday(end) - func.julianday(start)) * number(_DAY_MILLISECONDS)
        return func.DATEDIFF_BIG(literal_column("millisecond"), start, end)

    def least_milliseconds(id: int) -> int:
        return floor(1000 * 2 ** (floor(_STEPS * log2(doubts[id].load_seconds)) / _STEPS)) - 1

    took, since = milliseconds(_C.StartTime, _C.EndTime), literal_column("'2000-01-03T00:00:00'", String)
    week = cast(milliseconds(since, _C.StartTime), BigInteger).op("/")(number(7 * _DAY_MILLISECONDS))
    for ids in in_chunks(package_ids, MOST_NAMED):
        by_least = grouped(ids, least_milliseconds)
        least = case(*((among(_C.PackageID, own), number(each)) for each, own in by_least.items()))
        runs = (
            select(_C.ExecutionID, _C.PackageID, week.label("Week"))
            .where(_C.ExecutionID.between(low, top), among(_C.PackageID, ids), took >= least)
            .where(func.upper(_C.ExecutionStatus) == Status.SUCCESS)
            .subquery()
        ).c
        rare = [id for id in ids if doubts[id].fewest_in_a_week == 1]
        is_enough = or_(func.count() > number(1), *([among(runs.PackageID, rare)] if rare else []))
        query = select(func.min(runs.ExecutionID), runs.PackageID, func.count())
        yield from table.connection.execute(query.group_by(runs.Week, runs.PackageID).having(is_enough))
