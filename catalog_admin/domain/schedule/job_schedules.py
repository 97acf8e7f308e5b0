"""An Agent job's schedules as one, on the catalog's clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time

from catalog_admin.domain.catalog.jobs import Job, JobSchedule
from catalog_admin.domain.schedule.days import ANY_DAY, DAY_NAMES, LAST, WEEKDAY, WEEKEND_DAY
from catalog_admin.domain.schedule.pattern import Schedule, Shifts, from_minutes, to_minutes
from catalog_admin.domain.schedule.recurrence import Recurrence, StepUnit, together
from catalog_admin.errors import AdminError

ONCE, DAILY, WEEKLY, MONTHLY, RELATIVE, AT_START, WHEN_IDLE = 1, 4, 8, 16, 32, 64, 128
PUNCTUAL = 10  # minutes
_COUNTED = dict(enumerate((DAY_NAMES[6], *DAY_NAMES[:6], ANY_DAY, WEEKDAY, WEEKEND_DAY), 1))
_PLACES = {1: 1, 2: 2, 4: 3, 8: 4, 16: LAST}
_MINUTES = {2: 1 / 60, 4: 1, 8: 60}  # in a unit of the repeats


@dataclass(frozen=True)
class Dated:
    """One of a job's schedules, with the days between which it holds."""

    recurrence: Recurrence
    first: date
    last: date
    enabled: bool

    @property
    def span(self) -> tuple[float, float]:
        return self.recurrence.span(self.first, self.last)

    def has_start_after(self, minutes: float) -> bool:
        schedule, (first, last) = self.recurrence.schedule(), self.span
        return schedule.minutes_of(max(schedule.slot(minutes) + 1, schedule.slot_from(first))) < last


def dated(row: JobSchedule) -> Dated | None:
    """Return a schedule, or None if it has no times. Raises `AdminError` if it is none that Agent keeps."""
    if row.freq_type in (AT_START, WHEN_IDLE):
        return None
    try:
        first, last = _date(row.active_start_date), _date(row.active_end_date)
        found = Dated(
            _recurrence(row, first), first, first if row.freq_type == ONCE else last, row.enabled > 0
        )
    except (ValueError, LookupError, OverflowError):
        raise AdminError("It is not a schedule of SQL Server Agent.", "Look at the job.") from None
    found.recurrence.schedule()
    return found


def _recurrence(row: JobSchedule, first: date) -> Recurrence:
    kind, number, step = row.freq_type, row.freq_interval, max(row.freq_recurrence_factor, 1)
    repeat = 0 if kind == ONCE else _MINUTES.get(row.freq_subday_type, 0) * row.freq_subday_interval
    repeat = repeat if repeat < 24 * 60 else 0
    unit, step = {
        ONCE: (StepUnit.DAYS, 1),
        DAILY: (StepUnit.DAYS, max(number, 1)),
        WEEKLY: (StepUnit.WEEKS, step),
        MONTHLY: (StepUnit.MONTHS, step),
        RELATIVE: (StepUnit.MONTHS, step),
    }[kind]
    return Recurrence(
        unit,
        step,
        first,
        (_time(row.active_start_time),),
        frozenset((bit - 1) % 7 for bit in range(7) if number >> bit & 1),  # Sunday is the lowest bit.
        _PLACES[row.freq_relative_interval] if kind == RELATIVE else number,
        _COUNTED[number] if kind == RELATIVE else ANY_DAY,
        repeat,
        _time(row.active_end_time) if repeat else None,
    )


def _date(number: int) -> date:
    return date(number // 10000, number // 100 % 100, number % 100)


def _time(number: int) -> time:
    return time(number // 10000, number // 100 % 100, number % 100)


class JobTimes:
    """When a job starts by itself, or why it does not."""

    def __init__(self, job: Job, now: datetime, clocks: Sequence[Shifts], starts: Sequence[float]) -> None:
        """`clocks` are the ways in which Agent's clock may relate to the catalog's. The `starts` choose."""
        self.job, self._now = job, to_minutes(now) - clocks[0].at(to_minutes(now))
        try:
            self._all = list(filter(None, map(dated, job.schedules or ())))
            self.is_known = job.schedules is not None
        except AdminError:
            self._all, self.is_known = [], False
        self._coming = [each for each in self._all if each.enabled and each.has_start_after(self._now)]
        recurring = [each for each in self._coming if each.first < each.last]
        self._begun = [each for each in recurring if each.span[0] <= self._now]
        upcoming = sorted(recurring or self._coming, key=lambda each: each.span)[:1]
        # Where none is in force, those that were show what the job used to do.
        self.parts = self._begun or upcoming or [each for each in self._all if each.first < each.last]
        schedule = together([each.recurrence for each in self.parts])
        self.shifts = max(clocks, key=lambda shifts: _punctual(schedule, shifts, starts))
        self.schedule = schedule and schedule.shifted(self.shifts)
        self.is_known = self.is_known and bool(schedule or not self.parts)

    def on_catalog(self, time: datetime) -> float:
        return self.shifts.on_catalog(to_minutes(time))

    @property
    def has_starts(self) -> bool:
        """Whether Agent will start it again by the clock."""
        return self.job.enabled and bool(self._coming)

    @property
    def since(self) -> float:
        """When the job last changed, by an edit or because a schedule began or ended."""
        edges = [edge for each in self._all if each.enabled for edge in each.span if edge <= self._now]
        begins = [each.span[0] for each in self.parts if self._coming]
        return self.shifts.on_catalog(max([to_minutes(self.job.changed_at), *edges, *begins]))

    @property
    def stopped_at(self) -> float:
        """When it stopped recurring, if it has."""
        ends = [each.span[1] for each in self._all if each.enabled and each.span[0] <= self._now]
        ended = min(max(ends), self._now) if ends and self.job.enabled else 0
        return self.shifts.on_catalog(max(to_minutes(self.job.changed_at), ended))

    @property
    def until(self) -> datetime | None:
        """When the last of its schedules ends, if it does."""
        if not self._coming or max(each.last for each in self._coming) == date.max:
            return None
        return from_minutes(self.shifts.on_catalog(max(each.span[1] for each in self._coming)))

    @property
    def lapsed(self) -> list[Schedule]:
        """Its recurring schedules that are disabled or have ended, while another goes on."""
        others = (each for each in self._all if each not in self._coming and each.first < each.last)
        return [each.recurrence.schedule().shifted(self.shifts) for each in others if not self.fault]

    @property
    def fault(self) -> str:
        """Why it does not recur now, in words that follow the job's name. Empty if it does, or may."""
        enabled = [each for each in self._all if each.enabled]
        if not self.job.enabled:
            return "is disabled"
        if self._begun or not self.is_known:
            return ""
        if self._coming:
            next_one = min(self._coming, key=lambda each: each.span)
            once = all(each.first == each.last for each in self._coming)
            return f"starts only once, on {next_one.first}" if once else f"is paused until {next_one.first}"
        if len(enabled) < len(self._all):
            return "has its schedule disabled"
        if enabled:
            last = max(enabled, key=lambda each: each.last)
            return f"has a schedule that {'ended' if last.span[1] <= self._now else 'ends'} on {last.last}"
        return "has no schedule"


def _punctual(schedule: Schedule | None, shifts: Shifts, starts: Sequence[float]) -> int:
    shifted = schedule and schedule.shifted(shifts)
    return sum(shifted.has_time_near(start, PUNCTUAL) for start in starts) if shifted else 0
