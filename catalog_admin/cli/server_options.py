"""The options that go with --server, and asking for a password."""

import sys
from argparse import ArgumentParser, Namespace
from getpass import getpass

from catalog_admin.cli import attendance
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.user_data import passwords
from catalog_admin.service.user_data.profiles import (
    Address,
    Auth,
    Dbms,
    Encryption,
    odbc_options,
    postgresql_address,
)

SERVER_OPTIONS = (
    "dbms",
    "database",
    "user",
    "auth",
    "driver",
    "trust_server_certificate",
    "no_encryption",
    "odbc_option",
)


def add_server_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("with --server")
    group.add_argument(
        "--dbms",
        choices=[str(d) for d in Dbms],
        metavar="KIND",
        help="sqlserver, the default, or postgresql, which needs --user",
    )
    group.add_argument("--database", help="the BimlCatalog database")
    group.add_argument(
        "--user", help="a login, or Entra's user or client ID; by default Windows authentication"
    )
    group.add_argument("--auth", choices=[str(a) for a in Auth], metavar="KIND", help="one of: %(choices)s")
    group.add_argument("--driver", help="the ODBC driver; by default the best that is installed")
    encryption = group.add_mutually_exclusive_group()
    encryption.add_argument("--trust-server-certificate", action="store_true", help="accept any certificate")
    encryption.add_argument("--no-encryption", action="store_true", help="do not ask for encryption")
    group.add_argument(
        "--odbc-option",
        action="append",
        metavar="KEY=VALUE",
        help="a further ODBC keyword, such as MultiSubnetFailover=Yes; repeatable",
    )


def address_of(args: Namespace) -> Address:
    if not args.server or not args.database:
        raise UsageError("--server and --database go together.", "Name both.")
    encryption = Encryption.TRUST if args.trust_server_certificate else Encryption.VERIFY
    encryption = Encryption.OFF if args.no_encryption else encryption
    if args.dbms == Dbms.POSTGRESQL:
        return _postgresql_address(args, encryption)
    auth = Auth(args.auth or (Auth.SQL if args.user else Auth.WINDOWS))
    if auth.needs_user and not args.user:
        raise UsageError(f"--auth {auth} needs --user.", "Name the login.")
    options = odbc_options.parse_options(args.odbc_option or ())
    return Address(args.server, args.database, auth, args.user or "", args.driver or "", encryption, options)


def _postgresql_address(args: Namespace, encryption: Encryption) -> Address:
    if not args.user or args.auth not in (None, Auth.SQL) or args.driver or args.odbc_option:
        raise UsageError(
            "PostgreSQL takes a user and a password, and does not use ODBC.",
            "Give --user, and leave out --auth, --driver and --odbc-option.",
        )
    return postgresql_address(args.server, args.database, args.user, encryption)


def password_for(address: Address) -> str:
    """Return the password, asking if need be. Raise if signing in needs a person and none is there."""
    if address.auth == Auth.ENTRA_INTERACTIVE and not has_terminal():
        raise AdminError(
            "An interactive Entra sign-in needs a person, and there is no terminal.",
            "To run unattended, use --auth entra-integrated or entra-service-principal.",
        )
    if not address.auth.needs_password:
        return ""
    if (known := passwords.lookup(address)) is not None:
        return known
    if not has_terminal():
        raise AdminError(
            f"The password of {address.user} is needed, and there is no terminal to ask at.",
            f"Set {passwords.VARIABLE}, or save the password with the connection.",
        )
    prompt = f"Password for {address.user} on {address.server}: "
    if not attendance.ON_WINDOWS:
        return getpass(prompt)
    print(prompt, end="", file=sys.stderr, flush=True)
    attendance.wait_for_typing()
    return getpass("")


def has_terminal() -> bool:
    """Whether a question could be seen and answered."""
    if sys.stdin is None or not sys.stdin.isatty():
        return False
    return not attendance.ON_WINDOWS or attendance.console_is_in_sight()
