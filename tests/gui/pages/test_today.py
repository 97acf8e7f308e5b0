import json

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QLabel, QMenu

from catalog_admin.db.read import reader
from catalog_admin.domain.catalog.rows import LoggedError, Package
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.dialogs.explain import ExplainDialog, show_explanation
from catalog_admin.gui.dialogs.muting import AcknowledgeDialog, AsExpectedDialog
from catalog_admin.gui.dialogs.report import ReportDialog, ReportSaved
from catalog_admin.gui.dialogs.rerun import RerunDialog
from catalog_admin.gui.pages.today import cards
from tests.estate import ORDER, PRODUCT, Estate, night
from tests.gui.clipping import faults
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle
from tests.support import catalog_of, row, write_export


def shown_kinds(page):
    return [incident.lead.kind for incident in page.cards.incidents]


def explained(qtbot, window):
    dialog = dialog_of(qtbot, window, ExplainDialog)
    settle(qtbot, window)
    return dialog


def failed():
    return Estate(48).nights(20).run(night(20), fail=PRODUCT).catalog(night(20, 3))


def in_view(page):
    return [card for card in page.cards.cards if card.isVisible()]


def test_a_few_cards_beside_the_batches_have_room_for_all_their_text(open_page, qtbot, window):
    page = open_page("today", failed())
    for width in range(1160, 1500, 60):
        window.resize(width, 900)
        for at in range(len(page.cards.incidents)):
            page.cards.open_at(at)
            qtbot.wait(20)
            assert faults(page, window.size()) == []


def test_the_worst_incident_is_open_and_said_once_and_every_count_agrees(open_page, qtbot, window, cli):
    page = open_page("today")
    assert page.headline.text() == "10 incidents need attention: 3 critical, 7 warnings."
    assert window.windowTitle().startswith("(3 critical, 7 warnings)")
    assert window.view.rail.item(0).toolTip() == "Today, 3 critical, 7 warnings (Ctrl+1)"
    assert [card.severity.text() for card in in_view(page)] == 3 * ["Critical"] + 7 * ["Warning"]
    assert json.loads(cli("check", "--demo", "--format", "json").out)["incidents"] == {
        "critical": 3,
        "warning": 7,
        "info": 5,
    }
    assert in_view(page)[0].title.text() == "Nightly_DW failed 18.1 h ago, with no rerun since."
    assert "(code 0x" in page.detail.cause.text()
    said = " ".join(label.text() for label in window.findChildren(QLabel) if label.isVisible())
    by = page.detail.deadline.text().partition(", in ")[0]
    assert "22:00 today" < by < "23:00 today"  # The rerun takes about two hours.
    assert f"Rerun Nightly_DW before {by}, so that it ends before its start at 01:00 tomorrow." in said
    assert said.count("31 packages will skip") == 1
    assert cells(page.batches, "Last night")[0] == "Still missing: 31 of 78 loaded"
    assert cells(page.batches, "Next run")[0] == "Will lose loads: 01:00 tomorrow"
    assert any(words.startswith("Will not start") for words in cells(page.batches, "Next run"))
    click(qtbot, page, "Rerun plan")
    dialog = dialog_of(qtbot, window, RerunDialog)
    settle(qtbot, window)
    assert {"Retry", "Skip"} <= set(cells(dialog.packages, "Will"))
    assert cells(dialog.choices, "Advice").count("Recommended") == 1


def test_the_button_mends_the_incident_and_the_plan_comes_first(open_page, qtbot, window):
    page = open_page("today")
    assert (page.detail.plan.property("primary"), page.detail.fix.property("primary")) == (True, False)
    click(qtbot, page, "Clear 31 flags")
    dialog = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, dialog)
    dialog.allow.setChecked(True)
    dialog.apply_button.click()
    qtbot.waitUntil(lambda: not page.detail.fix.isVisible(), timeout=60_000)
    assert "stale_flag" not in parts(page)[0]
    assert window.focusWidget() is page.cards
    qtbot.mouseClick(in_view(page)[1], Qt.MouseButton.LeftButton)
    assert (page.detail.fix.text(), page.detail.fix.property("primary")) == ("Close 4 runs…", True)


def test_every_card_leads_to_a_page_and_only_losses_can_be_expected(open_page, qtbot, window):
    page, reached, offered = open_page("today"), [], []
    window.workspace.navigated.disconnect()
    window.workspace.navigated.connect(lambda key, _: reached.append(key))
    for at, kind in enumerate(shown_kinds(page)):
        page.cards.open_at(at)
        click(qtbot, page, "Show")
        if page.detail.as_expected.isVisible() and page.detail.as_expected.text() == "As expected…":
            offered.append(kind)
    assert len(reached) == len(page.cards.incidents)
    assert set(reached) == {"history", "timeline", "packages", "expiry"}
    assert offered == ["failed_batch", "lost_load", "silent_skip", "low_volume"]


def test_the_keyboard_walks_the_cards_and_a_refresh_keeps_the_place(open_page, qtbot, window):
    page = open_page("today")
    window.resize(853, 440)
    for _ in range(3):
        qtbot.keyClick(page.cards, Qt.Key.Key_Down)
    window.workspace.refresh()
    settle(qtbot, window)
    assert [part.kind for part in page.detail.incident.parts] == ["silent_skip", "lost_load"]
    qtbot.keyClick(page.cards, Qt.Key.Key_Return)
    assert window.focusWidget() is page.detail.reload
    qtbot.waitUntil(lambda: page.detail.reload.visibleRegion().boundingRect() == page.detail.reload.rect())
    click(qtbot, page, "Evidence")
    page.detail.evidence.selectRow(0)
    qtbot.keyClick(page.detail.evidence, Qt.Key.Key_Return)
    assert explained(qtbot, window).headline.text() == "Reported Success but loaded nothing."


def test_one_acknowledgement_covers_the_whole_incident(open_page, qtbot, window):
    page = open_page("today", failed())
    click(qtbot, page, "Acknowledge")
    click(qtbot, dialog_of(qtbot, page, AcknowledgeDialog), "Acknowledge")
    assert sorted(key.split("/")[0] for key in window.workspace.muted) == ["failed_batch", "stale_flag"]
    assert [card.state.text() for card in in_view(page)] == ["Acknowledged", ""]
    click(qtbot, page, "Alert again")
    assert window.workspace.muted == {}


def test_many_incidents_are_unfolded_some_at_a_time(open_page, qtbot, monkeypatch):
    monkeypatch.setattr(cards, "_AT_A_TIME", 1)
    page = open_page("today", failed())
    click(qtbot, page, "Unfold 1 more incident")
    assert (len(in_view(page)), page.cards.more.isVisible()) == (2, False)


def test_a_healthy_catalog_is_calm_and_says_what_was_checked(open_page):
    page = open_page("today", Estate().nights(20).catalog(night(19, 9)))
    assert page.headline.text() == "Nothing needs attention now."
    assert (page.checked.isVisible(), page.cards.isVisible()) == (True, False)
    assert "does not say when it was made" in page.checked.blind_spots.text()
    assert cells(page.batches, "Last night") == ["Complete: 3 of 3 loaded"]


def test_a_batch_opens_its_night_and_its_timeline(open_page, qtbot, window):
    page, asked = open_page("today", failed()), []
    window.workspace.navigated.connect(
        lambda key, focus: asked.append((key, focus.night, focus.execution_id))
    )
    qtbot.keyClick(page.batches, Qt.Key.Key_Return)
    window.view.go_back()
    click(qtbot, page, "Open its timeline")
    run = page.detail.incident.lead.run
    assert asked == [
        ("history", run.start.replace(second=0, microsecond=0), None),
        ("timeline", None, run.id),
    ]


@pytest.mark.parametrize("step", ["pages.today.page.batch_nights", "workspace.standing_of"])
def test_a_failure_leaves_no_old_green_answer(open_page, qtbot, window, monkeypatch, step):
    def refuse(*_):
        raise AdminError("It failed.", "Try again.")

    page = open_page("today", Estate().nights(20).catalog(night(19, 9)))
    with monkeypatch.context() as broken:
        broken.setattr(f"catalog_admin.gui.{step}", refuse)
        window.workspace.full_refresh()
        settle(qtbot, window)
    assert (page.batches.isVisible(), page.nights.isVisible(), page.problem.isVisible()) == (
        False,
        False,
        True,
    )
    assert page.checked.isVisible() == ("batch" in step)
    click(qtbot, page, "Check again")
    settle(qtbot, window)
    assert (page.batches.isVisible(), page.checked.isVisible()) == (True, True)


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
    return [[part.kind for part in incident.parts] for incident in page.cards.incidents]


def test_a_dropped_package_is_stated_as_expected_and_taken_back(open_page, qtbot, window, cli, tmp_path):
    estate = Estate(16).nights(20).nights(range(20, 23), without={ORDER})
    page = open_page("today", estate.catalog(night(22, 9)))
    assert parts(page) == [["lost_load", "no_recent_load"]]
    assert page.detail.effects.text() == ("Order of Nightly has had no real load for 71.9 h.")
    click(qtbot, page, "As expected")
    dialog = dialog_of(qtbot, page, AsExpectedDialog)
    dialog.note.setText("Moved away")
    click(qtbot, dialog, "It is as expected")
    qtbot.waitUntil(lambda: parts(page) == [["as_expected"]], timeout=PATIENCE_MS)
    assert page.headline.text() == "Nothing needs attention now."
    assert not in_view(page)
    click(qtbot, page, "Unfold 1 note")
    assert cells(page.detail.evidence, "Evidence")[0].endswith(": Moved away")
    assert cli("check", "--file", tmp_path / "export").code == 0
    click(qtbot, page, "Take it back")
    qtbot.waitUntil(lambda: parts(page) == [["lost_load", "no_recent_load"]], timeout=PATIENCE_MS)
    assert cli("check", "--file", tmp_path / "export").code == 2


def test_of_several_statements_only_the_chosen_one_is_taken_back(open_page, qtbot, window):
    page = open_page("today")
    page.cards.open_at(shown_kinds(page).index("as_expected"))
    click(qtbot, page, "Take it back")
    menu = page.detail.as_expected.findChild(QMenu)
    assert [action.text() for action in menu.actions()] == [
        "EXP_MailingList, stated at 2026-09-21 14:00",
        "EXP_LegacyFeed, stated at 2026-09-28 14:00",
    ]
    menu.actions()[0].trigger()
    menu.close()
    question = "Did AGG_DailySales replace EXP_MailingList in Nightly_DW?"
    qtbot.waitUntil(
        lambda: question in [each.lead.summary for each in page.cards.incidents], timeout=PATIENCE_MS
    )
    assert [each.kind for each in window.workspace.analysis.preferences.expected] == ["disabled_package"]
