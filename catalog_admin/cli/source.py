"""From the source options to an open catalog."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.text import Text

from catalog_admin.cli.output import say
from catalog_admin.cli.server_options import SERVER_OPTIONS, address_of, password_for
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.wording import moment
from catalog_admin.errors import UsageError
from catalog_admin.service.changes import settle_on_connecting
from catalog_admin.service.files import caveats
from catalog_admin.service.opening import Demo, OdbcString, Target, open_target
from catalog_admin.service.session import Session
from catalog_admin.service.user_data import profiles
from catalog_admin.service.user_data.profiles import Profile
from catalog_admin.work import Work


def target_of(args: Namespace) -> Target | None:
    if args.server is not None:
        return Profile("", address_of(args))
    if stray := [name for name in SERVER_OPTIONS if getattr(args, name)]:
        raise UsageError(
            f"--{stray[0].replace('_', '-')} goes with --server.", "Add --server, or leave it out."
        )
    if args.profile is not None:
        return profiles.find(args.profile)
    if args.odbc is not None:
        return OdbcString(args.odbc)
    if args.file is not None:
        return Path(args.file)
    return Demo() if args.demo else None


@contextmanager
def progress() -> Iterator[Work]:
    """Shows a spinner on a terminal, and nothing elsewhere."""
    if not sys.stderr.isatty():
        yield Work()
        return
    with Console(stderr=True).status("") as status:
        yield Work(lambda text, done: status.update(Text(text if done is None else f"{text} {done:.0%}")))


@contextmanager
def opened(args: Namespace) -> Iterator[Session]:
    target = target_of(args)
    if target is None:
        raise UsageError("No catalog is named.", "Add one of --demo, --file, --profile, --server or --odbc.")
    password = password_for(target.address) if isinstance(target, Profile) else ""
    with progress() as work:
        session = open_target(target, work, password)
    with closing(session):
        with progress() as work:
            notes = [*settle_on_connecting(session, work), *caveats(session)]
        say(*notes)
        yield session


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
