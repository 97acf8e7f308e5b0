from dataclasses import replace

from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.gui.dialogs.changes import dialog as confirming
from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.reload import RELOAD_WORDS, ReloadDialog
from catalog_admin.gui.pages.packages import marks
from catalog_admin.gui.workspace import Focus
from catalog_admin.service import volumes
from tests.gui.support import PATIENCE_MS, cells, click, dialog_of, settle


def follow(window, kind, name, run_id=None):
    package = window.workspace.analysis.catalog.find_package(name)
    window.workspace.go(kind.link.page, Focus(package.id, run_id, kind.link.topic))
    return window.view.page


def test_a_thin_load_is_found_by_its_filter_and_by_its_link(open_page, qtbot, window):
    page = open_page("packages")
    click(qtbot, page, "Thin loads")
    assert page.headline.text().startswith("CPY_Web_Basket moved 7% of its usual rows")
    assert "CPY_Web_Basket" in cells(page.table, "Package")
    click(qtbot, page, "All")
    loads = follow(window, Kind.LOW_VOLUME, "CPY_Web_Basket").details.volumes.loads
    qtbot.waitUntil(lambda: loads.isVisible() and loads.current() is not None, timeout=PATIENCE_MS)
    assert cells(loads, "Verdict")[:3] == ["Too few", "Too few", "As expected"]
    earlier = loads.rows.matching[1].run.id
    follow(window, Kind.LOW_VOLUME, "CPY_Web_Basket", earlier)
    settle(qtbot, window)
    assert (page.filters.chosen, loads.current().run.id) == ("volumes", earlier)

    follow(window, Kind.HIGH_VOLUME, "STG_Customer")
    view = page.details.volumes
    qtbot.waitUntil(lambda: view.note.text().startswith("STG_Customer has no thin"), timeout=PATIENCE_MS)
    view.limits.least.setValue(10**9)
    view.limits.full_load.click()
    view.limits.save.click()
    qtbot.waitUntil(lambda: "of its usual rows" in view.note.text(), timeout=PATIENCE_MS)
    stated = window.workspace.analysis.preferences.rows[page.table.current().package_id]
    assert (stated.least, stated.is_full_load) == (10**9, True)


def test_the_buttons_and_the_menu_are_about_the_thin_load_that_is_selected(open_page, qtbot, window):
    page = open_page("packages")
    click(qtbot, page, "Thin loads")
    loads = page.details.volumes.loads
    qtbot.waitUntil(lambda: loads.current() is not None, timeout=PATIENCE_MS)
    loads.selectRow(1)
    run = loads.current().run
    click(qtbot, page, "Explain the run")
    explained = dialog_of(qtbot, page, ExplainDialog)
    settle(qtbot, window)
    assert explained.field.text() == str(run.id) != str(page.details.runs.current().id)
    explained.reject()
    (menu := page.actions_button.menu()).aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == RELOAD_WORDS).trigger()
    reload = dialog_of(qtbot, window, ReloadDialog)
    assert cells(loads, "Verdict")[:3] == ["Too few", "Too few", "As expected"]
    both = [str(volume.run.start.date()) for volume in loads.rows.matching[:2]]
    assert [reload.last.text(), reload.first.text()] == both


def test_a_stopped_mark_is_set_from_its_package(open_page, qtbot, window, monkeypatch):
    open_page("packages")
    page, proposed = follow(window, Kind.STUCK_MARK, "STG_GL_BankStatement"), []
    view = page.details.marks
    qtbot.waitUntil(lambda: bool(view.moves.rows.matching), timeout=PATIENCE_MS)
    assert cells(view.marks, "State") == ["Stopped"]
    assert set(cells(view.moves, "Package")) == {"STG_GL_BankStatement"}
    monkeypatch.setattr(marks, "propose", lambda *a: proposed.append(a[2]) or confirming.propose(*a))
    click(qtbot, page, "Set the mark")
    dialog = dialog_of(qtbot, page, marks.MarkDialog)
    earlier = dialog.value.currentText()
    assert earlier == cells(view.moves, "From")[0]
    dialog.value.setCurrentText("yesterday")
    assert "holds a date" in dialog.problem.text()
    dialog.value.setCurrentText(earlier)
    click(qtbot, dialog, "Preview")
    settle(qtbot, window)
    assert [request.value for request in proposed] == [earlier]
    page.details.tabs.setCurrentIndex(0)
    qtbot.waitUntil(lambda: any(cells(page.details.runs, "Rows")), timeout=PATIENCE_MS)


def test_all_marks_are_listed_with_those_of_no_package(open_page, qtbot, window, monkeypatch):
    def with_an_orphan(*arguments):
        *rows, last = volumes.mark_rows(*arguments)
        return [*rows, replace(last, status=replace(last.status, package=None))]

    monkeypatch.setattr(marks, "mark_rows", with_an_orphan)
    page = open_page("packages")
    window.workspace.go("packages", Focus(topic="marks"))
    qtbot.waitUntil(lambda: bool(page.marks.moves.rows.matching), timeout=PATIENCE_MS)
    assert page.headline.text() == "Of 10 high-water marks, 1 has stopped."
    names = cells(page.marks.marks, "Package")
    assert (len(names), names[0], names[-1]) == (10, "STG_GL_BankStatement", "No package")
