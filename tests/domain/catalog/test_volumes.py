"""The rows that a run moved."""

import pytest

from catalog_admin.domain.catalog.rows import RowCount
from catalog_admin.domain.catalog.volumes import rows_moved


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
