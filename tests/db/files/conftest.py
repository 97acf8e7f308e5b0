from dataclasses import replace

import pytest

from catalog_admin.domain.catalog.rows import Activity, LoggedError, Package, RowCount
from tests.db.files.support import opened
from tests.support import at, catalog_of, row, write_export


@pytest.fixture(scope="session")
def small():
    """A catalog, its errors and its row counts, with the text that trips tools up."""
    packages = [
        Package(1, "Zoë's", "Nightly", declared_as_batch=True),
        Package(2, "Zoë's", "<b>x</b>", parent_id=1, retry_count=2),
        Package(3, "Zoë's", "=1+1", parent_id=1, enabled=False),
        Package(4, "Factory", 'O\'Brien] "main" load', is_adf=True),
    ]
    catalog = catalog_of(
        row(1, 1, "F/R", 1, 600),
        row(2, 2, "S/C", 1.05, 90, parent=1),
        row(3, 3, "F/R", 1.1, 30, parent=1),
        row(10_004, 2, "S/P", 24 * 13, 95),
        replace(
            row(10_005, 4, "E/C", 24 * 13 + 14, None), external_id="0e61722d-ac64-4bb2-acbe-aca78f96a952"
        ),
        packages=packages,
        settings={"RestartFlagExpiryHours": "16,5", "UseGETUTCDATE": "N", "Unset": None, "Owner": "Contoso"},
        expiries={10_004: Activity(10_004, "Restart flags expired, after 311 h", at(24 * 13))},
    )
    errors = [
        LoggedError(1, "-1073450905", 'The "Load, hub" task failed;\r\nrow 7, key 1\r\n\r\nfor Acme'),
        LoggedError(3, "50000", '"Timeout" expired'),
        LoggedError(3, "50000", "Deadlock"),
    ]
    return (
        catalog,
        errors,
        [RowCount(2, "Customers", "Insert", 417), RowCount(10_004, "Customers", "Select", 0)],
    )


@pytest.fixture
def export(small, tmp_path):
    return write_export(tmp_path / "export", *small)


@pytest.fixture(scope="session")
def clean(small, tmp_path_factory):
    return opened(write_export(tmp_path_factory.mktemp("clean"), *small))
