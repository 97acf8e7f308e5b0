import threading

from PySide6.QtCore import QObject

from catalog_admin.gui.tasks import Tasks
from tests.gui.support import PATIENCE_MS


def test_a_task_that_waits_for_others_starts_once_their_results_are_shown(qtbot):
    tasks, seen, go_on = Tasks(owner := QObject()), [], threading.Event()
    tasks.run(owner, "First", lambda _: go_on.wait(60), lambda _: seen.append("first shown"), seen.append)
    tasks.run(
        owner, "Last", lambda _: seen.append("last began"), lambda _: None, seen.append, after_others=True
    )
    tasks.run(owner, "Other", lambda _: go_on.set(), lambda _: None, seen.append)
    qtbot.waitUntil(lambda: not tasks.busy, timeout=PATIENCE_MS)
    assert seen == ["first shown", "last began"]


def test_a_task_that_is_abandoned_before_its_start_runs_as_cancelled(qtbot):
    tasks, seen = Tasks(owner := QObject()), []
    tasks.run(owner, "Opening", lambda work: seen.append(work.cancelled), seen.append, seen.append)
    tasks.abandon()
    qtbot.waitUntil(lambda: bool(seen), timeout=PATIENCE_MS)
    assert seen == [True]
