"""For each batch: was last night complete, and will the next run be on time?"""

from datetime import datetime, timedelta
from enum import StrEnum

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.period.review import Night
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.timing.deadline import finish_history

LAST_NIGHT = timedelta(hours=24)
_A_NIGHT_APART = timedelta(hours=22)  # Summer time, or a schedule that moved, can shorten a day.


class NextRun(StrEnum):
    """How a batch's next run will go. The worst first."""

    STOPPED = "Will not start"
    LOSES = "Will lose loads"
    MAY_LOSE = "May lose loads"
    MAY_MISS = "May not start"  # since it missed its last start
    LATE = "Likely late"
    UNKNOWN = "Not known"
    RETIRED = "Retired"
    READY = "Ready"  # Nothing is in its way, and no deadline or no trend says more.
    ON_TIME = "On time"


AT_RISK = (NextRun.STOPPED, NextRun.LOSES, NextRun.MAY_LOSE, NextRun.MAY_MISS, NextRun.LATE)


def last_nights(analysis: Analysis, batch: Package) -> list[Night]:
    """Return a batch's cycles of the last 24 hours, or else its last one, oldest first.

    A start that is only awaited does not hide the cycle before it.
    """
    ledger, now = analysis.ledger.batches.get(batch.id), analysis.catalog.now
    if ledger is None:
        return []
    cycles = list[Cycle]()
    for number in sorted(ledger.recorded, reverse=True):
        cycle = ledger.cycles[number]
        is_awaited = len(cycles) == 1 and not cycles[0].attempts and ledger.is_awaited(number + 1)
        is_older = now - (cycle.started or cycle.start) >= LAST_NIGHT
        if cycles and not is_awaited and (is_older or cycles[-1].start - cycle.start >= _A_NIGHT_APART):
            break
        cycles += [cycle] if ledger.outcome(number) else []
    if not cycles:
        return []
    coverage = Coverage(analysis, DateRange(cycles[-1].start.date(), cycles[0].start.date()), batch=batch)
    loads = grouped([*coverage.missing, *(thin.gap for thin in coverage.thin)], lambda gap: gap.cell.cycle)
    repeats = grouped(coverage.repeats, lambda cell: cell.cycle)
    return [
        Night(line, loads=loads.get(cycle, ()), repeats=repeats.get(cycle, ()), runs=cycle.attempts)
        for line in coverage.cycles
        if (cycle := line.cycle) in cycles
    ]


def next_run(
    analysis: Analysis, batch_id: int, has_stopped_job: bool, has_overdue: bool
) -> tuple[NextRun, float | None]:
    """Return how the next run will go, and where a deadline decides that, its end as seconds of the day."""
    timetable, ledger = analysis.schedules.of(batch_id), analysis.ledger.batches.get(batch_id)
    if timetable.is_retired or has_stopped_job:
        return NextRun.RETIRED if timetable.is_retired else NextRun.STOPPED, None
    if ledger and timetable.likely_start and (harm := _harm_ahead(analysis, ledger, timetable.likely_start)):
        return harm, None
    if has_overdue:  # Its cycles can be complete, since they have stopped owing what is idle by habit.
        return NextRun.MAY_LOSE, None
    if timetable.next_start is None:
        return NextRun.UNKNOWN, None
    history = finish_history(analysis, batch_id) if timetable.stated.deadline is not None else None
    if history is None or history.trend is None:
        return NextRun.READY, None
    end = history.trend.clock_seconds_at(timetable.next_start)
    is_late = history.is_usually_late or end > (history.deadline_seconds or 0)
    return NextRun.LATE if is_late else NextRun.ON_TIME, end


def _harm_ahead(analysis: Analysis, batch: BatchLedger, start: datetime) -> NextRun | None:
    """Return what the forecast, or a fault of the last cycle that may last, means for its next run."""
    last, cycle = len(batch.cycles) - 1, batch.timetable.next_cycle
    owed = {member.package.id for member in batch.members if member.is_due}
    for id in (batch.package.id, *(member.package.id for member in batch.members)):
        expected = analysis.outlook.packages.get(id)
        if expected and start <= expected.at < (cycle.end if cycle else datetime.max):
            is_off = expected.then == StartAction.DISABLED and (id in owed or id == batch.package.id)
            if expected.is_spoilt or is_off:
                return NextRun.LOSES
    lost = {cell.state for cell in batch.losses(last)} if last >= 0 else set()
    if LoadState.NOT_STARTED in lost:
        return NextRun.MAY_MISS
    return NextRun.MAY_LOSE if LoadState.DROPPED in lost else None
