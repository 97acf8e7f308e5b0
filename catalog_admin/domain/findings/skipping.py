"""Flags that are about to cost a load."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source, never_finished
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.changes.plan import can_clear
from catalog_admin.domain.changes.requests import ClearFlags
from catalog_admin.domain.failures.choices import Remedy
from catalog_admin.domain.failures.words import recommendation_words
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import lost_in
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Severity
from catalog_admin.domain.findings.words import (
    contradictions_of,
    load_words,
    naming,
    plan_unless_plain,
    repeat_words,
    run_exhibit,
    sentences,
    time_ago,
    time_ahead,
)
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.rhythm import SHORTEST_CYCLE
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.wording import count, moment, span

_OTHER_FLAGS = {
    Remedy.RUN_MISSING: "Clear the remaining flags too.",
    Remedy.CLEAR_AND_RERUN: "If no rerun is coming, clear all the flags.",
}


def stale_flags(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each failed or aborted batch run whose flags will cost a load."""
    catalog = analysis.catalog

    def origin(status: PackageStatus) -> Execution:
        flag = _flag(status)
        return catalog.top_run(flag) if never_finished(flag) else flag_source(catalog, flag)

    stale = (
        status
        for status in analysis.usage.working
        if can_clear(status.latest) and _will_lose(analysis, status)
    )
    for source, flagged in grouped(stale, origin).items():
        yield _stale_flags(analysis, source, flagged)


def _flag(status: PackageStatus) -> Execution:
    assert status.flag is not None
    return status.flag


def _will_lose(analysis: Analysis, status: PackageStatus) -> bool:
    patience = analysis.preferences.thresholds.flag_hours
    if patience and status.flag_age_hours is not None and status.flag_age_hours <= patience:
        return False
    if expected := analysis.outlook.packages.get(status.package.id):
        return expected.silent
    loaded = analysis.history.time_of(analysis.history.last_work(status.package.id))
    batch = analysis.ledger.batch_of(status.package.id)
    cycle = batch.timetable.cycle_at(status.at) if batch else None
    loss = analysis.ledger.loss_by_skipping(_flag(status), status.at, loaded, cycle)
    return status.next_start == StartAction.SKIP and (loss is not None or bool(patience))


def _stale_flags(analysis: Analysis, source: Execution, flagged: Sequence[PackageStatus]) -> Finding:
    ids = [status.package.id for status in flagged]
    due = min((expected.at for id in ids if (expected := analysis.outlook.packages.get(id))), default=None)
    unfinished = any(never_finished(_flag(status)) for status in flagged)
    contradictions = contradictions_of(analysis, map(_flag, flagged))
    advice = "Clear the flags, so that the next start loads."
    if source.status == Status.FAILED and not unfinished:
        advice = _advice_after_failure(analysis, source, due)
    return Finding(
        Kind.STALE_FLAG,
        _severity(analysis, source, flagged, due),
        _summary(analysis, analysis.catalog.package_of(source), [each.package for each in flagged], due),
        _flag_cause(analysis, source, flagged),
        sentences(
            "A start that meets a skip flag loads nothing and reports success, so nothing will warn you.",
            "The flagged run never finished, so the skip steps over work that was not done."
            if unfinished
            else "",
            *contradictions,
        ),
        advice,
        [_flag_exhibit(analysis, status) for status in flagged],
        source,
        fix=Fix(f"Clear {count(len(ids), 'flag')}", ClearFlags(tuple(ids))),
    )


def _summary(analysis: Analysis, batch: Package, flagged: Sequence[Package], due: datetime | None) -> str:
    who, their = naming(flagged), "its" if len(flagged) == 1 else "their"
    if due is None:
        return f"{who} will skip {their} next start and report success."
    # A shared or quarterly package is not next due with the batch that flagged it.
    begins = analysis.schedules.of(batch.id).likely_start
    is_with_batch = flagged != [batch] and begins is not None and begins <= due < begins + SHORTEST_CYCLE
    run = f"the next run of {batch.name}" if is_with_batch else f"{their} next run"
    return f"{who} will skip {run}, due {time_ahead(analysis, due)}."


def _severity(
    analysis: Analysis, source: Execution, flagged: Sequence[PackageStatus], due: datetime | None
) -> Severity:
    ledger = analysis.ledger.batch_of(source.package_id)
    is_one_off = not (ledger and ledger.is_regular) and not analysis.is_news(analysis.history.time_of(source))
    if due is None and (is_one_off or all(analysis.ledger.has_vanished(each.package.id) for each in flagged)):
        return Severity.INFO
    may_be_replaced = source.package_id in analysis.schedules.successions
    if may_be_replaced or all(map(analysis.history.ignores_flags, map(_flag, flagged))):
        return Severity.WARNING
    return Severity.CRITICAL


def _advice_after_failure(analysis: Analysis, failed: Execution, due: datetime | None) -> str:
    batch = analysis.catalog.package_of(failed)
    if batch.id in analysis.schedules.successions:
        return f"Another batch may have replaced {batch.name}. If not, clear the flags."
    if analysis.ledger.cells_of(failed) and not lost_in(analysis, failed):
        return f"All that this cycle owes has loaded, so do not rerun {batch.name}. Clear the flags."
    if advice := plan_unless_plain(analysis, batch):
        return sentences(recommendation_words(advice), _OTHER_FLAGS.get(advice.recommended, ""))
    if (deadline := analysis.outlook.deadline_of(batch.id)) and deadline.run == failed:
        if repeats := repeat_words(analysis, failed):
            return f"{repeats} Run only what is missing, and then clear the flags."
        if due is not None:
            return (
                f"{deadline.words} If no rerun is coming, clear the flags. Do not do both: a rerun would "
                "then load them again."
            )
    return f"Clear the flags, unless the next start of {batch.name} is meant to finish the failed run."


def _flag_cause(analysis: Analysis, source: Execution, flagged: Sequence[PackageStatus]) -> str:
    name, since = (
        analysis.catalog.package_of(source).name,
        time_ago(analysis, analysis.history.time_of(source)),
    )
    if any(never_finished(_flag(status)) for status in flagged):
        return (
            f"Run {source.id} of {name} left work unfinished {since}, and it was flagged as if it were done."
        )
    if source.status != Status.FAILED:
        return f"Run {source.id} of {name} left a skip flag {since}."
    if analysis.catalog.latest(source.package_id) == source:
        return f"{name} failed {since} and was not rerun."
    return f"{name} failed {since}, and no later run has used up the flags that it left."


def _flag_exhibit(analysis: Analysis, status: PackageStatus) -> Exhibit:
    age = "Flagged" if status.flag_age_hours is None else f"Flag {span(status.flag_age_hours)} old"
    if analysis.catalog.for_report:
        age = f"Flag from {moment(since)}" if (since := _flag(status).last_time) else "Flagged"
    end = status.flag_expires_at
    expiry = f"expires {time_ahead(analysis, end)}" if end else "never expires"
    return run_exhibit(analysis, _flag(status), f"{age}; {load_words(analysis, status.last_load)}; {expiry}")


CHECKS = (stale_flags,)
