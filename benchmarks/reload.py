"""The CPU time of the plan to reload 5,000 thin packages, each with a mark and 30 nights of history."""

import gc
import os
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from random import Random

from benchmarks.histories import NOW
from catalog_admin.domain.catalog.rows import Mark, MarkMove, Package, RowCount
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.service import changes
from catalog_admin.service.opening import open_target
from catalog_admin.service.reloading import planned_reload
from catalog_admin.work import Work
from tests.support import write_export

NIGHTS, SIZE, THIN_NIGHTS_AGO = 30, 100, 3


def write_catalog(folder: Path, batches: int) -> Path:
    """Write nightly batches in which every package was thin on one recent night."""
    random, ids = Random(3), range(1, batches * (SIZE + 1) + 1)
    world = Simulation(Package(id, "Project", f"P{id}") for id in ids)
    counts, moves, marks = [], [], dict[int, Mark]()
    for night in range(NIGHTS, 0, -1):
        for number, batch in enumerate(ids[:: SIZE + 1]):
            at = NOW - timedelta(days=night, hours=-2, minutes=-25 * number, seconds=random.randrange(60))
            parent = world.start(batch, at)
            for id in range(batch + 1, batch + SIZE + 1):
                run, mark = world.start(id, at, parent), str(at)
                world.finish(run, at := at + timedelta(seconds=random.uniform(4, 8)))
                rows = random.randint(9_000, 11_000) // (20 if night == THIN_NIGHTS_AGO else 1)
                counts.append(RowCount(run, "", "Select", rows))
                values = mark, marks[id].value if id in marks else "1900-01-01", run, id, at
                moves.append(MarkMove(id, *values))
                marks[id] = Mark(id, "ERP", f"Table{id}", "LastLoadDate", *values)
            world.finish(parent, at)
    catalog = replace(world.catalog(NOW), marks=list(marks.values()))
    return write_export(folder, catalog, (), counts, mark_moves=moves)


def main(scale: float) -> None:
    batches = max(round(50 * scale), 1)
    export = write_catalog(Path(os.environ["CATALOG_ADMIN_HOME"], "export"), batches)
    with closing(open_target(export, Work())) as session:
        gc.disable()  # Neither the window nor a command collects during a read.
        began = time.process_time()
        analysis = session.read(Work()).worked_out()
        find_all(analysis)
        checked = time.process_time()
        request = Reload(analysis.catalog.packages.keys(), (NOW - timedelta(days=7)).date())
        _, plan = planned_reload(session, request, Work())
        planned = time.process_time()
        changes.prepare(session, request, Work())
        previewed = time.process_time()
    assert len(plan.change.edits) >= batches * SIZE
    cost = f"{planned - checked:.1f} s, or {previewed - planned:.1f} s with its preview"
    against = f"{(planned - checked) / (checked - began):.2f}x the check before it"
    print(f"| The plan to reload {batches * SIZE:,} thin packages | {cost} | {against} |")


if __name__ == "__main__":
    main(float(sys.argv[1]))
