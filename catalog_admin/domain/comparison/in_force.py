"""Which expiry was in force at a time in the past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from catalog_admin.domain.catalog.settings import EXPIRY, Settings, effective_expiry, expiry_words
from catalog_admin.domain.changes.model import VALUE, Change
from catalog_admin.domain.comparison.observed import span_words
from catalog_admin.domain.wording import moment


@dataclass(frozen=True)
class ExpiryStep:
    """A change of the expiry, made at some time from `first` to `last` on the catalog's clock."""

    first: datetime
    last: datetime
    old: int
    new: int


@dataclass(frozen=True)
class InForce:
    hours: int | None  # None if it is not known
    words: str


def steps_of(change: Change, first: datetime, last: datetime) -> list[ExpiryStep]:
    wanted = ["bimlflex", EXPIRY.lower()]
    return [
        ExpiryStep(first, last, *(effective_expiry(str(side[VALUE] or "")) for side in (edit.old, edit.new)))
        for edit in change.edits
        if isinstance(edit.key, tuple) and [part.rstrip().lower() for part in edit.key] == wanted
    ]


def expiry_in_force(
    time: datetime, settings: Settings, steps: Sequence[ExpiryStep], watched_since: datetime | None
) -> InForce:
    """Judge by the journal's steps, the first look at the catalog and the setting's `UpdatedDate`."""
    steps = _in_order(steps, settings)
    for step in (step for step in steps if step.first <= time < step.last):
        return _unknown(f"It went from {_hours(step.old)} to {_hours(step.new)} {_when(step)}.")
    before = next((step for step in reversed(steps) if step.last <= time), None)
    after = next((step for step in steps if time < step.first), None)
    hours = after.old if after else settings.expiry_hours
    later = f" It became {_hours(after.new)} {_when(after)}." if after else ""
    if before and before.new == hours:
        return _known(hours, f"since a change {_when(before)}", later)
    if not before and watched_since and watched_since <= time:
        return _known(hours, f"as it had been since it was first seen at {moment(watched_since)}", later)
    if after:
        return _unknown(f"It was {_hours(hours)} just before a change {_when(after)}.")
    return _by_updated_date(time, settings, before)


def _in_order(steps: Sequence[ExpiryStep], settings: Settings) -> list[ExpiryStep]:
    """Return the steps, oldest first. The last is dated exactly, if `UpdatedDate` fits it."""
    found, set_at = sorted(steps, key=lambda step: step.first), settings.expiry_set_at
    for last in found[-1:]:
        if set_at and last.new == settings.expiry_hours and last.first <= set_at <= last.last:
            found[-1] = replace(last, first=set_at, last=set_at)
    return found


def _by_updated_date(time: datetime, settings: Settings, last: ExpiryStep | None) -> InForce:
    today, set_at = settings.expiry_hours, settings.expiry_set_at
    if set_at and set_at <= time and not (last and last.last >= set_at):
        return _known(today, f"if it has not been changed since its UpdatedDate of {moment(set_at)}", "")
    dated = f" It was last set at {moment(set_at)}." if set_at and time < set_at else ""
    return _unknown(f"Today, {expiry_words(today)}.{dated}")


def _known(hours: int, basis: str, later: str) -> InForce:
    return InForce(hours, f"The expiry in force was {_hours(hours)}, {basis}.{later}")


def _unknown(facts: str) -> InForce:
    return InForce(None, f"Which expiry was in force is not known. {facts}")


def _hours(hours: int) -> str:
    return f"{hours:,} h" if hours else "0 (never)"


def _when(step: ExpiryStep) -> str:
    return span_words(step.first, step.last)
