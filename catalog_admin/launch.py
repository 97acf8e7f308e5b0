"""The two entry points. Qt is imported only if the window opens."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_admin.errors import AdminError

if TYPE_CHECKING:
    from catalog_admin.service.opening import Target

# Modules and rows hold no garbage. Looking for some would slow a start by a tenth, and a read by half.
_COLLECT_EVERY = 1_000_000  # new objects


def console() -> int:
    _prepare_python()
    from catalog_admin.cli.streams import discard_output, is_closed_pipe, prepare_streams

    prepare_streams()
    try:
        code = _run(sys.argv[1:], _open_window)
        sys.stdout.flush()
    except OSError as failure:
        if not is_closed_pipe(failure):
            raise
        discard_output()
        return 1
    return code


def windowed() -> int:
    """A windowed program has no streams, so whatever the arguments provoke is shown in a box."""
    _prepare_python()
    said, targets = io.StringIO(), list["Target | None"]()
    code = 0
    if sys.argv[1:]:  # The commands take a tenth of a start to import.
        with redirect_stdout(said), redirect_stderr(said):
            code = _run(["gui", *sys.argv[1:]], targets.append)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    try:
        _open_window(targets[0] if targets else None, said.getvalue())
    except AdminError as error:
        print(error, file=sys.stderr)
        return 1
    return code


def _prepare_python() -> None:
    gc.set_threshold(_COLLECT_EVERY)
    atexit.register(gc.freeze)  # Nothing needs to be collected as the program ends.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start one for each core, and use none.


def _run(arguments: list[str], open_window: Callable[["Target | None"], None]) -> int:
    from catalog_admin.cli.main import run

    return run(arguments, open_window)


def _open_window(target: "Target | None", message: str = "") -> None:
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(os.environ.get(name) for name in screens):
        raise AdminError("There is no display to open the window on.", "Try: catalog-admin status --demo")
    try:
        from catalog_admin.gui.app import run_window
    except ImportError as failure:
        raise AdminError(
            "Qt could not be loaded.", "Install the system library that the details name.", str(failure)
        ) from None
    run_window(target, message)
