"""The commands that change a catalog, with `settings` and `journal`."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from catalog_admin.cli.attendance import wait_for_typing
from catalog_admin.cli.gaps import find_load
from catalog_admin.cli.options import AddCommand, date_value
from catalog_admin.cli.output import Answer, TextTable, say, show, table_of
from catalog_admin.cli.server_options import has_terminal
from catalog_admin.cli.source import heading, opened, progress, read, target_of
from catalog_admin.domain.catalog import known_settings
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.changes.model import Table
from catalog_admin.domain.changes.plan import members
from catalog_admin.domain.changes.reload import ReloadPlan
from catalog_admin.domain.changes.reload_words import run_advice
from catalog_admin.domain.changes.requests import (
    ClearFlags,
    CloseRuns,
    Disable,
    Enable,
    Reload,
    Request,
    SetMark,
    SetSettings,
    Undo,
)
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError, Cancelled, UsageError
from catalog_admin.service import changes
from catalog_admin.service.changes import Proposal
from catalog_admin.service.columns.journal import JOURNAL_COLUMNS, journal_rows
from catalog_admin.service.columns.previews import EDIT_COLUMNS, NEXT_START_COLUMNS
from catalog_admin.service.handed_out import entries_with_scripts_checked
from catalog_admin.service.user_data import journal, team

_SETTING_COLUMNS = ("code", "key", "value", "meaning", "allowed", "editable", "problem", "updated_at")
_JOURNAL_PRINTED = ("Entry", "When (workstation)", "Who", "Database", "Change", "Outcome", "Reason")
_ROW_COLUMNS = ("table", "key", "name", "package_id", "old", "new")


def register(add: AddCommand) -> None:
    add("settings", settings, "list the catalog's settings with their meanings")

    parser = _changing(add("set", set_settings, "change one setting or several"))
    parser.add_argument("key", metavar="KEY", help="as KEY or CODE/KEY")
    parser.add_argument("value", metavar="VALUE", help="its new value")
    parser.add_argument("more", nargs="*", metavar="KEY VALUE", help="further settings for the same change")

    for name, kind, help in (
        ("clear-flags", ClearFlags, "clear waiting skip flags, so that the packages load"),
        ("enable", Enable, "enable packages, and clear their flags"),
        ("disable", Disable, "disable packages"),
    ):
        parser = _changing(add(name, change_packages, help))
        parser.set_defaults(kind=kind)
        which = parser.add_argument_group("which packages").add_mutually_exclusive_group(required=True)
        which.add_argument("--package", action="append", metavar="NAME", help="one package; repeatable")
        which.add_argument(
            "--batch",
            action="append",
            metavar="NAME",
            help="a batch and the packages that last ran in it; repeatable",
        )

    parser = _changing(add("close-run", close_run, "close a run whose process is gone"))
    parser.add_argument("ids", nargs="+", type=int, metavar="ID", help="an execution ID")

    parser = _changing(add("set-mark", set_mark, "set a high-water mark, to load a period again"))
    parser.add_argument("id", type=int, metavar="ID", help="as the marks command lists it")
    parser.add_argument("value", metavar="VALUE", help="its new value")

    parser = _changing(add("reload", reload, "set marks back and clear flags, to load some days again"))
    parser.add_argument(
        "--from", dest="first", required=True, type=date_value, metavar="DATE", help="the first bad day"
    )
    parser.add_argument(
        "--to",
        dest="last",
        type=date_value,
        metavar="DATE",
        help="the last bad day, today by default; the load still reads up to now",
    )
    parser.add_argument("--package", action="append", metavar="NAME", help="one package; repeatable")
    parser.add_argument("--batch", action="append", metavar="NAME", help="all its packages; repeatable")
    parser.add_argument("--all", action="store_true", help="take every load as bad, even if it looks whole")
    parser.add_argument("--repeat-unsafe", action="store_true", help="include packages unsafe to repeat")
    parser.add_argument(
        "--mark",
        action="append",
        type=_mark_value,
        metavar="ID=VALUE",
        help="a mark's value before the first bad load; all=VALUE serves every mark with no history, "
        "and an empty value leaves the package out",
    )

    parser = _changing(add("undo", undo, "reverse a change from the journal"))
    parser.add_argument(
        "entry", nargs="?", type=int, metavar="ENTRY", help="by default your latest in this catalog"
    )

    parser = add("journal", list_journal, "list the changes made to one catalog or to all")
    parser.add_argument("--private-values", action="store_true", help="show values that can be customer data")
    parser.add_argument("entry", nargs="?", type=int, metavar="ENTRY", help="show this one with its rows")


def _changing(parser: ArgumentParser) -> ArgumentParser:
    group = parser.add_argument_group("confirming")
    group.add_argument(
        "--yes",
        action="store_true",
        help="do not ask; with no terminal and no --yes, only the preview is printed",
    )
    group.add_argument(
        "--confirm",
        metavar="DATABASE",
        help="needed with --yes on production; a wrong name is always refused",
    )
    group.add_argument("--script", action="store_true", help="print the script and change nothing")
    group.add_argument("--reason", default="", metavar="TEXT", help="why, for the journal or the script")
    return parser


def _mark_value(text: str) -> tuple[int | None, str]:
    id, sign, value = text.partition("=")
    if not sign or not (id == "all" or (id.isdecimal() and len(id) < 12)):
        raise ArgumentTypeError("write it like 7=2026-01-31, with an ID that the marks command lists")
    return None if id == "all" else int(id), value


def settings(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        catalog = session.settings(work)
    stored = catalog.settings
    data, rows, notes = [], [], []
    for setting in stored.rows:
        meaning, problem = known_settings.meaning_of(setting), known_settings.mistake(setting)
        editable = meaning.form != known_settings.Form.FIXED
        values = (
            setting.code,
            setting.key,
            setting.value,
            meaning.text,
            meaning.allowed,
            editable,
            problem,
            setting.updated,
        )
        data.append(dict(zip(_SETTING_COLUMNS, values, strict=True)))
        changed = moment(setting.updated) if setting.updated else ""
        rows.append(
            (setting.code, setting.key, known_settings.value_words(setting.value), changed, meaning.text)
        )
        notes += [f"{setting.key}: {problem}"] if problem else []
    notes += [
        str(known_settings.missing_key(key)) for key in known_settings.NEWER_KEYS if not stored.find(key)
    ]
    return Answer(
        {"settings": data, "expiry_hours": stored.expiry_hours, "notes": notes},
        [
            heading(session, catalog),
            TextTable(("Code", "Key", "Value", "Last changed", "Meaning"), rows),
            *notes,
        ],
        "settings",
        _SETTING_COLUMNS,
    )


def set_settings(args: Namespace) -> Answer | None:
    words = [args.key, args.value, *args.more]
    values = dict(zip(words[::2], words[1::2], strict=False))
    if len(words) != 2 * len(values):
        raise UsageError("Each key takes one value.", "Write KEY VALUE, with quotes around any spaces.")
    return _change(args, lambda _: SetSettings(values))


def change_packages(args: Namespace) -> Answer | None:
    return _change(args, lambda catalog: args.kind(_chosen_ids(args, catalog)))


def _chosen_ids(args: Namespace, catalog: Catalog) -> set[int]:
    ids = {catalog.find_package(name).id for name in args.package or ()}
    for batch in map(catalog.find_package, args.batch or ()):
        inside = members(catalog, batch)
        if len(inside) == 1 and batch.id not in catalog.batch_ids:
            raise AdminError(f"{batch.name} is not a batch: it has no packages.", "Use --package.")
        ids |= inside
    return ids


def reload(args: Namespace) -> Answer | None:
    if not (args.package or args.batch):
        raise UsageError("Nothing is named to reload.", "Give --package or --batch.")
    DateRange(args.first, args.last or args.first)  # refuses a reversed range before anything is read
    given = dict(args.mark or ())
    values = {id: value for id, value in given.items() if id is not None}

    def request(catalog: Catalog) -> Request:
        for name in args.package or ():
            find_load(catalog, name)
        ids = _chosen_ids(args, catalog)
        return Reload(ids, args.first, args.last, args.all, args.repeat_unsafe, values, given.get(None))

    return _change(args, request)


def close_run(args: Namespace) -> Answer | None:
    return _change(args, lambda _: CloseRuns(args.ids))


def set_mark(args: Namespace) -> Answer | None:
    return _change(args, lambda _: SetMark(args.id, args.value))


def undo(args: Namespace) -> Answer | None:
    return _change(args, lambda _: Undo(args.entry))


def list_journal(args: Namespace) -> Answer | None:
    identity = None
    if target_of(args) is not None:
        with opened(args) as session, progress() as work:  # Opening settles what is open.
            identity = session.journal_key
            entries_with_scripts_checked(session, work)
    else:
        team.sync()
    saved = [
        entry if args.private_values else journal.without_private(entry) for entry in journal.load(identity)
    ]
    rows = [row for row in journal_rows(saved) if args.entry in (None, row.entry.number)]
    entries = [row.entry for row in rows]
    if args.entry is not None and not entries:
        raise AdminError(f"The journal has no entry {args.entry}.", "Leave the number out to list them.")
    if args.format == "csv":
        print(journal.as_csv(entries), end="")
        return None
    table = table_of(JOURNAL_COLUMNS, rows, _JOURNAL_PRINTED)
    text: list[str | TextTable] = [table if entries else "The journal holds no changes."]
    if args.entry is not None:
        text += [
            f"Server: {entries[0].server}",
            table_of(EDIT_COLUMNS, entries[0].change.edits),
            entries[0].outcome_sentence,
        ]
    data = [journal.summary_data(e) | {"rows": list(map(journal.edit_data, e.change.edits))} for e in entries]
    return Answer({"entries": data}, text)


def _change(args: Namespace, request: Callable[[Catalog], Request]) -> Answer | None:
    with opened(args) as session:
        analysis = read(session)
        with progress() as work:
            proposal = changes.prepare(session, request(analysis.catalog), work)
        if proposal.plan.forbidden:
            raise AdminError("Nothing was changed.", " ".join(proposal.plan.left_out_words))
        if args.script:
            return _script(args, proposal)
        if proposal.change.edits:
            show([heading(session, analysis.catalog), *_preview(proposal)], stderr=args.format != "table")
        if (error := proposal.obstacle) and (
            proposal.change.edits or not isinstance(proposal.plan, ReloadPlan)
        ):
            raise AdminError(error.title, f"{error.remedy} --script prints it.")
        if not proposal.change.edits:
            said = ["Nothing to change.", *proposal.plan.left_out_words, *proposal.plan.steps]
            return _answer(proposal, "unchanged", said)
        typed = _confirm(args, proposal)
        session.allow_changes()
        with progress() as work:
            entry = changes.apply(proposal, work, args.reason, typed)
    done = f"Changed {count(len(entry.change.edits), 'row')}. This is entry {entry.number} of the journal."
    notes = [entry.note] if entry.note else []
    if args.format != "table":
        say(*notes)
    text = [done, *(f"Warning: {note}" for note in notes), *proposal.plan.steps]
    return _answer(
        proposal, "applied", text, entry=entry.number, warnings=[*proposal.effects.warnings, *notes]
    )


def _script(args: Namespace, proposal: Proposal) -> Answer | None:
    if proposal.change.edits:
        script = proposal.script(args.reason)
        say(changes.hand_out(proposal, args.reason))
    else:
        say(*proposal.plan.left_out_words, *proposal.plan.steps)
        script = "-- There is nothing to change.\n"
    if args.format == "json":
        return _answer(proposal, "scripted", [], script=script)
    print(script, end="")
    return None


def _confirm(args: Namespace, proposal: Proposal) -> str:
    """Returns the database's name as the user gave it, if they had to."""
    typed: str | None = args.confirm
    if not args.yes and not has_terminal():
        raise AdminError("Nothing was changed: there is no terminal to ask at.", "Add --yes to go ahead.")
    if proposal.name_to_type and typed is None:
        if args.yes:
            raise AdminError(
                "Nothing was changed: this is production.", "Add --confirm with the database's name."
            )
        typed = _ask(f"This is production. To go ahead, type the database's name ({proposal.name_to_type}):")
    elif not args.yes and _ask("Make this change? [y/N]").strip().lower() not in ("y", "yes"):
        raise Cancelled
    if typed is not None and not proposal.is_named(typed):
        raise AdminError("Nothing was changed: that is not the database's name.", "Check the connection.")
    return typed or ""


def _ask(question: str) -> str:
    sys.stdout.flush()
    say(question)
    wait_for_typing()
    return sys.stdin.readline()


def _preview(proposal: Proposal) -> list[str | TextTable]:
    session, found = proposal.session, proposal.effects
    parts: list[str | TextTable] = [f"Server: {session.server}", f"Database: {session.database}", ""]
    parts += [proposal.change.title, table_of(EDIT_COLUMNS, proposal.change.edits)]
    if found.starts and proposal.change.of(Table.SETTINGS):
        parts.append(table_of(NEXT_START_COLUMNS, found.starts))
    parts += [proposal.statements, "", *found.consequences, *proposal.plan.left_out_words]
    parts += [f"Warning: {warning}" for warning in found.warnings]
    return [*parts, *(["", "Afterwards:", *proposal.plan.steps, ""] if proposal.plan.steps else [])]


def _answer(proposal: Proposal, outcome: str, text: list[str], **more: Any) -> Answer:
    found = proposal.effects
    data = {
        "outcome": outcome,
        "entry": None,
        "script": None,
        "title": proposal.change.title,
        "rows": list(map(journal.edit_data, proposal.change.edits)),
        "left_out": [{"name": item.name, "reason": item.reason} for item in proposal.plan.left_out],
        "next_starts": [
            {
                "package_id": s.package.id,
                "at": s.at and s.at.replace(microsecond=0),
                "was": s.before,
                "now": s.after,
                "flag_expires_at": s.flag_expires_at,
            }
            for s in found.starts
        ],
        "consequences": found.consequences,
        "warnings": found.warnings,
    }
    if isinstance(proposal.plan, ReloadPlan):
        data |= _reload_data(proposal.plan)
    return Answer(data | more, text, "rows", _ROW_COLUMNS)


def _reload_data(plan: ReloadPlan) -> dict[str, Any]:
    return {
        "to_run": [
            {
                "batch_id": step.batch.id,
                "batch": step.batch.name,
                "package_ids": [package.id for package in step.packages],
                "next_start": step.next_start and step.next_start.replace(microsecond=0),
                "would_repeat": [package.id for package in step.repeats],
                "advice": run_advice(step),
            }
            for step in plan.to_run
        ],
        "by_hand": [
            {"package_id": each.package.id, "package": each.package.name, "reason": each.reason}
            for each in plan.by_hand
        ],
    }
