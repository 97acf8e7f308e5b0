"""The `precedence` command."""

from argparse import Namespace
from typing import Any

from catalog_admin.cli.options import AddCommand, option_type
from catalog_admin.cli.output import Answer, TextTable, rounded, table_of
from catalog_admin.cli.source import heading, opened, progress, read
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.history.words import duration_words
from catalog_admin.domain.precedence import words
from catalog_admin.domain.precedence.batch_runs import BatchRuns
from catalog_admin.domain.precedence.compare import Comparison, Pace, compare
from catalog_admin.domain.precedence.export import mermaid
from catalog_admin.domain.precedence.layout import package_rows
from catalog_admin.domain.precedence.stored import AGREEMENT_WORDS, Agreement, StoredOrder, stored_order
from catalog_admin.domain.precedence.timeline import Timeline, build_timeline
from catalog_admin.domain.timing import words as timing_words
from catalog_admin.domain.timing.inputs import lanes_from, percent_from
from catalog_admin.domain.timing.what_if import LengthRange, Widening, workload_of
from catalog_admin.domain.wording import listing, moment
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.columns.timing import LENGTH_COLUMNS

_COLUMNS = (
    "execution_id package_id package parent_execution_id result start end seconds suspect preceded_by "
    "preceded_by_package preceded_by_execution_id wait_seconds held_in_runs of_runs on_spine "
    "observed_order declared_order"
)


def register(add: AddCommand) -> None:
    parser = add("precedence", precedence, "show what ran before what in a batch")
    parser.add_argument("--batch", required=True, metavar="NAME", help="a batch or sub-batch")
    parser.add_argument("--execution", type=int, metavar="ID", help="its run; by default the latest success")
    parser.add_argument("--compare", type=int, metavar="ID", help="another of its runs, to compare with")
    parser.add_argument("--mermaid", action="store_true", help="print the links as a Mermaid diagram")
    parser.add_argument(
        "--lanes", type=option_type(lanes_from), metavar="N", help="what if N packages could run at once"
    )
    parser.add_argument(
        "--faster",
        type=option_type(_faster_from),
        metavar="NAME=PERCENT",
        help="what if a package took that much less time",
    )


def _faster_from(text: str) -> tuple[str, int]:
    name, _, percent = text.rpartition("=")
    if not name:
        raise ValueError("Name a package and the percentage that it saves, such as FACT_Sales=50.")
    return name, percent_from(percent)


def precedence(args: Namespace) -> Answer | None:
    if args.mermaid and (args.format != "table" or args.compare is not None or args.lanes or args.faster):
        raise UsageError(
            "--mermaid draws one run, in a format of its own.",
            "Leave out --format, --compare, --lanes and --faster.",
        )
    with opened(args) as session:
        named = read(session).catalog.find_package(args.batch)
        with progress() as work:
            asked = [id for id in (args.execution, args.compare) if id is not None]
            analysis = session.about_batch(named.id, work, asked)
    batch_runs = analysis.batch_runs
    batch_id = _find_batch(batch_runs, args.batch)
    timeline = build_timeline(batch_runs, _find_run(batch_runs, batch_id, args.execution))
    if args.mermaid:
        print(mermaid(timeline), end="")
        return None
    stored = stored_order(batch_runs, batch_id)
    data, text = _json(batch_runs, timeline, stored), _text(batch_runs, timeline, stored)
    if args.compare is not None:
        other = build_timeline(batch_runs, _find_run(batch_runs, batch_id, args.compare))
        data |= _comparison_json(compare(timeline, other, nested=False))
        text += _comparison_text(analysis.catalog, compare(timeline, other))
    if args.lanes or args.faster:
        data["what_if"], lines = _what_if(analysis, timeline.run, args.lanes, args.faster)
        text += lines
    notes = _notes(batch_runs, timeline)
    text = [heading(session, analysis.catalog), *text, "", *notes]
    return Answer(data | {"notes": notes}, text, "runs", _COLUMNS.split())


def _what_if(
    analysis: Analysis, run: Execution, lanes: int | None, faster: tuple[str, int] | None
) -> tuple[dict[str, Any], list[str | TextTable]]:
    workload = workload_of(analysis, run)
    if workload is None:
        raise AdminError(timing_words.NO_FULL_RUN, "Ask again once the batch has succeeded without skips.")
    savings, change = {}, ""
    if faster:
        package = analysis.catalog.find_package(faster[0])
        if package.id not in workload.package_ids:
            raise AdminError(
                f"{package.name} did not load in run {workload.run.id}.", "Name one of its packages."
            )
        savings, change = {package.id: faster[1] / 100}, timing_words.faster_words(package, faster[1])
    widening = Widening(workload, savings)
    length, curve = widening.at(lanes or workload.lanes), widening.curve()

    def as_json(found: LengthRange) -> dict[str, Any]:
        shortest, longest = rounded(found.shortest_seconds), rounded(found.longest_seconds)
        return {"lanes": found.lanes, "shortest_seconds": shortest, "longest_seconds": longest}

    limits = {"held_limit": widening.held_limit, "declared_limit": widening.declared_limit}
    data: dict[str, Any] = as_json(length) | {
        "execution_id": workload.run.id,
        "lanes_today": workload.lanes,
        "seconds_today": rounded(widening.today_seconds),
        "replayed_seconds": rounded(widening.replayed_seconds),
        "curve": list(map(as_json, curve)),
        "basis": timing_words.basis_words(widening),
    }
    for key, limit in limits.items():
        data[key] = {
            "lanes": limit.lanes,
            "seconds": rounded(limit.seconds),
            "chain": [p.id for p in limit.chain],
        }
    answer = timing_words.what_if_words(widening, length, change)
    return data, [
        "",
        answer,
        table_of(LENGTH_COLUMNS, curve),
        timing_words.limit_words(widening),
        data["basis"],
    ]


def _find_batch(batch_runs: BatchRuns, name: str) -> int:
    package = batch_runs.catalog.find_package(name)
    if package.id not in batch_runs.catalog.batch_ids or not batch_runs.runs(package.id):
        names = listing([batch.name for batch in batch_runs.catalog.top_batches], 8)
        remedy = (
            f"The batches are {names}." if names else "No batch has run yet: there is too little history."
        )
        raise AdminError(f"{package.name} has never started another package, so it has no order.", remedy)
    return package.id


def _find_run(batch_runs: BatchRuns, batch_id: int, execution_id: int | None) -> Execution:
    catalog = batch_runs.catalog
    run = batch_runs.latest_success(batch_id) if execution_id is None else catalog.by_id.get(execution_id)
    if run and run.package_id == batch_id:
        return run
    name = catalog.packages[batch_id].name
    latest = listing([str(run.id) for run in batch_runs.runs(batch_id)[:-6:-1]], 5)
    if execution_id is None:
        raise AdminError(
            f"{name} has no successful run.", f"Name a run with --execution. Its latest: {latest}."
        )
    raise AdminError(f"Execution {execution_id} is not among the runs of {name}.", f"Its latest: {latest}.")


def _notes(batch_runs: BatchRuns, timeline: Timeline) -> list[str]:
    notes = []
    if warning := words.weak_evidence(batch_runs, timeline):
        full = batch_runs.last_full_run(timeline.run)
        notes.append(warning + (f" For a full run, use --execution {full.id}." if full else ""))
    if clock := words.clock_note(batch_runs, timeline):
        notes.append(clock)
    if timeline.untimed:
        notes.append(f"No start time, and so no link: {listing([f'run {r.id}' for r in timeline.untimed])}.")
    return [*notes, words.CAVEAT]


def _json(batch_runs: BatchRuns, timeline: Timeline, stored: StoredOrder) -> dict[str, Any]:
    run = timeline.run
    own = [bar.run for bar in timeline.top_bars]
    own += [row for row in batch_runs.catalog.children(run) if row.id not in timeline.bars]
    rows = [*(bar.run for bar in timeline.bars.values()), *timeline.untimed]
    return {
        "execution_id": run.id,
        "batch_id": timeline.batch.id,
        "batch": timeline.batch.name,
        "runs": [_run_json(batch_runs, timeline, row) for row in own],
        "nested_runs": [_run_json(batch_runs, timeline, row) for row in rows if row.parent_id != run.id],
        "spine": [bar.package.id for bar in timeline.spine],
        "active_set": sorted(stored.active),
        "most_at_once": timeline.concurrency.peak,
        "stored": [
            {"package_id": id, "stored": link.stored, "derived": link.derived, "verdict": link.verdict}
            for id, link in stored.links.items()
        ],
    }


def _run_json(batch_runs: BatchRuns, timeline: Timeline, run: Execution) -> dict[str, Any]:
    bar, packages = timeline.bars.get(run.id), batch_runs.catalog.packages
    before = bar and bar.before
    return {
        "execution_id": run.id,
        "package_id": run.package_id,
        "package": packages[run.package_id].name,
        "parent_execution_id": run.parent_id,
        "result": batch_runs.history.result(run).name.lower(),
        "start": run.start,
        "end": run.end,
        "seconds": rounded(run.seconds),
        "suspect": batch_runs.history.durations.is_suspect(run),
        "preceded_by": before and before.package_id,
        "preceded_by_package": before and packages[before.package_id].name,
        "preceded_by_execution_id": before and before.id,
        "wait_seconds": bar and rounded(bar.wait_seconds),
        "held_in_runs": bar and bar.steadiness.held,
        "of_runs": bar and bar.steadiness.runs,
        "on_spine": bool(bar and bar.on_spine),
        "observed_order": bar and bar.position,
        "declared_order": packages[run.package_id].declared_order,
    }


def _comparison_json(comparison: Comparison) -> dict[str, Any]:
    def pace(found: Pace) -> dict[str, Any]:
        seconds = {"was_seconds": rounded(found.against), "now_seconds": rounded(found.seconds)}
        return {"package_id": found.bar.package.id, **seconds}

    changed = sorted(comparison.changed, key=lambda link: link.package_id)
    return {
        "compared_execution_id": comparison.other.run.id,
        "changed": [{"package_id": link.package_id, "was": link.was, "now": link.now} for link in changed],
        "added": comparison.added,
        "removed": comparison.removed,
        "not_reached": comparison.not_reached,
        "newly_reached": comparison.newly_reached,
        "slower": list(map(pace, comparison.slower)),
        "faster": list(map(pace, comparison.faster)),
    }


def _text(batch_runs: BatchRuns, timeline: Timeline, stored: StoredOrder) -> list[str | TextTable]:
    catalog = batch_runs.catalog
    rows = [
        (
            "  " * row.depth + row.label,
            bar.result,
            bar.run.start and moment(bar.run.start, seconds=True),
            duration_words(batch_runs.history, bar.run),
            words.name_of(catalog, bar.before_package_id, "(opener)"),
            bar.steadiness.words,
            f"{timeline.share(bar) or 0:.0%}" if bar.on_spine else "",
        )
        for row in package_rows(timeline)
        for bar in row.bars
    ]
    odd = [
        (
            *(words.name_of(catalog, id), AGREEMENT_WORDS[link.verdict]),
            *(words.name_of(catalog, link.stored, "none"), words.name_of(catalog, link.derived, "none")),
        )
        for id, link in stored.links.items()
        if link.verdict not in (Agreement.AGREES, Agreement.NOT_STORED)
    ]
    headers = ("Package", "Result", "Started", "Took", "Preceded by", "Same predecessor", "Critical path")
    spine = " > ".join(bar.package.name for bar in timeline.spine)
    table: list[str | TextTable] = [
        TextTable(headers, rows),
        f"Critical path: {spine or 'none'}",
        words.width_words(timeline),
    ]
    return [
        f"In {words.run_words(timeline.run)}, {words.run_summary(batch_runs, timeline)}",
        *(table if rows else []),
        stored.summary,
        *([TextTable(("Package", "Stored link", "Stored", "Derived"), odd)] if odd else []),
    ]


def _comparison_text(catalog: Catalog, comparison: Comparison) -> list[str | TextTable]:
    rows = [
        (words.name_of(catalog, change.package_id), change.kind, change.was, change.now)
        for change in words.changes(catalog, comparison)
    ]
    return [
        "",
        f"Against {words.run_words(comparison.other.run)}: {words.comparison_words(comparison)}",
        *([TextTable(("Package", "Change", "Was", "Now"), rows)] if rows else []),
    ]
