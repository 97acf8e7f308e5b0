"""The catalog's tables, each declared once, with the server's types for the columns that matter here.

Detection, import, the capture script, snapshots, their indexes and redaction all follow from `declare`.
So does what a copy or a refusal withholds: see `Private`. A few tables are in another database: see `Home`.
"""

from collections import ChainMap
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnClause,
    Integer,
    MetaData,
    String,
    Table,
    Unicode,
)

from catalog_admin.db.job_commands import CUT_ON_SERVER, STARTED_JOBS, package_part
from catalog_admin.db.traits import (
    Fixed,
    Hashed,
    Numbered,
    PackagePath,
    Private,
    WallTime,
    column,
)
from catalog_admin.domain.catalog.known_settings import KNOWN
from catalog_admin.domain.catalog.rows import EXPIRY_ACTIVITY, Feature
from catalog_admin.domain.wording import TEXT_LEFT_OUT

TOP_LEVEL = -1  # ParentExecutionID of a run that nothing started


@dataclass(frozen=True)
class Home:
    """Another database of the server, with tables that the program can always do without."""

    database: str
    schema: str
    setting: str = ""  # the key of a setting that can give the database another name


MSDB = Home("msdb", "dbo")


@dataclass(frozen=True)
class Declaration:
    """How a table is treated, beyond its columns."""

    words: str  # for its rows, in progress and in the capture script
    signature: frozenset[str]  # lower-case columns that tell its export from those of all other tables
    captured: tuple[str, ...]  # the fields of its records in a capture
    feature: Feature | None  # what the catalog gains by having this table
    per_run: bool  # Each row belongs to one execution, and is left out with it.
    may_be_denied: bool  # A login that sees it but may not read it does without it.
    home: Home | None  # None for the catalog's own
    # T-SQL for which rows leave its `home`. In it, `home.` and `bfx.` stand for the schemas, and `@First` for
    # the first ExecutionID of a copy's period.
    rows: str
    joined: str  # a T-SQL join, for its `computed` columns


metadata = MetaData()
DECLARED: dict[Table, Declaration] = {}  # the catalog's own
ELSEWHERE: dict[Table, Declaration] = {}
IN_FILES = ChainMap(ELSEWHERE, DECLARED)  # all that a file can hold, the catalog's own first
_BIG = BigInteger().with_variant(Integer(), "sqlite")  # SQLite clusters a table on an INTEGER key only


def declare(
    full_name: str,
    *columns: Column[Any],
    words: str,
    signature: str,
    captured: str,
    feature: Feature | None = None,
    per_run: bool = False,
    may_be_denied: bool = False,
    home: Home | None = None,
    rows: str = "",
    joined: str = "",
) -> Table:
    """Make a table known to the whole program. `signature` and `captured` are column names with spaces.

    Once released, `captured` is part of the capture format: a column can only be added to it, in a new
    format and with `captured_since`. Put the freest text last: only the last field may contain the separator.
    A table with a `home` is named without its schema.
    """
    schema, _, name = full_name.rpartition(".")
    table = Table(name, MetaData() if home else metadata, *columns, schema=schema or None)
    names = frozenset(signature.lower().replace("_", "").split())
    declared = Declaration(
        words, names, tuple(captured.split()), feature, per_run, may_be_denied, home, rows, joined
    )
    (ELSEWHERE if home else DECLARED)[table] = declared
    return table


def quoted_name(table: Table) -> str:
    home = ELSEWHERE[table].home if table in ELSEWHERE else None
    return f"{f'{home.database}.{home.schema}' if home else table.schema}.[{table.name}]"


def optional_tables() -> list[Table]:
    return [table for table in DECLARED if table not in REQUIRED_TABLES]


VENDOR_KEY = f"({'|'.join(KNOWN)}) *"
_COUNT_TYPES = "Select|Insert|Update|Delete|Merge|Error|Exception|Unaffected|Source|Target|Copy|Read|Write"

execution = declare(
    "bfx.Execution",
    column("ExecutionID", _BIG, key=True, required=True),
    column("ParentExecutionID", _BIG, required=True, indexed=True),
    column("PackageID", Integer, required=True, indexed=True),
    column("ExecutionStatus", String(1), required=True, indexed=True),
    column("NextLoadStatus", String(1), required=True),
    column("StartTime", WallTime(with_offset=True), required=True),
    column("EndTime", WallTime(with_offset=True), required=True),
    column("ExternalExecutionID", String(100), redact=Hashed()),
    column("ServerExecutionID", _BIG, captured_since=2),  # in SSISDB, or 0; not part of an `Execution`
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
    column("ExecutionID", _BIG, required=True, indexed=True),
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
    column("ExecutionErrorID", _BIG),
    column("ExecutionID", _BIG, required=True, indexed=True),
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
    column("ExecutionID", _BIG, required=True, indexed=True),
    column("ObjectName", String(255), redact=Numbered("Object")),
    column("CountType", String(20), trimmed=True, redact=Numbered("Type", _COUNT_TYPES)),
    column("RowCount", _BIG),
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
        column("ExecutionID", _BIG, required=True, indexed=True),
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
    column("AuditConfigVariableID", _BIG, key=True, required=True),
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
    column("ExecutionID", _BIG, required=True, indexed=True),
    column("AuditType", String(50), trimmed=True, redact=Numbered("Type", "SoftError")),
    column("RowCount", _BIG, required=True),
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


# SQL Server Agent. Only the jobs that run a package or start a job are read.
_MAY_LOAD = (
    "job_id IN (SELECT job_id FROM home.sysjobsteps "
    "WHERE subsystem = 'SSIS' OR LOWER(command) LIKE '%.dtsx%' OR LOWER(command) LIKE '%sp_start_job%')"
)


def _job_id() -> Column[Any]:
    return column("job_id", String(36), required=True, redact=Hashed())


def _numbers(names: str) -> list[Column[Any]]:
    return [column(name, Integer, required=True) for name in names.split()]


job = declare(
    "sysjobs",
    _job_id(),
    column("name", Unicode(128), required=True, redact=Numbered("Job")),
    *_numbers("enabled start_step_id"),
    column("date_modified", WallTime(), required=True),
    column("server_time", WallTime(), computed="GETDATE()"),  # on Agent's clock, when the row was read
    words="Agent jobs that run a package or start a job",
    signature="job_id name start_step_id",
    captured="job_id enabled start_step_id date_modified server_time name",
    home=MSDB,
    rows=_MAY_LOAD,
)
_STEP = "step_id on_success_action on_success_step_id on_fail_action on_fail_step_id"
job_step = declare(
    "sysjobsteps",
    _job_id(),
    *_numbers(_STEP),
    column("step_name", Unicode(128), required=True, redact=Numbered("Step")),
    column("subsystem", Unicode(40), redact=Numbered("Subsystem", "SSIS|TSQL|CmdExec|PowerShell")),
    column(
        "command",
        Unicode(),
        required=True,
        computed=CUT_ON_SERVER,
        cut=package_part,
        capture_length=1000,
        holds_separators=True,
        holds_line_breaks=True,
        redact=PackagePath(),
    ),
    words="their steps without parameters",
    signature="job_id step_id step_name command",
    captured=f"job_id {_STEP} subsystem command step_name",
    home=MSDB,
    joined=STARTED_JOBS,
    rows=_MAY_LOAD,
)
job_schedule = declare(
    "sysjobschedules",
    *_numbers("schedule_id"),
    _job_id(),
    words="their links to schedules",
    signature="schedule_id job_id",
    captured="schedule_id job_id",
    home=MSDB,
    rows=_MAY_LOAD,
)
_SCHEDULE = (
    "schedule_id enabled freq_type freq_interval freq_subday_type freq_subday_interval "
    "freq_relative_interval freq_recurrence_factor active_start_date active_end_date active_start_time "
    "active_end_time"
)
schedule = declare(
    "sysschedules",
    *_numbers(_SCHEDULE),
    column("date_modified", WallTime(), required=True),
    words="those schedules",
    signature="schedule_id freq_type freq_interval",
    captured=f"{_SCHEDULE} date_modified",
    home=MSDB,
    rows=f"schedule_id IN (SELECT schedule_id FROM home.sysjobschedules WHERE {_MAY_LOAD})",
)
job_activity = declare(
    "sysjobactivity",
    _job_id(),
    column("run_requested_source", Unicode(128), required=True, redact=Numbered("Source", r"\d")),
    column("start_execution_date", WallTime(), required=True),
    column("stop_execution_date", WallTime(), required=True),
    words="their last starts",
    signature="job_id run_requested_source start_execution_date",
    captured="job_id start_execution_date stop_execution_date run_requested_source",
    home=MSDB,
    rows=f"start_execution_date IS NOT NULL AND {_MAY_LOAD}",
)


# SSISDB, the engine's own log. Only what bears on runs that failed or never ended is copied.
SSISDB = Home("SSISDB", "catalog", setting="SSISDB")
_TROUBLED = "SELECT ServerExecutionID FROM bfx.Execution WHERE ExecutionStatus <> 'S'"


def first_ssis_errors(executions: str) -> str:
    """Return SQL for each package's first error in these executions, given as a list or a SELECT."""
    return (
        "event_message_id IN (SELECT MIN(event_message_id) FROM home.event_messages\n"
        f"        WHERE message_type = 120 AND operation_id IN ({executions})\n"
        "        GROUP BY operation_id, package_name)"
    )


ssis_execution = declare(
    "executions",
    column("execution_id", _BIG, required=True, indexed=True),
    column("status", Integer, required=True),
    column("package_name", Unicode(260), required=True, redact=PackagePath()),
    column("stopped_by_name", Unicode(128), redact=Numbered("Login")),
    # Their offsets are true ones, unlike the catalog's, so an import must not undo them.
    *(column(name, WallTime(), computed=f"CAST({name} AS DATETIME)") for name in ("start_time", "end_time")),
    words="SSISDB executions that failed or never ended",
    signature="execution_id package_name status",
    captured="execution_id status start_time end_time package_name stopped_by_name",
    home=SSISDB,
    rows=f"execution_id IN ({_TROUBLED})",
)
ssis_message = declare(
    "event_messages",
    *(column(name, _BIG, required=True) for name in ("event_message_id", "operation_id")),
    column("message_type", Integer, required=True),
    column("message_code", Integer),
    column("package_name", Unicode(260), required=True, redact=PackagePath()),
    column(
        "message",
        Unicode(),
        required=True,
        private=Private.MESSAGE,
        computed="LEFT([message], 4000)",
        capture_length=4000,
        holds_separators=True,
        holds_line_breaks=True,
        redact=Fixed(TEXT_LEFT_OUT),
    ),
    words="their first errors",
    signature="event_message_id operation_id message_type message",
    captured="event_message_id operation_id message_type message_code package_name message",
    home=SSISDB,
    rows=first_ssis_errors(f"{_TROUBLED} AND ExecutionID >= @First"),
)
