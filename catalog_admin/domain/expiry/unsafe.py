"""The packages that are unsafe to repeat, and that an expiry could make load twice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.catalog.flags import never_finished
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.expiry.advice import Advice
from catalog_admin.domain.expiry.limits import hours_words
from catalog_admin.domain.expiry.replay import Replayed
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import expires_at
from catalog_admin.domain.wording import count, listing, moment


@dataclass(frozen=True, slots=True)
class Risk:
    package: Package
    reason: str


def risks(history: History, advice: Advice, replayed: Replayed, unsafe: frozenset[int]) -> list[Risk]:
    """Return the packages that are unsafe to repeat, and that the replayed value could make load twice."""
    catalog, hours = history.catalog, replayed.hours
    repeats = Counter(start.run.package_id for start in replayed.repeated_loads)
    batches = {batch.id: batch for batch in advice.batches}

    def reason(package_id: int) -> str | None:
        if times := repeats[package_id]:
            return f"would have loaded twice in {count(times, 'restart')}"
        top = catalog.batch_of(package_id)
        batch = batches.get(top.id) if top else None
        next_start = batch.timetable.next_start if batch and batch.timetable else None
        ends = _flag_expiry(catalog.latest(package_id), hours)
        if ends and (next_start is None or ends < next_start):
            when = "now" if ends < catalog.now else f"after {moment(ends)}"
            return f"has a waiting flag, and a rerun {when} would load it again"
        floor = batch.limits.floor if batch else None
        return f"is in a batch whose floor is {hours_words(floor)}" if floor and 0 < hours < floor else None

    found = [
        Risk(catalog.packages[id], why) for id in unsafe if id in catalog.packages and (why := reason(id))
    ]
    return sorted(found, key=lambda risk: risk.package.name.casefold())


def _flag_expiry(run: Execution | None, hours: int) -> datetime | None:
    """Return when the flag of a finished load would expire, or None."""
    return expires_at(run, hours) if run and run.carries_flag and not never_finished(run) else None


def risk_words(found: Sequence[Risk], most: int = 40) -> str:
    if not found:
        return ""
    if len(found) <= 2:
        return f"Unsafe to repeat, and at risk: {'; '.join(f'{r.package.name} {r.reason}' for r in found)}."
    return f"Unsafe to repeat, and at risk: {listing([risk.package.name for risk in found], most)}."
