"""What another expiry would have done: the recorded starts and times, put through the start rule."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.catalog.settings import EXPIRY_CAP_HOURS
from catalog_admin.domain.expiry.advice import Advice
from catalog_admin.domain.expiry.measures import in_period
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.words import period_words
from catalog_admin.domain.runs.flagged import FlaggedStart, FlagOutcome
from catalog_admin.domain.start import StartAction, decide
from catalog_admin.domain.wording import count

RECORDED_TIMES = "This replays the recorded times; under another value, runs would have taken other times."
_MOST_CANDIDATES = 60


@dataclass(frozen=True)
class Replayed:
    hours: int
    silent_skips: Sequence[FlaggedStart]
    repeated_loads: Sequence[FlaggedStart]
    recorded: frozenset[int]  # the silent skips that really happened in the period
    days: float | None

    @property
    def words(self) -> str:
        repeats = len(self.repeated_loads)
        twice = f"{count(repeats, 'load')} would have run twice"
        at = f"At {self.hours:,} h" if self.hours else "At 0 (never)"
        return (
            f"{at}, {self._silent_words()}, and {twice if repeats else 'no restart would have loaded twice'}."
        )

    def _silent_words(self) -> str:
        period, total = period_words(self.days), len(self.recorded)
        still = sum(start.run.id in self.recorded for start in self.silent_skips)
        more = len(self.silent_skips) - still
        if not total:
            skips = count(more, "silent skip") if more else "no silent skip"
            return f"there would have been {skips} in {period}"
        if total == 1:
            said = f"the one silent skip of {period} would {'still' if still else 'not'} have happened"
        else:
            share = "none of the" if not still else "all" if still == total else f"{still:,} of the"
            would = "would still" if still else "would"
            said = f"{share} {total:,} silent skips of {period} {would} have happened"
        return said + (f", {'with' if still else 'but'} {count(more, 'new one')}" if more else "")


@dataclass(frozen=True, slots=True)
class _Step:
    start: FlaggedStart
    loaded: datetime | None  # the latest real load before it that met no flag
    is_due: bool  # whether skipping loses a load, after that one
    loads: bool  # whether it loads, if it goes ahead
    counted: bool  # whether it is in the period


class Replay:
    """Replays the starts that found a flag under another expiry. No other start can turn out differently."""

    def __init__(self, history: History, days: float | None) -> None:
        self._history, self._days = history, days
        catalog, skips = history.catalog, history.skips
        runs = (skip.start.run for skip in skips if skip.silent)
        self._recorded = frozenset(run.id for run in runs if in_period(run, catalog, days))
        package_ids = {
            skip.start.run.package_id for skip in skips if in_period(skip.start.run, catalog, days)
        }
        # That a package is disabled today says nothing about then.
        self._steps = {
            replace(catalog.packages[id], enabled=True): list(self._steps_of(id)) for id in package_ids
        }
        self._results: dict[int, Replayed] = {}

    def at(self, hours: int) -> Replayed:
        if hours not in self._results:
            silent: list[FlaggedStart] = []
            repeated: list[FlaggedStart] = []
            for package in self._steps:
                for start, is_silent in self._wrong_starts(package, hours):
                    (silent if is_silent else repeated).append(start)
            silent.sort(key=lambda start: start.run.id)
            repeated.sort(key=lambda start: start.run.id)
            self._results[hours] = Replayed(hours, silent, repeated, self._recorded, self._days)
        return self._results[hours]

    def _steps_of(self, package_id: int) -> Iterator[_Step]:
        history = self._history
        starts = [s for s in history.pasts.of(package_id).flagged.values() if not self._ignored_its_flag(s)]
        real = history.real_loads(package_id)
        others = real.where(~real.are_in({start.run.id for start in starts}))
        for start in starts:
            run, before = start.run, others.before(start.run.id)
            loads = start.outcome in (FlagOutcome.SKIPPED, FlagOutcome.UNKNOWN) or history.is_real_load(run)
            loaded = history.time_of(before[-1]) if before else None
            is_due = history.ledger.would_lose(start.flag, run, loaded)
            yield _Step(start, loaded, is_due, loads, in_period(run, history.catalog, self._days))

    def _ignored_its_flag(self, start: FlaggedStart) -> bool:
        """Whether a start ran despite a flag that cannot expire, and so would run under any value."""
        return start.outcome == FlagOutcome.RAN and not self._history.catalog.settings.supports_expiry

    def _wrong_starts(self, package: Package, hours: int) -> Iterator[tuple[FlaggedStart, bool]]:
        """Yield each start that goes wrong, with True for a silent skip and False for a repeated load.

        A load that the value adds counts for the starts after it.
        """
        replayed: datetime | None = None
        for step in self._steps[package]:
            run, flag = step.start.run, step.start.flag
            is_later = replayed is not None and (step.loaded is None or replayed > step.loaded)
            due = self._history.ledger.would_lose(flag, run, replayed) if is_later else step.is_due
            skips = (
                decide(package, [flag], run.start or datetime.min, hours, retry_limit=0) == StartAction.SKIP
            )
            silent_skip, repeated_load = skips and due, not skips and not due
            if step.counted and (silent_skip or repeated_load):
                yield step.start, silent_skip
            if not skips and step.loads:
                replayed = self._history.time_of(run)


def axis_end(advice: Advice, current: int) -> int:
    """Return the highest value worth drawing: past both limits, and past the current value if near."""
    limits = advice.limits
    end = max(2 * max(limits.floor or 0, limits.ceiling or 24), 4)
    return min(math.ceil(max(end, 1.08 * current) if current <= 3 * end else end), EXPIRY_CAP_HOURS)


def candidates(advice: Advice, current: int) -> list[int]:
    """Return the values to replay, from 1 up."""
    end = axis_end(advice, current)
    spread = range(1, end + 1, math.ceil(end / _MOST_CANDIDATES))
    return sorted({*spread, end, *(v for v in (current, advice.limits.recommended) if v and v <= end)})
