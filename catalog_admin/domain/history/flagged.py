"""Which starts met a skip flag, and whether they then skipped."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.wording import duration, status_words

IDLE_SECONDS = 5
IDLE_SHARE_OF_USUAL = 0.25


class Outcome(StrEnum):
    SKIPPED = "skipped"
    EXPIRED = "expired"
    RAN = "ran"


@dataclass(frozen=True, slots=True)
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


def flags_met(catalog: Catalog, package_id: int) -> dict[int, Execution]:
    """Return the flag that each start of a package met, by the ID of the start."""
    return {
        run.id: before
        for before, run in pairwise(catalog.runs_of(package_id))
        if before.carries_flag and _reads_flag(before, run) and run.id not in catalog.gaps.after_gap
    }


def _reads_flag(before: Execution, run: Execution) -> bool:
    """Whether the start got as far as the flag. A refused start does not, and is usually what wrote it."""
    aborted = (run.status, run.next_load) == (Status.ABORTED, NextLoad.PROCESS)
    at_start = before.status == Status.ABORTED or (run.seconds or 0) <= IDLE_SECONDS
    return not (aborted and at_start)


def trace_of_work(catalog: Catalog, run: Execution) -> str | None:
    """Return what the run left behind that a skip would not have, if anything."""
    if run.id in catalog.counted:
        return "It logged row counts"
    return "It started other packages" if catalog.has_children(run) else None


def did_little(catalog: Catalog, run: Execution) -> bool:
    """Whether the run ended at once and left no trace of work."""
    seconds = run.seconds
    return seconds is not None and seconds < IDLE_SECONDS and not trace_of_work(catalog, run)


def judge_start(
    catalog: Catalog, run: Execution, flag: Execution, usual: float | None, clock_is_sound: bool
) -> FlaggedStart:
    """Decide what a start that met a flag did, from the strongest evidence there is."""

    def verdict(outcome: Outcome, evidence: str, recorded: bool = True) -> FlaggedStart:
        return FlaggedStart(run, flag, outcome, recorded, evidence)

    if run.id in catalog.expiries:
        return verdict(Outcome.EXPIRED, "The catalog logged the expiry")
    if run.status == Status.SKIPPED:
        return verdict(Outcome.SKIPPED, f"Its status is {status_words(run.status)}")
    if trace := trace_of_work(catalog, run):
        return verdict(Outcome.RAN, trace)
    if run.status != Status.SUCCESS:
        return verdict(Outcome.RAN, f"Its status is {status_words(run.status) or 'empty'}")
    if run.seconds is None:
        return verdict(Outcome.SKIPPED, "No duration and no row counts", recorded=False)
    took = f"Took {duration(run.seconds)}" + ("" if usual is None else f", usually {duration(usual)}")
    seconds = run.seconds if clock_is_sound else 0
    if seconds > IDLE_SECONDS and seconds >= (usual or 0) * IDLE_SHARE_OF_USUAL:
        return verdict(Outcome.RAN, took, recorded=False)
    return verdict(Outcome.SKIPPED, f"{took}; no row counts", recorded=False)
