"""The five figures behind the expiry limits, measured from one batch's history."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Column, Runs
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.history.history import History
from catalog_admin.domain.runs.freaks import FEWEST_BESIDE_A_FREAK, freak_among
from catalog_admin.domain.schedule.timetable import Timetable

DEFAULT_DAYS = 90.0
FREQUENT_HOURS = 1  # No whole number of hours fits a batch that starts more often, whatever is measured.
FREQUENT_RUNS_MEASURED = 50  # of such a batch, for the figures that its packages give
_KEPT_SAMPLES = 200  # more than anyone will leave out
_CLOCK_CHANGE = timedelta(hours=1.5)  # A schedule that moves by less met daylight saving, which is drift.
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Sample:
    hours: float
    run: Execution


class Samples(NamedTuple):
    """The largest first."""

    hours: Column
    runs: Runs


@dataclass(frozen=True)
class Measures:
    batch_id: int
    timetable: Timetable
    samples: Mapping[Input, Samples]
    freaks: Sequence[Execution] = ()  # runs that took several times as long as any other, and are left out


def in_period(run: Execution, catalog: Catalog, days: float | None) -> bool:
    """Whether a run is in the last `days` and can be measured. None is the whole history."""
    return is_within(run.start, catalog.now, days) and catalog.is_whole(run)


def is_frequent(timetable: Timetable) -> bool:
    return timetable.schedule is not None and timetable.schedule.interval_hours < FREQUENT_HOURS


def measure(history: History, days: float | None) -> list[Measures]:
    """Return the measures of every batch that ran at top level in the last `days`."""
    catalog, found = history.catalog, []
    for batch_id in sorted(catalog.batch_ids):
        own = catalog.runs_of(batch_id)
        runs = own.where(np.array([r.parent_id is None and in_period(r, catalog, days) for r in own], bool))
        if runs:
            timetable = history.schedules.of(batch_id)
            samples, freaks = _without_freaks(_samples(history, timetable, runs))
            kept = {name: _as_columns(catalog.executions, own) for name, own in samples.items()}
            found.append(Measures(batch_id, timetable, kept, freaks))
    return found


def _as_columns(table: RunTable, samples: Sequence[Sample]) -> Samples:
    places = table.ids.searchsorted(np.array([sample.run.id for sample in samples], table.ids.dtype))
    return Samples(np.array([sample.hours for sample in samples]), table.where(places))


def _samples(history: History, timetable: Timetable, runs: Runs) -> dict[Input, list[Sample]]:
    detailed = runs[-FREQUENT_RUNS_MEASURED:] if is_frequent(timetable) else runs
    waits = (
        Sample(wait, run)
        for run in runs
        if (wait := timetable.rerun_wait(run)) is not None and _is_sound(history.catalog, run)
    )
    return {
        Input.BATCH_RUNTIME: _longest(history, runs),
        Input.RERUN_DELAY: _largest(waits),
        Input.PACKAGE_RUNTIME: _longest(history, history.catalog.inside(detailed)),
        Input.DRIFT: _largest(_drifts(history, timetable, detailed)),
    }


def _without_freaks(samples: dict[Input, list[Sample]]) -> tuple[dict[Input, list[Sample]], list[Execution]]:
    """Return the samples without a freak run of the batch or those of its packages, and that run."""
    runs = RunTable.of(sample.run for sample in samples[Input.BATCH_RUNTIME])
    freak = freak_among(runs) if runs.succeeded.sum() > FEWEST_BESIDE_A_FREAK else None
    if freak is None or freak.start is None or freak.end is None:
        return samples, []
    began, ended = freak.start, freak.end
    sound = {
        name: [s for s in found if not (s.run.start and began <= s.run.start < ended)]
        for name, found in samples.items()
    }
    return sound, [freak]


def _is_sound(catalog: Catalog, rerun: Execution) -> bool:
    """Whether neither a rerun nor the failure before it holds an absurd time."""
    return not any(run and run in catalog.absurd for run in (rerun, catalog.previous(rerun)))


def _largest(samples: Iterable[Sample]) -> list[Sample]:
    return heapq.nlargest(_KEPT_SAMPLES, samples, key=lambda sample: sample.hours)


def _longest(history: History, runs: Runs) -> list[Sample]:
    took = history.pasts.suspect.sound_seconds_of(runs)
    longest_first = runs.where(np.argsort(-took, kind="stable")[: np.count_nonzero(~np.isnan(took))])
    counted = (run for run in longest_first if run.status == Status.FAILED or history.is_real_load(run))
    return [Sample((run.seconds or 0) / 3600, run) for run in islice(counted, _KEPT_SAMPLES)]


def _drifts(history: History, timetable: Timetable, runs: Sequence[Execution]) -> Iterator[Sample]:
    """Yield the largest shift in a start, the batch's or a package's, between consecutive scheduled runs."""
    scheduled = (
        (run, run.start, schedule, _first_starts(history, run))
        for run in runs
        if run.start and (schedule := timetable.schedule_of(run))
    )
    for (_, was, schedule, before), (run, start, next_schedule, after) in pairwise(scheduled):
        moved = timedelta(minutes=schedule.lateness(start) - schedule.lateness(was))
        interval_change = timedelta(minutes=next_schedule.interval - schedule.interval)
        if next_schedule is not schedule and max(abs(moved), abs(interval_change)) > _CLOCK_CHANGE:
            continue
        on_time = start - was - moved
        largest, moved_id = abs(moved), run.id
        for package_id, (began, id) in after.items():
            if (
                package_id in before
                and (move := abs(began - before[package_id][0] - on_time)) > largest + _SECOND
            ):
                largest, moved_id = move, id
        yield Sample(largest.total_seconds() / 3600, history.catalog.by_id[moved_id])


def _first_starts(history: History, run: Execution) -> dict[int, tuple[datetime, int]]:
    """Return the time and ID of each package's first start, or nothing if skips or the clock moved them."""
    if history.durations.is_suspect(run) or history.skips_inside(run):
        return {}
    members, absurd = history.catalog.inside([run]), history.catalog.absurd
    sound = members.where(~members.are_in(absurd.ids) & ~np.isnat(members.starts))[::-1]
    starts = zip(sound.starts.tolist(), sound.ids.tolist(), strict=True)
    return dict(zip(sound.package_ids.tolist(), starts, strict=True))
