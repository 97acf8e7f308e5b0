from PySide6.QtWidgets import QMenu, QTableWidgetItem

from catalog_admin.domain.changes.model import MARK_VALUE
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.reload import RELOAD_WORDS, ReloadDialog
from catalog_admin.gui.workspace import Focus
from catalog_admin.service.opening import Demo
from tests.gui.support import click, dialog_of, settle
from tests.reloading import NIGHTLY, ORDERS, Site, day
from tests.support import write_export


def previewed(qtbot, window):
    click(qtbot, dialog_of(qtbot, window, ReloadDialog), "Preview")
    settle(qtbot, dialog := dialog_of(qtbot, window, ChangeDialog))
    return dialog


def test_from_the_demos_thin_loads_to_a_reload_that_waits(open_page, window, qtbot):
    page = open_page("today")
    page.cards.open_at([each.lead.kind for each in page.cards.incidents].index(Kind.LOW_VOLUME))
    click(qtbot, page, "Reload these days")
    dialog = previewed(qtbot, window)
    assert [edit.name for edit in dialog.proposal.change.edits] == [
        "Web/dbo.Basket.ModifiedDate/LastLoadDate"
    ]
    assert "2. Run Cloud_Marts after ADF_Cloud_Ingest" in dialog.proposal.plan.steps[1]
    assert dialog.preview.steps.isVisible()
    dialog.allow.setChecked(True)
    click(qtbot, dialog, "Apply")
    settle(qtbot, dialog)
    settle(qtbot, window)
    summaries = [each.summary for each in window.workspace.standing.found.findings]
    assert "The reload of CPY_Web_Basket is waiting for a load." in summaries
    assert page.detail.advice.text().startswith("The reload is waiting")
    assert not page.detail.reload.isVisible()
    window.open(Demo(fresh=True))
    settle(qtbot, window)
    assert not [each for each in window.workspace.standing.found.findings if "waiting" in each.advice]


def test_a_thin_cell_is_reloaded_with_a_value_that_is_asked_for_or_ticked_off(
    open_page, window, qtbot, tmp_path
):
    site = Site(days=30, logs_moves=False).hold_back(ORDERS, 24).nights(0, 27)
    page = open_page("history", write_export(tmp_path / "a", site.catalog, **site.tables))
    page.reveal(Focus(ORDERS))
    assert page.details.row_story.text().endswith("If the source has the rows now, reload that day.")
    page.details.fill_menu(menu := QMenu(page))
    actions = {action.text(): action for action in menu.actions()}
    assert actions["Tic&k off as backfilled…"].isEnabled()
    actions[RELOAD_WORDS].trigger()
    asking = dialog_of(qtbot, window, ReloadDialog)
    assert asking.first.text() == asking.last.text() == str(day(24).date())
    click(qtbot, asking, "Preview")
    settle(qtbot, window)
    assert (asking.values.isVisible(), asking.values.item(0, 0).text()) == (True, "Last of Orders")
    asking.values.setItem(0, 3, QTableWidgetItem("2026-03-25"))
    assert [edit.new[MARK_VALUE] for edit in previewed(qtbot, window).proposal.change.edits] == ["2026-03-25"]


def test_one_night_of_a_thin_week_offers_the_whole_week(open_page, window, qtbot, tmp_path):
    site = Site(days=40)
    for night in range(24, 31):
        site.hold_back(ORDERS, night)
    page = open_page("history", write_export(tmp_path / "a", site.nights(0, 35).catalog, **site.tables))
    assert (len(page.details.loads.rows.values), page.details.tick.isVisible()) == (1, True)
    click(qtbot, page, "Reload")
    asking = dialog_of(qtbot, window, ReloadDialog)
    assert (asking.first.text(), asking.last.text()) == (str(day(24).date()), str(day(30).date()))


def test_a_thin_success_is_not_explained_in_green(open_page, window, qtbot, tmp_path):
    site = Site(days=30).hold_back(ORDERS, 24).nights(0, 27)
    page = open_page("history", write_export(tmp_path / "a", site.catalog, **site.tables))
    page.reveal(Focus(ORDERS))
    click(qtbot, page, "Explain")
    dialog = dialog_of(qtbot, window, ExplainDialog)
    settle(qtbot, window)
    assert "too few rows" in dialog.headline.text()
    assert dialog.headline.property("tone") == "warning"


def test_a_following_batch_is_told_which_batch_did_not_start(open_page, tmp_path):
    site = Site(days=30).nights(0, 20).nights(23, 25)
    page = open_page("history", write_export(tmp_path / "a", site.catalog, **site.tables))
    assert page.details.story.text().endswith("Nightly did not start 3 times. That also affected Marts.")


def test_days_that_cannot_be_reloaded_leave_the_dialog_open(open_page, window, qtbot, tmp_path):
    site = Site(days=30).nights(0, 8)
    open_page("history", write_export(tmp_path / "a", site.catalog, **site.tables))
    (dialog := ReloadDialog(window.workspace, window, [NIGHTLY])).open()
    for first, last, problem in (
        ("2026-03-05", "2026-03-04", "before it starts"),
        ("2025-03-05", "2025-03-06", "nothing to reload"),
        ("soon", "", "soon"),
    ):
        dialog.first.setText(first)
        dialog.last.setText(last)
        click(qtbot, dialog, "Preview")
        settle(qtbot, window)
        qtbot.waitUntil(lambda problem=problem: problem in dialog.problem.title.text())
    assert dialog.isVisible()


def test_a_thin_load_of_three_weeks_ago_is_a_card_that_leads_to_its_reload(
    open_page, window, qtbot, tmp_path
):
    site = Site(days=70).hold_back(ORDERS, 38).nights(0, 60)
    page = open_page("today", write_export(tmp_path / "site", site.catalog, **site.tables))
    (card,) = (each for each in page.cards.incidents if each.alerting)
    assert card.lead.kind == Kind.OLD_GAP
    page.cards.open_at(page.cards.incidents.index(card))
    assert page.detail.as_expected.isVisible()
    click(qtbot, page, "Reload these days")
    (aim,) = previewed(qtbot, window).proposal.change.reloads
    assert (aim.package_id, aim.since.date()) == (ORDERS, day(38).date())
