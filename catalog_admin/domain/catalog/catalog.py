"""A catalog as it stood when it was read. Every time is a wall time on the catalog's own clock."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from itertools import chain, takewhile
from operator import attrgetter
from typing import Any

from catalog_admin.domain.catalog.rows import Activity, Execution, NextLoad, Package, Status
from catalog_admin.domain.catalog.settings import USE_UTC, Settings
from catalog_admin.domain.groups import differing, grouped, merged, preceded, regrouped
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError

_ID, _PACKAGE, _PARENT = map(attrgetter, ("id", "package_id", "parent_id"))


class Feature(StrEnum):
    """The optional tables and columns."""

    ACTIVITY = "ExecutionActivity"
    ERRORS = "ExecutionError"
    ROW_COUNTS = "RowCount"
    ENABLED = "IsEnabled"
    PACKAGE_TYPE = "PackageType"
    STORED_PRECEDENCE = "PrecedencePackageID"
    DECLARED_ORDER = "ExecutionOrder"


class NowFrom(StrEnum):
    SERVER = "the server's clock"
    CAPTURE = "the time of capture"
    LAST_RECORD = "the last time recorded"


@dataclass(frozen=True, eq=False)
class Catalog:
    """Of a large catalog, this holds every row `since` some time, and the few `earlier` ones that matter."""

    now: datetime
    packages: Mapping[int, Package]  # holds every package that an execution names
    executions: Sequence[Execution]  # by rising ID
    settings: Settings = field(default_factory=Settings)
    counted: frozenset[int] = frozenset()  # has row counts; complete only for `history.doubtful_ids`
    expiries: Mapping[int, Activity] = field(default_factory=dict)  # by execution
    features: frozenset[Feature] = frozenset(Feature)
    now_from: NowFrom = NowFrom.SERVER
    since: datetime | None = None  # None if `executions` is the whole history
    first_id: int | None = None  # the lowest in the table, whether held or not
    earlier: Sequence[Execution] = ()  # each package's last rows, rows left executing, and their parents
    after_gap: frozenset[int] = frozenset()  # held rows whose package may have a previous row that is not
    thinned_below: int = 0  # a copy of a limited period has only some of the rows below this ID
    pending: bool = False  # a first glance: `earlier` has not been looked for, so no answer is final

    @property
    def clock(self) -> str:
        return "UTC" if self.settings.is_on(USE_UTC) else "server local time"

    @cached_property
    def by_id(self) -> Mapping[int, Execution]:
        return {run.id: run for run in chain(self.earlier, self.executions)}

    def updated(self, rows: Sequence[Execution] = (), **fields: Any) -> "Catalog":
        """A copy with `rows`, by rising ID, in the period. One that is held keeps its package and parent.

        The indexes of other packages are shared, which is how `touched_since` knows them.
        """
        new = replace(self, executions=merged(self.executions, rows), **fields)
        if rows and any(run.id < self.executions[-1].id and run.id not in self.by_id for run in rows):
            return new  # A late commit may be the parent of any row after it.
        vars(new).update(
            _by_package=regrouped(self._by_package, rows, _PACKAGE),
            _by_parent=regrouped(self._by_parent, rows, _PARENT),
        )
        touched = set(map(_PACKAGE, rows))
        kept = {id: runs for id, runs in self._troubles.items() if id not in touched}
        vars(new)["_troubles"] = kept | grouped(_troubled(chain(*map(new.runs_of, touched))), _PACKAGE)
        if "by_id" in vars(self):
            vars(new)["by_id"] = {**self.by_id, **{run.id: run for run in rows}} if rows else self.by_id
        return new

    def with_earlier(self, rows: Sequence[Execution], **fields: Any) -> "Catalog":
        """A copy that has these `earlier` rows, where this one has none."""
        new = replace(self, earlier=rows, **fields)
        vars(new).update(
            _troubles=preceded(self._troubles, _troubled(rows), _PACKAGE),
            _by_package=preceded(self._by_package, rows, _PACKAGE),
            _by_parent=preceded(self._by_parent, rows, _PARENT),
        )
        return new

    def touched_since(self, old: "Catalog") -> set[int]:
        """The packages whose past may read differently now. All, unless this was `updated` from `old`."""
        if (old.packages, old.settings, old.after_gap) != (self.packages, self.settings, self.after_gap):
            return set(self.packages)
        evidence = {
            *differing(old._by_parent, self._by_parent),
            *(() if old.counted is self.counted else old.counted ^ self.counted),
            *(old.expiries.keys() ^ self.expiries.keys()),
        }
        touched = {run.package_id for id in evidence if id is not None and (run := self.by_id.get(id))}
        return touched | differing(old._by_package, self._by_package)

    def days_read(self, wanted: float | None) -> float | None:
        """How much of a period that ends now was read. None is the whole history."""
        if self.since is None:
            return wanted
        return min((self.now - self.since).total_seconds() / 86400, math.inf if wanted is None else wanted)

    def is_whole(self, run: Execution) -> bool:
        """Whether all of the run's children are held."""
        return run.id >= self.thinned_below and not self.is_earlier(run)

    def is_earlier(self, run: Execution) -> bool:
        return bool(self.earlier) and run.id <= self.earlier[-1].id

    def runs_of(self, package_id: int) -> Sequence[Execution]:
        """Oldest first."""
        return self._by_package.get(package_id, ())

    def unbroken_from(self, package_id: int) -> int:
        """The ID from which all of the package's rows are held. Older ones are strays, and no fair sample."""
        earlier = takewhile(self.is_earlier, self.runs_of(package_id))
        return max((run.id for run in earlier if run.id in self.after_gap), default=0)

    def latest(self, package_id: int) -> Execution | None:
        runs = self.runs_of(package_id)
        return runs[-1] if runs else None

    @property
    def flags(self) -> list[Execution]:
        """Those that are waiting: on a package's latest row."""
        return [run for id in sorted(self.troubled_ids) if (run := self.runs_of(id)[-1]).carries_flag]

    @cached_property
    def troubled_ids(self) -> Set[int]:
        """The packages that have any row but plain successes."""
        return self._troubles.keys()

    def after_flags(self, package_id: int) -> Iterator[tuple[Execution, Execution]]:
        """Each row that carries a flag, with the next one that is held."""
        runs = self.runs_of(package_id)
        for flag in self._troubles.get(package_id, ()):
            if flag.carries_flag and flag is not runs[-1]:
                yield flag, runs[bisect_right(runs, flag.id, key=_ID)]

    def deciding_runs(self, package_id: int) -> Sequence[Execution]:
        """Enough of its rows for the start rule: the last, and any before it that is no plain success."""
        last = self.runs_of(package_id)[-1:]
        troubles = self._troubles.get(package_id)
        return [*(run for run in troubles if run is not last[0]), *last] if troubles else last

    def children_of(self, execution_id: int | None) -> Sequence[Execution]:
        """Of None, the top-level runs."""
        return self._by_parent.get(execution_id, ())

    def ancestors(self, run: Execution) -> Iterator[Execution]:
        """The parent run, its parent and so on. A parent's ID is lower, so bad links cannot loop."""
        while parent := self._parent(run):
            yield (run := parent)

    def top_run(self, run: Execution) -> Execution:
        while parent := self._parent(run):
            run = parent
        return run

    def _parent(self, run: Execution) -> Execution | None:
        return self.by_id.get(run.parent_id) if run.parent_id is not None and run.parent_id < run.id else None

    @property
    def package_ids(self) -> Collection[int]:
        """All that the rows name."""
        return self._by_package.keys()

    @property
    def parent_ids(self) -> Collection[int | None]:
        """All that the rows name, whether held or not."""
        return self._by_parent.keys()

    @cached_property
    def batch_ids(self) -> frozenset[int]:
        """Packages that have had children. `IsBatch` is no guide: Data Factory children have it too."""
        return frozenset(
            run.package_id for parent in self._by_parent if (run := self.by_id.get(parent or -1))
        )

    def batch_of(self, package_id: int) -> Package | None:
        """The top-level batch that a package last ran in, which for such a batch is itself."""
        for run in reversed(self.runs_of(package_id)):
            if (top := self.top_run(run)) is not run:
                return self.packages[top.package_id]
        package = self.packages[package_id]
        # The children of a batch that was retired long ago may not have been read.
        if package_id in self.batch_ids or (package.marked_as_batch and package.parent_id is None):
            return package
        return None if package.parent_id is None else self.packages.get(package.parent_id)

    def find_package(self, name: str) -> Package:
        """By `NAME`, `PROJECT/NAME` or `id:N`, in any letter case."""
        wanted = name.strip().casefold()
        everyone = self.packages.values()
        matches = [p for p in everyone if p.full_name.strip().casefold() == wanted]
        matches = matches or [p for p in everyone if p.name.strip().casefold() == wanted]
        matches = matches or [p for p in everyone if f"id:{p.id}" == wanted]
        if len(matches) == 1:
            return matches[0]
        if matches:
            twins = len({p.full_name.strip().casefold() for p in matches}) < len(matches)
            names = ", ".join(
                sorted(f"id:{p.id} ({p.full_name}, {p.engine})" if twins else p.full_name for p in matches)
            )
            raise AdminError(f'"{name}" names {len(matches)} packages.', f"Use one of: {names}.")
        similar = sorted(p.name for p in everyone if wanted in p.name.casefold())
        remedy = f"Similar names: {listing(similar, 5)}." if similar else "The status command lists them."
        raise AdminError(f'No package is named "{name}".', remedy)

    @cached_property
    def _by_package(self) -> Mapping[int, Sequence[Execution]]:
        return grouped(chain(self.earlier, self.executions), _PACKAGE)

    @cached_property
    def _troubles(self) -> Mapping[int, Sequence[Execution]]:
        return grouped(_troubled(chain(self.earlier, self.executions)), _PACKAGE)

    @cached_property
    def _by_parent(self) -> Mapping[int | None, Sequence[Execution]]:
        return grouped(chain(self.earlier, self.executions), _PARENT)


def _troubled(runs: Iterable[Execution]) -> list[Execution]:
    success, process = Status.SUCCESS, NextLoad.PROCESS
    return [run for run in runs if run.status != success or run.next_load != process]
