"""Importing the pages and their charts while the first screen is read, in steps too short to notice."""

import gc
from collections.abc import Iterator
from importlib import import_module

from PySide6.QtCore import QObject, QTimer

_QT_MODULES = ("QtCore", "QtGui", "QtWidgets", "QtOpenGL")
_FIRST_PAINT_MS = 100


def preload_pages(owner: QObject) -> QTimer:
    """Take one step at each turn of the event loop. The timer stops once all is imported.

    A worker cannot do this: pyqtgraph makes PySide create its types, and crashes if this thread uses one.
    """
    steps, timer = _steps(), QTimer(owner)

    def take_step() -> None:
        if next(steps, None):
            timer.start(1)

    timer.setSingleShot(True)
    timer.timeout.connect(take_step)
    timer.start(_FIRST_PAINT_MS)
    return timer


def _steps() -> Iterator[object]:
    yield import_module("numpy")
    for name in _QT_MODULES:  # PySide creates a type when it is first named, and pyqtgraph names them all.
        module = import_module(f"PySide6.{name}")
        yield [getattr(module, each) for each in dir(module)]
    yield import_module("pyqtgraph")
    yield import_module("catalog_admin.gui.shell.catalog_view")
    gc.freeze()  # What has been imported stays for good, so no collection need look at it.
