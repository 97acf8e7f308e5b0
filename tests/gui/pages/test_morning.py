"""The Overview's figures and cycles."""

import pytest
from PySide6.QtCore import Qt

from catalog_admin.domain.ledger.cells import CellState
from catalog_admin.errors import AdminError
from catalog_admin.gui.pages.today import page as overview
from tests.estate import ORDER, PRODUCT, Estate, night
from tests.gui.clipping import faults
from tests.gui.support import cells, settle


def said(tile):
    return tile.figure, tile.note, tile.tone


def double_click_mark(qtbot, table, at):
    box, _ = table.marks.boxes(0, table.visualRect(table.rows.index(0, 1)))[at]
    qtbot.mouseDClick(table.viewport(), Qt.MouseButton.LeftButton, pos=box.center())


def test_a_healthy_morning_has_its_figures(open_page):
    page = open_page("today", Estate().nights(20).catalog(night(19, 9)))
    assert said(page.figures.loads) == ("3 of 3", "All loaded", "good")
    assert said(page.figures.running) == ("0", "Nothing is running", None)
    assert said(page.figures.next_start)[:2] == ("01:00 tomorrow", "Nightly")
    assert page.batches.y() < page.all_clear.y()


def test_a_success_that_skipped_is_red(open_page):
    estate = Estate().nights(12).run(night(12), fail=PRODUCT).run(night(13))
    page = open_page("today", estate.catalog(night(13, 9)))
    assert said(page.figures.loads)[2] == "bad"
    assert cells(page.batches, "Loaded") == ["2 of 3"]


def test_without_a_schedule_the_loads_are_not_green(open_page):
    page = open_page("today", Estate().nights(2).catalog(night(1, 9)))
    assert page.figures.loads.tone is None
    assert "No schedule is known" in page.figures.loads.toolTip()


def test_a_run_under_way_is_counted_and_pending(open_page):
    page = open_page("today", Estate().nights(12).run(night(12), kill=ORDER).catalog(night(12, 1.5)))
    assert said(page.figures.running) == ("1", "Nightly", "info")
    assert said(page.figures.loads)[1:] == ("1 pending", "info")


def test_a_night_without_a_start_has_a_mark_and_each_mark_leads_on(open_page, qtbot, window):
    page = open_page("today", Estate().nights([*range(12), 13, 14]).catalog(night(14, 9)))
    assert cells(page.batches, "Last 20 cycles") == ["1 not started"]
    explained = {state for state, entry in page.legend.entries.items() if entry.isVisible()}
    assert explained == {CellState.LOADED, CellState.NOT_STARTED}
    double_click_mark(qtbot, page.batches, -3)
    assert window.view.page.key == "coverage"
    window.view.go_back()
    double_click_mark(qtbot, page.batches, 1)
    settle(qtbot, window)
    assert window.view.page.view.timeline.run.id == 5


@pytest.mark.parametrize("step", ["recent_loads", "triage"])
def test_a_failure_leaves_no_old_green_figure(open_page, qtbot, window, monkeypatch, step):
    def refuse(_analysis):
        raise AdminError("It failed.", "Try again.")

    page = open_page("today", Estate().nights(20).catalog(night(19, 9)))
    monkeypatch.setattr(overview, step, refuse)
    window.workspace.full_refresh()
    settle(qtbot, window)
    assert (page.figures.loads.figure, page.problem.isVisible()) == ("Unknown", True)


def test_a_small_window_scrolls_to_what_the_keyboard_reaches(open_page, qtbot, window):
    page = open_page("today")
    window.resize(853, 440)
    qtbot.waitUntil(lambda: page.scroller.verticalScrollBar().maximum() > 0)
    assert faults(window, window.size()) == []
    page.findings.activated.emit(page.findings.currentIndex())
    assert page.detail.plan.visibleRegion().boundingRect() == page.detail.plan.rect()
    page.figures.next_start.click()
    assert page.batches.current().package.name == "Nightly_DW"
    assert not page.batches.visibleRegion().isEmpty()


def test_the_legend_is_in_view_with_the_first_marks_on_a_laptop(open_page):
    page = open_page("today")
    assert page.legend.visibleRegion().boundingRect() == page.legend.rect()
    assert not page.batches.viewport().visibleRegion().isEmpty()
