import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.expiry.advice import calculate
from catalog_admin.domain.expiry.limits import Input, Limits, hours_words, limits_of, mistakes, parse_hours


def figures(*hours):
    return dict(zip(Input, hours, strict=True))


def test_the_articles_example():
    window = limits_of(figures(4, 8, 24, 2, 1))
    assert (window.floor, window.ceiling, window.comfortable, window.recommended) == (12, 21, (14, 18), 16)
    assert list(window.values) == list(range(12, 21))


@pytest.mark.parametrize(
    ("floor", "ceiling", "recommended", "comfortable"),
    [
        (8.2, 0.7, 0, None),
        (12, 12, 0, None),
        (12.1, 13, 0, None),
        (0.2, 0.9, 0, None),
        (3, -1, 0, None),
        (12, 12.1, 12, (12, 12)),
        (12.6, 13.2, 13, (13, 13)),
        (0, 1.5, 1, (1, 1)),
        (87_599, 99_000, 87_600, (87_600, 87_600)),
        (None, 21, None, None),
        (12, None, None, None),
    ],
)
def test_narrow_and_unknown_windows(floor, ceiling, recommended, comfortable):
    window = Limits(floor, ceiling)
    assert (window.recommended, window.comfortable) == (recommended, comfortable)


def test_binary_fractions_do_not_decide_what_fits():
    assert 4.2 - 0.1 - 0.1 > 4
    assert not limits_of(figures(0.1, 0, 4.2, 0.1, 0.1)).fits(4)


@given(st.lists(st.integers(0, 400).map(lambda quarters: quarters / 4), min_size=5, max_size=5))
def test_the_recommendation_fits_whenever_anything_does(hours):
    advice = calculate(figures(*hours))
    window = advice.limits
    fitting = [n for n in range(1, 101) if hours[0] + hours[1] <= n < hours[2] - hours[3] - hours[4]]
    assert list(window.values) == fitting
    if fitting:
        low, high = window.comfortable
        assert fitting[0] <= low <= window.recommended <= high <= fitting[-1]
    else:
        assert window.recommended == 0
        assert advice.ways_out
    if advice.rerun_deadline:
        value, wait = advice.rerun_deadline
        assert limits_of(figures(*hours) | {Input.RERUN_DELAY: wait}).fits(value)


def test_where_nothing_fits_both_ways_out_are_given():
    advice = calculate(figures(2, 8, 6, 0.5, 0.25))
    assert advice.rerun_deadline == (5, 3)
    assert "rerun every failure within 3 h and use 5 h, or leave the setting at 0" in advice.ways_out[0]


@pytest.mark.parametrize(
    ("hours", "words"),
    [(16, ""), (12, ""), (11, "under the floor"), (21, "at the ceiling"), (48, "above"), (0, "never expire")],
)
def test_the_verdict_on_a_value(hours, words):
    advice = calculate(figures(4, 8, 24, 2, 1))
    assert words in advice.objection(hours)
    assert advice.accepts(hours) == (not words)


@pytest.mark.parametrize(
    "text",
    ["1.5", "1,5", "90m", "90 MIN", "1:30", "01:30:00", " 1.5 h ", "1h30", "1 h 30 min", "5400s", "+1.5"],
)
def test_hours_as_people_write_them(text):
    assert parse_hours(text) == 1.5


@pytest.mark.parametrize(
    "text", ["", "-1", "nan", "inf", "1e3", "1_6", "h", "1:75", "1.2.3", "1,000", "87601", "٤", "9" * 5000]
)
def test_nonsense_is_refused_in_words(text):
    with pytest.raises(ValueError, match=r"^(It cannot|Write) "):
        parse_hours(text)


@given(st.floats(0, 87_600))
def test_a_shown_figure_reads_back(hours):
    assert math.isclose(parse_hours(hours_words(hours)), hours, abs_tol=0.0051)


def test_figures_that_contradict_each_other():
    assert set(mistakes(figures(1, 8, 0, 2, 1))) == {Input.PACKAGE_RUNTIME, Input.INTERVAL}
    assert not mistakes(figures(2, 0, 24, 2, 0))
    assert not mistakes({Input.PACKAGE_RUNTIME: 2})
