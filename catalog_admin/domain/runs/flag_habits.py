"""What the flagged starts show of each batch: whether it obeys flags, and how long its skips take."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from statistics import median

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import DATA_FACTORY, Execution, Feature
from catalog_admin.domain.runs.contradictions import (
    Contradiction,
    batch_and_engine,
    find_contradictions,
    ran_on_flag,
)
from catalog_admin.domain.runs.flagged import (
    OVERHEAD_SECONDS,
    FlagOutcome,
    flags_met,
    may_have_flagged,
    outlived_expiry,
    recorded_outcome,
)
from catalog_admin.domain.runs.judging import (
    FAR_SHORTER,
    Circumstances,
)
from catalog_admin.domain.runs.suspect import SuspectDurations


class FlagHabits:
    def __init__(self, catalog: Catalog, suspect: SuspectDurations) -> None:
        self._catalog, self._suspect = catalog, suspect

    @cached_property
    def contradictions(self) -> Mapping[tuple[int, str], Contradiction]:
        return find_contradictions(self._catalog, self._flagged())

    @cached_property
    def package_ids(self) -> Sequence[int]:
        """The packages of which a start may have met a flag."""
        return sorted({run.package_id for run in self._catalog.unusual_runs if may_have_flagged(run)})

    def circumstances(
        self, run: Execution, flag: Execution, load_seconds: Sequence[float], switched_off: bool
    ) -> Circumstances:
        """Return what is known beside the rows of a flagged start and its flag."""
        return Circumstances(
            self._suspect.sound_seconds(run),
            load_seconds,
            last_load_counted=flag.id in self._catalog.counted,
            ignores_flags=self._ignores_flags(run),
            obeys_flags=batch_and_engine(self._catalog, run) in self._obeying,
            may_be_disabled=switched_off,
        )

    def overhead_of(self, run: Execution) -> float:
        """Return the most that a start which does nothing takes in the run's batch, on its engine."""
        key = batch_and_engine(self._catalog, run)
        if key in self._skip_seconds:
            return 2 * self._skip_seconds[key]
        return OVERHEAD_SECONDS if key[1] == DATA_FACTORY else 2 * self._quickest_seconds.get(key, 0)

    @cached_property
    def _quickest_seconds(self) -> Mapping[tuple[int, str], float]:
        """By batch and engine, the quickest success, which cannot have taken less than the overhead."""
        found: dict[tuple[int, str], float] = {}
        for runs in self._catalog.executions.by_package.values():
            if timed := runs.where(runs.succeeded & (runs.seconds > 0)):
                quickest = timed[int(timed.seconds.argmin())]
                key = batch_and_engine(self._catalog, quickest)
                found[key] = min(quickest.seconds or 0, found.get(key, OVERHEAD_SECONDS))
        return found

    @cached_property
    def _skip_seconds(self) -> Mapping[tuple[int, str], float]:
        """By batch and engine, the median time of its skips."""
        catalog, skips = self._catalog, defaultdict(list)
        rule_applies = catalog.settings.supports_expiry
        for run, flag in self._flagged():
            recorded = recorded_outcome(catalog, run, flag)
            by_rule = (
                rule_applies and not outlived_expiry(catalog, run, flag) and not self._ignores_flags(run)
            )
            if (recorded.outcome == FlagOutcome.SKIPPED if recorded else by_rule) and (
                seconds := self._suspect.sound_seconds(run)
            ):
                skips[batch_and_engine(catalog, run)].append(seconds)
        return {key: median(seconds) for key, seconds in skips.items()}

    @cached_property
    def _obeying(self) -> Mapping[tuple[int, str], int]:
        """By batch and engine, the ID of the last start that plainly skipped: as recorded, or by its time."""

        def plainly_skipped(run: Execution, flag: Execution) -> bool:
            if recorded := recorded_outcome(self._catalog, run, flag):
                return recorded.outcome == FlagOutcome.SKIPPED
            seconds, before = self._suspect.sound_seconds(run), self._suspect.sound_seconds(flag) or 0
            return seconds is not None and seconds <= OVERHEAD_SECONDS and seconds * FAR_SHORTER < before

        return {
            batch_and_engine(self._catalog, run): run.id
            for run, flag in self._flagged()
            if plainly_skipped(run, flag)
        }

    def _ignores_flags(self, run: Execution) -> bool:
        """Whether recorded facts show that of the run's batch then, or of Data Factory before an upgrade."""
        settings, key = self._catalog.settings, batch_and_engine(self._catalog, run)
        is_before_expiry = not settings.expiry_held_at(run.start)
        ran = self._ran_before_expiry if is_before_expiry else self._ran_anyway
        if key in ran:  # Until it is rebuilt or upgraded, which shows in a later skip.
            return run.id < ran[key] or self._obeying.get(key, 0) < ran[key]
        may_be_older = is_before_expiry or not settings.supports_expiry
        whole_engine = key[1] == DATA_FACTORY and may_be_older and key not in self._obeying
        return whole_engine and any(engine == DATA_FACTORY for _, engine in ran)

    @cached_property
    def _ran_anyway(self) -> Mapping[tuple[int, str], int]:
        """By batch and engine, the ID of the last start that is recorded to have run on a live flag."""
        found = self.contradictions.items()
        return {key: max(run.id for run in each.ran_anyway) for key, each in found if each.ran_anyway}

    @cached_property
    def _ran_before_expiry(self) -> Mapping[tuple[int, str], int]:
        """As `_ran_anyway`, from before the expiry was last set, which may have been by an upgrade."""
        catalog = self._catalog
        return {
            batch_and_engine(catalog, run): run.id
            for run, flag in self._flagged()
            if Feature.ACTIVITY in catalog.features
            and not catalog.settings.expiry_held_at(run.start)
            and ran_on_flag(catalog, run, flag)
        }

    def _flagged(self) -> Iterator[tuple[Execution, Execution]]:
        """Yield each start that met a flag, with that flag, by rising ID."""
        found = (pair for flags in self.met.values() for pair in flags.items())
        return ((self._catalog.by_id[id], flag) for id, flag in sorted(found, key=itemgetter(0)))

    @cached_property
    def met(self) -> Mapping[int, Mapping[int, Execution]]:
        """By package, the flag that each of its starts met, by the ID of the start."""
        return {id: flags_met(self._catalog, self._suspect, id) for id in self.package_ids}
