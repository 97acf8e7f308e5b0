"""A catalog that can be played forwards: packages start, end and fail, and it keeps the rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import EXPIRY_ACTIVITY, Activity, Execution, NextLoad, Package, Status
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.settings import EXPIRY, PRESERVE_SKIPS, RETRY_LIMIT, Setting, Settings
from catalog_admin.domain.start import LOADING, StartAction, decide, executing_rows
from catalog_admin.domain.wording import moment

_NEW_ROW = {
    StartAction.DISABLED: (Status.SKIPPED, NextLoad.PROCESS),
    StartAction.ABORT: (Status.ABORTED, NextLoad.PROCESS),
    StartAction.SKIP: (Status.SKIPPED, NextLoad.SKIP),
    StartAction.EXPIRED: (Status.EXECUTING, NextLoad.SKIP),
    StartAction.RUN: (Status.EXECUTING, NextLoad.SKIP),
}


class Simulation:
    def __init__(
        self,
        packages: Iterable[Package],
        expiry_hours: int = 0,
        retry_limit: int = 3,
        preserve_skips: bool = False,
    ) -> None:
        self.packages = {package.id: package for package in packages}
        self.expiry_hours = expiry_hours
        self.retry_limit = retry_limit
        self.preserve_skips = preserve_skips
        self.rows: dict[int, Execution] = {}
        self.decisions: dict[int, StartAction] = {}
        self.expiries: dict[int, Activity] = {}
        self.counted: set[int] = set()
        # By package, the rows that decide its next start: the latest, and any that may still be executing.
        self._deciding: defaultdict[int, list[int]] = defaultdict(list)
        self._children: defaultdict[int | None, list[int]] = defaultdict(list)

    def start(self, package_id: int, at: datetime, parent_id: int | None = None) -> int:
        """Start a package and return the new execution's ID. `decisions` holds what the start did."""
        package, runs = self.packages[package_id], [self.rows[id] for id in self._deciding[package_id]]
        decision = decide(package, runs, at, self.expiry_hours, self.retry_limit)
        if decision != StartAction.DISABLED and (executing := executing_rows(package, runs)):
            self._handle_executing_rows(package, executing, decision)
        run_id = len(self.rows) + 1
        if decision == StartAction.EXPIRED:
            text = (
                f"{EXPIRY_ACTIVITY} for {package.name}: execution {runs[-1].id} ended "
                f"{moment(runs[-1].last_time or at, seconds=True)}, executing normally"
            )
            self.expiries[run_id] = Activity(run_id, text, at)
        end = at if decision == StartAction.ABORT else None
        codes = (runs[-1].next_load, NextLoad.SKIP) if decision == StartAction.RETRY else _NEW_ROW[decision]
        self.rows[run_id] = Execution(run_id, parent_id, package_id, *codes, at, end)
        self.decisions[run_id] = decision
        self._deciding[package_id] = [*(run.id for run in runs if run.status == Status.EXECUTING), run_id]
        self._children[parent_id].append(run_id)
        return run_id

    def works(self, run_id: int) -> bool:
        """Whether the start goes on to load anything."""
        return self.decisions[run_id] in LOADING

    def finish(self, run_id: int, at: datetime) -> None:
        run, decision = self.rows[run_id], self.decisions[run_id]
        if decision == StartAction.ABORT:
            return
        preserved = (
            decision == StartAction.SKIP and self.preserve_skips and self.packages[run.package_id].is_adf
        )
        batch_failed = run.parent_id is not None and self.rows[run.parent_id].status == Status.FAILED
        flagged = batch_failed and decision != StartAction.DISABLED
        status = Status.SKIPPED if preserved else Status.SUCCESS
        self._store(
            replace(run, status=status, next_load=NextLoad.SKIP if flagged else NextLoad.PROCESS, end=at)
        )
        for child in self._children_of(run_id):
            if child.next_load != NextLoad.PROCESS:
                self._store(replace(child, next_load=NextLoad.PROCESS))

    def fail(self, run_id: int, at: datetime) -> None:
        run = self.rows[run_id]
        retry = run.status if run.is_retrying else NextLoad.RETRY
        self._store(replace(run, status=Status.FAILED, next_load=retry, end=at))
        for child in self._children_of(run_id):
            finished = child.end and child.status in (Status.SUCCESS, Status.SKIPPED)
            if finished and self.decisions[child.id] != StartAction.DISABLED:
                self._store(replace(child, next_load=NextLoad.SKIP))

    def set_enabled(self, package_id: int, enabled: bool) -> None:
        self.packages[package_id] = replace(self.packages[package_id], enabled=enabled)

    def catalog(self, now: datetime) -> Catalog:
        values = {
            EXPIRY: str(self.expiry_hours),
            RETRY_LIMIT: str(self.retry_limit),
            PRESERVE_SKIPS: "Y" if self.preserve_skips else "N",
        }
        settings = tuple(Setting("BimlFlex", k, v, id) for id, (k, v) in enumerate(values.items(), 1))
        return Catalog(
            now,
            dict(self.packages),
            RunTable.of(self.rows.values()),
            Settings(settings),
            frozenset(self.counted),
            dict(self.expiries),
        )

    def _handle_executing_rows(
        self, package: Package, executing: list[Execution], decision: StartAction
    ) -> None:
        aborts = decision == StartAction.ABORT
        self.packages[package.id] = replace(package, retry_count=package.retry_count + 1 if aborts else 0)
        for run in executing if aborts else []:
            for row in [run, *self._children_of(run.id)]:
                if row.status == Status.EXECUTING:
                    self._store(replace(row, status=Status.ABORTED, next_load=NextLoad.SKIP))

    def _children_of(self, run_id: int) -> list[Execution]:
        return [self.rows[child] for child in self._children.get(run_id, ())]

    def _store(self, run: Execution) -> None:
        self.rows[run.id] = run
