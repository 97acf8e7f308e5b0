"""Seeded histories with known schedules, which can be lived through again under any expiry."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.start import StartAction

FIRST_DAY = datetime(2026, 1, 5)  # a Monday


def hours(number):
    return timedelta(hours=number)


def times(days, *clock_hours, when=lambda day: True, first=0):
    """These hours of each day that `when` accepts."""
    dates = (FIRST_DAY + timedelta(days=number) for number in range(first, days))
    of_day = list(map(hours, clock_hours))
    return [day + time for day in dates if when(day) for time in of_day]


def each(step_hours, days):
    return [FIRST_DAY + hours(0.05 + step_hours * n) for n in range(int(days * 24 / step_hours))]


def weekday(day):
    return day.weekday() < 5


@dataclass(frozen=True)
class Attempt:
    at: datetime
    fails: bool = False  # in the last package
    scheduled: bool = True
    rerun: bool = False


@dataclass
class Batch:
    """Its packages run one after another, each for its own hours."""

    name: str
    attempts: list[Attempt]
    package_hours: tuple[float, ...] = (0.5, 1, 0.25)


def planned(name, slots, seed=1, late=0.03, missed=0.0, failing=0.0, manual=0.0, wait=(3, 6), **more):
    """Half of the failures are rerun. `missed`, `failing` and `manual` are shares of the slots."""
    random, batch = Random(seed), Batch(name, [], **more)
    runtime = hours(sum(batch.package_hours) + 0.01)
    for number, (slot, following) in enumerate(zip(slots, [*slots[1:], slots[-1]], strict=True)):
        if random.random() < missed and slot != following:
            continue
        at = slot + hours(random.uniform(0, late))
        fails = random.random() < failing and slot != following
        batch.attempts.append(Attempt(at, fails))
        if fails and number % 2:
            rerun = at + runtime + hours(random.uniform(*wait))
            if rerun + runtime < following:
                batch.attempts.append(Attempt(rerun, scheduled=False, rerun=True))
        elif not fails and random.random() < manual and following - at > 2 * runtime:
            extra = at + runtime + (following - at - 2 * runtime) * random.random()
            batch.attempts.append(Attempt(extra, scheduled=False))
    return batch


@dataclass
class Lived:
    """The counts come from the plan, and owe nothing to the product's inference."""

    catalog: Catalog
    silent_skips: int
    repeated_loads: int


def live(*batches, expiry=0, now=None):
    """Batch n has the ID 100 n, and its packages follow."""
    packages, plan = [], []
    for number, batch in enumerate(batches, 1):
        packages.append(Package(100 * number, "DW", batch.name))
        for child in range(1, len(batch.package_hours) + 1):
            packages.append(Package(100 * number + child, "DW", f"{batch.name}_{child}"))
        plan += [(attempt, 100 * number, batch) for attempt in batch.attempts]
    simulation, harm = Simulation(packages, expiry), Counter()
    loaded = set()  # the packages that have done the work of their current cycle
    for attempt, batch_id, batch in sorted(plan, key=lambda entry: entry[0].at):
        _run(simulation, attempt, batch_id, batch.package_hours, harm, loaded)
    now = now or max(run.last_time for run in simulation.rows.values())
    return Lived(simulation.catalog(now), harm["silent"], harm["repeated"])


def _run(simulation, attempt, batch_id, package_hours, harm, loaded):
    time = attempt.at
    top = simulation.start(batch_id, time)
    for child, took in enumerate(package_hours, 1):
        run = simulation.start(batch_id + child, time, top)
        if attempt.scheduled:
            loaded.discard(batch_id + child)
        done = batch_id + child in loaded
        harm["silent"] += not done and simulation.decisions[run] == StartAction.SKIP
        harm["repeated"] += done and simulation.decisions[run] == StartAction.EXPIRED
        if simulation.works(run):
            loaded.add(batch_id + child)
        time += hours(took) if simulation.works(run) else timedelta(seconds=1)
        (simulation.fail if attempt.fails and child == len(package_hours) else simulation.finish)(run, time)
    (simulation.fail if attempt.fails else simulation.finish)(top, time)


def failed_twice(expiry=16):
    """A nightly batch fails at 01:00 on day 31, and so does its rerun at 10:00. It is now 20:00."""
    attempts = [Attempt(at) for at in times(30, 1)]
    day = FIRST_DAY + timedelta(days=30)
    attempts += [Attempt(day + hours(1), True), Attempt(day + hours(10), True, scheduled=False, rerun=True)]
    return Batch("Nightly", attempts), {"expiry": expiry, "now": day + hours(20)}
