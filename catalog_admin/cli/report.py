"""The `report` command."""

from argparse import Namespace
from pathlib import Path

from catalog_admin.cli.compare import add_before, earlier_file
from catalog_admin.cli.options import AddCommand, time_value
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress, read, warn_if_past
from catalog_admin.domain.findings.ranking import tally_words
from catalog_admin.service.report import ReportOptions, write_report


def register(add: AddCommand) -> None:
    parser = add("report", report, "write one self-contained HTML page for a ticket")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as report.html")
    parser.add_argument("--title", default="", metavar="TEXT", help="the heading")
    parser.add_argument("--ticket", default="", metavar="TEXT", help="the ticket's number or name")
    parser.add_argument("--at", type=time_value, metavar="TIME", help="what if nothing ran until this time")
    add_before(parser, required=False)
    parser.add_argument("--error-text", action="store_true", help="include error messages")


def report(args: Namespace) -> Answer:
    before = earlier_file(args) if args.before else None
    options = ReportOptions(args.title, args.ticket, args.at, before, args.error_text)
    with opened(args) as session:
        warn_if_past(read(session), args.at)
        with progress() as work:
            found = write_report(session, args.out, work, options)
    data = {"path": str(args.out), "summary": found.headline}
    return Answer(data, [f"{tally_words(found.findings)}. The report is in {args.out}."])
