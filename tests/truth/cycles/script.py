"""An estate in the making: one job, the batches that it runs in turn, and what befalls each cycle."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count, pairwise

from tests.truth.cycles.ways import MINUTE, WAYS
from tests.truth.story import DAY, HOUR, Batch, Fault, Job, Launch, Sequel, Story, Zone

SECOND = timedelta(seconds=1)
STEP_NAMES = ("Extract", "Vault", "Mart")
NOISE, MOST_NOISE = 0.04, 1.25
MOST_STRETCH = 12  # of a chain's first batch, which moves the others by hours


@dataclass(frozen=True)
class Look:
    """A time at which the product is asked."""

    at: datetime
    purpose: str  # "well" before any harm, "harm" when it first shows, "later", or "doubt" for the plan alone
    follows_plan: bool = False


@dataclass(frozen=True)
class Purge:
    at: datetime
    before: datetime
    keeps_failures: bool


class Script:
    """Cycles go by their place in `dues`, and packages by name, which outlasts a redeploy."""

    def __init__(self, random, seed, way, harm, needs_followers):
        self.random, self.way, self.harm, self._ids = random, way, harm, count(1)
        self.blank = self._blank_story(seed)
        calendar = WAYS[way](random, datetime(2025, 1, 1) + random.randrange(365) * DAY)
        self.schedule, self.onset = calendar.words, calendar.past  # `onset` is the first harmed cycle
        self.dues = sorted({self.blank.zone.true(due) for due in calendar.dues})
        gaps = [later - due for due, later in pairwise(self.dues[: self.onset + 2])]
        self.shortest_gap, self.longest_gap = min(gaps), max(gaps)
        self.steps = self._steps(random.choice([2, 3]) if way == "chain" or needs_followers else 1)
        self.halts = random.random() < 0.5  # after a failure, or else the job goes on to the next batch
        self.stretches = [random.uniform(1, MOST_STRETCH) if way == "chain" else 1 for _ in self.dues]
        self.delays = [random.uniform(0, 20) * SECOND for _ in self.dues]
        self.bystander = self._bystander()

        self.harmless, self.notes, self.looks = [], [], []
        self.instead = {}  # by cycle, the launches that replace its plain one
        self.extras = []  # events that belong to no cycle
        self.busy_until = {}  # by cycle, where more than its plain launch happens
        self.unsettled = set()  # cycles in which the log cannot yet show that all is well
        self.newcomer, self.newcomer_from = None, 0
        self.successors, self.successors_from = [], len(self.dues)
        self.restarted = None  # a failed cycle that the next start made good
        self.purge = self.victim = None

    def _blank_story(self, seed):
        random = self.random
        expiry = random.choice([None, "0", "0", "16", "16"])
        zone = Zone(random.choice(["", "Europe", "America"]))
        # On a UTC clock, summer time moves hourly starts onto each other, which no log could tell apart.
        logs_utc = self.way != "office_hours" and random.random() < 0.4
        preserves = expiry is not None and random.random() < 0.3
        return Story((), (), None, seed, expiry, preserves_skips=preserves, zone=zone, logs_utc=logs_utc)

    def _steps(self, number):
        """Return the batches. Each load leaves row counts and outlasts a skip, so single runs are plain."""
        random = self.random
        seconds = min(self.shortest_gap / 14 / number, 20 * MINUTE).total_seconds() / 4
        is_adf = self.blank.expiry is not None and seconds > 150 and random.random() < 0.4
        batches = []
        for name in STEP_NAMES[:number] if number > 1 else ["Main"]:
            id = next(self._ids)
            lane = [self.leaf(f"{name}_{letter}", seconds * random.uniform(0.7, 1)) for letter in "ABC"]
            if random.random() < 0.2:
                lane[1:] = [Job(next(self._ids), f"{name}_Sub", lanes=(tuple(lane[1:]),))]
            job = Job(id, name, lanes=(tuple(lane),))
            batches.append(Batch(job, is_adf=is_adf, overhead=12 if is_adf else 0.5))
        return batches

    def _bystander(self):
        """Return a healthy daily batch that has nothing to do with the job, or None."""
        if self.way in ("weekly", "working_day") or self.random.random() < 0.6:
            return None
        job = Job(next(self._ids), "Other", lanes=((self.leaf("Other_A", 60),),))
        first = self.blank.zone.local(self.dues[0]).replace(hour=14, minute=41, second=0, microsecond=0)
        days = range(1, (self.dues[-1] - first).days)
        return Batch(job, dues=tuple(self.blank.zone.true(first + n * DAY) for n in days), overhead=0.5)

    def leaf(self, name, seconds):
        return Job(next(self._ids), name, seconds, noise=NOISE, rows=1000)

    def renumbered(self, job):
        lanes = tuple(tuple(map(self.renumbered, lane)) for lane in job.lanes)
        return replace(job, id=next(self._ids), lanes=lanes)

    def note(self, cycle, words):
        self.notes.append((cycle, words))

    def steps_in(self, cycle):
        return self.successors if cycle >= self.successors_from else self.steps

    def owed(self, cycle):
        """Return the names of the packages that a cycle should load, for each batch in turn."""
        absent = self.newcomer if cycle < self.newcomer_from else None
        return [[job.name for job in step.job.leaves() if job.name != absent] for step in self.steps]

    def job(self, cycle, name):
        return next(job for step in self.steps_in(cycle) for job in step.job.family() if job.name == name)

    def step_of(self, name):
        return next(n for n, step in enumerate(self.steps) if name in (job.name for job in step.job.family()))

    def pick_package(self, step=None):
        step = self.random.choice(self.steps) if step is None else self.steps[step]
        return self.random.choice([job.name for job in step.job.leaves() if job.name != self.newcomer])

    def cycle_at(self, time):
        return bisect_right(self.dues, time) - 1

    def interval(self, cycle):
        return self.dues[cycle + 1] - self.dues[cycle]

    def length(self, stretch=1):
        """Return a time that one pass through the job does not exceed."""
        total = 0
        for number, step in enumerate(self.steps):
            work = sum(job.seconds for job in step.job.leaves()) * (1 if number else stretch)
            total += work * MOST_NOISE + 10 * step.overhead + 10
        return total * SECOND

    def ends(self, cycle):
        """Return a time by which everything in a cycle has ended."""
        return self.busy_until.get(cycle) or self.dues[cycle] + self.length(self.stretches[cycle]) + MINUTE

    def fault(self, cycle, kind, name):
        return Fault(kind, self.job(cycle, name).id, self.random.uniform(0.2, 0.9))

    def launch(self, cycle, at=None, *, first=0, last=None, fault=None, retries=0, without=(), **fields):
        """Return a start of the job, from one of its batches to another. With no time, the scheduled one.

        With `retries`, the job starts a failed batch again within minutes, and the last try succeeds.
        """
        if at is None:
            at, fields = self.dues[cycle] + self.delays[cycle], {"stretch": self.stretches[cycle], **fields}
        absent = frozenset([*without, *([self.newcomer] if cycle < self.newcomer_from else [])])
        fields = {"cycle": cycle, **fields}
        stretch, rest = fields.pop("stretch", 1), None
        for step in reversed(self.steps_in(cycle)[first : None if last is None else last + 1]):
            launch = Launch(at, step.job.id, without=absent, on_success=rest, **fields)
            if step is self.steps_in(cycle)[first]:
                launch = replace(launch, stretch=stretch)
            if fault and any(job.id == fault.package_id for job in step.job.family()):
                for _ in range(retries):
                    launch = replace(launch, fault=fault, on_failure=Sequel(2 * MINUTE, launch))
                if not retries:
                    launch = replace(launch, fault=fault, on_failure=None if self.halts else rest)
            rest = Sequel(5 * SECOND, launch)
        return rest.launch

    def story(self, now, scheduled_until=None, added=()):
        """Return the story as of `now`. The script is followed until `scheduled_until`, and then `added`."""
        until = scheduled_until or now
        events = list(self.extras)
        for cycle in range(self.cycle_at(until) + 1):
            if cycle not in self.instead:
                self.instead[cycle] = [self.launch(cycle)]
            events += self.instead[cycle]
        events = [event for event in events if event.at <= until]
        batches = [*self.steps, *self.successors]
        if self.bystander:
            batches.append(self.bystander)
            events += [Launch(due, self.bystander.job.id) for due in self.bystander.dues if due <= now]
        return replace(self.blank, batches=tuple(batches), events=(*events, *added), now=now)

    @property
    def restarts_itself(self):
        """Whether starts come so close that the next one serves as the rerun."""
        return self.shortest_gap < 5 * HOUR and self.way in ("office_hours", "on_events")
