import json
import sys

import pytest

from catalog_admin.gui.selftest import try_window, watch_errors
from catalog_admin.service.diagnostics import log
from catalog_admin.service.library_trials import TRIALS
from catalog_admin.service.opening import Demo

# Apprise's mail plugin imports it.
pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")


@pytest.fixture
def result(window, tmp_path):
    errors = watch_errors()

    def result_():
        try_window(window, tmp_path, errors)
        return json.loads((tmp_path / "result.json").read_bytes())

    yield result_
    log.removeHandler(errors)


def test_every_page_is_shown_and_pictured(window, result, tmp_path):
    window.open(Demo())
    found = result()
    assert found["faults"] == []
    assert list(found["pages"]) == window.pages != []
    assert {picture.stem for picture in tmp_path.glob("*.png")} == {*window.pages, "manual"}
    assert "install" in found["manual"]
    assert found["libraries"] == list(TRIALS)


def test_a_library_that_is_missing_is_a_fault(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    found = result()
    assert any("python-calamine cannot be used" in fault for fault in found["faults"])
    assert len(found["libraries"]) == len(TRIALS) - 1


def test_a_source_that_does_not_open_is_a_fault(window, result, tmp_path):
    window.open(tmp_path / "missing")
    assert "No catalog was opened." in result()["faults"]


def test_a_bug_in_a_task_is_a_fault_even_if_no_dialog_shows_it(window, result):
    window.tasks.run(window, "Dividing", lambda work: 1 // 0, print, lambda error: None)
    assert any("ZeroDivisionError" in fault for fault in result()["faults"])
