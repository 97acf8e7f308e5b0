"""The Timeline page, by mouse and keyboard."""

import csv
from dataclasses import replace
from datetime import datetime, timedelta
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QImage, QWheelEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QToolTip

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.pages.timeline.exports import as_png
from catalog_admin.gui.theme import colour
from catalog_admin.gui.workspace import Focus
from catalog_admin.service.columns.tones import RESULT_SIGNS, Tone
from catalog_admin.service.links_csv import links_csv
from tests.gui.support import cells, click, dialog_of, settle
from tests.support import at, catalog_of, row
from tests.timelines import article_catalog, batch_run, read_in_part

LEFT = Qt.MouseButton.LeftButton
USUAL = ((2, 0, 100), (3, 0, 150), (4, 160, 260))


@pytest.fixture
def press(qtbot, window):
    def press_(text):
        click(qtbot, window.view.page, text)
        settle(qtbot, window)

    return press_


@pytest.fixture
def ask(qtbot, window):
    def ask_(title):
        window.view.page.choose("About this run", title)
        settle(qtbot, window)

    return ask_


@pytest.fixture
def follow(qtbot, window):
    def follow_(**focus):
        window.workspace.go("timeline", Focus(**focus))
        settle(qtbot, window)

    return follow_


def point_on(page, run_id):
    bar = page.view.timeline.bars[run_id]
    canvas, frame = page.chart.canvas, page.chart.canvas.frame
    x = ((bar.start + bar.end) / 2 - frame.first_second) * frame.width / frame.seconds
    y = frame.row_box(page.chart.picture.row_of(bar), 0).center().y()
    return canvas.mapFromScene(canvas.bars.mapToScene(QPointF(x, y)))


def selected(page):
    return page.chart.selected and page.chart.selected.package.name


def hover(page, point):
    viewport = page.chart.canvas.viewport()
    QApplication.sendEvent(viewport, QHelpEvent(QEvent.Type.ToolTip, point, viewport.mapToGlobal(point)))
    text = QToolTip.text()
    QToolTip.hideText()
    return text


def turn_wheel(widget, point, turn, keys=Qt.KeyboardModifier.NoModifier):
    where = QPointF(point), QPointF(widget.mapToGlobal(point)), QPoint(), QPoint(0, turn)
    QApplication.sendEvent(
        widget, QWheelEvent(*where, Qt.MouseButton.NoButton, keys, Qt.ScrollPhase.NoScrollPhase, False)
    )


def export(qtbot, page, entry, path):
    page.export.menu().aboutToShow.emit()
    (action,) = [action for action in page.export.menu().actions() if entry in action.text()]
    action.trigger()
    dialog = dialog_of(qtbot, page, QFileDialog)
    dialog.fileSelected.emit(str(path))
    dialog.close()
    return path


def links_of(page):
    return list(csv.DictReader(links_csv(page.view).splitlines()))


def long_run(size):
    return catalog_of(*batch_run(1, *((n + 2, n * 10, n * 10 + 35) for n in range(size))))


def test_the_articles_example_is_drawn_and_a_click_lights_its_chain(open_page, qtbot):
    page = open_page("timeline", article_catalog())
    assert page.headline.text() == "Nightly started 4 packages in 7 min 45 s. STG_Order finished last."
    assert page.run.details.hint.text().endswith(
        "not a dependency. No links are stored, so these are derived."
    )
    viewport = page.chart.canvas.viewport()
    assert viewport.grab().toImage().pixelColor(point_on(page, 12)) == colour(Tone.GOOD)
    qtbot.mouseClick(viewport, LEFT, pos=point_on(page, 13))
    picture = page.chart.picture
    assert [bar.id for bar, lit in zip(picture.bars, picture.bright, strict=True) if lit] == [11, 13, 14]
    assert "Started 5 s after STG_Customer ended" in page.run.details.text.text()


def test_the_keys_step_along_the_chain_in_both_arrangements(open_page, qtbot, press):
    page = open_page("timeline", article_catalog())
    for view, rows in (("Rows", 4), ("Lanes", 2)):
        if view == "Lanes":
            press("Compact")
        assert len(page.chart.picture.rows) == rows
        seen = []
        for key in ("End", "Up", "Right", "Right", "Left", "Escape"):
            qtbot.keyClick(page.chart, Qt.Key[f"Key_{key}"])
            seen.append(selected(page))
        if view == "Rows":
            assert seen == ["STG_Order", "STG_Customer", "HUB_Customer", "SAT_Customer", "HUB_Customer", None]
        else:
            assert seen == ["STG_Order", "HUB_Customer", "SAT_Customer", "SAT_Customer", "HUB_Customer", None]


def test_hover_gives_times_the_usual_and_the_wait_with_names_as_text(open_page):
    rows = *batch_run(10, *USUAL), *batch_run(20, *USUAL, day=1)
    page = open_page("timeline", catalog_of(*rows, packages=[Package(3, "P", "<b>x</b>")]))
    tip = hover(page, point_on(page, 23))
    assert "2026-06-02 01:02:40 to 01:04:20" in tip
    assert "Took 1 min 40 s; it usually takes 1 min 40 s." in tip
    assert "Started 10 s after &lt;b&gt;x&lt;/b&gt; ended (in 2 of the last 2 runs)." in tip
    foot = QPoint(point_on(page, 21).x(), page.chart.canvas.height() - 5)
    assert "2 packages running here" in hover(page, foot)


def test_zoom_pan_and_fit_stay_within_the_run_and_survive_a_refresh(open_page, qtbot, window, press):
    page = open_page("timeline", long_run(60))
    canvas, middle = page.chart.canvas, QPoint(450, 200)
    whole, under = canvas.frame.seconds, canvas.locate(middle)[0]
    turn_wheel(canvas.viewport(), middle, 480, Qt.KeyboardModifier.ControlModifier)
    assert canvas.frame.seconds < whole / 2
    assert canvas.locate(middle)[0] == pytest.approx(under, abs=0.01)
    qtbot.mousePress(canvas.viewport(), LEFT, pos=middle)
    qtbot.mouseMove(canvas.viewport(), middle - QPoint(50, 40))
    qtbot.mouseRelease(canvas.viewport(), LEFT, pos=middle - QPoint(50, 40))
    assert canvas.locate(middle - QPoint(50, 0))[0] == pytest.approx(under, abs=0.01)
    assert (canvas.scrolled, selected(page)) == (40, None)
    before = canvas.frame
    window.workspace.refresh()
    settle(qtbot, window)
    assert (canvas.frame.first_second, canvas.scrolled) == (pytest.approx(before.first_second), 40)
    page.chart.pan(-1e9)
    assert canvas.frame.first_second == pytest.approx(canvas.whole[0])
    press("Fit")
    assert canvas.frame.seconds == pytest.approx(whole)


def test_search_closes_in_on_a_bar_among_hundreds_and_scrolling_keeps_bars_in_view(open_page, qtbot):
    page = open_page("timeline", long_run(700))
    chart = page.chart
    qtbot.keyClicks(page.run.search, "p65")
    assert (selected(page), page.run.note.text()) == ("P65", "11 matches")
    qtbot.keyClick(page.run.search, Qt.Key.Key_Return)
    assert chart.bar_at(point_on(page, 650)) is chart.selected
    assert chart.canvas.frame.seconds < page.view.timeline.seconds / 10
    chart.down.setValue(0)
    assert chart.canvas.frame.first_second < 100
    qtbot.keyClicks(page.run.search, "x")
    assert page.run.note.text() == "No match"
    assert QImage.fromData(as_png(chart.picture, "UTC")).height() < 1200


def test_choosing_a_question_points_at_its_answer(open_page, ask):
    usual = [made for day in range(3) for made in batch_run(10 * day + 10, *USUAL, (6, 0, 5), day=day)]
    page = open_page(
        "timeline", catalog_of(*usual, *batch_run(40, (2, 0, 50), (4, 60, 460), (5, 470, 500), day=3))
    )
    ask("Slow")
    ask("Critical path")
    assert (selected(page), cells(page.run.answers.tail.table, "Share")) == ("P5", ["10%", "80%", "6%"])
    ask("Slow")
    assert selected(page) == "P4"
    assert "P2 ran just before it (in 1 of the last 4 runs)" in page.run.answers.slow.sentence.text()
    ask("Compare")
    kinds = ["Added", "Removed", "Removed", "Slower", "Faster", "Steady link broke"]
    assert cells(page.run.answers.order.table, "Change") == kinds
    assert page.chart.picture.ghost_end.tolist() == [100, 150, 5, 260]
    assert [label for label, _ in page.chart.picture.labels] == ["P2", "P4", "P5", "P3", "P6"]
    page.run.answers.order.table.selectRow(1)
    assert selected(page) == "P5"
    ask("Critical path")
    assert page.chart.picture.other is None


def test_a_tour_of_the_demo(open_page, qtbot, window, press, ask):
    page = open_page("timeline")
    assert page.view.timeline.run == page.view.runs[-1].run
    press("Show the last full run")
    assert (page.batch.currentText(), page.view.timeline.run) == ("Nightly_DW", page.view.runs[-2].run)
    links = {link["Package"]: link for link in links_of(page)}
    odd = [
        (link["Stored value"], link["Active set"])
        for link in links.values()
        if link["Stored value"] != "Agrees"
    ]
    assert sorted(odd) == [("Differs", "Yes"), ("Differs", "Yes"), ("Left over", "No")]

    restart = max(n for n, past in enumerate(page.view.runs) if past.result == RunResult.SKIPPED)
    qtbot.mouseClick(page.strip, LEFT, pos=page.strip.box_of(restart).center().toPoint())
    settle(qtbot, window)
    assert "was a restart" in page.run.notice.message.text()
    press("Show the last full run")
    assert (page.view.timeline.run, page.run.notice.isVisible()) == (page.view.runs[restart - 2].run, False)
    qtbot.keyClick(page.strip, Qt.Key.Key_Right)
    settle(qtbot, window)
    assert page.headline.text().endswith("and failed in HUB_Invoice.")

    press("Show the last full run")
    page.choose("Batch", "Nightly_Finance")
    settle(qtbot, window)
    ask("Slow")
    assert (page.batch.currentText(), selected(page)) == ("Nightly_Finance", "FACT_TrialBalance")
    press("Explain")
    dialog_of(qtbot, page, ExplainDialog).close()
    with qtbot.waitSignal(window.workspace.navigated) as went:
        press("Show the package")
    assert went.args == ["packages", Focus(page.chart.selected.package.id, page.chart.selected.id)]


def test_a_change_of_order_is_dated_and_drawn(open_page, qtbot, window, press):
    usual = [made for day in range(3) for made in batch_run(10 * day + 10, *USUAL, day=day)]
    later = [made for day in (3, 4) for made in batch_run(10 * day + 10, *USUAL, (5, 270, 300), day=day)]
    page = open_page("timeline", catalog_of(*usual, *later))
    press("Did the order change")
    assert page.headline.text() == "Yes, last on 2026-06-04: P5 added."
    assert cells(page.order.table, "Predecessor after") == ["P4"]
    qtbot.keyClick(page.order.table, Qt.Key.Key_Return)
    settle(qtbot, window)
    assert (page.view.timeline.run.id, page.chart.picture.other.run.id, selected(page)) == (40, 30, "P5")
    assert cells(page.run.answers.order.table, "Change") == ["Added"]


def test_no_two_results_differ_by_colour_alone():
    assert len({RESULT_SIGNS[result] for result in RunResult}) == len(RunResult)


def test_a_sub_batch_folds_and_a_link_to_its_child_unfolds_it(open_page, qtbot, follow):
    rows = row(1, 1), row(2, 2, parent=1), row(3, 3, parent=2), row(4, 4, parent=3), row(5, 9)
    page = open_page("timeline", catalog_of(*rows))
    qtbot.mouseClick(page.chart.canvas.viewport(), LEFT, pos=QPoint(10, point_on(page, 2).y()))
    assert len(page.chart.picture.rows) == 1
    follow(execution_id=4)
    assert (len(page.chart.picture.rows), selected(page)) == (3, "P4")
    follow(package_id=3)
    assert selected(page) == "P3"
    follow(execution_id=5)
    assert page.run.notice.message.text() == "Run 5 of P9 ran outside any batch, so it is not on a timeline."
    follow(execution_id=77)
    assert page.run.notice.message.text() == "There is no run 77."


def test_folding_a_sub_batch_that_started_itself_selects_the_outer_one(open_page, qtbot, follow):
    rows = row(1, 1), row(2, 2, parent=1), row(3, 2, parent=2), row(4, 4, parent=3)
    page = open_page("timeline", catalog_of(*rows))
    follow(execution_id=3)
    qtbot.keyClick(page.chart, Qt.Key.Key_Space)
    assert (len(page.chart.picture.rows), page.chart.selected.id) == (1, 2)


def test_a_link_to_an_old_run_of_a_large_catalog_opens_it(open_page, follow, monkeypatch):
    page = open_page("timeline", read_in_part(monkeypatch))
    assert len(page.view.runs) < 200
    follow(execution_id=6)
    assert (page.view.timeline.run.id, page.chart.selected.id) == (4, 6)


def test_a_killed_run_says_what_the_next_starts_will_do(open_page, follow):
    rows = (
        *batch_run(10, *USUAL),
        *batch_run(20, (2, 0, None, "E/C"), day=1, codes="E/C"),
        row(30, 9, start=99),
    )
    page = open_page("timeline", catalog_of(*rows))
    follow(execution_id=21)
    assert page.headline.text() == "P1 started 1 package and never ended."
    assert "probably killed" in page.run.details.text.text()
    assert "a start aborts" in page.run.details.text.text()


def test_across_a_clock_change_the_axis_and_the_table_agree(open_page):
    shift = datetime(2026, 10, 25, 2, 50) - at(1)
    rows = batch_run(1, (2, 0, 300), (3, 310, -2700), seconds=900)
    page = open_page(
        "timeline", catalog_of(*(replace(r, start=r.start + shift, end=r.end + shift) for r in rows))
    )
    canvas, bar = page.chart.canvas, page.view.timeline.bars[3]
    value = canvas.bars.mapSceneToView(canvas.mapToScene(point_on(page, 3))).x()
    assert abs(datetime(1970, 1, 1) + timedelta(seconds=value) - bar.run.start) < timedelta(seconds=3)
    canvas.grab()
    assert canvas.axis.tickStrings([value], 1, 60) == ["02:55"]
    assert links_of(page)[1]["Started"] == "2026-10-25 02:55:10"
    assert "(suspect)" in hover(page, point_on(page, 3))


@pytest.mark.parametrize(
    "rows",
    [
        batch_run(1, (2, 0, 0), (3, 0, 0)),
        batch_run(1, (2, None, None)),
        batch_run(1, (2, 0, None, "X/"), (3, 0, None, "A/C"), codes="A/C"),
    ],
    ids=["all zero", "no times", "odd codes"],
)
def test_one_poor_run_works_in_every_view(open_page, press, ask, qtbot, rows):
    page = open_page("timeline", catalog_of(*rows))
    views = "Compact", "Did the order", "Will it finish", "What got slower", "What if", "What ran", "+"
    for act, text in [*((press, view) for view in views), (ask, "Slow"), (ask, "Compare")]:
        act(text)
        qtbot.keyClick(page.chart, Qt.Key.Key_Down)
        page.grab()
    assert "too little history" in page.run.answers.order.sentence.text()
    assert links_of(page) or not page.view.timeline.bars


def test_with_no_batch_runs_there_is_too_little_history(open_page):
    page = open_page("timeline", catalog_of(row(1, 1)))
    assert "too little history" in page.headline.text()
    assert not page.chart.isVisible()


def test_exports_hold_the_whole_run_with_names_as_text(open_page, qtbot, tmp_path):
    names = [Package(2, "P", "<b>x</b>"), Package(3, "P", "=1+1"), Package(4, "P", "a\x01\x1bb")]
    page = open_page(
        "timeline",
        replace(long_run(60), packages={**long_run(60).packages, 2: names[0], 3: names[1], 4: names[2]}),
    )
    page.chart.zoom(8)
    page.run.search.setText("P7")
    image = QImage(str(export(qtbot, page, "PNG", tmp_path / "a.png")))
    assert image.height() > 60 * page.chart.canvas.line_height
    drawing = ElementTree.parse(export(qtbot, page, "SVG", tmp_path / "a.svg"))
    assert {"<b>x</b>", "P61", "a\ufffd\ufffdb"} <= {
        element.text for element in drawing.iterfind(".//{*}text")
    }
    text = export(qtbot, page, "CSV", tmp_path / "a.csv").read_text(encoding="utf-8-sig")
    links = list(csv.DictReader(text.splitlines()))
    assert (len(links), links[5]["Package"], links[5]["Derived predecessor"]) == (60, "P7", "'=1+1")
    assert "r3 --> r7" in export(qtbot, page, "Mermaid", tmp_path / "a.mmd").read_text(encoding="utf-8")


@pytest.mark.parametrize("question", ["Critical path", "Slow"])
def test_names_in_an_answer_stay_readable_at_every_width(qtbot, window, open_page, ask, question):
    page = open_page("timeline")
    ask(question)
    table = page.run.answers.currentWidget().table
    for width in range(1000, 1500, 50):
        window.resize(width, 700)
        settle(qtbot, window)
        assert table.columnWidth(0) >= table.fontMetrics().horizontalAdvance("STG_Product"), width
