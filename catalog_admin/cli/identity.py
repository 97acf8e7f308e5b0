"""The `identity` command."""

from argparse import Namespace

from catalog_admin.cli.options import AddCommand, given_value
from catalog_admin.cli.output import Answer, TextTable
from catalog_admin.cli.source import opened
from catalog_admin.service import identity


def register(add: AddCommand) -> None:
    parser = add("identity", show_or_correct, "show or correct which known catalog this is taken for")
    correction = parser.add_mutually_exclusive_group()
    correction.add_argument(
        "--same-as",
        type=given_value,
        metavar="ID",
        help="link it to another known catalog, and add its statements to that one",
    )
    correction.add_argument(
        "--separate", action="store_true", help="undo a link, turn down a likely match, or make it a copy"
    )


def show_or_correct(args: Namespace) -> Answer:
    with opened(args) as session:
        if args.same_as:
            identity.link(session, args.same_as)
        elif args.separate:
            identity.separate(session)
        taken = identity.taken_for(session)
    data = {
        "id": taken.team_id,
        "name": taken.name,
        "seen_at": taken.places,
        "linked": taken.is_linked,
        "copy_of": taken.copy_of or None,
        "likely": taken.likely or None,
        "others": [{"id": id, "name": name} for id, name in taken.others.items()],
    }
    text: list[str | TextTable] = [*taken.sentences, TextTable(("Seen at",), [(p,) for p in taken.places])]
    if taken.others:
        text += ["", TextTable(("ID", "Other known catalog"), taken.others.items())]
    return Answer(data, text)
