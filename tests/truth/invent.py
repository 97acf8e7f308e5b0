"""Makes a story from a seed."""

import math
from bisect import bisect_right
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count, pairwise
from random import Random

from tests.truth.story import DAY, HOUR, Batch, Fault, Job, Launch, Story, Switch, Zone

MINUTE = timedelta(minutes=1)
DAYS_OF_HISTORY = {
    "minutes": 2,
    "hourly": 4,
    "several a day": 25,
    "nightly": 75,
    "weekdays": 100,
    "weekly": 210,
    "fortnightly": 330,
    "monthly": 600,
    "quarterly": 1000,
    "none": 150,
}
TABLES = ("ExecutionActivity", "ExecutionError", "RowCount")
TROUBLES = ("fail", "fail", "fail", "fail", "kill", "kill", "crash", "pause", "disable", "manual")


def invent(seed):
    random = Random(seed)
    zone = Zone(random.choice(["", "Europe", "America"]))
    anchor = datetime(2026, 1, 1) + random.uniform(0, 365) * DAY
    if zone.rule and random.random() < 0.6:
        anchor = random.choice(zone.changes(2026)) + random.choice([1, 3, 12]) * random.random() * DAY
    expiry = random.choice([None, None, None, "0", "4", "12", "16", "16", "20", "48", "16h"])
    ids, batches, events = count(1), [], []
    for _ in range(random.choice([1, 2, 2, 3])):
        batches.append(_batch(random, ids, zone, anchor, expiry))
    ends_badly = random.random() < 0.85
    now = _now(random, batches[0], anchor)
    for batch in batches:
        events += _events(random, batch, anchor, now, ends_badly and batch is batches[0])
    return Story(
        tuple(batches),
        tuple(sorted((event for event in events if event.at <= now), key=lambda event: event.at)),
        now,
        seed,
        expiry,
        retry_limit=random.choice([3, 3, 3, None, 1, 2]),
        preserves_skips=expiry is not None and random.random() < 0.35,
        zone=zone,
        logs_utc=random.random() < 0.45,
        tables=frozenset(table for table in TABLES if random.random() < 0.65),
        cleans_up=random.random() < 0.5,
    )


def _spread(random, low, high):
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _batch(random, ids, zone, anchor, expiry):
    schedule = random.choice([*DAYS_OF_HISTORY, "nightly", "nightly", "nightly"])
    is_adf = random.random() < 0.5
    overhead = _spread(random, 8, 60) if is_adf else _spread(random, 0.1, 10)
    if schedule == "minutes":
        overhead = min(overhead, 15)
    dues = _dues(random, schedule, zone, anchor)
    room = min(later - due for due, later in pairwise(dues)) * 0.3
    job = _tree(random, ids, schedule)
    while job.longest(overhead) > room and any(leaf.seconds > 1 for leaf in job.leaves()):
        job = _halved(job)
    ignores_flags = is_adf and expiry is None and random.random() < 0.3
    return Batch(job, schedule, dues, is_adf, overhead, random.random() < 0.6, ignores_flags)


def _halved(job):
    lanes = tuple(tuple(_halved(child) for child in lane) for lane in job.lanes)
    return replace(job, lanes=lanes) if lanes else replace(job, seconds=max(job.seconds / 2, 1))


def _tree(random, ids, schedule):
    def leaf():
        id = next(ids)
        return Job(
            id,
            f"Load_{id}",
            _spread(random, 1, 4 * 3600),
            noise=random.uniform(0.03, 0.25),
            sunday_factor=random.choice([1, 1, 1, 1, 2, 4]),
            month_end_factor=random.choice([1, 1, 1, 1, 3, 5]),
            rows=round(_spread(random, 10, 1e6)) if random.random() < 0.7 else None,
            empty_share=random.choice([0, 0, 0, 0.1, 0.6]),
        )

    id = next(ids)
    lanes = [[leaf() for _ in range(random.randint(1, 2))] for _ in range(random.choice([1, 2, 2]))]
    lanes[0].append(leaf())
    if random.random() < 0.3:
        sub = next(ids)
        lanes[-1].insert(random.randint(0, 1), Job(sub, f"Sub_{sub}", lanes=((leaf(), leaf()),)))
    if schedule in ("nightly", "weekdays") and random.random() < 0.45:
        days = random.choice([(0,), (4,), (0, 2, 4), (6,) if schedule == "nightly" else (2,)])
        lanes[0].insert(random.randint(0, 1), replace(leaf(), weekdays=days))
    return Job(id, f"Batch_{id}", lanes=tuple(tuple(lane) for lane in lanes))


def _dues(random, schedule, zone, anchor):
    """Return the scheduled starts, far enough past the anchor to hold every package's next one."""
    days = DAYS_OF_HISTORY[schedule] * random.choice([0.2, 0.6, 1, 1, 1, 1])
    first = (anchor - days * DAY).replace(minute=0, second=0, microsecond=0)
    if schedule in ("minutes", "hourly"):
        step = random.choice([10, 15, 30] if schedule == "minutes" else [60, 60, 120]) * MINUTE
        return tuple(first + n * step for n in range(int((days + 3) * DAY / step)))
    if schedule == "none":
        dues = [first]
        while dues[-1] < anchor + 30 * DAY:
            dues.append(dues[-1] + _spread(random, 14, 300) * HOUR)
        return tuple(dues)
    hours = [random.choice([0, 1, 1, 2, 3, 5, 19, 22, 23])]
    if schedule == "several a day":
        hours = random.choice([[6, 18], [0, 6, 12, 18], [7, 12, 17], [1, 9, 17]])
    minute, weekday, day_of_month = (
        random.choice([0, 0, 15, 30]),
        random.randrange(7),
        random.choice([1, 5, 15]),
    )
    is_due = {
        "weekdays": lambda day: day.weekday() < 5,
        "weekly": lambda day: day.weekday() == weekday,
        "fortnightly": lambda day: day.toordinal() % 14 == weekday,
        "monthly": lambda day: day.day == day_of_month,
        "quarterly": lambda day: day.day == day_of_month and day.month % 3 == 1,
    }.get(schedule, lambda day: True)
    dates = (first + n * DAY for n in range(int(days) + 200))
    return tuple(zone.true(d.replace(hour=h, minute=minute)) for d in dates if is_due(d) for h in hours)


def _now(random, batch, anchor):
    """Return a time during the last run before the anchor, just after it, later that cycle, or days on."""
    last = bisect_right(batch.dues, anchor) - 1
    due, longest = batch.dues[last], batch.job.longest(batch.overhead)
    gap = batch.dues[last + 1] - due
    waits = [longest * random.random() / 2, longest + MINUTE, gap * random.random(), gap * random.random()]
    waits.append(min(gap * random.uniform(1, 3.5), random.uniform(2, 6) * DAY))
    waits.append(min(gap * random.uniform(1, 2), 40 * DAY))
    return due + random.choice(waits)


def _events(random, batch, anchor, now, ends_badly):
    past = bisect_right(batch.dues, now)
    troubles = {
        n: random.choice(TROUBLES) for n in range(1, past - 6) if random.random() < max(0.06, 2 / past)
    }
    if ends_badly:
        last = bisect_right(batch.dues, anchor) - 1
        troubles[max(last - random.choice([0, 0, 0, 1, 1, 1, 2]), 0)] = random.choice(TROUBLES[:-1])
    events, paused_until, leaves = [], 0, batch.job.leaves()
    longest = batch.job.longest(batch.overhead) + timedelta(seconds=20)
    for n, (due, following) in enumerate(pairwise(batch.dues[: past + 1])):
        trouble, victim = troubles.get(n), random.choice(leaves).id
        if trouble == "pause":
            paused_until = n + random.choice([1, 1, 2, 3])
        if n < paused_until:
            continue
        fault = None
        if trouble in ("fail", "kill", "crash"):
            fault = Fault(trouble, victim, random.uniform(0.05, 0.95))
        events.append(Launch(due + timedelta(seconds=random.uniform(0, 8)), batch.job.id, fault=fault))
        if trouble == "disable":
            back = batch.dues[min(n + random.choice([1, 1, 2, 4]), len(batch.dues) - 1)]
            enabled_at = back - min((following - due) * random.uniform(0.01, 0.6), back - due - longest)
            events += [Switch(due - MINUTE, victim, False), Switch(enabled_at, victim, True)]
        extras = _reruns(random, batch, fault) if fault else []
        if trouble == "manual":
            extras = [(random.choice([batch.job.id, victim]), "manual", None)]
        time = due
        for package_id, reason, again in extras:
            time += longest + min(following - due, 2 * DAY) * random.uniform(0.01, 0.4)
            if time + longest < following:
                events.append(Launch(time, package_id, reason, again))
    return events


def _reruns(random, batch, fault):
    """Return what someone starts after a fault, as the package, the reason and a further fault."""
    rerun = (batch.job.id, "rerun", None)
    fails, killed = ((batch.job.id, "rerun", replace(fault, kind=kind)) for kind in ("fail", "kill"))
    alone = (fault.package_id, "manual", None)
    return random.choice(
        [[], [], [], [rerun], [rerun], [rerun, rerun], [fails], [fails, rerun], [killed], [alone]]
    )
