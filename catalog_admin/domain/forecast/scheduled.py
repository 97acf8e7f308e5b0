"""Each package's next expected start, what will happen then, and by when a failed batch should be rerun."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.flags import flag_source, never_finished
from catalog_admin.domain.forecast.now import START_WORDS
from catalog_admin.domain.history.loads import History, Outcome
from catalog_admin.domain.history.skips import lost_cycle
from catalog_admin.domain.precedence.links import descendants
from catalog_admin.domain.record import record
from catalog_admin.domain.schedule.timetable import Schedules, Timetable
from catalog_admin.domain.start import Start, decide, expires_at
from catalog_admin.domain.wording import count, listing, moment

_WORKS = (Start.RUN, Start.RETRY, Start.EXPIRED)
_RECENT_RUNS = 20  # searched for one that shows the usual order


@record
class Expected:
    at: datetime
    then: Start
    silent: bool = False  # it will skip, and lose a cycle
    held_by: Package | None = None  # a batch above it that will start nothing
    running: bool = False  # `then` assumes that the present run ends well

    @property
    def words(self) -> str:
        if self.held_by:
            return "Will not be started"
        return "Will skip silently" if self.silent else START_WORDS[self.then]

    @property
    def sentence(self) -> str:
        when = f"Its next start is expected at {moment(self.at)}"
        if self.held_by:
            return f"{when}, but {self.held_by.name} will start nothing then."
        if self.running:
            return f"{when}. It will run then, if the present run ends well."
        if self.silent:
            return f"{when}. It will skip then and report success, with nothing loaded for that cycle."
        return f"{when}. {_THEN[self.then]}"


_THEN = {
    Start.RUN: "It will run then.",
    Start.SKIP: "It will skip then, as in a restart.",
    Start.RETRY: "It will retry then.",
    Start.EXPIRED: "Its flag will have expired by then, so it will run.",
    Start.DISABLED: "It is disabled, so it will do nothing.",
    Start.ABORT: "It will abort then.",
}


@dataclass(frozen=True, slots=True)
class Deadline:
    """The flags that one failed batch run left, and how long a rerun has."""

    run: Execution
    package_ids: Sequence[int]
    rerun_by: datetime | None  # None: there is no hurry, or it is too late
    next_start: datetime | None
    silent_ids: Sequence[int]
    words: str


@record
class _NextRun:
    """One batch's part of the outlook."""

    begins: datetime
    cycle: datetime | None
    expected: Mapping[int, Expected]
    rests_on: frozenset[int]  # the packages whose rows were looked at


@dataclass(frozen=True)
class Outlook:
    packages: Mapping[int, Expected]  # only those with a known schedule
    deadlines: Sequence[Deadline]
    warning: str
    next_runs: Mapping[int, _NextRun] = field(default_factory=dict, compare=False, repr=False)

    def deadline_of(self, package_id: int) -> Deadline | None:
        """For a flagged package, or for the batch that failed."""
        return self._deadlines.get(package_id)

    @cached_property
    def _deadlines(self) -> Mapping[int, Deadline]:
        return {id: d for d in self.deadlines for id in (d.run.package_id, *d.package_ids)}


def outlook(
    history: History,
    schedules: Schedules,
    restart_window_hours: float,
    expiry_hours: int | None = None,
    previous: Outlook | None = None,
) -> Outlook:
    """`expiry_hours` asks "what if". `previous` is from the previous history, under the same hours."""
    catalog = history.catalog
    hours = catalog.settings.expiry_hours if expiry_hours is None else expiry_hours
    forecaster = _Forecaster(history, restart_window_hours, hours)
    before = previous.next_runs if previous else {}
    next_runs = {
        id: run
        for id in schedules.package_ids
        if (run := forecaster.next_run(id, schedules.of(id), before.get(id)))
    }
    expected: dict[int, Expected] = {}
    for starts in (run.expected for run in next_runs.values()):
        # A package in several batches meets its flag in whichever comes first.
        sooner = [id for id in starts.keys() & expected.keys() if expected[id].at <= starts[id].at]
        expected |= {**starts, **{id: expected[id] for id in sooner}}
    deadlines = [
        _deadline(catalog, run, flags, schedules.of(run.package_id).next_start, expected, hours)
        for run, flags in _flags_by_failed_run(catalog).items()
    ]
    return Outlook(expected, deadlines, _warning(catalog, expected), next_runs)


class _Forecaster:
    def __init__(self, history: History, restart_window_hours: float, expiry_hours: int) -> None:
        self._history, self._catalog = history, history.catalog
        self._restart_window_hours, self._expiry_hours = restart_window_hours, expiry_hours

    def next_run(self, batch_id: int, timetable: Timetable, old: _NextRun | None) -> _NextRun | None:
        begins = timetable.next_start
        if begins is None:
            return None
        cycle = begins if timetable.cycle_start(begins) else None
        if old and (old.begins, old.cycle) == (begins, cycle) and old.rests_on.isdisjoint(self._unsteady):
            return old
        runs, rests_on = timetable.runs[-_RECENT_RUNS:], set[int]()
        model = next((run for run in reversed(runs) if self._is_ordinary(run, rests_on)), runs[-1])
        found = dict(self._play(model, begins, cycle))
        if self._is_live(runs[-1]):
            found |= self._rest_of(runs[-1], model, timetable)
        # Those that the model run lacks: added since, or not reached by it.
        for run in descendants(self._catalog, runs[-1]):
            if run.package_id not in found:
                found[run.package_id] = self._expect(run.package_id, begins, cycle, found[batch_id], model)
        return _NextRun(begins, cycle, found, frozenset(rests_on))

    @cached_property
    def _unsteady(self) -> set[int]:
        """The packages that have changed, or that time alone can change: an open run becomes stuck."""
        catalog = self._catalog
        return self._history.touched | {id for id in catalog.troubled_ids if catalog.runs_of(id)[-1].is_open}

    def _rest_of(self, live: Execution, model: Execution, timetable: Timetable) -> dict[int, Expected]:
        """The packages that a run under way has yet to reach."""
        begins = live.start or self._catalog.now
        started = {run.package_id for run in (live, *descendants(self._catalog, live))}
        rest = self._play(model, begins, timetable.cycle_start(begins))
        return {id: expected for id, expected in rest if id not in started}

    def _play(
        self, model: Execution, begins: datetime, cycle: datetime | None
    ) -> Iterator[tuple[int, Expected]]:
        """Follows the order of an ordinary run. A skip takes no time, so the later starts come sooner."""
        origin = model.start or begins
        by_run = {model.id: self._expect(model.package_id, begins, cycle)}
        yield model.package_id, by_run[model.id]
        seen = {model.package_id}
        under_way: list[tuple[timedelta, timedelta]] = []  # each end in the model, and as expected
        model_end = expected_end = timedelta()
        for run in sorted(descendants(self._catalog, model), key=lambda run: (run.start or origin, run.id)):
            offset = max((run.start or origin) - origin, timedelta())
            while under_way and under_way[0][0] <= offset:
                model_end, end = heapq.heappop(under_way)
                expected_end = max(expected_end, end)
            start = min(expected_end + max(offset - model_end, timedelta()), offset)
            parent = self._catalog.by_id[run.parent_id or model.id]
            at = begins + min(start, datetime.max - begins)
            expected = by_run[run.id] = self._expect(run.package_id, at, cycle, by_run.get(parent.id), parent)
            if run.package_id not in seen:
                seen.add(run.package_id)
                yield run.package_id, expected
            if not self._catalog.children_of(run.id):
                took = timedelta(seconds=max(run.seconds or 0, 0))
                works = expected.then in _WORKS and not expected.held_by
                heapq.heappush(under_way, (offset + took, start + took if works else start))

    def _expect(
        self,
        package_id: int,
        at: datetime,
        cycle: datetime | None,
        above: Expected | None = None,
        parent: Execution | None = None,
    ) -> Expected:
        catalog, at = self._catalog, max(at, self._catalog.now)
        runs = catalog.deciding_runs(package_id)
        if self._is_live(runs[-1]):
            return Expected(at, Start.RUN, running=True)
        then = decide(
            catalog.packages[package_id], runs, at, self._expiry_hours, catalog.settings.retry_limit
        )
        if above and parent and (above.held_by or above.then not in _WORKS):
            return Expected(at, then, held_by=above.held_by or catalog.packages[parent.package_id])
        if then != Start.SKIP:
            return Expected(at, then)
        load = self._history.last_load(package_id)
        lost = lost_cycle(at, load.last_time if load else None, cycle, self._restart_window_hours)
        return Expected(at, then, silent=never_finished(runs[-1]) or lost is not None)

    def _is_live(self, run: Execution) -> bool:
        return run.is_open and not self._history.is_stuck(run, self._catalog.now)

    def _is_ordinary(self, run: Execution, looked_at: set[int]) -> bool:
        members = [run, *descendants(self._catalog, run)]
        looked_at.update(member.package_id for member in members)
        starts = map(self._history.flagged_start, members)
        whole = self._catalog.is_whole(run) and self._history.is_real_load(run)
        return whole and not any(start and start.outcome == Outcome.SKIPPED for start in starts)


def _flags_by_failed_run(catalog: Catalog) -> dict[Execution, list[Execution]]:
    groups = defaultdict(list)
    for flag in catalog.flags:
        if catalog.packages[flag.package_id].enabled:
            source = flag_source(catalog, flag)
            if source.status == Status.FAILED and source is not flag:
                groups[source].append(flag)
    return dict(sorted(groups.items(), key=lambda group: group[0].id))


def _deadline(
    catalog: Catalog,
    run: Execution,
    flags: Sequence[Execution],
    next_start: datetime | None,
    expected: Mapping[int, Expected],
    expiry_hours: int,
) -> Deadline:
    name, now = catalog.packages[run.package_id].name, catalog.now
    ids = [flag.package_id for flag in flags]
    silent = [id for id in ids if id in expected and expected[id].silent]
    ends = [end for flag in flags if (end := expires_at(flag, expiry_hours))]
    in_cycle = sorted(end for end in ends if next_start is None or end < next_start)
    expired = sum(end < now for end in in_cycle)
    rerun_by, said = None, []
    if expired:
        said.append(f"A rerun of {name} now would run {count(expired, 'finished load')} again.")
    elif in_cycle:
        rerun_by = in_cycle[0]
        loads = ("" if len(in_cycle) == 1 else "up to ") + count(len(in_cycle), "finished load")
        said.append(f"Rerun {name} before {_when(rerun_by, now)}, or {loads} will run again.")
    if silent and next_start:
        skip = f"{count(len(silent), 'package')} will skip that run and report success."
        if said:
            said.append(f"With no rerun before {_when(next_start, now)}, {skip}")
        else:
            rerun_by = next_start
            said.append(f"Rerun {name} before its start at {_when(next_start, now)}, or {skip}")
    if not said:
        when = f", at {_when(next_start, now)}," if next_start else ""
        said.append(f"The next start of {name}{when} will skip {count(len(ids), 'finished load')}.")
    return Deadline(run, ids, rerun_by, next_start, silent, " ".join(said))


def _warning(catalog: Catalog, expected: Mapping[int, Expected]) -> str:
    silent = {id: start for id, start in expected.items() if start.silent}
    if not silent:
        return ""
    batches = sorted({(catalog.batch_of(id) or catalog.packages[id]).name for id in silent})
    first = _when(min(start.at for start in silent.values()), catalog.now)
    return (
        f"{count(len(silent), 'package')} will skip a scheduled run of {listing(batches)} "
        f"and report success, from {first}."
    )


def _when(time: datetime, now: datetime) -> str:
    days = (time.date() - now.date()).days
    return {0: f"{time:%H:%M} today", 1: f"{time:%H:%M} tomorrow"}.get(days) or moment(time)
