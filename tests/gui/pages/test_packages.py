import csv
from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QLabel, QLineEdit

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.widgets.table_model import Group, signed_result
from catalog_admin.gui.workspace import Focus
from catalog_admin.service.columns.packages import PackageRow
from tests.estate import PRODUCT, Estate, night
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle
from tests.support import catalog_of, row


def select(page, name):
    page.table.reveal([page.workspace.analysis.catalog.find_package(name).id])


def test_the_demo_says_what_tonight_will_do(qtbot, open_page, qtmodeltester):
    page = open_page("packages")
    assert page.headline.text().startswith("31 packages will skip their next start. Nightly_DW failed 18")
    select(page, "HUB_Customer")
    assert "so that it ends before its start at 01:00 tomorrow" in page.details.why.text()
    click(qtbot, page, "Flagged")
    assert cells(page.table, "If started now") == ["Will skip"] * 31
    assert all(
        text.startswith("Will skip silently") for text in cells(page.table, "At its next scheduled start")
    )
    assert (set(cells(page.table, "Status")), set(cells(page.table, "Next load"))) == (
        {"Success (S)"},
        {"Skip (C)"},
    )
    qtmodeltester.check(page.table.rows)


@pytest.mark.parametrize(
    ("hour", "words", "tone"), [(4, "Will skip", None), (24, "Will skip silently", "bad")]
)
def test_only_a_skip_that_loses_a_load_is_red(hour, words, tone):
    analysis = Analysis(Estate().nights(12).run(night(12), fail=PRODUCT).catalog(night(12) + hour))
    line = PackageRow(analysis, analysis.status_of(analysis.catalog.find_package("Customer").id), None)
    assert (line.next_start, line.tone) == (words, tone)


def test_the_real_catalog(open_page, vendor_folder):
    page = open_page("packages", vendor_folder)
    assert Counter(cells(page.table, "Next load")) == {"Process (P)": 110, "Retry (R)": 1}
    assert "13 flagged starts ran anyway" in page.caveat.text()


@pytest.mark.parametrize(
    ("chip", "statuses"),
    [
        ("Failed", {"Failed (F)"}),
        ("Running", {"Running (E)", "Stuck (E)"}),
        ("Disabled", {"Idle or disabled (S)"}),
    ],
)
def test_quick_filters(qtbot, open_page, chip, statuses):
    page = open_page("packages")
    click(qtbot, page, chip)
    assert set(cells(page.table, "Status")) == statuses


def test_search_group_and_sort(qtbot, open_page):
    page = open_page("packages")
    qtbot.keyClicks(page.findChild(QLineEdit, "search"), "orderline VAULT")
    page.group.setCurrentText("Project")
    page.table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    assert cells(page.table, "Package") == ["SAT_OrderLine", "LNK_OrderLine_Product", "HUB_OrderLine"]
    assert page.table.rows.lines[0].name == "LOAD_Vault"


def test_a_batch_has_as_many_packages_due_as_its_last_night_owed(open_page):
    page = open_page("packages")
    texts = [line.text for line in page.table.rows.lines if isinstance(line, Group)]
    assert any("78 packages due, 2 not due, 1 batch" in text for text in texts)
    page.filters.choose("flagged")
    assert "31 shown" in page.table.rows.lines[0].text


def test_a_later_start(qtbot, window, open_page):
    page = open_page("packages")
    click(qtbot, page, "Start later")
    page.later.expiry.setValue(24)
    settle(qtbot, window)
    assert Counter(cells(page.table, "If started now"))["Will skip"] == 31
    click(qtbot, page, "A day later")
    settle(qtbot, window)
    assert Counter(cells(page.table, "If started now"))["Will run (expired)"] == 31
    assert page.headline.text().startswith(
        "If started at 2026-10-08 20:00, and flags expire after 24 h: No package"
    )
    click(qtbot, page, "Start later")
    settle(qtbot, window)
    assert page.headline.text().startswith("31 packages")


def test_a_package_shows_its_runs_errors_and_row_counts(qtbot, window, open_page):
    page = open_page("packages")
    select(page, "STG_OrderLine")
    details = page.details
    assert (details.forecast.text(), cells(details.runs, "Status")[0]) == (
        "If started now: will retry",
        "Failed (F)",
    )
    assert len(details.durations.points[RunResult.FAILED].data) == 1
    assert len(details.durations.points[RunResult.SUCCESS].data) > 50
    qtbot.waitUntil(lambda: "timed out" in details.errors.toPlainText(), timeout=PATIENCE_MS)
    assert "code 0xC0202009:" in details.errors.toPlainText()
    details.tabs.setCurrentWidget(details.counts)
    settle(qtbot, window)
    assert set(cells(details.counts, "Kind")) == {"Select", "Insert"}


def test_a_refresh_keeps_selection_and_scroll(qtbot, window, open_page):
    page = open_page("packages")
    select(page, "PSA_Web_Search")
    qtbot.wait(20)
    scrolled = page.table.verticalScrollBar().value()
    click(qtbot, window.view.top_bar, "Refresh")
    settle(qtbot, window)
    assert page.table.current().analysis is window.workspace.analysis
    assert page.table.current().status.package.name == "PSA_Web_Search"
    assert page.table.verticalScrollBar().value() == scrolled > 0


def test_a_link_clears_whatever_hides_its_package(qtbot, window, open_page):
    page = open_page("packages")
    click(qtbot, page, "Disabled")
    page.findChild(QLineEdit, "search").setText("nothing like it")
    window.workspace.go("packages", Focus(package_id=2))
    settle(qtbot, window)
    assert page.table.current().status.package.id == 2


def test_actions_lead_to_the_confirmation_or_mark_a_package(qtbot, window, open_page):
    page = open_page("packages")
    select(page, "HUB_Product")
    menu = page.actions_button.menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if "nsafe" in action.text().replace("&", "")).trigger()
    settle(qtbot, window)
    assert "unsafe to repeat" in page.details.why.text()
    next(action for action in menu.actions() if action.text().startswith("Clear")).trigger()
    dialog = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, dialog)
    assert list(dialog.request.package_ids) == [page.table.current().status.package.id]


def test_catalog_text_stays_text(qtbot, open_page, tmp_path):
    names = ["<b>x</b>", "=1+1", "O'Brien]"]
    page = open_page(
        "packages", catalog_of(row(1, 1), packages=[Package(n, "P", name) for n, name in enumerate(names, 1)])
    )
    select(page, "<b>x</b>")
    showing = [label for label in page.findChildren(QLabel) if "<b>x</b>" in label.text()]
    assert {label.textFormat() for label in showing} == {Qt.TextFormat.PlainText}
    assert "&lt;b&gt;x" in page.table.currentIndex().data(Qt.ItemDataRole.ToolTipRole)
    assert "too little history" in page.details.durations.note.text()
    page.table.selectAll()
    qtbot.keyClick(page.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    copied = [line.split("\t")[0] for line in QGuiApplication.clipboard().text().splitlines()]
    page.table.export()
    chooser = dialog_of(qtbot, page, QFileDialog)
    chooser.fileSelected.emit(str(tmp_path / "out.csv"))
    chooser.reject()
    exported = [line[0] for line in csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())]
    assert copied == exported == ["Package", "<b>x</b>", "'=1+1", "O'Brien]"]


@pytest.mark.parametrize(
    ("hour", "word", "tone"), [(night(12, 4), "Restart skip", "muted"), (night(13), "Silent skip", "warning")]
)
def test_a_skip_has_one_word_tone_and_sign_on_every_page(qtbot, window, open_page, hour, word, tone):
    def shown(table, title, name):
        (column,) = [column for column in table.rows.columns if column.title == title]
        line = table.rows.matching[cells(table, table.rows.columns[0].title).index(name)]
        return column.text(line).removesuffix(" (S)"), column.tone(line), signed_result(column, line)

    estate = Estate().nights(12).run(night(12), fail=PRODUCT).run(hour)
    found = [shown(open_page("today", estate.catalog(hour + 2)).batches, "Result", "Nightly")]
    packages = window.show_page("packages")
    skips, timeline = window.show_page("history"), window.show_page("timeline")
    settle(qtbot, window)
    found.append(shown(packages.table, "Status", "Customer"))
    found.append(shown(skips.details.skips, "Outcome", "Customer"))
    assert set(found) == {(word, tone, word)}
    of_batch = word.replace("Restart skip", "Successful rerun")
    assert shown(packages.table, "Status", "Nightly") == (of_batch, tone, word)
    assert timeline.run_list.itemText(0).endswith(of_batch)
