"""A seeded ten-year catalog, with no index but the execution's ID.

One year is played through the start rule and repeated. There are 50 batches of 100 packages: 12 run nightly,
9 weekly and 24 every four weeks, and 5 were retired after the first 100 nights.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from random import Random

from sqlalchemy import Engine

from catalog_admin.db import tables
from catalog_admin.db.files.rows import table_rows
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.demo.simulation import Simulation

YEAR = 364  # whole weeks, so that the schedules carry on
LAST_YEAR_BEGINS = datetime(2026, 1, 5)
NOW = LAST_YEAR_BEGINS + timedelta(days=YEAR, minutes=-1)
EVERY_DAYS = [1] * 12 + [7] * 9 + [28] * 24 + [1] * 5
RETIRED_BATCHES, RETIRED_AFTER_DAYS = 5, 100


def play_year(batch_size: int = 100, days: int = YEAR) -> Catalog:
    random = Random(8)
    packages = [
        Package(
            batch * batch_size + n + 1,
            f"Project_{batch:02}",
            f"Load_{batch:02}_{n:03}" if n else f"Batch_{batch:02}",
        )
        for batch in range(len(EVERY_DAYS))
        for n in range(batch_size)
    ]
    world = Simulation(packages)
    for day in range(YEAR - days, YEAR):
        for batch, every in enumerate(EVERY_DAYS):
            retired = batch >= len(EVERY_DAYS) - RETIRED_BATCHES and day >= RETIRED_AFTER_DAYS
            if day % every == batch % every and not retired:
                at = LAST_YEAR_BEGINS + timedelta(days=day, minutes=25 * batch, seconds=random.randrange(60))
                # The year ends with a failure that nobody has rerun, and one the week before.
                fails = random.random() < 0.02 or (batch, YEAR - day) in ((0, 1), (1, 4))
                run_batch(
                    world, range(batch * batch_size + 1, (batch + 1) * batch_size + 1), at, fails, random
                )
    catalog = world.catalog(NOW)
    recent = NOW - timedelta(days=90)  # Older row counts are trimmed.
    return replace(
        catalog, counted=frozenset(id for id in catalog.counted if catalog.by_id[id].start > recent)
    )


def run_batch(
    world: Simulation,
    ids: range,
    at: datetime,
    fails: bool,
    random: Random,
    seconds: tuple[int, int] = (800, 1400),
) -> None:
    """Play one run of a batch, which takes between these `seconds`. Its own ID is the first."""
    batch, failing = world.start(ids[0], at), ids[len(ids) // 2] if fails else None
    for package in ids[1:]:
        run = world.start(package, at, batch)
        at += timedelta(seconds=random.uniform(*seconds) / len(ids) if world.works(run) else 0.2)
        if package == failing:
            world.fail(run, at)
            world.fail(batch, at)
            return
        world.counted |= {run} if world.works(run) else set()
        world.finish(run, at)
    world.finish(batch, at)


def repeated(year: Catalog, years: int) -> Iterator[Execution]:
    """The last repetition keeps the year's own times. The oldest also has a killed run."""
    active = len(year.packages) * (len(EVERY_DAYS) - RETIRED_BATCHES) // len(EVERY_DAYS)
    for number in range(years):
        shift, back = number * len(year.executions), timedelta(days=YEAR * (years - 1 - number))
        for run in year.executions:
            if number == 0 or run.package_id <= active:
                killed = (number, run.id) == (0, 2)
                yield Execution(
                    *(run.id + shift, run.parent_id and run.parent_id + shift, run.package_id),
                    *(("E", "C") if killed else (run.status, run.next_load)),
                    *(run.start - back, None if killed else run.end - back),
                )


def fill(engine: Engine, year: Catalog, years: int) -> None:
    shift = (years - 1) * len(year.executions)
    rest = replace(year, executions=(), counted=frozenset(id + shift for id in year.counted))
    with engine.begin() as connection:
        for table, rows in table_rows(rest).items():
            if rows:
                connection.execute(table.insert(), rows)
    runs = repeated(year, years)
    while page := list(islice(runs, 50_000)):
        append(engine, page)


def append(engine: Engine, runs: list[Execution]) -> None:
    with engine.begin() as connection:
        connection.execute(tables.execution.insert(), table_rows(Catalog(NOW, {}, runs))[tables.execution])
