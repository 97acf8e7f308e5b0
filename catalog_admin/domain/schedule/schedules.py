"""Every timetable of a catalog, with the chains and successions between its batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, cached_property, partial
from itertools import islice, pairwise
from operator import attrgetter

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.jobs import Jobs
from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.schedule.chains import BatchEnds, Following
from catalog_admin.domain.schedule.cycles import broke_off
from catalog_admin.domain.schedule.dues import Attempt
from catalog_admin.domain.schedule.eras import Era, inherited_era
from catalog_admin.domain.schedule.job_links import JobLinks
from catalog_admin.domain.schedule.own_schedule import RETIRED_DAYS
from catalog_admin.domain.schedule.pattern import to_minutes
from catalog_admin.domain.schedule.redeploys import Succession, successions
from catalog_admin.domain.schedule.rhythm import ENOUGH_GAPS
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.summer_time import HOUR
from catalog_admin.domain.schedule.timetable import Timetable

RESTART_WINDOW_HOURS = 12.0
LATE_MINUTES = 30.0
_START = attrgetter("start")
_A_SECOND = 1 / 60


@dataclass(frozen=True)
class Statements:
    """What the user and SQL Server Agent have said that bears on when a batch is due."""

    restart_window_hours: float = RESTART_WINDOW_HOURS
    batches: Mapping[int, StatedBatch] = field(default_factory=dict)
    accepted: Mapping[int, Sequence[datetime]] = field(default_factory=dict)  # missed starts, by batch
    retired_days: float = RETIRED_DAYS
    late_minutes: float = LATE_MINUTES
    jobs: Jobs = field(default_factory=Jobs)


def attempts_of(
    runs: Sequence[Execution], now: datetime, start_of: Callable[[Execution], datetime | None] = _START
) -> list[Attempt]:
    """Return the top-level runs that have a sound start, in order of time."""
    found = list[Attempt]()
    for before, run in pairwise([None, *runs]):
        if run and (start := start_of(run)) and start - now <= timedelta(days=1):
            minutes, after_failure = to_minutes(start), before is not None and _follows_trouble(run, before)
            if after_failure and found and 0 < found[-1].minutes - minutes < HOUR:
                minutes = found[-1].minutes + _A_SECOND  # The clock went back, and the IDs give the order.
            found.append(Attempt(minutes, run, after_failure))
    return sorted(found, key=attrgetter("minutes"))


def _follows_trouble(run: Execution, before: Execution) -> bool:
    """Whether the run before broke off, or was still under way and so had this one refused."""
    is_refused = run.status == Status.ABORTED and bool(run.start and before.end and run.start < before.end)
    return broke_off(before) or is_refused


class Schedules:
    """Each timetable is worked out once, when first asked for."""

    def __init__(self, catalog: Catalog, statements: Statements) -> None:
        self._catalog, self.statements = catalog, statements
        self.restart_window_hours = statements.restart_window_hours
        self._timetables: dict[int, Timetable] = {}
        self._links: dict[int, Following | None] = {}

    @property
    def package_ids(self) -> list[int]:
        """Return the packages that have run at top level."""
        return sorted(self._catalog.top_runs)

    def of(self, package_id: int) -> Timetable:
        """Return a batch's timetable, which carries on from that of any batch that it replaced."""
        if package_id not in self._timetables:
            catalog, line, statements = self._catalog, self.line_of(package_id), self.statements
            inherited = (
                replace(statements.batches[id], retired_at=None)
                for id in line[-2::-1]
                if id in statements.batches
            )
            timetable = self._timetables[package_id] = Timetable(
                attempts := self._attempts_of_line(line),
                catalog.now,
                self.restart_window_hours,
                statements.batches.get(package_id) or next(inherited, None),
                is_utc=catalog.settings.is_on(USE_UTC),
                accepted=[time for id in line for time in statements.accepted.get(id, ())],
                retired_days=statements.retired_days,
                agent_plan=self.jobs.plan(package_id),
                inherited=self._inherited_era(line[0], attempts),
            )
            timetable.name = catalog.packages[package_id].name if package_id in catalog.packages else ""
            timetable.find_leader = partial(self._leader, package_id)
            timetable.is_replaced = self.latest_of(package_id) != package_id
        return self._timetables[package_id]

    @cached_property
    def jobs(self) -> JobLinks:
        """The Agent jobs that start each batch."""
        catalog, said = self._catalog, self.statements
        attempts_of = cache(lambda id: self._attempts_of_line(self.line_of(id)))
        latest = [id for id in catalog.top_runs if self.latest_of(id) == id] if said.jobs.all else []
        return JobLinks(catalog, said.jobs, said.batches, attempts_of, latest)

    @cached_property
    def successions(self) -> Mapping[int, Succession]:
        """What has taken, or may have taken, the place of a batch, by the old one's ID."""
        return {each.old_id: each for each in successions(self._catalog, self._attempts)}

    def latest_of(self, batch_id: int) -> int:
        """Return the batch that stands in this one's place now, which is usually itself."""
        while (found := self.successions.get(batch_id)) and found.is_sure:
            batch_id = found.new_id
        return batch_id

    def line_of(self, batch_id: int) -> list[int]:
        """Return the batches that this one replaced, oldest first, and then itself."""
        line = [batch_id]
        while line[0] in self._predecessors:
            line.insert(0, self._predecessors[line[0]])
        return line

    def leader_of(self, batch_id: int) -> int | None:
        """Return the batch that this one follows. Where batches follow each other round, the oldest leads."""
        chain = [batch_id]
        while (link := self._link(chain[-1])) and link.leader_id not in chain:
            chain.append(link.leader_id)
        if link and link.leader_id == batch_id == min(chain, key=lambda id: self._attempts[id][0].run.id):
            return None
        return chain[1] if len(chain) > 1 else None

    def leaders_of(self, batch_id: int) -> list[int]:
        """Return the batches before this one in its chain, the nearest first."""
        leader_id = self.leader_of(batch_id)
        return [] if leader_id is None else [leader_id, *self.leaders_of(leader_id)]

    @cached_property
    def _predecessors(self) -> Mapping[int, int]:
        return {each.new_id: each.old_id for each in self.successions.values() if each.is_sure}

    @cached_property
    def _attempts(self) -> Mapping[int, Sequence[Attempt]]:
        catalog = self._catalog
        start_of = partial(likely_start, catalog)
        return {id: attempts_of(runs, catalog.now, start_of) for id, runs in catalog.top_runs.items()}

    def _attempts_of_line(self, line: Sequence[int]) -> Sequence[Attempt]:
        if len(line) == 1:
            return self._attempts.get(line[0], ())
        runs = [run for id in line for run in self._catalog.top_runs[id]]
        return attempts_of(runs, self._catalog.now, partial(likely_start, self._catalog))

    def _inherited_era(self, first_id: int, attempts: Sequence[Attempt]) -> Era | None:
        """Return the schedule that a young batch's packages had in the batch from which they have moved."""
        catalog = self._catalog
        tries = list(islice((each for each in attempts if not each.after_failure), ENOUGH_GAPS + 1))
        if not 0 < len(tries) <= ENOUGH_GAPS:
            return None
        for run in catalog.descendants(tries[0].run):
            if left := self._last_run_before_moving(run, catalog.top_runs[first_id][0]):
                old = self.of(self.latest_of(left.package_id))
                # One start alone can be a trial by hand, until the old batch has run without the package.
                has_moved = len(tries) > 1 or any(each.id > left.id and each.succeeded for each in old.runs)
                if has_moved and old.schedule:
                    return inherited_era(old.schedule, catalog.package_of(left).name, tries)
        return None

    def _last_run_before_moving(self, run: Execution, first: Execution) -> Execution | None:
        """Return the batch run that held a package before a new batch's `first`, unless it has gone back."""
        catalog, before = self._catalog, self._catalog.previous(run)
        if before is None or (left := catalog.top_run(before)) == before or left.id >= first.id:
            return None
        since = map(catalog.top_run, (run, catalog.runs_of(run.package_id)[-1]))
        has_left = all(self.latest_of(top.package_id) != self.latest_of(left.package_id) for top in since)
        return left if has_left and left.parent_id is None else None

    @cached_property
    def _ends(self) -> BatchEnds:
        latest = (id for id in self._attempts if self.latest_of(id) == id)
        return BatchEnds({id: self._attempts_of_line(self.line_of(id)) for id in latest})

    def _link(self, batch_id: int) -> Following | None:
        if batch_id not in self._links:
            timetable, link = self.of(batch_id), None
            if len(self._attempts) > 1 and timetable.attempts and not timetable.is_replaced:
                link = self._ends.link_of(batch_id, timetable.attempts, timetable.schedule)
                link = self._with_job_order(batch_id, link)
            self._links[batch_id] = None if link and self.of(link.leader_id).is_retired else link
        return self._links[batch_id]

    def _with_job_order(self, batch_id: int, inferred: Following | None) -> Following | None:
        """Return the link that the steps of a job give, unless the history shows another, or other starts."""
        given = self.jobs.following(batch_id)
        if given is None or (inferred and inferred.leader_id != given.leader_id):
            return inferred
        if inferred:
            return replace(given, since=min(given.since, inferred.since))
        return (
            given if self._ends.explains(given, self.of(batch_id).attempts, self.of(batch_id).eras) else None
        )

    def _leader(self, batch_id: int) -> tuple[Timetable, Following] | None:
        leader_id, link = self.leader_of(batch_id), self._link(batch_id)
        return None if leader_id is None or link is None else (self.of(leader_id), link)
