"""Feeds of rows with known truth. They are made from how businesses behave, not from how loads are judged.

`python -m tests.feeds FIRST LAST` counts the found and the falsely accused over a range of seeds.
With `mornings` after them, it counts the mornings on which a sound estate is OK.
"""

import math
import sys
from calendar import monthrange
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import pairwise, product
from random import Random

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove
from catalog_admin.domain.findings.old_gaps import old_gaps
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.findings.volumes import open_thin
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.domain.volumes.unmoved import left_unmoved
from catalog_admin.domain.volumes.words import MARK_STAYED
from tests.support import catalog_of, row

WEEKS = {
    "even": [1] * 7,
    "office": [1, 1, 1, 1, 0.8, 0.05, 0.02],
    "closed at weekends": [1, 1, 1, 1, 1, 0, 0],
    "loads the day before": [0, 1.4, 1, 1, 1, 1, 0.1],
    "shop": [0.6, 0.6, 0.7, 0.9, 1.4, 2.5, 1.2],
    "full on Sundays": [1, 1, 1, 1, 1, 1, 30],
}
MONTHS = ["even", "even", "even", "month end", "last working day", "quiet first"]
NOISES = ["steady", "lognormal", "uniform", "long tails", "drifting", "big orders"]
BATCH_SIZE = 150
HABITS = ["none"] * 6 + ["often empty", "empty in spells", "tiny"]
PUBLIC_HOLIDAYS = [date(2026, *day) for day in [(4, 6), (5, 1), (5, 14), (5, 25), (8, 31), (9, 7), (11, 26)]]
UNSEEN_DAYS = ["first of a month", "last of a month", "first week", "public holiday", "working day"]


@dataclass
class Feed:
    traits: dict
    runs: list
    rows: dict  # by run, as the clean-up left them
    planted: set  # IDs of runs
    now: datetime
    earlier: set  # IDs of the runs that were spoiled 14 to 50 days ago

    def accused(self):
        """Return the runs that the check warns of: the fresh ones, and the older."""
        analysis = Analysis(catalog_of(*self.runs, now=self.now), readings=Readings(self.rows))
        older = (each for found in old_gaps(analysis) if found.severity != "info" for each in found.evidence)
        fresh = {load.run.id for thin in open_thin(analysis).values() for load in thin}
        return fresh, {each.run.id for each in older}


def _month_factor(kind, day):
    last = day.replace(day=monthrange(day.year, day.month)[1])
    if kind == "last working day":
        return 8 if day == last - timedelta(max(last.weekday() - 4, 0)) else 1
    if kind == "month end":
        return 5 if (last - day).days < 2 else 1
    return 0.05 if kind == "quiet first" and day.day == 1 else 1


def _noise(kind, random, drift):
    return {
        "steady": lambda: random.gauss(1, 0.01),
        "lognormal": lambda: random.lognormvariate(0, 0.2),
        "uniform": lambda: random.uniform(0.7, 1.3),
        "long tails": lambda: math.exp(0.08 * random.gauss(0, 1) / math.sqrt(random.gammavariate(3, 1 / 3))),
        "drifting": lambda: math.exp(drift),
        "big orders": lambda: random.gauss(1, 0.1) * (6 if random.random() < 0.05 else 1),
    }[kind]()


def generate(seed, plant=False):
    """A thin load is planted only on a busy day of a feed that is not wild, tiny or often empty."""
    random = Random(seed)
    traits = {
        "week": random.choice(list(WEEKS)),
        "month": random.choice(MONTHS),
        "noise": random.choice(NOISES),
        "habit": "none" if plant else random.choice([*HABITS, "wild"]),
        "hours": random.choice([24] * 7 + [168, 12, 4]),
        "growth": random.choice([0, 0, 0.003, 0.015, -0.005]),
        "incidents": random.choice([0, 0, 1, 2]) if plant else 0,
        "days": random.choice([70, 100, 100]),
        "cleans up": random.random() < 0.5,
    }
    size = random.uniform(0.5, 8) if traits["habit"] == "tiny" else 10 ** random.uniform(3.5, 7)
    first = datetime(2026, 1, 1, 1) + timedelta(random.randrange(365))
    chance, drift, is_dry = random.uniform(0.15, 0.7), 0.0, False
    runs, rows, busy = [], {}, {}
    for step in range(traits["days"] * 24 // traits["hours"]):
        due = first + timedelta(hours=step * traits["hours"])
        if random.random() < 0.02:
            continue  # The server was down.
        shape = WEEKS[traits["week"]][due.weekday()] * _month_factor(traits["month"], due.date())
        shape *= 1 if traits["hours"] >= 24 or 8 <= due.hour <= 18 else 0.03
        drift = 0.8 * drift + random.gauss(0, 0.1)
        ordinary = size * WEEKS[traits["week"]][due.weekday()]
        ordinary *= (1 + traits["growth"]) ** (due - first).days
        mean = (
            size
            * shape
            * (1 + traits["growth"]) ** (due - first).days
            * _noise(traits["noise"], random, drift)
        )
        is_dry = random.random() < (0.6 if is_dry else 0.25)
        moved = {
            "none": round(mean),
            "wild": round(mean * random.lognormvariate(0, 0.9)),
            "often empty": 0 if random.random() < chance else round(mean),
            "empty in spells": 0 if is_dry else round(mean),
            "tiny": sum(random.random() < mean / 50 for _ in range(50)),
        }[traits["habit"]]
        is_rerun = traits["hours"] >= 24 and random.random() < 0.03
        for hours, number in [(0, moved), *([(random.uniform(1, 9), moved // 50)] if is_rerun else [])]:
            start = due + timedelta(hours=hours, minutes=random.uniform(0, 25))
            end = start + timedelta(seconds=random.uniform(100, 400))
            runs.append(Execution(len(runs) + 1, None, 1, "S", "P", start, end))
            rows[len(runs)] = number
            if not hours and shape >= 0.5:
                busy[runs[-1]] = min(ordinary * (1 if traits["noise"] == "steady" else 1.3), moved)
    now = runs[-1].end + timedelta(minutes=30)
    recent = [run.id for run in busy if now - run.start < timedelta(days=6.9)]
    planted = set(recent[random.randrange(len(recent)) :][: random.randint(1, 6)] if plant and recent else ())
    traits["share"] = random.choice([0, 0, 0.01, 0.1, 0.3 if traits["noise"] == "steady" else 0.1])
    earlier = [run.id for run in busy if timedelta(days=14) < now - run.start < timedelta(days=50)]
    earlier = set(random.sample(earlier, min(traits["incidents"], len(earlier))))
    # A tenth of a month-end peak would be an ordinary day, so the share is of no more than a good day.
    rows |= {run.id: round(full * traits["share"]) for run, full in busy.items() if run.id in planted}
    rows |= {run.id: round(busy[run] * traits["share"]) * (run.id % 2) for run in busy if run.id in earlier}
    rows = {id: n for id, n in rows.items() if n or not traits["cleans up"]}
    return Feed(traits, runs, rows, planted, now, earlier)


def estate(seed, packages=150, days=100, outage=()):
    """Return a sound nightly estate's runs, rows and holidays. On the days of `outage`, all move nothing.

    A batch runs each 150 packages. About one load a week is blocked, and takes many times as long.
    """
    random, runs, rows = Random(seed), [], {}
    first = datetime(2026, 1, 5, 1) + timedelta(weeks=random.randrange(30))
    holidays = {7 * week + random.randrange(5) for week in random.sample(range(3, days // 7), 3)}
    kinds = [
        (random.choice(["even", "office", "office", "closed at weekends"]), random.choice(NOISES))
        for _ in range(packages)
    ]
    sizes, drifts = [10 ** random.uniform(3.5, 7) for _ in kinds], [0.0] * packages
    for day, batch in product(range(days), range(0, packages, BATCH_SIZE)):
        top, began = len(runs), first + timedelta(day, random.uniform(0, 30))
        runs.append(None)
        end = began
        for at, (week, noise) in list(enumerate(kinds))[batch : batch + BATCH_SIZE]:
            drifts[at] = 0.8 * drifts[at] + random.gauss(0, 0.1)
            shape = WEEKS[week][6 if day in holidays else day % 7] * 1.002**day * (day not in outage)
            seconds = random.uniform(50, 70) * (random.uniform(5, 20) if random.random() < 0.001 else 1)
            start, end = end, end + timedelta(seconds=seconds)
            runs.append(Execution(len(runs) + 1, top + 1, at + 1, "S", "P", start, end))
            rows[len(runs)] = round(sizes[at] * shape * _noise(noise, random, drifts[at]))
        runs[top] = Execution(top + 1, None, packages + batch + 1, "S", "P", began, end)
    return runs, rows, {(first + timedelta(day)).date() for day in holidays}


def loud_mornings(seed, packages=150, mornings=40):
    """Return what `check` warned of on each of a sound estate's last mornings on which it was not OK."""
    runs, rows, _ = estate(seed, packages)
    found = {}
    for back in range(mornings):
        now = runs[-1].start.replace(hour=8) - timedelta(back)
        catalog = catalog_of(*(run for run in runs if run.start < now), now=now)
        findings = find_all(Analysis(catalog, readings=Readings(rows)))
        if loud := [each.summary for each in findings if each.severity != "info"]:
            found[now.date()] = loud
    return found


def harms_near_a_holiday(seed):
    """Return the harmed loads of an estate that were missed, and how many there were.

    Each harm is on its last holiday or a day beside it, and some feeds were empty once before.
    """
    random = Random(seed)
    runs, rows, holidays = estate(seed, 30, 70)
    holiday, harmed = max(holidays), set()
    for package in random.sample(range(1, 31), 4):
        own = {(run.start.date() - holiday).days: run.id for run in runs if run.package_id == package}
        day = random.choice([-1, 0, 1])
        ordinary = min(rows[own[day]], *(rows[own[day - 7 * weeks]] for weeks in (1, 2, 3)))
        if ordinary > 100:
            rows[own[day]] = round(ordinary * random.choice([0, 0.1]))
            rows[own[random.randrange(-20, -8)]] *= random.randrange(2)
            harmed.add(own[day])
    now = datetime.combine(holiday, time(8)) + timedelta(1)
    catalog = catalog_of(*(run for run in runs if run.start < now), now=now)
    found = open_thin(Analysis(catalog, readings=Readings(rows)))
    return harmed - {load.run.id for thin in found.values() for load in thin}, len(harmed)


def harms_on_an_unseen_day(seed):
    """Return the kind of day, and the harmed loads that `check` did not warn of, the next morning or later.

    Three office feeds fall to their weekend level, on a kind of day that was never light before.
    """
    random = Random(seed)
    kind, month = random.choice(UNSEEN_DAYS), date(2026, random.choice([5, 7, 9, 10, 12]), 1)
    day = {
        "first of a month": month,
        "last of a month": month - timedelta(1),
        "public holiday": random.choice(PUBLIC_HOLIDAYS),
    }.get(kind, date(2026, 1, 6) + timedelta(random.randrange(4), weeks=random.randrange(48)))
    before = random.randint(1, day.weekday()) if kind == "first week" else random.randint(15, 27)
    after = random.randint(14, 26) if kind == "first week" else random.choice([0, random.randint(1, 26)])
    noise, runs, rows, harmed = random.choice(["steady", "long tails"]), [], {}, set()
    for night, package in product(range(-before, after + 1), (1, 2, 3)):
        start = datetime.combine(day + timedelta(night), time(1, package))
        runs.append(Execution(len(runs) + 1, None, package, "S", "P", start, start + timedelta(seconds=50)))
        share = 1 if night and start.weekday() < 5 else 0.05
        rows[len(runs)] = round(20_000 * package * share * _noise(noise, random, 0))
        harmed |= set() if night else {len(runs)}
    return kind, harmed.difference(*Feed({}, runs, rows, harmed, start.replace(hour=8), set()).accused())


def is_taken_for_a_full_load(seed):
    """Whether `check` did not warn of an old thin night of a steady incremental feed that shows no mark."""
    random = Random(seed)
    runs = [row(id, 1, start=24 * id) for id in range(1, 61)]
    noise, growth, lost = random.choice([0, 0.004, 0.02]), random.choice([1, 1.001]), random.randint(10, 50)
    rows = {run.id: round(96_000 * growth**run.id * random.gauss(1, noise)) for run in runs}
    rows[lost] = round(rows[lost] * random.choice([0, 0.02, 0.3]))
    return lost not in Feed({}, runs, rows, set(), runs[-1].end, {lost}).accused()[1]


def after_an_empty_night(seed):
    """Return what became of an old empty night's rows and mark, and whether `check` misjudged them.

    Rows that came need no plain reload, and missing ones a warning. Only the mark can tell in a noisy feed.
    """
    random = Random(seed)
    fate = random.choice(["mark stayed, rows came", "mark stayed, rows never came", "mark moved"])
    spread = random.choice([0.03, 0.08, 0.3] if "rows came" in fate else [0.03, 0.08])
    empty = random.randint(30, 50)
    runs = [row(id, 1, start=24 * id) for id in range(1, 61)]
    rows = {run.id: round(20_000 * random.lognormvariate(0, spread)) for run in runs}
    rows |= {empty: 0, empty + 1: rows[empty + 1] + rows[empty] * (fate == "mark stayed, rows came")}
    movers = [run for run in runs if rows[run.id] or fate == "mark moved"]
    moves = [MarkMove(1, str(b.start), str(a.start), b.id, 1, None) for a, b in pairwise(movers)]
    mark = Mark(1, "ERP", "Orders", "Last", moves[-1].value, moves[-1].previous_value, runs[-1].id, 1)
    catalog = replace(catalog_of(*runs), marks=[mark])
    readings = Readings(rows, unmoved=left_unmoved(catalog, [runs[empty - 1]], {1: moves}))
    advice = [f.advice for f in old_gaps(Analysis(catalog, readings=readings)) if f.severity != "info"]
    is_wrong = any(MARK_STAYED not in each for each in advice) if "rows came" in fate else not advice
    return fate, is_wrong


def sweep(seeds):
    """Return the tally, and the seeds and traits of what was judged wrongly."""
    tally, wrong = Counter(), []
    for seed in seeds:
        healthy, spoiled = generate(seed), generate(seed, plant=True)
        (accused, of_old), (fresh, older) = healthy.accused(), spoiled.accused()
        missed, forgotten = spoiled.planted - fresh, spoiled.earlier - fresh - older
        tally.update(accused_of_old=bool(of_old), planted_old=len(spoiled.earlier), missed_old=len(forgotten))
        wrong += [("accused of an old load", seed, healthy.traits)] if of_old else []
        wrong += [("missed an old load", seed, spoiled.traits)] if forgotten else []
        tally.update(healthy=1, accused=bool(accused), planted=len(spoiled.planted), missed=len(missed))
        beside, planted = harms_near_a_holiday(seed) if seed % 4 == 0 else ((), 0)
        tally.update(planted_near_a_holiday=planted, missed_near_a_holiday=len(beside))
        wrong += [("missed near a holiday", seed, beside)] if beside else []
        kind, unseen = harms_on_an_unseen_day(seed)
        tally.update(outages_on_an_unseen_day=1, missed_on_an_unseen_day=bool(unseen))
        wrong += [("missed on an unseen day", seed, kind)] if unseen else []
        wrong += [("taken for a full load", seed)] * is_taken_for_a_full_load(seed)
        fate, is_misjudged = after_an_empty_night(seed)
        wrong += [("misjudged an empty night", seed, fate)] * is_misjudged
        wrong += [("accused", seed, healthy.traits)] if accused else []
        wrong += [("missed", seed, spoiled.traits)] if missed else []
    return tally, wrong


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:3]))
    if "mornings" in sys.argv:
        for seed in seeds:
            loud = loud_mornings(seed)
            print(f"{seed}: OK on {40 - len(loud)} of 40 mornings", *list(loud.items())[-1:], flush=True)
    else:
        found, mistakes = sweep(seeds)
        print(*mistakes, dict(found), sep="\n")
