"""By when a failed batch should be rerun."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from catalog_admin.domain.catalog.flags import flag_source
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.forecast.scheduled import ExpectedStart
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import StartAction, expires_at
from catalog_admin.domain.wording import count, day_and_time, listing


@dataclass(frozen=True, slots=True)
class Deadline:
    """The flags that one failed batch run left, and how long a rerun has."""

    run: Execution
    package_ids: Sequence[int]
    rerun_by: datetime | None  # None: there is no hurry, or it is too late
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
    ends = [end for flag in flags if (end := expires_at(flag, expiry_hours))]
    in_cycle = sorted(end for end in ends if next_start is None or end < next_start)
    rerun_by, said = None, []
    if expired := sum(end < now for end in in_cycle):
        said.append(f"A rerun of {name} now would run {count(expired, 'finished load')} again.")
    elif shared and (first := min(shared.values())) <= min(in_cycle, default=first):
        rerun_by, names = first, listing([catalog.packages[id].name for id in shared])
        said.append(
            f"Rerun {name} before {when(first)}, or {names} will skip in another batch, and a later rerun "
            f"will load {'it' if len(shared) == 1 else 'them'} again."
        )
    elif in_cycle:
        rerun_by = in_cycle[0]
        loads = ("" if len(in_cycle) == 1 else "up to ") + count(len(in_cycle), "finished load")
        said.append(f"Rerun {name} before {when(rerun_by)}, or {loads} will run again.")
    if (own := set(silent) - shared.keys()) and next_start:
        skip = f"{count(len(own), 'package')} will skip that run and report success."
        if said:
            said.append(f"With no rerun before {when(next_start)}, {skip}")
        else:
            rerun_by = next_start
            said.append(f"Rerun {name} before its start at {when(next_start)}, or {skip}")
    if not said:
        at = f", at {when(next_start)}," if next_start else ""
        said.append(f"The next start of {name}{at} will skip {count(len(ids), 'finished load')}.")
    return Deadline(run, ids, rerun_by, next_start, silent, " ".join(said))


def _skipped_elsewhere(
    history: History, failed: Execution, expected: Mapping[int, ExpectedStart]
) -> dict[int, datetime]:
    """Return when another batch will use up each of these flags, before the failed one starts again."""
    timetable = history.schedules.of(failed.package_id)
    if any(map(history.is_live, timetable.runs[-1:])):
        return {}
    own_start = timetable.likely_start or datetime.max
    return {
        id: each.at for id, each in expected.items() if each.then == StartAction.SKIP and each.at < own_start
    }


def deadlines(history: History, expected: Mapping[int, ExpectedStart], expiry_hours: int) -> list[Deadline]:
    """Return a deadline for each failed batch run whose flags are waiting."""
    by_run = _flags_by_failed_run(history).items()
    return [_deadline(history, run, flags, expected, expiry_hours) for run, flags in by_run]
