"""The `skips` command."""

from argparse import Namespace
from typing import Any

from catalog_admin.cli.options import AddCommand, add_period_options, positive_value
from catalog_admin.cli.output import Answer, rounded, table_of
from catalog_admin.cli.source import heading, opened, read
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.coverage.dates import reach_of
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.history.words import skips_summary
from catalog_admin.service.columns.skips import SKIP_COLUMNS, SkipRow

_PRINTED = ("Run", "Project", "Package", "Started", "Outcome", "Flag age", "Since real load", "Evidence")
_COLUMNS = (
    "execution_id package_id project package started_at outcome silent recorded flag_execution_id "
    "flag_age_hours hours_since_load evidence reason"
)


def register(add: AddCommand) -> None:
    parser = add("skips", skips, "list the starts that met a flag, and which skipped silently")
    add_period_options(parser, default_days=7)
    parser.add_argument(
        "--restart-window",
        type=positive_value,
        metavar="HOURS",
        help="where no schedule is known, a skip this long after the last real load is silent; 12 by default",
    )


def skips(args: Namespace) -> Answer:
    days = None if args.all else args.days
    with opened(args) as session:
        analysis = read(session, days)
    if args.restart_window:
        analysis = analysis.preferring(restart_window_hours=args.restart_window)
    catalog, found = analysis.catalog, analysis.history.recent_skips(reach_of(days, analysis.catalog.now))
    table = table_of(SKIP_COLUMNS, [SkipRow(catalog, skip) for skip in found], _PRINTED)
    return Answer(
        {"now": catalog.now, "skips": [_json(catalog, skip) for skip in found]},
        [
            heading(session, catalog),
            *([table] if found else []),
            skips_summary(found, days),
        ],
        "skips",
        _COLUMNS.split(),
    )


def _json(catalog: Catalog, skip: Skip) -> dict[str, Any]:
    start, package = skip.start, catalog.packages[skip.start.run.package_id]
    return {
        "execution_id": start.run.id,
        "package_id": package.id,
        "project": package.project,
        "package": package.name,
        "started_at": start.run.start,
        "outcome": start.outcome,
        "silent": skip.silent,
        "recorded": start.recorded,
        "flag_execution_id": start.flag.id,
        "flag_age_hours": rounded(start.flag_age_hours),
        "hours_since_load": rounded(skip.hours_since_load),
        "evidence": start.evidence,
        "reason": skip.reason,
    }
