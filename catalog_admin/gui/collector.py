"""Keeping the window responsive while a worker thread shares Python with it."""

import gc
import sys
import time

from PySide6.QtCore import QObject, QTimer

# Qt gives up the interpreter lock for every cell that it paints, and by default waits 5 ms to get it back.
_SWITCH_SECONDS = 0.0002
_THRESHOLDS = (700, 10, 10)  # by generation, as in `gc.set_threshold`
BULK_OBJECTS = 20_000  # So many new ones are a catalog's rows, which are slow to search and form no cycles.
SWEEP_AFTER_SECONDS = 60


class Collector(QTimer):
    """Python's own runs on whichever thread allocates, and freeing a widget there crashes Qt."""

    def __init__(self, parent: QObject | None) -> None:
        super().__init__(parent, interval=1000)
        self._sweep_at: float | None = None
        self.timeout.connect(self.collect)

    def collect(self) -> None:
        """A bulk is set aside unsearched, along with any garbage, until the reading is long over."""
        counts = gc.get_count()
        if self._sweep_at is not None and time.monotonic() >= self._sweep_at:
            self._sweep_at = None
            gc.unfreeze()
            gc.collect()
        elif counts[0] > BULK_OBJECTS:
            self._sweep_at = self._sweep_at or time.monotonic() + SWEEP_AFTER_SECONDS
            gc.freeze()
        elif due := [age for age, most in enumerate(_THRESHOLDS) if counts[age] > most]:
            gc.collect(due[-1])


def share_interpreter(application: QObject) -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()
    Collector(application).start()
