"""The one check that nothing suppresses: a package that is overdue by its own rhythm."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.domain.ledger.cells import DOUBTFUL, LoadState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.runs.loads import INSTANT_SECONDS
from catalog_admin.domain.schedule.rhythm import ENOUGH_GAPS, LONG_WEEKEND, SHORTEST_CYCLE, longest_rest

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Overdue:
    member: Member
    waited: timedelta  # since its last real load
    limit: timedelta
    is_critical: bool  # It is not if a rhythm of few gaps only raises the question, or its load is under way.


def overdue(members: Sequence[Member], most_hours: float | None) -> Overdue | None:
    """Return how overdue a package is, given its place in each batch, the latest last.

    `most_hours` is a limit that the user has set for every package, in place of its rhythm.
    """
    lacking = (each for each in members if any(each.lacks(cell.number) for cell in each.last_cells(1)))
    member = next(lacking, members[-1]) if len(members) > 1 else members[0]
    starts = member.batch.starts
    now = starts.catalog.now
    loaded = starts.time_of(member.loads[-1] if member.loads else member.first)
    if loaded is None or member.is_paused(now):
        return None
    waited = now - max([loaded, *_statements(member)]) - _days_off(member, loaded, now)
    if most_hours is not None:
        is_over = waited.total_seconds() > most_hours * 3600
        return Overdue(member, now - loaded, timedelta(hours=most_hours), True) if is_over else None
    if waited <= SHORTEST_CYCLE:
        return None
    times = sorted(filter(None, starts.catalog.absurd.starts_of(member.loads).tolist()))
    rest = longest_rest(times, now, lambda at: _has_loss(members, times[at], times[at + 1]))
    if rest is None or waited <= rest.limit:
        return None
    is_missing = _has_loss(members, loaded, now)
    if not is_missing and _was_never_due(member, loaded, waited):
        return None
    is_sure = is_missing or (rest.gaps >= ENOUGH_GAPS and not _may_have_become_quick(member))
    return Overdue(member, now - loaded, rest.limit, is_sure and not _is_about_to_load(member))


def _may_have_become_quick(member: Member) -> bool:
    """Whether its last start seems idle, but took long enough to have been a load with little to do."""
    starts, last = member.batch.starts, member.last
    return member.package.enabled and starts.is_idle(last) and (last.seconds or 0) >= INSTANT_SECONDS


def _is_about_to_load(member: Member) -> bool:
    """Whether a run that is on time has yet to load it."""
    batch, number = member.batch, len(member.batch.cycles) - 1
    cell = member.cell(number)
    return bool(cell and cell.state == LoadState.PENDING and cell.cycle.attempts) and not batch.is_past_due(
        number
    )


def _statements(member: Member) -> list[datetime]:
    """Return the times at which the user accepted its losses or ended a pause. The wait begins again then."""
    found = (each for each, _ in member.expectations if each.causes - {LoadState.REPEATED} or each.until)
    return [each.until or each.at for each in found]


def _days_off(member: Member, since: datetime, until: datetime) -> timedelta:
    return _DAY * sum(since.date() < day <= until.date() for day in member.batch.timetable.stated.days_off)


def _has_loss(members: Sequence[Member], since: datetime, until: datetime) -> bool:
    """Whether a cycle that was due between two times surely lacks the package's load."""
    for member in (each for each in members if each.exceptions):
        cycles, found = member.batch.cycles, member.exceptions
        first = bisect_right(found, since, key=lambda number: cycles[number].begins)
        last = bisect_left(found, until, key=lambda number: cycles[number].begins)
        for cell in map(member.cell, found[first:last]):
            if cell and cell.state not in DOUBTFUL and member.is_loss(cell):
                return True
    return False


def _was_never_due(member: Member, loaded: datetime, waited: timedelta) -> bool:
    """Whether no cycle has owed it since, by a given schedule, or by an inferred one over a weekend."""
    timetable, cycles = member.batch.timetable, member.batch.cycles
    is_given = timetable.is_given and timetable.schedule is not None
    if not (is_given or (timetable.has_due_times and waited <= LONG_WEEKEND)):
        return False
    since = range(bisect_right(cycles, loaded, key=lambda cycle: cycle.begins), len(cycles))
    return all(member.state(number) == LoadState.PENDING and not cycles[number].attempts for number in since)
