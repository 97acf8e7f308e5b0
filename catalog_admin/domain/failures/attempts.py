"""The attempts at one piece of work: a batch run that broke off, and its reruns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.history.result import Result

_NEAR = timedelta(hours=1)


def attempts_of(analysis: Analysis, batch: Package) -> list[Execution]:
    """Return a batch's latest run and the unsuccessful ones before it in its cycle, oldest first."""
    runs, cycle_of = analysis.catalog.runs_of(batch.id), analysis.schedules.cycle_start
    found = list(runs[-1:])
    for run in reversed(runs[:-1]):
        if analysis.history.is_real_load(run) or cycle_of(run) != cycle_of(runs[-1]):
            break
        found.append(run)
    return found[::-1]


def members_of(analysis: Analysis, batch: Package, cycle: datetime | None) -> dict[int, int | None]:
    """Map each package that a start of the batch will reach to its parent, with parents first.

    They are those of its runs back to the last one that went right through. One that runs on only some days
    is there if its own timetable has this cycle.
    """
    catalog, parents = analysis.catalog, dict[int, int | None]({batch.id: None})
    part_time: dict[int | None, list[int]] = {}
    not_due = set()
    for id, timetable in analysis.outlook.part_time.items():
        if cycle and timetable.schedule and not timetable.stopped and (latest := catalog.latest(id)):
            parent = catalog.parent(latest)
            if timetable.cycles(cycle - _NEAR, cycle + _NEAR):
                part_time.setdefault(parent.package_id if parent else None, []).append(id)
            else:
                not_due.add(id)
    waiting = [batch.id]
    for id in waiting:
        children: dict[int, None] = {}
        for run in reversed(catalog.runs_of(id) if id in catalog.batch_ids else ()):
            inside = catalog.children(run)
            is_now = cycle is not None and analysis.schedules.cycle_start(run) == cycle
            children = {
                c.package_id: None for c in inside if is_now or c.package_id not in not_due
            } | children
            if inside and run.succeeded:
                break
        for child in (*children, *part_time.get(id, ())):
            if child not in parents:
                parents[child] = id
                waiting.append(child)
    return parents


@dataclass(frozen=True)
class RerunResult:
    """How often each package has loaded over a failed run and its reruns."""

    failed: Execution
    rerun: Execution
    loads: Mapping[Package, int]
    unknown: Sequence[Package]  # these may have loaded once more than is counted

    @property
    def missing(self) -> list[Package]:
        return [package for package, loads in self.loads.items() if not loads and package not in self.unknown]

    @property
    def repeated(self) -> list[Package]:
        return [package for package, loads in self.loads.items() if loads > 1]

    @property
    def exactly_once(self) -> bool:
        return not (self.missing or self.repeated or self.unknown)


def rerun_result(analysis: Analysis, batch: Package) -> RerunResult | None:
    """Return what came of the rerun, if the batch's latest run is one and has ended."""
    attempts = attempts_of(analysis, batch)
    if len(attempts) < 2 or attempts[-1].is_open:
        return None
    catalog, history = analysis.catalog, analysis.history
    loads, unknown = Counter[Package](), []
    for id in members_of(analysis, batch, analysis.schedules.cycle_start(attempts[-1])):
        package = catalog.packages[id]
        if id in catalog.batch_ids or not package.enabled:
            continue
        runs = [run for run in catalog.runs_of(id) if run.id >= attempts[0].id]
        doubtful = [run for run in runs if history.result(run) in (Result.UNKNOWN, Result.RUNNING)]
        loads[package] = sum(history.is_real_load(run) for run in runs if run not in doubtful)
        if doubtful:
            unknown.append(package)
    return RerunResult(attempts[0], attempts[-1], loads, unknown)
