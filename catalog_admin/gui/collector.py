"""Freeing memory without crashing the window or holding it up.

Python's own collector runs on whichever thread allocates, and freeing a widget on a worker crashes Qt. So a
timer collects instead. A full collection stops every thread until it has seen every object, so it waits
while a long period is held, and a worker takes a large ledger apart without one.
"""

import ctypes
import gc
import sys
import weakref
from threading import Thread

from PySide6.QtCore import QObject, QTimer

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.ledger.ledger import Ledger

_NEW_OBJECTS = 700  # that make a second count as busy
_BUSY_SECONDS = 120  # between full collections
_LONGEST_DELAY = 1200  # busy seconds for which one waits until no long period is held
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from malloc.h

_glibc = ctypes.CDLL(None) if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "malloc_trim") else None
_watched = weakref.WeakSet[Ledger]()
_long = weakref.WeakSet[Ledger]()  # those of long periods
_seconds_left = _BUSY_SECONDS


def reuse_freed_memory() -> None:
    """Have glibc share one heap among the workers, and give large blocks back at once."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)
        _glibc.mallopt(_M_MMAP_THRESHOLD, 2**20)


def collect_on_timer(application: QObject) -> None:
    gc.disable()
    timer = QTimer(application, interval=1000)
    timer.timeout.connect(_collect_what_is_due)
    timer.start()


def collect_soon() -> None:
    global _seconds_left
    _seconds_left = -_LONGEST_DELAY


def take_apart_when_dropped(analysis: Analysis, *, is_long: bool = False) -> None:
    """Free a ledger once its history is gone. Its parts refer to each other, and so would stay.

    So whoever keeps a part of a ledger keeps its history or analysis too.
    """
    history = analysis.history
    if history.ledger in _watched:
        return
    _watched.add(history.ledger)
    if is_long:
        _long.add(history.ledger)
    worker = Thread(target=_take_apart, args=(history.ledger,), name="Freeing memory", daemon=True)
    weakref.finalize(history, worker.start).atexit = False


def _collect_what_is_due() -> None:
    global _seconds_left
    if _seconds_left <= (-_LONGEST_DELAY if _long else 0):
        _seconds_left = _BUSY_SECONDS
        gc.collect()
    elif gc.get_count()[0] > _NEW_OBJECTS:
        _seconds_left -= 1
        gc.collect(1)
        if _glibc:
            _glibc.malloc_trim(0)  # It keeps the free pages in the middle of its heap otherwise.


def _take_apart(ledger: Ledger) -> None:
    """Empty a ledger, a package at a time. A part that is used afterwards raises, and gives no answer."""
    batches = vars(ledger).get("batches", {}).values()
    members = [member for batch in batches for member in vars(batch).get("members", ())]
    for part in (*members, ledger.schedules, ledger.volumes, ledger.starts.pasts, *batches, ledger):
        vars(part).clear()
