"""Telling whether two sets of rows come from one catalog. A catalog has no ID, and most have one name."""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum

from catalog_admin.domain.catalog.rows import Package

RUNS_AT_EACH_END = 8
_MOST_RUNS = 64
MOST_NAMES = 50
_ROUNDING = timedelta(seconds=1)  # Some tools write whole seconds.
_CLOCK_CHANGE = timedelta(days=1)  # the most by which a later run can seem to start earlier


class Likeness(IntEnum):
    DIFFERENT = 0
    UNKNOWN = 1  # nothing speaks for or against
    SAME_PACKAGES = 2  # no run is in both, and the runs of one can follow those of the other
    SAME_RUNS = 3


@dataclass(frozen=True)
class Landmark:
    """What never changes about a run."""

    package_id: int
    start: datetime


@dataclass(frozen=True)
class Landmarks:
    database: str | None
    names: Mapping[int, int]  # a checksum of the first packages' names, by ID; none if they are redacted
    runs: Mapping[int, Landmark]  # by ID

    def likeness(self, other: "Landmarks") -> Likeness:
        """Return how surely both are of one catalog. A restored copy differs once it has its own runs."""
        names = [self.names[id] == other.names[id] for id in self.names.keys() & other.names.keys()]
        shared = sorted(self.runs.keys() & other.runs.keys())
        runs = [_is_same_run(self.runs[id], other.runs[id]) for id in shared]
        if (names and not _mostly(names)) or self._is_out_of_order_with(other):
            return Likeness.DIFFERENT
        if runs:
            return Likeness.SAME_RUNS if runs[-1] and _mostly(runs) else Likeness.DIFFERENT
        if self.database and other.database and self.database.casefold() != other.database.casefold():
            return Likeness.DIFFERENT
        return (
            Likeness.SAME_PACKAGES if names and all(names) and self.runs and other.runs else Likeness.UNKNOWN
        )

    def joined_with(self, other: "Landmarks") -> "Landmarks":
        """Return what both show of one catalog, with its oldest and its newest runs."""
        runs = sorted({**other.runs, **self.runs}.items())
        kept = [*runs[:RUNS_AT_EACH_END], *runs[RUNS_AT_EACH_END - _MOST_RUNS :]]
        names = sorted({**self.names, **other.names}.items())[:MOST_NAMES]
        return Landmarks(other.database or self.database, dict(names), dict(kept))

    def _is_out_of_order_with(self, other: "Landmarks") -> bool:
        """Whether higher IDs started earlier, in more runs than one wrong time would account for."""
        pairs = [
            (id, other_id)
            for id, run in self.runs.items()
            for other_id, other_run in other.runs.items()
            if (run.start - other_run.start if id < other_id else other_run.start - run.start) > _CLOCK_CHANGE
        ]
        return len({id for id, _ in pairs}) > 1 and len({id for _, id in pairs}) > 1


def name_checksums(packages: Iterable[Package]) -> dict[int, int]:
    """Return `Landmarks.names`. Only ASCII counts, so that the code page makes no difference."""
    first = sorted(packages, key=lambda package: package.id)[:MOST_NAMES]
    return {p.id: zlib.crc32(re.sub(r"[^0-9A-Za-z]", "", p.name).lower().encode()) for p in first}


def _is_same_run(one: Landmark, other: Landmark) -> bool:
    return one.package_id == other.package_id and abs(one.start - other.start) <= _ROUNDING


def _mostly(agreements: list[bool]) -> bool:
    return 2 * sum(agreements) > len(agreements)
