"""The task's set-up, against a stand-in that answers as a German schtasks does."""

from subprocess import CompletedProcess

import pytest

from catalog_admin.service.alerts import scheduled_task
from catalog_admin.service.user_data import alert_setup
from catalog_admin.work import Work
from tests.gui.support import click, settle

NEVER = ("30.11.1999 00:00:00", 267011)
RAN = "30.12.2026 08:15:02"


class Scheduler:
    def __init__(self):
        self.answers, self.after_start, self.asked, self.next_run = [], [], None, "30.12.2026 08:20:00"

    def __call__(self, arguments, asks=False):
        if arguments[0] == "/Create":
            self.answers, self.asked = self.answers or [NEVER], asks
        elif arguments[0] == "/Delete":
            self.answers = []
        elif arguments[0] == "/Run":
            self.answers = self.after_start or self.answers
        elif self.answers:
            time, result = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
            line = f'"PC","\\Task","{self.next_run}","Bereit","Interaktiv","{time}","{result}","A",""a b" c"'
            return CompletedProcess(arguments, 0, f"\n{line}\n")
        return CompletedProcess(arguments, int(arguments[0] == "/Query"), "")


@pytest.fixture
def scheduler(monkeypatch):
    monkeypatch.setattr(scheduled_task, "is_available", lambda: True)
    monkeypatch.setattr(scheduled_task, "_schtasks", stand_in := Scheduler())
    monkeypatch.setattr(Work, "wait", lambda *_: None)
    return stand_in


def press(qtbot, setup, action):
    settle(qtbot, setup)
    click(qtbot, setup, action)
    settle(qtbot, setup)
    return setup.task.state.text()


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (0, f"The task last ran at {RAN}, and found nothing wrong."),
        (2, "found something critical"),
        (3, "could not check a catalog or send an alert"),
        (-2147023511, "Log on as a batch job"),
        (-1073741510, "ended with code 0xC000013A"),
    ],
)
def test_a_new_task_is_run_to_its_end_and_can_be_removed(qtbot, window, scheduler, result, words):
    scheduler.after_start = [NEVER, (RAN, 267009), (RAN, 267009), (RAN, result)]
    setup = window.set_up_alerts()
    assert words in press(qtbot, setup, "Register the task")
    assert (scheduler.asked, scheduled_task.state().works) == (True, result in (0, 2))
    needed = setup.minimumSizeHint()
    assert (needed.width() <= 853, needed.height() <= 448) == (True, True)
    assert press(qtbot, setup, "Remove the task").startswith("With no scheduled task")


@pytest.mark.parametrize("earlier", [[], [(RAN, 0)]])
def test_a_task_that_never_starts_is_not_proved_by_an_earlier_run(qtbot, window, scheduler, earlier):
    scheduler.answers = earlier
    setup = window.set_up_alerts()
    press(qtbot, setup, "Register the task")
    assert setup.notice.title.text() == "Windows did not start the task."
    state = setup.task.state
    qtbot.waitUntil(lambda: state.height() >= state.heightForWidth(state.width()))
    assert press(qtbot, setup, "Remove the task").startswith("With no scheduled task")


def test_a_disabled_task_does_not_pass_by_its_last_run(scheduler):
    scheduler.answers, scheduler.next_run = [(RAN, 0)], "Nicht zutreffend"
    state = scheduled_task.state()
    assert (state.works, state.words[:20]) == (False, "The task is disabled")


def test_the_portable_copy_offers_no_task(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    for is_portable in (False, True):
        monkeypatch.setattr(scheduled_task, "is_portable", lambda answer=is_portable: answer)
        assert scheduled_task.is_available() != is_portable


def test_the_task_finds_its_set_up_under_another_profile(cli, home, tmp_path, monkeypatch):
    alert_setup.change(every_minutes=7)
    arguments = scheduled_task.command()[3:]
    monkeypatch.setenv("CATALOG_ADMIN_HOME", str(tmp_path / "Default"))
    cli(*arguments)
    assert alert_setup.load().every_minutes == 7
