"""Whole commands, start-up included, on snapshots of old, busy and wide catalogs.

Each ratio is from one run of this benchmark. The snapshots are made once, and kept in build/benchmarks.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from dataclasses import dataclass, replace
from datetime import timedelta
from io import StringIO
from pathlib import Path
from random import Random

from sqlalchemy import Engine

from benchmarks._estate import NOW, fill, play_year, run_batch
from benchmarks._measuring import best_seconds, counting, machine
from benchmarks.catalog import FOLDER, latest_rows
from catalog_admin.cli.main import run as run_command
from catalog_admin.db import tables
from catalog_admin.db.files.local import LocalSource, sqlite_engine
from catalog_admin.domain.catalog.catalog import Catalog, NowFrom
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.service.files import Contents, save_snapshot
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.work import Work

_RUNS_PLAYED, _REPEATS = 250, 40
# The peak that the system reports to a parent includes the parent's own, so the command reports it.
_WITH_PEAK_MEMORY = """
import atexit, runpy, sys
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
runpy.run_module("catalog_admin", run_name="__main__")
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float


def snapshot(name: str, make: Callable[[], tuple[Catalog, int]]) -> Path:
    """Return the snapshot of this name. `make` gives a catalog, and for how many years to repeat it."""
    path = FOLDER / f"{name}.bimlsnap"
    if not path.exists():
        print(f"Making {path.name}, which takes a few minutes.", flush=True)
        FOLDER.mkdir(parents=True, exist_ok=True)
        with closing(LocalSource(sqlite_engine(None), name, lambda: (NOW, NowFrom.SERVER))) as source:
            tables.metadata.create_all(source.engine)
            fill(source.engine, *make())
            source.detect(Work())
            save_snapshot(Session(source, SourceKind.SERVER, name, name), path, Contents(), Work())
    return path


def one_batch(every: timedelta) -> tuple[Catalog, int]:
    """Return a million rows of one batch of 100 packages, which fails once in 250 runs."""
    random, ids = Random(3), range(1, 101)
    world = Simulation([Package(id, "DW", f"Load_{id:03}" if id > 1 else "Batch") for id in ids])
    for left in range(_RUNS_PLAYED, 0, -1):
        run_batch(world, ids, NOW - left * every, left == _RUNS_PLAYED // 2, random, seconds=(120, 200))
    played, runs, counted = world.catalog(NOW), [], set()
    for number in range(_REPEATS):
        shift, back = number * len(played.executions), (_REPEATS - 1 - number) * _RUNS_PLAYED * every
        for run in played.executions:
            parent_id, start = run.parent_id and run.parent_id + shift, run.start - back
            runs.append(replace(run, id=run.id + shift, parent_id=parent_id, start=start, end=run.end - back))
            if run.id in played.counted and start > NOW - timedelta(days=90):
                counted.add(run.id + shift)
    return replace(played, executions=runs, counted=frozenset(counted)), 1


def cost(*words: object, runs: int = 2) -> Cost:
    """Return the best time and the peak memory of a command in a process of its own."""
    costs = []
    for _ in range(runs):
        began = time.perf_counter()
        command = [sys.executable, "-c", _WITH_PEAK_MEMORY, *map(str, words)]
        done = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
        )
        assert done.returncode in ((0, 1, 2) if words[0] == "check" else (0,)), done.stderr
        kilobytes = int(done.stderr.rpartition("VmHWM:")[2].split()[0])
        costs.append(Cost(time.perf_counter() - began, kilobytes / 1024))
    return min(costs, key=lambda each: each.seconds)


def load_on_database(*words: object) -> str:
    """Return the statements that a command sends and the rows that it fetches, as two cells."""
    with counting(Engine) as cursors, redirect_stdout(StringIO()):
        run_command(list(map(str, words)), lambda _: None)
    return f"{len(cursors)} | {sum(cursor.rows for cursor in cursors):,}"


def ranking_seconds(path: Path) -> float:
    """Return the time of the query that ranks every row, without the index that only snapshots have."""
    engine = sqlite_engine(path, read_only=True)
    query = str(latest_rows().compile(engine, compile_kwargs={"literal_binds": True}))
    query = query.replace('FROM bfx."Execution"', 'FROM "Execution" NOT INDEXED').replace("bfx.", "")
    with engine.connect() as connection:
        return best_seconds(lambda: connection.exec_driver_sql(query).all(), runs=1)


def ratios(old: dict[int, Path]) -> None:
    print("| Work | Time | Against | Ratio |\n|---|---|---|---|")

    def report(name: str, seconds: float, other: str, other_seconds: float) -> None:
        ratio = max(seconds / other_seconds, other_seconds / seconds)
        way = "faster" if seconds < other_seconds else "slower"
        print(
            f"| {name} | {seconds:.2f} s | {other}, {other_seconds:.2f} s | {ratio:.1f}x {way} |", flush=True
        )

    status = {
        years: cost("status", "--file", path, "--format", "json").seconds for years, path in old.items()
    }
    for years, path in old.items():
        report(f"status, {years} years", status[years], "ROW_NUMBER", ranking_seconds(path))
    report(
        "explain, five years back",
        cost("explain", 2_500_000, "--file", old[10]).seconds,
        "status",
        status[10],
    )
    busy, nightly = (
        cost("check", "--file", snapshot(name, lambda every=every: one_batch(every)))
        for name, every in (("five-minute", timedelta(minutes=5)), ("nightly", timedelta(days=1)))
    )
    report(f"check, 5-minute batch ({busy.megabytes:.0f} MB)", busy.seconds, "nightly", nightly.seconds)
    wide = snapshot("wide", lambda: (play_year(400, days=28), 1))
    table, as_json = (cost("status", "--file", wide, "--format", form).seconds for form in ("table", "json"))
    report("status of 20,000 packages, as a table", table, "JSON", as_json)


def each_command(path: Path) -> None:
    print("\n| Command, 10 years | Time | Memory | Statements | Rows fetched |\n|---|---|---|---|---|")
    batch = ("--batch", "Batch_00")
    for words in (
        *(("status",), ("check",), ("skips",), ("gaps",), ("errors",), ("window",), ("progress",)),
        *(("explain", 2_500_000), ("precedence", *batch), ("rerun-plan", *batch), ("skips", "--all")),
    ):
        spent, name = cost(*words, "--file", path, runs=1), " ".join(map(str, words))
        load = load_on_database(*words, "--file", path)
        print(f"| {name} | {spent.seconds:.1f} s | {spent.megabytes:,.0f} MB | {load} |", flush=True)


def main() -> None:
    print(machine())
    if sys.platform != "linux":
        print("This benchmark measures memory as Linux reports it, and runs only there.")
        return
    with tempfile.TemporaryDirectory() as home:
        os.environ["CATALOG_ADMIN_HOME"] = home
        old = {
            years: snapshot(f"years-{years}", lambda years=years: (play_year(), years)) for years in (4, 10)
        }
        ratios(old)
        each_command(old[10])


if __name__ == "__main__":
    main()
