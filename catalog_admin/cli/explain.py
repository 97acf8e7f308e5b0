"""The `explain` command."""

from argparse import Namespace
from dataclasses import asdict

from catalog_admin.cli.options import AddCommand
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress
from catalog_admin.service import explain as explaining


def register(add: AddCommand) -> None:
    parser = add("explain", explain, "tell the story of one execution")
    parser.add_argument("id", metavar="ID", help="an execution ID or a Data Factory run ID")


def explain(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        told = explaining.explain(session, args.id, work)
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
        "errors": [asdict(error) for error in told.errors],
        "row_counts": [{"object": c.object_name, "type": c.kind, "rows": c.rows} for c in told.row_counts],
    }
    return Answer(data, explaining.as_text(told), "story")
