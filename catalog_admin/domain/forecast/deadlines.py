"""By when a failed batch should be rerun."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.flags import flag_source
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.forecast.scheduled import ExpectedStart
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import expires_at
from catalog_admin.domain.wording import count, day_and_time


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
    catalog: Catalog,
    run: Execution,
    flags: Sequence[Execution],
    next_start: datetime | None,
    expected: Mapping[int, ExpectedStart],
    expiry_hours: int,
) -> Deadline:
    name, now = catalog.packages[run.package_id].name, catalog.now
    when = partial(day_and_time, now=now, absolute=catalog.for_report)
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
        said.append(f"Rerun {name} before {when(rerun_by)}, or {loads} will run again.")
    if silent and next_start:
        skip = f"{count(len(silent), 'package')} will skip that run and report success."
        if said:
            said.append(f"With no rerun before {when(next_start)}, {skip}")
        else:
            rerun_by = next_start
            said.append(f"Rerun {name} before its start at {when(next_start)}, or {skip}")
    if not said:
        at = f", at {when(next_start)}," if next_start else ""
        said.append(f"The next start of {name}{at} will skip {count(len(ids), 'finished load')}.")
    return Deadline(run, ids, rerun_by, next_start, silent, " ".join(said))


def deadlines(history: History, expected: Mapping[int, ExpectedStart], expiry_hours: int) -> list[Deadline]:
    """Return a deadline for each failed batch run whose flags are waiting."""
    catalog = history.catalog
    return [
        _deadline(
            catalog, run, flags, history.schedules.of(run.package_id).likely_start, expected, expiry_hours
        )
        for run, flags in _flags_by_failed_run(history).items()
    ]
