import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.preferences import Preferences
from catalog_admin.gui.dialogs.changes.dialog import ChangeDialog
from catalog_admin.gui.pages.expiry.lists import ReplayDialog, UnsafeDialog
from catalog_admin.gui.widgets.screen_fit import is_out_of_view
from catalog_admin.gui.widgets.text import Label
from catalog_admin.gui.workspace import Focus
from tests.gui.support import cells, click, dialog_of, settle
from tests.histories import Batch, each, live, planned, times
from tests.support import catalog_of, row

ARTICLE = dict(zip(Input, ["4", "8", "24", "2", "60m"], strict=True))


def history(*more):
    return live(planned("Nightly", times(40, 1), failing=0.2), *more, expiry=48).catalog


@pytest.fixture
def page(open_page):
    page = open_page("expiry", history())
    page.figures_button.click()
    return page


@pytest.fixture
def type_in(qtbot, window):
    def type_(page, name, text):
        edit = page.figures.fields[name].edit
        edit.selectAll()
        QTest.keyClick(edit, Qt.Key.Key_Delete)
        QTest.keyClicks(edit, text)
        QTest.keyClick(edit, Qt.Key.Key_Return)
        settle(qtbot, window)

    return type_


def follow(page, name, words):
    note = page.figures.fields[name].note
    (link,) = [part for part in note.text().replace("\xa0", " ").split(" · ") if words in part]
    note.linkActivated.emit(link.split('"')[1])


def click_at(chart, x, y):
    place = chart.plot.mapFromScene(chart.plot.getViewBox().mapViewToScene(QPointF(x, y)))
    QTest.mouseClick(chart.plot.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_from_the_recommendation_to_an_applied_value(qtbot, window, open_page):
    page = open_page("expiry")
    assert page.headline.text().startswith("Use 16 h.")
    assert page.standing.message.text().startswith("Flags expire after 48 h. That is too long")
    assert (page.limits.ceiling.figure.text(), page.figures.isVisible()) == ("Ceiling: 22.6 h", False)
    assert "assuming a longest wait before a rerun of 8 h" in page.limits.floor.words.text()
    assert "none of the" in page.replayed.text()
    click(qtbot, page, "Use this value")
    dialog = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, dialog)
    dialog.allow.setChecked(True)
    click(qtbot, dialog, "Apply the change")
    qtbot.waitUntil(lambda: "needs no change" in page.standing.message.text(), timeout=30_000)
    assert window.workspace.analysis.catalog.settings.expiry_hours == 16
    assert not page.use.isEnabled()


@pytest.mark.parametrize("source", ["vendor", "empty"])
def test_the_plain_calculator(request, open_page, type_in, source):
    empty = catalog_of(packages=[Package(1, "DW", "Unused")], settings={"PackageRetryLimit": "3"})
    page = open_page("expiry", request.getfixturevalue("vendor_folder") if source == "vendor" else empty)
    assert page.headline.text().endswith("to get a value.")
    for name, text in ARTICLE.items():
        type_in(page, name, text)
    assert page.headline.text() == "Use 16 h. Anything from 14 to 18 leaves room on both sides."
    assert (page.limits.floor.figure.text(), page.limits.ceiling.figure.text()) == (
        "Floor: 12 h",
        "Ceiling: 21 h",
    )
    assert "v26.2.206" in page.standing.message.text()
    assert not page.use.isEnabled()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (Input.DRIFT, "-1", "cannot be negative"),
        (Input.RERUN_DELAY, "nan", "Write hours"),
        (Input.INTERVAL, "0", "above zero"),
        (Input.PACKAGE_RUNTIME, "5", "longer than its batch"),
    ],
)
def test_nonsense_gets_a_message_at_the_field(window, page, type_in, name, text, message):
    type_in(page, Input.BATCH_RUNTIME, "4")
    kept = window.workspace.analysis.preferences
    type_in(page, name, text)
    problem = page.figures.fields[name].problem
    assert problem.isVisible()
    assert message in problem.text()
    assert not page.use.isEnabled()
    assert not page.save.isEnabled()
    assert window.workspace.analysis.preferences == kept
    type_in(page, name, "")
    assert page.use.isEnabled()
    assert not problem.isVisible()
    assert page.figures.fields[name].edit.text()


def test_the_start_of_a_mistyped_figure_is_not_taken(page, type_in):
    measured = page.advice.limits
    type_in(page, Input.RERUN_DELAY, "12x")
    page.figures.choose(100)
    assert page.advice.limits == measured


def test_a_saved_figure_is_kept_for_the_catalog(qtbot, window, open_page, page, type_in):
    measured = page.advice.limits
    page.reveal(Focus(package_id=100))
    type_in(page, Input.RERUN_DELAY, "12")
    click(qtbot, page, "Save figures")
    settle(qtbot, window)
    assert not page.unsaved.isVisible()
    again = open_page("expiry", history())
    assert again is not page
    assert again.advice.limits.floor == 13.75
    assert again.figures.fields[Input.RERUN_DELAY].note.text() == "Typed for Nightly"
    again.figures.choose(100)
    follow(again, Input.RERUN_DELAY, "use history")
    assert again.advice.limits == measured


def test_a_figure_leads_to_its_run_which_can_be_left_out(qtbot, window, page):
    longest = page.advice.floor_batch.figures[Input.RERUN_DELAY]
    follow(page, Input.RERUN_DELAY, "ignore run")
    assert page.advice.floor_batch.hours[Input.RERUN_DELAY] < longest.hours
    follow(page, Input.RERUN_DELAY, "restore 1 ignored")
    settle(qtbot, window)
    with qtbot.waitSignal(window.workspace.navigated) as link:
        follow(page, Input.RERUN_DELAY, "Nightly")
    assert link.args == ["timeline", Focus(100, longest.run.id)]


def test_leaving_out_an_hourly_batch(qtbot, open_page):
    page = open_page("expiry", history(planned("Hourly", each(1, 40)[-60:], package_hours=(0.1,))))
    assert (page.value.value(), page.headline.text()) == (
        0,
        "Leave Hourly out and use 14 h. Rerun other failures within 12.25 h.",
    )
    assert "The other choice is 0" in page.ways_out.text()
    click_at(page.windows, 2, 1)
    assert page.figures.batch.currentText() == "Hourly"
    page.figures.leave_out.click()
    assert page.value.value() == page.advice.limits.recommended > 10
    assert not page.ways_out.isVisible()
    page.figures.leave_out.click()
    click(qtbot, page, "Leave Hourly out")
    assert (page.value.value(), page.figures.leave_out.isChecked()) == (14, True)
    assert not page.way_out_button.isVisible()


def test_the_list_behind_a_point_of_the_replay(qtbot, window, page):
    assert not page.list_button.isEnabled()
    click_at(page.curve, 30, 0)
    assert (page.value.value(), page.value_note.text()) == (30, "Outside the range.")
    click(qtbot, page, "List them")
    table = dialog_of(qtbot, page, ReplayDialog).table
    silent = [skip for skip in window.workspace.analysis.history.skips if skip.silent]
    assert cells(table, "At this value") == ["Silent skip"] * len(silent) != []
    with qtbot.waitSignal(window.workspace.navigated) as link:
        table.opened.emit(table.rows.matching[0])
    assert link.args[1].execution_id == silent[-1].start.run.id


def test_the_period(qtbot, window, page):
    page.period.setCurrentText("Last 30 days")
    settle(qtbot, window)
    assert "last 30 days" in page.replayed.text()
    assert window.workspace.session.preferences() == Preferences()
    click(qtbot, page, "Save figures")
    settle(qtbot, window)
    assert window.workspace.analysis.preferences.expiry.days == 30


def test_a_figure_is_only_tried_until_it_is_saved(qtbot, window, page, type_in):
    measured, findings = page.advice.limits, window.workspace.standing.found.findings
    for name, text in ARTICLE.items():
        type_in(page, name, text)
    window.workspace.refresh()
    settle(qtbot, window)
    assert (page.advice.limits.recommended, page.unsaved.isVisible()) == (16, True)
    assert window.workspace.session.preferences() == Preferences()
    assert window.workspace.standing.found.findings == findings
    click(qtbot, page, "Discard")
    settle(qtbot, window)
    assert (page.advice.limits, page.unsaved.isVisible(), page.save.isEnabled()) == (measured, False, False)


def test_an_unsafe_package_is_named_by_the_replay_and_the_confirmation(qtbot, window, page):
    click(qtbot, page, "Unsafe to repeat")
    dialog = dialog_of(qtbot, page, UnsafeDialog)
    dialog.table.reveal([101])
    click(qtbot, dialog, "Unsafe")
    click(qtbot, dialog, "Save")
    settle(qtbot, window)
    assert not page.at_risk.isVisible()
    page.value.setValue(2)
    assert "Nightly_1 would have loaded twice" in page.at_risk.text()
    click(qtbot, page, "Use this value")
    confirmation = dialog_of(qtbot, window, ChangeDialog)
    settle(qtbot, confirmation)
    assert any(page.at_risk.text() in label.text() for label in confirmation.findChildren(Label))


def test_the_figure_that_is_asked_for_is_in_view_on_a_small_screen(qtbot, window, open_page):
    window.setFixedSize(853, 480)
    page = open_page("expiry", catalog_of(row(1, 1, seconds=600), row(2, 2, parent=1, seconds=500)))
    assert "Give the schedule interval" in page.headline.text()
    qtbot.wait(50)
    assert not is_out_of_view(page.figures.fields[Input.INTERVAL].edit)


def test_catalog_text_stays_text(open_page):
    attempts = planned("", times(10, 1)).attempts
    page = open_page("expiry", live(Batch("<b>x</b>", attempts)).catalog)
    assert "&lt;b&gt;x" in page.figures.fields[Input.BATCH_RUNTIME].note.text()


def test_the_unsafe_list_has_the_common_menu_and_keeps_unsaved_marks(qtbot, window, page):
    click(qtbot, page, "Unsafe to repeat")
    dialog = dialog_of(qtbot, page, UnsafeDialog)
    first, second = (package.id for package in dialog.table.rows.values[:2])
    dialog.table.reveal([first])
    click(qtbot, dialog, "Unsafe")
    dialog.table.reveal([second])
    dialog.table.menu_wanted.emit(menu := QMenu())
    entries = {action.text(): action for action in menu.actions()}
    entries["&Unsafe to repeat"].trigger()
    settle(qtbot, window)
    assert cells(dialog.table, "Unsafe to repeat")[:3] == ["Yes", "Yes", ""]
    entries["Show the &package"].trigger()
    assert (window.view.page.key, dialog.isVisible()) == ("packages", False)
    assert window.workspace.session.preferences().unsafe_ids == {first, second}
