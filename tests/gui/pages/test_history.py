"""The History page."""

import zipfile
from collections import Counter
from datetime import datetime

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu

from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.period.review import NightState
from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.muting import AsExpectedDialog
from catalog_admin.gui.dialogs.reload import ReloadDialog
from catalog_admin.gui.dialogs.report import ReportDialog
from catalog_admin.gui.dialogs.rerun import RerunDialog
from catalog_admin.gui.workspace import Focus
from tests.estate import NIGHTLY, PRODUCT, Estate, night
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle


@pytest.fixture
def troubled(open_page):
    """A failure and its skips, a missed week, and a failure last night."""
    estate = Estate(16).nights(20).run(night(20), fail=PRODUCT).nights([21, 22, 23, 31, 32])
    return open_page("history", estate.run(night(33), fail=PRODUCT).catalog(night(33, 9)))


def action(page, words):
    page.details.fill_menu(menu := QMenu(page))
    return next(each for each in menu.actions() if words in each.text().replace("&", ""))


def search(qtbot, window, page, text):
    page.search.setText(text)
    page.search.returnPressed.emit()
    settle(qtbot, window)


def test_a_link_gives_the_keyboard_to_its_night_whose_loss_can_be_stated_as_expected(
    open_page, qtbot, window
):
    estate = Estate(16).nights(20).nights(range(20, 23), without={PRODUCT})
    page = open_page("history", estate.catalog(night(22, 9)))
    page.reveal(Focus(NIGHTLY, night=page.review.troubled[0].line.cycle.start))
    assert window.focusWidget() is page.details.loads
    action(page, "As expected").trigger()
    click(qtbot, dialog_of(qtbot, page, AsExpectedDialog), "It is as expected")
    qtbot.waitUntil(lambda: cells(page.details.loads, "State") == ["As expected"], timeout=PATIENCE_MS)


def test_it_opens_on_what_is_still_missing_and_offers_the_plan(troubled, qtbot, window):
    assert troubled.headline.text() == "25 of 34 nights complete. 25 loads lost, 2 still missing."
    assert troubled.notes.text().startswith("For 23 lost loads, nothing proves")
    assert cells(troubled.table, "Outcome") == ["Still missing"] + ["Incomplete"] * 8
    failed = "Product failed, Order not reached"
    assert cells(troubled.table, "Why") == [failed, *["The batch did not start"] * 7, failed]
    assert cells(troubled.details.loads, "State") == ["Can still load"] * 2
    assert (troubled.details.reload.isVisible(), action(troubled, "Tick off").isEnabled()) == (False, False)
    click(qtbot, troubled, "Rerun plan")
    dialog_of(qtbot, window, RerunDialog)


def test_every_view_adds_up_to_the_reports_figures(open_page):
    page = open_page("history")
    record = page.review.record
    thin = sum(len(incident.thin) for incident in record.incidents)
    for view in ("packages", "causes"):
        page.views.choose(view)
        lost, missing = (
            sum(int(n or 0) for n in cells(page.table, t)) for t in ("Lost or thin", "Still missing")
        )
        assert (lost, missing) == (record.loads_lost + thin, record.still_missing)
    assert page.headline.text().endswith(f" {lost} loads lost or thin, {missing} still missing.")


def test_a_missing_week_leads_to_its_reload_and_is_ticked_off(troubled, qtbot, window):
    search(qtbot, window, troubled, "did not start")
    troubled.table.selectAll()
    click(qtbot, troubled, "Reload")
    dialog = dialog_of(qtbot, window, ReloadDialog)
    assert (dialog.first.text(), dialog.last.text()) == ("2026-06-25", "2026-07-01")
    dialog.reject()
    action(troubled, "Tick off").trigger()
    asking = dialog_of(qtbot, troubled, QInputDialog)
    asking.setTextValue("Ticket 12")
    asking.accept()
    settle(qtbot, window)
    assert cells(troubled.details.loads, "Note") == ["Ticket 12"] * 21
    assert not troubled.details.reload.isVisible()
    action(troubled, "Take the tick back").trigger()
    settle(qtbot, window)
    assert not window.workspace.session.preferences().backfill.ticks


def test_the_backfill_list_of_the_whole_period_is_saved(troubled, qtbot, window, tmp_path):
    click(qtbot, troubled, "Whole period")
    assert not action(troubled, "Tick off").isEnabled()
    action(troubled, "Save the backfill list").trigger()
    dialog_of(qtbot, troubled, QFileDialog).fileSelected.emit(str(path := tmp_path / "list.xlsx"))
    settle(qtbot, window)
    assert zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").count(b"<row ") == 1 + 25


def test_bad_dates_are_refused_and_the_report_is_of_the_period(troubled, qtbot, window):
    period = troubled.period
    period.box.setCurrentText("Other dates")
    period.last.setText("2026-02-01")
    period.last.editingFinished.emit()
    assert "Put the earlier date first" in troubled.problem.message.text()
    period.box.setCurrentText("Last month")
    settle(qtbot, window)
    assert troubled.headline.text() == "23 of 30 nights complete. 20 loads lost."
    click(qtbot, troubled, "Report")
    dialog = dialog_of(qtbot, window, ReportDialog)
    assert (dialog.first.text(), dialog.last.text()) == ("2026-06-01", "2026-06-30")


def test_a_link_opens_a_night_that_never_started_and_widens_the_period(troubled, qtbot, window):
    troubled.period.box.setCurrentText("Last 7 days")
    window.workspace.go("history", Focus(NIGHTLY, night=datetime(2026, 6, 26, 4)))
    settle(qtbot, window)
    assert troubled.period.box.currentText() == "Last 30 days"
    assert troubled.details.title.text() == "Nightly, Friday 2026-06-26 01:00"


def test_findings_lead_to_their_rows(open_page, qtbot, window):
    page, shown = open_page("history"), {}
    for part in window.workspace.standing.found.findings:
        if part.link.page == "history":
            first = part.evidence[0]
            window.workspace.go(
                "history", Focus(first.package.id, first.run and first.run.id, part.link.topic)
            )
            settle(qtbot, window)
            shown[part.kind] = page.views.chosen, page.details.title.text(), page.details.row_story.text()
    assert shown[Kind.FAILED_BATCH][0] == "causes"
    assert shown[Kind.FAILED_BATCH][1].startswith("The source query timed out")
    assert shown[Kind.SILENT_SKIP][2].startswith("It had a skip flag from")
    assert shown[Kind.UNFILLED_GAP][1] == "FACT_StockSnapshot"
    assert shown[Kind.UNFILLED_GAP][2].endswith("Backfill it, then tick it off.")
    page.table.clearSelection()
    skips = zip(cells(page.details.skips, "Outcome"), cells(page.details.skips, "Evidence"), strict=True)
    quoted = [text for outcome, text in skips if outcome == "Flag expired"]
    assert {text[:31] for text in quoted} == {"Recorded: Restart flags expired"}


def test_no_batch_is_left_off_the_strips_and_a_bar_selects_its_night(open_page, qtbot, window):
    page = open_page("history")
    window.resize(853, 533)
    qtbot.waitUntil(lambda: page.strips.lines[-1][0].endswith("more batches"))
    assert [batch for _, batches, _ in page.strips.lines for batch in batches] == list(page.review.strips)
    assert min(page.strips.lines[-1][2]) == NightState.STILL_MISSING
    place = QPoint(page.strips.width() - 12, page.strips.fontMetrics().height() * 2 + 5)
    qtbot.mouseClick(page.strips, Qt.MouseButton.LeftButton, pos=place)
    assert page.table.current().line.batch == page.strips.lines[0][1][0]
    assert page.table.current().line.cycle.start.date() == page.review.dates.last


def test_on_a_narrow_page_the_keyboard_opens_and_closes_a_night(troubled, qtbot, window):
    window.resize(853, 533)
    window.activateWindow()
    qtbot.waitUntil(lambda: window.isActiveWindow() and not troubled.details.isVisible())
    qtbot.keyClick(troubled.table, Qt.Key.Key_Return)
    assert (window.focusWidget(), troubled.table.isVisible()) == (troubled.details.loads, False)
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Escape)
    assert window.focusWidget() is troubled.table


def test_the_real_catalogs_skips_and_errors(qtbot, window, open_page, vendor_folder):
    page = open_page("history", vendor_folder)
    page.period.box.setCurrentText("Whole history")
    settle(qtbot, window)
    click(qtbot, page, "Whole period")
    details, outcomes = page.details, cells(page.details.skips, "Outcome")
    assert Counter(outcomes) == {"Silent skip": 12, "Restart skip": 42, "Ran anyway": 22}
    assert (outcomes[:12], len(details.runs.rows.values)) == (["Silent skip"] * 12, 80)
    assert "no ExecutionActivity table" in page.notes.text()
    details.reveal(Focus(execution_id=30576, topic="skips"))
    assert "aborted run" in details.row_story.text()
    assert "Inferred: took 0.07 s" in details.row_story.text()
    action(page, "Restart window").trigger()
    (asking := dialog_of(qtbot, page, QInputDialog)).setDoubleValue(130)
    asking.accept()
    settle(qtbot, window)
    assert cells(details.skips, "Outcome").count("Silent skip") == 9

    page.views.choose("causes")
    search(qtbot, window, page, "deadlock victim")
    assert cells(details.runs, "Run") == ["30924", "30922", "30921", "30920", "30903"]
    click(qtbot, page, "Explain")
    dialog = dialog_of(qtbot, window, ExplainDialog)
    settle(qtbot, window)
    assert "deadlock victim" in dialog.story.toPlainText()
    assert "Possible failure reasons" not in dialog.story.toPlainText()
