"""The review of a period, which the History page shows."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import NamedTuple, TypeVar

from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import CycleLine
from catalog_admin.domain.failures.causes import FailureCause, failed_top_runs
from catalog_admin.domain.failures.reliability import BatchRecord
from catalog_admin.domain.period.record import PeriodRecord
from catalog_admin.domain.period.review import CauseShare, Night, PackageShare, Review, Share, together
from catalog_admin.domain.period.review_words import error_story, incidents_story
from catalog_admin.domain.period.words import losses_words
from catalog_admin.domain.wording import moment, span
from catalog_admin.service.columns.column import Column
from catalog_admin.service.columns.history import RunRow, cause_title
from catalog_admin.service.columns.skips import SkipRow
from catalog_admin.service.coverage import analysis_since
from catalog_admin.service.failures import root_causes, runs_saying
from catalog_admin.service.session import Session
from catalog_admin.work import Work

T = TypeVar("T")


def read_review(session: Session, dates: DateRange | None, work: Work) -> Review:
    """Return the review of some days, or for None of the whole history."""
    analysis = analysis_since(session, dates.first if dates else None, work)
    catalog, today = analysis.catalog, analysis.catalog.now.date()
    if dates is None:
        firsts = (batch.cycles[0].start.date() for batch in analysis.ledger.batches.values() if batch.cycles)
        dates = DateRange(min([today, *firsts]), today)
    runs = failed_top_runs(catalog, (today - dates.first).days + 1)
    roots = root_causes(session, catalog, runs, work)
    work.step("Working out the nights")
    record = PeriodRecord(analysis, dates, roots)
    record.analysis.history.work_out()
    return Review(record, record.failures(runs))


class Description(NamedTuple):
    share: Share
    title: str = ""
    story: str = ""
    days: Collection[tuple[int, date]] = ()  # that it touched, each with its batch's ID
    package_id: int | None = None  # if it is all about one batch or package
    runs: Sequence[RunRow] = ()
    skips: Sequence[SkipRow] = ()


def describe(review: Review, rows: Sequence[Share | BatchRecord]) -> Description:
    """Return what there is to say of some rows of one list of a review, or for none of its whole period."""
    shares, history = [row for row in rows if isinstance(row, Share)], review.analysis.history
    if ids := {row.batch.id for row in rows if isinstance(row, BatchRecord)}:
        shares = [night for night in review.troubled if night.line.batch.id in ids]
    share = together(shares) if rows else review.whole
    nights = [each.line for each in shares if isinstance(each, Night)]
    ids |= {line.batch.id for line in nights} | {s.package.id for s in shares if isinstance(s, PackageShare)}
    return Description(
        share,
        _title(rows),
        _story(review, rows) or incidents_story(review, share.incidents),
        _days_of(review, share, nights) if rows else set(),
        ids.pop() if len(ids) == 1 else None,
        [RunRow(history, run, review.failures.get(run.id)) for run in share.runs],
        [SkipRow(history.catalog, skip) for skip in share.skips],
    )


def _story(review: Review, rows: Sequence[Share | BatchRecord]) -> str:
    match rows:
        case []:
            return losses_words(review.record)
        case [CauseShare(cause=FailureCause() as error)]:
            return error_story(error)
        case [Night(line=CycleLine(completed_at=datetime() as done), incidents=incidents)]:
            return f"{incidents_story(review, incidents)}\nComplete at {moment(done)}.".strip()
        case [BatchRecord(usual_recovery_hours=usual, longest_recovery_hours=longest)] if usual and longest:
            return f"It usually recovers from a failure in {span(usual)}, and at worst in {span(longest)}."
        case [PackageShare(is_trouble=False)]:
            return "No load of it is missing, thin or repeated in this period."
    return ""


def _days_of(review: Review, share: Share, nights: Sequence[CycleLine]) -> set[tuple[int, date]]:
    """Return the batch and day of each of these nights, or else of each night that a share touches."""
    if nights:
        return {(line.batch.id, line.cycle.start.date()) for line in nights}
    places = filter(None, map(review.analysis.ledger.place_of, share.runs))
    days = {(batch.package.id, batch.cycles[number].start.date()) for batch, number in places}
    return days | {(cell.batch.id, cell.cycle.start.date()) for cell in share.cells}


def _title(rows: Sequence[Share | BatchRecord]) -> str:
    match rows:
        case [Night(line=line)]:
            return f"{line.batch.name}, {line.cycle.start:%A} {moment(line.cycle.start)}"
        case [CauseShare() as cause]:
            return cause_title(cause)
        case [PackageShare(package=package) | BatchRecord(batch=package)]:
            return package.name
    return f"{len(rows):,} selected" if rows else "The whole period"


def matching(
    session: Session, review: Review, rows: Sequence[T], columns: Sequence[Column[T]], text: str, work: Work
) -> list[T]:
    """Return the rows that show every word of a text, and the causes that logged it in any message."""
    roots = {run.id: review.failures[run.id].root for run in review.whole.runs}
    is_of_causes, words = bool(rows) and isinstance(rows[0], CauseShare), text.casefold().split()
    failed = runs_saying(session, review.analysis.catalog, roots, text, work) if is_of_causes else set()

    def matches(row: T) -> bool:
        share = row if isinstance(row, Share) else Share()
        names = (cell.package.name for cell in share.cells)
        shown = " ".join([*(column.text(row) for column in columns), *names]).casefold()
        return all(word in shown for word in words) or any(run.id in failed for run in share.runs)

    return list(filter(matches, rows))
