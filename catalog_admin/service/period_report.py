"""The service report: how reliable the loads of a period were."""

from calendar import Calendar
from datetime import date
from pathlib import Path

from catalog_admin.domain.changes.withholding import without_private_values
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.failures.causes import failed_top_runs
from catalog_admin.domain.period import words
from catalog_admin.domain.period.dates import asked_period, month_of, period_before, period_name
from catalog_admin.domain.period.incidents import MadeChange, PeriodIncident
from catalog_admin.domain.period.record import PeriodRecord
from catalog_admin.service.coverage import analysis_since
from catalog_admin.service.failures import root_causes
from catalog_admin.service.report_page import ReportOptions, check_request, save_page
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import journal
from catalog_admin.work import Work

_MOST_LINES = 15  # With more incidents than this, those that did no harm are only counted.


def write_period_report(
    session: Session, path: Path, work: Work, options: ReportOptions, first: date | None, last: date | None
) -> PeriodRecord:
    """Write the report of the days from `first` to `last`, by default those of last month."""
    check_request(session, path, options)
    record = _read(session, asked_period(session.latest(work).catalog.now, first, last), work)
    if not record.days.judged:
        raise words.no_record_error(record)
    work.step("Writing the report")
    months = dict.fromkeys(map(month_of, record.days.outcomes))
    save_page(
        "period.html",
        path,
        session,
        options,
        work,
        record=record,
        words=words,
        period_name=period_name,
        numbers={incident: number for number, incident in enumerate(_listed(record), 1)},
        months={period_name(month): _weeks(month.first) for month in months},
    )
    return record


def _read(session: Session, dates: DateRange, work: Work) -> PeriodRecord:
    today = session.latest(work).catalog.now.date()
    since = min(period_before(dates).first, today)
    analysis = analysis_since(session, since, work)
    failed = failed_top_runs(analysis.catalog, (today - since).days + 1)
    keys = {session.journal_key}
    if session.kind in (SourceKind.EXPORT, SourceKind.SNAPSHOT):  # What changed, changed on its server.
        keys.add(journal.key_for(session.key, True))
    changes = [
        MadeChange(
            entry.catalog_time,
            entry.user or entry.who,
            without_private_values(entry.change),
            entry.note if entry.seen else entry.reason,
        )
        for entry in journal.load()
        if entry.identity in keys and entry.changed_rows
    ]
    return PeriodRecord(analysis, dates, root_causes(session, analysis.catalog, failed, work), changes)


def _listed(record: PeriodRecord) -> list[PeriodIncident]:
    has_room = len(record.incidents) <= _MOST_LINES
    return [incident for incident in record.incidents if has_room or not incident.is_harmless]


def _weeks(first: date) -> list[list[date | None]]:
    """Return a month's weeks from Monday to Sunday, with None for the days of other months."""
    weeks = Calendar().monthdayscalendar(first.year, first.month)
    return [[first.replace(day=day) if day else None for day in week] for week in weeks]
