"""Reading a period in outline: every batch run, but the packages of only those that are not routine."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from heapq import merge
from operator import attrgetter

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    case,
    cast,
    func,
    literal_column,
    or_,
    select,
    true,
    type_coerce,
)
from sqlalchemy.types import NullType

from catalog_admin.db import tables
from catalog_admin.db.read.executions import (
    MOST_NAMED,
    PAGE_ROWS,
    ExecutionTable,
    among,
    number,
    reduced,
)
from catalog_admin.db.read.volumes import read_most_rows, read_rows_moved
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Feature, NextLoad, Status
from catalog_admin.domain.catalog.run_lists import run_list
from catalog_admin.domain.outline.selection import Children, Question, routine_runs
from catalog_admin.domain.outline.volumes import possibly_thin, volume_runs_in

_MOST_RANGES = 200  # of IDs in one statement

_C = tables.execution.c


def read_outline(table: ExecutionTable, catalog: Catalog, question: Question) -> Catalog:
    """Return a catalog that has no runs yet, with those of its period that the question needs."""
    first, last = catalog.gaps.period_from_id, table.highest_id
    table.work.step("Looking at the batch runs")
    children = _children_by_parent(table, first, last)
    catalog = replace(catalog, executions=list(table.rising(first, last, table.at_top_level)))
    if inner_ids := [id for id in children if first <= id <= last and id not in catalog.by_id]:
        catalog = catalog.with_rows(table.with_ids(inner_ids))
    unread = frozenset(routine_runs(catalog, children, question))
    wanted = {id: each for id, each in children.items() if id not in unread}
    rows = [run for condition in _conditions(wanted) for run in table.where(condition)]
    batch_ids = {catalog.by_id[id].package_id for id in unread}
    in_batches = {id for id in wanted if (run := catalog.by_id.get(id)) and run.package_id in batch_ids}
    sampled = {run.package_id for run in rows if run.parent_id in in_batches and run.id not in children}
    gaps = replace(catalog.gaps, unread_runs=unread, sampled_packages=frozenset(sampled))
    catalog = replace(catalog, gaps=gaps)
    if question == Question.CHECK and Feature.ROW_COUNTS in catalog.features and unread:
        rows += _compared_loads(table, catalog, children, rows)
    return catalog.with_rows(rows)


def _compared_loads(
    table: ExecutionTable, catalog: Catalog, children: Mapping[int, Children], read: Iterable[Execution]
) -> list[Execution]:
    """Return the unread loads with which the latest are compared, of the packages that may be thin."""
    unread = catalog.gaps.unread_runs
    parents = volume_runs_in(catalog, children, unread)
    judged = [run for run in read if run.parent_id in parents.judged and run.end and run.id not in children]
    rows = read_rows_moved(table.connection, table.layout, catalog, judged, table.work)
    most = read_most_rows(table.connection, table.layout, parents.compared)
    if not (package_ids := possibly_thin(judged, rows, most)):
        return []
    conditions = _conditions({id: children[id] for id in parents.compared & unread})
    return [run for each in conditions for run in table.where(each, _of_packages(package_ids))]


def read_sampled(table: ExecutionTable, catalog: Catalog, package_ids: Collection[int]) -> Catalog:
    """Return an outline with every row of its period for these packages."""
    gaps = catalog.gaps
    wanted = _of_packages(package_ids)
    rows = table.rising(max(gaps.period_from_id, table.lowest_id), catalog.highest_id, wanted)
    new = (run for run in rows if run.package_id in package_ids and run.id not in catalog.by_id)
    executions = run_list(merge(catalog.executions, new, key=attrgetter("id")))
    gaps = replace(gaps, sampled_packages=gaps.sampled_packages.difference(package_ids))
    return replace(catalog, executions=executions, gaps=gaps)


def read_longest(table: ExecutionTable, catalog: Catalog, package_ids: Collection[int]) -> dict[int, float]:
    """Return, for each of these packages, a number of seconds that no run of it in the period exceeded."""
    if table.connection.dialect.name == "sqlite":
        seconds = (func.julianday(_C.EndTime) - func.julianday(_C.StartTime)) * number(86_400)
    else:
        seconds = func.DATEDIFF_BIG(literal_column("second"), _C.StartTime, _C.EndTime)
    query = select(_C.PackageID, func.max(seconds)).group_by(_C.PackageID)
    period = _C.ExecutionID.between(catalog.gaps.period_from_id, catalog.highest_id)
    rows = table.connection.execute(query.where(period, _of_packages(package_ids)))
    return {
        id: longest + 1 for id, longest in rows if longest is not None
    }  # The server counts whole seconds.


def _of_packages(package_ids: Collection[int]) -> ColumnElement[bool]:
    return among(_C.PackageID, package_ids) if len(package_ids) <= MOST_NAMED else true()


def _children_by_parent(table: ExecutionTable, first: int, last: int) -> Mapping[int, Children]:
    """Have the server sum up the children of each run, in one pass over the period."""
    package = reduced(_C.PackageID)
    is_plain = (
        (_C.ExecutionStatus == Status.SUCCESS)
        & (_C.NextLoadStatus == NextLoad.PROCESS)
        & (_C.EndTime >= _C.StartTime)
    )
    query = select(
        _C.ParentExecutionID,
        func.count(),
        func.sum(cast(_C.PackageID, BigInteger)),
        func.sum(package * package),
        func.sum(case((is_plain, number(0)), else_=number(1))),
        func.min(_C.ExecutionID),
        func.max(_C.ExecutionID),
        *(type_coerce(time, NullType) for time in (func.min(_C.StartTime), func.max(_C.EndTime))),
    ).group_by(_C.ParentExecutionID)
    is_child = _C.ParentExecutionID != number(tables.TOP_LEVEL)
    parts: list[ColumnElement[bool]] = [_C.ExecutionID.between(first, last) & is_child]
    if table.layout.indexed:  # In our own copies, asking by parent uses an index, and saves a sort.
        by_parent = (_C.ParentExecutionID >= first) & (_C.ExecutionID + 0).between(first, last)
        by_id = _C.ExecutionID.between(first, last) & (_C.ParentExecutionID + 0 < first) & is_child
        parts = [by_parent, by_id if first else _C.ParentExecutionID < tables.TOP_LEVEL]
    rows = [row for part in parts for row in table.connection.execute(query.where(part)).all()]
    starts, ends = (tables.wall_times([row[at] for row in rows]) for at in (-2, -1))
    return {
        parent_id: Children(size, (total or 0, squares or 0), unusual, first_id, last_id, start, end)
        for (parent_id, size, total, squares, unusual, first_id, last_id, *_), start, end in zip(
            rows, starts, ends, strict=True
        )
    }


def _conditions(wanted: Mapping[int, Children]) -> Iterator[ColumnElement[bool]]:
    """Yield conditions for the children of these runs, about a page at a time, by ranges of their IDs."""
    page: dict[int, Children] = {}
    rows = 0
    for parent_id in sorted(wanted):
        page[parent_id] = wanted[parent_id]
        rows += page[parent_id].number
        if rows >= PAGE_ROWS or len(page) == _MOST_RANGES:
            yield _among_children(page)
            page, rows = {}, 0
    if page:
        yield _among_children(page)


def _among_children(parents: Mapping[int, Children]) -> ColumnElement[bool]:
    ranges: list[list[int]] = []
    for each in sorted(parents.values(), key=lambda each: each.first_id):
        if ranges and each.first_id <= ranges[-1][1] + each.number:
            ranges[-1][1] = max(ranges[-1][1], each.last_id)
        else:
            ranges.append([each.first_id, each.last_id])
    within = (_C.ExecutionID.between(number(first), number(last)) for first, last in ranges)
    return or_(*within) & among(_C.ParentExecutionID, parents)
