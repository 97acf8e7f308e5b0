"""The made-up histories in ../shared."""

from contextlib import closing

import pytest

from catalog_admin.service.opening import open_target
from catalog_admin.work import Work


@pytest.fixture(scope="session")
def estate(vendor_folder):
    """200 nights, in which FACT_Sales and SAT_Order creep."""
    with closing(open_target(vendor_folder.parents[1] / "cases/histories/200-nights", Work())) as session:
        return session.read(Work())
