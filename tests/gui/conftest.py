"""The real window, for tests that click through it."""

import gc

import pytest
from PySide6.QtCore import QCoreApplication, QEvent

from catalog_admin.gui import theme
from catalog_admin.gui.app import create_application
from catalog_admin.gui.shell.main_window import MainWindow
from catalog_admin.service.opening import Demo
from tests.conftest import DEMO_NOW
from tests.gui.demo_answers import DemoAnswers
from tests.gui.support import settle
from tests.support import write_export


@pytest.fixture(scope="session")
def application(qapp):
    return create_application()


@pytest.fixture(scope="session")
def demo_answers(tmp_path_factory):
    return DemoAnswers(tmp_path_factory.mktemp("demo"), DEMO_NOW)


@pytest.fixture
def window(application, qtbot, monkeypatch, demo_answers):
    demo_answers.share(monkeypatch)
    made = MainWindow()
    made.resize(1366, 768)
    made.show()
    yield made
    made.close()
    made.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    if theme._choice != "system":  # Only now, since each widget that is left must be styled again.
        theme.apply("system")


@pytest.fixture
def open_page(window, qtbot, tmp_path):
    """Opens a page on the demo, a target such as a path, or a `Catalog`, and waits until it is filled."""

    def open_(key, target=None):
        if hasattr(target, "executions"):
            target = write_export(tmp_path / "export", target)
        if target or window.view:
            window.open(target or Demo())
        else:  # Straight to the page. Today's own tests show it on the demo.
            window.switch_to(Demo(), page=key)
        settle(qtbot, window)
        page = window.show_page(key)
        settle(qtbot, window)
        return page

    return open_
