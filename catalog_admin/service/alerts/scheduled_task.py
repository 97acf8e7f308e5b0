"""The Windows scheduled task that runs `watch --once`."""

import csv
import getpass
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from catalog_admin.errors import AdminError
from catalog_admin.paths import APP_NAME, home, is_portable
from catalog_admin.work import Work

_NEW_CONSOLE, _NO_WINDOW = 0x10, 0x08000000
_RUNNING, _NOT_YET_RUN = 0x41301, 0x41303
_SECONDS_TO_START, _SECONDS_TO_END = 15, 120
_CHECKED = {0: "found nothing wrong", 1: "found a warning", 2: "found something critical"}
_NO_BATCH_LOGON = (
    'Ask for the right to "Log on as a batch job", or clear "Also while signed out" and register it again.'
)
_FAILURES = {
    3: "could not check a catalog or send an alert. Help > Diagnostics says why.",
    0x41306: "was stopped before it ended. Help > Diagnostics shows how far it got.",
    0x80070002: "did not find the program. Register it again.",
    0x8007052E: "could not sign in. Register it again with your present password.",
    0x80070569: f"was not allowed to sign in. {_NO_BATCH_LOGON}",
}

# By default a task does not start on battery, wake the computer or catch up, and may hang for 72 hours.
_DEFINITION = """<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Checks catalogs and sends alerts.</Description></RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <Repetition><Interval>PT{minutes}M</Interval></Repetition>
      <StartBoundary>2026-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author"><UserId>{account}</UserId><LogonType>{logon}</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>Parallel</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <WakeToRun>true</WakeToRun>
    <ExecutionTimeLimit>PT20M</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


@dataclass(frozen=True)
class TaskState:
    last_run: str  # as Windows writes a time for this user
    result: int  # the exit code of `watch --once`, or a code of Windows
    is_due_again: bool

    @property
    def works(self) -> bool:
        return self.is_due_again and self.result in (*_CHECKED, _RUNNING)

    @property
    def words(self) -> str:
        if not self.is_due_again:
            return "The task is disabled, so it checks nothing. Register it again."
        if self.result == _NOT_YET_RUN:
            return f"The task is registered, but Windows has not started it. {_NO_BATCH_LOGON}"
        if self.result == _RUNNING:
            return f"The task has been running since {self.last_run}."
        if self.result in _CHECKED:
            return f"The task last ran at {self.last_run}, and {_CHECKED[self.result]}."
        unknown = f"ended with code 0x{self.result:X}. Look at its history in Task Scheduler."
        return f"The task's run at {self.last_run} {_FAILURES.get(self.result, unknown)}"


def is_available() -> bool:
    return sys.platform == "win32" and not is_portable()  # The portable copy leaves nothing on the host.


def command() -> list[str]:
    """Return the command that checks the watched catalogs once."""
    # While its user is signed out, a task can be given another profile, which has no catalogs.
    arguments = ["watch", "--once", "--data-folder", str(home().absolute())]
    if getattr(sys, "frozen", False):
        return [str(Path(sys.executable).with_name("catalog-admin.exe")), *arguments]
    return [sys.executable, "-m", "catalog_admin", *arguments]


def definition(minutes: int, signed_out: bool) -> str:
    """Return the task's XML. Its runs may overlap, so that a slow server holds up no other's next check."""
    program, *arguments = command()
    return _DEFINITION.format(
        minutes=minutes,
        account=escape(_account()),
        logon="Password" if signed_out else "InteractiveToken",
        program=escape(f'"{program}"'),
        arguments=escape(subprocess.list2cmdline(arguments)),
    )


def state() -> TaskState | None:
    """Return how the task's last run went, or None if no task is registered."""
    answer = _schtasks(["/Query", "/TN", _name(), "/V", "/FO", "CSV", "/NH"])
    if answer.returncode:
        return None
    try:  # The headings and words follow the language of Windows, but the order of the columns does not.
        _, _, next_run, _, _, last_run, result, *_ = next(csv.reader(answer.stdout.strip().splitlines()))
        return TaskState(last_run, int(result) & 0xFFFFFFFF, any(map(str.isdigit, next_run)))
    except (ValueError, StopIteration):
        raise AdminError(
            "The task's last run could not be read.", f'Look at "{_name()}" in Task Scheduler.'
        ) from None


def run_once(work: Work) -> None:
    """Start the task and wait for its end, since Windows also registers a task that it will never run."""
    before = state()
    if before is None or _schtasks(["/Run", "/TN", _name()]).returncode:
        raise AdminError("Windows did not start the task.", _NO_BATCH_LOGON)
    for seconds in range(_SECONDS_TO_END):
        work.step("Running the task once")
        work.wait(1)
        now = state()
        if now is None or (now != before and now.result not in (_RUNNING, _NOT_YET_RUN)):
            return
        if seconds >= _SECONDS_TO_START and now.result != _RUNNING:
            raise AdminError("Windows did not start the task.", _NO_BATCH_LOGON)


def register(minutes: int, signed_out: bool) -> None:
    """Create or replace the task. For `signed_out`, Windows itself asks for the account's password."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "task.xml"
        path.write_text(definition(minutes, signed_out), encoding="utf-16")
        login = ["/RU", _account(), "/RP", "*"] if signed_out else []
        creation = ["/Create", "/F", "/TN", _name(), "/XML", str(path), *login]
        if _schtasks(creation, asks=signed_out).returncode:
            raise AdminError(
                "Windows did not register the task.",
                'To run while signed out it needs your password, and the right to "Log on as a batch job".',
            )


def remove() -> None:
    if _schtasks(["/Delete", "/F", "/TN", _name()]).returncode:
        raise AdminError("Windows did not remove the task.", f'Delete "{_name()}" in Task Scheduler.')


def _name() -> str:
    return f"{APP_NAME} watch ({getpass.getuser()})"


def _account() -> str:
    domain = os.environ.get("USERDOMAIN")
    return f"{domain}\\{getpass.getuser()}" if domain else getpass.getuser()


def _schtasks(arguments: list[str], asks: bool = False) -> subprocess.CompletedProcess[str]:
    """Run schtasks, in a console of its own if it `asks` for a password."""
    program = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "schtasks.exe")
    try:
        return subprocess.run(
            [str(program), *arguments],
            creationflags=_NEW_CONSOLE if asks else _NO_WINDOW,
            stdin=None if asks else subprocess.DEVNULL,
            capture_output=not asks,
            encoding="oem",
            errors="replace",
            check=False,
        )
    except OSError as failure:
        raise AdminError(
            "Task Scheduler could not be asked.", "Create the task by hand.", str(failure)
        ) from None
