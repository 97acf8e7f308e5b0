"""The memory and the longest stall of one window with the whole history on every page, through a refresh."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QComboBox

from benchmarks.histories import ESTATE, NOW, history
from catalog_admin.db.files.local import LocalSource, sqlite_engine
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.gui.app import create_application
from catalog_admin.gui.preloading import preload_pages
from catalog_admin.gui.shell.main_window import MainWindow
from catalog_admin.service.session import Session, SourceKind

_REST = 1.1  # seconds, which is long enough for the timer that collects garbage


def longest_stall(window: MainWindow, action: Callable[[], object]) -> float:
    """Do something and wait until the window is idle. Returns the longest that it did not respond."""
    loop, timer = QEventLoop(), QTimer(interval=2)
    ticks = [time.perf_counter()]
    busy_until = ticks[0]

    def tick() -> None:
        nonlocal busy_until
        ticks.append(time.perf_counter())
        if window.tasks.busy or len(ticks) == 2:
            busy_until = ticks[-1]
        elif ticks[-1] - busy_until >= _REST:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, action)
    loop.exec()
    timer.stop()
    return max(after - before for before, after in pairwise(ticks))


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def write(path: Path, runs: int) -> None:
    history(ESTATE, runs, path).close()


def start_a_run(path: Path) -> None:
    """Log one more start, so that a refresh has something to take in."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "INSERT INTO Execution (ParentExecutionID, PackageID, ExecutionStatus, NextLoadStatus, StartTime)"
            " SELECT -1, PackageID, 'E', 'C', ? FROM Execution ORDER BY ExecutionID DESC LIMIT 1",
            [NOW.isoformat(" ", "microseconds")],
        )


def main(scale: float) -> None:
    path, runs = Path(os.environ["CATALOG_ADMIN_HOME"], "estate.sqlite"), round(5_000_000 * scale)
    with ProcessPoolExecutor(1) as other:  # so that its memory is not counted
        other.submit(write, path, runs).result()
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    create_application()
    window, stalls = MainWindow(), dict[str, float]()
    window.resize(1366, 768)
    window.show()
    longest_stall(window, lambda: preload_pages(window))

    def do(name: str, action: Callable[[], object]) -> None:
        stalls[name] = longest_stall(window, action)

    def report(title: str) -> None:
        worst = max(stalls, key=stalls.__getitem__)
        cost = f"{time.process_time() - began:.0f} s, {peak_megabytes():.0f} MB"
        print(f"| {title} | {cost} | Longest stall {stalls[worst] * 1000:.0f} ms, {worst} |", flush=True)

    source = LocalSource(sqlite_engine(path), path.stem, lambda: (NOW, NowFrom.SERVER))
    began = time.process_time()
    do("on opening", lambda: window.open(Session(source, SourceKind.PRACTICE, "benchmark", str(path))))
    for key in window.pages:
        do(f"on opening {key.title()}", partial(window.show_page, key))
    report(f"The window on an estate of {runs:,} runs, with every page")
    for key in window.pages:
        do(f"on returning to {key.title()}", partial(window.show_page, key))
        for box in window.show_page(key).findChildren(QComboBox):
            if (whole := box.findText("whole history", Qt.MatchFlag.MatchContains)) >= 0:
                do(f"on the whole of {key.title()}", partial(box.setCurrentIndex, whole))
    assert {"on the whole of History", "on the whole of Expiry"} <= stalls.keys()
    start_a_run(path)
    do("in the refresh", window.workspace.refresh)
    assert window.workspace.analysis.catalog.executions[-1].start == NOW
    for key in window.pages:
        do(f"on {key.title()} after the refresh", partial(window.show_page, key))
    report("The same, on to the whole history on every page and through a refresh")


if __name__ == "__main__":
    main(float(sys.argv[1]))
