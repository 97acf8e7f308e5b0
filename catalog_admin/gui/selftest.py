"""Tries an installed program's pages and libraries, and reports what went wrong. See docs/development.md."""

import json
import logging
import os
import sys
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from catalog_admin.gui.shell.main_window import MainWindow
from catalog_admin.gui.widgets.notice import ErrorDialog
from catalog_admin.service.diagnostics import log
from catalog_admin.service.library_trials import TRIALS

VARIABLE = "CATALOG_ADMIN_SELF_TEST"


def start_if_asked(window: MainWindow) -> None:
    folder = os.environ.get(VARIABLE)
    if not folder:
        return
    errors = watch_errors()
    sys.addaudithook(_report_network_use)

    def run() -> None:
        try:
            try_window(window, Path(folder), errors)
        finally:
            window.close()
            QApplication.exit()

    QTimer.singleShot(0, window, run)


def watch_errors() -> BufferingHandler:
    """Every bug is logged, on whichever thread it happens and wherever it is shown."""
    errors = BufferingHandler(sys.maxsize)
    errors.setLevel(logging.ERROR)
    log.addHandler(errors)
    return errors


def try_window(window: MainWindow, folder: Path, errors: BufferingHandler) -> None:
    """Saves a picture of each page, and result.json, in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    _settle(window)
    if window.workspace is None:
        log.error("No catalog was opened.")
    else:
        window.workspace.failed.connect(lambda error: log.error("%s", error))
    if window.windowIcon().pixmap(32).isNull():
        log.error("The icon cannot be drawn.")
    headlines = {key: _try_page(window, key, folder) for key in window.pages}
    topics = _try_manual(window, folder)
    dialogs = [dialog.notice.title.text() for dialog in window.findChildren(ErrorDialog)]
    libraries = [name for name in TRIALS if _try_library(name)]
    faults = [*map(errors.format, errors.buffer), *dialogs]
    result = {"pages": headlines, "manual": topics, "libraries": libraries, "faults": faults}
    (folder / "result.json").write_text(json.dumps(result, indent=2), encoding="utf-8")


def _try_library(name: str) -> bool:
    try:
        if TRIALS[name]():
            return True
        log.error("%s gave a wrong answer.", name)
    except Exception:
        log.exception("%s cannot be used.", name)
    return False


def _try_page(window: MainWindow, key: str, folder: Path) -> str:
    page = window.show_page(key)
    _settle(window)
    window.grab().save(str(folder / f"{key}.png"))
    return page.headline.text()


def _try_manual(window: MainWindow, folder: Path) -> list[str]:
    from catalog_admin.gui.dialogs.manual import show_manual

    manual = show_manual(window)
    names = [topic.file.stem for topic in manual.topics]
    for name in reversed(names):
        manual.open_topic(name)
        manual.repaint()
    manual.grab().save(str(folder / "manual.png"))
    manual.close()
    return names


def _settle(window: MainWindow) -> None:
    """Lets events run until a short while has passed and no task is left."""
    loop = QEventLoop()
    timer = QTimer(interval=200)
    timer.timeout.connect(lambda: None if window.tasks.busy else loop.quit())
    timer.start()
    loop.exec()
    timer.stop()


def _report_network_use(event: str, arguments: tuple[Any, ...]) -> None:
    """Only the ODBC driver may use the network, and it does not go through Python's sockets."""
    connects = event == "socket.connect" and isinstance(arguments[1], tuple)
    if connects or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        log.error("The program used the network: %s %s", event, arguments)
