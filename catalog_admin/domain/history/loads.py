"""What the recorded rows show: how long a package takes, what each start did, and what really loaded."""

from bisect import bisect_left
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import chain, pairwise
from operator import attrgetter
from statistics import median

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.clock import ends_use_another_clock, spans_skipped_hour
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package, Status
from catalog_admin.domain.catalog.settings import USE_UTC
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.record import record
from catalog_admin.domain.wording import duration, status_words

IDLE_SECONDS = 5
IDLE_SHARE_OF_USUAL = 0.25
_INSTANT_SECONDS = 1
_HOUR_SECONDS = 3600
_IDLE = timedelta(seconds=IDLE_SECONDS)


class Outcome(StrEnum):
    SKIPPED = "skipped"
    EXPIRED = "expired"
    RAN = "ran"


@record
class FlaggedStart:
    run: Execution
    flag: Execution  # the package's previous row
    outcome: Outcome
    recorded: bool  # False where the outcome is inferred
    evidence: str

    @property
    def flag_age_hours(self) -> float | None:
        return hours_between(self.flag.last_time, self.run.start)

    @property
    def evidence_words(self) -> str:
        return f"{'Recorded' if self.recorded else 'Inferred'}: {self.evidence[0].lower()}{self.evidence[1:]}"


@record
class _Timing:
    usual_seconds: float | None
    suspect: frozenset[int]


@dataclass(slots=True)
class _Known:
    """Of one package. It names no catalog, since it is handed on to the next."""

    flags: Mapping[int, Execution]  # by the start that met each
    judged: dict[int, FlaggedStart]
    timing: _Timing | None = None
    loads: Sequence[Execution] | None = None


class History:
    """Answers about a catalog's past. Each is worked out once, when first asked for."""

    def __init__(self, catalog: Catalog, previous: "History | None" = None) -> None:
        """What `previous` worked out is kept for each package that is not `touched`."""
        self.catalog = catalog
        self._all_suspect = ends_use_another_clock(catalog)
        self._local_clock = not catalog.settings.is_on(USE_UTC)
        self._known: dict[int, _Known] = {}
        self._starts_kept: Sequence[FlaggedStart] = ()
        if previous is None or previous._all_suspect != self._all_suspect:
            self.touched = set(catalog.packages)
            return
        self.touched = catalog.touched_since(previous.catalog)
        self._known = previous._known.copy()
        for package_id in self.touched:
            self._known.pop(package_id, None)
        self._starts_kept = [
            start
            for start in previous.flagged_starts
            if (id := start.run.package_id) not in self.touched and id in catalog.packages
        ]

    def usual_seconds(self, package_id: int) -> float | None:
        """The median of the package's successes that met no flag."""
        return self._timing(package_id).usual_seconds

    def is_suspect(self, run: Execution) -> bool:
        """Whether the duration is negative or inflated by the clock, and so stays out of statistics."""
        ordinary = not self._all_suspect and 0 <= (run.seconds or 0) < _HOUR_SECONDS
        return not ordinary and run.id in self._timing(run.package_id).suspect

    def flagged_start(self, run: Execution) -> FlaggedStart | None:
        if run.package_id not in self.catalog.troubled_ids:
            return None
        known = self._of(run.package_id)
        if run.id not in known.flags:
            return None
        if run.id not in known.judged:
            known.judged[run.id] = self._judge(self.catalog.by_id[run.id], known.flags[run.id])
        return known.judged[run.id]

    @cached_property
    def flagged_starts(self) -> Sequence[FlaggedStart]:
        """Every start that met a flag in the period that was read, by rising ID."""
        catalog = self.catalog
        package_ids = self.touched & catalog.troubled_ids
        runs = (catalog.by_id[id] for package_id in package_ids for id in self._of(package_id).flags)
        found = (self.flagged_start(run) for run in runs if not catalog.is_earlier(run))
        return sorted([*self._starts_kept, *filter(None, found)], key=attrgetter("run.id"))

    def real_loads(self, package_id: int) -> Sequence[Execution]:
        """By rising ID."""
        known = self._of(package_id)
        if known.loads is None:
            known.loads = list(filter(self.is_real_load, self.catalog.runs_of(package_id)))
        return known.loads

    def is_real_load(self, run: Execution) -> bool:
        """A success that neither skipped nor was idle."""
        if run.status != Status.SUCCESS:
            return False
        if start := self.flagged_start(run):
            return start.outcome != Outcome.SKIPPED
        if not self._did_little(run) or self.is_suspect(run):
            return True
        usual = self.usual_seconds(run.package_id)
        return usual is not None and (run.seconds or 0) >= usual * IDLE_SHARE_OF_USUAL

    def last_load(self, package_id: int, before_id: int | None = None) -> Execution | None:
        run = _last_before(self.catalog.runs_of(package_id), before_id)
        return run if run and self.is_real_load(run) else _last_before(self.real_loads(package_id), before_id)

    def is_stuck(self, run: Execution, at: datetime) -> bool:
        """Open for so long that the process is probably gone. The catalog cannot know.

        An `E` that was given an end time by hand counts too, since starts still abort on it.
        """
        open_hours = hours_between(run.start, at)
        if not (run.is_open or run.status == Status.EXECUTING) or open_hours is None:
            return False
        usual = self.usual_seconds(run.package_id)
        return open_hours > (24 if usual is None else max(1, 3 * usual / 3600))

    def result_words(self, run: Execution) -> str:
        """The status of a run, with what the code alone would hide."""
        words, start = status_words(run.status), self.flagged_start(run)
        if self.is_stuck(run, self.catalog.now):
            return f"{words}, stuck"
        if run.status == Status.SUCCESS and not self.is_real_load(run):
            return f"{words}, {'skipped' if start else 'idle'}"
        return words

    def duration_words(self, run: Execution) -> str:
        if run.seconds is None:
            return ""
        return duration(run.seconds) + (" (suspect)" if self.is_suspect(run) else "")

    def _of(self, package_id: int) -> _Known:
        known = self._known.get(package_id)
        if known is None:
            pairs, gaps = self.catalog.after_flags(package_id), self.catalog.after_gap
            flags = {run.id: flag for flag, run in pairs if _reads_flag(flag, run) and run.id not in gaps}
            known = self._known[package_id] = _Known(flags, {})
        return known

    def _timing(self, package_id: int) -> _Timing:
        known = self._of(package_id)
        if known.timing is None:
            runs, first = self.catalog.runs_of(package_id), self.catalog.unbroken_from(package_id)
            plain = [
                r for r in runs if r.status == Status.SUCCESS and r.id >= first and r.id not in known.flags
            ]
            if not self.catalog.packages[package_id].enabled:
                plain = self._before_disabling(plain)
            took = {run.id: (run.end - run.start).total_seconds() for run in runs if run.start and run.end}
            suspect = self._suspects(took, plain)
            known.timing = _Timing(_median_seconds(took, plain, without=suspect), suspect)
        return known.timing

    def _before_disabling(self, successes: list[Execution]) -> list[Execution]:
        """Months of disabled starts would otherwise become the usual time, and then pass for loads."""
        kept = len(successes)
        while kept and self._did_little(successes[kept - 1]):
            kept -= 1
        if not kept:  # A package that was always quick: only an instant start is surely a disabled one.
            kept = len(successes)
            while kept and (successes[kept - 1].seconds or 0) < _INSTANT_SECONDS:
                kept -= 1
        return successes[:kept]

    def _suspects(self, took: Mapping[int, float], plain: Sequence[Execution]) -> frozenset[int]:
        if self._all_suspect:
            return frozenset(took)
        if 0 <= min(took.values(), default=0) <= max(took.values(), default=0) < _HOUR_SECONDS:
            return frozenset()
        spanning = {id for id, seconds in took.items() if seconds >= _HOUR_SECONDS and self._spans_skip(id)}
        # Inflated: nearer to the usual time with an hour taken off.
        typical = (spanning and _median_seconds(took, plain, without=spanning)) or 0
        inflated = {id for id in spanning if took[id] > typical + _HOUR_SECONDS / 2}
        return frozenset(inflated | {id for id, seconds in took.items() if seconds < 0})

    def _spans_skip(self, run_id: int) -> bool:
        run = self.catalog.by_id[run_id]
        return bool(self._local_clock and run.start and run.end and spans_skipped_hour(run.start, run.end))

    def _left_traces(self, run: Execution) -> str | None:
        if run.id in self.catalog.counted:
            return "It logged row counts"
        return "It started other packages" if self.catalog.children_of(run.id) else None

    def _did_little(self, run: Execution) -> bool:
        seconds = run.seconds
        return seconds is not None and seconds < IDLE_SECONDS and not self._left_traces(run)

    def _judge(self, run: Execution, flag: Execution) -> FlaggedStart:
        def verdict(outcome: Outcome, evidence: str, recorded: bool = True) -> FlaggedStart:
            return FlaggedStart(run, flag, outcome, recorded, evidence)

        if run.id in self.catalog.expiries:
            return verdict(Outcome.EXPIRED, "The catalog logged the expiry")
        if run.status == Status.SKIPPED:
            return verdict(Outcome.SKIPPED, f"Its status is {status_words(run.status)}")
        if traces := self._left_traces(run):
            return verdict(Outcome.RAN, traces)
        if run.status != Status.SUCCESS:
            return verdict(Outcome.RAN, f"Its status is {status_words(run.status) or 'empty'}")
        if run.seconds is None:
            return verdict(Outcome.SKIPPED, "No duration and no row counts", recorded=False)
        usual = self.usual_seconds(run.package_id)
        took = f"Took {duration(run.seconds)}" + ("" if usual is None else f", usually {duration(usual)}")
        seconds = 0 if self._all_suspect else run.seconds
        if seconds > IDLE_SECONDS and seconds >= (usual or 0) * IDLE_SHARE_OF_USUAL:
            return verdict(Outcome.RAN, took, recorded=False)
        return verdict(Outcome.SKIPPED, f"{took}; no row counts", recorded=False)


def doubtful_ids(catalog: Catalog, package_ids: Collection[int] | None = None) -> set[int]:
    """The only runs whose row counts can change an answer: the quick ones, and those after a flag."""
    runs = chain(catalog.earlier, catalog.executions)
    if package_ids is not None:
        runs = chain(*map(catalog.runs_of, package_ids))
    pairs = chain(*map(catalog.after_flags, catalog.troubled_ids if package_ids is None else package_ids))
    quick = {run.id for run in runs if run.start and run.end and run.end - run.start < _IDLE}
    return quick | {run.id for _, run in pairs}


def shows_a_load(package: Package, runs: Iterable[Execution]) -> bool:
    """Whether these consecutive rows are sure to hold a real load, so that older ones need not be read."""
    return any(
        run.status == Status.SUCCESS
        and not before.carries_flag
        and (package.enabled or (run.seconds or 0) >= IDLE_SECONDS)
        for before, run in pairwise(runs)
    )


def may_be_executing(run: Execution) -> bool:
    """It is, or was closed by hand, which an undo takes back. A start that aborts by itself ends at once."""
    closed = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    return run.status == Status.EXECUTING or (closed and (run.seconds or 0) > IDLE_SECONDS)


def _reads_flag(before: Execution, run: Execution) -> bool:
    """An aborted start never reads the flag, and is usually what wrote it."""
    aborted = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    at_start = before.status == Status.ABORTED or (run.seconds or 0) <= IDLE_SECONDS
    return not (aborted and at_start)


def _last_before(runs: Sequence[Execution], before_id: int | None) -> Execution | None:
    index = len(runs) if before_id is None else bisect_left(runs, before_id, key=attrgetter("id"))
    return runs[index - 1] if index else None


def _median_seconds(
    took: Mapping[int, float], runs: Sequence[Execution], without: Container[int]
) -> float | None:
    known = [seconds for run in runs if (seconds := took.get(run.id, -1)) >= 0 and run.id not in without]
    return median(known) if known else None
