"""A small catalog with one of everything that can be changed, and the steps of a change."""

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.changes.requests import ClearFlags, CloseRuns, Disable, Enable, SetSettings
from catalog_admin.service import changes
from catalog_admin.service.user_data import journal
from catalog_admin.work import Work
from tests.support import at, catalog_of, row

EXPIRY = "RestartFlagExpiryHours"
SETTINGS = {
    EXPIRY: "0",
    "PackageRetryLimit": "3",
    "UseGETUTCDATE": "N",
    "PreserveSkippedExecutionStatus": "N",
    "RowCountRetentionPeriod": "90",
    "Owner": "Finance",
    "DatabaseVersion": "64651",
}
NIGHTLY, CUSTOMER, PRODUCT, ORDER, WEEKLY, STOCK, PRICE, MARGIN, LEGACY = range(1, 10)
NAMES = ["Nightly", "Customer", "Product", "Order", "Weekly", "Stock", "Price", "Margin", "Legacy"]

SIXTEEN = SetSettings({EXPIRY: "16"})
REQUESTS = {
    "set": SetSettings({EXPIRY: "16", "Owner": "Sales"}),
    "clear": ClearFlags([CUSTOMER, PRODUCT]),
    "disable": Disable([CUSTOMER, ORDER]),
    "enable": Enable([LEGACY]),
    "close": CloseRuns([20]),
}


def warehouse(names=NAMES, now=at(40), **settings):  # noqa: B008
    """Nightly failed and flagged two packages. Weekly was killed. Legacy is disabled, and flagged."""
    packages = [
        Package(id, "DW", name, is_adf=id == PRODUCT, enabled=id != LEGACY)
        for id, name in enumerate(names, 1)
    ]
    return catalog_of(
        row(5, LEGACY, "S/C", 0),
        row(10, NIGHTLY, "F/R", 1, 8 * 3600),
        row(11, CUSTOMER, "S/C", 1, 3600, parent=10),
        row(12, PRODUCT, "S/C", 7, 3600, parent=10),
        row(13, ORDER, "F/R", 8, 3600, parent=10),
        row(20, WEEKLY, "E/C", 10, None),
        row(21, STOCK, "E/C", 10, None, parent=20),
        row(22, PRICE, "R/C", 10, None, parent=20),
        row(23, MARGIN, "S/P", 10, parent=20),
        packages=packages,
        now=now,
        settings=SETTINGS | settings,
    )


def prepare(session, request):
    session.read(Work())
    return changes.prepare(session, request, Work())


def ready(served, request, **more):
    session = served.open(**more)
    session.allow_changes()
    return prepare(session, request)


def make(session, request, **more):
    session.allow_changes()
    return changes.apply(prepare(session, request), Work(), **more)


def outcomes():
    return [entry.outcome for entry in journal.load()]


def contents(served, schema="bfx"):
    """Every value but the time of a setting's last update, behind the product's back."""
    queries = (
        "SELECT ConfigurationKey, ConfigurationValue FROM admin.Configurations",
        f"SELECT * FROM {schema}.Package",
        f"SELECT * FROM {schema}.Execution",
    )
    return [served.database.execute(f"{query} ORDER BY 1") for query in queries]


def setting(served, key=EXPIRY):
    return dict(contents(served)[0])[key]


def codes(served, id):
    query = "SELECT ExecutionStatus, NextLoadStatus FROM bfx.Execution WHERE ExecutionID = @id"
    return "/".join(served.database.execute(query, id=id)[0])


def start_sql(package, id=30, parent=-1):
    """What the catalog writes when a package starts."""
    return (
        "INSERT bfx.Execution (ExecutionID, ParentExecutionID, PackageID, ExecutionStatus, NextLoadStatus) "
        f"VALUES ({id}, {parent}, {package}, 'E', 'C')"
    )


def set_sql(value, key=EXPIRY):
    return f"UPDATE admin.Configurations SET ConfigurationValue = {value} WHERE ConfigurationKey = '{key}'"
