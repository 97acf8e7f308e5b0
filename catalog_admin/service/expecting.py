"""Saying that a finding is as expected, and taking that back."""

import getpass
from collections.abc import Callable, Sequence
from dataclasses import replace

from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.preferences import Preferences
from catalog_admin.service.user_data import mutes


def stating(expected: Sequence[Expectation], note: str) -> Callable[[Preferences], Preferences]:
    """Return the change that saves these statements, with a note and the user's name."""
    made = [replace(each, note=mutes.checked_note(note), by=getpass.getuser()) for each in expected]
    return lambda kept: kept.with_expected(made)


def taking_back(expected: Sequence[Expectation]) -> Callable[[Preferences], Preferences]:
    return lambda kept: kept.with_expected(removed=expected)
