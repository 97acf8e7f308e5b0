"""By when a failed batch should be rerun."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.flags import flag_source
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.forecast.scheduled import ExpectedStart, starts_if_run_now
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import LOADING, StartAction, expires_at
from catalog_admin.domain.wording import count, day_and_time, listing

_SLOWER = 1.2  # times as long as usual, for which a deadline leaves room
_BETWEEN_RUNS = timedelta(minutes=5)

_Leads = Mapping[int, timedelta]  # by package


@dataclass(frozen=True, slots=True)
class Deadline:
    """The flags that one failed batch run left, and how long a rerun has."""

    run: Execution
    package_ids: Sequence[int]
    rerun_by: datetime | None  # the time to start by. None: there is no hurry, or it is too late
    next_start: datetime | None
    silent_ids: Sequence[int]
    words: str


def _flags_by_failed_run(history: History) -> dict[Execution, list[Execution]]:
    catalog, is_replaced = history.catalog, history.ledger.retirement.is_replaced
    groups = defaultdict(list)
    for flag in catalog.flags:
        if catalog.packages[flag.package_id].enabled:
            source = flag_source(catalog, flag)
            if source.status == Status.FAILED and source != flag and not is_replaced(source.package_id):
                groups[source].append(flag)
    return dict(sorted(groups.items(), key=lambda group: group[0].id))


class _Limit(NamedTuple):
    """A time by which a rerun must have got somewhere."""

    time: datetime
    lead: timedelta  # from the start of the rerun until then
    why: str  # ends "Rerun it before ..."
    too_late: str  # ends "A rerun now ..."
    spare: timedelta = timedelta()

    @property
    def safe_start(self) -> datetime:
        return self.time - min(self.lead * _SLOWER + self.spare, self.time - datetime.min)


def _deadline(
    history: History,
    run: Execution,
    flags: Sequence[Execution],
    expected: Mapping[int, ExpectedStart],
    expiry_hours: int,
) -> Deadline:
    catalog, next_start = history.catalog, history.schedules.of(run.package_id).likely_start
    name, now = catalog.packages[run.package_id].name, catalog.now
    when = partial(day_and_time, now=now, absolute=catalog.for_report)
    ids = [flag.package_id for flag in flags]
    silent = [id for id in ids if id in expected and expected[id].silent]
    shared = _skipped_elsewhere(history, run, {id: expected[id] for id in ids if id in expected})
    skipping = len(set(silent) - shared.keys())
    leads, length = _rerun_times(history, run.package_id, expiry_hours)
    limits = [
        *_expiry_limits(flags, leads, expiry_hours, next_start, now),
        *_shared_limits(catalog, shared, leads),
    ]
    if next_start and (limits or skipping):
        limits.append(_overlap_limit(history, run.package_id, next_start, length, when))
    if not limits:
        at = f", at {when(next_start)}," if next_start else ""
        at = at if catalog.package_of(run).enabled else ", once it is enabled,"
        words = f"The next start of {name}{at} will skip {count(len(ids), 'finished load')}."
        return Deadline(run, ids, None, next_start, silent, words)
    if missed := next((limit for limit in limits if limit.time - now < limit.lead), None):
        rerun_by, words = None, f"A rerun of {name} now {missed.too_late}."
    else:
        first = min(limits, key=attrgetter("safe_start"))
        rerun_by = max(first.safe_start, now)
        words = f"Rerun {name} {f'before {when(rerun_by)}' if rerun_by > now else 'at once'}, {first.why}."
    if skipping and next_start:
        then = "that run" if words.endswith(f"{when(next_start)}.") else f"its run at {when(next_start)}"
        words += f" With no rerun, {count(skipping, 'package')} will skip {then} and report success."
    return Deadline(run, ids, rerun_by, next_start, silent, words)


def _rerun_times(history: History, batch_id: int, expiry_hours: int) -> tuple[_Leads, timedelta]:
    """Return how long a rerun now would take to reach each package, and to end."""
    catalog, starts = history.catalog, starts_if_run_now(history, batch_id, expiry_hours)
    leads = defaultdict(timedelta, {id: start.at - catalog.now for id, start in starts.items()})
    loading = (id for id in starts.keys() - catalog.batch_ids if starts[id].then in LOADING)
    ends = (leads[id] + timedelta(seconds=history.durations.usual_seconds(id) or 0) for id in loading)
    return leads, max(ends, default=timedelta())


def _overlap_limit(
    history: History, batch_id: int, next_start: datetime, length: timedelta, when: Callable[[datetime], str]
) -> _Limit:
    """Return the limit that the next start sets. In a chain that is the first batch's, and all must end."""
    schedules, start = history.schedules, "its start"
    for id in schedules.leaders_of(batch_id)[-1:]:
        if (first := schedules.of(id).likely_start) and first < next_start:
            next_start, start = first, f"the start of {history.catalog.packages[id].name}"
    followers = [id for id in history.ledger.batches if batch_id in schedules.leaders_of(id)]
    length += timedelta(seconds=sum(history.durations.usual_seconds(id) or 0 for id in followers))
    end = f"{', with what follows it,' * bool(followers)} before {start} at {when(next_start)}"
    return _Limit(next_start, length, f"so that it ends{end}", f"would not end{end}", _BETWEEN_RUNS)


def _expiry_limits(
    flags: Sequence[Execution], leads: _Leads, expiry_hours: int, next_start: datetime | None, now: datetime
) -> list[_Limit]:
    """Return a limit for each flag that expires before the next start."""
    ends = [(end, leads[flag.package_id]) for flag in flags if (end := expires_at(flag, expiry_hours))]
    ends = [(end, lead) for end, lead in ends if next_start is None or end < next_start]
    why = f"or {'up to ' * (len(ends) > 1)}{count(len(ends), 'finished load')} will run again"
    too_late = f"would run {count(sum(end - now < lead for end, lead in ends), 'finished load')} again"
    return [_Limit(end, lead, why, too_late) for end, lead in ends]


def _shared_limits(catalog: Catalog, shared: Mapping[int, datetime], leads: _Leads) -> list[_Limit]:
    names, them = listing([catalog.packages[id].name for id in shared]), "it" if len(shared) == 1 else "them"
    why = f"or {names} will skip in another batch, and a later rerun will load {them} again"
    too_late = f"would reach {names} after another batch has started {them}, and could load {them} again"
    return [_Limit(time, leads[id], why, too_late) for id, time in shared.items()]


def _skipped_elsewhere(
    history: History, failed: Execution, expected: Mapping[int, ExpectedStart]
) -> dict[int, datetime]:
    """Return when another batch will use up each of these flags, before the failed one starts again."""
    if history.is_running(failed.package_id):
        return {}
    own_start = history.schedules.of(failed.package_id).likely_start or datetime.max
    return {
        id: each.at for id, each in expected.items() if each.then == StartAction.SKIP and each.at < own_start
    }


def deadlines(history: History, expected: Mapping[int, ExpectedStart], expiry_hours: int) -> list[Deadline]:
    """Return a deadline for each failed batch run whose flags are waiting."""
    by_run = _flags_by_failed_run(history).items()
    return [_deadline(history, run, flags, expected, expiry_hours) for run, flags in by_run]
