"""Redraws the manual's pictures from the real window on the demo. Name some to redraw only those."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget

from catalog_admin.db.files import demo
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.gui import theme
from catalog_admin.gui.app import create_application
from catalog_admin.gui.dialogs.alerts.setup import AlertsDialog
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.files import CaptureScriptDialog
from catalog_admin.gui.shell.main_window import MainWindow
from catalog_admin.gui.workspace import Focus
from catalog_admin.service.opening import Demo
from catalog_admin.service.user_data import alert_setup
from catalog_admin.service.user_data.alert_setup import AlertSetup
from catalog_admin.service.user_data.profiles import Address, Profile
from tests.tds import register_drivers

IMAGES = Path(__file__).parents[1] / "docs" / "images"
NOW = datetime(2026, 10, 7, 9, 30)  # so that a picture changes only when the program does


def settle(owner) -> None:
    """Wait for quiet turns of the event loop. On a busy machine, one turn can outlast any fixed time."""
    quiet_turns = 0
    while quiet_turns < 40:
        QApplication.processEvents()
        time.sleep(0.01)
        quiet_turns = 0 if owner.tasks.busy else quiet_turns + 1


def page(key: str, package: str = "") -> Callable[[MainWindow], QWidget]:
    def scene(window: MainWindow) -> QWidget:
        found = window.workspace.analysis.catalog.find_package(package) if package else None
        window.workspace.go(key, Focus(found and found.id))
        settle(window)
        return window

    return scene


def connect(window: MainWindow) -> QWidget:
    dialog = window.edit_connection()
    dialog.server.setText(r"sql01\warehouse")
    dialog.database.setEditText("BimlCatalog")
    settle(dialog)
    return dialog


def confirmation(window: MainWindow) -> QWidget:
    dialog = propose(window.workspace, window, SetSettings({"RestartFlagExpiryHours": "16"}))
    settle(dialog)
    return dialog


def alerts(window: MainWindow) -> QWidget:
    destinations = {"1": "DBA on call (Mail)", "2": "Warehouse team (Teams)"}
    saved = [Profile(name, Address(name, "BimlCatalog")) for name in ("Production", "Test")]
    setup = AlertSetup(frozenset(map(alert_setup.place_of, saved)))
    alert_setup.change(destinations=destinations)
    dialog = AlertsDialog(window, setup, saved)
    dialog.open()
    settle(dialog)
    return dialog


def capture(window: MainWindow) -> QWidget:
    dialog = CaptureScriptDialog(window)
    dialog.open()
    settle(window)
    return dialog


SCENES = {
    "today": page("today"),
    "packages": page("packages", "HUB_Product"),
    "history": page("history"),
    "timeline": page("timeline"),
    "expiry": page("expiry"),
    "connect": connect,
    "alerts": alerts,
    "confirmation": confirmation,
    "capture": capture,
}


def main(names: list[str]) -> None:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    register_drivers()  # so that the connection dialog shows the driver that users have
    demo.present = lambda: NOW
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["CATALOG_ADMIN_HOME"] = home
        create_application()
        theme.apply("light")
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        for name in names or SCENES:
            window.open(Demo(fresh=True))
            settle(window)
            shown = SCENES[name](window)
            shown.grab().save(str(IMAGES / f"{name}.png"))
            print(f"docs/images/{name}.png")
            if shown is not window:
                shown.close()
        window.close()


if __name__ == "__main__":
    main(sys.argv[1:])
