"""Which step of which Agent job starts each batch.

A name alone proves little: a test folder on the same server has the same projects and packages, and logs to
another catalog. So a link is sure only if the times bear it out, or if nothing else could be meant.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.jobs import Job, JobRun, Jobs, JobStep
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.agents_eras import AgentPlan, keeps
from catalog_admin.domain.schedule.chains import Following
from catalog_admin.domain.schedule.dues import Attempt
from catalog_admin.domain.schedule.job_schedules import PUNCTUAL, JobTimes
from catalog_admin.domain.schedule.pattern import DAY, from_minutes
from catalog_admin.domain.schedule.recurrence import together
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.summer_time import possible_shifts

_STARTS_COMPARED = 400
_CLEARLY = 2  # minutes


@dataclass(frozen=True)
class JobLink:
    """A step that starts a batch, or may."""

    batch_id: int
    step: JobStep
    times: JobTimes
    is_sure: bool
    is_reached: bool  # when the job starts and each step succeeds
    after_id: int | None  # the batch of the nearest earlier step that has one
    is_delayed: bool  # by a step just before it that runs no batch

    @property
    def job(self) -> Job:
        return self.times.job

    @property
    def fault(self) -> str:
        """Why the job will not start this step by itself, in words that follow the job's name."""
        is_cut_off = not self.is_reached and self.job.enabled
        return f"does not reach its step {self.step.id}" if is_cut_off else self.times.fault

    @property
    def words(self) -> str:
        return f'"{self.job.name}", step {self.step.id} ({self.step.name})'


class JobLinks:
    def __init__(
        self,
        catalog: Catalog,
        jobs: Jobs,
        stated: Mapping[int, StatedBatch],
        attempts_of: Callable[[int], Sequence[Attempt]],
        batch_ids: Sequence[int],
    ) -> None:
        self._catalog, self._jobs, self._stated, self._attempts_of = catalog, jobs, stated, attempts_of
        self._batch_ids = batch_ids

    def candidates(self, batch_id: int) -> Sequence[JobLink]:
        """Return the steps that may start a batch, whatever the user has said of them."""
        return self._by_batch.get(batch_id, ())

    def sure(self, batch_id: int) -> list[JobLink]:
        """Return the steps that do start a batch, those that Agent runs by itself first."""
        return sorted(
            (each for each in self.candidates(batch_id) if each.is_sure), key=lambda e: bool(e.fault)
        )

    def main(self, batch_id: int) -> JobLink | None:
        """Return the step by which a batch is started, unless several are as likely and run other things."""
        links = self.sure(batch_id)
        alike = [each for each in links if not (each.fault and self._is_superseded(each))] or links
        paths = {tuple((s.folder, s.package) for s in each.job.path_from(each.step.id)) for each in alike}
        return alike[0] if len(paths) == 1 else None

    def starters(self, link: JobLink) -> list[JobLink]:
        """Return the steps of other jobs that lead to this one through `sp_start_job`, however indirectly."""
        found, batch = [link], self._catalog.packages[link.batch_id]
        for started in found:  # It grows on the way.
            if not started.is_reached:
                continue
            for _, job, step in self._starting.get(started.job.name.casefold(), ()):
                if job is not link.job and not any(each.step is step and each.job is job for each in found):
                    times, path = self._times_of(job, [(step, batch)]), job.path_from(job.first_step)
                    found.append(replace(link, step=step, times=times, is_reached=step in path))
        return found[1:]

    def to_ask(self, batch_id: int) -> Sequence[JobLink]:
        """Return the steps among which only the user can choose."""
        is_settled = self.main(batch_id) or self._choice(batch_id) is not None
        return () if is_settled else self.candidates(batch_id)

    def words(self, batch_id: int) -> str:
        """Return what is known of a batch's job, or nothing."""
        if unsure := self.to_ask(batch_id):
            return f"Not certain. It may be {' or '.join(link.words for link in unsure)}."
        if links := self.sure(batch_id):
            return "; ".join(link.words + (f": the job {link.fault}" if link.fault else "") for link in links)
        choice = self._choice(batch_id)
        return (
            "" if choice is None else f'"{choice}" (stated), which is not seen' if choice else "None (stated)"
        )

    def plan(self, batch_id: int) -> AgentPlan | None:
        """Return when Agent starts a batch, if each of its scheduled jobs begins with it."""
        links = self._scheduled(batch_id)
        if not links or any(link.after_id is not None or not link.times.is_known for link in links):
            return None
        times, ends = [link.times for link in links], [link.times.until for link in links]
        if (schedule := together([part.recurrence for each in times for part in each.parts])) is None:
            return None
        return AgentPlan(
            schedule.shifted(times[0].shifts),
            max(each.since for each in times),
            None if None in ends else max(filter(None, ends)),
            recurs=not all(each.fault for each in times),
            is_exact=self._knows_the_clock and not any(link.is_delayed for link in links),
            by_hand=frozenset(
                attempt.run.id
                for link in self.sure(batch_id)
                for run in link.job.runs
                if run.by_user and (attempt := self._started_by(link.times, run, batch_id))
            ),
        )

    def following(self, batch_id: int) -> Following | None:
        """Return the batch of the step just before, where one job alone starts them both."""
        if len(links := self._scheduled(batch_id) or self.sure(batch_id)) != 1:
            return None
        link, leader_id = links[0], links[0].after_id
        if leader_id is None or link.is_delayed or not link.is_reached:
            return None
        if any(other.job is not link.job for other in self._scheduled(leader_id)):
            return None
        changed = link.times.on_catalog(link.job.changed_at)
        led = (a.minutes for a in self._attempts_of(leader_id) if a.minutes > changed and not a.after_failure)
        return None if (since := next(led, None)) is None else Following(leader_id, since, is_agents=True)

    def _is_superseded(self, link: JobLink) -> bool:
        """Whether a job that does not recur has no times, or the batch has gone on without it."""
        attempts, times = self._attempts_of(link.batch_id), link.times
        return (
            not times.schedule
            or keeps(times.schedule, attempts, times.stopped_at, attempts[-1].minutes, lambda _: False)
            is not None
        )

    def _scheduled(self, batch_id: int) -> list[JobLink]:
        links = [link for link in self.sure(batch_id) if link.is_reached and link.times.has_starts]
        return [link for link in links if not link.fault] or links

    def _choice(self, batch_id: int) -> str | None:
        return self._stated[batch_id].job if batch_id in self._stated else None

    @property
    def _knows_the_clock(self) -> bool:
        return self._jobs.lead is not None or not self._catalog.settings.is_on(USE_UTC)

    @cached_property
    def _starting(self) -> Mapping[str, Sequence[tuple[str, Job, JobStep]]]:
        steps = ((name, job, step) for job in self._jobs.all for step in job.steps for name in step.starts)
        return grouped(steps, lambda each: each[0].casefold())

    @cached_property
    def _by_batch(self) -> Mapping[int, Sequence[JobLink]]:
        packages = (self._catalog.packages[id] for id in self._batch_ids if self._attempts_of(id))
        by_name = grouped((p for p in packages if not p.is_adf), lambda package: package.name.casefold())
        found = [(job, named) for job in self._jobs.all if (named := _batches_of(job, by_name))]
        timed = [(self._times_of(job, named), named) for job, named in found]
        jobs_of = grouped(
            {(batch.id, job.name) for job, named in found for _, batch in named}, lambda e: e[0]
        )
        alone = {id for id, own in jobs_of.items() if len(own) == 1}
        heads = grouped(
            ((named[0][1].id, times) for times, named in timed if times.has_starts), lambda e: e[0]
        )
        links = (
            link
            for times, named in timed
            for link in self._links_of(times, named, alone, [t for _, t in heads.get(named[0][1].id, ())])
        )
        return grouped(links, lambda link: link.batch_id)

    def _times_of(self, job: Job, named: Sequence[tuple[JobStep, Package]]) -> JobTimes:
        clocks = possible_shifts(self._jobs.lead, self._jobs.read_at, self._catalog.settings.is_on(USE_UTC))
        starts = [attempt.minutes for attempt in self._attempts_of(named[0][1].id)[-_STARTS_COMPARED:]]
        return JobTimes(job, self._catalog.now, clocks, starts)

    def _links_of(
        self,
        times: JobTimes,
        named: Sequence[tuple[JobStep, Package]],
        alone: set[int],
        rivals: Sequence[JobTimes],
    ) -> Iterator[JobLink]:
        """`alone` holds the batches that one job names. The `rivals` begin with the same batch."""
        job, first = times.job, named[0][0]
        path = job.path_from(job.first_step)
        proofs = {b.id: self._proof(times, b.id, first in path, rivals) for step, b in named if step is first}
        proof = max((each for each in proofs.values() if each is not None), default=None)
        before: tuple[JobStep, int] | None = None
        for step, batch in named:
            is_plain = bool(step.package) and sum(other is step for other, _ in named) == 1
            is_exact = is_plain and step.project.casefold() == batch.project.casefold()
            own = proofs[batch.id] if step is first else proof if is_plain else None
            is_sure = own if own is not None else is_exact and batch.id in alone
            if (choice := self._choice(batch.id)) is not None:
                is_sure = job.name.casefold() == choice.casefold()
            yield JobLink(batch.id, step, times, is_sure, step in path, *_order_in(path, step, before))
            before = (step, batch.id) if is_sure else before

    def _proof(
        self, times: JobTimes, batch_id: int, is_reached: bool, rivals: Sequence[JobTimes]
    ) -> bool | None:
        """Return whether the times show that a job begins with this batch, or None if they cannot tell."""
        attempts, schedule = self._attempts_of(batch_id), times.schedule
        is_on = times.has_starts and is_reached
        changed = times.since if is_on else times.stopped_at
        taken = partial(_is_anothers, times, rivals if is_on else ())
        lately = (
            keeps(schedule, attempts, changed, attempts[-1].minutes, taken) if schedule and is_on else None
        )
        if lately is not None:
            return lately
        if any(self._started_by(times, run, batch_id) for run in times.job.runs[-1:]):
            return True
        if schedule is None:
            return None
        earlier = keeps(schedule, attempts, 0, min(changed, attempts[-1].minutes), taken, fewest=FEWEST_LOADS)
        return (earlier or None) if is_on else earlier  # One that is on may just have been moved.

    def _started_by(self, times: JobTimes, run: JobRun, batch_id: int) -> Attempt | None:
        """Return the attempt that began with a run of the job."""
        attempts, began = self._attempts_of(batch_id), times.on_catalog(run.start)
        ended = times.on_catalog(run.end) if run.end else began + DAY
        at = bisect_left(attempts, began - 1, key=lambda attempt: attempt.minutes)
        return next((a for a in attempts[at : at + 1] if a.minutes <= min(began + PUNCTUAL, ended + 1)), None)


def _order_in(
    path: Sequence[JobStep], step: JobStep, before: tuple[JobStep, int] | None
) -> tuple[int | None, bool]:
    """Return the batch that a step follows, and whether another step delays it, given the last batch's."""
    earlier = path[: path.index(step)] if step in path else []
    if not earlier or before is None or before[0] is step:
        return None, bool(earlier)
    return before[1], before[0] is not earlier[-1]


def _is_anothers(own: JobTimes, rivals: Sequence[JobTimes], attempt: Attempt) -> bool:
    """Whether, among several jobs, a start is not punctual for this one, or clearly more so for another."""

    def off(times: JobTimes) -> float:
        late = times.schedule.lateness(from_minutes(attempt.minutes)) if times.schedule else DAY
        return abs(late) if late > -1 else DAY  # Agent starts nothing early.

    return any(off(own) > min(off(rival) + _CLEARLY, PUNCTUAL) for rival in rivals if rival is not own)


def _batches_of(job: Job, by_name: Mapping[str, Sequence[Package]]) -> list[tuple[JobStep, Package]]:
    """Return a job's steps that may start a batch, each with it, in the order in which they run."""
    steps = dict.fromkeys([*job.path_from(job.first_step), *job.steps])
    return [(step, batch) for step in steps if not step.starts for batch in _meant(step, by_name)]


def _meant(step: JobStep, by_name: Mapping[str, Sequence[Package]]) -> Sequence[Package]:
    """Return the batches that a step may mean: by its package, or if it shows none, by its own name."""
    named = by_name.get((step.package or step.name).strip().casefold(), ())
    return [batch for batch in named if batch.project.casefold() == step.project.casefold()] or named
