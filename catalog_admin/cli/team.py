"""The `team` command."""

from argparse import Namespace

from catalog_admin.cli.options import AddCommand, given_value
from catalog_admin.cli.output import Answer, TextTable, table_of
from catalog_admin.cli.source import opened, read, target_of
from catalog_admin.service import teamwork
from catalog_admin.service.columns.team import SHARED_COLUMNS


def register(add: AddCommand) -> None:
    parser = add(
        "team",
        show_or_choose,
        "show or choose the folder that a team shares",
        "With a catalog, it lists who stated what.",
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--join", type=given_value, metavar="FOLDER", help="share through this folder")
    choice.add_argument("--leave", action="store_true", help="stop sharing, and keep what was merged")


def show_or_choose(args: Namespace) -> Answer:
    state = teamwork.choose(args.join or "") if args.join or args.leave else teamwork.state()
    entries = []
    if target_of(args) is not None:
        with opened(args) as session:
            entries = teamwork.entries(session.identity, read(session).catalog.packages)
    data = {
        "folder": state.folder or None,
        "reached_at": state.reached_at,
        "problem": str(state.problem) if state.problem else None,
        "members": list(state.others),
        "entries": [
            {
                "entry": e.subject,
                "value": e.value,
                "by": e.by,
                "at": e.at,
                "replaced": e.is_overruled,
            }
            for e in entries
        ],
    }
    text: list[str | TextTable] = [*state.sentences]
    if entries:
        text += ["", table_of(SHARED_COLUMNS, entries)]
    return Answer(data, text, "entries", ("entry", "value", "by", "at", "replaced"), int(bool(state.problem)))
