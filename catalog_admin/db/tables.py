"""The catalog's tables, with the server's real column types. Only the columns that matter here."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Dialect, Integer, MetaData, String, Table, Unicode
from sqlalchemy.dialects import mssql
from sqlalchemy.types import TypeDecorator, TypeEngine

from catalog_admin.domain.catalog.times import wall_time

TOP_LEVEL = -1  # ParentExecutionID of a run that nothing started


class WallTime(TypeDecorator[datetime]):
    """A time without its offset, which the catalog labels +00:00 whatever the clock. Text on SQLite."""

    impl = String
    cache_ok = True

    def __init__(self, with_offset: bool = False) -> None:
        super().__init__()
        self.with_offset = with_offset

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name != "mssql":
            return String()
        with_offset = mssql.DATETIMEOFFSET(7)  # type: ignore[no-untyped-call]
        return dialect.type_descriptor(with_offset if self.with_offset else mssql.DATETIME())

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | str | None:
        return value.isoformat(" ", "microseconds") if value and dialect.name != "mssql" else value

    def process_result_value(self, value: datetime | str | None, dialect: Dialect) -> datetime | None:
        return _wall_time(value)


def _wall_time(value: datetime | str | None) -> datetime | None:
    # The driver built into Windows returns the newer date types as text.
    if isinstance(value, str):
        return wall_time(value)
    return value.replace(tzinfo=None) if value and value.tzinfo else value


def wall_times(values: Sequence[Any]) -> list[datetime | None]:
    """A column as the driver gave it. Plain text, as on SQLite, takes a short cut."""
    parse = datetime.fromisoformat
    with suppress(TypeError, ValueError):
        times = [None if value is None else parse(value) for value in values]
        if not any(map(attrgetter("tzinfo"), filter(None, times))):
            return times
    return list(map(_wall_time, values))


def _required(name: str, kind: Any, primary_key: bool = False) -> Column[Any]:
    return Column(name, kind, primary_key=primary_key, autoincrement=False, info={"required": True})


def is_required(column: Column[Any]) -> bool:
    return bool(column.info.get("required"))


metadata = MetaData()
_BIG = BigInteger().with_variant(Integer(), "sqlite")  # SQLite clusters a table on an INTEGER key only

execution = Table(
    "Execution",
    metadata,
    _required("ExecutionID", _BIG, primary_key=True),
    _required("ParentExecutionID", _BIG),
    _required("PackageID", Integer),
    _required("ExecutionStatus", String(1)),
    _required("NextLoadStatus", String(1)),
    _required("StartTime", WallTime(with_offset=True)),
    _required("EndTime", WallTime(with_offset=True)),
    Column("ExternalExecutionID", String(100)),
    schema="bfx",
)
package = Table(
    "Package",
    metadata,
    _required("PackageID", Integer, primary_key=True),
    _required("ProjectName", String(255)),
    _required("PackageName", String(255)),
    Column("ParentPackageID", Integer),
    Column("PrecedencePackageID", Integer),
    Column("ExecutionOrder", Integer),
    Column("PackageRetryCount", Integer),
    Column("IsBatch", Boolean),
    Column("IsEnabled", Boolean),
    Column("PackageType", String(20)),
    schema="bfx",
)
configuration = Table(
    "Configurations",
    metadata,
    Column("ConfigurationID", Integer),
    _required("ConfigurationCode", String(20)),
    _required("ConfigurationKey", String(100)),
    _required("ConfigurationValue", String(4000)),
    Column("UpdatedDate", WallTime()),
    schema="admin",
)

# An optional table that lacks one of its required columns counts as absent.
activity = Table(
    "ExecutionActivity",
    metadata,
    _required("ExecutionID", _BIG),
    Column("PackageID", Integer),
    _required("Activity", Unicode()),
    Column("ActivityDate", WallTime()),
    schema="bfx",
)
error = Table(
    "ExecutionError",
    metadata,
    Column("ExecutionErrorID", _BIG),
    _required("ExecutionID", _BIG),
    Column("PackageID", Integer),
    Column("ErrorCode", String(50)),
    _required("ErrorDescription", Unicode()),
    schema="bfx",
)
row_count = Table(
    "RowCount",
    metadata,
    _required("ExecutionID", _BIG),
    Column("ObjectName", String(255)),
    Column("CountType", String(20)),
    Column("RowCount", _BIG),
    schema="bfx",
)

REQUIRED_TABLES = (execution, package, configuration)
