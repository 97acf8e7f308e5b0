"""Which starts met a skip flag, and what the catalog recorded of their outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.runs.suspect import SuspectDurations
from catalog_admin.domain.start import has_expired
from catalog_admin.domain.wording import status_words

OVERHEAD_SECONDS = 90  # the most that a start which does nothing can be expected to take
_REFUSAL_SECONDS = 5
_SAME_MOMENT = timedelta(seconds=1)


class FlagOutcome(StrEnum):
    SKIPPED = "skipped"
    EXPIRED = "expired"
    RAN = "ran"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class FlaggedStart:
    run: Execution
    flag: Execution  # the package's previous row
    outcome: FlagOutcome
    recorded: bool  # False where the outcome is inferred
    evidence: str

    @property
    def flag_age_hours(self) -> float | None:
        return hours_between(self.flag.last_time, self.run.start)

    @property
    def evidence_words(self) -> str:
        return f"{'Recorded' if self.recorded else 'Inferred'}: {self.evidence[0].lower()}{self.evidence[1:]}"


def may_have_flagged(run: Execution) -> bool:
    """Whether the row has a flag, or may have had one until a later run closed it."""
    return run.carries_flag or run.status == Status.ABORTED


def starts_after_flags(catalog: Catalog, package_id: int) -> Iterator[tuple[Execution, Execution]]:
    """Yield each of a package's rows that `may_have_flagged`, with the start that followed it."""
    for before in filter(may_have_flagged, catalog.unusual_runs_of(package_id)):
        if run := catalog.following(before):
            yield before, run


def flags_met(catalog: Catalog, suspect: SuspectDurations, package_id: int) -> dict[int, Execution]:
    """Return the flag that each start of a package met, by the ID of the start."""
    flags: dict[int, Execution] = {}
    for before, run in starts_after_flags(catalog, package_id):
        flag = before if before.carries_flag else _erased_flag(catalog, before, run, before.id in flags)
        if flag is None or run.id in catalog.unread.after_unread or was_refused(catalog, run):
            continue
        if not _began_before_flag(catalog, suspect, flag, run):
            flags[run.id] = flag
    return flags


def _erased_flag(catalog: Catalog, row: Execution, run: Execution, row_was_flagged: bool) -> Execution | None:
    """Return a killed retry or skip as it stood at the next start, whose end has since closed it as A/P."""
    if closed_by(catalog, row) != run:
        return None
    if trace_of_work(catalog, run) and not catalog.settings.expiry_hours:
        return None  # The row was executing, in a batch that ignores such rows.
    before = catalog.previous(row)
    if before and before.asks_for_retry:
        return replace(row, status=before.next_load, next_load=NextLoad.SKIP, end=None)
    if row_was_flagged and row.id not in catalog.expiries and not trace_of_work(catalog, row):
        return replace(row, status=Status.SKIPPED, next_load=NextLoad.SKIP, end=None)
    return None


def was_refused(catalog: Catalog, run: Execution) -> bool:
    """Whether the catalog aborted the run at its start, because an earlier one was still executing."""
    if (run.status, run.next_load) != (Status.ABORTED, NextLoad.PROCESS) or closed_by(catalog, run):
        return False
    before = catalog.previous(run)
    after_abort = before is not None and before.status == Status.ABORTED
    return (run.seconds or 0) <= (OVERHEAD_SECONDS if after_abort else _REFUSAL_SECONDS)


def closed_by(catalog: Catalog, run: Execution) -> Execution | None:
    """Return the later run of the same package that closed this one as it ended, if one did."""
    if (run.status, run.next_load) != (Status.ABORTED, NextLoad.PROCESS) or run.end is None:
        return None
    later = catalog.following(run)
    while later and later.start and later.start < run.end:
        if later.status != Status.ABORTED and later.end and abs(later.end - run.end) <= _SAME_MOMENT:
            return later
        later = catalog.following(later)
    return None


def trace_of_work(catalog: Catalog, run: Execution) -> str | None:
    """Return what the run left behind that a skip would not have, if anything."""
    if run.id in catalog.counted:
        return "It logged row counts"
    if catalog.has_moved_mark(run):
        return "It moved a high-water mark"
    return "It started other packages" if catalog.has_children(run) else None


def recorded_outcome(catalog: Catalog, run: Execution, flag: Execution) -> FlaggedStart | None:
    """Return what a flagged start did, if recorded facts settle it."""
    if run.id in catalog.expiries:
        return FlaggedStart(run, flag, FlagOutcome.EXPIRED, True, "The catalog logged the expiry")
    status = f"Its status is {status_words(run.status) or 'empty'}"
    if run.status == Status.SKIPPED:
        return FlaggedStart(run, flag, FlagOutcome.SKIPPED, True, status)
    # A skip that was killed and then closed is A/P too.
    may_be_a_skip = run.status == Status.SUCCESS or (run.status == Status.ABORTED and not run.carries_flag)
    evidence = trace_of_work(catalog, run) or (None if may_be_a_skip else status)
    return FlaggedStart(run, flag, FlagOutcome.RAN, True, evidence) if evidence else None


def outlived_expiry(catalog: Catalog, run: Execution, flag: Execution) -> bool:
    """Whether the flag was older at this start than today's expiry allows."""
    return run.start is not None and has_expired(flag, run.start, catalog.settings.expiry_hours)


def _began_before_flag(catalog: Catalog, suspect: SuspectDurations, flag: Execution, run: Execution) -> bool:
    """Whether the row had no flag yet at this start: it was still executing, or its batch had yet to fail."""
    if flag.status == Status.ABORTED:
        written = flag.end or _first_refusal_after(catalog, flag)
        return bool(
            written and run.start and written - run.start > _SAME_MOMENT and flag not in catalog.absurd
        )
    source = next((above for above in catalog.ancestors(flag) if above.status == Status.FAILED), flag)
    if any(above.package_id == source.package_id and above != source for above in catalog.ancestors(run)):
        return False  # A later run of the same batch starts only once that one has ended.
    return any(row.end and run.start and row.end > run.start and row not in suspect for row in (flag, source))


def _first_refusal_after(catalog: Catalog, aborted: Execution) -> datetime | None:
    """Return when the refused start that aborted this row, or its batch, began."""
    rows = [aborted, *(above for above in catalog.ancestors(aborted) if above.status == Status.ABORTED)]
    later = (run for row in rows for run in catalog.unusual_runs_of(row.package_id) if run.id > row.id)
    return min((run.start for run in later if run.start and was_refused(catalog, run)), default=None)
