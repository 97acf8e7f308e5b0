"""Collecting garbage on the GUI thread only.

Python's own collector runs on whichever thread allocates, and freeing a widget on a worker crashes Qt.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_THRESHOLDS = (700, 10, 10)  # by generation, as in `gc.set_threshold`


def collect_on_timer(application: QObject) -> None:
    gc.disable()
    timer = QTimer(application, interval=1000)
    timer.timeout.connect(_collect_what_is_due)
    timer.start()


def _collect_what_is_due() -> None:
    counts = gc.get_count()
    if due := [generation for generation, most in enumerate(_THRESHOLDS) if counts[generation] > most]:
        gc.collect(due[-1])
