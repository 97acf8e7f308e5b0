"""The compact forms of a package's cycles give what plain lists would."""

from collections import Counter
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.ledger.places import ByCycle, Dues
from tests.support import row

_numbers = st.lists(st.integers(-1, 9), max_size=12)


@given(_numbers | _numbers.map(sorted), st.builds(range, st.integers(0, 11), st.integers(0, 11)))
def test_runs_by_cycle_agree_with_their_numbers(numbers, span):
    runs = [row(id, 1) for id in range(1, len(numbers) + 1)]
    found, counts = ByCycle(RunTable.of(runs), np.array(numbers, np.int32), ()), Counter(numbers)
    for number in range(-1, 12):
        assert found.runs_in(number) == [run for run, own in zip(runs, numbers, strict=True) if own == number]
    assert set(found.without_just_one(span)) & set(span) == {number for number in span if counts[number] != 1}


@given(st.lists(st.booleans(), max_size=12))
def test_dues_are_those_of_the_chosen_cycles(chosen):
    cycles = [SimpleNamespace(start=datetime(2026, 1, 1) + timedelta(day)) for day in range(len(chosen))]
    wanted = [cycle.start for cycle, is_chosen in zip(cycles, chosen, strict=True) if is_chosen]
    dues = Dues(cycles, np.array(chosen, bool))
    assert (list(dues), list(reversed(dues)), dues[-3:], len(dues)) == (
        wanted,
        wanted[::-1],
        wanted[-3:],
        len(wanted),
    )
