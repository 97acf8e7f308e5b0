"""How far back each package is read, so that part of a large catalog gives the answers of the whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.catalog.runs import Column, Runs
from catalog_admin.domain.runs.flagged import OVERHEAD_SECONDS, may_have_flagged
from catalog_admin.domain.runs.judging import FAR_SHORTER, SSIS_OVERHEAD_SECONDS
from catalog_admin.domain.runs.loads import INSTANT_SECONDS, quick_seconds

RHYTHM_LOADS = 14  # of a package, and runs of a batch: a year of monthly ones, with the one before
_ALWAYS_QUICK_RUNS = 400  # After so many, a package is simply quick, and was not switched off.
_FIRST_RUNS = 3  # If the oldest that are held were loads, the later starts can be judged by them.
_USUAL_SHARE = 0.2  # of a week's starts. More long ones than this were usual then.


@dataclass(slots=True)
class Tail:
    """One package's last rows, unbroken, back through some runs that look like loads."""

    missing: int = 1  # loads
    fewest_rows: int = 3  # Three tell whether the last one skipped.
    retired_below: int = 0  # One load is enough if its last row has a lower ID.
    back_to: float = inf  # the ID of a row that must follow another
    ids: list[int] = field(default_factory=list)  # newest first
    _quick_runs: int = 0
    _oldest: tuple[bool, bool] = (False, False)  # whether it looks like a load, and like a quick success

    @property
    def is_enough(self) -> bool:
        return not self.missing and len(self.ids) >= self.fewest_rows and self.ids[-1] < self.back_to

    @property
    def joined_ids(self) -> list[int]:
        """Its rows that are known to follow the one before, or to be the package's first."""
        return self.ids[:-1] if self.is_enough else self.ids

    def take(self, id: int, is_load: bool, is_quick: bool, may_flag: bool) -> bool:
        """Take in the next older row if it is wanted, and return whether it was."""
        if not self.ids:
            self.missing = 1 if id < self.retired_below else self.missing
        elif self.is_enough or id >= self.ids[-1]:
            return False
        elif self.missing and not may_flag:
            self._quick_runs += self._oldest[1]
            self.missing = self.missing - self._oldest[0] if self._quick_runs < _ALWAYS_QUICK_RUNS else 0
        self.ids.append(id)
        self._oldest = is_load, is_quick
        return True


def take_page(tails: Mapping[int, Tail], page: Runs, packages: Mapping[int, Package]) -> Column:
    """Offer the next older runs to their packages' tails, and return which were taken."""
    columns = (page.package_ids, page.ids, *_loads_and_quick(page, packages), _may_flag(page))
    rows = zip(*(column[::-1].tolist() for column in columns), strict=True)
    return np.array([id in tails and tails[id].take(*row) for id, *row in rows][::-1], bool)


def loads_lacking(runs: RunTable, packages: Mapping[int, Package]) -> dict[int, int]:
    """Return how many more loads than these runs it takes to show each of their packages' rhythms."""
    found: dict[int, int] = {}
    for own, parts in runs.package_groups:
        firsts, met_no_flag = [part.start for part in parts.values()], _met_no_flag(own)
        loads, quick = (np.add.reduceat(met_no_flag & are, firsts) for are in _loads_and_quick(own, packages))
        lacking = np.where(quick < _ALWAYS_QUICK_RUNS, np.maximum(RHYTHM_LOADS - loads, 0), 0)
        found.update(zip(parts, lacking.tolist(), strict=True))
    return found


@dataclass(frozen=True)
class Doubt:
    """What older runs would have to be like, to show that a package's quick ones were idle."""

    load_seconds: float  # at least
    fewest_in_a_week: int  # so that they are neither freaks nor a weekly heavy day
    alike_id: int  # the latest success as quick. If it left a trace, that time is no sign.


def doubts_about(unbroken: RunTable) -> Iterator[tuple[int, Doubt]]:
    """Yield each package whose supposed loads may be the end of a long idle stretch, with the doubt."""
    for group in unbroken.package_groups:
        runs, took = group.runs, group.runs.seconds
        firsts, lasts = np.array([(part.start, part.stop - 1) for part in group.parts.values()]).T
        sizes, are_loads = lasts - firsts + 1, runs.succeeded & (took >= INSTANT_SECONDS) & _met_no_flag(runs)
        has_rhythm = np.add.reduceat(took > quick_seconds(group.highest(took)), firsts) >= RHYTHM_LOADS
        loads_so_far = np.cumsum(are_loads)
        are_loads &= (
            loads_so_far <= (loads_so_far[firsts] + _FIRST_RUNS).repeat(sizes)
        ) | ~has_rhythm.repeat(sizes)
        least = -group.highest(np.where(are_loads, -took, np.nan))
        are_alike = runs.succeeded & (least / 2 <= took) & (took <= 2 * least)
        alike = np.maximum.reduceat(np.where(are_alike, runs.ids, 0), firsts)
        weeks = np.fmax((runs.starts[lasts] - runs.starts[firsts]) / np.timedelta64(1, "W"), 1)
        columns = (least[firsts], (sizes / weeks * _USUAL_SHARE).astype(int) + 1, alike)
        for id, seconds, fewest, alike_id in zip(
            group.parts, *(each.tolist() for each in columns), strict=True
        ):
            if seconds <= OVERHEAD_SECONDS:
                yield id, Doubt(FAR_SHORTER * seconds, fewest, alike_id)


def needs_older_rows(old: Catalog, new: Catalog, changed: Sequence[Execution]) -> bool:
    """Whether the rows before the period must be chosen again, after a change to runs or packages."""
    if not (from_id := old.unread.period_from_id):
        return False
    ids = {run.package_id for run in changed}
    cut = [id for id in ids if (runs := old.unbroken_runs_of(id)) and runs[0].id in old.unread.after_unread]
    before, now = (
        loads_lacking(RunTable.of(runs.where(np.isin(runs.package_ids, cut))), new.packages)
        for runs in (old.executions.after(from_id - 1), new.executions.after(from_id - 1))
    )
    return (
        any(each.enabled != old.packages.get(id, each).enabled for id, each in new.packages.items())
        or any(run.id < from_id for run in changed)
        # One with no run in the period may have passed for long retired.
        or any(id not in before or now[id] > before[id] for id in now)
    )


def _loads_and_quick(runs: Runs, packages: Mapping[int, Package]) -> tuple[Column, Column]:
    """Return which successes took long enough for a load, and which others may yet be quick loads."""
    are_off = np.isin(runs.package_ids, [id for id, package in packages.items() if not package.enabled])
    took, succeeded = runs.seconds, runs.have_status(Status.SUCCESS)
    are_loads = succeeded & (took >= np.where(are_off, OVERHEAD_SECONDS, INSTANT_SECONDS))
    return are_loads, succeeded & ~are_loads & (~are_off | (took >= SSIS_OVERHEAD_SECONDS))


def _may_flag(runs: Runs) -> Column:
    found = ~runs.are_plain_successes
    found[found] = list(map(may_have_flagged, runs.where(found)))
    return found


def _met_no_flag(runs: Runs) -> Column:
    """Return which of some runs, ordered by package, follow a run of their package that left no flag."""
    return np.append(False, (np.diff(runs.package_ids) == 0) & ~_may_flag(runs)[:-1])
