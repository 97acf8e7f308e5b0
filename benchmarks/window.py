"""The window: its launch, its stalls with 20,000 packages, its pages on ten years, and a soak.

Each part runs in a process of its own. Name parts to run only those: launch, stalls, pages, soak, and for a
page's whole history all-skips, all-failures, all-coverage or all-expiry. all-together shows those four in one
window, between two refreshes.
"""

import gc
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QLineEdit
from sqlalchemy import Engine

from benchmarks._estate import NOW, fill, play_year
from benchmarks._measuring import counting, go_offscreen_without_display, machine, peak_megabytes
from benchmarks.catalog import catalog_file
from catalog_admin.db import tables
from catalog_admin.db.files.local import LocalSource, sqlite_engine
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.gui.app import create_application
from catalog_admin.gui.preloading import preload_pages
from catalog_admin.gui.shell.main_window import MainWindow
from catalog_admin.service.opening import Demo
from catalog_admin.service.session import Session, SourceKind

_PAGES_WITH_PERIODS = ("history", "expiry")
_LAUNCH = """
from PySide6.QtWidgets import QApplication
QApplication.exec = lambda self: (self.processEvents(), print(flush=True))
from catalog_admin.launch import windowed
windowed()
"""


def _window() -> MainWindow:
    create_application()
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    print("\n| Work | Time | Longest stall | Peak memory | Statements | Rows fetched |\n" + "|---" * 6 + "|")
    _report(window, "Importing the pages", lambda: preload_pages(window), rest=2)
    return window


def _session(path: Path) -> Session:
    source = LocalSource(sqlite_engine(path), path.stem, lambda: (NOW, NowFrom.SERVER))
    return Session(source, SourceKind.PRACTICE, "benchmark", str(path))


def _perform(window: MainWindow, action: Callable[[], object], rest: float = 0.2) -> tuple[float, float]:
    """Seconds until the window is idle, and the longest that its event loop was kept from running."""
    loop, timer = QEventLoop(), QTimer(interval=2)
    ticks = [time.perf_counter()]
    busy_until = ticks[0]

    def tick() -> None:
        nonlocal busy_until
        ticks.append(time.perf_counter())
        if window.tasks.busy or len(ticks) == 2:
            busy_until = ticks[-1]
        elif ticks[-1] - busy_until >= rest:
            loop.quit()

    timer.timeout.connect(tick)
    QTimer.singleShot(0, lambda: (action(), timer.start()))
    loop.exec()
    timer.stop()
    return busy_until - ticks[0], max(after - before for before, after in pairwise(ticks))


def _report(window: MainWindow, name: str, action: Callable[[], object], rest: float = 1.1) -> None:
    """Print a row. The usual `rest` is long enough for the collector's timer."""
    with counting(Engine) as cursors:
        took, stall = _perform(window, action, rest)
    load = f"{len(cursors):,} | {sum(cursor.rows for cursor in cursors):,}"
    print(f"| {name} | {took:.2f} s | {stall * 1000:.0f} ms | {peak_megabytes()} | {load} |", flush=True)


def launch() -> None:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, "-c", _LAUNCH], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            times.append(time.perf_counter() - began)
    print(f"Launch to first paint: median {sorted(times)[2]:.2f} s of 5")


def stalls() -> None:
    path = Path(os.environ["CATALOG_ADMIN_HOME"], "wide.sqlite")
    engine = sqlite_engine(path)
    tables.metadata.create_all(engine)
    fill(engine, play_year(batch_size=400, days=28), 1)
    window = _window()
    _report(window, "20,000 packages, loading", lambda: window.open(_session(path)))
    page = window.show_page("packages")
    _perform(window, lambda: None)
    for number in (0, 6, 8, 10):
        sort = page.table.horizontalHeader().setSortIndicator
        title = page.table.rows.columns[number].title
        _report(
            window, f"Sorting by {title}", lambda n=number, sort=sort: sort(n, Qt.SortOrder.DescendingOrder)
        )
    search = page.findChild(QLineEdit, "search")
    _report(window, "Searching", lambda: search.setText("load"))
    _report(window, "Clearing the search", search.clear)
    _report(window, "Quick filter", lambda: page.filters.choose("flagged"))
    _report(window, "Back to all", lambda: page.filters.choose("all"))
    _report(window, "First choice of a package", lambda: page.table.selectRow(1))
    _report(window, "Selecting all", page.table.selectAll)
    _report(window, "Sorting all, selected", lambda: sort(0, Qt.SortOrder.AscendingOrder))
    _perform(window, page.table.clearSelection)
    _report(window, "Refreshing", window.workspace.refresh)
    _report(window, "Full refresh", window.workspace.full_refresh)
    for key in window.pages:
        _report(window, f"Page {key}", lambda key=key: window.show_page(key))


def _on_ten_years() -> MainWindow:
    """Open five million executions with no index but their ID, as on a server."""
    window = _window()
    _report(window, "Ten years, loading", lambda: window.open(_session(catalog_file(10))))
    return window


def pages() -> None:
    window = _on_ten_years()
    for key in window.pages:
        _report(window, f"Page {key}", lambda key=key: window.show_page(key))
    window.show_page("today")
    for _ in range(2):
        _report(window, "Quiet refresh", window.workspace.refresh)
    for _ in range(2):
        _report(window, "Full refresh", window.workspace.full_refresh)
    _report(window, "The collector's rare full pass", gc.collect)


def whole_history(key: str) -> None:
    _report_whole_history(_on_ten_years(), key)


def all_together() -> None:
    window = _on_ten_years()
    _report(window, "Full refresh", window.workspace.full_refresh)
    for key in _PAGES_WITH_PERIODS:
        _report_whole_history(window, key)
    _report(window, "Quiet refresh, with the whole history", window.workspace.refresh)


def _report_whole_history(window: MainWindow, key: str) -> None:
    _perform(window, lambda: window.show_page(key))
    page = window.show_page(key)

    box = page.period.box if key == "history" else page.period
    _report(window, f"Whole history on {key}", lambda: box.setCurrentIndex(box.count() - 1))


def soak() -> None:
    window = _window()
    _perform(window, lambda: window.open(Demo()))
    for number in range(1, 1001):
        key = window.pages[number % len(window.pages)]
        _perform(window, lambda key=key: (window.show_page(key), window.workspace.refresh()), rest=0)
        if number in (100, 550, 1000):
            _perform(window, gc.collect)
            held = f"{len(gc.get_objects()):,} objects, {threading.active_count()} threads"
            print(f"After {number} refreshes and page changes: {held}, peak {peak_megabytes()}", flush=True)


PARTS = {part.__name__: part for part in (launch, stalls, pages, soak)}
PARTS |= {f"all-{key}": partial(whole_history, key) for key in _PAGES_WITH_PERIODS}
PARTS["all-together"] = all_together


def main(names: list[str]) -> None:
    go_offscreen_without_display()
    if len(names) == 1:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            os.environ["CATALOG_ADMIN_HOME"] = home
            PARTS[names[0]]()
        return
    print(machine(), flush=True)
    for name in names or PARTS:
        subprocess.run([sys.executable, "-m", "benchmarks.window", name], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
