from catalog_admin.gui.pages.coverage.volumes import VolumesView

from catalog_admin.gui.dialogs.changes import dialog as confirming
from catalog_admin.gui.pages.coverage import marks
from catalog_admin.gui.workspace import Focus
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle


def test_the_thin_load_and_the_stopped_mark_of_the_demo(open_page, qtbot, window, monkeypatch):
    page, proposed = open_page("coverage"), []
    window.resize(853, 480)
    page.reveal(Focus(topic="volumes"))
    settle(qtbot, window)
    assert page.headline.text().startswith("CPY_Web_Basket moved 7% of its usual rows")
    assert cells(page.volumes.loads, "Verdict")[:3] == ["Too few", "Too few", "As expected"]

    page.reveal(Focus(topic="marks"))
    settle(qtbot, window)
    assert page.headline.text() == "Of 10 high-water marks, 1 has stopped."
    assert set(cells(page.marks.moves, "Package")) == {"STG_GL_BankStatement"}
    monkeypatch.setattr(marks, "propose", lambda *a: proposed.append(a[2]) or confirming.propose(*a))
    click(qtbot, page, "Set the mark")
    dialog = dialog_of(qtbot, page, marks.MarkDialog)
    earlier = dialog.value.currentText()
    assert earlier == cells(page.marks.moves, "From")[0]
    dialog.value.setCurrentText("yesterday")
    assert "holds a date" in dialog.problem.text()
    dialog.value.setCurrentText(earlier)
    click(qtbot, dialog, "Preview")
    settle(qtbot, window)
    assert [request.value for request in proposed] == [earlier]

    details = window.show_page("packages")
    details.reveal(Focus(page.marks.marks.current().status.package.id))
    qtbot.waitUntil(lambda: any(cells(details.details.runs, "Rows")), timeout=PATIENCE_MS)


def test_stated_limits_judge_the_chosen_package(open_page, window, qtbot):
    page = open_page("coverage")
    package = window.workspace.analysis.catalog.find_package("STG_Customer")
    window.workspace.go("coverage", Focus(package.id, topic="volumes"))
    view = page.findChild(VolumesView)
    qtbot.waitUntil(lambda: view.note.text().startswith("STG_Customer"), timeout=30_000)
    view.limits.least.setValue(10**9)
    view.limits.save.click()
    qtbot.waitUntil(lambda: "of its usual rows" in view.note.text(), timeout=30_000)
    assert window.workspace.analysis.preferences.rows[package.id].least == 10**9
