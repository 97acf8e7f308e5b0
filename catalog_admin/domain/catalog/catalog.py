"""A catalog as it stood when it was read, with its rows indexed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from itertools import chain
from operator import attrgetter

import numpy as np

from catalog_admin.domain.catalog.absurd_times import AbsurdTimes, find_absurd_times
from catalog_admin.domain.catalog.rows import Activity, Execution, Feature, Mark, Package, Status, UnreadLoads
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import NO_PARENT, NO_TIME, Column, Runs
from catalog_admin.domain.catalog.settings import USE_UTC, Settings
from catalog_admin.domain.catalog.ssisdb import SsisExecution
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError

_ID = attrgetter("id")


class NowFrom(StrEnum):
    SERVER = "the server's clock"
    CAPTURE = "the time of capture"
    LAST_RECORD = "the last time recorded"


@dataclass(frozen=True)
class Unread:
    """What is not held of a large catalog, or of a copy of a limited period. By default nothing is missing.

    Only `domain/` and `db/read/` look at this. A page or command asks the session, and gets a whole answer.
    """

    lowest_id: int | None = None  # in the table, whether that row is held or not
    period_from_id: int = 0  # every row of the table from this ID on is held
    copied_from_id: int = 0  # a copy of a limited period lacks most rows below this ID
    whole_runs: frozenset[int] = frozenset()  # older than the period, but held with all their descendants
    surrounded_runs: frozenset[int] = frozenset()  # those of them that were read with the runs around them
    after_unread: frozenset[int] = frozenset()  # held rows whose package's previous row may not be held
    older_top_runs: Sequence[Execution] = ()  # before the period; they serve the schedules alone


@dataclass(frozen=True, eq=False)
class Catalog:
    now: datetime
    packages: Mapping[int, Package]  # holds every package that an execution names
    executions: RunTable
    settings: Settings = field(default_factory=Settings)
    counted: frozenset[int] = frozenset()  # has row counts; complete only for `needs.row_count_ids`
    expiries: Mapping[int, Activity] = field(default_factory=dict)  # by execution
    features: frozenset[Feature] = frozenset(Feature)
    now_from: NowFrom = NowFrom.SERVER
    unread: Unread = Unread()
    marks: Sequence[Mark] = ()  # by rising ID
    mark_movers: frozenset[int] = frozenset()  # in the marks' history; complete as `counted` is
    ssisdb: Mapping[int, SsisExecution] = field(default_factory=dict)  # by run, for those left unfinished
    unread_loads: tuple[UnreadLoads, ...] = ()
    for_report: bool = False  # its answers are read later and elsewhere: no "ago", and no names of pages

    def __post_init__(self) -> None:
        object.__setattr__(self, "executions", RunTable.of(self.executions))

    @property
    def clock(self) -> str:
        return "UTC" if self.settings.is_on(USE_UTC) else "server local time"

    @property
    def by_id(self) -> Mapping[int, Execution]:
        return self.executions.by_id

    @property
    def unusual_runs(self) -> Sequence[Execution]:
        """The runs that are no plain success, by rising ID."""
        return self.executions.unusual

    @property
    def highest_id(self) -> int:
        return self.executions[-1].id if self.executions else 0

    @cached_property
    def absurd(self) -> AbsurdTimes:
        """The times that cannot be right, and so are set aside."""
        return find_absurd_times(self.executions, None if self.now_from == NowFrom.LAST_RECORD else self.now)

    def is_dead(self, run: Execution) -> bool:
        """Whether the run was left unfinished by a process that SSISDB shows as ended."""
        return run.id in self.ssisdb and self.ssisdb[run.id].has_ended

    def is_alive(self, run: Execution) -> bool:
        """Whether SSISDB shows an unfinished run's process as under way. After a crash that can be stale."""
        return run.id in self.ssisdb and not self.ssisdb[run.id].has_ended

    def has_moved_mark(self, run: Execution) -> bool:
        return run.id in self.mark_movers or run.id in self._last_mark_setters

    @cached_property
    def packages_with_marks(self) -> frozenset[int]:
        """The incremental loads: each is the last to have set some high-water mark."""
        return frozenset(mark.package_id for mark in self.marks if mark.package_id is not None)

    def with_rows(self, rows: Iterable[Execution]) -> "Catalog":
        """Return a copy in which each row is added, or replaces the one with its ID."""
        return replace(self, executions=self.executions.with_rows(rows))

    def is_whole(self, run: Execution) -> bool:
        """Whether all of the run's descendants are held."""
        unread = self.unread
        return run.id >= unread.copied_from_id and (
            run.id >= unread.period_from_id or run.id in unread.whole_runs
        )

    def can_tell_story_of(self, run: Execution) -> bool:
        """Whether the run is whole, beside the runs of its batch that show what was usual then."""
        unread = self.unread
        return self.is_whole(run) and (run.id >= unread.period_from_id or run.id in unread.surrounded_runs)

    @cached_property
    def first_whole_place(self) -> int:
        """The place in `executions` from which on every row is held."""
        return self.executions.count_below(max(self.unread.period_from_id, self.unread.copied_from_id))

    @property
    def first_start(self) -> datetime | None:
        """The earliest start that is held and not absurd."""
        first: datetime | None = np.fmin.reduce(
            self.absurd.starts_of(self.executions), initial=NO_TIME
        ).item()
        return first

    @cached_property
    def held_from(self) -> datetime | None:
        """The time from which every row is held, or None if the whole history is."""
        if not (self.unread.period_from_id or self.unread.copied_from_id):
            return None
        places = range(self.first_whole_place, len(self.executions))
        return next(filter(None, (self.absurd.start_of(self.executions[at]) for at in places)), self.now)

    def lacks_runs_between(self, older: Execution | None, run: Execution) -> bool:
        """Whether rows of the run's package may be missing between `older`, or the very start, and `run`."""
        if older is None and run.id < self.unread.copied_from_id:
            return True
        ids = self._breaks_by_package.get(run.package_id, ())
        return any((older is None or older.id < id) and id <= run.id for id in ids)

    def hours_since(self, time: datetime | None) -> float:
        """Return the hours from then until now, or 0 for a time that is unknown or ahead."""
        return max(hours_between(time, self.now) or 0, 0)

    def package_of(self, run: Execution) -> Package:
        return self.packages[run.package_id]

    def runs_of(self, package_id: int) -> Runs:
        """Return a package's runs, oldest first."""
        return self.executions.by_package.get(package_id) or self.executions[:0]

    def unusual_runs_of(self, package_id: int) -> Sequence[Execution]:
        return self._unusual_by_package.get(package_id, ())

    def deciding_runs_of(self, package_id: int) -> Sequence[Execution]:
        """Return those of a package's runs that the start rule looks at: any executing, and the latest."""
        latest, unusual = self.runs_of(package_id)[-1:], self.unusual_runs_of(package_id)
        return [*(run for run in unusual if run.status == Status.EXECUTING and run != latest[0]), *latest]

    def unbroken_runs_of(self, package_id: int) -> Runs:
        """Return a package's runs since the last break in what is held of them."""
        runs = self.runs_of(package_id)
        return runs[runs.count_below(max(self._breaks_by_package.get(package_id, ()), default=0)) :]

    def latest(self, package_id: int) -> Execution | None:
        runs = self.runs_of(package_id)
        return runs[-1] if runs else None

    def previous(self, run: Execution) -> Execution | None:
        """Return the package's run before this one, if there is one and it is held."""
        runs = self.runs_of(run.package_id)
        at = runs.count_below(run.id)
        return runs[at - 1] if at and run.id not in self.unread.after_unread else None

    def following(self, run: Execution) -> Execution | None:
        """Return the package's next run that is held."""
        runs = self.runs_of(run.package_id)
        at = runs.count_below(run.id + 1)
        return runs[at] if at < len(runs) else None

    @cached_property
    def flags(self) -> Sequence[Execution]:
        """The latest row of each package that has a flag waiting, by package ID."""
        return [run for runs in self.executions.by_package.values() if (run := runs[-1]).carries_flag]

    @cached_property
    def top_runs(self) -> Mapping[int, Sequence[Execution]]:
        """The top-level runs by package, oldest first. They can go further back than `executions`."""
        held, package_id = list(self.executions.naming_parent(NO_PARENT)), attrgetter("package_id")
        recent = (run for run in held if run.id >= self.unread.period_from_id)
        unbroken = {run.id: run for run in chain(self.unread.older_top_runs, recent)}
        # A stray old row is no sample of a schedule, and stands only where the package has no other.
        return grouped(held, package_id) | grouped(sorted(unbroken.values(), key=_ID), package_id)

    def children(self, run: Execution) -> Runs:
        """Return the runs that this one started. A parent's ID is lower, so damaged links cannot loop."""
        return self.executions.naming_parent(run.id).after(run.id)

    def has_children(self, run: Execution) -> bool:
        return run.id in self.executions.named_parents and bool(self.children(run))

    def descendants(self, run: Execution) -> Iterator[Execution]:
        """Yield the run's children, their children and so on."""
        waiting = [run]
        while waiting:
            found = list(self.children(waiting.pop()))
            yield from found
            waiting += [child for child in found if child.id in self.executions.named_parents]

    def inside(self, runs: Iterable[Execution]) -> Runs:
        """Return the `descendants` of all these runs by rising ID, without making their objects."""
        table, parents = self.executions, list(runs)
        found = table[:0]
        while parents:
            children = table[:0].followed_by(*map(self.children, parents))
            found, parents = (
                found.followed_by(children),
                list(children.where(children.are_in(table.named_parents))),
            )
        return found.where(np.argsort(found.places))

    def parent(self, run: Execution) -> Execution | None:
        return self.by_id.get(run.parent_id) if run.parent_id is not None and run.parent_id < run.id else None

    def ancestors(self, run: Execution) -> Iterator[Execution]:
        """Yield the run's parent, its parent and so on."""
        while parent := self.parent(run):
            yield (run := parent)

    def top_run(self, run: Execution) -> Execution:
        """Return the outermost run that this one is part of, which may be itself."""
        while parent := self.parent(run):
            run = parent
        return run

    def have_parents(self, runs: Runs) -> Column:
        """Return which of some runs have a `parent`."""
        return np.not_equal(self.executions.tops_of(runs).places, runs.places)

    @property
    def orphans(self) -> Runs:
        """The runs that name a parent which is not held, or cannot be theirs."""
        runs = self.executions
        return runs.where((runs.parent_ids != NO_PARENT) & ~self.have_parents(runs))

    @cached_property
    def batch_ids(self) -> frozenset[int]:
        """The packages that have had children. `IsBatch` is no guide: Data Factory children have it too."""
        parents = filter(None, map(self.by_id.get, self.executions.named_parents))
        return frozenset(run.package_id for run in parents)

    @cached_property
    def top_batches(self) -> Sequence[Package]:
        """The batches that have run at top level, by name. A run whose parent is missing counts as such."""
        found = (id for id in self.batch_ids if not self.have_parents(self.runs_of(id)).all())
        return sorted(
            map(self.packages.__getitem__, found), key=lambda batch: (batch.name.casefold(), batch.id)
        )

    def batch_of(self, package_id: int) -> Package | None:
        """Return the top-level batch that a package last ran in, which for such a batch is itself."""
        for run in reversed(self.runs_of(package_id)):
            if (top := self.top_run(run)) != run:
                return self.packages[top.package_id]
        package = self.packages[package_id]
        # The children of a batch that was retired long ago may not have been read.
        if package_id in self.batch_ids or (package.declared_as_batch and package.parent_id is None):
            return package
        return None if package.parent_id is None else self.packages.get(package.parent_id)

    def find_package(self, name: str) -> Package:
        """Return the package named by `NAME`, `PROJECT/NAME` or `id:N`, in any letter case."""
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
    def _last_mark_setters(self) -> frozenset[int | None]:
        return frozenset(mark.execution_id for mark in self.marks)

    @cached_property
    def _unusual_by_package(self) -> Mapping[int, Sequence[Execution]]:
        return grouped(self.unusual_runs, attrgetter("package_id"))

    @cached_property
    def _breaks_by_package(self) -> Mapping[int, Sequence[int]]:
        return grouped(self.unread.after_unread, lambda id: self.by_id[id].package_id)
