from dataclasses import fields
from types import SimpleNamespace

import pytest

from catalog_admin.service.undoing import next_to_undo
from catalog_admin.service.user_data.journal import ChangeOutcome, Entry


def entry(number, undoes=None, outcome=ChangeOutcome.APPLIED):
    blank = dict.fromkeys(field.name for field in fields(Entry))
    return Entry(**blank | {"number": number, "outcome": outcome, "change": SimpleNamespace(undoes=undoes)})


@pytest.mark.parametrize(
    ("entries", "wanted"),
    [
        ([], None),
        ([entry(1), entry(2)], 2),
        ([entry(1), entry(2), entry(3, undoes=2)], 1),
        ([entry(1), entry(2), entry(3, undoes=2), entry(4, undoes=1)], None),
        ([entry(1), entry(2), entry(3, undoes=1)], 2),
        ([entry(1), entry(2, undoes=1), entry(3), entry(4, undoes=2)], 1),
        ([entry(1), entry(2, undoes=1), entry(3, undoes=2), entry(4, undoes=3)], None),
        ([entry(1), entry(2, outcome=ChangeOutcome.REFUSED)], 1),
        ([entry(1), entry(2), entry(3, undoes=2, outcome=ChangeOutcome.FAILED)], 2),
        ([entry(1), entry(2, outcome=ChangeOutcome.UNKNOWN)], 2),
        ([entry(1), entry(2, outcome=ChangeOutcome.SCRIPTED)], 1),
        ([entry(1), entry(2, outcome=ChangeOutcome.SCRIPT_RUN)], 2),
    ],
)
def test_each_undo_goes_further_back(entries, wanted):
    found = next_to_undo(entries)
    assert (found and found.number) == wanted
