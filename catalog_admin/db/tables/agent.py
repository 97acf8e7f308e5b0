"""SQL Server Agent's tables. Only the jobs that run a package or start a job are read."""

from typing import Any

from sqlalchemy import (
    Column,
    Integer,
    String,
    Unicode,
)

from catalog_admin.db.job_commands import CUT_ON_SERVER, STARTED_JOBS, package_part
from catalog_admin.db.tables.declaring import Home, declare
from catalog_admin.db.traits import (
    Hashed,
    Numbered,
    PackagePath,
    WallTime,
    column,
)

MSDB = Home("msdb", "dbo")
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
