"""The `explain` command."""

from argparse import Namespace
from dataclasses import replace
from datetime import date

from catalog_admin.cli.options import AddCommand, date_value
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.words import cell_story, coverage_notes, not_due_story, recovery_story
from catalog_admin.domain.ledger.cells import CAUSES, RANKS, Cell
from catalog_admin.errors import UsageError
from catalog_admin.service import explain as explaining
from catalog_admin.service.coverage import read_coverage
from catalog_admin.service.session import Session
from catalog_admin.work import Work


def register(add: AddCommand) -> None:
    parser = add("explain", explain, "tell the story of one execution")
    parser.add_argument("id", nargs="?", metavar="ID", help="an execution ID or a Data Factory run ID")
    parser.add_argument("--package", metavar="NAME", help="instead of an ID, with --on")
    parser.add_argument("--on", type=date_value, metavar="DATE", help="the day, also one with no run")
    parser.add_argument(
        "--monitor-link",
        metavar="LINK",
        help="save any link from Data Factory's monitor, so that each run links to its page; none forgets it",
    )


def explain(args: Namespace) -> Answer:
    by_day = args.package is not None, args.on is not None
    only_saves = args.monitor_link is not None and args.id is None and not any(by_day)
    if not only_saves and (any(by_day) if args.id is not None else not all(by_day)):
        raise UsageError("Name one execution.", "Give either an ID, or both --package and --on.")
    with opened(args) as session, progress() as work:
        if args.monitor_link is not None:
            pasted = None if args.monitor_link.lower() == "none" else args.monitor_link
            link = explaining.keep_monitor_link(session, pasted)
            if only_saves:
                said = "now links to its page" if link else "no longer links to its page"
                return Answer(
                    {"monitor_link": link or None}, [f"Each Data Factory run {said} in the monitor."]
                )
        return _of_day(session, args.package, args.on, work) if args.on else _of_run(session, args.id, work)


def _of_day(session: Session, name: str, day: date, work: Work) -> Answer:
    """Explain a package's worst cycle of the day, or else its last run of that day."""
    package = session.latest(work).catalog.find_package(name)
    coverage = read_coverage(session, day, day, work, {package.id})
    analysis = coverage.analysis
    cells = (row.member.cell(number) for row in coverage.rows for number in reversed(row.cycles.cycles))
    cell = min(filter(None, cells), key=lambda cell: RANKS[cell.state], default=None)
    runs = [run for run in analysis.catalog.runs_of(package.id) if run.start and run.start.date() == day]
    run = cell.run if cell else runs[-1] if runs else None
    said = [cell_story(analysis, cell) if cell else not_due_story(analysis, package, day)]
    if cell and cell.state in CAUSES:
        said.append(recovery_story(coverage, cell))
    more = {"cycle": cell.cycle.start if cell else None, "coverage": cell.state if cell else None}
    if run:
        answer = _of_run(session, str(run.id), work)
        return replace(answer, data=answer.data | more, text=[*answer.text, *(["", *said] if cell else [])])
    said += coverage_notes(coverage)
    data = _without_run(package, cell, said)
    return Answer(data | more, [f"{package.full_name} on {day}", *said], "story")


def _without_run(package: Package, cell: Cell | None, said: list[str]) -> dict[str, object]:
    links = [cell.batch_run.id] if cell and cell.batch_run else []
    return {
        **dict.fromkeys(("execution_id", "external_execution_id", "execution_status", "next_load_status")),
        **dict.fromkeys(("started_at", "ended_at", "cause", "server_execution_id", "monitor_url")),
        "package_id": package.id,
        "project": package.project,
        "package": package.name,
        "verdict": cell.state if cell else "not_due",
        "summary": said[0],
        "story": [{"basis": "inferred", "text": text, "execution_ids": links} for text in said],
        "errors": [],
        "row_counts": [],
    }


def _of_run(session: Session, id: str, work: Work) -> Answer:
    told = explaining.explain(session, id, work)
    story, run = told.story, told.story.run
    data = {
        "execution_id": run.id,
        "external_execution_id": run.external_id,
        "package_id": story.package.id,
        "project": story.package.project,
        "package": story.package.name,
        "execution_status": run.status or None,
        "next_load_status": run.next_load or None,
        "started_at": run.start,
        "ended_at": run.end,
        "verdict": story.result.name.lower(),
        "summary": story.headline,
        "story": [
            {"basis": line.basis, "text": line.text, "execution_ids": line.links} for line in story.lines
        ],
        "cause": told.cause_line or None,
        "server_execution_id": told.server_execution_id,
        "monitor_url": told.monitor_url,
        "errors": [{"execution_id": e.execution_id, "code": e.code, "text": e.text} for e in told.errors],
        "row_counts": [{"object": c.object_name, "type": c.kind, "rows": c.rows} for c in told.row_counts],
    }
    return Answer(data, explaining.as_text(told), "story")
