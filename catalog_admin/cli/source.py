"""From the source options to an open catalog."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path

from catalog_admin.cli.output import say
from catalog_admin.cli.server_options import SERVER_OPTIONS, address_of, password_for
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.alerts.targets import name_of
from catalog_admin.service.changes import settle_on_connecting
from catalog_admin.service.files import in_code_page, notices
from catalog_admin.service.opening import Demo, OdbcString, Target, open_target
from catalog_admin.service.session import Session
from catalog_admin.service.user_data import profiles
from catalog_admin.service.user_data.profiles import Profile
from catalog_admin.work import Work


def file_target(args: Namespace, name: str) -> Path:
    return in_code_page(Path(name), args.encoding)


def _refuse_stray_encoding(args: Namespace) -> None:
    if args.encoding and not any(getattr(args, name, None) for name in ("file", "before")):
        raise UsageError("--encoding goes with --file.", "Add --file, or leave it out.")


def target_of(args: Namespace) -> Target | None:
    _refuse_stray_encoding(args)
    if args.server is not None:
        return Profile("", address_of(args))
    _refuse_server_options(args)
    return _target(args, *args.sources[-1]) if args.sources else None


def _target(args: Namespace, option: str, value: str) -> Target:
    """Return the catalog that a source option other than --server names."""
    if option == "profile":
        return profiles.find(value)
    if option == "file":
        return file_target(args, value)
    return OdbcString(value) if option == "odbc" else Demo()


def targets_of(args: Namespace) -> dict[str, Target | AdminError]:
    """Return every catalog that is named, each under a name of its own. A missing profile gives its error."""
    _refuse_stray_encoding(args)
    found: list[tuple[str, Target | AdminError]] = [(name_of(server), server) for server in _servers(args)]
    for option, value in args.sources:
        try:
            if option != "server":
                found.append((name_of(target := _target(args, option, value)), target))
        except AdminError as error:
            if option != "profile":
                raise
            found.append((value, error))
    if args.all_profiles:
        if not (saved := profiles.load()):
            raise AdminError("No connection is saved.", "Save one in the window, or with: profiles add")
        found += [(profile.name, profile) for profile in sorted(saved, key=lambda profile: profile.name)]
    if not found:
        raise _none_named()
    named: dict[str, Target | AdminError] = {}
    for name, each in found:
        if each not in named.values():
            named[f"{name} ({len(named) + 1})" if name in named else name] = each
    return named


def _servers(args: Namespace) -> list[Profile]:
    """Pair each --server with its options. One that is given once applies to all."""
    values = {"server": [value for option, value in args.sources if option == "server"]}
    if not values["server"]:
        _refuse_server_options(args)
        return []
    values |= {name: [value for option, value in args.given if option == name] for name in SERVER_OPTIONS}
    number = max(len(values["server"]), len(values["database"]))
    # With one catalog, an option that is repeated keeps its last value.
    repeated = {name: each for name, each in values.items() if len(each) > 1 and number > 1}
    for name, each in repeated.items():
        if len(each) != number:
            raise UsageError(
                f"It is not clear which catalog each --{name} belongs to.", "Give it once, or once for each."
            )
    return [
        Profile("", address_of(Namespace(**vars(args) | {name: each[at] for name, each in repeated.items()})))
        for at in range(number)
    ]


def _refuse_server_options(args: Namespace) -> None:
    if stray := [name for name in SERVER_OPTIONS if getattr(args, name)]:
        raise UsageError(
            f"--{stray[0].replace('_', '-')} goes with --server.", "Add --server, or leave it out."
        )


@contextmanager
def progress() -> Iterator[Work]:
    """Show a spinner on a terminal, and nothing elsewhere."""
    if not sys.stderr.isatty():
        yield Work()
        return
    from rich.console import Console  # Slow to import.
    from rich.text import Text

    with Console(stderr=True).status("", spinner="line") as status:
        yield Work(lambda text, done: status.update(Text(text if done is None else f"{text} {done:.0%}")))


def password_of(target: Target) -> str:
    return password_for(target.address) if isinstance(target, Profile) else ""


def connect(target: Target, work: Work, password: str) -> Session:
    """Open a catalog, and say on standard error what the user should know about it."""
    session = open_target(target, work, password)
    with ExitStack() as on_failure:
        on_failure.callback(session.close)
        say(*settle_on_connecting(session, work), *notices(session))
        on_failure.pop_all()
    return session


@contextmanager
def opened(args: Namespace) -> Iterator[Session]:
    """Open the catalog. It is closed only once the command has answered, since an answer can read more."""
    target = target_of(args)
    if target is None:
        raise _none_named()
    password = password_of(target)
    with progress() as work:
        session = connect(target, work, password)
    yield args.until_answered.enter_context(closing(session))


def _none_named() -> UsageError:
    return UsageError("No catalog is named.", "Add one of --demo, --file, --profile, --server or --odbc.")


def read(session: Session, days: float | None = 0) -> Analysis:
    """Return the latest state, covering at least the last `days`, or the whole history for None."""
    with progress() as work:
        return session.over(days, work)


def warn_if_past(analysis: Analysis, at: datetime | None) -> None:
    """`--at` moves the clock, and is easily taken for a way back to an earlier state."""
    catalog = analysis.catalog
    if at and any(
        s.latest and s.latest.start and at < s.latest.start <= catalog.now for s in analysis.statuses
    ):
        say(
            f"Runs have started since {moment(at)}, and --at does not take them back: ages can be negative. "
            "For what happened then, use skips or explain."
        )


def heading(session: Session, catalog: Catalog) -> str:
    """Which catalog an answer is about, and on which clock."""
    return (
        f"{session.name} [{session.label}] as of {moment(catalog.now)}, by {catalog.now_from}. "
        f"Times are {catalog.clock}."
    )
