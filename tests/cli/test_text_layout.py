import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from catalog_admin.cli.text_layout import sentence_lines, table_lines

HEADERS = ("Package", "If started now", "Error")
ROWS = [("STG_Customer", "Will skip", "The log of the database is full"), ("日本語", None, "Zoe\u0308")]


def test_wide_and_combining_characters_stay_aligned():
    assert table_lines(("Name", "Runs"), [("日本", 1), ("Zoe\u0308", 22), (None, 3)], None) == [
        "",
        " Name  Runs",
        " ----------",
        " 日本  1",
        " Zoe\u0308   22",
        "       3",
        "",
    ]


def test_headers_wrap_before_cells_do():
    assert table_lines(HEADERS, ROWS, 57)[1:5] == [
        " Package       If         Error",
        "               started",
        "               now",
        " " + "-" * 56,
    ]


def test_a_narrow_terminal_wraps_between_words():
    assert table_lines(HEADERS, ROWS, 42)[5:7] == [
        " STG_Customer  Will skip  The log of the",
        "                          database is full",
    ]


def test_a_terminal_too_narrow_for_the_columns_gets_lists():
    assert table_lines(HEADERS, ROWS, 30)[:4] == [
        "",
        " Package         STG_Customer",
        " If started now  Will skip",
        " Error           The log of",
    ]


def test_a_line_break_in_a_name_starts_no_line():
    assert table_lines(("A", "B"), [("one\r\ntwo", "x")], None)[3:5] == [" one two  x", ""]
    assert sentence_lines("P1\nOK - nothing failed.", None) == ["P1 OK - nothing failed."]


@pytest.mark.parametrize("width", [None, 10])
def test_a_table_without_rows_has_its_headers(width):
    assert "Package" in table_lines(HEADERS, [], width)[1]


@pytest.mark.parametrize("control", "\x00\x07\x08\t\r\x1b\x7f\x85\x9b\u2028\u202e")
def test_no_control_character_gets_through(control):
    text = f"a{control}[2J"
    lines = [*table_lines([text], [[text]], 80), *sentence_lines(text, None)]
    assert [line.strip() for line in lines if "a" in line] == ["a [2J"] * 3


@given(st.lists(st.tuples(*[st.text("xy日 \n", max_size=60)] * 3), min_size=1), st.integers(12, 100))
def test_every_line_fits_and_no_character_is_lost(rows, width):
    lines = table_lines(("A", "B b", "C"), rows, width)
    assert max(map(cell_len, lines)) <= width
    for letter in "xy日":
        assert "".join(lines).count(letter) == sum("".join(row).count(letter) for row in rows)
