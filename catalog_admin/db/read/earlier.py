"""The rows before the period that an answer depends on: each package's last, and those left executing."""

from collections.abc import Collection, Iterable
from itertools import chain
from operator import attrgetter

from sqlalchemy import or_, select, true

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, PAGE_ROWS, ExecutionTable, among
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.history.loads import may_be_executing, shows_a_load

EARLIER_ROWS = 3  # of each package: the last, and enough to tell whether that one skipped
WIDEST_SCAN = 500_000  # IDs that one statement may cover when it returns few of them
FEWEST_MATCHES = 2_000  # that a statement may return before the finished packages drop out

_C = tables.execution.c
_ID = attrgetter("id")
_UNFINISHED = _C.ExecutionStatus.in_([Status.EXECUTING, Status.ABORTED])


class _Tails:
    """Each wanted package's rows, unbroken from the period back to a real load."""

    def __init__(self, catalog: Catalog, package_ids: Collection[int]) -> None:
        self._catalog = catalog
        self.wanted = set(package_ids)
        self.rows: dict[int, list[Execution]] = {id: [] for id in package_ids}  # the newest first

    def extend(self, newest_first: Iterable[Execution]) -> None:
        for run in newest_first:
            if run.package_id in self.wanted:
                tail = self.rows[run.package_id]
                tail.append(run)
                if len(tail) >= EARLIER_ROWS and self._is_enough(run.package_id, tail):
                    self.wanted.remove(run.package_id)

    def _is_enough(self, package_id: int, tail: list[Execution]) -> bool:
        package = self._catalog.packages[package_id]
        if len(tail) > EARLIER_ROWS:
            return shows_a_load(package, (tail[-1], tail[-2]))
        return shows_a_load(package, chain(reversed(tail), self._catalog.runs_of(package_id)))


def read_earlier(
    table: ExecutionTable, catalog: Catalog, only: Collection[int] | None = None
) -> tuple[list[Execution], frozenset[int]]:
    """By rising ID, with their parents; and the IDs of those that follow a gap.

    Asking for `only` some packages leaves out the search for executing rows, which reads the whole table.
    """
    tails = _Tails(catalog, catalog.packages if only is None else only)
    search = _by_index if table.layout.indexed else _by_scanning
    executing = search(table, catalog, tails, only is None)
    held = {run.id: run for rows in (executing, *tails.rows.values()) for run in rows}
    joined = {run.id for tail in tails.rows.values() for run in tail[:-1]}
    below = catalog.executions[0].id
    parents = {*catalog.parent_ids, *(run.parent_id for run in held.values())}
    while wanted := [id for id in parents if id is not None and id < below and id not in held]:
        found = table.with_ids(wanted)
        held |= {run.id: run for run in found}
        parents = {run.parent_id for run in found}
    return sorted(held.values(), key=_ID), frozenset(held.keys() - joined)


def _by_scanning(table: ExecutionTable, catalog: Catalog, tails: _Tails, executing: bool) -> list[Execution]:
    """One pass from new to old, which sorts nothing. A package drops out once enough of it is known."""
    found: list[Execution] = []
    start, first, wanted = catalog.executions[0].id, catalog.first_id or 0, tails.wanted
    below, width = start, PAGE_ROWS
    while (executing or wanted) and (top := table.id_below(below)) is not None:
        table.work.step("Looking through older history", (start - top) / (start - first))
        # The ranges are redundant, but rule out most rows at half the cost of the lists.
        matches = [(_C.ExecutionStatus <= Status.EXECUTING) & _UNFINISHED] if executing else []
        if wanted:
            matches.append(_C.PackageID.between(min(wanted), max(wanted)) & among(_C.PackageID, wanted))
        below, most = top - width + 1, max(len(wanted), FEWEST_MATCHES)
        page = table.page(below, top, most, or_(*matches) if len(wanted) <= MOST_NAMED else true())
        found += filter(may_be_executing, page)
        tails.extend(page)
        if len(page) == most:
            below = page[-1].id
        else:
            width = min(4 * width, WIDEST_SCAN)
    return found


def _by_index(table: ExecutionTable, catalog: Catalog, tails: _Tails, executing: bool) -> list[Execution]:
    """Our own copies are indexed by package and by status, so their size does not matter."""
    below, done, package_id = catalog.executions[0].id, 0, tables.package.c.PackageID
    other = tables.execution.alias().c
    own = select(other.ExecutionID).where(other.PackageID == package_id, other.ExecutionID < below)
    own = own.order_by(other.ExecutionID.desc()).correlate(tables.package)
    while tails.wanted:
        table.work.step("Looking through older history")
        size = max(EARLIER_ROWS, 4 * done)
        page = table.joined(tables.package, own.offset(done).limit(size), among(package_id, tails.wanted))
        tails.extend(reversed(page))
        done += size
        tails.wanted = {id for id in tails.wanted if len(tails.rows[id]) == done}
    unfinished = table.where(_UNFINISHED, _C.ExecutionID < below) if executing else []
    return list(filter(may_be_executing, unfinished))
