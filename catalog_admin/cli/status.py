"""The `status` command."""

from argparse import Namespace
from typing import Any

from catalog_admin.cli.options import AddCommand, expiry_value, time_value
from catalog_admin.cli.output import Answer, rounded, table_of
from catalog_admin.cli.source import heading, opened, read, warn_if_past
from catalog_admin.domain.catalog.settings import expiry_words
from catalog_admin.domain.forecast.now import PackageStatus, by_urgency, statuses
from catalog_admin.domain.forecast.scheduled import ExpectedStart
from catalog_admin.domain.forecast.words import summary
from catalog_admin.domain.wording import moment
from catalog_admin.service.columns.packages import PACKAGE_COLUMNS, PackageRow

_PRINTED = (
    "Project",
    "Package",
    "If started now",
    "Last run",
    "Status",
    "Flag age",
    "Expires",
    "Since real load",
)
_COLUMNS = (
    "package_id project package batch last_execution_id execution_status next_load_status next_start "
    "flag_age_hours flag_expires_at hours_since_load stuck next_start_at next_start_then"
)


def register(add: AddCommand) -> None:
    parser = add("status", status, "show each package's flag and what its next start will do")
    parser.add_argument(
        "--at",
        type=time_value,
        metavar="TIME",
        help="what if it started then; this takes no run back, and moves no deadline",
    )
    parser.add_argument("--expiry-hours", type=expiry_value, metavar="N", help="what if the expiry were N")


def status(args: Namespace) -> Answer:
    with opened(args) as session:
        analysis = read(session)
    warn_if_past(analysis, args.at)
    catalog = analysis.catalog
    at = args.at or catalog.now
    expiry = catalog.settings.expiry_hours if args.expiry_hours is None else args.expiry_hours
    ahead = analysis.outlook_under(expiry)
    what_if = args.at is not None or args.expiry_hours is not None
    found = statuses(analysis.history, at, expiry) if what_if else analysis.statuses
    setting = (
        f"What if, at {moment(at)}, {expiry_words(expiry)}." if what_if else catalog.settings.expiry_sentence
    )
    rows = (PackageRow(analysis, s, ahead.packages.get(s.package.id)) for s in sorted(found, key=by_urgency))
    # A deadline says "today" and "now", which must not be read against the time asked about.
    as_of = f"As of {moment(catalog.now)}: " if args.at else ""
    notes = [*(as_of + deadline.words for deadline in ahead.deadlines), *analysis.contradictions.values()]
    return Answer(
        {
            "now": at,
            "clock": catalog.clock,
            "expiry_hours": expiry,
            "packages": [_json(s, ahead.packages.get(s.package.id)) for s in found],
            "notes": notes,
        },
        [
            heading(session, analysis.catalog),
            setting,
            table_of(PACKAGE_COLUMNS, rows, _PRINTED),
            summary(catalog, found, None if args.at else ahead),
            *notes,
        ],
        "packages",
        _COLUMNS.split(),
    )


def _json(status: PackageStatus, expected: ExpectedStart | None) -> dict[str, Any]:
    latest = status.latest
    return {
        "package_id": status.package.id,
        "project": status.package.project,
        "package": status.package.name,
        "batch": status.batch and status.batch.name,
        "last_execution_id": latest and latest.id,
        "execution_status": (latest and latest.status) or None,
        "next_load_status": (latest and latest.next_load) or None,
        "next_start": status.next_start,
        "flag_age_hours": rounded(status.flag_age_hours),
        "flag_expires_at": status.flag_expires_at,
        "hours_since_load": rounded(status.hours_since_load),
        "stuck": status.stuck,
        "next_start_at": expected and expected.at.replace(microsecond=0),
        "next_start_then": expected.then if expected and not expected.held_by else None,
    }
