"""Each package's next scheduled start, and what will happen then."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.forecast.now import START_WORDS
from catalog_admin.domain.history.history import History
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.schedule.timetable import Timetable
from catalog_admin.domain.start import LOADING, StartAction, decide
from catalog_admin.domain.wording import moment

_RECENT_RUNS = 20  # searched for one that shows the usual order


@dataclass(frozen=True, slots=True)
class ExpectedStart:
    at: datetime
    then: StartAction
    silent: bool = False  # it will skip, and lose a cycle
    held_by: Package | None = None  # a batch above it that will start nothing
    running: bool = False  # `then` assumes that the present run ends well

    @property
    def is_spoilt(self) -> bool:
        """Whether it will lose its load, although it is enabled."""
        return self.silent or self.held_by is not None or self.then in (StartAction.ABORT, StartAction.FAIL)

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
    StartAction.RUN: "It will run then.",
    StartAction.SKIP: "It will skip then, as in a restart.",
    StartAction.RETRY: "It will retry then.",
    StartAction.EXPIRED: "Its flag will have expired by then, so it will run.",
    StartAction.DISABLED: "It is disabled, so it will do nothing.",
    StartAction.ABORT: "It will abort then.",
    StartAction.FAIL: "It will fail then, since the retry limit is no number.",
}


def expected_starts(history: History, expiry_hours: int) -> dict[int, ExpectedStart]:
    """Return the next scheduled start of each package that has one."""
    forecaster = _Forecaster(history, expiry_hours)
    expected: dict[int, ExpectedStart] = {}
    for batch_id in history.ledger.batches:
        for id, start in forecaster.next_run(batch_id).items():
            # A package in several batches meets its flag in whichever comes first.
            if id not in expected or start.at < expected[id].at:
                expected[id] = start
    for id, timetable in history.ledger.part_time.items():
        if own := forecaster.on_its_own_day(id, timetable, expected.get(id)):
            expected[id] = own
    return expected


def starts_if_run_now(history: History, batch_id: int, expiry_hours: int) -> dict[int, ExpectedStart]:
    """Return what each package of a batch would do, and when, if that were started now."""
    forecaster = _Forecaster(history, expiry_hours)
    model = forecaster.model_of(history.catalog.runs_of(batch_id)[-_RECENT_RUNS:])
    return dict(forecaster.play(model, history.catalog.now, None))


class _Forecaster:
    def __init__(self, history: History, expiry_hours: int) -> None:
        self._history, self._catalog, self._expiry_hours = history, history.catalog, expiry_hours

    def next_run(self, batch_id: int) -> dict[int, ExpectedStart]:
        """Return what each package of a batch will do in its next run."""
        timetable = self._history.schedules.of(batch_id)
        begins = timetable.likely_start
        if begins is None or self._history.ledger.retirement.is_replaced(batch_id):
            return {}
        cycle = timetable.next_cycle
        runs = [run for run in timetable.runs[-_RECENT_RUNS:] if run.package_id == batch_id]
        if not runs:
            return {}
        model = self.model_of(runs)
        found = dict(self.play(model, begins, cycle))
        if self._history.is_live(runs[-1]):
            found |= self._rest_of(runs[-1], model, timetable)
        # Those that the model run lacks: added since, or not reached by it.
        for run in self._catalog.descendants(runs[-1]):
            if run.package_id not in found:
                found[run.package_id] = self._expect(run.package_id, begins, cycle, found[batch_id], model)
        return found

    def model_of(self, runs: Sequence[Execution]) -> Execution:
        """Return the one of a batch's runs that best shows its usual order."""
        return next(filter(self._history.is_full_run, reversed(runs)), runs[-1])

    def on_its_own_day(
        self, package_id: int, timetable: Timetable, in_next_run: ExpectedStart | None
    ) -> ExpectedStart | None:
        """Return the next start of a package that runs on only some days of its batch."""
        begins, last = timetable.next_start, timetable.runs[-1]
        batch = self._history.schedules.of(last.package_id)
        if begins is None or timetable.schedule is None or batch.next_start is None:
            return in_next_run
        run = self._catalog.runs_of(package_id)[-1]
        due = batch.next_cycle.start if batch.next_cycle else batch.next_start
        is_next_run = begins - due <= timedelta(minutes=timetable.schedule.reach)
        if in_next_run and is_next_run:
            return in_next_run
        offset = timedelta(hours=min(max(hours_between(last.start, run.start) or 0, 0), 24))
        return self._expect(package_id, begins + min(offset, datetime.max - begins), timetable.next_cycle)

    def _rest_of(self, live: Execution, model: Execution, timetable: Timetable) -> dict[int, ExpectedStart]:
        """Return the expected starts of the packages that a run under way has yet to reach."""
        begins = live.start or self._catalog.now
        started = {run.package_id for run in (live, *self._catalog.descendants(live))}
        rest = self.play(model, begins, timetable.cycle_of(live))
        return {id: expected for id, expected in rest if id not in started}

    def play(
        self, model: Execution, begins: datetime, cycle: Cycle | None
    ) -> Iterator[tuple[int, ExpectedStart]]:
        """Yield each expected start in the order of a full run. A skip brings the later starts forward."""
        origin = self._catalog.absurd.start_of(model) or begins
        by_run = {model.id: self._expect(model.package_id, begins, cycle)}
        yield model.package_id, by_run[model.id]
        seen = {model.package_id}
        under_way: list[tuple[timedelta, timedelta]] = []  # each end in the model, and as expected
        model_end = expected_end = timedelta()
        for run in sorted(self._catalog.descendants(model), key=lambda run: (run.start or origin, run.id)):
            offset = max((self._catalog.absurd.start_of(run) or origin) - origin, timedelta())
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
            if not self._catalog.has_children(run):
                took = timedelta(seconds=self._history.pasts.suspect.sound_seconds(run) or 0)
                works = expected.then in LOADING and not expected.held_by
                heapq.heappush(under_way, (offset + took, start + took if works else start))

    def _expect(
        self,
        package_id: int,
        at: datetime,
        cycle: Cycle | None,
        above: ExpectedStart | None = None,
        parent: Execution | None = None,
    ) -> ExpectedStart:
        catalog, at = self._catalog, max(at, self._catalog.now)
        runs = catalog.deciding_runs_of(package_id)
        if self._history.is_live(runs[-1]):
            return ExpectedStart(at, StartAction.RUN, running=True)
        then = decide(
            catalog.packages[package_id], runs, at, self._expiry_hours, catalog.settings.retry_limit
        )
        if above and parent and (above.held_by or above.then not in LOADING):
            return ExpectedStart(at, then, held_by=above.held_by or catalog.packages[parent.package_id])
        if then != StartAction.SKIP:
            return ExpectedStart(at, then)
        loaded = self._history.time_of(self._history.last_work(package_id))
        loss = self._history.ledger.loss_by_skipping(runs[-1], at, loaded, cycle)
        return ExpectedStart(at, then, silent=loss is not None)
