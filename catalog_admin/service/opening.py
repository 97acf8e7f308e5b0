"""Opening the demo, a file or a server."""

from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import cast

from catalog_admin.db.files import demo
from catalog_admin.db.server.address import Address, Dbms
from catalog_admin.db.server.base import Server
from catalog_admin.db.server.failures import DatabaseClosed, SignInFailed
from catalog_admin.db.server.failures import LoginFailed as LoginFailed
from catalog_admin.db.server.odbc import CannotEncrypt as CannotEncrypt
from catalog_admin.db.server.odbc import UntrustedCertificate as UntrustedCertificate
from catalog_admin.db.server.odbc import connection_string
from catalog_admin.db.server.odbc import driver_limits as driver_limits
from catalog_admin.db.server.odbc import installed_drivers as installed_drivers
from catalog_admin.db.server.source import ServerSource
from catalog_admin.db.tables import MSDB
from catalog_admin.domain.comparison.identity import server_place
from catalog_admin.domain.wording import count, listing
from catalog_admin.errors import AdminError
from catalog_admin.paths import home
from catalog_admin.service import identity
from catalog_admin.service.files import PathInCodePage, landmarks_of, open_file
from catalog_admin.service.following import with_retries
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import journal, passwords, profiles
from catalog_admin.service.user_data.profiles import Profile
from catalog_admin.work import Work


@dataclass(frozen=True)
class Demo:
    fresh: bool = False  # without the changes made in practice


@dataclass(frozen=True)
class OdbcString:
    text: str = field(repr=False)


Target = Demo | Path | Profile | OdbcString


def open_target(target: Target, work: Work, password: str = "") -> Session:
    match target:
        case Demo():
            work.step("Building the demo")
            return _open_demo(target.fresh)
        case PathInCodePage():
            return open_file(Path(target), work, target.encoding)
        case Path():
            return open_file(target, work)
        case Profile():
            return _identified(connect_to(target, work, password), work)
        case OdbcString():
            return _identified(_open_server(ServerSource(target.text), None, work), work)


def connect_to(profile: Profile, work: Work, password: str) -> Session:
    """Open a server without reading which catalog it holds, for a test of the connection."""
    source = _server_at(profile.address, password)
    if profile.agent:
        source.hosts[MSDB] = cache(
            lambda: source.on_close.enter_context(closing(_agents_server(profile.agent)))
        )
    return _open_server(source, profile, work)


def _agents_server(name: str) -> Server:
    """Return the server of a saved connection. Nobody is asked for its password, since Agent is optional."""
    address = profiles.find(name).address
    if address.dbms != Dbms.SQL_SERVER:
        raise AdminError(f'"{name}" is not a connection to SQL Server.', "Choose another for the Agent jobs.")
    password = (passwords.stored(address) or passwords.lookup(address)) if address.auth.needs_password else ""
    if password is None:
        raise AdminError(f'The password of "{name}" is not saved.', "Save it with that connection.")
    return _server_at(address, password)


def _server_at(address: Address, password: str) -> Server:
    if address.dbms == Dbms.SQL_SERVER:
        return ServerSource(connection_string(address, password), password)
    from catalog_admin.db.server.postgresql.source import PostgresSource  # Slow to import.

    return PostgresSource(address, password)


def list_databases(profile: Profile, work: Work, password: str) -> list[tuple[str, bool]]:
    """List the server's databases, each with whether it looks like a catalog."""

    def ask_in(database: str) -> list[tuple[str, bool]]:
        with closing(_server_at(replace(profile.address, database=database), password)) as source:
            return with_retries(work, lambda: source.databases(work))

    try:
        return ask_in("")
    except SignInFailed:
        raise
    except (LoginFailed, DatabaseClosed) as failure:
        if not profile.address.database:
            raise LoginFailed(
                "The server refused to list its databases.",
                "A contained user, as Entra users usually are, can log in only to its own database: "
                "type that database's name. Otherwise, check the user name and the password.",
                failure.details,
            ) from None
    return ask_in(profile.address.database)


def describe_databases(found: list[tuple[str, bool]]) -> str:
    likely = [name for name, is_catalog in found if is_catalog]
    verdict = (
        f"A BimlCatalog seems to be in {listing(likely)}." if likely else "None looks like a BimlCatalog."
    )
    return f"This login can open {count(len(found), 'database')}. {verdict}"


def _open_demo(fresh: bool) -> Session:
    source, edition, stated = demo.open_demo(home() / "demo", fresh)
    session = Session(source, SourceKind.DEMO, f"demo:{edition}", "(none: this is the demo)")
    if stated:
        with suppress(AdminError):  # With nowhere to keep them, the demo still opens.
            # The journal's earlier changes are not in this demo, so a reload must not seem to wait.
            journal.move(session.journal_key, f"{session.journal_key}-earlier")
            session.change_preferences(lambda _: stated)
    return session


def _open_server(source: Server, profile: Profile | None, work: Work) -> Session:
    with ExitStack() as on_failure:
        on_failure.callback(source.close)
        work.step(f"Connecting to {source.server}")
        with_retries(work, lambda: source.detect(work))
        on_failure.pop_all()
    return Session(
        source, SourceKind.SERVER, f"server:{source.server}/{source.name}".lower(), source.server, profile
    )


def _identified(session: Session, work: Work) -> Session:
    source = cast(Server, session.source)
    with ExitStack() as on_failure:
        on_failure.callback(session.close)
        own_name = with_retries(work, lambda: source.own_name(work)) or source.server
        place, instance = (server_place(name, source.name) for name in (source.server, own_name))
        identity.identify(session, partial(landmarks_of, session, work), place, instance)
        if source.is_by_addr:  # Earlier releases took all of these for one server with no name.
            identity.take_over(session, f"server:/{source.name}".lower(), "database name")
        on_failure.pop_all()
    return session
