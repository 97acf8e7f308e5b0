"""Finding when the order of a batch changed, among runs whose order varies by chance."""

from random import Random

import pytest

from catalog_admin.domain.precedence.order_changes import order_history
from catalog_admin.domain.precedence.words import order_words
from tests.support import catalog_of
from tests.timelines import BATCH, batch_run, evidence_of

USUAL = ((2, 0, 100), (3, 0, 150), (4, 160, 260))
MOVED = ((2, 0, 100), (3, 0, 150), (4, 110, 210))  # P4 no longer waits for P3.
MORE = (*USUAL, (5, 270, 300))


def answer(nights, failed=()):
    """The changes as (night, package, shift), and the answer in words."""
    rows = [
        made
        for day, children in enumerate(nights)
        for made in batch_run(100 * day + 100, *children, day=day, codes="F/R" if day in failed else "S/P")
    ]
    runs = evidence_of(catalog_of(*rows))
    found = order_history(runs, BATCH)
    changes = [(change.run.id // 100 - 1, change.package_id, change.shift.name) for change in found.changes]
    return changes, order_words(runs, runs.catalog.packages[BATCH], found)


@pytest.mark.parametrize(
    ("nights", "changes"),
    [
        ([USUAL] * 20 + [MOVED] * 5, [(20, 4, "MOVED")]),
        ([USUAL] * 20 + [MOVED], [(20, 4, "UNSURE")]),
        ([USUAL] * 20 + [MOVED] + [USUAL] * 3, []),
        ([USUAL] * 20 + [MOVED] * 20 + [USUAL] * 5, [(40, 4, "MOVED"), (20, 4, "MOVED")]),
        ([USUAL] * 2 + [MORE] * 2, [(2, 5, "ADDED")]),
        ([MORE] * 9 + [USUAL], [(9, 5, "REMOVED")]),
        ([MORE] * 9 + [USUAL] * 3 + [MORE] * 5, [(12, 5, "ADDED"), (9, 5, "REMOVED")]),
        ([USUAL] * 3 + ([MORE] + [USUAL] * 6) * 5, []),
        (([MORE] + [USUAL] * 6) * 4 + [USUAL] * 14, [(22, 5, "REMOVED")]),
    ],
    ids=[
        "moved",
        "last night",
        "one odd night",
        "and back",
        "added",
        "removed",
        "paused",
        "weekly",
        "weekly gone",
    ],
)
def test_what_counts_as_a_change(nights, changes):
    assert answer(nights)[0] == changes


def test_packages_that_race_have_not_changed_their_order():
    random = Random(1)
    races = [
        [*((id, 0, random.randint(90, 110)) for id in (2, 3)), *((id, 120, 200) for id in (4, 5))]
        for _ in range(60)
    ]
    assert answer(races) == ([], "No lasting change in the 60 full runs since 2026-06-01.")


def test_a_link_that_held_only_in_the_first_three_runs_may_have_done_so_by_chance():
    assert answer([USUAL] * 3 + [MOVED] * 20)[0] == []
    assert answer([USUAL] * 5 + [MOVED] * 20)[0] == [(5, 4, "MOVED")]


def test_the_date_is_no_more_exact_than_the_full_runs_show():
    nights = [USUAL] * 3 + [MORE] * 3
    assert answer(nights)[1] == "Yes, last on 2026-06-04: P5 added."
    assert answer(nights, failed=[3])[1] == "Yes, last between 2026-06-03 and 2026-06-05: P5 added."
    assert "too little history" in answer([USUAL])[1]
