from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.rerun import RerunDialog
from tests.gui.support import cells, click, dialog_of, settle


def test_searching_the_real_catalog(qtbot, window, open_page, vendor_folder):
    page = open_page("failures", vendor_folder)
    assert page.headline.text().startswith("80 runs failed")
    page.search.setText("deadlock victim")
    page.search.returnPressed.emit()
    settle(qtbot, window)
    assert cells(page.detail.runs, "Run") == ["30924", "30922", "30921", "30920", "30903"]
    click(qtbot, page, "Explain run 30924")
    dialog = dialog_of(qtbot, window, ExplainDialog)
    settle(qtbot, window)
    assert "deadlock victim" in dialog.story.toPlainText()
    assert "Possible failure reasons" not in dialog.story.toPlainText()


def test_one_finding_has_the_flags_the_cause_and_the_plan(qtbot, window, open_page):
    page = open_page("overview")
    finding = page.findings.shown[0]
    assert [part.kind for part in (finding, *finding.folded)] == ["stale_flag", "failed_batch"]
    assert "(code 0x" in page.detail.cause.text()
    click(qtbot, page, "Rerun plan")
    dialog = dialog_of(qtbot, window, RerunDialog)
    settle(qtbot, window)
    assert {"Retry", "Skip"} <= set(cells(dialog.packages, "Will"))
    assert cells(dialog.choices, "Advice").count("Recommended") == 1
