"""How fast the Timeline page opens and pans a large run, beside a drawing with an item per bar.

python -m benchmarks.timeline [--packages 5000]
"""

import os
import platform
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from datetime import datetime, timedelta
from heapq import heapreplace
from random import Random
from statistics import median, quantiles
from time import perf_counter, process_time

import pyqtgraph as pg
from PySide6.QtCore import QEventLoop, QSize, qVersion
from PySide6.QtWidgets import QApplication, QGraphicsLineItem, QGraphicsRectItem

from benchmarks._measuring import go_offscreen_without_display
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.precedence.links import derive
from catalog_admin.gui.app import create_application
from catalog_admin.gui.pages.timeline.page import TimelinePage
from catalog_admin.gui.pages.timeline.picture import Picture
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.opening import Demo, open_target
from catalog_admin.work import Work

RUNS = 21  # so that each link's steadiness has its full 20 runs to go through
PAGE = QSize(1240, 690)  # as in a window of 1366 x 768
FRAMES = 60


def large_batch(packages: int, runs: int = RUNS, lanes: int = 16) -> Catalog:
    """A nightly batch that keeps its lanes full."""
    random, first_night = Random(1), datetime(2026, 6, 1, 1)
    known = {1: Package(1, "Control", "Large_Batch")}
    known |= {id: Package(id, "Load", f"STG_Table_{id - 1:04}", parent_id=1) for id in range(2, packages + 2)}
    usual = {id: 6 + random.lognormvariate(3, 1) for id in list(known)[1:]}
    rows: list[Execution] = []
    for night in range(runs):
        opened, batch_id = first_night + timedelta(days=night), len(rows) + 1
        free, children = [opened] * lanes, []
        for id, (package_id, seconds) in enumerate(usual.items(), batch_id + 1):
            start = free[0] + timedelta(seconds=random.uniform(0.1, 1))
            end = start + timedelta(seconds=seconds * random.lognormvariate(0, 0.1))
            heapreplace(free, end)
            children.append(Execution(id, batch_id, package_id, "S", "P", start, end))
        rows += [Execution(batch_id, None, 1, "S", "P", opened, max(free)), *children]
    return Catalog(first_night + timedelta(days=runs), known, rows)


def report_opening(name: str, open_it: Callable[[], object]) -> None:
    began, used = perf_counter(), process_time()
    open_it()
    print(f"{name:<44}{perf_counter() - began:8.2f} s       ({process_time() - used:.2f} s of CPU)")


def report_panning(name: str, step: Callable[[int], object], frames: int = FRAMES) -> None:
    """Each frame moves the view, to and fro, and is painted before the next."""
    seconds, used = [], process_time()
    for frame in range(frames):
        began = perf_counter()
        step(1 if frame % 10 < 5 else -1)
        QApplication.processEvents()
        seconds.append(perf_counter() - began)
    slow, cpu = quantiles(seconds, n=20, method="inclusive")[-1], (process_time() - used) / frames
    rate = f"{1 / median(seconds):8.1f} frames/s"
    print(f"{name:<44}{rate} (95% within {slow * 1000:.0f} ms; {cpu * 1000:.0f} ms of CPU each)")


def measure_page(workspace: Workspace) -> Picture:
    pages: list[TimelinePage] = []

    def open_page() -> None:
        pages.append(TimelinePage(workspace))
        pages[0].resize(PAGE)
        pages[0].show()
        pages[0].catch_up()
        loop = QEventLoop()
        workspace.tasks.busy_changed.connect(loop.quit)
        while workspace.tasks.busy:
            loop.exec()
        pages[0].repaint()

    report_opening("Page: open", open_page)
    page, chart = pages[0], pages[0].chart
    assert page.view is not None
    for view, zoom in (("rows", 1.1), ("lanes", 1.1), ("lanes", 20)):
        page.run.compact.setChecked(view == "lanes")
        chart.select(page.view.timeline.spine[-1] if view == "lanes" else None)
        chart.fit()
        chart.zoom(zoom, page.view.timeline.seconds / 2)
        report_panning(
            f"Page: pan {view}, {1 / zoom:.0%} of the time axis", lambda way: chart.pan(4 * way, 9 * way)
        )
    page.close()
    return Picture(page.view.timeline, lanes=True)


def measure_naive(picture: Picture) -> None:
    """The same lanes, with a rectangle, a line and a label in the scene for each bar."""
    plot = pg.PlotWidget()
    plot.resize(PAGE.width() * 2 // 3, PAGE.height() * 4 // 5)
    plot.disableAutoRange()

    def draw() -> None:
        for bar in picture.bars:
            row, label = picture.row_of(bar), pg.TextItem(bar.package.name)
            label.setPos(bar.start, row)
            shapes = [QGraphicsRectItem(bar.start, row - 0.3, bar.end - bar.start, 0.6)]
            shapes[0].setBrush(pg.mkBrush("g"))
            if before := picture.timeline.predecessor(bar):
                shapes.append(QGraphicsLineItem(before.end, picture.row_of(before), bar.start, row))
            for shape in shapes:
                shape.setPen(pg.mkPen("w"))
            for item in (*shapes, label):
                plot.getViewBox().addItem(item, ignoreBounds=True)
        plot.setYRange(-1, len(picture.rows))
        plot.setXRange(0, picture.seconds, padding=0)
        plot.show()
        QApplication.processEvents()

    report_opening("Item per bar: open (drawing alone)", draw)
    for zoom in (1.1, 20):
        plot.setXRange(0, picture.seconds / zoom, padding=0)
        pixels = 4 * picture.seconds / zoom / plot.width()
        report_panning(
            f"Item per bar: pan, {1 / zoom:.0%} of the time axis",
            lambda way, seconds=pixels: plot.getViewBox().translateBy(x=seconds * way),
            frames=10,
        )
    plot.close()


def measure_rule(packages: int) -> None:
    for size in (packages, packages * 10, packages * 100):
        children = large_batch(size, runs=1).executions[1:]
        report_opening(f"Rule: derive {size:,} links", lambda rows=children: derive(rows))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=int, default=5000)
    packages = parser.parse_args().packages
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["CATALOG_ADMIN_HOME"] = home
        go_offscreen_without_display()
        application = create_application()
        print(f"{packages:,} packages, {RUNS} runs; {os.cpu_count()} cores, {platform.platform()}, ", end="")
        print(f"Python {platform.python_version()}, Qt {qVersion()} on {application.platformName()}")
        session, analysis = open_target(Demo(), Work()), Analysis(large_batch(packages))
        session.latest = lambda _work: analysis  # The page asks the session, which would give the demo.
        workspace = Workspace(session, analysis, [], Tasks(application), application)
        measure_naive(measure_page(workspace))
        measure_rule(packages)
        session.close()


if __name__ == "__main__":
    main()
