"""A new theme rebuilds the pages, which must not lose what was typed."""

import pytest
from PySide6.QtCore import QCoreApplication

from catalog_admin.domain.catalog.settings import EXPIRY
from catalog_admin.gui.workspace import Focus
from tests.gui.support import cells, click, settle


@pytest.fixture
def after_a_change_of_theme(qtbot, window):
    def page(key):
        for choice in ("dark", "light"):
            window.set_theme(choice)
        shown = window.show_page(key)
        while window.tasks.busy or window.view._to_choose.get(key):
            settle(qtbot, window)
            QCoreApplication.processEvents()
        settle(qtbot, window)
        return shown

    return page


@pytest.mark.parametrize("page_in_view", ["settings", "history"])
def test_typed_settings_are_kept(qtbot, window, open_page, after_a_change_of_theme, page_in_view):
    values = open_page("settings").values
    values.reveal(EXPIRY)
    values.editor.text.selectAll()
    qtbot.keyClicks(values.editor.text, "37")
    window.show_page(page_in_view)
    values = after_a_change_of_theme("settings").values
    assert list(filter(None, cells(values.table, "New value"))) == ["37"]
    assert (values.editor.text.text(), values.review_button.text()) == ("37", "&Review 1 change…")


def test_a_search_and_a_later_start_are_kept(qtbot, window, open_page, after_a_change_of_theme):
    page = open_page("packages")
    click(qtbot, page, "Start later")
    click(qtbot, page, "A day later")
    page.later.expiry.setValue(37)
    window.focus_search()
    qtbot.keyClicks(window.focusWidget(), "hub")
    at = page.later.time.dateTime()
    page = after_a_change_of_theme("packages")
    assert (page.later.isVisible(), page.later.time.dateTime(), page.later.expiry.value()) == (True, at, 37)
    assert page.table.rows.search


def test_a_typed_expiry_is_not_replaced_by_the_recommendation(open_page, after_a_change_of_theme):
    open_page("expiry").value.setValue(37)
    assert after_a_change_of_theme("expiry").value.value() == 37


@pytest.mark.parametrize(
    ("key", "choices"),
    [
        ("packages", {"Group by": "Project"}),
        ("history", {"Period": "Last 7 days"}),
        ("expiry", {"Figures for": "Nightly_Finance"}),
        ("timeline", {"Batch": "Weekly_Marts", "Run": "2026-09-28 03:00  ·  Success"}),
    ],
)
def test_choices_are_kept(qtbot, window, open_page, after_a_change_of_theme, key, choices):
    page = open_page(key)
    for name, text in choices.items():
        page.choose(name, text)
        settle(qtbot, window)
    before = page.headline.text()
    page = after_a_change_of_theme(key)
    assert choices.items() <= page.chosen().items()
    assert page.headline.text() == before


def test_a_link_beats_the_choices_of_before(qtbot, window, open_page):
    open_page("timeline").choose("Batch", "Weekly_Marts")
    settle(qtbot, window)
    window.show_page("settings")
    window.set_theme("light")
    window.workspace.go(
        "timeline", Focus(window.workspace.analysis.catalog.find_package("Nightly_Finance").id)
    )
    settle(qtbot, window)
    QCoreApplication.processEvents()
    settle(qtbot, window)
    assert window.view.page.batch.currentText() == "Nightly_Finance"
