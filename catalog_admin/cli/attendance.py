"""Whether anybody is at a Windows console. There, `isatty` is also true of NUL and of a hidden console."""

import ctypes
import os
import sys
import time
from importlib import import_module
from typing import Any

from catalog_admin.errors import AdminError

ON_WINDOWS = sys.platform == "win32"
PATIENCE_SECONDS = 120

_STD_INPUT_HANDLE = -10
_UOI_FLAGS = 1
_WSF_VISIBLE = 1


def console_is_in_sight() -> bool:
    """Whether standard input is a console that somebody could see."""
    kernel, user = _library("kernel32"), _library("user32")
    for function in (kernel.GetStdHandle, kernel.GetConsoleWindow, user.GetProcessWindowStation):
        function.restype = ctypes.c_void_p
    keyboard = ctypes.c_void_p(kernel.GetStdHandle(_STD_INPUT_HANDLE))
    if not kernel.GetConsoleMode(keyboard, ctypes.pointer(ctypes.c_uint32())):
        return False
    if "SSH_CONNECTION" in os.environ:  # Its console is shown on another machine.
        return True
    # Services, and tasks that run whether or not a user is logged on, get a window station with no screen.
    station, flags = ctypes.c_void_p(user.GetProcessWindowStation()), (ctypes.c_uint32 * 3)()
    known = user.GetUserObjectInformationW(station, _UOI_FLAGS, flags, ctypes.sizeof(flags), None)
    return bool(kernel.GetConsoleWindow()) and (not known or bool(flags[2] & _WSF_VISIBLE))


def wait_for_typing() -> None:
    """Return once an answer is being typed, or raise: a task may have a console that nobody looks at."""
    if not ON_WINDOWS:
        return
    keyboard, deadline = import_module("msvcrt"), time.monotonic() + PATIENCE_SECONDS
    while not keyboard.kbhit():
        if time.monotonic() >= deadline:
            raise AdminError(
                f"Nobody answered within {PATIENCE_SECONDS} s, so nothing was done.",
                "To run unattended, save the password with the connection, and confirm a change with --yes.",
            )
        time.sleep(0.05)


def _library(name: str) -> Any:
    return vars(ctypes)["WinDLL"](name)
