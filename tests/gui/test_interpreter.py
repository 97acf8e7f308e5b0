"""What keeps the window responsive must not make it crash or leak."""

import gc
import subprocess
import sys
import weakref

from catalog_admin.gui import interpreter

_IMPORT_IN_A_WORKER = """
import gc, threading
from PySide6.QtCore import QObject
from catalog_admin.gui.app import create_application
from catalog_admin.gui.shell import import_pages

def qt_objects():
    return {id(each) for each in gc.get_objects() if issubclass(type(each), QObject)}

application = create_application()
before = qt_objects()
worker = threading.Thread(target=import_pages)
worker.start()
worker.join()
print(len(qt_objects() - before))
"""


def test_importing_the_pages_makes_no_qt_object():
    done = subprocess.run(
        [sys.executable, "-c", _IMPORT_IN_A_WORKER], capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["0"]


def test_garbage_that_is_set_aside_with_a_bulk_is_freed_later(application, monkeypatch):
    class Cycle:
        pass

    monkeypatch.setattr(interpreter, "SWEEP_AFTER_SECONDS", 0)
    collector, garbage = interpreter.Collector(None), Cycle()
    garbage.itself, watched = garbage, weakref.ref(garbage)
    bulk = [Cycle() for _ in range(2 * interpreter.BULK_OBJECTS)]
    del garbage
    collector.collect()
    gc.collect()
    assert watched() is not None
    assert gc.get_freeze_count() > len(bulk)
    collector.collect()
    assert (watched(), gc.get_freeze_count()) == (None, 0)
