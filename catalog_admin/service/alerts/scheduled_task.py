"""The Windows scheduled task that runs `watch --once`."""

import getpass
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from catalog_admin.errors import AdminError
from catalog_admin.paths import APP_NAME

_NEW_CONSOLE, _NO_WINDOW = 0x10, 0x08000000

# By default a task neither starts on battery nor catches up, and may hang for 72 hours.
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
    <ExecutionTimeLimit>PT20M</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


def is_available() -> bool:
    return sys.platform == "win32"


def command() -> list[str]:
    """Return the command that checks the watched catalogs once."""
    if getattr(sys, "frozen", False):
        return [str(Path(sys.executable).with_name("catalog-admin.exe")), "watch", "--once"]
    return [sys.executable, "-m", "catalog_admin", "watch", "--once"]


def definition(minutes: int, signed_out: bool) -> str:
    """Return the task's XML. Its runs may overlap, so that a slow server holds up no other's next check."""
    program, *arguments = command()
    return _DEFINITION.format(
        minutes=minutes,
        account=escape(_account()),
        logon="Password" if signed_out else "InteractiveToken",
        program=escape(f'"{program}"'),
        arguments=" ".join(arguments),
    )


def is_registered() -> bool:
    return _schtasks(["/Query", "/TN", _name()]) == 0


def register(minutes: int, signed_out: bool) -> None:
    """Create or replace the task. For `signed_out`, Windows itself asks for the account's password."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "task.xml"
        path.write_text(definition(minutes, signed_out), encoding="utf-16")
        login = ["/RU", _account(), "/RP", "*"] if signed_out else []
        if _schtasks(["/Create", "/F", "/TN", _name(), "/XML", str(path), *login], asks=signed_out):
            raise AdminError(
                "Windows did not register the task.",
                'To run while signed out it needs your password, and the right to "Log on as a batch job".',
            )


def remove() -> None:
    if _schtasks(["/Delete", "/F", "/TN", _name()]):
        raise AdminError("Windows did not remove the task.", f'Delete "{_name()}" in Task Scheduler.')


def _name() -> str:
    return f"{APP_NAME} watch ({getpass.getuser()})"


def _account() -> str:
    domain = os.environ.get("USERDOMAIN")
    return f"{domain}\\{getpass.getuser()}" if domain else getpass.getuser()


def _schtasks(arguments: list[str], asks: bool = False) -> int:
    """Run schtasks, in a console of its own if it `asks` for a password. Return its exit code."""
    program = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "schtasks.exe")
    try:
        return subprocess.call([str(program), *arguments], creationflags=_NEW_CONSOLE if asks else _NO_WINDOW)
    except OSError as failure:
        raise AdminError(
            "Task Scheduler could not be asked.", "Create the task by hand.", str(failure)
        ) from None
