"""Coverage against estates that know their own truth."""

from datetime import date

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.cycles import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from tests.truth.convert import to_catalog
from tests.truth.estate import generate


@pytest.mark.parametrize("seed", range(20))
def test_every_recorded_failure_skip_and_repeat_has_its_cell(seed):
    estate = generate(seed)
    catalog = to_catalog(estate)
    for row in Coverage(Analysis(catalog), DateRange(date.min, catalog.now.date())).rows:
        for cell in estate.cells.get(row.package.id, ()):
            if cell.repeated or cell.cause in ("failed", "aborted", "skipped"):
                (number,) = row.cycles.numbers_of([catalog.by_id[cell.row.id]])
                assert row.state(number) == (cell.cause or "repeated")
