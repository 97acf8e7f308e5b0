"""The Coverage page."""

from tests.gui.support import cells, settle


def test_it_lists_gaps_and_refuses_a_reversed_range(open_page, window, qtbot):
    view = open_page("coverage").loads
    assert "Silent skip" in cells(view.table, "Cause")
    view.first.setText("2026-02-02")
    view.last.setText("2026-02-01")
    view.ask()
    settle(qtbot, window)
    assert "Put the earlier date first" in view.date_problem.text()
