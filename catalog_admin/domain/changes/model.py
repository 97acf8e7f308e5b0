"""A change as a value, which can be previewed, scripted, applied, journalled and reversed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from catalog_admin.domain.catalog.known_settings import value_words
from catalog_admin.domain.ledger.set_back import Reloading
from catalog_admin.domain.wording import count, moment, next_load_words, status_words
from catalog_admin.errors import AdminError

Value = str | bool | datetime | None
Values = Mapping[str, Value]  # by column
Key = int | tuple[str, str]  # an ID, or a setting's code and key

VALUE = "ConfigurationValue"
ENABLED = "IsEnabled"
STATUS = "ExecutionStatus"
NEXT_LOAD = "NextLoadStatus"
END = "EndTime"
MARK_VALUE = "VariableValue"


class Table(StrEnum):
    SETTINGS = "Configurations"
    PACKAGES = "Package"
    RUNS = "Execution"
    MARKS = "ConfigVariable"


COLUMNS = {
    Table.SETTINGS: (VALUE,),
    Table.PACKAGES: (ENABLED,),
    Table.RUNS: (STATUS, NEXT_LOAD, END),
    Table.MARKS: (MARK_VALUE,),
}


class Conflict(AdminError):
    """The catalog is not as the preview saw it."""

    def __init__(self, differences: list[str]) -> None:
        super().__init__(
            "The catalog has changed since the preview, so nothing was changed.",
            f"{first_of(differences)} Preview it again.",
            "\n".join(differences) if len(differences) > 2 else "",
        )
        self.differences = differences


@dataclass(frozen=True, slots=True)
class Edit:
    """One row. `old` and `new` name the same columns: all are checked, and those that differ are written."""

    table: Table
    key: Key
    name: str  # of the setting, the mark or the package
    old: Values
    new: Values
    package_id: int | None = None

    @property
    def written(self) -> Values:
        return {column: value for column, value in self.new.items() if value != self.old[column]}

    @property
    def subject(self) -> str:
        return f"Run {self.key} of {self.name}" if self.table == Table.RUNS else self.name

    @property
    def old_words(self) -> str:
        return values_words({column: self.old[column] for column in self.written})

    @property
    def new_words(self) -> str:
        return values_words(self.written)

    def reversed(self) -> "Edit":
        return replace(self, old=self.new, new=self.old)

    def from_stored(self, stored: Values) -> "Edit":
        """Return a copy with the old values exactly as stored, so that an undo brings back even a NULL."""
        old = {column: stored[column] for column in self.old}
        return replace(self, old=old, new={**old, **self.written})


@dataclass(frozen=True)
class Change:
    title: str
    edits: tuple[Edit, ...]
    latest: Mapping[int, int] = field(default_factory=dict)  # by package, its last run or 0; none may follow
    highest_id: int = 0  # of all the executions that the preview saw
    undoes: int | None = None  # an entry of the journal
    reloads: tuple[Reloading, ...] = ()

    def of(self, table: Table) -> list[Edit]:
        return [edit for edit in self.edits if edit.table == table]


def holds(row: Values | None, expected: Values) -> bool:
    """Whether the row exists and has the expected values, as the catalog reads them."""
    return row is not None and all(
        _normalised(c, row[c]) == _normalised(c, value) for c, value in expected.items()
    )


def _normalised(column: str, value: Value) -> Value:
    if column == ENABLED:
        return value is None or bool(value)
    return str(value or "").upper() if column in (STATUS, NEXT_LOAD) else value


def difference(edit: Edit, row: Values | None, expected: Values) -> str:
    """Describe how a row differs from the `expected` values."""
    if row is None:
        return f"{edit.subject} is gone, or is there twice"
    columns = [column for column, value in expected.items() if not holds(row, {column: value})]
    found, wanted = (values_words({column: side[column] for column in columns}) for side in (row, expected))
    return f"{edit.subject} holds {found} instead of {wanted}"


def first_of(differences: list[str]) -> str:
    """Return the first two differences as sentences, and how many more there are."""
    rest = [f"And {count(len(differences) - 2, 'more difference')}"] if len(differences) > 2 else []
    return " ".join(f"{sentence}." for sentence in [*differences[:2], *rest])


def values_words(values: Values) -> str:
    return ", ".join(_words(column, value) for column, value in values.items())


def _words(column: str, value: Value) -> str:
    if column == ENABLED:
        return "Enabled" if _normalised(column, value) else "Disabled"
    if column == END:
        return f"ended {moment(value)}" if isinstance(value, datetime) else "no end"
    if column in (VALUE, MARK_VALUE):
        return value_words(None if value is None else str(value))
    code = str(_normalised(column, value)) or "NULL"
    return status_words(code) if column == STATUS else f"next: {next_load_words(code)}"
