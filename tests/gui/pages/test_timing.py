"""Progress, finish times, growth and what-ifs in the window."""

from datetime import datetime, time

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QScrollArea

from catalog_admin.gui.dialogs.batch import BatchDialog
from catalog_admin.gui.widgets.plot import time_axis, to_axis
from catalog_admin.gui.workspace import Focus
from tests.gui.support import cells, click, dialog_of, settle
from tests.support import at, catalog_of
from tests.timelines import batch_run


def creeping():
    """P4 grows by a minute each night. On the 41st, P3 is running."""
    rows = []
    for day in range(40):
        rows += batch_run(10 * day + 1, (2, 0, 600), (3, 600, 1200), (4, 1200, 1800 + 60 * day), day=day)
    return catalog_of(*rows, *batch_run(900, (2, 0, 600), (3, 600, None, "E/C"), day=40, codes="E/C"))


@pytest.fixture
def view(qtbot, window, open_page):
    def view_(topic):
        page = open_page("timeline", creeping())
        window.workspace.go("timeline", Focus(4, topic=topic))
        settle(qtbot, window)
        return page

    return view_


@pytest.fixture
def enter(qtbot, window):
    def enter_(field, text):
        field.selectAll()
        qtbot.keyClicks(field, text)
        qtbot.keyClick(field, Qt.Key.Key_Return)
        settle(qtbot, window)

    return enter_


def test_the_overview_shows_progress_and_leads_to_the_ghost_bars(qtbot, window, open_page):
    line = open_page("today", creeping()).running.lines[0]
    assert line.summary.text().startswith("P1: 1 of 3 done. Expected to finish at 0")
    click(qtbot, line, "Timeline")
    settle(qtbot, window)
    page = window.view.page
    assert (page.headline.text(), page.run.legend.entries[-1]) == (line.summary.text(), "Expected")
    assert [label for label, _ in page.chart.picture.labels] == ["P2", "P3", "P4"]
    assert page.chart.picture.ghost_start.tolist() == [600, 1200]
    click(qtbot, page, "Compact")
    assert page.chart.picture.ghost_row.tolist() == [0, 0]
    assert not page.grab().isNull()


def test_the_timeline_opens_on_a_running_batch(open_page):
    assert open_page("timeline", creeping()).view.timeline.run.id == 900


def test_finish_times_follow_the_deadline(qtbot, window, view):
    page = view("finish")
    assert (
        page.headline.text() == "P1 finishes at about 02:09, and 30 min later each month. It has no deadline."
    )
    window.workspace.change_preferences(lambda saved: saved.with_stated(1, deadline=time(2, 30)))
    settle(qtbot, window)
    assert page.headline.text().endswith("it will miss its deadline of 02:30 from about 2026-07-31.")
    assert cells(page.finish.table, "Deadline")[0] == "21 min early"
    assert "Deadline" in page.finish.note.text()
    click(qtbot, page, "Set the deadline")
    dialog_of(qtbot, page, BatchDialog).close()


def test_what_got_slower_over_a_typed_period(view, enter):
    slower = view("slower").slower
    assert (slower.table.current().package.id, cells(slower.table, "Added to batch")) == (4, ["33 min"])
    assert (slower.durations.isVisible(), slower.rows.isVisible()) == (True, False)
    enter(slower.first, "2026-06-21")
    assert cells(slower.table, "Added to batch") == ["13 min"]
    enter(slower.first, "2026-13-01")
    assert slower.first.problem.text() == "Write the date as 2026-10-05."
    enter(slower.first, "2030-01-01")
    assert (slower.first.problem.isVisible(), slower.last.problem.isVisible()) == (False, True)


def test_what_if_answers_as_you_type_and_objects_at_the_field(qtbot, window, view, enter):
    page = view("what-if")
    what_if = page.what_if
    assert page.headline.text().startswith("With 2 at once, P1 would take 49 min to 1 h 09 min.")
    qtbot.keyClick(what_if.package, Qt.Key.Key_Down)
    enter(what_if.percent, "100")
    assert "and P4 taking 100% less time, P1 would take 10 min to 20 min" in page.headline.text()
    enter(what_if.lanes, "-3")
    assert what_if.lanes.problem.isVisible()
    assert "do not slow each other" in what_if.note.text()


def test_a_narrow_time_axis_still_has_labels(application):
    low, high = to_axis(at(1)), to_axis(at(5.3))
    axis = time_axis()
    axis.fontMetrics = QFontMetrics(application.font())  # as painting would set it
    (_, ticks), *_ = axis.tickValues(low, high, 200)
    assert to_axis(at(3)) in ticks


def test_a_long_time_axis_has_whole_dates_that_do_not_touch(application):
    axis = time_axis()
    ((step, ticks),) = axis.tickValues(to_axis(at(0)), to_axis(at(24 * 60)), 400)
    labels = axis.tickStrings(ticks, 1, step)
    assert [to_axis(datetime.fromisoformat(label)) for label in labels] == ticks
    assert 1 < len(labels) < 400 / QFontMetrics(axis.font()).horizontalAdvance(labels[0])


def test_every_view_fits_a_small_screen_at_150_percent(qtbot, window, open_page):
    page = open_page("timeline", creeping())
    window.resize(853, 480)
    for key in page.questions.buttons:
        page.questions.choose(key)
        settle(qtbot, window)
        page.chart.select(page.view.timeline.top_bars[0])
        qtbot.wait(1)
        assert page.minimumSizeHint().width() <= 720
        assert page.minimumSizeHint().height() <= 380
        scrollers = [area for area in page.findChildren(QScrollArea) if area.isVisible()]
        assert window.minimumSizeHint().height() <= 480
        assert not any(area.horizontalScrollBar().maximum() for area in scrollers)
