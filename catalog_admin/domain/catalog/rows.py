"""The rows of a catalog's tables. Every time is a wall time on the catalog's own clock."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Final

DATA_FACTORY = "Data Factory"
EXPIRY_ACTIVITY = "Restart flags expired"


class Status:
    """`ExecutionStatus`. Plain strings, since a catalog may hold other codes, such as `RETRY_CODES`."""

    EXECUTING = "E"
    SUCCESS = "S"
    FAILED = "F"
    SKIPPED = "C"
    ABORTED = "A"


class NextLoad:
    """`NextLoadStatus`."""

    PROCESS = "P"
    SKIP = "C"
    RETRY = "R"
    RESTART = "D"  # on Databricks


# The codes of a retry. A start after one has it as its status, and leaves it for the next if it fails.
RETRY_CODES = (NextLoad.RETRY, NextLoad.RESTART)
_OPEN = (Status.EXECUTING, Status.SKIPPED, *RETRY_CODES)


class Feature(StrEnum):
    """The optional tables and columns."""

    ACTIVITY = "ExecutionActivity"
    ERRORS = "ExecutionError"
    ROW_COUNTS = "RowCount"
    MARKS = "ConfigVariable"
    MARK_HISTORY = "AuditConfigVariable"
    SET_ASIDE = "AuditRow"
    ENABLED = "IsEnabled"
    PACKAGE_TYPE = "PackageType"
    STORED_PRECEDENCE = "PrecedencePackageID"
    DECLARED_ORDER = "ExecutionOrder"


@dataclass(frozen=True, slots=True)
class Package:
    id: int
    project: str
    name: str
    is_adf: bool = False
    enabled: bool = True
    retry_count: int = 0
    parent_id: int | None = None
    stored_precedence_id: int | None = None
    declared_order: int | None = None
    declared_as_batch: bool = False
    other_type: str = ""  # `PackageType`, where that is neither SSIS nor ADF

    @property
    def full_name(self) -> str:
        return f"{self.project}/{self.name}"

    @property
    def bare_name(self) -> str:
        """Its name without case or SQL quoting, which a redeploy can change: `[a].[b]` is `"a"."b"`."""
        return self.name.casefold().replace("[", "").replace("]", "").replace('"', "")

    @property
    def engine(self) -> str:
        return DATA_FACTORY if self.is_adf else self.other_type or "SSIS"

    def engine_of(self, run: "Execution | None") -> str:
        """Return what started a run. One with a pipeline run ID is Data Factory's, whatever the type says."""
        return DATA_FACTORY if run and run.external_id else self.engine


# Not `frozen`, which would triple the time to make one. `Final` has mypy keep it unchanged instead.
@dataclass(slots=True, unsafe_hash=True)
class Execution:
    id: Final[int]
    parent_id: Final[int | None]  # None at top level
    package_id: Final[int]
    status: Final[str]  # "" for NULL
    next_load: Final[str]
    start: Final[datetime | None]
    end: Final[datetime | None]
    external_id: Final[str | None] = None

    @property
    def seconds(self) -> float | None:
        return (self.end - self.start).total_seconds() if self.start and self.end else None

    @property
    def last_time(self) -> datetime | None:
        """Return the end, or else the start. A flag's age runs from here."""
        return self.end or self.start

    @property
    def is_open(self) -> bool:
        return self.end is None and self.status in _OPEN

    @property
    def is_retrying(self) -> bool:
        return self.status in RETRY_CODES

    @property
    def asks_for_retry(self) -> bool:
        """Whether it tells the next start to retry."""
        return self.next_load in RETRY_CODES

    @property
    def succeeded(self) -> bool:
        """Whether it has ended as a success, which a skip does too."""
        return self.status == Status.SUCCESS and self.end is not None

    @property
    def carries_flag(self) -> bool:
        """Whether it tells the next start to skip. An executing row holds `C` too, but that is no flag."""
        return self.next_load == NextLoad.SKIP and self.status != Status.EXECUTING


@dataclass(frozen=True, slots=True)
class Activity:
    execution_id: int
    text: str
    time: datetime | None


@dataclass(frozen=True, slots=True)
class LoggedError:
    execution_id: int
    code: str
    text: str


@dataclass(slots=True, unsafe_hash=True)  # A check makes as many of these as of executions.
class RowCount:
    execution_id: Final[int]
    object_name: Final[str]
    kind: Final[str]
    rows: Final[int | None]


@dataclass(frozen=True, slots=True)
class Mark:
    """A high-water mark: how far an incremental load has read its source."""

    id: int
    system: str
    object_name: str
    name: str
    value: str | None
    previous_value: str | None = None
    execution_id: int | None = None  # the run that last set it
    package_id: int | None = None  # of that run
    set_at: datetime | None = None  # the end of that run, or else its start
    type_override: str = ""

    @property
    def full_name(self) -> str:
        return "/".join(filter(None, (self.system, self.object_name, self.name)))

    @property
    def label(self) -> str:
        return f"{self.name} of {self.object_name}" if self.object_name else self.name


@dataclass(frozen=True, slots=True)
class MarkMove:
    mark_id: int  # of the mark that has these three names now
    value: str | None
    previous_value: str | None
    execution_id: int | None
    package_id: int | None
    time: datetime | None


@dataclass(frozen=True, slots=True)
class UnreadLoads:
    """A table of runs that is not the one being read, and its last run."""

    schema: str
    last_id: int = 0
    last_start: datetime | None = None  # None if the table could not be read
    problem: str = ""  # why not

    @property
    def table(self) -> str:
        return f"{self.schema}.Execution"

    @property
    def is_data_factorys(self) -> bool:
        return self.schema == "adf"

    @property
    def words(self) -> str:
        keeps = "keeps" if self.last_start else "may keep"
        if self.is_data_factorys:
            runs = f"Data Factory runs in {self.table}, as those of 2018 and 2019 do"
        else:
            runs = f"runs in {self.table} too, as an upgraded one can"
        return f"This catalog {keeps} {runs}. They are left out: no answer here covers them."
