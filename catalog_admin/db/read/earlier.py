"""The rows before the period that the latest state depends on.

A copy of a limited period keeps the same rows, and the capture script restates the rule in T-SQL.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, or_, select, true

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.runs.needs import LoadSearch, may_be_executing

EARLIER_ROWS = 3  # of each package: the last, and enough to tell whether that one skipped
SCHEDULE_STARTS = 60  # top-level runs that are enough to infer a package's schedule
FEWEST_MATCHES = 2_000  # that a statement may return before the finished packages drop out

_C = tables.execution.c
_UNFINISHED = _C.ExecutionStatus.in_([Status.EXECUTING, Status.ABORTED])


@dataclass(frozen=True)
class Earlier:
    rows: Mapping[int, Execution]  # by ID
    after_gap: frozenset[int]  # those whose package's previous row may not be among them


class _Tails:
    """Each package's last rows, unbroken back to a real load."""

    def __init__(self, packages: Mapping[int, Package], fewest: int) -> None:
        self._searches, self._fewest = {id: LoadSearch(package) for id, package in packages.items()}, fewest
        self.wanted = set(packages)
        self.rows: dict[int, list[Execution]] = {id: [] for id in packages}  # the newest first
        self.ends: set[int] = set()  # the oldest row of each tail that was cut off as long enough

    def extend(self, newest_first: Iterable[Execution]) -> None:
        for run in newest_first:
            if (id := run.package_id) in self.wanted:
                tail = self.rows[id]
                if tail:
                    self._searches[id].look_at(run, tail[-1])
                tail.append(run)
                if len(tail) >= self._fewest and self._searches[id].found:
                    self.wanted.remove(id)
                    self.ends.add(run.id)


def read_earlier(
    table: ExecutionTable,
    packages: Mapping[int, Package],
    below: int,
    fewest: int = EARLIER_ROWS,
    executing: bool = True,
) -> Earlier:
    """Return each package's last rows below an ID, any that may still be `executing`, and their parents."""
    tails = _Tails(packages, fewest)
    search = _by_index if table.layout.indexed else _by_scanning
    rows = {run.id: run for run in search(table, below, tails, executing)}
    unbroken = {run.id: run for tail in tails.rows.values() for run in tail}
    rows |= unbroken
    rows |= {run.id: run for run in table.ancestors(rows.values(), rows)}
    return Earlier(rows, frozenset(rows.keys() - unbroken.keys() | tails.ends))


def read_top_runs(table: ExecutionTable, first: int, below: int, known: Counter[int]) -> list[Execution]:
    """Return the top-level runs in a range of IDs, newest first, until each package has enough starts.

    `known` counts the later starts of each package, and is added to.
    """

    def wanted() -> ColumnElement[bool]:
        enough = [id for id, starts in known.items() if starts >= SCHEDULE_STARTS][:MOST_NAMED]
        return table.at_top_level & ~among(_C.PackageID, enough) if enough else table.at_top_level

    found = []
    for page in table.scan_back(first, below, wanted):
        for run in page:
            if known[run.package_id] < SCHEDULE_STARTS:
                known[run.package_id] += 1
                found.append(run)
    return found


def _by_scanning(table: ExecutionTable, below: int, tails: _Tails, executing: bool) -> list[Execution]:
    """Fill the tails in one pass from new to old, and return the rows that may be executing."""

    def wanted() -> ColumnElement[bool] | None:
        ids = tails.wanted
        if len(ids) > MOST_NAMED:
            return true()
        # The ranges are redundant, but rule out most rows at half the cost of the lists.
        matches = [(_C.ExecutionStatus <= Status.EXECUTING) & _UNFINISHED] if executing else []
        matches += [_C.PackageID.between(min(ids), max(ids)) & among(_C.PackageID, ids)] if ids else []
        return or_(*matches) if matches else None

    found: list[Execution] = []
    for page in table.scan_back(table.lowest_id, below, wanted, max(len(tails.wanted), FEWEST_MATCHES)):
        found += filter(may_be_executing, page) if executing else ()
        tails.extend(page)
    return found


def _by_index(table: ExecutionTable, below: int, tails: _Tails, executing: bool) -> list[Execution]:
    """Do as `_by_scanning` on one of our own copies, which are indexed by package and by status."""
    done, package_id = 0, tables.package.c.PackageID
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
