from datetime import date, time

import pytest

from catalog_admin.domain.schedule.plain import Repeat
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.batch import BatchDialog, edit_batch
from catalog_admin.gui.dialogs.schedule_fields import CRON, INFERRED
from catalog_admin.service.user_data import preferences
from tests.gui.support import cells, click, dialog_of, settle
from tests.histories import live, planned, times

NIGHTLY = 100


@pytest.fixture
def page(open_page):
    return open_page("today", live(planned("Nightly", times(20, 1))).catalog)


@pytest.fixture
def dialog(page, qtbot, window):
    click(qtbot, page, "Schedule and deadline")
    return dialog_of(qtbot, window, BatchDialog)


def save(qtbot, window, dialog):
    click(qtbot, dialog, "Save")
    settle(qtbot, window)
    return window.workspace.session.preferences().batches[NIGHTLY]


def test_plain_choices_are_previewed_saved_labelled_and_shown_again(page, dialog, qtbot, window):
    assert dialog.inferred.text() == "Daily at 01:00"
    dialog.schedule.kind.setCurrentText(Repeat.WEEKLY)
    dialog.schedule.times.setText("5:30")
    for box in dialog.schedule.weekdays[5:]:
        box.setChecked(False)
    dialog.days_off.setText("2026-01-26")
    dialog.deadline.setText("07:00")
    settle(qtbot, window)
    assert dialog.starts.text().startswith("2026-01-27 05:30   Tuesday")
    stated = save(qtbot, window, dialog)
    assert (stated.days_off, stated.deadline) == ({date(2026, 1, 26)}, time(7))
    assert cells(page.batches, "Schedule") == ["Weekdays at 05:30 (stated)"]
    again = edit_batch(window.workspace, window, NIGHTLY)
    assert (again.schedule.kind.currentText(), again.schedule.times.text()) == (Repeat.WEEKLY, "05:30")
    again.schedule.kind.setCurrentText(INFERRED)
    assert save(qtbot, window, again).deadline == time(7)
    assert cells(page.batches, "Schedule") == ["Daily at 01:00"]


def test_a_schedule_that_cron_cannot_say_is_saved_and_shown_again(page, dialog, qtbot, window):
    fields = dialog.schedule
    fields.kind.setCurrentText(Repeat.MONTHLY)
    assert not fields.first_day.isVisible()
    fields.months_apart.setValue(5)
    assert fields.first_day.isVisible()
    fields.day.setCurrentText("The third")
    fields.counted.setCurrentText("working day")
    for field, text in (fields.times, "06:00"), (fields.repeat, "30m"), (fields.until, "09:00"):
        field.setText(text)
    stated = save(qtbot, window, dialog)
    words = "Every fifth month on the third working day every 30 min from 06:00 to 09:00 (stated)"
    assert cells(page.batches, "Schedule") == [words]
    again = edit_batch(window.workspace, window, NIGHTLY)
    assert again.schedule.read().recurrence == stated.recurrence
    again.schedule.kind.setCurrentText(INFERRED)
    assert not save(qtbot, window, again).has_schedule


def test_each_mistake_is_named_at_its_field(dialog):
    dialog.schedule.kind.setCurrentText(CRON)
    for field, message, wrong, right, problem in (
        (dialog.schedule.cron, dialog.schedule.problem, "0 1 30 2 *", "0 1 * * *", "day-of-month"),
        (dialog.days_off, dialog.days_off_problem, "2026-02-30", "", "not a date"),
        (dialog.deadline, dialog.deadline_problem, "7 am", "00:00", "not a time"),
    ):
        field.setText(wrong)
        assert (message.isVisible(), problem in message.text()) == (True, True)
        assert not dialog.save_button.isEnabled()
        field.setText(right)
        assert (message.isVisible(), dialog.save_button.isEnabled()) == (False, True)


def test_retiring_keeps_what_a_command_stated_meanwhile(dialog, qtbot, window):
    window.workspace.session.change_preferences(lambda saved: saved.with_stated(NIGHTLY, deadline=time(6)))
    dialog.retired.setChecked(True)
    assert save(qtbot, window, dialog).deadline == time(6)
    assert window.workspace.analysis.schedules.of(NIGHTLY).is_retired


def test_a_failure_to_save_loses_nothing_that_was_typed(dialog, qtbot, monkeypatch):
    def refuse(*_):
        raise AdminError("The disk is full.", "Free some room.")

    monkeypatch.setattr(preferences, "update", refuse)
    dialog.deadline.setText("07:00")
    click(qtbot, dialog, "Save")
    assert (dialog.isVisible(), dialog.problem.title.text()) == (True, "The disk is full.")


def test_the_job_is_shown_and_can_be_disowned(open_page, qtbot, window):
    open_page("today")
    batch_id = window.workspace.analysis.catalog.find_package("Nightly_Finance").id
    dialog = edit_batch(window.workspace, window, batch_id)
    assert dialog.job_words.text().endswith("the job is disabled")
    dialog.job.setCurrentText("None starts it")
    click(qtbot, dialog, "Save")
    settle(qtbot, window)
    assert window.workspace.analysis.schedules.jobs.words(batch_id) == "None (stated)"
