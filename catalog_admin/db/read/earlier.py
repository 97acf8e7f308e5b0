"""The rows before the period that the latest state depends on.

A copy of a limited period keeps those of `read_earlier`, and the capture script restates that in T-SQL.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf

from sqlalchemy import ColumnElement, or_, select, true

from catalog_admin.db import tables
from catalog_admin.db.read.executions import MOST_NAMED, ExecutionTable, among
from catalog_admin.db.read.stretches import find_longer_loads
from catalog_admin.db.read.traces import runs_with_traces
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.runs.needs import (
    Doubt,
    LoadSearch,
    doubtful_load,
    latest_as_quick,
    loads_lacking,
    may_be_executing,
)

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
    """Each package's last rows, unbroken back to a real load or to several."""

    def __init__(self, packages: Mapping[int, Package], fewest: int) -> None:
        self._packages, self._fewest = packages, fewest
        self._searches = {id: LoadSearch(package) for id, package in packages.items()}
        self._back_to: Mapping[int, int] = {}  # by package, the ID of a row that must follow another
        self._in_use_from: Mapping[int, int] = {}  # by package with no run in the period
        self.wanted = set(packages)
        self.rows: dict[int, list[Execution]] = {id: [] for id in packages}  # the newest first
        self.cut: set[int] = set()  # the packages whose tail was cut off as long enough

    def want_rhythm(self, period: Catalog, from_id: int) -> None:
        """Go on until each package that has run since an ID shows its rhythm, with its runs in the period."""
        for id, package in self._packages.items():
            self._searches[id].missing = max(loads_lacking(package, period.runs_of(id)), 1)
        self._in_use_from = {id: from_id for id in self._packages if not period.runs_of(id)}

    def want_back_to(self, ids: Mapping[int, int]) -> None:
        self._back_to = ids
        self.wanted = {id for id in ids if self.rows[id][-1].id >= ids[id]}
        self.cut -= self.wanted

    def extend(self, newest_first: Iterable[Execution]) -> None:
        for run in newest_first:
            if (id := run.package_id) not in self.wanted:
                continue
            tail, search = self.rows[id], self._searches[id]
            if tail and run.id >= tail[-1].id:
                continue
            if tail:
                search.look_at(run, tail[-1])
            elif run.id < self._in_use_from.get(id, 0):  # Long retired, so that its last load will do.
                search.missing = 1
            tail.append(run)
            if not search.missing and len(tail) >= self._fewest and run.id < self._back_to.get(id, inf):
                self.wanted.remove(id)
                self.cut.add(id)

    def fill(self, table: ExecutionTable, below: int, executing: bool) -> list[Execution]:
        """Read the wanted tails, and return any rows that may still be `executing`."""
        return (_by_index if table.layout.indexed else _by_scanning)(table, below, self, executing)

    def gathered(self, table: ExecutionTable, others: Iterable[Execution]) -> Earlier:
        unbroken = {run.id: run for tail in self.rows.values() for run in tail}
        rows = {run.id: run for run in others} | unbroken
        rows |= {run.id: run for run in table.ancestors(rows.values(), rows)}
        ends = {self.rows[id][-1].id for id in self.cut}
        return Earlier(rows, frozenset(rows.keys() - unbroken.keys() | ends))


def read_earlier(
    table: ExecutionTable,
    packages: Mapping[int, Package],
    below: int,
    fewest: int = EARLIER_ROWS,
    executing: bool = True,
) -> Earlier:
    """Return each package's last rows below an ID, any that may still be `executing`, and their parents."""
    tails = _Tails(packages, fewest)
    return tails.gathered(table, tails.fill(table, below, executing))


def read_before_period(table: ExecutionTable, period: Catalog, from_id: int) -> Earlier:
    """Do as `read_earlier`, and go back through the last real loads of each package that ran since an ID."""
    below, tails = period.gaps.period_from_id, _Tails(period.packages, EARLIER_ROWS)
    tails.want_rhythm(period, from_id)
    unfinished = tails.fill(table, below, executing=True)
    earlier = {id: tails.rows[id][::-1] for id in tails.cut if tails.rows[id][0].id >= from_id}
    tails.want_back_to(find_longer_loads(table, _doubts(table, period, earlier), from_id, below))
    tails.fill(table, below, executing=False)
    return tails.gathered(table, unfinished)


def _doubts(
    table: ExecutionTable, period: Catalog, earlier: Mapping[int, Sequence[Execution]]
) -> Mapping[int, Doubt]:
    """Return the doubt about each package whose supposed loads may be the end of a long idle stretch."""
    quick = filter(None, (doubtful_load(runs, period.runs_of(id)) for id, runs in earlier.items()))
    by_like = {latest_as_quick(period.runs_of(run.package_id), run).id: run for run in quick}
    counted, movers = runs_with_traces(table.connection, table.layout, by_like.keys())
    doubtful = {
        run.package_id: run for like, run in by_like.items() if like not in counted and like not in movers
    }
    return {id: Doubt.about(run, earlier[id], period.runs_of(id)) for id, run in doubtful.items()}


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
        tails.wanted = {id for id in tails.wanted if len(tails.rows[id]) >= done}
    unfinished = table.where(_UNFINISHED, _C.ExecutionID < below) if executing else []
    return list(filter(may_be_executing, unfinished))
