"""The `progress` and `slower` commands."""

from argparse import Namespace
from datetime import date, timedelta
from typing import Any

from catalog_admin.cli.options import AddCommand, date_value, time_value
from catalog_admin.cli.output import Answer, TextTable, rounded, table_of
from catalog_admin.cli.source import heading, opened, progress, read
from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.progress import Pending, RunProgress, open_runs, progress_of
from catalog_admin.domain.timing.slowing import CREEP_DAYS, Growth
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.columns.timing import GROWTH_COLUMNS, pending_columns
from catalog_admin.service.timing import state_at, what_got_slower

_PROGRESS_KEYS = (
    "execution_id batch_id batch started_at done total expected_end earliest_end latest_end pace deadline "
    "late stuck summary packages"
)
_GROWTH_KEYS = (
    "package_id package added_seconds on_critical_path was_seconds now_seconds was_rows now_rows cause since"
)


def register(add: AddCommand) -> None:
    parser = add("progress", show_progress, "show when each running batch should finish")
    parser.add_argument(
        "--at", type=time_value, metavar="TIME", help="as it stood, or will stand, at this time"
    )
    parser = add("slower", slower, "list the packages that have made a batch slower")
    parser.add_argument("--batch", required=True, metavar="NAME", help="the batch")
    earlier = "90 days before --to by default"
    parser.add_argument("--from", dest="first", type=date_value, metavar="DATE", help=earlier)
    parser.add_argument("--to", dest="last", type=date_value, metavar="DATE", help="today by default")


def show_progress(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        analysis = state_at(session, args.at, work)
    now = analysis.catalog.now
    found = [progress_of(analysis, run) for run in open_runs(analysis)]
    text: list[str | TextTable] = [heading(session, analysis.catalog)]
    if all(run.stuck for run in found):
        text.append("Nothing is running.")
    for run in sorted(found, key=lambda run: run.stuck):
        text += ["", f"Run {run.run.id} of {words.progress_words(run)}"]
        if not run.stuck and (steps := [*run.running, *run.to_come]):
            text += [words.activity_words(run), table_of(pending_columns(now), steps)]
    return Answer(
        {"now": now, "running": list(map(_progress_json, found))}, text, "running", _PROGRESS_KEYS.split()
    )


def _progress_json(found: RunProgress) -> dict[str, Any]:
    finish = found.finish
    return {
        "execution_id": found.run.id,
        "batch_id": found.batch.id,
        "batch": found.batch.name,
        "started_at": found.run.start,
        "done": found.done,
        "total": found.total,
        "expected_end": finish and finish.expected,
        "earliest_end": finish and finish.earliest,
        "latest_end": finish and finish.latest,
        "pace": finish and rounded(finish.pace),
        "deadline": found.due,
        "late": found.is_late,
        "stuck": found.stuck,
        "summary": words.progress_words(found),
        "packages": list(map(_pending_json, [*found.running, *found.to_come])),
    }


def _pending_json(step: Pending) -> dict[str, Any]:
    return {
        "package_id": step.package.id,
        "package": step.package.name,
        "execution_id": step.run and step.run.id,
        "usual_seconds": rounded(step.usual_seconds),
        "will_skip": step.will_skip,
        "start": step.start,
        "expected_end": step.end,
    }


def slower(args: Namespace) -> Answer:
    with opened(args) as session:
        catalog = read(session).catalog
        batch, last = catalog.find_package(args.batch), args.last or catalog.now.date()
        first = args.first or last - min(timedelta(days=CREEP_DAYS - 1), last - date.min)
        if first > last:
            raise UsageError(
                f"The period begins on {first}, after its end on {last}.", "Correct --from or --to."
            )
        if batch.id not in catalog.batch_ids:
            raise AdminError(
                f"{batch.name} has never started another package.", "Name the batch that runs it."
            )
        with progress() as work:
            found = what_got_slower(session, batch.id, first, last, work)
    summary = words.slower_words(batch.name, found)
    data = {
        "batch_id": batch.id,
        "batch": batch.name,
        "from": str(first),
        "to": str(last),
        "summary": summary,
    }
    text: list[str | TextTable] = [heading(session, catalog), f"From {first} to {last}: {summary}"]
    if found:
        text.append(table_of(GROWTH_COLUMNS, found))
    return Answer(
        data | {"slower": list(map(_growth_json, found or ()))}, text, "slower", _GROWTH_KEYS.split()
    )


def _growth_json(growth: Growth) -> dict[str, Any]:
    return {
        "package_id": growth.package.id,
        "package": growth.package.name,
        "added_seconds": rounded(growth.added_seconds),
        "on_critical_path": growth.on_critical_path,
        "was_seconds": rounded(growth.seconds_before),
        "now_seconds": rounded(growth.seconds_now),
        "was_rows": growth.rows_before,
        "now_rows": growth.rows_now,
        "cause": growth.cause.name.lower(),
        "since": growth.since and str(growth.since),
    }
