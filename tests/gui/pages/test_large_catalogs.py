"""The window on catalogs of which it holds only the latest period."""

import json
import threading
import weakref
from datetime import timedelta
from unittest.mock import patch

import pytest
from PySide6.QtCore import Qt

from catalog_admin.gui.dialogs.explain import ExplainDialog, show_explanation
from catalog_admin.gui.workspace import Focus
from catalog_admin.service.following import Follower
from tests.db.read.support import shrunk
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle
from tests.histories import Attempt, Batch, each, live, times
from tests.support import catalog_of, row, write_export


@pytest.fixture(autouse=True)
def large():
    with shrunk():
        yield


@pytest.fixture(scope="module")
def nights():
    """Of 300 nights, the sixth fails, so that two packages skip silently on the seventh."""
    return live(Batch("Nightly", [Attempt(at, fails=n == 5) for n, at in enumerate(times(300, 1))])).catalog


def test_a_flag_older_than_the_period_is_shown(open_page):
    page = open_page(
        "packages", catalog_of(row(1, 1, "S/C"), *(row(n, 2, start=24 * n) for n in range(2, 200)))
    )
    assert page.workspace.analysis.catalog.unread.period_from_id
    assert cells(page.table, "If started now") == ["Will skip silently", "Will run"]


@pytest.mark.parametrize("key", ["history", "expiry"])
@pytest.mark.parametrize("interruption", ["Stop", "F5"])
def test_an_interrupted_longer_read_can_be_asked_for_again(
    qtbot, window, open_page, nights, monkeypatch, key, interruption
):
    page = open_page(key, nights)
    reached, go_on, over = threading.Event(), threading.Event(), Follower.over

    def hold_the_first(follower, days, work):
        if not reached.is_set():
            reached.set()
            go_on.wait(60)
        return over(follower, days, work)

    monkeypatch.setattr(Follower, "over", hold_the_first)
    period = page.period.box if key == "history" else page.period
    usual, whole = period.currentIndex(), period.count() - 1
    period.setCurrentIndex(whole)
    qtbot.waitUntil(reached.is_set, timeout=PATIENCE_MS)
    if interruption == "Stop":
        window.tasks.cancel()
    else:
        window.workspace.refresh()
    go_on.set()
    settle(qtbot, window)

    def shows_the_old_skips():
        settle(qtbot, window)
        if key == "history":
            page.table.clearSelection()
            return cells(page.details.skips, "Outcome") == ["Silent skip"] * 2
        page.value.setValue(0)
        return "2 silent skips" in page.replayed.text()

    if interruption == "Stop":
        click(qtbot, page, "Try again")
    assert shows_the_old_skips()
    period.setCurrentIndex(usual)
    assert not shows_the_old_skips()
    period.setCurrentIndex(whole)
    assert shows_the_old_skips()


def test_explain_opens_a_run_older_than_the_period(qtbot, window, open_page, nights):
    workspace, skipped = open_page("today", nights).workspace, nights.runs_of(101)[6]
    assert skipped.id not in workspace.analysis.catalog.by_id
    show_explanation(workspace, window, skipped.id)
    dialog = dialog_of(qtbot, window, ExplainDialog)
    settle(qtbot, window)
    assert "Nightly_1" in dialog.subject.text() + dialog.headline.text()
    assert "silent" in (dialog.headline.text() + dialog.story.toPlainText()).lower()


def test_the_timeline_opens_a_run_older_than_the_period(qtbot, window, open_page, nights):
    page, old = open_page("timeline", nights), nights.runs_of(102)[20]
    assert old.id not in page.workspace.analysis.catalog.by_id
    page.workspace.go("timeline", Focus(execution_id=old.id))
    settle(qtbot, window)
    assert (page.view.timeline.run, page.chart.selected.run) == (nights.top_run(old), old)
    assert {run.id for run in nights.executions if nights.top_run(run) == nights.top_run(old)} - set(
        page.view.timeline.bars
    ) <= {nights.top_run(old).id}


def test_earlier_runs_goes_back_to_the_first_run(qtbot, window, open_page, nights):
    page = open_page("timeline", nights)
    oldest = [page.view.runs[0].run.id]
    while page.earlier.isVisible():
        click(qtbot, page, "Earlier runs")
        settle(qtbot, window)
        oldest.append(page.view.runs[0].run.id)
        assert oldest[-1] < oldest[-2]
    assert oldest[0] > oldest[-1] == nights.runs_of(100)[0].id


def test_today_and_check_agree_on_a_busy_catalog(open_page, cli, tmp_path):
    weeks = times(120, 2, when=lambda day: day.weekday() == 0)
    weekly = Batch("Weekly", [Attempt(at, fails=at == weeks[-1]) for at in weeks])
    busy = Batch("Busy", [Attempt(at) for at in each(6, 128)], package_hours=(0.01,) * 12)
    catalog = live(weekly, busy).catalog
    assert catalog.now - weeks[-1] > timedelta(days=7)
    folder = write_export(tmp_path / "busy", catalog)
    page = open_page("today", folder)
    assert page.workspace.analysis.catalog.unread.period_from_id
    checked = json.loads(cli("check", "--file", folder, "--format", "json").out)["findings"]
    parts = [part for incident in page.cards.incidents for part in incident.parts]
    shown = [(part.kind, part.severity, part.summary) for part in parts]
    assert sorted(shown) == sorted((each["kind"], each["severity"], each["summary"]) for each in checked)
    assert any(severity == "critical" and "Weekly" in summary for _, severity, summary in shown)


@pytest.mark.parametrize("in_view", ["history", "expiry", "settings"])
def test_a_refresh_frees_the_whole_history_without_a_full_collection(
    qtbot, window, open_page, nights, in_view
):
    history, expiry = open_page("history", nights), window.show_page("expiry")
    for key, period in ("expiry", expiry.period), ("history", history.period.box):
        window.show_page(key)
        period.setCurrentIndex(period.findText("whole history", Qt.MatchFlag.MatchContains))
        settle(qtbot, window)
    window.show_page(in_view)
    settle(qtbot, window)
    old, headlines = history.review.analysis.history, (history.headline.text(), expiry.headline.text())
    batch = old.ledger.batches[history.review.nights[0].line.batch.id]
    parts = list(map(weakref.ref, (old, old.ledger, old.schedules, batch, batch.timetable, *batch.members)))
    del old, batch
    with patch("gc.collect"):
        window.workspace.refresh()
        settle(qtbot, window)
        qtbot.waitUntil(lambda: not any(part() for part in parts), timeout=PATIENCE_MS)
    for key in ("history", "expiry"):
        window.show_page(key)
        settle(qtbot, window)
    assert (history.headline.text(), expiry.headline.text()) == headlines


def test_no_hidden_page_keeps_an_outdated_analysis(qtbot, window, open_page, nights):
    open_page("today", nights)
    for key in window.pages:
        window.show_page(key)
        settle(qtbot, window)
    old = weakref.ref(window.workspace.analysis.history)
    window.workspace.refresh()
    qtbot.waitUntil(lambda: old() is None, timeout=PATIENCE_MS)
