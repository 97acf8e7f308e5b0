import threading
import weakref

from tests.gui.support import PATIENCE_MS


def test_a_workers_garbage_is_freed_on_the_gui_thread(application, qtbot):
    class Cycle:
        pass

    freed_on, kept = [], []

    def litter():
        garbage = Cycle()
        garbage.itself = garbage
        weakref.finalize(garbage, lambda: freed_on.append(threading.current_thread()))
        del garbage
        kept.extend(Cycle() for _ in range(50_000))  # enough to set off Python's own collector

    worker = threading.Thread(target=litter)
    worker.start()
    worker.join()
    qtbot.waitUntil(lambda: bool(freed_on), timeout=PATIENCE_MS)
    assert freed_on == [threading.main_thread()]
