"""The `compare` command."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from catalog_admin.cli.check import finding_json
from catalog_admin.cli.options import AddCommand, given_value
from catalog_admin.cli.output import Answer, TextTable, say, table_of
from catalog_admin.cli.source import file_target, heading, opened, progress
from catalog_admin.domain.comparison.states import Fate
from catalog_admin.service.columns.comparison import FINDING_CHANGES, SETTING_DIFFERENCES
from catalog_admin.service.compare import compare_with


def register(add: AddCommand) -> None:
    parser = add("compare", compare, "show what changed since an earlier file, and if the expiry worked")
    add_before(parser, required=True)


def add_before(parser: ArgumentParser, *, required: bool) -> None:
    parser.add_argument(
        "--before",
        type=given_value,
        required=required,
        metavar="PATH",
        help="an earlier capture, snapshot or export of the same catalog",
    )


def earlier_file(args: Namespace) -> Path:
    return file_target(args, args.before)


def compare(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        compared = compare_with(session, earlier_file(args), work)
    say(*compared.doubts)
    states, expiry = compared.states, compared.states.expiry

    def findings(*fates: Fate) -> list[dict[str, Any]]:
        return [finding_json(c.finding) | {"change": c.fate.name.lower()} for c in states.with_fate(*fates)]

    data = {
        "before": states.before.catalog.now,
        "now": states.after.catalog.now,
        "expiry_verdict": expiry.verdict,
        "summary": f"{expiry.headline} {expiry.reasons}",
        "execution_ids": [skip.start.run.id for skip in expiry.evidence],
        "settings_changed": [{"key": s.key, "was": s.was, "now": s.now} for s in states.settings or ()],
        "resolved": findings(Fate.RESOLVED),
        "new": findings(Fate.NEW, Fate.WORSE),
        "lost": findings(Fate.LOST),
        "still_open": findings(Fate.OPEN, Fate.UNDECIDED),
        "doubts": compared.doubts,
    }
    text: list[str | TextTable] = [heading(session, states.after.catalog), compared.period_words]
    text += ["", expiry.headline, expiry.reasons, "", states.settings_words]
    if states.settings:
        text.append(table_of(SETTING_DIFFERENCES, states.settings))
    text += ["", states.tally]
    if states.findings:
        text.append(table_of(FINDING_CHANGES, states.findings))
    return Answer(data, text)
