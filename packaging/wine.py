"""Runs Windows programs under Wine, on a virtual screen, with a time limit on every step."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import forwarder
from layout import BuildError

# Wine's WMI crashes when Python asks it for the platform, and its debugger would wait in a dialog.
DISABLED = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe,wbemprox="


def require(program: str, remedy: str) -> str:
    found = shutil.which(program)
    if not found:
        raise BuildError(f"{program} was not found. {remedy}")
    return found


def windows_path(path: Path) -> str:
    return "Z:" + str(path.absolute()).replace("/", "\\")


@contextmanager
def virtual_screen() -> Iterator[str]:
    """Start an X server that nobody sees, and give the value for DISPLAY."""
    xvfb = require("Xvfb", "Install Debian's xvfb.")
    command = [xvfb, "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip() if server.stdout else ""
            if not number:
                raise BuildError("Xvfb did not start.")
            yield f":{number}"
        finally:
            server.terminate()


@dataclass(frozen=True)
class Wine:
    prefix: Path
    environment: Mapping[str, str]

    def run(
        self, *command: str | Path, timeout: float = 300, cwd: Path | None = None, **variables: str
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a program to its end. Output goes through pipes: Python under Wine cannot write to a file."""
        try:
            return subprocess.run(
                self.command(*command),
                env={**self.environment, **variables},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            output = ((error.stdout or b"") + (error.stderr or b"")).decode(errors="replace")
            raise BuildError(f"{command[0]} did not end in {timeout:g} s.\n{output[-4000:]}") from None

    @staticmethod
    def command(*command: str | Path) -> list[str]:
        return ["wine", *(windows_path(part) if isinstance(part, Path) else part for part in command)]

    def control(self, *command: str) -> int:
        """Run one of Wine's own programs. They leave services behind, which would hold a pipe open."""
        quiet = subprocess.DEVNULL
        return subprocess.call(
            command, env=self.environment, stdin=quiet, stdout=quiet, stderr=quiet, timeout=300
        )


def _add_random_numbers(prefix: Path) -> None:
    """Give Wine 8 the part of Windows 10 that libraries written in Rust need. It is never shipped."""
    library = prefix / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        library.write_bytes(forwarder.library(library.name, "ProcessPrng", "advapi32.SystemFunction036"))


@contextmanager
def started(prefix: Path) -> Iterator[Wine]:
    """A running Windows 10 prefix, made if need be. Whatever still runs in it is ended afterwards."""
    require("wine", "Install Debian's wine and wine64.")
    inherited = {
        k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "CATALOG_ADMIN_", "WINE"))
    }
    settings = {"WINEPREFIX": str(prefix), "WINEARCH": "win64", "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    prefix.mkdir(parents=True, exist_ok=True)
    with virtual_screen() as display:
        wine = Wine(prefix, {**inherited, **settings, "WINEDLLOVERRIDES": DISABLED, "DISPLAY": display})
        try:
            wine.control("wineserver", "--persistent")
            # The first program boots the prefix. Calling wineboot too would start a second set of
            # services, and then each program waits 20 seconds for them.
            if wine.control("wine", "winecfg", "-v", "win10"):
                raise BuildError(f"Wine could not set up {prefix}. Delete that folder and try again.")
            _add_random_numbers(prefix)
            yield wine
        finally:
            wine.control("wineserver", "--kill")
            wine.control("wineserver", "--wait")
