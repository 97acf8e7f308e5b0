import json
import shutil
from dataclasses import replace
from datetime import datetime

import pytest

from catalog_admin.domain.expiry.advice import Choices
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.preferences import Preferences
from catalog_admin.errors import AdminError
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
    dropped = frozenset({LoadState.DROPPED})
    stated = Expectation(101, 100, "lost_load", datetime(2026, 6, 23, 9), dropped, True, note=note, by="ann")
    preferences.update("sample", lambda kept: kept.with_expected([stated]))
    written = json.loads((home / "catalogs.json").read_bytes())
    assert written["catalogs"]["sample"]["as_expected"][0].pop("witness") is None  # The sample predates it.
    assert written == json.loads(sample.read_bytes())
    shutil.copy(sample, home / "catalogs.json")
    assert preferences.load("sample") == Preferences(expected=(stated,))


def test_choices_and_marks_are_kept_per_catalog():
    preferences.update("one", lambda kept: replace(kept, expiry=SAMPLE))
    preferences.update("one", lambda kept: kept.with_unsafe([1, 2]))
    preferences.update("one", lambda kept: kept.with_unsafe(removed=[2, 3]))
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
@pytest.mark.parametrize(
    "where",
    [
        *("unsafe_to_repeat", "restart_window_hours", "as_expected", "batches", "thresholds/days"),
        *("backfill/ticks", "window/days", "window/typed/all/drift", "window/left_out_runs"),
    ],
)
def test_a_file_spoilt_by_hand_is_named_and_left_whole(where, junk, home):
    for key in reversed(where.split("/")):
        junk = {key: junk}
    text = json.dumps({"format": 1, "catalogs": {"one": junk}})
    (home / "catalogs.json").write_text(text)
    for use in preferences.load, lambda identity: preferences.update(identity, lambda p: p.with_unsafe([1])):
        with pytest.raises(AdminError, match=r"catalogs\.json. is damaged") as raised:
            use("one")
        assert where.split("/")[0] in raised.value.details
    assert (home / "catalogs.json").read_text() == text


def test_a_key_of_a_later_release_outlasts_a_save(home):
    (home / "catalogs.json").write_text(json.dumps({"format": 1, "catalogs": {"one": {"later": [1]}}}))
    preferences.update("one", lambda kept: kept.with_unsafe([1]))
    assert json.loads((home / "catalogs.json").read_text())["catalogs"]["one"]["later"] == [1]
