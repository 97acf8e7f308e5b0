"""One expiry value for a catalog, from every batch's limits, and the reasons in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from functools import cached_property

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.expiry.limits import (
    FLOOR_INPUTS,
    INPUT_WORDS,
    Hours,
    Input,
    Limits,
    hours_words,
    limits_of,
    mistakes,
)
from catalog_admin.domain.expiry.measures import DEFAULT_DAYS, Measures
from catalog_admin.domain.expiry.way_out import WayOut
from catalog_admin.domain.schedule.timetable import Timetable
from catalog_admin.domain.wording import listing

_WITHOUT_SAMPLES: Mapping[Input, tuple[float | None, str]] = {
    Input.RERUN_DELAY: (8.0, "Assumed: no rerun was seen"),
    Input.DRIFT: (0.0, "Assumed: no scheduled runs to compare"),
}
_NO_GUARANTEE = (
    "No value is a guarantee: a rerun that fails again renews the flags, and they can then be young "
    "enough to skip the next scheduled run."
)


class Origin(StrEnum):
    MEASURED = "measured"
    TYPED = "typed"
    STATED = "stated"  # an interval, from the schedule that the user stated
    ASSUMED = "assumed"
    UNKNOWN = "unknown"


class Standing(Enum):
    """Where a value stands against the limits."""

    FITS = auto()  # it is in the range, or is 0 where nothing fits
    NEVER_EXPIRES = auto()
    TOO_LONG = auto()
    TOO_SHORT = auto()
    UNKNOWN = auto()  # no range is known


@dataclass(frozen=True, slots=True)
class Figure:
    hours: float | None
    origin: Origin
    note: str = ""
    run: Execution | None = None  # the run that set it
    left_out: tuple[int, ...] = ()  # the runs that the user chose to ignore


@dataclass(frozen=True)
class Choices:
    """The user's input to the advice: the period, typed figures, batches left out and runs ignored."""

    days: float | None = DEFAULT_DAYS
    typed: Mapping[int | None, Hours] = field(default_factory=dict)  # by batch; None is every batch
    left_out_batches: frozenset[int] = frozenset()
    left_out_runs: frozenset[tuple[Input, int]] = frozenset()

    def typed_for(self, batch_id: int | None) -> Hours:
        return {**self.typed.get(None, {}), **self.typed.get(batch_id, {})}

    def with_typed(self, batch_id: int | None, name: Input, hours: float | None) -> "Choices":
        """Return a copy with one figure typed. None for `hours` goes back to the measured figure."""
        typed = {other: value for other, value in self.typed.get(batch_id, {}).items() if other != name}
        every = {**self.typed, batch_id: typed | ({} if hours is None else {name: hours})}
        return replace(self, typed={id: figures for id, figures in every.items() if figures})

    def taking(self, way: WayOut) -> "Choices":
        """Return the choices under which the way out's value fits."""
        if way.left_out:
            return replace(self, left_out_batches=self.left_out_batches.union(way.left_out))
        taken = self.with_typed(None, Input.RERUN_DELAY, way.rerun_within)
        for batch_id, hours in self.typed.items():
            if hours.get(Input.RERUN_DELAY, 0) > way.rerun_within:
                taken = taken.with_typed(batch_id, Input.RERUN_DELAY, way.rerun_within)
        return taken

    def mistakes(self, batch_id: int | None) -> dict[Input, str]:
        return mistakes(self.typed_for(batch_id))

    @property
    def make_sense(self) -> bool:
        return not any(map(self.mistakes, self.typed))


@dataclass(frozen=True)
class BatchLimits:
    package: Package | None  # None in the plain calculator
    timetable: Timetable | None
    figures: Mapping[Input, Figure]
    left_out: bool = False
    stopped: bool = False
    freaks: Sequence[Execution] = ()

    @property
    def counts(self) -> bool:
        """Whether the batch's limits apply to the advice."""
        return not (self.left_out or self.stopped)

    @property
    def name(self) -> str:
        return self.package.name if self.package else "Your figures"

    @property
    def id(self) -> int | None:
        return self.package.id if self.package else None

    @cached_property
    def hours(self) -> Hours:
        return {name: figure.hours for name, figure in self.figures.items() if figure.hours is not None}

    @cached_property
    def limits(self) -> Limits:
        return limits_of(self.hours)

    @property
    def schedule_words(self) -> str:
        interval = self.figures[Input.INTERVAL]
        if interval.origin == Origin.TYPED and interval.hours is not None:
            return f"Every {hours_words(interval.hours)}, as typed"
        return self.timetable.words if self.timetable else ""

    @property
    def floor_words(self) -> str:
        return self._limit_words(self.limits.floor)

    @property
    def ceiling_words(self) -> str:
        return self._limit_words(self.limits.ceiling)

    @property
    def floor_sum(self) -> str:
        terms = "The batch runtime plus the wait before a rerun"
        if self.limits.floor is not None:
            runtime, wait = map(self._words, FLOOR_INPUTS)
            terms = f"{runtime} of batch runtime plus {wait} before a rerun"
        return f"{terms}. Below it, a restart repeats finished loads."

    @property
    def ceiling_sum(self) -> str:
        terms = "The interval, less the longest package and the drift"
        if self.limits.ceiling is not None:
            interval, package, drift = map(self._words, (Input.INTERVAL, Input.PACKAGE_RUNTIME, Input.DRIFT))
            terms = f"{interval} between starts, less {package} for the longest package and {drift} of drift"
        return f"{terms}. From there up, a scheduled run can skip."

    def _limit_words(self, hours: float | None) -> str:
        if hours is None:
            return "unknown"
        all_typed = all(figure.origin == Origin.TYPED for figure in self.figures.values())
        return hours_words(hours) + ("" if all_typed or not self.package else f" ({self.name})")

    def _words(self, name: Input) -> str:
        return hours_words(self.hours[name])


@dataclass(frozen=True)
class Advice:
    batches: Sequence[BatchLimits]
    typed: BatchLimits  # the figures typed for every batch, which stand alone where no batch counts

    @cached_property
    def counted(self) -> Sequence[BatchLimits]:
        return [batch for batch in self.batches if batch.counts] or [self.typed]

    @cached_property
    def floor_batch(self) -> BatchLimits:
        return max(self.counted, key=lambda b: -1 if b.limits.floor is None else b.limits.floor)

    @cached_property
    def ceiling_batch(self) -> BatchLimits:
        def ceiling_order(batch: BatchLimits) -> tuple[float, float]:
            ceiling = batch.limits.ceiling
            return math.inf if ceiling is None else ceiling, -batch.hours.get(Input.PACKAGE_RUNTIME, 0)

        return min(self.counted, key=ceiling_order)

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.floor_batch.limits.floor, self.ceiling_batch.limits.ceiling)

    def batch(self, batch_id: int | None) -> BatchLimits | None:
        return next((batch for batch in self.batches if batch.id == batch_id), None)

    @property
    def missing(self) -> list[Input]:
        """Return the unknown figures that a recommendation needs."""
        batches = {name: self.floor_batch if name in FLOOR_INPUTS else self.ceiling_batch for name in Input}
        return [name for name, batch in batches.items() if name not in batch.hours]

    def doubts(self, batch_id: int | None) -> dict[Input, str]:
        """Return a warning if a typed runtime contradicts a measured one.

        History can be wrong, so it is not an error.
        """
        batches = [batch] if (batch := self.batch(batch_id)) else self.counted
        pair = Input.BATCH_RUNTIME, Input.PACKAGE_RUNTIME
        typed = [name for name in pair if any(b.figures[name].origin == Origin.TYPED for b in batches)]
        longest = {
            name: max(known)
            for name in pair
            if (known := [b.hours[name] for b in batches if name in b.hours])
        }
        if len(typed) != 1 or not mistakes(longest):
            return {}
        runtime, package = (hours_words(longest[name]) for name in pair)
        return {typed[0]: f"The package ({package}) would run longer than its batch ({runtime})."}

    def standing(self, hours: int) -> Standing:
        limits = self.limits
        if limits.floor is None or limits.ceiling is None:
            return Standing.UNKNOWN
        if hours == 0:
            return Standing.NEVER_EXPIRES if limits.values else Standing.FITS
        if limits.fits(hours):
            return Standing.FITS
        return Standing.TOO_LONG if hours >= limits.ceiling else Standing.TOO_SHORT

    def accepts(self, hours: int) -> bool | None:
        """Whether a value fits. None if no range is known."""
        return None if (standing := self.standing(hours)) == Standing.UNKNOWN else standing == Standing.FITS

    @property
    def rerun_deadline(self) -> tuple[int, float] | None:
        """Return, if nothing fits, a value that would and the hours within which reruns must then start."""
        return self._rerun_deadline_under(self.limits.ceiling) if self.limits.recommended == 0 else None

    def _rerun_deadline_under(self, ceiling: float | None) -> tuple[int, float] | None:
        value = math.ceil(ceiling or 0) - 1
        return (value, value - self._longest_runtime) if value > self._longest_runtime else None

    @cached_property
    def _longest_runtime(self) -> float:
        return max(batch.hours.get(Input.BATCH_RUNTIME, 0) for batch in self.counted)

    @property
    def headline(self) -> str:
        limits = self.limits
        if limits.recommended is None:
            if self.missing == [Input.INTERVAL] and self.ceiling_batch.package:
                return "History shows no schedule. Give the schedule interval to get a value."
            wanted = listing([f"the {INPUT_WORDS[name].lower()}" for name in self.missing], 4)
            return f"Give {'the five figures' if len(self.missing) == len(Input) else wanted} to get a value."
        if limits.comfortable is None:
            return "No value fits. Use 0, so that flags never expire."
        low, high = limits.comfortable
        room = f"Anything from {low:,} to {high:,} leaves room on both sides." if low < high else ""
        return f"Use {limits.recommended:,} h. {room or 'There is little room on either side.'}"

    @property
    def ways_out(self) -> list[str]:
        """Return what the user can do if no value fits."""
        if self.limits.recommended != 0:
            return []
        leave = "leave the setting at 0 and watch for stale flags before each scheduled start."
        if deadline := self.rerun_deadline:
            value, wait = deadline
            return [f"Either rerun every failure within {hours_words(wait)} and use {value:,} h, or {leave}"]
        sentences = [
            f"Under a ceiling of {self.ceiling_batch.ceiling_words}, no rerun is prompt enough: "
            f"the next run is in effect the restart. So {leave}"
        ]
        if way := self.way_out:
            sentences.append(
                f"Or leave {way.names} out, use {way.hours:,} h, and rerun the other "
                f"batches' failures within {hours_words(way.rerun_within)}."
            )
        return sentences

    @property
    def way_out(self) -> WayOut | None:
        """Return what would make a value fit, if none does now and something would."""
        if self.limits.recommended != 0:
            return None
        if deadline := self.rerun_deadline:
            return WayOut(*deadline)
        too_frequent = {b.id: b.name for b in self.counted if b.id is not None and not self._leaves_room(b)}
        rest = Advice([batch for batch in self.counted if batch.id not in too_frequent], self.typed)
        if rest.batches and (hours := rest.limits.recommended):
            return WayOut(hours, hours - rest._longest_runtime, too_frequent)
        return None

    def _leaves_room(self, batch: BatchLimits) -> bool:
        return batch.limits.ceiling is None or self._rerun_deadline_under(batch.limits.ceiling) is not None

    @property
    def caveats(self) -> list[str]:
        sentences = []
        unscheduled = [batch.name for batch in self.counted if batch.limits.ceiling is None]
        if unscheduled and self.limits.ceiling is not None:
            sentences.append(f"No schedule is known for {listing(unscheduled)}, so no ceiling is set there.")
        if left_out := [batch.name for batch in self.batches if batch.left_out]:
            sentences.append(f"Left out: {listing(left_out)}. The value still applies there.")
        if stopped := [batch.name for batch in self.batches if batch.stopped]:
            sentences.append(f"Stopped, and so not counted: {listing(stopped)}.")
        if freaks := [f"run {run.id} of {batch.name}" for batch in self.counted for run in batch.freaks]:
            sentences.append(f"Left out, as several times longer than any other: {listing(freaks)}.")
        return [*sentences, _NO_GUARANTEE] if self.limits.recommended else sentences

    @property
    def explanation(self) -> list[str]:
        floor, ceiling = self.floor_batch, self.ceiling_batch
        sums = [
            f"{name} {words}: {arithmetic}"
            for name, hours, words, arithmetic in (
                ("Floor", self.limits.floor, floor.floor_words, floor.floor_sum),
                ("Ceiling", self.limits.ceiling, ceiling.ceiling_words, ceiling.ceiling_sum),
            )
            if hours is not None
        ]
        return [*sums, *self.ways_out, *self.caveats]

    def objection(self, hours: int) -> str:
        """Return why a value does not fit. It is empty if it does, or if no range is known."""
        match self.standing(hours):
            case Standing.NEVER_EXPIRES:
                return "At 0 flags never expire, so a failure that is not rerun makes the next run skip."
            case Standing.TOO_LONG:
                ceiling = self.ceiling_batch.ceiling_words
                where = "at" if hours == self.limits.ceiling else "above"
                return (
                    f"{hours:,} h is {where} the ceiling of {ceiling}, so a scheduled run can skip silently."
                )
            case Standing.TOO_SHORT:
                floor = self.floor_batch.floor_words
                return f"{hours:,} h is under the floor of {floor}, so a restart can repeat finished loads."
        return ""


def calculate(hours: Hours) -> Advice:
    """Return advice from typed figures alone, without a catalog."""
    return Advice([], _typed_limits(hours))


def advise(catalog: Catalog, measures: Sequence[Measures], choices: Choices) -> Advice:
    batches = [_batch_limits(catalog, measured, choices) for measured in measures]
    batches.sort(key=lambda batch: batch.name.casefold())
    return Advice(batches, _typed_limits(choices.typed.get(None, {})))


def _typed_limits(hours: Hours) -> BatchLimits:
    figures = {n: Figure(hours.get(n), Origin.TYPED if n in hours else Origin.UNKNOWN) for n in Input}
    return BatchLimits(None, None, figures)


def _batch_limits(catalog: Catalog, measures: Measures, choices: Choices) -> BatchLimits:
    typed, timetable = choices.typed_for(measures.batch_id), measures.timetable
    figures = {
        name: Figure(typed[name], Origin.TYPED) if name in typed else _from_history(name, measures, choices)
        for name in Input
    }
    # A batch that has stopped sets no limit, until someone types the interval at which it will resume.
    stopped = (
        timetable.stopped or timetable.is_retired or timetable.is_replaced
    ) and Input.INTERVAL not in choices.typed.get(measures.batch_id, {})
    left_out = measures.batch_id in choices.left_out_batches
    return BatchLimits(
        catalog.packages[measures.batch_id], timetable, figures, left_out, stopped, measures.freaks
    )


def _from_history(name: Input, measures: Measures, choices: Choices) -> Figure:
    timetable = measures.timetable
    if name == Input.INTERVAL:
        if timetable.schedule is None:
            return Figure(None, Origin.UNKNOWN, timetable.words)
        return Figure(
            timetable.schedule.interval_hours,
            Origin.STATED if timetable.is_stated else Origin.MEASURED,
            timetable.words,
        )
    samples, ids = measures.samples[name], measures.samples[name].runs.ids.tolist()
    left_out = tuple(id for id in ids if (name, id) in choices.left_out_runs)
    if (at := next((at for at, id in enumerate(ids) if id not in left_out), None)) is not None:
        return Figure(samples.hours.item(at), Origin.MEASURED, run=samples.runs[at], left_out=left_out)
    hours, note = _WITHOUT_SAMPLES.get(name, (None, "No finished run to measure"))
    return Figure(hours, Origin.UNKNOWN if hours is None else Origin.ASSUMED, note, left_out=left_out)
