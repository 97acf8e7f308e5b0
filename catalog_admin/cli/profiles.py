"""The `profiles` command."""

from argparse import Namespace
from dataclasses import asdict

from catalog_admin.cli.options import AddCommand
from catalog_admin.cli.output import Answer, TextTable
from catalog_admin.cli.server_options import address_of, password_for
from catalog_admin.errors import UsageError
from catalog_admin.service.user_data import passwords, profiles
from catalog_admin.service.user_data.profiles import Environment, Profile

_COLUMNS = "name server database auth user driver encryption environment read_only"


def register(add: AddCommand) -> None:
    parser = add("profiles", manage, "list, add or remove saved connections")
    parser.add_argument("action", nargs="?", choices=["list", "add", "remove"], default="list")
    parser.add_argument("name", nargs="?", metavar="NAME", help="the connection to add or remove")
    parser.add_argument(
        "--environment",
        choices=[str(e) for e in Environment],
        default="production",
        help="production by default",
    )
    parser.add_argument("--read-only", action="store_true", help="never allow changes through it")
    parser.add_argument(
        "--save-password", action="store_true", help="keep it in the system's credential store"
    )


def manage(args: Namespace) -> Answer:
    name = (args.name or "").strip()
    if args.action != "list" and not name:
        raise UsageError("No connection is named.", f"Use: profiles {args.action} NAME.")
    if args.action == "add":
        address = address_of(args)
        profiles.save(Profile(name, address, Environment(args.environment), args.read_only))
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
        {"name": p.name, **asdict(p.address), "environment": p.environment, "read_only": p.read_only}
        for p in saved
    ]
    grid = TextTable(("Name", "Server", "Database", "Environment", "Changes"), rows)
    return Answer(
        {"profiles": entries}, [grid if saved else "No connection is saved."], "profiles", _COLUMNS.split()
    )
