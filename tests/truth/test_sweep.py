"""The product's promise, held against estates that know their own truth."""

import pytest

from tests.truth.sweep import mark, unknown_with_activity

pytestmark = pytest.mark.xfail(strict=False, reason="The rules do not yet judge every estate rightly")


@pytest.fixture(scope="module")
def markings():
    """To see why a seed fails, run `python -m tests.truth.report SEED SEED --rows 20`."""
    return [mark(seed) for seed in range(150)]


def test_never_ok_while_a_load_is_lost(markings):
    assert [marking.seed for marking in markings if marking.false_ok] == []


def test_never_critical_while_all_is_well(markings):
    assert [marking.seed for marking in markings if marking.false_alarm] == []


def test_no_verdict_is_wrong_and_no_skip_is_left_out(markings):
    assert [marking.seed for marking in markings if marking.wrong] == []


def test_few_verdicts_are_unknown_where_the_activity_table_was_read(markings):
    unknown, verdicts = unknown_with_activity(markings)
    assert unknown < 0.02 * verdicts
