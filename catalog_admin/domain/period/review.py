"""A period's record, split by night, by package and by cause."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import IntEnum, auto
from itertools import chain

from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.coverage.gaps import CycleLine, GapState, MissingLoad
from catalog_admin.domain.failures.causes import FailedRun, FailureCause, causes_of
from catalog_admin.domain.failures.reliability import batch_records
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import RANKS, Cell, CycleOutcome, LoadState
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.period.days import DayOutcome
from catalog_admin.domain.period.incidents import STILL_MISSING, Cause, PeriodIncident
from catalog_admin.domain.period.record import PeriodRecord
from catalog_admin.domain.schedule.cycles import Cycle


class NightState(IntEnum):
    """How a night stands today, the worst first."""

    STILL_MISSING = auto()
    CANNOT_TELL = auto()
    LOADED_TWICE = auto()
    INCOMPLETE = auto()  # then, but its packages have loaded since, or were settled
    LATE = auto()
    NOT_OVER = auto()
    COMPLETE = auto()
    NOTHING_DUE = auto()  # or nothing recorded


_URGENCY = {
    GapState.NOT_RECOVERED: 4,
    GapState.TO_BACKFILL: 3,
    GapState.TO_RELOAD: 2,
    GapState.NOT_LOADED_SINCE: 2,
    GapState.OPEN: 1,
}
_BY_OUTCOME = {
    CycleOutcome.COMPLETE: NightState.COMPLETE,
    CycleOutcome.LATE: NightState.LATE,
    CycleOutcome.OPEN: NightState.NOT_OVER,
}


@dataclass(slots=True, eq=False, kw_only=True)
class Share:
    """What befell some part of a period."""

    loads: Sequence[MissingLoad] = ()  # missing or thin
    repeats: Sequence[Cell] = ()
    runs: Sequence[Execution] = ()  # at top level: a night's attempts, and otherwise those that failed
    skips: Sequence[Skip] = ()
    incidents: Sequence[PeriodIncident] = ()

    @property
    def key(self) -> Hashable:
        """What tells it again after a refresh."""
        return None

    @property
    def cells(self) -> list[Cell]:
        return [*(each.cell for each in self.loads), *self.repeats]

    @property
    def still_missing(self) -> int:
        return sum(each.recovery in STILL_MISSING for each in self.loads)

    @property
    def is_trouble(self) -> bool:
        return bool(self.loads or self.repeats or self.runs or self.incidents)


@dataclass(slots=True, eq=False)
class Night(Share):
    """One cycle of one batch."""

    line: CycleLine
    state: NightState = field(init=False)

    @property
    def key(self) -> tuple[int, datetime]:
        return self.line.batch.id, self.line.cycle.start

    def __post_init__(self) -> None:
        certain = [each for each in self.loads if each.cell.state != LoadState.UNKNOWN]
        if any(each.recovery in STILL_MISSING for each in certain):
            self.state = NightState.STILL_MISSING
        elif self.still_missing or (self.loads and not certain):
            self.state = NightState.CANNOT_TELL
        elif self.repeats:
            self.state = NightState.LOADED_TWICE
        else:
            self.state = _BY_OUTCOME.get(self.line.outcome, NightState.INCOMPLETE)

    @property
    def is_trouble(self) -> bool:
        return self.state < NightState.NOT_OVER or bool(self.incidents) or any(s.loss for s in self.skips)


@dataclass(slots=True, eq=False)
class PackageShare(Share):
    package: Package
    batch: Package

    @property
    def key(self) -> tuple[int, int]:
        return self.batch.id, self.package.id


@dataclass(slots=True, eq=False)
class CauseShare(Share):
    """The failures with one error, or the incidents of one other kind."""

    cause: FailureCause | Cause

    @property
    def key(self) -> str:
        return self.cause.id if isinstance(self.cause, FailureCause) else self.cause

    @property
    def last(self) -> datetime | None:
        if isinstance(self.cause, FailureCause):
            return self.cause.last_seen
        return max(line.cycle.start for incident in self.incidents for line in incident.cycles)


class Review:
    """All is worked out at once, so that whoever shows it has nothing left to wait for.

    Each list has what still lacks data first.
    """

    def __init__(self, record: PeriodRecord, failures: Sequence[FailedRun]) -> None:
        """`failures` can reach beyond the period."""
        self.record, self.analysis, self.dates = record, record.analysis, record.dates
        coverage, history = record.days.coverage, self.analysis.history
        self.failures = {each.run.id: each for each in failures}
        cycles = {line.cycle for line in coverage.cycles}

        def is_inside(cycle: Cycle | None, time: datetime | None) -> bool:
            return cycle in cycles or self._holds(time)

        failed = [each for each in failures if is_inside(history.ledger.cycle_of(each.run), each.time)]
        skips = (skip for skip in history.skips if is_inside(skip.cycle, skip.start.run.start))
        self.whole = Share(
            loads=urgent_first([*coverage.missing, *(thin.gap for thin in coverage.thin)]),
            repeats=coverage.repeats[::-1],
            runs=[each.run for each in reversed(failed)],
            skips=sorted(skips, key=lambda skip: (not skip.silent, not skip.possible, -skip.start.run.id)),
        )
        self.nights, self.packages, self.causes = self._nights(), self._packages(), self._causes(failed)
        self.batches = batch_records(history, self._holds)
        self.troubled = [night for night in self.nights if night.is_trouble]
        days = {night.line.cycle.start.date() for night in self.nights}
        self.first_day = min(days, default=self.dates.last)
        self.length = (max({self.dates.last, *days}) - self.first_day).days + 1
        self.strips = self._strips()

    def night_at(self, batch: BatchLedger | None, time: datetime) -> Night | None:
        """Return the latest night that had begun by a time, of this batch or else of any."""
        own = (night for night in self.nights if batch is None or night.line.batch == batch.package)
        begun = (night for night in own if min(night.line.cycle.begins, night.line.cycle.start) <= time)
        return max(begun, key=lambda night: night.line.cycle.start, default=None)

    def has_day(self, day: date) -> bool:
        """Whether a day is in the period. One that is still to come counts as today."""
        return self.dates.first <= min(day, self.analysis.catalog.now.date()) <= self.dates.last

    def _holds(self, time: datetime | None) -> bool:
        return time is None or self.has_day(time.date())

    def _nights(self) -> list[Night]:
        loads = grouped(self.whole.loads, lambda each: each.cell.cycle)
        repeats = grouped(self.whole.repeats, lambda cell: cell.cycle)
        skips = grouped(self.whole.skips, lambda skip: skip.cycle)
        incidents: dict[Cycle, list[PeriodIncident]] = {}
        for incident in self.record.incidents:
            for line in incident.cycles:
                incidents.setdefault(line.cycle, []).append(incident)
        found = (
            Night(
                line,
                loads=loads.get(line.cycle, ()),
                repeats=repeats.get(line.cycle, ()),
                runs=line.cycle.attempts,
                skips=skips.get(line.cycle, ()),
                incidents=incidents.get(line.cycle, ()),
            )
            for line in reversed(self.record.days.coverage.cycles)
        )
        return sorted(found, key=_urgency, reverse=True)

    def _packages(self) -> list[PackageShare]:
        """A package's row also holds what befell it under an earlier ID."""
        ledger = self.analysis.ledger

        def member_of(run: Execution) -> Member | None:
            members, place = ledger.members_of(run.package_id)[::-1], ledger.place_of(run)
            return next((each for each in members if place is None or each.batch is place[0]), None)

        loads = grouped(self.whole.loads, lambda each: ledger.member_of(each.cell))
        repeats = grouped(self.whole.repeats, ledger.member_of)
        skips = grouped(self.whole.skips, lambda skip: member_of(skip.start.run))
        runs = grouped(self.whole.runs, lambda run: member_of(self.failures[run.id].root.run))
        found = []
        for row in self.record.days.coverage.rows:
            batch, member = row.cycles.batch, row.member
            found.append(share := PackageShare(row.package, batch))
            share.loads, share.repeats = loads.get(member, ()), repeats.get(member, ())
            share.runs, share.skips = runs.get(member, ()), skips.get(member, ())
        return sorted(found, key=_harm)

    def _causes(self, failed: Sequence[FailedRun]) -> list[CauseShare]:
        """Each incident counts once, for its first error, so that the costs add up to the report's."""
        errors = {cause.id: cause for cause in causes_of(failed)}

        def key_of(incident: PeriodIncident) -> str:
            first = (
                incident.roots[0].cause_id if incident.roots and incident.cause == LoadState.FAILED else ""
            )
            return first if first in errors else incident.cause

        incidents, found = grouped(reversed(self.record.incidents), key_of), []
        skips = {skip.start.run.id: skip for skip in self.whole.skips}
        for key in errors | incidents:
            own, error = incidents.get(key, []), errors.get(key)
            found.append(share := CauseShare(error or own[0].cause, incidents=own))
            share.loads = urgent_first(chain.from_iterable(each.shortfalls for each in own))
            share.repeats = [cell for each in own for cell in each.repeats]
            share.runs = [each.run for each in reversed(error.failures)] if error else ()
            share.skips = [skips[cell.run.id] for cell in share.cells if cell.run and cell.run.id in skips]
        return sorted(found, key=_harm)

    def _strips(self) -> dict[Package, bytearray]:
        """Return the worst `NightState` of each batch on each day from `first_day`, the worst batch first."""
        found = {}
        for batch, nights in grouped(self.nights, lambda night: night.line.batch).items():
            found[batch] = strip = bytearray([NightState.NOTHING_DUE]) * self.length
            for night in nights:
                at = (night.line.cycle.start.date() - self.first_day).days
                strip[at] = min(strip[at], night.state)
            for day in self.analysis.ledger.batches[batch.id].timetable.doubts.days:
                at = (day - self.first_day).days
                if at >= 0 and self.record.days.outcomes.get(day) == DayOutcome.UNKNOWN:
                    strip[at] = min(strip[at], NightState.CANNOT_TELL)
        return dict(sorted(found.items(), key=lambda each: (min(each[1]), each[0].name.casefold())))


def together(shares: Sequence[Share]) -> Share:
    """Return what befell several parts of a period."""
    return Share(
        loads=[each for share in shares for each in share.loads],
        repeats=[each for share in shares for each in share.repeats],
        runs=[each for share in shares for each in share.runs],
        skips=[each for share in shares for each in share.skips],
        incidents=list(dict.fromkeys(each for share in shares for each in share.incidents)),
    )


def urgent_first(gaps: Iterable[MissingLoad]) -> list[MissingLoad]:
    """Return the gaps that still need something before the others, and the latest first within each."""
    latest_first = sorted(gaps, key=lambda gap: (gap.cell.cycle.start, -RANKS[gap.cell.state]), reverse=True)
    return sorted(latest_first, key=lambda gap: _URGENCY.get(gap.recovery, 0), reverse=True)


def _urgency(night: Night) -> tuple[bool, bool, date, int]:
    missing = night.still_missing
    return missing > 0, bool(night.loads or night.repeats), night.line.cycle.start.date(), missing


def _harm(share: Share) -> tuple[int, int, int]:
    return -share.still_missing, -len(share.cells), -len(share.runs)
