import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.catalog.settings import EXPIRY, Setting, Settings, effective_expiry, expiry_mistake


@pytest.mark.parametrize(
    ("stored", "hours", "mistake"),
    [
        ("16", 16, False),
        (" +016 ", 16, False),
        ("0", 0, False),
        ("-1", 0, False),
        ("", 0, False),
        (None, 0, False),
        ("16.5", 0, True),
        ("16.0", 0, True),
        ("16h", 0, True),
        ("1_6", 0, True),
        ("١٦", 0, True),
        ("16\n", 0, True),
        ("87600", 87600, False),
        ("87601", 87600, True),
        ("9" * 4000, 87600, True),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_stored_expiry(stored, hours, mistake):
    assert effective_expiry(stored) == hours
    assert (expiry_mistake(stored) is not None) == mistake


def test_milliseconds_are_suggested():
    assert "If milliseconds were meant, that is 16 h." in expiry_mistake("57600000")


@given(st.text())
def test_any_text_is_some_expiry(text):
    assert 0 <= effective_expiry(text) <= 87600


def test_keys_compare_as_on_sql_server():
    assert Settings((Setting("BIMLFLEX", EXPIRY.lower() + " ", "16"),)).expiry_hours == 16
    assert not Settings((Setting("Other", EXPIRY, "16"),)).supports_expiry


def test_a_catalog_without_the_key_is_told_to_upgrade():
    assert "v26.2.206" in Settings((Setting("BimlFlex", "SSISDB", "SSISDB"),)).expiry_sentence
    assert "v26.2.206" not in Settings().expiry_sentence
    assert (Settings().expiry_hours, Settings().retry_limit) == (0, float("inf"))
