"""One package in one batch: its outcome in each cycle. Plain loads get no objects until asked for."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, reduce
from itertools import islice
from operator import and_, attrgetter
from types import EllipsisType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.ledger.cells import CAUSES, Cell, LoadState
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.ledger.owed import Habit
from catalog_admin.domain.ledger.places import ByCycle
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS

if TYPE_CHECKING:
    from catalog_admin.domain.ledger.batch import BatchLedger

_ID = attrgetter("id")
_CYCLES_SEARCHED = 40  # for the usual number of loads in one
_BY_RESULT = {
    RunResult.SKIPPED: LoadState.SKIPPED,
    RunResult.FAILED: LoadState.FAILED,
    RunResult.ABORTED: LoadState.ABORTED,
    RunResult.STUCK: LoadState.ABORTED,  # as its next start will record it
    RunResult.IDLE: LoadState.IDLE,
    RunResult.RUNNING: LoadState.PENDING,
}


class Ends(NamedTuple):
    """The places in the run table of a package's first and last run in a batch."""

    first: int
    last: int


class Member:
    """A package, with those of the same name that it replaced. Cycles are known by their numbers."""

    def __init__(self, batch: "BatchLedger", line: Sequence[Package]) -> None:
        self.batch, self.line, self.package = batch, line, line[-1]
        self._starts, self._catalog, self._places = batch.starts, batch.starts.catalog, batch.places
        ends = batch.ledger.ends_in(batch.package.id)
        self.ends = Ends(ends[line[0].id].first, ends[line[-1].id].last)

    @property
    def first(self) -> Execution:
        """Its first run in this batch."""
        return self._catalog.executions[self.ends.first]

    @property
    def last(self) -> Execution:
        """Its last run in this batch."""
        return self._catalog.executions[self.ends.last]

    @cached_property
    def loads(self) -> Runs:
        """Its real loads in any batch, oldest first."""
        return reduce(Runs.followed_by, (self._starts.real_loads(package.id) for package in self.line))

    @cached_property
    def parent_ids(self) -> Sequence[int]:
        """The batches above it, the nearest first."""
        return [run.package_id for run in self._catalog.ancestors(self.last)]

    @cached_property
    def span(self) -> range:
        """The cycles from its first run until it moved to another batch, or retired."""
        return range(max(self._places.number_of(self.first), 0), self.batch.ledger.retirement.end_of(self))

    @cached_property
    def exceptions(self) -> Sequence[int]:
        """The cycles that may hold anything but one plain load, in order."""
        loads, batch = self._loads_by_cycle, self.batch
        odd = (load for package in self.line for load in batch.ledger.volumes.odd_of(package.id).values())
        thin = (self._places.number_of(load.run) for load in odd if load.is_thin)
        found = {
            *loads.without_just_one(self.span),
            *thin,
            *loads.from_outside,
            *self._numbers_of_others,
            *batch.unusual_numbers,
        }
        return array("i", sorted(n for n in found if n in self.span and n in batch.recorded))

    def state(self, number: int) -> LoadState | None:
        """Return how a cycle turned out, or None if it owed no load of the package."""
        if number not in self.span or number not in self.batch.recorded:
            return None
        found = self._outcome(number)
        return found.state if isinstance(found, Cell) else found

    @property
    def is_due(self) -> bool:
        """Whether the latest cycle of its batch owed its load."""
        return self.state(len(self.batch.cycles) - 1) is not None

    def cell(self, number: int) -> Cell | None:
        return self._judge(number) if self.state(number) == LoadState.LOADED else self.odd_cell(number)

    def odd_cell(self, number: int) -> Cell | None:
        """Return a cycle's cell, if that is no plain load."""
        return found if isinstance(found := self._outcome(number), Cell) else None

    def cells(self, first: int = 0, until: int | None = None) -> list[Cell]:
        """Return the cells that are no plain load, from one cycle until another."""
        found = self.exceptions
        numbers = found[
            bisect_left(found, first) : len(found) if until is None else bisect_left(found, until)
        ]
        return list(filter(None, map(self.odd_cell, numbers)))

    def last_cells(self, most: int) -> list[Cell]:
        """Return the latest of its `cells`, the newest first."""
        return list(islice(filter(None, map(self.odd_cell, reversed(self.exceptions))), most))

    def lacks(self, number: int) -> bool:
        """Whether a cycle lost its load, and none has followed."""
        cell = self.odd_cell(number)
        return cell is not None and self.is_loss(cell) and not self.has_made_up_for(cell)

    def next_load(self, cell: Cell) -> Execution | None:
        """Return its first real load after a cell without one."""
        if known := cell.run or cell.batch_run:
            at = self.loads.count_below(known.id + 1)
            return self.loads[at] if at < len(self.loads) else None
        return self.load_after(cell.cycle.start)

    def has_made_up_for(self, cell: Cell) -> bool:
        """Whether it has loaded since a cell without a load, or was idle since on a day like its habit."""
        run = cell.run or cell.batch_run
        is_own_start = run is not None and run.package_id == cell.package.id and cell.state != LoadState.STALE
        return self.next_load(cell) is not None or bool(
            run and is_own_start and self._starts.has_made_up_for(run)
        )

    @property
    def is_regular(self) -> bool:
        """Whether anything waits for its data: it loaded regularly, or its batch still starts it."""
        return self.batch.is_regular and (len(self.loads) >= FEWEST_LOADS or self.is_in_last_run)

    @property
    def is_in_last_run(self) -> bool:
        """Whether no run of its batch has gone right through since it last started."""
        last = self._starts.last_load(self.batch.package.id) if self.parent_ids else None
        return last is None or last.id < self.last.id

    def load_after(self, time: datetime) -> Execution | None:
        at = bisect_right(
            self.loads, time, key=lambda load: likely_start(self._catalog, load) or datetime.min
        )
        return self.loads[at] if at < len(self.loads) else None

    def may_have_loaded_in(self, number: int) -> bool:
        """Whether a cycle has a start of which the catalog cannot tell whether it loaded."""
        return any(self._starts.own_result(run) == RunResult.UNKNOWN for run in self._others_in(number))

    def next_try(self, run: Execution) -> Execution | None:
        """Return its first start after a run that either loaded or failed."""
        failed = (each for each in self._others if each.status == Status.FAILED and each.id > run.id)
        at = self.loads.count_below(run.id + 1)
        return min([*failed, *self.loads[at : at + 1]], key=_ID, default=None)

    def is_loss(self, cell: Cell | None) -> bool:
        """Whether a cell lacks its load, and nobody has said that this is expected."""
        return cell is not None and cell.state in CAUSES and self.expectation_of(cell) is None

    def expectation_of(self, cell: Cell) -> Expectation | None:
        found = (e for e, resumed in self.expectations if e.accepts(cell.state, cell.cycle.start, resumed))
        return next(found, None)

    def is_paused(self, time: datetime) -> bool:
        """Whether the user has said that it owes nothing at this time."""
        return any(expected.pauses(time, resumed) for expected, resumed in self.expectations)

    @cached_property
    def expectations(self) -> Sequence[tuple[Expectation, datetime | None]]:
        """What the user has said of it, each with the beginning of the cycle in which it next loaded."""
        ids, found = {*(package.id for package in self.line), *self.parent_ids}, []
        for expected in (each for each in self.batch.ledger.expected if each.package_id in ids):
            load = self.load_after(expected.at)
            number = self._places.number_of(load) if load else -1
            resumed = self.batch.cycles[number].begins if number >= 0 else self._starts.time_of(load)
            found.append((expected, resumed))
        return tuple(found)

    def habit_at(self, due: datetime) -> Habit:
        """Return its habit, which is learned afresh once the user has accepted that it was left out."""
        return self._habits[bisect_left(self._relearned, due)]

    @cached_property
    def _relearned(self) -> tuple[datetime, ...]:
        return tuple(sorted(each.at for each, _ in self.expectations if LoadState.DROPPED in each.causes))

    @cached_property
    def _habits(self) -> Sequence[Habit]:
        batch, catalog = self.batch, self._catalog
        runs = reduce(Runs.followed_by, (catalog.unbroken_runs_of(package.id) for package in self.line))
        numbers = self._places.own_numbers(runs)
        is_present, is_through = np.zeros((2, len(batch.cycles)), bool)
        is_present[numbers[numbers >= 0]] = True
        is_present[list(batch.record.purged)] = False
        if self.parent_ids:
            is_through = batch.are_run_through(self.parent_ids[0])
        return batch.habits_of(is_present, is_through, self._relearned)

    def _outcome(self, number: int) -> Cell | LoadState | None:
        """Return a cycle's cell, or None if it owed nothing. Of a plain load, only the state is kept."""
        at = bisect_left(self.exceptions, number)
        if at == len(self.exceptions) or self.exceptions[at] != number:
            return LoadState.LOADED
        if (found := self._outcomes[at]) is ...:
            cell = self._judge(number)
            found = self._outcomes[at] = cell.state if cell and cell.state == LoadState.LOADED else cell
        return found

    @cached_property
    def _outcomes(self) -> list[Cell | LoadState | EllipsisType | None]:
        """The `_outcome` of each of its `exceptions`, or an ellipsis until that is asked for."""
        return [...] * len(self.exceptions)

    @cached_property
    def _loads_by_cycle(self) -> ByCycle:
        return self._places.by_cycle(self.loads)

    def loads_in(self, number: int) -> list[Execution]:
        return list(self._loads_by_cycle.runs_in(number))

    def _others_in(self, number: int) -> Sequence[Execution]:
        numbers = self._numbers_of_others
        return self._others[bisect_left(numbers, number) : bisect_right(numbers, number)]

    @cached_property
    def _numbers_of_others(self) -> Sequence[int]:
        return array("i", map(self._places.number_of, self._others))

    @cached_property
    def _others(self) -> Sequence[Execution]:
        """Its starts that were no real load, in order of their cycles."""
        catalog, found = self._catalog, dict[int, Execution]()
        for package in self.line:
            past = self._starts.pasts.of(package.id)
            found |= {run.id: run for run in catalog.unusual_runs_of(package.id)}
            found |= {id: start.run for id, start in past.flagged.items()}
            found |= {id: catalog.by_id[id] for id in past.idle}
        others = (found[id] for id in sorted(found) if not self._starts.is_real_load(found[id]))
        return tuple(sorted(others, key=self._places.number_of))

    def fresh_loads_in(self, number: int) -> list[Execution]:
        """Return its loads that count for a cycle, without those on stale input."""
        return [load for load in self._loads_for(number) if not self.batch.is_stale(number, load)]

    def _loads_for(self, number: int) -> list[Execution]:
        """What another batch loads does not make up for a start that never came."""
        loads = self.loads_in(number)
        return loads if self.batch.cycles[number].attempts else list(filter(self.batch.is_own, loads))

    def _judge(self, number: int) -> Cell | None:
        batch, cycle = self.batch, self.batch.cycles[number]
        others = list(filter(batch.is_own, self._others_in(number)))
        where = self._package_in(number), batch.package, cycle, number
        if fresh := self.fresh_loads_in(number):
            if others and self._broke_off_after(number, fresh, others[-1]):
                return Cell(*where, _BY_RESULT[self._starts.own_result(others[-1])], others[-1])
            if thin := batch.ledger.volumes.thin_among(fresh, others):
                return Cell(*where, LoadState.THIN, thin.run, loads=fresh)
            sure = [load for load in fresh if not cycle.is_in_doubt(self._catalog.top_run(load))]
            if repeated := self._repeated(number, sure):
                return Cell(*where, LoadState.REPEATED, repeated[-1], loads=repeated)
            return Cell(*where, LoadState.LOADED, fresh[-1], loads=fresh)
        if stale := self._loads_for(number):
            if not any(map(self._starts.is_live, [*others, *cycle.attempts[-1:]])):
                return Cell(*where, LoadState.STALE, stale[-1])
            return Cell(*where, LoadState.PENDING, None, cycle.attempts[-1] if cycle.attempts else None)
        cause, run, above = self._start_without_load(others) if others else self._absence(number)
        if cause == LoadState.IDLE and self._is_let_off(cycle.start):
            return None
        return None if cause is None else Cell(*where, cause, run, above)

    def _broke_off_after(self, number: int, loads: Sequence[Execution], last: Execution) -> bool:
        """Whether a package that each run loads several times ended on a failure, with fewer loads."""
        is_broken = self._starts.own_result(last) in (RunResult.FAILED, RunResult.ABORTED, RunResult.STUCK)
        return is_broken and last.id > loads[-1].id and len(loads) < self._usual_loads(number).total()

    def _is_let_off(self, due: datetime) -> bool:
        """Whether a pause excuses a start without work. A dated load gets its hole all the same."""
        return self.is_paused(due) and self.package.id not in self.batch.ledger.dated_load_ids

    def _start_without_load(self, runs: Sequence[Execution]) -> tuple[LoadState | None, Execution, None]:
        starts = self._starts
        states = [_BY_RESULT.get(starts.own_result(run), LoadState.UNKNOWN) for run in runs]
        if set(states) == {LoadState.IDLE} and all(map(starts.is_usually_idle, runs)):
            return None, runs[-1], None
        if LoadState.PENDING in states:
            return LoadState.PENDING, runs[states.index(LoadState.PENDING)], None
        if states[-1] == LoadState.SKIPPED and LoadState.UNKNOWN in states:
            return LoadState.UNKNOWN, runs[states.index(LoadState.UNKNOWN)], None
        if states[-1] == LoadState.SKIPPED and (flagged := starts.flagged_start(runs[-1])):
            worked = starts.time_of(starts.last_work(runs[-1].package_id, runs[-1].id))
            if not self.batch.ledger.would_lose(flagged.flag, runs[-1], worked):
                return None, runs[-1], None
        return states[-1], runs[-1], None

    def _absence(self, number: int) -> tuple[LoadState | None, None, Execution | None]:
        """Return why a cycle did not start the package, with the batch run that should have."""
        batch, due = self.batch, self.batch.cycles[number].start
        if not self.habit_at(due).owes(due) or self.is_paused(due):
            return None, None, None
        above = [run for id in self.parent_ids for run in reversed(batch.runs_in(number, id))]
        if live := next(filter(self._is_loading, above), None):
            return LoadState.PENDING, None, live
        if not above:
            return LoadState.PENDING if batch.is_awaited(number) else LoadState.NOT_STARTED, None, None
        went_through = next(filter(self._starts.is_real_load, above), None)
        if went_through and not any(
            run.status != Status.SUCCESS for run in above[: above.index(went_through)]
        ):
            is_parent = went_through.package_id in batch.ids_like(self.parent_ids[0])
            if is_parent or not batch.runs_in(number, self.parent_ids[0]):
                return LoadState.DROPPED, None, went_through
        return LoadState.NOT_REACHED, None, above[0]

    def _is_loading(self, run: Execution) -> bool:
        return self._starts.own_result(run) == RunResult.RUNNING

    def _package_in(self, number: int) -> Package:
        """Return the one of its line that stood for it in a cycle."""
        began = (
            p
            for p in self.line[:0:-1]
            if 0 <= self._places.number_of(self._catalog.runs_of(p.id)[0]) <= number
        )
        return next(began, self.line[0])

    def possible_repeat(self, number: int) -> Cell | None:
        """Return the cell that a cycle has if its attempt in doubt was a rerun, and that loaded it again."""
        cell = self.cell(number) if self.batch.cycles[number].doubt else None
        if cell and cell.state == LoadState.LOADED and (repeated := self._repeated(number, cell.loads)):
            return replace(cell, state=LoadState.REPEATED, run=repeated[-1], loads=repeated)
        return None

    def _repeated(self, number: int, loads: Sequence[Execution]) -> list[Execution]:
        """Return its first load and the repeats of it, if there are any. Another batch's load is none."""
        own = list(filter(self.batch.is_own, loads))
        if len(own) < 2 or not self._follows_a_break(number, own[-1]):
            return []
        usual, made, repeats = self._usual_loads(number), Counter[str | None](), []
        for load in own:
            caller = self._caller_of(load)
            if made.total() >= max(usual.total(), 1) or (caller and made[caller] >= max(usual[caller], 1)):
                repeats.append(load)
            else:
                made[caller] += 1
        return [own[0], *repeats] if repeats else []

    def _usual_loads(self, number: int) -> Counter[str | None]:
        """Return how often each batch above it loads it in one run, by the last cycles that went plainly."""
        cycles, recent = self.batch.cycles, range(max(number - _CYCLES_SEARCHED, 0), number)
        plain = (n for n in reversed(recent) if [run.succeeded for run in cycles[n].attempts] == [True])
        own = ((load for load in self.loads_in(n) if self._places.own_number(load) == n) for n in plain)
        counts = list(
            islice(filter(None, (Counter(map(self._caller_of, each)) for each in own)), FEWEST_LOADS)
        )
        return reduce(and_, counts) if counts else Counter()

    def _caller_of(self, load: Execution) -> str | None:
        parent = self._catalog.parent(load)
        return self._catalog.package_of(parent).bare_name if parent else None

    def _follows_a_break(self, number: int, load: Execution) -> bool:
        """Whether a load came after an attempt broke off, with no further start due."""
        cycle, again = self.batch.cycles[number], self._catalog.top_run(load)
        timetable, before = self.batch.timetable, [run for run in cycle.attempts if run.id < again.id]
        is_joined = timetable.schedule and cycle.end - cycle.start > timedelta(
            minutes=timetable.schedule.interval
        )
        if cycle.is_frequent and (self.batch.leader or is_joined):
            return False  # A further start was due, and its load with it.
        # Where nothing says when loads are due, a start after a success may be due as well.
        return any(map(self._broke_off, before if timetable.has_due_times else before[-1:]))

    def _broke_off(self, run: Execution) -> bool:
        was_cut_short = self._starts.own_result(run) in (RunResult.ABORTED, RunResult.STUCK)
        return run.status == Status.FAILED or (was_cut_short and self._catalog.has_children(run))
