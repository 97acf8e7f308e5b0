"""Seeded histories with jitter, failures, reruns, silent skips and row counts, saved as snapshots.

`python -m benchmarks.histories estate|frequent RUNS FILE` writes one.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catalog_admin.db import tables
from catalog_admin.db.files.copying import Contents
from catalog_admin.db.files.local import CopyInfo, LocalSource, sqlite_engine
from catalog_admin.db.files.rows import table_rows
from catalog_admin.db.files.snapshot import write_snapshot
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.work import Work

NOW = datetime(2027, 1, 3, 23, 59)
DAY = 86_400
COUNTS_KEPT = 90 * DAY
_MIDNIGHT = np.datetime64("2027-01-04", "us")  # Times are seconds from here, a Monday, so all are negative.
_WEEK = np.array([1.2, 1, 1, 1, 0.9, 0.4, 0.3])  # of a load's rows, from Monday


@dataclass(frozen=True)
class Batch:
    """A batch and its schedule. Times are in seconds."""

    every: int
    offset: int
    takes: int
    jitter: int
    fails: float  # the share of its attempts
    rerun: float  # the share of its failures. The others leave flags for the next cycle to skip on.
    size: int = 100  # packages, with the batch's own
    retired: bool = False  # after the first tenth of the history


# 5,000 packages and half a million runs a year: 12 nightly batches, 9 weekly, 24 four-weekly and 5 retired.
ESTATE = [
    Batch(days * DAY, n % days * DAY + n * 1500, 1100, 60, 0.02, 0.7, retired=n >= 45)
    for n, days in enumerate([1] * 12 + [7] * 9 + [28] * 24 + [1] * 5)
]
FREQUENT = [Batch(300, 0, 160, 8, 0.004, 0)]


@dataclass(frozen=True)
class Attempt:
    """One run of a batch. Each array has the batch's own row, and then those of the packages that started."""

    packages: NDArray[np.int64]
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    moved: NDArray[np.int64]  # or -1, where nothing was counted
    failed: bool


def _attempts(batch: Batch, first_package: int, span: float) -> Iterator[Attempt]:
    """Play a batch whose packages run one after another. Those done before a failure skip next time."""
    random = np.random.default_rng(first_package)
    size = batch.size - 1
    usual_seconds = random.lognormal(0, 0.6, size)
    usual_seconds *= batch.takes / usual_seconds.sum()
    usual_rows = random.lognormal(8 if batch.every >= DAY else 5, 1.5, size)
    noise, has_week = random.uniform(0.03, 0.25, size), random.random(size) < 0.5
    flagged = 0
    first = batch.offset - int((span + batch.offset) // batch.every) * batch.every
    for due in range(first, -int(0.9 * span) if batch.retired else -batch.takes - 60, batch.every):
        at = due + random.uniform(0, batch.jitter)
        while at < -1.5 * batch.takes:
            failed = random.random() < batch.fails
            started = int(random.integers(flagged, size)) + 1 if failed else size
            seconds = usual_seconds * random.lognormal(0, 0.15, size) * random.lognormal(0, 0.08)
            seconds[:flagged] = random.uniform(0.02, 0.06, flagged)
            ends = at + np.cumsum(seconds + 0.01)[:started]
            moved = usual_rows * random.lognormal(0, noise) * np.where(has_week, _WEEK[due // DAY % 7], 1)
            moved = np.where(random.random(size) < 0.0002, 0, random.poisson(moved))  # A few come empty.
            moved[:flagged] = -1
            moved[started - failed :] = -1
            yield Attempt(
                first_package + np.arange(started + 1),
                np.r_[at, ends - seconds[:started]],
                np.r_[ends[-1] + 0.01, ends],
                np.r_[-1, moved[:started]],
                failed,
            )
            flagged = started - 1 if failed else 0
            if not failed or random.random() >= batch.rerun:
                break
            at = ends[-1] + random.uniform(600, 4 * 3600)


def _times(seconds: NDArray[np.float64]) -> list[str]:
    times = _MIDNIGHT + (seconds * 1000).astype("timedelta64[ms]")
    return [text.replace("T", " ") for text in times.astype(str).tolist()]


def _fill(driver: Any, attempts: Sequence[Attempt]) -> None:
    """Insert the attempts' rows, with IDs in the order of their starts."""
    sizes = np.array([len(attempt.packages) for attempt in attempts])
    packages, starts, ends, moved = (
        np.concatenate([getattr(attempt, name) for attempt in attempts])
        for name in ("packages", "starts", "ends", "moved")
    )
    order, firsts = np.argsort(starts, kind="stable"), np.cumsum(sizes) - sizes
    ids = np.argsort(order) + 1
    parents = np.repeat(ids[firsts], sizes)
    parents[firsts] = tables.TOP_LEVEL
    failed = np.array([attempt.failed for attempt in attempts])
    status, next_load = np.full(len(ids), "S"), np.where(np.repeat(failed, sizes), "C", "P")
    broken = np.r_[firsts[failed], (firsts + sizes - 1)[failed]]
    status[broken], next_load[broken] = "F", "R"
    for page in np.array_split(order, len(order) // 50_000 + 1):
        columns = (column[page].tolist() for column in (ids, parents, packages, status, next_load))
        driver.executemany(
            "INSERT INTO Execution VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
            zip(*columns, _times(starts[page]), _times(ends[page]), strict=True),
        )
        counted = page[(moved[page] >= 0) & (starts[page] > -COUNTS_KEPT)]
        driver.executemany(
            "INSERT INTO RowCount VALUES (?, ?, ?, ?)",
            (
                (id, f"Table_{package}", kind, rows)
                for id, package, rows in np.c_[ids[counted], packages[counted], moved[counted]].tolist()
                for kind in ("Select", "Insert")
            ),
        )
    driver.executemany(
        "INSERT INTO ExecutionError VALUES (?1, ?1, ?2, '-1073548784', ?3)",
        zip(ids[broken].tolist(), packages[broken].tolist(), repeat("Query timeout expired")),
    )


def history(batches: Sequence[Batch], runs: int, path: Path | None = None) -> LocalSource:
    """Return a catalog of about this many runs, with no index but the execution's ID, as a server has."""
    rate = sum(batch.size / batch.every * (0.1 if batch.retired else 1) for batch in batches)
    packages, attempts = list[Package](), list[Attempt]()
    for number, batch in enumerate(batches):
        first = len(packages) + 1
        attempts += _attempts(batch, first, runs / rate)
        names = [f"Batch_{number:02}", *(f"Load_{number:02}_{n:03}" for n in range(1, batch.size))]
        packages += (Package(id, f"Project_{number:02}", name) for id, name in enumerate(names, first))
    source = LocalSource(sqlite_engine(path), "History", lambda: (NOW, NowFrom.SERVER))
    tables.metadata.create_all(source.engine)
    with source.engine.begin() as connection:
        for table, rows in table_rows(Simulation(packages).catalog(NOW)).items():
            if rows:
                connection.execute(table.insert(), rows)
        _fill(connection.connection.driver_connection, attempts)
    source.detect(Work())
    return source


def save(batches: Sequence[Batch], runs: int, path: Path) -> Path:
    path.unlink(missing_ok=True)
    with closing(history(batches, runs)) as source:
        write_snapshot(source, CopyInfo(), path, Contents(error_text=True), False, Work())
    return path


if __name__ == "__main__":
    save({"estate": ESTATE, "frequent": FREQUENT}[sys.argv[1]], int(sys.argv[2]), Path(sys.argv[3]))
