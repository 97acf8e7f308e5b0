"""What keeps the window responsive must not make it leak."""

import gc
import weakref

from catalog_admin.gui import collector as collector_module


def test_garbage_that_is_set_aside_with_a_bulk_is_freed_later(application, monkeypatch):
    class Cycle:
        pass

    monkeypatch.setattr(collector_module, "SWEEP_AFTER_SECONDS", 0)
    collector, garbage = collector_module.Collector(None), Cycle()
    garbage.itself, watched = garbage, weakref.ref(garbage)
    bulk = [Cycle() for _ in range(2 * collector_module.BULK_OBJECTS)]
    del garbage
    collector.collect()
    gc.collect()
    assert watched() is not None
    assert gc.get_freeze_count() > len(bulk)
    collector.collect()
    assert (watched(), gc.get_freeze_count()) == (None, 0)
