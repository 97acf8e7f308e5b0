"""The vendor's view rpt.ExecutionDetails, which has a row for each run and error, as the tables behind it."""

import sqlite3
from collections.abc import Collection

from sqlalchemy import BigInteger, Integer, MetaData, String, Table, Unicode

from catalog_admin.db import tables
from catalog_admin.db.files.local import Loader
from catalog_admin.db.traits import Private, WallTime, column
from catalog_admin.errors import AdminError

NO_PROJECT = "(unknown project)"

VIEW = Table(
    "ExecutionDetails",
    MetaData(),
    column("ExecutionID", BigInteger, required=True),
    column("ParentExecutionID", BigInteger, required=True),
    column("PackageID", Integer, required=True),
    column("PackageName", String(255), required=True),
    column("ExecutionStatusCode", String(1), required=True),
    column("NextLoadStatusCode", String(1), required=True),
    column("StartTime", WallTime(with_offset=True), required=True),
    column("EndTime", WallTime(with_offset=True), required=True),
    column("ParentPackageID", Integer),
    column("PackageType", String(20), trimmed=True),  # Batch, Child or Test, and not the engine
    column("ExecutionGUID", String(100), trimmed=True),  # Only SSIS logs one.
    column("ErrorCode", String(50)),
    column(
        "ErrorDescription",
        Unicode(),
        private=Private.MESSAGE,
        holds_separators=True,
        holds_line_breaks=True,
    ),
    schema="rpt",
)
VIEW_SIGNATURE = frozenset(["executionid", "executionstatuscode", "nextloadstatuscode"])
VIEW_TABLES = (tables.execution, tables.package, tables.error)

_EXECUTION = {
    **{name: name for name in ("ExecutionID", "ParentExecutionID", "PackageID", "StartTime", "EndTime")},
    "ExecutionStatus": "ExecutionStatusCode",
    "NextLoadStatus": "NextLoadStatusCode",
}


def split_view(loader: Loader, name: str, wanted: Collection[Table]) -> list[str]:
    """Fill the wanted tables from the loaded view, drop it, and return notices of what it lacks."""
    present = loader.columns(VIEW)
    notices = []
    if tables.execution in wanted:
        try:
            loader.derive(tables.execution, _EXECUTION, VIEW, "WHERE ExecutionID IS NOT NULL", distinct=True)
        except sqlite3.IntegrityError:
            raise AdminError(
                f'"{name}" has rows of one run that disagree on its status or times.',
                "It may join exports from different times. Export the view once, into a new file.",
            ) from None
    if tables.package in wanted:
        loader.derive(
            tables.package, _package(present), VIEW, "WHERE PackageID IS NOT NULL GROUP BY PackageID"
        )
        engine = (
            "A package with no ExecutionGUID in any run counts as Data Factory."
            if "ExecutionGUID" in present
            else "Every package counts as SSIS."
        )
        notices.append(
            f"{name} is the view rpt.ExecutionDetails. It has no projects, engines or retry counts, "
            f"and does not show which packages are disabled. {engine}"
        )
    if tables.error in wanted and "ErrorDescription" in present:
        kept = [name for name in ("ErrorCode", "ErrorDescription") if name in present]
        has_error = " OR ".join(f"{name} <> ''" for name in kept)
        values = {name: name for name in ("ExecutionID", "PackageID", *kept)}
        loader.derive(tables.error, values, VIEW, f"WHERE {has_error}")
    loader.drop(VIEW)
    return notices


def _package(present: Collection[str]) -> dict[str, str]:
    """Return the SQL for each column of a package, over the group of its rows."""
    values = {"PackageID": "PackageID", "ProjectName": f"'{NO_PROJECT}'", "PackageName": "MAX(PackageName)"}
    if "ParentPackageID" in present:  # The view makes a package with no parent its own.
        values["ParentPackageID"] = "MAX(NULLIF(ParentPackageID, PackageID))"
    if "PackageType" in present:
        values["IsBatch"] = "MAX(PackageType LIKE 'Batch')"
    if "ExecutionGUID" in present:
        values["PackageType"] = "CASE WHEN MAX(ExecutionGUID <> '') THEN 'SSIS' ELSE 'ADF' END"
    return values
