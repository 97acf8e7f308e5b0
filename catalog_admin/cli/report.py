"""The `report` command."""

from argparse import Namespace
from pathlib import Path

from catalog_admin.cli.options import AddCommand
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress
from catalog_admin.domain.findings.ranking import tally_words


def register(add: AddCommand) -> None:
    parser = add("report", report, "write one self-contained HTML page for a ticket")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as report.html")


def report(args: Namespace) -> Answer:
    from catalog_admin.service.report import write_report  # Other commands need not wait for Jinja2.

    with opened(args) as session, progress() as work:
        found = write_report(session, args.out, work)
    data = {"path": str(args.out), "summary": found.headline}
    return Answer(data, [f"{tally_words(found.findings)}. The report is in {args.out}."])
