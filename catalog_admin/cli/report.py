"""The `report` command."""

from argparse import ArgumentTypeError, Namespace
from datetime import date
from pathlib import Path
from typing import Any

from catalog_admin.cli.compare import add_before, earlier_file
from catalog_admin.cli.options import AddCommand, date_value, time_value
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress, read, warn_if_past
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.period import words
from catalog_admin.domain.period.dates import month_of, period_name
from catalog_admin.domain.period.days import Days
from catalog_admin.domain.period.incidents import PeriodIncident
from catalog_admin.errors import UsageError
from catalog_admin.service.period_report import write_period_report
from catalog_admin.service.report import write_report
from catalog_admin.service.report_page import ReportOptions

_LAST_MONTH = None, None


def register(add: AddCommand) -> None:
    parser = add("report", report, "write one HTML page, for a ticket or about a period")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as report.html")
    parser.add_argument("--title", default="", metavar="TEXT", help="the heading, of up to 200 characters")
    parser.add_argument(
        "--ticket", default="", metavar="TEXT", help="the ticket's number, of up to 200 characters"
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="your own conclusion, shown at the top")
    parser.add_argument("--error-text", action="store_true", help="include error messages")
    parser.add_argument("--at", type=time_value, metavar="TIME", help="what if nothing ran until this time")
    add_before(parser, required=False)
    period = parser.add_argument_group(
        "the service report", "Any of these writes it instead. It takes no --before or --at."
    )
    period.add_argument(
        "--month",
        nargs="?",
        const=_LAST_MONTH,
        type=_month_value,
        metavar="MONTH",
        help="such as 2026-11; on its own, last month",
    )
    period.add_argument(
        "--from",
        dest="first",
        type=date_value,
        metavar="DATE",
        help="by default the 1st of the month of --to",
    )
    period.add_argument("--to", dest="last", type=date_value, metavar="DATE", help="today by default")


def _month_value(text: str) -> tuple[date, date]:
    try:
        month = month_of(date.fromisoformat(f"{text.strip()}-01"))
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is not a month. Write it as 2026-11.') from None
    return month.first, month.last


def report(args: Namespace) -> Answer:
    if args.month or args.first or args.last:
        return _service_report(args)
    before = earlier_file(args) if args.before else None
    options = ReportOptions(args.title, args.ticket, args.at, before, args.error_text, args.note)
    with opened(args) as session:
        warn_if_past(read(session), args.at)
        with progress() as work:
            found = write_report(session, args.out, work, options)
    data = {"path": str(args.out), "summary": found.headline}
    return Answer(data, [f"{found.tally_words}. The report is in {args.out}."])


def _service_report(args: Namespace) -> Answer:
    if args.month and (args.first or args.last):
        raise UsageError("The period is given twice.", "Give either --month, or --from and --to.")
    if args.at or args.before:
        raise UsageError("--at and --before are for the ticket report.", "Leave out them or the period.")
    if args.first and args.last:
        DateRange(args.first, args.last)  # refuses a reversed range before anything is read
    options = ReportOptions(args.title, args.ticket, error_text=args.error_text, note=args.note)
    with opened(args) as session, progress() as work:
        record = write_period_report(session, args.out, work, options, *args.month or (args.first, args.last))
    summary, notes = f"{period_name(record.dates)}: {words.headline(record)}.", words.limit_notes(record)
    data = {
        "path": str(args.out),
        "summary": summary,
        **_figures_json(record.days),
        "before": _figures_json(record.before),
        "loads_lost": record.loads_lost,
        "still_missing": record.still_missing,
        "notes": notes,
        "days": [{"day": str(day), "outcome": outcome} for day, outcome in record.days.outcomes.items()],
        "incidents": list(map(_incident_json, record.incidents)),
    }
    return Answer(data, [f"{summary} {words.losses_words(record)}", *notes, f"The report is in {args.out}."])


def _figures_json(days: Days) -> dict[str, Any]:
    dates = days.dates
    return {"from": str(dates.first), "to": str(dates.last), "judged": days.judged, "complete": days.complete}


def _incident_json(incident: PeriodIncident) -> dict[str, Any]:
    return {
        "batch": incident.batch.name,
        "cycle": incident.began,
        "cause": incident.cause,
        "execution_ids": [root.run.id for root in incident.roots],
        "loads_lost": len(incident.missing),
        "still_missing": incident.still_missing,
        "thin": len(incident.thin),
        "repeated": len(incident.repeats),
    }
