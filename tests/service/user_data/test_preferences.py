import json
import shutil
from dataclasses import replace
from datetime import datetime

import pytest

from catalog_admin.domain.expiry.advice import Choices
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.ledger.cells import CellState
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.preferences import Preferences
from catalog_admin.service.user_data import preferences
from catalog_admin.work import Work
from tests.db.read.support import session_on
from tests.support import SAMPLES, catalog_of

SAMPLE = Choices(
    30,
    {None: {Input.RERUN_DELAY: 6}, 100: {Input.DRIFT: 0.5}},
    frozenset({200}),
    frozenset({(Input.BATCH_RUNTIME, 17)}),
)


def test_a_file_of_the_first_format_opens(home):
    shutil.copy(SAMPLES / "catalogs-1.json", home / "catalogs.json")
    assert preferences.load("sample") == Preferences(10, frozenset({101, 102}), SAMPLE)


def test_what_is_stated_as_expected_is_read_and_written_in_that_format(home):
    sample, note = SAMPLES / "catalogs-1-as-expected.json", "Moved to the new platform."
    dropped = frozenset({CellState.DROPPED})
    stated = Expectation(101, 100, "lost_load", datetime(2026, 6, 23, 9), dropped, True, note=note, by="ann")
    preferences.update("sample", lambda kept: kept.with_expected([stated]))
    assert json.loads((home / "catalogs.json").read_bytes()) == json.loads(sample.read_bytes())
    shutil.copy(sample, home / "catalogs.json")
    assert preferences.load("sample") == Preferences(expected=(stated,))


def test_choices_and_marks_are_kept_per_catalog():
    preferences.update("one", lambda kept: replace(kept, expiry=SAMPLE))
    preferences.update("one", lambda kept: kept.with_unsafe([1, 2]))
    preferences.update("one", lambda kept: kept.with_unsafe(unmarked=[2, 3]))
    assert preferences.load("one") == Preferences(unsafe_ids=frozenset({1}), expiry=SAMPLE)
    assert preferences.load("other") == Preferences()


def test_two_copies_of_the_program_keep_each_others_marks():
    first, second = session_on(catalog_of()), session_on(catalog_of())
    for session in first, second:
        session.read(Work())
    first.change_preferences(lambda kept: kept.with_unsafe([1]))
    second.change_preferences(lambda kept: kept.with_unsafe([2]))
    assert second.with_saved_preferences(Work()).preferences.unsafe_ids == {1, 2}


@pytest.mark.parametrize("junk", ["x", -3, float("nan"), [[]], {"x": "y"}])
def test_an_entry_spoilt_by_hand_is_passed_over(junk, home):
    window = {"days": junk, "typed": {"all": {"drift": junk}, "x": junk}, "left_out_batches": junk}
    entry = {
        "window": window | {"left_out_runs": junk},
        "unsafe_to_repeat": junk,
        "restart_window_hours": junk,
        "as_expected": junk,
    }
    (home / "catalogs.json").write_text(json.dumps({"format": 1, "catalogs": {"one": entry}}))
    assert preferences.load("one") == Preferences(expiry=Choices(typed={None: {}}))
