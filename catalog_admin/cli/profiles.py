"""The `profiles` command."""

from argparse import Namespace

from catalog_admin.cli.options import AddCommand
from catalog_admin.cli.output import Answer, TextTable
from catalog_admin.cli.server_options import address_of, password_for
from catalog_admin.cli.source import progress
from catalog_admin.errors import UsageError
from catalog_admin.service.checkup import examine
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.user_data import passwords, profiles
from catalog_admin.service.user_data.profiles import Environment, Profile

_COLUMNS = "name server database auth user driver encryption environment read_only"
_RESULTS = {Tone.GOOD: "ok", Tone.INFO: "note", Tone.WARNING: "warning", Tone.BAD: "failed"}


def register(add: AddCommand) -> None:
    parser = add("profiles", manage, "list, add, test or remove saved connections")
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "add", "test", "remove"],
        default="list",
        help="list by default; add takes the server options",
    )
    parser.add_argument("name", nargs="?", metavar="NAME", help="the connection to add, test or remove")
    parser.add_argument(
        "--environment",
        choices=[str(e) for e in Environment],
        default="production",
        help="production by default",
    )
    parser.add_argument(
        "--agent", default="", metavar="NAME", help="the saved connection on whose server the Agent jobs are"
    )
    parser.add_argument("--read-only", action="store_true", help="never allow changes through it")
    parser.add_argument(
        "--save-password", action="store_true", help="keep it in the system's credential store"
    )


def manage(args: Namespace) -> Answer:
    name = (args.name or "").strip()
    if args.action != "list" and not name:
        raise UsageError("No connection is named.", f"Use: profiles {args.action} NAME.")
    if args.action == "test":
        return _test(profiles.find(name))
    if args.action == "add":
        address = address_of(args)
        agent = args.agent and profiles.find(args.agent).name
        profiles.save(Profile(name, address, Environment(args.environment), args.read_only, agent))
        if args.save_password and address.auth.needs_password:
            passwords.remember(address, password_for(address))
    elif args.action == "remove":
        profiles.remove(name)
    saved = profiles.load()
    rows = [
        (
            p.name,
            p.address.server,
            p.address.database,
            p.environment,
            "never" if p.read_only else "on request",
        )
        for p in saved
    ]
    entries = [
        {
            "name": p.name,
            **profiles.address_data(p.address),
            "environment": p.environment,
            "read_only": p.read_only,
            "agent": p.agent or None,
        }
        for p in saved
    ]
    grid = TextTable(("Name", "Server", "Database", "Environment", "Changes"), rows)
    return Answer(
        {"profiles": entries}, [grid if saved else "No connection is saved."], "profiles", _COLUMNS.split()
    )


def _test(profile: Profile) -> Answer:
    password = password_for(profile.address)
    with progress() as work:
        checkup = examine(profile, work, password)
    columns = ("subject", "result", "text")
    rows = [(probe.subject, _RESULTS[probe.tone], probe.text) for probe in checkup.probes]
    works = checkup.tone != Tone.BAD
    results = [dict(zip(columns, row, strict=True)) for row in rows]
    return Answer(
        {"works": works, "results": results, "grants": checkup.grants},
        [checkup.title, TextTable(("Test", "Result", "Found"), rows), *checkup.details, *checkup.grants],
        "results",
        columns,
        exit_code=0 if works else 1,
    )
