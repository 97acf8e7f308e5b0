"""Which rows the rules need, so that reading part of a large catalog gives the answers of the whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import inf

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.runs.flagged import OVERHEAD_SECONDS, may_have_flagged, starts_after_flags
from catalog_admin.domain.runs.judging import FAR_SHORTER, SSIS_OVERHEAD_SECONDS
from catalog_admin.domain.runs.loads import INSTANT_SECONDS, quick_seconds

RHYTHM_LOADS = 14  # of a package, and runs of a batch: a year of monthly ones, with the one before
TROUBLED_ROWS = 5_000  # that a refresh checks. A run can log another error, or succeed, after its first.
_FIRST_RUNS = 3  # If the oldest that are held were loads, the later starts can be judged by them.
_USUAL_SHARE = 0.2  # of a week's starts. More long ones than this were usual then.
_WEEK_HOURS = 7 * 24
_BROKEN = (Status.FAILED, Status.ABORTED)  # One that moved a mark has left rows behind it.
_ALWAYS_QUICK_RUNS = 400  # After so many, a package is simply quick, and was not switched off.


def row_count_ids(catalog: Catalog) -> set[int]:
    """Return the runs whose counts or marks can change a verdict: the quick, the flagged and the broken."""
    ids = {run.id for run in catalog.unusual_runs if run.status in _BROKEN or may_have_flagged(run)}
    disabled = [id for id, package in catalog.packages.items() if not package.enabled]
    for group in catalog.executions.package_groups:
        took, are_disabled = group.runs.seconds, np.isin(group.runs.package_ids, disabled)
        most = np.where(are_disabled, OVERHEAD_SECONDS, quick_seconds(group.highest(took)))
        ids.update(group.runs.where(took <= most).ids.tolist())
        ids.update(run.id for id in group.parts for _, run in starts_after_flags(catalog, id))
    return ids


def ids_that_can_change(catalog: Catalog) -> set[int]:
    """Return the runs that a load, one of the vendor's procedures or a change of ours can still alter.

    They are each package's latest, those not finished for good, and the last that did not simply succeed.
    Beyond these, only the children of one of them change, and only with it.
    """
    unusual = catalog.unusual_runs
    ids = {runs[-1].id for runs in catalog.executions.by_package.values()}
    ids.update(run.id for run in unusual if not run.end or may_be_executing(run))
    return ids.union(run.id for run in unusual[-TROUBLED_ROWS:])


class Tail:
    """One package's last rows, unbroken and newest first, back through some runs that look like loads."""

    def __init__(self, package: Package, loads: int = 1, fewest_rows: int = 3) -> None:
        self.rows: list[Execution] = []  # Three tell whether the last one skipped.
        self.missing = loads
        self.back_to = inf  # the ID of a row that must follow another
        self._in_use_from = 0
        self._enabled, self._fewest_rows, self._quick_runs = package.enabled, fewest_rows, 0

    @classmethod
    def before(cls, period: Catalog, package_id: int, in_use_from: int) -> "Tail":
        """Return the tail that shows a package's rhythm, or one load if its last run is before an ID."""
        package, runs = period.packages[package_id], period.runs_of(package_id)
        tail = cls(package, max(_loads_lacking(package, runs), 1))
        tail._in_use_from = 0 if runs else in_use_from
        return tail

    @property
    def is_enough(self) -> bool:
        return not self.missing and len(self.rows) >= self._fewest_rows and self.rows[-1].id < self.back_to

    @property
    def joined_ids(self) -> list[int]:
        """Its rows that are known to follow the one before, or to be the package's first."""
        return [run.id for run in (self.rows[:-1] if self.is_enough else self.rows)]

    def add(self, run: Execution) -> None:
        """Take in the next older row, if it is wanted."""
        if not self.rows:
            self.missing = 1 if run.id < self._in_use_from else self.missing
        elif self.is_enough or run.id >= self.rows[-1].id:
            return
        elif self.missing and self.rows[-1].status == Status.SUCCESS and not may_have_flagged(run):
            self._count(self.rows[-1].seconds or 0)
        self.rows.append(run)

    def _count(self, seconds: float) -> None:
        if seconds >= (INSTANT_SECONDS if self._enabled else OVERHEAD_SECONDS):
            self.missing -= 1
        elif self._enabled or seconds >= SSIS_OVERHEAD_SECONDS:
            self._quick_runs += 1
            self.missing = self.missing if self._quick_runs < _ALWAYS_QUICK_RUNS else 0


def _loads_lacking(package: Package, runs: Sequence[Execution]) -> int:
    """Return how many loads it takes to show a package's rhythm, beyond those among its latest runs."""
    tail = Tail(package, RHYTHM_LOADS)
    for run in takewhile(lambda _: tail.missing, reversed(runs)):
        tail.add(run)
    return tail.missing


@dataclass(frozen=True)
class Doubt:
    """What older runs would have to be like, to show that a package's quick ones were idle."""

    load_seconds: float  # at least
    fewest_in_a_week: int  # so that they are neither freaks nor a weekly heavy day
    alike_id: int  # the latest success as quick. If it left a trace, that time is no sign.

    @classmethod
    def about(cls, catalog: Catalog, package_id: int) -> "Doubt | None":
        """Return any doubt about the runs that a `Tail` took for loads, with the package's later ones."""
        runs = catalog.unbroken_runs_of(package_id)
        took, succeeded = runs.seconds, runs.succeeded
        longest = np.sort(took[np.abs(took) > 0])[::-1][:RHYTHM_LOADS]
        has_enough = len(longest) == RHYTHM_LOADS and longest[-1] > quick_seconds(longest[0])
        flagged = runs.are_in({run.id for _, run in starts_after_flags(catalog, package_id)})
        loads = took[1:][(succeeded & (took >= INSTANT_SECONDS) & ~flagged)[1:]]
        seconds = float(loads[: _FIRST_RUNS if has_enough else None].min(initial=inf))
        if seconds > OVERHEAD_SECONDS:
            return None
        alike = runs.ids[succeeded & (seconds / 2 <= took) & (took <= 2 * seconds)]
        weeks = max((hours_between(runs[0].start, runs[-1].start) or 0) / _WEEK_HOURS, 1)
        return cls(FAR_SHORTER * seconds, int(len(runs) / weeks * _USUAL_SHARE) + 1, int(alike[-1]))


def needs_older_rows(old: Catalog, new: Catalog, changed: Sequence[Execution]) -> bool:
    """Whether the rows before the period must be chosen again, after a change to runs or packages."""
    from_id = old.unread.period_from_id

    def lacks_rows(id: int) -> bool:
        runs, package = old.unbroken_runs_of(id), new.packages[id]
        earlier, before = runs[: runs.count_below(from_id)], runs[runs.count_below(from_id) :]
        if not earlier or earlier[0].id not in old.unread.after_unread:  # All of its rows are held.
            return False
        now, was, doubt = new.unbroken_runs_of(id)[len(earlier) :], Doubt.about(old, id), Doubt.about(new, id)
        return (
            not before  # It may have passed for long retired.
            or _loads_lacking(package, now) > _loads_lacking(package, before)
            or (doubt is not None and (was is None or doubt.load_seconds < was.load_seconds))
        )

    return bool(from_id) and (
        any(each.enabled != old.packages.get(id, each).enabled for id, each in new.packages.items())
        or any(run.id < from_id for run in changed)
        or any(map(lacks_rows, {run.package_id for run in changed}))
    )


def may_be_executing(run: Execution) -> bool:
    """Whether the run is executing, or would be again if a manual close were undone."""
    closed = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    return run.status == Status.EXECUTING or (closed and (run.seconds or 0) > SSIS_OVERHEAD_SECONDS)
