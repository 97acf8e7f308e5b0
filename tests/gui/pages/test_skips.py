from collections import Counter

from tests.gui.support import cells, click, settle


def test_the_real_catalog(qtbot, window, open_page, vendor_folder):
    page = open_page("skips", vendor_folder)
    page.period.setCurrentText("Whole history")
    assert Counter(cells(page.table, "Outcome")) == {"Silent skip": 12, "Restart skip": 42, "Ran anyway": 22}
    assert cells(page.table, "Outcome")[:12] == ["Silent skip"] * 12
    assert "no ExecutionActivity table" in page.missing.text()
    page.table.reveal([30576])
    assert "aborted run" in page.story.message.text()
    assert "Inferred: took 0.07 s" in page.story.message.text()
    page.restart_window.setValue(130)
    settle(qtbot, window)
    assert page.headline.text().startswith("9 silent skips")


def test_logged_expiries_are_quoted(qtbot, open_page):
    page = open_page("skips")
    page.period.setCurrentText("Last 90 days")
    click(qtbot, page, "Logged expiries")
    evidence = cells(page.table, "Evidence")
    assert evidence
    assert all(text.startswith("Recorded: Restart flags expired") for text in evidence)
