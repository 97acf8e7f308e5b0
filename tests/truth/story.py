"""What is deployed, and what is done to it. Times are true times, which no clock change moves."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache, cached_property

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
MOST_NOISE = 1.6


def sunday_from(year, month, day):
    first = datetime(year, month, day)
    return first + (6 - first.weekday()) * DAY


@cache
def _clock_changes(rule, year):
    if rule == "America":
        return sunday_from(year, 3, 8) + 7 * HOUR, sunday_from(year, 11, 1) + 6 * HOUR
    return sunday_from(year, 3, 25) + HOUR, sunday_from(year, 10, 25) + HOUR


@dataclass(frozen=True)
class Zone:
    """The scheduler's time zone. `rule` is "", "Europe" or "America"."""

    rule: str = ""

    def changes(self, year):
        """Return the true times at which summer time begins and ends."""
        return _clock_changes(self.rule, year)

    @cached_property
    def winter_offset(self):
        return {"": 0, "Europe": 1, "America": -5}[self.rule] * HOUR

    def local(self, time):
        if not self.rule:
            return time
        begins, ends = self.changes(time.year)
        return time + self.winter_offset + (HOUR if begins <= time < ends else timedelta())

    def true(self, wall):
        """Return when the clock first shows this time. A time that it jumps over comes an hour late."""
        winter = wall - self.winter_offset
        return winter - HOUR if self.local(winter - HOUR) == wall else winter


@dataclass(frozen=True)
class Job:
    """A package. One with lanes is a batch: the lanes run side by side, each in order."""

    id: int
    name: str
    seconds: float = 0  # of work, on top of the overhead
    lanes: tuple = ()
    weekdays: tuple = tuple(range(7))  # of the cycles in which its batch starts it; Monday is 0
    noise: float = 0
    sunday_factor: float = 1
    month_end_factor: float = 1
    rows: int | None = None  # None where it logs no row counts
    empty_share: float = 0

    def family(self):
        """Return this package and all below it."""
        return [self, *(job for lane in self.lanes for child in lane for job in child.family())]

    def leaves(self):
        return [job for job in self.family() if not job.lanes]

    def work_on(self, day: date):
        if (day + DAY).day == 1 and self.month_end_factor > 1:
            return self.seconds * self.month_end_factor
        return self.seconds * (self.sunday_factor if day.weekday() == 6 else 1)

    def longest(self, overhead):
        """Return a time that no healthy run exceeds."""
        own = (overhead + self.seconds * max(self.sunday_factor, self.month_end_factor)) * MOST_NOISE
        lanes = [sum((job.longest(overhead) for job in lane), timedelta()) for lane in self.lanes]
        return timedelta(seconds=own) + max(lanes, default=timedelta())


@dataclass(frozen=True)
class Batch:
    """A top-level package and its schedule."""

    job: Job
    schedule: str = "nightly"
    dues: tuple = ()  # where each cycle begins, also past "now". With no schedule, when someone wanted data
    is_adf: bool = False
    overhead: float = 1
    waits_for_lanes: bool = True  # or else it fails at once, and the other lanes' packages end after it
    ignores_flags: bool = False  # as Data Factory did in 2020


@dataclass(frozen=True)
class Fault:
    """Strikes a package part-way through its work, if it does any.

    `kind` is "fail"; "kill", which stops the whole run dead; or "crash", which stops the package dead and
    fails its batch.
    """

    kind: str
    package_id: int
    share: float = 0.5


@dataclass(frozen=True)
class Launch:
    at: datetime
    package_id: int
    reason: str = "schedule"  # or "rerun" or "manual"
    fault: Fault | None = None
    cycle: int | None = None  # the one that it is meant to load, where the story says
    stretch: float = 1  # how many times their usual work its packages do
    without: frozenset = frozenset()  # the names of the packages that are not in the batch that day
    on_success: "Sequel | None" = None
    on_failure: "Sequel | None" = None


@dataclass(frozen=True)
class Sequel:
    """What a job starts once a run has ended. The launch's own time is ignored."""

    wait: timedelta
    launch: Launch


@dataclass(frozen=True)
class Clear:
    """Someone clears a package's flag."""

    at: datetime
    package_id: int


@dataclass(frozen=True)
class Close:
    """Someone closes a package's open runs."""

    at: datetime
    package_id: int


@dataclass(frozen=True)
class Switch:
    at: datetime
    package_id: int
    enabled: bool


@dataclass(frozen=True)
class Story:
    batches: tuple
    events: tuple  # of `Launch`, `Switch`, `Clear` and `Close`
    now: datetime
    seed: int = 0
    expiry: str | None = None  # None where the catalog has no such key
    retry_limit: int | None = 3
    preserves_skips: bool = False
    zone: Zone = field(default_factory=Zone)
    logs_utc: bool = False
    tables: frozenset = frozenset({"ExecutionActivity", "ExecutionError", "RowCount"})
    cleans_up: bool = False  # deletes zero row counts, and those older than 90 days

    def wall(self, time):
        """Return what the catalog's clock shows at a true time."""
        return time if self.logs_utc else self.zone.local(time)

    def batch_of(self, package_id):
        return self._batches_by_package[package_id]

    @cached_property
    def _batches_by_package(self):
        return {job.id: batch for batch in reversed(self.batches) for job in batch.job.family()}

    @cached_property
    def jobs(self):
        return {job.id: job for batch in self.batches for job in batch.job.family()}

    @cached_property
    def expires_after(self):
        """How long a flag lasts, or None for ever."""
        text = (self.expiry or "").strip()
        return min(int(text), 87_600) * HOUR if text.isdigit() and int(text) else None
