"""The options that go with --server, and asking for a password."""

import sys
from argparse import ArgumentParser, Namespace
from getpass import getpass

from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.user_data import passwords
from catalog_admin.service.user_data.profiles import Address, Auth, Encryption

SERVER_OPTIONS = ("database", "user", "auth", "driver", "trust_server_certificate", "no_encryption")


def add_server_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("with --server")
    group.add_argument("--database", help="the BimlCatalog database")
    group.add_argument("--user", help="a SQL login; Windows authentication without it")
    group.add_argument("--auth", choices=[str(a) for a in Auth], metavar="KIND", help="one of: %(choices)s")
    group.add_argument("--driver", help="the ODBC driver; by default the best that is installed")
    encryption = group.add_mutually_exclusive_group()
    encryption.add_argument("--trust-server-certificate", action="store_true", help="accept any certificate")
    encryption.add_argument("--no-encryption", action="store_true", help="do not ask for encryption")


def address_of(args: Namespace) -> Address:
    if not args.server or not args.database:
        raise UsageError("--server and --database go together.", "Name both.")
    auth = Auth(args.auth or (Auth.SQL if args.user else Auth.WINDOWS))
    if auth.needs_password and not args.user:
        raise UsageError(f"--auth {auth} needs --user.", "Name the login.")
    encryption = Encryption.TRUST if args.trust_server_certificate else Encryption.VERIFY
    encryption = Encryption.OFF if args.no_encryption else encryption
    return Address(args.server, args.database, auth, args.user or "", args.driver or "", encryption)


def password_for(address: Address) -> str:
    if not address.auth.needs_password:
        return ""
    if (known := passwords.lookup(address)) is not None:
        return known
    if not has_terminal():
        raise AdminError(
            f"The password of {address.user} is needed, and there is no terminal to ask at.",
            f"Set {passwords.VARIABLE}, or save the password with the connection.",
        )
    return getpass(f"Password for {address.user} on {address.server}: ")


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
