"""The `thresholds` command."""

from argparse import Namespace
from dataclasses import asdict, replace

from catalog_admin.cli.options import AddCommand, add_threshold_options, given_thresholds
from catalog_admin.cli.output import Answer, TextTable
from catalog_admin.cli.source import opened
from catalog_admin.domain.preferences import Preferences, Thresholds
from catalog_admin.domain.wording import figure


def register(add: AddCommand) -> None:
    parser = add("thresholds", thresholds, "show or save what counts as a finding in this catalog")
    parser.add_argument("--reset", action="store_true", help="go back to the defaults first")
    add_threshold_options(parser)


def thresholds(args: Namespace) -> Answer:
    given = given_thresholds(args)

    def changed(saved: Preferences) -> Preferences:
        return replace(saved, thresholds=replace(Thresholds() if args.reset else saved.thresholds, **given))

    with opened(args) as session:
        if given or args.reset:
            session.change_preferences(changed)
        values = asdict(session.preferences().thresholds)
    rows = [
        (f"--{name.replace('_', '-')}", "not set" if value is None else figure(value, 4))
        for name, value in values.items()
    ]
    return Answer(values, [TextTable(("Threshold", "Value"), rows)])
