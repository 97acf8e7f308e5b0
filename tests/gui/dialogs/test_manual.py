import re

import pytest
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QMessageBox, QWidget

from catalog_admin import paths
from catalog_admin.gui.dialogs.manual import (
    FOR_DEVELOPERS,
    READING_ORDER,
    Manual,
    Topic,
    read_topics,
    show_manual,
    to_html,
)
from catalog_admin.gui.shell.catalog_view import PAGES

DOCS = paths.bundled("docs")
ALL_PAGES = [Topic(file, file.stem, file.read_text("utf-8")) for file in sorted(DOCS.glob("*.md"))]
FILLER = "A line.\n\n" * 200


@pytest.fixture
def manual(qtbot, tmp_path):
    pages = {
        "install": "# Installing\n\n<b>plain</b> ![a chart](chart.png) ![far away](https://example.invalid/x.png)",
        "apples": f"# Apples\n\n{FILLER}## The `last` heading, at last\n\nZoë's orchard\n\n{FILLER}",
        "development": "# A page for developers",
        "pears": "# Other fruit",
    }
    for name, text in pages.items():
        (tmp_path / f"{name}.md").write_text(text, encoding="utf-8")
    picture = QImage(3000, 100, QImage.Format.Format_RGB32)
    picture.fill(0)
    picture.save(str(tmp_path / "chart.png"))
    manual = Manual(None, tmp_path)
    qtbot.addWidget(manual)
    manual.show()
    manual.open_topic("")
    return manual


def shown(manual):
    return manual.contents.currentItem().text()


def test_pages_come_in_reading_order_without_those_for_developers(manual):
    assert [topic.title for topic in manual.topics] == ["Installing", "Apples", "Other fruit"]
    assert shown(manual) == "Installing"


def test_only_the_manuals_own_pictures_are_loaded_and_they_fit(manual):
    html = manual.page.toHtml()
    assert "chart.png" in html
    assert "example.invalid" not in html
    assert "far away" in manual.page.toPlainText()
    assert "<b>plain</b>" in manual.page.toPlainText()
    assert manual.page.horizontalScrollBar().maximum() == 0


def test_a_link_reaches_a_heading_and_back_returns(manual):
    manual.page.anchorClicked.emit(QUrl("apples.md#the-last-heading-at-last"))
    assert shown(manual) == "Apples"
    assert manual.page.verticalScrollBar().value() > 1000
    manual.back.click()
    assert shown(manual) == "Installing"
    assert not manual.back.isEnabled()


def test_a_page_opens_at_its_top_after_one_of_its_headings(manual):
    manual.open_topic("apples#the-last-heading-at-last")
    manual.open_topic("apples")
    assert manual.page.verticalScrollBar().value() == 0


def test_a_link_out_of_the_manual_says_so(manual):
    manual.page.anchorClicked.emit(QUrl("../README.md"))
    assert shown(manual) == "Installing"
    assert "not in this manual" in manual.note.text()


@pytest.mark.parametrize(("button", "opens"), [("Cancel", 0), ("Open in browser", 1)])
def test_a_web_link_opens_only_on_request(manual, monkeypatch, button, opens):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    manual.page.anchorClicked.emit(QUrl("https://example.invalid/"))
    assert opened == []
    box = manual.findChild(QMessageBox)
    next(b for b in box.buttons() if b.text().replace("&", "") == button).click()
    assert len(opened) == opens


def test_search_narrows_the_pages_and_marks_the_words(manual):
    manual.search.setText("ZOË")
    assert [manual.contents.isRowHidden(row) for row in range(3)] == [True, False, True]
    assert manual.page.textCursor().selectedText() == "Zoë"
    manual.search.setText("pears")
    assert "No page" in manual.note.text()


def test_a_window_keeps_one_manual(qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    first = show_manual(window, "commands")
    assert shown(first) == "Commands"
    assert show_manual(window, "install") is first
    assert shown(first) == "Installing"
    first.close()


@pytest.mark.parametrize("topic", ALL_PAGES, ids=lambda topic: topic.file.name)
def test_every_link_and_picture_of_the_real_manual_leads_somewhere(topic):
    html = to_html(topic)
    pages = {other.file.name: to_html(other) for other in ALL_PAGES}
    assert html.count("<img") == topic.text.count("!["), "A picture is missing from docs/."
    for name, anchor in re.findall(r'href="(?!https?:)([^"#]*)#?([^"]*)"', html):
        assert (DOCS / name).exists()
        if topic.file.stem not in FOR_DEVELOPERS:
            assert name.removesuffix(".md") not in FOR_DEVELOPERS
            assert (name or topic.file.name) in pages or not name.endswith(".md")
        assert not anchor or f'id="{anchor}"' in pages[name or topic.file.name]


def test_the_reading_order_names_every_page_of_the_real_manual():
    assert tuple(topic.file.stem for topic in read_topics(DOCS)) == READING_ORDER


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.key)
def test_f1_has_a_section_for_each_page_of_the_window(page):
    name, _, anchor = page.help_topic.partition("#")
    (topic,) = (topic for topic in read_topics(DOCS) if topic.file.stem == name)
    assert not anchor or f'id="{anchor}"' in to_html(topic)
