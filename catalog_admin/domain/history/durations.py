"""How long each package usually takes, which durations the clock distorted, and which runs are stuck."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.clock import ends_use_another_clock, spans_skipped_hour
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.history.flagged import did_little, flags_met

INSTANT_SECONDS = 1
_HOUR_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class _Timing:
    usual_seconds: float | None
    suspect: frozenset[int]


class Durations:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.clock_is_sound = not ends_use_another_clock(catalog)
        self._local_clock = not catalog.settings.is_on(USE_UTC)
        self._timings: dict[int, _Timing] = {}

    def usual_seconds(self, package_id: int) -> float | None:
        """Return the median duration of the package's successes that met no flag."""
        return self._timing(package_id).usual_seconds

    def is_suspect(self, run: Execution) -> bool:
        """Whether the duration is negative or inflated by the clock, and so stays out of statistics."""
        ordinary = self.clock_is_sound and 0 <= (run.seconds or 0) < _HOUR_SECONDS
        return not ordinary and run.id in self._timing(run.package_id).suspect

    def is_stuck(self, run: Execution, at: datetime) -> bool:
        """Whether the run has been open for so long that its process is probably gone.

        An `E` that was given an end time by hand counts too, since starts still abort on it.
        """
        if not (run.is_open or run.status == Status.EXECUTING) or run.start is None:
            return False
        usual = self.usual_seconds(run.package_id)
        return (at - run.start).total_seconds() > (
            24 * _HOUR_SECONDS if usual is None else max(_HOUR_SECONDS, 3 * usual)
        )

    def _timing(self, package_id: int) -> _Timing:
        if package_id not in self._timings:
            catalog = self._catalog
            runs, unfit = catalog.runs_of(package_id), flags_met(catalog, package_id)
            plain = [
                run
                for run in runs
                if run.status == Status.SUCCESS
                and run.id not in unfit
                and run.id not in catalog.gaps.after_gap
            ]
            if not catalog.packages[package_id].enabled:
                plain = self._before_disabling(plain)
            took = {run.id: (run.end - run.start).total_seconds() for run in runs if run.start and run.end}
            suspect = self._suspects(took, plain)
            self._timings[package_id] = _Timing(_median_seconds(took, plain, without=suspect), suspect)
        return self._timings[package_id]

    def _before_disabling(self, successes: list[Execution]) -> list[Execution]:
        """Drop the disabled starts. Months of them would become the usual time, and then pass for loads."""
        kept = len(successes)
        while kept and did_little(self._catalog, successes[kept - 1]):
            kept -= 1
        if not kept:  # A package that was always quick: only an instant start is surely a disabled one.
            kept = len(successes)
            while kept and (successes[kept - 1].seconds or 0) < INSTANT_SECONDS:
                kept -= 1
        return successes[:kept]

    def _suspects(self, took: Mapping[int, float], plain: Sequence[Execution]) -> frozenset[int]:
        if not self.clock_is_sound:
            return frozenset(took)
        if 0 <= min(took.values(), default=0) <= max(took.values(), default=0) < _HOUR_SECONDS:
            return frozenset()
        spanning = {id for id, seconds in took.items() if seconds >= _HOUR_SECONDS and self._spans_skip(id)}
        # Inflated: nearer to the usual time with an hour taken off.
        typical = (spanning and _median_seconds(took, plain, without=spanning)) or 0
        inflated = {id for id in spanning if took[id] > typical + _HOUR_SECONDS / 2}
        return frozenset(inflated | {id for id, seconds in took.items() if seconds < 0})

    def _spans_skip(self, run_id: int) -> bool:
        run = self._catalog.by_id[run_id]
        return bool(self._local_clock and run.start and run.end and spans_skipped_hour(run.start, run.end))


def _median_seconds(
    took: Mapping[int, float], runs: Sequence[Execution], without: Container[int]
) -> float | None:
    known = [seconds for run in runs if (seconds := took.get(run.id, -1)) >= 0 and run.id not in without]
    return median(known) if known else None
