"""Sixty days in the life of the demo warehouse."""

import heapq
from collections.abc import Generator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from random import Random
from uuid import UUID

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import LoggedError, MarkMove, RowCount
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.settings import Setting, Settings
from catalog_admin.domain.catalog.ssisdb import CANCELLED, RUNNING, SsisExecution
from catalog_admin.domain.demo.marks import invent_marks, invent_set_aside, with_thin_loads
from catalog_admin.domain.demo.present import RELOAD, with_creep, with_reload
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.demo.warehouse import CLOUD, FINANCE, FOLLOWER, NIGHTLY, WEEKLY, Step, Warehouse
from catalog_admin.domain.precedence.links import derive, lineage_runs, package_links

DAYS = 60
SEED = 2026
EXPIRY_HOURS = 48  # Too long for a nightly batch: the mistake that the demo invites people to fix.

_TIMEOUT = (
    "-1071636471",
    "The source query timed out after 1800 s. Check for blocking on the source server.",
)
_DEADLOCK = ("1205", "The insert was chosen as a deadlock victim and was rolled back.")
_DUPLICATE = ("2627", "A duplicate business key was found. The unique index refused the insert.")
_LOG_FULL = ("9002", "The transaction log of database 'DW' is full.")
_THROTTLED = ("2200", "The copy activity failed: the source API answered 429 Too Many Requests.")

CHANGED_SETTING, WAS, IS_NOW = "AuditLogRetentionPeriod", "30", "120"  # by someone with plain SQL
_OTHER_SETTINGS = {
    "PipelineRetryLimit": "3",
    "UseGETUTCDATE": "N",
    "LogTaskExecution": "N",
    "AuditConfigVariable": "Y",
    "RowCountRetentionPeriod": "90",
    "RowAuditRetentionPeriod": "30",
    "TaskExecutionRetentionPeriod": "30",
    CHANGED_SETTING: IS_NOW,
    "ConfigVariablePeriod": "120",
}


@dataclass(frozen=True)
class Mishap:
    package: str
    error: tuple[str, str] | None  # None: the process is killed
    rerun_after_hours: float | None = None


# By batch and nights ago.
_MISHAPS = {
    (NIGHTLY, 51): Mishap("SAT_OrderLine", _DEADLOCK, 5.5),
    (NIGHTLY, 38): Mishap("STG_Stock", _TIMEOUT),
    (NIGHTLY, 26): Mishap("FACT_Sales", _LOG_FULL, 6.5),
    (NIGHTLY, 12): Mishap("HUB_Invoice", _DUPLICATE, 7),
    (NIGHTLY, 0): Mishap("STG_OrderLine", _TIMEOUT),
    (FINANCE, 44): Mishap("PSA_GL_JournalLine", None),
    (FINANCE, 19): Mishap("FACT_Ledger", _DEADLOCK, 4),
    (FINANCE, 5): Mishap("PSA_GL_JournalLine", _DUPLICATE),
    (CLOUD, 31): Mishap("CPY_Web_PageView", _THROTTLED, 3),
    (CLOUD, 3): Mishap("PSA_CRM_Lead", _THROTTLED, 6),
    (WEEKLY, 30): Mishap("MART_Churn", _LOG_FULL),
    (WEEKLY, 2): Mishap("MART_Forecast", None),
}
MINUTES_AFTER_NIGHTLY = {NIGHTLY: 0, FINANCE: 30, CLOUD: 60, WEEKLY: 120}
DISABLED, DISABLED_NIGHTS_AGO = "EXP_LegacyFeed", 9
_SLOWED, _SLOWED_NIGHTS_AGO = "FACT_TrialBalance", 2
_ADDED, REMOVED, REGENERATED_NIGHTS_AGO = "AGG_DailySales", "EXP_MailingList", 16
_DROPPED, _DROPPED_NIGHTS_AGO = "RPT_Campaigns", 2  # by mistake, and so overdue at any time of day
_STALE_LINKS = 2
_FIRST_IN_SSISDB = 40_000
_NEXT_STEP_SECONDS = 3
_DATA_FACTORY_SLOWER = 15  # times, to start and end a package that does nothing

# Each running package is a generator. It yields the seconds to sleep, and returns whether it succeeded.
Process = Generator[float, None, bool]


class _Killed(Exception):
    pass


@dataclass(frozen=True)
class DemoCatalog:
    catalog: Catalog
    errors: list[LoggedError]
    row_counts: list[RowCount]
    mark_moves: list[MarkMove]
    set_aside: list[RowCount]


def last_night(now: datetime) -> datetime:
    """Return when the latest nightly batch started.

    That is 01:00. In the hours when such a night would still be under way, the warehouse starts at 19:00
    instead, so that the story is always complete up to the present.
    """
    one_o_clock = now.replace(hour=1, minute=0, second=0, microsecond=0)
    if now.hour >= 6:
        return one_o_clock
    return one_o_clock - timedelta(hours=6 if now.hour >= 1 else 24)


def generate(now: datetime) -> DemoCatalog:
    return _Player(last_night(now)).play(now)


class _Player:
    def __init__(self, latest_start: datetime) -> None:
        self.latest_start = self.time = latest_start
        self.random = Random(SEED)
        self.steps = Warehouse(self.random).steps
        follower = self.steps[FOLLOWER]  # Chance of its own leaves the other batches' runs as they are.
        self._chance = dict.fromkeys([follower, *follower.steps], Random(SEED + 1))
        self.simulation = Simulation([step.package for step in self.steps.values()], EXPIRY_HOURS)
        self.errors: list[LoggedError] = []
        self.row_counts: list[RowCount] = []

    def play(self, now: datetime) -> DemoCatalog:
        queue: list[tuple[datetime, int, Process]] = []
        order = count()
        for night in range(DAYS):
            for batch, minutes in MINUTES_AFTER_NIGHTLY.items():
                if batch != WEEKLY or night % 7 == 2:
                    late = timedelta(days=-night, minutes=minutes, seconds=self.random.uniform(1, 100))
                    heapq.heappush(
                        queue, (self.latest_start + late, next(order), self._run_night(batch, night))
                    )
        while queue:
            self.time, _, process = heapq.heappop(queue)
            if (sleep := next(process, None)) is not None:
                heapq.heappush(queue, (self.time + timedelta(seconds=round(sleep, 2)), next(order), process))
        catalog = with_reload(with_creep(self._catalog(now)))
        invented, counts = invent_marks(catalog), with_thin_loads(catalog, self.row_counts)
        catalog = replace(catalog, marks=invented.marks, ssisdb=_in_ssisdb(catalog))
        return DemoCatalog(catalog, self.errors, counts, invented.moves, invent_set_aside(catalog))

    def _run_night(self, batch: str, night: int) -> Process:
        if batch == NIGHTLY and night == DISABLED_NIGHTS_AGO:
            self.simulation.set_enabled(self.steps[DISABLED].package.id, False)
        mishap = _MISHAPS.get((batch, night))
        try:
            succeeded = yield from self._run(self.steps[batch], None, night, mishap)
        except _Killed:
            return False
        if mishap and mishap.rerun_after_hours:
            yield mishap.rerun_after_hours * 3600 + self.random.uniform(0, 900)
            succeeded = yield from self._run(self.steps[batch], None, night, None)
        if batch == CLOUD and succeeded:
            yield _NEXT_STEP_SECONDS
            yield from self._run(self.steps[FOLLOWER], None, night, None)
        return succeeded

    def _run(self, step: Step, parent_id: int | None, night: int, mishap: Mishap | None) -> Process:
        run_id = self.simulation.start(step.package.id, self.time, parent_id)
        work = self._run_children if step.steps else self._load
        if not self.simulation.works(run_id):
            overhead = self._random_for(step).uniform(0.6, 1.6)
            yield overhead * (_DATA_FACTORY_SLOWER if step.package.is_adf else 1)
        elif not (yield from work(step, run_id, night, mishap)):
            self.simulation.fail(run_id, self.time)
            return False
        self.simulation.finish(run_id, self.time)
        return True

    def _load(self, step: Step, run_id: int, night: int, mishap: Mishap | None) -> Process:
        name, random = step.package.name, self._random_for(step)
        seconds = step.seconds * random.lognormvariate(0, 0.1)
        if mishap and mishap.package == name:
            yield seconds * 0.7
            if mishap.error is None:
                raise _Killed
            self.errors.append(LoggedError(run_id, *mishap.error))
            return False
        yield seconds * (4 if name == _SLOWED and night <= _SLOWED_NIGHTS_AGO else 1)
        read = int(seconds * random.uniform(380, 420))
        self.row_counts.append(RowCount(run_id, name, "Select", read))
        self.row_counts.append(RowCount(run_id, name, "Insert", int(read * random.uniform(0.02, 0.1))))
        self.simulation.counted.add(run_id)
        return True

    def _run_children(self, batch: Step, run_id: int, night: int, mishap: Mishap | None) -> Process:
        """Run a batch's packages in its lanes as they become ready. After a failure nothing new starts."""
        waiting = [step for step in batch.steps if _is_deployed(step.package.name, night)]
        unfinished = {step.package.id for step in waiting}
        running: list[tuple[datetime, int, Process]] = []
        pause = partial(self._random_for(batch).uniform, 0.5, 4)
        succeeded = True
        while True:
            while succeeded and len(running) < batch.lanes and (step := _first_ready(waiting, unfinished)):
                waiting.remove(step)
                due = self.time + timedelta(seconds=round(pause(), 2))
                heapq.heappush(running, (due, step.package.id, self._run(step, run_id, night, mishap)))
            if not running:
                yield pause()
                return succeeded
            due, package_id, process = heapq.heappop(running)
            yield max((due - self.time).total_seconds(), 0)
            try:
                sleep = next(process)
                heapq.heappush(running, (self.time + timedelta(seconds=round(sleep, 2)), package_id, process))
            except StopIteration as ended:
                unfinished.remove(package_id)
                succeeded = succeeded and ended.value

    def _random_for(self, step: Step) -> Random:
        return self._chance.get(step, self.random)

    def _catalog(self, now: datetime) -> Catalog:
        catalog = self.simulation.catalog(now)
        executions = RunTable.of(
            replace(run, external_id=str(UUID(int=self.random.getrandbits(128), version=4)))
            if catalog.packages[run.package_id].is_adf
            else run
            for run in catalog.executions
        )
        rows = [*catalog.settings.rows, *(Setting("BimlFlex", k, v) for k, v in _OTHER_SETTINGS.items())]
        rows.append(Setting("BimlCatalog", "DatabaseVersion", "26.2.206"))
        settings = Settings(tuple(replace(row, id=id) for id, row in enumerate(rows, 1)))
        stored = _stored_precedence(catalog, self.steps[NIGHTLY].package.id)
        packages = {id: replace(p, stored_precedence_id=stored.get(id)) for id, p in catalog.packages.items()}
        return replace(catalog, packages=packages, executions=executions, settings=settings)


def _in_ssisdb(catalog: Catalog) -> dict[int, SsisExecution]:
    """Return what SSISDB shows: that the reload is running, and that someone stopped the weekly batch."""
    states = {RELOAD: (RUNNING, ""), WEEKLY: (CANCELLED, r"DW\operator")}
    shown: dict[int, SsisExecution] = {}
    for name, (status, who) in states.items():
        top = catalog.runs_of(catalog.find_package(name).id)[-1]
        unfinished = (run.id for run in (top, *catalog.descendants(top)) if run.is_open)
        shown |= dict.fromkeys(unfinished, SsisExecution(_FIRST_IN_SSISDB + top.id, status, name, who))
    return shown


def _stored_precedence(catalog: Catalog, stale_batch_id: int) -> dict[int, int | None]:
    """Return the links that each successful batch stored, with a few of one batch left stale."""
    stored: dict[int, int | None] = {}
    last = lineage_runs(catalog, stale_batch_id)[-1]
    for run in catalog.executions:
        if run.parent_id is None and run.succeeded:
            links = package_links(catalog, derive(catalog.children(run)))
            if run == last:
                for package_id in [id for id in links if links[id] != stored.get(id)][-_STALE_LINKS:]:
                    del links[package_id]
            stored |= links
    return stored


def _is_deployed(name: str, night: int) -> bool:
    if name == _DROPPED:
        return night > _DROPPED_NIGHTS_AGO
    return name != (REMOVED if night <= REGENERATED_NIGHTS_AGO else _ADDED)


def _first_ready(waiting: list[Step], unfinished: set[int]) -> Step | None:
    return next((s for s in waiting if not any(other.package.id in unfinished for other in s.after)), None)
