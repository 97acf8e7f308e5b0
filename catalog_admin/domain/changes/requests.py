"""What a user can ask for. A request names no row: that is worked out anew for each preview."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class SetSettings:
    values: Mapping[str, str]  # by `KEY` or `CODE/KEY`


@dataclass(frozen=True)
class ClearFlags:
    package_ids: Collection[int]


@dataclass(frozen=True)
class Enable:
    package_ids: Collection[int]


@dataclass(frozen=True)
class Disable:
    package_ids: Collection[int]


@dataclass(frozen=True)
class CloseRuns:
    execution_ids: Collection[int]


@dataclass(frozen=True)
class SetMark:
    mark_id: int
    value: str


@dataclass(frozen=True)
class Undo:
    entry: int | None = None  # of the journal; by default the latest change to this catalog


Request = SetSettings | ClearFlags | Enable | Disable | CloseRuns | SetMark | Undo
