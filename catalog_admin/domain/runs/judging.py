"""What a flagged start did, by the strongest evidence: recorded facts, the start rule, then its duration."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from sys import intern

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import DATA_FACTORY, Execution, Feature
from catalog_admin.domain.catalog.settings import EXPIRY_SINCE, PRESERVE_SKIPS
from catalog_admin.domain.runs.flagged import (
    OVERHEAD_SECONDS,
    FlaggedStart,
    FlagOutcome,
    outlived_expiry,
    recorded_outcome,
)
from catalog_admin.domain.wording import duration, listing

SSIS_OVERHEAD_SECONDS = 5
FAR_SHORTER = 4  # times, than a load
_BEYOND_OVERHEAD_SECONDS = 300
_NEARLY = 0.9


@dataclass(frozen=True)
class Circumstances:
    """What is known beside the rows of a flagged start and its flag."""

    seconds: float | None  # None where the clock spoiled it
    load_seconds: Sequence[float]  # of the package's real loads around then
    last_load_counted: bool
    ignores_flags: bool  # as recorded facts show of its batch or engine
    obeys_flags: bool  # other starts of its batch and engine have plainly skipped
    may_be_disabled: bool  # the package is disabled now, and has done no work since


def judge_start(catalog: Catalog, run: Execution, flag: Execution, known: Circumstances) -> FlaggedStart:
    """Return what a start that met a flag did. Where nothing tells, the outcome is unknown."""
    settings, engine = catalog.settings, catalog.package_of(run).engine_of(run)
    # Without the activity table, an expiry leaves no trace but the flag's age.
    may_have_expired = (
        Feature.ACTIVITY not in catalog.features
        and settings.expiry_held_at(run.start)
        and outlived_expiry(catalog, run, flag)
    )
    too_old = f"The flag was older than the expiry of {settings.expiry_hours:,} h"

    def inferred(outcome: FlagOutcome, *evidence: str) -> FlaggedStart:
        return FlaggedStart(run, flag, outcome, False, intern("; ".join(filter(None, evidence))))

    if recorded := recorded_outcome(catalog, run, flag):
        if recorded.outcome == FlagOutcome.RAN and may_have_expired:
            return inferred(FlagOutcome.EXPIRED, too_old, recorded.evidence.lower())
        return recorded

    took = _took_words(known)
    no_counts = "no row counts" if Feature.ROW_COUNTS in catalog.features else ""
    if known.may_be_disabled and not _took_far_beyond_overhead(known):
        return inferred(FlagOutcome.UNKNOWN, took, "the package is disabled now, and may have been then")
    if _took_only_overhead(known, engine):
        return inferred(FlagOutcome.SKIPPED, took, no_counts)
    if may_have_expired:
        if not settings.expiry_set_at and _is_quicker_than_any_load(known):
            return inferred(FlagOutcome.UNKNOWN, took, "the expiry may have been another then")
        return inferred(FlagOutcome.EXPIRED, too_old, took.lower())
    if _took_far_beyond_overhead(known):
        return inferred(FlagOutcome.RAN, took)
    if known.ignores_flags and not known.last_load_counted:
        if _took_as_long_as_a_load(known):
            return inferred(FlagOutcome.RAN, took, "other starts there are known to ignore their flags")
    elif why := _why_the_rule_holds(catalog, run, known):
        return inferred(FlagOutcome.SKIPPED, f"{why}, so by the start rule it skipped", no_counts)
    return inferred(FlagOutcome.UNKNOWN, took, "that could be a skip or a load")


def _why_the_rule_holds(catalog: Catalog, run: Execution, known: Circumstances) -> str | None:
    """Return why a flagged start that left no trace can be taken to have skipped, if it can."""
    settings, activity_read = catalog.settings, Feature.ACTIVITY in catalog.features
    if settings.supports_expiry:
        if activity_read:
            return "No expiry was logged"
        return "The flag had not expired" if settings.expiry_held_at(run.start) else None
    if known.ignores_flags or not settings.rows:
        return None
    if known.obeys_flags:
        return "Flags never expire here, and others of its batch plainly skipped"
    if known.last_load_counted:
        return "Flags never expire here, and its loads log row counts"
    # Catalogs with that table are recent, and only Data Factory is known ever to have ignored flags.
    is_ssis = catalog.package_of(run).engine_of(run) != DATA_FACTORY
    return "Flags never expire here" if activity_read and is_ssis else None


def what_would_settle(catalog: Catalog, run: Execution) -> str:
    """Return what would make such a start's outcome known."""
    settings, package = catalog.settings, catalog.package_of(run)
    lacking = [table for table in (Feature.ROW_COUNTS, Feature.ACTIVITY) if table not in catalog.features]
    if not settings.supports_expiry:
        lacking = [table for table in lacking if table != Feature.ACTIVITY]
    names = [*lacking, *([] if settings.rows else ["Configurations"])]
    engine = package.engine_of(run)
    said = [f"The log of that run in {engine} shows whether it loaded."]
    if names:
        said.append(f"So might {listing(names)}, which this source lacks.")
    if engine == DATA_FACTORY and settings.find(PRESERVE_SKIPS) and not settings.is_on(PRESERVE_SKIPS):
        said.append(f"With {PRESERVE_SKIPS} = Y, later skips are recorded as such.")
    elif settings.rows and not settings.supports_expiry:
        said.append(f"From {EXPIRY_SINCE}, the catalog records enough to tell.")
    return " ".join(said)


def _took_only_overhead(known: Circumstances, engine: str) -> bool:
    """Whether the duration is far too short for a load of this package."""
    if known.seconds is None or known.seconds > OVERHEAD_SECONDS:
        return False
    if not known.load_seconds:
        return engine != DATA_FACTORY and known.seconds <= SSIS_OVERHEAD_SECONDS
    usual, quickest = median(known.load_seconds), min(known.load_seconds)
    return known.seconds * FAR_SHORTER < usual and known.seconds * 2 < quickest


def _took_far_beyond_overhead(known: Circumstances) -> bool:
    """Whether the duration is too long for a skip, and not far too short for a load."""
    return (known.seconds or 0) >= max(_BEYOND_OVERHEAD_SECONDS, min(known.load_seconds, default=0) / 2)


def _took_as_long_as_a_load(known: Circumstances) -> bool:
    return bool(known.load_seconds) and (known.seconds or 0) >= _NEARLY * min(known.load_seconds)


def _is_quicker_than_any_load(known: Circumstances) -> bool:
    """Whether the duration could be an overhead, and is short of every recent load."""
    quickest = _NEARLY * min(known.load_seconds, default=0)
    return known.seconds is not None and known.seconds < min(quickest, OVERHEAD_SECONDS)


def _took_words(known: Circumstances) -> str:
    if known.seconds is None:
        return "Its duration is not known"
    usual = f", usually {duration(median(known.load_seconds))}" if known.load_seconds else ""
    return f"Took {duration(known.seconds)}{usual}"
