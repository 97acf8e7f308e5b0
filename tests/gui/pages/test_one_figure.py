"""A run's duration and its usual time read the same on every page, in the report and in the commands."""

from dataclasses import replace
from datetime import timedelta

import pytest

from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.wording import duration
from catalog_admin.gui.dialogs.explain import ExplainDialog, show_explanation
from catalog_admin.gui.pages.timeline.details import describe
from catalog_admin.gui.workspace import Focus
from tests.estate import NIGHTLY, ORDER, Estate, night
from tests.gui.support import cells, dialog_of, settle
from tests.support import write_export


def go(qtbot, window, key, package_id=None, run_id=None):
    window.workspace.go(key, Focus(package_id, run_id))
    settle(qtbot, window)
    return window.view.page


def explained(qtbot, window, run):
    show_explanation(window.workspace, window, run.id)
    dialog = dialog_of(qtbot, window, ExplainDialog)
    settle(qtbot, window)
    story = dialog.story.toPlainText()
    dialog.reject()
    return story


@pytest.mark.parametrize("overrun_minutes", [0, 7])
def test_a_batch_has_one_duration(qtbot, window, open_page, cli, tmp_path, overrun_minutes):
    catalog = Estate(16).nights(20).run(night(20), slow={ORDER: 90}).catalog(night(20, 9))
    run, last = catalog.latest(NIGHTLY), catalog.latest(ORDER)
    catalog = catalog.with_rows([replace(last, end=last.end + timedelta(minutes=overrun_minutes))])
    took, source = duration(run.seconds), write_export(tmp_path / "export", catalog)
    assert cells(open_page("today", source).batches, "Took") == [took]
    table = go(qtbot, window, "packages").table
    assert dict(zip(cells(table, "Package"), cells(table, "Duration"), strict=True))["Nightly"] == took
    timeline = go(qtbot, window, "timeline", NIGHTLY, run.id)
    assert f" in {took}." in timeline.headline.text()
    assert ("ended 7 min 00 s after the batch" in timeline.run.notice.message.text()) == bool(overrun_minutes)
    timeline.questions.choose("what-if")
    settle(qtbot, window)
    assert (
        f"packages of run {run.id} took" if overrun_minutes else f"Run {run.id} took {took} "
    ) in timeline.headline.text()
    note = go(qtbot, window, "expiry").figures.fields[Input.BATCH_RUNTIME].note
    assert took in note.text().replace("\N{NO-BREAK SPACE}", " ")
    assert f"after {took}." in explained(qtbot, window, run)
    for command in (["explain", run.id], ["precedence", "--batch", "Nightly"]):
        assert took in " ".join(cli(*command, "--file", source).out.split())
    cli("report", "--file", source, "--out", report := tmp_path / "report.html")
    assert f"started 3 packages in {took}." in report.read_text("utf-8")


@pytest.mark.parametrize("package_id", [NIGHTLY, ORDER])
def test_there_is_one_usual_time(qtbot, window, open_page, cli, tmp_path, package_id):
    estate = Estate(16)
    for day in range(30):  # Each night is longer, so that another choice of nights gives another figure.
        estate.run(night(day), slow={ORDER: 10 * 1.1**day})
    catalog = estate.catalog(night(29, 9))
    run, source = catalog.latest(package_id), write_export(tmp_path / "export", catalog)
    open_page("today", source)
    durations = window.workspace.analysis.history.durations
    usual = duration(durations.usual_seconds(package_id, run.start))
    assert usual != duration(durations.usual_seconds(package_id))
    assert f"usually {usual}," in go(qtbot, window, "packages", package_id).details.durations.note.text()
    assert f"Its usual time is {usual}." in explained(qtbot, window, run)
    assert f"Its usual time is {usual}." in " ".join(cli("explain", run.id, "--file", source).out.split())
    if package_id == ORDER:
        chart = go(qtbot, window, "timeline", ORDER, run.id).chart
        assert f"usually takes {usual}." in describe(window.view.page.view, chart.selected)
        during = (run.start + timedelta(minutes=2)).isoformat(timespec="minutes")
        assert f"usually {usual})" in " ".join(cli("progress", "--at", during, "--file", source).out.split())
