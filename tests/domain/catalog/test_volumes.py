"""The rows that a run moved."""

import pytest

from catalog_admin.domain.catalog.rows import RowCount
from catalog_admin.domain.catalog.volumes import ByRun, CountTable, rows_moved


@pytest.mark.parametrize(
    ("counts", "moved"),
    [
        ([("Select", 100), ("Insert", 30), ("Update", 20), ("Unaffected", 50)], {1: 100}),
        ([("Insert", 30), ("UPDATE ", 20)], {1: 50}),
        ([("Copy", 417), ("Select", 417)], {1: 417}),
        ([("Select", 10), ("select", 5), ("Insert", 2)], {1: 15}),
        ([("Select", 0)], {1: 0}),
        ([("Select", None), ("Insert", -1)], {}),
    ],
)
def test_no_row_counts_twice(counts, moved):
    assert rows_moved(RowCount(1, "T", kind, rows) for kind, rows in counts) == moved


def test_rows_set_aside_did_not_arrive_and_objects_are_added_up_apart():
    pages = (
        [(2, 100, "Select", "A"), (1, 50, "Select", None), (2, 70, "Insert", "A")],
        [
            (2, 9, "Select", "B"),
            (1, 5, "Select", ""),
            (3, 2**63 - 1, "Copy", "A"),
            (3, 2**63 - 1, "Copy", "A"),
        ],
    )
    arrived, unwritten, objects = CountTable(pages).added_up(ByRun.of({1: 15, 2: 30}))
    assert (arrived, unwritten) == ({1: 40, 2: 79, 3: 2**64}, {1: 40, 2: 9, 3: 2**64})
    assert [objects.of_run(id) for id in (1, 2, 4)] == [{"": 40}, {"A": 100, "B": 9}, {}]


def test_newer_counts_replace_those_of_the_same_run():
    merged = ByRun.of({1: 10, 5: 50, 7: 70}) | ByRun.of({2: 20, 5: 0})
    assert list(merged.items()) == [(1, 10), (2, 20), (5, 0), (7, 70)]
