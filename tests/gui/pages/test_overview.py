from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMenu

from catalog_admin.db.read import reader
from catalog_admin.domain.catalog.rows import LoggedError, Package
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.dialogs.explain import ExplainDialog, show_explanation
from catalog_admin.gui.dialogs.muting import AsExpectedDialog
from catalog_admin.gui.dialogs.report import ReportDialog, ReportSaved
from tests.estate import ORDER, PRODUCT, Estate, night
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle
from tests.support import catalog_of, row, write_export


def shown_kinds(page):
    return [finding.kind for finding in page.findings.shown]


def explained(qtbot, window):
    dialog = dialog_of(qtbot, window, ExplainDialog)
    settle(qtbot, window)
    return dialog


def test_the_worst_finding_is_open_with_its_evidence(open_page):
    page = open_page("today")
    assert page.headline.text().startswith(
        "Nightly_DW failed 18.1 h ago, with no rerun since. 31 packages will skip the next run of Nightly_DW"
    )
    assert (page.figures.findings.figure, page.figures.findings.tone) == ("3 critical", "bad")
    assert page.findings.item(0).text().startswith("Critical: 31 packages")
    assert page.detail.happened.text().startswith("Nightly_DW failed 18.1 h ago and was not rerun. Run ")
    assert len(cells(page.detail.evidence, "Package")) == 33
    assert "Daily at 01:00 (Agent)" in cells(page.batches, "Schedule")
    assert not page.grab().isNull()


def test_the_button_mends_the_finding_and_it_goes_away(open_page, qtbot, window):
    page = open_page("today")
    assert (page.detail.plan.property("primary"), page.detail.fix.property("primary")) == (True, False)
    click(qtbot, page, "Clear 31 flags")
    dialog = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, dialog)
    dialog.allow.setChecked(True)
    dialog.apply_button.click()
    qtbot.waitUntil(lambda: "stale_flag" not in shown_kinds(page), timeout=60_000)
    assert page.headline.text() == "Nightly_DW failed 18.1 h ago, with no rerun since."
    assert (page.detail.fix.isVisible(), window.focusWidget()) == (False, page.findings)
    page.findings.setCurrentRow(1)
    assert (page.detail.fix.text(), page.detail.fix.property("primary")) == ("Close 4 runs…", True)


def test_every_finding_leads_to_its_page(open_page, qtbot, window):
    page, reached = open_page("today"), []
    for number in range(page.findings.count()):
        window.show_page("today")
        page.findings.setCurrentRow(number)
        click(qtbot, page, "Show")
        settle(qtbot, window)
        reached.append(window.view.page.key)
    assert reached == [
        "packages",
        "timeline",
        "coverage",
        "skips",
        "timeline",
        "coverage",
        "packages",
        "timeline",
        "coverage",
        "coverage",
        "expiry",
        "timeline",
        "timeline",
        "packages",
        "packages",
    ]


def test_the_keyboard_walks_the_findings_and_a_refresh_keeps_the_place(open_page, qtbot, window):
    page = open_page("today")
    for _ in range(3):
        qtbot.keyClick(page.findings, Qt.Key.Key_Down)
    window.workspace.refresh()
    settle(qtbot, window)
    assert page.detail.finding.kind == "silent_skip"
    assert not page.detail.fix.isVisible()
    page.detail.evidence.selectRow(0)
    qtbot.keyClick(page.detail.evidence, Qt.Key.Key_Return)
    assert explained(qtbot, window).headline.text() == "Reported Success but loaded nothing."


def test_a_healthy_catalog_says_what_was_checked(open_page):
    page = open_page("today", Estate().nights(20).catalog(night(19, 9)))
    assert page.headline.text() == "Nothing needs attention now."
    assert page.all_clear.isVisible()
    assert page.all_clear.title.text() == "No check found anything"
    assert "does not say when it was made" in page.all_clear.blind_spots.text()
    assert cells(page.batches, "Last 20 cycles") == ["All loaded"]


def test_explain_asks_follows_links_and_goes_back(open_page, qtbot, window, vendor_folder):
    click(qtbot, open_page("today", vendor_folder), "Explain a run")
    dialog = explained(qtbot, window)
    for text, refused in (("nonsense", True), ("10195", False)):
        qtbot.keyClicks(dialog.field, text)
        qtbot.keyClick(dialog.field, Qt.Key.Key_Return)
        settle(qtbot, window)
        assert dialog.problem.isVisible() == refused
    assert 'href="run:10165"' in dialog.story.toHtml()
    dialog.story.anchorClicked.emit(QUrl("run:10165"))
    settle(qtbot, window)
    assert "Cannot insert the value NULL" in dialog.story.toPlainText()
    click(qtbot, dialog, "Back")
    click(qtbot, dialog, "Copy")
    assert "Inferred: Run 10166 was itself a skip" in QGuiApplication.clipboard().text()
    click(qtbot, dialog, "Show on the timeline")
    settle(qtbot, window)
    assert window.view.page.key == "timeline"


def test_names_and_errors_stay_text_in_a_story(open_page, qtbot, window, tmp_path):
    catalog = catalog_of(
        row(1, 1, "F/R"), row(2, 2, "F/R", parent=1), packages=[Package(2, "DW", "<b>x</b>")]
    )
    open_page("today", write_export(tmp_path / "odd", catalog, [LoggedError(2, "1", "<i>a &amp; b</i>")]))
    show_explanation(window.workspace, window, 1)
    story = explained(qtbot, window).story.toPlainText()
    assert "run 2 of <b>x</b>" in story
    assert "<i>a &amp; b</i>" in story


def test_explaining_an_old_run_of_a_large_catalog_reads_further_back(open_page, qtbot, window, monkeypatch):
    monkeypatch.setattr(reader, "WHOLE_ROWS", 100)
    monkeypatch.setattr(reader, "FEWEST_ROWS", 8)
    open_page("today", Estate().nights(120).catalog(night(120)))
    assert 5 not in window.workspace.analysis.catalog.by_id
    show_explanation(window.workspace, window, 5)
    dialog = explained(qtbot, window)
    assert "Its next run was 9" in dialog.story.toPlainText()
    assert not dialog.problem.isVisible()


def test_saving_the_report(open_page, qtbot, window, tmp_path):
    click(qtbot, open_page("today"), "Save report")
    click(qtbot, dialog_of(qtbot, window, ReportDialog), "Save as")
    chooser = dialog_of(qtbot, window, QFileDialog)
    chooser.fileSelected.emit(str(tmp_path / "ticket.html"))
    chooser.close()
    assert "ticket.html" in dialog_of(qtbot, window, ReportSaved).notice.message.text()
    assert "31 packages will skip" in (tmp_path / "ticket.html").read_text(encoding="utf-8")


def test_saving_a_service_report(open_page, qtbot, window, tmp_path):
    click(qtbot, open_page("today"), "Save report")
    form = dialog_of(qtbot, window, ReportDialog)
    form.for_period.setChecked(True)
    assert (form.first.text(), form.last.text(), form.earlier.isVisible()) == (
        "2026-09-01",
        "2026-09-30",
        False,
    )
    form.first.setDate(form.last.date().addDays(1))
    click(qtbot, form, "Save as")
    assert "Put the earlier date first" in form.notice.message.text()
    form.last.setDate(form.first.date().addDays(30))
    form.note.setPlainText("One bad week.")
    form.save_to(tmp_path / "month.html")
    assert "The period is not over" in dialog_of(qtbot, window, ReportSaved).notice.message.text()
    page = (tmp_path / "month.html").read_text(encoding="utf-8")
    assert "Service report, October 2026" in page
    assert "One bad week." in page


def parts(page):
    return [[part.kind for part in (finding, *finding.folded)] for finding in page.findings.shown]


def test_a_dropped_package_is_stated_as_expected_and_taken_back(open_page, qtbot, window, cli, tmp_path):
    estate = Estate(16).nights(20).nights(range(20, 23), without={ORDER})
    page = open_page("today", estate.catalog(night(22, 9)))
    assert parts(page) == [["lost_load", "no_recent_load"]]
    assert page.detail.matters.text().endswith("Order of Nightly has had no real load for 71.9 h.")
    click(qtbot, page, "As expected")
    dialog = dialog_of(qtbot, page, AsExpectedDialog)
    dialog.note.setText("Moved away")
    click(qtbot, dialog, "It is as expected")
    qtbot.waitUntil(lambda: parts(page) == [["as_expected"]], timeout=PATIENCE_MS)
    assert page.headline.text() == "Nothing needs attention now."
    assert cells(page.detail.evidence, "Evidence")[0].endswith(": Moved away")
    assert cli("check", "--file", tmp_path / "export").code == 0
    click(qtbot, page, "Take it back")
    qtbot.waitUntil(lambda: parts(page) == [["lost_load", "no_recent_load"]], timeout=PATIENCE_MS)
    assert cli("check", "--file", tmp_path / "export").code == 2
    click(qtbot, page, "Show the coverage")
    settle(qtbot, window)
    assert window.view.page.loads.model.grid.in_words()[1][-3:] == ["Dropped"] * 3


def test_of_several_statements_only_the_chosen_one_is_taken_back(open_page, qtbot, window):
    page = open_page("today")
    page.findings.setCurrentRow(shown_kinds(page).index("as_expected"))
    click(qtbot, page, "Take it back")
    menu = page.detail.as_expected.findChild(QMenu)
    assert [action.text() for action in menu.actions()] == [
        "EXP_MailingList, stated at 2026-09-21 14:00",
        "EXP_LegacyFeed, stated at 2026-09-28 14:00",
    ]
    menu.actions()[0].trigger()
    menu.close()
    question = "Did AGG_DailySales replace EXP_MailingList in Nightly_DW?"
    qtbot.waitUntil(lambda: question in [f.summary for f in page.findings.shown], timeout=PATIENCE_MS)
    assert [each.kind for each in window.workspace.analysis.preferences.expected] == ["disabled_package"]


def test_flags_and_notes_cannot_be_stated_as_expected(open_page):
    page, offered = open_page("today"), []
    for number, kind in enumerate(shown_kinds(page)):
        page.findings.setCurrentRow(number)
        offered += [kind] if page.detail.as_expected.text() == "As expected…" else []
    assert offered == ["lost_load", "silent_skip", "lost_load", "low_volume"]


def test_an_overdue_load_is_shown_with_its_cause_at_its_own_severity(open_page):
    estate = Estate(16).nights(20)
    estate.simulation.set_enabled(ORDER, False)
    page = open_page("today", estate.nights(range(20, 24)).catalog(night(23, 9)))
    assert parts(page) == [["disabled_package", "no_recent_load"]]
    assert page.findings.item(0).text() == "Critical: Order is disabled."


def test_overdue_loads_with_two_causes_keep_their_own_finding(open_page):
    estate = Estate(16).nights(20)
    estate.simulation.set_enabled(ORDER, False)
    page = open_page("today", estate.nights(range(20, 24), without={PRODUCT}).catalog(night(23, 9)))
    assert parts(page) == [["lost_load"], ["no_recent_load"], ["disabled_package"]]
