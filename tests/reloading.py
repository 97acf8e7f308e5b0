"""A warehouse that loads from simulated sources, with known truth about every row.

`python -m tests.reloading FIRST LAST` plans and follows a reload for each seed, and counts what went wrong.
"""

import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import product
from random import Random

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.rows import Mark, MarkMove, Package, RowCount
from catalog_admin.domain.changes.model import MARK_VALUE, NEXT_LOAD, Table
from catalog_admin.domain.changes.reload import plan_reload
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.coverage.dates import date_range
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.domain.ledger.set_back import MadeReload, Rewind, set_back_by_hand
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.volumes.needs import Readings

FIRST_DAY = datetime(2026, 3, 2)
NIGHTLY, ORDERS, INVOICES, PAYMENTS, STOCK, MARTS, SALES = range(1, 8)
PACKAGES = [
    Package(id, "DW", name)
    for id, name in enumerate(["Nightly", "Orders", "Invoices", "Payments", "Stock", "Marts", "Sales"], 1)
]
INCREMENTAL = (ORDERS, INVOICES, PAYMENTS)
STEPS = {NIGHTLY: (*INCREMENTAL, STOCK), MARTS: (SALES,)}  # Marts follows Nightly. Stock takes one day a run.
ROWS_IN_A_LOT = 100
EVEN, OFFICE = [1] * 7, [0.2, 2, 2, 2, 2, 1.6, 0.2]  # by the night that loads them, from Monday's


def day(number, hour=0.0):
    return FIRST_DAY + timedelta(days=number, hours=hour)


@cache
def _lots_before(night, many, seconds):
    """The times of so many lots, spread evenly over the seconds before a night's load."""
    first = day(night, 1) - timedelta(seconds=seconds)
    return tuple(first + timedelta(seconds=seconds * (2 * at + 1) // (2 * many)) for at in range(many))


@dataclass
class Source:
    """Lots of rows, each known by its time. Some are held back, and keep their times when they come."""

    times: list
    held_back: set = field(default_factory=set)

    def between(self, after, until):
        own = self.times[bisect_right(self.times, after) : bisect_right(self.times, until)]
        return [time for time in own if time not in self.held_back]


class Site:
    """Orders has a date for a mark, Invoices a number, and Payments a row version."""

    def __init__(
        self,
        seed=1,
        days=60,
        noise=0.05,
        logs_moves=True,
        counts_rows=True,
        expiry=0,
        week=EVEN,
        fills_once=False,
    ):
        """With `fills_once`, a night's rows come in the hour before its load, and not all day."""
        self.random, self.logs_moves, self.counts_rows = Random(seed), logs_moves, counts_rows
        self.simulation, self.now = Simulation(PACKAGES, expiry), day(0)
        self.sources = {
            id: Source(self._times(days, noise, week, 3600 if fills_once else 86_400)) for id in INCREMENTAL
        }
        self.marks = {
            id: Mark(id, "ERP", PACKAGES[id - 1].name, "Last", written(id, day(-1, 1))) for id in INCREMENTAL
        }
        self.moves, self.rows, self.made = [], {}, []
        self.target = defaultdict(Counter)  # how often each package has added each lot, or Stock each day
        self.preferences = Preferences(backfill=Backfill({STOCK: FIRST_DAY.date()}))

    def _times(self, days, noise, week, seconds):
        lots = (max(round(self.random.gauss(48, 48 * noise) * week[n % 7]), 1) for n in range(days))
        return [time for night, many in enumerate(lots) for time in _lots_before(night, many, seconds)]

    def hold_back(self, package, night, share=0.9):
        """The source lacks most rows of one night, but not the newest, so that the mark passes them."""
        own = self.sources[package].between(day(night - 1, 1), day(night, 1))[:-1]
        self.sources[package].held_back.update(
            self.random.sample(own, min(round(share * (len(own) + 1)), len(own)))
        )
        return self

    def deliver(self, but_least=False):
        for source in self.sources.values():
            nights = grouped(sorted(source.held_back), lambda time: (time - day(0, 1)).days).values()
            source.held_back = set(min(nights, key=len, default=()) if but_least else ())
        return self

    def nights(self, first, end):
        for number in range(first, end):
            self.run(day(number, 1))
        return self

    def run(self, time, fails=None, after_moving=False, batches=(NIGHTLY, MARTS)):
        self.now = began = time
        for batch in batches:
            top = self.simulation.start(batch, self.now)
            is_whole = all(self._load(id, top, began, id == fails, after_moving) for id in STEPS[batch])
            (self.simulation.finish if is_whole else self.simulation.fail)(top, self.now)
            self.now += timedelta(seconds=3)
            if not is_whole:
                break
        return self

    def run_alone(self, package, time):
        self.now = time
        self._load(package, None, time, False, False)
        return self

    def _load(self, id, top, until, fails, after_moving):
        run = self.simulation.start(id, self.now, top)
        works = self.simulation.works(run)
        self.now += timedelta(seconds=self.random.uniform(200, 900) if works else 0.05)
        lots = self.sources[id].between(read(id, self.marks[id].value), until) if id in INCREMENTAL else []
        if works and lots and (after_moving or not fails):
            self.move(id, written(id, max(lots)), run)
        if works and fails:
            self.simulation.fail(run, self.now)
            return False
        if works:
            self.target[id].update(lots if id in INCREMENTAL else [until.date()])
            self.rows[run] = ROWS_IN_A_LOT * (len(lots) if id in INCREMENTAL else 50)
        self.simulation.finish(run, self.now)
        return True

    def move(self, id, value, run):
        before = self.marks[id].value
        self.marks[id] = replace(
            self.marks[id],
            value=value,
            previous_value=before,
            execution_id=run,
            package_id=id,
            set_at=self.now,
        )
        self.moves += [MarkMove(id, value, before, run, id, self.now)] * self.logs_moves

    def set_mark(self, id, value):
        self.marks[id] = replace(self.marks[id], value=value)

    def unsafe(self, *ids):
        self.preferences = self.preferences.with_unsafe(ids)
        return self

    def at(self, time):
        self.now = time
        return self

    def lacking(self, id):
        """The lots that the source has, up to the mark, and that the warehouse has not."""
        passed = self.sources[id].between(datetime.min, read(id, self.marks[id].value))
        return [time for time in passed if not self.target[id][time]]

    def doubled(self, id):
        return [each for each, times in self.target[id].items() if times > 1]

    @property
    def catalog(self):
        catalog = self.simulation.catalog(self.now)
        movers = frozenset(move.execution_id for move in self.moves)
        counted = frozenset(self.rows if self.counts_rows else ())
        return replace(catalog, marks=list(self.marks.values()), mark_movers=movers, counted=counted)

    @property
    def tables(self):
        """For `serve` and `write_export`."""
        counts = [RowCount(id, "", "Select", rows) for id, rows in self.rows.items() if self.counts_rows]
        return {"row_counts": counts, "mark_moves": self.moves}

    def analysis(self):
        moves = grouped(self.moves, lambda move: move.mark_id)
        reloads = [
            MadeReload(
                aim,
                number,
                time,
                last := change.latest[aim.package_id],
                [
                    Rewind(
                        self.marks[edit.key],
                        edit.old[MARK_VALUE],
                        edit.new[MARK_VALUE],
                        [move for move in moves.get(edit.key, ()) if move.execution_id > last],
                    )
                    for edit in change.of(Table.MARKS)
                    if edit.package_id == aim.package_id
                ],
            )
            for number, (time, change) in enumerate(self.made, 1)
            for aim in change.reloads
        ]
        readings = Readings(dict(self.rows) if self.counts_rows else {})
        reloads += set_back_by_hand(catalog := self.catalog, moves)
        return Analysis(catalog, self.preferences, readings=readings, reloads=reloads)

    def coverage(self, first=0, last=None, ids=None):
        return Coverage(
            self.analysis(), date_range(self.now, day(first).date(), last and day(last).date()), ids
        )

    def plan(self, first, last=None, ids=STEPS[NIGHTLY], **options):
        request = Reload(ids, day(first).date(), last and day(last).date(), **options)
        return plan_reload(self.coverage(first, last, ids), request, grouped(self.moves, lambda m: m.mark_id))

    def apply(self, change):
        for edit in change.of(Table.MARKS):
            self.set_mark(edit.key, edit.new[MARK_VALUE])
        for edit in change.of(Table.RUNS):
            self.simulation._store(replace(self.simulation.rows[edit.key], next_load=edit.new[NEXT_LOAD]))
        self.made.append((self.now, change))
        return self

    def follow(self, plan):
        """Make the change, and run what the plan says: now, unless it says to wait for the schedule."""
        self.apply(plan.change)
        if any(step.repeats for step in plan.to_run):
            return self.run(day((self.now - day(0, 1)).days + 1, 1))
        return self.run(self.now + timedelta(minutes=5), batches=[step.batch.id for step in plan.to_run])

    def run_each_alone(self, plan):
        self.apply(plan.change)
        for aim in plan.change.reloads:
            self.run_alone(aim.package_id, self.now + timedelta(minutes=1))
        return self

    def verdicts(self):
        return {id: own[-1].verdict for id, own in self.analysis().proofs.by_package.items()}


def written(id, time):
    seconds = round((time - day(-9)).total_seconds())
    return {ORDERS: str(time), INVOICES: str(seconds), PAYMENTS: f"0x{seconds:016X}"}[id]


def read(id, value):
    return datetime.fromisoformat(value) if id == ORDERS else day(-9) + timedelta(seconds=int(value, 0))


def troubled(seed, week=EVEN, fills_once=False):
    """Return a site whose last ten nights had up to four mishaps, and whose sources are whole again."""
    random = Random(seed)
    site = Site(
        seed,
        noise=random.choice([0.02, 0.05, 0.1]),
        expiry=random.choice([0, 0, 16]),
        week=week,
        fills_once=fills_once,
    ).nights(0, 35)
    site.unsafe(*(id for id in INCREMENTAL if random.random() < 0.25))
    kinds = ["thin", "thin", "thin", "fails", "fails after moving", "no start"]
    mishaps = {night: random.choice(kinds) for night in random.sample(range(35, 45), random.randint(1, 4))}
    for night in range(35, 45):
        mishap, package = mishaps.get(night, ""), random.choice(INCREMENTAL)
        for id in random.sample(INCREMENTAL, random.randint(1, 3)) if mishap == "thin" else ():
            site.hold_back(id, night, random.choice([0.85, 0.95, 1]))
        if mishap != "no start":
            site.run(day(night, 1), package if "fails" in mishap else None, "moving" in mishap)
        if "fails" in mishap and random.random() < 0.5:
            site.run(day(night, random.uniform(4, 7)))
    return site.at(day(44, random.uniform(9, 20)))


def trial(seed, is_delivered=True, week=EVEN, fills_once=False):
    """Follow the plan for a troubled site, and return what went wrong.

    If `is_delivered` is None, the sources get back all but the rows of their lightest thin night.
    Where they fill once a night, each package is reloaded at once and by itself.
    """
    site, wrong = troubled(seed, week, fills_once), []
    unsafe = {*site.preferences.unsafe_ids, STOCK}
    doubled = {id: site.doubled(id) for id in unsafe}
    plan = (site if is_delivered is False else site.deliver(but_least=is_delivered is None)).plan(35)
    is_warned = "holiday" in " ".join(plan.warnings)
    shown = site.coverage(35)
    gaps = {gap.cell.package.id for gap in (*shown.missing, *shown.thin)}
    is_noted = bool(shown.analysis.volumes.holidays)  # The catalog cannot tell an outage from a holiday.
    wrong += ["lacks rows unseen" for id in INCREMENTAL if site.lacking(id) and not (id in gaps or is_noted)]
    plan = site.plan(35, every_load=True) if is_warned else plan
    site.run_each_alone(plan) if fills_once else site.follow(plan)
    site.nights(night := (site.now - day(0, 1)).days + 1, night + 1).deliver()
    named, verdicts = {each.package.id for each in plan.by_hand}, site.verdicts()
    for id in INCREMENTAL:
        lacks, is_proved = bool(site.lacking(id)), verdicts.get(id) == Verdict.RECOVERED
        wrong += ["rows left behind"] * bool(lacks and is_delivered and not (id in unsafe and id in named))
        wrong += ["recovered, but lacks rows"] * (lacks and is_proved)
        is_accused = verdicts.get(id) not in (None, Verdict.RECOVERED, Verdict.CANNOT_TELL)
        wrong += ["whole, but called short"] * (is_accused and not lacks)
    wrong += ["unsafe repeated"] * any(site.doubled(id) != before for id, before in doubled.items())
    return wrong, Counter(verdicts.values())


if __name__ == "__main__":
    states = {True: "whole", False: "still lacking", None: "lacking its lightest night"}
    fills = {False: "all day", True: "once a night, reloaded at once,"}
    for week, once, delivered in product((EVEN, OFFICE), fills, states):
        found = {seed: trial(seed, delivered, week, once) for seed in range(*map(int, sys.argv[1:3]))}
        verdicts = sum((own for _, own in found.values()), Counter())
        print(
            f"Week {week}, source filled {fills[once]} and {states[delivered]}:",
            *map("{0[1]} {0[0]}".format, verdicts.items()),
        )
        print({seed: wrong for seed, (wrong, _) in found.items() if wrong})
