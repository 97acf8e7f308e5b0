"""Checking a catalog again and again, without ever asking the user for anything."""

import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

from catalog_admin.domain.alerts.muting import Mute
from catalog_admin.domain.alerts.standing import CatalogStanding, standing_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.errors import AdminError
from catalog_admin.service.alerts.refusals import Refusals
from catalog_admin.service.alerts.targets import MissingProfile, Watchable
from catalog_admin.service.coverage import remember_gaps
from catalog_admin.service.observing import observed
from catalog_admin.service.opening import open_target
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import mutes, passwords, profiles
from catalog_admin.service.user_data.profiles import Auth, Profile
from catalog_admin.work import Work

T = TypeVar("T")

LIMIT_SECONDS = 300.0  # for one check


@dataclass(frozen=True)
class CheckOptions:
    """What a command asks for, on top of each catalog's saved thresholds."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    ignored: Collection[Kind] = ()

    def analyse(self, session: Session, work: Work) -> Analysis:
        """Return what has been read under these thresholds, reading further back if they need it."""
        thresholds = replace(session.preferences().thresholds, **self.thresholds)
        analysis = session.over(thresholds.days, work).preferring(thresholds=thresholds)
        with suppress(AdminError):  # A data folder that cannot be written must not stop the check.
            remember_gaps(session, analysis)
        return analysis


@dataclass(frozen=True)
class Checked:
    """One catalog's result in one round: a standing, or the reason why there is none."""

    target: Watchable
    at: datetime  # on this computer's clock
    standing: CatalogStanding | None = None
    error: AdminError | None = None
    muted: Mapping[str, Mute] = field(default_factory=dict)
    silenced: bool = False  # as a whole, while it cannot be checked
    unsent: Collection[AdminError] = ()  # failures to send, and faults in the watcher's own files
    unreachable: Mapping[str, AdminError] = field(default_factory=dict)  # the lasting ones, by recipient


def open_unattended(target: Watchable, work: Work) -> Session:
    """Open a catalog with a stored password or none, and refuse a sign-in that would show a prompt."""
    if isinstance(target, MissingProfile):
        target = profiles.find(target.name)
    if not isinstance(target, Profile):
        return open_target(target, work)
    if target.address.auth == Auth.ENTRA_INTERACTIVE:
        raise AdminError(
            "An interactive sign-in cannot be watched.",
            "Save the connection with integrated authentication or a service principal.",
        )
    password = passwords.lookup(target.address) if target.address.auth.needs_password else ""
    if password is None:
        raise AdminError(
            f"The password of {target.address.user} is not saved.",
            f"Save it with the connection, or set {passwords.VARIABLE}.",
        )
    return open_target(target, work, password)


def in_background(job: Callable[[], T]) -> "Future[T]":
    """Start a job on a daemon thread: a driver that is connecting must not hold up the exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except Exception as failure:
            future.set_exception(failure)

    threading.Thread(target=run, daemon=True).start()
    return future


def within_limit(job: Callable[[Work], T], work: Work) -> T:
    """Return what a check gives, or cancel it after `LIMIT_SECONDS`."""
    try:
        return in_background(lambda: job(work)).result(LIMIT_SECONDS)
    except TimeoutError:
        work.cancel()
        raise AdminError(
            "The server did not answer in time.", "Check that it is up, and that nothing blocks the catalog."
        ) from None


def check_once(target: Watchable, work: Work) -> Checked:
    """Read a catalog, run every check and close it again. Nobody is told."""
    with closing(open_unattended(target, work)) as session:
        observed(session, session.read(work), work)
        standing, now = standing_of(CheckOptions().analyse(session, work)), mutes.local_now()
        return Checked(target, now, standing, muted=mutes.load(session.identity).covering(standing, now))


class Checker:
    """Keeps a server's session between checks, so that each fetches only what has changed."""

    def __init__(self, target: Watchable, options: CheckOptions) -> None:
        self._target, self._options = target, options
        self._work = Work()
        self._refusals = Refusals()
        self.session: Session | None = None

    def check(self) -> tuple[Session, CatalogStanding]:
        """Read the catalog and run every check, within `LIMIT_SECONDS`."""
        if self.session and self.session.kind != SourceKind.SERVER:  # A file may have been replaced.
            self.close()
        work = self._work = Work()
        session, self.session = self.session, None
        self.session, standing = within_limit(lambda work: self._read(session, work), work)
        return self.session, standing

    def close(self) -> None:
        self._work.cancel()
        session, self.session = self.session, None
        if session:
            in_background(session.close)  # Closing waits for the server.

    def _open(self, work: Work) -> Session:
        target = self._target
        if not (isinstance(target, Profile) and target.address.auth == Auth.SQL):  # No other can be locked.
            return open_unattended(target, work)
        with self._refusals.signing_in(target.address):
            return open_unattended(target, work)

    def _read(self, session: Session | None, work: Work) -> tuple[Session, CatalogStanding]:
        session = session or self._open(work)
        try:
            observed(session, session.refresh(work), work)
            standing = standing_of(self._options.analyse(session, work), self._options.ignored)
            work.check()
        except Exception:
            session.close()
            raise
        return session, standing
