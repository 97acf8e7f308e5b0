"""The product's promise, held against estates that know their own truth."""

import pytest

from tests.truth.sweep import mark, unknown_with_activity


@pytest.fixture(scope="module")
def markings():
    """To see why a seed fails, run `python -m tests.truth.report SEED SEED --rows 20`."""
    return [mark(seed) for seed in (*range(150), 242, 263, 327, 575, 593)]


def test_never_ok_while_a_load_is_lost(markings):
    assert [marking.seed for marking in markings if marking.false_ok] == []


def test_never_critical_while_all_is_well(markings):
    assert [marking.seed for marking in markings if marking.false_alarm] == []


def test_no_verdict_is_wrong_and_no_skip_is_left_out(markings):
    assert [marking.seed for marking in markings if marking.wrong] == []


def test_few_verdicts_are_unknown_where_the_activity_table_was_read(markings):
    """A catalog from before the expiry logs nothing there, so on Data Factory it often cannot tell."""
    current = [marking for marking in markings if marking.estate.story.expiry is not None]
    for estates, share in (current, 0.02), (markings, 0.04):
        unknown, verdicts = unknown_with_activity(estates)
        assert unknown < share * verdicts
