"""Whether the rows that were read of a package settle its answers, whatever its unread rows hold.

An unread row is a plain success in a routine run. It can still have been idle, and it bears on the usual
times. A rule that looks at either needs a condition here.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import timedelta
from math import inf
from operator import attrgetter

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.clock import spans_skipped_hour
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.expiry.measures import FREQUENT_HOURS, is_frequent
from catalog_admin.domain.outline.selection import Question
from catalog_admin.domain.runs.durations import SHORTEST_STUCK_SECONDS
from catalog_admin.domain.runs.flagged import trace_of_work
from catalog_admin.domain.runs.judging import SSIS_OVERHEAD_SECONDS
from catalog_admin.domain.runs.loads import Pasts, quick_seconds
from catalog_admin.domain.runs.suspect import may_have_two_clocks
from catalog_admin.domain.timing.slowing import SHORTEST_CREEPING_SECONDS
from catalog_admin.domain.volumes.needs import resting_marks

_ID = attrgetter("id")
_HOUR_SECONDS = 3600


def unsettled_packages(
    catalog: Catalog, ask_longest: Callable[[Collection[int]], Mapping[int, float]]
) -> set[int]:
    """Return the sampled packages whose own rows leave a question open, so that all must be read.

    `ask_longest` gives the longest run of some packages in the period, where that alone would settle them.
    """
    sampled = catalog.gaps.sampled_packages
    if not sampled or catalog.absurd or may_have_two_clocks(catalog):
        return set(sampled)
    pasts = Pasts(catalog)
    strays = {run.package_id for run in _runs_without_a_batch(catalog)} & sampled
    found = {id for id in sampled - strays if not _are_loads_certain(catalog, pasts, id, inf)}
    if hopeful := {id for id in found if _are_loads_certain(catalog, pasts, id, 0)}:
        longest = ask_longest(hopeful)
        found -= {id for id in hopeful if _are_loads_certain(catalog, pasts, id, longest.get(id, inf))}
    return found | strays


def packages_to_read(analysis: Analysis, question: Question) -> set[int]:
    """Return the sampled packages that must be read in full for their batch's sake, or for a check's.

    Ask once the `unsettled_packages` are read, and again until there are none.
    """
    catalog = analysis.catalog
    sampled = catalog.gaps.sampled_packages
    if not sampled or catalog.absurd:
        return set(sampled)
    found: set[int] = set()
    batch_of: dict[int, int] = {}
    for batch_id in catalog.top_runs:
        runs = _packages_in_runs(catalog, batch_id)
        members = {batch_id}.union(*(present for _, present in runs))
        # A package that also runs elsewhere can have had its flag in a run that was not read.
        found |= {id for id in members if batch_of.setdefault(id, batch_id) != batch_id}
        if members.isdisjoint(sampled):
            continue
        if _has_part_time_package(runs) or any(_bears_on_batch(analysis, id) for id in members - sampled):
            found |= members
        elif question == Question.CHECK:
            stayed = next((present for run, present in reversed(runs) if run.succeeded), set())
            found |= members if _is_checked_in_depth(analysis, batch_id) else members - stayed
    if question == Question.CHECK and found.isdisjoint(sampled):
        found.update(_watched_packages(analysis))
    return found & sampled


def sampled_beside(catalog: Catalog, run: Execution) -> set[int]:
    """Return the sampled packages that have run in the same batch as this run."""
    tops = catalog.runs_of(catalog.top_run(run).package_id)
    return {
        inner.package_id for top in tops for inner in catalog.descendants(top)
    } & catalog.gaps.sampled_packages


def _runs_without_a_batch(catalog: Catalog) -> Iterator[Execution]:
    """Yield the period's runs whose top-level run is older, or is missing."""
    from_id = catalog.gaps.period_from_id
    for runs in catalog.sibling_groups():
        if runs[-1].id >= from_id and runs[-1].parent_id is not None:
            top = catalog.top_run(runs[-1])
            if top.id < from_id or top.parent_id is not None or runs[0].id <= runs[-1].parent_id:
                yield from (run for run in runs if run.id >= from_id)


def _packages_in_runs(catalog: Catalog, batch_id: int) -> list[tuple[Execution, set[int]]]:
    """Return the batch's runs that were read whole, each with the IDs of the packages in it."""
    gaps = catalog.gaps
    return [
        (run, {inner.package_id for inner in catalog.descendants(run)})
        for run in catalog.top_runs[batch_id]
        if run.id >= gaps.period_from_id and run.id not in gaps.unread_runs
    ]


def _has_part_time_package(runs: Iterable[tuple[Execution, set[int]]]) -> bool:
    """Whether a package is in two of these runs, and not in a successful one between them."""
    seen: set[int] = set()
    absent: set[int] = set()
    for run, present in runs:
        if not absent.isdisjoint(present):
            return True
        seen |= present
        if run.succeeded and present:
            absent |= seen - present
    return False


def _bears_on_batch(analysis: Analysis, package_id: int) -> bool:
    """Whether a verdict on this package rests on the times of the other packages in its batch."""
    catalog = analysis.catalog
    if package_id in catalog.batch_ids and _may_be_stuck(catalog, package_id):
        return True
    idle = analysis.history.pasts.of(package_id).idle
    return any((catalog.by_id[id].seconds or 0) > SSIS_OVERHEAD_SECONDS for id in idle)


def _may_be_stuck(catalog: Catalog, package_id: int) -> bool:
    return any(
        run.start is None or (catalog.now - run.start).total_seconds() > SHORTEST_STUCK_SECONDS
        for run in catalog.unusual_runs_of(package_id)
        if run.is_open or run.status == Status.EXECUTING
    )


def _are_loads_certain(catalog: Catalog, pasts: Pasts, package_id: int, longest_unread: float) -> bool:
    """Whether a package's last load and its flagged starts are settled, if no unread run took longer."""
    if not catalog.packages[package_id].enabled or _may_be_stuck(catalog, package_id):
        return False
    runs, flags = catalog.runs_of(package_id), pasts.flags_of(package_id)
    successes = [run for run in runs if run.status == Status.SUCCESS]
    took = [run.seconds or 0 for run in successes]
    longest = max(took, default=0)
    if longest >= _HOUR_SECONDS and any(map(_spans_skipped_hour, successes)):
        return False
    quick = quick_seconds(took)
    for run, seconds in zip(successes, took, strict=True):
        if seconds <= quick and run.id not in flags and not trace_of_work(catalog, run):
            return False  # It may have been idle.

    def has_loaded_before(end: int) -> bool:
        for run in map(successes.__getitem__, reversed(range(end))):
            if trace_of_work(catalog, run):
                return True
            if run.id not in flags:
                return (run.seconds or 0) > quick_seconds([longest, longest_unread])
        return False

    return has_loaded_before(len(successes)) and all(
        pasts.is_settled_without_usual_time(catalog.by_id[id], flag)
        and has_loaded_before(bisect_left(successes, id, key=_ID))
        for id, flag in flags.items()
        if id >= catalog.gaps.period_from_id
    )


def _spans_skipped_hour(run: Execution) -> bool:
    return bool(run.start and run.end and spans_skipped_hour(run.start, run.end))


def _is_checked_in_depth(analysis: Analysis, batch_id: int) -> bool:
    """Whether some check looks at the packages of any run of this batch."""
    timetable = analysis.schedules.of(batch_id)
    if not is_frequent(timetable) or timetable.stated.deadline is not None or timetable.stopped:
        return True
    # An extra start soon after a failure may have loaded packages twice.
    broken = [run for run in analysis.catalog.unusual_runs_of(batch_id) if run.status != Status.SUCCESS]
    for run in timetable.runs:
        if not timetable.is_scheduled(run) and analysis.is_news(run.start):
            for before in broken[: bisect_left(broken, run.id, key=_ID)][-1:]:
                is_soon = not (run.start and before.start) or run.start - before.start <= timedelta(
                    hours=FREQUENT_HOURS
                )
                if is_soon or timetable.is_rerun(run):
                    return True
    return False


def _watched_packages(analysis: Analysis) -> Iterator[int]:
    """Yield the packages whose older loads some check looks at."""
    catalog = analysis.catalog
    yield from analysis.preferences.backfill.snapshots
    yield from (mark.package_id for mark in resting_marks(catalog) if mark.package_id is not None)
    yield from analysis.thin_loads
    for id in catalog.gaps.sampled_packages:
        if (load := analysis.history.last_load(id)) and (load.seconds or 0) >= SHORTEST_CREEPING_SECONDS:
            yield id
