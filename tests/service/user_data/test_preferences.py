import shutil

import pytest

from catalog_admin.domain.expiry.advice import Choices
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.service.expiry import choices_of, keep_choices, mark_unsafe, unsafe_ids
from catalog_admin.service.reading import analyse
from catalog_admin.service.user_data import preferences
from tests.support import SAMPLES, catalog_of

SAMPLE = Choices(
    30,
    {None: {Input.RERUN_DELAY: 6}, 100: {Input.DRIFT: 0.5}},
    frozenset({200}),
    frozenset({(Input.BATCH_RUNTIME, 17)}),
)


def reading_of(identity):
    return analyse(catalog_of(), preferences.load(identity))


def test_a_file_of_the_first_format_opens(home):
    shutil.copy(SAMPLES / "catalogs-1.json", home / "catalogs.json")
    reading = reading_of("sample")
    assert (choices_of(reading), unsafe_ids(reading), reading.restart_window_hours) == (
        SAMPLE,
        {101, 102},
        10,
    )


def test_choices_and_marks_are_kept_per_catalog():
    preferences.save("one", **keep_choices(SAMPLE))
    preferences.save("one", **mark_unsafe(reading_of("one"), [1, 2], True))
    preferences.save("one", **mark_unsafe(reading_of("one"), [2, 3], False))
    assert (choices_of(reading_of("one")), unsafe_ids(reading_of("one"))) == (SAMPLE, {1})
    assert (choices_of(reading_of("other")), unsafe_ids(reading_of("other"))) == (Choices(), set())


@pytest.mark.parametrize("junk", ["x", -3, float("nan"), [[]], {"x": "y"}])
def test_an_entry_spoilt_by_hand_is_passed_over(junk):
    window = {"days": junk, "typed": {"all": {"drift": junk}, "x": junk}, "left_out_batches": junk}
    preferences.save(
        "one", window=window | {"left_out_runs": junk}, unsafe_to_repeat=junk, restart_window_hours=junk
    )
    reading = reading_of("one")
    assert (choices_of(reading), unsafe_ids(reading)) == (Choices(typed={None: {}}), set())
    assert reading.restart_window_hours == 12
