"""Root causes, failures by cause, and rerun plans."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from weakref import WeakKeyDictionary

from catalog_admin.db.read import errors
from catalog_admin.db.read.ssisdb import SsisdbReader
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Feature, Status
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.coverage.dates import DateRange, reach_of
from catalog_admin.domain.failures.causes import (
    FailedRun,
    FailureCause,
    RootCause,
    causes_of,
    failed_top_runs,
    root_cause,
)
from catalog_admin.domain.failures.choices import RerunAdvice, advise_rerun
from catalog_admin.domain.failures.messages import ErrorMessage
from catalog_admin.domain.failures.reliability import BatchRecord, batch_records
from catalog_admin.domain.failures.words import NO_ERROR_TABLE, failures_summary, ssisdb_words
from catalog_admin.domain.period.record import PeriodRecord
from catalog_admin.domain.timing.rerun_times import estimator
from catalog_admin.errors import AdminError
from catalog_admin.service.following import with_retries
from catalog_admin.service.session import Session
from catalog_admin.work import Work

LONGEST_SEARCH = 500
# The first message of each ended run that has been asked about, so that a refresh reads only new failures.
# A full read has a new reader, and so asks an SSISDB that did not answer again.
_first_messages: WeakKeyDictionary[SsisdbReader, dict[Execution, ErrorMessage | None]] = WeakKeyDictionary()


@dataclass(frozen=True)
class FailureReport:
    catalog: Catalog
    days: float | None
    search: str
    failures: Sequence[FailedRun]  # oldest first
    causes: Sequence[FailureCause]
    batches: Sequence[BatchRecord]

    @property
    def summary(self) -> str:
        said = failures_summary(self.causes, self.days, self.search)
        is_wanting = self.search or not all(cause.has_text for cause in self.causes)
        lacks_text = Feature.ERRORS not in self.catalog.features and is_wanting
        return f"{said} {NO_ERROR_TABLE}" if lacks_text else said


def family_ids(catalog: Catalog, run: Execution) -> list[int]:
    return [run.id, *(row.id for row in catalog.descendants(run))]


def root_causes(
    session: Session, catalog: Catalog, runs: Iterable[Execution], work: Work
) -> dict[int, RootCause]:
    """Return the root cause of each of these runs, by its ID."""
    known, runs = _first_messages.setdefault(session.ssisdb, {}), list(runs)
    if unread := {
        run.id: family_ids(catalog, run) for run in runs if _may_log(catalog, run) or run not in known
    }:
        work.step("Reading the errors")
        read = with_retries(work, lambda: errors.read_first_messages(session.source, unread, work))
        silent = [run for run in runs if run.id in unread and run.id not in read]
        read |= with_retries(work, lambda: session.ssisdb.first_messages(catalog, silent, work))
        known.update({run: read.get(run.id) for run in runs if run.id in unread})
    return {run.id: root_cause(catalog, run, known[run]) for run in runs}


def _may_log(catalog: Catalog, run: Execution) -> bool:
    return run.is_open and not catalog.is_dead(run)


def has_cause(catalog: Catalog, run: Execution) -> bool:
    """Whether the run failed, or died without saying so."""
    return run.status == Status.FAILED or catalog.is_dead(run)


def cause_lines(session: Session, catalog: Catalog, runs: Iterable[Execution], work: Work) -> dict[int, str]:
    """Return the root cause in words of each of these runs that failed, or died with an error, by its ID."""
    runs = [run for run in runs if has_cause(catalog, run)]
    roots, has_table = root_causes(session, catalog, runs, work), Feature.ERRORS in catalog.features
    return {
        run.id: roots[run.id].words if roots[run.id].message or has_table else NO_ERROR_TABLE
        for run in runs
        if roots[run.id].message or run.status == Status.FAILED
    }


def causes_by_run(session: Session, run_ids: Iterable[int], work: Work) -> dict[int, str]:
    """Return, for each of these runs that is part of a failed one, that failure's root cause in words."""
    catalog = session.latest(work).catalog
    tops = {id: catalog.top_run(catalog.by_id[id]) for id in run_ids if id in catalog.by_id}
    causes = cause_lines(session, catalog, set(tops.values()), work)
    return {id: causes[top.id] for id, top in tops.items() if top.id in causes}


def standing_causes(session: Session, analysis: Analysis, work: Work) -> dict[int, str]:
    """Return the root cause in words of each failed run that a package's latest run is part of."""
    catalog = analysis.catalog
    tops = {catalog.top_run(status.latest) for status in analysis.statuses if status.latest}
    return cause_lines(session, catalog, tops, work)


def server_execution_id(session: Session, catalog: Catalog, run: Execution, work: Work) -> int | None:
    """Return the SSISDB execution of an SSIS run, if the catalog has one for it."""
    return with_retries(work, lambda: session.ssisdb.execution_ids(catalog, [run], work)).get(run)


def lead_of(session: Session, catalog: Catalog, run: Execution, work: Work) -> str:
    """Return what leads a finding about a run: its root cause, or where to see whether it is alive."""
    if run.is_open and run.id not in catalog.ssisdb:
        found = server_execution_id(session, catalog, run, work)
        return ssisdb_words(found) if found else ""
    return cause_lines(session, catalog, [run], work).get(run.id, "")


def failure_report(session: Session, days: float | None, search: str, work: Work) -> FailureReport:
    """Return the failures of the last `days`, or only those with `search` in any message or package name."""
    search = search.strip()
    if len(search) > LONGEST_SEARCH:
        raise AdminError("The search text is too long.", f"Use at most {LONGEST_SEARCH} characters of it.")
    analysis = session.over(days, work)
    catalog, reach = analysis.catalog, reach_of(days, analysis.catalog.now)
    runs = failed_top_runs(catalog, reach)
    roots = root_causes(session, catalog, runs, work)
    if search:
        found = runs_saying(session, catalog, roots, search, work)
        runs = [run for run in runs if run.id in found]
    work.step("Grouping the failures")
    today, cycles = catalog.now.date(), filter(None, map(analysis.ledger.cycle_of, runs))
    dates = DateRange(min([today, *(cycle.start.date() for cycle in cycles)]), today)
    failures = PeriodRecord(analysis, dates, roots).failures(runs) if runs else []
    records = batch_records(analysis.history, lambda time: is_within(time, catalog.now, reach))
    return FailureReport(catalog, days, search, failures, causes_of(failures), records)


def runs_saying(
    session: Session, catalog: Catalog, roots: Mapping[int, RootCause], text: str, work: Work
) -> set[int]:
    """Return the IDs of those top-level runs in `roots` that have a text in any message or package name."""
    work.step("Searching the errors")
    ids = {id for top in roots for id in family_ids(catalog, catalog.by_id[top])}
    logged = with_retries(work, lambda: errors.find_runs_with(session.source, text, ids, work))
    said = {id: f"{root.words} {root.message.code if root.message else ''}" for id, root in roots.items()}
    named = {id for id, words in said.items() if text.casefold() in words.casefold()}
    return named | {catalog.top_run(catalog.by_id[id]).id for id in logged}


def rerun_advice(session: Session, batch_id: int, at: datetime | None, work: Work) -> RerunAdvice:
    """Return what a start of the batch would do at this time, by default now, and what to do."""
    analysis = session.about_batch(batch_id, work)
    batch = analysis.catalog.packages[batch_id]
    if (latest := analysis.catalog.latest(batch_id)) is None:
        raise AdminError(f"{batch.name} has never run.", "A plan rests on a batch's earlier runs.")
    host = analysis.ledger.batch_of(batch_id)
    if analysis.ledger.retirement.is_replaced(batch_id):
        new = host if host and host.package != batch else analysis.ledger.new_home_of(batch_id)
        name = new.package.full_name if new else "the batch that runs its packages now"
        raise AdminError(f"{batch.full_name} has been replaced by {name}.", f"Ask for the plan of {name}.")
    if analysis.catalog.parent(latest) or batch_id not in analysis.ledger.batches:
        name = host.package.name if host else "another batch"
        raise AdminError(f"{batch.name} last ran inside {name}.", f"Ask for the plan of {name}.")
    work.step("Working out the plan")
    at = at or analysis.catalog.now
    return advise_rerun(analysis, batch, at, estimator(analysis, batch, at))
