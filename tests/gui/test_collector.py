import threading
import weakref
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

from catalog_admin.domain.alerts.standing import standing_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.period.record import PeriodRecord
from catalog_admin.domain.period.review import Review
from catalog_admin.gui import collector
from catalog_admin.gui.collector import take_apart_when_dropped
from tests.gui.support import PATIENCE_MS
from tests.histories import Attempt, Batch, live, times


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


def test_a_ledger_is_taken_apart_only_once_its_history_is_gone(qtbot):
    catalog = live(Batch("Nightly", [Attempt(at, fails=n == 5) for n, at in enumerate(times(20, 1))])).catalog
    analysis = Analysis(catalog)
    history, other = analysis.history, replace(analysis)
    (batch,) = history.ledger.batches.values()
    outcomes = list(map(batch.outcome, batch.recorded))
    take_apart_when_dropped(analysis)
    take_apart_when_dropped(analysis)  # A second request adds nothing.
    del analysis
    qtbot.wait(50)
    assert list(map(batch.outcome, batch.recorded)) == outcomes
    del history
    qtbot.waitUntil(lambda: not vars(batch), timeout=PATIENCE_MS)
    (batch,) = other.ledger.batches.values()
    assert list(map(batch.outcome, batch.recorded)) == outcomes
    assert len(set(outcomes)) > 1


def test_a_full_collection_waits_for_a_long_period_to_be_dropped(monkeypatch):
    collections, long = [], weakref.WeakSet()
    monkeypatch.setattr(collector, "_long", long)
    monkeypatch.setattr(collector, "_seconds_left", 1)
    busy = SimpleNamespace(get_count=lambda: (10_000,), collect=lambda oldest=2: collections.append(oldest))
    monkeypatch.setattr(collector, "gc", busy)

    def full_ones_in(seconds):
        collections.clear()
        for _ in range(seconds):
            collector._collect_what_is_due()
        return collections.count(2)

    analysis = Analysis(live(Batch("Nightly", [Attempt(at) for at in times(5, 1)])).catalog)
    take_apart_when_dropped(analysis, is_long=True)
    assert full_ones_in(600) == 0
    assert full_ones_in(900) == 1  # Garbage cannot pile up for good.
    collector.collect_soon()
    assert full_ones_in(1) == 1
    assert full_ones_in(600) == 0
    long.clear()
    assert full_ones_in(1) == 1


def test_nothing_keeps_the_catalog_of_a_ledger_that_was_taken_apart(qtbot, demo):
    with patch("gc.collect"):
        analysis = Analysis(replace(demo.catalog))
        standing_of(analysis.worked_out())
        today = analysis.catalog.now.date()
        record = PeriodRecord(analysis, DateRange(today - timedelta(days=90), today), {})
        assert Review(record, []).troubled
        assert analysis.advice.batches
        assert analysis.replay.at(0).silent_skips
        catalog = weakref.ref(analysis.catalog)
        take_apart_when_dropped(analysis)
        del analysis, record
        qtbot.waitUntil(lambda: catalog() is None, timeout=PATIENCE_MS)
