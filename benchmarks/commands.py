"""Whole commands, start-up included, on snapshots of old, busy and wide catalogs.

Each ratio is from one run of this benchmark. The snapshots are made once, and kept in build/benchmarks.
Name parts to run only those: ratios, costs, history.
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random

from benchmarks._estate import NOW, fill, play_year, run_batch
from benchmarks._measuring import best_seconds, machine
from benchmarks.catalog import FOLDER, latest_rows
from catalog_admin.db import tables
from catalog_admin.db.files.local import LocalSource, sqlite_engine
from catalog_admin.domain.catalog.catalog import Catalog, NowFrom
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.service.files import Contents, save_snapshot
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.work import Work

_ROOT = Path(__file__).parents[1]
_RUNS_PLAYED, _REPEATS = 250, 40
_ROUNDS = 5
_BATCH = ("--batch", "Batch_00")
_COMMANDS = (
    *(("status",), ("check",), ("skips",), ("gaps",), ("errors",), ("window",), ("progress",), ("marks",)),
    *(("settings",), ("explain", 2_500_000), ("precedence", *_BATCH), ("rerun-plan", *_BATCH)),
    *(("slower", *_BATCH), ("volumes", "--package", "Load_00_001"), ("report", "--out", "report.html")),
)
_WHOLE_HISTORY = (
    ("skips", "--all"),
    ("errors", "--all"),
    ("window", "--all"),
    ("gaps", "--from", "2017-01-01"),
)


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


def run(module: str, *words: object) -> tuple[float, str]:
    """Run a command in a process of its own, and return its seconds and its standard error."""
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, words)],
        cwd=os.environ["CATALOG_ADMIN_HOME"],
        env=os.environ | {"PYTHONPATH": str(_ROOT)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    assert done.returncode in ((0, 1, 2) if words[0] == "check" else (0,)), done.stderr
    return time.perf_counter() - began, done.stderr


def command(*words: object) -> Callable[[], float]:
    return lambda: run("catalog_admin", *words)[0]


def ranking_seconds(path: Path) -> float:
    """Return the time of the query that ranks every row, without the index that only snapshots have."""
    engine = sqlite_engine(path, read_only=True)
    query = str(latest_rows().compile(engine, compile_kwargs={"literal_binds": True}))
    query = query.replace('FROM bfx."Execution"', 'FROM "Execution" NOT INDEXED').replace("bfx.", "")
    with engine.connect() as connection:
        return best_seconds(lambda: connection.exec_driver_sql(query).all(), runs=1)


def report_ratio(name: str, work: Callable[[], float], other_name: str, other: Callable[[], float]) -> None:
    """Print the best time of each. They take turns, so that a slow spell of the machine falls on both."""
    seconds, other_seconds = map(min, zip(*((work(), other()) for _ in range(_ROUNDS)), strict=True))
    ratio = max(seconds / other_seconds, other_seconds / seconds)
    way = "faster" if seconds < other_seconds else "slower"
    print(
        f"| {name} | {seconds:.2f} s | {other_name}, {other_seconds:.2f} s | {ratio:.1f}x {way} |", flush=True
    )


def old(years: int) -> Path:
    return snapshot(f"years-{years}", lambda: (play_year(), years))


def busy() -> Path:
    return snapshot("five-minute", lambda: one_batch(timedelta(minutes=5)))


def status(path: Path, form: str = "json") -> Callable[[], float]:
    return command("status", "--file", path, "--format", form)


def ratios() -> None:
    print("| Work | Time | Against | Ratio |\n|---|---|---|---|")
    for years in (4, 10):
        ranking = partial(ranking_seconds, old(years))
        report_ratio(f"status, {years} years", status(old(years)), "ROW_NUMBER", ranking)
    report_ratio("status, 10 years", status(old(10)), "starting alone", command("status", "--help"))
    explain = command("explain", 2_500_000, "--file", old(10))
    report_ratio("explain, five years back", explain, "status", status(old(10)))
    nightly = snapshot("nightly", lambda: one_batch(timedelta(days=1)))
    checks = command("check", "--file", busy()), command("check", "--file", nightly)
    report_ratio("check, 5-minute batch", checks[0], "nightly", checks[1])
    wide = snapshot("wide", lambda: (play_year(400, days=28), 1))
    report_ratio("status of 20,000 packages, as a table", status(wide, "table"), "JSON", status(wide))


def report_costs(path: Path, commands: Iterable[Sequence[object]]) -> None:
    print(f"\n| On {path.stem} | CPU time | Memory | Statements | Rows fetched |\n|---|---|---|---|---|")
    for words in commands:
        _, said = run("benchmarks._command", *words, "--file", path)
        seconds, megabytes, statements, rows = json.loads(said.splitlines()[-1])
        name = " ".join(map(str, words))
        print(f"| {name} | {seconds:.1f} s | {megabytes:,.0f} MB | {statements:,} | {rows:,} |", flush=True)


def costs() -> None:
    report_costs(old(10), _COMMANDS)
    report_costs(busy(), (("status",), ("check",), ("skips",), ("gaps",)))


def history() -> None:
    report_costs(old(10), _WHOLE_HISTORY)


PARTS = {part.__name__: part for part in (ratios, costs, history)}


def main(names: list[str]) -> None:
    print(machine())
    if sys.platform != "linux":
        print("This benchmark measures memory as Linux reports it, and runs only there.")
        return
    compileall.compile_dir(_ROOT / "catalog_admin", quiet=1)  # as installing does
    with tempfile.TemporaryDirectory() as home:
        os.environ["CATALOG_ADMIN_HOME"] = home
        for name in names or PARTS:
            PARTS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
