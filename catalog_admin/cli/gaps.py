"""The `gaps`, `dated-snapshot` and `backfilled` commands."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from catalog_admin.cli.options import AddCommand, date_value
from catalog_admin.cli.output import Answer, TextTable, say, table_of
from catalog_admin.cli.source import heading, opened, progress
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.dates import DEFAULT_DAYS, DateRange, date_range
from catalog_admin.domain.coverage.gaps import Coverage, CycleLine, GapState, MissingLoad, ThinLoad
from catalog_admin.domain.coverage.proof_words import proof_story
from catalog_admin.domain.coverage.words import coverage_notes
from catalog_admin.domain.ledger.cells import Cell
from catalog_admin.domain.ledger.reloads import Proof
from catalog_admin.domain.period.words import coverage_summary
from catalog_admin.domain.wording import count
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service import coverage as covering
from catalog_admin.service.columns.coverage import GAP_COLUMNS, REPEAT_COLUMNS, THIN_COLUMNS
from catalog_admin.service.files import refuse_to_overwrite_source

_PRINTED = ("Package", "Batch", "Cycle", "Cause", "Run", "Next load", "State", "Note")
_KEYS = ("package_id", "package", "batch", "cycle", "cause", "execution_id", "next_load_at", "state", "note")


def register(add: AddCommand) -> None:
    parser = add("gaps", gaps, "list the loads that are missing or repeated, cycle by cycle")
    earlier = f"by default the range is {DEFAULT_DAYS} days long"
    parser.add_argument("--from", dest="first", type=date_value, metavar="DATE", help=earlier)
    parser.add_argument("--to", dest="last", type=date_value, metavar="DATE", help="today by default")
    parser.add_argument("--batch", metavar="NAME", help="only this batch")
    parser.add_argument("--package", metavar="NAME", help="only this package")
    parser.add_argument("--output", type=Path, metavar="PATH", help="also save the list, as .csv or .xlsx")

    parser = add("dated-snapshot", dated_snapshot, "name dated loads, whose missing days no later load fills")
    parser.add_argument("names", nargs="*", metavar="NAME", help="with none, list the dated loads")
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--from",
        dest="first",
        type=date_value,
        metavar="DATE",
        help=f"count gaps from this day; by default those of the last {DEFAULT_DAYS} days",
    )
    how.add_argument("--remove", action="store_true", help="take that back")

    parser = add("backfilled", backfilled, "tick off a package's gaps or thin loads as backfilled")
    parser.add_argument("name", metavar="NAME", help="the package")
    parser.add_argument("days", nargs="+", type=date_value, metavar="DATE", help="the days of its gaps")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--note", default="", metavar="TEXT", help="such as who did it, or a ticket")
    how.add_argument("--remove", action="store_true", help="take the ticks back")


def find_load(catalog: Catalog, name: str) -> Package:
    """Return the package with this name, which must not be a batch."""
    package = catalog.find_package(name)
    if package.id in catalog.batch_ids:
        raise UsageError(
            f"{package.name} is a batch, which loads nothing itself.",
            "Name one of its packages. `gaps --batch` lists their gaps.",
        )
    return package


def gaps(args: Namespace) -> Answer:
    if args.first and args.last:
        DateRange(args.first, args.last)  # refuses a reversed range before anything is read
    with opened(args) as session, progress() as work:
        if args.output:
            covering.check_list_path(args.output)
            refuse_to_overwrite_source(session, args.output)
        is_named = args.package is not None or args.batch is not None
        catalog = session.latest(work).catalog if is_named else session.settings(work)
        ids = None if args.package is None else {find_load(catalog, args.package).id}
        batch = None if args.batch is None else _find_batch(catalog, args.batch)
        coverage = covering.read_coverage(session, args.first, args.last, work, ids, batch)
        catalog, dates, notes = coverage.analysis.catalog, coverage.dates, coverage_notes(coverage)
        about = [heading(session, catalog), f"Cycles from {dates.first} to {dates.last}.", *notes]
        if args.output:
            covering.save_gap_list(args.output, coverage.missing, about)
    if args.output:
        say(f"Saved {count(len(coverage.missing), 'missing load')} to {args.output}.")
    data = {
        "now": catalog.now,
        "from": str(dates.first),
        "to": str(dates.last),
        "notes": notes,
        "gaps": list(map(_gap_json, coverage.past_gaps)),
        "open": [_gap_json(each) for each in coverage.missing if each.recovery == GapState.OPEN],
        "repeats": list(map(_repeat_json, coverage.repeats)),
        "thin": list(map(_thin_json, coverage.thin)),
        "reloads": [_reload_json(*each) for each in coverage.reloads],
        "cycles": list(map(_cycle_json, coverage.cycles)) if args.format == "json" else [],
    }
    return Answer(data, [*about, *_tables(coverage), coverage_summary(coverage)], "gaps", _KEYS)


def _find_batch(catalog: Catalog, name: str) -> Package:
    batch = catalog.find_package(name)
    if batch not in catalog.top_batches and catalog.batch_of(batch.id) not in (None, batch):
        raise UsageError(f"{batch.name} is not a top-level batch.", "For a package, use --package.")
    return batch


def _tables(coverage: Coverage) -> Iterator[str | TextTable]:
    if coverage.missing:
        yield table_of(GAP_COLUMNS, coverage.missing, _PRINTED)
    if coverage.thin:
        yield from ("", table_of(THIN_COLUMNS, coverage.thin))
    if coverage.repeats:
        yield from ("", table_of(REPEAT_COLUMNS, coverage.repeats))
    yield from (f"Reload of {package.name}: {proof_story(proof)}" for package, proof in coverage.reloads)


def dated_snapshot(args: Namespace) -> Answer:
    if not args.names and (args.remove or args.first):
        raise UsageError("No package is named.", "Give one name or more.")
    with opened(args) as session, progress() as work:
        catalog = session.latest(work).catalog
        ids = [find_load(catalog, name).id for name in args.names]
        if args.remove:
            session.change_preferences(covering.changing_backfill(lambda kept: kept.without_dated_loads(ids)))
        elif ids:
            known = session.preferences().backfill.dated_loads
            new = ids if args.first else [id for id in ids if id not in known]
            since = date_range(catalog.now, args.first).first
            session.change_preferences(
                covering.changing_backfill(lambda kept: kept.with_dated_loads(new, since))
            )
            session.with_saved_preferences(work)
            covering.read_coverage(session, since, None, work, ids)  # so that its gaps are remembered
        dated_loads = session.preferences().backfill.dated_loads
    found = [
        {"package_id": id, "package": catalog.packages[id].name, "from": str(since)}
        for id, since in sorted(dated_loads.items())
        if id in catalog.packages
    ]
    table = TextTable(("Dated load", "Gaps count from"), [(each["package"], each["from"]) for each in found])
    text = table if found else "No package is a dated load."
    return Answer({"snapshots": found}, [text], "snapshots", ("package_id", "package", "from"))


def backfilled(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        package = find_load(session.latest(work).catalog, args.name)
        coverage = covering.read_coverage(session, min(args.days), max(args.days), work, {package.id})
        found = [*coverage.missing, *(thin.gap for thin in coverage.thin)]
        chosen = [gap for gap in found if gap.cell.cycle.start.date() in args.days]
        if others := sorted(set(args.days) - {gap.cell.cycle.start.date() for gap in chosen}):
            raise AdminError(
                f"{package.name} has no gap or thin load on {others[0]}, so nothing was changed.",
                "The gaps command lists its gaps.",
            )
        session.change_preferences(covering.ticking_off(chosen, None if args.remove else args.note))
    done = "no longer ticked off" if args.remove else "ticked off as backfilled"
    cycles = [gap.cell.cycle.start for gap in chosen]
    data = {
        "package_id": package.id,
        "package": package.name,
        "cycles": cycles,
        "backfilled": not args.remove,
    }
    return Answer(data, [f"{package.name}: {count(len(chosen), 'gap')} {done}."])


def _gap_json(gap: MissingLoad) -> dict[str, Any]:
    cell = gap.cell
    return {
        "package_id": cell.package.id,
        "package": cell.package.name,
        "batch": cell.batch.name,
        "cycle": cell.cycle.start,
        "cause": cell.state,
        "execution_id": cell.run.id if cell.run else None,
        "next_load_at": gap.next_load_at,
        "state": gap.recovery,
        "note": gap.tick.note if gap.tick else None,
        "recovered_at": gap.recovered_at,
    }


def _cycle_json(line: CycleLine) -> dict[str, Any]:
    return {
        "batch_id": line.batch.id,
        "batch": line.batch.name,
        "cycle": line.cycle.start,
        "outcome": line.outcome,
        "owed": line.owed,
        "loaded": line.loaded,
        "completed_at": line.completed_at,
        "execution_ids": [run.id for run in line.cycle.attempts],
    }


def _thin_json(thin: ThinLoad) -> dict[str, Any]:
    cell, volume = thin.cell, thin.volume
    return {
        "package_id": cell.package.id,
        "package": cell.package.name,
        "batch": cell.batch.name,
        "cycle": cell.cycle.start,
        "execution_id": volume.run.id,
        "object": volume.object_name or None,
        "rows": volume.rows,
        "usual_rows": volume.band and round(volume.band.usual),
        "state": thin.gap.recovery,
        "note": thin.gap.tick.note if thin.gap.tick else None,
        "recovered_at": thin.gap.recovered_at,
    }


def _reload_json(package: Package, proof: Proof) -> dict[str, Any]:
    return {
        "package_id": package.id,
        "package": package.name,
        "entry": proof.reload.entry,
        "since": proof.reload.aim.since,
        "verdict": proof.verdict,
        "execution_ids": [load.id for load in proof.loads],
        "rows": proof.rows,
        "wanted_rows": proof.wanted_rows,
    }


def _repeat_json(cell: Cell) -> dict[str, Any]:
    return {
        "package_id": cell.package.id,
        "package": cell.package.name,
        "batch": cell.batch.name,
        "cycle": cell.cycle.start,
        "execution_ids": [load.id for load in cell.loads],
    }
