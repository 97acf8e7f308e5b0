"""Checking a catalog again and again, without ever asking the user for anything."""

import hashlib
import re
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from catalog_admin.domain.alerts.muting import Mute
from catalog_admin.domain.alerts.standing import CatalogStanding, standing_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.errors import AdminError
from catalog_admin.service.coverage import remember_gaps
from catalog_admin.service.opening import Demo, LoginFailed, OdbcString, Target, open_target
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import alert_setup, passwords, profiles
from catalog_admin.service.user_data.profiles import Auth, Profile
from catalog_admin.work import Work

T = TypeVar("T")

LIMIT_SECONDS = 300.0  # for one check
REFUSED_SECONDS = 3600.0  # before a refused password is tried again, since repeated tries can lock the login

_ODBC_PLACE = re.compile(r"(?i)(?:^|;)\s*(server|address|addr|dsn|database)\s*=([^;]*)")
_ODBC_PASSWORD = re.compile(r"(?i)\b(pwd|password)\s*=\s*(\{(?:[^}]|\}\})*\}|[^;]*)")


@dataclass(frozen=True)
class MissingProfile:
    """A name that no connection is saved as. It cannot be checked, which is an alert like any other."""

    name: str


Watchable = Target | MissingProfile


@dataclass(frozen=True)
class CheckOptions:
    """What a command asks for, on top of each catalog's saved thresholds."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    ignored: Collection[Kind] = ()

    def analyse(self, session: Session, work: Work) -> Analysis:
        """Return what has been read under these thresholds, reading further back if they need it."""
        thresholds = replace(session.preferences().thresholds, **self.thresholds)
        analysis = session.over(thresholds.days, work)
        with suppress(AdminError):  # A data folder that cannot be written must not stop the check.
            remember_gaps(session, analysis)
        return analysis.preferring(thresholds=thresholds)


@dataclass(frozen=True)
class Checked:
    """One catalog's result in one round: a standing, or the reason why there is none."""

    target: Watchable
    at: datetime  # on this computer's clock
    standing: CatalogStanding | None = None
    error: AdminError | None = None
    muted: Mapping[str, Mute] = field(default_factory=dict)
    silenced: bool = False  # as a whole, while it cannot be checked
    unsent: Collection[AdminError] = ()


def name_of(target: Watchable) -> str:
    """Return what to call a catalog, also where it cannot be opened."""
    match target:
        case Demo():
            return "Demo warehouse"
        case MissingProfile():
            return target.name
        case Path():
            return target.absolute().name
        case Profile():
            return target.name or f"{target.address.database} on {target.address.server}"
        case OdbcString():
            named = {key.lower(): value for key, value in _ODBC_PLACE.findall(_without_password(target))}
            parts = [named.pop("database", ""), *named.values()]
            return " on ".join(part.strip("{} ") for part in parts if part) or "ODBC connection"


def key_of(target: Watchable) -> str:
    """Return what identifies a catalog across restarts, in a form fit for a file name."""
    match target:
        case Demo():
            place = "demo"
        case MissingProfile():
            place = f"missing:{target.name}"
        case Path():
            place = str(target.absolute())
        case Profile():
            place = alert_setup.place_of(target)
        case OdbcString():
            place = _without_password(target)
    return hashlib.sha256(place.encode(errors="replace")).hexdigest()[:16]


def _without_password(target: OdbcString) -> str:
    return _ODBC_PASSWORD.sub("", target.text)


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


class Checker:
    """Keeps a server's session between checks, so that each fetches only what has changed."""

    def __init__(self, target: Watchable, options: CheckOptions) -> None:
        self._target, self._options = target, options
        self._work = Work()
        self._refused: tuple[str | None, float, LoginFailed] | None = None  # the password, when, and why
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
        if not (isinstance(target, Profile) and target.address.auth.needs_password):
            return open_unattended(target, work)
        password = passwords.lookup(target.address)
        if self._refused:
            refused, when, cause = self._refused
            if refused == password and time.monotonic() - when < REFUSED_SECONDS:
                raise cause.with_traceback(None)
        try:
            return open_unattended(target, work)
        except LoginFailed as error:
            self._refused = password, time.monotonic(), error
            raise

    def _read(self, session: Session | None, work: Work) -> tuple[Session, CatalogStanding]:
        session = session or self._open(work)
        try:
            session.refresh(work)
            standing = standing_of(self._options.analyse(session, work), self._options.ignored)
            work.check()
        except Exception:
            session.close()
            raise
        return session, standing
