"""What the timing views and commands ask of a session."""

from dataclasses import dataclass
from datetime import date, datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.volumes import rows_moved
from catalog_admin.domain.timing.rewind import as_of
from catalog_admin.domain.timing.slowing import Growth, growths, timed_loads
from catalog_admin.service.session import LATEST_DAYS, Session
from catalog_admin.work import Work

_MOST_CHARTED = 2_000
_LEARNING_DAYS = 60  # read before an earlier time, for the forecast to learn from


@dataclass(frozen=True, slots=True)
class LoadPoint:
    start: datetime
    seconds: float
    rows: int | None


def state_at(session: Session, time: datetime | None, work: Work) -> Analysis:
    """Return the latest state, or the state at another time."""
    latest = session.latest(work)
    if time is None:
        return latest
    return as_of(session.over((latest.catalog.now - time).days + _LEARNING_DAYS, work), time)


def _since(session: Session, first_day: date, work: Work) -> Analysis:
    days = (session.latest(work).catalog.now.date() - first_day).days + 1
    return session.over(max(days, LATEST_DAYS), work)


def what_got_slower(
    session: Session, batch_id: int, first_day: date, last_day: date, work: Work
) -> list[Growth] | None:
    """Return `growths` over a period, with the rows moved at each end of it."""
    found = growths(_since(session, first_day, work), batch_id, first_day, last_day)
    if not found:
        return found
    ids = [run.id for growth in found for run in (*growth.first, *growth.last)]
    moved = rows_moved(session.row_counts(ids, work))
    return [growth.with_rows(moved) for growth in found]


def loads_between(session: Session, growth: Growth, work: Work) -> list[LoadPoint]:
    """Return the duration and rows of the loads over which a package grew, thinned if they are many."""
    began = growth.first[0].start or datetime.min
    timed = timed_loads(_since(session, began.date(), work), growth.package.id)
    loads = [run for run in timed if growth.first[0].id <= run.id <= growth.last[-1].id]
    loads = loads[:: len(loads) // _MOST_CHARTED + 1]
    moved = rows_moved(session.row_counts([run.id for run in loads], work))
    return [LoadPoint(run.start, run.seconds or 0, moved.get(run.id)) for run in loads if run.start]
