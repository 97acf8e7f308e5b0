"""The views of SSISDB, the engine's own log. Only what bears on runs that failed or never ended is copied."""

from sqlalchemy import (
    Integer,
    Unicode,
)

from catalog_admin.db.tables.declaring import BIG, Home, declare
from catalog_admin.db.traits import (
    Fixed,
    Numbered,
    PackagePath,
    Private,
    WallTime,
    column,
)
from catalog_admin.domain.wording import TEXT_LEFT_OUT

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
    column("execution_id", BIG, required=True, indexed=True),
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
    *(column(name, BIG, required=True) for name in ("event_message_id", "operation_id")),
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
