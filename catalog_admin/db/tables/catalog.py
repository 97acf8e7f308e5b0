"""The catalog's own tables."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnClause,
    Integer,
    String,
    Table,
    Unicode,
)

from catalog_admin.db.tables.declaring import BIG, DECLARED, declare
from catalog_admin.db.traits import (
    Fixed,
    Hashed,
    Numbered,
    Private,
    WallTime,
    column,
)
from catalog_admin.domain.catalog.known_settings import KNOWN
from catalog_admin.domain.catalog.rows import EXPIRY_ACTIVITY, Feature
from catalog_admin.domain.wording import TEXT_LEFT_OUT

TOP_LEVEL = -1  # ParentExecutionID of a run that nothing started
VENDOR_KEY = f"({'|'.join(KNOWN)}) *"
_COUNT_TYPES = "Select|Insert|Update|Delete|Merge|Error|Exception|Unaffected|Source|Target|Copy|Read|Write"

execution = declare(
    "bfx.Execution",
    column("ExecutionID", BIG, key=True, required=True),
    column("ParentExecutionID", BIG, required=True, indexed=True),
    column("PackageID", Integer, required=True, indexed=True),
    column("ExecutionStatus", String(1), required=True, indexed=True),
    column("NextLoadStatus", String(1), required=True),
    column("StartTime", WallTime(with_offset=True), required=True),
    column("EndTime", WallTime(with_offset=True), required=True),
    column("ExternalExecutionID", String(100), redact=Hashed()),
    column("ServerExecutionID", BIG, captured_since=2),  # in SSISDB, or 0; not part of an `Execution`
    words="executions",
    signature="ExecutionID ParentExecutionID NextLoadStatus",
    captured="ExecutionID ParentExecutionID PackageID ExecutionStatus NextLoadStatus StartTime EndTime "
    "ServerExecutionID ExternalExecutionID",
    per_run=True,
)
package = declare(
    "bfx.Package",
    column("PackageID", Integer, key=True, required=True),
    column("ProjectName", String(255), required=True, redact=Numbered("Project")),
    column("PackageName", String(255), required=True, redact=Numbered("Package")),
    column("ParentPackageID", Integer),
    column("PrecedencePackageID", Integer, feature=Feature.STORED_PRECEDENCE),
    column("ExecutionOrder", Integer, feature=Feature.DECLARED_ORDER),
    column("PackageRetryCount", Integer),
    column("IsBatch", Boolean),
    column("IsEnabled", Boolean, feature=Feature.ENABLED),
    column("PackageType", String(20), feature=Feature.PACKAGE_TYPE, redact=Numbered("Type", "SSIS|ADF")),
    words="packages",
    signature="PackageID PackageName ProjectName",
    captured="PackageID ParentPackageID PrecedencePackageID ExecutionOrder PackageRetryCount IsBatch "
    "IsEnabled PackageType ProjectName PackageName",
)
configuration = declare(
    "admin.Configurations",
    column("ConfigurationID", Integer),
    column(
        "ConfigurationCode",
        String(20),
        required=True,
        trimmed=True,
        redact=Numbered("Code", "BimlFlex|BimlCatalog"),
    ),
    column(
        "ConfigurationKey", String(100), required=True, trimmed=True, redact=Numbered("Setting", VENDOR_KEY)
    ),
    column(
        "ConfigurationValue",
        String(4000),
        required=True,
        keeps_empty=True,
        holds_separators=True,
        private=Private.SETTING,
        redact=Numbered("Value"),
    ),
    column("UpdatedDate", WallTime()),
    words="settings",
    signature="ConfigurationKey ConfigurationValue",
    captured="ConfigurationID ConfigurationCode ConfigurationKey UpdatedDate ConfigurationValue",
)
REQUIRED_TABLES = (execution, package, configuration)

activity = declare(
    "bfx.ExecutionActivity",
    column("ExecutionID", BIG, required=True, indexed=True),
    column("PackageID", Integer),
    column(
        "Activity",
        Unicode(),
        required=True,
        prefix=EXPIRY_ACTIVITY,
        capture_length=2000,
        holds_separators=True,
        holds_line_breaks=True,
        redact=Fixed(f"{EXPIRY_ACTIVITY} {TEXT_LEFT_OUT}"),
    ),
    column("ActivityDate", WallTime()),
    words="expiries",
    signature="ExecutionID Activity",
    captured="ExecutionID ActivityDate Activity",
    feature=Feature.ACTIVITY,
    per_run=True,
)
error = declare(
    "bfx.ExecutionError",
    column("ExecutionErrorID", BIG),
    column("ExecutionID", BIG, required=True, indexed=True),
    column("PackageID", Integer),
    column("ErrorCode", String(50), redact=Numbered("Code", r"-?\d{1,10}|0x[0-9A-F]{8}")),
    column(
        "ErrorDescription",
        Unicode(),
        required=True,
        private=Private.MESSAGE,
        capture_length=4000,
        holds_separators=True,
        holds_line_breaks=True,
        redact=Fixed(TEXT_LEFT_OUT),
    ),
    words="errors",
    signature="ExecutionErrorID ExecutionID ErrorDescription",
    captured="ExecutionErrorID ExecutionID ErrorCode ErrorDescription",
    feature=Feature.ERRORS,
    per_run=True,
)
row_count = declare(
    "bfx.RowCount",
    column("ExecutionID", BIG, required=True, indexed=True),
    column("ObjectName", String(255), redact=Numbered("Object")),
    column("CountType", String(20), trimmed=True, redact=Numbered("Type", _COUNT_TYPES)),
    column("RowCount", BIG),
    words="row counts",
    signature="ExecutionID CountType RowCount",
    captured="ExecutionID RowCount CountType ObjectName",
    feature=Feature.ROW_COUNTS,
    per_run=True,
)


def _mark_columns() -> list[Column[Any]]:
    """Make the columns that a mark and its history share."""
    value = {"keeps_empty": True, "private": Private.MARK}
    return [
        column("SystemName", String(100), required=True, redact=Numbered("System")),
        column("ObjectName", String(500), required=True, redact=Numbered("Object")),
        column("VariableName", String(100), required=True, redact=Numbered("Variable")),
        column("VariableValue", String(200), key=False, required=True, **value),
        column("ExecutionID", BIG, required=True, indexed=True),
        column("PreviousValue", String(200), key=False, **value),
    ]


mark = declare(
    "bfx.ConfigVariable",
    column("ConfigVariableID", Integer, key=True, required=True),
    *_mark_columns(),
    column("DataTypeOverride", String(50), redact=Numbered("Type", "(big)?int|date(time2?)?")),
    words="high-water marks",
    signature="ConfigVariableID VariableName VariableValue",
    captured="ConfigVariableID ExecutionID DataTypeOverride SystemName ObjectName VariableName "
    "PreviousValue VariableValue",
    feature=Feature.MARKS,
    may_be_denied=True,
)
mark_move = declare(
    "bfx.AuditConfigVariable",
    column("AuditConfigVariableID", BIG, key=True, required=True),
    *_mark_columns(),
    column("RowLastModified", WallTime()),
    words="moves of those marks",
    signature="AuditConfigVariableID VariableName VariableValue ExecutionID",
    captured="AuditConfigVariableID ExecutionID RowLastModified SystemName ObjectName VariableName "
    "PreviousValue VariableValue",
    feature=Feature.MARK_HISTORY,
    may_be_denied=True,
    per_run=True,
)
# The values of these rows are in bfx.AuditRowData. They are customer data, so that table is never declared.
set_aside = declare(
    "bfx.AuditRow",
    column("ExecutionID", BIG, required=True, indexed=True),
    column("AuditType", String(50), trimmed=True, redact=Numbered("Type", "SoftError")),
    column("RowCount", BIG, required=True),
    words="counts of rows set aside",
    signature="ExecutionID AuditType RowCount",
    captured="ExecutionID RowCount AuditType",
    feature=Feature.SET_ASIDE,
    may_be_denied=True,
    per_run=True,
)
APPENDED = (activity, row_count, mark_move, set_aside)  # by loads, as they run


def serial_of(table: Table) -> ColumnClause[int]:
    """Return the identity column of one of the `APPENDED` tables, which a copy need not have."""
    return ColumnClause(f"{table.name}ID", BigInteger())


def optional_tables() -> list[Table]:
    return [table for table in DECLARED if table not in REQUIRED_TABLES]
